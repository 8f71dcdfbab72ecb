"""Reversible instance normalization (RevIN)."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from models.layers.embeddings import gather_rows


class NormalizationStats(NamedTuple):
    """The shift and scale that normalize each window and channel.

    Attributes:
        shift: The value to subtract, (B, 1, C).
        scale: The value to divide by, (B, 1, C).
    """

    shift: Tensor
    scale: Tensor

    def normalize(self, values: Tensor) -> Tensor:
        """Subtract `shift` and divide by `scale`.

        Args:
            values: Values, (..., B, n, C).

        Returns:
            Normalized values, with the same shape.
        """
        return (values - self.shift) / self.scale

    def denormalize(self, values: Tensor) -> Tensor:
        """Invert `normalize`.

        Args:
            values: Normalized values, (..., B, n, C).

        Returns:
            Denormalized values, with the same shape.
        """
        return torch.addcmul(self.shift, values, self.scale)

    def denormalize_components(self, components: dict[str, Tensor]) -> dict[str, Tensor]:
        """Denormalize additive components. Only the first one receives the shift.

        Args:
            components: Normalized components by name, each (..., B, L, C).

        Returns:
            Components with the same names and shapes that sum to the denormalized forecast.
        """
        return {
            name: component * self.scale if index else self.denormalize(component)
            for index, (name, component) in enumerate(components.items())
        }


def normalize_instances(
    past: Tensor, sample_variance: bool = False
) -> tuple[Tensor, NormalizationStats]:
    """Standardize each window and channel over time.

    Args:
        past: Lookback values, (B, T, C).
        sample_variance: Whether to divide the sum of squares by T - 1 instead of T.

    Returns:
        The normalized values, (B, T, C), and the statistics that invert the normalization.
    """
    mean = past.mean(1, keepdim=True)
    centered = past - mean
    divisor = max(int(past.shape[1]) - sample_variance, 1)
    scale = (centered.square().sum(1, keepdim=True) / divisor + 1e-5).sqrt()
    return centered / scale, NormalizationStats(mean, scale)


class AffineInstanceNorm(nn.Module):
    """Instance normalization followed by a learned gain and offset for each series.

    Args:
        series_count: The number of series in the dataset.
    """

    def __init__(self, series_count: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(series_count))
        self.offset = nn.Parameter(torch.zeros(series_count))

    def forward(self, past: Tensor, series: Tensor) -> tuple[Tensor, NormalizationStats]:
        """Normalize each window and channel.

        Args:
            past: Lookback values, (B, T, C).
            series: The series index of each channel, (B, C).

        Returns:
            The normalized values, (B, T, C), and the statistics that invert both steps.
        """
        normalized, stats = normalize_instances(past)
        gain = gather_rows(self.gain, series[:, None])
        offset = gather_rows(self.offset, series[:, None])
        scale = stats.scale / gain
        return normalized * gain + offset, NormalizationStats(stats.shift - offset * scale, scale)


Scaling = Literal["mean_absolute", "instance"]


def compute_normalization_stats(past: Tensor, zero: Tensor, scaling: Scaling) -> NormalizationStats:
    """Compute the shift and scale of each window and channel.

    Args:
        past: Standardized lookback values, (B, T, C).
        zero: The standardized value of zero in original units, (B, 1, C).
        scaling: `instance` for the mean and standard deviation, or `mean_absolute` for the mean
            absolute value in original units, without centering.

    Returns:
        The statistics. The scale is at least 1% of the training standard deviation, because that of
        a constant or all-zero window would be zero.
    """
    if scaling == "instance":
        shift, scale = normalize_instances(past)[1]
    else:
        shift, scale = zero, (past - zero).abs().mean(1, keepdim=True)
    return NormalizationStats(shift, scale.clamp(min=0.01))
