import shutil
from pathlib import Path

import pytest

import bench
from tests.tracking.helpers import run_suite, write_model


@pytest.fixture
def run_id(tmp_path, empty_store, monkeypatch, inline_workers):
    """A run of custom/constant.py in the project directory `original`."""
    shutil.copytree(empty_store, tmp_path / "original" / "mlruns")
    monkeypatch.chdir(tmp_path / "original")
    return run_suite(models=write_model("custom/constant.py")).run_id[0]


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_relocated_project_loads_and_exports_its_own_file(relocate, run_id, tmp_path, monkeypatch):
    project = relocate(tmp_path / "original", tmp_path / "nested" / "new")
    monkeypatch.chdir(project)
    model_path = project / "custom" / "constant.py"
    model_path.write_text(source := f'"""A docstring."""\n{model_path.read_text()}# A comment.\n')
    run = bench.load(run_id)
    assert run.checkpoint.metadata.model == f"{model_path}:Constant"
    model_path.unlink()
    run.export("exported")
    assert Path("exported/data/run/Constant.py").read_text() == source


def test_file_is_found_from_the_store_in_any_working_directory(run_id, tmp_path, monkeypatch):
    project = shutil.move(tmp_path / "original", tmp_path / "new")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{project}/mlruns/mlflow.db")
    assert bench.load(run_id).reference.location == f"{project}/custom/constant.py:Constant"


def test_changed_or_missing_file_is_reported_and_never_executed(run_id):
    model_path = Path("custom/constant.py")
    model_path.write_text(f"{model_path.read_text()}open('executed', 'w').close()\n")
    with pytest.raises(bench.UserError, match="has changed since it was trained"):
        bench.load(run_id)
    assert not Path("executed").exists()
    model_path.unlink()
    with pytest.raises(bench.UserError, match="Cannot find the run's model file"):
        bench.load(run_id)
    assert bench.load(run_id, model=write_model("renamed.py"))


def test_file_inside_the_store_is_not_loaded(workspace, inline_workers):
    (run_id,) = run_suite(models=write_model("mlruns/constant.py")).run_id
    with pytest.raises(bench.UserError, match="outside the store"):
        bench.load(run_id)
