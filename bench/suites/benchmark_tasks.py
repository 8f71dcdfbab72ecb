"""Select and load the tasks of a suite that names a public benchmark."""

from bench import protocol
from bench.data.leaderboards.definitions import TaskDefinition, list_tasks
from bench.errors import UserError, make_unknown_name_error
from bench.suites.dataset_loader import LoadedDataset
from bench.suites.schema import DatasetEntry, Suite

_MAX_LISTED_COUNT = 3  # of task names and of reasons, in the note on missing tasks


def _resolve_task(
    entry: DatasetEntry, suite: Suite, tasks: dict[str, TaskDefinition]
) -> TaskDefinition:
    """Return the task that `entry` names, and refuse options that would change its protocol."""
    if entry.path is not None or entry.split or entry.fallback:
        raise UserError(
            f"{suite.benchmark} defines its own data and splits, so it takes no --data, `path`, "
            "`split` or `fallback`. Select its tasks with --datasets."
        )
    task = {name.lower(): task for name, task in tasks.items()}.get(entry.name.lower())
    if task is None:
        error = make_unknown_name_error(f"{suite.benchmark} task", entry.name, tasks)
        raise UserError(f"{error} `python -m bench list tasks` lists all {len(tasks)}.")
    options = {"--horizons": entry.horizons or suite.horizons, "--stride": (suite.stride,)}
    for option, values in options.items():
        if set(values) - {task.horizon, None}:
            raise UserError(
                f"{suite.benchmark} fixes the horizon and the stride of {task.name} at "
                f"{task.horizon}, got {option} {','.join(map(str, values))}. Remove {option}."
            )
    return task


def _join_first(values: list[str], separator: str) -> str:
    omitted_count = len(values) - _MAX_LISTED_COUNT
    suffix = f"{separator}and {omitted_count} more" if omitted_count > 0 else ""
    return separator.join(values[:_MAX_LISTED_COUNT]) + suffix


def _format_missing_note(reasons: dict[str, str], tasks: list[TaskDefinition]) -> str:
    example_path = next(task.local_path for task in tasks if task.name in reasons)
    return (
        f"No data for {len(reasons)} of {len(tasks)} tasks ({_join_first(list(reasons), ', ')}): "
        f"{_join_first(list(dict.fromkeys(reasons.values())), '; ')}. "
        f"BENCH_DATA_DIR can supply a task's file, such as {example_path}."
    )


def load_benchmark_datasets(suite: Suite) -> tuple[list[LoadedDataset], list[str]]:
    """Load the tasks that `suite.datasets` selects from `suite.benchmark`; by default, all.

    Returns:
        One entry per task, and at most one note, which covers all the tasks without data.

    Raises:
        UserError: A name is unknown, or an option contradicts a task's definition.
    """
    from bench.data.leaderboards.loader import load_tasks

    assert suite.benchmark is not None
    definitions = list_tasks(suite.benchmark)
    for name in (name for model in suite.models for name in model.set_by_dataset):
        if name not in definitions:
            raise make_unknown_name_error("task in set_by_dataset:", name, definitions)
    entries = suite.datasets or [DatasetEntry(name=name) for name in definitions]
    selected = [(entry, _resolve_task(entry, suite, definitions)) for entry in entries]
    tasks = list({task.name: task for _, task in selected}.values())
    datasets, reasons = load_tasks(tasks)
    loaded_datasets = [
        LoadedDataset(
            task.name,
            datasets.get(task.name),
            lookback=entry.lookback or suite.lookback or protocol.DEFAULT_LOOKBACK,
            horizons=(task.horizon,),
            limits_context=bool(entry.lookback or suite.lookback),
        )
        for entry, task in selected
    ]
    return loaded_datasets, [_format_missing_note(reasons, tasks)] if reasons else []
