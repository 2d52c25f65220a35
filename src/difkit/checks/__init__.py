"""Check the score before trusting it."""

from difkit.checks.run import checked, find_cautions

__all__ = ["checked", "find_cautions"]
