"""The plots of a report. Each function takes plain numbers and names, and returns a PNG."""
