import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from bench.data.catalogue import CATALOGUE
from bench.data.download import DatasetUnavailableError, locate_dataset_file

FILE_CONTENT = b"date,OT\n2020-01-01,1\n"


@pytest.fixture
def entry(tmp_path, monkeypatch):
    """A catalogue entry on a loopback server, with an empty cache and no BENCH_DATA_DIR."""
    (tmp_path / "served").mkdir()
    (tmp_path / "served" / "small.csv").write_bytes(FILE_CONTENT)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("BENCH_OFFLINE", "0")
    monkeypatch.delenv("BENCH_DATA_DIR", raising=False)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/small.csv"
        yield CATALOGUE["ETTh1"]._replace(url=url, sha256=hashlib.sha256(FILE_CONTENT).hexdigest())
        server.shutdown()


def test_download_shows_progress_and_is_cached(entry, tmp_path, capsys):
    assert locate_dataset_file("small", entry).read_bytes() == FILE_CONTENT
    assert "100%" in capsys.readouterr().err
    (tmp_path / "served" / "small.csv").unlink()
    assert locate_dataset_file("small", entry) == tmp_path / "cache" / "small.csv"


def test_corrupt_download_is_not_cached(entry, tmp_path):
    (tmp_path / "served" / "small.csv").write_bytes(b"<html>")
    with pytest.raises(DatasetUnavailableError, match="checksum"):
        locate_dataset_file("small", entry)
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("offline", ["0", "1"])
def test_unavailable_file_error_includes_url_and_path(entry, tmp_path, monkeypatch, offline):
    monkeypatch.setenv("BENCH_OFFLINE", offline)
    if offline == "0":
        (tmp_path / "served" / "small.csv").unlink()
    with pytest.raises(DatasetUnavailableError) as error:
        locate_dataset_file("small", entry)
    assert f"Save {entry.url} as {tmp_path / 'cache' / 'small.csv'}" in str(error.value)


def test_data_directories_are_searched_in_order(entry, tmp_path, monkeypatch):
    (tmp_path / "small.csv").write_bytes(b"not read")
    directories = [tmp_path / "absent", tmp_path / "served", tmp_path]
    monkeypatch.setenv("BENCH_DATA_DIR", os.pathsep.join(map(str, directories)))
    assert locate_dataset_file("small", entry) == tmp_path / "served" / "small.csv"


def test_corrupt_local_file_is_rejected_and_not_modified(entry, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA_DIR", str(tmp_path))
    (tmp_path / "small.csv").write_bytes(FILE_CONTENT[:-3])
    with pytest.raises(DatasetUnavailableError, match="corrupt"):
        locate_dataset_file("small", entry)
    assert (tmp_path / "small.csv").read_bytes() == FILE_CONTENT[:-3]
