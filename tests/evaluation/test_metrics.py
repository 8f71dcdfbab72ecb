import numpy as np
import properscoring
import pytest
import torch

from bench.data import synthetic
from bench.evaluation.metrics import MetricAccumulator
from bench.protocol import QUANTILE_LEVELS
from models.batch import Forecast, Target

MEAN, STD = np.array([5.0, -40, 0.1]), np.array([2.0, 30, 0.5])
MASE_SCALE = np.array([1.0, 2, 3])


def accumulate_scores(samples, targets, observed=None, batch_size=7, mean=MEAN, std=STD):
    samples, targets = torch.tensor(samples).float(), torch.tensor(targets).float()
    scores = MetricAccumulator(
        len(targets), targets.shape[1], torch.tensor(std), torch.tensor(-mean / std).float()
    )
    series = torch.arange(len(std))
    for rows in torch.arange(len(targets)).split(batch_size):
        mask = None if observed is None else torch.tensor(observed).float()[rows]
        scores.add(
            Forecast(samples[rows]), Target(targets[rows], mask), series.expand(len(rows), -1), rows
        )
    return scores


def compute_reference_metrics(samples, targets, observed):
    """Implement the definitions of docs/protocol.md directly, without batching."""
    targets = np.where(observed, targets, np.nan)
    x, y = samples * STD + MEAN, targets * STD + MEAN
    absolute_error, magnitude = np.abs(y - np.median(x, 1)), np.abs(y)
    crps = properscoring.crps_ensemble(y, np.moveaxis(x, 1, -1))
    residuals = y - np.quantile(x, QUANTILE_LEVELS, axis=1)
    levels = np.reshape(QUANTILE_LEVELS, (-1, 1, 1, 1))
    pinball = 2 * np.maximum(levels * residuals, (levels - 1) * residuals).mean(0)

    def compute_normalized_mean(values, axes):
        return np.mean(np.nansum(values, axes) / np.nansum(magnitude, axes))

    def compute_coverage(lower_level):
        lower, upper = np.quantile(x, [lower_level, 1 - lower_level], axis=1, method="weibull")
        return ((lower <= y) & (y <= upper))[observed].mean()

    metrics = {
        "mse": np.nanmean((targets - samples.mean(1)) ** 2),
        "mae": np.nanmean(absolute_error / STD),
        "nmae": compute_normalized_mean(absolute_error, (0, 1)),
        "crps": compute_normalized_mean(crps, (0, 1)),
        "nmae_window": compute_normalized_mean(absolute_error, (1, 2)),
        "crps_window": compute_normalized_mean(pinball, (1, 2)),
        "mae_original": np.nanmean(absolute_error),
        "rmse_original": np.nanmean((y - x.mean(1)) ** 2) ** 0.5,
        "mase": np.mean(np.nanmean(absolute_error, (0, 1)) / MASE_SCALE),
    }
    coverages = {"coverage_50": compute_coverage(0.25), "coverage_90": compute_coverage(0.05)}
    return metrics | (coverages if samples.shape[1] > 1 else {})


@pytest.mark.parametrize("sample_count", [1, 2, 9, 100])
@pytest.mark.parametrize("missing_fraction", [0, 0.3])
@pytest.mark.parametrize("chunk_size", [10, 4096])
def test_metrics_match_definitions(sample_count, missing_fraction, chunk_size, monkeypatch):
    monkeypatch.setattr("bench.evaluation.sample_scores._CPU_CHUNK_SIZE", chunk_size)
    rng = np.random.default_rng(sample_count)
    samples, targets = rng.standard_t(4, (23, sample_count, 11, 3)), rng.normal(size=(23, 11, 3))
    observed = rng.random(targets.shape) >= missing_fraction
    scores = accumulate_scores(samples, targets, observed if missing_fraction else None)
    actual = scores.compute_metrics(MASE_SCALE)
    actual.pop("coverage_total_90", None)
    assert actual == pytest.approx(compute_reference_metrics(samples, targets, observed), rel=2e-5)


