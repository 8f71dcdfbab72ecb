"""`bench.forecast`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from bench.api.progress import resolve_progress_callback
from bench.api.stored_run import StoredRun, load
from bench.forecasting.pipeline import ForecastInput, run_forecast
from models.settings import BudgetName


def forecast(
    data: ForecastInput,
    horizon: int | None = None,
    *,
    model: str | type | None = None,
    run: str | StoredRun | None = None,
    lookback: int | None = None,
    budget: BudgetName = "standard",
    seed: int = 0,
    out: Path | str | None = None,
    plot: Path | str | bool = True,
    progress: Callable[[str], object] | None = None,
    **file_options: Any,
) -> pd.DataFrame:
    """Forecast the steps after the last row of `data`, with calibrated intervals.

    Args:
        data: A DataFrame, a Series, or the path of a CSV, TSV, Parquet or xlsx file.
        horizon: Number of steps to forecast. Required without `run`. With `run`, the run's horizon
            is the default and the maximum.
        model: A registered name, a `file.py:Class` reference or a model class. By default, the
            model is selected on validation data.
        run: A run ID, or the result of `bench.load`, to use without training. Cannot be combined
            with `model` or `lookback`.
        lookback: Number of input steps. By default, it is selected with the model, and a
            `Predictor` reads the whole history.
        budget: The training budget: `smoke`, `standard` or `paper`.
        seed: The random seed.
        out: A .csv, .tsv or .parquet file to write the forecast to.
        plot: A .png file to write the plot to. True uses `out` with the suffix .png, if `out` is
            given. False writes no plot.
        progress: Receives each progress line that the command prints. By default, nothing is
            reported.
        **file_options: Options for reading `data`, such as `targets` or `timezone`.

    Returns:
        One row per series and step, with the columns `unique_id`, `ds`, `mean`, `q0.05`, `q0.25`,
        `q0.5`, `q0.75` and `q0.95`. Its `attrs` contain `model`, `lookback`, `backtest` and
        `notes`.

    Raises:
        UserError: A keyword is unknown or invalid, `data` cannot be read, is too short or does not
            match `run`, the model or the run cannot be loaded, or a file cannot be written.
    """
    report_line = resolve_progress_callback(progress)
    stored_run = load(run) if isinstance(run, str) else run
    return run_forecast(
        data, horizon, model=model, checkpoint=stored_run.checkpoint if stored_run else None,
        lookback=lookback, budget=budget, seed=seed, out=out, plot=plot, progress=report_line,
        **file_options,
    )  # fmt: skip
