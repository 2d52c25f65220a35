"""A file, frame or array in; validated responses out."""

from difkit.data.arguments import input_paths, split_columns
from difkit.data.loading import load_responses

__all__ = ["input_paths", "load_responses", "split_columns"]
