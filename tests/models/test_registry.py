import importlib
import json
import math
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import bench
from bench.data.synthetic import generate_dataset, generate_panel
from bench.data.window_loader import WindowLoader, make_task
from bench.evaluation.flops import count_parameters
from bench.evaluation.scoring import score_windows
from bench.model_loading.resolver import list_default_models, resolve_model
from bench.model_loading.settings import build_model, make_default_settings, resolve_settings
from bench.training.loop import fit_model
from models.batch import Task
from models.registry import REGISTRY
from tests.panels import fit_smoke_model, gather_table_batch, generate_ragged_panel

ROOT = Path(__file__).parents[2]
MODELS = list_default_models()
# State-dict shapes of release 0.1.0 at the smoke budget, by model name and setting overrides.
CHECKPOINT_SHAPES = json.loads(Path(__file__).with_name("checkpoint_shapes.json").read_text())


@pytest.mark.parametrize("name", MODELS)
def test_model_passes_conformance_checks(name):
    assert {check: failure for check, failure in bench.conform(name).items() if failure} == {}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("channel_count", "index_type"), [(1, "integer"), (2, "closed")])
def test_model_trains_and_forecasts_on_a_ragged_panel(name, channel_count, index_type):
    """It has gaps, series shorter than the lookback, and covariates for a model that reads them."""
    dataset = generate_ragged_panel(1, channel_count, index_type)
    overrides = {
        "train.epochs": 1,
        "train.steps_per_epoch": 2,
        "train.batch_size": 4,
        "train.validation_windows": 2,
    }
    model, loader = fit_smoke_model(name, dataset, lookback=32, overrides=overrides)
    assert bool(loader.task.covariates) == model.supports_covariates
    scores = score_windows(model, loader, loader.get_origins("test", 19), sample_count=4).scores
    assert all(map(math.isfinite, scores.compute_metrics().values()))


@pytest.mark.parametrize("name", ["decocast", "deepar", "cyclenet"])
def test_many_items_share_per_series_tables(name):
    """Each training step updates every parameter, so their count must not grow with the items."""
    dataset = generate_panel([(item % 7, 40) for item in range(2100)])
    overrides = {"train.epochs": 1, "train.steps_per_epoch": 2, "train.validation_windows": 1}
    model, loader = fit_smoke_model(name, dataset, 8, 2, overrides)
    one_series_model = type(model)(model.config, Task(8, 2, 1, 1, 24))
    assert count_parameters(model) == count_parameters(one_series_model)
    scores = score_windows(model, loader, loader.get_origins("test")[:1], sample_count=4).scores
    assert math.isfinite(scores.compute_metrics()["crps"])


@pytest.mark.parametrize("name", REGISTRY)
def test_model_page_documents_every_option(name):
    page = (ROOT / "docs" / "models" / f"{name.removeprefix('seasonal_')}.md").read_text()
    module, _, attribute = REGISTRY[name].location.partition(":")
    model_class = getattr(importlib.import_module(module), attribute)
    assert [option for option in model_class.Config.model_fields if f"`{option}`" not in page] == []


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("budget", ["smoke", "standard", "paper"])
def test_model_builds_at_every_budget(name, budget):
    model_class, task = resolve_model(name).load_class(), Task(96, 24, 7, 7, 96)
    model = build_model(
        model_class, make_default_settings(model_class, task, budget).config, task, seed=0
    )
    assert isinstance(model, bench.Predictor) or count_parameters(model) > 0
    assert isinstance(model, bench.Forecaster) == bool(model_class.search_space)


# Each reference's parameter count for 7 channels and lookback 96, and our difference from it.
@pytest.mark.parametrize(
    ("name", "horizon", "overrides", "reference", "difference"),
    [
        ("dlinear", 96, {}, 18_624, 0),
        ("patchtst", 96, {}, 35_168, 0),
        ("patchtst", 96, {"width": 128, "heads": 16, "hidden": 256}, 548_704, 0),
        ("itransformer", 96, {}, 224_224, 0),
        ("itransformer", 96, {"width": 256, "hidden": 256}, 841_568, 0),
        ("k2vae", 24, {}, 739_166, 0),
        ("k2vae", 96, {}, 936_158, 0),
        ("k2vae", 720, {}, 2_643_422, 0),
        ("last", 24, {}, 35_593, 0),
        ("last", 96, {}, 42_577, 0),
        ("last", 720, {}, 103_105, 0),
        ("scinet", 96, {}, 20_584, 0),
        ("scinet", 96, {"expansion": 4}, 54_100, 0),
        ("fits", 96, {}, 6_560, 0),
        ("cyclenet", 96, {}, 9_480, 0),
        ("cyclenet", 96, {"backbone": "mlp"}, 99_080, 0),
        ("tsmixer", 96, {}, 35_246, 2 * 7),
        ("tide", 96, {}, 1_184_638, -2),
        ("autoformer", 96, {}, 10_535_943, -2 * 512),
        ("fedformer", 96, {}, 22_070_295, -2 * 512 - 7 * (512 * 512 + 512) - 16),
        ("tsdiff", 96, {}, 168_071, -(64 * 64 + 64)),
        ("deepar", 96, {}, 27_644, 160 * (25 - 48) + 7 * 4 - 1),
        ("denots", 96, {}, 4_423, 96 * 4 + 33 * 7),
        ("tfm", 96, {"memory": 4}, 290_569, 256 * (2 * 4 + 7 + 1) + 257 * (6 - 1)),
    ],
)
def test_parameter_count_matches_reference_implementation(
    name, horizon, overrides, reference, difference
):
    model_class = resolve_model(name).load_class()
    config = resolve_settings(
        model_class, {f"model.{key}": value for key, value in overrides.items()}
    ).config
    assert (
        count_parameters(model_class(config, Task(96, horizon, 7, 7, 24))) == reference + difference
    )


