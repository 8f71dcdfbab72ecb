"""Execution of trials and cells, in local processes or on a cluster."""
