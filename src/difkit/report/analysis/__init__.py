"""What the report of an analysis says."""
