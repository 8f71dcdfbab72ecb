"""The significance of differences between models, within tasks and across datasets."""

from collections.abc import Iterator

import numpy as np

from bench.reporting.comparison import Comparison, compute_ranks
from bench.reporting.document import Block, Figure, Paragraph, Table, TableCell, make_table_cells
from bench.reporting.figures.rankings import plot_ranks, plot_win_counts
from bench.reporting.pairwise_tests import AdjustedTestResult, PairwiseResults
from bench.reporting.significance import (
    SIGNIFICANCE_LEVEL,
    ErrorDifference,
    compute_critical_rank_difference,
)
from bench.text_format import (
    COLUMN_TITLES,
    STANDARDIZED_METRIC_TITLES,
    format_count,
    format_interval,
    format_list,
    format_p_value,
    format_percent,
)


def describe_top_pair_tests(comparison: Comparison, test_results: PairwiseResults) -> str:
    """Describe the tests between the two best models, or return "" if fewer are ranked."""
    if not test_results:
        return ""
    best_name, second_name = comparison.ranked_names[:2]
    results = [task_results[best_name, second_name] for task_results in test_results.values()]
    differences = [
        result.difference for result in results if isinstance(result.difference, ErrorDifference)
    ]
    if not differences:
        reasons = sorted({str(result.difference) for result in results})
        return f"Significance was not tested: {format_list(reasons)}."
    subject = f"The difference in {STANDARDIZED_METRIC_TITLES[comparison.metric]}"
    untested_count = len(results) - len(differences)
    suffix = f" {format_count(untested_count, 'task')} could not be tested." * (untested_count > 0)
    unadjusted_signs = [
        1 if difference.mean > 0 else -1
        for difference in differences
        if difference.p_value < SIGNIFICANCE_LEVEL
    ]
    if not unadjusted_signs:
        return f"{subject} is not significant{' in any task' * (len(differences) > 1)}.{suffix}"
    adjusted_signs = [result.sign for result in results if result.sign]
    winners = _describe_winners(comparison, unadjusted_signs, len(results))
    text = f"{subject} is significant {winners}"
    if len(comparison.ranked_names) > 2:
        correction = "after correcting for all pairs of models"
        if adjusted_signs == unadjusted_signs:
            text += f", also {correction}"
        elif adjusted_signs:
            text += f"; {correction}, {_describe_winners(comparison, adjusted_signs, len(results))}"
        else:
            text += f", but not {correction}"
    return f"{text}.{suffix}"


def _describe_winners(comparison: Comparison, signs: list[int], task_count: int) -> str:
    return format_list(
        f"in favour of {name}" + f" in {format_count(signs.count(sign), 'task')}" * (task_count > 1)
        for name, sign in zip(comparison.ranked_names, (-1, 1), strict=False)
        if sign in signs
    )


def build_blocks(comparison: Comparison, test_results: PairwiseResults) -> Iterator[Block]:
    """Yield the best model's tests, the pairwise win counts and the ranks across datasets."""
    results = [result for task_results in test_results.values() for result in task_results.values()]
    if any(isinstance(result.difference, ErrorDifference) for result in results):
        yield Paragraph(
            "Each pair of models is compared by a Diebold-Mariano test of "
            f"{STANDARDIZED_METRIC_TITLES[comparison.metric]} at the 5% level. The variance "
            "accounts for overlapping windows and for the seeds. Corrected p-values also apply "
            "Holm's correction, over all pairs of the task, to the variance over windows. Long "
            "horizons leave few independent windows, so only large differences are significant "
            "there."
        )
        yield _build_best_model_table(comparison, test_results)
        if len(comparison.ranked_names) > 2:
            yield _build_win_count_figure(comparison.ranked_names, test_results)
    elif results:
        yield Paragraph(describe_top_pair_tests(comparison, test_results))
    yield from _build_rank_figure(comparison)


def _build_best_model_table(comparison: Comparison, test_results: PairwiseResults) -> Table:
    best_name, *other_names = comparison.ranked_names
    table_rows = []
    for task, task_results in test_results.items():
        signs = {name: task_results[best_name, name].sign for name in other_names}
        better_names = [name for name, sign in signs.items() if sign > 0]
        table_rows.append(
            make_table_cells(
                *task,
                *_build_test_cells(task_results[best_name, other_names[0]]),
                f"{sum(sign < 0 for sign in signs.values())} of {len(signs)}",
                format_list(better_names, max_items=4) or "none",
            )
        )
    header = [
        "Dataset", "Horizon", "Change", "95% interval", "Df", "p", "Corrected p", "Better than",
        "Worse than",
    ]  # fmt: skip
    return Table(
        f"{best_name} against {other_names[0]}: a negative change in "
        f"{STANDARDIZED_METRIC_TITLES[comparison.metric]} favours {best_name}. Df is the degrees "
        f"of freedom of the test period. The last two columns compare {best_name} with every "
        "other model, after correction.",
        header,
        table_rows,
        name="significance",
        text_columns=(0, 8),
    )


def _build_test_cells(result: AdjustedTestResult) -> list[TableCell]:
    difference = result.difference
    if isinstance(difference, str):
        return make_table_cells("", TableCell(difference, style="muted"), "", "", "")
    return make_table_cells(
        format_percent(difference.relative_change, "+"),
        format_interval(*difference.relative_interval),
        difference.window_degrees_of_freedom,
        format_p_value(difference.p_value),
        format_p_value(result.adjusted_p_value),
    )


def _build_win_count_figure(names: list[str], test_results: PairwiseResults) -> Figure:
    win_counts = np.zeros((len(names), len(names)), dtype=int)
    for task_results in test_results.values():
        for pair, result in task_results.items():
            if result.sign:
                winner, loser = pair if result.sign < 0 else pair[::-1]
                win_counts[names.index(winner), names.index(loser)] += 1
    caption = (
        f"The number of tasks, out of {len(test_results)}, in which the row's model is "
        "significantly better than the column's, after correction."
    )
    return Figure("wins", caption, plot_win_counts(names, win_counts, len(test_results)))


def _build_rank_figure(comparison: Comparison) -> Iterator[Block]:
    """Yield one ranking per dataset, because a dataset's horizons share their test rows."""
    datasets = sorted({task.dataset for task in comparison.common_tasks})
    names = comparison.ranked_names
    if len(datasets) < 2 or len(names) < 2:
        return
    dataset_ranks = []
    for dataset in datasets:
        tasks = [task for task in comparison.common_tasks if task.dataset == dataset]
        average_ranks = comparison.compute_average_ranks(comparison.metric, tasks)
        dataset_ranks.append(compute_ranks(average_ranks))
    ranks_by_name = {name: [ranks[name] for ranks in dataset_ranks] for name in names}
    critical_difference = compute_critical_rank_difference(len(names), len(datasets))
    caption = (
        f"Ranks by {COLUMN_TITLES[comparison.metric]} across {len(datasets)} datasets, each "
        f"counted once. Average ranks more than {critical_difference:.1f} apart differ at the 5% "
        "level by Nemenyi's test, which assumes that the datasets are independent."
    )
    yield Figure("ranks", caption, plot_ranks(ranks_by_name, critical_difference))
