"""Choose the people: further columns from another file, and the rows to keep."""
