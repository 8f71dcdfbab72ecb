from dataclasses import replace

import numpy as np
import pytest
import torch

from bench.data.synthetic import generate_dataset, generate_panel
from bench.data.window_loader import WindowLoader, Windows, make_task
from bench.evaluation.scoring import score_windows
from bench.training.loop import fit_model
from bench.training.sampling import TrainingSampler
from models.decocast import CovariateEffect, DecoCast
from tests.panels import (
    compute_coverage_by_noise_level,
    gather_table_batch,
    generate_heteroscedastic_panel,
    get_row_positions,
    make_loader,
)


@pytest.fixture(scope="module")
def trained_model(autoregression_factory):
    """DecoCast and its loader, on a daily cycle plus AR(1) noise with a known optimal RMSE."""
    data = generate_dataset(9000, 2)
    cycle = 10 + 3 * np.sin(np.arange(9000) * np.pi / 12)
    data = replace(data, values=cycle[:, None] + autoregression_factory(0.8, (9000, 2)))
    loader = WindowLoader(data, make_task(data, 48, 12))
    torch.manual_seed(0)
    model = DecoCast(DecoCast.Config(hidden=32), loader.task)
    fit_model(model, loader, DecoCast.recipe.model_copy(update={"steps_per_epoch": 120}), 0)
    return model, loader


def test_rmse_is_near_optimal_and_step_and_total_coverage_are_nominal(trained_model):
    model, loader = trained_model
    metrics = score_windows(model, loader, loader.get_origins("test")).scores.compute_metrics()
    optimal_rmse = np.sqrt(np.mean(1 - 0.8 ** (2 * np.arange(1, 13))))
    assert metrics["rmse_original"] == pytest.approx(optimal_rmse, rel=0.07)
    assert 0.86 < metrics["coverage_90"] < 0.94
    assert 0.85 < metrics["coverage_total_90"] < 0.95


def test_series_forecast_is_independent_of_other_channels(trained_model):
    model, loader = trained_model
    origins = loader.get_origins("test")[:3]
    all_series_samples = model.forecast(gather_table_batch(loader, origins)[0], 20).samples
    for series in ([1, 0], [1]):
        subset_samples = model.forecast(
            gather_table_batch(loader, origins, torch.tensor(series))[0], 20
        ).samples
        torch.testing.assert_close(subset_samples, all_series_samples[..., series])


def test_recalibration_on_training_rows_does_not_narrow_intervals(trained_model):
    model, loader = trained_model
    model_copy = DecoCast(model.config, model.task).eval()
    model_copy.load_state_dict(model.state_dict())
    batch, target = gather_table_batch(loader, loader.get_origins("train")[::10])
    with torch.no_grad():
        before = model_copy.forecast(batch, 9)
        in_sample_target = replace(target, values=(target.values + 3 * before.median) / 4)
        model_copy.after_training([(batch, in_sample_target)])
        after = model_copy.forecast(batch, 9)
    torch.testing.assert_close(after.samples.std(1), before.samples.std(1))


def test_series_with_different_end_times_are_calibrated_separately():
    data = generate_panel([(0, 1500), (10, 1500)])
    values = np.random.default_rng(0).normal(size=(3000, 1))
    values[1490 + data.split.train :] *= 1.8
    loader = make_loader(replace(data, values=values), 24, 2)
    torch.manual_seed(0)
    model = DecoCast(DecoCast.Config(hidden=8), loader.task)
    fit_model(model, loader, DecoCast.recipe.model_copy(update={"steps_per_epoch": 40}), 0)
    stable_factor, volatile_factor = model.noise.widening
    assert volatile_factor > 1.2 * stable_factor


def test_intervals_cover_series_of_every_noise_level_on_a_ragged_panel():
    loader = make_loader(generate_heteroscedastic_panel(), 48, 6)
    torch.manual_seed(0)
    model = DecoCast(DecoCast.Config(hidden=32), loader.task)
    fit_model(model, loader, DecoCast.recipe.model_copy(update={"steps_per_epoch": 100}), 0)
    coverages = compute_coverage_by_noise_level(model, loader)
    assert coverages.mean() == pytest.approx(0.9, abs=0.03)
    assert 0.85 < coverages.min() < coverages.max() < 0.985


def test_seasonal_profile_is_estimated_for_items_in_any_part_of_the_training_rows():
    data = generate_panel([(0, 240), (500, 240), (0, 1500)])
    cycle = np.sin(get_row_positions(data) * np.pi / 12)
    noise = 0.1 * np.random.default_rng(0).normal(size=len(cycle))
    loader = make_loader(replace(data, values=(cycle + noise)[:, None]), 24, 6)
    model = DecoCast(DecoCast.Config(hidden=8), loader.task)
    model.before_training(TrainingSampler(loader, 8).iter_hook_batches("train"))
    expected = np.sqrt(2) * np.sin(np.arange(24) * np.pi / 12)
    assert np.abs(model.seasons.averages.mean(1).numpy() - expected).max() < 0.25


def test_series_without_training_rows_has_lower_error_than_seasonal_naive():
    data = generate_panel([(0, 1000), (0, 1000), (800, 200)])
    shifts = data.repeat_by_item(np.array([0, 5, 11]))
    cycle = np.sin((get_row_positions(data) + shifts) * np.pi / 12)
    noise_std = 0.2
    noise = noise_std * np.random.default_rng(0).normal(size=len(cycle))
    loader = make_loader(replace(data, values=(cycle + noise)[:, None]), 96, 12)
    torch.manual_seed(0)
    model = DecoCast(DecoCast.Config(hidden=8), loader.task)
    fit_model(model, loader, DecoCast.recipe.model_copy(update={"steps_per_epoch": 20}), 0)
    origins = torch.arange(900, 988)
    batch, target = loader.gather_batch(Windows(origins, torch.full_like(origins, 2)))
    errors = (model.eval().forecast(batch, 2).median - target.values) * loader.scaler.std[2]
    assert errors.square().mean() < 2 * noise_std**2  # seasonal naive's expected MSE


def test_series_without_covariate_weights_uses_the_mean_of_trained_series():
    task = replace(make_task(generate_dataset(200, 3), 8, 2), covariates=1)
    effect = CovariateEffect(task).eval()
    effect.weights.data[:2, 0] = torch.tensor([1.0, 2.0])
    effects = effect(torch.ones(1, 10, 3, 1), torch.arange(3)[None])
    torch.testing.assert_close(effects[:, 2], effects[:, :2].mean(1))


def test_seasonal_profile_is_estimated_for_a_channel_that_starts_late():
    cycle = np.sin(np.arange(1000) * np.pi / 12)
    values = cycle[:, None] + 0.1 * np.random.default_rng(0).normal(size=(1000, 2))
    values[:460, 1] = np.nan
    loader = make_loader(replace(generate_dataset(1000, 2), values=values), 24, 6)
    model = DecoCast(DecoCast.Config(hidden=8), loader.task)
    model.before_training(TrainingSampler(loader, 8).iter_hook_batches("train"))
    assert np.abs(model.seasons.averages.mean(1).numpy() - np.sqrt(2) * cycle[:24]).max() < 0.25
