"""Validation of a result table that the user passes as a DataFrame."""

import pandas as pd
from pydantic import ValidationError

from bench.errors import UserError, format_validation_error
from bench.result_schema.columns import REQUIRED_COLUMNS, TEXT_COLUMNS
from bench.result_schema.table import make_result_table, table_to_rows


def validate_result_table(table: object) -> pd.DataFrame:
    """Convert `table` to the current columns and types of the result table.

    Args:
        table: A DataFrame from `bench.run` or `bench.results` of any version, possibly filtered,
            concatenated or read back with `pandas.read_csv`.

    Returns:
        A sorted copy. Absent optional columns are empty, and unknown columns are dropped.

    Raises:
        UserError: `table` is not a DataFrame, lacks or repeats a column, or has an invalid value.
    """
    if not isinstance(table, pd.DataFrame):
        raise UserError(
            f"results must be a DataFrame or the path of a results CSV, got {type(table).__name__}."
        )
    if missing_columns := [name for name in REQUIRED_COLUMNS if name not in table.columns]:
        raise UserError(
            f"results lacks the columns {', '.join(missing_columns)}. "
            "Pass a table from bench.run or bench.results."
        )
    if table.columns.has_duplicates:
        repeated_column = table.columns[table.columns.duplicated()][0]
        raise UserError(f"results has more than one column named {repeated_column}.")
    # `pandas.read_csv` parses a name such as 2024 as a number.
    text_dtypes = {name: "str" for name in TEXT_COLUMNS if name in table.columns}
    try:
        return make_result_table(table_to_rows(table.astype(text_dtypes)))
    except ValidationError as error:
        raise UserError(f"Invalid row in results: {format_validation_error(error)}.") from error
    except (TypeError, ValueError, OverflowError) as error:
        raise UserError(f"Invalid value in results: {error}") from error
