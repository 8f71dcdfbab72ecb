"""Inference of the seasonal period from the frequency and the autocorrelation."""

import numpy as np
import pandas as pd
from scipy import fft

from bench.data.dataset import Dataset
from bench.data.time_features import get_seasonal_period, get_step_seconds

_MAX_SAMPLE_ROWS, _SAMPLE_SERIES_COUNT = 20_000, 16


def _compute_autocorrelation(values: np.ndarray) -> np.ndarray:
    """Return the autocorrelation at every lag, averaged over linearly detrended sample series."""
    series_stride = max(1, values.shape[1] // _SAMPLE_SERIES_COUNT)
    sample = pd.DataFrame(values[-_MAX_SAMPLE_ROWS:, ::series_stride])
    filled = sample.ffill().bfill().fillna(0).to_numpy()
    row_count = len(filled)
    trend_basis = np.vander(np.linspace(-1, 1, row_count), 2)
    residuals = filled - trend_basis @ np.linalg.lstsq(trend_basis, filled)[0]
    residuals = residuals[:, residuals.std(axis=0) > 1e-9 * np.abs(filled).max(axis=0)]
    if not residuals.size:
        return np.zeros(row_count)
    fft_length = fft.next_fast_len(2 * row_count)
    power_spectrum = np.abs(fft.rfft(residuals, fft_length, axis=0)) ** 2
    autocovariance = fft.irfft(power_spectrum, fft_length, axis=0)[:row_count]
    return (autocovariance / autocovariance[0]).mean(axis=1)


def _sample_training_values(dataset: Dataset) -> np.ndarray:
    """Return one item's training rows, or those of a few long items as end-aligned columns."""
    row_counts = dataset.count_rows_before(dataset.split.train)
    if dataset.item_count == 1:
        return dataset.values[: row_counts[0]]
    items = np.flatnonzero(row_counts >= row_counts.max() / 2)
    items = items[:: -(-len(items) // _SAMPLE_SERIES_COUNT)]
    sample = np.full((row_counts.max(), len(items)), np.nan)
    for column, item in zip(sample.T, items, strict=True):
        offset, row_count = dataset.row_offsets[item], row_counts[item]
        column[len(column) - row_count :] = dataset.values[offset : offset + row_count, 0]
    return sample


def _list_calendar_periods(frequency: str) -> list[int]:
    """Return the default period, then the steps per hour and per minute. Integers have none."""
    if not frequency:
        return []
    step_seconds = get_step_seconds(frequency)
    return [
        get_seasonal_period(frequency),
        *(round(seconds / step_seconds) for seconds in (3600, 60) if seconds > step_seconds),
    ]


def infer_period(dataset: Dataset) -> int:
    """Infer the number of steps per seasonal cycle from a dataset's training rows.

    Returns:
        The calendar period of its frequency (1 for an integer index), unless the autocorrelation
        there is at most 0.3 and peaks above 0.6 at a lag that is not a multiple of it. If the
        calendar period exceeds the training rows, an hour, a minute or one step replaces it.
    """
    train_values = _sample_training_values(dataset)
    row_count, candidates = len(train_values), _list_calendar_periods(dataset.frequency)
    period = next((candidate for candidate in candidates if candidate <= row_count), 1)
    if row_count < 48:
        return period
    autocorrelation = _compute_autocorrelation(train_values)
    # Search only the lags that repeat at least six times in the sample.
    searched = autocorrelation[: len(autocorrelation) // 6]
    has_calendar_cycle = 1 < period < len(autocorrelation) and autocorrelation[period] > 0.3
    if has_calendar_cycle or not (searched < 0).any():
        return period
    first_negative_lag = int((searched < 0).argmax())
    peak_lag = first_negative_lag + int(searched[first_negative_lag:].argmax())
    is_different_cycle = period == 1 or peak_lag % period != 0
    return peak_lag if searched[peak_lag] > 0.6 and is_different_cycle else period
