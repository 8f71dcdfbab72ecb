"""Workers on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

from bench.errors import UserError
from bench.execution.runtime import Runtime

_CONNECT_TIMEOUT_SECONDS = 10
_RESPONSE_TIMEOUT_SECONDS = 120


class _JobPayload:
    """Wraps a job's arguments, which Dask would otherwise traverse in search of futures."""

    def __init__(self, job: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.job, self.arguments = job, arguments


def _run_payload(payload: _JobPayload) -> Any:
    return payload.job(*payload.arguments)


class ClusterWorkerPool:
    """Each job carries its data and the user's model. Dask reruns the job of a lost worker.

    Args:
        address: The scheduler's address.
        jobs: The maximum number of jobs in flight. None follows the number of workers.
        threads: PyTorch threads per worker. None is 1.
        device: `auto`, `cpu`, `cuda` or `cuda:N`, resolved on each worker.

    Raises:
        UserError: Dask is not installed, or no scheduler answers at `address`.
    """

    def __init__(self, address: str, jobs: int | None, threads: int | None, device: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            advice = 'in a clone, run pip install ".[cluster]"'
            raise UserError(f"--scheduler needs Dask: {advice}") from error
        try:
            self._client = Client(address, set_as_default=False, timeout=_CONNECT_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
        self._executor = self._client.get_executor(pure=False)
        self._address, self._max_jobs = address, jobs
        self.runtime = Runtime(device, threads or 1, jobs=0)
        # Dask logs a lost connection with tracebacks; this class reports it as one message.
        self._logger = logging.getLogger("distributed.client")
        self._was_logger_disabled, self._logger.disabled = self._logger.disabled, True

    @contextmanager
    def _translate_connection_errors(self) -> Iterator[None]:
        try:
            if self._client.status != "running":
                raise ConnectionError(f"the client is {self._client.status}")
            yield
        except Exception as error:
            if not isinstance(error, OSError) and self._client.status == "running":
                raise
            raise UserError(
                f"Lost the connection to the Dask scheduler at {self._address}. Finished cells "
                "and trials are stored; restart the scheduler and run the command again."
            ) from error

    def get_capacity(self) -> int:
        with self._translate_connection_errors():
            workers = self._client.sync(
                self._client.scheduler.ncores, callback_timeout=_RESPONSE_TIMEOUT_SECONDS
            )
        # One job beyond the workers stays queued, which makes an adaptive cluster grow.
        return self._max_jobs or len(workers) + 1

    def start_workers(self) -> None:
        pass

    def submit(self, job: Callable[..., Any], *arguments: Any) -> Future:
        with self._translate_connection_errors():
            return self._executor.submit(_run_payload, _JobPayload(job, (*arguments, self.runtime)))

    def close(self) -> None:
        with suppress(OSError):  # the scheduler may be unreachable; it then cancels nothing
            self._client.close(timeout=_CONNECT_TIMEOUT_SECONDS)
        self._logger.disabled = self._was_logger_disabled
