import numpy as np
import pandas as pd
import pytest

from bench.errors import UserError
from tests.data.files.helpers import TIMESTAMPS, make_series_frame, read_frame


@pytest.mark.parametrize("zone_name", ["Europe/Berlin", "America/Chicago", "Australia/Sydney"])
@pytest.mark.parametrize("variant", ["naive", "descending", "option", "offsets", "zone-aware"])
def test_rows_stay_consecutive_across_daylight_saving_transitions(zone_name, variant):
    timestamps = pd.date_range("2024-03-01", "2024-11-10", freq="h", tz=zone_name, unit="us")
    time_column = {"offsets": timestamps.astype(str), "zone-aware": timestamps}.get(
        variant, timestamps.tz_localize(None)
    )
    frame = make_series_frame(time_column).iloc[:: -1 if variant == "descending" else 1]
    result = read_frame(frame, timezone=zone_name if variant == "option" else None)
    np.testing.assert_array_equal(result.dataset.values[:, 0], np.arange(len(timestamps)) + 10)
    assert result.dataset.timestamps.tz_localize(None).equals(timestamps.tz_localize(None))
    assert result.is_zone_inferred or result.dataset.timestamps.tz_convert(zone_name).equals(
        timestamps
    )


@pytest.mark.parametrize("frequency", ["D", "6h"])
def test_steps_longer_than_one_hour_follow_local_time(frequency):
    local_times = pd.date_range("2024-03-20", periods=100, freq=frequency, unit="us")
    frame = make_series_frame(local_times.tz_localize("Europe/Berlin"))
    assert read_frame(frame).dataset.timestamps.equals(local_times)


def test_nonexistent_local_time_is_rejected_only_with_timezone_option():
    frame = make_series_frame(pd.date_range("2024-03-30", periods=72, freq="h"))
    assert read_frame(frame).dataset.timestamps.tz is None
    with pytest.raises(
        UserError, match="Row 27: the local time 2024-03-31 02:00:00 does not exist"
    ):
        read_frame(frame, timezone="Europe/Berlin")


def test_unknown_time_zone_error_suggests_closest_name():
    with pytest.raises(UserError, match="Did you mean 'Europe/Berlin'"):
        read_frame(make_series_frame(TIMESTAMPS), timezone="Europe/Berln")
