"""Measure the peak memory of `run` and `forecast` on a long table of many short series.

Usage: python benchmarks/many_series.py [--series 100000] [--format parquet|csv]

Each series has 20 to 500 daily rows and ends within the table's last 60 days. Memory is the sum of
the resident set sizes of a command and its child processes, so shared pages count once per process.
The exit status is 1 if a command fails or reaches 4 GB.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from pyarrow import csv, parquet

from models.panel import concatenate_ranges

MAX_BYTES = 4e9
SERIES_PER_BATCH = 2000
POLL_SECONDS = 0.02
SCHEMA = pa.schema({"unique_id": pa.string(), "ds": pa.date32(), "y": pa.float64()})


def make_batch(series: np.ndarray, generator: np.random.Generator) -> pa.Table:
    """Return the rows of the series with the indices `series`: weekly cycles with noise."""
    lengths = generator.integers(20, 501, len(series))
    ends = 560 - generator.integers(0, 60, len(series))
    days = concatenate_ranges(ends - lengths, lengths)
    levels = np.repeat(generator.uniform(20, 200, len(series)), lengths)
    values = levels * generator.normal(1 + 0.3 * np.sin(2 * np.pi * days / 7), 0.1)
    series_ids = np.repeat([f"item_{index:06}" for index in series], lengths)
    dates = np.datetime64("2024-01-01") + days.astype("timedelta64[D]")
    return pa.table([series_ids, dates, values.round(3)], SCHEMA)


def write_table(path: Path, series_count: int) -> int:
    """Write a Parquet or CSV file, according to the suffix of `path`, and return its row count."""
    generator, row_count = np.random.default_rng(0), 0
    writer_class = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer_class(path, SCHEMA) as writer:
        for start in range(0, series_count, SERIES_PER_BATCH):
            series = np.arange(start, min(start + SERIES_PER_BATCH, series_count))
            batch = make_batch(series, generator)
            writer.write_table(batch)
            row_count += len(batch)
    return row_count


def sum_resident_bytes(root: psutil.Process) -> int:
    byte_count = 0
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            byte_count += process.memory_info().rss
    return byte_count


def check_peak_memory(arguments: list[str], directory: str) -> bool:
    """Print a command's peak memory, and return whether it succeeded within `MAX_BYTES`."""
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parents[1])}
    environment.pop("MLFLOW_TRACKING_URI", None)  # keeps the run out of the user's store
    command = [sys.executable, "-m", "bench", *arguments]
    peak_bytes, start_time = 0, time.perf_counter()
    with psutil.Popen(command, cwd=directory, env=environment) as process:
        while process.poll() is None:
            peak_bytes = max(peak_bytes, sum_resident_bytes(process))
            time.sleep(POLL_SECONDS)
    print(
        f"{arguments[0]}: peak memory {peak_bytes / 1e9:.2f} GB, "
        f"{time.perf_counter() - start_time:.0f} s, exit status {process.returncode}",
        flush=True,
    )
    return process.returncode == 0 and peak_bytes < MAX_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--series", type=int, default=100_000)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"many_series.{options.format}")
        row_count = write_table(path, options.series)
        print(f"{options.series:,} series, {row_count:,} rows, {options.format}", flush=True)
        commands = (
            "run --horizons 12 --models seasonal_naive,dlinear --budget smoke --jobs 1",
            "forecast --horizon 12 --model dlinear --budget smoke --out forecast.csv",
        )
        passed = [
            check_peak_memory([*command.split(), "--data", str(path)], directory)
            for command in commands
        ]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
