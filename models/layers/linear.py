"""Real and complex linear layers."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def apply_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `torch.nn.functional.linear` on a contiguous copy of `inputs`.

    PyTorch then uses one matrix product, instead of a batched one for a transposed input.

    Args:
        inputs: Inputs, (..., in_features).
        weight: Weights, (out_features, in_features).
        bias: An optional bias, (out_features,).

    Returns:
        Outputs, (..., out_features).
    """
    return functional.linear(inputs.contiguous(), weight, bias)


class Linear(nn.Linear):
    """An `nn.Linear` that computes its output with `apply_linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return apply_linear(input, self.weight, self.bias)


class ComplexLinear(nn.Module):
    """A complex affine map of the last axis, computed as one real matrix product.

    Args:
        in_features: The number of complex inputs.
        out_features: The number of complex outputs.
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        bound = in_features**-0.5
        self.weight = nn.Parameter(
            torch.empty(out_features, in_features, 2).uniform_(-bound, bound)
        )
        self.bias = nn.Parameter(torch.empty(out_features, 2).uniform_(-bound, bound))

    def forward(self, inputs: Tensor) -> Tensor:
        """Map complex (..., in_features) to complex (..., out_features)."""
        real, imaginary = self.weight.unbind(-1)
        rows = [torch.stack([real, -imaginary], -1), torch.stack([imaginary, real], -1)]
        weight = torch.stack(rows, 1).flatten(2).flatten(0, 1)
        return convert_to_complex(
            apply_linear(convert_to_real(inputs), weight, self.bias.flatten())
        )


def convert_to_real(values: Tensor) -> Tensor:
    """Interleave the real and imaginary parts of a complex tensor.

    Args:
        values: A complex tensor, (..., n).

    Returns:
        A real tensor, (..., 2n).
    """
    return torch.view_as_real(values.contiguous()).flatten(-2)


def convert_to_complex(values: Tensor) -> Tensor:
    """Invert `convert_to_real`.

    Args:
        values: A real tensor, (..., 2n).

    Returns:
        A complex tensor, (..., n).
    """
    return torch.view_as_complex(values.contiguous().unflatten(-1, (-1, 2)))


def make_mlp(*widths: int, activation: Callable[[], nn.Module] = nn.ReLU) -> nn.Sequential:
    """Create a multilayer perceptron without an output activation.

    Args:
        *widths: The input width, any hidden widths, and the output width.
        activation: The factory of the activation between consecutive layers.

    Returns:
        A module from `(..., widths[0])` to `(..., widths[-1])`.
    """
    layers = [
        layer for width_pair in pairwise(widths) for layer in (Linear(*width_pair), activation())
    ]
    return nn.Sequential(*layers[:-1])


def apply_along_time(layer: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
    """Apply a layer to the time axis instead of the feature axis.

    Args:
        layer: A function from (..., n) to (..., m).
        values: A tensor of shape (..., n, features).

    Returns:
        A tensor of shape (..., m, features).
    """
    return layer(values.mT).mT
