"""Resolution of model names to classes, their settings and their source hashes."""
