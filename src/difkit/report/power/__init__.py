"""What the report of a power analysis says."""
