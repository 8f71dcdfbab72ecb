"""Significance tests for the difference between two forecasts' errors.

The main test is Diebold and Mariano's, with the equal-weighted-cosine estimate of the long-run
variance (Lazarus, Lewis, Stock and Watson, 2018). Its statistic follows Student's t even when the
test period holds few independent windows. docs/reports.md gives its simulated error rates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import optimize, special, stats

SIGNIFICANCE_LEVEL = 0.05
# More cosines would narrow intervals by under 10%, and assume a shorter autocorrelation.
_MAX_COSINE_COUNT = 12
_MIN_P_VALUE = 1e-12


@dataclass(frozen=True)
class WindowLayout:
    """The positions in time of the test windows behind a series of block means."""

    window_count: int
    block_size: int  # windows per block
    stride: int
    window_length: int  # lookback plus horizon: windows that start closer than this overlap


@dataclass(frozen=True)
class ErrorDifference:
    """A forecast's mean error minus a reference's, with standard errors over windows and seeds."""

    mean: float
    reference_error: float
    window_standard_error: float
    window_degrees_of_freedom: int
    seed_standard_error: float
    seed_count: int

    def compute_margin(self, level: float = SIGNIFICANCE_LEVEL) -> float:
        """Return the half-width of the two-sided confidence interval at significance `level`."""
        # Banerjee's rule for combining two estimated variances, which is conservative.
        return math.hypot(
            self.window_standard_error * special.stdtrit(self.window_degrees_of_freedom, level / 2),
            self.seed_standard_error * special.stdtrit(max(self.seed_count - 1, 1), level / 2),
        )

    @cached_property
    def p_value(self) -> float:
        """The significance level at which the confidence interval reaches zero."""
        if self.mean == 0:
            return 1.0
        if self.compute_margin(_MIN_P_VALUE) <= abs(self.mean):
            return _MIN_P_VALUE

        def compute_excess_margin(log_level: float) -> float:
            return self.compute_margin(math.exp(log_level)) - abs(self.mean)

        if compute_excess_margin(0) >= 0:
            return 1.0
        log_level = optimize.brentq(compute_excess_margin, math.log(_MIN_P_VALUE), 0, xtol=1e-6)
        return math.exp(log_level)

    @property
    def window_p_value(self) -> float:
        """The p-value for the trained models, ignoring the variance over seeds."""
        if not self.window_standard_error:
            return 0.0 if self.mean else 1.0
        statistic = abs(self.mean) / self.window_standard_error
        return float(2 * special.stdtr(self.window_degrees_of_freedom, -statistic))

    @property
    def relative_change(self) -> float:
        """The mean difference as a fraction of the reference's error."""
        return self.mean / self.reference_error

    @property
    def relative_interval(self) -> tuple[float, float]:
        """The bounds of the 95% confidence interval of `relative_change`."""
        margin = self.compute_margin() / self.reference_error
        return self.relative_change - margin, self.relative_change + margin


def estimate_error_difference(
    errors: np.ndarray, reference_errors: np.ndarray, layout: WindowLayout
) -> ErrorDifference | None:
    """Compare two forecasts' block means, paired by seed.

    Args:
        errors: Mean errors, of shape (seeds, blocks). NaN marks a block with no targets.
        reference_errors: The reference's mean errors, of the same shape.
        layout: The windows behind the blocks.

    Returns:
        The difference, or None if the test period is too short or the reference's error is zero.
    """
    differences = errors - reference_errors
    valid_mask = np.isfinite(differences).all(axis=0)
    weights, contrasts = _compute_cosine_contrasts(layout, valid_mask.tobytes())
    reference_error = float(reference_errors[:, valid_mask].mean(axis=0) @ weights)
    if not len(contrasts) or reference_error <= 0:
        return None
    differences = differences[:, valid_mask]
    seed_means, seed_count = differences @ weights, len(differences)
    seed_deviation = float(seed_means.std(ddof=1)) if seed_count > 1 else 0.0
    return ErrorDifference(
        mean=float(seed_means.mean()),
        reference_error=reference_error,
        window_standard_error=float(np.sqrt(np.mean((contrasts @ differences.mean(axis=0)) ** 2))),
        window_degrees_of_freedom=len(contrasts),
        seed_standard_error=seed_deviation / math.sqrt(seed_count),
        seed_count=seed_count,
    )


@lru_cache(maxsize=256)
def _compute_cosine_contrasts(
    layout: WindowLayout, mask_bytes: bytes
) -> tuple[np.ndarray, np.ndarray]:
    """Return the valid blocks' weights in the mean, and contrasts that have the mean's variance."""
    valid_mask = np.frombuffer(mask_bytes, dtype=bool)
    block_starts = np.arange(len(valid_mask)) * layout.block_size
    block_sizes = np.minimum(layout.block_size, layout.window_count - block_starts)
    window_count = int(block_sizes[valid_mask].sum())
    weights = block_sizes * valid_mask / max(window_count, 1)
    cosine_count = min(
        window_count * layout.stride // layout.window_length,
        int(valid_mask.sum()) // 2,
        _MAX_COSINE_COUNT,
    )
    overlap_count = -(-layout.window_length // layout.stride)

    def compute_deviation(block_weights: np.ndarray) -> float:
        """Return a weighted sum's standard deviation, if windows correlate by their overlap."""
        window_weights = np.repeat(block_weights / block_sizes, block_sizes)
        return float(np.linalg.norm(np.convolve(window_weights, np.ones(overlap_count))))

    block_centers = np.cumsum(weights) - weights / 2
    contrasts = np.zeros((cosine_count, len(valid_mask)))
    for index in range(cosine_count):
        cosine = np.cos(np.pi * (index + 1) * block_centers)
        contrast = weights * (cosine - weights @ cosine)
        # Overlap attenuates a cosine more than the mean, which would narrow the interval.
        contrasts[index] = contrast * compute_deviation(weights) / compute_deviation(contrast)
    return weights[valid_mask], contrasts[:, valid_mask]


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Adjust `p_values` to control the family-wise error rate, keeping their order."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw)
    adjusted = np.empty_like(raw)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def compute_critical_rank_difference(model_count: int, dataset_count: int) -> float:
    """Return the difference in average rank above which Nemenyi's test is significant."""
    quantile = stats.studentized_range.ppf(1 - SIGNIFICANCE_LEVEL, model_count, np.inf)
    return float(quantile * math.sqrt(model_count * (model_count + 1) / (12 * dataset_count)))


def run_paired_t_test(
    first: Sequence[float], second: Sequence[float]
) -> tuple[float, float] | None:
    """Test whether the mean of `second` minus `first` is zero.

    Args:
        first: One score per pair.
        second: The other score of each pair.

    Returns:
        The t statistic and the two-sided p-value, or None if the differences have no variance.
    """
    differences = np.subtract(second, first)
    if len(differences) < 2 or np.ptp(differences) <= 1e-12 * np.abs(differences).max():
        return None
    result = stats.ttest_rel(second, first)
    return float(result.statistic), float(result.pvalue)
