"""Prepare a worker process for a job, and describe its hardware and software."""

import gc
import importlib
import os
import platform
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import torch
from tqdm import tqdm

from bench.evaluation.memory import configure_allocator
from bench.execution.gpu_assignment import claim_gpu_index
from models.hub import configure_hub_environment

_RECORDED_LIBRARIES = (
    "decobench", "torch", "numpy", "scipy", "pandas", "pydantic", "optuna", "mlflow", "fvcore",
)  # fmt: skip
# Jobs share PyTorch's global generator, so a multithreaded Dask worker runs one at a time.
_JOB_LOCK = threading.Lock()


@dataclass(frozen=True)
class Runtime:
    """The resources of one worker.

    Attributes:
        device: `cpu`, `cuda:N`, or `auto` or `cuda` to let the worker choose its GPU.
        threads: PyTorch's thread count.
        jobs: The number of workers on the machine; 0 on a cluster, where it is unknown.
    """

    device: str = "auto"
    threads: int = 1
    jobs: int = 1

    def get_torch_device(self) -> torch.device:
        """Resolve `device` in the worker's process. A GPU always has an index."""
        if self.device == "auto" and not torch.cuda.is_available():
            return torch.device("cpu")
        if self.device in ("auto", "cuda"):
            return torch.device("cuda", claim_gpu_index(torch.cuda.device_count()))
        return torch.device(self.device)

    @contextmanager
    def activate(self) -> Iterator[torch.device]:
        """Configure this process for one job, and yield its device."""
        with _JOB_LOCK:
            torch.set_num_threads(self.threads)
            _initialize_process()
            device = self.get_torch_device()
            if device.type == "cuda":
                os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
                torch.use_deterministic_algorithms(True, warn_only=True)
                torch.cuda.set_device(device)
            _warm_up_device(device)
            yield device


@cache
def _initialize_process() -> None:
    """Do the one-time setup, so that no cell's time or memory includes it."""
    configure_hub_environment()
    tqdm.set_lock(threading.RLock())  # its default is a semaphore, which a killed worker leaks
    configure_allocator()
    torch.set_flush_denormal(True)
    importlib.import_module("bench.plotting.forecasts")
    gc.freeze()  # the libraries' objects would slow every collection


@cache
def _warm_up_device(device: torch.device) -> None:
    weight = torch.ones(64, 64, device=device, requires_grad=True)
    (weight @ weight).sum().backward()


def describe_hardware(device: torch.device) -> str:
    """Return the GPU's name, or the CPU's name and core count."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    cpu_name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{cpu_name}, {os.cpu_count()} cores"


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of Python and the main libraries, and a checkout's commit."""
    versions = {"python": platform.python_version()}
    for library in _RECORDED_LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    project_root = Path(__file__).parents[2]
    if (project_root / ".git").exists():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
        try:
            output = subprocess.check_output(command, cwd=project_root, text=True)
        except (OSError, subprocess.CalledProcessError):
            output = "unknown"
        versions["commit"] = output.strip()
    return versions
