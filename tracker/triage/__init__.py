"""Findings, their priority, and what people decide about them."""
