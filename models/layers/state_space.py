"""A bidirectional diagonal state-space layer (S4D)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.layers.linear import Linear


class StateSpace(nn.Module):
    """A bidirectional S4D convolution, followed by GELU and a linear layer.

    Args:
        width: The number of features.
        mode_count: The number of complex modes per feature.
    """

    def __init__(self, width: int, mode_count: int) -> None:
        super().__init__()
        indices = torch.arange(mode_count, dtype=torch.float32)
        inverse_frequencies = 2 * mode_count / math.pi * (2 * mode_count / (2 * indices + 1) - 1)
        frequencies = [
            math.pi * indices if row < width // 2 else inverse_frequencies for row in range(width)
        ]
        self.frequency = nn.Parameter(torch.stack(frequencies))
        self.log_damping = nn.Parameter(torch.full((width, mode_count), math.log(0.5)))
        self.log_step = nn.Parameter(torch.empty(width, 1).uniform_(math.log(1e-3), math.log(0.1)))
        self.input = nn.Parameter(torch.tensor([1.0, 0.0]).repeat(width, mode_count, 1))
        self.output = nn.Parameter(torch.randn(2, width, mode_count, 2) * 0.5**0.5)
        self.skip = nn.Parameter(torch.randn(width))
        self.mix = Linear(width, width)

    def _compute_kernels(self, step_count: int) -> Tensor:
        """Return the causal and anti-causal kernels, (2, width, step_count)."""
        step_size = self.log_step.exp()
        half_step_poles = torch.complex(-self.log_damping.exp(), self.frequency) * step_size / 2
        log_decay = ((1 + half_step_poles) / (1 - half_step_poles)).log()[..., None]
        gain = torch.view_as_complex(self.input) * step_size / (1 - half_step_poles)
        weights = (torch.view_as_complex(self.output) * gain)[..., None]
        # a^(i m + j) = a^(i m) a^j, so one product of 2 sqrt(n) powers yields all n powers.
        block_length = math.isqrt(step_count - 1) + 1
        indices = torch.arange(block_length, device=step_size.device)
        block_powers = (log_decay * (indices * block_length)).exp()
        offset_powers = (log_decay * indices).exp()
        return 2 * ((weights * block_powers).mT @ offset_powers).real.flatten(2)[..., :step_count]

    def compute_frequency_response(self, step_count: int) -> Tensor:
        """Compute the combined spectrum of both kernels and the skip connection.

        Args:
            step_count: The sequence length, n.

        Returns:
            A complex tensor, (width, n + 1), which is reusable across `forward` calls.
        """
        causal, anti_causal = self._compute_kernels(step_count)
        return torch.fft.rfft(torch.cat([causal, anti_causal.flip(-1)], -1)) + self.skip[:, None]

    def forward(self, values: Tensor, response: Tensor) -> Tensor:
        """Filter each feature over time, then mix the features.

        Args:
            values: Inputs, (..., n, width).
            response: The result of `compute_frequency_response(n)`.

        Returns:
            Outputs, (..., n, width).
        """
        step_count = values.shape[-2]
        convolved = torch.fft.irfft(
            torch.fft.rfft(values.mT, 2 * step_count) * response, 2 * step_count
        )
        return self.mix(functional.gelu(convolved[..., :step_count].mT.contiguous()))
