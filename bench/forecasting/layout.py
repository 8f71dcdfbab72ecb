"""Rearrangement of a dataset's rows and series, in time and memory linear in its values.

Shapes: N items, C channels, R rows, F future rows, W and K as in `models.panel.Covariates`.
"""

from dataclasses import replace

import numpy as np

from bench.data.dataset import Dataset, Split
from bench.data.files.reader import ReadResult
from models.panel import Covariates, concatenate_ranges


def _apply_spans(dataset: Dataset, starts: np.ndarray, lengths: np.ndarray) -> Dataset:
    """Set the items' spans, and trim the time index to them."""
    timestamps = dataset.timestamps[starts.min() : (starts + lengths).max()]
    starts = starts - starts.min()
    return replace(
        dataset,
        timestamps=timestamps,
        item_spans=np.column_stack([starts, lengths]),
        split=Split.from_spans(starts, lengths),
    )


def slice_items(dataset: Dataset, first_rows: np.ndarray, lengths: np.ndarray) -> Dataset:
    """Return `lengths` (N,) rows of each item, from its row `first_rows` (N,) onward."""
    mask = dataset.make_row_mask(first_rows + lengths) & ~dataset.make_row_mask(first_rows)
    known, past = dataset.known_covariates, dataset.past_covariates
    sliced = replace(
        dataset,
        values=dataset.values[mask],
        known_covariates=known and known.select_rows(mask),
        past_covariates=past and past.select_rows(mask),
    )
    return _apply_spans(sliced, dataset.starts + first_rows, lengths)


def _gather_series(dataset: Dataset, series: np.ndarray) -> Dataset:
    """Return the dataset whose item n has the channels `series[n]`, and spans them all."""
    items, channels = np.divmod(series, dataset.channel_count)
    source_starts, source_lengths = dataset.starts[items], dataset.lengths[items]
    starts = source_starts.min(axis=1)
    lengths = (source_starts + source_lengths).max(axis=1) - starts
    first_rows = (lengths.cumsum() - lengths - starts)[:, None] + source_starts
    is_one_source_item = bool((items == items[:, :1]).all())

    def get_width(array: np.ndarray) -> int:
        return 1 if array.shape[1] == 1 and is_one_source_item else series.shape[1]

    def gather_rows(array: np.ndarray) -> np.ndarray:
        result = np.full((lengths.sum(), get_width(array), *array.shape[2:]), np.nan)
        for channel in range(result.shape[1]):
            counts = source_lengths[:, channel]
            rows = concatenate_ranges(dataset.row_offsets[items[:, channel]], counts)
            columns = np.repeat(channels[:, channel], counts) if array.shape[1] > 1 else 0
            result[concatenate_ranges(first_rows[:, channel], counts), channel] = array[
                rows, columns
            ]
        return result

    def gather_static(group: Covariates) -> Covariates:
        values = group.values[items, channels % group.values.shape[1]]
        return replace(group, values=values[:, : get_width(group.values)])

    known, past = dataset.known_covariates, dataset.past_covariates
    gathered = replace(
        dataset,
        values=gather_rows(dataset.values),
        columns=tuple(dataset.columns[index] for index in series.ravel()),
        known_covariates=known and replace(known, values=gather_rows(known.values)),
        past_covariates=past and replace(past, values=gather_rows(past.values)),
        static_covariates=dataset.static_covariates and gather_static(dataset.static_covariates),
    )
    return _apply_spans(gathered, starts, lengths)


def regroup_series(read_result: ReadResult, series: np.ndarray) -> ReadResult:
    """Select series, and group them into items.

    Args:
        read_result: The user's data, in any layout.
        series: The index of the series that becomes each channel of each item, (N, C). An item
            spans all of its series, which are missing outside their original spans.

    Returns:
        The data and its future covariates in the new layout.
    """
    dataset, future = read_result.dataset, read_result.future_covariates
    current_series = np.arange(len(dataset.columns)).reshape(dataset.item_count, -1)
    if np.array_equal(series, current_series):
        return read_result
    if future is None:
        return replace(read_result, dataset=_gather_series(dataset, series))
    # The future rows of a series that ends early become rows of its new item.
    extended = _gather_series(dataset.append_future_rows(future.shape[1], future), series)
    assert extended.known_covariates is not None
    lengths, known_values = extended.lengths - future.shape[1], extended.known_covariates.values
    future = known_values[~extended.make_row_mask(lengths)].reshape(
        len(series), future.shape[1], *known_values.shape[1:]
    )
    dataset = slice_items(extended, np.zeros_like(lengths), lengths)
    return replace(read_result, dataset=dataset, future_covariates=future)
