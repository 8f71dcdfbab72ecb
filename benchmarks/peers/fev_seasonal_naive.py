"""Evaluate fev-bench's seasonal naive through the fev library. It runs in fev's environment.

The model is plain NumPy, which is faster than fev's own StatsForecast wrapper. Reads a JSON list of
`{"task": fields of fev.Task, "period": int}` from standard input, and prints the result as JSON.
"""

import json
import sys
import time
from statistics import NormalDist

import datasets
import fev
import numpy as np
import pandas as pd

CONTEXT_LENGTH = 1000


def forecast_series(values, period, task):
    if np.isnan(values).any():
        values = pd.Series(values).ffill().fillna(0).to_numpy()
    values, steps = values[-CONTEXT_LENGTH:], np.arange(task.horizon)
    rms = np.sqrt(np.mean(np.square(values[period:] - values[:-period], dtype=np.float64)))
    return values[-period:][steps % period], rms * np.sqrt(steps // period + 1)


def forecast_window(window, period, task):
    history, _ = window.get_input_data()
    predictions = {}
    for target in task.target_columns:
        series = history.data.table[target].to_numpy()
        mean, std = np.stack([forecast_series(values, period, task) for values in series], axis=1)
        columns = {
            str(level): mean + NormalDist().inv_cdf(level) * std for level in task.quantile_levels
        }
        predictions[target] = datasets.Dataset.from_dict({"predictions": mean, **columns})
    return datasets.DatasetDict(predictions)


def main():
    entries, scores = json.load(sys.stdin), {}
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    for entry in entries:
        task = fev.Task(**entry["task"])
        windows = task.iter_windows(num_proc=1)
        predictions = [forecast_window(window, entry["period"], task) for window in windows]
        scores[task.task_name] = task.evaluation_summary(predictions, "seasonal_naive")["SQL"]
    duration = time.perf_counter() - wall_start, time.process_time() - cpu_start
    json.dump({"duration": duration, "scores": scores}, sys.stdout)


if __name__ == "__main__":
    main()
