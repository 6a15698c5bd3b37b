"""What runs where: readers for each format, the import, and posture."""
