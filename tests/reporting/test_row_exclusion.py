import pandas as pd
import pytest

from bench.reporting.builder import build_report_document, build_summary_document
from bench.reporting.comparison_groups import split_comparison_groups
from bench.reporting.details_reader import DetailsReader
from bench.reporting.leaderboard import build_leaderboards
from bench.reporting.render.markdown import render_markdown
from tests.reporting.factory import (
    make_cost_only_row,
    make_details_by_cell,
    make_row,
    make_table,
    make_variant_row,
)

CURRENT_VERSION = {"source_hash": "new", "weights_revision": "r2", "superseded": 0}
OLD_VERSIONS = [
    {"source_hash": "old", "superseded": 1},
    {"weights_revision": "r1", "superseded": 1},
    {"source_hash": "", "weights_revision": "", "superseded": 1},
    {"source_hash": "old"},
    {"weights_revision": "r1"},
    {"source_hash": "", "weights_revision": "", "superseded": None},
]


def get_statuses(*rows):
    (group,) = split_comparison_groups(make_table(*rows))
    return [row.status for row in group.rows]


@pytest.mark.parametrize("old_version", OLD_VERSIONS, ids=str)
def test_model_is_ranked_only_on_its_current_version(old_version):
    current_rows = [make_row("a", mse=0.195, seed=seed, **CURRENT_VERSION) for seed in (0, 1)]
    old_row = make_row("a", mse=25.0, horizon=96, **CURRENT_VERSION | old_version)
    other_rows = [make_row("b", mse=1.0, seed=seed) for seed in (0, 1)]
    other_rows.append(make_row("b", mse=7.0, horizon=96))
    table = pd.concat([make_table(old_row, *other_rows), make_table(*current_rows)])
    (leaderboard,) = build_leaderboards(table)
    assert leaderboard.table[["Model", "MSE"]].values.tolist() == [["a", "0.195"], ["b", "1.000"]]
    text = render_markdown(build_summary_document(table))
    (line,) = [line for line in text.splitlines() if line.startswith("| set aside | a |")]
    assert "The model's code or weights changed" in line
    assert "Run the cell again" in line
    assert "25.0" not in text


def test_superseded_values_do_not_affect_any_section():
    def render_report(old_scale):
        old_columns = {"source_hash": "old", "superseded": 1, "flops": int(1e6 * old_scale)}
        rows = [
            *(make_row("a", 1.0, horizon=horizon, source_hash="new") for horizon in (24, 48)),
            *(make_row("b", 1.5, horizon=horizon) for horizon in (24, 48, 96)),
            make_variant_row("a", "parts", "x", {"model.x": False}, 1.2, source_hash="new"),
            make_row("a", old_scale, horizon=96, **old_columns),
            make_row("a", old_scale, seed=1, **old_columns),
            make_variant_row("a", "parts", "y", {"model.y": False}, old_scale, **old_columns),
            make_cost_only_row("a", study="complexity", dataset="wide", **old_columns),
        ]
        details_reader = DetailsReader(make_details_by_cell(rows, include_figures=False))
        return build_report_document(make_table(*rows), details_reader)

    document = render_report(old_scale=0.01)
    assert {"Significance", "Costs", "Studies"} <= {section.title for section in document.sections}
    assert document == render_report(old_scale=100.0)


def test_superseded_flag_outweighs_the_row_count():
    old_rows = [make_row(horizon=horizon, source_hash="old", superseded=1) for horizon in (48, 96)]
    statuses = get_statuses(make_row(source_hash="new"), *old_rows)
    assert statuses == ["finished", "set aside", "set aside"]


def test_one_version_remains_when_row_counts_tie():
    statuses = get_statuses(make_row(source_hash="x"), make_row(horizon=96, source_hash="y"))
    assert sorted(statuses) == ["finished", "set aside"]


def test_models_and_variant_weights_may_differ_from_each_other():
    statuses = get_statuses(
        make_row("a", source_hash="x", weights_revision="r1"),
        make_row("a", source_hash="x", weights_revision="r2", variant="large"),
        make_row("b", source_hash="y"),
    )
    assert statuses == ["finished"] * 3


def test_reason_names_the_settings_when_the_version_is_current():
    table = make_table(make_row(source_hash="x"), make_row(seed=1, source_hash="x", superseded=1))
    (group,) = split_comparison_groups(table)
    assert group.rows[1].reason.startswith("The settings")


def test_duplicate_rows_count_once():
    assert sorted(get_statuses(make_row(), make_row())) == ["finished", "set aside"]
