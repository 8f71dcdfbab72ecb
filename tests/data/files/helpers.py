"""Small tables with known content, and wrappers around `read_dataset`."""

import numpy as np
import pandas as pd

from bench.data.files.options import ReadOptions
from bench.data.files.reader import read_dataset

TIMESTAMPS = pd.date_range("2024-01-10", periods=120, freq="h", unit="us")
VALUES = np.column_stack([1200.25 + 7 * np.arange(120), np.arange(120) % 24 - 3.5])


def make_wide_frame():
    return pd.DataFrame({"time": TIMESTAMPS, "load": VALUES[:, 0], "température": VALUES[:, 1]})


WIDE_CSV = make_wide_frame().to_csv(index=False)
CSV_HEADER, *CSV_ROWS = WIDE_CSV.splitlines(keepends=True)


def make_series_frame(timestamps, values=None):
    values = np.arange(len(timestamps)) + 10.0 if values is None else values
    return pd.DataFrame({"time": timestamps, "load": values})


def make_long_frame():
    """Series `NA` has steps 0 to 99 and `b` 30 to 109. Both have five more steps of `price`."""
    frames = []
    for series_id, start, end in (("NA", 0, 100), ("b", 30, 110)):
        steps = np.arange(start, end + 5)
        y = np.where(steps < end, steps, np.nan)
        frames.append(
            pd.DataFrame({"unique_id": series_id, "ds": TIMESTAMPS[steps], "y": y, "price": -steps})
        )
    return pd.concat(frames)


def read_frame(frame, **options):
    return read_dataset(frame, ReadOptions(**options))


def read_text(directory, text, encoding="utf-8", **options):
    path = directory / "meter [1].csv"
    path.write_bytes(text.encode(encoding))
    return read_dataset(path, ReadOptions(**options))


def assert_matches_wide_frame(dataset):
    assert dataset.columns == ("load", "température")
    assert dataset.timestamps.equals(TIMESTAMPS)
    assert (dataset.frequency, dataset.period) == ("h", 24)
    np.testing.assert_array_equal(dataset.values, VALUES)
