import pytest

from bench.reporting.leaderboard import build_leaderboards
from tests.reporting.factory import (
    make_cost_only_row,
    make_probabilistic_row,
    make_row,
    make_table,
    make_variant_row,
)


def build_indexed_leaderboard(*rows):
    (leaderboard,) = build_leaderboards(make_table(*rows))
    return leaderboard.table.set_index("Model")


def test_means_ranks_and_skill_match_known_values():
    scores = {"a": (1, 4), "b": (2, 4), "seasonal_naive": (4, 4)}
    table = build_indexed_leaderboard(
        *(
            make_row(model, mse=mse, horizon=horizon)
            for model, values in scores.items()
            for horizon, mse in zip((24, 96), values, strict=True)
        )
    )
    assert list(table.index) == ["a", "b", "seasonal_naive"]
    assert list(table["MSE"]) == ["2.500", "3.000", "4.000"]
    assert list(table["Rank"]) == ["1.50", "2.00", "2.50"]
    assert list(table["Skill"]) == ["50.0%", "29.3%", "0.0%"]


def test_ranking_uses_crps_only_with_a_probabilistic_model():
    assert list(
        build_indexed_leaderboard(make_row("a", 1.0), make_probabilistic_row("s", 1.2)).index
    ) == ["s", "a"]
    point_rows = [make_row("a", mse=1, crps=9), make_row("b", mse=2, crps=1)]
    assert list(build_indexed_leaderboard(*point_rows).index) == ["a", "b"]


@pytest.mark.parametrize(
    "columns",
    [{"status": "failed"}, {"status": "skipped"}, {"mse": float("inf")}, {"mse": None}, None],
)
def test_means_omit_cells_that_a_ranked_model_lacks(columns):
    rows = [make_row("a", mse=1), make_row("b", mse=2), make_row("a", mse=9, horizon=720)]
    rows += [make_row("b", horizon=720, **columns)] if columns else []
    assert dict(build_indexed_leaderboard(*rows)["MSE"]) == {"a": "1.000", "b": "2.000"}


def test_model_with_few_cells_is_unranked():
    rows = [
        make_row(model, mse=horizon, horizon=horizon) for model in "abc" for horizon in range(1, 10)
    ]
    table = build_indexed_leaderboard(*rows, make_row("late", mse=0.1, horizon=1))
    assert table.loc["late", "Rank"] == "unranked"
    assert table.loc["a", "MSE"] == "5.000"


@pytest.mark.parametrize(
    "columns",
    [{"budget": "smoke"}, {"protocol": 2}, {"lookback": 36}, {"stride": 1}, {"data_hash": "x"}],
    ids=str,
)
def test_incomparable_results_are_ranked_separately(columns):
    first, second = build_leaderboards(make_table(make_row("a"), make_row("b", **columns)))
    assert sorted([*first.table["Model"], *second.table["Model"]]) == ["a", "b"]
    assert first.title != second.title


def test_stride_may_differ_between_tasks_of_one_group():
    rows = [make_row(), make_row(dataset="other", stride=29), make_row(horizon=720, stride=5)]
    assert len(build_indexed_leaderboard(*rows)) == 1


def test_rows_of_one_stride_stay_in_one_group():
    rows = [
        make_row(mse=stride, horizon=horizon, stride=stride)
        for stride, horizons in {7: (24, 96), 1: (96,)}.items()
        for horizon in horizons
    ]
    leaderboards = build_leaderboards(
        make_table(*rows, make_row("b", status="failed", horizon=96, stride=1))
    )
    assert [leaderboard.table["MSE"].tolist() for leaderboard in leaderboards] == [
        ["7.000"],
        ["1.000", ""],
    ]


def test_two_configurations_are_never_averaged():
    rows = [
        make_row(mse=1, seed=0),
        make_row(mse=3, seed=1),
        make_row(mse=50, seed=2, config_id="older"),
    ]
    assert build_indexed_leaderboard(*rows).loc["a", "MSE"] == "2.000"


def test_calibrated_variants_are_ranked_and_ablations_are_not():
    table = build_indexed_leaderboard(
        make_row("a"),
        make_probabilistic_row("a", variant="calibrated"),
        make_variant_row("a", "streams", "no_trend", {"model.trend": False}, 0.1),
        make_row("c", 2, pretrained=1),
    )
    assert list(table.index) == ["a (calibrated)", "a", "c (pretrained)"]


def test_cost_only_leaderboard_labels_generated_data():
    table = build_indexed_leaderboard(
        make_cost_only_row("a", flops=2_500_000, data_origin="generated")
    )
    assert table.loc["a", ["Dataset", "FLOPs"]].tolist() == ["load (generated)", "2.5M"]


def test_no_leaderboard_without_finished_cells():
    assert build_leaderboards(make_table()) == []
    assert build_leaderboards(make_table(make_row(status="failed"))) == []
