"""Backtest `forecast` on a year of generated hourly data, and on any files, at horizon 48.

Usage: python benchmarks/forecast_quality.py [FILE ...]
"""

import sys

import pandas as pd
from timing import time_call

import bench
from bench.data.synthetic import generate_dataset

HORIZON = 48


def check_backtest(name: str, data: pd.DataFrame | str) -> bool:
    """Print the backtest scores, and return whether coverage and skill are acceptable."""
    attributes, duration = time_call(lambda: bench.forecast(data, HORIZON).attrs)
    backtest = attributes["backtest"]
    print(
        f"{name}: {attributes['model']}, lookback {attributes['lookback']}; 90% intervals cover "
        f"{backtest['coverage_90']:.1%}, 50% {backtest['coverage_50']:.1%}; "
        f"skill {backtest['skill']:+.1%}; {duration}"
    )
    return 0.86 <= backtest["coverage_90"] <= 0.94 and backtest["skill"] > 0


if __name__ == "__main__":
    dataset = generate_dataset(8760, 7)
    tables = {"generated": pd.DataFrame(dataset.values, dataset.timestamps, list(dataset.columns))}
    passed = [
        check_backtest(*item) for item in (tables | {path: path for path in sys.argv[1:]}).items()
    ]
    sys.exit(not all(passed))
