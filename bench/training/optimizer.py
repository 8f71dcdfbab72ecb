"""AdamW that calls PyTorch's fused kernel directly.

`torch.optim` calls the same kernel, but first imports the compiler, and has more overhead per step.
docs/performance.md has the measurements that justify the private call.
"""

import torch
from torch import Tensor, nn


def _view_as_real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


class AdamW:
    """AdamW with PyTorch's default betas and epsilon.

    Args:
        parameters: The real or complex parameters to optimize.
        weight_decay: The decoupled weight decay coefficient.
    """

    def __init__(self, parameters: list[nn.Parameter], weight_decay: float) -> None:
        self._weight_decay, self._states = weight_decay, []
        for parameter in parameters:
            weights = _view_as_real(parameter.detach())
            moments = torch.zeros_like(weights), torch.zeros_like(weights)
            step_count = torch.zeros((), device=weights.device)
            self._states.append((parameter, weights, *moments, step_count))

    def step(self, learning_rate: float) -> None:
        """Update each parameter that has a gradient, and clear that gradient.

        Args:
            learning_rate: The learning rate of this step.
        """
        active_states = [
            (_view_as_real(parameter.grad), parameter, *state)
            for parameter, *state in self._states
            if parameter.grad is not None
        ]
        gradients, parameters, weights, first_moments, second_moments, step_counts = map(
            list, zip(*active_states, strict=True)
        )
        torch._foreach_add_(step_counts, 1)
        torch._fused_adamw_(
            weights, gradients, first_moments, second_moments, [], step_counts,
            lr=learning_rate, beta1=0.9, beta2=0.999, weight_decay=self._weight_decay, eps=1e-8,
            amsgrad=False, maximize=False,
        )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None
