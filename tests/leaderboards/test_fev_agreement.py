"""The loader and the metrics against the fev library, on generated files."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from bench.data.leaderboards.definitions import QUANTILE_LEVELS, list_tasks
from bench.data.window_loader import WindowLoader, make_task
from bench.evaluation.leaderboard_metrics import LeaderboardAccumulator
from tests.leaderboards.helpers import load_task, make_fev_table, write_task_file

FEV_PYTHON = Path(sys.prefix) / "fev/bin/python"
FEV_TASK = replace(list_tasks("fev_bench")["hospital"], horizon=4, window_count=3, period=5)


def make_irregular_case():
    """Unequal ends; series too short for a window or a period; constant, small and null values."""
    spans = [("2020-01-01", 60), ("2020-02-10", 31), ("2020-01-05", 15), ("2020-03-01", 9)]
    table = make_fev_table(spans, columns=("small", "gaps"))
    small = [np.array(values, np.float32) / 100 for values in table["small"].to_pylist()]
    gaps = table["gaps"].to_pylist()
    gaps[0][3:9], gaps[0][-6:-2], gaps[1][:-4] = [None] * 6, [np.nan] * 4, [2.0] * 27
    table = table.drop_columns(["small", "gaps"])
    table = table.append_column("small", [small]).append_column("gaps", [gaps])
    return replace(FEV_TASK, target=["small", "gaps"], min_context_length=2), table


def make_covariate_case():
    lengths = (30, 24, 40)
    table = make_fev_table([("2020-01-01", n) for n in lengths], "15min", ("target", "price", "a"))
    columns = {
        "id": [10, 9, 100],
        "event": [[["sale", None, "closed"][row % 3] for row in range(n)] for n in lengths],
        "is_open": [[row % 4 > 0 for row in range(n)] for n in lengths],
        "state": [[f"state_{row % 2}" for row in range(n)] for n in lengths],
        "region": ["south", None, "north"],
        "size": [3, 1, 2],
    }
    task = replace(
        FEV_TASK,
        known_columns=["price", "event", "is_open"],
        past_columns=["state", "a"],
        static_columns=["size", "region"],
    )
    return task, pa.table({name: table[name] for name in table.column_names} | columns)


def make_date_cutoff_case():
    """A Monday cutoff between Sundays; series that start late, end early or end inside a window."""
    spans = [("2023-01-01", 40), ("2023-04-30", 20), ("2023-01-01", 12), ("2023-02-05", 19)]
    task = replace(FEV_TASK, initial_cutoff="2023-05-01", min_context_length=3, period=1)
    return task, make_fev_table(spans, "W-SUN")


def make_anchor_case():
    parts = [make_fev_table([("2020-01-01", 30)], f"W-{day}") for day in ("SUN", "WED")]
    return FEV_TASK, pa.concat_tables(parts).set_column(0, "id", [["a", "b"]])


def make_stacked_case():
    """Every column is a series, the window precedes the end, and the dates pass the year 2262."""
    table = make_fev_table([("2200-01-01", 230), ("1750-01-01", 200)], "YE", ("b", "a"))
    return replace(list_tasks("chronos_zeroshot")["ETTm"], period=4), table


CASE_FACTORIES = {
    "irregular": make_irregular_case,
    "covariates": make_covariate_case,
    "date_cutoff": make_date_cutoff_case,
    "anchors": make_anchor_case,
    "stacked": make_stacked_case,
}


def list_test_windows(dataset):
    """Return each test origin with the items that are forecast there."""
    horizon = dataset.leaderboard.horizon
    loader = WindowLoader(dataset, make_task(dataset, 8, horizon))
    origins = loader.get_origins("test", horizon).split(1)
    return [(int(origin), loader.list_windows(origin).items.numpy()) for origin in origins]


def score_random_forecasts(dataset, target_names):
    """Return the accumulator of random forecasts, and the same forecasts in fev's format."""
    accumulator, predictions = LeaderboardAccumulator(dataset), []
    generator, keys = np.random.default_rng(1), [*map(str, QUANTILE_LEVELS), "predictions"]
    for origin, items in list_test_windows(dataset):
        shape = (len(items), len(QUANTILE_LEVELS), dataset.leaderboard.horizon, len(target_names))
        quantiles = np.sort(generator.gamma(2, 3, shape), axis=1)
        for rows in (slice(1), slice(1, None)):  # a window may arrive in several batches
            origins = np.full(len(items), origin)
            accumulator.add(origins[rows], items[rows], quantiles[rows], quantiles[rows].mean(1))
        with_median = np.concatenate([quantiles, quantiles[:, [4]]], axis=1)
        predictions.append(
            {
                name: [dict(zip(keys, rows, strict=True)) for rows in values.tolist()]
                for name, values in zip(target_names, np.moveaxis(with_median, -1, 0), strict=True)
            }
        )
    return accumulator, predictions


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """By name: the task's fields, the dataset, the accumulator and fev's result."""
    if not FEV_PYTHON.exists():
        pytest.skip("needs fev's environment: run `make test`")
    directory, results, inputs = tmp_path_factory.mktemp("fev"), {}, {}
    for name, make_case in CASE_FACTORIES.items():
        task, table = make_case()
        path = write_task_file(directory / name, task, table)
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setenv("BENCH_DATA_DIR", str(directory / name))
            dataset = load_task(task)
        fields = task.get_fev_fields() | {"dataset_path": str(path), "dataset_config": None}
        target_names = np.atleast_1d(fields["target"]).tolist()
        accumulator, predictions = score_random_forecasts(dataset, target_names)
        inputs[name] = {"task": fields, "predictions": predictions}
        results[name] = fields, dataset, accumulator
    process = subprocess.run(
        [FEV_PYTHON, "-P", Path(__file__).with_name("fev_reference.py")],
        input=json.dumps(inputs), capture_output=True, text=True, check=False,
        env=os.environ | {"HF_HOME": str(directory), "HF_HUB_OFFLINE": "1"},
    )  # fmt: skip
    assert process.returncode == 0, process.stderr
    return {name: (*results[name], result) for name, result in json.loads(process.stdout).items()}


