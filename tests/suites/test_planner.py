from collections import Counter
from pathlib import Path

import pytest

from bench import UserError
from bench.model_loading.resolver import list_default_models
from bench.suites.budgets import choose_default_stride
from bench.suites.planner import make_plan
from bench.suites.request import Request
from models.dlinear import DLinear
from models.settings import Ablation


def build_plan(suite="quick", **options):
    return make_plan(Request(suite, **options))


def get_cell_ids(**options):
    return {cell.id for cell in build_plan(**{"models": "dlinear"} | options).cells}


@pytest.fixture
def empty_data_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA_DIR", str(tmp_path))
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)


def test_long_term_plans_every_model_and_notes_each_unavailable_dataset_once(empty_data_directory):
    plan = build_plan("long_term")
    assert len(plan.unavailable) == len(list_default_models()) * 8 * 4
    assert "chronos" not in list_default_models()
    assert len(plan.notes) == 8


def test_available_datasets_are_planned_cheapest_first(empty_data_directory):
    plan = build_plan("short_term", datasets=["traffic", "generated"])
    assert len(plan.cells) == len(plan.unavailable) == len(list_default_models())
    assert [cell.search.model.name for cell in plan.cells[:2]] == ["naive", "seasonal_naive"]
    assert {cell.trials for cell in plan.cells[2:]} == {4}


def test_illness_keeps_the_protocols_lookback_and_horizons(data_directory):
    cells = build_plan("long_term", models="naive", datasets="illness").cells
    assert {(c.search.task.lookback, c.search.task.horizon) for c in cells} == {
        (36, h) for h in (24, 36, 48, 60)
    }
    (cell,) = build_plan("long_term", models="naive", datasets="illness", horizons=12).cells
    assert cell.search.task.horizon == 12
    assert len(build_plan("short_term", models="naive", datasets="illness").cells) == 1


def test_cell_over_the_budget_limit_is_skipped_in_the_plan():
    options = {"models": "tsdiff", "datasets": "generated_electricity", "horizons": 720}
    ((_, reason),) = build_plan(**options).skipped
    assert "321 channels x 720 steps" in reason
    assert not build_plan(budget="paper", **options).skipped


@pytest.mark.parametrize(
    ("budget", "windows", "period", "stride"),
    [("standard", 2785, 24, 7), ("standard", 10801, 96, 29), ("standard", 10444, 144, 29),
     ("standard", 1422, 7, 1), ("standard", 200, 24, 1), ("paper", 2785, 24, 1),
     ("smoke", 2785, 24, 119)],
)  # fmt: skip
def test_default_stride(budget, windows, period, stride):
    assert choose_default_stride(budget, windows, period, costs_only=False) == stride


@pytest.mark.parametrize(
    "change",
    [{"seeds": 1}, {"stride": 3}, {"trials": 2}, {"lookback": 48}, {"horizons": 12},
     {"budget": "smoke"}, {"set": {"model.kernel": 51}}, {"set": {"train.patience": 9}}],
)  # fmt: skip
def test_each_option_changes_the_cell_id(change):
    assert get_cell_ids() == get_cell_ids()
    assert get_cell_ids().isdisjoint(get_cell_ids(**change))


@pytest.mark.parametrize(("budget", "stride"), [("smoke", 13), ("standard", 5), ("paper", 1)])
def test_default_stride_bounds_the_windows_of_a_large_panel(budget, stride):
    assert choose_default_stride(budget, 50, 7, costs_only=False, item_count=100_000) == stride


def test_fixed_setting_is_applied_and_removed_from_the_search_space():
    cells = build_plan(
        models=["dlinear", "fits"], set={"train.learning_rate": "1e-2", "model.kernel": 5}
    ).cells
    dlinear, fits = (cell.search for cell in cells)
    assert (dlinear.defaults["model.kernel"], fits.defaults["train.learning_rate"]) == (5, 0.01)
    assert list(dlinear.space) == ["train.batch_size"]


def test_ablations_share_their_parents_search():
    cells = build_plan(
        "ablation", datasets="generated", horizons=24, models="decovae", seeds=[0, 1]
    ).cells
    assert len({cell.search.key for cell in cells}) == 1
    assert Counter(cell.study for cell in cells if cell.seed == 0) == {
        "": 1, "seasonal_module": 4, "decomposition": 2, "alpha1": 4, "alpha2": 4, "streams": 3,
    }  # fmt: skip
    degree_cells = build_plan(
        "ablation", datasets="generated", horizons=24, ablations="degree"
    ).cells
    assert [cell.variant for cell in degree_cells] == [
        "default",
        *(f"degree={d}" for d in (1, 2, 4, 5)),
    ]


