"""Relative scores and win rates over tasks, as fev defines them, with bootstrap intervals."""

from typing import NamedTuple

import numpy as np

MAX_RELATIVE_SCORE = 100.0
RESAMPLE_COUNT = 1000
_BOOTSTRAP_SEED = 123  # fev's default
_INTERVAL_LEVELS = (0.025, 0.975)


class Estimate(NamedTuple):
    """A statistic over tasks, and its 95% percentile bootstrap interval."""

    value: float
    lower: float
    upper: float


def aggregate_scores(
    scores: np.ndarray, baseline_scores: np.ndarray
) -> tuple[list[Estimate], list[Estimate]]:
    """Aggregate a complete table of scores over tasks.

    Args:
        scores: The scores, (tasks, entries), with at least two entries. Lower is better.
        baseline_scores: The positive scores of the baseline, (tasks,).

    Returns:
        For each entry, the geometric mean of its clipped ratios to the baseline; and its win rate:
        the fraction of pairs of a task and another entry in which its ratio is lower, with a tie
        counted as half.
    """
    task_count, entry_count = scores.shape
    ratios = np.clip(scores / baseline_scores[:, None], 1 / MAX_RELATIVE_SCORE, MAX_RELATIVE_SCORE)
    # The sign is 1 for a win, -1 for a loss, and 0 for a tie and for the entry itself.
    net_wins = np.array([np.sign(row - row[:, None]).sum(axis=1) for row in ratios])
    win_rates = 0.5 + net_wins / (2 * (entry_count - 1))

    # Both statistics are means over tasks, so a resample is a vector of task weights.
    generator = np.random.default_rng(_BOOTSTRAP_SEED)
    resamples = generator.integers(task_count, size=(RESAMPLE_COUNT, task_count))
    weights = np.array([np.bincount(indices, minlength=task_count) for indices in resamples])
    weights = np.vstack([np.ones(task_count), weights]) / task_count
    return _make_estimates(np.exp(weights @ np.log(ratios))), _make_estimates(weights @ win_rates)


def _make_estimates(statistics: np.ndarray) -> list[Estimate]:
    """Summarize `statistics`, (1 + resamples, entries), whose first row uses all tasks once."""
    bounds = np.quantile(statistics[1:], _INTERVAL_LEVELS, axis=0)
    return [Estimate(*values) for values in np.vstack([statistics[0], bounds]).T.tolist()]
