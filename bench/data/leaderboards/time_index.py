"""The time index that the items of a leaderboard task share."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from bench.data.time_features import get_step_seconds

# Dates outside these years are placeholders, and too close to the limits of `datetime` to extend.
_MIN_YEAR, _MAX_YEAR = 1000, 9000
_SECONDS_PER_YEAR = 365.25 * 86_400


class TimeIndex(NamedTuple):
    """The fields `timestamps`, `frequency` and `item_spans` of a `Panel`."""

    timestamps: pd.Index
    frequency: str
    item_spans: np.ndarray


def _has_valid_calendar(first_times: pd.DatetimeIndex, row_count: int, frequency: str) -> bool:
    try:
        year_count = row_count * get_step_seconds(frequency) / _SECONDS_PER_YEAR
    except ValueError:
        return False
    years = first_times.year
    return years.min() >= _MIN_YEAR and years.max() + year_count <= _MAX_YEAR


def build_time_index(first_times: np.ndarray, lengths: np.ndarray, frequency: str) -> TimeIndex:
    """Put regular series on one time index.

    Args:
        first_times: Each item's first timestamp, (N,). One that lies between two steps of the
            index, such as a week with another anchor day, moves to the later step.
        lengths: Each item's row count, (N,).
        frequency: A current pandas alias; empty if it is unknown.

    Returns:
        Datetimes; or integers from 0 for every item, if the frequency or the dates are unusable.
    """
    times = pd.DatetimeIndex(first_times).as_unit("us")
    if not frequency or not _has_valid_calendar(times, lengths.max(), frequency):
        spans = np.column_stack([np.zeros_like(lengths), lengths])
        return TimeIndex(pd.Index(np.arange(lengths.max())), "", spans)
    step = to_offset(frequency)
    origin = step.rollforward(times.min())
    steps = pd.date_range(origin, max(origin, times.max()), freq=step)
    if not isinstance(step, offsets.Tick):
        steps, times = steps.normalize(), times.normalize()
    starts = steps.searchsorted(times)
    timestamps = pd.date_range(origin, periods=(starts + lengths).max(), freq=step)
    return TimeIndex(timestamps, step.freqstr, np.column_stack([starts, lengths]))
