"""The pages. Thin: parse, call, render."""
