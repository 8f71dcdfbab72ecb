"""Seeded hourly series with known trend, cycles and noise, and hence a known optimal score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset, Split
from models.panel import concatenate_ranges

NOISE_STD = 0.3  # standard deviation of the independent Gaussian noise
# The expected CRPS of the true distribution, in original units: a lower bound for any forecast.
OPTIMAL_CRPS = NOISE_STD / np.sqrt(np.pi)


def generate_signal(row_count: int, channel_count: int, seed: int = 0) -> np.ndarray:
    """Generate a level, a linear trend, and daily, half-daily and weekly sines, without noise.

    Args:
        row_count: Number of hourly steps.
        channel_count: Number of series.
        seed: Seed for each series' level, slope, phases and amplitudes.

    Returns:
        Values of shape (row_count, channel_count).
    """
    rng = np.random.default_rng([seed, 0])
    hours = np.arange(row_count)[:, None]
    level, total_trend = rng.uniform(8, 12, channel_count), rng.uniform(-1, 1, channel_count)
    values = level + total_trend * hours / row_count
    for period, amplitude in ((24, 1.5), (12, 0.5), (168, 0.5)):
        angles = 2 * np.pi * (hours[:period] / period + rng.random(channel_count))
        cycle = amplitude * rng.uniform(0.7, 1.3, channel_count) * np.sin(angles)
        values += cycle[np.arange(row_count) % period]
    return values


def generate_dataset(
    row_count: int, channel_count: int, seed: int = 0, name: str = "generated"
) -> Dataset:
    """Generate a dataset of `generate_signal` plus Gaussian noise of std `NOISE_STD`.

    Args:
        row_count: Number of hourly steps.
        channel_count: Number of series.
        seed: Seed for the signal and the noise.
        name: The dataset's name.

    Returns:
        A dataset with values of shape (row_count, channel_count) and the default split.
    """
    noise = np.random.default_rng([seed, 1]).normal(0, NOISE_STD, (row_count, channel_count))
    return Dataset(
        name=name,
        origin="generated",
        # Rounding keeps the digest equal on platforms whose sine differs in the last bit.
        values=(generate_signal(row_count, channel_count, seed) + noise).round(4),
        columns=tuple(f"series_{index}" for index in range(channel_count)),
        timestamps=pd.date_range("2020-01-01", periods=row_count, freq="h"),
        frequency="h",
        period=24,
        split=Split.from_fractions(row_count),
    )


def generate_panel(
    item_spans: Sequence[tuple[int, int]], channel_count: int = 1, seed: int = 0
) -> Dataset:
    """Generate series as `generate_dataset` does, and cut them into items of unequal spans.

    Args:
        item_spans: Each item's first position and row count.
        channel_count: Channels per item.
        seed: Seed for the signal and the noise.

    Returns:
        A dataset with the default split at common dates.
    """
    spans = np.array(item_spans, np.int64)
    starts, lengths = spans.T
    table = generate_dataset(int((starts + lengths).max()), len(spans) * channel_count, seed)
    values = table.values.reshape(-1, len(spans), channel_count)
    return replace(
        table,
        values=values[concatenate_ranges(starts, lengths), np.arange(len(spans)).repeat(lengths)],
        item_spans=spans,
        split=Split.from_spans(starts, lengths),
    )
