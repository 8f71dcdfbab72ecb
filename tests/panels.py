"""Seeded ragged panels, and plain accessors for reference implementations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from bench.data.dataset import Split
from bench.data.synthetic import generate_panel
from bench.data.window_loader import WindowLoader, Windows, make_task
from bench.evaluation.forecast_stream import iter_forecasts
from bench.evaluation.quantiles import compute_quantiles
from bench.model_loading.resolver import resolve_model
from bench.model_loading.settings import build_model, make_default_settings
from bench.training.loop import fit_model
from models.panel import Covariates

CATEGORY_LABELS = ("a", "b", "c")
POSITION_COUNT = 120
SPLIT = Split(70, 95, POSITION_COUNT)
# They start in every split. The last two have too few rows for a warm-up.
EDGE_CASE_SPANS = [(0, 120), (66, 54), (75, 40), (97, 23), (60, 30), (5, 3), (110, 1)]


def make_time_index(index_type):
    """Return the `timestamps` and `frequency` fields for `POSITION_COUNT` positions."""
    hours = pd.date_range("2021-03-01", periods=4 * POSITION_COUNT, freq="h")
    timestamps, frequency = {
        "hourly": (hours, "h"),
        "closed": (hours[(hours.hour >= 9) & (hours.hour < 17)], ""),
        "integer": (pd.Index(np.arange(POSITION_COUNT) * 5 + 35), ""),
    }[index_type]
    return {"timestamps": timestamps[:POSITION_COUNT], "frequency": frequency}


def generate_covariates(prefix, row_count, width, generator):
    """Generate a numeric and a categorical covariate, with 10% missing values."""
    shape = (row_count, width)
    values = np.stack([generator.normal(3, 2, shape), generator.integers(0, 3, shape)], axis=2)
    values[generator.random(values.shape) < 0.1] = np.nan
    names = (f"{prefix}_number", f"{prefix}_category")
    return Covariates(names, values, {names[1]: CATEGORY_LABELS})


def generate_ragged_panel(seed=0, channel_count=1, index_type="hourly", spans=None, **fields):
    """Generate items with gaps and all covariate kinds. One of several channels starts late."""
    generator = np.random.default_rng(seed)
    if spans is None:
        starts = generator.integers(0, 60, 5)
        lengths = generator.integers(1, POSITION_COUNT - starts + 1)
        spans = [*EDGE_CASE_SPANS, *zip(starts, lengths, strict=True)]
    dataset = generate_panel(spans, channel_count, seed)
    values, row_count = dataset.values, len(dataset.values)
    values[generator.random(values.shape) < 0.1] = np.nan
    if channel_count > 1:
        values[: SPLIT.train - 3, -1] = np.nan
    width = channel_count if seed % 2 else 1
    return replace(
        dataset,
        **make_time_index(index_type),
        period=8,
        split=SPLIT,
        known_covariates=generate_covariates("known", row_count, width, generator),
        past_covariates=generate_covariates("past", row_count, 1, generator),
        static_covariates=generate_covariates("static", len(spans), width, generator),
        **fields,
    )


def split_by_item(dataset, array):
    return np.split(array, np.cumsum(dataset.lengths)[:-1])


def get_first_position(dataset, item):
    if dataset.alignment == "calendar":
        return dataset.starts[item]
    return max(dataset.lengths) - dataset.lengths[item]


def get_row_positions(dataset):
    """Return the position of every row, (R,)."""
    items = enumerate(dataset.lengths)
    return np.concatenate([get_first_position(dataset, i) + np.arange(n) for i, n in items])


def make_loader(dataset, lookback=12, horizon=5):
    return WindowLoader(dataset, make_task(dataset, lookback, horizon))


def gather_table_batch(loader, origins, channels=None):
    """Gather the windows at `origins`, a list or a tensor, of a dataset with one item."""
    origins = torch.as_tensor(origins)
    return loader.gather_batch(Windows(origins, torch.zeros_like(origins)), channels)


def fit_smoke_model(model, dataset, lookback=24, horizon=5, overrides=None):
    """Fit a model, given by name or class, at the smoke budget. Return it with its loader."""
    model_class, task = resolve_model(model).load_class(), make_task(dataset, lookback, horizon)
    task = task if model_class.supports_covariates else replace(task, covariates=0)
    settings = make_default_settings(model_class, task, "smoke", overrides)
    model = build_model(model_class, settings.config, task, 0)
    loader = WindowLoader(dataset, task, history=model.history)
    fit_model(model, loader, settings.recipe, 0)
    return model, loader


NOISE_LEVELS = np.array([0.1, 0.4, 2.0])


def generate_heteroscedastic_panel(item_count=90):
    """Generate a daily cycle plus noise, whose std cycles through `NOISE_LEVELS` by item."""
    generator = np.random.default_rng(0)
    starts, ends = generator.integers(0, 250, item_count), generator.integers(380, 420, item_count)
    dataset = generate_panel(np.column_stack([starts, ends - starts]))
    stds, shifts = NOISE_LEVELS[np.arange(item_count) % 3], generator.integers(0, 24, item_count)
    cycle = np.sin((get_row_positions(dataset) + dataset.repeat_by_item(shifts)) * np.pi / 12)
    noise = dataset.repeat_by_item(stds) * generator.normal(size=len(cycle))
    return replace(dataset, values=(20 + cycle + noise)[:, None])


def compute_coverage_by_noise_level(model, loader):
    """Return the test coverage of the 90% interval for each of `NOISE_LEVELS`."""
    counts = np.zeros((2, len(NOISE_LEVELS)))
    for result in iter_forecasts(model, loader, loader.list_windows(loader.get_origins("test", 5))):
        lower, upper = compute_quantiles(result.forecast, [0.05, 0.95]).unbind(1)
        values, observed = result.target.values, result.target.observed
        for row, mask in zip(
            counts, (observed * (lower <= values) * (values <= upper), observed), strict=True
        ):
            np.add.at(row, result.windows.items.numpy() % 3, mask.sum((1, 2)).numpy())
    return counts[0] / counts[1]


def get_tensor_attributes(instance):
    tensors = {name: value for name, value in vars(instance).items() if torch.is_tensor(value)}
    assert tensors
    return tensors
