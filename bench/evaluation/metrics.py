"""The protocol's metrics as running sums, with a few numbers per series and per origin."""

import math

import numpy as np
import torch
from torch import Tensor

from bench.evaluation.quantiles import compute_mean, compute_quantiles, make_quantile_grid
from bench.evaluation.sample_scores import score_samples
from bench.protocol import QUANTILE_LEVELS, SAMPLE_COUNT
from models.batch import Forecast, Target

_MAX_BLOCK_COUNT = 256  # block means of consecutive windows, for significance tests
_MAX_ROLLING_WINDOW_COUNT = 1344  # four weeks of half hours
_CURVE_METRICS = ("mse", "mae", "crps")


def to_json_floats(values: np.ndarray | Tensor) -> list:
    """Convert a vector to floats of six significant digits, with None for NaN."""
    return [None if math.isnan(value) else float(f"{value:.6g}") for value in values.tolist()]


def _compute_mean_ratio(numerators: Tensor, denominators: Tensor) -> float:
    """Average the ratios whose denominator is positive; NaN if there are none."""
    return float((numerators / denominators)[denominators > 0].mean())


def _compute_metric_curves(sums: Tensor) -> dict[str, list[float | None]]:
    return dict(zip(_CURVE_METRICS, map(to_json_floats, sums[1:4] / sums[0]), strict=True))


