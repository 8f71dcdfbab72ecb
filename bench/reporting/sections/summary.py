"""The first section: the best model, its margin, significance and cost, and the caveats."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bench.reporting.comparison import Comparison
from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.document import Block, Paragraph
from bench.reporting.leaderboard import build_interval_caveat, build_ranking_table
from bench.reporting.rows import (
    ReportRow,
    compute_column_mean,
    compute_mean,
    get_distinct_values,
    group_rows,
    is_cost_only,
)
from bench.text_format import (
    COLUMN_TITLES,
    format_cost,
    format_count,
    format_list,
    format_percent,
    format_score,
)

_COST_TEMPLATES = {
    "params": "has {} parameters",
    "flops": "takes {} FLOPs per forecast",
    "train_seconds": "trains in {} s",
}


def build_blocks(
    group: ComparisonGroup,
    comparison: Comparison,
    significance_text: str = "",
    ablation_blocks: Sequence[Block] = (),
) -> Iterator[Block]:
    """Build the summary of one comparison group.

    Args:
        group: The group.
        comparison: Its ranked models.
        significance_text: The result of the tests between the two best models, if they were run.
        ablation_blocks: The overview of the studies. It comes first in a suite of studies.

    Yields:
        The paragraphs and the leaderboard.
    """
    yield from ablation_blocks if group.is_study_suite else ()
    min_model_count = 2 if group.is_study_suite and ablation_blocks else 1
    if len(comparison.ranked_names) >= min_model_count:
        caveats = list(build_interval_caveat(comparison))
        yield _describe_best_model(comparison, mentions_mse=not caveats)
        yield from caveats
        if len(comparison.ranked_names) > 1:
            yield _describe_significance(comparison, significance_text)
            yield from _describe_top_pair_costs(comparison)
        if names := format_list(comparison.unranked_names):
            text = f"{names}: too few cells in common with the other models."
            yield Paragraph(text, lead="Not ranked.")
        yield build_ranking_table(comparison)
    yield from () if group.is_study_suite else ablation_blocks
    yield from _describe_cost_ranges(list(filter(is_cost_only, group.rows)))


def _describe_best_model(comparison: Comparison, mentions_mse: bool) -> Paragraph:
    names, tasks = comparison.ranked_names, comparison.common_tasks
    best_name, metric_title = names[0], COLUMN_TITLES[comparison.metric]
    best_score = comparison.compute_mean(best_name, comparison.metric) or 0.0
    scope = f"on {tasks[0]}," if len(tasks) == 1 else f"over {len(tasks)} tasks"
    text = f"Its {metric_title} {scope} is {format_score(best_score)}"
    lead = f"{best_name} is the only model ranked."
    if len(names) > 1:
        second_score = comparison.compute_mean(names[1], comparison.metric) or 0.0
        lead = f"{best_name} ranks first of {len(names)} by {metric_title}."
        if best_score == second_score:
            lead = f"{best_name} and {names[1]} tie by {metric_title}."
        elif second_score:
            direction = "below" if best_score < second_score else "above"
            text += (
                f", {format_percent(abs(best_score / second_score - 1))} {direction} that of the "
                f"second-ranked model, {names[1]} ({format_score(second_score)})"
            )
    text += "."
    if skill := comparison.compute_skill(best_name):
        text += f" Its skill relative to the seasonal naive forecast is {format_percent(skill)}."
    if mentions_mse and comparison.metric != "mse":
        mse_ranks = comparison.compute_average_ranks("mse", tasks)
        best_mse_name = min(names, key=mse_ranks.__getitem__)
        text += f" By MSE, {best_mse_name} ranks first." if best_mse_name != best_name else ""
    return Paragraph(text, lead)


def _describe_significance(comparison: Comparison, significance_text: str) -> Paragraph:
    best_name, second_name = comparison.ranked_names[:2]
    tasks = comparison.common_tasks
    task_scores = [comparison.compute_task_scores(task, comparison.metric) for task in tasks]
    win_count = sum(scores[best_name] < scores[second_name] for scores in task_scores)
    has_one_seed = comparison.common_cell_count == len(tasks)
    sentences = [
        f"{best_name} has a lower error than {second_name} in {win_count} of {len(tasks)} tasks."
        if len(tasks) > 1
        else "The comparison covers one task.",
        significance_text,
        "With one seed, the variance over seeds is unknown." * has_one_seed,
    ]
    return Paragraph(" ".join(filter(None, sentences)), lead="Significance.")


def _describe_top_pair_costs(comparison: Comparison) -> Iterator[Block]:
    sentences = []
    for name in comparison.ranked_names[:2]:
        phrases = [
            template.format(format_cost(column, cost))
            for column, template in _COST_TEMPLATES.items()
            if (cost := comparison.compute_mean(name, column)) is not None
        ]
        sentences += [f"{name} {format_list(phrases)}."] if phrases else []
    if sentences:
        yield Paragraph(" ".join(sentences), lead="Cost.")


def _describe_cost_ranges(cost_only_rows: list[ReportRow]) -> Iterator[Block]:
    """Yield the lowest and highest costs of each dataset, over the tasks that all models have."""
    for dataset, rows in group_rows(cost_only_rows, lambda row: row.task.dataset).items():
        rows_by_name_and_task = {
            name: group_rows(model_rows, lambda row: row.task)
            for name, model_rows in group_rows(rows, lambda row: row.display_name).items()
        }
        common_tasks = sorted(set.intersection(*map(set, rows_by_name_and_task.values())))
        sentences = []
        for column in ("params", "flops", "inference_seconds", "peak_memory_mb"):
            means = {
                name: compute_mean(
                    compute_column_mean(task_rows[task], column) for task in common_tasks
                )
                for name, task_rows in rows_by_name_and_task.items()
            }
            costs = sorted((cost, name) for name, cost in means.items() if cost is not None)
            extremes = [
                f"{format_cost(column, cost)} for {name}"
                for cost, name in costs[:1] + costs[1:][-1:]
            ]
            sentences += [f"{COLUMN_TITLES[column]}: {' to '.join(extremes)}."] if extremes else []
        if sentences:
            horizons = format_list(task.horizon for task in common_tasks)
            yield Paragraph(" ".join(sentences), lead=f"Costs on {dataset}, horizon {horizons}.")


def build_caveats(rows: list[ReportRow]) -> Iterator[Block]:
    """Yield a paragraph for each condition in `rows` that limits the validity of the results."""
    status_counts = Counter(row.status for row in rows)
    finished_count = status_counts.pop("finished", 0)
    if not finished_count:
        lead = "No current result." if status_counts["set aside"] else "No cell has finished."
        yield Paragraph("There is nothing to rank yet.", lead=lead)
    if status_counts:
        excluded = format_list(f"{count:,} {name}" for name, count in sorted(status_counts.items()))
        text = (
            f"The report uses {finished_count:,} of {format_count(len(rows), 'cell')}, and "
            f"excludes {excluded}. No score is imputed."
        )
        yield Paragraph(text, lead="Incomplete.")
    pretrained_rows = (row for row in rows if row.pretrained and row.trained_on_dataset != 0)
    if models := get_distinct_values(pretrained_rows, "model"):
        text = f"{format_list(models)}: pretrained on external data, possibly on the test data."
        yield Paragraph(text, lead="Pretrained.")
    generated_rows = (row for row in rows if row.data_origin == "generated")
    if datasets := get_distinct_values(generated_rows, "dataset"):
        yield Paragraph(
            f"Synthetic, not measured: {format_list(datasets)}.", lead="Generated data."
        )
    zero_rows = (row for row in rows if row.zero_channels and not row.benchmark)
    if zero_counts := {row.task.dataset: row.zero_channels or 0 for row in zero_rows}:
        channels = format_list(
            f"{format_count(count, 'channel')} of {name}" for name, count in zero_counts.items()
        )
        text = f"CRPS and NMAE omit {channels}, where every test target is zero."
        yield Paragraph(text, lead="Zero channels.")
    trained_rows = [row for row in rows if row.is_scored and row.params and not row.pretrained]
    if len(counts := get_distinct_values(trained_rows, "trials")) > 1:
        text = f"The models were tuned with different numbers of trials: {format_list(counts)}."
        yield Paragraph(text, lead="Unequal searches.")
    if "smoke" in get_distinct_values(rows, "budget"):
        text = "It verifies that the models run, but trains too briefly to compare their accuracy."
        yield Paragraph(text, lead="Smoke budget.")
