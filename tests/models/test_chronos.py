import json
import shutil
import socket
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import bench
from models.batch import Task
from models.chronos import Chronos, ChronosConfig
from models.panel import Covariates

chronos = pytest.importorskip("chronos", reason="needs the chronos extra")
TASK = Task(lookback=8, horizon=4, channels=1, series=1, period=1)
T5_CONFIG = {"d_model": 16, "d_kv": 4, "d_ff": 16, "num_layers": 1, "num_heads": 2}
SHARED_CONFIG = {
    "context_length": 512,
    "input_patch_size": 16,
    "input_patch_stride": 16,
    "quantiles": [tenth / 10 for tenth in range(1, 10)],
    "use_reg_token": True,
}


def build_small_chronos_2():
    from chronos.chronos2.config import Chronos2CoreConfig

    chronos_config = SHARED_CONFIG | {"output_patch_size": 16, "max_output_patches": 4}
    config = Chronos2CoreConfig(
        **T5_CONFIG, chronos_config=chronos_config, chronos_pipeline_class="Chronos2Pipeline"
    )
    return chronos.Chronos2Model(config)


def build_small_chronos_3():
    from chronos.chronos3 import Chronos3Config, Chronos3Model

    chronos_config = SHARED_CONFIG | {"output_patch_size": 16, "max_output_patches": 4}
    return Chronos3Model(Chronos3Config(**T5_CONFIG, chronos_config=chronos_config))


def build_small_bolt():
    from chronos.chronos_bolt import ChronosBoltModelForForecasting
    from transformers import T5Config

    config = T5Config(
        **T5_CONFIG, decoder_start_token_id=0, chronos_pipeline_class="ChronosBoltPipeline"
    )
    config.chronos_config = SHARED_CONFIG | {"prediction_length": 64}
    return ChronosBoltModelForForecasting(config)


BUILDERS = [build_small_chronos_2, build_small_chronos_3, build_small_bolt]


@pytest.fixture
def model_factory(tmp_path):
    def make_model(build=build_small_chronos_2, task=TASK, **options):
        torch.manual_seed(0)
        build().save_pretrained(tmp_path)
        return Chronos(ChronosConfig(checkpoint=str(tmp_path), **options), task)

    return make_model


