"""The types of results: rows, tables, details and what workers return."""
