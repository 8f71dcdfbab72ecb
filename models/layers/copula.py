"""A Gaussian copula for the temporal dependence of forecast errors.

The copula is a mixture of M = `COMPONENT_COUNT` first-order autoregressive processes, which range
from white noise to a constant.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

COMPONENT_COUNT = 6


def _compute_decays(horizon: int) -> np.ndarray:
    """Return the lag-1 autocorrelation of each component, (M,)."""
    return np.concatenate([[0], np.exp(-1 / np.geomspace(1.5, horizon, COMPONENT_COUNT - 2)), [1]])


def _compute_block_variances(horizon: int, block_lengths: list[int]) -> np.ndarray:
    """Return the variance of each component's mean over each block length, (lengths, M)."""
    rows = []
    for block_length in block_lengths:
        lags = np.arange(1, block_length)[:, None]
        covariance_sums = ((block_length - lags) * _compute_decays(horizon) ** lags).sum(0)
        rows.append((block_length + 2 * covariance_sums) / block_length**2)
    return np.array(rows)


def fit_mixture_weights(scores: Tensor) -> Tensor:
    """Fit the component weights of each series.

    The weights match the variance of block means at up to ten geometrically spaced block lengths,
    from 1 to L.

    Args:
        scores: Normal scores of the errors in N windows, (N, L, C). NaN marks a missing value.

    Returns:
        Weights, (C, M). Each row sums to one.
    """
    horizon = scores.shape[1]
    block_lengths = sorted({round(block_length) for block_length in np.geomspace(1, horizon, 10)})
    block_means = (
        scores.unfold(1, block_length, block_length).nanmean(-1) for block_length in block_lengths
    )
    observed_variances = torch.stack([mean.square().nanmean((0, 1)) for mean in block_means], 1)
    component_variances = observed_variances.new_tensor(
        _compute_block_variances(horizon, block_lengths)
    )
    # A series without observed errors keeps uniform weights.
    ratios = observed_variances / observed_variances[:, :1]
    ratios = ratios.where(observed_variances[:, :1] > 0, component_variances.mean(1))
    ratios = ratios.clamp(min=1e-6)
    weights = ratios.new_full((len(ratios), COMPONENT_COUNT), 1 / COMPONENT_COUNT)
    for _ in range(200):  # multiplicative updates, which keep the weights positive
        fitted_variances = weights @ component_variances.T
        numerator = (ratios / fitted_variances**2) @ component_variances
        weights = weights * numerator / ((1 / fitted_variances) @ component_variances)
    return weights / weights.sum(1, keepdim=True)


def sample_logistic_paths(weights: Tensor, horizon: int, sample_count: int) -> Tensor:
    """Sample paths with standard logistic marginals. Different series are independent.

    Each step contains each quantile k / (S + 1) exactly once, and the copula determines only their
    order. The order has a fixed seed, so every window uses the same one.

    Args:
        weights: Component weights, (C, M).
        horizon: The number of steps, L.
        sample_count: The number of paths, S.

    Returns:
        Paths, (L, C, S). The tensor is cached and must not be modified in place.
    """
    paths = _generate_paths(tuple(map(tuple, weights.tolist())), horizon, sample_count)
    return paths.to(weights.device)


@lru_cache(maxsize=1)
def _generate_paths(
    weights: tuple[tuple[float, ...], ...], horizon: int, sample_count: int
) -> Tensor:
    generator, decays = np.random.default_rng(0), _compute_decays(horizon)[:, None, None]
    amplitudes = np.sqrt(np.array(weights)).T[:, :, None]
    levels = np.arange(1, sample_count + 1) / (sample_count + 1)
    quantiles = np.log(levels / (1 - levels))[None]
    paths = np.empty((horizon, len(weights), sample_count), np.float32)
    state = generator.standard_normal((COMPONENT_COUNT, *paths.shape[1:]))
    for step_values in paths:
        np.put_along_axis(step_values, (amplitudes * state).sum(0).argsort(), quantiles, axis=-1)
        state = decays * state + np.sqrt(1 - decays**2) * generator.standard_normal(state.shape)
    return torch.from_numpy(paths)
