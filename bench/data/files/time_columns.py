"""Detection of the time columns, and parsing of each row's timestamp."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from pandas.api import types

from bench.data.files.date_parsing import (
    is_date_text,
    is_time_column_name,
    is_time_of_day_text,
    parse_date_candidates,
    parse_numeric_dates,
    parse_times_of_day,
    split_date_and_time,
)
from bench.data.files.frequency import compute_grid_coverage
from bench.data.files.header_detection import Table, get_head_text
from bench.data.files.options import ReadOptions
from bench.data.files.unique_rows import factorize_rows
from bench.errors import UserError
from bench.text_format import format_list

_DATETIME_COMPONENTS = ("year", "month", "day", "hour", "minute", "second")
_HOUR_COLUMN_NAMES = {"hour", "hr", "he", "hour ending", "hour_ending", "stunde", "hora", "heure"}
_PREFERRED_COLUMN_NAMES = {"ds", "timestamp", "datetime", "date", "time"}
_INTERVAL_END_PATTERN = re.compile(r"(\b|_)(end|to|until|bis|ende|fin)(\b|_)", re.IGNORECASE)
_NON_MIDNIGHT_TIME_PATTERN = r"[ T](?:0?[1-9]|[12]\d):|:(?:0[1-9]|[1-5]\d)"
_DATE_ORDER_LABELS = {"%d %m": "day first", "%m %d": "month first", "%y %m": "year first"}
_MIDNIGHT = np.timedelta64(0, "s")
_MIN_NUMERIC_DATE = 1000  # no year, day number or Unix time is smaller
_REPETITION_SAMPLE_SIZE = 200_000


@dataclass(frozen=True)
class ParsedTimes:
    """The timestamps of a table's N rows, before time zone resolution."""

    columns: list[str]
    local_times: np.ndarray  # (N,) datetime64[us], as written; NaT where parsing fails
    utc_offsets: np.ndarray | None = None  # (N,) timedelta64[us], if the table has offsets
    zone_name: str | None = None  # if the column's dtype has a time zone
    is_integer: bool = False  # if true, `local_times` holds an integer index, viewed as datetimes

    def select_rows(self, rows: np.ndarray) -> Self:
        """Return the times at `rows`, which is a mask or an array of indices."""
        utc_offsets = None if self.utc_offsets is None else self.utc_offsets[rows]
        return replace(self, local_times=self.local_times[rows], utc_offsets=utc_offsets)


def read_times(table: Table, options: ReadOptions, notes: list[str]) -> ParsedTimes:
    """Find the time columns and parse them.

    Args:
        table: The table.
        options: Supplies `time`, `time_format`, `day_first` and `timezone`.
        notes: Receives the time columns and their inferred format.

    Returns:
        The column names and each row's time.

    Raises:
        UserError: If no column contains dates, the date order is ambiguous, or `time` or
            `time_format` is invalid.
    """
    columns = table.resolve_columns(options.time) or _detect_time_columns(table)
    cells = table.cells[columns]
    if cells.head(_REPETITION_SAMPLE_SIZE).duplicated().mean() > 0.25:
        row_indices, unique_cells = factorize_rows(cells)
        times, format_label = _parse_time_columns(unique_cells, columns, options)
        times = times.select_rows(row_indices)
    else:
        times, format_label = _parse_time_columns(cells, columns, options)
    notes.append(f"Time: {' + '.join(columns)}" + (f" ({format_label})" if format_label else ""))
    return times


