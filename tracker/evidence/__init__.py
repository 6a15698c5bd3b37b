"""The signed bundle that an auditor receives."""
