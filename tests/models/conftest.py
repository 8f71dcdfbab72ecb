import numpy as np
import pandas as pd
import pytest
import torch
from scipy import signal

from bench.data.synthetic import generate_dataset
from bench.data.window_loader import WindowLoader
from models.batch import Task
from models.history import History
from models.panel import Panel
from tests.panels import gather_table_batch


@pytest.fixture(autouse=True)
def torch_seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def task():
    return Task(lookback=48, horizon=12, channels=3, series=3, period=24)


@pytest.fixture
def batch(task):
    loader = WindowLoader(generate_dataset(400, 3), task)
    return gather_table_batch(loader, loader.get_origins("train")[[0, 50]])[0]


@pytest.fixture(scope="session")
def autoregression_factory():
    def generate_autoregression(decay, shape, seed=0):
        """Generate a unit-variance AR(1) process along the first axis."""
        shocks = np.random.default_rng(seed).normal(size=(shape[0] + 500, *shape[1:]))
        return signal.lfilter([np.sqrt(1 - decay**2)], [1, -decay], shocks, axis=0)[500:]

    return generate_autoregression


@pytest.fixture(scope="session")
def history_factory():
    def make_history(*items, horizon=0, **panel_fields):
        """Make a history of items (T,) or (T, C), each followed by `horizon` rows of NaN."""
        arrays = [np.array(item, float).reshape(len(item), -1) for item in items]
        lengths = np.array(list(map(len, arrays)))
        future = np.full((horizon, arrays[0].shape[1]), np.nan)
        panel = Panel(
            values=np.concatenate([rows for array in arrays for rows in (array, future)]),
            columns=(),
            frequency="",
            period=1,
            item_spans=np.column_stack([0 * lengths, lengths + horizon]),
            **{"timestamps": pd.RangeIndex(lengths.max() + horizon), **panel_fields},
        )
        return History(panel, np.arange(len(arrays)), lengths, horizon)

    return make_history
