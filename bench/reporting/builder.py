"""Assembles the sections of a summary or a full report into a document."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

import pandas as pd

from bench.reporting.benchmarks.ranking import BenchmarkRanking
from bench.reporting.benchmarks.submission import Submission, build_submissions
from bench.reporting.comparison import Comparison
from bench.reporting.comparison_groups import ComparisonGroup, split_comparison_groups
from bench.reporting.details_reader import DetailsReader
from bench.reporting.document import Block, Document, Figure, Heading, Paragraph, Section
from bench.reporting.rows import ReportRow, get_distinct_values
from bench.reporting.sections import (
    accuracy,
    benchmark,
    costs,
    provenance,
    studies,
    submissions,
    summary,
)
from bench.reporting.study import collect_studies
from bench.text_format import format_count, format_list

type BlocksByTitle = Mapping[str, Iterable[Block]]  # one group's blocks, by section title

SUMMARY_TITLE = "Summary"
# Limits the page size when a store holds many budgets and lookbacks.
MAX_GROUPS_WITH_EXAMPLES = 4


def build_summary_document(table: pd.DataFrame, outdated_note: str = "") -> Document:
    """Build the sections that need only the result table, without matplotlib or SciPy.

    Args:
        table: The result table.
        outdated_note: A sentence that names the files left from earlier results, if there are any.

    Returns:
        The document, which has tables but no figures or significance tests.
    """
    groups = split_comparison_groups(table)
    document = _assemble_document(groups, [_build_summary_blocks(group) for group in groups])
    command = provenance.format_report_command(_collect_rows(groups))
    blocks = document.sections[0].blocks
    has_benchmark = any(group.benchmark for group in groups)
    additions = "submission files" if has_benchmark else "significance tests"
    text = f"{command} adds the figures and {additions}."
    blocks.append(Paragraph(text, lead="Tables only."))
    if outdated_note:
        text = f"{outdated_note} To refresh them, run {command}"
        blocks.insert(0, Paragraph(text, lead="Outdated files."))
    return document


def build_report_document(table: pd.DataFrame, details_reader: DetailsReader) -> Document:
    """Build the full report.

    Args:
        table: The result table.
        details_reader: The cells' details. It records which of them the report uses.

    Returns:
        The document, with tables, significance tests, figures and submission files.
    """
    groups = split_comparison_groups(table)
    all_submissions = list(build_submissions(groups, details_reader))
    group_blocks = [
        _build_benchmark_report_blocks(
            group, details_reader, index < MAX_GROUPS_WITH_EXAMPLES, all_submissions
        )
        if group.benchmark
        else _build_report_blocks(group, details_reader, index < MAX_GROUPS_WITH_EXAMPLES)
        for index, group in enumerate(groups)
    ]
    document = _assemble_document(groups, group_blocks)
    if len(groups) > MAX_GROUPS_WITH_EXAMPLES:
        text = f"Only the {MAX_GROUPS_WITH_EXAMPLES} largest groups show forecasts and searches."
        document.sections[0].blocks.append(Paragraph(text))
    attachments = {
        f"{submission.directory}/{name}": content
        for submission in all_submissions
        for name, content in submission.files.items()
    }
    return replace(document, attachments=attachments)


def _build_summary_blocks(group: ComparisonGroup) -> BlocksByTitle:
    comparison = Comparison(group)
    if group.benchmark and comparison.ranked_names:
        ranking = BenchmarkRanking(group.benchmark, comparison.common_rows)
        return _build_benchmark_tables(group, comparison, ranking)
    return {
        SUMMARY_TITLE: summary.build_blocks(group, comparison),
        "Accuracy": accuracy.build_blocks(comparison),
        "Costs": costs.build_blocks(group, comparison),
        "Studies": studies.build_blocks(group),
    }


def _build_benchmark_tables(
    group: ComparisonGroup,
    comparison: Comparison,
    ranking: BenchmarkRanking,
    figure: Figure | None = None,
) -> BlocksByTitle:
    return {
        SUMMARY_TITLE: benchmark.build_summary_blocks(ranking, comparison, figure),
        "Scores by task": benchmark.build_task_tables(ranking, comparison),
        "All entries": benchmark.build_full_standings(ranking),
        "Costs": costs.build_blocks(group, comparison),
    }


def _build_benchmark_report_blocks(
    group: ComparisonGroup,
    details_reader: DetailsReader,
    include_examples: bool,
    all_submissions: Sequence[Submission],
) -> BlocksByTitle:
    """Build a public benchmark's sections. Its tasks have too few windows for pairwise tests."""
    # These modules import matplotlib, which a summary must not load.
    from bench.reporting.figures.standings import plot_standings
    from bench.reporting.sections import calibration, interpretation, search, tradeoffs

    comparison = Comparison(group)
    if group.benchmark is None or not comparison.ranked_names:
        return _build_summary_blocks(group)
    ranking = BenchmarkRanking(group.benchmark, comparison.common_rows)
    figure = Figure("standings", benchmark.format_figure_caption(ranking), plot_standings(ranking))
    blocks = _build_benchmark_tables(group, comparison, ranking, figure)
    errors = {
        name: standing.relative_score.value
        for name, standing in ranking.get_model_standings(comparison.metric).items()
    }
    pareto_blocks = tradeoffs.build_pareto_figure(comparison, errors, "relative quantile loss")
    example_rows = interpretation.select_example_rows(group, comparison) if include_examples else []
    return {
        **blocks,
        "Costs": [*blocks["Costs"], *(pareto_blocks if len(errors) > 2 else ())],
        "Calibration": calibration.build_blocks(comparison, details_reader),
        "Forecasts": interpretation.build_blocks(example_rows, details_reader),
        "Hyperparameter search": search.build_blocks(example_rows, details_reader),
        "Submission files": submissions.build_blocks(
            group.benchmark, [item for item in all_submissions if item.group is group]
        ),
    }


