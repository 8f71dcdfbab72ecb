import subprocess
import sys
from pathlib import Path

import pytest

from bench.reporting.leaderboard import build_leaderboards
from bench.reporting.report import write_report, write_summary
from bench.reporting.results_csv import format_results_csv
from tests.reporting.factory import (
    make_ablation_rows,
    make_benchmark_rows,
    make_cost_only_row,
    make_probabilistic_row,
    make_row,
    make_row_grid,
    make_table,
)


def render_summary_markdown(directory, *rows):
    write_summary(make_table(*rows), directory)
    return (directory / "README.md").read_text("utf-8")


def test_summary_names_the_best_model_and_highlights_the_top_two(tmp_path):
    scores = {"a": (0.2, 0.4), "b": (0.4, 0.4), "c": (0.9, 0.9)}
    rows = [
        make_row(model, mse=mse, seed=seed)
        for model, values in scores.items()
        for seed, mse in enumerate(values)
    ]
    text = render_summary_markdown(tmp_path, *rows)
    first_section = text.split("## ")[1]
    assert "a ranks first of 3 by MSE" in first_section
    assert "25.0% below that of the second-ranked model, b" in first_section
    assert (
        "python -m bench report --suite made_up adds the figures and significance tests"
        in first_section
    )
    assert "| a | **0.300** ±0.100 |" in text
    assert "| b | <ins>0.400</ins> ±0.000 |" in text


def test_summary_lists_excluded_cells_and_caveats(tmp_path):
    text = render_summary_markdown(
        tmp_path,
        *make_row_grid(
            "ab", horizons=(24, 96), seeds=[0], data_origin="generated", zero_channels=2
        ),
        make_probabilistic_row(
            "c", pretrained=1, sampler="DDIM, 20 steps", data_origin="generated"
        ),
        make_row("d", status="failed", reason="Out of memory", data_origin=""),
    )
    assert "| **failed** | d | load (generated) | 24 | 0 | 1 | Out of memory |" in text
    assert "| missing | c (pretrained) | load (generated) | 96 |" in text
    for phrase in ("possibly on the test data", "2 channels of load", "DDIM, 20 steps"):
        assert phrase in text


@pytest.mark.parametrize(
    ("columns", "is_shown"),
    [({}, True), ({"data_origin": "file"}, False), ({"lookback": 48}, False)],
)
def test_published_scores_require_catalogue_data_and_the_same_lookback(tmp_path, columns, is_shown):
    row_columns = {"dataset": "ETTh2", "data_origin": "catalogue"} | columns
    text = render_summary_markdown(tmp_path, make_probabilistic_row("decovae", **row_columns))
    assert (
        r"| *published \[1\], inferred protocol* |  |  | *0.319* | *0.382* |" in text
    ) == is_shown


def test_summary_imports_no_slow_library(tmp_path):
    rows = make_ablation_rows() + make_benchmark_rows("gift_eval")
    (tmp_path / "input.csv").write_text(format_results_csv(make_table(*rows)), "utf-8")
    code = (
        "import sys; import bench.reporting.gate\n"
        "from bench.reporting.results_csv import read_results_csv\n"
        "from bench.reporting.report import write_summary\n"
        "write_summary(read_results_csv(sys.argv[1] + '/input.csv')[0], sys.argv[1])\n"
        "forbidden = {'matplotlib', 'scipy', 'optuna', 'torch', 'mlflow', 'models'}\n"
        "sys.exit(', '.join(forbidden & set(sys.modules)) or 0)"
    )
    subprocess.run(
        [sys.executable, "-c", code, tmp_path], check=True, cwd=Path(__file__).parents[2]
    )


@pytest.mark.parametrize("rows", [[], [make_row(status="missing", stride=None)]], ids=len)
def test_report_without_finished_cells_states_that_none_finished(tmp_path, rows):
    page = write_report(make_table(*rows), {}, tmp_path)
    assert "No cell has finished" in page.read_text("utf-8")


def test_ablation_suite_forms_one_group_without_missing_cells(tmp_path):
    text = render_summary_markdown(
        tmp_path,
        *make_ablation_rows("a", horizons=[24]),
        *make_ablation_rows("b", horizons=[96]),
        make_row("a", study="case_study", stride=1, seed=2021),
        make_cost_only_row("a", study="complexity", variant="wide", stride=541),
    )
    assert "never ranked together" not in text
    assert "missing" not in text


def test_crps_ranking_names_point_and_uncalibrated_models_in_summary_and_terminal(tmp_path):
    rows = [
        make_probabilistic_row("sampler", coverage_90=0.89),
        make_probabilistic_row("narrow", 1.1, coverage_90=0.4, mse=0.1),
        make_row("point", 0.9),
    ]
    (leaderboard,) = build_leaderboards(make_table(*rows))
    for text in (render_summary_markdown(tmp_path, *rows), *leaderboard.notes):
        assert "CRPS equals their NMAE: point. Uncalibrated 90% intervals: narrow." in text
        assert "By NMAE, point ranks first. By MSE, narrow ranks first." in text
        assert "--calibrated" in text
    assert len(leaderboard.notes) == 1


@pytest.mark.parametrize("columns", [{"coverage_90": 0.9}, {"variant": "calibrated"}, None])
def test_ranking_of_only_calibrated_or_only_point_models_has_no_crps_caveat(columns):
    rows = [make_probabilistic_row(name, **columns) if columns else make_row(name) for name in "ab"]
    assert build_leaderboards(make_table(*rows))[0].notes == []
