"""A file, frame or array in; validated responses out."""

from difkit.data.arguments import input_paths, source_names, split_columns
from difkit.data.loading import load_responses

__all__ = ["input_paths", "load_responses", "source_names", "split_columns"]
