"""Distribute the worker processes of one cluster node over its GPUs."""

import getpass
import itertools
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from bench.model_loading.source_hash import compute_digest


@cache
def _acquire_node_rank() -> tuple[int, BaseFileLock]:
    """Lock the lowest rank that no process with the same visible GPUs holds.

    The cache keeps the lock until the process ends, so a replacement worker reuses its rank.
    """
    scope = compute_digest(getpass.getuser(), os.environ.get("CUDA_VISIBLE_DEVICES"))
    for rank in itertools.count():
        path = Path(tempfile.gettempdir(), f"decobench-gpu-{scope}-{rank}.lock")
        with suppress(Timeout):
            lock = FileLock(path, thread_local=False)
            lock.acquire(blocking=False)
            return rank, lock
    raise AssertionError("unreachable")


def claim_gpu_index(gpu_count: int) -> int:
    """Return the index of the GPU that this process uses, out of `gpu_count` visible ones."""
    return _acquire_node_rank()[0] % gpu_count if gpu_count > 1 else 0
