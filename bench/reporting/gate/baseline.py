"""The baseline file: the recorded results that a later run must reproduce."""

from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bench.atomic_write import write_atomically
from bench.errors import UserError
from bench.reporting.rows import (
    ReportRow,
    compute_column_mean,
    get_distinct_values,
    group_rows,
    make_report_rows,
)
from bench.result_schema.columns import METRIC_COLUMNS

KEY_COLUMNS = ("model", "variant", "study", "dataset", "lookback", "horizon")
CONDITION_COLUMNS = ("protocol", "budget", "stride", "data_hash", "windows")
EXACT_COLUMNS = ("params", "flops")
GATED_COLUMNS = (*METRIC_COLUMNS, *EXACT_COLUMNS)
TIMING_COLUMNS = ("train_seconds", "inference_seconds")


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class RecordedValues(_StrictModel):
    """The values of one column, by seed."""

    by_seed: dict[int, float]
    # Format 1 only. It is ignored, because it can exceed the value itself.
    tolerance: float | None = None


class BaselineEntry(_StrictModel):
    """The results of one model variant, dataset and horizon, for all seeds."""

    model: str
    variant: str
    study: str
    dataset: str
    lookback: int
    horizon: int
    label: str
    conditions: dict[str, int | str | None]
    seeds: list[int] = Field(min_length=1)
    # Format 1 only, which recorded more seeds than a check runs.
    checked_seeds: list[int] | None = None
    skipped: bool
    values: dict[str, RecordedValues]
    timings: dict[str, float]

    @property
    def required_seeds(self) -> list[int]:
        return self.checked_seeds or self.seeds

    @property
    def status(self) -> str:
        return "skipped" if self.skipped else "finished"


class Baseline(_StrictModel):
    """The content of a baseline file. docs/gate.md describes the format."""

    format: Literal[1, 2]
    hardware: list[str]
    entries: list[BaselineEntry] = Field(min_length=1)


def get_entry_key(source: ReportRow | BaselineEntry) -> tuple[object, ...]:
    """Return the key that matches a row to its baseline entry."""
    return tuple(getattr(source, column) for column in KEY_COLUMNS)


def format_entry_label(row: ReportRow) -> str:
    """Return the display label of the entry that `row` belongs to."""
    return f"{row.display_name}, {row.task}" + (f", study {row.study}" if row.study else "")


def make_baseline(table: pd.DataFrame) -> Baseline:
    """Record a result table as a baseline.

    Args:
        table: The result table. A later check must run all of its cells.

    Returns:
        The baseline, in the current format.

    Raises:
        UserError: A cell failed or is missing, no cell finished, or the seeds of one entry ran
            with different settings.
    """
    rows = make_report_rows(table)
    if unfinished_rows := [row for row in rows if row.status not in ("finished", "skipped")]:
        row = unfinished_rows[0]
        raise UserError(
            f"No baseline was written: {len(unfinished_rows)} of {len(rows)} cells did not finish. "
            f"The first is {format_entry_label(row)}, seed {row.seed}: {row.status}. {row.reason}"
        )
    if not any(row.status == "finished" for row in rows):
        raise UserError("No baseline was written: no cell finished. Select cells that can run.")
    entries = [_make_entry(seed_rows) for seed_rows in group_rows(rows, get_entry_key).values()]
    return Baseline(format=2, hardware=get_distinct_values(rows, "hardware"), entries=entries)


def _make_entry(rows: list[ReportRow]) -> BaselineEntry:
    first_row = rows[0]
    label, is_skipped = format_entry_label(first_row), first_row.status == "skipped"
    for column in ("status",) if is_skipped else ("status", "config_id", *CONDITION_COLUMNS):
        if len({row.get_value(column) for row in rows}) > 1:
            raise UserError(
                f"No baseline was written: the seeds of {label} differ in {column}. "
                "Run them again with the same options."
            )
    timings = {column: compute_column_mean(rows, column) for column in TIMING_COLUMNS}
    return BaselineEntry(
        **{column: first_row.get_value(column) for column in KEY_COLUMNS},
        label=label,
        conditions={column: first_row.get_value(column) for column in CONDITION_COLUMNS},
        seeds=get_distinct_values(rows, "seed"),
        skipped=is_skipped,
        values={
            column: RecordedValues(by_seed={row.seed: row.get_value(column) for row in rows})
            for column in GATED_COLUMNS
            if compute_column_mean(rows, column) is not None
        },
        timings={name: round(value, 4) for name, value in timings.items() if value is not None},
    )


def write_baseline(baseline: Baseline, path: Path) -> None:
    """Write a baseline as JSON, atomically.

    Args:
        baseline: The baseline to write.
        path: The output file. Missing parent directories are created.
    """
    text = baseline.model_dump_json(indent=1, exclude_none=True)
    write_atomically(Path(path), f"{text}\n".encode())


def read_baseline(path: Path) -> Baseline:
    """Read a baseline file of format 1 or 2.

    Args:
        path: The JSON file.

    Returns:
        The validated baseline.

    Raises:
        UserError: The file cannot be read, or is not a valid baseline.
    """
    hint = "Write one with `python -m bench check --update`."
    try:
        return Baseline.model_validate_json(Path(path).read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read the baseline {path}: {error.strerror}. {hint}") from error
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "content"
        raise UserError(
            f"{path} is not a baseline of format 1 or 2 ({location}: {first_error['msg']}). {hint}"
        ) from error
