from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

import bench
from bench.model_loading.settings import instantiate_model
from models.batch import Task
from models.timesfm import TimesFM, TimesFMConfig

timesfm = pytest.importorskip("timesfm", reason="needs the timesfm extra")
TASK = Task(lookback=8, horizon=4, channels=1, series=1, period=1)


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    """A directory of random weights. The library's fixed architecture is narrowed to match."""
    module_class = timesfm.timesfm_2p5_torch.TimesFM_2p5_200M_torch_module
    config, width = module_class.config, 16
    stack = config.stacked_transformers
    layer = replace(stack.transformer, model_dims=width, hidden_dims=width, num_heads=2)
    heads = {
        name: replace(getattr(config, name), input_dims=width, hidden_dims=width)
        for name in ("output_projection_point", "output_projection_quantiles")
    }
    small_config = replace(
        config,
        tokenizer=replace(config.tokenizer, hidden_dims=width, output_dims=width),
        stacked_transformers=replace(stack, num_layers=1, transformer=layer),
        **heads,
    )
    monkeypatch.setattr(module_class, "config", small_config)
    weights = {
        name: 0.3 * torch.randn_like(tensor) for name, tensor in module_class().state_dict().items()
    }
    (directory := tmp_path / "weights").mkdir()
    safetensors.torch.save_file(weights, directory / "model.safetensors")
    return str(directory)


def test_model_loads_from_a_directory_and_is_marked_as_pretrained(
    checkpoint, workspace, inline_workers
):
    settings = {"model.checkpoint": checkpoint}
    row = bench.run("quick", models="timesfm", budget="smoke", settings=settings).iloc[0]
    assert row.status == "finished", row.reason
    weights = safetensors.torch.load_file(f"{checkpoint}/model.safetensors")
    assert (row.pretrained, row.params) == (1, sum(map(torch.numel, weights.values())))
    assert row.weights_revision.startswith("sha256:")


@pytest.mark.parametrize("max_batch_steps", [1, 400, 2**16])
def test_forecast_is_the_librarys_quantiles_in_any_batching(
    max_batch_steps, checkpoint, history_factory, monkeypatch
):
    monkeypatch.setattr("models.timesfm._MAX_BATCH_STEPS", max_batch_steps)
    generator = np.random.default_rng(0)
    items = [generator.normal(size=(length, 2)) for length in (20, 200, 50)]
    items[0][5:8, 0] = items[2][:, 1] = np.nan
    model = TimesFM(TimesFMConfig(checkpoint=checkpoint, context=70), TASK)
    forecast = model.predict(history_factory(*items))

    reference = timesfm.TimesFM_2p5_200M_torch(torch_compile=False)
    reference.load_checkpoint(checkpoint)
    flags = {"use_continuous_quantile_head": True, "fix_quantile_crossing": True}
    reference.compile(timesfm.ForecastConfig(128, 4, normalize_inputs=True, **flags))
    series = [values for item in items for values in item[-70:].T]
    expected = reference.forecast(4, series[:-1])[1][..., 1:]
    actual = forecast.samples.permute(0, 3, 2, 1).flatten(0, 1)
    np.testing.assert_allclose(actual[:-1], expected, atol=1e-3)
    assert actual[-1].isnan().all()


def test_horizon_may_exceed_the_quantile_heads_length(checkpoint, history_factory):
    model = TimesFM(TimesFMConfig(checkpoint=checkpoint), replace(TASK, horizon=1025))
    forecast = model.predict(history_factory(np.sin(np.arange(16_000))))
    assert forecast.samples.shape == (1, 9, 1025, 1)
    assert forecast.samples.isfinite().all()


def test_missing_weights_raise_user_error(tmp_path):
    with pytest.raises(bench.UserError, match="Cannot load the weights"):
        instantiate_model(TimesFM, TimesFMConfig(checkpoint=str(tmp_path)), TASK)
