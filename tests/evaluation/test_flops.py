import sys

import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn import functional

import bench
from bench.data.synthetic import generate_dataset
from bench.data.window_loader import WindowLoader, make_task
from bench.evaluation.flops import count_flops, count_forecast_flops, count_parameters
from bench.model_loading.resolver import resolve_model
from bench.model_loading.settings import make_default_settings
from tests.panels import gather_table_batch

COMPLEX_WEIGHT = torch.ones(8, 3, dtype=torch.complex64)


@pytest.mark.parametrize(
    ("layer", "shape", "multiply_adds"),
    [
        (nn.Linear(8, 3), (5, 8), 5 * 8 * 3),
        (nn.Conv1d(4, 6, 3, groups=2), (1, 4, 12), 10 * 6 * 2 * 3),
        (nn.LSTM(8, 5, 2), (7, 3, 8), 7 * 3 * 4 * 5 * ((8 + 5) + (5 + 5))),
        (nn.GRU(8, 5, bidirectional=True), (7, 3, 8), 7 * 3 * 2 * 3 * 5 * (8 + 5)),
        (nn.GRUCell(8, 5), (3, 8), 3 * 3 * 5 * (8 + 5)),
        (nn.LSTMCell(8, 5), (3, 8), 3 * 4 * 5 * (8 + 5)),
        (
            nn.TransformerEncoderLayer(16, 4, 32, batch_first=True).eval(),
            (1, 10, 16),
            10 * (4 * 16 * 16 + 2 * 16 * 32) + 2 * 10 * 10 * 16 + 2 * 5 * 10 * 16,
        ),
        (
            lambda x: functional.scaled_dot_product_attention(x, x, x),
            (2, 4, 10, 8),
            8 * 2 * 100 * 8,
        ),
        (lambda x: x @ torch.ones(6, 8, 3), (5, 8), 6 * 5 * 8 * 3),
        (lambda x: torch.complex(x, x) @ COMPLEX_WEIGHT, (5, 8), 4 * 5 * 8 * 3),
        (
            lambda x: torch.einsum("...i,io->...o", torch.complex(x, x), COMPLEX_WEIGHT),
            (2, 5, 8),
            4 * 240,
        ),
        (lambda x: torch.fft.fft(x), (3, 16), 3 * 2.5 * 16 * 4),
        (lambda x: torch.fft.rfft(x, dim=0), (16, 3), 3 * 1.25 * 16 * 4),
        (lambda x: torch.fft.rfft(x, 2 * x.shape[1]), (3, 16), 3 * 1.25 * 32 * 5),
        (lambda x: torch.fft.irfft(torch.complex(x, x), 32), (3, 9), 3 * 1.25 * 32 * 5),
        (lambda x: torch.linalg.matrix_power(x, 5), (6, 6), 3 * 6**3),
    ],
)
def test_flops_match_analytic_count(layer, shape, multiply_adds):
    module = layer if isinstance(layer, nn.Module) else nn.Module()
    assert count_flops(module, layer, torch.randn(shape)).flops == 2 * multiply_adds


def test_uncounted_operators_are_reported():
    count = count_flops(nn.Module(), lambda x: x.cumsum(0).tanh(), torch.ones(3))
    assert count == (0, ("cumsum", "tanh"))


def test_parameter_count_doubles_complex_and_excludes_frozen_parameters():
    layer = nn.Linear(3, 4, dtype=torch.complex64)
    layer.bias.requires_grad = False
    assert count_parameters(layer) == 24


def test_cell_flops_cover_one_window_with_all_channels_and_samples(workspace, inline_workers):
    table = bench.run("quick", models=["dlinear", "decovae"], budget="smoke", trials=0)
    rows = table.set_index("model")
    assert rows.flops["dlinear"] == 2 * 3 * (96 * 96 + 2 * 96 * 24)
    trend = 32 * (96 * 128 + 128 * 24) + 24 * (32 * 64 + 64 * 3)
    seasonal = 4 * (32 * 49 * 13 + 13 * 32 * 3)
    assert rows.flops["decovae"] == pytest.approx(2 * 100 * (trend + seasonal), rel=0.02)
    assert rows.gpu_memory_mb.isna().all()


@pytest.mark.parametrize(
    "model_name", ["decovae", "k2vae", "last", "deepar", "tsdiff", "tfm", "denots"]
)
def test_extrapolated_flops_match_full_trace(model_name, monkeypatch):
    dataset, model_class = generate_dataset(400, 2), resolve_model(model_name).load_class()
    windows = WindowLoader(dataset, make_task(dataset, 24, 4))
    config = make_default_settings(model_class, windows.task, "smoke").config
    model = model_class(config, windows.task).eval()
    batch, _ = gather_table_batch(windows, windows.get_origins("test")[:1])
    expected = count_forecast_flops(model, batch).flops
    monkeypatch.setattr("bench.evaluation.flops._MAX_TRACED_VALUE_COUNT", 0)
    assert count_forecast_flops(model, batch).flops == pytest.approx(expected, rel=1e-4)


class UntraceableModel(bench.PointForecaster):
    def forward(self, past):
        if torch.jit.is_tracing():
            raise RuntimeError("tracing is unsupported")
        return past[:, -1:].expand(-1, self.task.horizon, -1)


def assert_cell_finishes_without_flops(model, expected_reason):
    (row,) = bench.run("quick", models=[model], budget="smoke").itertuples()
    assert row.status == "finished"
    assert row.mse > 0
    assert pd.isna(row.flops)
    assert expected_reason in row.uncounted_ops


def test_cell_finishes_when_fvcore_import_fails(workspace, inline_workers, monkeypatch):
    monkeypatch.delitem(sys.modules, "bench.evaluation.fvcore_adapter", raising=False)
    monkeypatch.setitem(sys.modules, "fvcore.nn", None)
    assert_cell_finishes_without_flops("dlinear", "ModuleNotFoundError: import of fvcore.nn")


def test_cell_finishes_when_trace_raises(workspace, inline_workers):
    assert_cell_finishes_without_flops(UntraceableModel, "RuntimeError: tracing is unsupported")
    assert torch.backends.mha.get_fastpath_enabled()
    assert not torch.jit.is_tracing()
