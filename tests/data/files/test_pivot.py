import pandas as pd
import pytest

from tests.data.files.helpers import TIMESTAMPS, make_series_frame, read_frame


@pytest.mark.parametrize(
    ("policy", "expected"), [("mean", 15), ("sum", 30), ("first", 10), ("last", 20)]
)
def test_duplicate_rows_are_merged_by_policy(policy, expected):
    frame = pd.concat([make_series_frame(TIMESTAMPS), make_series_frame(TIMESTAMPS[:1], [20.0])])
    assert read_frame(frame, duplicates=policy).dataset.values[0, 0] == expected
