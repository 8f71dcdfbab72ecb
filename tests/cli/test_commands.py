"""The commands, end to end."""

import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bench.cli.app import COMMANDS
from bench.data.files.options import ReadOptions
from models.registry import REGISTRY

SMOKE_OPTIONS = (
    "--suite",
    "quick",
    "--budget",
    "smoke",
    "--trials",
    0,
    "--set",
    "train.steps_per_epoch=3",
)


def test_results_round_trip_through_report_and_import(cli, workspace, inline_workers):
    status, stdout, stderr = cli(
        "run", *SMOKE_OPTIONS, "--models", "naive,dlinear", "--seeds", "0,1", "--calibrated"
    )
    assert status == 0
    assert "Cells: 8 to run" in stderr
    assert "dlinear" in stdout
    assert stdout.endswith("Report: reports/quick/index.html\n")

    rows = list(csv.DictReader(io.StringIO(cli("results", "--suite", "quick")[1])))
    assert " ".join(rows[0]).startswith(
        "suite model variant dataset lookback horizon seed budget protocol stride status run_id "
        "windows val_loss mse mae nmae crps "
    )
    records = json.loads(cli("results", "--suite", "quick", "--format", "json")[1])
    assert [record["mse"] for record in records] == [float(row["mse"]) for row in rows]
    assert {(record["variant"], record["coverage_90"] is None) for record in records} == {
        ("default", True),
        ("calibrated", False),
    }

    assert cli("report", "--suite", "quick")[0] == 0
    assert list(Path("reports/quick/figures").glob("*.png"))
    for _ in range(2):
        assert cli("import", "reports/quick/results.csv")[1] == "Imported into: quick-imported\n"
    imported = json.loads(cli("results", "--suite", "quick-imported", "--format", "json")[1])
    assert [record["crps"] for record in imported] == [record["crps"] for record in records]


def test_dry_run_writes_no_files(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, stdout, stderr = cli("run", "--suite", "quick", "--dry-run")
    assert (status, stdout, list(tmp_path.iterdir())) == (0, "", [])
    assert "generated (generated)" in stderr


def test_failed_cell_exits_1_after_remaining_cells_finish(cli, workspace, inline_workers):
    status, _, stderr = cli(
        "run", *SMOKE_OPTIONS, "--models", "dlinear,naive", "--set", "train.learning_rate=1e30"
    )
    assert status == 1
    assert "FAILED: the training loss is" in stderr
    rows = json.loads(cli("results", "--suite", "quick", "--format", "json")[1])
    assert [(row["status"], row["mse"] is None) for row in rows] == [
        ("failed", True),
        ("finished", False),
    ]


def test_unwritable_report_is_a_note_and_keeps_the_status(cli, workspace, inline_workers):
    user_file = Path("reports/quick/README.md")
    user_file.parent.mkdir(parents=True)
    user_file.write_text("User's notes")
    status, stdout, stderr = cli("run", *SMOKE_OPTIONS, "--models", "naive")
    assert (status, user_file.read_text()) == (0, "User's notes")
    assert "Note: the report was not written." in stderr
    assert str(user_file.parent) in stderr
    assert "naive" in stdout
    assert "Report:" not in stdout


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("run", "--suite NAME"),
        ("run --suite longterm", "Did you mean 'long_term'?"),
        ("run --suite absent.yaml", "No such file"),
        ("run --suite quick --models dlinaer", "Did you mean 'dlinear'?"),
        ("run --suite quick --models absent.py:Mine", "No such file"),
        ("run --suite quick --datasets ETTh3", "Did you mean 'ETTh"),
        ("run --suite quick --horizons 0", "greater than 0"),
        ("run --suite quick --horizons soon", "integer"),
        ("run --suite quick --horizons 4000", "need 4,096"),
        ("run --suite quick --budget huge", "'smoke', 'standard' or 'paper'"),
        ("run --suite quick --set model.kernal=5", "Did you mean 'model.kernel'?"),
        ("run --suite quick --set model.kernel=wide", "integer"),
        ("run --suite quick --set train.learning_rate=.nan", "finite"),
        ("run --suite quick --models patchtst --set model.width=30", "multiple of heads"),
        ("run --suite quick --set train.epochs", "KEY=VALUE"),
        ("run --suite quick --device tpu", "auto, cpu, cuda"),
        ("run --suite quick --device cuda:99", "needs a GPU"),
        ("run --suite quick --jobs 0", "at least 1"),
        ("run --suite ablation --study kernal", "Did you mean 'kernel'?"),
        ("run --data absent.csv --horizons 4", "absent.csv"),
        ("run --suite quick --models ,", "--models: the list is empty"),
        ("run --suite quick --lookback 1.5", "--lookback: Input should be a valid integer"),
        ("run --suite quick --jobs none", "(got 'none')"),
        ("run --sute quick", "Did you mean --suite?"),
        ("run --suite", "--suite requires an argument"),
        ("run --suite quick --no-calibrated", "--no-calibrated"),
        ("run --suite quick surplus", "surplus"),
        ("rnu", "rnu"),
        ("forecast --horizon 4", "--data"),
        ("forecast --data a.csv --encoding utf-9", "--encoding: unknown encoding"),
        ("forecast --data a.csv --period 0", "--period: Input should be greater than 0"),
        ("forecast --data a.csv --seed -1", "--seed"),
        ("forecast --data a.csv --seed 4294967296", "--seed"),
        ("ui --port 65536", "--port"),
        ("list metrics", "'models', 'datasets', 'tasks' or 'suites'"),
        ("results --suite quick", "no runs"),
        ("report", "--results FILE"),
        ("check --suite quick --baseline absent.json", "absent.json"),
    ],
)
def test_invalid_input_prints_one_line_and_exits_2(
    command_line, message, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    status, stdout, stderr = cli(*command_line.split())
    assert (status, stdout, stderr.count("Error: ")) == (2, "", 1)
    last_line = stderr.splitlines()[-1]  # the plan precedes an error in --device
    assert last_line.startswith("Error: ")
    assert message in last_line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("category", "names"),
    [("models", REGISTRY), ("datasets", ["ETTm2", "illness", "generated"]), ("suites", ["quick"])],
)
def test_list_prints_one_item_per_line(category, names, cli):
    assert set(names) <= {line.split()[0] for line in cli("list", category)[1].splitlines()}


def test_no_command_prints_help_and_exits_2(cli):
    status, stdout, _ = cli()
    assert status == 2
    assert all(command in stdout for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_no_generated_negative_options(command, cli):
    status, stdout, _ = cli(command, "-h")
    assert status == 0
    assert f"python -m bench {command}" in stdout
    expected = {"forecast": ["--no-plot"], "ui": ["--no-browser"]}.get(command, [])
    assert re.findall(r"--(?:no|empty)-[\w-]+", stdout) == expected


@pytest.mark.parametrize("command", ["run", "check", "forecast"])
def test_help_lists_every_read_option(command, cli):
    expected = {f"--{name.replace('_', '-')}" for name in ReadOptions.model_fields}
    assert expected | {"--month-first"} <= set(cli(command, "--help")[1].split())


def test_help_and_list_import_no_heavy_library():
    code = (
        "import sys; from bench.cli.app import run_command\n"
        "for tokens in (['check', '-h'], ['forecast', '-h'], ['list', 'models']):\n"
        "    run_command(tokens)\n"
        "print(sorted({'torch', 'pandas', 'mlflow', 'optuna', 'matplotlib'} & set(sys.modules)))"
    )
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    assert output.endswith("\n[]\n")
