import errno
import json
import os
import shutil
import subprocess
import sys
import traceback
from pathlib import Path

import optuna
import pytest
from mlflow import MlflowClient
from sqlalchemy import NullPool, event
from sqlalchemy.pool import Pool

import bench
from bench.tracking import store as store_module
from bench.tracking.location import StoreLocation
from bench.tracking.records import RunRecord
from bench.tracking.results import SuiteResults
from bench.tracking.store import Store
from bench.training import checkpoint
from tests.tracking.helpers import list_runs, run_suite, snapshot_directory

pytestmark = pytest.mark.usefixtures("workspace", "inline_workers")


def raise_disk_full(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_cell_run_has_params_metrics_tags_trials_and_artifacts(tmp_path):
    row = run_suite(seeds=[0, 1]).iloc[0]
    store, runs = Store(), list_runs()
    assert sorted(run.info.run_name for run in runs) == [
        *(f"dlinear generated h24 seed {seed}" for seed in (0, 1)),
        *(f"trial {number} of dlinear generated h24" for number in (0, 1)),
    ]
    assert {run.data.tags.get("mlflow.parentRunId") for run in runs} == {None, row.run_id}
    run = store.get_run(row.run_id)
    assert run.data.params["model.kernel"] == "25"
    assert run.data.metrics["mse"] == row.mse
    assert {"data_hash", "version.torch", "version.python", "command"} <= set(run.data.tags)
    curve = store.client.get_metric_history(row.run_id, "validation_loss")
    assert (len(curve), min(point.value for point in curve)) == (3, row.val_loss)

    files = store.download_run_artifacts(run)
    assert files["forecast.png"].startswith(b"\x89PNG")
    assert {file.path for file in store.client.list_artifacts(row.run_id)} == set(files)
    (tmp_path / "weights").write_bytes(files[checkpoint.FILE_NAME])
    settings = checkpoint.load_checkpoint(tmp_path / "weights").settings
    assert settings.to_flat_dict() == json.loads(row.settings)
    storage = optuna.storages.RDBStorage("sqlite:///mlruns/studies.db", {"poolclass": NullPool})
    (name,) = optuna.get_all_study_names(storage)
    assert optuna.load_study(study_name=name, storage=storage).best_value == row.val_loss


@pytest.mark.parametrize("method_name", ["log_batch", "set_terminated"])
@pytest.mark.parametrize("failing_call", [0, 1, 2])
def test_interrupted_write_leaves_no_partial_run(method_name, failing_call, monkeypatch):
    method, call_indices = getattr(MlflowClient, method_name), iter(range(99))

    def exit_on_failing_call(*arguments):
        if next(call_indices) == failing_call:
            raise SystemExit  # unlike KeyboardInterrupt, this triggers no cleanup
        return method(*arguments)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(MlflowClient, method_name, exit_on_failing_call)
        run_suite()
    assert bench.results("quick").status.tolist() == ["missing"]
    run_suite()
    assert [run.info.status for run in list_runs()] == ["FINISHED"] * 3


def test_moved_store_keeps_its_artifacts(workspace, monkeypatch):
    (run_id,) = run_suite(trials=0).run_id
    new_directory = workspace / "50% done? #2"
    shutil.move(workspace / "mlruns", new_directory / "mlruns")
    monkeypatch.chdir(new_directory)
    run_suite(trials=0, seeds=1)
    assert len(SuiteResults(Store(), "quick").load_details()) == 2
    assert len(Store().client.list_artifacts(run_id)) == 3  # what MLflow's UI shows
    assert not (workspace / "mlruns").exists()


def test_deleted_suite_can_run_again():
    run_suite(trials=0)
    Store().client.delete_experiment(Store().get_experiment("quick").experiment_id)
    assert run_suite(trials=0, seeds=1).status.tolist() == ["finished"]
    assert bench.results("quick").seed.tolist() == [1]


def test_newer_run_format_is_rejected():
    Store().client.set_tag(run_suite(trials=0).run_id[0], "decobench.format", "99")
    with pytest.raises(bench.UserError, match="newer DecoBench"):
        bench.results("quick")


def test_experiments_and_runs_are_read_from_every_page(monkeypatch):
    monkeypatch.setattr(store_module, "_EXPERIMENT_PAGE_SIZE", 2)
    monkeypatch.setattr(store_module, "_RUN_PAGE_SIZE", 2)
    store = Store()
    for name in "abcde":
        store.write_run(store.get_or_create_experiment(name), RunRecord(name, "report"))
    runs = store.search_runs(store.list_experiments(), "")
    assert sorted(run.info.run_name for run in runs) == list("abcde")


def test_moved_read_only_store_is_read_without_writes(workspace, monkeypatch):
    table = run_suite(trials=0)
    directory = shutil.move(workspace / "mlruns", workspace / "archive" / "mlruns")
    shutil.rmtree(directory / "locks")
    monkeypatch.chdir(directory.parent)
    # Permission bits do not restrict root, so the snapshot is what detects a write.
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda path, mode, **k: mode != os.W_OK and access(path, mode, **k)
    )
    snapshot = snapshot_directory(directory)

    assert bench.results("quick").equals(table)
    assert len(SuiteResults(Store(create=False), "quick").load_details()) == 1
    assert bench.report("quick", out=workspace / "report").exists()
    assert bench.load(table.run_id[0]).checkpoint.metadata.model == "dlinear"
    with pytest.raises(bench.UserError, match="read-only"):
        run_suite(trials=0, seeds=1)
    assert snapshot_directory(directory) == snapshot


