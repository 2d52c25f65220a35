"""Responses and an anchor in; count tables out."""
