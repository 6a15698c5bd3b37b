"""Says which upstream changes are relevant fixes, and why. No Django."""
