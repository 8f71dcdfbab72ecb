"""Time seasonal naive on fev-bench's tasks in BENCH_DATA_DIR, through DecoBench and through fev.

    python benchmarks/leaderboard_speed.py [--repeats 3]

`evaluation` loads, forecasts and scores, after the imports. `command` is a whole process: for
DecoBench, `run` with a fresh store, which also validates, tracks, plots and writes a report; for
fev, the script peers/fev_seasonal_naive.py with a fresh cache. `make test` installs fev.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from timing import Duration, time_call

from bench.data.download import list_data_directories
from bench.data.leaderboards.definitions import list_tasks
from bench.data.window_loader import WindowLoader
from bench.evaluation.leaderboard_metrics import LeaderboardAccumulator
from bench.evaluation.scoring import score_windows
from bench.suites.planner import make_plan
from bench.suites.request import Request

FEV_PYTHON = Path(sys.prefix) / "fev/bin/python"
FEV_SCRIPT = Path(__file__).resolve().parent / "peers/fev_seasonal_naive.py"
REQUEST = Request(suite="fev_bench", models="seasonal_naive")


def evaluate_with_decobench() -> dict[str, float]:
    """Return each task's quantile loss, computed by the functions that a worker calls."""
    scores = {}
    for cell in make_plan(REQUEST).cells:
        search = cell.search
        model = search.model.load_class()(search.make_settings().config, search.task)
        loader = WindowLoader(search.dataset, search.task, history=model.history)
        accumulator = LeaderboardAccumulator(search.dataset)
        origins = loader.get_origins("test", cell.stride)
        score_windows(model, loader, origins, leaderboard_scores=accumulator)
        scores[search.dataset.name] = accumulator.compute_metrics()["quantile_loss"]
    return scores


def list_fev_entries() -> list[dict]:
    """Describe the tasks that DecoBench plans, as the input of `FEV_SCRIPT`."""
    entries = []
    for search in (cell.search for cell in make_plan(REQUEST).cells):
        task = list_tasks("fev_bench")[search.dataset.name]
        paths = (directory.resolve() / task.local_path for directory in list_data_directories())
        source = {"dataset_path": str(next(filter(Path.is_file, paths))), "dataset_config": None}
        period = search.defaults["model.period"] or task.period
        entries.append({"task": task.get_fev_fields() | source, "period": period})
    return entries


def time_command(command: list, standard_input: str = "") -> tuple[str, Duration]:
    """Run `command` in an empty directory. The CPU time includes its worker processes."""
    data_directories = os.pathsep.join(str(path.resolve()) for path in list_data_directories())
    with tempfile.TemporaryDirectory() as directory:
        variables = {"BENCH_DATA_DIR": data_directories, "HF_HOME": directory}
        wall_start, cpu_start = time.perf_counter(), sum(os.times()[2:4])
        output = subprocess.run(
            command, input=standard_input, cwd=directory, env=os.environ | variables,
            capture_output=True, text=True, check=True,
        ).stdout  # fmt: skip
        return output, Duration(time.perf_counter() - wall_start, sum(os.times()[2:4]) - cpu_start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeat_count = parser.parse_args().repeats
    os.environ |= {"BENCH_OFFLINE": "1", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    if not (entries := list_fev_entries()):
        parser.error("BENCH_DATA_DIR has no file of fev-bench.")
    run_command = [sys.executable, "-m", "bench", *REQUEST.format_command().split()[3:]]
    durations = defaultdict(list)
    for _ in range(repeat_count):
        scores, duration = time_call(evaluate_with_decobench)
        durations["evaluation", "DecoBench"].append(duration)
        durations["command", "DecoBench"].append(time_command(run_command)[1])
        output, duration = time_command([FEV_PYTHON, FEV_SCRIPT], json.dumps(entries))
        fev_result = json.loads(output)
        durations["evaluation", "fev"].append(Duration(*fev_result["duration"]))
        durations["command", "fev"].append(duration)
        for name, score in scores.items():
            np.testing.assert_allclose(score, fev_result["scores"][name], rtol=1e-6, err_msg=name)

    print(f"{len(entries)} tasks with equal scores; the fastest of {repeat_count} runs.")
    for scope in ("evaluation", "command"):
        decobench, fev = (min(durations[scope, library]) for library in ("DecoBench", "fev"))
        wall_ratio, cpu_ratio = np.divide(fev, decobench)
        print(
            f"{scope}: DecoBench {decobench}, fev {fev}: {wall_ratio:.1f}x ({cpu_ratio:.1f}x CPU)"
        )


if __name__ == "__main__":
    main()
