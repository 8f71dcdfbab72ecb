"""Code shared by the peer scripts. Each runs in a separate process and Python environment."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.utils.data import DataLoader, Subset, TensorDataset

LOOKBACK, CHANNEL_COUNT, BATCH_SIZE, LEARNING_RATE = 96, 7, 32, 1e-3
TRAIN_ROWS, VALIDATION_ROWS = 8640, 2880
WARMUP_STEPS = 5


def initialize_case() -> SimpleNamespace:
    """Parse the case from the JSON argument, and set torch's thread count and seed."""
    case = SimpleNamespace(**json.loads(sys.argv[1]))
    torch.set_num_threads(case.threads)
    torch.manual_seed(0)
    return case


def register_probts_packages(checkout: str) -> None:
    """Skip ProbTS's `__init__` files, which import the dependencies of every foundation model."""
    package = "probts.model.forecaster"
    subpackages = (f"{package}.point_forecaster", f"{package}.prob_forecaster")
    for name in ("probts", "probts.model", package, *subpackages):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [f"{checkout}/{name.replace('.', '/')}"]


def read_standardized_data(case: SimpleNamespace) -> pd.DataFrame:
    """Return ETTh1's training and validation rows, standardized by the training rows."""
    frame = pd.read_csv(case.file, index_col=0, parse_dates=True)[: TRAIN_ROWS + VALIDATION_ROWS]
    return (frame - frame[:TRAIN_ROWS].mean()) / frame[:TRAIN_ROWS].std(ddof=0)


def make_data_loaders(case: SimpleNamespace) -> tuple[DataLoader, DataLoader]:
    """Return the training and validation loaders of (past, future) windows."""
    values = torch.tensor(read_standardized_data(case).to_numpy(), dtype=torch.float32)

    def make_window_dataset(rows: torch.Tensor) -> TensorDataset:
        windows = rows.unfold(0, LOOKBACK + case.horizon, 1).mT
        return TensorDataset(windows[:, :LOOKBACK], windows[:, LOOKBACK:])

    validation = Subset(make_window_dataset(values[TRAIN_ROWS - LOOKBACK :]), range(case.windows))
    train_loader = DataLoader(make_window_dataset(values[:TRAIN_ROWS]), BATCH_SIZE, shuffle=True)
    return train_loader, DataLoader(validation, 128)


def _repeat_epochs(loader: Iterable[Any]) -> Iterator[Any]:
    while True:
        yield from loader


def measure_training(
    model: torch.nn.Module, loader: Iterable[Any], compute_loss: Callable[..., Any], steps: int
) -> float:
    """Train with Adam for `steps` steps after the warmup, and return the seconds per step."""
    optimizer, step_end_times = torch.optim.Adam(model.parameters(), LEARNING_RATE), []
    model.train()
    for batch in islice(_repeat_epochs(loader), WARMUP_STEPS + steps):
        optimizer.zero_grad()
        compute_loss(batch).backward()
        optimizer.step()
        step_end_times.append(time.perf_counter())
    model.eval()
    return (step_end_times[-1] - step_end_times[WARMUP_STEPS - 1]) / steps


def measure_inference(
    loader: Iterable[Any], compute_errors: Callable[..., Any]
) -> dict[str, float]:
    """Return `window_seconds` and `mse`. `compute_errors` returns (batch, horizon, channels)."""
    start_time = time.perf_counter()
    with torch.no_grad():
        mse = np.concatenate([compute_errors(batch).square().mean((1, 2)) for batch in loader])
    seconds = time.perf_counter() - start_time
    return {"window_seconds": seconds / len(mse), "mse": float(mse.mean())}


def print_measurements(**measurements: float) -> None:
    """Print the measurements as one line of JSON, for the parent process."""
    print(json.dumps(measurements))
