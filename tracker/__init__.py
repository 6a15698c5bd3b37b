"""quietfix: an intake tracker for upstream fixes that never get a CVE."""
