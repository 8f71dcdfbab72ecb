"""A project written by DecoBench 0.1 opens in another directory. See tests/fixtures/README.md."""

import tarfile
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import optuna
import pandas as pd
import pytest
from sqlalchemy import NullPool

import bench
from bench.reporting.gate import read_baseline
from bench.reporting.results_csv import read_results_csv
from bench.tracking.results import SuiteResults
from bench.tracking.store import Store
from tests.tracking.helpers import list_runs

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "project_0_1.tar.xz"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def assert_forecast_unchanged(forecast, model):
    expected = pd.read_csv(f"expected/{model}.csv")
    assert forecast.columns.tolist() == expected.columns.tolist()
    assert forecast["ds"].astype(str).tolist() == expected["ds"].tolist()
    np.testing.assert_allclose(forecast.iloc[:, 2:], expected.iloc[:, 2:], rtol=1e-4)


def test_results_details_and_report(caplog):
    expected_table, _ = read_results_csv(Path("expected/results.csv"))
    report_table, expected_details = read_results_csv(Path("reports/load/results.csv"))
    pd.testing.assert_frame_equal(bench.results("load"), expected_table)
    pd.testing.assert_frame_equal(report_table, expected_table)
    details = SuiteResults(Store(), "load").load_details()
    assert set(details) == set(expected_details) == set(expected_table.cell_id)
    for cell_id, expected in expected_details.items():
        metric, errors = expected.by_block.popitem()  # the sidecar omits some, and rounds the rest
        assert details[cell_id].by_block[metric] == pytest.approx(errors, rel=1e-4)
    assert "data:image/png" in bench.report("load", out="report").read_text()
    assert not caplog.text


def test_studies_trials_and_baseline():
    storage = optuna.storages.RDBStorage("sqlite:///mlruns/studies.db", {"poolclass": NullPool})
    (name,) = optuna.get_all_study_names(storage)
    assert len(optuna.load_study(study_name=name, storage=storage).trials) == 2
    assert sum(run.info.run_name.startswith("trial") for run in list_runs("load")) == 2
    entries = read_baseline(Path("baseline.json")).entries
    assert {entry.model for entry in entries} == {"naive", "dlinear"}


@pytest.mark.parametrize("model", ["naive", "dlinear", "decocast", "decovae", "Linear"])
def test_stored_run_gives_the_same_forecast(model, cli):
    run_id = bench.results("load").set_index("model").run_id[model]
    arguments = ("--data", "load.csv", "--run", run_id, "--out", "next.csv", "--no-plot")
    assert cli("forecast", *arguments)[0] == 0
    assert_forecast_unchanged(pd.read_csv("next.csv"), model)


def test_exported_model_gives_the_same_forecast():
    forecast = mlflow.pyfunc.load_model("exported").predict(pd.read_csv("load.csv"))
    assert_forecast_unchanged(forecast, "Linear")


def test_new_run_supersedes_only_its_own_model(inline_workers):
    options = {"horizons": 6, "lookback": 48, "budget": "smoke", "trials": 2}
    assert bench.run(data="load.csv", models="dlinear", **options).status.tolist() == ["finished"]
    table = bench.results("load")
    superseded_rows = table[table.superseded == 1]
    assert (superseded_rows.model.tolist(), superseded_rows.horizon.tolist()) == (["dlinear"], [12])
    assert len(SuiteResults(Store(), "load").load_details()) == 6
