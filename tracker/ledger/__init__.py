"""The append-only, hash-chained record of everything an auditor may ask about."""
