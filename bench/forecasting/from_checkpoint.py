"""Forecasting from a stored run's checkpoint, without training its weights."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset, Split
from bench.data.files.reader import ReadResult
from bench.data.window_loader import WindowLoader
from bench.errors import UserError
from bench.forecasting.backtest import run_backtest
from bench.forecasting.intervals import calibrate_intervals
from bench.forecasting.prediction import predict_future
from bench.forecasting.result import ForecastResult, count_input_steps
from bench.forecasting.splits import (
    apply_split,
    find_position_at_fraction,
    get_end_position,
    get_min_holdout_length,
    truncate_history,
)
from bench.training.checkpoint import Checkpoint, CheckpointMetadata
from models.model import Model
from models.predictor import Predictor


def resolve_horizon(horizon: int | None, metadata: CheckpointMetadata) -> int:
    """Return `horizon`, or the checkpoint's horizon if it is None.

    Raises:
        UserError: `horizon` exceeds the checkpoint's.
    """
    max_horizon = metadata.task.horizon
    if horizon and horizon > max_horizon:
        raise UserError(
            f"--horizon must be at most {max_horizon}, the run's horizon, got {horizon}. "
            "Reduce it, or omit --run."
        )
    return horizon or max_horizon


def _find_position_after(dataset: Dataset, cutoffs: tuple[str, ...]) -> int:
    """Return the first position that is later than all `cutoffs`, compared in local time."""
    index = dataset.timestamps
    if not isinstance(index, pd.DatetimeIndex):
        return int(index.searchsorted(max(map(int, cutoffs)), side="right"))
    local_times = np.maximum.accumulate(index.tz_localize(None).to_numpy())
    cutoff = max(pd.Timestamp(text).tz_localize(None) for text in set(cutoffs))
    return int(np.searchsorted(local_times, cutoff.to_datetime64(), side="right"))


def _choose_calibration_start(dataset: Dataset, checkpoint: Checkpoint) -> int:
    """Return the first position after the run's training rows that has enough rows before it."""
    model, train_end = checkpoint.model, checkpoint.metadata.train_end
    min_length = get_min_holdout_length(model.task.horizon)
    last_start, context_length = get_end_position(dataset) - min_length, model.history
    if not dataset.is_rectangular:  # short items are padded
        context_length = min(context_length, max(1, find_position_at_fraction(dataset, 0.25)))
    start = max(_find_position_after(dataset, train_end), context_length)
    if start > last_start:
        raise UserError(
            f"{dataset.name} has too few rows to calibrate the intervals on. It needs at least "
            f"{context_length + min_length:,}, of which the last {min_length:,} come after the "
            f"run's training rows, which end at {max(train_end)}. Provide more, or later, rows."
        )
    if isinstance(model, Predictor) and type(model).fit is not Predictor.fit:
        # The file may omit the run's training rows, and `fit` needs a replacement for them.
        return max(start, min(find_position_at_fraction(dataset, 0.5), last_start))
    return start


def forecast_from_checkpoint(
    checkpoint: Checkpoint, read_result: ReadResult, horizon: int, seed: int
) -> ForecastResult:
    """Calibrate a stored model on the rows after its training split, and forecast from the end.

    A `Predictor` has no stored state, so it is first fitted on the rows before those.

    Args:
        checkpoint: The stored model.
        read_result: The user's data, as `align_with_checkpoint` returns it.
        horizon: Steps to forecast, at most the checkpoint's horizon.
        seed: Seeds the model's sampling, and a predictor's fit.

    Returns:
        The forecast, with a backtest if there are enough rows for one.

    Raises:
        UserError: There are too few rows to calibrate on, or the forecast is not finite.
    """
    metadata, model, task = checkpoint.metadata, checkpoint.model, checkpoint.metadata.task
    dataset = truncate_history(read_result.dataset, task.horizon)
    end, min_length = get_end_position(dataset), get_min_holdout_length(task.horizon)
    calibration_start = _choose_calibration_start(dataset, checkpoint)
    if isinstance(model, Predictor):
        model.seed = seed
        model.fit(dataset.get_history(calibration_start, task.horizon))

    def calibrate_until(calibration_end: int) -> tuple[Model, WindowLoader]:
        resplit_dataset = apply_split(dataset, Split(calibration_start, calibration_end, end))
        loader = WindowLoader(resplit_dataset, task, "cpu", checkpoint.scaler, model.history)
        return calibrate_intervals(model, loader), loader

    # The run's validation rows selected its weights, so the backtest starts after them.
    backtest_start = max(
        find_position_at_fraction(dataset, 0.5, calibration_start),
        calibration_start + min_length,
        _find_position_after(dataset, metadata.validation_end),
    )
    backtest = None
    if end - backtest_start >= min_length:
        backtest = run_backtest(*calibrate_until(backtest_start))
    final_model = calibrate_until(end)[0]
    read_result = replace(read_result, dataset=dataset)
    prediction = predict_future(final_model, checkpoint.scaler, read_result, horizon, seed)
    lookback = count_input_steps(model, dataset)
    return ForecastResult(metadata.model, lookback, prediction, backtest, read_result.notes)
