"""Conversion of a user's table, from a file or a DataFrame, to a dataset."""
