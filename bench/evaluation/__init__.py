"""Streaming metrics and costs."""
