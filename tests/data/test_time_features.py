import numpy as np
import pandas as pd
import pytest

from bench.data.time_features import compute_phase, get_seasonal_period

PERIOD_BY_FREQUENCY = {
    "10min": 144, "15min": 96, "30min": 48, "h": 24, "D": 7, "B": 5, "W-TUE": 52,
    "MS": 12, "ME": 12, "QS": 4, "YS": 1,
}  # fmt: skip


@pytest.mark.parametrize("frequency", PERIOD_BY_FREQUENCY)
def test_seasonal_period_matches_calendar_cycle(frequency):
    assert get_seasonal_period(frequency) == PERIOD_BY_FREQUENCY[frequency]


@pytest.mark.parametrize("frequency", PERIOD_BY_FREQUENCY)
def test_phase_increments_per_step_regardless_of_first_row(frequency):
    timestamps = pd.date_range("2001-03-05", periods=60, freq=frequency)
    phase = compute_phase(timestamps, frequency)
    assert (np.diff(phase) == 1).all()
    assert (compute_phase(timestamps[7:].as_unit("s"), frequency) == phase[7:]).all()
