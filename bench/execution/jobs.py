"""The two jobs that a worker runs: a trial and a cell. Neither needs the store."""

import json
import math
import statistics
import traceback
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch

from bench.data.window_loader import WindowLoader
from bench.errors import UserError
from bench.evaluation.diagnostics import build_cell_details
from bench.evaluation.flops import count_forecast_flops, count_parameters
from bench.evaluation.forecast_stream import (
    read_synchronized_clock,
    unwrap_model,
    use_evaluation_mode,
)
from bench.evaluation.leaderboard_metrics import LeaderboardAccumulator
from bench.evaluation.memory import MemoryMeter
from bench.evaluation.scoring import compute_mase_scale, score_windows
from bench.execution.runtime import Runtime, describe_hardware, get_versions
from bench.model_loading.settings import Settings, build_model
from bench.model_loading.source_hash import compute_source_hash
from bench.result_schema.cell_result import DETAILS_FILE, CellResult, FitResult, TrainingHistory
from bench.result_schema.details import CellDetails, TrialResult
from bench.result_schema.row import parse_row
from bench.suites.cell import Cell, Search
from bench.training import checkpoint
from bench.training import search as hyperparameter_search
from bench.training.calibration import calibrate_model
from bench.training.loop import NonFiniteError, fit_model
from bench.training.search import EpochCallback, get_best_trial
from models.contract import Forecaster
from models.model import Model
from models.predictor import Predictor
from models.settings import Overrides

_TRIAL_TRAINING_SEED = 0
# A worker keeps running the code that it first imported, so it hashes each file's first content.
_read_file_once = cache(Path.read_bytes)


def format_failure_reason(error: BaseException) -> str:
    """Return a one-line description of `error`, for a result's `reason`."""
    message = " ".join(str(error).split())[:500]
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate" in message:
        return f"out of memory: {message}"
    if isinstance(error, NonFiniteError | UserError):
        return message
    return f"{type(error).__name__}: {message}"


def initialize_worker(runtime: Runtime) -> None:
    """Run a worker's one-time setup before its first job."""
    with runtime.activate():
        pass


def _build_model_and_loader(
    search: Search, settings: Settings, seed: int, device: torch.device
) -> tuple[Model, WindowLoader]:
    reference = search.model
    if (
        not reference.model_class
        and compute_source_hash(reference, _read_file_once) != search.source_hash
    ):
        raise UserError(
            "the worker has another version of DecoBench or of the model's code than the command; "
            "install the same version and restart the worker"
        )
    model = build_model(reference.load_class(), settings.config, search.task, seed, str(device))
    return model, WindowLoader(search.dataset, search.task, device, history=model.history)


def _identify_machine(device: torch.device) -> tuple[str, int]:
    return describe_hardware(device), torch.get_num_threads()


class _TrainedModel(NamedTuple):
    model: Model
    loader: WindowLoader
    memory: MemoryMeter
    fit: FitResult


def _train_model(
    search: Search,
    settings: Settings,
    seed: int,
    device: torch.device,
    on_epoch_end: EpochCallback = lambda history: None,
) -> _TrainedModel:
    memory = MemoryMeter(device)
    with memory.measure_phase("train"):
        model, loader = _build_model_and_loader(search, settings, seed, device)
        start_time = read_synchronized_clock(device)
        history = fit_model(model, loader, settings.recipe, seed, on_epoch_end)
        seconds = read_synchronized_clock(device) - start_time
    fit = FitResult(
        settings=settings.to_flat_dict(),
        seed=seed,
        machine=_identify_machine(device),
        weights=checkpoint.serialize_checkpoint(model, search.model, settings, loader),
        history=history,
        seconds=seconds,
        memory_mb=memory.peaks["train"],
        gpu_memory_mb=memory.gpu_peak,
    )
    return _TrainedModel(model, loader, memory, fit)


def _restore_or_train_model(
    cell: Cell, settings: Settings, fit: FitResult | None, device: torch.device
) -> _TrainedModel:
    """Reuse `fit` if it is this cell's training. A predictor's checkpoint has no fitted state."""
    search = cell.search
    required = (settings.to_flat_dict(), cell.seed, _identify_machine(device))
    is_neural = issubclass(search.model.load_class(), Forecaster)
    if not is_neural or fit is None or (fit.settings, fit.seed, fit.machine) != required:
        return _train_model(search, settings, cell.seed, device)
    memory = MemoryMeter(device)
    model, loader = _build_model_and_loader(search, settings, cell.seed, device)
    checkpoint.restore_weights(model, fit.weights)
    return _TrainedModel(model, loader, memory, fit)


def run_trial(
    search: Search, earlier_trials: Sequence[TrialResult], runtime: Runtime
) -> tuple[TrialResult, FitResult | None]:
    """Run the next trial of a search.

    Args:
        search: The model, dataset and search space.
        earlier_trials: The search's trials so far, in order.
        runtime: The worker's resources.

    Returns:
        The trial, and its fit if it is the best so far.
    """
    fits: list[FitResult] = []
    with runtime.activate() as device:

        def train_with_params(params: Overrides, on_epoch_end: EpochCallback) -> TrainingHistory:
            settings = search.make_settings(params)
            fits.append(
                _train_model(search, settings, _TRIAL_TRAINING_SEED, device, on_epoch_end).fit
            )
            return fits[0].history

        trial = hyperparameter_search.run_trial(
            search.space,
            search.defaults,
            earlier_trials,
            train_with_params,
            format_failure_reason,
            search.sampler_seed,
        )
    return trial, fits[0] if get_best_trial([*earlier_trials, trial]) is trial else None


