"""The report and the traces."""
