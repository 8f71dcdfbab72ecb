"""Measure the harness's overhead through the command line. See docs/performance.md."""

import argparse
import re
import sys
from functools import partial
from pathlib import Path
from statistics import fmean

from commands import (
    BENCH_COMMAND,
    LOG_FILE_NAME,
    add_parts_option,
    iter_part_directories,
    measure_command,
    read_results,
)

from bench.data.catalogue import CATALOGUE
from bench.data.download import locate_dataset_file

QUICK_COMMAND = (*BENCH_COMMAND, "run", "--suite", "quick")
LONG_TERM_COMMAND = (*BENCH_COMMAND, "run", "--suite", "long_term")
HORIZONS = (96, 192, 336, 720)


def measure_startup(directory: Path) -> None:
    for arguments in (["--help"], ["list", "models"]):
        seconds = min(
            measure_command(directory, *BENCH_COMMAND, *arguments).seconds for _ in range(3)
        )
        print(f"{' '.join(arguments)}: {seconds:.2f} s")
    seconds = measure_command(directory, *QUICK_COMMAND).seconds
    print(f"run --suite quick, on a new store: {seconds:.0f} s")


def measure_cell_overhead(directory: Path) -> None:
    seeds = ",".join(map(str, range(250)))
    arguments = f"--models naive --horizons 6,12,18,24 --jobs 1 --seeds {seeds}".split()
    usage = measure_command(directory, *QUICK_COMMAND, *arguments, sample_memory=True)
    print(f"a tracked naive cell, mean of 1,000: {usage.seconds / 1000:.2f} s")
    for process, samples in usage.memory.items():
        early_mb, late_mb = (
            samples.iloc[round(fraction * len(samples))] for fraction in (0.1, 0.95)
        )
        print(f"memory ({process}) near cells 100 and 950: {early_mb:.0f} and {late_mb:.0f} MB")
    seconds = measure_command(directory, *QUICK_COMMAND, *arguments).seconds
    print(f"the same 1,000 cells, already finished: {seconds:.1f} s")


def measure_parallel_speedup(directory: Path) -> None:
    arguments = "--datasets ETTh1,ETTh2 --models dlinear,fits,cyclenet --horizons 96,192"
    seconds = {}
    for job_count in (1, 2):
        (run_directory := directory / str(job_count)).mkdir()
        command = (*LONG_TERM_COMMAND, *arguments.split(), "--jobs", job_count)
        seconds[job_count] = measure_command(run_directory, *command).seconds
    speedup = seconds[1] / seconds[2]
    print(f"12 cells with searches: {seconds[1]:.0f} s, {seconds[2]:.0f} s ({speedup:.2f}x)")


def run_tslib(
    options: argparse.Namespace, model: str, horizon: int, flags: str = ""
) -> tuple[float, float, float]:
    """Run Time-Series-Library's command on ETTh1, and return its seconds, test MSE and test MAE."""
    arguments = (
        "run.py --task_name long_term_forecast --is_training 1 --model_id speed "
        f"--model {model} --data ETTh1 --features M --seq_len 96 --pred_len {horizon} "
        f"--num_workers 0 --no_use_gpu {flags} --root_path"
    )
    data_directory = locate_dataset_file("ETTh1", CATALOGUE["ETTh1"]).parent
    usage = measure_command(options.tslib, options.peer_python, *arguments.split(), data_directory)
    output = Path(options.tslib, LOG_FILE_NAME).read_text()
    ((mse, mae),) = re.findall(r"mse:([\d.]+), mae:([\d.]+)", output)
    return usage.seconds, float(mse), float(mae)


def compare_dlinear_commands(options: argparse.Namespace, directory: Path) -> None:
    """Time DLinear on ETTh1 at four horizons, with Time-Series-Library's training recipe."""
    arguments = "--datasets ETTh1 --models dlinear --budget paper --seeds 0 --trials 0"
    seconds = measure_command(directory, *LONG_TERM_COMMAND, *arguments.split()).seconds
    mse = read_results(directory, "long_term").mse.mean()
    print(f"DecoBench: {seconds:.1f} s, mean MSE {mse:.4f}")
    if options.tslib:
        runs = [run_tslib(options, "DLinear", horizon) for horizon in HORIZONS]
        peer_seconds, peer_mse = sum(run[0] for run in runs), fmean(run[1] for run in runs)
        ratio = peer_seconds / seconds
        print(f"Time-Series-Library: {peer_seconds:.1f} s ({ratio:.1f}x), mean MSE {peer_mse:.4f}")


def compare_decocast_with_patchtst(options: argparse.Namespace, directory: Path) -> None:
    """Time DecoCast on ETTh1 at horizon 96, and Time-Series-Library's script for PatchTST."""
    arguments = "--datasets ETTh1 --horizons 96 --models decocast --stride 1 --trials 0"
    seconds = measure_command(directory, *LONG_TERM_COMMAND, *arguments.split()).seconds
    row = read_results(directory, "long_term").iloc[0]
    print(
        f"DecoCast: {seconds:.1f} s ({row.train_seconds:.1f} training), "
        f"mse={row.mse:.4f} mae={row.mae:.4f}"
    )
    if options.tslib:
        flags = "--e_layers 1 --n_heads 2 --factor 3"
        peer_seconds, mse, mae = run_tslib(options, "PatchTST", 96, flags)
        ratio = peer_seconds / seconds
        print(f"PatchTST: {peer_seconds:.0f} s ({ratio:.0f}x), {mse=:.4f} {mae=:.4f}")


def main() -> None:
    options = argparse.Namespace()
    parts = {
        "start_up": measure_startup,
        "many_cells": measure_cell_overhead,
        "jobs": measure_parallel_speedup,
        "whole_command": partial(compare_dlinear_commands, options),
        "one_fit": partial(compare_decocast_with_patchtst, options),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    add_parts_option(parser, parts)
    parser.add_argument("--tslib", help="a checkout of Time-Series-Library")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that can run it")
    parser.parse_args(namespace=options)
    for name, directory in iter_part_directories(options.parts):
        parts[name](directory)


if __name__ == "__main__":
    main()