def _detect_time_columns(table: Table) -> list[str]:
    head = get_head_text(table.cells)
    columns_by_lowercase = {name.lower(): name for name in head}
    date_columns = [name for name in head if is_date_text(head[name]).mean() >= 0.5]
    if not date_columns and {"year", "month"} <= columns_by_lowercase.keys():
        return [
            columns_by_lowercase[component]
            for component in _DATETIME_COMPONENTS
            if component in columns_by_lowercase
        ]
    if not date_columns and {"year", "quarter"} <= columns_by_lowercase.keys():
        return [columns_by_lowercase["year"], columns_by_lowercase["quarter"]]
    date_columns = date_columns or [
        name
        for name in head
        if is_time_column_name(name) and parse_numeric_dates(_to_floats(head[name]))
    ]
    if not date_columns:
        raise UserError(
            f"No date column was found (columns: {format_list(head.columns, 12)}). Pass --time and "
            "--time-format, or only --time for an integer index, or check --separator. Time steps "
            "must be rows, not columns."
        )

    def score_date_column(name: str) -> tuple[bool, bool, bool]:
        """Rank constant columns (export dates) and the ends of intervals last."""
        is_preferred = name.lower() in _PREFERRED_COLUMN_NAMES
        return head[name].nunique() > 2, is_preferred, not _INTERVAL_END_PATTERN.search(name)

    date_column = max(date_columns, key=score_date_column)
    if head[date_column].str.contains(_NON_MIDNIGHT_TIME_PATTERN).any():
        return [date_column]
    time_of_day_columns = [name for name in head if is_time_of_day_text(head[name]).mean() >= 0.5]
    time_of_day_columns += [
        name for lowercase, name in columns_by_lowercase.items() if lowercase in _HOUR_COLUMN_NAMES
    ]
    # If dates do not repeat, a time-of-day column is data, such as the time of sunrise.
    has_repeated_dates = head[date_column].duplicated().mean() > 0.25
    return [date_column, *time_of_day_columns[:1]] if has_repeated_dates else [date_column]


def _to_text(column: pd.Series) -> pd.Series:
    return column.astype("str").str.strip()


def _to_floats(column: pd.Series) -> pd.Series:
    if not types.is_numeric_dtype(column):
        column = pd.to_numeric(_to_text(column).str.replace(",", "."), errors="coerce")
    return column.astype(float)


def _is_integer_column(numbers: pd.Series) -> bool:
    """Return whether every number is an integer that a float represents exactly."""
    numbers = numbers.dropna()
    return bool((numbers.abs() < 2**53).all() and (numbers % 1 == 0).all())


def _parse_time_columns(
    cells: pd.DataFrame, columns: list[str], options: ReadOptions
) -> tuple[ParsedTimes, str]:
    """Return the parsed times and a label of the inferred format, which may be empty."""
    date_cells, lowercase_names = cells[columns[0]], [name.lower() for name in columns]
    if options.time_format:
        return _parse_with_format(cells, columns, options.time_format), ""
    if lowercase_names[:2] == ["year", "month"] and set(lowercase_names) <= {*_DATETIME_COMPONENTS}:
        components = cells[columns].set_axis(lowercase_names, axis=1)
        return ParsedTimes(columns, _combine_components(components)), ""
    if lowercase_names == ["year", "quarter"]:
        quarter_text = _to_text(date_cells) + " q" + _to_text(cells[columns[1]]).str[-1]
        return ParsedTimes(columns, _parse_unambiguous_dates(quarter_text, _MIDNIGHT, None)[0]), ""
    if len(columns) > 2:
        raise UserError(
            "--time takes one column, or a date column and a time-of-day column, got "
            f"{format_list(columns)}."
        )

    if isinstance(date_cells.dtype, pd.PeriodDtype):
        date_cells = date_cells.dt.to_timestamp()
    has_time_of_day_column = len(columns) == 2
    time_of_day, utc_offsets = (
        _parse_time_of_day_column(cells[columns[1]])
        if has_time_of_day_column
        else (_MIDNIGHT, None)
    )
    if types.is_datetime64_any_dtype(date_cells):
        return _convert_timestamps(columns, pd.DatetimeIndex(date_cells), time_of_day), ""
    if _to_floats(date_cells.head(1000)).notna().mean() > 0.5:
        numbers = _to_floats(date_cells)
        numeric_result = parse_numeric_dates(numbers)
        is_index = not numeric_result or numbers.min() < _MIN_NUMERIC_DATE
        if is_index and len(options.time) == len(columns) == 1 and _is_integer_column(numbers):
            integers = numbers.to_numpy().astype("datetime64[us]")
            return ParsedTimes(columns, integers, is_integer=True), "integer index"
        if not numeric_result:
            raise UserError(
                f"Column '{columns[0]}' contains numbers that are not dates. Pass a column of "
                "dates or one column of integers to --time, or pass --time-format."
            )
        dates, format_label = numeric_result
        if format_label.startswith("Unix"):
            utc_offsets = np.zeros(len(dates), "timedelta64[us]") if options.timezone else None
        return ParsedTimes(columns, dates + time_of_day, utc_offsets), format_label

    date_text, time_of_day_text = split_date_and_time(_to_text(date_cells))
    if not has_time_of_day_column:
        time_of_day, utc_offsets = parse_times_of_day(time_of_day_text)
    local_times, date_format = _parse_unambiguous_dates(date_text, time_of_day, options.day_first)
    if utc_offsets is not None and np.isnat(utc_offsets).all():
        utc_offsets = None
    format_label = _DATE_ORDER_LABELS.get(date_format[:5], "")
    return ParsedTimes(columns, local_times, utc_offsets), format_label


