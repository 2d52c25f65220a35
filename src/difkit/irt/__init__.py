"""Item response curves, the areas between them, calibration, and generating responses."""
