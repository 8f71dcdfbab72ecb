"""Real processes: killed, interrupted, doubled, and on a cluster."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import bench
from bench.execution.runner import ExecutionOptions, run_tracked
from bench.suites.planner import make_plan
from bench.suites.request import Request
from bench.tracking.store import Store

SUITE = """
name: small
models: [naive, dlinear, fits]
datasets: [generated]
horizons: [12]
seeds: [0, 1]
trials: 3
set: {train.epochs: 2, train.steps_per_epoch: 30}
"""
RUN_ARGUMENTS = ("run", "--suite", "small.yaml", "--threads", 1, "--device", "cpu")
SCORE_COLUMNS = ["model", "seed", "status", "mse", "crps", "val_loss", "settings"]

# Its first fit outside the test's own process kills the worker.
CRASHING_MODEL = """
import os, signal
from pathlib import Path
import torch, bench

class Crashing(bench.PointForecaster):
    def __init__(self, config, task):
        super().__init__(config, task)
        self.layer = torch.nn.Linear(task.lookback, task.horizon)

    def forward(self, past):
        if os.getpid() != {test_pid} and not Path({marker!r}).exists():
            Path({marker!r}).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return self.layer(past.mT).mT
"""


@pytest.fixture
def run_reference(tmp_path_factory, empty_store, monkeypatch, inline_workers):
    """Runs the suite in another directory, in this process, and returns its scores."""

    def run_suite(directory, **options):
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path_factory.mktemp("reference"))
            shutil.copytree(empty_store, "mlruns")
            return bench.run(directory / "small.yaml", **options)[SCORE_COLUMNS]

    return run_suite


def assert_store_is_complete(expected):
    assert bench.results("small")[SCORE_COLUMNS].equals(expected)
    store = Store()
    runs = list(store.search_runs([store.get_experiment("small")], ""))
    assert len({run.info.run_name for run in runs}) == len(runs) == 6 + 2 * 3
    assert {run.info.status for run in runs} == {"FINISHED"}


def test_run_resumes_after_sigint_and_sigkill(workspace, start_command, run_reference):
    Path("small.yaml").write_text(SUITE)
    for signal_number, cells in ((signal.SIGINT, 1), (signal.SIGKILL, 3)):
        process = start_command(*RUN_ARGUMENTS, "--jobs", 1)
        next(line for line in process.stderr if line.startswith("[") and int(line[1]) >= cells)
        workers = psutil.Process(process.pid).children(recursive=True)
        (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
        _, err = process.communicate(timeout=60)  # which waits for the workers too
        assert process.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[signal_number]
        assert "Traceback" not in err
        assert workers
    stored_run_ids = set(bench.results("small").run_id) - {""}
    assert 3 <= len(stored_run_ids) < 6
    assert stored_run_ids < set(bench.run("small.yaml").run_id)
    assert_store_is_complete(run_reference(workspace))


def test_concurrent_commands_share_a_new_store(tmp_path, monkeypatch, start_command, run_reference):
    monkeypatch.chdir(tmp_path)
    Path("small.yaml").write_text(SUITE)
    processes = [start_command(*RUN_ARGUMENTS, "--jobs", 1) for _ in range(2)]
    errors = [process.communicate(timeout=180)[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], errors
    assert sum(": mse" in line for line in "".join(errors).splitlines()) == 6
    assert_store_is_complete(run_reference(tmp_path))


def write_crashing_model(directory):
    Path(directory, "crashing.py").write_text(
        CRASHING_MODEL.format(test_pid=os.getpid(), marker=str(directory / "died"))
    )
    Path(directory, "small.yaml").write_text(SUITE)
    return f"{directory / 'crashing.py'}:Crashing"


def test_killed_worker_fails_only_its_cell(workspace):
    table = bench.run(
        "small.yaml", models=[write_crashing_model(workspace), "naive"], trials=0, jobs=2
    )
    assert sorted(table.status) == ["failed", "finished", "finished", "finished"]
    assert "worker process was killed" in table.reason.max()
    assert set(table.jobs.dropna()) == {2}


def test_trial_of_a_killed_worker_is_retried(workspace):
    bench.run("small.yaml", models=write_crashing_model(workspace), trials=1, seeds=0, threads=1)
    assert Path("died").exists()
    assert bench.results("small").status.tolist() == ["finished"]


@pytest.fixture
def start_cluster(free_port, tmp_path_factory):
    """Starts a Dask scheduler and workers on loopback; returns its address and the processes."""
    pytest.importorskip("distributed", reason="needs the cluster extra")
    address, processes = f"tcp://127.0.0.1:{free_port}", []
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny"]
    environment = os.environ | {"PYTHONPATH": str(Path(bench.__file__).parents[1])}

    def start_processes(worker_count):
        for arguments in (["scheduler", "--port", str(free_port)], *[worker] * worker_count):
            command = [sys.executable, "-m", "dask", *arguments, *loopback]
            directory = tmp_path_factory.mktemp("node")
            processes.append(subprocess.Popen(command, cwd=directory, env=environment))
        while not psutil.Process(processes[0].pid).net_connections():
            time.sleep(0.1)
        return address, processes

    yield start_processes
    for process in processes:
        process.kill()
        process.wait()


def test_cluster_reproduces_local_scores_after_a_worker_is_killed(
    workspace, start_cluster, run_reference
):
    hours = [f"2024-01-{day:02} {h:02}:00,{h + day % 3}" for day in range(1, 29) for h in range(24)]
    Path("load.csv").write_text("\n".join(["time,load", *hours]))
    options = {
        "models": [write_crashing_model(workspace), "dlinear"],
        "data": workspace / "load.csv",
    }
    expected, plan = (
        run_reference(workspace, **options),
        make_plan(Request("small.yaml", **options)),
    )
    Path("load.csv").unlink(), Path("crashing.py").unlink()  # so the workers cannot read them

    address, processes = start_cluster(worker_count=2)
    table = run_tracked(plan, ExecutionOptions(device="cpu", scheduler=address))
    assert sorted(process.poll() or 0 for process in processes) == [-9, 0, 0]
    assert table[SCORE_COLUMNS].equals(expected)


def test_lost_scheduler_gives_one_message_and_keeps_finished_cells(
    workspace, start_cluster, start_command
):
    Path("small.yaml").write_text(SUITE)
    address, processes = start_cluster(worker_count=1)
    command = start_command(*RUN_ARGUMENTS, "--scheduler", address)
    next(line for line in command.stderr if line.startswith("["))
    processes[0].kill()
    error_output = command.stderr.read()
    assert command.wait() == 2
    (message,) = [line for line in error_output.splitlines() if not line.startswith("[")]
    assert "Dask scheduler" in message
    assert set(bench.results("small").status) == {"finished", "missing"}
