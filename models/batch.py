"""The inputs and outputs of a model.

Shapes: B windows, T lookback steps, L horizon steps, C channels, S samples, K covariates. Values
are standardized with the mean and standard deviation of the training rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from models.settings import DEFAULT_QUANTILE_LEVELS

CALENDAR_FEATURE_COUNT = 4
HARMONIC_FEATURE_COUNT = 11


@dataclass(frozen=True)
class Task:
    """The dimensions of a forecasting problem.

    Attributes:
        lookback: The number of input steps, T.
        horizon: The number of steps to forecast, L.
        channels: The number of channels in a window, C. It equals `series` for a table of aligned
            series, and is 1 if they have different spans, since a window then holds one series.
        series: The number of series in the dataset. `Batch.series` is in `range(series)`.
        period: The number of steps in the seasonal cycle.
        covariates: The number of covariate features in a batch, K.
        quantile_levels: The levels at which quantiles are scored.
        max_context: The number of past steps that the protocol gives each model, or None if a
            model may choose. A pretrained model limits its context to this.
        shares_series_tables: Whether the items are too many for learned parameters per series. See
            `series_table_size`.
    """

    lookback: int
    horizon: int
    channels: int
    series: int
    period: int
    covariates: int = 0
    quantile_levels: tuple[float, ...] = DEFAULT_QUANTILE_LEVELS
    max_context: int | None = None
    shares_series_tables: bool = False

    @property
    def series_table_size(self) -> int:
        """The rows of a learned per-series table. Index it with `batch.series` modulo this size."""
        return self.channels if self.shares_series_tables else self.series


@dataclass(frozen=True)
class Batch:
    """The inputs available at forecast time. They include no future value of the target.

    B is the number of windows, T the lookback, L the horizon, C the number of channels and K the
    number of covariates. If a model overrides `Forecaster.history`, `past` and `observed` have that
    length instead of T.

    Attributes:
        past: Standardized lookback values, (B, T, C). Missing values are forward-filled. Steps
            before a series' first value are padded with 0, its training mean.
        observed: Mask of `past`, (B, T, C): 1 where observed, 0 where filled or padded. None if
            the dataset is a table of aligned series without missing values.
        calendar: Hour, weekday, day of month and day of year, each in [-0.5, 0.5], (B, T+L, 4).
        harmonics: Sine and cosine of the year, quarter, month, week and day, and the time delta,
            (B, T+L, 11).
        phase: Integer steps since 1970, (B, T+L). `phase % task.period` is the index within the
            seasonal cycle.
        series: The series index of each channel, (B, C).
        zero: The standardized value of zero in original units, (B, 1, C). `past - zero` is scaled
            but not centered.
        covariates: Standardized covariate features, (B, T+L, C, K): the known covariates, the
            past-only ones delayed by L steps, then the static ones. A categorical covariate is
            one-hot encoded. None if K is 0.
    """

    past: Tensor
    observed: Tensor | None
    calendar: Tensor
    harmonics: Tensor
    phase: Tensor
    series: Tensor
    zero: Tensor
    covariates: Tensor | None


@dataclass(frozen=True)
class Target:
    """The future values of a batch. They are passed to losses and training hooks, not `forecast`.

    Attributes:
        values: Standardized target values, (B, L, C). Missing values are forward-filled.
        observed: Mask of `values`, (B, L, C): 1 where the value is scored, 0 where it is missing.
            None if `Batch.observed` is None.
    """

    values: Tensor
    observed: Tensor | None

    def mean(self, losses: Tensor) -> Tensor:
        """Average elementwise losses over the observed targets.

        Args:
            losses: Losses, (..., B, L, C).

        Returns:
            The scalar mean, or zero if no target is observed.
        """
        return compute_masked_mean(losses, self.observed)

    def with_past(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """Concatenate the lookback and the target along the time axis.

        Args:
            batch: The batch that this target belongs to.

        Returns:
            The values and their observation mask, each (B, T+L, C). The mask is None if the dataset
            has no missing values.
        """
        values = torch.cat([batch.past, self.values], 1)
        if batch.observed is None or self.observed is None:
            return values, None
        return values, torch.cat([batch.observed, self.observed], 1)


@dataclass(frozen=True)
class Forecast:
    """Sample paths or quantiles. A point forecast has one path.

    A `Forecaster` gives standardized values, and a `Predictor` original units. NumPy arrays are
    converted to tensors.

    Attributes:
        samples: S sample paths for each window, (B, S, L, C), or with `levels`, S quantiles.
        mean: The mean, (B, L, C), or None to estimate it from `samples`.
        median: The median, (B, L, C), or None to estimate it from `samples`.
        levels: The ascending level of each quantile. None if `samples` holds paths.
    """

    samples: Tensor
    mean: Tensor | None = None
    median: Tensor | None = None
    levels: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        for name in ("samples", "mean", "median"):
            if isinstance(array := getattr(self, name), np.ndarray):
                object.__setattr__(self, name, torch.from_numpy(array.astype(np.float64)))

    @classmethod
    def from_point(cls, values: Tensor | np.ndarray) -> Self:
        """Wrap a point forecast, (B, L, C)."""
        return cls(values[:, None])

    @classmethod
    def from_quantiles(
        cls,
        quantiles: Tensor | np.ndarray,
        levels: Sequence[float],
        mean: Tensor | np.ndarray | None = None,
    ) -> Self:
        """Wrap a quantile forecast.

        Args:
            quantiles: The quantiles of each window, (B, Q, L, C).
            levels: The Q ascending levels, each between 0 and 1.
            mean: The mean, (B, L, C). Without it, the median is scored as the mean.

        Raises:
            ValueError: If `levels` does not match `quantiles`, or is not ascending.
        """
        levels = tuple(round(float(level), 6) for level in levels)
        if (
            len(levels) < 2
            or quantiles.shape[1] != len(levels)
            or min(np.diff([0, *levels, 1])) <= 0
        ):
            raise ValueError(
                f"levels must be {quantiles.shape[1]} (at least 2) ascending values between 0 and "
                f"1, got {levels}"
            )
        return cls(quantiles, mean, None, levels)

    def map_tensors(self, function: Callable[[Tensor], Tensor]) -> "Forecast":
        """Apply `function` to each tensor, given as (B, S or 1, L, C)."""
        mean, median = (
            None if statistic is None else function(statistic[:, None])[:, 0]
            for statistic in (self.mean, self.median)
        )
        return Forecast(function(self.samples), mean, median, self.levels)


def compute_masked_mean(values: Tensor, mask: Tensor | None) -> Tensor:
    """Average the elements of `values` that `mask` selects.

    Args:
        values: A tensor of any shape.
        mask: Zeros and ones, broadcastable to `values`. None selects every element.

    Returns:
        The scalar mean, or zero if `mask` selects no element.
    """
    if mask is None:
        return values.mean()
    return (values * mask).sum() / mask.expand_as(values).sum().clamp(min=1)
