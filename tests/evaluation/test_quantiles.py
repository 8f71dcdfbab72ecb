import numpy as np
import properscoring
import pytest
import torch
from scipy import stats

from bench.evaluation.metrics import MetricAccumulator
from bench.evaluation.quantiles import compute_mean, compute_quantiles, make_quantile_grid
from bench.protocol import QUANTILE_LEVELS
from models.batch import Forecast, Target

DECILES = tuple(np.arange(1, 10) / 10)


def make_gaussian_forecast(mean, std, levels):
    return Forecast.from_quantiles(
        mean[:, None] + std * stats.norm.ppf(levels)[:, None, None], levels
    )


@pytest.mark.parametrize("levels", [DECILES, (0.25, 0.75), QUANTILE_LEVELS])
def test_gaussian_quantiles_attain_closed_form_scores(levels):
    generator = np.random.default_rng(0)
    mean = generator.normal(size=(500, 4, 2))
    targets = mean + 2 * generator.normal(size=mean.shape)
    scores = MetricAccumulator(500, 4, torch.ones(2), torch.zeros(2))
    scores.add(
        make_gaussian_forecast(mean, 2, levels),
        Target(torch.tensor(targets).float(), None),
        torch.arange(2).expand(500, 2),
        torch.arange(500),
    )
    metrics, z = scores.compute_metrics(), np.abs(targets - mean) / 2
    expected_crps = properscoring.crps_gaussian(targets, mean, 2).mean()
    assert np.mean(scores.by_step["crps"]) == pytest.approx(expected_crps, rel=0.002)
    assert (metrics["mae"], metrics["mse"]) == pytest.approx((2 * z.mean(), 4 * (z**2).mean()))
    for name, level in (("coverage_50", 0.75), ("coverage_90", 0.95)):
        assert metrics[name] == pytest.approx((z <= stats.norm.ppf(level)).mean(), abs=0.001)
    assert "coverage_total_90" not in metrics


def test_interpolation_is_exact_at_given_levels_and_in_gaussian_tails():
    skewed = Forecast.from_quantiles(np.exp(np.arange(9.0)).reshape(1, 9, 1, 1), DECILES)
    torch.testing.assert_close(compute_quantiles(skewed, DECILES), skewed.samples)
    assert compute_mean(skewed).item() == pytest.approx(np.exp(4))
    gaussian, levels = make_gaussian_forecast(np.ones((1, 1, 1)), 3, DECILES), [0.01, 0.33, 0.999]
    actual = compute_quantiles(gaussian, levels).flatten()
    np.testing.assert_allclose(actual, stats.norm.ppf(levels, 1, 3))


@pytest.mark.parametrize("levels", [(0.5,), (0.9, 0.1), (0, 0.5), (0.1, 0.5, 0.9)])
def test_invalid_levels_raise(levels):
    with pytest.raises(ValueError, match="levels must be 2"):
        Forecast.from_quantiles(np.zeros((1, 2, 1, 1)), levels)


def test_interpolation_reproduces_gaussian_quantiles_including_tails():
    levels, normal = [0.1, 0.3, 0.5, 0.7, 0.9], stats.norm(3, 2)
    forecast = Forecast.from_quantiles(normal.ppf(levels).reshape(1, -1, 1, 1), levels)
    grid = make_quantile_grid(forecast, 100).flatten()
    np.testing.assert_allclose(grid, normal.ppf(np.arange(1, 101) / 101))
