"""Batches of sliding windows, gathered from tensors that stay on the device.

Shapes: B windows, T lookback steps, L horizon steps, C channels, N items.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import gcd
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench.data.dataset import Dataset, SplitName
from bench.data.feature_encoding import (
    CovariateEncoder,
    count_covariate_features,
    standardize_and_fill,
    to_tensor,
)
from bench.data.scaler import Scaler, count_warmup_rows, find_value_rows
from bench.data.time_features import compute_index_features
from bench.errors import UserError
from models.batch import CALENDAR_FEATURE_COUNT, Batch, Target, Task
from models.settings import DEFAULT_QUANTILE_LEVELS

# Maximum values per forecast batch, counting all sample paths. This bounds memory use.
_MAX_FORECAST_BATCH_VALUES = 2**21
# A training step updates whole per-series tables, so more series than this share their rows.
_MAX_SERIES_TABLE_SIZE = 2048
_NOMINAL_CHANNEL_COUNT = 8  # batch sizes count windows of this many series, if items have fewer


class Windows(NamedTuple):
    """B windows: the origin and the item of each, both (B,)."""

    origins: Tensor
    items: Tensor

    def split_batches(self, batch_size: int) -> Iterator["Windows"]:
        """Yield consecutive groups of at most `batch_size` windows."""
        return map(Windows, self.origins.split(batch_size), self.items.split(batch_size))


def make_task(dataset: Dataset, lookback: int, horizon: int, limits_context: bool = False) -> Task:
    """Describe the forecasting problem that a model is built for.

    Args:
        dataset: The dataset to forecast.
        lookback: Input steps per window.
        horizon: Target steps per window.
        limits_context: Whether `lookback` also applies to models that could read more.
    """
    levels = dataset.leaderboard.quantile_levels if dataset.leaderboard else DEFAULT_QUANTILE_LEVELS
    return Task(
        lookback=lookback,
        horizon=horizon,
        channels=dataset.channel_count,
        series=len(dataset.columns),
        period=dataset.period,
        covariates=count_covariate_features(dataset),
        quantile_levels=levels,
        max_context=lookback if limits_context else None,
        shares_series_tables=(
            dataset.item_count > 1 and len(dataset.columns) > _MAX_SERIES_TABLE_SIZE
        ),
    )


def choose_stride(window_count: int, max_window_count: int, period: int) -> int:
    """Choose the smallest stride that limits the window count and covers every seasonal phase.

    Args:
        window_count: Number of windows at stride 1.
        max_window_count: Maximum number of windows to keep.
        period: Steps per seasonal cycle.

    Returns:
        A stride that is coprime to `period`.
    """
    stride = max(1, -(-window_count // max_window_count))
    while gcd(stride, period) > 1:
        stride += 1
    return stride


def _gather_slices(source: Tensor, start_rows: Tensor, length: int) -> Tensor:
    """Copy `length` rows from each start row, in one operation on a sliding-window view."""
    shape = (len(source) - length + 1, length, *source.shape[1:])
    view = source.as_strided(shape, (source.stride(0), *source.stride()))
    return view.index_select(0, start_rows)


def _hide_series(batch: Batch, target: Target, is_visible: Tensor) -> tuple[Batch, Target]:
    """Replace the series that `is_visible` (B, 1, C) excludes with padding.

    During its warm-up, a series' scale depends on rows after the origin. A model that mixes
    channels would pass that information to the item's other series.
    """
    assert batch.observed is not None
    past, observed, zero, values = (
        tensor.where(is_visible, 0)
        for tensor in (batch.past, batch.observed, batch.zero, target.values)
    )
    return replace(batch, past=past, observed=observed, zero=zero), replace(target, values=values)


class WindowLoader:
    """The standardized windows of one dataset. Steps outside an item are padded and masked.

    Args:
        dataset: The dataset, in original units.
        task: The lookback, horizon and series count, from `make_task`.
        device: The device that stores the data and the batches.
        scaler: The statistics to standardize with. By default they are fitted to `dataset`.
        history: Steps in `Batch.past`, by default `task.lookback`.

    Attributes:
        zero: The standardized value of zero in original units, for each series: (task.series,).
        first_value_rows: The row of each series' first value within its item, (N, C).
        min_origin_rows: The first row at which a window of each series is scored, (N, C).
        items_per_window: The number of items that count as one window in a batch size.
    """

    def __init__(
        self,
        dataset: Dataset,
        task: Task,
        device: str | torch.device = "cpu",
        scaler: Scaler | None = None,
        history: int | None = None,
    ) -> None:
        self.dataset, self.task, self.device = dataset, task, torch.device(device)
        self.scaler = scaler = scaler or Scaler.fit(dataset)
        self._history_length = history or task.lookback
        self.items_per_window = min(dataset.item_count, -(-_NOMINAL_CHANNEL_COUNT // task.channels))
        self._all_channels = torch.arange(task.channels, device=self.device)
        self._offsets, self._lengths, self._starts, self._first_positions = (
            to_tensor(array, self.device)
            for array in (
                dataset.row_offsets,
                dataset.lengths,
                dataset.starts,
                dataset.first_positions,
            )
        )

        mean, std = (values.reshape(-1, task.channels) for values in (scaler.mean, scaler.std))
        self._values = self._pad_rows(standardize_and_fill(dataset, dataset.values, mean, std))
        self.zero = to_tensor((-scaler.mean / scaler.std).astype(np.float32), self.device)
        self._time_features, self._phase = (
            to_tensor(array, self.device)
            for array in compute_index_features(dataset, task.lookback, task.horizon)
        )
        self._covariates = None
        if task.covariates:
            self._covariates = CovariateEncoder(dataset, scaler, task.horizon, self.device)

        is_observed = ~np.isnan(dataset.values)
        # Entry r counts the rows before r that have at least one value.
        self._cumulative_value_rows = np.zeros(len(is_observed) + 1, np.int32)
        is_observed.any(axis=1).cumsum(out=self._cumulative_value_rows[1:])
        self._is_observed = self._warmup_rows = None
        self.first_value_rows = warmup_rows = np.zeros(mean.shape, np.int64)
        if not (dataset.is_rectangular and is_observed.all()):
            self._is_observed = self._pad_rows(is_observed)
            self.first_value_rows = find_value_rows(dataset, is_observed, 1)
            warmup_rows = count_warmup_rows(dataset)
        self.min_origin_rows = np.maximum(self.first_value_rows + 1, warmup_rows)
        self._min_origin_rows = to_tensor(self.min_origin_rows, self.device)
        if warmup_rows.any():
            # A warm-up that the data does not complete ends with the item's last value.
            counts = self._cumulative_value_rows
            ends = np.searchsorted(counts, counts[dataset.row_offsets + dataset.lengths])
            warmup_rows = np.minimum(warmup_rows, (ends - dataset.row_offsets)[:, None])
            self._warmup_rows = to_tensor(warmup_rows, self.device)

    def _pad_rows(self, array: np.ndarray) -> Tensor:
        """Prepend one history of zero rows, so that the inputs before row r start at index r."""
        return to_tensor(np.pad(array, ((self._history_length, 0), (0, 0))), self.device)

    def _is_scorable(self, origins: np.ndarray | int) -> np.ndarray:
        """Return whether the items' windows at `origins`, which broadcast with N, are scored."""
        dataset, counts = self.dataset, self._cumulative_value_rows
        rows = origins - dataset.first_positions
        if dataset.leaderboard:  # it forecasts even the windows that have no observed target
            is_complete = rows + self.task.horizon <= dataset.lengths
            return (rows >= dataset.leaderboard.min_context_length) & is_complete
        start, end = (
            dataset.row_offsets + row.clip(0, dataset.lengths)
            for row in (rows, rows + self.task.horizon)
        )
        return (rows >= self.min_origin_rows.min(axis=1)) & (counts[end] > counts[start])

    def get_origins(self, split_name: SplitName, stride: int = 1) -> Tensor:
        """Return the origins of a split's windows, omitting those without a scored target.

        Args:
            split_name: The split that contains the targets.
            stride: Positions between consecutive origins.

        Returns:
            Ascending positions of shape (origin count,).

        Raises:
            UserError: If no window has a scored target.
        """
        positions = self.dataset.get_origins(split_name, self.task.lookback, self.task.horizon)
        origins = np.arange(positions.start, positions.stop, stride)
        chunks = np.array_split(origins, len(origins) * self.dataset.item_count // 2**20 + 1)
        origins = np.concatenate(
            [chunk[self._is_scorable(chunk[:, None]).any(axis=1)] for chunk in chunks]
        )
        if not len(origins):
            raise UserError(
                f"{self.dataset.name} has no observed value in its {split_name} windows."
            )
        return to_tensor(origins, self.device)

    def subsample_origins(self, split_name: SplitName, max_count: int | None) -> Tensor:
        """Return at most `max_count` evenly spaced results of `get_origins`; None keeps all."""
        origins = self.get_origins(split_name)
        return origins[:: choose_stride(len(origins), max_count or len(origins), self.task.period)]

    def list_windows(self, origins: Tensor, max_count: int | None = None) -> Windows:
        """List the windows of the items that are scored at `origins`, by origin and then by item.

        Args:
            origins: Ascending positions, (origin count,).
            max_count: If there are more windows, each origin keeps a seeded sample of its items,
                and at least one.
        """
        if self.dataset.item_count == 1:
            return Windows(origins, torch.zeros_like(origins))
        groups = [np.flatnonzero(self._is_scorable(origin)) for origin in origins.tolist()]
        fraction = (max_count or np.inf) / max(sum(map(len, groups)), 1)
        if fraction < 1:
            generator = np.random.default_rng(0)
            groups = [
                np.sort(generator.permutation(items)[: max(1, int(fraction * len(items)))])
                for items in groups
            ]
        counts = torch.tensor(list(map(len, groups)), device=self.device)
        items = to_tensor(np.concatenate(groups), self.device)
        return Windows(origins.repeat_interleave(counts), items)

    def choose_batch_size(self, sample_count: int, max_batch_size: int = 256) -> int:
        """Return a number of windows whose `sample_count` paths need a bounded amount of memory."""
        task = self.task
        channel_count = max(task.channels * self.items_per_window, _NOMINAL_CHANNEL_COUNT)
        value_count = sample_count * (task.lookback + task.horizon) * channel_count
        batch_size = min(max_batch_size, max(1, _MAX_FORECAST_BATCH_VALUES // value_count))
        return batch_size * self.items_per_window

    def gather_batch(
        self, windows: Windows, channels: Tensor | None = None, end_position: int | None = None
    ) -> tuple[Batch, Target]:
        """Gather the inputs and targets of windows.

        Args:
            windows: B windows.
            channels: The channels to gather, (C,), or None for all.
            end_position: Targets from this position onward are masked, and repeat the last value
                before it. The windows of rectangular data must end before it.

        Returns:
            The batch, with `past` of shape (B, history, C), and the target, of shape (B, L, C).
        """
        task, history_length, items = self.task, self._history_length, windows.items
        selected_channels = self._all_channels if channels is None else channels
        if self.dataset.is_rectangular:
            origin_rows = positions = windows.origins
            series = selected_channels.expand(len(items), -1)
        else:
            origin_rows = windows.origins - self._first_positions[items]
            positions = self._starts[items] + origin_rows
            series = items[:, None] * task.channels + selected_channels

        def gather_rows(source: Tensor, first_step: int, length: int) -> Tensor:
            if self.dataset.is_rectangular and channels is None:
                return _gather_slices(source, origin_rows + (history_length + first_step), length)
            steps = torch.arange(first_step, first_step + length, device=self.device)
            rows = origin_rows[:, None] + steps
            if self.dataset.is_rectangular:
                return source[(rows + history_length)[..., None], selected_channels]
            end_rows = self._lengths[items, None]
            if end_position is not None:
                end_rows = end_rows.minimum(end_position - self._first_positions[items, None])
            indices = self._offsets[items, None] + rows.minimum(end_rows - 1) + history_length
            # Row 0 is padding. A mask is also cleared after the end; values are repeated there.
            is_inside = (rows >= 0) & (rows < end_rows) if source.dtype == torch.bool else rows >= 0
            return source[(indices * is_inside)[..., None], selected_channels]

        observed = scored = covariates = None
        if self._is_observed is not None:
            observed = gather_rows(self._is_observed, -history_length, history_length).float()
            has_started = self._min_origin_rows.view(-1)[series] <= origin_rows[:, None]
            scored = (
                gather_rows(self._is_observed, 0, task.horizon) & has_started[:, None]
            ).float()
        if self._covariates is not None:
            steps = torch.arange(-task.lookback, task.horizon, device=self.device)
            covariates = self._covariates.gather_features(
                items,
                origin_rows[:, None] + steps,
                selected_channels,
                self._offsets[items, None],
                self._lengths[items, None],
            )
        window_length = task.lookback + task.horizon
        time_features = _gather_slices(self._time_features, positions, window_length)
        batch = Batch(
            past=gather_rows(self._values, -history_length, history_length),
            observed=observed,
            calendar=time_features[..., :CALENDAR_FEATURE_COUNT],
            harmonics=time_features[..., CALENDAR_FEATURE_COUNT:],
            phase=_gather_slices(self._phase, positions, window_length),
            series=series,
            zero=self.zero[series[:, None]],
            covariates=covariates,
        )
        target = Target(gather_rows(self._values, 0, task.horizon), scored)
        if self._warmup_rows is None:
            return batch, target
        is_visible = self._warmup_rows.view(-1)[series] <= origin_rows[:, None]
        return _hide_series(batch, target, is_visible[:, None])
