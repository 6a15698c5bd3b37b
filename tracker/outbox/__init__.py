"""Work that is due, kept as rows: events to announce, and leases on the work itself."""
