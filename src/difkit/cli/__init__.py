"""Arguments, progress and terminal output."""
