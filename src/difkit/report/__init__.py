"""Text, HTML, Excel, Word and plots from plain result data."""
