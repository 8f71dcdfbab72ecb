import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load as load_tensors

import bench
from bench.data.download import list_data_directories
from bench.data.leaderboards.definitions import BENCHMARK_NAMES, list_tasks
from bench.data.window_loader import WindowLoader
from bench.errors import UserError
from bench.evaluation.forecast_stream import iter_forecasts, restore_units
from bench.evaluation.leaderboard_metrics import LeaderboardAccumulator
from bench.evaluation.quantiles import compute_mean, compute_quantiles
from bench.execution import jobs
from bench.execution.runtime import Runtime
from bench.suites.planner import make_plan
from bench.suites.request import Request
from tests.leaderboards.helpers import make_fev_table, write_task_file

FEV_TASKS = list_tasks("fev_bench")


@pytest.fixture
def solar_directory(task_directory):
    for name, frequency in (("solar_1D", "D"), ("solar_1W", "W")):
        table = make_fev_table([("2020-01-01", 365), ("2020-02-01", 330)], frequency)
        write_task_file(task_directory, FEV_TASKS[name], table)
    return task_directory


def test_tasks_without_data_are_missing_rows_with_one_note(solar_directory):
    plan = make_plan(Request(suite="fev_bench", models="seasonal_naive"))
    (note,) = plan.notes
    assert "98 of 100 tasks" in note and "BENCH_OFFLINE" in note and len(note) < 300
    assert {(row.dataset, row.horizon, row.benchmark) for row in plan.make_rows()} == {
        (name, task.horizon, "fev_bench") for name, task in FEV_TASKS.items()
    }
    assert len(plan.unavailable) == 98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"datasets": "epf_bee"}, "Did you mean 'epf_be'"),
        ({"datasets": "solar_1D", "horizons": [28, 7]}, "solar_1D at 28, got --horizons 28,7"),
        ({"datasets": "solar_1D", "stride": 1}, "solar_1D at 28, got --stride 1"),
        ({"data": "load.csv"}, "takes no --data"),
    ],
)
def test_option_that_contradicts_the_benchmark_is_refused(task_directory, options, message):
    with pytest.raises(UserError, match=message):
        make_plan(Request(suite="fev_bench", **options))


def test_settings_for_an_unknown_task_are_refused(task_directory, tmp_path):
    path = tmp_path / "suite.yaml"
    path.write_text("benchmark: fev_bench\nmodels: [{name: naive, set_by_dataset: {epf_bee: {}}}]")
    with pytest.raises(UserError, match="Did you mean 'epf_be'"):
        make_plan(Request(suite=path))


def test_options_override_dataset_settings_and_limit_the_context(solar_directory):
    def describe_cells(**options):
        plan = make_plan(Request(suite="fev_bench", models="seasonal_naive", **options))
        return {
            search.dataset.name: (search.defaults["model.period"], search.task.max_context)
            for search in (cell.search for cell in plan.cells)
        }

    assert describe_cells() == {"solar_1D": (7, None), "solar_1W": (None, None)}
    options = {"set": {"model.period": 2}, "lookback": 50, "horizons": 28, "stride": 28}
    assert describe_cells(datasets="SOLAR_1d", **options) == {"solar_1D": (2, 50)}


def test_smoke_run_scores_every_window(solar_directory, workspace, inline_workers):
    lines = []
    table = bench.run(
        "fev_bench", datasets=["solar_1D", "epf_be"], budget="smoke", progress=lines.append
    )
    assert set(table.loc[table["dataset"] == "epf_be", "status"]) == {"missing"}
    rows = table[table["dataset"] == "solar_1D"]
    assert rows[["status", "windows", "stride"]].values.tolist() == [["finished", 10, 28]] * 3
    assert any(f"quantile_loss {rows['quantile_loss'].iloc[0]:.4f}" in line for line in lines)


@pytest.mark.parametrize("model", ["dlinear", "tide"])
def test_series_shorter_than_the_lookback_train(task_directory, model):
    task = list_tasks("chronos_zeroshot")["monash_m3_yearly"]
    spans = [("1975-01-01", length) for length in (20, 20, 19, 9)]
    write_task_file(task_directory, task, make_fev_table(spans, "YS"))
    (cell,) = make_plan(Request(task.benchmark, None, model, task.name, budget="smoke")).cells
    result = jobs.run_cell(cell, [], None, Runtime("cpu"))
    assert (result.row.status, result.row.reason) == ("finished", "")
    assert result.curves["train_loss"]


