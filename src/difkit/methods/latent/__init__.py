"""The tests of `--methods irt`."""
