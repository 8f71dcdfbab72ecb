"""Frequency inference, and alignment of timestamps to a regular time grid."""

import calendar
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from bench.data.time_features import SECONDS_PER_DAY, get_step_seconds
from bench.errors import UserError

_MICROSECONDS_PER_SECOND = 1_000_000
_MICROSECONDS_PER_DAY = 86_400 * _MICROSECONDS_PER_SECOND
_MICROSECONDS_PER_WEEK = 7 * _MICROSECONDS_PER_DAY
_SECONDS_PER_MONTH = 365.25 * SECONDS_PER_DAY / 12
_STANDARD_STEP_MICROSECONDS = _MICROSECONDS_PER_SECOND * np.array(
    [unit_seconds * count for unit_seconds in (1, 60) for count in (1, 2, 5, 10, 15, 20, 30)]
    + [3600 * count for count in (1, 2, 3, 4, 6, 12, 24)]
)
# Aliases of older pandas versions. `M` maps to `MS` unless all rows are month ends.
_LEGACY_ALIASES = {
    "H": "h", "T": "min", "S": "s", "M": "MS", "Q": "QS", "Y": "YS", "A": "YS", "d": "D",
}  # fmt: skip
_NO_INTERVAL_MESSAGE = "No series has two distinct timestamps. Check --time and --id."


@dataclass(frozen=True)
class GridAlignment:
    """The positions of N rows on a regular time grid."""

    step_indices: np.ndarray  # (N,): steps since `start`
    start: pd.Timestamp
    frequency: str
    off_grid_mask: np.ndarray  # (N,): True for rows that lie between two steps

    def make_index(self, first_step: int, step_count: int) -> pd.Index:
        """Return the timestamps of `step_count` steps, from step index `first_step`."""
        start = self.start + first_step * to_offset(self.frequency) if first_step else self.start
        return pd.date_range(start, periods=step_count, freq=self.frequency, unit="us")


@dataclass(frozen=True)
class IntegerAlignment:
    """The positions of N rows on an evenly spaced integer index."""

    step_indices: np.ndarray  # (N,): steps since `start`
    start: int
    spacing: int
    frequency: str = ""

    def make_index(self, first_step: int, step_count: int) -> pd.Index:
        """Return the integers of `step_count` steps, from step index `first_step`."""
        return pd.Index(self.start + self.spacing * np.arange(first_step, first_step + step_count))


def align_integers(times: np.ndarray) -> IntegerAlignment:
    """Assign integer times of shape (N,) to steps of the largest spacing that fits them all.

    Raises:
        UserError: If all times are equal.
    """
    start = int(times.min())
    step_indices = times - start
    if not (spacing := int(np.gcd.reduce(step_indices))):
        raise UserError(_NO_INTERVAL_MESSAGE)
    step_indices //= spacing
    return IntegerAlignment(step_indices, start, spacing)


def _to_microseconds(timestamps: pd.DatetimeIndex) -> np.ndarray:
    return (timestamps if timestamps.unit == "us" else timestamps.as_unit("us")).asi8


def _compute_mode(values: np.ndarray) -> tuple[int, float]:
    """Return the mode (the smallest, on a tie) and the fraction of `values` equal to it."""
    unique_values, counts = np.unique(values, return_counts=True)
    return int(unique_values[counts.argmax()]), counts.max() / len(values)


def _to_month_indices(timestamps: pd.DatetimeIndex) -> np.ndarray:
    return timestamps.tz_localize(None).to_numpy().astype("datetime64[M]").astype(np.int64)


def _infer_monthly_alias(timestamps: pd.DatetimeIndex, months_per_step: int) -> str:
    """Return the alias of a month-based step, with the anchor that the timestamps use."""
    suffix = "E" if np.median(timestamps.days_in_month - timestamps.day) < 4 else "S"
    is_on_boundary = timestamps.is_month_end if suffix == "E" else timestamps.is_month_start
    business_offset = to_offset(f"BM{suffix}")
    is_business = not is_on_boundary.all() and all(
        map(business_offset.is_on_offset, timestamps[:500])
    )
    prefix = "B" if is_business else ""
    if months_per_step not in (3, 12):
        return to_offset(f"{months_per_step}{prefix}M{suffix}").freqstr
    anchor_index, _ = _compute_mode(_to_month_indices(timestamps) % months_per_step)
    anchor = calendar.month_abbr[anchor_index + 1].upper()
    return f"{prefix}{'Q' if months_per_step == 3 else 'Y'}{suffix}-{anchor}"


