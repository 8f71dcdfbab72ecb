import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench.errors import UserError
from bench.model_loading.resolver import list_default_models
from bench.reporting.gate import compare_with_baseline, make_baseline, read_baseline, write_baseline
from tests.reporting.factory import make_benchmark_rows, make_cost_only_row, make_row, make_table

COMMITTED_BASELINE = read_baseline(Path(__file__).parents[2] / "reports" / "baseline.json")
COVERAGES = {"coverage_90": 0.8, "coverage_total_90": 0.5}


def make_rows(net=None, sampler=None, extra_rows=()):
    """Return a point model's row, a probabilistic model's and a skipped one, with overrides."""
    return [
        make_row("net", **net or {}),
        make_row("sampler", **COVERAGES | (sampler or {})),
        make_row("huge", status="skipped"),
        *extra_rows,
    ]


def run_gate(baseline, **changes):
    return compare_with_baseline(make_table(*make_rows(**changes)), baseline)


@pytest.fixture(scope="module")
def baseline():
    return make_baseline(make_table(*make_rows()))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"net": {"mse": 0.4 * 1.009}},
        {"net": {"mse": 0.4 * 0.991}},
        {"sampler": {"coverage_90": 0.809, "coverage_total_90": 0.5 + 2 / 99}},
        {"net": {"train_seconds": 1e6, "peak_memory_mb": 1e6, "hardware": "another"}},
    ],
    ids=str,
)
def test_changes_within_tolerance_pass(baseline, changes):
    assert run_gate(baseline, **changes).is_passing


@pytest.mark.parametrize(
    ("changes", "quantity", "failure_reason"),
    [
        ({"net": {"mse": 0.4 * 1.011}}, "mse", "rose"),
        ({"net": {"mse": 0.4 * 0.989}}, "mse", "fell"),
        ({"sampler": {"nmae": 0.3 * 0.989}}, "nmae", "fell"),
        ({"sampler": {"coverage_90": 0.811}}, "coverage_90", "rose"),
        ({"sampler": {"coverage_total_90": 0.5 - 3 / 99}}, "coverage_total_90", "fell"),
        ({"net": {"params": make_row("net")["params"] + 1}}, "params", "rose"),
        ({"net": {"flops": make_row("net")["flops"] - 1}}, "flops", "fell"),
        ({"net": {"nmae_window": None}}, "nmae_window", "missing or not finite"),
        ({"net": {"coverage_90": 0.9}}, "coverage_90", "not in the baseline"),
        ({"net": {"mse": float("inf")}}, "status", "failed: A score is not finite."),
        ({"net": {"crps": float("nan")}}, "status", "failed: A score is not finite."),
        ({"net": {"status": "failed", "reason": "Boom"}}, "status", "failed: Boom"),
        ({"net": {"status": "skipped"}}, "status", "skipped"),
        ({"net": {"status": "missing"}}, "status", "missing"),
        ({"net": {"protocol": 2}}, "protocol", "not comparable"),
        ({"net": {"budget": "paper"}}, "budget", "not comparable"),
        ({"net": {"data_hash": "x"}}, "data_hash", "not comparable"),
        ({"extra_rows": [make_row("new")]}, "status", "not in the baseline"),
        ({"extra_rows": [make_row("net", seed=1)]}, "status", "not in the baseline"),
    ],
    ids=range(19),
)
def test_changes_beyond_tolerance_fail(baseline, changes, quantity, failure_reason):
    verdict = run_gate(baseline, **changes)
    assert not verdict.is_passing
    listed_changes = verdict.changes[["Quantity", "Verdict"]].to_numpy().tolist()
    assert listed_changes == [[quantity, failure_reason]]
    assert "format 1" not in verdict.summary


def test_absent_cell_fails(baseline):
    verdict = compare_with_baseline(make_table(*make_rows()[1:]), baseline)
    assert [(finding.cell, finding.failure_reason) for finding in verdict.failures] == [
        ("net, load, horizon 24, seed 0", "missing")
    ]
    assert not compare_with_baseline(make_table(), baseline).is_passing


