import numpy as np
import pandas as pd
import pytest

from bench.errors import UserError
from tests.data.files.helpers import TIMESTAMPS, make_series_frame, read_frame


@pytest.mark.parametrize(
    ("frequency", "period"),
    [
        *{"s": 60, "15min": 96, "h": 24, "6h": 4, "D": 7, "B": 5, "W-WED": 52}.items(),
        *{"2W-SUN": 26, "MS": 12, "ME": 12, "BME": 12, "QS-FEB": 4, "QE-MAR": 4, "6MS": 2}.items(),
        ("YE-DEC", 1),
    ],
)
def test_frequency_is_inferred_despite_missing_rows(frequency, period):
    timestamps = pd.date_range("1850-03-05", periods=150, freq=frequency, unit="us")
    values = np.random.default_rng(0).normal(size=150)
    missing_rows = [3, 40, 41]
    dataset = read_frame(make_series_frame(timestamps, values).drop(missing_rows)).dataset
    assert (dataset.frequency, dataset.period) == (frequency, period)
    assert dataset.timestamps.equals(timestamps)
    values[missing_rows] = np.nan
    np.testing.assert_array_equal(dataset.values[:, 0], values)


def test_timestamps_with_jitter_are_rounded_to_grid():
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, 120), unit="s")
    dataset = read_frame(make_series_frame(TIMESTAMPS + jitter)).dataset
    assert dataset.timestamps.equals(TIMESTAMPS)
    np.testing.assert_array_equal(dataset.values[:, 0], np.arange(120) + 10)


@pytest.mark.parametrize(
    ("frequency", "resample_rule"), [("D", "D"), ("W", "W"), ("M", "MS"), ("QE", "QE")]
)
def test_coarser_frequency_matches_pandas_resample(frequency, resample_rule):
    frame = make_series_frame(pd.date_range("2024-01-10 06:00", periods=900, freq="6h"))
    with pytest.raises(UserError, match="--duplicates"):
        read_frame(frame, frequency=frequency)
    dataset = read_frame(frame, frequency=frequency, duplicates="sum").dataset
    expected = frame.set_index("time")["load"].resample(resample_rule).sum()
    assert list(dataset.timestamps) == list(expected.index)
    np.testing.assert_array_equal(dataset.values[:, 0], expected)