def _build_report_blocks(
    group: ComparisonGroup, details_reader: DetailsReader, include_examples: bool
) -> BlocksByTitle:
    # These modules import matplotlib or SciPy, which a summary must not load.
    from bench.reporting.pairwise_tests import compute_variant_effects, run_pairwise_tests
    from bench.reporting.sections import (
        ablations,
        calibration,
        interpretation,
        search,
        significance,
        tradeoffs,
    )

    comparison = Comparison(group)
    test_results = run_pairwise_tests(comparison, details_reader)
    study_effects = [
        (study, compute_variant_effects(study, details_reader)) for study in collect_studies(group)
    ]
    example_rows = interpretation.select_example_rows(group, comparison) if include_examples else []
    return {
        SUMMARY_TITLE: summary.build_blocks(
            group,
            comparison,
            significance.describe_top_pair_tests(comparison, test_results),
            list(ablations.build_overview_blocks(study_effects)),
        ),
        # A key keeps the position of its first occurrence, so this moves the section up.
        **({"Studies": []} if group.is_study_suite else {}),
        "Accuracy": accuracy.build_blocks(comparison),
        "Significance": significance.build_blocks(comparison, test_results),
        "Calibration": calibration.build_blocks(comparison, details_reader),
        "Costs": [
            *costs.build_blocks(group, comparison),
            *tradeoffs.build_cost_figures(group, comparison),
        ],
        "Error by step": (
            tradeoffs.build_step_error_figures(comparison, details_reader)
            if include_examples
            else []
        ),
        "Studies": ablations.build_blocks(study_effects, details_reader),
        "Forecasts": interpretation.build_blocks(example_rows, details_reader),
        "Hyperparameter search": search.build_blocks(example_rows, details_reader),
    }


def _collect_rows(groups: Sequence[ComparisonGroup]) -> list[ReportRow]:
    return [row for group in groups for row in group.rows]


def _assemble_document(
    groups: Sequence[ComparisonGroup], group_blocks: Sequence[BlocksByTitle]
) -> Document:
    """Merge the groups' blocks by section, under a heading per group if there are several."""
    sections: dict[str, list[Block]] = {SUMMARY_TITLE: []}
    if len(groups) > 1:
        text = f"These results form {len(groups)} groups, which are never ranked together."
        sections[SUMMARY_TITLE].append(Paragraph(text))
    for group, blocks_by_title in zip(groups, group_blocks, strict=True):
        excluded = {"Excluded cells": provenance.build_excluded_cell_blocks(group)}
        for title, content in {**blocks_by_title, **excluded}.items():
            blocks = list(content)
            heading = [Heading(f"Results of the {group.title}")] * (len(groups) > 1)
            sections.setdefault(title, []).extend([*heading, *blocks] if blocks else [])
    rows = _collect_rows(groups)
    caveats = list(summary.build_caveats(rows))
    summary_blocks = sections[SUMMARY_TITLE]
    # On a benchmark, they precede the figure and the tables, which fill more than a screen.
    index = len(summary_blocks)
    if len(groups) == 1 and groups[0].benchmark:
        index = len(list(takewhile(lambda block: isinstance(block, Paragraph), summary_blocks)))
    summary_blocks[index:index] = caveats
    sections["Reproduction"] = list(provenance.build_reproduction_blocks(rows))

    counts = {
        name: len(get_distinct_values(rows, name)) for name in ("model", "dataset", "horizon")
    }
    counts["cell"] = len(rows)
    if groups and all(group.benchmark for group in groups):
        counts = {"model": counts["model"], "scored cell": sum(row.is_scored for row in rows)}
    subtitle_parts = [format_count(count, noun) for noun, count in counts.items()]
    if len(groups) == 1:
        subtitle_parts.append(groups[0].title)
    suite_names = format_list(get_distinct_values(rows, "suite"))
    return Document(
        title=f"DecoBench: {suite_names}" if suite_names else "DecoBench",
        subtitle=", ".join(subtitle_parts),
        sections=[Section(title, blocks) for title, blocks in sections.items() if blocks],
    )
