"""Conversion between result rows and the parameters, metrics and tags of MLflow runs."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mlflow.entities import Run

from bench.errors import UserError
from bench.result_schema.cell_result import CellResult
from bench.result_schema.columns import (
    CELL_KEY_COLUMNS,
    CONTEXT_COLUMNS,
    COST_COLUMNS,
    METRIC_COLUMNS,
)
from bench.result_schema.details import TrialResult
from bench.result_schema.row import DEFAULT_VARIANT, ResultRow, parse_row

FORMAT_VERSION = 1
FORMAT_TAG = "decobench.format"
KIND_TAG = "decobench.kind"
SEARCH_TAG = "decobench.search"
REQUEST_TIME_TAG = "decobench.chosen_at"  # when a finished cell was last requested again
IMPORTED_TAG = "imported"
CURVE_METRICS = ("train_loss", "validation_loss")

_VERSION_TAG_PREFIX = "version."
_COLUMNS_IN_METRICS = ("windows", "val_loss", *METRIC_COLUMNS, *COST_COLUMNS)
_COLUMNS_IN_TAGS = ("status", *CONTEXT_COLUMNS)


def get_time_ms() -> int:
    """Return the Unix time in milliseconds, MLflow's unit."""
    return time.time_ns() // 10**6


@dataclass(frozen=True)
class RunRecord:
    """The content of an MLflow run that has not been written yet."""

    name: str
    run_type: Literal["cell", "trial", "report"]
    is_failed: bool = False
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, list[float]] = field(default_factory=dict)  # the values by step
    tags: dict[str, str] = field(default_factory=dict)
    artifacts: dict[str, bytes] = field(default_factory=dict)
    children: list["RunRecord"] = field(default_factory=list)
    duration_seconds: float = 0.0
    end_time_ms: int = field(default_factory=get_time_ms)


def _select_values(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: values[name] for name in names if values.get(name) not in (None, "")}


def _format_values(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items()}


def _make_trial_record(trial: TrialResult, parent_name: str) -> RunRecord:
    curves = dict(zip(CURVE_METRICS, (trial.train_curve, trial.validation_curve), strict=True))
    return RunRecord(
        name=f"trial {trial.number} of {parent_name}",
        run_type="trial",
        is_failed=trial.state == "failed",
        params=_format_values(trial.params),
        metrics=curves | {"val_loss": [] if trial.value is None else [trial.value]},
        tags=_select_values(vars(trial), ("state", "reason")),
        duration_seconds=trial.seconds,
    )


def make_cell_record(result: CellResult, extra_tags: Mapping[str, str]) -> RunRecord:
    """Return the run of a cell's result, with a child run for each trial."""
    row, values = result.row, result.row.to_dict()
    variant = "" if row.variant == DEFAULT_VARIANT else f" ({row.variant})"
    name = f"{row.model}{variant} {row.dataset} h{row.horizon}"
    params = _select_values(values, CELL_KEY_COLUMNS) | json.loads(row.settings or "{}")
    scalars = _select_values(values, _COLUMNS_IN_METRICS)
    versions = {_VERSION_TAG_PREFIX + key: version for key, version in result.versions.items()}
    return RunRecord(
        name=f"{name} seed {row.seed}",
        run_type="cell",
        is_failed=row.status == "failed",
        params=_format_values(params),
        metrics=result.curves | {key: [float(value)] for key, value in scalars.items()},
        tags=_format_values({**_select_values(values, _COLUMNS_IN_TAGS), **versions, **extra_tags}),
        artifacts=result.files,
        children=[_make_trial_record(trial, name) for trial in result.trials],
        duration_seconds=(row.train_seconds or 0) + (row.inference_seconds or 0),
    )


def parse_run(run: Run) -> ResultRow:
    """Return the result row of a cell's run.

    Raises:
        UserError: The run has a newer format.
    """
    data = run.data
    if int(data.tags[FORMAT_TAG]) > FORMAT_VERSION:
        raise UserError(
            f"Run {run.info.run_id} was written by a newer DecoBench. Upgrade to read it."
        )
    return parse_row(
        _select_values(data.params, CELL_KEY_COLUMNS)
        | _select_values(data.metrics, _COLUMNS_IN_METRICS)
        | _select_values(data.tags, _COLUMNS_IN_TAGS)
        | {"run_id": run.info.run_id}
    )


def get_library_versions(run: Run) -> dict[str, str]:
    """Return the versions that a run recorded, by library name."""
    return {
        key.removeprefix(_VERSION_TAG_PREFIX): version
        for key, version in run.data.tags.items()
        if key.startswith(_VERSION_TAG_PREFIX)
    }


def get_request_time(run: Run) -> int:
    """Return when a run ended or was last requested again, in Unix milliseconds."""
    return max(run.info.end_time or 0, int(run.data.tags.get(REQUEST_TIME_TAG, 0)))


def is_finished(run: Run) -> bool:
    """Return whether a cell's run is completely written and its status is `finished`."""
    return run.info.status == "FINISHED" and run.data.tags.get("status") == "finished"


def has_checkpoint(run: Run) -> bool:
    """Return whether a run logged a checkpoint and details. Cost-only cells log neither."""
    return is_finished(run) and "mse" in run.data.metrics and IMPORTED_TAG not in run.data.tags
