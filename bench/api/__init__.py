"""The public Python functions. The commands call the same code."""
