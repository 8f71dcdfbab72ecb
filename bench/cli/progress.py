"""The progress of a run, on standard error."""

from collections.abc import Iterable
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bench.api.progress import (
    ProgressLine,
    format_event,
    format_remaining_time,
    format_start,
    format_trial_state,
)
from bench.cli.terminal import stderr_console
from bench.execution.scheduler import ProgressEvent
from bench.result_schema.details import TrialResult
from bench.suites.cell import Cell
from bench.suites.planner import Plan

_STYLE_BY_LEVEL = {"info": None, "heading": "bold", "warning": "yellow", "error": "red"}


def print_progress_lines(lines: Iterable[ProgressLine]) -> None:
    """Print each of `lines` to standard error, in the style of its level."""
    for line in lines:
        stderr_console.print(line.text, style=_STYLE_BY_LEVEL[line.level], soft_wrap=True)


class ProgressDisplay:
    """Prints the progress lines of a plan and, in a terminal, a progress bar below them."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._bar = Progress(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=stderr_console,
            transient=True,
            disable=not stderr_console.is_terminal,
        )
        self._task_id = self._bar.add_task("starting", total=len(plan.cells))

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        if stderr_console.is_terminal:
            self._bar.stop()

    def report_start(self, pending_cells: list[Cell]) -> None:
        """Show how many cells were already finished, given the `pending_cells`."""
        print_progress_lines(format_start(self._plan, pending_cells))
        self._bar.update(self._task_id, completed=len(self._plan.cells) - len(pending_cells))

    def report_event(self, event: ProgressEvent) -> None:
        """Show the end of the trial or cell in `event`."""
        print_progress_lines(format_event(self._plan, event))
        description = format_remaining_time(event)
        if isinstance(event.result, TrialResult):
            description += f"; {format_trial_state(event.cell, event.result)}"
        finished_count = len(self._plan.cells) - event.cells_left
        self._bar.update(self._task_id, completed=finished_count, description=description)
