"""A forecast's output files: validated before training, and written atomically."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.atomic_write import write_atomically
from bench.errors import UserError
from bench.forecasting.plot import PNG_SOFTWARE_TAG, render_forecast_plot
from bench.forecasting.result import ForecastResult
from bench.text_format import FORMULA_PATTERN

_SEPARATOR_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}


def format_forecast_table(table: pd.DataFrame, separator: str = ",") -> str:
    """Format a forecast table as delimited text.

    Args:
        table: A forecast table, with a `unique_id` column.
        separator: The field delimiter.

    Returns:
        The text. A series name that a spreadsheet would evaluate as a formula is prefixed with `'`.
    """
    escaped_names = {
        name: re.sub(f"^{FORMULA_PATTERN}", "'", name) for name in table["unique_id"].unique()
    }
    table = table.assign(unique_id=table["unique_id"].map(escaped_names))
    return table.to_csv(index=False, sep=separator, lineterminator="\n", float_format="%.10g")


def _require_writable(path: Path, input_path: Path | None) -> None:
    if path.exists():
        if input_path and input_path.exists() and path.samefile(input_path):
            raise UserError(
                f"{path} is the input file, which is never overwritten. Choose another path."
            )
        if not path.is_file():
            raise UserError(f"{path} is not a regular file. Pass a file path, such as next.csv.")
    directory = next(parent for parent in path.resolve().parents if parent.exists())
    if not directory.is_dir() or not os.access(directory, os.W_OK):
        raise UserError(
            f"Cannot write {path}: {directory} is not a writable directory. Choose another path."
        )


@dataclass(frozen=True)
class OutputPaths:
    """Where to write a forecast's table and plot. None omits that file."""

    table: Path | None
    plot: Path | None


def resolve_output_paths(
    table_path: Path | None, plot: Path | bool, input_path: Path | None
) -> OutputPaths:
    """Determine and validate the output paths, without writing anything.

    Args:
        table_path: The table's path, or None to write no table.
        plot: The plot's path; True for `table_path` with the suffix `.png`; False for no plot.
        input_path: The input file, if there is one.

    Returns:
        The validated paths.

    Raises:
        UserError: A path is not writable, is `input_path` or has an unsupported suffix, or the
            default plot path holds a file that is not a forecast plot.
    """
    if table_path:
        _require_writable(table_path, input_path)
        if table_path.suffix.lower() not in (*_SEPARATOR_BY_SUFFIX, ".parquet"):
            raise UserError(f"--out must end in .csv, .tsv or .parquet, got {table_path}.")
    plot_path = plot if isinstance(plot, Path) else None
    if plot is True and table_path:
        plot_path = table_path.with_suffix(".png")
        if plot_path.is_file() and PNG_SOFTWARE_TAG.encode() not in plot_path.read_bytes():
            raise UserError(
                f"The plot would replace {plot_path}, which is not an earlier forecast's plot. "
                "Pass another path with --plot, or pass --no-plot."
            )
    if plot_path:
        _require_writable(plot_path, input_path)
        if plot_path.suffix.lower() != ".png":
            raise UserError(f"--plot must end in .png, got {plot_path}.")
    return OutputPaths(table_path, plot_path)


def write_output_files(result: ForecastResult, paths: OutputPaths) -> list[Path]:
    """Write a forecast's table and plot, each atomically.

    Args:
        result: The forecast.
        paths: The paths from `resolve_output_paths`.

    Returns:
        The paths that were written.
    """
    if paths.table:
        table, separator = result.to_frame(), _SEPARATOR_BY_SUFFIX.get(paths.table.suffix.lower())
        content = (
            format_forecast_table(table, separator).encode() if separator else table.to_parquet()
        )
        write_atomically(paths.table.resolve(), content)
    if paths.plot:
        write_atomically(paths.plot.resolve(), render_forecast_plot(result))
    return [path for path in (paths.table, paths.plot) if path]
