"""Suites, budgets, and their expansion into cells."""