@pytest.mark.parametrize(("channel_count", "horizon"), [(321, 24), (862, 720)])
@pytest.mark.parametrize("name", ["decovae", "decocast"])
def test_state_dict_has_fewer_than_a_million_elements(name, channel_count, horizon):
    model_class = resolve_model(name).load_class()
    model = model_class(model_class.Config(), Task(96, horizon, channel_count, channel_count, 24))
    assert sum(weights.numel() for weights in model.state_dict().values()) < 1e6


@pytest.mark.parametrize("lookback", [30, 36, 96])
@pytest.mark.parametrize("name", ["decomp_patchtst", "patchtst", "k2vae", "scinet"])
def test_patching_model_is_sensitive_to_latest_lookback_steps(name, lookback):
    """Swapping the last two steps changes their order but not the normalization statistics."""
    data, model_class = generate_dataset(400, 2), resolve_model(name).load_class()
    loader = WindowLoader(data, make_task(data, lookback, 8))
    overrides = {"model.trend_branch": False, "model.decompose": False} if "decomp" in name else {}
    config = make_default_settings(model_class, loader.task, "smoke", overrides).config
    batch = gather_table_batch(loader, loader.get_origins("test")[:1])[0]
    paths = []
    for order in ([-2, -1], [-1, -2]):
        past = torch.cat([batch.past[:, :-2], batch.past[:, order]], 1)
        model = build_model(model_class, config, loader.task, seed=0).eval()
        paths.append(model.forecast(replace(batch, past=past), 1).samples)
    assert (paths[0] - paths[1]).abs().max() > 1e-5


def iter_ablation_variants():
    for name in MODELS:
        for study in resolve_model(name).load_class().ablations:
            if not study.costs_only:
                yield from ((name, label, overrides) for label, overrides in study.variants.items())


def test_every_ablation_variant_changes_the_forecast():
    data = generate_dataset(1200, 3)
    task = make_task(data, 96, 24)
    loader = WindowLoader(data, task)
    batch, _ = gather_table_batch(loader, loader.get_origins("test")[:2])
    short_recipe = {"train.epochs": 1, "train.steps_per_epoch": 4, "train.validation_windows": 2}

    def fit_and_forecast(name, overrides):
        model_class = resolve_model(name).load_class()
        settings = make_default_settings(model_class, task, "smoke", {**short_recipe, **overrides})
        model = build_model(model_class, settings.config, task, 0)
        fit_model(model, loader, settings.recipe, 0)
        with torch.no_grad():
            return name, model.forecast(batch, 4).samples.numpy().tobytes()

    variants = list(iter_ablation_variants())
    parent_forecasts = {fit_and_forecast(name, {}) for name in {name for name, _, _ in variants}}
    variant_forecasts = {fit_and_forecast(name, overrides) for name, _, overrides in variants}
    assert len(variants) >= 34
    assert len(variant_forecasts | parent_forecasts) == len(variants) + len(parent_forecasts)


@pytest.mark.parametrize("label", CHECKPOINT_SHAPES)
def test_state_dict_matches_released_checkpoint_layout(label, task):
    """Stored checkpoints stop loading if a parameter or buffer changes its name or shape."""
    name, *assignments = label.split()
    overrides = dict(assignment.split("=") for assignment in assignments)
    model_class = resolve_model(name).load_class()
    model = model_class(make_default_settings(model_class, task, "smoke", overrides).config, task)
    state = model.state_dict() if isinstance(model, bench.Forecaster) else {}
    shapes = {key: list(value.shape) for key, value in state.items()}
    assert shapes == CHECKPOINT_SHAPES[label]
