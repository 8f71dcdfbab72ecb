"""Parsing of dates and times of day in common text and numeric formats.

The date and the time of day are parsed separately, once per unique value, which is fast on long
files. N is the number of cells.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_TIME_COLUMN_NAME_PATTERN = re.compile(
    r"date|time|datum|zeit|fecha|period|stamp|epoch|"
    r"(\b|_)(ds|dt|ts|day|week|month|quarter|year|data|jahr|monat)(\b|_)",
    re.IGNORECASE,
)
_MONTH_PATTERN = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|tember|t|ober|ember)?"
)
_DATE_PATTERN = (
    r"(?i)([a-z]{3,9},? )?\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T_,].*)?|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}|"
    rf".{{0,16}}\d.{{0,3}}{_MONTH_PATTERN}[^a-z].*|"
    rf"([a-z]{{3,9}},? )?{_MONTH_PATTERN}\W{{0,2}}\d.*|"
    r"\d{4}\W?[QWM]\d\d?|Q\d\W?\d{4}|\d{8}[ T]\d\d:.*|\d{4}年.*"
)
_TIME_OF_DAY_PATTERN = (
    r"(?P<hour>\d{1,2})[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))?\s*"
    r"(?P<am_pm>[AaPp][Mm])?\s*(?P<zone>Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?"
    r"(?:\s+-\s.*)?"  # the end of an interval
)
_DATE_AND_TIME_PATTERN = r"^(?P<date>.{4,}?)(?:(?:,?\s+|T|_)(?P<time>\d{1,2}[:.h]\d\d.*))?$"

# These formats apply after `_DATE_SUBSTITUTIONS`, which replaces punctuation by spaces.
_DAY_FIRST_FORMATS, _MONTH_FIRST_FORMATS = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_DATE_FORMATS = (
    *("%Y %m %d", *_DAY_FIRST_FORMATS, *_MONTH_FIRST_FORMATS, "%y %m %d", "%Y %m", "%m %Y"),
    *("%d %b %Y", "%b %d %Y", "%d %b %y", "%Y %b %d", "%b %Y", "%b %y", "%Y %b", "%G w%V %u"),
)
_DATE_SUBSTITUTIONS = {
    r"[-/.,\s年月日]+": " ",
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]* ": "",
    _MONTH_PATTERN: r" \1 ",
    r"(\d)(st|nd|rd|th)\b": r"\1",
    r"^(\d{4})(\d\d)(\d\d)$": r"\1 \2 \3",
    r"^(\d{4}) ?m?(\d\d)$": r"\1 \2",
    r"^(\d{4})$": r"\1 1",
    r"^(\d{4}) ?w(\d\d?)$": r"\1 w\2 1",
    r"^(q\d) ?(\d{4})$": r"\2 \1",
    **{rf"^(\d{{4}}) ?q{quarter}$": rf"\1 {3 * quarter - 2}" for quarter in (1, 2, 3, 4)},
}
# The range of a column's median that identifies each format.
_INTEGER_DATE_RANGES = {
    "%Y": (1500, 2200),
    "%Y%m": (1.5e5, 2.2e5),
    "%Y%m%d": (1.5e7, 2.2e7),
    "%Y%m%d%H": (1.9e9, 2.1e9),
    "%Y%m%d%H%M": (1.9e11, 2.1e11),
}
_SPREADSHEET_UNIX_EPOCH_DAY = 25_569


def is_time_column_name(name: str) -> bool:
    """Return whether a column name suggests a date or a time."""
    return bool(_TIME_COLUMN_NAME_PATTERN.search(name))


def is_date_text(text: pd.Series) -> pd.Series:
    """Return a mask of the cells that match a known date format."""
    return text.str.fullmatch(_DATE_PATTERN)


def is_time_of_day_text(text: pd.Series) -> pd.Series:
    """Return a mask of the cells that are times of day and cannot be numbers, unlike 18.30."""
    return text.str.fullmatch(_TIME_OF_DAY_PATTERN) & text.str.contains(r":|\..*\.")


def _factorize_text(text: pd.Series) -> tuple[np.ndarray, pd.Series]:
    indices, unique_values = text.fillna("").factorize()
    return indices, pd.Series(unique_values, dtype="str")


def split_date_and_time(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Split each cell into its date and its time of day.

    Args:
        text: N timestamps as text.

    Returns:
        The date text and the time-of-day text, both with the index of `text`.
    """
    groups = pc.extract_regex(pa.array(text), _DATE_AND_TIME_PATTERN)
    dates, times = (pc.struct_field(groups, name).to_pandas() for name in ("date", "time"))
    return dates.set_axis(text.index), times.set_axis(text.index)


