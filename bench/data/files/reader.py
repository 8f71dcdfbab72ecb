"""The pipeline from a user's table to a dataset, with a note for each inferred setting."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.data.dataset import Dataset
from bench.data.files import limits
from bench.data.files.column_roles import assign_column_roles, factorize_series_ids
from bench.data.files.covariates import parse_covariates, reduce_static_column
from bench.data.files.dataset_builder import ParsedColumns, build_dataset, summarize_dataset
from bench.data.files.format_loaders import load_table
from bench.data.files.frequency import (
    GridAlignment,
    IntegerAlignment,
    align_integers,
    align_to_grid,
    infer_frequency,
    parse_frequency,
)
from bench.data.files.header_detection import Table
from bench.data.files.number_parsing import NumberParser
from bench.data.files.options import ReadOptions
from bench.data.files.pivot import RowKeys, check_time_span, merge_duplicates
from bench.data.files.seasonality import infer_period
from bench.data.files.sentinel_values import mask_sentinel_values
from bench.data.files.time_columns import ParsedTimes, read_times
from bench.data.files.time_zones import apply_utc_offsets, infer_time_zone, localize_times
from bench.data.time_features import SECONDS_PER_DAY, get_step_seconds
from bench.errors import UserError
from bench.text_format import format_count, format_list

_MAX_FOOTER_ROWS = 20


@dataclass(frozen=True, eq=False)
class ReadResult:
    """A dataset read from a table, and the information that `Dataset` does not store."""

    dataset: Dataset
    notes: list[str]  # one line per inferred setting, for display
    # (N, F, W, K): the known covariates of the F steps after each item's last row.
    future_covariates: np.ndarray | None = None
    # True if the time zone was inferred from daylight saving transitions. Its UTC offsets may be
    # wrong, so output omits them.
    is_zone_inferred: bool = False


def read_dataset(
    source: Path | pd.DataFrame, options: ReadOptions, name: str | None = None
) -> ReadResult:
    """Read a file or a DataFrame as a dataset.

    Args:
        source: A file path or a DataFrame, which is not modified.
        options: How to read it. Omitted options are inferred.
        name: The dataset's name. The default is the file's stem, or "data" for a DataFrame.

    Returns:
        The dataset with the default split, the notes, and any future covariates.

    Raises:
        UserError: If the table is unreadable, invalid, ambiguous or too large. The message starts
            with the file's path.
    """
    label, stem = (str(source), source.stem) if isinstance(source, Path) else ("DataFrame", "data")
    try:
        return _read_source(source, options, name or stem)
    except UserError as error:
        raise UserError(f"{label}: {error}") from None


def _read_source(source: Path | pd.DataFrame, options: ReadOptions, name: str) -> ReadResult:
    notes: list[str] = []
    times, row_numbers, series_indices, series_ids, columns = _parse_source(source, options, notes)
    pa.default_memory_pool().release_unused()  # Arrow would otherwise retain the cells' memory
    alignment: GridAlignment | IntegerAlignment
    if times.is_integer:
        if options.frequency or options.timezone:
            raise UserError(
                f"Column '{times.columns[0]}' is an integer index, so --frequency and --timezone "
                "do not apply. Omit them, or pass a date column to --time."
            )
        timestamps = pd.Series(times.local_times.view(np.int64), row_numbers, copy=False)
        alignment, is_zone_inferred = align_integers(timestamps.to_numpy()), False
    else:
        timestamps, is_zone_inferred = _resolve_time_zone(
            times, row_numbers, series_indices, options, notes
        )
        alignment = _align_rows(timestamps, series_indices, options)
    keys = RowKeys(timestamps, alignment.step_indices, series_indices, series_ids)
    check_time_span(keys)
    keys, merged_values = merge_duplicates(
        keys, columns.dynamic_values, columns.roles.targets, columns.categories, options.duplicates
    )
    if merged_count := len(series_indices) - len(keys.series_indices):
        notes.append(f"Merged {format_count(merged_count, 'row')} with a duplicate time step")
    columns = replace(columns, dynamic_values=merged_values)
    dataset, future_covariates = build_dataset(name, keys, columns, alignment, notes)
    dataset = replace(dataset, period=options.period or infer_period(dataset))
    notes += summarize_dataset(dataset)
    return ReadResult(dataset, notes, future_covariates, is_zone_inferred)


def _parse_source(
    source: Path | pd.DataFrame, options: ReadOptions, notes: list[str]
) -> tuple[ParsedTimes, pd.Index, np.ndarray, list[str], ParsedColumns]:
    """Return the data rows' times, row numbers, series indices, series ids and parsed columns.

    The unparsed cells, which are the largest allocation, are released on return.
    """
    table = load_table(source, options, notes)
    times = read_times(table, options, notes)
    non_time_columns = {
        column: cells for column, cells in table.cells.items() if column not in times.columns
    }
    if not non_time_columns:
        raise UserError("The table has only time columns. Check --separator and --time.")
    number_parser = NumberParser(non_time_columns, table.separator, options)
    row_mask = _find_data_rows(table, times, number_parser, notes)
    if not row_mask.all():
        table = replace(table, cells=table.cells[row_mask])
        times = times.select_rows(row_mask)

    roles = assign_column_roles(
        table, times.columns, times.local_times, number_parser, options, notes
    )
    series_indices, series_ids = factorize_series_ids(table.cells, roles.ids)
    limits.check_limit(limits.MAX_SERIES, len(series_ids), "series")
    values = {target: number_parser.parse_column(target, row_mask) for target in roles.targets}
    covariates, categories = parse_covariates(table, roles, number_parser, row_mask, options)
    values |= covariates
    if "," in number_parser.used_decimal_marks:
        notes.append("Decimal mark: comma")
    static_columns = {name: values.pop(name) for name in roles.static_covariates}
    # A static value is compared with those of the other series, so all rows form one group.
    for columns, group_indices in (
        (values, series_indices),
        (static_columns, np.broadcast_to(np.int32(0), series_indices.shape)),
    ):
        numeric_columns = {name: columns[name] for name in columns if name not in categories}
        mask_sentinel_values(numeric_columns, group_indices, options, notes)
    if all(np.isnan(values[target]).all() for target in roles.targets):
        raise UserError(
            f"All target values are missing (columns: {format_list(roles.targets)}). "
            "Check --targets."
        )
    row_numbers = table.cells.index
    static_values = {
        name: reduce_static_column(
            pd.Series(column, row_numbers, name=name, copy=False),
            categories.get(name),
            series_indices,
            series_ids,
        )
        for name, column in static_columns.items()
    }
    parsed_columns = ParsedColumns(roles, values, static_values, categories)
    return times, row_numbers, series_indices, series_ids, parsed_columns


def _find_data_rows(
    table: Table, times: ParsedTimes, number_parser: NumberParser, notes: list[str]
) -> np.ndarray:
    """Return a mask of the rows with a time. Other rows must be empty, text or footer totals."""
    has_time = ~np.isnat(times.local_times)
    if has_time.all():
        return has_time
    unparsed_cells = table.cells.loc[~has_time, times.columns].astype("str").fillna("")
    time_text = unparsed_cells.iloc[:, 0].str.cat(unparsed_cells.iloc[:, 1:], sep=" ").str.strip()
    numeric_row_text = time_text[number_parser.find_rows_with_numbers(~has_time)]
    last_data_row = table.cells.index[has_time][-1] if has_time.any() else np.inf
    has_digit = numeric_row_text.str.contains(r"\d").to_numpy()
    is_footer_total = (numeric_row_text.index > last_data_row) & ~has_digit
    if not is_footer_total.all() or len(numeric_row_text) > _MAX_FOOTER_ROWS or not has_time.any():
        invalid_text = numeric_row_text if len(numeric_row_text) else time_text
        raise UserError(
            f"Row {invalid_text.index[0]}: '{invalid_text.iloc[0][:40]}' in column "
            f"'{times.columns[0]}' does not match the column's time format. Correct or remove the "
            "row, or pass --time or --time-format."
        )
    if len(ignored_rows := time_text.index[time_text != ""].union(numeric_row_text.index)):
        notes.append(f"Ignored rows without a timestamp: {format_list(ignored_rows)}")
    return has_time


def _resolve_time_zone(
    times: ParsedTimes,
    row_numbers: pd.Index,
    series_indices: np.ndarray,
    options: ReadOptions,
    notes: list[str],
) -> tuple[pd.Series, bool]:
    """Return the timestamps, zone-aware if possible, and whether the zone was inferred."""
    local_times = pd.Series(times.local_times, row_numbers, copy=False)
    if times.utc_offsets is not None:
        zone_name = options.timezone or times.zone_name
        timestamps = apply_utc_offsets(local_times, times.utc_offsets, zone_name)
        notes.append(f"Time zone: {timestamps.dt.tz}")
        return timestamps, False
    if options.timezone:
        return localize_times(local_times, series_indices, options.timezone), False
    if zone_name := infer_time_zone(local_times, series_indices):
        notes.append(
            f"Local time, with the daylight saving rules of {zone_name}; --timezone sets the zone"
        )
        return localize_times(local_times, series_indices, zone_name), True
    return local_times, False


def _align_rows(
    row_timestamps: pd.Series, series_indices: np.ndarray, options: ReadOptions
) -> GridAlignment:
    """Align the rows to the explicit or inferred frequency, and reject off-grid rows."""
    timestamps = pd.DatetimeIndex(row_timestamps, copy=False)
    local_times = timestamps.tz_localize(None) if timestamps.tz else timestamps
    if options.frequency:
        frequency = parse_frequency(options.frequency, local_times)
    else:
        frequency = infer_frequency(local_times, series_indices)
    step_seconds = get_step_seconds(frequency)
    steps_per_day = SECONDS_PER_DAY / step_seconds
    # Steps of several hours may be fixed in local time instead of UTC, and so vary in duration.
    use_local_time = step_seconds >= SECONDS_PER_DAY or (
        timestamps.tz is not None
        and step_seconds > 3600
        and local_times.hour.nunique() <= steps_per_day < timestamps.tz_convert(None).hour.nunique()
    )
    alignment = align_to_grid(
        local_times if use_local_time else timestamps,
        frequency,
        use_bins=options.frequency is not None,
    )
    if off_grid_count := int(alignment.off_grid_mask.sum()):
        index = alignment.off_grid_mask.argmax()
        raise UserError(
            f"Row {row_timestamps.index[index]} ({row_timestamps.iloc[index]}) lies between two "
            f"steps of frequency '{frequency}' ({format_count(off_grid_count, 'such row')} in "
            "total). Correct the timestamps, or pass --frequency and merge the rows of each step "
            "with --duplicates mean or sum."
        )
    return alignment