def test_every_recorded_seed_is_required_and_compared_with_itself():
    rows = [make_row(study="robustness", seed=seed, mse=seed / 10) for seed in (1, 2)]
    rows.append(make_cost_only_row("b"))
    baseline = make_baseline(make_table(*rows))
    assert compare_with_baseline(make_table(*rows), baseline).is_passing
    assert not compare_with_baseline(make_table(*rows[1:]), baseline).is_passing


def test_committed_baseline_covers_every_default_model():
    models = [entry.model for entry in COMMITTED_BASELINE.entries if not entry.skipped]
    assert sorted(models) == sorted(list_default_models())


@pytest.mark.parametrize("entry", COMMITTED_BASELINE.entries, ids=lambda entry: entry.model)
def test_five_percent_mse_change_fails_against_committed_baseline(entry):
    baseline = COMMITTED_BASELINE.model_copy(update={"entries": [entry]})
    row = entry.model_dump(include={"model", "variant", "dataset", "lookback", "horizon"})
    row |= {column: values.by_seed[0] for column, values in entry.values.items()}
    row |= entry.conditions | {"seed": 0, "status": "finished"}
    for factor, expected in ((1, []), (1.05, [("mse", "rose")]), (0.95, [("mse", "fell")])):
        verdict = compare_with_baseline(make_table(row | {"mse": factor * row["mse"]}), baseline)
        assert [(item.quantity, item.failure_reason) for item in verdict.failures] == expected


def test_format_1_baseline_opens_and_its_tolerances_are_ignored(tmp_path):
    path = tmp_path / "baseline.json"
    write_baseline(make_baseline(make_table(make_row(), make_row(seed=1))), path)
    content = json.loads(path.read_text()) | {"format": 1}
    (entry,) = content["entries"]
    entry["checked_seeds"] = [0]
    for values in entry["values"].values():
        values["tolerance"] = 1.0
    path.write_text(json.dumps(content))

    baseline = read_baseline(path)
    assert compare_with_baseline(make_table(make_row()), baseline).is_passing
    verdict = compare_with_baseline(make_table(make_row(mse=0.4 * 1.05)), baseline)
    assert [finding.quantity for finding in verdict.failures] == ["mse"]
    assert "format 1" in verdict.summary
    assert "--update" in verdict.summary


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([make_row(), make_row(seed=1, status="failed")], "did not finish"),
        ([make_row(), make_row(seed=1, mse=float("inf"))], "not finite"),
        ([make_row(), make_row(seed=1, config_id="other")], "differ in config_id"),
        ([], "no cell finished"),
    ],
    ids=range(4),
)
def test_make_baseline_rejects_invalid_tables(rows, message):
    with pytest.raises(UserError, match=message):
        make_baseline(make_table(*rows))


def test_baseline_round_trips_and_invalid_files_are_rejected(baseline, tmp_path):
    path = tmp_path / "new" / "baseline.json"
    with pytest.raises(UserError, match="--update"):
        read_baseline(path)
    write_baseline(baseline, path)
    assert read_baseline(path) == baseline
    valid_text = path.read_text()
    for invalid_text in (
        valid_text[:200],
        valid_text.replace('"format": 2', '"format": 3'),
        valid_text.replace('"0": 0.4', '"0": NaN'),
    ):
        path.write_text(invalid_text)
        with pytest.raises(UserError, match="not a baseline"):
            read_baseline(path)


def test_markdown_and_junit_escape_the_failure_reason(baseline):
    verdict = run_gate(baseline, net={"status": "failed", "reason": "\x1b[31m<a> & b|c"})
    suite = ElementTree.fromstring(verdict.render_junit()).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert "<a> & b|c" in suite.find("*/failure").get("message")
    assert "fails in 1 of 3 cells" in verdict.render_markdown()
    assert r"\<a\> \& b\|c" in verdict.render_markdown()
    assert "train_seconds" in verdict.render_markdown()


def test_changed_quantile_loss_fails():
    rows = make_benchmark_rows("fev_bench", tasks=2)
    baseline = make_baseline(make_table(*rows))
    assert compare_with_baseline(make_table(*rows), baseline).is_passing
    rows[0]["quantile_loss"] *= 1.02
    changes = compare_with_baseline(make_table(*rows), baseline).changes
    assert changes[["Quantity", "Verdict"]].to_numpy().tolist() == [["quantile_loss", "rose"]]
