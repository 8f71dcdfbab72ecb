"""Ranks a run's models among a benchmark's published entries, on the same tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.reporting.benchmarks.aggregation import Estimate, aggregate_scores
from bench.reporting.benchmarks.catalog import (
    METRICS,
    Benchmark,
    PublishedEntry,
    get_baseline_scores,
    load_published_entries,
)
from bench.reporting.rows import ReportRow, Task, compute_column_mean, has_intervals

# Relative scores that differ by less share a rank: a reproduction matches only to rounding error.
_TIE_TOLERANCE = 1e-6

type RowsByTask = Mapping[Task, Sequence[ReportRow]]  # one model's scored rows, one per seed


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A published entry or a model of the run.

    Attributes:
        scores: By metric, the score on each ranked task.
        trained_task_count: The number of ranked tasks whose test data it was trained on.
        has_unknown_training_data: Whether it is pretrained, and its overlap with a task unknown.
        is_point_model: Whether it is a model of the run that forecasts no intervals.
    """

    name: str
    is_published: bool
    scores: dict[str, list[float]]
    trained_task_count: int
    model_type: str = ""
    has_unknown_training_data: bool = False
    is_point_model: bool = False


@dataclass(frozen=True)
class Standing:
    """An entry's result by one metric. `rank` orders the relative scores, from 1 for the lowest."""

    entry: Entry
    rank: int
    relative_score: Estimate
    win_rate: Estimate

    @property
    def skill_score(self) -> Estimate:
        value, lower, upper = self.relative_score
        return Estimate(1 - value, 1 - upper, 1 - lower)


class BenchmarkRanking:
    """The standings of a run's models, and of the published entries that have all their tasks.

    Attributes:
        task_names: The ranked tasks, sorted.
        total_task_count: The number of tasks in the benchmark.
        published_entries: The published entries that are ranked.
        incomplete_names: The published entries that lack one of the tasks.
        standings: By metric, best first.
    """

    def __init__(self, benchmark: Benchmark, rows_by_name: Mapping[str, RowsByTask]) -> None:
        """Rank the models of `rows_by_name`, which must all have the same tasks."""
        self.benchmark = benchmark
        tasks = sorted(next(iter(rows_by_name.values())))
        self.task_names = [task.dataset for task in tasks]
        self.total_task_count = len(get_baseline_scores(benchmark, "mase"))
        self.published_entries: list[Entry] = []
        self.incomplete_names: list[str] = []
        for published in load_published_entries(benchmark.name).values():
            if all(published.values[metric].keys() >= set(self.task_names) for metric in METRICS):
                self.published_entries.append(_make_published_entry(published, self.task_names))
            else:
                self.incomplete_names.append(published.name)
        self.model_entries = [
            _make_model_entry(name, [rows_by_task[task] for task in tasks])
            for name, rows_by_task in rows_by_name.items()
        ]
        self.entry_count = len(self.published_entries) + len(self.model_entries)
        self.standings = {metric: self._compute_standings(metric) for metric in METRICS}

    def get_model_standings(self, metric: str) -> dict[str, Standing]:
        """Return the standings of the run's models by display name, best first."""
        standings = self.standings[metric]
        return {item.entry.name: item for item in standings if not item.entry.is_published}

    def _compute_standings(self, metric: str) -> list[Standing]:
        entries = self.published_entries + self.model_entries
        baseline_scores = get_baseline_scores(self.benchmark, metric)
        relative_scores, win_rates = aggregate_scores(
            np.array([entry.scores[metric] for entry in entries]).T,
            np.array([baseline_scores[name] for name in self.task_names]),
        )
        values = np.array([score.value for score in relative_scores])
        ranks = 1 + np.searchsorted(np.sort(values), values * (1 - _TIE_TOLERANCE))
        standings = map(Standing, entries, ranks.tolist(), relative_scores, win_rates)
        return sorted(standings, key=lambda standing: standing.rank)


def _make_published_entry(published: PublishedEntry, task_names: list[str]) -> Entry:
    overlaps = published.values.get("trained_on_dataset", {})
    return Entry(
        name=published.name,
        is_published=True,
        scores={
            metric: [published.values[metric][name] for name in task_names] for metric in METRICS
        },
        trained_task_count=sum(bool(overlaps.get(name)) for name in task_names),
        model_type=published.model_type,
    )


def _make_model_entry(name: str, task_rows: list[Sequence[ReportRow]]) -> Entry:
    overlaps = list(map(is_trained_on_test_data, task_rows))
    return Entry(
        name=name,
        is_published=False,
        scores={
            metric: [compute_column_mean(rows, metric) or 0.0 for rows in task_rows]
            for metric in METRICS
        },
        trained_task_count=overlaps.count(True),
        has_unknown_training_data=None in overlaps,
        is_point_model=not any(has_intervals(row) for rows in task_rows for row in rows),
    )


def is_trained_on_test_data(rows: Sequence[ReportRow]) -> bool | None:
    """Return whether the model was trained on the test data of any of `rows`; None if unknown."""
    if any(row.trained_on_dataset for row in rows):
        return True
    return None if any(row.pretrained and row.trained_on_dataset is None for row in rows) else False