class MetricAccumulator:
    """Accumulates the metrics of standardized forecasts of consecutive origins.

    A value in original units is `(value - zero) * std`.

    Args:
        origin_count: The number of origins that will be added.
        horizon: Steps per window, L.
        std: Each series' standard deviation, (series,).
        zero: The standardized value of zero in each series, (series,).

    Attributes:
        windows_per_block: The number of consecutive windows in each mean of `by_block`.
    """

    def __init__(self, origin_count: int, horizon: int, std: Tensor, zero: Tensor) -> None:
        self._std, self._zero = std.double(), zero
        self.windows_per_block = -(-origin_count // _MAX_BLOCK_COUNT)
        self._sample_count = 1
        new_zeros = self._std.new_zeros
        # Rows: target count, squared error, absolute error, CRPS, |target|, pinball loss.
        self._channel_sums = new_zeros(6, len(std))
        self._step_sums = new_zeros(6, horizon)
        self._block_sums = new_zeros(6, -(-origin_count // self.windows_per_block))
        # Rows, in original units: |target|, absolute error, pinball loss.
        self._origin_sums = new_zeros(3, origin_count)
        self._coverage_counts = new_zeros(len(QUANTILE_LEVELS) + 2)
        # Of the sums over the horizon: their count, and the count inside the 90% interval.
        self._horizon_total_counts = new_zeros(2)
        self._last_medians = new_zeros(origin_count)

    def add(
        self, forecast: Forecast, target: Target, series: Tensor, origin_indices: Tensor
    ) -> None:
        """Add a batch of windows.

        Args:
            forecast: Standardized paths or quantiles (B, S, L, C). An exact mean or median, where
                present, replaces the estimate.
            target: Standardized true values (B, L, C), with their observation mask.
            series: The series of each channel, (B, C).
            origin_indices: The index of each window's origin, (B,), below `origin_count`.
        """
        targets, observed = target.values, target.observed
        forecast = forecast.map_tensors(lambda values: values.to(targets.dtype))
        has_paths = forecast.levels is None
        if not has_paths:
            grid = make_quantile_grid(forecast, SAMPLE_COUNT)
            median = compute_quantiles(forecast, [0.5])[:, 0]
            forecast = Forecast(grid, compute_mean(forecast), median)
        scores = score_samples(forecast.samples, targets, observed)
        mean_error = scores.mean_error if forecast.mean is None else forecast.mean - targets
        median_error = scores.median_error if forecast.median is None else forecast.median - targets
        magnitude = (targets - self._zero[series[:, None]]).abs()
        rows = [mean_error.square(), median_error.abs(), scores.crps, magnitude, scores.pinball]
        terms = torch.stack([torch.ones_like(targets), *rows])  # (6, B, L, C)
        if observed is not None:
            terms *= observed

        window_sums = terms.sum(2).double()
        self._channel_sums.index_add_(1, series.flatten(), window_sums.flatten(1))
        self._step_sums += terms.sum(1).sum(2)
        self._block_sums.index_add_(1, origin_indices // self.windows_per_block, window_sums.sum(2))
        original_sums = (window_sums[[4, 2, 5]] * self._std[series]).sum(2)
        self._origin_sums.index_add_(1, origin_indices, original_sums)
        self._coverage_counts += scores.coverage_counts
        last_medians = (targets[:, -1, -1] + median_error[:, -1, -1]).double()
        self._last_medians.index_copy_(0, origin_indices, last_medians)
        self._sample_count = forecast.samples.shape[1]
        if has_paths and self._sample_count > 1:
            is_complete = torch.ones_like(targets[:, 0]) if observed is None else observed.amin(1)
            total_scores = score_samples(forecast.samples.sum(2), targets.sum(1), is_complete)
            covered_count = total_scores.coverage_counts[-1]
            self._horizon_total_counts += torch.stack([is_complete.sum(), covered_count])

    def compute_metrics(self, mase_scale: np.ndarray | None = None) -> dict[str, float]:
        """Compute the metrics of the windows added so far.

        Args:
            mase_scale: Each series' MASE denominator in original units, (series,).
                None omits `mase`.

        Returns:
            Metric values by result column. A metric that is undefined for these targets or for
            a point forecast is omitted.
        """
        counts, squared_error, absolute_error, crps, magnitude, _ = self._channel_sums
        total_count = counts.sum()
        metrics: dict[str, Tensor | float] = {
            "mse": squared_error.sum() / total_count,
            "mae": absolute_error.sum() / total_count,
            "mae_original": absolute_error @ self._std / total_count,
            "rmse_original": (squared_error @ self._std.square() / total_count).sqrt(),
        }
        if magnitude.any():
            metrics["nmae"] = _compute_mean_ratio(absolute_error, magnitude)
            metrics["crps"] = _compute_mean_ratio(crps, magnitude)
            magnitudes, absolute_errors, pinball_losses = self._origin_sums
            metrics["nmae_window"] = _compute_mean_ratio(absolute_errors, magnitudes)
            metrics["crps_window"] = _compute_mean_ratio(pinball_losses, magnitudes)
        if mase_scale is not None and (naive_error := counts * counts.new_tensor(mase_scale)).any():
            metrics["mase"] = _compute_mean_ratio(absolute_error * self._std, naive_error)
        if self._sample_count > 1:
            coverages = self._coverage_counts[-2:] / total_count
            metrics["coverage_50"], metrics["coverage_90"] = coverages
        complete_count, covered_count = self._horizon_total_counts
        if complete_count:
            metrics["coverage_total_90"] = covered_count / complete_count
        return {name: float(value) for name, value in metrics.items()}

    @property
    def rolling_medians(self) -> Tensor:
        """For one item: its last channel's median at the last step of the leading origins."""
        return self._last_medians[:_MAX_ROLLING_WINDOW_COUNT]

    @property
    def zero_channel_count(self) -> int:
        """The number of series whose scored targets are all zero. Normalized metrics omit them."""
        return int(((self._channel_sums[0] > 0) & (self._channel_sums[4] == 0)).sum())

    @property
    def by_block(self) -> dict[str, list[float | None]]:
        """Standardized MSE, MAE and CRPS of each block of consecutive windows."""
        return _compute_metric_curves(self._block_sums)

    @property
    def by_step(self) -> dict[str, list[float | None]]:
        """Standardized MSE, MAE and CRPS of each forecast step."""
        return _compute_metric_curves(self._step_sums)

    @property
    def reliability(self) -> list[float]:
        """The fraction of targets at or below each quantile; empty for a point forecast."""
        fractions = self._coverage_counts[: len(QUANTILE_LEVELS)] / self._channel_sums[0].sum()
        return fractions.tolist() if self._sample_count > 1 else []