@pytest.mark.parametrize("name", CASE_FACTORIES)
def test_metrics_equal_fev(cases, name):
    fields, dataset, accumulator, fev_result = cases[name]
    summary, is_fev_bench = fev_result["summary"], dataset.leaderboard.benchmark == "fev_bench"
    names = ["MASE", "WQL", "num_forecasts", *["SQL", "WAPE"] * is_fev_bench]
    expected = {name: summary[name] for name in names}
    assert accumulator.compute_submission_metrics() == pytest.approx(expected, rel=1e-12)
    expected = {"mase": summary["MASE"], "quantile_loss": summary["SQL" if is_fev_bench else "WQL"]}
    assert accumulator.compute_metrics() == pytest.approx(expected, rel=1e-12)
    assert {key: summary[key] for key in fields} == fields


def assert_column_equal(values, expected, labels):
    if labels:
        assert [None if np.isnan(code) else labels[int(code)] for code in values] == expected
    else:
        np.testing.assert_array_equal(values, np.array(expected, float))


@pytest.mark.parametrize("name", CASE_FACTORIES)
def test_model_inputs_equal_fev(cases, name):
    fields, dataset, _, fev_result = cases[name]
    windows = zip(list_test_windows(dataset), fev_result["windows"], strict=True)
    for (origin, items), (past, future) in windows:
        history = dataset.get_history(origin, fields["horizon"], items)
        assert [dataset.columns[series].split("/")[0] for series in history.series[:, 0]] == past[
            "id"
        ]
        for item in range(len(history)):
            arrays = {
                "target": history.get_values(item),
                "known_dynamic_columns": history.get_known_covariates(item)[:, 0],
                "past_dynamic_columns": history.get_past_covariates(item)[:, 0],
                "static_columns": history.get_static_covariates(item),
            }
            for key, array in arrays.items():
                for column, values in zip(np.atleast_1d(fields[key]), array.T, strict=True):
                    expected = past[column][item]
                    if key == "static_columns":
                        expected = [expected]
                    elif key == "known_dynamic_columns":
                        expected = expected + future[column][item]
                    assert_column_equal(values, expected, history.categories.get(column))
