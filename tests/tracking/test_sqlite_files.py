import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import bench
from bench.tracking.location import StoreLocation
from bench.tracking.sqlite_files import create_database, recover_database
from bench.tracking.store import Store
from tests.tracking.helpers import run_suite, snapshot_directory


def execute_script(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def fill_database(database, row_count):
    rows = ", ".join(f"('{index:0500}')" for index in range(row_count))
    execute_script(database, "CREATE TABLE IF NOT EXISTS items (value)")
    execute_script(database, f"INSERT INTO items VALUES {rows}")


def read_values(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("SELECT value FROM items").fetchall()


def simulate_crash(database, statement):
    """Leave `database` and its journal as a kill in the middle of `statement` would."""
    paths = [database, database.with_name(f"{database.name}-journal")]
    with closing(sqlite3.connect(database, autocommit=False)) as connection:
        connection.execute("PRAGMA cache_size = 1")  # writes pages before the commit
        connection.execute(statement)
        contents = [path.read_bytes() for path in paths]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)


CRASHING_STATEMENTS = ["UPDATE items SET value = replace(value, '0', 'x')", "DROP TABLE items"]


@pytest.mark.parametrize("statement", CRASHING_STATEMENTS)
def test_journal_is_applied_to_its_own_database(statement, tmp_path):
    fill_database(database := tmp_path / "a.db", 200)
    expected = read_values(database)
    simulate_crash(database, statement)
    recover_database(database, "items")
    assert read_values(database) == expected


@pytest.mark.parametrize("statement", CRASHING_STATEMENTS)
def test_journal_is_not_applied_to_a_restored_backup(statement, tmp_path):
    fill_database(database := tmp_path / "a.db", 50)
    expected, backup = read_values(database), database.read_bytes()
    fill_database(database, 200)
    simulate_crash(database, statement)
    database.write_bytes(backup)
    recover_database(database, "items")
    assert (read_values(database), database.read_bytes()) == (expected, backup)


def test_interrupted_creation_leaves_no_database(tmp_path):
    def create_and_exit(path):
        fill_database(path, 1)
        assert not database.exists()  # which is all that `kill -9` would leave
        raise SystemExit

    database = tmp_path / "a.db"
    with pytest.raises(SystemExit):
        create_database(database, create_and_exit)
    create_database(database, lambda path: fill_database(path, 2))
    create_database(database, lambda path: fill_database(path, 3))
    assert (len(read_values(database)), list(tmp_path.iterdir())) == (2, [database])


def test_stale_creation_markers_delete_nothing(workspace, inline_workers, fitted_seeds):
    table = run_suite()
    for name in ("mlflow.db", "studies.db"):
        Path(f"mlruns/.{name}.creating").touch()
    assert bench.results("quick").equals(table)
    run_suite(trials=3)
    assert len(fitted_seeds) <= 4  # two stored trials, one new trial and at most one refit
    assert not list(Path("mlruns").glob(".*"))


def test_half_created_database_is_moved_aside(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    Path("mlruns").mkdir()
    Path("mlruns/.mlflow.db.creating").touch()
    execute_script("mlruns/mlflow.db", "CREATE TABLE experiments (name)")
    content = Path("mlruns/mlflow.db").read_bytes()
    with pytest.raises(bench.UserError, match="no runs"):
        bench.results("quick")
    assert [path.read_bytes() for path in Path("mlruns").glob("mlflow.db*")] == [content]
    assert "creation was interrupted" in caplog.text


def test_read_only_store_with_a_hot_journal_is_read_from_a_copy(workspace, monkeypatch):
    Store().get_or_create_experiment("quick")
    directory = shutil.copytree("mlruns", workspace / "archive")
    fill_database(directory / "mlflow.db", 200)
    simulate_crash(directory / "mlflow.db", CRASHING_STATEMENTS[0])
    snapshot = snapshot_directory(directory)
    monkeypatch.setattr(StoreLocation, "is_writable", lambda location: False)
    store = Store(f"sqlite:///{directory}/mlflow.db", create=False)
    assert [experiment.name for experiment in store.list_experiments()] == ["quick"]
    assert snapshot_directory(directory) == snapshot
