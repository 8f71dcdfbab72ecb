"""The files that the benchmarks' leaderboards accept, for each model of a report."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bench.data.leaderboards.definitions import FevTask, GiftEvalTask, list_tasks
from bench.reporting.benchmarks.catalog import Benchmark, load_published_entries
from bench.reporting.benchmarks.ranking import is_trained_on_test_data
from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.details_reader import DetailsReader
from bench.reporting.rows import ReportRow, compute_column_mean, compute_mean, group_rows
from bench.result_schema.row import DEFAULT_VARIANT

SUBMISSION_DIRECTORY = "submission"

_GIFT_EVAL_QUANTILE_LOSS = "mean_weighted_sum_quantile_loss"
_GIFT_EVAL_METRICS = (
    "MSE[mean]", "MSE[0.5]", "MAE[0.5]", "MASE[0.5]", "MAPE[0.5]", "sMAPE[0.5]", "MSIS",
    "RMSE[mean]", "NRMSE[mean]", "ND[0.5]", _GIFT_EVAL_QUANTILE_LOSS,
)  # fmt: skip
# fev's analysis rejects a summary without a version. The metrics are tested against this one.
_FEV_VERSION = "0.10.0"
_BUDGET_PRIORITIES = {"paper": 0, "standard": 1}
# Four bytes per character stay below the 255 bytes that file systems allow in a name.
_MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class Submission:
    """One model's files for one benchmark.

    Attributes:
        directory: The directory, relative to the report's.
        files: The content by file name.
        has_all_metrics: Whether every cell's details were available. Without them, only MASE and
            the quantile loss are filled in.
    """

    group: ComparisonGroup
    display_name: str
    task_count: int
    directory: str
    files: dict[str, bytes]
    has_all_metrics: bool


def build_submissions(
    groups: Sequence[ComparisonGroup], details_reader: DetailsReader
) -> Iterator[Submission]:
    """Build a submission for each model that has a scored task of a public benchmark.

    Args:
        groups: All groups of the report. If several have the same model, that of the largest
            budget gets the directory without a number.
        details_reader: The source of the metrics that are not result columns.

    Yields:
        The submissions. Each has all tasks that its model finished, averaged over seeds.
    """
    used_names: set[str] = set()
    for group in sorted(groups, key=lambda group: _BUDGET_PRIORITIES.get(group.rows[0].budget, 2)):
        if group.benchmark is None:
            continue
        scored_rows = (row for row in group.rows if row.is_scored)
        rows_by_name = group_rows(scored_rows, lambda row: row.display_name)
        for display_name, rows in sorted(rows_by_name.items()):
            name = _allocate_name(rows[0], used_names)
            yield Submission(
                group,
                display_name,
                task_count=len({row.dataset for row in rows}),
                directory=f"{SUBMISSION_DIRECTORY}/{name}",
                files=_build_files(group.benchmark, name, rows, details_reader),
                has_all_metrics=all(
                    details_reader.has_field(row, "benchmark_metrics") for row in rows
                ),
            )


def _allocate_name(row: ReportRow, used_names: set[str]) -> str:
    """Return an unused name that is one path component and no spreadsheet formula."""
    text = row.model if row.variant in (DEFAULT_VARIANT, "") else f"{row.model}-{row.variant}"
    base_name = re.sub(r"[^\w.-]", "_", text)[:_MAX_NAME_LENGTH].strip(".-") or "model"
    name, number = base_name, 1
    while name.casefold() in used_names:  # some file systems ignore case
        number += 1
        name = f"{base_name}--{number}"
    used_names.add(name.casefold())
    return name


def _build_files(
    benchmark: Benchmark, name: str, rows: list[ReportRow], details_reader: DetailsReader
) -> dict[str, bytes]:
    rows_by_task = group_rows(rows, lambda row: row.dataset)
    records = []
    for task in list_tasks(benchmark.name).values():
        if not (seed_rows := rows_by_task.get(task.name)):
            continue
        metrics = _average_benchmark_metrics(seed_rows, details_reader)
        if isinstance(task, GiftEvalTask):
            records.append(_make_gift_eval_record(task, name, seed_rows, metrics))
        elif isinstance(task, FevTask):
            records.append(_make_fev_record(benchmark, task, name, seed_rows, metrics))
    if benchmark.name != "gift_eval":
        return {"summary.csv": _serialize_csv(records)}
    config = json.dumps(_make_gift_eval_config(name, rows), indent=4, ensure_ascii=False)
    return {"all_results.csv": _serialize_csv(records), "config.json": f"{config}\n".encode()}


def _average_benchmark_metrics(
    rows: list[ReportRow], details_reader: DetailsReader
) -> dict[str, float | None]:
    seed_metrics = [details_reader.read_benchmark_metrics(row) for row in rows]
    return {
        name: compute_mean(metrics.get(name) for metrics in seed_metrics)
        for name in seed_metrics[0]
    }


def _make_gift_eval_record(
    task: GiftEvalTask, name: str, rows: list[ReportRow], metrics: dict[str, float | None]
) -> dict[str, Any]:
    metrics = metrics | {
        "MASE[0.5]": compute_column_mean(rows, "mase"),
        _GIFT_EVAL_QUANTILE_LOSS: compute_column_mean(rows, "quantile_loss"),
    }
    return {
        "dataset": task.name,
        "model": name,
        **{f"eval_metrics/{metric}": metrics.get(metric) for metric in _GIFT_EVAL_METRICS},
        "domain": task.domain,
        "num_variates": task.variate_count,
    }


def _make_gift_eval_config(name: str, rows: list[ReportRow]) -> dict[str, str]:
    """Return config.json's fields. Those that the results do not determine are empty."""
    if any(row.pretrained for row in rows):
        model_type = "fine-tuned" if any(row.epoch_seconds for row in rows) else "pretrained"
    else:
        model_type = "deep-learning" if any(row.params for row in rows) else "statistical"
    return {
        "model": name,
        "model_type": model_type,
        "model_dtype": "",
        "model_link": "",
        "code_link": "",
        "org": "",
        "testdata_leakage": {True: "Yes", False: "No", None: ""}[is_trained_on_test_data(rows)],
        "replication_code_available": "No",  # until the user supplies `code_link`
    }


