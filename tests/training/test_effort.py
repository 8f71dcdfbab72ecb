"""`Forecaster.effort` is a scheduling hint, so it must not change any result."""

import pandas as pd
import pytest
import torch

import bench
from bench.data.synthetic import generate_dataset
from bench.data.window_loader import WindowLoader, make_task
from bench.model_loading.settings import build_model, make_default_settings
from bench.training.calibration import calibrate_model
from models.decocast import DecoCast
from models.dlinear import DLinear
from tests.forecasting.helpers import make_hourly_table
from tests.panels import get_tensor_attributes

ROW_COUNT, HORIZON = 1000, 4


class LowEffortDLinear(DLinear):
    effort = 0.01


class HighEffortDLinear(DLinear):
    effort = 1000.0


class LowEffortDecoCast(DecoCast):
    effort = 0.01


class HighEffortDecoCast(DecoCast):
    effort = 1000.0


pytestmark = pytest.mark.parametrize(
    "model_classes",
    [(LowEffortDLinear, HighEffortDLinear), (LowEffortDecoCast, HighEffortDecoCast)],
    ids=["point", "probabilistic"],
)


def test_calibration_is_independent_of_effort(model_classes):
    dataset = generate_dataset(ROW_COUNT, 2)
    task = make_task(dataset, 48, HORIZON)
    states = []
    for model_class in model_classes:
        config = make_default_settings(model_class, task, "smoke").config
        model = build_model(model_class, config, task, 0)
        windows = WindowLoader(dataset, task, history=model.history)
        states.append(get_tensor_attributes(calibrate_model(model, windows)))
    torch.testing.assert_close(*states, rtol=0, atol=0)


def test_scores_are_independent_of_effort(model_classes, workspace, inline_workers):
    table = bench.run(
        data=make_hourly_table(ROW_COUNT),
        models=model_classes,
        horizons=HORIZON,
        budget="smoke",
        calibrated=True,
    )
    assert list(table["status"]) == 4 * ["finished"]
    columns = ["settings", "windows", "val_loss", "mse", "mae", "crps", "coverage_90"]
    low_effort, high_effort = (
        rows.set_index("variant").sort_index()[columns] for _, rows in table.groupby("model")
    )
    pd.testing.assert_frame_equal(low_effort, high_effort, check_exact=True)


def test_forecast_is_independent_of_effort(model_classes):
    def run_forecast(model_class):
        lines = []
        table = bench.forecast(
            make_hourly_table(), HORIZON, model=model_class, budget="smoke", progress=lines.append
        )
        return table, [line.replace(model_class.__name__, "MODEL") for line in lines]

    (expected_table, expected_lines), (table, lines) = map(run_forecast, model_classes)
    pd.testing.assert_frame_equal(table, expected_table, check_exact=True)
    assert lines == expected_lines
    assert sum(line.startswith("Tried MODEL, lookback") for line in lines) == 2
