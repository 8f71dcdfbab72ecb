"""The fev library's layout: `id`, a list column `timestamp`, and one column per variable."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from bench.data.leaderboards.arrow_columns import (
    flatten_columns,
    get_list_lengths,
    is_list_column,
    make_covariates,
    make_series_names,
    stack_columns,
)
from bench.data.leaderboards.definitions import FevTask
from bench.data.leaderboards.time_index import build_time_index
from models.panel import Panel, concatenate_ranges

_MIN_INFERENCE_LENGTH, _MAX_INFERENCE_LENGTH = 3, 1000  # timestamps, to infer the frequency


def _stack_list_columns(table: pa.Table) -> pa.Table:
    """Make each list column of each item a separate item, named `<id>_<column>`."""
    parts = [
        pa.table(
            {
                "id": compute.binary_join_element_wise(table["id"], name, "_"),
                "timestamp": table["timestamp"],
                "target": table[name],
            }
        )
        for name in table.column_names
        if name != "timestamp" and is_list_column(table[name])
    ]
    return pa.concat_tables(parts, promote_options="permissive")


def _infer_frequency(timestamps: np.ndarray) -> str:
    if len(timestamps) < _MIN_INFERENCE_LENGTH:
        return ""
    return pd.DatetimeIndex(timestamps[:_MAX_INFERENCE_LENGTH], freq="infer").freqstr or ""


def build_fev_panel(table: pa.Table, task: FevTask) -> Panel:
    """Convert a file in fev's layout to a panel, with items and variables in fev's sorted order.

    Raises:
        KeyError: A column of `task` is absent.
        ValueError: The columns' lengths disagree, or `task` has a date as its cutoff and the items
            do not share a regular calendar.
    """
    ids = table["id"].cast(pa.string())
    table = table.drop_columns("id").append_column("id", ids)
    table = (_stack_list_columns(table) if task.stacks_columns else table).sort_by("id")
    lengths = get_list_lengths(table["timestamp"])
    if not lengths.all():
        table, lengths = table.filter(lengths > 0), lengths[lengths > 0]

    def select_columns(names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
        return {name: table[name] for name in sorted(names)}

    timestamps = table["timestamp"]
    first_times = compute.list_element(timestamps, 0).to_numpy()
    frequency = _infer_frequency(timestamps[int(lengths.argmax())].values.to_numpy())
    index = build_time_index(first_times, lengths, frequency)
    if isinstance(task.initial_cutoff, str):
        expected_times = index.timestamps.to_numpy()[concatenate_ranges(*index.item_spans.T)]
        actual_times = compute.list_flatten(timestamps).to_numpy()
        if not index.frequency or not np.array_equal(actual_times, expected_times):
            raise ValueError("the task's cutoff is a date, so all series must share one time grid")

    target_names = [task.target] if isinstance(task.target, str) else task.target
    targets, known, past = (
        flatten_columns(select_columns(names), lengths)
        for names in (target_names, task.known_columns, task.past_columns)
    )
    return Panel(
        values=stack_columns(list(targets.values()), np.float64),
        columns=make_series_names(table["id"].to_pylist(), list(targets)),
        period=task.period,
        known_covariates=make_covariates(known),
        past_covariates=make_covariates(past),
        static_covariates=make_covariates(select_columns(task.static_columns)),
        **index._asdict(),
    )
