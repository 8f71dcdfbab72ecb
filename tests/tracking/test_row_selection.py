import sys
from dataclasses import replace

import pytest

import bench
from bench.execution import jobs
from bench.reporting.leaderboard import build_leaderboards
from bench.result_schema.row import ResultRow
from bench.tracking.model_versions import make_version_tags
from bench.tracking.row_selection import mark_superseded_rows
from tests.tracking.helpers import run_suite, write_model

pytestmark = pytest.mark.usefixtures("workspace", "inline_workers")
ROW = ResultRow(model="m", dataset="d", horizon=1, seed=0, cell_id="id", source_hash="old")


def test_results_show_the_settings_requested_last():
    first_ids = run_suite().run_id.tolist()
    second_ids = run_suite(settings={"model.kernel": 5}).run_id.tolist()
    assert bench.results("quick").run_id.tolist() == second_ids != first_ids
    run_suite()
    assert bench.results("quick").run_id.tolist() == first_ids


def test_seeds_of_older_settings_are_superseded(monkeypatch):
    run_suite(trials=0, seeds=[0, 1, 2])
    current_table = run_suite(trials=0, settings={"model.kernel": 5})
    table = bench.results("quick")
    assert table.superseded.tolist() == [0, 1, 1]
    (leaderboard,) = build_leaderboards(table)
    assert leaderboard.table["MSE"][0] == f"{current_table.mse[0]:.3f}"

    monkeypatch.setattr(jobs, "fit_model", lambda *arguments: sys.exit())
    with pytest.raises(SystemExit):
        run_suite(trials=0, settings={"model.kernel": 7})
    table = bench.results("quick")
    assert (table.status[0], table.superseded.tolist()) == ("missing", [0, 1, 1])


def test_settings_requested_again_stay_current_after_another_plan():
    run_suite(trials=0)
    run_suite(trials=0, seeds=1, settings={"model.kernel": 5})
    run_suite(trials=0)
    run_suite(models="naive")
    assert bench.results("quick").superseded.tolist() == [0, 1, 0]


def test_edited_model_supersedes_other_horizons_until_it_is_reverted(fitted_seeds):
    original_table = run_suite(models=write_model(offset=0), horizons=[12, 24])
    run_suite(models=write_model(offset=5), horizons=12)
    run_suite(models="naive", horizons=24)  # replaces the stored plan
    table = bench.results("quick")
    assert list(zip(table.model, table.horizon, table.superseded, strict=True)) == [
        ("Constant", 12, 0),
        ("Constant", 24, 1),
        ("naive", 24, 0),
    ]

    run_suite(models=write_model(offset=5), horizons=24)
    fit_count = len(fitted_seeds)
    run_suite(models=write_model(offset=0), horizons=12)
    table = bench.results("quick").query("model == 'Constant'")
    assert table.run_id.tolist() == original_table.run_id.tolist()
    assert (table.superseded.tolist(), len(fitted_seeds)) == ([0, 0], fit_count)


@pytest.mark.parametrize(
    ("planned_changes", "expected"),
    [
        ([{}], [0, 0, 0, 0]),
        ([{"source_hash": "new"}], [1, 1, 1, 0]),
        ([{"weights_revision": "v2"}], [1, 1, 0, 0]),
        ([{"source_hash": "", "cell_id": ""}], [0, 0, 0, 0]),  # an unavailable dataset
        ([{}, {"source_hash": "new", "variant": "from another file"}], [0, 0, 0, 0]),
    ],
)
def test_source_hash_applies_per_model_and_weights_revision_per_variant(planned_changes, expected):
    rows = [ROW, replace(ROW, dataset="e"), replace(ROW, variant="v"), replace(ROW, model="n")]
    tags = make_version_tags(rows, {})
    tags |= make_version_tags([replace(ROW, **changes) for changes in planned_changes], tags)
    assert [row.superseded for row in mark_superseded_rows(rows, tags)] == expected
