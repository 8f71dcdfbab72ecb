"""Artifacts in a shared database. A SQLite URI that names its driver is treated as one."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import bench
from bench.tracking import artifact_table
from bench.tracking.results import SuiteResults
from bench.tracking.store import Store
from tests.tracking.helpers import run_suite, write_suite

pytestmark = pytest.mark.usefixtures("inline_workers")


@pytest.fixture
def machine_switch(tmp_path, empty_store, monkeypatch):
    """Call it with a machine's name. Only that machine's directory exists afterwards."""
    shutil.copy(empty_store / "mlflow.db", tmp_path / "shared.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite+pysqlite:///{tmp_path}/shared.db")
    monkeypatch.setattr(artifact_table, "_CHUNK_BYTES", 5000)
    for name in ("first", "second"):
        (tmp_path / f"{name}.unmounted").mkdir()

    def switch_machine(name):
        for path in (tmp_path / "first", tmp_path / "second"):
            if path.exists():
                path.rename(path.with_suffix(".unmounted"))
        monkeypatch.chdir((tmp_path / f"{name}.unmounted").rename(tmp_path / name))

    switch_machine("first")
    return switch_machine


def test_every_machine_reads_all_artifacts(machine_switch, fitted_seeds, tmp_path):
    (first_id,) = run_suite(trials=0).run_id
    assert len(Store().client.list_artifacts(first_id)) == 3  # the copy for MLflow's UI
    content = bench.load(first_id).content

    machine_switch("second")
    assert bench.load(first_id).content == content
    run_suite(write_suite("other"), trials=0)
    (second_id,) = run_suite(trials=0, seeds=1).run_id
    assert fitted_seeds == [0, 1]
    assert not (tmp_path / "first").exists()

    machine_switch("first")
    assert bench.load(second_id).content != content
    assert len(SuiteResults(Store(), "quick").load_details()) == 2
    assert len(SuiteResults(Store(), "other").load_details()) == 1


def test_unshared_artifacts_are_reported_until_their_machine_opens_the_store(
    machine_switch, tmp_path, caplog
):
    (run_id,) = run_suite(trials=0).run_id
    with closing(sqlite3.connect(tmp_path / "shared.db")) as connection:
        connection.execute("DROP TABLE decobench_artifacts")  # as DecoBench 0.1 left it

    machine_switch("second")
    with pytest.raises(bench.UserError, match="on the machine that wrote them"):
        bench.load(run_id)
    assert SuiteResults(Store(), "quick").load_details() == {}
    assert "omit 1 run" in caplog.text
    assert bench.load(run_suite(write_suite("other"), trials=0).run_id[0])
    assert "cannot be reused" in caplog.text

    machine_switch("first")
    bench.results("quick")
    machine_switch("second")
    caplog.clear()
    assert bench.load(run_id)
    assert (len(SuiteResults(Store(), "quick").load_details()), caplog.text) == (1, "")
