"""The two-piece logistic distribution, with a separate scale on each side of the median."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_LN2 = math.log(2)


class TwoPieceLogistic(NamedTuple):
    """The distribution of `median + scale * (z + skew *

    z

    )` for a standard logistic z.

    Attributes:
        median: The median, of any shape.
        scale: The positive mean of the two sides' scales, with the shape of `median`.
        skew: The asymmetry in (-1, 1), with the shape of `median`.
    """

    median: Tensor
    scale: Tensor
    skew: Tensor

    @property
    def mean(self) -> Tensor:
        """The mean, with the shape of `median`."""
        return torch.addcmul(self.median, self.scale, self.skew, value=2 * _LN2)

    def _compute_side_scale(self, errors: Tensor) -> Tensor:
        return self.scale * (1 + self.skew * errors.detach().sign())

    def standardize(self, values: Tensor) -> Tensor:
        """Transform values to the standard logistic scale.

        Args:
            values: Values, with the shape of `median`.

        Returns:
            The z of each value, with the same shape.
        """
        errors = values - self.median
        return errors / self._compute_side_scale(errors)

    def compute_deviations(self, z: Tensor) -> Tensor:
        """Transform standard logistic values to deviations from the median.

        Args:
            z: S standard logistic values, broadcastable to `(*median.shape, S)`.

        Returns:
            Deviations, `(*median.shape, S)`.
        """
        skew_scale = (self.scale * self.skew)[..., None]
        return (self.scale[..., None] * z).addcmul_(skew_scale, z.abs())

    def compute_crps(self, values: Tensor) -> Tensor:
        """Compute the CRPS in closed form: twice the pinball loss, integrated over all levels.

        Args:
            values: Observations, with the shape of `median`.

        Returns:
            The CRPS of each observation, with the same shape.
        """
        errors = values - self.median
        side_scale, distance = self._compute_side_scale(errors), errors.abs()
        tail = functional.softplus(-distance / side_scale)
        return (2 * _LN2 - 1) * self.scale + distance + 2 * side_scale * (tail - _LN2)
