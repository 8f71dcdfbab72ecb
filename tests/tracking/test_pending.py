"""Outages of a tracking server, simulated by a loopback proxy in front of a real one."""

import http.client
import shutil
import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import bench
from bench.execution import jobs
from bench.tracking import run_repository
from bench.tracking.errors import StoreUnavailableError
from bench.tracking.location import StoreLocation
from bench.tracking.store import Store
from bench.tracking.ui import HOST, serve_ui
from tests.tracking.helpers import list_runs, run_suite, write_model, write_suite

pytestmark = pytest.mark.usefixtures("inline_workers")


class ProxyHandler(BaseHTTPRequestHandler):
    """Fails requests whose path contains `failing_path`, with `failure_status` or no response."""

    def forward_request(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_failing = proxy.failing_path is not None and proxy.failing_path in self.path
        status, content = proxy.failure_status, b"The proxy failed."
        if not is_failing or proxy.forwards_failing_requests:
            with closing(http.client.HTTPConnection(HOST, proxy.upstream_port)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                response = connection.getresponse()
                if not is_failing:
                    status, content = response.status, response.read()
        if status:
            self.send_response(status)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PUT = forward_request

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def server_port(tmp_path_factory, empty_store):
    directory = shutil.copytree(empty_store, tmp_path_factory.mktemp("server") / "mlruns")
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with serve_ui(StoreLocation.resolve(f"sqlite:///{directory}/mlflow.db"), port):
        yield port


@pytest.fixture
def proxy(server_port, tmp_path, monkeypatch):
    with ThreadingHTTPServer((HOST, 0), ProxyHandler) as proxy:
        proxy.upstream_port = server_port
        proxy.failing_path, proxy.failure_status, proxy.forwards_failing_requests = None, 0, False
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@{HOST}:{proxy.server_port}")
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        monkeypatch.setattr(run_repository, "_RETRY_DELAY_FACTOR", 0)
        try:
            store = Store()
            for experiment in store.list_experiments():
                store.client.delete_experiment(experiment.experiment_id)
            yield proxy
        finally:
            proxy.shutdown()


@pytest.fixture
def outage_schedule(proxy, monkeypatch):
    """A list whose items become `proxy.failing_path`, one as each cell starts."""
    failing_paths, run_cell = [], jobs.run_cell

    def run_cell_on_schedule(*arguments):
        if failing_paths:
            proxy.failing_path = failing_paths.pop(0)
        return run_cell(*arguments)

    monkeypatch.setattr(jobs, "run_cell", run_cell_on_schedule)
    return failing_paths


def list_pending_files():
    return list(Path("mlruns/pending").rglob("*.zip"))


def test_results_of_an_outage_are_stored_by_the_next_command(proxy, outage_schedule, fitted_seeds):
    outage_schedule.append("/")
    with pytest.raises(bench.UserError, match=r"pending/\w+ holds 2 pending results") as error_info:
        run_suite(horizons=[12, 24])
    assert "hunter2" not in str(error_info.value)
    with pytest.raises(bench.UserError, match="holds 2 pending results"):
        bench.results("quick")

    proxy.failing_path = None
    table = bench.results("quick")
    assert table.status.tolist() == ["finished"] * 2
    assert run_suite(horizons=[12, 24]).equals(table)
    assert bench.load(table.run_id[0]).checkpoint.metadata.model == "dlinear"
    assert (len(fitted_seeds), len(list_runs()), list_pending_files()) == (4, 6, [])


@pytest.mark.parametrize(
    ("path", "is_processed"),
    [("runs/create", True), ("mlflow-artifacts", False), ("runs/update", True)],
)
def test_failure_at_any_step_of_a_write_creates_no_duplicate(
    path, is_processed, proxy, outage_schedule, fitted_seeds
):
    proxy.forwards_failing_requests = is_processed
    outage_schedule += [path, None]
    assert run_suite(trials=0, seeds=[0, 1]).status.tolist() == ["finished"] * 2
    assert [run.info.status for run in list_runs()] == ["FINISHED"] * 2
    assert (fitted_seeds, list_pending_files()) == ([0, 1], [])


def test_outage_does_not_retrain_a_cell_of_another_suite(proxy, outage_schedule, fitted_seeds):
    run_suite(write_suite("other"), trials=0, horizons=24)
    outage_schedule.append("/")
    with pytest.raises(StoreUnavailableError, match="holds 2 pending results"):
        run_suite(trials=0, horizons=[12, 24, 48])
    proxy.failing_path = None
    assert run_suite(trials=0, horizons=[12, 24, 48]).status.tolist() == ["finished"] * 3
    assert len(fitted_seeds) == 3


def test_rejected_result_stays_pending_and_blocks_no_other_suite(proxy, outage_schedule):
    proxy.failure_status = 403
    outage_schedule.append("runs/create")
    with pytest.raises(bench.UserError, match=r"403.*holds 1 pending result"):
        run_suite(trials=0)
    assert Store().get_or_create_experiment("other")
    proxy.failing_path = None
    assert bench.results("quick").status.tolist() == ["finished"]


def test_failed_read_is_reported_as_an_outage(proxy):
    (run_id,) = run_suite(models=write_model()).run_id
    for proxy.failure_status in (0, 404, 502):
        for proxy.failing_path in ("runs/get", "artifacts?path", "checkpoint.safetensors"):
            with pytest.raises(StoreUnavailableError, match="Cannot read"):
                bench.load(run_id)
        for proxy.failing_path in ("get-by-name", "runs/search", "plan.json", "details.json"):
            with pytest.raises(StoreUnavailableError):
                bench.report("quick")
    proxy.failing_path = None
    for unknown_id in ("0" * 32, "not an id!"):
        with pytest.raises(bench.UserError, match="There is no run"):
            bench.load(unknown_id)
