"""No target or past-only covariate from a cutoff onward, in any series, affects anything before."""

from dataclasses import astuple, replace
from itertools import islice

import numpy as np
import pytest
import torch

import bench
from bench.data.dataset import Split
from bench.data.synthetic import generate_panel
from bench.evaluation.forecast_stream import iter_forecasts
from bench.evaluation.scoring import score_windows
from bench.execution import jobs
from bench.execution.runtime import Runtime
from bench.suites.planner import make_plan
from bench.suites.request import Request
from bench.training.calibration import calibrate_model
from bench.training.sampling import TrainingSampler
from tests.panels import (
    POSITION_COUNT,
    fit_smoke_model,
    generate_ragged_panel,
    get_row_positions,
    make_loader,
)

SHORT_RECIPE = {"train.steps_per_epoch": 3}
PANELS = {
    "one channel": {"seed": 0},
    "three channels": {"seed": 1, "channel_count": 3},
    "table": {"seed": 2, "channel_count": 3, "spans": [(0, POSITION_COUNT)]},
}


class PooledMeanPredictor(bench.Predictor):
    """Its forecast depends on every value that `fit` and `predict` can read."""

    supports_covariates = True

    def compute_checksum(self, history):
        readers = (history.get_values, history.get_past_covariates)
        return sum(np.nansum(read(item)) for read in readers for item in range(len(history)))

    def fit(self, history):
        self.offset = self.compute_checksum(history)

    def predict(self, history):
        shape = (len(history), self.task.horizon, self.task.channels)
        value = (self.offset + self.compute_checksum(history)) / 1000
        return bench.Forecast.from_point(np.full(shape, value))


def perturb_from(dataset, cutoff, missing_fraction=0.0):
    """Replace the targets and past-only covariates from `cutoff` onward, and their gaps."""
    generator, is_late = np.random.default_rng(9), get_row_positions(dataset) >= cutoff

    def perturb(array):
        array = array.copy()
        values = generator.integers(0, 3, array[is_late].shape).astype(float)
        array[is_late] = np.where(generator.random(values.shape) < missing_fraction, np.nan, values)
        return array

    past = dataset.past_covariates
    return replace(
        dataset,
        values=perturb(dataset.values),
        past_covariates=past and replace(past, values=perturb(past.values)),
    )


def assert_identical(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.parametrize("panel_name", PANELS)
def test_training_batches_are_independent_of_later_rows(panel_name):
    def list_batches(dataset):
        sampler = TrainingSampler(make_loader(dataset), 16)
        pairs = [*islice(sampler.iter_batches(2, seed=0), 5), *sampler.iter_hook_batches("train")]
        return [(astuple(batch), astuple(target)) for batch, target in pairs]

    dataset = generate_ragged_panel(**PANELS[panel_name])
    perturbed = perturb_from(dataset, dataset.split.train, missing_fraction=0.4)
    assert_identical(list_batches(perturbed), list_batches(dataset))


@pytest.mark.parametrize("panel_name", PANELS)
@pytest.mark.parametrize("model_name", ["decocast", "decovae", PooledMeanPredictor])
@pytest.mark.parametrize("cutoff", [95, 108])
def test_calibrated_forecasts_are_independent_of_later_rows(panel_name, model_name, cutoff):
    def list_forecasts(dataset, origin):
        model, loader = fit_smoke_model(model_name, dataset, overrides=SHORT_RECIPE)
        windows = loader.list_windows(torch.tensor([80, origin]))
        (result,) = iter_forecasts(calibrate_model(model, loader), loader, windows)
        is_scored = result.target.observed.new_tensor(
            loader.min_origin_rows[windows.items]
            <= (windows.origins.numpy() - dataset.starts[windows.items])[:, None]
        )
        # Whether an item has a window at `origin` depends on its gaps, so they stay unchanged.
        return result.forecast.samples * is_scored[:, None, None]

    dataset = generate_ragged_panel(**PANELS[panel_name])
    perturbed = perturb_from(dataset, cutoff)
    perturbed.values[np.isnan(dataset.values)] = np.nan
    expected = list_forecasts(dataset, cutoff)
    assert_identical(list_forecasts(perturbed, cutoff), expected)
    if cutoff == 95:  # the comparison detects a change of one earlier row
        perturbed.values[cutoff - 1] = 7
        assert not torch.equal(list_forecasts(perturbed, cutoff), expected)


def test_search_is_independent_of_test_rows():
    (cell,) = make_plan(Request("quick", models="tide", budget="smoke", set=SHORT_RECIPE)).cells

    def run_search(dataset):
        search, trials = replace(cell.search, dataset=dataset, task=make_loader(dataset).task), []
        for _ in range(3):
            trials.append(jobs.run_trial(search, trials, Runtime("cpu"))[0])
        assert all(trial.validation_curve for trial in trials)
        return [(trial.params, trial.validation_curve) for trial in trials]

    dataset = generate_ragged_panel(1, 2)
    perturbed = perturb_from(dataset, dataset.split.validation, missing_fraction=0.4)
    assert run_search(perturbed) == run_search(dataset)


def test_tide_gains_nothing_from_later_rows_of_a_related_series():
    """Four series end at step 400. A fifth, with the same shocks, continues to step 600."""
    dataset = generate_panel([(0, 400)] * 4 + [(0, 600)])
    generator = np.random.default_rng(0)
    shocks = generator.normal(size=600)[get_row_positions(dataset), None]
    dataset = replace(dataset, values=shocks + 0.1 * generator.normal(size=shocks.shape))
    assert dataset.split == Split(308, 352, 600)

    def fit_and_score(dataset):
        model, loader = fit_smoke_model("tide", dataset)
        origins = loader.get_origins("test")
        scores = score_windows(model, loader, origins[origins <= 395]).scores
        return model.state_dict(), scores.compute_metrics()["mse"]

    weights, mse = fit_and_score(dataset)
    assert_identical(fit_and_score(perturb_from(dataset, 400)), (weights, mse))
    assert_identical(fit_and_score(perturb_from(dataset, 352))[0], weights)
