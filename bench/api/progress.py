"""The progress lines of a run, shared by the `run` command and `bench.run`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from bench.errors import UserError
from bench.result_schema.details import TrialResult

if TYPE_CHECKING:
    from bench.execution.scheduler import ProgressEvent
    from bench.suites.cell import Cell
    from bench.suites.planner import Plan


class ProgressLine(NamedTuple):
    """One line of progress output. The terminal selects its style by `level`."""

    text: str
    level: Literal["info", "heading", "warning", "error"] = "info"


def resolve_progress_callback(progress: Callable[[str], object] | None) -> Callable[[str], None]:
    """Validate the `progress` keyword of a public function.

    Args:
        progress: A callable that takes one line, or None.

    Returns:
        A function that passes a line to `progress`, or discards it if `progress` is None.

    Raises:
        UserError: `progress` is neither callable nor None.
    """
    if progress is not None and not callable(progress):
        raise UserError(f"progress must be a callable, such as print, got {progress!r}.")

    def report_line(line: str) -> None:
        if progress is not None:
            progress(line)

    return report_line


def _join_distinct(values: Iterable[object]) -> str:
    return ", ".join(dict.fromkeys(map(str, values))) or "none"


def _summarize_cells(plan: "Plan") -> dict[str, str]:
    """Return the distinct values of each cell attribute, by label."""
    cells = plan.cells
    datasets = {cell.search.dataset.name: cell.search.dataset for cell in cells}
    summary = {
        "models": _join_distinct(cell.search.model.name for cell in cells),
        "datasets": _join_distinct(
            name + " (generated)" * (dataset.origin == "generated")
            for name, dataset in sorted(datasets.items())
        ),
        "lookback": _join_distinct(cell.search.task.lookback for cell in cells),
        "horizons": _join_distinct(sorted(cell.search.task.horizon for cell in cells)),
        "seeds": _join_distinct(sorted(cell.seed for cell in cells)),
        "trials": str(max((cell.trials for cell in cells), default=0)),
        "stride": _join_distinct(sorted(cell.stride for cell in cells)),
    }
    if plan.suite.ablations:
        summary["studies"] = _join_distinct(cell.study for cell in cells if cell.study)
    return summary


def format_plan(plan: "Plan") -> Iterator[ProgressLine]:
    """Yield the notes of `plan`, a summary of its cells, and the reasons for skipped cells."""
    for note in plan.notes:
        yield ProgressLine(note, "warning")
    cell_counts = {
        "to run": len(plan.cells),
        "skipped": len(plan.skipped),
        "without their data": len(plan.unavailable),
    }
    counts_text = ", ".join(f"{count} {state}" for state, count in cell_counts.items() if count)
    yield ProgressLine(
        f"Plan for {plan.suite.name}, {plan.suite.budget} budget. Cells: {counts_text}.", "heading"
    )
    for label, values in _summarize_cells(plan).items():
        yield ProgressLine(f"  {label:9}{values}")

    skipped_horizons = defaultdict(list)
    for cell, reason in plan.skipped:
        search = cell.search
        skipped_horizons[search.model.name, search.dataset.name, reason].append(search.task.horizon)
    for (model, dataset, reason), horizons in skipped_horizons.items():
        yield ProgressLine(
            f"  skipped  {model} on {dataset} at {_join_distinct(horizons)}: {reason}"
        )


def format_start(plan: "Plan", pending_cells: Sequence["Cell"]) -> Iterator[ProgressLine]:
    """Yield the number of cells of `plan` that are not in `pending_cells`, unless it is 0."""
    if finished_count := len(plan.cells) - len(pending_cells):
        yield ProgressLine(f"{finished_count} of {len(plan.cells)} cells are already finished.")


def _format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def format_remaining_time(event: "ProgressEvent") -> str:
    """Return the estimate of the remaining time at `event`, such as `about 3 min left`."""
    return f"about {_format_duration(event.seconds_left)} left" if event.cells_left else "done"


def format_trial_state(cell: "Cell", trial: TrialResult) -> str:
    """Return the model of `cell` with the number and state of `trial`."""
    return f"{cell.search.model.name} trial {trial.number} {trial.state}"


def format_event(plan: "Plan", event: "ProgressEvent") -> Iterator[ProgressLine]:
    """Yield a line if `event` is the end of a cell or the failure of a trial."""
    result = event.result
    if isinstance(result, TrialResult):
        if result.state == "failed":
            state = format_trial_state(event.cell, result)
            yield ProgressLine(f"{state}: {result.reason}", "warning")
        return
    row, has_failed = result.row, result.row.status == "failed"
    metrics = ("mase", "quantile_loss") if row.benchmark else ("mse", "crps")
    scores = " ".join(
        f"{metric} {value:.4f}"
        for metric in metrics
        if (value := row.get_value(metric)) is not None
    )
    summary = f"FAILED: {row.reason}" if has_failed else scores or "measured"
    counter = f"[{len(plan.cells) - event.cells_left}/{len(plan.cells)}]"
    yield ProgressLine(
        f"{counter} {event.cell.label}: {summary} ({format_remaining_time(event)})",
        "error" if has_failed else "info",
    )
