"""Compare training and inference time with peer libraries on ETTh1. See docs/performance.md."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from bench.data.catalogue import CATALOGUE
from bench.data.download import locate_dataset_file

STEPS_PER_EPOCH = 264  # batches of 32 in ETTh1's training rows
PEER_SCRIPTS = {
    "Time-Series-Library": "time_series_library",
    "ProbTS": "prob_ts",
    "neuralforecast": "nixtla",
    "GluonTS": "gluon",
    "plain PyTorch": "plain_pytorch",
}
TSLIB, PROBTS, NIXTLA, GLUONTS, PLAIN = PEER_SCRIPTS


class Case(NamedTuple):
    peers: tuple[str, ...]
    steps: int
    windows: int
    config: dict[str, Any]
    horizon: int = 96


SMALL_CONFIG = {"width": 32, "hidden": 64, "dropout": 0.1, "kernel": 25}
CASES = {
    "dlinear": Case((TSLIB, PROBTS, NIXTLA, PLAIN), 2 * STEPS_PER_EPOCH, 2048, {}),
    "itransformer": Case((TSLIB,), STEPS_PER_EPOCH, 2048, {"width": 128, "hidden": 128}),
    "patchtst": Case(
        (TSLIB, PROBTS, NIXTLA), STEPS_PER_EPOCH // 2, 1024,
        {"width": 16, "heads": 4, "hidden": 128, "layers": 3, "dropout": 0.3},
    ),
    "decomp_patchtst": Case((PLAIN,), 40, 512, {}),
    "tide": Case(
        (TSLIB,), 40, 512, {"hidden": 256, "temporal_hidden": 256, "decoded": 7, "dropout": 0.3}
    ),
    "tsmixer": Case((NIXTLA,), STEPS_PER_EPOCH, 2048, {}),
    "scinet": Case((TSLIB,), 100, 1024, {"dropout": 0.1}),
    "autoformer": Case((TSLIB,), 60, 512, SMALL_CONFIG),
    "fedformer": Case((TSLIB,), 60, 512, SMALL_CONFIG | {"modes": 32}),
    "deepar": Case((GLUONTS,), 30, 32, {}, horizon=24),
    "tsdiff": Case((PROBTS,), 20, 1, {}, horizon=24),
}  # fmt: skip


def run_peer_script(
    python: str, script: str, case: dict[str, Any], repeats: int
) -> dict[str, float]:
    """Run a script of benchmarks/peers, each time in a new process.

    Args:
        python: The interpreter.
        script: The script's name, without its suffix.
        case: The script's parameters.
        repeats: The number of runs.

    Returns:
        The minimum of each measurement over the runs.

    Raises:
        SystemExit: The script failed.
    """
    command = [python, Path(__file__).parent / "peers" / f"{script}.py", json.dumps(case)]
    runs = []
    for _ in range(repeats):
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            sys.exit(f"{script} failed on {case['model']}:\n{process.stderr[-2000:]}")
        runs.append(json.loads(process.stdout.splitlines()[-1]))
    return {key: min(run[key] for run in runs) for key in runs[0]}


def format_table_row(
    model: str, library: str, measurements: dict[str, float], reference: dict[str, float]
) -> str:
    """Return a Markdown row of the timings in `measurements` and their ratios to `reference`."""
    cells = [model, library]
    for key, count in (("step_seconds", STEPS_PER_EPOCH), ("window_seconds", 1000)):
        cells += [f"{count * measurements[key]:.3g}", f"{measurements[key] / reference[key]:.1f}"]
    cells.append(f"{measurements['mse']:.3f}" if "mse" in measurements else "")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peer-python", required=True, help="a Python that has the peers' packages"
    )
    parser.add_argument("--tslib", help="a checkout of Time-Series-Library")
    parser.add_argument("--probts", help="a checkout of ProbTS")
    parser.add_argument("--models", default=",".join(CASES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    checkouts = {TSLIB: options.tslib, PROBTS: options.probts}
    common_parameters = {
        "file": str(locate_dataset_file("ETTh1", CATALOGUE["ETTh1"])),
        "threads": options.threads,
    }

    print("| Model | Library | Epoch, s | Ratio | 1,000 windows, s | Ratio | Validation MSE |")
    print("|---|---|---|---|---|---|---|")
    ratios: dict[str, list[float]] = {"step_seconds": [], "window_seconds": []}
    for model in options.models.split(","):
        case = CASES[model]._asdict() | common_parameters | {"model": model}
        reference = run_peer_script(sys.executable, "decobench", case, options.repeats)
        measurements_by_peer = {
            peer: run_peer_script(
                options.peer_python,
                PEER_SCRIPTS[peer],
                case | {"checkout": checkouts.get(peer)},
                options.repeats,
            )
            for peer in case["peers"]
            if checkouts.get(peer, True)
        }
        for library, measurements in ({"DecoBench": reference} | measurements_by_peer).items():
            print(format_table_row(model, library, measurements, reference), flush=True)
        for key, values in ratios.items():
            if peer_seconds := [run[key] for run in measurements_by_peer.values()]:
                values.append(min(peer_seconds) / reference[key])
    for key, values in ratios.items():
        if values:
            mean_ratio = statistics.geometric_mean(values)
            print(f"Geometric mean ratio to the fastest peer, {key}: {mean_ratio:.1f}")


if __name__ == "__main__":
    main()
