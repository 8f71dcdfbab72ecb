"""Forecasting models in pure PyTorch. This import name is private: users import from `bench`."""
