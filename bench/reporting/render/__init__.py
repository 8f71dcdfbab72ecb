"""Renders a document as HTML, Markdown and LaTeX."""

# Marks the HTML and Markdown pages as generated.
PAGE_SIGNATURE = "<!-- Written by DecoBench. The next report replaces this file. -->"