@pytest.fixture
def page_limit():
    """Call it to make every SQLite file report a full disk when it has to grow."""

    def set_limit(connection, *arguments):
        connection.execute("PRAGMA max_page_count = 1")

    yield lambda: event.listen(Pool, "checkout", set_limit)
    event.remove(Pool, "checkout", set_limit)


def test_full_disk_in_the_database_gives_one_message(page_limit, capfd):
    store = Store()
    experiment = store.get_or_create_experiment("quick")
    page_limit()
    with pytest.raises(bench.UserError, match=r"disk is full\. Free disk space"):
        store.write_run(experiment, RunRecord("run", "cell", metrics={"loss": [1.0] * 9000}))
    assert "Traceback" not in capfd.readouterr().err


def test_full_disk_during_database_creation_leaves_no_file(page_limit):
    page_limit()
    with pytest.raises(bench.UserError, match=r"studies\.db: .*disk is full. Free disk space"):
        run_suite()
    with pytest.raises(bench.UserError, match=r"disk is full\. Free disk space"):
        Store("sqlite:///new/mlflow.db")
    assert [path.name for path in Path("new").iterdir()] == ["locks"]
    assert not list(Path("mlruns").glob("*studies*"))


@pytest.mark.parametrize("function", ["os.fsync", "filelock.FileLock.acquire"])
def test_full_disk_in_artifacts_or_locks_stops_writers_only(function, monkeypatch):
    table = run_suite(trials=0)
    monkeypatch.setattr(function, raise_disk_full)
    with pytest.raises(bench.UserError, match="No space left"):
        run_suite(trials=0, seeds=1)
    assert bench.results("quick").equals(table)


def test_damaged_study_database_is_named():
    Path("mlruns/studies.db").write_text("not a database" * 100)
    with pytest.raises(bench.UserError, match=r"studies\.db"):
        run_suite()


@pytest.mark.parametrize("uri", ["databricks", "databricks://profile", "databricks-uc"])
def test_databricks_without_credentials_is_rejected(uri, monkeypatch):
    monkeypatch.delenv("DATABRICKS_HOST", raising=False)
    monkeypatch.delenv("DATABRICKS_RUNTIME_VERSION", raising=False)
    monkeypatch.setenv("DATABRICKS_CONFIG_FILE", "absent.cfg")
    with pytest.raises(bench.UserError, match="no Databricks credentials"):
        StoreLocation.resolve(uri)


@pytest.mark.parametrize(
    "template",
    [
        "http://me:{password}@127.0.0.1:{port}",
        "http://me:{password}%2F1@127.0.0.1:{port}/path",
        "postgresql://me:{password}@127.0.0.1:{port}/runs",
        "postgresql://127.0.0.1:{port}/runs?user=me&password={password}",
        "unknown://me:a@{password}@127.0.0.1:{port}",
        "me:{password}@127.0.0.1:{port}",
    ],
)
def test_errors_never_show_a_password(template, free_port, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    password = "hunter2"
    with pytest.raises(bench.UserError, match=f"127.0.0.1:{free_port}") as error_info:
        Store(template.format(password=password, port=free_port))
    assert password not in "".join(traceback.format_exception(error_info.value))


def test_only_tracking_imports_mlflow_and_telemetry_is_disabled():
    root = Path(bench.__file__).parents[1]
    importing_packages = {
        path.parent.name
        for path in (*root.glob("bench/**/*.py"), *root.glob("models/**/*.py"))
        if "from mlflow" in (source := path.read_text()) or "import mlflow" in source
    }
    assert importing_packages == {"tracking"}
    expression = "os.environ['MLFLOW_DISABLE_TELEMETRY'], 'mlflow' in sys.modules"
    code = f"import os, sys, bench.tracking.location; print({expression})"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    assert output == "true False\n"
