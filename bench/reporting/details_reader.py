"""Reads the cells' details for one report, and records which of them it uses."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from bench.reporting.rows import ReportRow
from bench.result_schema.details import CellDetails

# Significant digits.
_FIGURE_DIGITS = 5
_BLOCK_DIGITS = 6  # significance tests subtract nearly equal errors
_SERIES_DIGITS = 7  # a series at a level of 100,000 may vary only by tens
_EXACT_DIGITS = 17  # represents every float exactly


class DetailsReader:
    """Returns rounded details, and records them so that the sidecar holds only those.

    Select rows with `has_field`, and read only what the report shows. A section that takes the
    first rows with a field then selects the same rows when it is rendered from the sidecar.
    """

    def __init__(self, details: Mapping[str, CellDetails]) -> None:
        self._details = details
        self._used_fields: dict[str, dict[str, Any]] = {}  # by cell ID

    def has_field(self, row: ReportRow, *field_path: str) -> bool:
        """Return whether the row's details have a non-empty value at the nested `field_path`."""
        value: Any = self._details.get(row.cell_id)
        for field in field_path:
            value = getattr(value, field, None)
        return bool(value)

    def read_field(self, row: ReportRow, field: str) -> CellDetails:
        """Read one field of a row's details, and record it as used.

        Args:
            row: A row for which `has_field(row, field)` is true.
            field: The name of a field of `CellDetails`.

        Returns:
            The row's details that were read so far, including `field`.
        """
        unused_fields = {"trials": {"__all__": {"train_curve", "validation_curve"}}}
        value = self._details[row.cell_id].model_dump(include={field}, exclude=unused_fields)[field]
        digits = _SERIES_DIGITS if field in ("example", "track") else _FIGURE_DIGITS
        used_fields = self._get_used_fields(row)
        used_fields[field] = _round_values(value, digits)
        return CellDetails.model_validate(used_fields)

    def read_errors(
        self, row: ReportRow, field: Literal["by_block", "by_step"], metric: str
    ) -> list[float | None]:
        """Read one error series of a row, and record it as used.

        Args:
            row: The cell's row.
            field: Whether to read the errors by block of windows or by forecast step.
            metric: "mse", "mae" or "crps".

        Returns:
            The errors, with None where there is no target. Empty if the cell has no such series.
        """
        if not self.has_field(row, field):
            return []
        used_errors = self._get_used_fields(row)[field]
        if metric not in used_errors:
            errors = getattr(self._details[row.cell_id], field).get(metric, [])
            digits = _BLOCK_DIGITS if field == "by_block" else _FIGURE_DIGITS
            used_errors[metric] = _round_values(errors, digits)
        return used_errors[metric]

    def read_benchmark_metrics(self, row: ReportRow) -> dict[str, float | None]:
        """Read the row's finite submission metrics without rounding, and record them as used."""
        if not self.has_field(row, "benchmark_metrics"):
            return {}
        metrics = _round_values(self._details[row.cell_id].benchmark_metrics, _EXACT_DIGITS)
        self._get_used_fields(row)["benchmark_metrics"] = metrics
        return metrics

    def get_block_size(self, row: ReportRow) -> int:
        """Return the number of windows in each block of the row's `by_block` errors."""
        return self._details[row.cell_id].block_windows

    def get_used_details(self) -> dict[str, CellDetails]:
        """Return the details that were read, by cell ID."""
        return {
            cell_id: CellDetails.model_validate(used_fields)
            for cell_id, used_fields in self._used_fields.items()
        }

    def _get_used_fields(self, row: ReportRow) -> dict[str, Any]:
        required_fields = {"block_windows": self.get_block_size(row), "by_block": {}, "by_step": {}}
        return self._used_fields.setdefault(row.cell_id, required_fields)


def _round_values(value: Any, digits: int) -> Any:
    """Round every float in a nested value to `digits` significant digits."""
    if isinstance(value, float):
        return float(f"{value:.{digits}g}")
    if isinstance(value, dict):
        # JSON cannot represent a non-finite number.
        return {
            key: _round_values(item, digits)
            for key, item in value.items()
            if not isinstance(item, float) or math.isfinite(item)
        }
    if isinstance(value, list | tuple):
        return [_round_values(item, digits) for item in value]
    return value
