import numpy as np
import pytest

from bench.data import window_loader
from bench.data.builtin import load_builtin_dataset
from bench.data.synthetic import generate_dataset
from bench.data.window_loader import WindowLoader, make_task
from bench.evaluation.scoring import compute_mase_scale, score_windows
from models.naive import Naive, SeasonalNaive
from tests.panels import generate_ragged_panel, get_first_position, make_loader, split_by_item


def score_test_split(model_class, dataset, horizon):
    windows = WindowLoader(dataset, make_task(dataset, 96, horizon))
    model, origins = model_class(None, windows.task), windows.get_origins("test")
    return score_windows(model, windows, origins).scores, len(origins)


def test_seasonal_naive_mase_is_approximately_one():
    dataset = generate_dataset(4800, 3)
    scores, _ = score_test_split(SeasonalNaive, dataset, 24)
    assert scores.compute_metrics(compute_mase_scale(dataset))["mase"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("values_per_batch", [2**15, 2**21])
@pytest.mark.parametrize(
    ("dataset_name", "horizon", "expected"),
    [
        ("ETTh1", 96, (2785, 1.294371, 0.713181, 0.500158, 0.589452)),
        ("ETTh2", 24, (2857, 0.271186, 0.332126, 0.398704, 0.188417)),
        ("ETTm1", 720, (10801, 1.322312, 0.729468, 0.514633, 0.607380)),
        ("weather", 96, (10444, 0.259133, 0.254220, 0.558826, 0.134663)),
    ],
)
def test_naive_scores_match_reference_values(
    dataset_name, horizon, expected, values_per_batch, data_directory, monkeypatch
):
    monkeypatch.setattr(window_loader, "_MAX_FORECAST_BATCH_VALUES", values_per_batch)
    scores, window_count = score_test_split(Naive, load_builtin_dataset(dataset_name), horizon)
    metrics = scores.compute_metrics()
    actual = (window_count, *(metrics[key] for key in ("mse", "mae", "nmae", "nmae_window")))
    assert actual == pytest.approx(expected, abs=1e-6)
    assert metrics["crps"] == metrics["nmae"]


@pytest.mark.parametrize("alignment", ["calendar", "end"])
@pytest.mark.parametrize("channel_count", [1, 2])
def test_naive_scores_on_a_ragged_panel_match_a_loop_over_series(alignment, channel_count):
    dataset = generate_ragged_panel(3, channel_count, alignment=alignment)
    loader, errors, ratios = make_loader(dataset, horizon=5), [], []
    for item, values in enumerate(split_by_item(dataset, dataset.values)):
        first_position = get_first_position(dataset, item)
        for series, min_row in zip(values.T, loader.min_origin_rows[item], strict=True):
            series_errors = [
                abs(target - series[:row][~np.isnan(series[:row])][-1])
                for row in range(max(95 - first_position, min_row), 116 - first_position)
                for target in series[row : row + 5]
                if not np.isnan(target)
            ]
            errors += series_errors
            training = series[: max(70 - first_position, 0)]
            differences = np.abs(training[8:] - training[:-8])
            if series_errors and np.isfinite(differences).any():
                ratios.append(np.mean(series_errors) / np.nanmean(differences))
    scores = score_windows(Naive(None, loader.task), loader, loader.get_origins("test")).scores
    metrics = scores.compute_metrics(compute_mase_scale(dataset))
    assert metrics["mae_original"] == pytest.approx(np.mean(errors), rel=1e-5)
    assert metrics["mase"] == pytest.approx(np.mean(ratios), rel=1e-5)
