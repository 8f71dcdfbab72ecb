import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bench.data.leaderboards.definitions import BENCHMARK_NAMES, list_tasks
from bench.data.leaderboards.loader import load_tasks
from bench.data.window_loader import WindowLoader, make_task
from bench.evaluation.leaderboard_metrics import LeaderboardAccumulator
from tests.leaderboards.helpers import (
    load_task,
    make_fev_table,
    make_gift_eval_table,
    write_task_file,
)

GIFT_EVAL_TASKS, FEV_TASKS = list_tasks("gift_eval"), list_tasks("fev_bench")


def test_benchmarks_have_their_published_task_counts():
    assert [len(list_tasks(name)) for name in BENCHMARK_NAMES] == [97, 100, 27]


@pytest.mark.parametrize(
    ("name", "min_length", "expected_count"),
    [("saugeen/D/short", 300, 1), ("saugeen/D/short", 301, 2), ("saugeen/D/short", 7000, 20),
     ("m4_daily/D/short", 700, 1)],
)  # fmt: skip
def test_gift_eval_window_count_follows_shortest_series(
    task_directory, name, min_length, expected_count
):
    task = GIFT_EVAL_TASKS[name]
    write_task_file(task_directory, task, make_gift_eval_table([range(8000), range(min_length)]))
    dataset = load_task(task)
    assert dataset.split.test - dataset.split.validation == expected_count * task.horizon
    test_row_counts = dataset.lengths - dataset.count_rows_before(dataset.split.validation)
    assert test_row_counts.tolist() == [expected_count * task.horizon] * 2


@pytest.mark.parametrize(
    "frequency", ["10S", "5T", "H", "D", "W-THU", "M", "Q-DEC", "A-DEC", "15min", "h"]
)
def test_gift_eval_timestamps_lie_in_each_series_periods(task_directory, frequency):
    starts = (
        ["2020-01-01 12:00", "2020-01-03"]
        if frequency[0].isdigit()
        else ["1750-05-04 12:00", "1751-01-01"]
    )
    task = GIFT_EVAL_TASKS["m4_yearly/A/short"]
    table = make_gift_eval_table([range(600), range(40)], frequency, starts)
    write_task_file(task_directory, task, table)
    dataset = load_task(task)
    alias = {"10S": "10s", "5T": "5min", "H": "h", "A-DEC": "Y-DEC"}.get(frequency, frequency)
    for start, position, length in zip(starts, dataset.starts, dataset.lengths, strict=True):
        periods = dataset.timestamps[position : position + length].to_period(alias)
        assert periods.equals(pd.period_range(start, periods=length, freq=alias))
    WindowLoader(dataset, make_task(dataset, 96, 6))


def test_placeholder_dates_become_an_integer_index(task_directory):
    task = GIFT_EVAL_TASKS["m4_yearly/A/short"]
    table = make_gift_eval_table([range(30), range(20)], "A-DEC", ["0001-01-01", "1990-01-01"])
    write_task_file(task_directory, task, table)
    dataset = load_task(task)
    assert (dataset.frequency, dataset.timestamps.tolist()) == ("", list(range(30)))
    WindowLoader(dataset, make_task(dataset, 96, 6))


def test_gift_eval_terms_share_variates_and_past_covariates(task_directory):
    tasks = [GIFT_EVAL_TASKS[f"bizitobs_service/10S/{term}"] for term in ("short", "long")]
    generator = np.random.default_rng(0)
    targets, covariates = (
        [generator.integers(9, size=(count, length)) for length in (2000, 1900)] for count in (2, 3)
    )
    table = make_gift_eval_table(targets, "10S", past_feat_dynamic_real=covariates)
    write_task_file(task_directory, tasks[0], table)
    short_term, long_term = load_tasks(tasks)[0].values()
    assert short_term.values is long_term.values
    history = long_term.get_history(long_term.split.validation, 900)
    np.testing.assert_array_equal(history.get_values(1), targets[1].T[:1000])
    np.testing.assert_array_equal(history.get_past_covariates(1)[:, 0], covariates[1].T[:1000])
    assert (history.known_covariate_names, long_term.period) == ((), 360)


def test_gift_eval_mase_uses_lag_one_only_below_one_period(task_directory):
    task = replace(GIFT_EVAL_TASKS["hospital/M/short"], horizon=2, window_count=1, period=4)
    write_task_file(task_directory, task, make_gift_eval_table([range(10), range(5), range(6)]))
    dataset = load_task(task)
    accumulator = LeaderboardAccumulator(dataset)
    accumulator.add(np.full(3, 8), np.arange(3), np.zeros((3, 9, 2, 1)), np.zeros((3, 2, 1)))
    # The histories have 8, 3 and 4 rows, so the scales are 4, 1 and undefined.
    assert accumulator.compute_metrics()["mase"] == pytest.approx((8 / 4 + 9 / 4 + 3 + 4) / 4)


def test_first_data_directory_with_the_file_is_used(task_directory, monkeypatch):
    task, directories = FEV_TASKS["hospital"], [task_directory / name for name in "abc"]
    for directory, length in zip(directories[1:], (80, 90), strict=True):
        write_task_file(directory, task, make_fev_table([("2020-01-01", length)]))
    monkeypatch.setenv("BENCH_DATA_DIR", os.pathsep.join(["", *map(str, directories)]))
    assert len(load_task(task).values) == 80


@pytest.mark.parametrize(
    ("task", "table", "message"),
    [
        (FEV_TASKS["epf_be"], make_fev_table([("2020-01-01", 900)]), "Generation forecast"),
        (FEV_TASKS["hospital"], make_fev_table([("2020-01-01", 50)]), "too short"),
        (FEV_TASKS["hospital"], make_fev_table([("2020-01-01", 90)]).slice(0, 0), "invalid"),
        (FEV_TASKS["hospital"],
         make_fev_table([("2020-01-01", 90)]).set_column(2, "target", [[[1.0]]]), "per time step"),
        (replace(FEV_TASKS["hospital"], initial_cutoff="2021-01-01"),
         pa.concat_tables(make_fev_table([("2020-01-01", 200)], day) for day in ("W-SUN", "W-MON")),
         "one time grid"),
        (GIFT_EVAL_TASKS["ett1/D/short"], make_gift_eval_table([range(99)]), "7 variates, got 1"),
        (GIFT_EVAL_TASKS["ett1/D/short"], None, "magic bytes"),
    ],
)  # fmt: skip
def test_invalid_file_is_reported_with_its_path(task_directory, task, table, message):
    path = write_task_file(task_directory, task, pa.table({"a": [1]}) if table is None else table)
    if table is None:
        path.write_bytes(path.read_bytes()[:-10])
    datasets, reasons = load_tasks([task])
    assert not datasets
    assert str(path) in reasons[task.name] and message in reasons[task.name]
