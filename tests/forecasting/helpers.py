"""Input tables and a fast forecast for tests."""

import numpy as np
import pandas as pd

import bench
from bench.data.synthetic import generate_dataset

FIRST_DAY = pd.Timestamp("2020-01-01")


def make_hourly_table(row_count=600, channel_count=2):
    dataset = generate_dataset(row_count, channel_count)
    return pd.DataFrame(dataset.values, dataset.timestamps, list(dataset.columns))


def make_long_table(spans, noise_std=0.3, seed=0):
    """Return daily series with a weekly cycle, one for each (first day, exclusive last day)."""
    rng, tables = np.random.default_rng(seed), []
    for index, (span, std) in enumerate(zip(spans, np.resize(noise_std, len(spans)), strict=True)):
        days = np.arange(*span)
        values = compute_weekly_signal(index, days) + rng.normal(0, std, len(days))
        tables.append(pd.DataFrame({"unique_id": f"s{index:03}", "day": days, "y": values}))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(ds=FIRST_DAY + pd.to_timedelta(table.pop("day"), "D"))


def compute_weekly_signal(series_indices, days):
    return 20 + 3 * series_indices + 2 * np.sin(2 * np.pi * (days + series_indices) / 7)


def run_fast_forecast(data, horizon=12, model="seasonal_naive", **options):
    return bench.forecast(data, horizon, model=model, **options)
