"""The HTTP API. Thin: parse, call, render."""
