"""The task definitions of GIFT-Eval, fev-bench and the Chronos zero-shot benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

import yaml

BenchmarkName = Literal["gift_eval", "fev_bench", "chronos_zeroshot"]
BENCHMARK_NAMES: tuple[BenchmarkName, ...] = get_args(BenchmarkName)
QUANTILE_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass(frozen=True, kw_only=True)
class TaskDefinition:
    """What the tasks of every benchmark define.

    Attributes:
        benchmark: The benchmark that publishes the task.
        name: The published name, which the `dataset` column holds.
        repository: The dataset repository on the Hugging Face Hub.
        directory: The data's directory in `repository`; for a `FevTask`, its configuration name.
        horizon: Steps per test window, and between consecutive test windows.
        period: The lag of MASE's seasonal differences.
        window_count: The number of test windows. None derives it from the shortest series.
        min_context_length: A series with fewer rows before a window is omitted from that window.
    """

    benchmark: BenchmarkName
    name: str
    repository: str
    directory: str
    horizon: int
    period: int
    window_count: int | None = None
    min_context_length: int = 1

    @property
    def local_path(self) -> str:
        """The task's file, relative to a directory of `BENCH_DATA_DIR`."""
        return f"{self.benchmark}/{self.directory}.parquet"


@dataclass(frozen=True, kw_only=True)
class GiftEvalTask(TaskDefinition):
    """A task of GIFT-Eval, named `<dataset>/<frequency>/<term>`.

    Attributes:
        domain: The `domain` column of a submission.
        variate_count: The `num_variates` column of a submission.
    """

    domain: str
    variate_count: int

    @property
    def local_path(self) -> str:
        """The task's file, relative to a directory of `BENCH_DATA_DIR`."""
        dataset, frequency, _ = self.name.split("/")
        return f"{self.benchmark}/{dataset}_{frequency}.parquet"


@dataclass(frozen=True, kw_only=True)
class FevTask(TaskDefinition):
    """A task in the format of the fev library: of fev-bench or the Chronos zero-shot benchmark.

    Attributes:
        metrics: The metrics as fev configures them. The first one is the task's `test_error`.
        initial_cutoff: The end of the history of the first test window: a negative offset from each
            series' end, or the last date. None ends the last window at each series' end.
        target: The target column, or the columns of a multivariate task.
        stacks_columns: Whether each list column of the file is a separate univariate series.
        known_columns: Dynamic covariates whose future values are known.
        past_columns: Dynamic covariates that are known only up to the cutoff.
        static_columns: Covariates that are constant in time.
    """

    metrics: Sequence[str | dict[str, Any]]
    window_count: int = 1
    initial_cutoff: int | str | None = None
    target: str | Sequence[str] = "target"
    stacks_columns: bool = False
    known_columns: Sequence[str] = ()
    past_columns: Sequence[str] = ()
    static_columns: Sequence[str] = ()

    @property
    def first_cutoff(self) -> int | str:
        """`initial_cutoff` as fev resolves it: a negative offset, or an ISO 8601 timestamp."""
        if isinstance(self.initial_cutoff, str):
            return datetime.fromisoformat(self.initial_cutoff).isoformat()
        return self.initial_cutoff or -self.horizon * self.window_count

    def get_fev_fields(self) -> dict[str, Any]:
        """Return every field of `fev.Task`, with the values and order of fev's summary table."""
        return {
            "dataset_path": self.repository,
            "dataset_config": self.directory,
            "horizon": self.horizon,
            "num_windows": self.window_count,
            "initial_cutoff": self.first_cutoff,
            "window_step_size": self.horizon,
            "min_context_length": self.min_context_length,
            "max_context_length": None,
            "seasonality": self.period,
            "eval_metric": self.metrics[0],
            "extra_metrics": list(self.metrics[1:]),
            "quantile_levels": list(QUANTILE_LEVELS),
            "id_column": "id",
            "timestamp_column": "timestamp",
            "target": self.target if isinstance(self.target, str) else sorted(self.target),
            "generate_univariate_targets_from": "__ALL__" if self.stacks_columns else None,
            "known_dynamic_columns": sorted(self.known_columns),
            "past_dynamic_columns": sorted(self.past_columns),
            "static_columns": sorted(self.static_columns),
            "task_name": self.name,
        }


@cache
def list_tasks(benchmark: BenchmarkName) -> dict[str, TaskDefinition]:
    """Return every task of a benchmark.

    Args:
        benchmark: One of `BENCHMARK_NAMES`.

    Returns:
        The tasks by published name: `GiftEvalTask` for `gift_eval`, and `FevTask` otherwise.
    """
    document = yaml.safe_load(Path(__file__).with_name(f"{benchmark}.yaml").read_text("utf-8"))
    task_class = GiftEvalTask if benchmark == "gift_eval" else FevTask
    tasks: dict[str, TaskDefinition] = {}
    for name, entry in document["tasks"].items():
        fields = {"directory": name.partition("/")[0], **document["defaults"], **entry}
        if isinstance(fields.get("target"), int):
            fields["target"] = [f"target_{index}" for index in range(fields["target"])]
        tasks[name] = task_class(benchmark=benchmark, name=name, **fields)
    return tasks
