"""Conformal prediction intervals for any model, from its errors on held-out rows.

Each error is divided by its expected scale, which depends on the series, the forecast step, the
seasonal phase, the lookback's volatility and the model's sample spread. The quantiles of these
normalized errors are multiplied by the expected scale of each new window.

On a panel of items, the errors of all items are pooled by channel, after division by each series'
relative scale.

Shapes: N calibration windows, F scale features; the others as in `models.batch`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from bench.data.window_loader import WindowLoader, Windows
from bench.evaluation.forecast_stream import ModelWrapper, iter_forecasts
from bench.evaluation.quantiles import compute_quantiles
from bench.protocol import SAMPLE_COUNT
from models.batch import Batch, Forecast, Task
from models.model import Model

_MIN_WINDOW_COUNT = 16
_MAX_WINDOW_COUNT = 1024
_MAX_POOLED_WINDOW_COUNT = 2**14
_MAX_ERROR_COUNT = 2**22  # bounds the memory on wide data
_MIN_ERROR_COUNT = 500  # per set of quantiles; steps and then series are pooled to reach it
_MIN_INTERCEPT = 0.15  # the minimum fraction of the scale that is independent of the lookback
_PHASE_BIN_COUNT = 48
_EPSILON = 1e-6


class _CalibrationErrors(NamedTuple):
    values: Tensor  # (N, L, C), NaN where the target is missing
    scale_features: list[Tensor]  # predictors of the absolute error, each (N, L or 1, C)
    phase_bins: Tensor  # (N, L, C)
    items: Tensor  # (N,)
    row_counts: Tensor  # for each item of the dataset, the rows that its windows' targets span


def _compute_median_and_scale_features(
    batch: Batch, forecast: Forecast, period: int
) -> tuple[Tensor, list[Tensor]]:
    """Return the median (B, L, C) and the scale features, which are NaN where undefined."""
    forecast = forecast.map_tensors(Tensor.float)
    past = batch.past if batch.observed is None else batch.past.where(batch.observed > 0, np.nan)
    # Circular, or a window aligned with the period would omit the jump between two periods.
    differences = past - past.roll(1, dims=1)
    recent_differences = differences[:, -period * -(-8 // period) :]
    seasonal_differences = (
        past[:, period:] - past[:, :-period] if period < past.shape[1] else differences
    )
    deviations = past - past.nanmean(1, keepdim=True)
    scale_features = [
        values.abs().nanmean(1, keepdim=True)
        for values in (differences, recent_differences, seasonal_differences, deviations)
    ]
    median = compute_quantiles(forecast, [0.5])[:, 0] if forecast.levels else forecast.median
    if median is None:
        sorted_samples = np.sort(forecast.samples.cpu().numpy(), axis=1)  # faster than torch.median
        middle_index = sorted_samples.shape[1] // 2
        median = torch.from_numpy(sorted_samples[:, middle_index].copy()).to(past.device)
    if forecast.samples.shape[1] > 1:
        scale_features.append((forecast.samples - median[:, None]).abs().mean(1))
    return median, scale_features


def _compute_phase_bins(batch: Batch, task: Task) -> Tensor:
    """Return each target's seasonal phase as a bin index, (B, L, 1)."""
    phase = batch.phase[:, -task.horizon :] % task.period
    return (phase * min(task.period, _PHASE_BIN_COUNT) // task.period)[..., None]


def _count_spanned_rows(windows: Windows, loader: WindowLoader) -> Tensor:
    """Return each item's distance from its first origin to its last target; 0 without a window."""
    origins = pd.Series(windows.origins.cpu().numpy()).groupby(windows.items.cpu().numpy())
    spans = origins.max() - origins.min() + loader.task.horizon
    return torch.tensor(spans.reindex(range(loader.dataset.item_count), fill_value=0).to_numpy())


def _collect_errors(model: Model, loader: WindowLoader, windows: Windows) -> _CalibrationErrors:
    batch_results, task = [], loader.task
    for _, batch, target, forecast, _ in iter_forecasts(model, loader, windows):
        median, scale_features = _compute_median_and_scale_features(batch, forecast, task.period)
        errors = target.values - median
        if target.observed is not None:
            errors = errors.where(target.observed > 0, np.nan)
        phase_bins = _compute_phase_bins(batch, task).int().expand_as(errors)
        batch_results.append([tensor.cpu() for tensor in (errors, phase_bins, *scale_features)])
    errors, phase_bins, *scale_features = map(torch.cat, zip(*batch_results, strict=True))
    row_counts = _count_spanned_rows(windows, loader)
    return _CalibrationErrors(errors, scale_features, phase_bins, windows.items.cpu(), row_counts)


def _compute_series_means(values: Tensor) -> Tensor:
    """Return each series' mean, (C,). An all-NaN series gets the mean of the other series."""
    means = values.nanmean((0, 1))
    return means.nan_to_num(float(means.nanmean().nan_to_num(1))).clamp(min=_EPSILON)


def _estimate_relative_scales(values: Tensor, items: Tensor, weights: Tensor) -> Tensor:
    """Return each series' mean relative to its channel's pooled mean, shrunk toward 1.

    Args:
        values: Absolute errors or a scale feature, (N, L or 1, C).
        items: Each window's item, (N,).
        weights: The weight of each item's own mean, (items, 1).

    Returns:
        Ratios (items, C).
    """
    totals, counts = (
        values.new_zeros(len(weights), values.shape[2]).index_add_(0, items, terms)
        for terms in (values.nansum(1), (~values.isnan()).sum(1).to(values))
    )
    return 1 + weights * ((totals / counts / _compute_series_means(values)).nan_to_num(1) - 1)


def _remove_series_scales(
    errors: _CalibrationErrors, horizon: int
) -> tuple[_CalibrationErrors, Tensor]:
    """Divide the errors and scale features by their series' relative scales, so that they pool.

    Returns:
        The result, and the scales (1 + F, series): of the errors, then of each feature.
    """
    item_count, arrays = len(errors.row_counts), [errors.values, *errors.scale_features]
    if item_count == 1:
        return errors, torch.ones(len(arrays), errors.values.shape[2])
    window_counts = errors.items.bincount(minlength=item_count)
    horizon_counts = window_counts.minimum(errors.row_counts / horizon).clamp(min=1)[:, None]
    # An item with one disjoint horizon takes its scale from the features alone.
    weights = (horizon_counts - 1) / (horizon_counts + 1)
    scales = torch.stack(
        [_estimate_relative_scales(array.abs(), errors.items, weights) for array in arrays]
    )
    values, *features = (
        array / scale[errors.items, None] for array, scale in zip(arrays, scales, strict=True)
    )
    scales[0] *= 1 + weights / (2 * horizon_counts)  # the scale was fitted to the same errors
    return errors._replace(values=values, scale_features=features), scales.flatten(1)


def _normalize_scale_features(features: list[Tensor], feature_means: Tensor) -> list[Tensor]:
    """Divide each feature by its calibration mean, clamp outliers, and prepend an intercept."""
    ratios = [
        (feature / mean).nan_to_num(1)
        for feature, mean in zip(features, feature_means, strict=True)
    ]
    return [torch.ones_like(ratios[0]), *(ratio.clamp(max=10) for ratio in ratios)]


def _combine_scale_features(weights: Tensor, features: list[Tensor]) -> Tensor:
    """Return the weighted sum of normalized features, whose first is the intercept."""
    terms = (weight * feature for weight, feature in zip(weights[1:], features[1:], strict=True))
    return sum(terms, weights[0])


def _fit_feature_weights(
    absolute_errors: Tensor, features: list[Tensor], shrinkage_weight: float
) -> Tensor:
    """Fit a Laplace scale, linear in `features`, by maximum likelihood; shrink toward uniform."""
    indices = (~absolute_errors.isnan()).nonzero(as_tuple=True)
    stride = len(indices[0]) // 50_000 | 1
    indices = tuple(index[::stride] for index in indices)
    design_matrix = torch.stack(
        [feature.expand_as(absolute_errors)[indices] for feature in features]
    )
    weights = uniform_weights = torch.full((len(features),), 1 / len(features))
    for _ in range(40):  # multiplicative updates, which keep the weights positive
        scale = (weights @ design_matrix).clamp(min=0.05)
        numerator = design_matrix @ (absolute_errors[indices] / scale**2) + _EPSILON
        weights = weights * numerator / (design_matrix @ (1 / scale) + 1)
    weights = (
        shrinkage_weight * weights / weights.sum().clamp(min=_EPSILON)
        + (1 - shrinkage_weight) * uniform_weights
    )
    weights[0] = weights[0].clamp(min=_MIN_INTERCEPT)
    return weights


def _estimate_step_profile(absolute_errors: Tensor, effective_window_count: float) -> Tensor:
    """Return the error scale per step, (L,), shrunk toward a power law with exponent in [0, 1]."""
    empirical = absolute_errors.nanmean((0, 2)).nan_to_num(1).clamp(min=0.01)
    log_steps = torch.arange(1.0, len(empirical) + 1).log()
    log_steps -= log_steps.mean()
    exponent = (log_steps @ empirical.log() / (log_steps @ log_steps + _EPSILON)).clamp(0, 1)
    power_law = (exponent * log_steps).exp()
    shrinkage_weight = effective_window_count / (effective_window_count + 10)
    return (
        shrinkage_weight * empirical
        + (1 - shrinkage_weight) * power_law * empirical.mean() / power_law.mean()
    )


def _estimate_seasonal_profile(
    absolute_errors: Tensor, phase_bins: Tensor, period_count: float
) -> Tensor:
    """Return the relative error scale per phase bin and series, (bins, C), shrunk toward 1."""
    absolute_errors = absolute_errors.flatten(0, 1).clamp(max=5)
    bin_indices = phase_bins.flatten(0, 1).long()
    zeros = absolute_errors.new_zeros(_PHASE_BIN_COUNT, absolute_errors.shape[1])
    totals = zeros.scatter_add(0, bin_indices, absolute_errors.nan_to_num())
    counts = zeros.scatter_add(0, bin_indices, (~absolute_errors.isnan()).float())
    profile = (totals / counts / absolute_errors.nanmean(0)).nan_to_num(1, 1)
    shrinkage_weight = period_count / (period_count + 20)
    return shrinkage_weight * profile + 1 - shrinkage_weight


def _group_steps(errors: Tensor) -> tuple[Tensor, ...]:
    """Split the steps into contiguous groups of `_MIN_ERROR_COUNT` errors for the median series."""
    error_counts, horizon = (~errors.isnan()).sum((0, 1)), errors.shape[1]
    group_count = int(error_counts[error_counts > 0].median()) // _MIN_ERROR_COUNT
    return torch.arange(horizon).tensor_split(min(max(1, group_count), horizon))


def _compute_conformal_quantiles(errors: np.ndarray, shrinkage_weight: float) -> np.ndarray:
    """Return quantiles (S, C) of `errors` (n, C), at the conformal ranks p (n + 1).

    Bias and skew estimated from few windows are unreliable, so the empirical quantiles have
    weight `shrinkage_weight` and symmetric quantiles have the remainder.
    """
    error_counts = (~np.isnan(errors)).sum(axis=0)
    levels = (np.arange(1, SAMPLE_COUNT + 1) / (SAMPLE_COUNT + 1))[:, None]

    def interpolate_quantiles(values: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        sorted_values = np.sort(values, axis=0)
        ranks = np.clip(probabilities * (error_counts + 1) - 1, 0, np.maximum(error_counts - 1, 0))
        lower = np.take_along_axis(sorted_values, np.floor(ranks).astype(int), 0)
        upper = np.take_along_axis(sorted_values, np.ceil(ranks).astype(int), 0)
        return lower + (upper - lower) * (ranks % 1)

    empirical = interpolate_quantiles(errors, levels)
    symmetric = np.sign(levels - 0.5) * interpolate_quantiles(
        np.abs(errors), np.abs(2 * levels - 1)
    )
    return shrinkage_weight * empirical + (1 - shrinkage_weight) * symmetric


def _build_error_paths(errors: Tensor, shrinkage_weight: float) -> Tensor:
    """Return paths (S, L, C): each step's quantiles, in the rank order of observed error paths."""
    quantiles = torch.empty(SAMPLE_COUNT, *errors.shape[1:])
    has_nonzero_error = errors.abs().nanmean((0, 1)) > 0.01
    for steps in _group_steps(errors):
        group_errors = errors[:, steps].flatten(0, 1).numpy()
        group_quantiles = _compute_conformal_quantiles(group_errors, shrinkage_weight)
        has_few_errors = (~np.isnan(group_errors)).sum(axis=0) < _MIN_ERROR_COUNT / 2
        if has_few_errors.any():
            pooled_errors = group_errors[:, has_nonzero_error.numpy()]
            if not np.isfinite(pooled_errors).any():
                pooled_errors = errors.numpy()
            group_quantiles[:, has_few_errors] = _compute_conformal_quantiles(
                pooled_errors.reshape(-1, 1), shrinkage_weight
            )
        quantiles[:, steps] = torch.from_numpy(group_quantiles).float()[:, None]
    observed_paths = errors[torch.linspace(0, len(errors) - 1, SAMPLE_COUNT).long()]
    noise = torch.randn(observed_paths.shape, generator=torch.Generator().manual_seed(0))
    rank_order = (observed_paths + 1e-3 * noise).where(~observed_paths.isnan(), noise).argsort(0)
    return torch.empty_like(quantiles).scatter_(0, rank_order, quantiles)


class CalibratedModel(ModelWrapper):
    """Wraps a model: its median, plus rescaled paths of its calibration errors' quantiles.

    `calibrate_model` constructs it. Its state is never checkpointed.
    """

    def __init__(self, model: Model, errors: _CalibrationErrors, is_nonnegative: Tensor) -> None:
        super().__init__(model)
        errors, series_scales = _remove_series_scales(errors, model.task.horizon)
        row_count = int(errors.row_counts.sum())
        # The windows overlap, so the effective sample size is the number of disjoint horizons.
        effective_window_count = min(len(errors.values), row_count / model.task.horizon)
        shrinkage_weight = effective_window_count / (effective_window_count + 50)

        series_scale = _compute_series_means(errors.values.abs())
        step_profile = _estimate_step_profile(
            errors.values.abs() / series_scale, effective_window_count
        )
        base_scale = step_profile[:, None] * series_scale
        normalized_errors = errors.values / base_scale

        feature_means = torch.stack(list(map(_compute_series_means, errors.scale_features)))
        features = _normalize_scale_features(errors.scale_features, feature_means)
        feature_weights = _fit_feature_weights(normalized_errors.abs(), features, shrinkage_weight)
        normalized_errors /= _combine_scale_features(feature_weights, features)

        seasonal_profile = _estimate_seasonal_profile(
            normalized_errors.abs(), errors.phase_bins, row_count / model.task.period
        )
        normalized_errors /= seasonal_profile[errors.phase_bins, torch.arange(len(series_scale))]

        # Allows for the estimation error of the scale, as Student's t distribution does.
        inflation_factor = 1 + 1 / (2 * effective_window_count)
        error_paths = (
            _build_error_paths(normalized_errors, shrinkage_weight) * base_scale * inflation_factor
        )

        device = is_nonnegative.device
        self._series_scales = series_scales.to(device)  # (1 + F, series)
        self._feature_means = feature_means.to(device)  # (F, C)
        self._feature_weights = feature_weights.to(device)  # (F + 1,)
        self._seasonal_profile = seasonal_profile.to(device)  # (phase bins, C)
        self._error_paths = error_paths.to(device)  # (S, L, C)
        self._is_nonnegative = is_nonnegative  # (series,)

    def transform_forecast(self, batch: Batch, forecast: Forecast) -> Forecast:
        """Return calibrated paths (B, SAMPLE_COUNT, L, C) around the median of `forecast`."""
        median, scale_features = _compute_median_and_scale_features(
            batch, forecast, self.task.period
        )
        series_scales = self._series_scales[:, batch.series[:, None]]
        features = _normalize_scale_features(
            scale_features, self._feature_means[:, None, None] * series_scales[1:]
        )
        scale = series_scales[0] * _combine_scale_features(self._feature_weights, features)
        scale = scale * self._seasonal_profile[_compute_phase_bins(batch, self.task)[..., 0]]
        is_above_zero = batch.past >= batch.zero
        is_bounded = self._is_nonnegative[batch.series[:, None]] & is_above_zero.all(
            1, keepdim=True
        )
        lower_bound = batch.zero.where(is_bounded, -np.inf)
        paths = torch.addcmul(median[:, None], scale[:, None], self._error_paths)
        return Forecast(paths.clamp_(min=lower_bound[:, None]))


def calibrate_model(model: Model, loader: WindowLoader) -> CalibratedModel:
    """Calibrate a model's prediction intervals on the validation split.

    The calibration windows depend only on the data and the task, unless the model declares
    `max_windows`.

    Args:
        model: A fitted point or probabilistic model.
        loader: The dataset's windows. The test split is not read.

    Returns:
        A wrapper around `model`, on `loader.device`.
    """
    task, dataset = loader.task, loader.dataset
    window_count = max(_MIN_WINDOW_COUNT, _MAX_ERROR_COUNT // (task.horizon * task.channels))
    origin_count = max(_MIN_WINDOW_COUNT, window_count // dataset.item_count)
    origin_count = min(origin_count, _MAX_WINDOW_COUNT, model.max_windows or _MAX_WINDOW_COUNT)
    origins = loader.subsample_origins("validation", origin_count)
    windows = loader.list_windows(origins, min(window_count, _MAX_POOLED_WINDOW_COUNT))
    is_seen = dataset.make_row_mask(dataset.count_rows_before(dataset.split.validation))
    negative_counts = dataset.sum_by_item((dataset.values < 0) & is_seen[:, None])
    is_nonnegative = torch.from_numpy(negative_counts.ravel() == 0).to(loader.device)
    return CalibratedModel(model, _collect_errors(model, loader, windows), is_nonnegative)