def test_study_without_variants_keeps_its_shared_cells():
    studies = ["modules", "robustness"]
    cells = build_plan(
        "ablation", datasets="generated", horizons=24, seeds=2019, ablations=studies
    ).cells
    assert Counter(cell.study for cell in cells) == {"modules": 4, "robustness": 5}


def test_two_variants_cannot_share_a_label():
    class Clashing(DLinear):
        ablations = tuple(Ablation(f"s{k}", {"off": {"model.kernel": k}}) for k in (3, 5))

    with pytest.raises(UserError, match="rename a variant"):
        build_plan("ablation", models=Clashing, datasets="generated", horizons=24)


def test_listed_models_without_the_study_run_on_its_tasks():
    options = {
        "models": ["decomp_patchtst", "dlinear", "naive"],
        "datasets": "generated_electricity",
    }
    cells = build_plan("ablation", ablations="degree", **options).cells
    horizons = {
        name: sorted({cell.search.task.horizon for cell in cells if cell.search.model.name == name})
        for name in options["models"]
    }
    assert horizons["dlinear"] == horizons["decomp_patchtst"] != []
    assert {cell.variant for cell in cells if cell.search.model.name == "dlinear"} == {"default"}


def test_ablation_suite_without_a_model_list_notes_the_omitted_models():
    plan = build_plan("ablation", datasets="generated", horizons=24, ablations="degree")
    assert {cell.search.model.name for cell in plan.cells} == {"decomp_patchtst"}
    assert "--models" in plan.notes[0]


def test_sampler_seed_depends_on_the_task_and_not_on_the_model():
    cells = build_plan(models=["dlinear", "fits"], horizons=[12, 24]).cells
    seeds = {(cell.search.task.horizon, cell.search.sampler_seed) for cell in cells}
    assert len(seeds) == len({seed for _, seed in seeds}) == 2


def test_efficiency_falls_back_on_generated_data(empty_data_directory):
    (cell,) = build_plan("efficiency", datasets="electricity", models="dlinear", horizons=24).cells
    assert (cell.make_row().data_origin, cell.search.task.channels) == ("generated", 321)


def test_cost_only_suite_runs_one_job_and_includes_the_machine_in_its_identity():
    from bench.execution.runner import ExecutionOptions, plan_run

    costs = build_plan("efficiency", datasets="generated", horizons=24)
    with (
        ExecutionOptions(jobs=4).open_worker_pool(costs) as exclusive_pool,
        ExecutionOptions(jobs=4).open_worker_pool(build_plan()) as shared_pool,
    ):
        assert (exclusive_pool.get_capacity(), shared_pool.get_capacity()) == (1, 4)
    request = Request("efficiency", datasets="generated", horizons=24)
    first, second = (plan_run(request, ExecutionOptions(threads=count)) for count in (1, 99))
    assert first.cells[0].id != second.cells[0].id


def test_suite_file_paths_are_relative_to_the_file(tmp_path):
    hours = [f"2024-01-{day:02} {hour:02}:00,{hour}" for day in range(1, 29) for hour in range(24)]
    (tmp_path / "load.csv").write_text("\n".join(["time,load", *hours]))
    (tmp_path / "mine.yaml").write_text(
        "models: [dlinear, {name: dlinear, variant: wide, set: {model.kernel: 51}}]\n"
        "datasets: [{path: load.csv, split: [0.5, 0.25, 0.25]}]\nhorizons: 12\nseeds: [3]\n"
    )
    plan = build_plan(tmp_path / "mine.yaml")
    assert plan.suite.name == "mine"
    assert [(c.variant, c.search.defaults["model.kernel"]) for c in plan.cells] == [
        ("default", 25),
        ("wide", 51),
    ]
    assert plan.cells[0].search.dataset.split == (336, 504, 672)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("horizon: [24]", "horizon: no such key"),
        ("- naive", "must contain keys"),
        ("models: [naive", "not valid YAML"),
        ("datasets: [generated]", "No horizon"),
        ("horizons: 24", "names no datasets"),
        ("format: 2", "format"),
        ("datasets: [{name: generated, split: [0.5, 0.4, 0.4]}]", "add up to 1"),
    ],
)
def test_invalid_suite_file_raises_user_error(text, message, tmp_path):
    Path(tmp_path, "bad.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        build_plan(tmp_path / "bad.yaml")
