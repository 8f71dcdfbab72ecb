"""Calendar features, phase and seasonal period, derived from timestamps and their frequency.

All use local wall-clock time, because human activity follows it across daylight saving changes.
"""

import numpy as np
import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from models.panel import Panel

SECONDS_PER_DAY = 86_400.0
_MONTHS_BY_OFFSET_TYPES = {
    (offsets.MonthBegin, offsets.MonthEnd, offsets.BMonthBegin, offsets.BMonthEnd): 1,
    (offsets.QuarterBegin, offsets.QuarterEnd, offsets.BQuarterBegin, offsets.BQuarterEnd): 3,
    (offsets.YearBegin, offsets.YearEnd, offsets.BYearBegin, offsets.BYearEnd): 12,
}


def _get_months_per_step(step: offsets.BaseOffset) -> int:
    """Return the number of months in `step`, or 0 if it is not month-based."""
    for offset_types, month_count in _MONTHS_BY_OFFSET_TYPES.items():
        if isinstance(step, offset_types):
            return step.n * month_count
    return 0


def get_step_seconds(frequency: str) -> float:
    """Return the nominal duration of one step.

    Args:
        frequency: A pandas alias.

    Returns:
        Seconds per step. A business day counts as one day, and a month as 365.25 / 12 days.

    Raises:
        ValueError: If `frequency` is not an alias, or has no nominal duration.
    """
    step = to_offset(frequency)
    if isinstance(step, offsets.Week):
        return step.n * 7 * SECONDS_PER_DAY
    if isinstance(step, offsets.BusinessDay | offsets.Day):
        return step.n * SECONDS_PER_DAY
    return _get_months_per_step(step) * SECONDS_PER_DAY * 365.25 / 12 or step.nanos / 1e9


def get_seasonal_period(frequency: str) -> int:
    """Return the default seasonal period of a frequency.

    Args:
        frequency: A pandas alias.

    Returns:
        Steps per day for sub-daily data, per week for daily data, and otherwise per year.
    """
    if isinstance(to_offset(frequency), offsets.BusinessDay):
        return 5
    step_seconds = get_step_seconds(frequency)
    if step_seconds == SECONDS_PER_DAY:
        return 7
    cycle_days = 1 if step_seconds < SECONDS_PER_DAY else 365.25
    return max(1, round(cycle_days * SECONDS_PER_DAY / step_seconds))


def _to_local_seconds(timestamps: pd.DatetimeIndex) -> np.ndarray:
    return timestamps.tz_localize(None).as_unit("us").asi8 / 1e6


def compute_phase(timestamps: pd.DatetimeIndex, frequency: str) -> np.ndarray:
    """Count steps since 1970, so that a cycle's phase does not depend on a file's first row.

    Args:
        timestamps: N timestamps.
        frequency: Their pandas alias.

    Returns:
        Integer step counts of shape (N,).
    """
    step = to_offset(frequency)
    if months_per_step := _get_months_per_step(step):
        months = np.asarray((timestamps.year - 1970) * 12 + timestamps.month - 1, np.int64)
        return months // months_per_step
    if isinstance(step, offsets.BusinessDay):
        days = timestamps.tz_localize(None).to_numpy().astype("datetime64[D]")
        return np.busday_count(np.datetime64("1970-01-01"), days) // step.n
    return (_to_local_seconds(timestamps) // get_step_seconds(frequency)).astype(np.int64)


def compute_time_features(timestamps: pd.DatetimeIndex, frequency: str) -> np.ndarray:
    """Compute the calendar features of each timestamp.

    Args:
        timestamps: N timestamps.
        frequency: Their pandas alias.

    Returns:
        A float32 array of shape (N, 15): the 4 columns of `Batch.calendar`, then the 11 of
        `Batch.harmonics`.
    """
    seconds = _to_local_seconds(timestamps)
    day_of_week = timestamps.day_of_week
    day_of_month, day_of_year = timestamps.day - 1, timestamps.day_of_year - 1
    linear_features = np.column_stack(
        [timestamps.hour / 23, day_of_week / 6, day_of_month / 30, day_of_year / 365]
    )

    day_fraction = seconds % SECONDS_PER_DAY / SECONDS_PER_DAY
    week_fraction = (day_of_week + day_fraction) / 7
    month_fraction = (day_of_month + day_fraction) / timestamps.days_in_month
    year_fraction = (day_of_year + day_fraction) / (365 + timestamps.is_leap_year)
    cycle_fractions = np.column_stack(
        [year_fraction, 4 * year_fraction, month_fraction, week_fraction, day_fraction]
    )
    angles = (2 * np.pi * cycle_fractions).astype(np.float32)

    step_seconds = get_step_seconds(frequency)
    delta = np.diff(seconds, prepend=seconds[0] - step_seconds) / step_seconds - 1
    columns = [linear_features - 0.5, np.sin(angles), np.cos(angles), delta.clip(-1, 1)[:, None]]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def compute_index_features(panel: Panel, before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    """Compute the calendar features and the phase of a panel's time index.

    Args:
        panel: Its index has N entries. Integers have no calendar, so their features are zero.
        before: The number of steps to add before the index.
        after: The number of steps to add after it.

    Returns:
        The features (before + N + after, 15), and the phase (before + N + after,). Without a
        frequency, the phase counts the index's own steps, so it skips closed periods.
    """
    index = panel.extend_timestamps(before, after)
    if panel.frequency:
        return compute_time_features(index, panel.frequency), compute_phase(index, panel.frequency)
    steps = np.arange(len(index)) - before
    spacing = pd.Series(index).diff().median()
    if isinstance(index, pd.DatetimeIndex):
        return compute_time_features(index, to_offset(spacing).freqstr), steps
    return np.zeros((len(index), 15), np.float32), steps + index[before] // int(spacing)
