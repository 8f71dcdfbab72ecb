import numpy as np
import pytest
import torch
from torch.testing import assert_close

from models import decomp_patchtst


def test_polynomial_trend_is_resampled_not_extrapolated(task):
    config = decomp_patchtst.DecompPatchTSTConfig(learn_coefficients=False)
    cubic = np.polynomial.Polynomial([0.5, -1, 2, 0.3])
    past, future = (torch.tensor(cubic(np.linspace(-1, 1, length))).float() for length in (48, 12))
    assert_close(decomp_patchtst.PolynomialTrend(config, task)(past), future)


@pytest.mark.parametrize("layer_count", [1, 2, 3])
def test_residual_encoder_matches_unoptimized_layer_stack(task, layer_count):
    config = decomp_patchtst.DecompPatchTSTConfig(
        width=32, hidden=32, layers=layer_count, dropout=0
    )
    encoder, residual = decomp_patchtst.ResidualEncoder(config, task), torch.randn(6, 48)
    tokens = encoder.embed(residual.unfold(1, 16, 8)) + encoder.position
    for layer in encoder.layers:
        tokens = layer(tokens)
    output_grad, weights = torch.randn(6, 32), list(encoder.parameters())
    results = [
        (output, torch.autograd.grad(output, weights, output_grad))
        for output in (encoder(residual), tokens[:, -1])
    ]
    assert_close(*results, atol=1e-4, rtol=1e-4)
