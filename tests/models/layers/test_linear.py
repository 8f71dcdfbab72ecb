import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from models.layers.linear import ComplexLinear, apply_linear


@pytest.mark.parametrize("shape", [(3, 5), (200, 1)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_linear_outputs_and_gradients_match_pytorch(shape, has_bias):
    inputs = torch.randn(shape[1], 300, 90, requires_grad=True)
    weights = [torch.randn(shape, requires_grad=True), torch.randn(shape[0], requires_grad=True)]
    weights, output_grad = weights[: 1 + has_bias], torch.randn(90, 300, shape[0])[:, :20]
    results = []
    for function in (apply_linear, functional.linear):
        outputs = function(inputs.permute(2, 1, 0)[:, :20], *weights)
        results.append([outputs, *torch.autograd.grad(outputs, [inputs, *weights], output_grad)])
    assert_close(*results, rtol=1e-4, atol=1e-3)


def test_complex_linear_matches_complex_matrix_product():
    layer, inputs = ComplexLinear(5, 3), torch.randn(4, 5, dtype=torch.complex64)
    weight, bias = (torch.view_as_complex(tensor) for tensor in (layer.weight, layer.bias))
    assert_close(layer(inputs), inputs @ weight.T + bias)
