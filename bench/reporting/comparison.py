"""Ranks the models of one comparison group on the cells that they have in common."""

from collections.abc import Sequence
from statistics import fmean, geometric_mean

from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.rows import (
    ReportRow,
    Task,
    compute_column_mean,
    compute_mean,
    group_rows,
    has_intervals,
    is_cost_only,
)

SKILL_REFERENCE_MODEL = "seasonal_naive"
# Clips the error ratios, so that one near-zero error cannot dominate the geometric mean.
MAX_SKILL_RATIO = 100.0

type _TaskSeeds = set[tuple[Task, int | None]]


class Comparison:
    """The rows of a group that belong to no study. Models are identified by display name.

    Means, ranks and skill use only the common cells: those that every ranked model finished.
    On a public benchmark, they use the common tasks, with all of each model's seeds.

    Attributes:
        expects_full_grid: Whether a model and task without a row is reported as missing.
        common_rows: For each ranked model and common task, the rows in seed order.
        metric: The ranking metric, "crps" or "mse"; "quantile_loss" on a public benchmark.
        ranked_names: The ranked models, best first.
        unranked_names: The models that have too few cells in common with those.
    """

    def __init__(self, group: ComparisonGroup) -> None:
        self.benchmark = group.benchmark
        self.expects_full_grid = not group.is_study_suite
        self.rows = [row for row in group.rows if not row.study and not is_cost_only(row)]
        self.rows_by_name_and_task = group_rows(self.rows, lambda row: (row.display_name, row.task))
        rows_by_task = group_rows(self.rows, lambda row: row.task)
        self.tasks = sorted(rows_by_task)
        self.seeds_by_task = {
            task: {row.seed for row in rows} for task, rows in rows_by_task.items()
        }

        scored_rows = group_rows(
            (row for row in self.rows if row.is_scored), lambda row: row.display_name
        )
        names, common_cells = _select_ranked_models(
            {name: set(map(self._get_cell_key, rows)) for name, rows in scored_rows.items()},
            has_published_entries=bool(self.benchmark),
        )
        self.common_tasks = sorted({task for task, _ in common_cells})
        self.common_cell_count = len(common_cells)
        self.common_rows: dict[str, dict[Task, list[ReportRow]]] = {
            name: {
                task: [
                    row
                    for row in self.get_scored_rows(name, task)
                    if self._get_cell_key(row) in common_cells
                ]
                for task in self.common_tasks
            }
            for name in names
        }
        is_probabilistic = any(has_intervals(row) for name in names for row in scored_rows[name])
        has_crps = all(self.compute_mean(name, "crps") is not None for name in names)
        self.metric = "crps" if is_probabilistic and has_crps else "mse"
        if self.benchmark:
            self.metric = "quantile_loss"
        self.average_ranks = self.compute_average_ranks(self.metric, self.common_tasks)
        self.ranked_names = sorted(
            names,
            key=lambda name: (self.average_ranks[name], self.compute_mean(name, self.metric), name),
        )
        self.unranked_names = sorted({row.display_name for row in self.rows} - set(names))
        self.names = self.ranked_names + self.unranked_names

    def _get_cell_key(self, row: ReportRow) -> tuple[Task, int | None]:
        return row.task, None if self.benchmark else row.seed

    def get_scored_rows(self, name: str, task: Task) -> list[ReportRow]:
        """Return all scored rows of model `name` on `task`, common or not, in seed order."""
        rows = [row for row in self.rows_by_name_and_task.get((name, task), []) if row.is_scored]
        return sorted(rows, key=lambda row: row.seed)

    def get_common_rows(self, name: str) -> list[ReportRow]:
        """Return the rows of ranked model `name` in all common cells."""
        return [row for rows in self.common_rows[name].values() for row in rows]

    def compute_mean(self, name: str, column: str) -> float | None:
        """Return the mean of `column` over seeds, then tasks; None if a cell lacks a value."""
        rows_by_task = self.common_rows[name]
        return compute_mean(compute_column_mean(rows, column) for rows in rows_by_task.values())

    def compute_means_by_name(self, column: str) -> dict[str, float | None]:
        """Return `compute_mean` of `column` for each ranked model, best first."""
        return {name: self.compute_mean(name, column) for name in self.ranked_names}

    def compute_task_scores(self, task: Task, metric: str) -> dict[str, float]:
        """Return each ranked model's mean `metric` over the common seeds of `task`."""
        return {
            name: score
            for name, rows_by_task in self.common_rows.items()
            if (score := compute_column_mean(rows_by_task[task], metric)) is not None
        }

    def compute_average_ranks(self, metric: str, tasks: Sequence[Task]) -> dict[str, float]:
        """Return each ranked model's rank by `metric`, averaged over `tasks`."""
        task_ranks = [compute_ranks(self.compute_task_scores(task, metric)) for task in tasks]
        return {name: fmean(ranks[name] for ranks in task_ranks) for name in self.common_rows}

    def compute_skill(self, name: str) -> float | None:
        """Compute a model's skill score relative to `SKILL_REFERENCE_MODEL`.

        Args:
            name: A ranked model.

        Returns:
            One minus the geometric mean over tasks of the error divided by the reference's, or
            None if the reference lacks one of the tasks.
        """
        ranked_reference = self.common_rows.get(SKILL_REFERENCE_MODEL)
        ratios = []
        for task, rows in self.common_rows[name].items():
            reference_rows = (
                ranked_reference[task]
                if ranked_reference
                else self.get_scored_rows(SKILL_REFERENCE_MODEL, task)
            )
            error = compute_column_mean(rows, self.metric)
            reference_error = compute_column_mean(reference_rows, self.metric)
            if error is None or reference_error is None:
                return None
            ratio = error / reference_error if reference_error else MAX_SKILL_RATIO if error else 1
            ratios.append(min(max(ratio, 1 / MAX_SKILL_RATIO), MAX_SKILL_RATIO))
        return 1 - geometric_mean(ratios)


def compute_ranks(scores: dict[str, float]) -> dict[str, float]:
    """Rank `scores` from 1 for the lowest. Tied scores get the mean of their ranks."""
    sorted_scores = sorted(scores.values())
    return {
        name: sorted_scores.index(score) + (sorted_scores.count(score) + 1) / 2
        for name, score in scores.items()
    }


def _select_ranked_models(
    cells_by_name: dict[str, _TaskSeeds], has_published_entries: bool
) -> tuple[list[str], _TaskSeeds]:
    """Return the models to rank and the cells that all of them finished.

    A model with few cells would reduce the common cells to those few. So the least complete
    models are dropped until at least half of the attainable pairwise comparisons remain. With
    `has_published_entries`, the comparisons that count are those with the published entries.
    """
    names: list[str] = []
    common_cells: _TaskSeeds = set()
    candidates = []
    for name in sorted(cells_by_name, key=lambda name: (-len(cells_by_name[name]), name)):
        if intersection := (common_cells & cells_by_name[name] if names else cells_by_name[name]):
            names, common_cells = [*names, name], intersection
            opponent_count = 1 if has_published_entries else len(names) - 1
            comparison_count = len(names) * opponent_count * len(common_cells)
            candidates.append((comparison_count, names, common_cells))
    for comparison_count, names, common_cells in reversed(candidates):
        if 2 * comparison_count >= max(candidate[0] for candidate in candidates):
            return names, common_cells
    return [], set()
