"""The sections of a public benchmark that need only the result table."""

from collections.abc import Iterator
from dataclasses import replace

from bench.reporting.benchmarks.aggregation import RESAMPLE_COUNT
from bench.reporting.benchmarks.catalog import METRICS, get_baseline_scores, load_published_entries
from bench.reporting.benchmarks.ranking import BenchmarkRanking
from bench.reporting.benchmarks.standings_table import (
    build_ranking_notes,
    build_standings_table,
    format_ranks,
    format_task_coverage,
    select_main_standings,
)
from bench.reporting.comparison import Comparison
from bench.reporting.document import Block, Heading, Paragraph, Table, TableCell, make_table_cells
from bench.reporting.rows import compute_column_mean
from bench.reporting.sections.accuracy import make_mean_score_cell
from bench.text_format import format_count, format_score

_MAX_EXPANDED_TASKS = 35


def build_summary_blocks(
    ranking: BenchmarkRanking, comparison: Comparison, figure: Block | None = None
) -> Iterator[Block]:
    """Yield the best model's ranks, the ranking's limits, `figure` and the main standings."""
    yield _describe_best_model(ranking)
    yield from build_ranking_notes(ranking, comparison)
    if figure:
        yield figure
    for metric in METRICS:
        metric_title = ranking.benchmark.get_metric_title(metric)
        caption = (
            f"By {metric_title}, on {format_task_coverage(ranking)}: this run's models in bold, "
            f"and a selection of the published entries. Ranks are among all {ranking.entry_count}. "
            "Relative is the geometric mean over tasks of the score divided by the published "
            "seasonal naive's, and skill is one minus that. Win rate is the fraction of "
            "comparisons with another entry on a task that are won."
        )
        if len(ranking.task_names) > 1:
            caption += f" In parentheses: 95% intervals from {RESAMPLE_COUNT:,} resamples of tasks."
        standings = select_main_standings(ranking, metric)
        table = build_standings_table(ranking, metric, standings, caption)
        yield Heading(f"By {metric_title}")
        yield replace(table, name=f"leaderboard {metric}")


def _describe_best_model(ranking: BenchmarkRanking) -> Paragraph:
    loss_standings, mase_standings = map(ranking.get_model_standings, METRICS)
    name, best_mase_name = next(iter(loss_standings)), next(iter(mase_standings))
    text = (
        f"On {format_task_coverage(ranking)}, its scores relative to the published seasonal naive "
        f"are {format_score(loss_standings[name].relative_score.value)} and "
        f"{format_score(mase_standings[name].relative_score.value)}."
    )
    if len(loss_standings) > 1:
        text += " It has the lowest quantile loss of this run's models"
        text += "." if best_mase_name == name else f"; {best_mase_name} has the lowest MASE."
    return Paragraph(text, lead=f"{name} ranks {format_ranks(ranking, name)}.")


def format_figure_caption(ranking: BenchmarkRanking) -> str:
    """Return the caption of the figure of `ranking`."""
    return (
        f"This run's models among {len(ranking.published_entries)} published entries, on "
        f"{format_task_coverage(ranking)}. The relative score is the geometric mean over tasks of "
        "the score divided by the published seasonal naive's. Intervals resample the tasks."
    )


def build_full_standings(ranking: BenchmarkRanking) -> Iterator[Block]:
    """Yield a collapsed table of all ranked entries for each metric."""
    for metric, standings in ranking.standings.items():
        metric_title = ranking.benchmark.get_metric_title(metric)
        caption = (
            f"By {metric_title}, on {format_task_coverage(ranking)}. Published scores are their "
            "authors' figures."
        )
        table = build_standings_table(ranking, metric, standings, caption)
        yield replace(table, collapsed_title=f"All {len(standings)} entries by {metric_title}")


def build_task_tables(ranking: BenchmarkRanking, comparison: Comparison) -> Iterator[Block]:
    """Yield one table per metric, with a row for each task that any model attempted."""
    benchmark = ranking.benchmark
    tasks = sorted({row.task for row in comparison.rows if row.status != "missing"})
    tasks = [task for task in tasks if task.dataset in get_baseline_scores(benchmark, "mase")]
    point_names = {entry.name for entry in ranking.model_entries if entry.is_point_model}
    for metric in METRICS:
        table_rows = []
        for task in tasks:
            rows_by_model = [
                comparison.rows_by_name_and_task.get((name, task), []) for name in comparison.names
            ]
            means = [
                compute_column_mean(comparison.get_scored_rows(name, task), metric)
                for name in comparison.names
            ]
            model_cells = [
                make_mean_score_cell(rows, metric, len({row.seed for row in rows}), means)
                for rows in rows_by_model
            ]
            published_cells = _make_published_cells(ranking, metric, task.dataset)
            table_rows.append(make_table_cells(*task, *model_cells, *published_cells))
        metric_title = benchmark.get_metric_title(metric)
        model_titles = [
            name + " (point forecast)" * (name in point_names and metric == "quantile_loss")
            for name in comparison.names
        ]
        is_collapsed = len(tasks) > _MAX_EXPANDED_TASKS
        if not is_collapsed:
            yield Heading(f"By {metric_title}")
        yield Table(
            f"{benchmark.title}'s {metric_title}; lower is better. With several seeds, the mean ± "
            "its standard error. The best of this run is in bold. The best published score is "
            "among the entries that declare no training on the task's test data.",
            ["Task", "Horizon", *model_titles, "Seasonal naive", "Best"],
            table_rows,
            name=f"tasks {metric}",
            column_groups=[("", 2), ("This run", len(model_titles)), ("Published", 2)],
            collapsed_title=f"{format_count(len(tasks), 'task')} by {metric_title}" * is_collapsed,
        )


def _make_published_cells(
    ranking: BenchmarkRanking, metric: str, task_name: str
) -> list[TableCell]:
    best_score, best_name = min(
        (entry.values[metric][task_name], entry.name)
        for entry in load_published_entries(ranking.benchmark.name).values()
        if task_name in entry.values[metric]
        and not entry.values.get("trained_on_dataset", {}).get(task_name)
    )
    baseline_score = get_baseline_scores(ranking.benchmark, metric)[task_name]
    return [
        TableCell(format_score(baseline_score), style="muted"),
        TableCell(format_score(best_score), note=best_name, style="muted"),
    ]
