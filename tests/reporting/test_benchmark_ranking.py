import numpy as np
import pytest

from bench.data.leaderboards.definitions import list_tasks
from bench.reporting.benchmarks.aggregation import aggregate_scores
from bench.reporting.benchmarks.catalog import (
    BENCHMARKS,
    METRICS,
    get_baseline_scores,
    load_published_entries,
)
from bench.reporting.builder import build_summary_document
from bench.reporting.leaderboard import build_leaderboards
from bench.reporting.render.markdown import render_markdown
from tests.reporting.factory import make_benchmark_rows, make_row, make_table

M3_TASKS = ["monash_m3_monthly", "monash_m3_quarterly", "monash_m3_yearly"]


def get_standings(rows, metric="quantile_loss"):
    """Return the terminal's table of `metric`, indexed by model, and the notes."""
    leaderboards = build_leaderboards(make_table(*rows))
    assert len(leaderboards) == len(METRICS)
    table = leaderboards[METRICS.index(metric)].table.set_index("Model")
    return table, " ".join(leaderboards[-1].notes)


def render_summary(rows):
    return render_markdown(build_summary_document(make_table(*rows)))


@pytest.mark.parametrize(
    ("benchmark", "task_count", "entry_count"),
    [("gift_eval", 97, 211), ("fev_bench", 100, 73), ("chronos_zeroshot", 27, 21)],
)
def test_published_scores_cover_every_defined_task(benchmark, task_count, entry_count):
    assert len(load_published_entries(benchmark)) == entry_count
    for metric in METRICS:
        scores = get_baseline_scores(BENCHMARKS[benchmark], metric)
        assert scores.keys() == list_tasks(benchmark).keys()
        assert len(scores) == task_count


def test_aggregation_clips_ratios_and_counts_ties_as_half():
    scores = np.array([[1.0, 2.0, 2.0], [4000.0, 9000.0, 0.0]])
    relative_scores, win_rates = aggregate_scores(scores, np.array([1.0, 2.0]))
    assert [score.value for score in relative_scores] == pytest.approx([10, 200**0.5, 0.02**0.5])
    assert [rate.value for rate in win_rates] == pytest.approx([0.625, 0.25, 0.625])
    assert relative_scores[0][1:] == pytest.approx((1, 100))


def test_published_entries_have_their_known_relative_scores():
    rows = make_benchmark_rows("chronos_zeroshot", tasks=M3_TASKS)
    assert get_standings(rows)[0].loc["tirex", ["Rank", "Relative"]].tolist() == ["1", "0.682"]
    assert get_standings(rows, "mase")[0].loc["auto_theta", "Relative"] == "0.784"


def test_reproduction_shares_the_rank_of_the_published_entry():
    table, _ = get_standings(make_benchmark_rows("gift_eval", error_scale=1 + 2e-7))
    assert table.loc["a", "Rank"] == table.loc["Seasonal_Naive", "Rank"]
    assert table.loc["a", "Skill"] == "0.0% (0.0 to 0.0)"


def test_tasks_with_different_lookbacks_form_one_ranking_with_all_seeds_averaged():
    rows = make_benchmark_rows("gift_eval", "a", 0.01, tasks=31)
    rows += make_benchmark_rows("gift_eval", "b", 2.0, tasks=31)
    rows += make_benchmark_rows("gift_eval", "b", 4.0, tasks=31, seed=1)
    table, notes = get_standings(rows)
    assert table.loc["a", "Rank"] == "1"
    assert table.loc["b", "Relative"] == "3.000"
    assert "31 of 97 GIFT-Eval tasks. 211 published entries and 2 models" in notes


def test_runs_with_different_lookbacks_are_ranked_separately():
    rows = make_benchmark_rows("fev_bench", "a", 0.5, command="run")
    rows += make_benchmark_rows("fev_bench", "a", 0.7, lookback=9, command="run --lookback 9")
    rows += [make_row("a")]
    *leaderboards, long_term = build_leaderboards(make_table(*rows))
    scores = [item.table.set_index("Model").loc["a", "Relative"] for item in leaderboards]
    assert scores == ["0.500", "0.500", "0.700", "0.700"]
    assert "at lookback 9" in leaderboards[-1].title
    assert long_term.title.startswith("load: ranked by MSE")


def test_published_entry_without_every_task_is_not_ranked():
    _, notes = get_standings(make_benchmark_rows("fev_bench", tasks=100))
    assert "100 of 100 fev-bench tasks. 68 published entries" in notes
    assert "not ranked: AutoARIMA, AutoETS, DeepAR, Stat. Ensemble and TabPFN-TS." in notes
    assert "subset" not in notes


def test_failed_task_is_stated_and_left_out_for_all_models():
    rows = make_benchmark_rows("chronos_zeroshot", "a", tasks=M3_TASKS)
    rows += make_benchmark_rows("chronos_zeroshot", "b", tasks=M3_TASKS[:2])
    rows += make_benchmark_rows("chronos_zeroshot", "b", tasks=M3_TASKS[2:], status="failed")
    _, notes = get_standings(rows)
    assert "2 of 27 Chronos zero-shot tasks." in notes
    assert "b, failed: monash_m3_yearly. No score is imputed." in notes


def test_row_without_quantile_loss_counts_as_failed():
    rows = make_benchmark_rows("fev_bench")
    rows[0]["quantile_loss"] = None
    rows[1]["crps"] = None
    assert "2 of 100 fev-bench tasks." in get_standings(rows)[1]


def test_model_with_few_tasks_is_ranked_on_its_own_tasks():
    rows = make_benchmark_rows("gift_eval", "a", tasks=31)
    rows += make_benchmark_rows("gift_eval", "b", 0.01, tasks=2)
    table, notes = get_standings(rows)
    assert "b" not in table.index
    assert notes.startswith("31 of 97")
    assert "On its own 2 of 97 GIFT-Eval tasks, it ranks 1 of 212 by quantile loss" in notes


def test_training_overlap_and_point_forecasts_are_marked():
    columns = {"pretrained": 1, "coverage_90": 0.9}
    rows = make_benchmark_rows("gift_eval", "point")
    rows += make_benchmark_rows("gift_eval", "unknown", **columns)
    rows += make_benchmark_rows("gift_eval", "unseen", trained_on_dataset=0, **columns)
    rows += make_benchmark_rows("gift_eval", "seen", trained_on_dataset=0, **columns)
    rows[-1]["trained_on_dataset"] = 1
    sources = get_standings(rows)[0]["Source"]
    assert sources[sources.str.startswith("this run")].to_dict() == {
        "point": "this run, point forecast",
        "seen (pretrained)": "this run, trained on test data in 1 of 3 tasks",
        "unknown (pretrained)": "this run, training data unknown",
        "unseen (pretrained)": "this run",
    }
    assert "| published, agentic, trained on test data |" in render_summary(rows)


def test_summary_size_does_not_grow_with_tasks_or_missing_cells():
    task_names = list(list_tasks("gift_eval"))
    rows = make_benchmark_rows("gift_eval", tasks=task_names[:31])
    for name in task_names[31:]:
        rows += make_benchmark_rows(
            "gift_eval", tasks=[name], status="missing", reason=f"No {name}"
        )
    text = render_summary(rows)
    assert sum(line.startswith(("| :--", "| --:")) for line in text.splitlines()) == 7
    assert "66 tasks with missing cells of a." in text
    assert len([line for line in text.splitlines() if "missing" in line]) == 2
    assert "MSE" not in text
