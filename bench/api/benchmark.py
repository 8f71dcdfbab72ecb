"""`bench.run`, `bench.results` and `bench.report`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bench.api.progress import (
    ProgressLine,
    format_event,
    format_plan,
    format_start,
    resolve_progress_callback,
)
from bench.api.table_validation import validate_result_table
from bench.data.files.options import parse_read_options
from bench.errors import UserError
from bench.suites.request import Request
from bench.suites.schema import is_suite_file, load_suite
from models.settings import BudgetName


def _resolve_suite_name(suite: str | Path) -> str:
    return load_suite(str(suite)).name if is_suite_file(str(suite)) else str(suite)


def get_report_directory(suite_name: str) -> Path:
    """Return the default report directory of a suite.

    Args:
        suite_name: The suite's name, which may contain any character.

    Returns:
        `reports/NAME`, with the characters that are unsafe in a file name replaced.
    """
    return Path("reports") / (re.sub(r"[^\w. -]", "_", suite_name).strip(". ") or "_")


def run(
    suite: str | Path | None = None,
    *,
    data: str | Path | pd.DataFrame | None = None,
    models: Sequence[str | type] | str | None = None,
    datasets: Sequence[str] | str | None = None,
    horizons: Sequence[int] | int | None = None,
    lookback: int | None = None,
    seeds: Sequence[int] | int | None = None,
    budget: BudgetName | None = None,
    trials: int | None = None,
    stride: int | None = None,
    settings: Mapping[str, Any] | None = None,
    studies: Sequence[str] | str | None = None,
    calibrated: bool | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    progress: Callable[[str], object] | None = None,
    **file_options: Any,
) -> pd.DataFrame:
    """Search, train, score and track the cells of a suite, or compare models on `data`.

    Finished cells are reused. A keyword that is None keeps the suite's value.

    Args:
        suite: The name of a built-in suite, or the path of a suite's YAML file.
        data: A table, or the path of a CSV, TSV, Parquet or xlsx file, to use as the dataset.
            Without `suite`, the suite is named after the file, or `data` for a DataFrame.
        models: Registered names, `file.py:Class` references or model classes.
        datasets: Names of built-in datasets. Cannot be combined with `data`.
        horizons: Numbers of steps to forecast.
        lookback: Number of input steps.
        seeds: Random seeds. Each seed is a separate cell.
        budget: `smoke`, `standard` or `paper`.
        trials: Number of trials in each search; 0 disables the search.
        stride: Number of steps between scored test windows.
        settings: Fixed values by `model.*` or `train.*` key, as with `--set`.
        studies: Names of ablation studies, or `all`, as with `--study`.
        calibrated: Whether to add each model's calibrated variant.
        jobs: Number of concurrent cells. The default is one per core or GPU.
        threads: Number of threads per cell.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        scheduler: The address of a Dask scheduler. By default, cells run in local processes.
        progress: Receives each progress line that the command prints: the notes, the plan, the
            failed trials and the finished cells. By default, nothing is reported.
        **file_options: Options for reading `data`, such as `targets` or `timezone`.

    Returns:
        The result table, with one row per requested cell. A failed cell does not raise an
        exception: its `status` is `failed`, and `reason` gives the cause.

    Raises:
        UserError: A keyword is unknown or invalid, a suite, model or data file cannot be loaded,
            no dataset is available, or the store or the scheduler cannot be used.
    """
    report_line = resolve_progress_callback(progress)
    request = Request(
        suite=suite, data=data, models=models, datasets=datasets, horizons=horizons,
        lookback=lookback, seeds=seeds, budget=budget, trials=trials, stride=stride,
        ablations=studies, calibrated=calibrated, set=dict(settings or {}),
        file_options=parse_read_options(file_options),
    )  # fmt: skip

    from bench.execution.runner import ExecutionOptions, plan_run, run_tracked, select_planned_rows

    def report_lines(lines: Iterable[ProgressLine]) -> None:
        for line in lines:
            report_line(line.text)

    execution_options = ExecutionOptions(jobs, threads, device, scheduler)
    plan = plan_run(request, execution_options)
    if not plan.cells and not plan.skipped:
        raise UserError(" ".join(plan.notes))
    report_lines(format_plan(plan))
    table = run_tracked(
        plan,
        execution_options,
        lambda pending_cells: report_lines(format_start(plan, pending_cells)),
        lambda event: report_lines(format_event(plan, event)),
    )
    return select_planned_rows(plan, table)


def results(suite: str | Path) -> pd.DataFrame:
    """Read the results of a suite from the store.

    Args:
        suite: The name of a stored suite, or the path of its YAML file.

    Returns:
        The result table, with one row for the latest run of each cell.

    Raises:
        UserError: The YAML file is invalid, or the store cannot be read or has no runs of `suite`.
    """
    from bench.tracking.results import SuiteResults
    from bench.tracking.store import Store

    return SuiteResults(Store(create=False), _resolve_suite_name(suite)).table


def report(
    suite: str | Path | None = None,
    *,
    results: str | Path | pd.DataFrame | None = None,
    out: str | Path | None = None,
) -> Path:
    """Write a report: a web page, Markdown, CSV and LaTeX tables.

    Args:
        suite: The name of a stored suite, or the path of its YAML file.
        results: A result table, or the path of a results CSV, to report instead of `suite`.
            A DataFrame has no per-window details, so its report omits the significance tests
            and the forecast figures.
        out: The output directory. The default is `reports/NAME`, named after the suite.

    Returns:
        The path of the report's `index.html`.

    Raises:
        UserError: Both or neither of `suite` and `results` are given, the store has no runs of
            `suite`, `results` is malformed, or the report cannot be written to `out`.
    """
    from bench.reporting.report import write_report
    from bench.reporting.results_csv import read_results_csv

    if (suite is None) == (results is None):
        raise UserError("Pass exactly one of --suite NAME and --results FILE.")
    if results is not None:
        table, details = (
            read_results_csv(Path(results))
            if isinstance(results, str | Path)
            else (validate_result_table(results), {})
        )
        suite_name = next(iter(table["suite"]), "") or "results"
        return write_report(table, details, Path(out or get_report_directory(suite_name)))

    from bench.tracking.results import SuiteResults
    from bench.tracking.store import Store

    suite_name = _resolve_suite_name(str(suite))
    suite_results = SuiteResults(Store(create=False), suite_name)
    output_directory = Path(out or get_report_directory(suite_name))
    page_path = write_report(suite_results.table, suite_results.load_details(), output_directory)
    suite_results.log_report(page_path)
    return page_path
