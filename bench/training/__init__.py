"""The training loop, hyperparameter search, checkpoints and interval calibration."""
