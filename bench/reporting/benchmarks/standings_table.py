"""The tables of standings and their notes, for the terminal and the report."""

from collections.abc import Iterator, Sequence

from bench.reporting.benchmarks.aggregation import Estimate
from bench.reporting.benchmarks.catalog import METRICS
from bench.reporting.benchmarks.ranking import BenchmarkRanking, Entry, Standing
from bench.reporting.comparison import Comparison
from bench.reporting.document import Paragraph, Table, TableCell, make_table_cells
from bench.reporting.rows import Task, get_distinct_values, group_rows
from bench.text_format import format_count, format_list, format_percent, format_score

_TOP_ENTRY_COUNT = 3


def format_task_coverage(ranking: BenchmarkRanking) -> str:
    """Format the ranked tasks as a part of the benchmark: "31 of 97 GIFT-Eval tasks"."""
    task_count = len(ranking.task_names)
    return f"{task_count} of {ranking.total_task_count} {ranking.benchmark.title} tasks"


def select_main_standings(ranking: BenchmarkRanking, metric: str) -> list[Standing]:
    """Return the run's models and the published entries that serve as their references.

    Those are the best three, the best that was not trained on the test data, the best of each
    model type, and the seasonal naive baseline.
    """
    published = [item.entry for item in ranking.standings[metric] if item.entry.is_published]
    names = {ranking.benchmark.baseline_name}
    names.update(entry.name for entry in published[:_TOP_ENTRY_COUNT])
    best_names_by_type = {
        entry.model_type: entry.name
        for entry in reversed(published)
        if not entry.trained_task_count
    }
    names.update(best_names_by_type.values())
    return [
        standing
        for standing in ranking.standings[metric]
        if not standing.entry.is_published or standing.entry.name in names
    ]


def build_standings_table(
    ranking: BenchmarkRanking, metric: str, standings: Sequence[Standing], caption: str = ""
) -> Table:
    """Build a table of `standings` by `metric`. Intervals are omitted for a single task."""

    def make_estimate_cell(estimate: Estimate) -> TableCell:
        value, lower, upper = (format_percent(round(item, 3) + 0.0) for item in estimate)
        interval = f"{lower.rstrip('%')} to {upper.rstrip('%')}"
        return TableCell(value, note=interval * (len(ranking.task_names) > 1))

    rows = [
        make_table_cells(
            standing.rank,
            TableCell(standing.entry.name, style="" if standing.entry.is_published else "best"),
            format_score(standing.relative_score.value),
            make_estimate_cell(standing.skill_score),
            make_estimate_cell(standing.win_rate),
            _describe_entry(standing.entry, metric, len(ranking.task_names)),
        )
        for standing in standings
    ]
    header = ["Rank", "Model", "Relative", "Skill", "Win rate", "Source"]
    return Table(caption, header, rows, text_columns=(1, 5))


def _describe_entry(entry: Entry, metric: str, task_count: int) -> str:
    labels = ["published" if entry.is_published else "this run", entry.model_type]
    if entry.trained_task_count:
        scope = f" in {entry.trained_task_count} of {task_count} tasks"
        labels.append("trained on test data" + scope * (entry.trained_task_count < task_count))
    elif entry.has_unknown_training_data:
        labels.append("training data unknown")
    if entry.is_point_model and metric == "quantile_loss":
        labels.append("point forecast")
    return ", ".join(filter(None, labels))


def build_ranking_notes(ranking: BenchmarkRanking, comparison: Comparison) -> Iterator[Paragraph]:
    """Yield what the ranking covers, and each condition that limits it."""
    text = (
        f"{len(ranking.published_entries)} published entries and "
        f"{format_count(len(ranking.model_entries), 'model')} of this run are ranked on the same "
        f"tasks. Published scores are their authors' figures, from {ranking.benchmark.source}."
    )
    if len(ranking.task_names) < ranking.total_task_count:
        text += " Ranks on a subset of the tasks are not those of the full leaderboard."
    if names := format_list(ranking.incomplete_names):
        text += f" Published without one of these tasks, and not ranked: {names}."
    yield Paragraph(text, lead=f"{format_task_coverage(ranking)}.")
    if sentences := list(_describe_omitted_tasks(comparison)):
        text = " ".join([*sentences, "No score is imputed."])
        yield Paragraph(text, lead="Tasks left out of the ranking.")
    for name in comparison.unranked_names:
        yield Paragraph(_describe_separate_ranking(name, comparison), lead=f"{name}.")
    if names := format_list(entry.name for entry in ranking.model_entries if entry.is_point_model):
        text = (
            f"{names}: every quantile equals the point forecast, so the quantile loss is a scaled "
            "absolute error, which favors the entries with intervals. Compare by MASE, or add "
            "intervals with --calibrated."
        )
        yield Paragraph(text, lead="Point forecasts.")


def _describe_omitted_tasks(comparison: Comparison) -> Iterator[str]:
    """Yield why each ranked model lacks the tasks that failed or that another one finished."""
    attempted_tasks = {
        row.task
        for row in comparison.rows
        if row.display_name in comparison.ranked_names and row.status != "missing"
    }
    for name in comparison.ranked_names:
        task_names_by_status: dict[str, list[str]] = {}
        for task in sorted(attempted_tasks):
            if not comparison.get_scored_rows(name, task):
                status = get_unscored_status(comparison, name, task)
                task_names_by_status.setdefault(status, []).append(task.dataset)
        for status, task_names in task_names_by_status.items():
            yield f"{name}, {status}: {format_list(task_names, 4)}."


def get_unscored_status(comparison: Comparison, name: str, task: Task) -> str:
    """Return the status of a task on which model `name` has no scored row."""
    rows = comparison.rows_by_name_and_task.get((name, task), [])
    return min(get_distinct_values(rows, "status"), default="missing")


def _describe_separate_ranking(name: str, comparison: Comparison) -> str:
    rows = [row for row in comparison.rows if row.display_name == name]
    scored_rows = group_rows((row for row in rows if row.is_scored), lambda row: row.task)
    if not scored_rows or comparison.benchmark is None:
        return f"Not ranked: its cells are {format_list(get_distinct_values(rows, 'status'))}."
    ranking = BenchmarkRanking(comparison.benchmark, {name: scored_rows})
    return (
        "It has too few tasks in common with the other models. On its own "
        f"{format_task_coverage(ranking)}, it ranks {format_ranks(ranking, name)}."
    )


def format_ranks(ranking: BenchmarkRanking, name: str) -> str:
    """Format the ranks of the run's model `name` by each metric."""
    return " and ".join(
        f"{ranking.get_model_standings(metric)[name].rank} of {ranking.entry_count} by "
        f"{ranking.benchmark.get_metric_title(metric)}"
        for metric in METRICS
    )
