"""Trend extractors, which map (B, T, C) to a smoothed tensor of the same shape."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.layers.linear import Linear

_MAX_MATRIX_STEPS = 160  # up to this length, a matrix product is as fast as a convolution


def make_moving_average_matrix(step_count: int, kernel_size: int) -> Tensor:
    """Build the matrix of a centered moving average with replicate padding.

    Args:
        step_count: The sequence length, T.
        kernel_size: The number of steps to average.

    Returns:
        A (T, T) matrix whose row t contains the weights of output step t.
    """
    offsets = torch.arange(kernel_size) - kernel_size // 2
    source_indices = (torch.arange(step_count)[:, None] + offsets).clamp(0, step_count - 1)
    weights = torch.full(source_indices.shape, 1 / kernel_size)
    return torch.zeros(step_count, step_count).scatter_add_(1, source_indices, weights)


class MatrixSmoother(nn.Module):
    """A linear smoother defined by a constant matrix.

    Args:
        matrix: The weights, (T, T), with one row per output step.
    """

    matrix: Tensor

    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self.register_buffer("matrix", matrix, persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return torch.bmm(self.matrix.expand(len(values), -1, -1), values)


class SlidingAverage(nn.Module):
    """A moving average computed as a depthwise convolution, in time linear in T.

    Args:
        kernel_size: The number of steps to average.
    """

    def __init__(self, kernel_size: int) -> None:
        super().__init__()
        self.kernel_size = kernel_size

    def forward(self, values: Tensor) -> Tensor:
        kernel_size, channels = self.kernel_size, int(values.shape[2])
        left_padding = values[:, :1].expand(-1, kernel_size // 2, -1)
        right_padding = values[:, -1:].expand(-1, (kernel_size - 1) // 2, -1)
        # A channels-last 2D layout selects the fastest CPU convolution kernel.
        image = torch.cat([left_padding, values, right_padding], 1)[:, None].permute(0, 3, 1, 2)
        weights = values.new_full((channels, 1, 1, kernel_size), 1 / kernel_size)
        return functional.conv2d(image, weights, groups=channels)[:, :, 0].mT


def make_moving_average(step_count: int, kernel_size: int) -> nn.Module:
    """Create a centered moving average, using the faster implementation for `step_count`.

    Args:
        step_count: The sequence length, T.
        kernel_size: The number of steps to average.

    Returns:
        A module from (B, T, C) to (B, T, C), with replicate padding.
    """
    if step_count <= _MAX_MATRIX_STEPS:
        return MatrixSmoother(make_moving_average_matrix(step_count, kernel_size))
    return SlidingAverage(kernel_size)


class ExponentialAverage(MatrixSmoother):
    """Exponential smoothing: s[0] = x[0] and s[t] = alpha x[t] + (1 - alpha) s[t-1].

    Args:
        step_count: The sequence length, T.
        alpha: The smoothing factor, in (0, 1).
    """

    def __init__(self, step_count: int, alpha: float) -> None:
        lags = (torch.arange(step_count)[:, None] - torch.arange(step_count)).clamp(min=0)
        matrix = ((1 - alpha) ** lags).tril()
        matrix[:, 1:] *= alpha
        # Denormal weights would slow down every matrix product.
        super().__init__(matrix * (matrix > 1e-12))


class MixtureOfAverages(nn.Module):
    """FEDformer's mixture of moving averages, with softmax weights computed from each value.

    Args:
        step_count: The sequence length, T.
        kernel_sizes: The kernel size of each moving average.
    """

    def __init__(self, step_count: int, kernel_sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.averages = nn.ModuleList(
            make_moving_average(step_count, kernel_size) for kernel_size in kernel_sizes
        )
        self.gate = Linear(1, len(kernel_sizes))

    def forward(self, values: Tensor) -> Tensor:
        logits = self.gate.weight[:, :, None, None] * values + self.gate.bias[:, None, None, None]
        trends = torch.stack([average(values) for average in self.averages])
        return (logits.softmax(0) * trends).sum(0)