def parse_date_candidates(text: pd.Series, day_first: bool | None) -> dict[str, np.ndarray]:
    """Parse dates with every format that ties for the maximum number of unique values parsed.

    Args:
        text: N dates as text, without a time of day.
        day_first: Whether the day precedes the month, or None to try every order.

    Returns:
        For each format, datetime64[us] values of shape (N,), NaT where parsing fails. Of formats
        with identical results, only the first is included.
    """
    indices, unique_text = _factorize_text(text)
    unique_text = unique_text.str.lower()
    for pattern, replacement in _DATE_SUBSTITUTIONS.items():
        unique_text = unique_text.str.replace(pattern, replacement, regex=True).str.strip()
    excluded_formats = {None: (), True: _MONTH_FIRST_FORMATS, False: _DAY_FIRST_FORMATS}[day_first]
    if day_first is not None:
        excluded_formats += ("%y %m %d",)
    candidates = {
        date_format: _parse_date_text(unique_text, date_format)
        for date_format in _DATE_FORMATS
        if date_format not in excluded_formats
    }
    max_parsed_count = max((~np.isnat(dates)).sum() for dates in candidates.values())
    format_by_result = {
        dates.tobytes(): date_format for date_format, dates in reversed(candidates.items())
    }
    return {
        date_format: candidates[date_format][indices]
        for date_format in format_by_result.values()
        if (~np.isnat(candidates[date_format])).sum() == max_parsed_count
    }


def _parse_date_text(text: pd.Series, date_format: str) -> np.ndarray:
    return pd.to_datetime(text, format=date_format, errors="coerce").to_numpy("datetime64[us]")


def parse_times_of_day(text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Parse times of day and their UTC offsets.

    Args:
        text: N times of day as text. An empty cell means midnight.

    Returns:
        Two timedelta64[us] arrays of shape (N,): the time since midnight (NaT where parsing
        fails) and the UTC offset (NaT where there is none).
    """
    indices, unique_text = _factorize_text(text)
    groups = unique_text.replace("", "0:00").str.extract(f"^{_TIME_OF_DAY_PATTERN}$")
    hour, minute, second = (groups[name].astype(float) for name in ("hour", "minute", "second"))
    am_pm = groups["am_pm"].str.lower()
    hour = hour.where(am_pm.isna(), hour % 12 + 12 * (am_pm == "pm"))
    seconds = (3600 * hour + 60 * minute + second.fillna(0)).where(minute < 60)
    # 24:00 is valid: it ends a day in many meter exports.
    seconds = seconds.where(seconds <= 86_400)

    offset_hhmm = groups["offset"].str.replace(":", "").str.pad(5, "right", "0").astype(float)
    offset_seconds = 3600 * np.trunc(offset_hhmm / 100) + 60 * np.fmod(offset_hhmm, 100)
    offset_seconds = offset_seconds.mask(offset_seconds.isna() & groups["zone"].notna(), 0)
    return _to_timedeltas(seconds)[indices], _to_timedeltas(offset_seconds)[indices]


def _to_timedeltas(seconds: pd.Series) -> np.ndarray:
    return pd.to_timedelta(seconds, unit="s").to_numpy("timedelta64[us]")


def parse_numeric_dates(numbers: pd.Series) -> tuple[np.ndarray, str] | None:
    """Parse dates such as 20240131, spreadsheet day numbers or Unix times.

    Args:
        numbers: N floats. Their median selects the format.

    Returns:
        datetime64[us] values of shape (N,) and the format's name, or None if no format applies.
    """
    median = numbers.median()
    is_integer = bool((numbers.dropna() % 1 == 0).all())
    for date_format, (min_median, max_median) in _INTEGER_DATE_RANGES.items():
        if is_integer and min_median <= median <= max_median:
            return _parse_date_text(numbers.astype("Int64").astype("str"), date_format), date_format
    if 10_000 <= median <= 80_000:
        seconds = (numbers - _SPREADSHEET_UNIX_EPOCH_DAY) * 86_400
        return _convert_unix_seconds(seconds.round()), "spreadsheet day numbers"
    for units_per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= median / units_per_second <= 4e9:
            return _convert_unix_seconds((numbers / units_per_second).round(3)), "Unix time, in UTC"
    return None


def _convert_unix_seconds(seconds: pd.Series) -> np.ndarray:
    return (seconds.where(seconds.abs() < 1e11) * 1e6).round().to_numpy().astype("datetime64[us]")
