"""Load leaderboard tasks as datasets, with their cutoffs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.data.dataset import Dataset, LeaderboardProtocol, Split
from bench.data.download import DatasetUnavailableError, list_data_directories
from bench.data.leaderboards.arrow_columns import read_shards
from bench.data.leaderboards.definitions import FevTask, GiftEvalTask, TaskDefinition
from bench.data.leaderboards.fev_layout import build_fev_panel
from bench.data.leaderboards.gift_eval_layout import build_gift_eval_panel, count_gift_eval_windows
from bench.data.leaderboards.hub_download import HubDownloader
from models.panel import Panel

_MAX_VALIDATION_HORIZON_COUNT = 5
_VALIDATION_FRACTION = 0.1  # of the median series' history, unless one horizon is longer
_MIN_TRAINING_ROW_COUNT = 2


def _make_dataset(panel: Panel, task: TaskDefinition, cutoff: int | str, count: int) -> Dataset:
    """Add `count` test windows from `cutoff`, a negative offset or a date, and the other splits."""
    if is_dated := isinstance(cutoff, str):
        test_start = int(panel.timestamps.searchsorted(pd.Timestamp(cutoff), side="right"))
        history_lengths = (test_start - panel.starts).clip(0, panel.lengths)
    else:
        test_start, history_lengths = int(panel.lengths.max()) + cutoff, panel.lengths + cutoff
    horizon_count = int(_VALIDATION_FRACTION * np.median(history_lengths) / task.horizon)
    train_end = test_start - task.horizon * min(
        max(horizon_count, 1), _MAX_VALIDATION_HORIZON_COUNT
    )
    if train_end < _MIN_TRAINING_ROW_COUNT:
        raise ValueError(f"its series are too short for the windows of {task.name}")
    return Dataset(
        **{field.name: getattr(panel, field.name) for field in fields(Panel)},
        name=task.name,
        origin="leaderboard",
        split=Split(train_end, test_start, test_start + count * task.horizon),
        alignment="calendar" if is_dated else "end",
        leaderboard=LeaderboardProtocol(task.benchmark, task.horizon, task.min_context_length),
    )


def _iter_file_datasets(table: pa.Table, tasks: Sequence[TaskDefinition]) -> Iterator[Dataset]:
    shared_panel = None  # the terms of a GIFT-Eval dataset differ only in their cutoffs
    for task in tasks:
        if isinstance(task, GiftEvalTask):
            shared_panel = shared_panel or build_gift_eval_panel(table, task)
            count = count_gift_eval_windows(task, shared_panel.lengths.min())
            yield _make_dataset(shared_panel, task, -count * task.horizon, count)
        else:
            assert isinstance(task, FevTask)
            panel = build_fev_panel(table, task)
            yield _make_dataset(panel, task, task.first_cutoff, task.window_count)


def _read_datasets(paths: Sequence[Path], tasks: Sequence[TaskDefinition]) -> list[Dataset]:
    try:
        return list(_iter_file_datasets(read_shards(paths), tasks))
    except (OSError, LookupError, ValueError, pa.ArrowException) as error:
        cause = " ".join(str(error).split())[:200]
        raise DatasetUnavailableError(f"{paths[0]} is invalid ({cause})") from error


def load_tasks(tasks: Iterable[TaskDefinition]) -> tuple[dict[str, Dataset], dict[str, str]]:
    """Load tasks from BENCH_DATA_DIR, the cache or the hub, reading each file once.

    Args:
        tasks: Tasks of one benchmark.

    Returns:
        The datasets of the tasks that have data, and the reason for each other task, by name.
    """
    tasks_by_path = defaultdict(list)
    for task in tasks:
        tasks_by_path[task.local_path].append(task)
    datasets: dict[str, Dataset] = {}
    reasons: dict[str, str] = {}
    downloader, directories = HubDownloader(), list_data_directories()
    for local_path, file_tasks in tasks_by_path.items():
        paths = [path for root in directories if (path := root / local_path).is_file()][:1]
        try:
            paths = paths or downloader.download_task_files(file_tasks[0])
            datasets |= {dataset.name: dataset for dataset in _read_datasets(paths, file_tasks)}
        except DatasetUnavailableError as error:
            reasons |= {task.name: str(error) for task in file_tasks}
    return datasets, reasons
