import numpy as np
import pandas as pd

from tests.data.files.helpers import make_series_frame, read_frame


def test_period_comes_from_option_then_autocorrelation_then_calendar():
    timestamps = pd.date_range("2020", periods=400)
    noise = np.random.default_rng(0).normal(0, 0.3, 400)
    sawtooth = np.arange(400) % 10 + noise
    assert read_frame(make_series_frame(timestamps, noise), period=30).dataset.period == 30
    assert read_frame(make_series_frame(timestamps, sawtooth)).dataset.period == 10
    assert read_frame(make_series_frame(timestamps, noise.cumsum())).dataset.period == 7
