"""Sets aside finished rows that must not be averaged with a model's current results."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace

from bench.reporting.rows import ReportRow, group_rows
from bench.text_format import format_score

type ModelVersion = tuple[str, str, str]  # model, source hash and weights revision

_CHANGED_MODEL_REASON = "The model's code or weights changed since this run. Run the cell again."
_SUPERSEDED_REASON = (
    "The settings, the data, or the model's code or weights changed since this run. "
    "Run the cell again."
)
_MIXED_VERSION_REASON = (
    "The model's code or weights changed between runs, and the report uses another version. "
    "Run the cell again."
)


def find_current_versions(rows: Iterable[ReportRow]) -> set[ModelVersion]:
    """Return the model versions that have a row without the `superseded` flag."""
    return {_get_version(row) for row in rows if not row.superseded}


def set_aside_outdated_rows(
    rows: list[ReportRow], current_versions: set[ModelVersion]
) -> list[ReportRow]:
    """Leave one version of each model, and one configuration of each cell's seeds.

    Args:
        rows: The rows of one comparison group.
        current_versions: `find_current_versions` of the whole table.

    Returns:
        The rows in the same order. Those excluded have status "set aside" and a reason.
    """
    flagged_rows = [row for row in _select_finished_rows(rows) if row.superseded]
    rows = _set_aside_rows(
        rows,
        flagged_rows,
        lambda row: (
            _SUPERSEDED_REASON if _get_version(row) in current_versions else _CHANGED_MODEL_REASON
        ),
    )
    # Concatenated tables can hold several versions without flags. Variants share their model's
    # code, but may load different weights.
    code_rows = _find_other_versions(rows, "source_hash", lambda row: row.model)
    rows = _set_aside_rows(rows, code_rows, lambda _: _MIXED_VERSION_REASON)
    weights_rows = _find_other_versions(rows, "weights_revision", lambda row: row.display_name)
    rows = _set_aside_rows(rows, weights_rows, lambda _: _MIXED_VERSION_REASON)
    return _set_aside_rows(rows, _find_other_configurations(rows), _describe_other_configuration)


def select_main_configuration(rows: list[ReportRow]) -> list[ReportRow]:
    """Return one row per seed, in seed order, of the `config_id` that has the most seeds."""
    configurations = [
        sorted({row.seed: row for row in config_rows}.values(), key=lambda row: row.seed)
        for config_rows in group_rows(rows, lambda row: row.config_id).values()
    ]
    return max(configurations, key=len, default=[])


def _get_version(row: ReportRow) -> ModelVersion:
    return row.model, row.source_hash, row.weights_revision


def _select_finished_rows(rows: list[ReportRow]) -> list[ReportRow]:
    return [row for row in rows if row.status == "finished"]


def _find_other_versions(
    rows: list[ReportRow], column: str, key: Callable[[ReportRow], Hashable]
) -> Iterator[ReportRow]:
    """Yield the finished rows whose `column` is not the most frequent value for their `key`."""
    for model_rows in group_rows(_select_finished_rows(rows), key).values():
        # An empty value predates the column, so any recorded value is newer.
        row_counts = Counter(filter(None, (row.get_value(column) for row in model_rows)))
        for version, _ in row_counts.most_common(1):
            yield from (row for row in model_rows if row.get_value(column) != version)


def _find_other_configurations(rows: list[ReportRow]) -> Iterator[ReportRow]:
    rows_by_cell = group_rows(
        _select_finished_rows(rows), lambda row: (row.study, row.display_name, row.task)
    )
    for seed_rows in rows_by_cell.values():
        selected_ids = set(map(id, select_main_configuration(seed_rows)))
        yield from (row for row in seed_rows if id(row) not in selected_ids)


def _describe_other_configuration(row: ReportRow) -> str:
    score = f" (MSE {format_score(row.mse)})" if row.is_scored else ""
    return f"A duplicate seed, or a different configuration from the other seeds{score}."


def _set_aside_rows(
    rows: list[ReportRow],
    excluded_rows: Iterable[ReportRow],
    get_reason: Callable[[ReportRow], str],
) -> list[ReportRow]:
    # Matched by identity, because duplicate rows are equal and one of them must remain.
    excluded_ids = set(map(id, excluded_rows))
    return [
        replace(row, status="set aside", is_scored=False, reason=get_reason(row))
        if id(row) in excluded_ids
        else row
        for row in rows
    ]
