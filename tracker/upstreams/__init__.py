"""Reads what upstreams publish: history, release notes and advisories. No Django."""
