"""The tasks of public forecasting benchmarks: their definitions, files and loaders."""
