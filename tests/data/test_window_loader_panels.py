"""The scaler and the loader on ragged panels, against references that loop over each value."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from bench.data.scaler import Scaler
from bench.data.synthetic import generate_panel
from bench.data.window_loader import Windows
from tests.panels import (
    generate_ragged_panel,
    get_first_position,
    make_loader,
    split_by_item,
)

LOOKBACK, HORIZON = 12, 5


@pytest.fixture(
    scope="module",
    params=[
        (0, 1, "hourly", "calendar"),
        (1, 2, "closed", "calendar"),
        (2, 3, "integer", "calendar"),
        (3, 1, "integer", "end"),
        (5, 2, "hourly", "end"),
    ],
    ids=str,
)
def dataset(request):
    *arguments, alignment = request.param
    return generate_ragged_panel(*arguments, alignment=alignment)


def count_training_rows(dataset, item):
    return max(dataset.split.train - get_first_position(dataset, item), 0)


def compute_moments(values):
    values = values[~np.isnan(values)]
    if len(values) == 0:
        return 0, 1
    return values.mean(), values.std() or abs(values.mean()) or 1


def count_reference_warmup_rows(dataset):
    """Return (N, C): 0 for a series with 8 training values, otherwise the rows of its warm-up."""
    items = split_by_item(dataset, ~np.isnan(dataset.values))
    counts = np.array([x[: count_training_rows(dataset, i)].sum(0) for i, x in enumerate(items)])
    value_count = int(np.clip(np.median(counts[counts > 0]) // 2, 8, 16))
    rows = np.zeros_like(counts)
    for item, channel in zip(*np.nonzero(counts < 8), strict=True):
        value_rows = np.flatnonzero(items[item][:, channel])
        is_complete = len(value_rows) >= value_count
        rows[item, channel] = 1 + (value_rows[value_count - 1] if is_complete else len(items[item]))
    return rows


def get_filled_value(series, row, moments):
    """Return the last value up to `row`, standardized; 0 if there is none."""
    earlier = [value for value in series[: max(row + 1, 0)] if not np.isnan(value)]
    return (earlier[-1] - moments[0]) / moments[1] if earlier else 0


def encode_covariates(values, row, moments):
    """Encode `values` (rows, 2), a number and a category, at `row`."""
    shifted_code = get_filled_value(np.nan_to_num(values[:, 1], nan=-1), row, (-1, 1))
    return [get_filled_value(values[:, 0], row, moments), *(np.arange(1, 4) == shifted_code)]


def list_reference_windows(dataset, split_name):
    warmup_rows, (start, end) = (
        count_reference_warmup_rows(dataset),
        dataset.split.get_bounds(split_name),
    )
    windows = []
    for origin in range(start, end - HORIZON + 1):
        for item, values in enumerate(split_by_item(dataset, ~np.isnan(dataset.values))):
            row = origin - get_first_position(dataset, item)
            has_started = values[: max(row, 0)].any(0) & (row >= warmup_rows[item])
            if has_started.any() and values[row : row + HORIZON].any():
                windows.append((origin, item))
    return windows


def list_windows(loader, split_name, max_count=None):
    return loader.list_windows(loader.get_origins(split_name), max_count)


def to_pairs(windows):
    return list(zip(windows.origins.tolist(), windows.items.tolist(), strict=True))


def test_scaler_uses_training_rows_or_warmup_rows(dataset):
    warmup_rows = count_reference_warmup_rows(dataset)
    expected = [
        compute_moments(series[: warmup_rows[item, channel] or count_training_rows(dataset, item)])
        for item, values in enumerate(split_by_item(dataset, dataset.values))
        for channel, series in enumerate(values.T)
    ]
    scaler = Scaler.fit(dataset)
    np.testing.assert_allclose(np.column_stack([scaler.mean, scaler.std]), expected)


@pytest.mark.parametrize("split_name", ["validation", "test"])
def test_windows_are_those_with_a_history_and_a_target(dataset, split_name):
    loader, expected = make_loader(dataset), list_reference_windows(dataset, split_name)
    assert to_pairs(list_windows(loader, split_name)) == expected
    sample = to_pairs(list_windows(loader, split_name, max_count=len(expected) // 2))
    assert sample == sorted(set(sample) & set(expected))
    assert len(expected) // 4 <= len(sample) <= len(expected) // 2


def test_values_and_masks_match_reference(dataset):
    loader, warmup_rows = make_loader(dataset), count_reference_warmup_rows(dataset)
    windows = Windows(*torch.tensor(list_reference_windows(dataset, "validation")).T)
    batch, target = loader.gather_batch(windows)
    values, observed = target.with_past(batch)
    items, channels = split_by_item(dataset, dataset.values), range(dataset.channel_count)
    for (index, (origin, item)), channel in product(enumerate(to_pairs(windows)), channels):
        series, series_index = items[item][:, channel], item * len(channels) + channel
        origin_row = origin - get_first_position(dataset, item)
        moments = loader.scaler.mean[series_index], loader.scaler.std[series_index]
        rows = range(origin_row - LOOKBACK, origin_row + HORIZON)
        expected_values = [get_filled_value(series, row, moments) for row in rows]
        expected_mask = np.array([0 <= r < len(series) and ~np.isnan(series[r]) for r in rows])
        expected_mask[LOOKBACK:] &= ~np.isnan(series[:origin_row]).all()
        expected_zero = -moments[0] / moments[1]
        if origin_row < warmup_rows[item, channel]:
            expected_values = expected_mask = expected_zero = 0
        np.testing.assert_allclose(values[index, :, channel], expected_values, atol=1e-5)
        np.testing.assert_equal(observed[index, :, channel].numpy(), expected_mask)
        assert batch.zero[index, 0, channel] == pytest.approx(expected_zero, rel=1e-6)
        assert batch.series[index, channel] == series_index


def test_covariate_features_match_reference(dataset):
    loader, warmup_rows = make_loader(dataset), count_reference_warmup_rows(dataset)
    windows = list_windows(loader, "test", max_count=30)
    features = loader.gather_batch(windows)[0].covariates
    assert features.shape[1:] == (LOOKBACK + HORIZON, dataset.channel_count, loader.task.covariates)
    known, past, static = (group.values for group in dataset.covariate_groups)
    for index, (origin, item) in enumerate(to_pairs(windows)):
        origin_row = origin - get_first_position(dataset, item)
        row_count = max(count_training_rows(dataset, item), warmup_rows[item].min())
        for step, channel in product(range(LOOKBACK + HORIZON), range(dataset.channel_count)):
            expected = []
            for array, delay in ((known, 0), (past, HORIZON)):
                values = split_by_item(dataset, array)[item][:, channel % array.shape[1]]
                moments = compute_moments(values[:row_count, 0])
                expected += encode_covariates(values, origin_row - LOOKBACK + step - delay, moments)
            values = static[item, channel % static.shape[1]][None]
            expected += encode_covariates(values, 0, compute_moments(static[..., 0].ravel()))
            assert np.allclose(features[index, step, channel].numpy(), expected, atol=1e-5)


def test_calendar_and_phase_follow_each_item_own_timestamps(dataset):
    loader = make_loader(dataset)
    windows = list_windows(loader, "test")
    batch, _ = loader.gather_batch(windows)
    first_phase = {"hourly": 18_687 * 24, "closed": 0, "integer": 7}
    index_type = (
        "hourly"
        if dataset.frequency
        else "integer"
        if dataset.timestamps.dtype == int
        else "closed"
    )
    for index, (origin, item) in enumerate(to_pairs(windows)):
        position = dataset.starts[item] + origin - get_first_position(dataset, item)
        positions = np.arange(position - LOOKBACK, position + HORIZON)
        assert batch.phase[index].tolist() == (first_phase[index_type] + positions).tolist()
        is_indexed = positions < len(dataset.timestamps)
        timestamps = dataset.timestamps[positions[is_indexed]]
        expected = 0 if index_type == "integer" else timestamps.hour / 23 - 0.5
        np.testing.assert_allclose(batch.calendar[index, is_indexed, 0], expected, atol=1e-6)


def test_channel_subset_equals_slice_of_whole_batch(dataset):
    loader, channels = make_loader(dataset), torch.tensor([dataset.channel_count - 1])
    windows = list_windows(loader, "validation")
    batch, target = loader.gather_batch(windows)
    subset, subset_target = loader.gather_batch(windows, channels)
    for actual, expected in zip(
        subset_target.with_past(subset), target.with_past(batch), strict=True
    ):
        assert torch.equal(actual, expected[..., channels])
    assert torch.equal(subset.covariates, batch.covariates[:, :, channels])


@pytest.mark.parametrize("alignment", ["calendar", "end"])
def test_single_item_that_starts_late_keeps_its_calendar(alignment):
    dataset = replace(generate_panel([(7, 100)]), alignment=alignment)
    origins = torch.tensor([get_first_position(dataset, 0) + 50])
    batch, _ = make_loader(dataset).gather_batch(Windows(origins, torch.tensor([0])))
    assert batch.phase[0, LOOKBACK] % 24 == (7 + 50) % 24


def test_series_shorter_than_its_warmup_is_visible_after_its_last_value():
    dataset = generate_panel([(0, 100), (96, 4)]).append_future_rows(HORIZON)
    batch, _ = make_loader(dataset).gather_batch(Windows(torch.tensor([100]), torch.tensor([1])))
    assert batch.observed.flatten().tolist() == [0] * 8 + [1] * 4
    assert batch.past[0, -4:].std(correction=0) == pytest.approx(1)