def test_true_distribution_attains_optimal_crps_and_nominal_coverage():
    dataset, rng = synthetic.generate_dataset(9600, 3), np.random.default_rng(1)
    signal = synthetic.generate_signal(9600, 3).reshape(-1, 1, 4, 3)
    samples = signal + rng.normal(0, synthetic.NOISE_STD, (len(signal), 100, 4, 3))
    targets = dataset.values.reshape(-1, 4, 3)
    scores = accumulate_scores(samples, targets, batch_size=500, mean=np.zeros(3), std=np.ones(3))
    metrics, crps = scores.compute_metrics(), np.mean(scores.by_step["crps"])
    # The expected CRPS of m samples is 1 + 1/m times that of their distribution.
    closed_form = properscoring.crps_gaussian(targets, signal[:, 0], synthetic.NOISE_STD).mean()
    assert crps == pytest.approx(1.01 * closed_form, rel=0.003)
    assert crps == pytest.approx(1.01 * synthetic.OPTIMAL_CRPS, rel=0.015)
    assert (metrics["coverage_50"], metrics["coverage_90"]) == pytest.approx((0.5, 0.9), abs=0.008)
    assert metrics["coverage_total_90"] == pytest.approx(0.9, abs=0.012)
    assert scores.reliability == pytest.approx(QUANTILE_LEVELS, abs=0.01)


def test_exact_mean_and_median_replace_sample_statistics():
    scores, targets = MetricAccumulator(1, 1, torch.ones(1), torch.zeros(1)), torch.ones(1, 1, 1)
    forecast = Forecast(torch.zeros(1, 5, 1, 1), 4 * targets, 3 * targets)
    scores.add(forecast, Target(targets, None), torch.tensor([[0]]), torch.tensor([0]))
    assert [scores.compute_metrics()[name] for name in ("mse", "mae", "crps")] == [9, 2, 1]


def test_normalized_metrics_exclude_all_zero_channel():
    targets = np.broadcast_to((np.array([10, 0, 2]) - MEAN) / STD, (4, 5, 3))
    scores = accumulate_scores((targets + 1 / STD)[:, None], targets)
    assert scores.compute_metrics()["nmae"] == pytest.approx((1 / 10 + 1 / 2) / 2)
    assert scores.zero_channel_count == 1


def test_series_without_a_scored_target_is_not_counted_as_all_zero():
    observed = np.broadcast_to([1, 0, 1], (4, 5, 3))
    assert (
        accumulate_scores(np.ones((4, 1, 5, 3)), np.ones((4, 5, 3)), observed).zero_channel_count
        == 0
    )


def test_accumulator_stores_four_values_per_origin():
    def count_stored_values(origin_count):
        scores = MetricAccumulator(origin_count, 24, torch.ones(3), torch.zeros(3))
        return sum(value.numel() for value in vars(scores).values() if torch.is_tensor(value))

    assert count_stored_values(25_600) - count_stored_values(2560) == 4 * (25_600 - 2560)


@pytest.mark.parametrize("sample_count", [1, 9])
def test_metrics_of_ragged_windows_match_definitions(sample_count):
    """Each window holds one series, and a third of the (origin, series) pairs have no window."""
    rng = np.random.default_rng(0)
    samples, targets = rng.normal(size=(23, sample_count, 11, 3)), rng.normal(size=(23, 11, 3))
    has_window = (np.arange(23)[:, None] + np.arange(3)) % 3 > 0
    observed = (rng.random(targets.shape) > 0.2) & has_window[:, None]
    scores = MetricAccumulator(23, 11, torch.tensor(STD), torch.tensor(-MEAN / STD).float())
    for origins, series in (pairs.T for pairs in torch.tensor(np.argwhere(has_window)).split(5)):
        paths, values, mask = (
            torch.tensor(array).float()[origins, ..., series][..., None]
            for array in (samples, targets, observed)
        )
        scores.add(Forecast(paths), Target(values, mask), series[:, None], origins)
    actual = scores.compute_metrics(MASE_SCALE)
    actual.pop("coverage_total_90", None)
    assert actual == pytest.approx(compute_reference_metrics(samples, targets, observed), rel=2e-5)
