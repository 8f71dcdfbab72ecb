import numpy as np
import pytest

from tests.data.files.helpers import TIMESTAMPS, make_series_frame, read_frame


@pytest.mark.parametrize(
    ("mean", "std", "candidate", "is_sentinel"),
    [
        *((5, 8, sentinel, True) for sentinel in (-200, -9999, -999.9, -99, 9999, 3.4e38)),
        (2000, 300, -200, True),
        (50, 5, -1, True),
        (0, 150, -200, False),
        (800, 100, 999, False),
        (0, 3, -1, False),
        (40, 10, 10_000, False),
    ],
)
def test_only_outlying_sentinels_are_masked_unless_overridden(mean, std, candidate, is_sentinel):
    values = np.random.default_rng(0).normal(mean, std, 120)
    values[[7, 8, 50]] = candidate
    frame = make_series_frame(TIMESTAMPS, values)
    result = read_frame(frame)
    expected = np.where((values == candidate) & is_sentinel, np.nan, values)
    np.testing.assert_array_equal(result.dataset.values[:, 0], expected)
    assert any("--not-missing" in note for note in result.notes) == is_sentinel
    assert read_frame(frame, not_missing=candidate).dataset.values[7, 0] == candidate
    assert np.isnan(read_frame(frame, missing=candidate).dataset.values[7, 0])


@pytest.mark.parametrize("sentinel", [-99, -200, -999, -9999])
def test_sentinel_is_detected_despite_slightly_negative_value(sentinel):
    values = np.random.default_rng(0).uniform(100, 20_000, 120)
    values[[7, 8, 50]], values[-1] = sentinel, -0.5
    actual = read_frame(make_series_frame(TIMESTAMPS, values)).dataset.values[:, 0]
    np.testing.assert_array_equal(actual, np.where(values == sentinel, np.nan, values))
