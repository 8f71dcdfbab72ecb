"""Parsing of numeric and categorical covariates, and reduction of static ones to one value."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bench.data.files.column_roles import ColumnRoles
from bench.data.files.header_detection import Table
from bench.data.files.number_parsing import NumberParser, parse_missing_tokens
from bench.data.files.options import ReadOptions
from bench.data.files.unique_rows import factorize_rows
from bench.errors import UserError

Categories = Mapping[str, tuple[str, ...]]  # the sorted labels of each categorical column

# Fewer than for numbers, because `none`, `NA` and `-` are plausible labels.
_MISSING_LABELS = ("", "n/a", "#n/a", "nan", "null", "<na>")


def parse_covariates(
    table: Table,
    roles: ColumnRoles,
    number_parser: NumberParser,
    row_mask: np.ndarray,
    options: ReadOptions,
) -> tuple[dict[str, np.ndarray], Categories]:
    """Parse the known, past-only and static covariates.

    Args:
        table: The N data rows.
        roles: Names the covariates. An id column is categorical even if it contains numbers.
        number_parser: Parses the numeric and boolean columns.
        row_mask: Selects the data rows among the rows of `number_parser`.
        options: Supplies `missing`.

    Returns:
        The values or category codes of each column, of shape (N,) and NaN where missing, and the
        labels of the categorical columns.

    Raises:
        UserError: If a numeric covariate has a cell that is not a number.
    """
    columns, categories = {}, {}
    missing_labels = [*_MISSING_LABELS, *parse_missing_tokens(options)]
    for name in (*roles.known_covariates, *roles.past_covariates, *roles.static_covariates):
        if name in roles.ids or name in table.categorical_columns or number_parser.has_labels(name):
            columns[name], categories[name] = _encode_labels(table.cells[name], missing_labels)
        else:
            columns[name] = number_parser.parse_column(name, row_mask)
    return columns, categories


def _encode_labels(
    column: pd.Series, missing_labels: list[str]
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each cell's index among the sorted labels, as a float, and those labels."""
    indices, unique_cells = factorize_rows(column.to_frame())
    # Through `object`, integer categories stay integers even if a cell is missing.
    text = unique_cells.iloc[:, 0].astype(object).astype("str").str.strip().str.normalize("NFC")
    codes, labels = text.mask(text.str.lower().isin(missing_labels)).factorize(sort=True)
    return np.where(codes < 0, np.nan, codes)[indices], tuple(labels)


def format_value(value: float, labels: tuple[str, ...] | None) -> str:
    """Format a number, or the label of a category code, for an error message."""
    return f"'{labels[int(value)]}'" if labels else f"{value:.15g}"


def reduce_static_column(
    column: pd.Series,
    labels: tuple[str, ...] | None,
    series_indices: np.ndarray,
    series_ids: list[str],
) -> np.ndarray:
    """Return the value of a static covariate for each series id. Missing cells are ignored.

    Args:
        column: N values or category codes, named after the column and indexed by row number.
        labels: The column's labels, or None if it is numeric.
        series_indices: Each row's index into `series_ids`, of shape (N,).
        series_ids: The I series ids, or [""] for a wide table.

    Returns:
        Values of shape (I,), NaN if all of a series' cells are missing.

    Raises:
        UserError: If a series has two different values.
    """
    values = column.to_numpy()
    minimum, maximum = np.full((2, len(series_ids)), np.nan)
    np.fmin.at(minimum, series_indices, values)
    np.fmax.at(maximum, series_indices, values)
    if (is_varying := minimum < maximum).any():
        series_index = int(is_varying.argmax())
        cells = column[series_indices == series_index].dropna().drop_duplicates()
        first, second = (
            f"{format_value(value, labels)} in row {row_number}"
            for row_number, value in cells.head(2).items()
        )
        series_id = series_ids[series_index]
        scope = f"series '{series_id}'" if series_id else "the table"
        raise UserError(
            f"--static column '{column.name}' is not constant within {scope}: {first} and "
            f"{second}. Correct it, or pass it to --covariates or --past-covariates."
        )
    return minimum
