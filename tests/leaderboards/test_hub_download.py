"""The download path, against a loopback server with the hub's URL scheme and file layouts."""

import hashlib
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from bench.data.leaderboards.definitions import list_tasks
from bench.data.leaderboards.hub_download import REVISIONS
from bench.data.leaderboards.loader import load_tasks
from tests.leaderboards.helpers import (
    load_task,
    make_fev_table,
    make_gift_eval_table,
    write_task_file,
)

DATASET_CARD = """---
license: other
configs:
- config_name: ercot_1D
  data_files:
  - split: train
    path: ercot/1D/train-*
- config_name: nn5
  data_files:
  - split: train
    path: nn5/train-*
---
# Datasets
"""
FEV_TASK = list_tasks("fev_bench")["ercot_1D"]


class MockHubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        content = self.server.responses.get(self.path, self.server.default_status)
        if isinstance(content, bytes):
            self.send_response(200)
        elif isinstance(content, str):
            self.send_response(302)
            self.send_header("Location", content)
        else:
            self.send_response(content)
        body = content if isinstance(content, bytes) else b""
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class MockHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockHubHandler)
        self.responses, self.requested_paths, self.default_status = {}, [], 404

    def add_directory(self, repository, directory, files):
        """Serve `files` as the hub does: listed with their SHA-256, and behind a redirect."""
        revision, listing = REVISIONS[repository], []
        files_path = f"/datasets/{repository}/resolve/{revision}"
        for name, content in files.items():
            sha256 = hashlib.sha256(content).hexdigest()
            listing.append({"type": "file", "path": f"{directory}/{name}", "lfs": {"oid": sha256}})
            self.responses[f"{files_path}/{directory}/{name}"] = f"/storage/{sha256}"
            self.responses[f"/storage/{sha256}"] = content
        listing.append({"type": "file", "path": f"{directory}/state.json"})
        listing_path = f"/api/datasets/{repository}/tree/{revision}/{directory}"
        self.responses[listing_path] = json.dumps(listing).encode()
        self.responses[f"{files_path}/README.md"] = DATASET_CARD.encode()


@pytest.fixture
def hub(task_directory, monkeypatch):
    with MockHub() as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("BENCH_OFFLINE", "0")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def add_parquet_shards(hub, task, directory):
    table, files = make_fev_table([("2020-01-01", 700), ("2020-01-01", 650)]), {}
    for index in range(2):
        parquet.write_table(table.slice(index, 1), sink := pa.BufferOutputStream())
        files[f"train-0000{index}-of-00002.parquet"] = sink.getvalue().to_pybytes()
    hub.add_directory(task.repository, directory, files)
    return table


@pytest.mark.parametrize(
    ("task", "directory"), [(FEV_TASK, "ercot/1D"), (list_tasks("chronos_zeroshot")["nn5"], "nn5")]
)
def test_parquet_shards_are_cached_and_equal_a_local_file(
    hub, task_directory, monkeypatch, task, directory
):
    table = add_parquet_shards(hub, task, directory)
    expected_digest = load_task(task).digest
    hub.requested_paths.clear()
    assert load_task(task).digest == expected_digest
    monkeypatch.setenv("BENCH_OFFLINE", "1")
    assert load_task(task).digest == expected_digest
    write_task_file(task_directory, task, table)
    assert load_task(task).digest == expected_digest
    assert hub.requested_paths == []


def test_gift_eval_arrow_stream_is_downloaded_once_for_all_terms(hub):
    tasks = [list_tasks("gift_eval")[f"bitbrains_rnd/5T/{term}"] for term in ("short", "medium")]
    targets = np.arange(6000.0).reshape(2, 2, 1500)
    table = make_gift_eval_table(targets, "5T")
    table = table.set_column(3, "target", table["target"].cast(pa.list_(pa.list_(pa.float32()), 2)))
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table, max_chunksize=1)
    files = {"data-00000-of-00001.arrow": sink.getvalue().to_pybytes(), "cache.pkl": b""}
    hub.add_directory("Salesforce/GiftEval", "bitbrains_rnd/5T", files)
    datasets, _ = load_tasks(tasks)
    np.testing.assert_array_equal(datasets[tasks[1].name].values, np.vstack(targets.mT))
    assert len(hub.requested_paths) == 3  # the listing, the redirect and the file


@pytest.mark.parametrize(
    ("benchmark", "status"), [("gift_eval", 503), ("fev_bench", 429), ("fev_bench", 404)]
)
def test_failed_request_is_not_repeated_for_other_tasks(hub, benchmark, status):
    hub.default_status = status
    _, reasons = load_tasks(list_tasks(benchmark).values())
    (reason,) = set(reasons.values())
    assert reasons.keys() == list_tasks(benchmark).keys() and f"HTTP {status}" in reason
    assert len(hub.requested_paths) == 1


def test_absent_directory_does_not_block_other_tasks(hub):
    add_parquet_shards(hub, FEV_TASK, "ercot/1D")
    datasets, reasons = load_tasks([replace(FEV_TASK, name="absent", directory="nn5"), FEV_TASK])
    assert list(datasets) == [FEV_TASK.name] and "HTTP 404" in reasons["absent"]


@pytest.mark.parametrize(
    ("path_part", "message"),
    [("/storage/", "wrong checksum"), ("/tree/", "malformed"), ("README.md", "malformed")],
)
def test_corrupt_response_is_not_cached(hub, path_part, message):
    add_parquet_shards(hub, FEV_TASK, "ercot/1D")
    hub.responses |= {path: b"<html>" for path in hub.responses if path_part in path}
    assert message in load_tasks([FEV_TASK])[1][FEV_TASK.name]
    add_parquet_shards(hub, FEV_TASK, "ercot/1D")
    assert load_task(FEV_TASK).item_count == 2


def test_offline_mode_and_script_datasets_make_no_request(hub, monkeypatch):
    assert "script" in load_tasks([list_tasks("chronos_zeroshot")["ETTh"]])[1]["ETTh"]
    monkeypatch.setenv("BENCH_OFFLINE", "1")
    assert "BENCH_OFFLINE" in load_tasks([FEV_TASK])[1][FEV_TASK.name]
    assert hub.requested_paths == []
