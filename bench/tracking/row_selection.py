"""Selection of the rows that a suite's result table shows, and of those that are superseded."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mlflow.entities import Run

from bench.result_schema.columns import CELL_KEY_COLUMNS
from bench.result_schema.row import ResultRow
from bench.tracking import records
from bench.tracking.model_versions import has_current_version


def get_cell_key(row: ResultRow, omitted_column: str = "") -> tuple[str, ...]:
    """Return the key columns' values as text, with `omitted_column` treated as absent."""
    return tuple(
        str(None if column == omitted_column else row.get_value(column))
        for column in CELL_KEY_COLUMNS
    )


def select_latest_rows(runs: Iterable[Run], experiment_tags: Mapping[str, str]) -> list[ResultRow]:
    """Return one row for each cell key, in request order.

    It is the row requested last, among those of the model's current version if there are any.
    """
    rows = [records.parse_run(run) for run in sorted(runs, key=records.get_request_time)]
    rows.sort(key=lambda row: has_current_version(row, experiment_tags))
    latest_rows = {get_cell_key(row): row for row in rows}
    return [row for row in rows if latest_rows[get_cell_key(row)] is row]


def merge_planned_rows(
    stored_rows: list[ResultRow], planned_rows: list[ResultRow]
) -> list[ResultRow]:
    """Move the last plan's cells to the end. A run of another configuration fills none of them."""
    rows = {get_cell_key(row): row for row in stored_rows}
    # The row of an unavailable dataset has no stride, and is omitted if that cell has run before.
    keys_without_stride = {get_cell_key(row, "stride") for row in stored_rows}
    for row in planned_rows:
        key = get_cell_key(row)
        if key in keys_without_stride:
            continue
        stored_row = rows.pop(key, None)
        if stored_row and stored_row.cell_id == row.cell_id:
            row = replace(stored_row, study=row.study or stored_row.study)
        rows[key] = row
    return list(rows.values())


def mark_superseded_rows(
    rows: list[ResultRow], experiment_tags: Mapping[str, str]
) -> list[ResultRow]:
    """Set `superseded` on each row whose model version or configuration is not the last requested.

    Args:
        rows: One row for each cell key, in request order.
        experiment_tags: The tags of the suite's experiment.
    """
    current_config_ids = {
        get_cell_key(row, "seed"): row.config_id
        for row in rows
        if has_current_version(row, experiment_tags)
    }

    def is_current(row: ResultRow) -> bool:
        is_last_config = row.config_id == current_config_ids.get(get_cell_key(row, "seed"))
        return is_last_config and has_current_version(row, experiment_tags)

    return [replace(row, superseded=int(not is_current(row))) for row in rows]
