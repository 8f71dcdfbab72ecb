"""Prediction of the steps after a dataset's last row, in original units.

Shapes: L forecast steps, Q quantile levels, S series, N items, C channels per item.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtri

from bench.data.dataset import Dataset, Split
from bench.data.files.reader import ReadResult
from bench.data.scaler import Scaler
from bench.data.window_loader import WindowLoader, Windows
from bench.errors import UserError
from bench.evaluation.forecast_stream import iter_forecasts, restore_units, unwrap_model
from bench.evaluation.quantiles import compute_mean, compute_quantiles
from bench.forecasting.splits import (
    compute_series_ranges,
    count_observations,
    find_constant_series,
)
from bench.protocol import SAMPLE_COUNT
from bench.text_format import format_list
from models.batch import Batch
from models.contract import Forecaster
from models.model import Model
from models.panel import concatenate_ranges

MAX_PLOTTED_SERIES_COUNT = 6
_OUTPUT_QUANTILE_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The mean, quantiles and components of every series' future steps."""

    history: Dataset  # its timestamps extend through the forecast
    mean: np.ndarray  # (L, S)
    quantiles: np.ndarray  # (Q, L, S)
    # Each (L, plotted series or more). They sum to the uncalibrated forecast.
    components: dict[str, np.ndarray]
    notes: list[str]

    @property
    def horizon(self) -> int:
        """The number of forecast steps, L."""
        return len(self.mean)

    def get_values(self, series_index: int) -> np.ndarray:
        """Return a series' history."""
        item, channel = divmod(series_index, self.history.channel_count)
        offset = self.history.row_offsets[item]
        return self.history.values[offset : offset + self.history.lengths[item], channel]

    def get_timestamps(self, series_index: int) -> pd.Index:
        """Return a series' timestamps, from its first row to its last forecast step."""
        item = series_index // self.history.channel_count
        start = self.history.starts[item]
        return self.history.timestamps[start : start + self.history.lengths[item] + self.horizon]

    def to_frame(self) -> pd.DataFrame:
        """Return one row per series and step: `unique_id`, `ds`, `mean` and the quantiles."""
        history = self.history
        ends = np.repeat(history.starts + history.lengths, history.channel_count)
        positions = ends[:, None] + np.arange(self.horizon)
        quantiles = zip(_OUTPUT_QUANTILE_LEVELS, self.quantiles, strict=True)
        return pd.DataFrame(
            {
                "unique_id": pd.Index(history.columns).repeat(self.horizon),
                "ds": history.timestamps[positions.ravel()],
                "mean": self.mean.T.ravel(),
                **{f"q{level}": values.T.ravel() for level, values in quantiles},
            }
        )


def require_future_covariates(read_result: ReadResult, horizon: int) -> None:
    """Check that every known covariate, if there are any, has a value at every forecast step.

    Args:
        read_result: The user's data.
        horizon: Steps to forecast.

    Raises:
        UserError: A value is missing. The message names the first one.
    """
    dataset, future = read_result.dataset, read_result.future_covariates
    if (known := dataset.known_covariates) is None:
        return
    is_missing = np.ones((horizon, dataset.item_count, *known.values.shape[1:]), bool)
    if future is not None:
        is_missing[: future.shape[1]] = np.isnan(future[:, :horizon]).swapaxes(0, 1)
    if is_missing.any():
        step, item, channel, covariate = np.unravel_index(is_missing.argmax(), is_missing.shape)
        series_name = dataset.columns[item * dataset.channel_count + channel]
        series_suffix = f" of {series_name}" if is_missing[0, ..., 0].size > 1 else ""
        raise UserError(
            f"Covariate '{known.names[covariate]}' has no value for step {step + 1} of the "
            f"forecast{series_suffix}. Add {horizon} rows after the last known target, with "
            "timestamps and covariates but empty targets; or pass it with --past-covariates."
        )


