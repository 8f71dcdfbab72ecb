"""Standardization with the statistics of the training rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset
from models.panel import Panel

# A series that starts too late for training is scaled by up to this many of its first values.
_MAX_WARMUP_VALUE_COUNT = 16
_MIN_TRAINING_VALUE_COUNT = 8  # below this, an item of a panel starts too late for training


def find_value_rows(panel: Panel, is_observed: np.ndarray, rank: int) -> np.ndarray:
    """Find the row of each series' value number `rank`, counted from 1.

    Args:
        panel: N items with C channels.
        is_observed: The mask of the panel's values, (R, C).
        rank: At least 1.

    Returns:
        Row indices within the items, (N, C); the item's length if the series has fewer values.
    """
    rows = np.empty((panel.item_count, panel.channel_count), np.int64)
    for channel, mask in enumerate(is_observed.T):
        counts = mask.cumsum(dtype=np.int32)
        counts_before = counts[panel.row_offsets] - mask[panel.row_offsets]
        rows[:, channel] = np.searchsorted(counts, counts_before + rank) - panel.row_offsets
    return np.minimum(rows, panel.lengths[:, None])


def count_warmup_rows(dataset: Dataset) -> np.ndarray:
    """Count the leading rows that set the scale of a series that starts too late for training.

    Those rows are never targets, and no scored window starts inside them.

    Returns:
        Row counts (N, C), which are 0 for the other series.
    """
    is_observed = ~np.isnan(dataset.values)
    is_training_row = dataset.make_row_mask(dataset.count_rows_before(dataset.split.train))
    training_counts = dataset.sum_by_item(is_observed & is_training_row[:, None])
    min_count, value_count = 1, _MAX_WARMUP_VALUE_COUNT
    if not dataset.is_rectangular and training_counts.any():
        # Both limits adapt to short series. Reading only the training rows keeps them causal.
        min_count = min(_MIN_TRAINING_VALUE_COUNT, training_counts.max())
        median_count = int(np.median(training_counts[training_counts > 0]))
        value_count = min(max(median_count // 2, min_count), value_count)
    starts_late = training_counts < min_count
    if dataset.leaderboard or not starts_late.any():
        return np.zeros_like(training_counts)
    return np.where(starts_late, find_value_rows(dataset, is_observed, value_count) + 1, 0)


def _replace_zero_std(mean: np.ndarray, std: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give a constant the std abs(mean), or 1 if it is 0."""
    is_constant = std <= 1e-12 * np.abs(mean)
    return mean, np.where(is_constant, np.where(mean == 0, 1, np.abs(mean)), std)


def _compute_item_moments(
    panel: Panel, values: np.ndarray, row_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and population std (N, K) of `values` (R, K) in each item's first rows."""
    if panel.item_count == 1:
        return _compute_column_moments(values[: row_counts[0]])
    is_used = ~np.isnan(values) & panel.make_row_mask(row_counts)[:, None]
    counts, terms = panel.sum_by_item(is_used).clip(min=1), np.where(is_used, values, 0)
    mean = panel.sum_by_item(terms) / counts
    np.subtract(terms, panel.repeat_by_item(mean), out=terms, where=is_used)
    return _replace_zero_std(mean, np.sqrt(panel.sum_by_item(np.square(terms, terms)) / counts))


def _compute_column_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and population std (1, K) of `values` (rows, K), ignoring NaN."""
    frame = pd.DataFrame(values, copy=False)
    mean, std = frame.mean().fillna(0).to_numpy(), frame.std(ddof=0).fillna(0).to_numpy()
    return _replace_zero_std(mean[None].copy(), std[None])


def stack_dynamic_covariates(panel: Panel) -> np.ndarray:
    """Return the known and then the past-only covariates as one array, (R, W, K)."""
    arrays = [group.values for group in (panel.known_covariates, panel.past_covariates) if group]
    width = max((array.shape[1] for array in arrays), default=1)
    arrays = [np.broadcast_to(array, (len(array), width, array.shape[2])) for array in arrays]
    return np.concatenate([np.empty((len(panel.values), width, 0)), *arrays], axis=2)


@dataclass(frozen=True, eq=False)
class Scaler:
    """Statistics of N * C series and of their covariates. The field names are checkpoint keys."""

    mean: np.ndarray  # (N * C,)
    std: np.ndarray  # (N * C,)
    covariate_mean: np.ndarray  # (N * W or 1, dynamic covariates)
    covariate_std: np.ndarray  # (N * W or 1, dynamic covariates)
    static_mean: np.ndarray = field(default_factory=lambda: np.zeros((1, 0)))  # (1, static)
    static_std: np.ndarray = field(default_factory=lambda: np.ones((1, 0)))  # (1, static)

    @classmethod
    def fit(cls, dataset: Dataset) -> "Scaler":
        """Estimate the statistics from the training rows, ignoring missing values.

        A series that starts too late uses its warm-up rows. On a leaderboard, whose series may be
        very short, all history before the first test window is used.
        """
        end = dataset.split.validation if dataset.leaderboard else dataset.split.train
        row_counts, warmup_rows = dataset.count_rows_before(end), count_warmup_rows(dataset)
        mean, std = _compute_item_moments(dataset, dataset.values, row_counts)
        for channel in np.flatnonzero(warmup_rows.any(axis=0)):
            rows = np.minimum(warmup_rows[:, channel], dataset.lengths)
            moments = _compute_item_moments(dataset, dataset.values[:, channel, None], rows)
            mean[rows > 0, channel], std[rows > 0, channel] = (m[rows > 0, 0] for m in moments)

        covariate_moments = static_moments = np.zeros((1, 0)), np.ones((1, 0))
        if (covariates := stack_dynamic_covariates(dataset)).size:
            rows = np.minimum(warmup_rows.min(axis=1), dataset.lengths).clip(min=row_counts)
            flat_moments = _compute_item_moments(
                dataset, covariates.reshape(len(covariates), -1), rows
            )
            covariate_mean, covariate_std = (
                m.reshape(-1, covariates.shape[2]) for m in flat_moments
            )
            covariate_moments = covariate_mean, covariate_std
        if static := dataset.static_covariates:
            static_moments = _compute_column_moments(static.values.reshape(-1, len(static.names)))
        return cls(mean.ravel(), std.ravel(), *covariate_moments, *static_moments)
