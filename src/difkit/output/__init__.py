"""Results as files: where they may go, their bytes, and writing them whole."""
