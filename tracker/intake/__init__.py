"""The sync: reads an upstream, classifies and judges it, and stores the result."""
