"""Conversion of local times to zone-aware timestamps, across daylight saving transitions."""

from datetime import timezone
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from bench.errors import UserError, make_unknown_name_error

# One zone for each common combination of daylight saving rule and UTC offset.
_CANDIDATE_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("America/Halifax", "America/Anchorage", "America/Santiago", "America/Sao_Paulo"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "Asia/Jerusalem"),
)
_ONE_HOUR = pd.Timedelta(hours=1)


def _load_time_zone(zone_name: str) -> ZoneInfo:
    if zone_name not in available_timezones():
        raise make_unknown_name_error("time zone", zone_name, sorted(available_timezones()))
    return ZoneInfo(zone_name)


def apply_utc_offsets(
    local_times: pd.Series, utc_offsets: np.ndarray, zone_name: str | None
) -> pd.Series:
    """Combine local times with their UTC offsets.

    Args:
        local_times: N naive timestamps, indexed by row number.
        utc_offsets: timedelta64 values of shape (N,).
        zone_name: The IANA zone to convert to, or None.

    Returns:
        Zone-aware timestamps. Without `zone_name`, the zone is one that reproduces `utc_offsets`,
        or UTC if no candidate does.

    Raises:
        UserError: If an offset is NaT, or `zone_name` is unknown.
    """
    if np.isnat(utc_offsets).any():
        raise UserError(
            f"Row {local_times.index[np.isnat(utc_offsets).argmax()]} has no UTC offset, but other "
            "rows do. Use one format for all timestamps."
        )
    utc_times = (local_times - utc_offsets).dt.tz_localize("UTC")
    if zone_name:
        return utc_times.dt.tz_convert(_load_time_zone(zone_name))
    if (utc_offsets == utc_offsets[0]).all():
        return utc_times.dt.tz_convert(timezone(utc_offsets[0].item()))
    for candidate_zone in _CANDIDATE_ZONES:
        timestamps = utc_times.dt.tz_convert(candidate_zone)
        if timestamps.dt.tz_localize(None).equals(local_times):
            return timestamps
    return utc_times


def localize_times(local_times: pd.Series, series_indices: np.ndarray, zone_name: str) -> pd.Series:
    """Attach a time zone to local times.

    Args:
        local_times: N naive timestamps, indexed by row number.
        series_indices: Each row's series, of shape (N,).
        zone_name: An IANA zone.

    Returns:
        Zone-aware timestamps. When a series repeats an hour, the first row (the last, in a table
        in descending order) is in daylight saving time.

    Raises:
        UserError: If `zone_name` is unknown, or a local time does not exist in that zone.
    """
    is_descending = (np.diff(local_times.to_numpy()) < np.timedelta64(0, "s")).mean() > 0.5
    keys = pd.DataFrame({"series": series_indices, "time": local_times.to_numpy()})
    is_dst = ~keys.duplicated(keep="last" if is_descending else "first").to_numpy()
    zone = _load_time_zone(zone_name)
    timestamps = local_times.dt.tz_localize(zone, ambiguous=is_dst, nonexistent="NaT")
    if timestamps.isna().any():
        row_number = timestamps.isna().idxmax()
        raise UserError(
            f"Row {row_number}: the local time {local_times[row_number]} does not exist in "
            f"{zone_name}. If the table ignores daylight saving time, omit --timezone or pass a "
            "fixed-offset zone such as UTC or Etc/GMT-1."
        )
    return timestamps


def infer_time_zone(local_times: pd.Series, series_indices: np.ndarray) -> str | None:
    """Find a zone whose daylight saving transitions match the skipped and repeated hours.

    Args:
        local_times: N naive timestamps.
        series_indices: Each row's series, of shape (N,). The longest series supplies the hours.

    Returns:
        An IANA zone, or None if the step exceeds an hour or no candidate matches. Its rule matches
        the table, but its UTC offset may not.
    """
    is_longest_series = series_indices == int(np.bincount(series_indices).argmax())
    sorted_times = pd.DatetimeIndex(local_times[is_longest_series]).sort_values()
    intervals = sorted_times[1:] - sorted_times[:-1]
    step = intervals.median()
    if not pd.Timedelta(0) < step <= _ONE_HOUR:
        return None
    skipped_times = sorted_times[:-1][intervals == step + _ONE_HOUR] + step
    repeated_times = sorted_times[1:][intervals == pd.Timedelta(0)]
    # If many hours are missing, one may coincide with a transition by chance.
    if len(skipped_times) > 2 * (sorted_times[-1].year - sorted_times[0].year + 2):
        skipped_times = skipped_times[:0]

    def count_matching_transitions(zone_name: str) -> int:
        is_ambiguous = repeated_times.tz_localize(
            zone_name, ambiguous="NaT", nonexistent="shift_forward"
        ).isna()
        return _count_nonexistent_times(skipped_times, zone_name) + int(is_ambiguous.sum())

    best_zone = max(_CANDIDATE_ZONES, key=count_matching_transitions)
    if not count_matching_transitions(best_zone):
        return None
    return None if _count_nonexistent_times(pd.DatetimeIndex(local_times), best_zone) else best_zone


def _count_nonexistent_times(local_times: pd.DatetimeIndex, zone_name: str) -> int:
    is_dst = np.ones(len(local_times), bool)
    return int(local_times.tz_localize(zone_name, ambiguous=is_dst, nonexistent="NaT").isna().sum())
