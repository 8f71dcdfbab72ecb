"""The cells that a report excludes, and the commands that reproduce its results."""

import shlex
from collections.abc import Iterator

from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.document import Block, Code, Paragraph, Table, TableCell, make_table_cells
from bench.reporting.rows import ReportRow, get_distinct_values, group_rows, is_cost_only
from bench.text_format import format_count, format_list

_MAX_REASON_LENGTH = 300
_MAX_EXPANDED_ROWS = 12
_MAX_COMMANDS = 12


def build_excluded_cell_blocks(group: ComparisonGroup) -> Iterator[Block]:
    """Yield the table of failed, skipped, missing and set-aside cells, if there are any."""
    rows = [row for row in group.rows if row.status != "finished"]
    rows += [] if group.is_study_suite else _make_missing_rows(group)
    if group.benchmark:
        yield from _describe_missing_tasks([row for row in rows if row.status == "missing"])
        rows = [row for row in rows if row.status != "missing"]
    rows_by_reason = group_rows(
        rows, lambda row: (row.status, row.display_name, row.task.dataset, row.reason)
    )
    table_rows = [
        make_table_cells(
            TableCell(status, style="alert" if status == "failed" else ""),
            name,
            dataset,
            ", ".join(map(str, get_distinct_values(reason_rows, "horizon"))),
            ", ".join(map(str, get_distinct_values(reason_rows, "seed"))),
            len(reason_rows),
            reason[:_MAX_REASON_LENGTH] + "..." * (len(reason) > _MAX_REASON_LENGTH),
        )
        for (status, name, dataset, reason), reason_rows in sorted(rows_by_reason.items())
    ]
    if table_rows:
        is_collapsed = len(table_rows) > _MAX_EXPANDED_ROWS
        yield Table(
            "These cells are excluded from all means and ranks.",
            ["Status", "Model", "Dataset", "Horizons", "Seeds", "Cells", "Reason"],
            table_rows,
            text_columns=(0, 1, 2, 3, 4, 6),
            collapsed_title=format_count(len(rows), "cell") if is_collapsed else "",
        )


def _describe_missing_tasks(rows: list[ReportRow]) -> Iterator[Block]:
    """Yield one paragraph for each set of models that lack the same tasks of a benchmark."""
    rows_by_names: dict[tuple[str, ...], list[ReportRow]] = {}
    for task_rows in group_rows(rows, lambda row: row.dataset).values():
        names = tuple(get_distinct_values(task_rows, "display_name"))
        rows_by_names.setdefault(names, []).extend(task_rows)
    for names, missing_rows in rows_by_names.items():
        task_names = get_distinct_values(missing_rows, "dataset")
        lead = (
            f"{format_count(len(task_names), 'task')} with missing cells of {format_list(names)}."
        )
        text = f"{format_list(task_names, len(task_names))}."
        if reasons := get_distinct_values(missing_rows, "reason"):
            text += f" {'One of the reasons' if len(reasons) > 1 else 'Reason'}: {reasons[0]}"
        yield Paragraph(text, lead)


def _make_missing_rows(group: ComparisonGroup) -> list[ReportRow]:
    """Return a row for each task and seed that a model lacks and another model has."""
    rows = [row for row in group.rows if not row.study]
    expected_cells = {(row.task, row.seed) for row in rows if not is_cost_only(row)}
    return [
        ReportRow(
            model=model_rows[0].model,
            dataset=task.dataset,
            horizon=task.horizon,
            seed=seed,
            status="missing",
            reason="The result table has no row for this cell.",
            display_name=name,
            task=task,
            is_scored=False,
        )
        for name, model_rows in group_rows(rows, lambda row: row.display_name).items()
        for task, seed in expected_cells - {(row.task, row.seed) for row in model_rows}
    ]


def format_report_command(rows: list[ReportRow]) -> str:
    """Return the shell command that writes the full report of the rows' suite."""
    suite = min(get_distinct_values(rows, "suite"), default="NAME")
    return f"python -m bench report --suite {shlex.quote(suite)}"


def build_reproduction_blocks(rows: list[ReportRow]) -> Iterator[Block]:
    """Yield the commands that ran `rows`, followed by the report command."""
    if not rows:
        return
    commands = get_distinct_values(rows, "command")
    if not commands:
        yield Paragraph("These results do not record the commands that produced them.")
        return
    yield Paragraph("These commands run the cells again and write this report:")
    yield Code("\n".join([*commands[:_MAX_COMMANDS], format_report_command(rows)]))
    text = "Every cell's settings and command are in results.csv"
    if (omitted_count := len(commands) - _MAX_COMMANDS) > 0:
        text += f", including the {format_count(omitted_count, 'command')} not shown here"
    yield Paragraph(f"{text}.")
