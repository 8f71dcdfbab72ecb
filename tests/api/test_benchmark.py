"""`bench.run` and `bench.report`."""

import re
import shutil

import pandas as pd
import pytest

import bench
from bench.result_schema.row import ResultRow
from bench.result_schema.table import make_result_table

RUN_KEYWORDS = {"models": "naive", "budget": "smoke", "seeds": [0, 1]}


@pytest.fixture
def result_table():
    return make_result_table(
        ResultRow(
            suite="2024", model=model, variant="default", dataset="7", lookback=96, horizon=24,
            seed=0, budget="smoke", protocol=1, stride=1, status="finished", windows=10,
            mse=score, mae=score, nmae=score, crps=score,
        )
        for model, score in (("a", 0.25), ("b", 0.5))
    )  # fmt: skip


def strip_time_estimates(lines):
    return [re.sub(r"about .* left", "", line) for line in lines]


def test_progress_receives_the_lines_that_the_command_prints(
    cli, workspace, inline_workers, capsys, monkeypatch, empty_store
):
    lines = []
    bench.run("quick", progress=lines.append, **RUN_KEYWORDS)
    assert capsys.readouterr() == ("", "")
    assert lines[-1].startswith("[2/2] naive")

    shutil.copytree(empty_store, workspace / "second" / "mlruns")
    monkeypatch.chdir("second")
    stderr = cli("run", "--suite=quick", "--models=naive", "--budget=smoke", "--seeds=0,1")[2]
    assert strip_time_estimates(lines) == strip_time_estimates(stderr.splitlines())

    bench.run("quick", progress=lines.append, **RUN_KEYWORDS)
    assert lines[-1] == "2 of 2 cells are already finished."


def test_run_is_silent_by_default(workspace, inline_workers, capsys):
    bench.run("quick", **RUN_KEYWORDS)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"modles": "naive"}, "modles"), ({"progress": True}, "progress must be a callable")],
)
def test_run_rejects_invalid_keywords(keywords, message):
    with pytest.raises(bench.UserError, match=message):
        bench.run("quick", **keywords)


def test_report_accepts_a_version_0_1_table_read_with_pandas(result_table, tmp_path):
    csv_path = tmp_path / "released.csv"
    result_table.drop(columns=["source_hash", "weights_revision"]).to_csv(csv_path, index=False)
    page_path = bench.report(results=pd.read_csv(csv_path), out=tmp_path / "report")
    reported = pd.read_csv(page_path.with_name("results.csv"), dtype=str, keep_default_na=False)
    assert list(reported.columns) == list(result_table.columns)
    assert reported[["dataset", "model", "mse", "reason"]].to_numpy().tolist() == [
        ["7", "a", "0.25", ""],
        ["7", "b", "0.5", ""],
    ]


@pytest.mark.parametrize(
    ("corrupt_table", "message"),
    [
        (lambda table: table.to_dict(), "got dict"),
        (lambda table: table.drop(columns=["seed", "crps"]), "lacks the columns seed, crps"),
        (lambda table: pd.concat([table, table["mse"]], axis=1), "column named mse"),
        (lambda table: table.assign(mse="low"), "mse.*'low'"),
        (lambda table: table.assign(status="done"), "status.*'done'"),
        (lambda table: table.assign(model=None), "model"),
        (lambda table: table.assign(horizon=1.5), "horizon"),
        (lambda table: table.assign(seed=2**70), "Invalid value"),
    ],
)
def test_report_rejects_a_malformed_table(corrupt_table, message, result_table, tmp_path):
    with pytest.raises(bench.UserError, match=message):
        bench.report(results=corrupt_table(result_table), out=tmp_path)
    assert not list(tmp_path.iterdir())
