"""The public benchmarks' titles, and the scores that others published on their leaderboards.

published_scores.csv has one table per benchmark, separated by empty lines. A header holds the
benchmark's name, `model_type`, `column` and the task names. Each row holds one entry's values of
one result column. docs/reports.md names the sources.
"""

import csv
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from bench.data.leaderboards.definitions import BenchmarkName

METRICS = ("quantile_loss", "mase")


@dataclass(frozen=True)
class Benchmark:
    """A public benchmark.

    Attributes:
        name: The value of the `benchmark` column.
        quantile_loss_name: The benchmark's name for the `quantile_loss` column.
        baseline_name: The published seasonal naive entry.
        source: The repository and commit of the published scores.
    """

    name: BenchmarkName
    title: str
    quantile_loss_name: str
    baseline_name: str
    source: str

    def get_metric_title(self, metric: str) -> str:
        """Return the display name of one of `METRICS`."""
        return "MASE" if metric == "mase" else f"quantile loss ({self.quantile_loss_name})"


_GIFT_EVAL_SOURCE = "github.com/SalesforceAIResearch/gift-eval at 2fcf6d0"
_FEV_SOURCE = "github.com/autogluon/fev at 31b2c14"
BENCHMARKS: dict[str, Benchmark] = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark("gift_eval", "GIFT-Eval", "CRPS", "Seasonal_Naive", _GIFT_EVAL_SOURCE),
        Benchmark("fev_bench", "fev-bench", "SQL", "Seasonal Naive", _FEV_SOURCE),
        Benchmark("chronos_zeroshot", "Chronos zero-shot", "WQL", "seasonal_naive", _FEV_SOURCE),
    )
}


@dataclass(frozen=True)
class PublishedEntry:
    """One entry of a leaderboard.

    Attributes:
        model_type: The leaderboard's category, or empty if it has none.
        values: By result column, then by task. A task without a published score is absent, and
            `trained_on_dataset` is absent if the entry declares no overlap.
    """

    name: str
    model_type: str
    values: dict[str, dict[str, float]] = field(default_factory=dict)


@cache
def load_published_entries(benchmark_name: str) -> dict[str, PublishedEntry]:
    """Load a leaderboard.

    Args:
        benchmark_name: A key of `BENCHMARKS`.

    Returns:
        The entries by their published names.
    """
    text = files("bench.reporting.benchmarks").joinpath("published_scores.csv").read_text("utf-8")
    tables = {table.partition(",")[0]: table for table in text.split("\n\n")}
    header, *records = csv.reader(tables[benchmark_name].splitlines())
    entries: dict[str, PublishedEntry] = {}
    for name, model_type, column, *cells in records:
        entry = entries.setdefault(name, PublishedEntry(name, model_type))
        entry.values[column] = {
            task: float(cell) for task, cell in zip(header[3:], cells, strict=True) if cell
        }
    return entries


def get_baseline_scores(benchmark: Benchmark, metric: str) -> dict[str, float]:
    """Return the published seasonal naive's `metric` on every task of `benchmark`, by name."""
    return load_published_entries(benchmark.name)[benchmark.baseline_name].values[metric]
