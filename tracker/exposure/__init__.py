"""Says which versions lack a fix, and what can be done about it. No Django."""