def _widen_stale_intervals(
    quantiles: np.ndarray, dataset: Dataset, is_constant: np.ndarray
) -> list[str]:
    """Widen `quantiles` in place for series that end in missing values, and return notes.

    The added standard deviation is the series' RMS change over as many steps as are missing.
    """
    is_stale = np.isnan(dataset.values[dataset.row_offsets + dataset.lengths - 1]).ravel()
    if not len(series := np.flatnonzero(is_stale & ~is_constant)):
        return []
    items, channels = np.divmod(series, dataset.channel_count)
    offsets, lengths = dataset.row_offsets[items], dataset.lengths[items]
    # The stale series one after another, with the index in `series` of each value.
    groups = np.repeat(np.arange(len(series)), lengths)
    values = dataset.values[concatenate_ranges(offsets, lengths), channels[groups]]
    indices = np.flatnonzero(~np.isnan(values))
    first_indices, last_indices = (
        pd.Series(indices).groupby(groups[indices]).agg(["min", "max"]).to_numpy().T
    )
    gap_lengths = lengths.cumsum() - 1 - last_indices
    lags = np.minimum(gap_lengths, (last_indices - first_indices + 1) // 2)
    differences = pd.Series(values[indices + lags[groups[indices]]] - values[indices])
    drift_std = np.sqrt((differences**2).groupby(groups[indices]).mean().fillna(0).to_numpy())
    z_scores = ndtri(_OUTPUT_QUANTILE_LEVELS)[:, None, None]
    median = quantiles[_OUTPUT_QUANTILE_LEVELS.index(0.5)][:, series]
    quantiles[..., series] = median + np.sign(z_scores) * np.hypot(
        quantiles[..., series] - median, z_scores * drift_std
    )
    labels = (
        f"{dataset.columns[index]} ({gap_length:,} steps ago)"
        for index, gap_length in zip(series, gap_lengths, strict=True)
    )
    return [f"Intervals widened, because the last observation is stale: {format_list(labels)}"]


def _flatten_series(values: np.ndarray) -> np.ndarray:
    """Convert (N, ..., C) to (..., N * C)."""
    return np.moveaxis(values, 0, -2).reshape(*values.shape[1:-1], -1)


def _compute_components(model: Model, batch: Batch, scaler: Scaler) -> dict[str, np.ndarray]:
    """Return the mean components (L, series) of a batch's series, in original units."""
    if not isinstance(network := unwrap_model(model), Forecaster):
        return {}
    series = batch.series.numpy().ravel()
    components = {
        name: _flatten_series(paths.mean(1).numpy()) * scaler.std[series]
        for name, paths in network.components(batch, SAMPLE_COUNT).items()
    }
    if components:
        level_name = "trend" if "trend" in components else next(iter(components))
        components[level_name] += scaler.mean[series]
    return components


def _forecast_last_window(
    model: Model, scaler: Scaler, read_result: ReadResult, horizon: int, seed: int
) -> Prediction:
    """Forecast one window of every item, whose origin is the position after its last row."""
    dataset, task = read_result.dataset, model.task
    origin, item_count = int(dataset.lengths.max()), dataset.item_count
    extended = replace(
        dataset.append_future_rows(task.horizon, read_result.future_covariates),
        alignment="end",
        split=Split(origin, origin, origin + task.horizon),
    )
    loader = WindowLoader(extended, task, "cpu", scaler, model.history)
    # Not `list_windows`, which omits windows that have no target to score.
    windows = Windows(torch.full((item_count,), origin), torch.arange(item_count))
    # Rows: the mean, then the quantiles.
    outputs = np.empty((item_count, 1 + len(_OUTPUT_QUANTILE_LEVELS), horizon, task.channels))
    component_batches = []
    for result in iter_forecasts(model, loader, windows, seed=seed):
        batch, forecast, items = result.batch, result.forecast, result.windows.items.numpy()
        quantiles = compute_quantiles(forecast, _OUTPUT_QUANTILE_LEVELS).sort(1).values
        statistics = torch.cat([compute_mean(forecast)[:, None], quantiles], 1)
        outputs[items] = restore_units(statistics[:, :, :horizon], loader, batch.series)
        if batch.series[0, 0] < MAX_PLOTTED_SERIES_COUNT:
            component_batches.append(_compute_components(model, batch, scaler))
    components = {
        name: np.hstack([parts[name][:horizon] for parts in component_batches])
        for name in component_batches[0]
    }
    timestamps = extended.timestamps
    if read_result.is_zone_inferred:
        timestamps = timestamps.tz_localize(None)
    outputs = _flatten_series(outputs)
    history = replace(dataset, timestamps=timestamps)
    return Prediction(history, outputs[0], outputs[1:], components, [])


def predict_future(
    model: Model, scaler: Scaler, read_result: ReadResult, horizon: int, seed: int
) -> Prediction:
    """Forecast the steps after each item's last row.

    Args:
        model: The result of `calibrate_intervals`, on the CPU.
        scaler: The scaler that the model was trained with.
        read_result: The history and the future covariates.
        horizon: Steps to return, at most `model.task.horizon`.
        seed: Seeds the model's sampling.

    Returns:
        The prediction in original units. A constant series stays constant, and a nonnegative
        series stays nonnegative.

    Raises:
        UserError: A forecast quantile is NaN or infinite.
    """
    dataset = read_result.dataset
    prediction = _forecast_last_window(model, scaler, read_result, horizon, seed)
    if not np.isfinite(prediction.quantiles).all():
        raise UserError("The forecast is not finite. Check the latest rows for an invalid value.")

    is_constant, (minima, _) = find_constant_series(dataset), compute_series_ranges(dataset)
    notes = _widen_stale_intervals(prediction.quantiles, dataset, is_constant)
    for values in (prediction.mean, prediction.quantiles):
        values[..., is_constant] = minima[is_constant]
        # A value clamped at zero has a rounding error after the inverse transform.
        values[(np.abs(values) < 1e-6 * scaler.std) & ~is_constant] = 0
        values.clip(min=np.where(minima < 0, -np.inf, 0), out=values)
    is_short = count_observations(dataset) < min(model.task.lookback, 2 * horizon + 8)
    if model is unwrap_model(model):
        notes.append(
            "Intervals are the pretrained model's quantiles, because there are too few rows to "
            "calibrate them on"
        )
    elif short_series := [dataset.columns[index] for index in np.flatnonzero(is_short)]:
        notes.append(
            "Intervals use errors pooled across series, because of too few observations: "
            f"{format_list(short_series)}"
        )
    return replace(prediction, notes=notes)
