"""What a predictor may read: each item's rows before its cutoff."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from models.panel import Covariates, Panel, concatenate_ranges


def _make_read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


class History:
    """The past of N items with C channels each, in original units, with NaN where missing.

    No method returns a target or a past-only covariate from the cutoff onward. T is an item's
    length, L the horizon, and W is C, or 1 if an item's channels share their covariates. A
    categorical covariate holds indices into its `categories`. Arrays are read-only views unless a
    method says that it copies.

    Attributes:
        lengths: Each item's number of rows before its cutoff, (N,), at least 1.
        series: The index among the task's series of each item's channels, (N, C).
        known_covariate_names: The names of the covariates whose future is known.
        past_covariate_names: The names of the covariates that end at the cutoff.
        static_covariate_names: The names of the covariates that are constant in time.
        categories: The labels of each categorical covariate, by name.
    """

    def __init__(self, panel: Panel, items: np.ndarray, lengths: np.ndarray, horizon: int) -> None:
        self._panel, self._items, self._horizon = panel, items, horizon
        self._offsets = panel.row_offsets[items]
        self.lengths = lengths
        self.series = items[:, None] * panel.channel_count + np.arange(panel.channel_count)
        self.known_covariate_names, self.past_covariate_names, self.static_covariate_names = (
            group.names if group else ()
            for group in (panel.known_covariates, panel.past_covariates, panel.static_covariates)
        )
        self.categories: Mapping[str, tuple[str, ...]] = {
            name: labels
            for group in panel.covariate_groups
            for name, labels in group.categories.items()
        }

    def __len__(self) -> int:
        return len(self.lengths)

    def _get_rows(self, array: np.ndarray, item: int, row_count: int) -> np.ndarray:
        return _make_read_only(array[self._offsets[item] : self._offsets[item] + row_count])

    def _get_covariates(self, group: Covariates | None, item: int, row_count: int) -> np.ndarray:
        if group is None:
            return np.empty((row_count, 1, 0))
        stored_count = min(row_count, self._panel.lengths[self._items[item]])
        rows = self._get_rows(group.values, item, stored_count)
        if stored_count == row_count:
            return rows
        return np.pad(rows, ((0, row_count - stored_count), (0, 0), (0, 0)), constant_values=np.nan)

    def get_values(self, item: int) -> np.ndarray:
        """Return all rows of the item at index `item` before its cutoff, (T, C)."""
        return self._get_rows(self._panel.values, item, self.lengths[item])

    def get_last_values(self, row_count: int) -> np.ndarray:
        """Copy every item's last `row_count` rows, (N, row_count, C), with NaN before its start."""
        rows = self.lengths[:, None] + np.arange(-row_count, 0)
        values = self._panel.values[self._offsets[:, None] + rows.clip(min=0)]
        values[rows < 0] = np.nan
        return values

    def concatenate_values(self) -> np.ndarray:
        """Copy all items' rows one after another, (sum of `lengths`, C)."""
        return self._panel.values[concatenate_ranges(self._offsets, self.lengths)]

    def get_timestamps(self, item: int) -> pd.Index:
        """Return the times of an item's history and horizon, (T + L,): datetimes or integers."""
        start = self._panel.starts[self._items[item]]
        stop, timestamps = start + self.lengths[item] + self._horizon, self._panel.timestamps
        if stop > len(timestamps):
            timestamps = self._panel.extend_timestamps(0, stop - len(timestamps))
        return timestamps[start:stop]

    def get_known_covariates(self, item: int) -> np.ndarray:
        """Return an item's known covariates over its history and horizon, (T + L, W, K)."""
        row_count = self.lengths[item] + self._horizon
        return self._get_covariates(self._panel.known_covariates, item, row_count)

    def get_past_covariates(self, item: int) -> np.ndarray:
        """Return an item's past-only covariates before its cutoff, (T, W, K)."""
        return self._get_covariates(self._panel.past_covariates, item, self.lengths[item])

    def get_static_covariates(self, item: int) -> np.ndarray:
        """Return an item's static covariates, (W, K)."""
        group = self._panel.static_covariates
        return _make_read_only(group.values[self._items[item]]) if group else np.empty((1, 0))
