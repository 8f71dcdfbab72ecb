"""Dataset loading, from the catalogue or a user's table, and window batching."""
