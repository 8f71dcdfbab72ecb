"""Forecasts of tables whose future values are known."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import torch

import bench
from bench.data.synthetic import generate_signal
from bench.errors import UserError
from bench.forecasting import backtest, from_data
from models.predictor import Predictor
from tests.forecasting.helpers import (
    FIRST_DAY,
    compute_weekly_signal,
    make_hourly_table,
    make_long_table,
    run_fast_forecast,
)

QUANTILE_COLUMNS = ["q0.05", "q0.25", "q0.5", "q0.75", "q0.95"]


def compute_interval_widths(result):
    return result["q0.95"] - result["q0.05"]


def test_shortlist_forecast_recovers_signal():
    row_count, horizon = 1500, 24
    table = make_hourly_table(row_count + horizon)
    result = bench.forecast(table[:row_count], horizon, lookback=168)
    assert list(result) == ["unique_id", "ds", "mean", *QUANTILE_COLUMNS]
    assert list(result["ds"]) == 2 * list(table.index[row_count:])
    assert (np.diff(result[QUANTILE_COLUMNS]) > 0).all()
    signal = generate_signal(row_count + horizon, 2)[row_count:].T.ravel()
    # The noise's standard deviation is 0.3; the seasonal naive MAE from the signal is about 0.4.
    assert np.abs(result["q0.5"] - signal).mean() < 0.18
    assert result.attrs["backtest"]["skill"] > 0.2
    assert 0.85 < result.attrs["backtest"]["coverage_90"] < 0.95


def test_test_split_is_held_out_until_refit(monkeypatch):
    table, backtested_states, models = make_hourly_table(), [], []
    noisy_table = table.copy()
    noisy_table.iloc[480:] += np.random.default_rng(0).normal(0, 5, (120, 2))
    run_backtest = from_data.run_backtest

    def record_and_backtest(model, loader):
        backtested_states.append(deepcopy(model.model.state_dict()))
        models.append(model.model)
        return run_backtest(model, loader)

    monkeypatch.setattr(from_data, "run_backtest", record_and_backtest)
    result = run_fast_forecast(table, model="dlinear", budget="smoke")
    noisy_result = run_fast_forecast(noisy_table, model="dlinear", budget="smoke")
    state, noisy_state = backtested_states
    assert all((state[key] == noisy_state[key]).all() for key in state)
    assert (models[0].trend.weight != state["trend.weight"]).any()
    assert compute_interval_widths(noisy_result).mean() > 3 * compute_interval_widths(result).mean()


def test_skill_is_relative_to_seasonal_naive():
    table = make_hourly_table(channel_count=1)
    values, origins = table.to_numpy()[:, 0], np.arange(480, 589)[:, None]
    target_rows = origins + np.arange(12)
    naive_mae = np.abs(values[target_rows] - values[origins - 1]).mean()
    seasonal_naive_mae = np.abs(values[target_rows] - values[target_rows - 24]).mean()
    scores = run_fast_forecast(table, model="naive").attrs["backtest"]
    assert (scores["steps"], scores["windows"]) == (120, 109)
    assert 1 - scores["skill"] == pytest.approx(naive_mae / seasonal_naive_mae, rel=0.03)


def test_constant_and_nonnegative_series_keep_their_range():
    sales = np.random.default_rng(0).poisson(0.4, 600)
    table = make_hourly_table().assign(constant=7.25, zero=0.0, sales=sales, signed=sales - 0.5)
    result = run_fast_forecast(table, model="dlinear", budget="smoke")
    result = result.set_index("unique_id").drop(columns="ds")
    assert (result.loc["constant"] == 7.25).all(axis=None)
    assert (result.loc["zero"] == 0).all(axis=None)
    assert result.loc["sales"].min(axis=None) == 0
    assert result.loc["signed"].min(axis=None) < 0
    assert (bench.forecast(table["constant"], 3)[QUANTILE_COLUMNS] == 7.25).all(axis=None)


def test_long_format_forecast_starts_after_each_series_last_timestamp():
    wide_table = make_hourly_table().rename_axis("ds").reset_index()
    table = wide_table.melt("ds", var_name="unique_id", value_name="y")
    result = run_fast_forecast(table.drop(range(550, 600)))
    start_offsets = result.groupby("unique_id")["ds"].min() - pd.Timestamp("2020-01-01")
    assert list(start_offsets) == [pd.Timedelta(hours=550), pd.Timedelta(hours=600)]


def test_trailing_missing_values_widen_intervals():
    random_walks = np.random.default_rng(0).normal(size=(600, 2)).cumsum(0)
    table = pd.DataFrame(random_walks, make_hourly_table().index, ["current", "stale"])
    table.iloc[-50:, 1] = np.nan
    result = run_fast_forecast(table, 1, model="naive")
    current_width, stale_width = compute_interval_widths(result)
    assert stale_width > 3 * current_width
    assert "stale (50 steps ago)" in result.attrs["notes"][-1]


@pytest.mark.parametrize("frequency", ["10s", "B", "W-FRI", "ME", "QS-FEB"])
def test_future_timestamps_continue_frequency(frequency):
    timestamps = pd.date_range("2001-01-01", periods=65, freq=frequency)
    result = run_fast_forecast(pd.Series(np.arange(60.0), timestamps[:60]), 5)
    assert list(result["ds"]) == list(timestamps[60:])


def test_future_timestamps_cross_daylight_saving_transition():
    timestamps = pd.date_range("2024-03-25", "2024-10-27 06:00", freq="h", tz="Europe/Berlin")
    values = np.arange(len(timestamps) - 8.0) % 24
    for index in (timestamps, timestamps.tz_localize(None)):
        assert list(run_fast_forecast(pd.Series(values, index[:-8]), 8)["ds"]) == list(index[-8:])


def test_minimum_series_length_is_two_horizons_plus_four():
    with pytest.raises(UserError, match=r"27 time steps.* needs 28.* at most 11"):
        bench.forecast(make_hourly_table(27), 12)
    for row_count in (28, 70, 110):
        result = bench.forecast(make_hourly_table(row_count), 12, budget="smoke")
        assert result[QUANTILE_COLUMNS].stack().between(0, 25).all()


def test_seasonality_is_recovered_from_36_monthly_values():
    signal = 10 + np.arange(48) % 12
    values = signal[:36] + np.random.default_rng(0).normal(0, 0.5, 36)
    result = bench.forecast(pd.Series(values, pd.date_range("2020", periods=36, freq="MS")), 12)
    np.testing.assert_allclose(result["q0.5"], signal[36:], atol=1.5)
    assert ((result["q0.05"] < signal[36:]) & (signal[36:] < result["q0.95"])).mean() > 0.8


def test_forecast_tolerates_gap_longer_than_validation_split():
    table = make_hourly_table()
    table.iloc[340:490] = np.nan
    assert run_fast_forecast(table)["q0.5"].between(5, 15).all()


def test_future_covariates_are_used_and_validated():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"offer": rng.random(604) < 0.3}, make_hourly_table(604).index)
    table.iloc[600:, 0] = [True, False, False, True]
    table["sales"] = 10 + 5 * table["offer"] + rng.normal(0, 0.2, 604)
    table.iloc[600:, 1] = np.nan
    result = bench.forecast(table, 4, covariates="offer", lookback=8)
    np.testing.assert_allclose(result["q0.5"], [15, 10, 10, 15], atol=0.7)
    with pytest.raises(UserError, match=r"dlinear .*covariates"):
        bench.forecast(table, 4, covariates="offer", model="dlinear")
    with pytest.raises(UserError, match="'offer' has no value for step 5"):
        bench.forecast(table, 5, covariates="offer")


def test_past_only_and_static_covariates_need_no_future_rows():
    table = make_long_table([(0, 300), (20, 290), (40, 300)])
    table["region"] = table["unique_id"].map({"s000": "north", "s001": "south", "s002": "north"})
    table["signal"] = np.random.default_rng(1).choice(["low", "high"], len(table))
    is_high = table.groupby("unique_id")["signal"].shift(2) == "high"
    table["y"] += 10 * is_high
    options = {"past_covariates": "signal", "static": "region", "lookback": 14}
    result = run_fast_forecast(table, 2, "decocast", **options)
    signal = compute_weekly_signal(np.repeat([0, 1, 2], 2), (result["ds"] - FIRST_DAY).dt.days)
    last_labels = table.groupby("unique_id")["signal"].tail(2).to_numpy()
    np.testing.assert_allclose(result["q0.5"], signal + 10 * (last_labels == "high"), atol=2.5)


def test_rows_after_common_cutoff_do_not_affect_training_or_calibration(monkeypatch):
    table, states = make_long_table(4 * [(0, 400)] + [(0, 600)]), []
    run_backtest = from_data.run_backtest

    def record_and_backtest(model, loader):
        assert loader.dataset.split == (264, 352, 600)  # 60% and 80% of the 2,200 values
        scores = backtest.score_origins(model, loader, loader.get_origins("validation"))
        states.append((deepcopy(model.model.state_dict()), scores.compute_metrics()))
        return run_backtest(model, loader)

    monkeypatch.setattr(from_data, "run_backtest", record_and_backtest)
    for first_changed_day in (600, 352, 351):
        is_changed = (table["unique_id"] == "s004") & (
            (table["ds"] - FIRST_DAY).dt.days >= first_changed_day
        )
        changed_table = table.assign(y=table["y"].mask(is_changed, -table["y"]))
        run_fast_forecast(changed_table, 7, "dlinear", budget="smoke", lookback=28, period=7)
    torch.testing.assert_close(states[1], states[0], rtol=0, atol=0)
    assert states[2][1] != states[0][1]


@pytest.mark.parametrize("start", [0, 540])
def test_short_series_beside_a_long_one_are_trained_and_calibrated(start):
    table = make_long_table(200 * [(start, start + 60)] + [(0, 600)])
    result = run_fast_forecast(table, 7, "dlinear")
    assert result.attrs["lookback"] <= 28
    signal = compute_weekly_signal(np.repeat(range(201), 7), (result["ds"] - FIRST_DAY).dt.days)
    assert np.abs(result["q0.5"] - signal).mean() < 0.3
    targets = signal + np.random.default_rng(1).normal(0, 0.3, len(signal))
    assert 0.85 < targets.between(result["q0.05"], result["q0.95"]).mean() < 0.96
    assert 0.85 < result.attrs["backtest"]["coverage_90"] < 0.95


@pytest.mark.parametrize("model", ["seasonal_naive", "dlinear"])
def test_every_series_of_a_panel_is_forecast(model):
    table = make_long_table([(0, 200), (50, 180), (199, 200), (3, 4), (0, 200), (0, 150)])
    days = (table["ds"] - FIRST_DAY).dt.days
    table.loc[(table["unique_id"] == "s004") & days.between(100, 198), "y"] = np.nan
    table.loc[table["unique_id"] == "s005", "y"] = 7.25
    result = run_fast_forecast(table, 3, model, budget="smoke").set_index("unique_id")
    assert list((result["ds"][::3] - FIRST_DAY).dt.days) == [200, 180, 200, 4, 200, 150]
    last_values = table.groupby("unique_id")["y"].last()
    assert ((result["q0.5"] / last_values[result.index] - 1).abs() < 0.5).all()
    assert (compute_interval_widths(result.drop("s005")) > 0).all()
    assert (result.loc["s005", QUANTILE_COLUMNS] == 7.25).all(axis=None)


def test_backtest_samples_the_windows_of_a_large_panel(monkeypatch):
    window_counts = []

    class CountingPredictor(Predictor):
        def predict_series(self, values):
            window_counts[-1:] = [count + 1 for count in window_counts[-1:]]
            return np.full(self.task.horizon, values[-1])

    def count_and_backtest(model, loader):
        window_counts.append(0)
        result = backtest.run_backtest(model, loader)
        window_counts.append(0)
        return result

    monkeypatch.setattr(backtest, "_MAX_WINDOW_COUNT", 100)
    monkeypatch.setattr(from_data, "run_backtest", count_and_backtest)
    run_fast_forecast(
        make_long_table([(0, 100 + index) for index in range(30)]), 3, CountingPredictor
    )
    assert 50 < window_counts[0] <= 100


def test_predictor_reads_whole_history_and_is_refitted():
    fit_lengths, contexts = [], []

    class MeanPredictor(Predictor):
        max_windows = 5

        def fit(self, history):
            fit_lengths.append(int(history.lengths[0]))

        def predict_series(self, values):
            contexts.append((len(values), self.task.max_context))
            return np.full(self.task.horizon, values.mean())

    result = run_fast_forecast(make_hourly_table(channel_count=1), model=MeanPredictor)
    assert fit_lengths == [360, 600]
    assert contexts[-1] == (600, None)
    assert result.attrs["lookback"] == 600
    assert result.attrs["backtest"]["windows"] <= 5
    run_fast_forecast(make_hourly_table(channel_count=1), model=MeanPredictor, lookback=500)
    assert contexts[-1] == (600, 500)


def test_pretrained_quantiles_are_calibrated_only_with_ten_horizons():
    class NarrowPredictor(Predictor):
        pretrained = probabilistic = True

        def predict_series(self, values):
            return 10 + np.outer(self.task.quantile_levels, np.ones(self.task.horizon)) / 100

    short_result = run_fast_forecast(make_hourly_table(295), model=NarrowPredictor)
    np.testing.assert_allclose(short_result[["q0.05", "q0.95"]] - 10, [[5e-4, 95e-4]] * 24)
    assert "pretrained model's quantiles" in short_result.attrs["notes"][-1]
    assert short_result.attrs["backtest"]["coverage_90"] < 0.1
    long_result = run_fast_forecast(make_hourly_table(300), model=NarrowPredictor, lookback=60)
    assert (short_result.attrs["lookback"], long_result.attrs["lookback"]) == (295, 60)
    assert long_result.attrs["backtest"]["coverage_90"] > 0.7


def test_seed_determines_forecast():
    first, repeated, reseeded = (
        run_fast_forecast(make_hourly_table(), model="dlinear", budget="smoke", seed=seed)
        for seed in (0, 0, 1)
    )
    assert first.equals(repeated)
    assert not first.equals(reseeded)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "--horizon is required"),
        ({"horizon": 0}, "--horizon must be a positive integer, got 0"),
        ({"horizon": 3, "model": "dlinaer"}, "Did you mean 'dlinear'"),
        ({"horizon": 3, "frequncy": "h"}, "frequncy: no such key"),
        ({"horizon": 3, "frequency": "often"}, "Unknown --frequency"),
        ({"horizon": 3, "lookback": 500}, "shorter horizon or lookback"),
    ],
)
def test_invalid_arguments_raise_user_error(arguments, message):
    with pytest.raises(UserError, match=message):
        bench.forecast(make_hourly_table(), **arguments)


@pytest.mark.parametrize("other_end", [300, 280], ids=["aligned", "ragged"])
def test_units_of_a_series_with_only_zero_training_rows_do_not_affect_others(other_end):
    table = make_long_table([(0, 300), (0, other_end), (0, 300)])
    is_launched_series = table["unique_id"] == "s002"
    table.loc[is_launched_series & (table["ds"] < FIRST_DAY + pd.Timedelta(days=200)), "y"] = 0
    scaled_table = table.assign(y=table["y"].mask(is_launched_series, 1000 * table["y"]))
    expected, actual = (
        run_fast_forecast(data, 7, "dlinear", budget="smoke", lookback=14)[QUANTILE_COLUMNS][:14]
        for data in (table, scaled_table)
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-4)
