"""The public functions, and results that can save and plot themselves."""
