"""A document or a figure as terminal text, HTML, SVG, Word, Excel or a plot."""
