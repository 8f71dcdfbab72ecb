"""Pivoting of rows in any order to series, stored without padding."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.data.files import limits
from bench.data.files.covariates import Categories, format_value
from bench.data.files.unique_rows import count_duplicates
from bench.errors import UserError

_CHUNK_ROW_COUNT = 2**20  # bounds the size of temporary arrays
_MIN_FILL_FRACTION = 0.5  # of a common grid, for series to be stored as the channels of one item


@dataclass(frozen=True)
class RowKeys:
    """The time step and series of each of a table's N rows."""

    timestamps: pd.Series  # indexed by row number
    step_indices: np.ndarray  # (N,): steps since the earliest row
    series_indices: np.ndarray  # (N,): indices into `series_ids`
    series_ids: list[str]  # [""] for a wide table

    def format_row(self, index: int) -> str:
        """Return the row number and timestamp at position `index`, for an error message."""
        return f"row {self.timestamps.index[index]} ({self.timestamps.iloc[index]})"

    def flatten(self) -> np.ndarray:
        """Return one integer for each row's series and time step, of shape (N,)."""
        flat_keys = self.series_indices * np.int64(self.step_indices.max() + 1)
        flat_keys += self.step_indices
        return flat_keys

    def iter_chunks(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield consecutive slices of the rows, with their series indices and step indices."""
        for start in range(0, len(self.step_indices), _CHUNK_ROW_COUNT):
            rows = slice(start, start + _CHUNK_ROW_COUNT)
            yield rows, self.series_indices[rows], self.step_indices[rows]


def check_time_span(keys: RowKeys) -> None:
    """Check that the rows fit a time grid of reasonable size.

    Args:
        keys: The time step and series of each row.

    Raises:
        UserError: If a few timestamps are far from all others, if under 1% of a wide table's steps
            have a row, or if the step count exceeds its limit.
    """
    occupied_steps = np.sort(keys.step_indices)
    # Deduplicating after a sort is many times faster than np.unique.
    occupied_steps = occupied_steps[np.append(True, occupied_steps[1:] > occupied_steps[:-1])]
    occupied_count = len(occupied_steps)
    if occupied_count < 3:
        return
    gap_index = int(np.diff(occupied_steps).argmax())
    gap_start, gap_end = occupied_steps[gap_index : gap_index + 2]
    max_gap, step_count = gap_end - gap_start, occupied_steps[-1] + 1
    outlier_count = min(gap_index + 1, occupied_count - gap_index - 1)
    is_large_gap = max_gap > max(50, (step_count - max_gap) / 4)
    has_outliers = is_large_gap and outlier_count <= max(2, occupied_count // 1000)
    is_sparse = step_count > 100 * occupied_count and len(keys.series_ids) == 1
    if has_outliers or is_sparse:
        start_row, end_row = (
            keys.format_row(int(np.argmax(keys.step_indices == step)))
            for step in (gap_start, gap_end)
        )
        raise UserError(
            f"There is a gap of {max_gap:,} steps between {start_row} and {end_row}, so "
            f"{occupied_count:,} timestamps would span {step_count:,} steps. "
            "Correct or remove a mistyped date, or pass a coarser --frequency."
        )
    limits.check_limit(limits.MAX_STEPS, step_count, "time steps from its first row to its last")


def merge_duplicates(
    keys: RowKeys,
    columns: dict[str, np.ndarray],
    target_names: list[str],
    categories: Categories,
    policy: str | None,
) -> tuple[RowKeys, dict[str, np.ndarray]]:
    """Merge the rows that have the same series and time step.

    Args:
        keys: The time step and series of N rows.
        columns: The values of each target and covariate, of shape (N,).
        target_names: The columns that the `sum` policy adds up. It averages the others.
        categories: The categorical columns, of which `mean` and `sum` keep the first label.
        policy: The value of --duplicates, or None to merge only rows with equal values.

    Returns:
        The keys and the columns, with one row per series and time step.

    Raises:
        UserError: If `policy` is None and duplicate rows have different values.
    """
    if not count_duplicates(keys.flatten()):
        return keys, columns
    flat_keys = keys.flatten()
    # Sort by time, so that `first` and `last` mean the same in a file in descending order.
    order = np.argsort(pd.DatetimeIndex(keys.timestamps).asi8, kind="stable")
    groups = pd.DataFrame(columns).iloc[order].groupby(flat_keys[order])
    if policy is None:
        merged = groups.min()
        conflicts = groups.max() > merged
        if conflicts.any(axis=None):
            conflict_key = conflicts.any(axis=1).idxmax()
            column_name = conflicts.loc[conflict_key].idxmax()
            row_indices = np.flatnonzero(flat_keys == conflict_key)
            raise _make_conflict_error(
                keys, row_indices, column_name, columns[column_name], categories.get(column_name)
            )
    elif policy == "sum":
        merged = groups.mean()  # covariates such as price or temperature are not additive
        merged[target_names] = groups[target_names].sum(min_count=1)
    else:
        merged = groups.agg(policy)
    if policy in ("mean", "sum"):
        for name in columns.keys() & categories.keys():
            merged[name] = groups[name].first()
    _, first_indices = np.unique(flat_keys, return_index=True)
    merged_keys = RowKeys(
        keys.timestamps.iloc[first_indices],
        keys.step_indices[first_indices],
        keys.series_indices[first_indices],
        keys.series_ids,
    )
    return merged_keys, {name: merged[name].to_numpy() for name in columns}


def _make_conflict_error(
    keys: RowKeys,
    row_indices: np.ndarray,
    column_name: str,
    values: np.ndarray,
    labels: tuple[str, ...] | None,
) -> UserError:
    duplicate_values = values[row_indices]
    extremes = [np.nanargmin(duplicate_values), np.nanargmax(duplicate_values)]
    first_index, second_index = sorted(row_indices[extremes])
    series_id = keys.series_ids[keys.series_indices[first_index]]
    series_label = f" for series '{series_id}'" if series_id else ""
    row_numbers = keys.timestamps.index
    return UserError(
        f"Rows {row_numbers[first_index]} and {row_numbers[second_index]} have different values in "
        f"column '{column_name}'{series_label} at {keys.timestamps.iloc[first_index]}: "
        f"{format_value(values[first_index], labels)} and "
        f"{format_value(values[second_index], labels)}. Merge them with --duplicates "
        "mean, sum, first or last. Pass --id if they are different series, or --timezone if "
        "daylight saving time repeated the hour."
    )


@dataclass(frozen=True)
class Layout:
    """The steps that are stored for each of S series. A series is one target column of one id.

    Attributes:
        id_indices: Each series' index into `RowKeys.series_ids`, (S,), ascending.
        target_indices: Each series' target column, (S,).
        starts: Each series' first step, (S,).
        ends: Each series' exclusive last step, (S,).
        is_rectangular: Whether the series are the channels of one item, with equal `starts` and
            `ends`. Otherwise each is an item with one channel.
    """

    id_indices: np.ndarray
    target_indices: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    is_rectangular: bool

    @property
    def value_count(self) -> int:
        """The number of stored values of one variable, including gaps."""
        return int((self.ends - self.starts).sum())


def choose_layout(keys: RowKeys, targets: list[np.ndarray]) -> Layout:
    """Find the span of each non-empty series, and decide whether the series share one grid.

    A series starts at its first value, and ends at the last value of any target of its id. Series
    share a grid if they end at the same step and their spans fill at least half of it.

    Args:
        keys: The time step and series of N rows.
        targets: The values of each target column, of shape (N,). At least one is not NaN.

    Raises:
        UserError: If the series count exceeds its limit.
    """
    id_count = len(keys.series_ids)
    limits.check_limit(limits.MAX_SERIES, id_count * len(targets), "series")
    first_steps = np.full((len(targets), id_count), np.iinfo(np.int64).max)
    last_steps = np.full(id_count, -1)
    for rows, series_indices, step_indices in keys.iter_chunks():
        for target_first_steps, column in zip(first_steps, targets, strict=True):
            has_value = ~np.isnan(column[rows])
            np.minimum.at(target_first_steps, series_indices[has_value], step_indices[has_value])
            np.maximum.at(last_steps, series_indices[has_value], step_indices[has_value])
    id_indices, target_indices = np.nonzero((first_steps <= last_steps).T)
    starts, ends = first_steps[target_indices, id_indices], last_steps[id_indices] + 1
    lengths = ends - starts
    is_rectangular = bool(
        np.ptp(ends) == 0 and lengths.mean() >= _MIN_FILL_FRACTION * lengths.max()
    )
    if is_rectangular:
        starts[:] = starts.min()
    return Layout(id_indices, target_indices, starts, ends, is_rectangular)


def make_covariate_layout(keys: RowKeys, layout: Layout) -> Layout:
    """Return `layout`, reduced to one channel if all channels have the same covariates."""
    if not layout.is_rectangular or len(keys.series_ids) > 1:
        return layout
    arrays = (layout.id_indices, layout.target_indices, layout.starts, layout.ends)
    id_indices, target_indices, starts, ends = (array[:1] for array in arrays)
    return Layout(id_indices, target_indices, starts, ends, is_rectangular=True)


def make_future_layout(keys: RowKeys, layout: Layout) -> Layout:
    """Return the layout of the F steps after each series' end, where F covers the table's rows."""
    last_steps = np.full(len(keys.series_ids), -1)
    np.maximum.at(last_steps, keys.series_indices, keys.step_indices)
    step_count = int((last_steps[layout.id_indices] + 1 - layout.ends).max())
    # One series that ends early must not extend all the others. No longer horizon can have rows
    # for every series.
    max_step_count = max(len(keys.step_indices), _CHUNK_ROW_COUNT) // len(set(layout.id_indices))
    return replace(layout, starts=layout.ends, ends=layout.ends + min(step_count, max_step_count))


def pivot_columns(keys: RowKeys, layout: Layout, columns: list[list[np.ndarray]]) -> np.ndarray:
    """Copy rows to their positions in a layout. Rows outside a series' span are dropped.

    Args:
        keys: The time step and series of N rows, without duplicates.
        layout: The S series to fill.
        columns: For each target column, the values of its K variables, each of shape (N,).

    Returns:
        Values of shape (steps, S, K) for a rectangular layout and otherwise (stored rows, 1, K),
        NaN where missing.
    """
    variable_count, lengths = len(columns[0]), layout.ends - layout.starts
    limits.check_limit(
        limits.MAX_STORED_VALUES, layout.value_count * variable_count, "values to store"
    )
    width = len(lengths) if layout.is_rectangular else 1
    offsets = np.arange(width) if layout.is_rectangular else np.cumsum(lengths) - lengths
    # An empty series keeps the span [0, 0), so none of its rows is copied.
    series_table = np.zeros((len(columns), 3, len(keys.series_ids)), np.int64)
    series_table[layout.target_indices, :, layout.id_indices] = np.column_stack(
        [layout.starts, layout.ends, offsets - layout.starts * width]
    )
    output = np.full((variable_count, layout.value_count), np.nan)
    for rows, series_indices, step_indices in keys.iter_chunks():
        for target_index in np.unique(layout.target_indices):
            starts, ends, origins = series_table[target_index].take(series_indices, axis=1)
            is_stored = (step_indices >= starts) & (step_indices < ends)
            flat_indices = (origins + step_indices * width)[is_stored]
            for destination, column in zip(output, columns[target_index], strict=True):
                destination[flat_indices] = column[rows][is_stored]
    return np.ascontiguousarray(output.T).reshape(-1, width, variable_count)
