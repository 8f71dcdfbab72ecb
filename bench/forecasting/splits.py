"""The split of a user's rows: training, validation (selection and calibration) and test.

A cutoff is a position in the time index, so it is one date for all series.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from bench.data.dataset import Dataset, Split
from bench.data.scaler import find_value_rows
from bench.errors import UserError
from bench.forecasting.layout import slice_items
from models.panel import concatenate_ranges

_HOLDOUT_FRACTION = 0.2  # of the rows, in each of the validation and test splits
_MIN_HOLDOUT_WINDOW_COUNT = 4
_MIN_TRAINING_ROW_COUNT = 4
_MAX_ROW_COUNT = 200_000  # per series; older rows add run time and little accuracy


def get_min_holdout_length(horizon: int) -> int:
    """Return the number of rows in which four windows of `horizon` targets fit."""
    return horizon + _MIN_HOLDOUT_WINDOW_COUNT - 1


def get_end_position(dataset: Dataset) -> int:
    """Return the position after the last row of the item that ends last."""
    return int((dataset.starts + dataset.lengths).max())


def find_position_at_fraction(dataset: Dataset, fraction: float, start: int = 0) -> int:
    """Return the position before which `fraction` of the rows from `start` onward lie."""
    skipped = dataset.count_rows_before(start)
    return Split.from_spans(dataset.starts + skipped, dataset.lengths - skipped, fraction, 0).train


def count_observations(dataset: Dataset) -> np.ndarray:
    """Return each series' number of values, (N * C,)."""
    return dataset.sum_by_item(~np.isnan(dataset.values)).ravel()