def _parse_time_of_day_column(column: pd.Series) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the time since midnight and the UTC offsets. An integer is an hour; empty is NaT."""
    if types.is_timedelta64_dtype(column):
        return column.to_numpy("timedelta64[us]"), None
    text = _to_text(column).str.replace(r"^(\d\d?)(\.0)?$", r"\1:00", regex=True)
    return parse_times_of_day(text.fillna("missing").replace("", "missing"))


def _convert_timestamps(
    columns: list[str], timestamps: pd.DatetimeIndex, time_of_day: np.ndarray | np.timedelta64
) -> ParsedTimes:
    local_times = timestamps.tz_localize(None).to_numpy("datetime64[us]")
    if timestamps.tz is None:
        return ParsedTimes(columns, local_times + time_of_day)
    utc_offsets = local_times - timestamps.tz_convert(None).to_numpy("datetime64[us]")
    zone_name = getattr(timestamps.tz, "key", None)
    return ParsedTimes(columns, local_times + time_of_day, utc_offsets, zone_name)


def _parse_with_format(cells: pd.DataFrame, columns: list[str], time_format: str) -> ParsedTimes:
    text = _to_text(cells[columns[0]])
    for name in columns[1:]:
        text = text + " " + _to_text(cells[name])
    has_offset = "%z" in time_format.lower()
    try:
        timestamps = pd.to_datetime(text, format=time_format, errors="coerce", utc=has_offset)
    except (ValueError, NotImplementedError) as error:
        raise UserError(
            f"--time-format '{time_format}' is not a strptime format: {error}"
        ) from None
    return _convert_timestamps(columns, pd.DatetimeIndex(timestamps), _MIDNIGHT)


def _combine_components(components: pd.DataFrame) -> np.ndarray:
    """Build timestamps from columns named year, month and so on. Months may be English names."""
    numbers = components.apply(_to_floats)
    month_abbreviations = _to_text(components["month"]).str[:3]
    named_months = pd.to_datetime(month_abbreviations, format="%b", errors="coerce")
    numbers["month"] = numbers["month"].fillna(named_months.dt.month)
    timestamps = pd.to_datetime({"day": 1, **dict(numbers.items())}, errors="coerce")
    return timestamps.to_numpy("datetime64[us]")


def _parse_unambiguous_dates(
    text: pd.Series, time_of_day: np.ndarray | np.timedelta64, day_first: bool | None
) -> tuple[np.ndarray, str]:
    """Return the times and their format: the only one that parses, or that gives regular steps."""
    candidates = {
        date_format: dates + time_of_day
        for date_format, dates in parse_date_candidates(text, day_first).items()
    }
    if len(candidates) == 1:
        [(date_format, local_times)] = candidates.items()
        return local_times, date_format
    coverage = {
        date_format: compute_grid_coverage(local_times)
        for date_format, local_times in candidates.items()
    }
    best_format, second_format = sorted(coverage, key=coverage.__getitem__, reverse=True)[:2]
    best_times, second_times = candidates[best_format], candidates[second_format]
    conflict_mask = ~np.isnat(best_times) & ~np.isnat(second_times) & (best_times != second_times)
    best_coverage = coverage[best_format]
    is_inconclusive = coverage[second_format] > 0.6 * best_coverage or best_coverage < 0.8
    if conflict_mask.any() and is_inconclusive:
        index = int(conflict_mask.argmax())
        raise UserError(
            f"Row {text.index[index]}: '{text.iloc[index]}' could be "
            f"{pd.Timestamp(best_times[index]):%d %B %Y} or "
            f"{pd.Timestamp(second_times[index]):%d %B %Y}, and no other row determines the date "
            "order. Pass --day-first, --month-first or --time-format."
        )
    return best_times, best_format
