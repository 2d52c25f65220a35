"""What the report of a screening says."""
