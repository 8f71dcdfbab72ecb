"""Groups of the result table's columns, derived from `ResultRow`."""

from dataclasses import fields

from bench.result_schema.row import ResultRow

COLUMNS = tuple(field.name for field in fields(ResultRow))


def _slice_columns(first: str, last: str) -> tuple[str, ...]:
    return COLUMNS[COLUMNS.index(first) : COLUMNS.index(last) + 1]


def _select_columns(*types: object) -> tuple[str, ...]:
    return tuple(field.name for field in fields(ResultRow) if field.type in types)


# Of the runs that agree on all of these, the table shows the latest.
CELL_KEY_COLUMNS = _slice_columns("model", "stride")
METRIC_COLUMNS = _slice_columns("mse", "quantile_loss")
COST_COLUMNS = _slice_columns("params", "checkpoint_mb")
CONTEXT_COLUMNS = _slice_columns("device", COLUMNS[-1])
# A table or CSV that a user supplies must have these. The others take their defaults.
REQUIRED_COLUMNS = (*CELL_KEY_COLUMNS, "status", "mse", "mae", "nmae", "crps")

INTEGER_COLUMNS = _select_columns(int, int | None)
FLOAT_COLUMNS = _select_columns(float | None)
TEXT_COLUMNS = tuple(name for name in COLUMNS if name not in INTEGER_COLUMNS + FLOAT_COLUMNS)
