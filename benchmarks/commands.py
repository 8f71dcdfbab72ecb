"""Run commands in a working directory, and measure their time and memory."""

import argparse
import io
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import psutil

BENCH_COMMAND = (sys.executable, "-m", "bench")
LOG_FILE_NAME = "output.txt"


class ResourceUsage(NamedTuple):
    seconds: float
    # Resident MB over time, in the columns `main` and `workers`. Empty without `sample_memory`.
    memory: pd.DataFrame


def measure_command(
    working_directory: str | Path, *arguments: object, sample_memory: bool = False
) -> ResourceUsage:
    """Run a command and measure it.

    Args:
        working_directory: Where the command runs. Its output goes to `LOG_FILE_NAME` there.
        *arguments: The program and its arguments.
        sample_memory: Whether to sample the memory of the process and its children.

    Returns:
        The wall time and the memory samples.

    Raises:
        SystemExit: The command failed. The message is the end of its output.
    """
    start_time, samples = time.perf_counter(), []
    log_path = Path(working_directory, LOG_FILE_NAME)
    with log_path.open("w") as log:
        command = list(map(str, arguments))
        process = psutil.Popen(command, cwd=working_directory, stdout=log, stderr=log)
    while sample_memory and process.poll() is None:
        with suppress(psutil.Error):
            worker_bytes = sum(
                child.memory_info().rss for child in process.children(recursive=True)
            )
            samples.append({"main": process.memory_info().rss, "workers": worker_bytes})
        time.sleep(0.02)
    if process.wait():
        sys.exit(log_path.read_text()[-3000:])
    return ResourceUsage(time.perf_counter() - start_time, pd.DataFrame(samples) / 2**20)


def read_results(working_directory: str | Path, suite: str) -> pd.DataFrame:
    """Return the result table of `suite` from the store in `working_directory`."""
    command = [*BENCH_COMMAND, "results", "--suite", suite]
    return pd.read_csv(io.BytesIO(subprocess.check_output(command, cwd=working_directory)))


def add_parts_option(parser: argparse.ArgumentParser, part_names: Iterable[str]) -> None:
    """Add `--parts`, a comma-separated selection of `part_names` that defaults to all."""
    parser.add_argument(
        "--parts",
        type=lambda text: text.split(","),
        default=",".join(part_names),
        help="default: %(default)s",
    )


def iter_part_directories(part_names: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """Yield each name with a new temporary directory."""
    for name in part_names:
        with TemporaryDirectory() as directory:
            yield name, Path(directory)
