import pytest

from bench.reporting.comparison_groups import split_comparison_groups
from bench.reporting.details_reader import DetailsReader
from bench.reporting.document import Table
from bench.reporting.sections import ablations
from bench.reporting.study import collect_studies
from tests.reporting.factory import make_ablation_rows, make_details_by_cell, make_row, make_table


def make_studies_by_name(rows):
    (group,) = split_comparison_groups(make_table(*rows))
    return {study.name: study for study in collect_studies(group)}


def test_sweep_includes_the_default_setting_and_the_diagnostics(monkeypatch):
    rows, plotted_curves = make_ablation_rows(), {}
    studies = make_studies_by_name(rows)
    assert studies["alpha"].swept_setting == "model.alpha"
    assert studies["streams"].swept_setting is None
    monkeypatch.setattr(ablations, "plot_sweep", lambda _, curves: plotted_curves.update(curves))
    details_reader = DetailsReader(make_details_by_cell(rows))
    list(ablations.build_blocks([(studies["alpha"], {})], details_reader))
    assert [quantity for _, quantity in plotted_curves] == ["CRPS", "trend_roughness"]
    points = sorted(plotted_curves["load, horizon 24", "CRPS"])
    assert [point.setting_value for point in points] == [0, 0.01, 0.1, 1, 10]
    assert [point.is_default for point in points] == [False, False, True, False, False]
    assert points[0].mean == pytest.approx(0.22 * 1.1, rel=0.01)


def test_horizons_are_paired_by_seed():
    rows = [
        make_row(study="seeds", horizon=horizon, seed=seed, mse=mse)
        for horizon, scores in {336: (1, 5, 9, 70), 720: (2, 7, 12)}.items()
        for seed, mse in enumerate(scores)
    ]
    blocks = ablations.build_blocks([(make_studies_by_name(rows)["seeds"], {})], DetailsReader({}))
    horizon_table = [block for block in blocks if isinstance(block, Table)][-1]
    assert [cell.text for cell in horizon_table.rows[0][2:]] == [
        "3", "MSE", "5.000", "7.000", "3.46", "0.074",
    ]  # fmt: skip
