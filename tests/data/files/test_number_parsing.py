import numpy as np
import pytest

from bench.errors import UserError
from tests.data.files.helpers import TIMESTAMPS, make_series_frame, read_text


def test_ambiguous_decimal_mark_requires_option(tmp_path):
    frame = make_series_frame(TIMESTAMPS, [f"{1 + index}.250" for index in range(120)])
    text = frame.to_csv(index=False, sep=";")
    with pytest.raises(UserError, match=r"Row 2 .*'1\.250'.*--decimal"):
        read_text(tmp_path, text)
    assert read_text(tmp_path, text, decimal=",").dataset.values[0, 0] == 1250
    assert read_text(tmp_path, text, decimal=".").dataset.values[0, 0] == 1.25


def test_default_and_explicit_missing_tokens_become_nan(tmp_path):
    frame = make_series_frame(TIMESTAMPS, ["1.5", "n/a", "#DIV/0!", "-", "offline", *["2"] * 115])
    values = read_text(tmp_path, frame.to_csv(), missing="Offline").dataset.values[:6, 0]
    np.testing.assert_array_equal(values, [1.5, np.nan, np.nan, np.nan, np.nan, 2])
