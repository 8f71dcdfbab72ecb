"""Forecast a set of windows and score them one batch at a time."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench.data.dataset import Dataset
from bench.data.window_loader import WindowLoader
from bench.evaluation.forecast_stream import iter_forecasts, restore_units
from bench.evaluation.leaderboard_metrics import LeaderboardAccumulator
from bench.evaluation.metrics import MetricAccumulator
from bench.evaluation.quantiles import compute_mean, compute_quantiles
from bench.protocol import SAMPLE_COUNT
from models.model import Model


class ScoringResult(NamedTuple):
    """The accumulated metrics of a set of windows, and the time that forecasting them took."""

    scores: MetricAccumulator
    forecast_seconds: float  # excludes the metric computation


def score_windows(
    model: Model,
    loader: WindowLoader,
    origins: Tensor,
    sample_count: int = SAMPLE_COUNT,
    seed: int = 0,
    max_window_count: int | None = None,
    leaderboard_scores: LeaderboardAccumulator | None = None,
) -> ScoringResult:
    """Forecast the windows at `origins` and accumulate their metrics.

    Args:
        model: The fitted model to score. It is left in evaluation mode.
        loader: The dataset's windows, on the model's device.
        origins: Ascending positions, (origin count,).
        sample_count: Sample paths per window. A point forecaster always has one.
        seed: Seeds the model's sampling.
        max_window_count: Limits the windows by sampling items, as `list_windows` does.
        leaderboard_scores: Also receives every forecast.

    Returns:
        The accumulated metrics and the time spent forecasting.

    Raises:
        ValueError: The model's forecast has the wrong shape.
    """
    std = torch.tensor(loader.scaler.std, device=loader.device)
    scores = MetricAccumulator(len(origins), loader.task.horizon, std, loader.zero)
    origins, seconds = origins.contiguous(), 0.0
    windows = loader.list_windows(origins, max_window_count)
    for result in iter_forecasts(model, loader, windows, sample_count, seed):
        forecast, series = result.forecast, result.batch.series
        seconds += result.seconds
        scores.add(
            forecast, result.target, series, torch.searchsorted(origins, result.windows.origins)
        )
        if leaderboard_scores is not None:
            quantiles = compute_quantiles(forecast, leaderboard_scores.levels)
            leaderboard_scores.add(
                result.windows.origins.cpu().numpy(),
                result.windows.items.cpu().numpy(),
                restore_units(quantiles, loader, series),
                restore_units(compute_mean(forecast), loader, series),
            )
        del result, forecast  # frees the samples before the next batch allocates its own
    return ScoringResult(scores, seconds)


def compute_mase_scale(dataset: Dataset) -> np.ndarray:
    """Compute the denominator of MASE: the seasonal naive MAE on the training split.

    Args:
        dataset: Supplies the training rows and the seasonal period.

    Returns:
        The scale of each series in original units, (N * C,); zero where it is undefined.
    """
    period, row_counts = dataset.period, dataset.count_rows_before(dataset.split.train)
    errors = np.full_like(dataset.values, np.nan)
    np.subtract(dataset.values[period:], dataset.values[:-period], out=errors[period:])
    is_lagged = ~dataset.make_row_mask(dataset.lengths.clip(max=period))
    is_used = (dataset.make_row_mask(row_counts) & is_lagged)[:, None] & ~np.isnan(errors)
    errors[~is_used] = 0
    totals = dataset.sum_by_item(np.abs(errors, out=errors))
    return (totals / dataset.sum_by_item(is_used).clip(min=1)).ravel()
