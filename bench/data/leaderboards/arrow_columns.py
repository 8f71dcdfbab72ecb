"""Read Arrow tables that have one row per item, and convert their columns to arrays."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from models.panel import Covariates


def _read_shard(path: Path) -> pa.Table:
    if path.suffix == ".arrow":
        with pa.OSFile(str(path)) as file:
            return pa.ipc.open_stream(file).read_all()
    with parquet.ParquetFile(path) as file:
        return file.read()


def read_shards(paths: Sequence[Path]) -> pa.Table:
    """Concatenate Parquet files or Arrow IPC streams."""
    return pa.concat_tables(map(_read_shard, paths))


def is_list_column(column: pa.ChunkedArray) -> bool:
    """Return whether each entry of `column` is a list."""
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def get_list_lengths(column: pa.ChunkedArray) -> np.ndarray:
    """Return the length of each list in `column`, (N,). A null has length 0."""
    return compute.list_value_length(column).fill_null(0).to_numpy().astype(np.int64)


def flatten_columns(
    columns: Mapping[str, pa.ChunkedArray], lengths: np.ndarray
) -> dict[str, pa.ChunkedArray]:
    """Concatenate the lists of each column.

    Raises:
        ValueError: A column's lists do not have `lengths` (N,).
    """
    for name, column in columns.items():
        if not is_list_column(column) or not np.array_equal(get_list_lengths(column), lengths):
            raise ValueError(f"column '{name}' must have one value per time step")
    return {name: compute.list_flatten(column) for name, column in columns.items()}


def stack_columns(columns: Sequence[pa.ChunkedArray], dtype: type[np.floating]) -> np.ndarray:
    """Convert K numeric columns to an array (rows, K), with NaN for nulls and infinities."""
    values = np.empty((len(columns[0]), len(columns)), dtype)
    for index, column in enumerate(columns):
        values[:, index] = column.cast(pa.from_numpy_dtype(dtype), safe=False).to_numpy()
    values[np.isinf(values)] = np.nan
    return values


def make_covariates(columns: Mapping[str, pa.ChunkedArray]) -> Covariates | None:
    """Convert flat columns to covariates. A column that is not numeric or Boolean is categorical.

    Returns:
        Values (rows, 1, K) in float32, the precision of the benchmarks' files; None if K is 0.
    """
    if not columns:
        return None
    numeric_columns, categories = [], {}
    for name, column in columns.items():
        if pa.types.is_primitive(column.type) and not pa.types.is_temporal(column.type):
            numeric_columns.append(column)
            continue
        text = column.cast(pa.large_string())
        labels = text.unique().drop_null().sort()
        categories[name] = tuple(labels.to_pylist())
        numeric_columns.append(compute.index_in(text, labels))
    values = stack_columns(numeric_columns, np.float32)
    return Covariates(tuple(columns), values[:, None], categories)


def make_series_names(item_ids: Sequence[str], channels: Sequence[str]) -> tuple[str, ...]:
    """Name the N * C series: by item, and by channel if an item has several."""
    if len(channels) == 1:
        return tuple(item_ids)
    return tuple(f"{item_id}/{channel}" for item_id in item_ids for channel in channels)