def _make_fev_record(
    benchmark: Benchmark,
    task: FevTask,
    name: str,
    rows: list[ReportRow],
    metrics: dict[str, float | None],
) -> dict[str, Any]:
    metrics = metrics | {
        "MASE": compute_column_mean(rows, "mase"),
        benchmark.quantile_loss_name: compute_column_mean(rows, "quantile_loss"),
    }
    metric_names = [item if isinstance(item, str) else item["name"] for item in task.metrics]
    forecast_count = metrics.get("num_forecasts")
    # fev rejects summaries in which two models have one name.
    is_published_name = name in load_published_entries(benchmark.name)
    return {
        "model_name": f"{name} (DecoBench)" if is_published_name else name,
        **task.get_fev_fields(),
        "test_error": metrics.get(metric_names[0]),
        "training_time_s": compute_column_mean(rows, "train_seconds"),
        "inference_time_s": compute_column_mean(rows, "inference_seconds"),
        "num_forecasts": None if forecast_count is None else round(forecast_count),
        "dataset_fingerprint": None,
        "trained_on_this_dataset": is_trained_on_test_data(rows),
        "fev_version": _FEV_VERSION,
        **{metric: metrics.get(metric) for metric in metric_names},
        "evaluated_with": "DecoBench",
    }


def _serialize_csv(records: Iterable[Mapping[str, Any]]) -> bytes:
    """Serialize records that have the same keys. None becomes an empty field."""
    first_record, *other_records = records
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(first_record), lineterminator="\n")
    writer.writeheader()
    writer.writerows([first_record, *other_records])
    return buffer.getvalue().encode()
