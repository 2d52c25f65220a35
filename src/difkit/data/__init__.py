"""A file, frame or array in; validated responses out."""
