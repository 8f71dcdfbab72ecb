"""Score tables by dataset and horizon, with published scores under each model's row."""

from collections.abc import Iterator
from dataclasses import replace

from bench.reporting.comparison import Comparison
from bench.reporting.document import Block, Heading, Paragraph, Table, TableCell, make_table_cells
from bench.reporting.leaderboard import ACCURACY_METRICS, make_score_cell
from bench.reporting.reference_scores import ReferenceSource, get_reference_scores
from bench.reporting.rows import (
    ReportRow,
    Task,
    compute_column_mean,
    compute_standard_error,
    get_distinct_values,
    group_rows,
)
from bench.text_format import COLUMN_TITLES, format_list, format_score, format_standard_error

_METRIC_PAIRS = (ACCURACY_METRICS[:2], ACCURACY_METRICS[2:])
_WINDOW_METRICS = ("crps_window", "nmae_window")
_MAX_HORIZONS_PER_TABLE = 4


def build_blocks(comparison: Comparison) -> Iterator[Block]:
    """Yield a heading and the score tables of each dataset that has a scored row."""
    if not comparison.ranked_names:
        return
    yield Paragraph(
        "Lower is better. MSE and MAE measure the point forecast on the standardised scale. CRPS "
        "and NMAE are computed in original units and normalised per channel. The CRPS of a point "
        "forecast equals its NMAE."
    )
    rows_by_dataset = group_rows(comparison.rows, lambda row: row.task.dataset)
    for dataset, dataset_rows in sorted(rows_by_dataset.items()):
        if not any(row.is_scored for row in dataset_rows):
            continue
        yield Heading(dataset)
        dataset_tasks = [task for task in comparison.tasks if task.dataset == dataset]
        for start in range(0, len(dataset_tasks), _MAX_HORIZONS_PER_TABLE):
            tasks = dataset_tasks[start : start + _MAX_HORIZONS_PER_TABLE]
            rows = [row for row in dataset_rows if row.task in tasks]
            if not any(row.is_scored for row in rows):
                continue
            for metrics in [ACCURACY_METRICS] if len(tasks) <= 2 else _METRIC_PAIRS:
                yield _build_score_table(comparison, tasks, metrics)
            if any(get_reference_scores(row, _WINDOW_METRICS) for row in rows):
                table = _build_score_table(comparison, tasks, _WINDOW_METRICS)
                title = "Scores normalised per window, as in ProbTS and K2VAE"
                yield replace(table, collapsed_title=title)


def make_mean_score_cell(
    rows: list[ReportRow], metric: str, expected_seed_count: int, column_scores: list[float | None]
) -> TableCell:
    """Format the mean and standard error over the seeds of one model and task.

    Args:
        rows: One row per seed, scored or not.
        metric: The result column.
        expected_seed_count: The cell gets a note if fewer rows than this are scored.
        column_scores: All means of the table column, to highlight the best two.

    Returns:
        The table cell. It shows the status if no row is scored.
    """
    scored_rows = [row for row in rows if row.is_scored]
    if not scored_rows:
        status = min(get_distinct_values(rows, "status"), default="missing")
        return TableCell(status, style="alert" if status == "failed" else "muted")
    standard_error = compute_standard_error([row.get_value(metric) for row in scored_rows])
    seed_count = len(scored_rows)
    return replace(
        make_score_cell(compute_column_mean(scored_rows, metric), column_scores),
        uncertainty=format_standard_error(standard_error),
        note=f"{seed_count}/{expected_seed_count} seeds" * (seed_count < expected_seed_count),
    )


def _build_score_table(
    comparison: Comparison, tasks: list[Task], metrics: tuple[str, ...]
) -> Table:
    columns = [(task, metric) for task in tasks for metric in metrics]
    cells_by_column = [_build_score_column(comparison, task, metric) for task, metric in columns]
    table_rows, all_scored_rows = [], []
    sources: list[ReferenceSource] = []
    for name in comparison.names:
        table_rows.append(make_table_cells(name, *(cells[name] for cells in cells_by_column)))
        scored_rows = [row for task in tasks for row in comparison.get_scored_rows(name, task)]
        all_scored_rows += scored_rows
        for source, scores in _group_reference_scores(scored_rows, metrics).items():
            if source not in sources:
                sources.append(source)
            title = f"published [{sources.index(source) + 1}]"
            title += f", {source.caveat}" if source.caveat else ""
            texts = [format_score(scores[column]) if column in scores else "" for column in columns]
            table_rows.append([TableCell(text, style="muted") for text in (title, *texts)])
    strides = format_list(get_distinct_values(all_scored_rows, "stride"))
    caption = f"{tasks[0].dataset}, test windows at stride {strides}."
    has_multiple_seeds = any(len(comparison.seeds_by_task[task]) > 1 for task in tasks)
    caption += " Mean ± standard error over seeds." if has_multiple_seeds else " One seed."
    caption += " Best in bold, second underlined."
    if sources:
        citations = (f"[{number}] {source.title}" for number, source in enumerate(sources, 1))
        caption += (
            " Published scores refer to the model above them, use the authors' training budgets, "
            f"and are not ranked: {'; '.join(citations)}."
        )
    return Table(
        caption,
        ["Model", *(COLUMN_TITLES[metric] for _, metric in columns)],
        table_rows,
        name=f"scores {tasks[0].dataset} {metrics[0] if len(metrics) == 2 else ''}",
        column_groups=[("", 1), *((f"Horizon {task.horizon}", len(metrics)) for task in tasks)],
    )


def _build_score_column(comparison: Comparison, task: Task, metric: str) -> dict[str, TableCell]:
    column_scores = [
        compute_column_mean(comparison.get_scored_rows(name, task), metric)
        for name in comparison.names
    ]
    seed_count = len(comparison.seeds_by_task[task])
    cells = dict.fromkeys(comparison.names, TableCell(""))
    for name in comparison.names:
        rows = comparison.rows_by_name_and_task.get((name, task), [])
        if rows or comparison.expects_full_grid:
            cells[name] = make_mean_score_cell(rows, metric, seed_count, column_scores)
    return cells


def _group_reference_scores(
    rows: list[ReportRow], metrics: tuple[str, ...]
) -> dict[ReferenceSource, dict[tuple[Task, str], float]]:
    scores_by_source: dict[ReferenceSource, dict[tuple[Task, str], float]] = {}
    for row in rows:
        for source, metric, value in get_reference_scores(row, metrics):
            scores_by_source.setdefault(source, {})[row.task, metric] = value
    return scores_by_source
