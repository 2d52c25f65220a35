"""The exception by which one part of a screening says why it cannot be had, while the rest runs."""


class Unavailable(Exception):
    """The data cannot give this statistic. The message is a sentence for the user."""
