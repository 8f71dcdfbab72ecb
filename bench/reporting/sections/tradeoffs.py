"""The figures of costs, and of the error at each forecast step."""

from collections.abc import Iterator
from itertools import islice

from bench.reporting.comparison import Comparison
from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.details_reader import DetailsReader
from bench.reporting.document import Block, Figure
from bench.reporting.figures.costs import (
    find_pareto_front,
    plot_cost_bars,
    plot_error_against_costs,
)
from bench.reporting.figures.rankings import plot_error_by_step
from bench.reporting.rows import compute_column_mean, group_rows, is_cost_only
from bench.text_format import COLUMN_TITLES, STANDARDIZED_METRIC_TITLES, format_list

_PARETO_COLUMNS = ("train_seconds", "inference_seconds", "params", "flops", "peak_memory_mb")
_BAR_COLUMNS = (
    "epoch_seconds", "inference_seconds", "peak_memory_mb", "gpu_memory_mb", "checkpoint_mb",
    "params", "flops",
)  # fmt: skip
_MAX_BAR_FIGURES = 6
_MAX_STEP_FIGURES = 4


def build_cost_figures(group: ComparisonGroup, comparison: Comparison) -> Iterator[Block]:
    """Yield the Pareto figure of the ranked models, and bar charts of the cost-only cells."""
    errors = _drop_none_values(comparison.compute_means_by_name(comparison.metric))
    yield from build_pareto_figure(comparison, errors, COLUMN_TITLES[comparison.metric])
    rows_by_task = group_rows(filter(is_cost_only, group.rows), lambda row: row.task)
    for task in sorted(rows_by_task)[:_MAX_BAR_FIGURES]:
        rows_by_name = group_rows(rows_by_task[task], lambda row: row.display_name)
        costs = {}
        for column in _BAR_COLUMNS:
            means = {name: compute_column_mean(rows, column) for name, rows in rows_by_name.items()}
            if measured_means := _drop_none_values(means):
                costs[column] = measured_means
        if costs:
            names = sorted(
                rows_by_name, key=lambda name: compute_column_mean(rows_by_name[name], "flops") or 0
            )
            yield Figure(f"costs {task}", f"Costs on {task}.", plot_cost_bars(names, costs))


def _drop_none_values(values: dict[str, float | None]) -> dict[str, float]:
    return {name: value for name, value in values.items() if value is not None}


def build_pareto_figure(
    comparison: Comparison, errors: dict[str, float], metric_title: str
) -> Iterator[Block]:
    """Yield the figure of the ranked models' mean `errors` against their costs."""
    costs = {
        column: means
        for column in _PARETO_COLUMNS
        if len(means := _drop_none_values(comparison.compute_means_by_name(column))) > 1
    }
    if not costs:
        return
    caption = (
        f"Mean {metric_title} against cost. Filled points are on the Pareto front: no other model "
        "has both a lower cost and a lower error."
    )
    if "flops" in costs:
        points = {name: (flops, errors[name]) for name, flops in costs["flops"].items()}
        caption += f" The front by FLOPs consists of {format_list(find_pareto_front(points))}."
    yield Figure("pareto", caption, plot_error_against_costs(errors, costs, metric_title))


def build_step_error_figures(
    comparison: Comparison, details_reader: DetailsReader
) -> Iterator[Block]:
    """Yield the error by forecast step at the longest horizon of the first few datasets."""
    return islice(_generate_step_error_figures(comparison, details_reader), _MAX_STEP_FIGURES)


def _generate_step_error_figures(
    comparison: Comparison, details_reader: DetailsReader
) -> Iterator[Block]:
    longest_tasks = {task.dataset: task for task in comparison.common_tasks}
    metric_title = STANDARDIZED_METRIC_TITLES[comparison.metric]
    for task in longest_tasks.values():
        curves = {}
        for name in comparison.ranked_names:
            first_seed_row = comparison.common_rows[name][task][0]
            errors = details_reader.read_errors(first_seed_row, "by_step", comparison.metric)
            if len(errors) == task.horizon:
                curves[name] = errors
        if curves:
            caption = f"{task}: {metric_title} at each step, for the first seed."
            yield Figure(f"steps {task}", caption, plot_error_by_step(curves, metric_title))
