"""Item statistics, reliability, impact and dimensionality."""
