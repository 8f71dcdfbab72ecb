import json
import shutil
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

import bench
from bench.tracking.store import Store


def test_ui_listens_on_loopback_accepts_runs_and_compares_them(
    workspace, inline_workers, start_command, free_port, monkeypatch, tmp_path_factory
):
    options = {"budget": "smoke", "trials": 2, "settings": {"train.steps_per_epoch": 3}}
    local_table = bench.run("quick", models=["naive", "dlinear"], **options)
    server = start_command("ui", "--port", free_port)
    ui_url = server.stdout.readline().split()[-1]
    processes = psutil.Process(server.pid).children(recursive=True)
    bound_addresses = {
        c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"
    }
    assert bound_addresses == {"127.0.0.1"}

    monkeypatch.chdir(tmp_path_factory.mktemp("client"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port}")
    Path("remote.yaml").write_text("models: fits\ndatasets: generated\nhorizons: 24")
    remote_table = bench.run("remote.yaml", **options)
    assert bench.run("remote.yaml", **options).run_id[0] == remote_table.run_id[0]
    assert "data:image/png" in bench.report("remote").read_text()
    assert not Path("mlruns/mlflow.db").exists()

    if not shutil.which("chromium"):
        pytest.skip("the browser checks need chromium")
    from playwright.sync_api import sync_playwright

    experiment_ids = quote(json.dumps([Store().get_experiment("quick").experiment_id]))
    run_ids = quote(json.dumps(local_table.run_id.tolist()))
    comparison_path = f"compare-runs?runs={run_ids}&experiments={experiment_ids}"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(ui_url)
        page.get_by_text("dlinear generated h24 seed 0").first.wait_for()
        page.goto(f"{ui_url.partition('#')[0]}#/{comparison_path}")
        page.get_by_text("Comparing 2 Runs").first.wait_for()
        page.get_by_text("nmae_window").first.wait_for()

    server.terminate()
    assert not psutil.wait_procs(processes, timeout=20)[1]
