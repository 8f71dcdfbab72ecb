"""The one way to forecast many windows, for every kind of model."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench.data.window_loader import WindowLoader, Windows
from bench.protocol import SAMPLE_COUNT
from models.batch import Batch, Forecast, Target, Task
from models.contract import Forecaster
from models.model import Model
from models.predictor import Predictor


class ModelWrapper(Model, ABC):
    """A model that transforms the forecasts of another, as calibration does.

    Attributes:
        model: The wrapped model.
    """

    def __init__(self, model: Model) -> None:
        super().__init__(model.config, model.task)
        self.model = model

    @property
    def history(self) -> int:
        return self.model.history

    @property
    def sampler(self) -> str:
        return self.model.sampler

    @abstractmethod
    def transform_forecast(self, batch: Batch, forecast: Forecast) -> Forecast:
        """Map the wrapped model's standardized forecast of `batch` to this model's."""


class ForecastBatch(NamedTuple):
    """B windows with their standardized forecast, and the seconds that it took to compute."""

    windows: Windows
    batch: Batch
    target: Target
    forecast: Forecast
    seconds: float


def unwrap_model(model: Model) -> Model:
    """Return the `Forecaster` or `Predictor` inside any wrappers."""
    return unwrap_model(model.model) if isinstance(model, ModelWrapper) else model


def read_synchronized_clock(device: torch.device) -> float:
    """Wait for the work queued on `device`, then return `time.perf_counter()`."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def get_sample_count(model: Model) -> int:
    """Return the protocol's number of sample paths for `model`: 1 for a point forecaster."""
    return SAMPLE_COUNT if model.probabilistic else 1


@contextmanager
def use_evaluation_mode(model: Model, device: torch.device, seed: int) -> Iterator[None]:
    """Disable gradients and fork the random state, so that evaluation does not affect training.

    Args:
        model: Switched to evaluation mode, and left in it on exit.
        device: The model's device.
        seed: Seeds the forked random state.
    """
    if isinstance(network := unwrap_model(model), Forecaster):
        network.eval()
    with torch.no_grad(), torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.random.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed_all(seed)
        yield


def validate_forecast(forecast: Forecast, window_count: int, task: Task) -> None:
    """Check that a model returned a forecast of `window_count` windows of `task`.

    Raises:
        TypeError: `forecast` is not a `Forecast`.
        ValueError: It has another shape.
    """
    if not isinstance(forecast, Forecast):
        raise TypeError(f"the model returned {type(forecast).__name__}, not a bench.Forecast")
    expected_shape = (window_count, task.horizon, task.channels)
    actual_shape = tuple(forecast.samples.shape[:1] + forecast.samples.shape[2:])
    if actual_shape != expected_shape:
        raise ValueError(
            f"the forecast's paths have shape {actual_shape}, "
            f"not (batch, horizon, channels) = {expected_shape}"
        )


def _concatenate_forecasts(forecasts: list[Forecast]) -> Forecast:
    if len(forecasts) == 1:
        return forecasts[0]
    first = forecasts[0]
    samples, mean, median = (
        None if getattr(first, name) is None else torch.cat([getattr(f, name) for f in forecasts])
        for name in ("samples", "mean", "median")
    )
    assert samples is not None
    return Forecast(samples, mean, median, first.levels)


def _standardize_forecast(forecast: Forecast, loader: WindowLoader, windows: Windows) -> Forecast:
    """Convert original units, in float64. A series without a value gets its scaler's mean."""
    dataset, items = loader.dataset, windows.items.cpu().numpy()
    mean, std = (
        torch.from_numpy(statistic.reshape(dataset.item_count, 1, 1, -1)[items])
        for statistic in (loader.scaler.mean, loader.scaler.std)
    )
    origin_rows = windows.origins.cpu().numpy() - dataset.first_positions[items]
    is_empty = torch.from_numpy(loader.first_value_rows[items] >= origin_rows[:, None])

    def standardize(values: Tensor) -> Tensor:
        values = (values.cpu().double() - mean) / std
        return values.masked_fill(is_empty[:, None, None] & values.isnan(), 0).to(loader.device)

    return forecast.map_tensors(standardize)


