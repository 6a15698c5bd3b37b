"""Trains and measures the classifier. Not part of the wheel."""