def generate_values(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def assert_quantiles_equal(forecast, expected):
    """Compare a forecast with the library's list of (C, Q, L) tensors."""
    expected = torch.stack(expected).sort(2).values.movedim(1, -1)
    np.testing.assert_allclose(forecast.samples, expected, atol=1e-5)


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize(
    ("max_context", "context", "length"),
    [(None, None, 200), (20, None, 20), (None, 30, 30), (20, 30, 20), (30, 20, 20)],
)
def test_forecast_is_the_librarys_quantiles_of_the_allowed_context(
    build, max_context, context, length, model_factory, history_factory
):
    model = model_factory(build, replace(TASK, max_context=max_context), context=context)
    items = [generate_values(200, 2), generate_values(10, 2, seed=1)]
    forecast = model.predict(history_factory(*items))
    inputs = [torch.tensor(item[-length:].T).float() for item in items]
    if build is build_small_bolt:
        expected = model.pipeline.predict([*inputs[0], *inputs[1]], 4).split(2)
    else:
        expected = model.pipeline.predict(inputs, 4, cross_learning=True)
    assert_quantiles_equal(forecast, expected)
    assert forecast.levels == tuple(SHARED_CONFIG["quantiles"])


@pytest.mark.parametrize(
    ("options", "is_dependent"),
    [({}, True), ({"cross_learning": False}, False), ({"batch_size": 1}, False)],
)
def test_cross_learning_joins_the_items_of_a_batch(
    options, is_dependent, model_factory, history_factory
):
    model = model_factory(**options)
    first, second = (
        model.predict(history_factory(generate_values(40), generate_values(40, seed=seed)))
        for seed in (1, 2)
    )
    assert torch.equal(first.samples[0], second.samples[0]) != is_dependent


@pytest.mark.parametrize("build", [build_small_chronos_2, build_small_chronos_3])
@pytest.mark.parametrize("covariate_width", [1, 2])
def test_known_past_and_categorical_covariates_reach_the_library(
    build, covariate_width, model_factory, history_factory
):
    values, known, past = (
        generate_values(40, 2),
        generate_values(44, covariate_width, 2, seed=1),
        generate_values(44, 1, 1, seed=2),
    )
    labels = np.where(known[..., 1] > 0, "sale", "none").astype(object)
    known[..., 1] = labels == "sale"
    known[35, :, 1], labels[35] = np.nan, None
    history = history_factory(
        values,
        horizon=4,
        known_covariates=Covariates(("price", "event"), known, {"event": ("none", "sale")}),
        past_covariates=Covariates(("visits",), past),
    )
    model = model_factory(build, context=30)
    inputs = [
        {
            "target": target,
            "past_covariates": {
                "price": known[10:40, index, 0],
                "event": labels[10:40, index],
                "visits": past[10:40, 0, 0],
            },
            "future_covariates": {"price": known[40:, index, 0], "event": labels[40:, index]},
        }
        for index, target in enumerate(np.split(values[10:].T, covariate_width))
    ]
    expected = torch.cat(model.pipeline.predict(inputs, 4, cross_learning=True))
    assert_quantiles_equal(model.predict(history), [expected])


@pytest.mark.parametrize(("frequency", "is_differenced"), [("h", False), ("D", True)])
def test_chronos_3_differences_trends_of_daily_or_coarser_data(
    frequency, is_differenced, model_factory, history_factory
):
    model, values = model_factory(build_small_chronos_3), np.arange(100) + generate_values(100)
    timestamps = pd.date_range("2024-03-01", periods=100, freq=frequency, tz="Europe/Berlin")
    expected = model.pipeline.predict([values], 4, trend_differencing=is_differenced)
    assert_quantiles_equal(model.predict(history_factory(values, timestamps=timestamps)), expected)


@pytest.mark.parametrize("build", BUILDERS)
def test_model_loads_from_a_directory_and_is_marked_as_pretrained(build, workspace, inline_workers):
    torch.manual_seed(0)
    network = build()
    network.save_pretrained(workspace / "weights")
    settings = {"model.checkpoint": "weights"}
    (row,) = bench.run("quick", models="chronos", budget="smoke", settings=settings).to_dict(
        "records"
    )
    assert row["status"] == "finished", row["reason"]
    assert (row["pretrained"], row["trials"]) == (1, 0)
    assert row["params"] == sum(weight.numel() for weight in network.parameters())
    assert 0 < row["coverage_50"] < row["coverage_90"]


def run_chronos(checkpoint):
    settings = {"model.checkpoint": checkpoint}
    return bench.run("quick", models="chronos", budget="smoke", settings=settings).iloc[0]


def make_series():
    timestamps = pd.date_range("2024-01-01", periods=200, freq="h")
    return pd.DataFrame({"load": np.sin(np.arange(200) / 4)}, timestamps)


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty hub cache, in a process whose hub client was imported in online mode."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    return tmp_path / "hub"


@pytest.fixture
def lookups(monkeypatch):
    """The host names that were looked up. Every lookup fails, so nothing is contacted."""
    hosts = []

    def fail_lookup(host, *arguments, **options):
        hosts.append(host)
        raise socket.gaierror("no network")

    monkeypatch.setattr(socket, "getaddrinfo", fail_lookup)
    return hosts


def publish_revision(hub_cache, commit):
    torch.manual_seed(ord(commit[0]))
    repository = hub_cache / "models--amazon--chronos-2"
    build_small_bolt().save_pretrained(repository / "snapshots" / commit)
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / "main").write_text(commit)


def test_new_weights_in_a_directory_change_the_cell(workspace, inline_workers):
    build_small_bolt().save_pretrained("weights")
    first = run_chronos("weights")
    assert run_chronos("weights").run_id == first.run_id
    shutil.rmtree("weights")
    torch.manual_seed(1)
    build_small_bolt().save_pretrained("weights")
    assert run_chronos("weights").mse != first.mse
    with pytest.raises(bench.UserError, match="have changed since revision"):
        bench.load(first.run_id)


def test_new_hub_revision_changes_the_cell_and_old_runs_keep_theirs(
    workspace, inline_workers, hub_cache, lookups
):
    rows = []
    for commit in ("a" * 40, "b" * 40):
        publish_revision(hub_cache, commit)
        rows.append(run_chronos("amazon/chronos-2"))
        assert (
            rows[-1].weights_revision == json.loads(rows[-1].settings)["model.revision"] == commit
        )
    assert rows[0].mse != rows[1].mse
    assert bench.load(rows[0].run_id).checkpoint.model.config.revision == "a" * 40
    assert lookups == []


def test_offline_forecast_never_contacts_the_hub(hub_cache, lookups):
    with pytest.raises(bench.UserError, match="BENCH_OFFLINE forbids downloads"):
        bench.forecast(make_series(), 6, model="chronos")
    publish_revision(hub_cache, "a" * 40)
    assert len(bench.forecast(make_series(), 6, model="chronos")) == 6
    assert lookups == []


def test_failed_download_raises_user_error(hub_cache, lookups, monkeypatch, free_port):
    from huggingface_hub import constants

    template = f"http://127.0.0.1:{free_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the client's retry delays
    monkeypatch.delenv("BENCH_OFFLINE")
    with pytest.raises(bench.UserError, match="Cannot load the weights of amazon/chronos-2"):
        bench.forecast(make_series(), 6, model="chronos")
    assert lookups
