"""Compare a result table with a baseline."""

from collections.abc import Iterator

import pandas as pd

from bench.reporting.gate.baseline import (
    EXACT_COLUMNS,
    GATED_COLUMNS,
    Baseline,
    BaselineEntry,
    format_entry_label,
    get_entry_key,
)
from bench.reporting.gate.verdict import Finding, Verdict
from bench.reporting.rows import ReportRow, group_rows, make_report_rows

# docs/gate.md compares these with the measured differences between numerical code paths.
_RELATIVE_ERROR_TOLERANCE = 0.01
_MIN_ERROR_TOLERANCE = 1e-9  # for an error of zero
# A coverage changes in steps of one target. The regression suite has 1,188 targets, but only
# 99 sums over the horizon.
_COVERAGE_TOLERANCES = {"coverage_50": 0.01, "coverage_90": 0.01, "coverage_total_90": 0.025}

_FORMAT_1_HINT = (
    "The baseline has format 1: its stored tolerances are no longer used, and the built-in "
    "regression suite now runs shorter fits. Record it again with --update, on code that is "
    "known to be correct."
)


def compare_with_baseline(table: pd.DataFrame, baseline: Baseline) -> Verdict:
    """Compare each cell with the baseline's record of the same seed.

    Args:
        table: The result table of a new run.
        baseline: The recorded results.

    Returns:
        The findings for every cell of `table` and `baseline`. A cell that only one of them has
        is a failure.
    """
    rows_by_key = group_rows(make_report_rows(table), get_entry_key)
    findings: list[Finding] = []
    for entry in baseline.entries:
        rows = rows_by_key.pop(get_entry_key(entry), [])
        for seed in sorted(set(entry.required_seeds) - {row.seed for row in rows}):
            cell = _format_cell_label(entry.label, seed)
            findings.append(Finding(cell, "status", entry.status, "missing", "missing"))
        for row in rows:
            if row.seed in entry.seeds:
                findings += _compare_row(row, entry)
            else:
                findings.append(_make_unrecorded_finding(row))
    findings += [_make_unrecorded_finding(row) for rows in rows_by_key.values() for row in rows]
    return Verdict(findings, failure_hint=_FORMAT_1_HINT if baseline.format == 1 else "")


def _format_cell_label(entry_label: str, seed: int) -> str:
    return f"{entry_label}, seed {seed}"


def _make_unrecorded_finding(row: ReportRow) -> Finding:
    cell = _format_cell_label(format_entry_label(row), row.seed)
    return Finding(cell, "status", "absent", row.status, "not in the baseline")


def _compare_row(row: ReportRow, entry: BaselineEntry) -> Iterator[Finding]:
    cell = _format_cell_label(entry.label, row.seed)
    changed_conditions = [
        Finding(cell, column, str(expected), str(row.get_value(column)), "not comparable")
        for column, expected in entry.conditions.items()
        if row.get_value(column) != expected
    ]
    if row.status != entry.status:
        failure_reason = ": ".join(filter(None, [row.status, row.reason]))
        yield Finding(cell, "status", entry.status, row.status, failure_reason)
    elif entry.skipped:
        yield Finding(cell, "status", entry.status, row.status)
    elif changed_conditions:
        yield from changed_conditions
    else:
        for column in GATED_COLUMNS:
            recorded, actual = entry.values.get(column), row.get_value(column)
            expected = recorded.by_seed.get(row.seed) if recorded else None
            if expected is not None or actual is not None:
                yield _compare_value(cell, column, expected, actual)
        for column, expected in entry.timings.items():
            if (actual := row.get_value(column)) is not None:
                change = _format_relative_change(expected, actual)
                yield Finding(cell, column, f"{expected:.3g}", f"{actual:.3g}", change=change)


def _compare_value(cell: str, column: str, expected: float | None, actual: float | None) -> Finding:
    number_format = ",.0f" if column in EXACT_COLUMNS else ".6g"
    expected_text, actual_text = (
        "absent" if value is None else format(value, number_format) for value in (expected, actual)
    )
    if expected is None:
        return Finding(cell, column, expected_text, actual_text, "not in the baseline")
    if actual is None:
        return Finding(cell, column, expected_text, actual_text, "missing or not finite")
    # A decrease fails too: a wrongly scaled metric or leaked test data lowers the error.
    difference, tolerance = abs(actual - expected), _compute_tolerance(column, expected)
    direction = "rose" if actual > expected else "fell"
    return Finding(
        cell,
        column,
        expected_text,
        actual_text,
        failure_reason=direction if difference > tolerance else "",
        change=_format_relative_change(expected, actual),
        tolerance=f"{tolerance:.2g}" if tolerance else "exact",
        tolerance_fraction=difference / tolerance if tolerance else 0.0,
    )


def _compute_tolerance(column: str, expected: float) -> float:
    """Return the largest absolute difference from `expected` that passes."""
    if column in EXACT_COLUMNS:
        return 0.0
    error_tolerance = max(_RELATIVE_ERROR_TOLERANCE * abs(expected), _MIN_ERROR_TOLERANCE)
    return _COVERAGE_TOLERANCES.get(column, error_tolerance)


def _format_relative_change(expected: float, actual: float) -> str:
    return f"{actual / expected - 1:+.2%}" if expected else ""
