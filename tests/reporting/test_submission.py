import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench.errors import UserError
from bench.reporting.benchmarks.catalog import BENCHMARKS, load_published_entries
from bench.reporting.benchmarks.ranking import BenchmarkRanking
from bench.reporting.benchmarks.submission import build_submissions
from bench.reporting.comparison import Comparison
from bench.reporting.comparison_groups import split_comparison_groups
from bench.reporting.details_reader import DetailsReader
from bench.reporting.report import write_report, write_summary
from bench.reporting.results_csv import read_results_csv
from bench.result_schema.details import CellDetails
from tests.reporting.directories import read_files
from tests.reporting.factory import make_benchmark_rows, make_table

FEV_PYTHON = Path(sys.prefix) / "fev/bin/python"
# The seasonal naive rows of the M3 and EPF tasks, as published in github.com/autogluon/fev.
PUBLISHED_SUMMARIES = Path(__file__).with_name("published_summaries")
FEV_ANALYSIS_SCRIPT = """
import json, sys, warnings
import fev
warnings.simplefilter("error", UserWarning)
for baseline, paths in json.loads(sys.argv[1]):
    print(json.dumps({
        "pair_count": len(fev.pairwise_comparison(paths)),
        "leaderboard": fev.leaderboard(paths, baseline_model=baseline, n_resamples=1000)
            .to_dict("index"),
    }))
"""
GIFT_EVAL_HEADER = (
    "dataset,model,eval_metrics/MSE[mean],eval_metrics/MSE[0.5],eval_metrics/MAE[0.5],"
    "eval_metrics/MASE[0.5],eval_metrics/MAPE[0.5],eval_metrics/sMAPE[0.5],eval_metrics/MSIS,"
    "eval_metrics/RMSE[mean],eval_metrics/NRMSE[mean],eval_metrics/ND[0.5],"
    "eval_metrics/mean_weighted_sum_quantile_loss,domain,num_variates"
)


def make_details(rows, metrics):
    details = CellDetails(block_windows=1, by_block={}, by_step={}, benchmark_metrics=metrics)
    return {row["cell_id"]: details for row in rows}


def build_submission_files(rows, details=None):
    groups = split_comparison_groups(make_table(*rows))
    return {
        f"{submission.directory}/{name}": content.decode()
        for submission in build_submissions(groups, DetailsReader(details or {}))
        for name, content in submission.files.items()
    }


def parse_csv(text):
    return list(csv.DictReader(text.splitlines()))


def test_gift_eval_results_have_the_exact_columns_and_average_the_seeds():
    first, second = (
        make_benchmark_rows("gift_eval", tasks=["ett1/H/short"], seed=seed, mase=1.0 + seed)
        for seed in (0, 1)
    )
    details = make_details(first, {"MSIS": 2.0, "MAPE[0.5]": None, "ND[0.5]": float("inf")})
    details |= make_details(second, {"MSIS": 5.0, "MAPE[0.5]": 1.0, "ND[0.5]": 1.0})
    text = build_submission_files(first + second, details)["submission/a/all_results.csv"]
    assert text.splitlines() == [
        GIFT_EVAL_HEADER,
        f"ett1/H/short,a,,,,1.5,,,3.5,,,,{first[0]['quantile_loss']},Energy,7",
    ]


@pytest.mark.parametrize(
    ("columns", "model_type", "leakage"),
    [
        ({"params": 0}, "statistical", "No"),
        ({}, "deep-learning", "No"),
        ({"pretrained": 1, "epoch_seconds": None}, "pretrained", ""),
        ({"pretrained": 1, "epoch_seconds": None, "trained_on_dataset": 1}, "pretrained", "Yes"),
        ({"pretrained": 1, "trained_on_dataset": 0}, "fine-tuned", "No"),
    ],
)
def test_gift_eval_config_states_only_what_the_rows_record(columns, model_type, leakage):
    files = build_submission_files(make_benchmark_rows("gift_eval", **columns))
    assert json.loads(files["submission/a/config.json"]) == {
        "model": "a",
        "model_type": model_type,
        **dict.fromkeys(("model_dtype", "model_link", "code_link", "org"), ""),
        "testdata_leakage": leakage,
        "replication_code_available": "No",
    }


def test_model_names_become_distinct_directory_names_and_no_formulas():
    models = ["../up", "..", "=SUM(A1)", "-x", "Net", "net", "電" * 200]
    rows = [row for model in models for row in make_benchmark_rows("fev_bench", model, tasks=1)]
    rows += make_benchmark_rows("fev_bench", "net", tasks=1, variant="calibrated")
    names = ["_up", "model", "_SUM_A1_", "x", "Net", "net--2", "電" * 60, "net-calibrated"]
    files = build_submission_files(rows)
    assert {path: parse_csv(text)[0]["model_name"] for path, text in files.items()} == {
        f"submission/{name}/summary.csv": name for name in names
    }


