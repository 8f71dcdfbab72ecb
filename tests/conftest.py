import gc
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import Future
from pathlib import Path

import pytest
import torch

from bench.data.download import list_data_directories
from bench.execution import runner
from bench.execution.runtime import Runtime

ROOT = Path(__file__).parents[1]
os.environ["BENCH_OFFLINE"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)
DATA_DIRECTORIES = [directory.resolve() for directory in list_data_directories()]
os.environ["BENCH_DATA_DIR"] = os.pathsep.join(map(str, DATA_DIRECTORIES))
torch.set_num_threads(1)


def pytest_sessionfinish():
    gc.unfreeze()  # an inline worker freezes all objects, which extension modules report as leaks


@pytest.fixture(scope="session")
def data_directory():
    """The directory in BENCH_DATA_DIR that has the catalogue's files."""
    for directory in DATA_DIRECTORIES:
        if (directory / "ETTh1.csv").exists():
            return directory
    pytest.skip("needs the real datasets: set BENCH_DATA_DIR")


class InlineWorkerPool:
    """Runs each job in the test's process, which is fast and lets a test patch it."""

    runtime = Runtime("cpu")

    def __init__(self, *options):
        pass

    def get_capacity(self):
        return 1

    def submit(self, job, *arguments):
        future = Future()
        future.set_result(job(*arguments, self.runtime))
        return future

    def start_workers(self):
        pass

    def close(self):
        pass


@pytest.fixture
def inline_workers(monkeypatch):
    monkeypatch.setattr(runner, "LocalWorkerPool", InlineWorkerPool)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from bench.tracking.store import Store

    directory = tmp_path_factory.mktemp("store")
    Store(f"sqlite:///{directory}/mlflow.db")
    return directory


@pytest.fixture
def workspace(tmp_path, monkeypatch, empty_store):
    """An empty working directory whose store already has its tables."""
    shutil.copytree(empty_store, tmp_path / "mlruns")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command in this process, and returns its status, output and error output."""
    from bench.cli.main import main

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, *capsys.readouterr()

    return run_command


@pytest.fixture
def start_command():
    """Starts `python -m bench` as a user would, in its own process group."""
    processes = []

    def start_process(*arguments, cwd=None, **variables):
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
        process = subprocess.Popen(
            [sys.executable, "-m", "bench", *map(str, arguments)],
            cwd=cwd, env=environment, text=True, start_new_session=True,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            # A shell's background job ignores Ctrl-C, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )  # fmt: skip
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        process.terminate()
        process.communicate()


@pytest.fixture
def free_port():
    import socket

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
