"""Forecasting with a model that is selected and trained on the user's data."""

from dataclasses import replace

from bench.data.files.reader import ReadResult
from bench.forecasting.backtest import run_backtest
from bench.forecasting.candidates import list_candidates
from bench.forecasting.prediction import predict_future, require_future_covariates
from bench.forecasting.result import ForecastResult, count_input_steps
from bench.forecasting.selection import (
    ProgressCallback,
    recalibrate_and_refit,
    select_best_candidate,
)
from bench.forecasting.splits import split_dataset, truncate_history
from models.settings import BudgetName


def train_and_forecast(
    read_result: ReadResult,
    horizon: int,
    model: str | type | None,
    lookback: int | None,
    budget: BudgetName,
    seed: int,
    progress: ProgressCallback,
) -> ForecastResult:
    """Select a model, backtest it, refit it on all rows, and forecast from the last row.

    Args:
        read_result: The user's data.
        horizon: Steps to forecast.
        model: A model name, `file.py:Class` or class. None selects from the shortlist.
        lookback: The only lookback to use. None derives up to two from the seasonal period.
        budget: Selects each model's default settings.
        seed: Seeds the training and the sampling.
        progress: Called with one line per candidate.

    Returns:
        The forecast and its backtest.

    Raises:
        UserError: The data is too short, the model cannot run on it, a future covariate is
            missing, or no candidate gives a finite forecast.
    """
    read_result = replace(read_result, dataset=truncate_history(read_result.dataset, horizon))
    dataset = split_dataset(read_result.dataset, horizon)
    candidates = list_candidates(dataset, horizon, model, lookback, budget)
    require_future_covariates(read_result, horizon)
    best = select_best_candidate(candidates, dataset, seed, progress)
    backtest = run_backtest(best.calibrated_model, best.loader)
    final_model = recalibrate_and_refit(best, read_result.dataset, seed)
    prediction = predict_future(final_model, best.loader.scaler, read_result, horizon, seed)
    input_steps = count_input_steps(best.model, dataset)
    return ForecastResult(best.candidate.name, input_steps, prediction, backtest, read_result.notes)
