"""MLflow's web interface for the store, served on the loopback interface."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from bench.errors import UserError
from bench.tracking.location import StoreLocation

HOST = "127.0.0.1"
_DISABLED_FEATURES = {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # starts eight more processes
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",  # is fetched from the internet
}


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def serve_ui(location: StoreLocation, port: int) -> Iterator[subprocess.Popen]:
    """Run MLflow's server until the context exits.

    Args:
        location: The store to serve.
        port: The TCP port on 127.0.0.1.

    Yields:
        The server's process, once it accepts connections.

    Raises:
        UserError: The port is in use, or the server exits while starting.
    """
    if _is_listening(port):
        raise UserError(f"Port {port} is in use. Choose another with --port.")
    command = [sys.executable, "-P", "-m", "mlflow", "server"]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--artifacts-destination", str(location.artifact_directory)]
    command += ["--uvicorn-opts", "--log-level warning"]
    # The URI may contain a password, and other users can read a command line.
    environment = os.environ | _DISABLED_FEATURES | {"MLFLOW_BACKEND_STORE_URI": location.uri}
    server = subprocess.Popen(
        command, env=environment, cwd=location.directory, stdout=subprocess.DEVNULL
    )
    try:
        while not _is_listening(port):
            if server.poll() is not None:
                raise UserError("MLflow's server did not start. Its error message is above.")
            time.sleep(0.1)
        yield server
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(server.pid).children(recursive=True):
                process.terminate()
        server.terminate()
        server.wait()
