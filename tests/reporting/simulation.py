"""Simulates the false positive rate and the power of the significance test.

`python -m tests.reporting.simulation` prints the table of docs/reports.md. Each scenario returns
two equal models' errors, of shape (2, runs, seeds, windows).
"""

import numpy as np
from scipy import signal, stats

from bench.reporting.significance import WindowLayout, estimate_error_difference
from tests.reporting.factory import MAX_BLOCK_COUNT, TEST_ROW_COUNT

LOOKBACK = 96


def compute_window_means(series, starts, length):
    sums = np.concatenate([np.zeros_like(series[..., :1]), series.cumsum(-1)], axis=-1)
    return (sums[..., starts + length] - sums[..., starts]) / length


def simulate_row_noise(generator, run_count, starts, horizon, correlation_steps=0):
    """Simulate Gaussian noise per row, which affects every window that contains the row."""
    burn_in = 5 * correlation_steps
    noise = generator.normal(size=(2, run_count, 1, LOOKBACK + TEST_ROW_COUNT + burn_in))
    if correlation_steps:
        noise = signal.lfilter([1], [1, -np.exp(-1 / correlation_steps)], noise)[..., burn_in:]
    return 1000 + compute_window_means(noise, starts, horizon)


def simulate_daily_correlation(generator, run_count, starts, horizon):
    return simulate_row_noise(generator, run_count, starts, horizon, correlation_steps=24)


def simulate_weekly_correlation(generator, run_count, starts, horizon):
    """Simulate a longer autocorrelation than the test accounts for at short horizons."""
    return simulate_row_noise(generator, run_count, starts, horizon, correlation_steps=168)


def simulate_random_walks(generator, run_count, starts, horizon):
    """Simulate forecasts of a sum of two walks: each model repeats one and averages the other."""
    walks = generator.normal(size=(2, run_count, 1, LOOKBACK + TEST_ROW_COUNT)).cumsum(-1)
    lookback_means = compute_window_means(walks, starts - LOOKBACK, LOOKBACK)
    forecasts = walks[..., starts - 1] + lookback_means[::-1]
    first_moment, second_moment = (
        compute_window_means(walks.sum(0) ** power, starts, horizon) for power in (1, 2)
    )
    return second_moment - 2 * forecasts * first_moment + forecasts**2


def simulate_seed_noise(generator, run_count, starts, horizon):
    """Simulate three seeds per model, with three times the standard deviation of the row noise."""
    offsets = 3 * generator.normal(size=(2, run_count, 3, 1)) / np.sqrt(TEST_ROW_COUNT)
    return simulate_row_noise(generator, run_count, starts, horizon) + offsets


def compute_rejection_rates(scenario, horizon, stride, run_count, effect_size=0.0):
    """Return the rejection rates of our test and of a t-test that ignores window overlap.

    `effect_size` raises one model's error, in standard deviations of the mean difference.
    """
    starts = np.arange(LOOKBACK, LOOKBACK + TEST_ROW_COUNT - horizon + 1, stride)
    first, second = scenario(np.random.default_rng(horizon + stride), run_count, starts, horizon)
    first = first + effect_size * (first - second).mean(axis=(1, 2)).std()
    t_test_p_values = stats.ttest_1samp((first - second).mean(1), 0, axis=-1).pvalue

    block_size = -(-len(starts) // MAX_BLOCK_COUNT)
    block_starts = np.arange(0, len(starts), block_size)
    block_sizes = np.diff(block_starts, append=len(starts))
    first, second = np.add.reduceat([first, second], block_starts, axis=-1) / block_sizes
    layout = WindowLayout(len(starts), block_size, stride, LOOKBACK + horizon)
    p_values = [
        estimate_error_difference(errors, reference_errors, layout).p_value
        for errors, reference_errors in zip(first, second, strict=True)
    ]
    return np.mean(np.less(p_values, 0.05)), np.mean(t_test_p_values < 0.05)


# The scenarios in which the test must keep its level.
VALID_SCENARIOS = (
    simulate_row_noise,
    simulate_daily_correlation,
    simulate_random_walks,
    simulate_seed_noise,
)

if __name__ == "__main__":
    setups = [(24, 1), (96, 7), (336, 7), (720, 7), (720, 29)]
    print("Horizon and stride:", setups)
    for scenario in (*VALID_SCENARIOS, simulate_weekly_correlation):
        rates = [compute_rejection_rates(scenario, *setup, 2000) for setup in setups]
        texts = (f"{rate:.1%} ({t_test_rate:.0%})" for rate, t_test_rate in rates)
        print(scenario.__name__, *texts, sep=" | ")
    rates = [compute_rejection_rates(simulate_row_noise, *setup, 2000, 4) for setup in setups]
    print("power", *(f"{rate:.0%}" for rate, _ in rates), sep=" | ")
