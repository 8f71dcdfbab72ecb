"""The naive reference forecasts of the evaluation protocols.

Shapes: N items, C channels, T history steps, L horizon steps.
"""

from statistics import NormalDist
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from models.batch import Forecast, Task
from models.history import History
from models.panel import concatenate_ranges
from models.predictor import Predictor
from models.settings import Options, Recipe

# Other levels are interpolated on the normal scale, which is exact for a Gaussian.
_GAUSSIAN_LEVELS = (0.1, 0.5, 0.9)
_GAUSSIAN_SCORES = np.array([NormalDist().inv_cdf(level) for level in _GAUSSIAN_LEVELS])


def _fill_last_rows(values: np.ndarray, row_count: int) -> np.ndarray:
    """Return the last `row_count` rows of `values` (T, C), with NaN filled forward.

    Leading NaN becomes the channel's first value. Earlier rows are read only as far as necessary.
    """
    lookback = 1
    end = max(len(values) - row_count, 0) + 1
    while lookback < end and np.isnan(values[end - lookback : end]).all(axis=0).any():
        lookback *= 8
    values = values[max(end - lookback, 0) :]
    is_observed = ~np.isnan(values)
    rows = np.where(is_observed, np.arange(len(values))[:, None], is_observed.argmax(axis=0))
    return np.take_along_axis(values, np.maximum.accumulate(rows)[-row_count:], axis=0)


def _repeat_last_period(history: History, periods: np.ndarray, horizon: int) -> np.ndarray:
    """Repeat each item's last `periods` (N,) rows over the horizon, giving (N, L, C)."""
    row_count = int(periods.max())
    values = history.get_last_values(row_count)
    if (is_missing := np.isnan(values)).any():
        is_used = np.arange(row_count) >= row_count - periods[:, None]
        for item in np.flatnonzero((is_missing.any(axis=2) & is_used).any(axis=1)).tolist():
            period = periods[item]
            values[item, -period:] = _fill_last_rows(history.get_values(item), period)
    rows = np.arange(horizon) % periods[:, None] - periods[:, None]
    return values[np.arange(len(values))[:, None], rows]


def _compute_difference_rms(history: History, lengths: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Compute the RMS (N, C) of the differences at `lags` (N,) in the last `lengths` (N,) rows."""
    values, ends = history.concatenate_values(), history.lengths.cumsum()
    has_gaps = np.logical_or.reduceat(np.isnan(values).any(axis=1), ends - history.lengths)
    for item in np.flatnonzero(has_gaps).tolist():
        end, length = ends[item], lengths[item]
        values[end - length : end] = _fill_last_rows(history.get_values(item), length)
    counts = lengths - lags
    rows = concatenate_ranges(ends - counts, counts)
    differences = values[rows]
    rows -= np.repeat(lags, counts)
    differences -= values[rows]
    sums = np.zeros((len(history), values.shape[1]))
    first_rows = (counts.cumsum() - counts)[counts > 0]
    sums[counts > 0] = np.add.reduceat(np.square(differences, out=differences), first_rows)
    return np.sqrt(sums / counts.clip(min=1)[:, None])


class Naive(Predictor):
    """Repeats the last observed value."""

    recipe = Recipe()
    effort = 0.1
    flop_count = 0

    def predict(self, history: History) -> Forecast:
        periods = np.ones_like(history.lengths)
        return Forecast.from_point(_repeat_last_period(history, periods, self.task.horizon))


class SeasonalNaiveConfig(Options):
    intervals: Literal["none", "gaussian"] = "none"
    context: PositiveInt | None = None  # the number of last values to use; None is all of them
    period: PositiveInt | None = None  # None is the task's


class SeasonalNaive(Naive):
    """Repeats the last seasonal period, or the last value if the context is shorter than that."""

    Config = SeasonalNaiveConfig

    def __init__(self, config: SeasonalNaiveConfig | None, task: Task) -> None:
        super().__init__(config or SeasonalNaiveConfig(), task)
        self.period = self.config.period or task.period
        self.probabilistic = self.config.intervals == "gaussian"  # type: ignore[misc]

    @property
    def history(self) -> int:
        return max(self.task.lookback, self.period)

    def predict(self, history: History) -> Forecast:
        horizon, context = self.task.horizon, self.config.context
        lengths = np.minimum(history.lengths, context) if context else history.lengths
        periods = np.where(lengths < self.period, 1, self.period)
        mean = _repeat_last_period(history, periods, horizon)
        if not self.probabilistic:
            return Forecast.from_point(mean)
        season_counts = np.arange(horizon) // periods[:, None] + 1
        rms = _compute_difference_rms(history, lengths, periods)
        std = np.sqrt(season_counts)[..., None] * rms[:, None]
        quantiles = mean[:, None] + _GAUSSIAN_SCORES[:, None, None] * std[:, None]
        return Forecast.from_quantiles(quantiles, _GAUSSIAN_LEVELS, mean)
