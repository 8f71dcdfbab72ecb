"""Result rows with the labels that reports display, and aggregates over them."""

import json
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal, NamedTuple

import pandas as pd

from bench.result_schema.columns import METRIC_COLUMNS
from bench.result_schema.row import DEFAULT_VARIANT, ResultRow, Status
from bench.result_schema.table import table_to_rows


class Task(NamedTuple):
    """A dataset and a horizon."""

    dataset: str  # the display name, which marks generated data
    horizon: int

    def __str__(self) -> str:
        return f"{self.dataset}, horizon {self.horizon}"


@dataclass(frozen=True, kw_only=True)
class ReportRow(ResultRow):
    """A result row with its display labels.

    Attributes:
        status: The stored status, or "set aside" for a finished row that a report excludes.
        display_name: The model's name, with its variant and whether it is pretrained.
        task: The dataset's display name and the horizon.
        is_scored: Whether the row has accuracy metrics that may be compared.
    """

    status: Status | Literal["set aside"] = "missing"  # type: ignore[assignment]
    display_name: str
    task: Task
    is_scored: bool


def make_report_rows(table: pd.DataFrame) -> list[ReportRow]:
    """Convert a result table to report rows.

    Args:
        table: The result table. A column that it lacks takes its default.

    Returns:
        The rows, in the table's order. A finished row with a non-finite score has status "failed".
    """
    results = table_to_rows(table)
    # Rows that did not run lack these columns, but need the same labels as rows that did.
    pretrained_models = {row.model for row in results if row.pretrained}
    data_origins = {row.dataset: row.data_origin for row in results if row.data_origin}
    rows = []
    for row in results:
        scores = [score for score in map(row.get_value, METRIC_COLUMNS) if score is not None]
        if row.status == "finished" and scores and not _has_finite_scores(row, scores):
            row = replace(row, status="failed", reason="A score is not finite.")
        data_origin = row.data_origin or data_origins.get(row.dataset)
        needs_label = data_origin == "generated" and "generated" not in row.dataset
        rows.append(
            ReportRow(
                **row.to_dict(),
                display_name=_format_display_name(row, row.model in pretrained_models),
                task=Task(row.dataset + " (generated)" * needs_label, row.horizon),
                is_scored=row.status == "finished" and bool(scores),
            )
        )
    return rows


def _has_finite_scores(row: ResultRow, scores: list[float]) -> bool:
    if row.benchmark:  # only the benchmark's metrics are reported
        return all(
            score is not None and math.isfinite(score) for score in (row.mase, row.quantile_loss)
        )
    # Normalized scores are undefined when every channel is zero.
    required = [row.mse, row.mae] if row.zero_channels else [row.mse, row.mae, row.nmae, row.crps]
    return None not in required and all(map(math.isfinite, scores))


def _format_display_name(row: ResultRow, is_pretrained: bool) -> str:
    labels = [row.variant] if row.variant not in (DEFAULT_VARIANT, "") else []
    labels += ["pretrained"] * is_pretrained
    return f"{row.model} ({', '.join(labels)})" if labels else row.model


def is_cost_only(row: ReportRow) -> bool:
    """Return whether the cell finished and measured costs but no accuracy."""
    return row.status == "finished" and not row.is_scored


def has_intervals(row: ReportRow) -> bool:
    """Return whether the cell's forecast has prediction intervals."""
    return row.coverage_90 is not None


def parse_settings(row: ReportRow, column: Literal["settings", "overrides"]) -> dict[str, Any]:
    """Return the JSON object in `column` of `row`, or an empty dict if it holds none."""
    try:
        return dict(json.loads(row.get_value(column)))
    except (ValueError, TypeError):
        return {}


def group_rows[Key: Hashable](
    rows: Iterable[ReportRow], key: Callable[[ReportRow], Key]
) -> dict[Key, list[ReportRow]]:
    """Group `rows` by the value of `key`, in order of first appearance."""
    groups: dict[Key, list[ReportRow]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def compute_mean(values: Iterable[float | None]) -> float | None:
    """Return the mean, or None if any value is None: a partial mean is not comparable."""
    all_values = list(values)
    numbers = [value for value in all_values if value is not None]
    return fmean(numbers) if numbers and len(numbers) == len(all_values) else None


def compute_column_mean(rows: Sequence[ReportRow], column: str) -> float | None:
    """Return the mean of `column`, or None if `rows` is empty or any row lacks a value."""
    return compute_mean(row.get_value(column) for row in rows)


def compute_standard_error(values: Sequence[float | None]) -> float | None:
    """Return the standard error of the mean, or None if a value is None or there is only one."""
    mean, count = compute_mean(values), len(values)
    if mean is None or count < 2:
        return None
    deviations = (value - mean for value in values if value is not None)
    return math.hypot(*deviations) / math.sqrt(count * (count - 1))


def get_distinct_values(rows: Iterable[ReportRow], column: str) -> list[Any]:
    """Return the sorted distinct values of `column`, without None and the empty string."""
    return sorted({row.get_value(column) for row in rows} - {None, ""})
