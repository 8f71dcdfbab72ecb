"""GIFT-Eval's layout: `item_id`, `start`, `freq`, `target` and `past_feat_dynamic_real`."""

import re

import numpy as np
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
from bench.data.leaderboards.definitions import GiftEvalTask
from bench.data.leaderboards.time_index import build_time_index
from models.panel import Panel

_PAST_COVARIATES_COLUMN = "past_feat_dynamic_real"
_MAX_WINDOW_COUNT = 20
_TEST_FRACTION = 0.1
# `freq` is the alias of a pandas period. The index labels each period with its last day.
_CURRENT_ALIASES = {"S": "s", "T": "min", "H": "h", "M": "ME", "Q": "QE", "A": "YE", "Y": "YE"}


def _update_alias(frequency: str) -> str:
    return re.sub(
        r"[A-Za-z]+", lambda unit: _CURRENT_ALIASES.get(unit[0], unit[0]), frequency, count=1
    )


def _split_variates(table: pa.Table, name: str) -> dict[str, pa.ChunkedArray]:
    """Split a column of (time,) or (variates, time) entries into one list column per variate."""
    variates = compute.list_flatten(table[name])
    if not is_list_column(variates):
        return {name: table[name]}
    counts = get_list_lengths(table[name])
    if (counts != counts[0]).any():
        raise ValueError(f"every item must have the same number of variates in column '{name}'")
    return {
        f"{name}_{index}": variates.take(np.arange(index, len(variates), counts[0]))
        for index in range(counts[0])
    }


def build_gift_eval_panel(table: pa.Table, task: GiftEvalTask) -> Panel:
    """Convert a file of GIFT-Eval to the panel that the terms of `task` share.

    Raises:
        KeyError: A column is absent.
        ValueError: The columns' shapes disagree with each other or with `task`.
    """
    targets = _split_variates(table, "target")
    if len(targets) != task.variate_count:
        raise ValueError(f"expected {task.variate_count} variates, got {len(targets)}")
    lengths = get_list_lengths(next(iter(targets.values())))
    if not lengths.all():
        raise ValueError("column 'target' has an empty series")
    covariates = {}
    if _PAST_COVARIATES_COLUMN in table.column_names:
        covariates = _split_variates(table, _PAST_COVARIATES_COLUMN)
    frequency = _update_alias(table["freq"][0].as_py())
    return Panel(
        values=stack_columns(list(flatten_columns(targets, lengths).values()), np.float64),
        columns=make_series_names(table["item_id"].cast(pa.string()).to_pylist(), list(targets)),
        period=task.period,
        past_covariates=make_covariates(flatten_columns(covariates, lengths)),
        **build_time_index(table["start"].to_numpy(), lengths, frequency)._asdict(),
    )


def count_gift_eval_windows(task: GiftEvalTask, min_length: int) -> int:
    """Return the number of test windows of `task`, whose shortest series has `min_length` rows."""
    window_count = int(np.ceil(_TEST_FRACTION * min_length / task.horizon))
    return task.window_count or min(window_count, _MAX_WINDOW_COUNT)
