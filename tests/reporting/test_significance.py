from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from bench.reporting.pairwise_tests import adjust_p_values
from bench.reporting.significance import (
    ErrorDifference,
    WindowLayout,
    apply_holm_correction,
    compute_critical_rank_difference,
    estimate_error_difference,
    run_paired_t_test,
)
from tests.reporting.simulation import VALID_SCENARIOS, compute_rejection_rates, simulate_row_noise

RUN_COUNT = 500
# 5%, plus two standard errors of a rate over RUN_COUNT runs.
MAX_FALSE_POSITIVE_RATE = 0.05 + 2 * (0.05 * 0.95 / RUN_COUNT) ** 0.5


@pytest.mark.parametrize(("horizon", "stride"), [(24, 1), (96, 7), (720, 7)])
@pytest.mark.parametrize("scenario", VALID_SCENARIOS)
def test_false_positive_rate_is_at_most_five_percent(scenario, horizon, stride):
    rate, t_test_rate = compute_rejection_rates(scenario, horizon, stride, RUN_COUNT)
    assert rate <= MAX_FALSE_POSITIVE_RATE
    assert t_test_rate > 0.2


def test_power_exceeds_eighty_percent_at_four_standard_errors():
    assert compute_rejection_rates(simulate_row_noise, 96, 7, 200, effect_size=4)[0] > 0.8


def test_family_wise_error_rate_of_six_equal_models_is_at_most_five_percent():
    starts = np.arange(96, 96 + 2785, 14)
    errors = simulate_row_noise(np.random.default_rng(0), 3 * 300, starts, 96)
    layout, false_positives = WindowLayout(len(starts), 1, 14, 192), []
    for model_errors in errors.reshape(300, 6, 1, -1):
        pairs = combinations(model_errors, 2)
        differences = [estimate_error_difference(*pair, layout) for pair in pairs]
        results = adjust_p_values(differences, lambda difference: difference.window_p_value)
        false_positives.append(any(result.sign for result in results))
    assert np.mean(false_positives) <= 0.05


def test_independent_windows_match_the_equal_weighted_cosine_test():
    offsets = np.random.default_rng(0).normal(0.2, 1, 100)
    time = (np.arange(100) + 0.5) / 100
    contrasts = [np.sqrt(2 / 100) * np.cos(np.pi * j * time) @ offsets for j in range(1, 13)]
    statistic = 10 * offsets.mean() / np.sqrt(np.mean(np.square(contrasts)))
    difference = estimate_error_difference(
        5 + offsets[None], np.full((1, 100), 5.0), WindowLayout(100, 1, 10, 10)
    )
    assert difference.p_value == pytest.approx(2 * stats.t.sf(abs(statistic), 12), rel=1e-4)


def test_seed_variance_alone_matches_the_paired_t_test():
    scores, reference_scores = np.array([1.2, 1.5, 1.3]), np.array([1.0, 1.1, 1.15])
    ones = np.ones(40)
    difference = estimate_error_difference(
        np.outer(scores, ones), np.outer(reference_scores, ones), WindowLayout(40, 1, 10, 10)
    )
    expected = stats.ttest_rel(scores, reference_scores).pvalue
    assert difference.p_value == pytest.approx(expected, rel=1e-4)


def test_blocks_are_weighted_by_window_count_and_empty_blocks_are_ignored():
    errors = np.array([[2, 2, np.nan, 2, 2, 11.0]])
    difference = estimate_error_difference(errors, np.ones((1, 6)), WindowLayout(11, 2, 50, 10))
    assert difference.mean == pytest.approx((8 * 1 + 1 * 10) / 9)


def test_period_shorter_than_one_window_is_not_tested():
    layout = WindowLayout(20, 1, 1, 120)
    assert estimate_error_difference(np.full((1, 20), 2.0), np.ones((1, 20)), layout) is None


def test_confidence_interval_reaches_zero_at_the_p_value():
    difference = ErrorDifference(
        mean=0.3,
        reference_error=1.0,
        window_standard_error=0.05,
        window_degrees_of_freedom=4,
        seed_standard_error=0.04,
        seed_count=3,
    )
    assert difference.compute_margin(difference.p_value) == pytest.approx(0.3, rel=1e-4)


def test_holm_correction_matches_known_values():
    adjusted = apply_holm_correction([0.01, 0.04, 0.03, 0.005])
    assert adjusted == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert apply_holm_correction([]) == []


def test_random_ranks_exceed_the_critical_difference_at_the_nominal_rate():
    ranks = np.random.default_rng(0).random((4000, 20, 6)).argsort(-1).mean(1)
    assert 0.03 < np.mean(np.ptp(ranks, axis=1) > compute_critical_rank_difference(6, 20)) < 0.06


def test_paired_t_test_matches_the_closed_form():
    # Differences 1, 2, 3 have mean 2 and standard error 1 / sqrt(3). With two degrees of freedom,
    # p = 1 - t / sqrt(t^2 + 2).
    assert run_paired_t_test([1, 1, 1], [2, 3, 4]) == pytest.approx((12**0.5, 1 - (12 / 14) ** 0.5))
    assert run_paired_t_test([1, 1], [2, 2]) is None
