"""Quantiles of any forecast: a point, sample paths, or quantiles at other levels."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor

from models.batch import Forecast


@cache
def make_interpolation_matrix(levels: tuple[float, ...], targets: tuple[float, ...]) -> Tensor:
    """Return the matrix (targets, levels) that maps quantiles at `levels` to those at `targets`.

    The interpolation is piecewise linear on the normal scale and extrapolates into the tails, so
    it is exact for a Gaussian, and at the given levels.
    """
    knots, scores = (
        torch.special.ndtri(torch.tensor(values, dtype=torch.float64))
        for values in (levels, targets)
    )
    upper = torch.searchsorted(knots, scores).clamp(1, len(levels) - 1)
    fraction = (scores - knots[upper - 1]) / (knots[upper] - knots[upper - 1])
    identity = torch.eye(len(levels), dtype=torch.float64)
    return torch.lerp(identity[upper - 1], identity[upper], fraction[:, None])


def compute_quantiles(forecast: Forecast, levels: Sequence[float]) -> Tensor:
    """Compute a forecast's quantiles.

    Args:
        forecast: Paths or quantiles, (B, S, L, C). Paths use the Weibull rule.
        levels: Q levels.

    Returns:
        Quantiles (B, Q, L, C). An exact median replaces the estimate at level 0.5.
    """
    values = forecast.samples
    if forecast.levels:
        matrix = make_interpolation_matrix(forecast.levels, tuple(levels)).to(values)
        quantiles = torch.einsum("qs,bslc->bqlc", matrix, values)
    elif values.shape[1] == 1:
        quantiles = values.repeat(1, len(levels), 1, 1)
    else:
        array = np.quantile(values.cpu().numpy(), levels, axis=1, method="weibull")
        quantiles = torch.from_numpy(array).movedim(0, 1).to(values)
    if forecast.median is not None and 0.5 in levels:
        quantiles[:, list(levels).index(0.5)] = forecast.median
    return quantiles


def compute_mean(forecast: Forecast) -> Tensor:
    """Return the mean (B, L, C): exact, or the paths' mean, or a quantile forecast's median."""
    if forecast.mean is not None:
        return forecast.mean
    return compute_quantiles(forecast, [0.5])[:, 0] if forecast.levels else forecast.samples.mean(1)


def make_quantile_grid(forecast: Forecast, count: int) -> Tensor:
    """Return quantiles (B, count, L, C) at the levels i / (count + 1).

    They have the marginal distribution of `count` ideal samples, and are not paths.
    """
    return compute_quantiles(forecast, (np.arange(1, count + 1) / (count + 1)).tolist())
