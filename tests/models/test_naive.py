import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from bench.evaluation.quantiles import compute_mean, compute_quantiles
from models.batch import Task
from models.naive import Naive, SeasonalNaive, SeasonalNaiveConfig

NAN = np.nan
TASK = Task(lookback=2, horizon=7, channels=1, series=1, period=3)


def predict_seasonal_naive(history, **options):
    return SeasonalNaive(SeasonalNaiveConfig(**options), TASK).predict(history)


def test_naive_repeats_last_observed_value_of_each_series(history_factory):
    history = history_factory([[1, 2], [3, NAN]], [[4, 5], *[[NAN, NAN]] * 99], [[NAN, 6]])
    forecast = Naive(Naive.Config(), TASK).predict(history)
    expected = np.array([[3, 2], [4, 5], [NAN, 6]])[:, None, None].repeat(7, axis=2)
    np.testing.assert_array_equal(forecast.samples, expected)


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([9, 1, 2, 3], {}, [1, 2, 3, 1, 2, 3, 1]),
        ([9, 1, 2, 3], {"period": 2}, [2, 3, 2, 3, 2, 3, 2]),
        ([9, 8, *[NAN] * 20, 2, NAN], {}, [8, 2, 2, 8, 2, 2, 8]),
        ([NAN, NAN, 2, 3], {}, [2, 2, 3, 2, 2, 3, 2]),
        ([1, 2], {}, [2] * 7),
        ([9, 1, 2, 3], {"context": 2}, [3] * 7),
    ],
    ids=["task period", "period option", "gaps", "leading NaN", "short history", "short context"],
)
def test_seasonal_naive_repeats_last_period(values, options, expected, history_factory):
    forecast = predict_seasonal_naive(history_factory([7] * 5, values), **options)
    assert forecast.samples.shape == (2, 1, 7, 1)
    assert forecast.samples[1].flatten().tolist() == expected


@pytest.mark.parametrize("context", [None, 8])
def test_gaussian_quantiles_match_per_series_computation(context, history_factory):
    generator = np.random.default_rng(0)
    items = [generator.normal(size=(length, 2)) for length in (30, 1, 3, 2, 12, 1)]
    items[0][18:25, 0] = items[4][:2, 1] = NAN
    forecast = predict_seasonal_naive(
        history_factory(*items), intervals="gaussian", context=context
    )
    levels = [0.025, 0.3, 0.5, 0.99]
    for index, item in enumerate(items):
        values = pd.DataFrame(item).ffill().bfill().to_numpy()[-(context or 0) :]
        period = 3 if len(values) >= 3 else 1
        squares = (values[period:] - values[:-period]) ** 2
        variance = squares.sum(0) / max(len(squares), 1) * (np.arange(7)[:, None] // period + 1)
        mean = values[-period:][np.arange(7) % period]
        expected = mean + norm.ppf(levels)[:, None, None] * np.sqrt(variance)
        np.testing.assert_allclose(compute_quantiles(forecast, levels)[index], expected)
        np.testing.assert_array_equal(compute_mean(forecast)[index], mean)


def test_gaussian_intervals_of_single_values_have_zero_width(history_factory):
    forecast = predict_seasonal_naive(history_factory([4]), intervals="gaussian")
    assert forecast.samples.unique().tolist() == [4]
