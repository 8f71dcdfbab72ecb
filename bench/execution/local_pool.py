"""Worker processes on this machine."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import loky
import psutil
import torch

from bench.errors import UserError
from bench.execution.jobs import initialize_worker
from bench.execution.runtime import Runtime

_MEMORY_BYTES_PER_JOB = 3 * 2**30
_MAX_DEFAULT_THREADS = 8  # the models are too small to use more


def _attach_to_parent(parent_pid: int) -> None:
    """Leave Ctrl-C to the parent process, and exit when it does, even after SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # keeps a model's prints out of the command's standard output
    initial_parent_pid = os.getppid()

    def exit_with_parent() -> None:
        while os.getppid() == initial_parent_pid and psutil.pid_exists(parent_pid):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _list_devices(device: str) -> list[str]:
    gpu_count = torch.cuda.device_count()
    if device.startswith("cuda") and int(device.partition(":")[2] or 0) >= gpu_count:
        raise UserError(f"--device {device} needs a GPU, and PyTorch finds {gpu_count}.")
    if device in ("auto", "cuda"):
        return [f"cuda:{index}" for index in range(gpu_count)] or ["cpu"]
    return [device]


class LocalWorkerPool:
    """One executor per worker, so that a killed process fails only its own job.

    Args:
        cell_count: The cells of the whole plan, so that a resumed run has the same defaults.
        jobs: The number of workers. None is one per core or GPU.
        threads: Threads per worker. None divides the cores among the workers.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Raises:
        UserError: `device` names a GPU that does not exist.
    """

    def __init__(self, cell_count: int, jobs: int | None, threads: int | None, device: str) -> None:
        self._devices, core_count = _list_devices(device), loky.cpu_count()
        max_jobs = len(self._devices)
        if "cpu" in self._devices:
            memory_limit = psutil.virtual_memory().total // _MEMORY_BYTES_PER_JOB
            max_jobs = min(core_count // (threads or 1), memory_limit)
        jobs = jobs or max(1, min(cell_count, max_jobs))
        threads = threads or max(1, min(core_count // jobs, _MAX_DEFAULT_THREADS))
        self.runtime = Runtime(self._devices[0], threads, jobs)
        self._executors: dict[int, loky.ProcessPoolExecutor] = {}
        self._last_futures: dict[int, Future] = {}

    def _get_executor(self, index: int) -> loky.ProcessPoolExecutor:
        last_future = self._last_futures.get(index)
        if last_future is not None and isinstance(last_future.exception(), loky.BrokenProcessPool):
            self._executors.pop(index).shutdown(kill_workers=True)
        if index not in self._executors:
            threads = str(self.runtime.threads)
            environment = {
                "OMP_NUM_THREADS": threads,
                "OPENBLAS_NUM_THREADS": threads,
                # By default loky restarts a worker, with a warning, once it grows by 300 MB.
                "LOKY_MAX_MEMORY_LEAK_SIZE": str(_MEMORY_BYTES_PER_JOB),
                "PYTHONSAFEPATH": "1",  # or a `models` package in the working directory wins
            }
            self._executors[index] = loky.ProcessPoolExecutor(
                1, initializer=_attach_to_parent, initargs=(os.getpid(),), env=environment
            )
        return self._executors[index]

    def _submit_to_worker(self, index: int, job: Callable[..., Any], *arguments: Any) -> Future:
        runtime = replace(self.runtime, device=self._devices[index % len(self._devices)])
        return self._get_executor(index).submit(job, *arguments, runtime)

    def get_capacity(self) -> int:
        return self.runtime.jobs

    def start_workers(self) -> None:
        for index in range(self.runtime.jobs):
            self._submit_to_worker(index, initialize_worker)

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future:
        busy = {index for index, future in self._last_futures.items() if not future.done()}
        index = min(set(range(self.runtime.jobs)) - busy)
        self._last_futures[index] = self._submit_to_worker(index, job, *arguments)
        return self._last_futures[index]

    def close(self) -> None:
        for executor in self._executors.values():
            executor.shutdown(kill_workers=True)
