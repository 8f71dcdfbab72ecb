import pytest


@pytest.fixture
def task_directory(tmp_path, monkeypatch):
    """An empty directory that is the only source of data."""
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("BENCH_DATA_DIR", str(tmp_path / "data"))
    return tmp_path / "data"