def _compute_intervals(times: np.ndarray, series_indices: np.ndarray) -> np.ndarray:
    """Return the positive intervals between the consecutive times of each series."""
    order = np.lexsort((times, series_indices))
    is_same_series, times = np.diff(series_indices[order]) == 0, times[order]
    del order  # each of these arrays is as large as a column of the table
    intervals = np.diff(times)
    del times
    return intervals[is_same_series & (intervals > 0)]


def infer_frequency(timestamps: pd.DatetimeIndex, series_indices: np.ndarray) -> str:
    """Infer the frequency from the modal interval between consecutive rows of a series.

    Args:
        timestamps: N local times, in any order.
        series_indices: Each row's series, of shape (N,).

    Returns:
        A pandas alias.

    Raises:
        UserError: If no series has two distinct timestamps.
    """
    microseconds = _to_microseconds(timestamps)
    intervals = _compute_intervals(microseconds, series_indices)
    if not len(intervals):
        raise UserError(_NO_INTERVAL_MESSAGE)
    step, mode_fraction = _compute_mode(intervals)
    median = np.median(intervals)
    log_ratios = np.log(_STANDARD_STEP_MICROSECONDS / median)
    nearest_step = _STANDARD_STEP_MICROSECONDS[np.abs(log_ratios).argmin()]
    if mode_fraction < 0.8 and abs(median / nearest_step - 1) < 0.05 and step > 0.75 * nearest_step:
        step = int(nearest_step)  # the timestamps have jitter
    is_week_multiple = step % _MICROSECONDS_PER_WEEK == 0
    if step >= 27 * _MICROSECONDS_PER_DAY and ((intervals % step).any() or not is_week_multiple):
        step_seconds = step / _MICROSECONDS_PER_SECOND
        months_per_step = round(step_seconds / _SECONDS_PER_MONTH)
        if abs(step_seconds - months_per_step * _SECONDS_PER_MONTH) < 4 * SECONDS_PER_DAY:
            return _infer_monthly_alias(timestamps, months_per_step)
    if is_week_multiple:
        weekday, _ = _compute_mode(timestamps.day_of_week.to_numpy())
        return offsets.Week(step // _MICROSECONDS_PER_WEEK, weekday=weekday).freqstr
    if (
        step == _MICROSECONDS_PER_DAY
        and np.ptp(microseconds) >= 10 * _MICROSECONDS_PER_DAY
        and (timestamps.day_of_week < 5).all()
    ):
        return "B"
    if step % _MICROSECONDS_PER_DAY == 0:
        return offsets.Day(step // _MICROSECONDS_PER_DAY).freqstr
    return to_offset(pd.Timedelta(microseconds=step)).freqstr


def parse_frequency(text: str, timestamps: pd.DatetimeIndex) -> str:
    """Convert the value of --frequency to a pandas alias.

    Args:
        text: A current or legacy pandas alias.
        timestamps: The table's local times. They supply the anchor of W, M, Q, Y and A.

    Returns:
        A current pandas alias.

    Raises:
        UserError: If `text` is not an alias with a positive nominal duration.
    """
    unit = text.lstrip("0123456789")
    multiplier = text.removesuffix(unit)
    try:
        step = to_offset(multiplier + _LEGACY_ALIASES.get(unit, unit))
        step_seconds = get_step_seconds(step.freqstr)
    except ValueError:
        step_seconds = 0
    if step_seconds <= 0:
        raise UserError(
            f"Unknown --frequency '{text}'. Use one such as 30s, 15min, h, D, B, W, MS or QS."
        )
    if unit == "W" and timestamps.day_of_week.nunique() == 1:
        return offsets.Week(step.n, weekday=timestamps[0].day_of_week).freqstr
    if unit in ("M", "Q", "Y", "A") and (
        timestamps.is_month_end.all() or timestamps.is_month_start.all()
    ):
        return _infer_monthly_alias(timestamps, round(step_seconds / _SECONDS_PER_MONTH))
    return step.freqstr


def align_to_grid(
    timestamps: pd.DatetimeIndex, frequency: str, use_bins: bool = False
) -> GridAlignment:
    """Assign each timestamp to a step of a regular grid.

    Args:
        timestamps: N timestamps, in any order.
        frequency: The grid's pandas alias.
        use_bins: Assign each timestamp to the step that contains it, as resampling requires,
            instead of the nearest step.

    Returns:
        The step indices, the grid's start and a mask of the off-grid rows.
    """
    step = to_offset(frequency)
    if isinstance(step, offsets.Tick | offsets.Day):
        return _align_to_fixed_grid(timestamps, frequency, use_bins)

    days = timestamps.to_numpy().astype("datetime64[D]")
    first_day = timestamps.min().normalize()
    if isinstance(step, offsets.BusinessDay):
        start = step.rollforward(first_day)
        business_days = np.busday_count(np.datetime64(start.date()), days)
        off_grid_mask = ~np.is_busday(days) | (business_days % step.n > 0)
        return GridAlignment(business_days // step.n, start, frequency, off_grid_mask)
    if isinstance(step, offsets.Week):
        # A week ends on its anchor day. A row shifted by a holiday belongs to the nearest week.
        tolerance_days = 0 if use_bins else 3
        start = step.rollforward(first_day - pd.Timedelta(days=tolerance_days))
        weeks = ((days - np.datetime64(start.date())).astype(np.int64) + 6 - tolerance_days) // 7
        off_grid_mask = (weeks % step.n > 0) & (not use_bins)
        return GridAlignment(weeks // step.n, start, frequency, off_grid_mask)
    months_per_step = round(get_step_seconds(frequency) / _SECONDS_PER_MONTH)
    is_end_anchored = step.rule_code.partition("-")[0].endswith("E")
    if is_end_anchored:
        start = step.rollforward(first_day.replace(day=1))
    else:
        start = step.rollback(first_day + offsets.MonthEnd(0))
    months = _to_month_indices(timestamps) - _to_month_indices(pd.DatetimeIndex([start]))[0]
    step_indices = -(-months // months_per_step) if is_end_anchored else months // months_per_step
    off_grid_mask = (months % months_per_step > 0) & (not use_bins)
    return GridAlignment(step_indices, start, frequency, off_grid_mask)


def _align_to_fixed_grid(
    timestamps: pd.DatetimeIndex, frequency: str, use_bins: bool
) -> GridAlignment:
    """Align to steps of constant duration, at the timestamps' modal offset from midnight."""
    step = round(get_step_seconds(frequency) * _MICROSECONDS_PER_SECOND)
    midnight = _to_microseconds(pd.DatetimeIndex([timestamps.min().normalize()]))[0]
    elapsed = _to_microseconds(timestamps) - midnight
    grid_offset, mode_fraction = _compute_mode(elapsed % step)
    is_downsampling = use_bins and mode_fraction < 0.9
    if is_downsampling or (mode_fraction < 0.5 and min(grid_offset, step - grid_offset) < step / 4):
        grid_offset = 0
    remainders = elapsed  # reused, to save memory
    remainders -= grid_offset
    indices = remainders / step
    indices = (np.floor if is_downsampling else np.rint)(indices, out=indices).astype(np.int64)
    remainders -= indices * step
    off_grid_mask = (np.abs(remainders, out=remainders) > step / 4) & (not use_bins)
    first_index = int(indices.min())
    start = pd.Timestamp(midnight + grid_offset + first_index * step, unit="us", tz=timestamps.tz)
    indices -= first_index
    return GridAlignment(indices, start, frequency, off_grid_mask)


def compute_grid_coverage(local_times: np.ndarray) -> float:
    """Measure how regular a set of times is.

    Args:
        local_times: datetime64 values of shape (N,). NaT is ignored.

    Returns:
        The fraction of steps that have a row, at the inferred frequency, or 0 if there are fewer
        than two distinct times.
    """
    timestamps = pd.DatetimeIndex(np.unique(local_times[~np.isnat(local_times)]))
    if len(timestamps) < 2:
        return 0.0
    frequency = infer_frequency(timestamps, np.zeros(len(timestamps), int))
    alignment = align_to_grid(timestamps, frequency)
    occupied_steps = np.unique(alignment.step_indices[~alignment.off_grid_mask])
    return len(occupied_steps) / (alignment.step_indices.max() + 1)