def test_test_rows_change_neither_the_search_nor_the_weights(task_directory):
    task = FEV_TASKS["favorita_transactions_1M"]
    names = [task.target, *task.known_columns, *task.past_columns]
    table = make_fev_table([("2013-01-01", 70), ("2012-01-01", 60)], "MS", names)
    for name in task.static_columns:
        table = table.append_column(name, [["a", "b"]])
    test_row_count = task.horizon * task.window_count

    def train_with_change(first_changed_row):
        changed_table = table
        for name in names:
            arrays = [np.array(values) for values in table[name].to_pylist()]
            for values in arrays:
                values[len(values) + first_changed_row :] += 50
            changed_table = changed_table.drop_columns(name).append_column(name, pa.array(arrays))
        write_task_file(task_directory, task, changed_table)
        (cell,) = make_plan(Request("fev_bench", None, "tide", task.name, budget="smoke")).cells
        trials, weights = [], {}
        for _ in range(2):
            trial, fit = jobs.run_trial(cell.search, trials, Runtime("cpu"))
            trials.append(trial)
            weights = load_tensors(fit.weights) if fit else weights
        assert weights and "failed" not in [trial.state for trial in trials]
        return [trial.model_dump(exclude={"seconds"}) for trial in trials], weights

    expected_trials, expected_weights = train_with_change(0)
    trials, weights = train_with_change(-test_row_count)
    assert trials == expected_trials
    torch.testing.assert_close(weights, expected_weights, rtol=0, atol=0)
    assert train_with_change(-test_row_count - 1)[0] != expected_trials


def score_cell(cell):
    """Return the benchmark's metrics of a predictor, without the long-term protocol's."""
    search = cell.search
    model = search.model.load_class()(search.make_settings().config, search.task)
    loader, scores = (
        WindowLoader(search.dataset, search.task),
        LeaderboardAccumulator(search.dataset),
    )
    windows = loader.list_windows(loader.get_origins("test", cell.stride))
    for result in iter_forecasts(model, loader, windows):
        forecasts = compute_quantiles(result.forecast, scores.levels), compute_mean(result.forecast)
        scores.add(
            *(values.numpy() for values in result.windows),
            *(restore_units(values, loader, result.batch.series) for values in forecasts),
        )
    return scores


@pytest.fixture
def published_scores():
    paths = [directory / "published_scores.csv" for directory in list_data_directories()]
    if not (paths := [path for path in paths if path.is_file()]):
        pytest.skip("needs the leaderboards' files and published_scores.csv in BENCH_DATA_DIR")
    table = pd.read_csv(paths[0])
    return table[table["model"].str.fullmatch("seasonal.naive", case=False)]


@pytest.mark.parametrize("benchmark", BENCHMARK_NAMES)
def test_seasonal_naive_reproduces_published_scores(published_scores, benchmark):
    expected = published_scores[published_scores["benchmark"] == benchmark].set_index("task")
    plan = make_plan(Request(benchmark, models="seasonal_naive", datasets=list(expected.index)))
    assert len(plan.cells) == len(expected) > 0
    for cell in plan.cells:
        name = cell.search.dataset.name
        # The M3 files are rebuilt from the original data, and the monthly one differs slightly.
        tolerance = 1e-3 if name == "monash_m3_monthly" else 2e-6
        expected_metrics = expected.loc[name, ["mase", "quantile_loss"]].to_dict()
        assert score_cell(cell).compute_metrics() == pytest.approx(expected_metrics, tolerance), (
            name
        )


@pytest.mark.usefixtures("published_scores")
def test_gift_eval_submission_metrics_equal_published_row():
    """The task has gaps, constant histories and zero targets, which each metric masks."""
    (cell,) = make_plan(Request("gift_eval", None, "seasonal_naive", "car_parts/M/short")).cells
    expected = {
        "MSE[mean]": 2.5046831, "MSE[0.5]": 2.5046831, "MAE[0.5]": 0.6672313,
        "MASE[0.5]": 1.2014638, "MAPE[0.5]": 0.8541763, "sMAPE[0.5]": 1.6763314,
        "MSIS": 20.3680706, "RMSE[mean]": 1.5826191, "NRMSE[mean]": 3.7949582,
        "ND[0.5]": 1.5999522, "mean_weighted_sum_quantile_loss": 1.7217439,
    }  # fmt: skip
    assert score_cell(cell).compute_submission_metrics() == pytest.approx(expected, rel=1e-6)
