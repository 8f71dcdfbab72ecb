"""Short runs and store queries that the tracking tests share."""

import hashlib
from pathlib import Path

import bench
from bench.tracking.store import Store

SHORT_TRAINING = {"train.epochs": 3, "train.steps_per_epoch": 3}
MODEL_SOURCE = """
import torch
from bench import PointForecaster

class Constant(PointForecaster):
    def __init__(self, config, task):
        super().__init__(config, task)
        self.bias = torch.nn.Parameter(torch.zeros(()))

    def forward(self, past):
        return torch.zeros_like(past[:, : self.task.horizon]) + self.bias + OFFSET
"""


def run_suite(suite="quick", settings=None, **options):
    options = {"models": "dlinear", "budget": "smoke", "trials": 2} | options
    return bench.run(suite, settings=SHORT_TRAINING | (settings or {}), **options)


def write_suite(name):
    Path(f"{name}.yaml").write_text("datasets: generated\nhorizons: 24")
    return f"{name}.yaml"


def write_model(path="constant.py", offset=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(MODEL_SOURCE.replace("OFFSET", str(offset)))
    return f"{path}:Constant"


def list_runs(suite="quick"):
    store = Store()
    return store.search_runs([store.get_experiment(suite)], "")


def snapshot_directory(directory):
    """Return each entry's modification time and content hash."""
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and hashlib.md5(path.read_bytes()).digest())
        for path in (directory, *directory.rglob("*"))
    }
