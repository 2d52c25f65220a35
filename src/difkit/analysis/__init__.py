"""The purification loop, the verdict, and the record of an analysis."""
