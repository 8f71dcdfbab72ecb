"""Measure the wall time and CPU time of a call."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Duration(NamedTuple):
    wall_seconds: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.wall_seconds:.1f} s ({self.cpu_seconds:.1f} CPU)"


def time_call[Result](function: Callable[[], Result]) -> tuple[Result, Duration]:
    """Call `function`, and return its result and its duration."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    result = function()
    return result, Duration(time.perf_counter() - wall_start, time.process_time() - cpu_start)