def _measure_model_size(
    model: Model, loader: WindowLoader, origins: torch.Tensor
) -> tuple[int, int | None, str]:
    """Return `params`, `flops` and `uncounted_ops`. A failure to count never fails the cell."""
    if isinstance(model, Predictor):
        reason = "all (not a Forecaster)" if model.flop_count is None else ""
        return model.parameter_count, model.flop_count, reason
    assert isinstance(model, Forecaster)
    try:
        with use_evaluation_mode(model, loader.device, 0):
            batch, _ = loader.gather_batch(loader.list_windows(origins[:1], max_count=1))
            count = count_forecast_flops(model, batch)
    except Exception as error:
        return count_parameters(model), None, f"all ({format_failure_reason(error)})"
    return count_parameters(model), count.flops, " ".join(count.uncounted_operators)


def _make_artifacts(model_name: str, details: CellDetails, weights: bytes) -> dict[str, bytes]:
    # Imported here, so that only workers load matplotlib.
    from bench.plotting.forecasts import plot_example_forecasts

    assert details.example is not None
    return {
        DETAILS_FILE: details.model_dump_json().encode(),
        checkpoint.FILE_NAME: weights,
        "forecast.png": plot_example_forecasts({model_name: details.example}),
    }


def _score_model(
    cell: Cell, settings: Settings, trained: _TrainedModel, result: CellResult
) -> CellResult:
    """Score the test windows, and return `result` with the scores, costs and artifacts."""
    model, loader, memory, fit = trained
    search, history, train_seconds = cell.search, fit.history, fit.seconds
    train_memory_mb = fit.memory_mb
    if cell.calibrated:
        with memory.measure_phase("calibration"):
            start_time = read_synchronized_clock(loader.device)
            model = calibrate_model(model, loader)
            train_seconds += read_synchronized_clock(loader.device) - start_time
        train_memory_mb = max(train_memory_mb, memory.peaks["calibration"])

    origins = loader.get_origins("test", cell.stride)
    leaderboard_scores = (
        LeaderboardAccumulator(search.dataset) if search.dataset.leaderboard else None
    )
    with memory.measure_phase("inference"):
        scores, inference_seconds = score_windows(
            model, loader, origins, seed=cell.seed, leaderboard_scores=leaderboard_scores
        )
    if leaderboard_scores:
        metrics = scores.compute_metrics() | leaderboard_scores.compute_metrics()
    else:
        metrics = scores.compute_metrics(compute_mase_scale(search.dataset))
    if non_finite := [name for name, value in metrics.items() if not math.isfinite(value)]:
        raise NonFiniteError(f"the test {', '.join(non_finite)} is not finite")

    gpu_memory_mb = max(filter(None, [memory.gpu_peak, fit.gpu_memory_mb]), default=None)
    params, flops, uncounted_ops = _measure_model_size(unwrap_model(model), loader, origins)
    row = replace(
        result.row,
        status="finished",
        windows=len(origins),
        sampler=model.sampler,
        params=params,
        flops=flops,
        uncounted_ops=uncounted_ops,
        peak_memory_mb=max(train_memory_mb, memory.peaks["inference"]),
        train_memory_mb=train_memory_mb,
        inference_memory_mb=memory.peaks["inference"],
        gpu_memory_mb=gpu_memory_mb,
        train_seconds=train_seconds,
        epoch_seconds=statistics.median(history.epoch_seconds) if history.train else None,
        inference_seconds=inference_seconds,
        checkpoint_mb=len(fit.weights) / 2**20,
    )
    if cell.costs_only:
        return replace(result, row=row)
    row = replace(
        parse_row(row.to_dict() | metrics),
        val_loss=history.best_score,
        val_metric=settings.recipe.monitor,
        zero_channels=scores.zero_channel_count,
    )
    details = build_cell_details(model, loader, origins, scores, cell.seed)
    details.trials = result.trials
    if leaderboard_scores:
        details.benchmark_metrics = leaderboard_scores.compute_submission_metrics()
    return replace(result, row=row, files=_make_artifacts(search.model.name, details, fit.weights))


def _choose_settings(cell: Cell, trials: Sequence[TrialResult]) -> Settings:
    best_trial = get_best_trial(trials)
    if trials and best_trial is None:
        raise UserError(f"every trial failed; the first: {trials[0].reason}")
    return cell.search.make_settings(best_trial.params if best_trial else {}, cell.overrides)


def run_cell(
    cell: Cell, trials: Sequence[TrialResult], fit: FitResult | None, runtime: Runtime
) -> CellResult:
    """Train with the best trial's settings and the cell's seed, and score the test windows once.

    Args:
        cell: The cell to run.
        trials: The finished trials of its search.
        fit: An earlier fit, which is reused if its settings, seed and machine match.
        runtime: The worker's resources.

    Returns:
        The result. A failure is returned as a `failed` row, with its traceback as an artifact.
    """
    with runtime.activate() as device:
        row = replace(
            cell.make_row(),
            device=str(device),
            threads=runtime.threads,
            jobs=runtime.jobs or None,
            hardware=describe_hardware(device),
            search_seconds=sum(trial.seconds for trial in trials),
        )
        result = CellResult(row, versions=get_versions(), trials=list(trials))
        try:
            settings = _choose_settings(cell, trials)
            result = replace(result, row=replace(row, settings=json.dumps(settings.to_flat_dict())))
            trained = _restore_or_train_model(cell, settings, fit, device)
            history = trained.fit.history
            curves = {"train_loss": history.train, "validation_loss": history.validation}
            result = replace(result, curves=curves)
            return _score_model(cell, settings, trained, result)
        except Exception as error:
            row = replace(result.row, status="failed", reason=format_failure_reason(error))
            return replace(result, row=row, files={"error.txt": traceback.format_exc().encode()})
