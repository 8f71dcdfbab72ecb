"""The list of a public benchmark's submission files."""

from collections.abc import Iterator, Sequence

from bench.reporting.benchmarks.catalog import Benchmark, get_baseline_scores
from bench.reporting.benchmarks.submission import Submission
from bench.reporting.document import Block, Paragraph, Table, make_table_cells
from bench.text_format import format_list


def build_blocks(benchmark: Benchmark, submissions: Sequence[Submission]) -> Iterator[Block]:
    """Yield the table of one group's `submissions`, and what they still need."""
    total_task_count = len(get_baseline_scores(benchmark, "mase"))
    caption = "Each model's files hold all tasks that it finished, averaged over seeds."
    if any(submission.task_count < total_task_count for submission in submissions):
        caption += f" A complete submission has all {total_task_count} tasks."
    if benchmark.name == "gift_eval":
        caption += " Copy the directory, and fill in the empty fields of the copy's config.json."
    rows = [
        make_table_cells(
            submission.display_name,
            f"{submission.task_count} of {total_task_count}",
            f"{submission.directory}/",
            ", ".join(submission.files),
        )
        for submission in submissions
    ]
    yield Table(caption, ["Model", "Tasks", "Directory", "Files"], rows, text_columns=(0, 2, 3))
    if names := format_list(item.display_name for item in submissions if not item.has_all_metrics):
        text = (
            f"{names}: the details of some cells are absent, so only MASE and the quantile loss "
            "are filled in there. Report from the store, or from a CSV with its details file."
        )
        yield Paragraph(text, lead="Empty metrics.")
