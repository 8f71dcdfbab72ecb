"""The steps of a forecast: validate the options, read the data, predict and write the output."""

from pathlib import Path
from typing import Any, get_args

import pandas as pd

from bench.data.files.options import parse_read_options
from bench.data.files.reader import read_dataset
from bench.errors import UserError, make_unknown_name_error
from bench.forecasting.compatibility import align_with_checkpoint, merge_read_options
from bench.forecasting.from_checkpoint import forecast_from_checkpoint, resolve_horizon
from bench.forecasting.from_data import train_and_forecast
from bench.forecasting.output import resolve_output_paths, write_output_files
from bench.forecasting.selection import ProgressCallback
from bench.training.checkpoint import Checkpoint
from models.settings import BudgetName

type ForecastInput = pd.DataFrame | pd.Series | Path | str


def run_forecast(
    data: ForecastInput,
    horizon: int | None = None,
    *,
    model: str | type | None = None,
    checkpoint: Checkpoint | None = None,
    lookback: int | None = None,
    budget: BudgetName = "standard",
    seed: int = 0,
    out: Path | str | None = None,
    plot: Path | str | bool = True,
    progress: ProgressCallback = lambda line: None,
    **options: Any,
) -> pd.DataFrame:
    """Forecast the next `horizon` steps of every series, with calibrated intervals.

    Args:
        data: A table, or the path of a file.
        horizon: Steps to forecast. With `checkpoint`, it defaults to the checkpoint's horizon.
        model: A model name, `file.py:Class` or class. None selects from the shortlist.
        checkpoint: A stored model to use without training. Excludes `model` and `lookback`.
        lookback: The only lookback to use. None derives up to two from the seasonal period.
        budget: Selects each model's default settings.
        seed: Seeds the training and the sampling.
        out: The path of a `.csv`, `.tsv` or `.parquet` file to write.
        plot: The path of a `.png` file to write; True to write one beside `out`, if that is set.
        progress: Called with each line that the `forecast` command prints.
        **options: Fields of `ReadOptions`.

    Returns:
        One row per series and step: `unique_id, ds, mean, q0.05, q0.25, q0.5, q0.75, q0.95`.
        Its `attrs` hold `model`, `lookback`, `backtest` and `notes`.

    Raises:
        UserError: An argument is invalid, or the data cannot be read or forecast.
    """
    if horizon is None and checkpoint is None:
        raise UserError("--horizon is required: the number of steps to forecast.")
    for name, step_count in (("horizon", horizon), ("lookback", lookback)):
        if step_count is not None and not (pd.api.types.is_integer(step_count) and step_count > 0):
            raise UserError(f"--{name} must be a positive integer, got {step_count!r}.")
    if checkpoint is not None and (model or lookback):
        raise UserError("--run determines the model and the lookback. Omit --model and --lookback.")
    if budget not in get_args(BudgetName):
        raise make_unknown_name_error("budget", budget, get_args(BudgetName))
    read_options = parse_read_options(options)
    source = pd.DataFrame(data) if isinstance(data, pd.DataFrame | pd.Series) else Path(data)
    output_paths = resolve_output_paths(
        Path(out) if out else None,
        plot if isinstance(plot, bool) else Path(plot),
        source if isinstance(source, Path) else None,
    )

    if checkpoint:
        metadata = checkpoint.metadata
        horizon = resolve_horizon(horizon, metadata)
        read_result = read_dataset(source, merge_read_options(read_options, metadata))
        read_result = align_with_checkpoint(read_result, metadata, horizon)
    else:
        read_result = read_dataset(source, read_options)
    assert horizon is not None
    for note in read_result.notes:
        progress(note)
    if checkpoint:
        result = forecast_from_checkpoint(checkpoint, read_result, horizon, seed)
    else:
        result = train_and_forecast(read_result, horizon, model, lookback, budget, seed, progress)
    written_paths = write_output_files(result, output_paths)
    for line in [*result.format_summary(), *(f"Wrote {path}" for path in written_paths)]:
        progress(line)
    return result.to_frame()
