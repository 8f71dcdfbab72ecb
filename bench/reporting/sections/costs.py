"""The cost tables, and the conditions under which the costs were measured."""

from collections.abc import Iterator

from bench.reporting.comparison import Comparison
from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.document import Block, Paragraph, Table, make_table_cells
from bench.reporting.leaderboard import build_cost_only_table
from bench.reporting.rows import ReportRow, get_distinct_values, group_rows, is_cost_only
from bench.text_format import COLUMN_TITLES, format_cost, format_count, format_list

_TABLE_COLUMNS = (
    "params", "flops", "search_seconds", "train_seconds", "epoch_seconds", "inference_seconds",
    "peak_memory_mb", "train_memory_mb", "inference_memory_mb", "gpu_memory_mb", "checkpoint_mb",
)  # fmt: skip


def build_blocks(group: ComparisonGroup, comparison: Comparison) -> Iterator[Block]:
    """Yield the costs of the ranked models and of the cost-only cells, with their footnotes."""
    cost_only_rows = list(filter(is_cost_only, group.rows))
    names = comparison.ranked_names
    rows = cost_only_rows + [row for name in names for row in comparison.get_common_rows(name)]
    yield from _build_hardware_note(rows)
    means = {column: comparison.compute_means_by_name(column) for column in _TABLE_COLUMNS}
    if columns := [column for column in means if set(means[column].values()) - {None}]:
        yield Table(
            "Mean costs over the ranked cells. FLOPs are counted for one forecast of one window, "
            "with all channels and samples. Inference is the time to forecast the test windows.",
            ["Model", *(COLUMN_TITLES[column] for column in columns)],
            [
                make_table_cells(
                    name, *(format_cost(column, means[column][name]) for column in columns)
                )
                for name in names
            ],
            name="costs",
        )
    if cost_only_rows:
        cost_only_columns = tuple(name for name in _TABLE_COLUMNS if name != "search_seconds")
        yield build_cost_only_table(cost_only_rows, cost_only_columns)
    yield from _build_footnotes(rows)


def _build_hardware_note(rows: list[ReportRow]) -> Iterator[Block]:
    setups = {
        (row.hardware, row.device, row.threads, row.jobs)
        for row in rows
        if row.hardware and row.threads and row.jobs
    }
    descriptions = [
        f"{hardware} ({device}, {format_count(thread_count, 'thread')}, "
        f"{format_count(job_count, 'cell')} at a time)"
        for hardware, device, thread_count, job_count in sorted(setups)
    ]
    if descriptions:
        text = f"Times and memory were measured on {format_list(descriptions)}."
        if len(descriptions) > 1:
            text += " These conditions differ, so the times are only approximately comparable."
        yield Paragraph(text)


def _build_footnotes(rows: list[ReportRow]) -> Iterator[Block]:
    sampler_texts, operator_rows = [], []
    for name, model_rows in group_rows(rows, lambda row: row.display_name).items():
        if samplers := get_distinct_values(model_rows, "sampler"):
            sampler_texts.append(f"{name}: {format_list(samplers)}")
        if operators := get_distinct_values(model_rows, "uncounted_ops"):
            operator_rows.append(make_table_cells(name, "; ".join(operators)))
    if sampler_texts:
        yield Paragraph("; ".join(sampler_texts) + ".", lead="Samplers and solvers.")
    if operator_rows:
        yield Table(
            "The FLOP counts of these models omit the listed operators.",
            ["Model", "Operators"],
            operator_rows,
            text_columns=(0, 1),
            collapsed_title="Operators whose FLOPs are not counted",
        )