def compute_series_ranges(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return each series' minimum and maximum, both (N * C,)."""
    values, offsets = dataset.values, dataset.row_offsets
    return np.fmin.reduceat(values, offsets).ravel(), np.fmax.reduceat(values, offsets).ravel()


def find_constant_series(dataset: Dataset) -> np.ndarray:
    """Return a mask (N * C,) of the constant series with at least four observations."""
    minima, maxima = compute_series_ranges(dataset)
    return (minima == maxima) & (count_observations(dataset) >= _MIN_TRAINING_ROW_COUNT)


def apply_split(dataset: Dataset, split: Split) -> Dataset:
    """Set a dataset's split, and mask its constant series after the training rows.

    Their errors of zero would bias every score. They are not masked if no other series has a value
    in the validation split or in the test split.

    Args:
        dataset: The data, which is not modified.
        split: The end position of each split.

    Returns:
        The dataset with `split`.
    """
    dataset = replace(dataset, split=split)
    is_constant = find_constant_series(dataset).reshape(dataset.item_count, -1)
    if not is_constant.any():
        return dataset
    is_training_row = dataset.make_row_mask(dataset.count_rows_before(split.train))
    return _mask_values(dataset, ~is_training_row[:, None] & dataset.repeat_by_item(is_constant))


def _mask_values(dataset: Dataset, is_masked: np.ndarray) -> Dataset:
    """Set the values at `is_masked` (R, C) to NaN, unless a split would have no value left."""
    row_masks = [
        dataset.make_row_mask(dataset.count_rows_before(end)) for end in (0, *dataset.split)
    ]
    values = np.where(is_masked, np.nan, dataset.values)
    has_value = ~np.isnan(values).all(axis=1)
    splits = (end & ~start for start, end in pairwise(row_masks))
    if any(rows.any() and not has_value[rows].any() for rows in splits):
        return dataset
    return replace(dataset, values=values)


def _mask_leading_zeros(dataset: Dataset) -> Dataset:
    """Start a series at its first nonzero value, if that is later than the training rows.

    Zeros give it no scale, so its errors, in original units, would dominate selection and
    calibration. As a late series, it is scaled by its warm-up rows.
    """
    first_rows = find_value_rows(dataset, np.abs(dataset.values) > 0, 1)
    training_row_counts = dataset.count_rows_before(dataset.split.train)[:, None]
    starts_late = (first_rows >= training_row_counts) & (first_rows < dataset.lengths[:, None])
    masked_row_counts = first_rows * starts_late
    if not masked_row_counts.any():
        return dataset
    masks = [dataset.make_row_mask(row_counts) for row_counts in masked_row_counts.T]
    return _mask_values(dataset, np.column_stack(masks))


def _list_observed_spans(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the first position and the length of each run of rows that have a value."""
    has_value = ~np.isnan(dataset.values).all(axis=1)
    is_boundary = np.diff(has_value, prepend=False)
    is_boundary[dataset.row_offsets] = True
    rows = np.flatnonzero(is_boundary)
    items = np.searchsorted(dataset.row_offsets, rows, side="right") - 1
    starts = rows + (dataset.starts - dataset.row_offsets)[items]
    return starts[has_value[rows]], np.diff(rows, append=len(has_value))[has_value[rows]]


def split_dataset(dataset: Dataset, horizon: int) -> Dataset:
    """Split a dataset 60/20/20, counting only rows with an observation so that no split is empty.

    Args:
        dataset: The data.
        horizon: Steps to forecast. The validation and test splits span at least this many steps.

    Returns:
        The dataset with its new split.

    Raises:
        UserError: Fewer than `2 * horizon + 4` time steps have an observation.
    """
    starts, lengths = _list_observed_spans(dataset)
    observed_positions = np.flatnonzero(np.bincount(concatenate_ranges(starts, lengths)))
    step_count = len(observed_positions)
    if step_count < (min_step_count := 2 * horizon + _MIN_TRAINING_ROW_COUNT):
        max_horizon = (step_count - _MIN_TRAINING_ROW_COUNT) // 2
        alternative = f", or a horizon of at most {max_horizon:,}" if max_horizon > 0 else ""
        raise UserError(
            f"{dataset.name} has {step_count:,} time steps with values, but a horizon of "
            f"{horizon:,} needs {min_step_count:,} rows to calibrate and backtest a forecast. "
            f"Provide more rows{alternative}."
        )
    # In a short series, one full period of training rows takes priority over holdout windows.
    min_training_length = max(dataset.period, _MIN_TRAINING_ROW_COUNT)
    available_length = (step_count - min_training_length) // 2
    holdout_length = max(horizon, min(get_min_holdout_length(horizon), available_length))
    # The cutoffs below index `observed_positions`.
    if dataset.is_rectangular:
        holdout_length = max(holdout_length, int(_HOLDOUT_FRACTION * step_count))
        train_end, validation_end = step_count - 2 * holdout_length, step_count - holdout_length
    else:
        split = Split.from_spans(starts, lengths, 1 - 2 * _HOLDOUT_FRACTION, _HOLDOUT_FRACTION)
        train_end, validation_end = np.searchsorted(observed_positions, split[:2])
        # A short validation split grows into at most half of the training steps, then forward.
        min_train_end = max(min_training_length, train_end // 2)
        train_end = max(min(train_end, validation_end - holdout_length), min_train_end)
        train_end = min(train_end, step_count - 2 * holdout_length)
        validation_end = np.clip(
            validation_end, train_end + holdout_length, step_count - holdout_length
        )
    cutoffs = observed_positions[[train_end, validation_end]].tolist()
    split = Split(cutoffs[0], cutoffs[1], get_end_position(dataset))
    return _mask_leading_zeros(apply_split(dataset, split))


def truncate_history(dataset: Dataset, horizon: int) -> Dataset:
    """Keep each item's latest 200,000 rows, or 20 horizons or 20 periods if that is more.

    Args:
        dataset: The data.
        horizon: Steps to forecast.

    Returns:
        The truncated dataset; or `dataset`, if truncation would leave a series with no observation.
    """
    max_length = max(_MAX_ROW_COUNT, 20 * horizon, 20 * dataset.period)
    if dataset.lengths.max() <= max_length:
        return dataset
    lengths = dataset.lengths.clip(max=max_length)
    truncated = slice_items(dataset, dataset.lengths - lengths, lengths)
    return truncated if count_observations(truncated).all() else dataset