def _iter_predictor_forecasts(
    predictor: Predictor, loader: WindowLoader, windows: Windows, batch_size: int
) -> Iterator[ForecastBatch]:
    """Call `predict` once per origin, so that no call sees rows after another window's cutoff."""
    origins, items = (values.cpu().numpy() for values in windows)
    boundaries = [*np.flatnonzero(np.diff(origins, prepend=-1)).tolist(), len(origins)]
    pending, first_pending, seconds = [], 0, 0.0
    for start, stop in pairwise(boundaries):
        history = loader.dataset.get_history(origins[start], loader.task.horizon, items[start:stop])
        start_time = read_synchronized_clock(loader.device)
        pending.append(predictor.predict(history))
        seconds += read_synchronized_clock(loader.device) - start_time
        validate_forecast(pending[-1], stop - start, loader.task)
        if stop - first_pending < batch_size and stop < len(origins):
            continue
        forecast = _concatenate_forecasts(pending)
        for first in range(first_pending, stop, batch_size):
            last = min(first + batch_size, stop)
            rows = slice(first - first_pending, last - first_pending)
            chunk = Windows(windows.origins[first:last], windows.items[first:last])
            part = forecast.map_tensors(lambda values, rows=rows: values[rows])  # type: ignore[misc]
            standardized = _standardize_forecast(part, loader, chunk)
            yield ForecastBatch(chunk, *loader.gather_batch(chunk), standardized, seconds)
            seconds = 0.0
        pending, first_pending = [], stop


def _iter_forecasts(
    model: Model, loader: WindowLoader, windows: Windows, sample_count: int, batch_size: int
) -> Iterator[ForecastBatch]:
    if isinstance(model, Predictor):
        yield from _iter_predictor_forecasts(model, loader, windows, batch_size)
    elif isinstance(model, ModelWrapper):
        inner_count = get_sample_count(model.model)
        for result in _iter_forecasts(model.model, loader, windows, inner_count, batch_size):
            start_time = read_synchronized_clock(loader.device)
            forecast = model.transform_forecast(result.batch, result.forecast)
            seconds = result.seconds + read_synchronized_clock(loader.device) - start_time
            yield result._replace(forecast=forecast, seconds=seconds)
    else:
        assert isinstance(model, Forecaster)
        for chunk in windows.split_batches(batch_size):
            batch, target = loader.gather_batch(chunk)
            start_time = read_synchronized_clock(loader.device)
            forecast = model.forecast(batch, sample_count)
            seconds = read_synchronized_clock(loader.device) - start_time
            validate_forecast(forecast, len(chunk.items), loader.task)
            yield ForecastBatch(chunk, batch, target, forecast, seconds)
            del forecast  # frees the samples before the next batch allocates its own


def iter_forecasts(
    model: Model,
    loader: WindowLoader,
    windows: Windows,
    sample_count: int = SAMPLE_COUNT,
    seed: int = 0,
) -> Iterator[ForecastBatch]:
    """Forecast windows in evaluation mode, in batches of bounded size.

    Args:
        model: A fitted `Forecaster`, `Predictor` or `ModelWrapper`.
        loader: The dataset's windows, on the model's device.
        windows: The windows to forecast, ordered by origin.
        sample_count: Sample paths per window of a probabilistic `Forecaster`.
        seed: Seeds the model's sampling.

    Yields:
        Consecutive groups of `windows`. A `Predictor`'s forecasts are float64.

    Raises:
        ValueError: The model's forecast has the wrong shape.
    """
    sample_count, max_batch_size = sample_count if model.probabilistic else 1, 256
    if isinstance(model, Predictor) and model.probabilistic:
        sample_count = SAMPLE_COUNT  # its quantiles are scored on a grid of this size
    elif isinstance(model, Forecaster) and loader.device.type == "cpu":
        max_batch_size = model.cpu_inference_batch_size
    batch_size = loader.choose_batch_size(sample_count, max_batch_size)
    with use_evaluation_mode(model, loader.device, seed):
        yield from _iter_forecasts(model, loader, windows, sample_count, batch_size)


def restore_units(values: Tensor, loader: WindowLoader, series: Tensor) -> np.ndarray:
    """Convert standardized `values` (B, ..., C) of `series` (B, C) to float64 original units."""
    shape = (len(series), *[1] * (values.ndim - 2), -1)
    indices = series.cpu().numpy().reshape(shape)
    return values.cpu().double().numpy() * loader.scaler.std[indices] + loader.scaler.mean[indices]
