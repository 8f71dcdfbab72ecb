"""The leaderboard and the cost table, for the terminal and the report."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from bench.reporting.benchmarks.catalog import METRICS
from bench.reporting.benchmarks.ranking import BenchmarkRanking
from bench.reporting.benchmarks.standings_table import (
    build_ranking_notes,
    build_standings_table,
    select_main_standings,
)
from bench.reporting.comparison import Comparison
from bench.reporting.comparison_groups import ComparisonGroup, split_comparison_groups
from bench.reporting.document import Paragraph, Table, TableCell, make_table_cells
from bench.reporting.rows import ReportRow, compute_column_mean, group_rows, is_cost_only
from bench.result_schema.row import CALIBRATED_VARIANT
from bench.text_format import (
    COLUMN_TITLES,
    format_cost,
    format_count,
    format_list,
    format_percent,
    format_score,
)

ACCURACY_METRICS = ("mse", "mae", "crps", "nmae")
COVERAGE_TOLERANCE = 0.05  # a 90% interval whose coverage is this close counts as calibrated
_TERMINAL_COST_COLUMNS = ("params", "flops", "epoch_seconds", "inference_seconds", "peak_memory_mb")


@dataclass(frozen=True)
class Leaderboard:
    """A title, a table of formatted strings with the best model first, and notes to follow it."""

    title: str
    table: pd.DataFrame
    notes: list[str]


def build_leaderboards(table: pd.DataFrame) -> list[Leaderboard]:
    """Build the leaderboards that the terminal shows.

    Args:
        table: The result table.

    Returns:
        For each comparison group, one leaderboard of its ranked models and one of its cost-only
        cells, where it has any. A public benchmark has one per metric, with published entries.
    """
    leaderboards: list[Leaderboard] = []
    for group in split_comparison_groups(table):
        comparison = Comparison(group)
        if group.benchmark and comparison.ranked_names:
            ranking = BenchmarkRanking(group.benchmark, comparison.common_rows)
            leaderboards += _build_benchmark_leaderboards(group, comparison, ranking)
        elif comparison.ranked_names:
            datasets = sorted({task.dataset for task in comparison.common_tasks})
            metric_title = COLUMN_TITLES[comparison.metric]
            title = f"{format_list(datasets, 4)}: ranked by {metric_title} ({group.title})"
            notes = build_interval_caveat(comparison)
            leaderboards.append(_make_leaderboard(title, build_ranking_table(comparison), notes))
        if cost_only_rows := list(filter(is_cost_only, group.rows)):
            cost_table = build_cost_only_table(cost_only_rows, _TERMINAL_COST_COLUMNS)
            leaderboards.append(_make_leaderboard(f"Costs ({group.title})", cost_table))
    return leaderboards


def _build_benchmark_leaderboards(
    group: ComparisonGroup, comparison: Comparison, ranking: BenchmarkRanking
) -> Iterator[Leaderboard]:
    for metric in METRICS:
        title = (
            f"{group.title}: {ranking.entry_count} entries ranked by "
            f"{ranking.benchmark.get_metric_title(metric)} on {len(ranking.task_names)} of "
            f"{ranking.total_task_count} tasks, relative to seasonal naive"
        ) + ", with 95% intervals" * (len(ranking.task_names) > 1)
        table = build_standings_table(ranking, metric, select_main_standings(ranking, metric))
        notes = build_ranking_notes(ranking, comparison) if metric == METRICS[-1] else ()
        yield _make_leaderboard(title, table, notes)


def _make_leaderboard(title: str, table: Table, notes: Iterable[Paragraph] = ()) -> Leaderboard:
    cell_texts = [
        [f"{cell.text} ({cell.note})" if cell.note else cell.text for cell in row]
        for row in table.rows
    ]
    return Leaderboard(
        title,
        pd.DataFrame(cell_texts, columns=table.header, dtype="str"),
        [f"{note.lead} {note.text}" for note in notes],
    )


def build_interval_caveat(comparison: Comparison) -> Iterator[Paragraph]:
    """Yield a caveat if a ranking by CRPS includes point forecasts or uncalibrated intervals."""
    if comparison.metric != "crps" or len(comparison.ranked_names) < 2:
        return
    point_names, uncalibrated_names = [], []
    for name, coverage in comparison.compute_means_by_name("coverage_90").items():
        is_calibrated = comparison.get_common_rows(name)[0].variant.endswith(CALIBRATED_VARIANT)
        if coverage is None:
            point_names.append(name)
        elif abs(coverage - 0.9) > COVERAGE_TOLERANCE and not is_calibrated:
            uncalibrated_names.append(name)
    sentences = [
        f"{label}: {format_list(names)}."
        for label, names in (
            ("Point forecasts, whose CRPS equals their NMAE", point_names),
            ("Uncalibrated 90% intervals", uncalibrated_names),
        )
        if names
    ]
    if not sentences:
        return
    for metric in ("nmae", "mse"):
        ranks = comparison.compute_average_ranks(metric, comparison.common_tasks)
        best_names = [name for name, rank in ranks.items() if rank == min(ranks.values())]
        verb = "ranks" if len(best_names) == 1 else "rank"
        sentences.append(f"By {COLUMN_TITLES[metric]}, {format_list(best_names)} {verb} first.")
    sentences.append("To compare on equal terms, use the variants that --calibrated adds.")
    yield Paragraph(" ".join(sentences), lead="CRPS favors the models with calibrated intervals.")


def build_ranking_table(comparison: Comparison) -> Table:
    """Build the table of average ranks, mean scores and main costs, best model first."""
    names = comparison.ranked_names
    columns = {"Model": make_table_cells(*names)}
    columns["Rank"] = make_table_cells(*(f"{comparison.average_ranks[name]:.2f}" for name in names))
    for metric in ACCURACY_METRICS:
        means = list(comparison.compute_means_by_name(metric).values())
        columns[COLUMN_TITLES[metric]] = [make_score_cell(mean, means) for mean in means]
    fraction_columns = {
        "Skill": [comparison.compute_skill(name) for name in names],
        "90% cover": list(comparison.compute_means_by_name("coverage_90").values()),
    }
    for title, fractions in fraction_columns.items():
        if any(fraction is not None for fraction in fractions):
            columns[title] = make_table_cells(*map(format_percent, fractions))
    for title, column in (("Params", "params"), ("Fit (s)", "train_seconds")):
        costs = comparison.compute_means_by_name(column).values()
        columns[title] = make_table_cells(*(format_cost(column, cost) for cost in costs))
    table_rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    table_rows += [
        make_table_cells(name, TableCell("unranked", style="muted"), *[""] * (len(columns) - 2))
        for name in comparison.unranked_names
    ]
    metric_title = COLUMN_TITLES[comparison.metric]
    caption = (
        f"Means over the {format_count(comparison.common_cell_count, 'cell')} that every ranked "
        f"model finished, in {format_count(len(comparison.common_tasks), 'task')} (a task is a "
        f"dataset and a horizon). Rank is the average rank by {metric_title}. Best in bold, "
        "second underlined."
    )
    if "Skill" in columns:
        caption += (
            f" Skill is the reduction in {metric_title} relative to the seasonal naive forecast."
        )
    return Table(caption, list(columns), table_rows, name="leaderboard")


def make_score_cell(score: float | None, column_scores: list[float | None]) -> TableCell:
    """Format `score`, highlighted if it is the lowest or second lowest of `column_scores`."""
    numbers = [other for other in column_scores if other is not None]
    if score is None or len(numbers) < 2:
        return TableCell(format_score(score))
    lower_count = sum(other < score for other in numbers)
    return TableCell(
        format_score(score),
        style="best" if lower_count == 0 else "second" if lower_count == 1 else "",
    )


def build_cost_only_table(rows: list[ReportRow], cost_columns: tuple[str, ...]) -> Table:
    """Build the table of cost-only cells.

    Args:
        rows: The cost-only rows.
        cost_columns: The columns to show. One that no row has a value for is omitted.

    Returns:
        The mean costs over seeds for each task and model, sorted by task and then FLOPs.
    """
    columns = [
        name for name in cost_columns if any(row.get_value(name) is not None for row in rows)
    ]
    seed_groups = sorted(
        group_rows(rows, lambda row: (row.task, row.display_name, row.study)).values(),
        key=lambda seed_rows: (seed_rows[0].task, compute_column_mean(seed_rows, "flops") or 0),
    )
    table_rows = [
        make_table_cells(
            seed_rows[0].display_name,
            *seed_rows[0].task,
            *(format_cost(column, compute_column_mean(seed_rows, column)) for column in columns),
        )
        for seed_rows in seed_groups
    ]
    return Table(
        "Costs of cells that were not scored. FLOPs are counted for one forecast of one window.",
        ["Model", "Dataset", "Horizon", *(COLUMN_TITLES[column] for column in columns)],
        table_rows,
        name="efficiency",
        text_columns=(0, 1),
    )
