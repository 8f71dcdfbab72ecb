"""The interface between the scheduler and the workers."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from bench.execution.runtime import Runtime


class WorkerPool(Protocol):
    """Runs jobs in processes on this machine, or on a cluster."""

    runtime: Runtime

    def get_capacity(self) -> int:
        """Return how many jobs may run at once.

        Raises:
            UserError: The connection to the workers is lost.
        """

    def start_workers(self) -> None:
        """Start the workers now, instead of at the first job."""

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future:
        """Start `job(*arguments, runtime)`."""

    def close(self) -> None:
        """Stop the running jobs and release the workers."""
