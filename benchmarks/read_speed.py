"""Time the reading of CSV files of ten series.

Usage: python benchmarks/read_speed.py [ROWS ...]
"""

import sys
import tempfile
from pathlib import Path

import duckdb
from timing import time_call

from bench.data.files.options import ReadOptions
from bench.data.files.reader import read_dataset

MAX_SECONDS_PER_MILLION_ROWS = 5


def write_csv_file(path: Path, row_count: int, is_european: bool) -> None:
    timestamp_sql = "TIMESTAMP '2005-01-01' + to_minutes(i)"
    value_sql = "round(100 + 50 * random(), 3)"
    if is_european:
        timestamp_sql = f"strftime({timestamp_sql}, '%d.%m.%Y %H:%M')"
        value_sql = f"replace({value_sql}::TEXT, '.', ',')"
    columns_sql = ", ".join(f"{value_sql} AS series_{index}" for index in range(10))
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        table = database.sql(
            f"SELECT {timestamp_sql} AS time, {columns_sql} FROM range({row_count}) AS rows(i)"
        )
        table.write_csv(str(path), sep=";" if is_european else ",")


def check_read_time(row_count: int, is_european: bool) -> bool:
    """Print the time to read a generated file, and return whether it is within the limit."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        write_csv_file(path, row_count, is_european)
        dataset, duration = time_call(lambda: read_dataset(path, ReadOptions()).dataset)
        assert dataset.values.shape == (row_count, 10)
        format_name = "day first, decimal commas" if is_european else "ISO dates"
        megabytes = path.stat().st_size / 1e6
    print(f"{row_count:,} rows, {format_name}, {megabytes:.0f} MB: {duration}")
    return duration.wall_seconds < MAX_SECONDS_PER_MILLION_ROWS * max(1, row_count / 1e6)


if __name__ == "__main__":
    row_counts = [int(argument) for argument in sys.argv[1:]] or [1_000_000, 10_000_000]
    passed = [
        check_read_time(row_count, is_european)
        for row_count in row_counts
        for is_european in (False, True)
    ]
    sys.exit(not all(passed))