def test_largest_budget_gets_the_directory_without_a_number():
    rows = make_benchmark_rows("fev_bench", tasks=3, budget="smoke")
    rows += make_benchmark_rows("fev_bench", tasks=1, budget="standard")
    row_counts = {path: len(parse_csv(text)) for path, text in build_submission_files(rows).items()}
    assert row_counts == {"submission/a/summary.csv": 1, "submission/a--2/summary.csv": 3}


def test_submissions_are_protected_and_render_identically_from_the_csv(tmp_path):
    first_directory, second_directory = tmp_path / "first", tmp_path / "second"
    rows, other_rows = (make_benchmark_rows("gift_eval", model) for model in "ab")
    details = make_details(rows + other_rows, {"MSIS": 1 / 3})
    write_report(make_table(*rows), details, first_directory)
    files = read_files(first_directory)
    assert f",{1 / 3},".encode() in files["submission/a/all_results.csv"]
    write_report(*read_results_csv(first_directory / "results.csv"), second_directory)
    assert read_files(second_directory) == files

    (first_directory / "submission/a/config.json").write_text("edited")
    with pytest.raises(UserError, match=r"submission/a/config\.json"):
        write_report(make_table(*rows), details, first_directory)

    page_path = write_summary(make_table(*other_rows), second_directory)
    assert "the files in figures/, submission/ and tables/" in page_path.read_text("utf-8")
    write_report(make_table(*other_rows), details, second_directory)
    assert [path.name for path in (second_directory / "submission").iterdir()] == ["b"]


def write_fev_inputs(benchmark_name, directory):
    """Write summaries of two models and all published entries; return the standings and paths."""
    published = pd.read_csv(PUBLISHED_SUMMARIES / f"{benchmark_name}.csv")
    task_names = sorted(published["task_name"])
    metric = "quantile_loss" if published["eval_metric"][0] == "SQL" else "mase"
    rows = make_benchmark_rows(benchmark_name, "seasonal_naive", tasks=task_names)
    rows += make_benchmark_rows(benchmark_name, "other", tasks=task_names, pretrained=1)
    generator = np.random.default_rng(0)
    for row in rows:
        row[metric] *= generator.uniform(0.5, 1.1)
    files = build_submission_files(rows, make_details(rows, {"num_forecasts": 20.0}))
    files["published.csv"] = pd.concat(
        published.assign(
            model_name=name, test_error=published["task_name"].map(entry.values[metric])
        )
        for name, entry in load_published_entries(benchmark_name).items()
    ).to_csv(index=False)
    paths = [directory / f"{benchmark_name}{index}.csv" for index in range(len(files))]
    for path, text in zip(paths, files.values(), strict=True):
        path.write_text(text, "utf-8")
    (group,) = split_comparison_groups(make_table(*rows))
    ranking = BenchmarkRanking(group.benchmark, Comparison(group).common_rows)
    return ranking.standings[metric], list(map(str, paths))


@pytest.mark.skipif(not FEV_PYTHON.exists(), reason="fev's environment is not installed")
def test_fev_reads_the_summary_with_published_ones_and_computes_the_same_statistics(tmp_path):
    inputs = {name: write_fev_inputs(name, tmp_path) for name in ("fev_bench", "chronos_zeroshot")}
    argument = [(BENCHMARKS[name].baseline_name, paths) for name, (_, paths) in inputs.items()]
    command = [FEV_PYTHON, "-I", "-c", FEV_ANALYSIS_SCRIPT, json.dumps(argument)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert process.returncode == 0, process.stderr
    outputs = map(json.loads, process.stdout.splitlines())
    for (benchmark_name, (standings, _)), output in zip(inputs.items(), outputs, strict=True):
        fev_names = {"other (pretrained)": "other"}
        if benchmark_name == "chronos_zeroshot":
            fev_names["seasonal_naive"] = "seasonal_naive (DecoBench)"
        assert output["pair_count"] == len(standings) ** 2
        for standing in standings:
            name = standing.entry.name
            name = name if standing.entry.is_published else fev_names.get(name, name)
            for statistic in ("skill_score", "win_rate"):
                keys = (statistic, f"{statistic}_lower", f"{statistic}_upper")
                expected = tuple(output["leaderboard"][name][key] for key in keys)
                assert getattr(standing, statistic) == pytest.approx(expected, abs=1e-9)
