"""A trained model's data for report figures: example forecasts, components and latents."""

import torch
from torch import Tensor

from bench.data.dataset import Dataset
from bench.data.window_loader import WindowLoader, Windows
from bench.evaluation.forecast_stream import (
    get_sample_count,
    iter_forecasts,
    use_evaluation_mode,
)
from bench.evaluation.metrics import MetricAccumulator, to_json_floats
from bench.evaluation.quantiles import compute_quantiles
from bench.result_schema.details import CellDetails, ExampleForecast, QuantileBand, RollingForecast
from models.batch import Batch, Forecast
from models.contract import Forecaster
from models.model import Model

_MAX_COMPONENT_VALUE_COUNT = 2**22  # sampled at a time, which bounds the memory on wide data
_DIAGNOSTIC_WINDOW_COUNT = 16
_LATENT_WINDOW_COUNT = 3
_BAND_LEVELS = {"median": 0.5, "q05": 0.05, "q25": 0.25, "q75": 0.75, "q95": 0.95}


def _compute_quantile_band(forecast: Forecast, offset: float, scale: float) -> QuantileBand:
    """Convert the last channel of a standardized forecast of one window to original units."""
    last_channel = forecast.map_tensors(lambda values: values[..., -1:].double())
    quantiles = compute_quantiles(last_channel, list(_BAND_LEVELS.values()))[0, :, :, 0]
    fields = dict(zip(_BAND_LEVELS, map(to_json_floats, quantiles * scale + offset), strict=True))
    is_point = forecast.samples.shape[1] == 1
    return QuantileBand(median=fields["median"]) if is_point else QuantileBand(**fields)


def _sample_last_channel_components(model: Forecaster, batch: Batch) -> dict[str, Tensor]:
    task, sample_count, chunks = model.task, get_sample_count(model), []
    chunk_size = max(1, _MAX_COMPONENT_VALUE_COUNT // (task.horizon * task.channels))
    for start in range(0, sample_count, chunk_size):
        components = model.components(batch, min(chunk_size, sample_count - start))
        chunks.append({name: paths[..., -1:].clone() for name, paths in components.items()})
    return {name: torch.cat([chunk[name] for chunk in chunks], 1) for name in chunks[0]}


def _format_timestamp(dataset: Dataset, item: int, row: int) -> str:
    timestamp = dataset.timestamps[dataset.starts[item] + row]
    return timestamp.isoformat() if hasattr(timestamp, "isoformat") else str(timestamp)


def _build_example_forecast(
    model: Model, loader: WindowLoader, origins: Tensor, seed: int
) -> ExampleForecast:
    """Forecast the last series that the first origin scores."""
    dataset, task = loader.dataset, loader.task
    window = Windows(*(values[-1:] for values in loader.list_windows(origins[:1])))
    (result,) = iter_forecasts(model, loader, window, seed=seed)
    item, series = int(window.items), int(result.batch.series[0, -1])
    mean, std = float(loader.scaler.mean[series]), float(loader.scaler.std[series])
    row = int(window.origins) - dataset.first_positions[item]
    values = dataset.values[dataset.row_offsets[item] :][: dataset.lengths[item], -1]
    truth = to_json_floats(values[row : row + task.horizon])
    components = {}
    if isinstance(model, Forecaster):
        with use_evaluation_mode(model, loader.device, seed):
            components = _sample_last_channel_components(model, result.batch)
    return ExampleForecast(
        column=dataset.columns[series],
        start=_format_timestamp(dataset, item, row),
        frequency=dataset.frequency,
        past=to_json_floats(values[max(row - task.lookback, 0) : row]),
        truth=truth + [None] * (task.horizon - len(truth)),
        forecast=_compute_quantile_band(result.forecast, mean, std),
        components={
            name: _compute_quantile_band(Forecast(paths), 0 if index else mean, std)
            for index, (name, paths) in enumerate(components.items())
        },
    )


def _build_rolling_forecast(
    loader: WindowLoader, origins: Tensor, scores: MetricAccumulator
) -> RollingForecast | None:
    """Return the last step's median of each leading window; None unless they are consecutive."""
    dataset, scaler, window_count = loader.dataset, loader.scaler, len(scores.rolling_medians)
    if (
        not dataset.is_rectangular
        or int(origins[window_count - 1] - origins[0]) != window_count - 1
    ):
        return None
    first_row = int(origins[0]) + loader.task.horizon - 1
    medians = scores.rolling_medians.cpu().numpy() * scaler.std[-1] + scaler.mean[-1]
    return RollingForecast(
        column=dataset.columns[-1],
        start=_format_timestamp(dataset, 0, first_row),
        frequency=dataset.frequency,
        period=dataset.period,
        truth=to_json_floats(dataset.values[first_row : first_row + window_count, -1]),
        forecast=to_json_floats(medians),
    )


def _project_latents(latents: dict[str, Tensor]) -> dict[str, list[tuple[float, float]]]:
    """Project latent trajectories onto their first two joint principal components."""
    points_by_name = {
        name: latent[:_LATENT_WINDOW_COUNT].flatten(0, 1).cpu() for name, latent in latents.items()
    }
    if not points_by_name or (all_points := torch.cat(list(points_by_name.values()))).shape[1] < 2:
        return {}
    center = all_points.mean(0)
    axes = torch.linalg.svd(all_points - center, full_matrices=False).Vh[:2].T
    return {
        name: [(round(x, 4), round(y, 4)) for x, y in ((points - center) @ axes).tolist()]
        for name, points in points_by_name.items()
    }


def build_cell_details(
    model: Model, loader: WindowLoader, origins: Tensor, scores: MetricAccumulator, seed: int
) -> CellDetails:
    """Collect the data that reports need beyond a cell's result row.

    Args:
        model: The trained model.
        loader: The dataset's windows.
        origins: The scored origins, ascending.
        scores: The metrics accumulated over `origins`.
        seed: Seeds the model's sampling.

    Returns:
        Metric curves, example forecasts, and a neural model's projected latents and diagnostics.
    """
    details = CellDetails(
        block_windows=scores.windows_per_block,
        by_block=scores.by_block,
        by_step=scores.by_step,
        reliability=scores.reliability,
        example=_build_example_forecast(model, loader, origins, seed),
        track=_build_rolling_forecast(loader, origins, scores),
    )
    if isinstance(model, Forecaster):
        stride = max(1, len(origins) // _DIAGNOSTIC_WINDOW_COUNT)
        sample = origins[::stride][:_DIAGNOSTIC_WINDOW_COUNT]
        batch, _ = loader.gather_batch(loader.list_windows(sample, _DIAGNOSTIC_WINDOW_COUNT))
        with use_evaluation_mode(model, loader.device, seed):
            details.latents = _project_latents(model.latents(batch))
            details.diagnostics = model.diagnostics(batch)
    return details
