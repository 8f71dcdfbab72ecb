"""The `forecast` and `export` commands."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from bench.cli.file_options import DEFAULT_FILE_OPTIONS, FileOptions
from models.settings import BudgetName


def _print_sanitized(line: str) -> None:
    """Print to standard error, replacing control characters from the user's file with `?`."""
    print("".join(char if char.isprintable() else "?" for char in line), file=sys.stderr)


def forecast_file(
    *,
    data: Path,
    horizon: int | None = None,
    out: Path | None = None,
    model: str | None = None,
    run: str | None = None,
    lookback: int | None = None,
    budget: BudgetName = "standard",
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0,
    plot: Path | None = None,
    no_plot: Annotated[bool, Parameter(show_default=False)] = False,
    file_options: FileOptions = DEFAULT_FILE_OPTIONS,
) -> None:
    """Forecast the steps after a file's last row, with calibrated intervals.

    Args:
        data: A CSV, TSV, Parquet or xlsx file.
        horizon: Number of steps to forecast.
        out: A .csv, .tsv or .parquet file. The default is standard output.
        model: The model to train. By default, it is selected on validation data.
        run: The ID of a stored run to use without training.
        lookback: Number of input steps.
        budget: The training budget.
        seed: The random seed, from 0 to 4294967295.
        plot: A .png file. The default is the --out path with the suffix .png.
        no_plot: Do not write a plot.
    """
    from bench.api.forecast import forecast
    from bench.forecasting.output import format_forecast_table

    table = forecast(
        data,
        horizon,
        model=model,
        run=run,
        lookback=lookback,
        budget=budget,
        seed=seed,
        out=out,
        plot=False if no_plot else plot or True,
        progress=_print_sanitized,
        **vars(file_options),
    )
    if out is None:
        sys.stdout.write(format_forecast_table(table))


def export_run(*, run: str, out: Path) -> None:
    """Write a stored run as an MLflow model, for `mlflow.pyfunc.load_model`.

    Args:
        run: The run's ID, from the run_id column of `results`.
        out: The directory to create.
    """
    from bench.api.stored_run import load

    load(run).export(out)
    _print_sanitized(f"Wrote {out}")
