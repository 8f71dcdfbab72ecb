import numpy as np
import pandas as pd
import pytest

from bench.errors import UserError
from tests.data.files.helpers import TIMESTAMPS, make_series_frame, read_frame, read_text

MONTHS = pd.date_range("2019-01-01", periods=40, freq="MS", unit="us")
QUARTERS = pd.date_range("2015-01-01", periods=30, freq="QS", unit="us")
HOURLY_FORMATS = (
    *("%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d/%m/%y %H.%M.%S", "%Y-%m-%dT%H:%M:%S.000"),
    *("%a, %d %b %Y %H:%M", "%Y%m%d%H", "%B %d, %Y %H:%M", "%d.%m.%Y %H:%M - %d.%m.%Y %H:59"),
)
MONTHLY_FORMATS = (
    *("%Y-%m", "%b %Y", "%b-%y", "%Y%m", "%m/%Y", "%YM%m"),
    *("%d/%m/%Y", "%m/%d/%Y", "%Y%m%d"),
)


@pytest.mark.parametrize(
    ("timestamps", "time_format"),
    [
        *((TIMESTAMPS, time_format) for time_format in HOURLY_FORMATS),
        *((MONTHS, time_format) for time_format in MONTHLY_FORMATS),
        (pd.date_range("1990", periods=30, freq="YS", unit="us"), "%Y"),
        (pd.date_range("2023-11-06", periods=30, freq="W-MON", unit="us"), "%G-W%V"),
    ],
)
def test_text_time_format_is_inferred(timestamps, time_format):
    frame = make_series_frame(timestamps.strftime(time_format))
    assert read_frame(frame).dataset.timestamps.equals(timestamps)


@pytest.mark.parametrize(
    "time_columns",
    [
        {"time": TIMESTAMPS.asi8 // 10**6},
        {"time": TIMESTAMPS.asi8 // 10**3},
        {"time": (TIMESTAMPS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)},
        {"date": TIMESTAMPS.date, "at": TIMESTAMPS.strftime("%H:%M")},
        {"date": TIMESTAMPS.normalize(), "hour": TIMESTAMPS.hour},
        {name: getattr(TIMESTAMPS, name) for name in ("year", "month", "day", "hour")},
    ],
)
def test_numeric_and_multi_column_times_are_parsed(time_columns):
    dataset = read_frame(pd.DataFrame(time_columns).assign(load=np.arange(120.0))).dataset
    assert dataset.timestamps.equals(TIMESTAMPS)
    assert dataset.columns == ("load",)


@pytest.mark.parametrize(
    "quarters", [QUARTERS.to_period(), [f"Q{start.quarter} {start.year}" for start in QUARTERS]]
)
def test_quarters_are_parsed_as_their_start_dates(quarters):
    assert read_frame(make_series_frame(quarters)).dataset.timestamps.equals(QUARTERS)


def test_ambiguous_date_order_requires_option():
    frame = make_series_frame([f"01/{month:02}/2024" for month in range(1, 13)])
    with pytest.raises(UserError, match=r"Row 2: '01/02/2024' could be .*--day-first"):
        read_frame(frame)
    assert read_frame(frame, day_first=True).dataset.frequency == "MS"
    assert read_frame(frame, day_first=False).dataset.frequency == "D"
    assert read_frame(frame, time_format="%d/%m/%Y").dataset.frequency == "MS"


@pytest.mark.parametrize(
    ("start", "spacing", "row_count"), [(1, 1, 120), (-50, 5, 120), (5000, 1, 120), (1, 1, 4000)]
)
def test_integer_column_is_a_time_index(tmp_path, start, spacing, row_count):
    steps = start + spacing * np.arange(row_count)
    frame = make_series_frame(steps, np.arange(row_count) % 10 + 0.5).drop(7)
    dataset = read_text(tmp_path, frame[::-1].to_csv(index=False), time="time").dataset
    assert dataset.timestamps.tolist() == steps.tolist()
    assert (dataset.frequency, dataset.period) == ("", 10)
    np.testing.assert_array_equal(dataset.values[6:9, 0], [6.5, np.nan, 8.5])


def test_integer_column_of_years_is_dates():
    dataset = read_frame(make_series_frame(np.arange(1980, 2020)), time="time").dataset
    assert dataset.frequency == "YS-JAN"


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([1, 2, 3], {}, "--time for an integer index"),
        ([1, 1.5, 2], {"time": "time"}, "numbers that are not dates"),
        ([1, 1, 1], {"time": "time"}, "two distinct timestamps"),
        ([1, 2, 3], {"time": "time", "frequency": "D"}, "--frequency and --timezone do not apply"),
    ],
)
def test_invalid_integer_index_is_rejected(times, options, message):
    with pytest.raises(UserError, match=message):
        read_frame(make_series_frame(times), **options)
