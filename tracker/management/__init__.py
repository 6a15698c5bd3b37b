"""The command line. Thin: parse, call, render."""
