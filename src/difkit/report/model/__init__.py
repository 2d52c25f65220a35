"""Reports and figures as plain data, before any format is chosen."""
