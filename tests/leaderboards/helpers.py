"""Small generated tables in the benchmarks' layouts."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from bench.data.leaderboards.loader import load_tasks


def make_fev_table(spans, frequency="D", columns=("target",), seed=0):
    """Make one item per (first timestamp, length) of `spans`, with ids in descending order."""
    generator = np.random.default_rng(seed)
    times = [pd.date_range(start, periods=length, freq=frequency) for start, length in spans]
    data = {
        "id": [f"item_{len(spans) - index}" for index in range(len(spans))],
        "timestamp": pa.array([index.as_unit("ms").to_numpy() for index in times]),
    }
    for name in columns:
        data[name] = [generator.gamma(2, 3, length).astype(np.float32) for _, length in spans]
    return pa.table(data)


def make_gift_eval_table(targets, frequency="D", starts=None, **columns):
    """Make one item per array of `targets`: (time,) or (variates, time)."""
    return pa.table(
        {
            "item_id": [str(index) for index in range(len(targets))],
            "start": np.array(starts or ["2020-01-01"] * len(targets), "datetime64[s]"),
            "freq": [frequency] * len(targets),
            **{
                name: [np.asarray(array, float).tolist() for array in arrays]
                for name, arrays in {"target": targets, **columns}.items()
            },
        }
    )


def write_task_file(directory, task, table):
    path = directory / task.local_path
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table, path)
    return path


def load_task(task):
    datasets, reasons = load_tasks([task])
    assert reasons == {}
    return datasets[task.name]
