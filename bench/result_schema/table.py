"""Conversions between result rows and the result table, a DataFrame."""

from collections.abc import Iterable

import pandas as pd

from bench.result_schema.columns import COLUMNS, FLOAT_COLUMNS, INTEGER_COLUMNS, TEXT_COLUMNS
from bench.result_schema.row import ResultRow, parse_row

_DTYPES = (
    dict.fromkeys(INTEGER_COLUMNS, "Int64")
    | dict.fromkeys(FLOAT_COLUMNS, "float64")
    | dict.fromkeys(TEXT_COLUMNS, "str")
)
_SORT_COLUMNS = ["dataset", "horizon", "model", "variant", "seed"]


def make_result_table(rows: Iterable[ResultRow]) -> pd.DataFrame:
    """Build the sorted table of `rows`. Absent numbers are NA, and absent text is empty."""
    table = pd.DataFrame([vars(row) for row in rows], columns=list(COLUMNS), dtype=object)
    return table.astype(_DTYPES).sort_values(_SORT_COLUMNS, kind="stable", ignore_index=True)


def table_to_rows(table: pd.DataFrame) -> list[ResultRow]:
    """Convert a result table to rows. A column that `table` lacks takes its default."""
    columns = list(table.columns)
    values = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return [parse_row(dict(zip(columns, line, strict=True))) for line in values]
