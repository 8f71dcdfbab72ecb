"""Assignment of columns to roles: series id, target, covariate or unused."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from bench.data.files.header_detection import Table, is_unnamed
from bench.data.files.number_parsing import NumberParser
from bench.data.files.options import ReadOptions
from bench.data.files.unique_rows import count_duplicates, factorize_rows
from bench.errors import UserError
from bench.text_format import format_list

_STANDARD_ID_NAMES = {"unique_id", "series_id", "item_id", "series"}
_CANDIDATE_ID_PATTERN = re.compile(
    r"(?i)(^|[\W_])(id|nbr|code)$|^(store|item|sku|dept|meter|station|zone)$"
)
_CALENDAR_COLUMN_NAMES = {"year", "quarter", "month", "week", "day", "weekday", "hour", "minute"}


@dataclass(frozen=True)
class ColumnRoles:
    """The column names in each role. A wide table has no `ids`."""

    ids: list[str]
    targets: list[str]
    known_covariates: list[str]
    past_covariates: list[str]
    static_covariates: list[str]


def _infer_id_columns(
    cells: pd.DataFrame, local_times: np.ndarray, candidates: list[str]
) -> list[str]:
    """Return the smallest set of `candidates` that distinguishes rows with equal timestamps."""
    if standard_ids := [name for name in candidates if name.lower() in _STANDARD_ID_NAMES][:1]:
        candidates = standard_ids + [name for name in candidates if name not in standard_ids]

    def compute_duplicate_fraction(names: tuple[str, ...]) -> float:
        id_indices = factorize_rows(cells[list(names)])[0] if names else 0
        flat_keys, unique_times = pd.factorize(local_times)
        flat_keys += id_indices * np.int64(len(unique_times))
        return count_duplicates(flat_keys) / len(flat_keys)

    if not candidates or compute_duplicate_fraction(tuple(standard_ids)) < 0.1:
        return standard_ids
    candidates = [name for name in candidates if 1 < cells[name].nunique() <= len(cells) / 3][:6]
    for column_count in (1, 2, 3):
        duplicate_fractions = {
            names: compute_duplicate_fraction(names)
            for names in combinations(candidates, column_count)
        }
        if duplicate_fractions and min(duplicate_fractions.values()) < 0.01:
            return list(min(duplicate_fractions, key=duplicate_fractions.__getitem__))
    return standard_ids


def _is_row_number_column(name: str, column: pd.Series) -> bool:
    if not (is_unnamed(name) or name.lower() in ("id", "no", "no.", "#", "row")):
        return False
    numbers = np.sort(pd.to_numeric(column, errors="coerce").to_numpy(float))
    return bool((np.diff(numbers) == 1).mean() > 0.9)


def _map_columns_to_options(columns_by_option: dict[str, list[str]]) -> dict[str, str]:
    """Invert the mapping, and reject a column that belongs to two options."""
    option_by_column: dict[str, str] = {}
    for option, names in columns_by_option.items():
        for name in names:
            if option_by_column.setdefault(name, option) != option:
                raise UserError(
                    f"Column '{name}' has two roles: {option_by_column[name]} and {option}. "
                    "Pass it to only one of them."
                )
    return option_by_column


def assign_column_roles(
    table: Table,
    time_columns: list[str],
    local_times: np.ndarray,
    number_parser: NumberParser,
    options: ReadOptions,
    notes: list[str],
) -> ColumnRoles:
    """Resolve the columns named in `options`, and infer the ids and targets if they are omitted.

    Args:
        table: The table, with N rows.
        time_columns: Names of the columns that contain the time.
        local_times: Each row's time, of shape (N,).
        number_parser: Identifies the numeric columns.
        options: Supplies `id`, `targets`, `covariates`, `past_covariates` and `static`.
        notes: Receives the id columns and the ignored columns.

    Returns:
        The roles, with at least one target. Covariates are never inferred.

    Raises:
        UserError: If a named column is unknown or has two roles, or if no target is found.
    """
    cells = table.cells
    ids, targets, known, past, static = map(
        table.resolve_columns,
        (options.id, options.targets, options.covariates, options.past_covariates, options.static),
    )
    assigned = _map_columns_to_options(
        {
            "--time": time_columns,
            "--id": ids,
            "--targets": targets,
            "--covariates": known,
            "--past-covariates": past,
            "--static": [name for name in static if name not in ids],
        }
    )
    unassigned = [name for name in cells if name not in assigned]
    if not ids:
        id_candidates = [
            name
            for name in unassigned
            if not number_parser.is_numeric(name)
            or name.lower() in _STANDARD_ID_NAMES
            or _CANDIDATE_ID_PATTERN.search(name)
        ]
        ids = _infer_id_columns(cells, local_times, id_candidates)
    unassigned = [name for name in unassigned if name not in ids]
    if ids:
        notes.append(f"Series id: {', '.join(ids)}")
    if targets:
        return ColumnRoles(ids, targets, known, past, static)

    numeric_columns = [name for name in unassigned if number_parser.is_numeric(name)]
    if text_columns := [name for name in unassigned if name not in numeric_columns]:
        notes.append(f"Ignored non-numeric columns: {format_list(text_columns)}")
    targets = [
        name
        for name in numeric_columns
        if name.lower() not in _CALENDAR_COLUMN_NAMES
        and not _is_row_number_column(name, cells[name])
    ]
    # `y` is the only target in the `unique_id, ds, y` layout, but not among axes x, y and z.
    if time_columns[0].lower() == "ds" or ids:
        targets = [name for name in targets if name.lower() == "y" and "x" not in cells] or targets
    if not targets:
        raise UserError(
            f"No numeric target column was found (columns: {format_list(cells.columns, 12)}). "
            "Check --separator, or pass the column to --targets."
        )
    if unused_columns := [name for name in numeric_columns if name not in targets]:
        notes.append(
            "Ignored numeric columns (select them with --targets or --covariates): "
            f"{format_list(unused_columns)}"
        )
    return ColumnRoles(ids, targets, known, past, static)


def factorize_series_ids(
    cells: pd.DataFrame, id_columns: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Map each row to its series.

    Args:
        cells: N rows, indexed by row number.
        id_columns: The columns whose values, joined by "/", form a series id.

    Returns:
        Each row's series index, of shape (N,), and the sorted series ids. Without id columns, all
        rows have the id "".

    Raises:
        UserError: If an id cell is empty.
    """
    if not id_columns:
        return np.zeros(len(cells), np.int32), [""]
    row_indices, unique_cells = factorize_rows(cells[id_columns])
    id_parts = [unique_cells[name].astype("str").str.strip() for name in id_columns]
    for name, id_part in zip(id_columns, id_parts, strict=True):
        if (is_empty := id_part.isna() | (id_part == "")).any():
            raise UserError(
                f"Row {is_empty.idxmax()} has no series id in column '{name}'. "
                "Add the id or remove the row."
            )
    joined_ids = id_parts[0]
    for id_part in id_parts[1:]:
        joined_ids = joined_ids + "/" + id_part
    series_indices, series_ids = joined_ids.factorize(sort=True)
    return series_indices.astype(np.int32)[row_indices], list(series_ids)
