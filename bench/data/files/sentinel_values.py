"""Detection of sentinel values: numbers such as -9999 that mark a missing value."""

import numpy as np
import pandas as pd

from bench.data.files.number_parsing import parse_missing_tokens
from bench.data.files.options import ReadOptions
from bench.text_format import format_count, format_list

_POSITIVE_SENTINELS = (
    *(999, 9999, 99_999, 999_999, 9_999_999, 999.9, 999.99, 9999.9, 9999.99, 99_999.9),
    *(32_767, 65_535, 2**31 - 1, 2**32 - 1),
)
_NEGATIVE_SENTINEL_MAGNITUDES = (
    *(1, 9, 99, 99.9, 99.99, 100, 200, 888, 8888, 7777, 6999, 1000, 10_000, 999.25, 32_768),
    *_POSITIVE_SENTINELS,
)
_COMMON_SENTINELS = np.array(
    [*_POSITIVE_SENTINELS, *(-magnitude for magnitude in _NEGATIVE_SENTINEL_MAGNITUDES)]
)
_MIN_FILL_MAGNITUDE = 1e30  # NetCDF and GIS exports fill gaps with the largest floats


def _parse_numeric_tokens(tokens: list[str]) -> np.ndarray:
    text = pd.Series(tokens, dtype="str").str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").dropna().to_numpy(float)


def _is_sentinel(candidate: float, occurrence_count: int, other_values: np.ndarray) -> bool:
    """Return whether `candidate` is too far from the series' other values to be a measurement."""
    if abs(candidate) >= _MIN_FILL_MAGNITUDE:
        return True
    if not len(other_values):
        return candidate <= -200
    minimum, maximum = other_values.min(), other_values.max()
    if candidate in (-1, -9):  # valid in integer series near zero, such as temperatures
        is_implausible = minimum >= 0 and (minimum >= 5 or bool((other_values % 1).any()))
        return occurrence_count >= 3 and is_implausible
    quantile_range = np.ptp(np.quantile(other_values, [0.01, 0.99]))
    if candidate < 0:
        is_single_round_number = occurrence_count == 1 and candidate in (-100, -1000, -10_000)
        # A slightly negative minimum, such as meter noise, does not make the candidate plausible.
        return not is_single_round_number and (
            minimum > candidate / 10 or minimum - candidate > max(quantile_range, -candidate / 4)
        )
    # 999 is plausible for a price with a few discrete levels, and for intermittent demand.
    return (
        candidate - maximum > 2 * quantile_range
        and candidate > 2 * abs(maximum)
        and (quantile_range > 0 or candidate > 1000)
    )


def _detect_sentinels(values: np.ndarray, candidate_mask: np.ndarray) -> list[float]:
    """Return the sentinels among the candidate values of one series."""
    candidates, counts = np.unique(values[candidate_mask], return_counts=True)
    sentinels: list[float] = []
    # Test the largest magnitude first, so that -9999 is excluded when -999 is tested.
    for candidate, count in sorted(
        zip(candidates, counts, strict=True), key=lambda pair: -abs(pair[0])
    ):
        other_values = values[~np.isnan(values) & ~np.isin(values, [candidate, *sentinels])]
        if _is_sentinel(candidate, int(count), other_values):
            sentinels.append(float(candidate))
    return sentinels


def mask_sentinel_values(
    columns: dict[str, np.ndarray],
    series_indices: np.ndarray,
    options: ReadOptions,
    notes: list[str],
) -> None:
    """Replace explicit and detected sentinel values by NaN, in place.

    Args:
        columns: The values of each column, of shape (N,).
        series_indices: Each row's series, of shape (N,). Detection is separate for each series.
        options: Supplies `missing`, which is always masked, and `not_missing`, which is exempt
            from detection.
        notes: Receives one note per detected sentinel.
    """
    explicit_sentinels = _parse_numeric_tokens(parse_missing_tokens(options))
    exempt_values = _parse_numeric_tokens(
        [item for value in options.not_missing for item in value.split(",")]
    )
    counts_by_sentinel: dict[float, dict[str, int]] = {}
    rows_by_series = None
    for name, values in columns.items():
        values[np.isin(values, explicit_sentinels)] = np.nan
        candidate_mask = np.isin(values, _COMMON_SENTINELS) | (
            np.abs(values) >= _MIN_FILL_MAGNITUDE
        )
        candidate_mask &= ~np.isin(values, exempt_values)
        for series_index in np.unique(series_indices[candidate_mask]):
            if rows_by_series is None:
                rows_by_series = pd.Series(series_indices).groupby(series_indices).indices
            rows = rows_by_series[series_index]
            for sentinel in _detect_sentinels(values[rows], candidate_mask[rows]):
                sentinel_rows = rows[values[rows] == sentinel]
                values[sentinel_rows] = np.nan
                column_counts = counts_by_sentinel.setdefault(sentinel, {})
                column_counts[name] = column_counts.get(name, 0) + len(sentinel_rows)
    for sentinel, column_counts in counts_by_sentinel.items():
        column_count = len(column_counts)
        location = format_list(column_counts) if column_count <= 3 else f"{column_count} columns"
        notes.append(
            f"Treated {sentinel:.10g} as missing "
            f"({format_count(sum(column_counts.values()), 'value')} in {location}); "
            f"--not-missing {sentinel:.10g} keeps it"
        )
