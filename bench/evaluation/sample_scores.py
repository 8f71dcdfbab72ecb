"""Elementwise scores of a sample forecast."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench.protocol import QUANTILE_LEVELS

_MEDIAN_INDEX = QUANTILE_LEVELS.index(0.5)
# Forecast values sorted at a time. A CPU chunk fits in the cache.
_CPU_CHUNK_SIZE = 2**12
_GPU_CHUNK_SIZE = 2**19


class SampleScores(NamedTuple):
    """Scores with the target's shape, except `coverage_counts`. An error is forecast - target."""

    mean_error: Tensor
    median_error: Tensor
    crps: Tensor
    pinball: Tensor  # twice the pinball loss, averaged over QUANTILE_LEVELS
    # Observed targets at or below each of QUANTILE_LEVELS, then inside the 50% and 90% intervals.
    coverage_counts: Tensor


def _compute_quantile_weights(sample_count: int, method: str) -> np.ndarray:
    """Return weights (levels, S) that map sorted samples to their quantiles."""
    # Row i is sorted, and ends in i ones.
    step_functions = np.tri(sample_count + 1, sample_count, k=-1)[:, ::-1]
    quantiles = np.quantile(step_functions, QUANTILE_LEVELS, axis=1, method=method)
    return np.diff(quantiles)[:, ::-1].copy()


@cache
def _build_statistic_weights(sample_count: int, device: torch.device) -> Tensor:
    """Return weights that map sorted samples to statistics, one statistic per row."""
    ranks = np.arange(1, sample_count + 1)
    rows = [
        np.full(sample_count, 1 / sample_count),  # the mean
        (2 * ranks - sample_count - 1) / sample_count**2,  # half the mean absolute difference
        _compute_quantile_weights(sample_count, "weibull"),
        _compute_quantile_weights(sample_count, "linear"),
    ]
    return torch.tensor(np.vstack(rows), dtype=torch.float32, device=device)


def _compute_sorted_errors(samples: Tensor, targets: Tensor) -> Tensor:
    """Map samples (B, S, P) and targets (B, P) to errors (B * P, S), each row ascending."""
    errors = targets.new_empty(*targets.shape, samples.shape[1])
    errors = errors.copy_(samples.mT).sub_(targets[..., None]).flatten(0, 1)
    if not errors.is_cpu:
        return errors.sort().values
    errors.numpy().sort()  # eight times faster than torch.sort
    return errors


def _score_chunk(
    samples: Tensor, targets: Tensor, observed: Tensor | None
) -> tuple[Tensor, Tensor]:
    errors = _compute_sorted_errors(samples, targets)
    statistics = _build_statistic_weights(samples.shape[1], errors.device) @ errors.T
    mean_error, half_mean_difference = statistics[:2]
    weibull_errors, linear_errors = statistics[2:].chunk(2)
    crps = errors.abs_().mean(1) - half_mean_difference
    # Twice the pinball loss of the error e at level p is |e| + (1 - 2p) e.
    slopes = 1 - 2 * errors.new_tensor(QUANTILE_LEVELS)
    pinball = (linear_errors.abs().sum(0) + slopes @ linear_errors) / len(QUANTILE_LEVELS)

    lower_90, lower_50, upper_50, upper_90 = (
        weibull_errors[QUANTILE_LEVELS.index(level)] for level in (0.05, 0.25, 0.75, 0.95)
    )
    margins = [(-lower_50).minimum(upper_50), (-lower_90).minimum(upper_90)]
    is_covered = torch.cat([weibull_errors, torch.stack(margins)]).ge_(0)
    coverage_counts = is_covered.sum(1) if observed is None else is_covered @ observed.flatten()
    return torch.stack([mean_error, weibull_errors[_MEDIAN_INDEX], crps, pinball]), coverage_counts


def score_samples(samples: Tensor, targets: Tensor, observed: Tensor | None = None) -> SampleScores:
    """Score each forecast value from its samples, in chunks of bounded size.

    Args:
        samples: The forecast samples, (B, S, ...).
        targets: The true values, (B, ...).
        observed: 1 where the target is observed and 0 elsewhere, (B, ...). It masks only the
            coverage counts. None means that every target is observed.

    Returns:
        The scores. The coverage counts are zero if S is 1.
    """
    coverage_counts = targets.new_zeros(len(QUANTILE_LEVELS) + 2, dtype=torch.float64)
    if samples.shape[1] == 1:
        error = samples[:, 0] - targets
        absolute_error = error.abs()
        return SampleScores(error, error, absolute_error, absolute_error, coverage_counts)

    target_shape, samples, targets = targets.shape, samples.flatten(2), targets.flatten(1)
    row_count, column_count = targets.shape
    chunk_size = _CPU_CHUNK_SIZE if targets.is_cpu else _GPU_CHUNK_SIZE
    rows_per_chunk = max(1, chunk_size // column_count)
    scores = targets.new_empty(4, row_count, column_count)
    for first_row in range(0, row_count, rows_per_chunk):
        for first_column in range(0, column_count, chunk_size):
            rows = slice(first_row, first_row + rows_per_chunk)
            columns = slice(first_column, first_column + chunk_size)
            mask = None if observed is None else observed.flatten(1)[rows, columns]
            chunk_scores, chunk_counts = _score_chunk(
                samples[rows, :, columns], targets[rows, columns], mask
            )
            scores[:, rows, columns] = chunk_scores.view_as(scores[:, rows, columns])
            coverage_counts += chunk_counts
    mean_error, median_error, crps, pinball = scores.view(4, *target_shape)
    return SampleScores(mean_error, median_error, crps, pinball, coverage_counts)
