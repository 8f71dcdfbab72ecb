"""Calibrated intervals, checked against noise with a known distribution."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from bench.data.synthetic import generate_dataset, generate_panel
from bench.data.window_loader import WindowLoader, make_task
from bench.evaluation.forecast_stream import iter_forecasts, restore_units
from bench.evaluation.scoring import score_windows
from bench.training.calibration import calibrate_model
from models.batch import Forecast
from models.contract import Forecaster
from models.naive import Naive, SeasonalNaive
from tests.panels import (
    compute_coverage_by_noise_level,
    generate_heteroscedastic_panel,
    get_tensor_attributes,
    make_loader,
)

ROW_COUNT, HORIZON = 6000, 6


class UnderdispersedNaive(Forecaster):
    def forecast(self, batch, samples):
        center = batch.past[:, None, -1:]
        noise = torch.randn(len(center), samples, self.task.horizon, self.task.channels)
        return Forecast(center + 1e-3 * noise)


def build_calibrated_model(values, model_class=Naive, as_items=False, **dataset_fields):
    dataset = replace(generate_dataset(*values.shape), values=values, **dataset_fields)
    if as_items:
        spans = np.tile([0, len(values)], (values.shape[1], 1))
        dataset = replace(dataset, values=values.T.reshape(-1, 1), item_spans=spans)
    task = make_task(dataset, 48, HORIZON)
    model = model_class(None, task)
    windows = WindowLoader(dataset, task, history=model.history)
    return calibrate_model(model, windows), windows


def sample_test_paths(model, loader, origins=None):
    """Return paths (origins, samples, steps, series) on the test split, in original units."""
    origins = loader.get_origins("test", 7) if origins is None else origins
    results = iter_forecasts(model, loader, loader.list_windows(origins))
    paths = np.concatenate(
        [restore_units(result.forecast.samples, loader, result.batch.series) for result in results]
    )
    paths = paths.reshape(len(origins), -1, *paths.shape[1:])
    return np.concatenate(paths.swapaxes(0, 1), axis=-1)


def compute_interval_widths(samples):
    return np.ptp(np.quantile(samples, [0.05, 0.95], axis=1, method="weibull"), axis=0)


def generate_noise(channel_count=3):
    return np.random.default_rng(0).normal(size=(ROW_COUNT, channel_count))


@pytest.mark.parametrize("model_class", [Naive, UnderdispersedNaive])
@pytest.mark.parametrize("as_items", [False, True])
def test_random_walk_intervals_match_closed_form(model_class, as_items):
    scales = np.array([1, 10, 100])
    random_walks = (generate_noise() * scales).cumsum(0)
    model, windows = build_calibrated_model(random_walks, model_class, as_items)
    widths = compute_interval_widths(sample_test_paths(model, windows)).mean(0)
    expected_widths = 2 * 1.645 * np.sqrt(np.arange(1, HORIZON + 1))[:, None] * scales
    np.testing.assert_allclose(widths, expected_widths, rtol=0.15)
    metrics = score_windows(model, windows, windows.get_origins("test", 3)).scores.compute_metrics()
    assert metrics["coverage_90"] == pytest.approx(0.9, abs=0.03)
    assert metrics["coverage_50"] == pytest.approx(0.5, abs=0.04)
    assert metrics["coverage_total_90"] == pytest.approx(0.9, abs=0.05)


def test_calibration_is_independent_of_test_split():
    values = generate_noise()
    perturbed_values = values.copy()
    perturbed_values[int(0.8 * ROW_COUNT) :] *= -50
    expected = get_tensor_attributes(build_calibrated_model(values)[0])
    actual = get_tensor_attributes(build_calibrated_model(perturbed_values)[0])
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_interval_width_increases_with_lookback_volatility():
    noise_scale = np.where(np.arange(ROW_COUNT) // 300 % 2, 4, 1)[:, None]
    model, windows = build_calibrated_model(generate_noise() * noise_scale)
    widths = compute_interval_widths(sample_test_paths(model, windows)).mean((1, 2))
    origins = windows.get_origins("test", 7).numpy()
    is_single_regime, is_volatile = origins % 300 > 48, noise_scale[origins, 0] == 4
    volatile_width = widths[is_single_regime & is_volatile].mean()
    assert volatile_width > 2 * widths[is_single_regime & ~is_volatile].mean()


def test_interval_width_depends_on_seasonal_phase():
    is_volatile_row = np.arange(ROW_COUNT) % 24 >= 12
    values = generate_noise() * np.where(is_volatile_row, 5, 1)[:, None]
    model, windows = build_calibrated_model(values, SeasonalNaive)
    widths = compute_interval_widths(sample_test_paths(model, windows))[:, 0].mean(1)
    is_volatile = is_volatile_row[windows.get_origins("test", 7)]
    assert widths[is_volatile].mean() > 2 * widths[~is_volatile].mean()


def test_interval_width_is_independent_of_lookback_alignment_with_period():
    sawtooth = generate_noise() + (np.arange(ROW_COUNT) % 48)[:, None]
    model, windows = build_calibrated_model(sawtooth, SeasonalNaive, period=48)
    samples = sample_test_paths(model, windows, torch.tensor([4800, 4801]))
    aligned_width, shifted_width = compute_interval_widths(samples).mean((1, 2))
    assert aligned_width == pytest.approx(shifted_width, rel=0.05)


def test_only_nonnegative_series_are_clamped_at_zero():
    values = generate_noise(2)
    values[:, 0] = values[:, 0].clip(min=0)
    minima = sample_test_paths(*build_calibrated_model(values)).min((0, 1, 2))
    assert minima[0] > -1e-6
    assert minima[1] < -1


def test_series_without_validation_targets_uses_pooled_errors():
    values = generate_noise()
    values[int(0.7 * ROW_COUNT) : int(0.8 * ROW_COUNT), 0] = np.nan
    paths = sample_test_paths(*build_calibrated_model(values))
    widths = compute_interval_widths(paths).mean((0, 1))
    assert widths[0] == pytest.approx(2 * 1.645 * np.sqrt(2), rel=0.15)


def test_pooled_intervals_cover_series_of_every_noise_level():
    loader = make_loader(generate_heteroscedastic_panel(), 48, HORIZON)
    model = calibrate_model(SeasonalNaive(None, loader.task), loader)
    coverages = compute_coverage_by_noise_level(model, loader)
    assert coverages.mean() == pytest.approx(0.9, abs=0.02)
    assert 0.85 < coverages.min() < coverages.max() < 0.975


@pytest.mark.parametrize(("row_count", "horizon"), [(24, 1), (60, 3), (60, 6), (200, 6)])
def test_pooled_intervals_cover_many_short_random_walks(row_count, horizon):
    dataset = generate_panel(
        [(item % 5, row_count - item % 5) for item in range(60_000 // row_count)]
    )
    steps = np.random.default_rng(0).normal(size=dataset.values.shape)
    dataset = replace(dataset, values=steps.cumsum(0) - 1e3).widen_split(horizon)
    loader = make_loader(dataset, 48, horizon)
    model = calibrate_model(Naive(None, loader.task), loader)
    assert compute_coverage_by_noise_level(model, loader).mean() == pytest.approx(0.9, abs=0.03)
