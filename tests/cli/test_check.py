"""The `check` command, against the committed baseline and faults injected into the real code."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench.evaluation.metrics import MetricAccumulator
from bench.model_loading.resolver import list_default_models
from models.dlinear import DLinear

COMMITTED_BASELINE_PATH = Path(__file__).parents[2] / "reports" / "baseline.json"
CHECK_COMMAND = ("check", "--suite", "regression", "--baseline", "baseline.json")
MODELS_OPTION = ("--models", "naive,dlinear")
JUNIT_PATH = Path("reports/regression/junit.xml")


@pytest.fixture(autouse=True)
def two_model_baseline(tmp_path, monkeypatch, inline_workers):
    baseline = json.loads(COMMITTED_BASELINE_PATH.read_text())
    baseline["entries"] = [
        entry for entry in baseline["entries"] if entry["model"] in ("naive", "dlinear")
    ]
    monkeypatch.chdir(tmp_path)
    Path("baseline.json").write_text(json.dumps(baseline))


def test_unchanged_code_passes_without_creating_a_store(cli):
    assert cli(*CHECK_COMMAND, *MODELS_OPTION)[0] == 0
    assert 'failures="0"' in JUNIT_PATH.read_text()
    assert not Path("mlruns").exists()


def test_zeroed_trend_branch_fails(cli, monkeypatch):
    monkeypatch.setattr(DLinear, "forward", lambda self, past: self._predict_components(past)[1].mT)
    status, stdout, _ = cli(*CHECK_COMMAND, *MODELS_OPTION)
    assert status == 1
    assert "fails in 1 of 2" in stdout


@pytest.mark.parametrize("factor", [0.95, 1.05])
def test_wrongly_scaled_metric_fails(factor, cli, monkeypatch):
    compute_metrics = MetricAccumulator.compute_metrics

    def compute_scaled_metrics(*arguments):
        metrics = compute_metrics(*arguments)
        return metrics | {"crps": factor * metrics["crps"]}

    monkeypatch.setattr(MetricAccumulator, "compute_metrics", compute_scaled_metrics)
    assert cli(*CHECK_COMMAND, *MODELS_OPTION)[0] == 1
    assert "crps" in Path("reports/regression/gate.md").read_text().lower()


def test_every_trained_model_has_a_higher_mse_without_training(cli):
    """Each fit of the baseline learns enough for the gate to detect a disabled optimizer."""
    no_training = ("--set", "train.learning_rate=1e-12", "--set", "train.steps_per_epoch=1")
    status, _, _ = cli(*CHECK_COMMAND[:-1], COMMITTED_BASELINE_PATH, *no_training)
    assert status == 1
    models_with_higher_mse = {
        case.get("name").partition(",")[0]
        for case in ElementTree.parse(JUNIT_PATH).iter("testcase")
        for line in case.findtext("failure", "").splitlines()
        if line.startswith("mse:") and line.endswith("(rose)")
    }
    assert models_with_higher_mse == set(list_default_models()) - {"naive", "seasonal_naive"}


def test_missing_cell_fails(cli):
    status, stdout, _ = cli(*CHECK_COMMAND, "--models", "naive")
    assert status == 1
    assert "missing" in stdout


def test_update_records_only_the_suite_seeds(cli):
    assert cli(*CHECK_COMMAND, "--models", "fits", "--update")[0] == 0
    (entry,) = json.loads(Path("baseline.json").read_text())["entries"]
    assert entry["seeds"] == [0]
    assert cli(*CHECK_COMMAND, "--models", "fits")[0] == 0
