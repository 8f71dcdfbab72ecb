"""A collection of time series of any lengths, stored without padding.

A panel has N items, such as stores. Each item has C channels, which share its time steps. A wide
table is one item with many channels; series of unequal spans are many items with one channel.
Series `n * C + c` is channel c of item n. R is the total number of rows of all items.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    indices = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    indices += np.arange(len(indices))
    return indices


@dataclass(frozen=True, eq=False)
class Covariates:
    """K covariates of one kind.

    Attributes:
        names: The name of each covariate.
        values: (R, W, K) for dynamic covariates and (N, W, K) for static ones, NaN where missing.
            W is C, or 1 if an item's channels share the values.
        categories: The labels of each categorical covariate, whose values index these labels.
    """

    names: tuple[str, ...]
    values: np.ndarray
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def select_rows(self, rows: np.ndarray | slice) -> Self:
        """Return the covariates at `rows` of the first axis."""
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """Series in original units, with their time index and covariates.

    Attributes:
        values: The items' rows one after another, (R, C) float64, NaN where missing.
        columns: The names of the N * C series.
        timestamps: The time index that all items share: datetimes or integers. Consecutive entries
            are consecutive steps, so it omits closed periods. It may extend past the last row.
        frequency: A pandas alias of the step. Empty for integers and for an index that no alias
            describes.
        period: Steps per seasonal cycle.
        item_spans: (N, 2): each item's first position in `timestamps`, and its row count, which is
            at least 1. None is one item that starts at position 0.
        known_covariates: Dynamic covariates whose future values are known.
        past_covariates: Dynamic covariates that are known only up to the cutoff.
        static_covariates: Covariates that are constant in time.
    """

    values: np.ndarray
    columns: tuple[str, ...]
    timestamps: pd.Index
    frequency: str
    period: int
    item_spans: np.ndarray | None = None
    known_covariates: Covariates | None = None
    past_covariates: Covariates | None = None
    static_covariates: Covariates | None = None

    @cached_property
    def starts(self) -> np.ndarray:
        """Each item's first position in `timestamps`, (N,)."""
        return np.zeros(1, np.int64) if self.item_spans is None else self.item_spans[:, 0]

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each item's row count, (N,)."""
        return np.array([len(self.values)]) if self.item_spans is None else self.item_spans[:, 1]

    @cached_property
    def row_offsets(self) -> np.ndarray:
        """The index in `values` of each item's first row, (N,)."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def item_count(self) -> int:
        return len(self.lengths)

    @property
    def channel_count(self) -> int:
        return self.values.shape[1]

    @property
    def covariate_groups(self) -> list[Covariates]:
        """The known, past-only and static covariates that are present, in that order."""
        groups = (self.known_covariates, self.past_covariates, self.static_covariates)
        return [group for group in groups if group is not None]

    @property
    def covariate_names(self) -> tuple[str, ...]:
        return tuple(name for group in self.covariate_groups for name in group.names)

    def extend_timestamps(self, before: int, after: int) -> pd.Index:
        """Return `timestamps` with `before` earlier and `after` later steps.

        Without a `frequency`, the added steps have the index's median spacing.
        """
        index = self.timestamps
        if self.frequency:
            step = to_offset(self.frequency)
            earlier = pd.date_range(end=index[0], periods=before + 1, freq=step)[:-1]
            later = pd.date_range(start=index[-1], periods=after + 1, freq=step)[1:]
        else:
            step = (index[1:] - index[:-1]).sort_values()[(len(index) - 1) // 2]
            earlier = index[0] + pd.Index(np.arange(-before, 0)) * step
            later = index[-1] + pd.Index(np.arange(1, after + 1)) * step
        return earlier.append([index, later])

    def make_row_mask(self, row_counts: np.ndarray) -> np.ndarray:
        """Return a mask (R,) of the first `row_counts` (N,) rows of each item."""
        run_lengths = np.column_stack([row_counts, self.lengths - row_counts]).ravel()
        return np.repeat(np.tile([True, False], self.item_count), run_lengths)

    def sum_by_item(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` (R, ...) over each item's rows, giving (N, ...)."""
        dtype = np.int64 if values.dtype == bool else None
        return np.add.reduceat(values, self.row_offsets, axis=0, dtype=dtype)

    def repeat_by_item(self, values: np.ndarray) -> np.ndarray:
        """Broadcast `values` (N, ...) to each item's rows, giving (R or 1, ...)."""
        return values if len(values) == 1 else np.repeat(values, self.lengths, axis=0)

    def append_future_rows(self, horizon: int, known_values: np.ndarray | None = None) -> Self:
        """Return the panel with `horizon` rows of missing values after each item's last row.

        Args:
            horizon: The number of rows to append, L.
            known_values: The known covariates of the first F of those rows, (N, F, W, K).
        """
        insert_before = np.repeat(self.row_offsets + self.lengths, horizon)

        def append_rows(array: np.ndarray, first_rows: np.ndarray | None = None) -> np.ndarray:
            rows = np.full((self.item_count, horizon, *array.shape[1:]), np.nan)
            if first_rows is not None:
                rows[:, : first_rows.shape[1]] = first_rows[:, :horizon]
            return np.insert(array, insert_before, rows.reshape(-1, *array.shape[1:]), axis=0)

        known, past = self.known_covariates, self.past_covariates
        end = int((self.starts + self.lengths).max()) + horizon
        return replace(
            self,
            values=append_rows(self.values),
            timestamps=self.extend_timestamps(0, max(end - len(self.timestamps), 0)),
            item_spans=np.column_stack([self.starts, self.lengths + horizon]),
            known_covariates=known
            and replace(known, values=append_rows(known.values, known_values)),
            past_covariates=past and replace(past, values=append_rows(past.values)),
        )
