"""The peak memory of one cell, excluding whatever its process ran before."""

import ctypes
import gc
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

_BYTES_PER_MB = 2**20
_POLL_SECONDS = 0.01
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def configure_allocator() -> None:
    """Make glibc retain freed memory, which it would otherwise fault in again at every step."""
    if _GLIBC is not None:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 * _BYTES_PER_MB)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 512 * _BYTES_PER_MB)


def _release_freed_memory() -> None:
    gc.collect()
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)


class MemoryMeter:
    """Measures resident memory above the process's at construction.

    Attributes:
        peaks: The peak of each measured phase, in MiB.
    """

    def __init__(self, device: torch.device) -> None:
        self._process, self._device = psutil.Process(), device
        self.peaks: dict[str, float] = {}
        _release_freed_memory()
        self._baseline_bytes = self._read_resident_bytes()
        if device.type == "cuda":
            torch.cuda.init()  # the reset raises for an indexed device until CUDA is initialized
            torch.cuda.reset_peak_memory_stats(device)

    def _read_resident_bytes(self) -> int:
        info = self._process.memory_info()
        return info.rss - getattr(info, "shared", 0)  # shared pages hold the libraries' code

    @contextmanager
    def measure_phase(self, name: str) -> Iterator[None]:
        """Record the peak of the enclosed block in `peaks[name]`."""
        _release_freed_memory()
        peak_bytes, stop_event = self._baseline_bytes, threading.Event()

        def poll_memory() -> None:
            nonlocal peak_bytes
            while not stop_event.wait(_POLL_SECONDS):
                peak_bytes = max(peak_bytes, self._read_resident_bytes())

        poller = threading.Thread(target=poll_memory, daemon=True)
        poller.start()
        try:
            yield
        finally:
            stop_event.set()
            poller.join()
        peak_bytes = max(peak_bytes, self._read_resident_bytes())
        self.peaks[name] = (peak_bytes - self._baseline_bytes) / _BYTES_PER_MB

    @property
    def gpu_peak(self) -> float | None:
        """The peak of allocated CUDA memory since construction, in MiB. None on the CPU."""
        if self._device.type != "cuda":
            return None
        return torch.cuda.max_memory_allocated(self._device) / _BYTES_PER_MB
