from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from bench.data.scaler import Scaler
from bench.data.synthetic import generate_dataset
from bench.data.window_loader import WindowLoader, make_task
from bench.evaluation.forecast_stream import restore_units
from tests.panels import gather_table_batch

RAMP_VALUES = np.arange(100.0)[:, None] + [0, 1000]


def make_loader(values=RAMP_VALUES, **overrides):
    dataset = replace(generate_dataset(100, 2), values=values, **overrides)
    return WindowLoader(dataset, make_task(dataset, 10, 5))


def test_window_belongs_to_split_that_contains_its_targets():
    loader = make_loader()
    origin_ranges = {
        split_name: loader.get_origins(split_name)[[0, -1]].tolist()
        for split_name in ("train", "validation", "test")
    }
    assert origin_ranges == {"train": [10, 65], "validation": [70, 75], "test": [80, 95]}
    assert loader.get_origins("test", 7).tolist() == [80, 87, 94]


@pytest.mark.parametrize("series", [None, torch.tensor([1])])
def test_batch_contains_lookback_and_horizon_rows_of_each_origin(series):
    loader = make_loader()
    batch, target = gather_table_batch(loader, [80, 10], series)
    row_indices = (target.with_past(batch)[0] - batch.zero)[..., -1] * loader.scaler.std[1] - 1000
    np.testing.assert_allclose(row_indices, [range(70, 85), range(15)], atol=1e-3)
    assert (batch.phase[0] % 24).tolist() == [row % 24 for row in range(70, 85)]
    assert batch.calendar[1, :, 0].tolist() == pytest.approx(np.arange(15) / 23 - 0.5)


def test_default_scaler_is_fitted_on_training_rows_only():
    scaler = make_loader().scaler
    assert scaler.mean.tolist() == [34.5, 1034.5]
    assert scaler.std == pytest.approx(((70**2 - 1) / 12) ** 0.5)


@pytest.mark.parametrize("constant", [0.0, 0.1, 1e12])
def test_constant_series_standardizes_to_zero(constant):
    batch, _ = gather_table_batch(make_loader(np.full((100, 2), constant)), [50])
    assert batch.past.abs().max() < 1e-9


def test_missing_values_are_masked_and_forward_filled():
    values = RAMP_VALUES.copy()
    values[18:22, 0] = np.nan
    loader = make_loader(values)
    batch, target = gather_table_batch(loader, [20])
    filled_values, observed_mask = target.with_past(batch)
    unscaled_values = restore_units(filled_values, loader, batch.series)[0]
    assert unscaled_values[7:13, 0] == pytest.approx([17] * 5 + [22])
    assert observed_mask[0, 7:13].T.tolist() == [[1, 0, 0, 0, 0, 1], [1] * 6]


def test_series_without_training_values_is_scaled_by_unscored_warmup_values():
    values = RAMP_VALUES.copy()
    values[:75, 1] = np.nan
    loader = make_loader(values)
    assert loader.scaler.mean[1] == values[75:91, 1].mean()
    _, target = gather_table_batch(loader, [90, 91])
    assert target.observed[..., 1].tolist() == [[0] * 5, [1] * 5]
    values[91:] = 1e9
    assert Scaler.fit(replace(loader.dataset, values=values)).std[1] == loader.scaler.std[1]


def test_series_with_different_end_times_have_separate_phases():
    table_loader = make_loader()
    timestamps = pd.date_range("2020-01-01", periods=105, freq="h")
    spans = np.array([[0, 100], [5, 100]])
    loader = make_loader(
        RAMP_VALUES.T.reshape(-1, 1), item_spans=spans, timestamps=timestamps, alignment="end"
    )
    batch, target = loader.gather_batch(loader.list_windows(torch.tensor([24, 48])))
    assert (batch.phase[:, 10] % 24).tolist() == [0, 5, 0, 5]
    _, expected_target = gather_table_batch(table_loader, [24, 48])
    assert torch.equal(target.values.view(2, 2, 5).mT, expected_target.values)
