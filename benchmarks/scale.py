"""Measure memory on Traffic's shape, and time against data size. See docs/performance.md."""

import argparse
from pathlib import Path

import pandas as pd
from commands import (
    BENCH_COMMAND,
    add_parts_option,
    iter_part_directories,
    measure_command,
    read_results,
)

from bench.data.synthetic import generate_dataset

# Memory peaks within the first training steps and test windows, so a few of each suffice.
TRAFFIC_ARGUMENTS = (
    "run --suite long_term --datasets generated_traffic --horizons 720 --trials 0 --stride 349 "
    "--jobs 1 --set train.epochs=1 --set train.steps_per_epoch=3 --set train.validation_windows=4"
)
TRAFFIC_COMMAND = (*BENCH_COMMAND, *TRAFFIC_ARGUMENTS.split())


def measure_decovae_memory(directory: Path) -> None:
    usage = measure_command(directory, *TRAFFIC_COMMAND, "--models", "decovae", sample_memory=True)
    cell_mb = read_results(directory, "long_term").peak_memory_mb.max()
    print(
        f"DecoVAE: cell {cell_mb:.0f} MB, worker process {usage.memory.workers.max():.0f} MB, "
        f"main process {usage.memory.main.max():.0f} MB"
    )


def measure_all_models_memory(directory: Path) -> None:
    usage = measure_command(directory, *TRAFFIC_COMMAND, sample_memory=True)
    table = read_results(directory, "long_term")
    print(table[["model", "status", "peak_memory_mb"]].round().to_string())
    print(f"Peak of all processes: {usage.memory.sum(axis=1).max():.0f} MB")


def measure_time_scaling(directory: Path) -> None:
    """Time a training epoch over all channels, and inference on every test window."""
    for row_count, channel_count in ((17_420, 7), (174_200, 7), (17_420, 70)):
        dataset, name = generate_dataset(row_count, channel_count), f"{row_count}x{channel_count}"
        frame = pd.DataFrame(dataset.values, dataset.timestamps.rename("time"), dataset.columns)
        frame.to_csv(directory / f"{name}.csv")
        arguments = (
            f"run --data {name}.csv --horizons 96 --models dlinear --trials 0 --stride 1 --jobs 1 "
            "--set train.epochs=3 --set train.steps_per_epoch=null"
        )
        seconds = measure_command(directory, *BENCH_COMMAND, *arguments.split()).seconds
        row = read_results(directory, name).iloc[0]
        print(
            f"{name}: epoch {row.epoch_seconds:.2f} s, test {row.inference_seconds:.3f} s, "
            f"command {seconds:.1f} s"
        )


def main() -> None:
    parts = {
        "decovae": measure_decovae_memory,
        "every_model": measure_all_models_memory,
        "growth": measure_time_scaling,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    add_parts_option(parser, parts)
    for name, directory in iter_part_directories(parser.parse_args().parts):
        parts[name](directory)


if __name__ == "__main__":
    main()
