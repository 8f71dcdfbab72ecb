"""GPU start-up and assignment. The tests that need a GPU use new worker processes, as users do."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

import bench
from bench.evaluation.memory import MemoryMeter
from bench.model_loading.resolver import list_default_models

requires_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

# Prints the GPU that a worker on a node with two of them would use, then waits.
WORKER = """
from bench.execution.gpu_assignment import claim_gpu_index
print(claim_gpu_index(2), claim_gpu_index(2), flush=True)
input()
"""


def test_memory_meter_initializes_cuda_before_resetting_its_peak(monkeypatch):
    calls = []
    monkeypatch.setattr(torch.cuda, "init", lambda: calls.append("init"))
    monkeypatch.setattr(torch.cuda, "reset_peak_memory_stats", calls.append)
    MemoryMeter(torch.device("cuda:0"))
    assert calls == ["init", torch.device("cuda:0")]


def test_workers_of_one_node_take_different_gpus(tmp_path):
    processes = []

    def start_worker():
        process = subprocess.Popen(
            [sys.executable, "-c", WORKER], env=os.environ | {"TMPDIR": str(tmp_path)},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
        )  # fmt: skip
        processes.append(process)
        return process.stdout.readline().split()

    try:
        assert [start_worker() for _ in range(3)] == [["0", "0"], ["1", "1"], ["0", "0"]]
        processes[0].kill()
        processes[0].wait()
        assert start_worker() == ["0", "0"]  # rank 3 would take GPU 1
    finally:
        for process in processes:
            process.kill()
            process.communicate()


@requires_gpu
@pytest.mark.parametrize("name", list_default_models())
def test_search_and_calibration_run_on_the_default_device(name, workspace):
    table = bench.run("quick", models=name, budget="smoke", trials=2, calibrated=True)
    assert table.status.tolist() == ["finished", "finished"], table.reason.tolist()
    assert table.device.str.startswith("cuda:").all()
    assert (table.gpu_memory_mb > 0).all()
    assert table.flops.notna().all(), table.uncounted_ops.tolist()


@requires_gpu
def test_gpu_scores_repeat_and_the_checkpoint_loads_on_the_cpu(workspace):
    from bench.execution.runner import ExecutionOptions, run_untracked
    from bench.suites.planner import make_plan
    from bench.suites.request import Request

    options = {"models": ["decocast", "decovae"], "budget": "smoke", "trials": 2}
    tracked = bench.run("quick", **options)
    repeated = run_untracked(make_plan(Request("quick", **options)), ExecutionOptions())
    assert tracked.crps.tolist() == repeated.crps.tolist()
    assert next(bench.load(tracked.run_id[0]).checkpoint.model.parameters()).is_cpu


@requires_gpu
@pytest.mark.parametrize("has_covariates", [False, True])
def test_every_model_runs_on_a_panel_on_the_default_device(has_covariates, workspace):
    generator, items = np.random.default_rng(0), []
    for index in range(12):
        times = pd.date_range("2024-01-01", periods=60 + 20 * index, freq="D")
        values = 10 + np.sin(np.arange(len(times))) + generator.normal(size=len(times))
        columns = {"item": f"item {index}", "time": times, "sales": values}
        covariates = {"day": times.day_name(), "visits": values + 1, "size": index % 3}
        items.append(pd.DataFrame(columns | covariates if has_covariates else columns))
    roles = {"covariates": "day", "past_covariates": "visits", "static": "size"}
    options = {"horizons": 7, "budget": "smoke", "calibrated": True}
    table = bench.run(data=pd.concat(items), **options | (roles if has_covariates else {}))
    assert set(table.status) == {"finished"}, set(table.reason)
    assert table.device.str.startswith("cuda:").all()
