"""Forecasts from a stored run and from its exported model."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bench
from bench.errors import UserError
from models.batch import Forecast
from models.predictor import Predictor
from tests.forecasting.helpers import FIRST_DAY, make_hourly_table, make_long_table

MODEL_SOURCE = """
import torch
from bench import PointForecaster

class ShiftedSeasonalNaive(PointForecaster):
    def __init__(self, config, task):
        super().__init__(config, task)
        self.shift = torch.nn.Parameter(torch.zeros(()))

    def forward(self, past):
        return past[:, -24:][:, : self.task.horizon] + self.shift
"""
TABLE = make_hourly_table(900) + np.array([0, 100])  # the run uses the first 500 rows


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory, empty_store):
    directory = tmp_path_factory.mktemp("project")
    shutil.copytree(empty_store, directory / "mlruns")
    TABLE[:500].to_csv(directory / "load.csv")
    (directory / "model.py").write_text(MODEL_SOURCE)
    return directory


@pytest.fixture(scope="module")
def run_id(project_directory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project_directory)
        table = bench.run(
            data="load.csv", models=["model.py:ShiftedSeasonalNaive"], horizons=[12], budget="smoke"
        )
    return table["run_id"][0]


@pytest.fixture
def stored_run(project_directory, run_id, monkeypatch):
    monkeypatch.chdir(project_directory)
    return bench.load(run_id)


def test_command_output_matches_stored_run_forecast(run_id, stored_run, cli):
    assert cli("forecast", "--data", "load.csv", "--run", run_id, "--out", "next.csv")[0] == 0
    expected = stored_run.forecast("load.csv")
    assert pd.read_csv("next.csv")["mean"].tolist() == pytest.approx(expected["mean"])
    exit_code, _, stderr = cli("forecast", "--data", "load.csv", "--run", "abc")
    assert exit_code == 2
    assert "no run 'abc'" in stderr


def test_later_data_with_reordered_columns_is_forecast_without_training(stored_run):
    initial_shift = stored_run.checkpoint.model.shift.item()
    result = stored_run.forecast(TABLE.iloc[600:, ::-1].assign(extra=1.0))
    assert result["ds"][0] == TABLE.index[-1] + pd.Timedelta(hours=1)
    np.testing.assert_allclose(result["q0.5"], TABLE[-24:-12].to_numpy().T.ravel(), atol=0.1)
    assert 0.8 < result.attrs["backtest"]["coverage_90"] < 0.98
    assert stored_run.checkpoint.model.shift.item() == initial_shift
    assert len(stored_run.forecast(TABLE, 5)) == 10


def test_calibration_excludes_training_rows(stored_run):
    perturbed_table = TABLE.copy()
    perturbed_table.iloc[:250] *= 3  # before the lookback of row 350, the first after training
    pd.testing.assert_frame_equal(
        stored_run.forecast(perturbed_table), stored_run.forecast(TABLE), rtol=1e-6
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.rename(columns={"series_1": "x"}), {}, "lacks series .*series_1"),
        (TABLE[::2], {}, "frequency h, but data has frequency 2h"),
        (TABLE[:355], {}, "too few rows to calibrate"),
        (TABLE[-100:], {}, "at least 111"),
        (TABLE, {"lookback": 24}, "Omit --model and --lookback"),
        (TABLE, {"horizon": 13}, "at most 12, the run's horizon, got 13"),
        (TABLE, {"period": 12}, "period 24, got --period 12"),
        (TABLE.assign(price=1.0), {"covariates": "price"}, "covariates: none"),
    ],
)
def test_input_incompatible_with_run_raises_user_error(stored_run, table, options, message):
    with pytest.raises(UserError, match=message):
        stored_run.forecast(table, **options)


class CovariatePredictor(Predictor):
    """Repeats the last value, and records the covariates of its latest forecast by series."""

    supports_covariates = True

    def predict(self, history):
        self.covariates = []
        for item in range(len(history)):
            known = history.get_known_covariates(item)[-3:, :, 0]
            past = history.get_past_covariates(item)[-1:, :, 0]
            static = history.get_static_covariates(item).T
            self.covariates += np.vstack([known, past, static]).T.tolist()
        return Forecast.from_point(history.get_last_values(1).repeat(3, axis=1))


def train_stored_run(table, model, **options):
    runs = bench.run(data=table, models=[model], horizons=3, lookback=14, budget="smoke", **options)
    assert runs["status"][0] == "finished", runs["reason"][0]
    return bench.load(runs["run_id"][0], model)


def test_run_on_aligned_series_accepts_series_of_unequal_spans(workspace, inline_workers):
    table = make_long_table(3 * [(0, 300)])
    days = (table["ds"] - FIRST_DAY).dt.days
    run = train_stored_run(table[days < 200], "dlinear")
    assert run.checkpoint.metadata.task.channels == 3
    expected = run.forecast(table)
    earlier_rows = make_long_table([(-1000, 0)])  # too sparse for the reader to align
    result = run.forecast(pd.concat([table, earlier_rows])[::-1])
    pd.testing.assert_frame_equal(result, expected)
    result = run.forecast(table[(table["unique_id"] != "s001") | (days < 295)])
    assert result["ds"].equals(expected["ds"])
    assert "s001 (5 steps ago)" in result.attrs["notes"][-1]


def test_run_on_unequal_spans_accepts_aligned_series(workspace, inline_workers):
    run = train_stored_run(make_long_table([(0, 200), (20, 180), (0, 150)]), "dlinear")
    metadata = run.checkpoint.metadata
    assert (metadata.task.channels, metadata.train_end) == (1, ("2020-05-04T00:00:00",))
    table = make_long_table(3 * [(0, 300)])
    wide_table = table.pivot(index="ds", columns="unique_id", values="y")
    expected = run.forecast(make_long_table(3 * [(0, 300)] + [(0, 10)]))  # read as items
    pd.testing.assert_frame_equal(run.forecast(wide_table.iloc[:, ::-1]), expected)


@pytest.mark.parametrize("first_day", [0, -1000], ids=["aligned", "items"])
def test_covariates_keep_their_roles_and_codes(first_day, workspace, inline_workers):
    def add_covariates(table, labels):
        regions = table["unique_id"].map({"s000": "north", "s001": "south"})
        offers = np.resize(labels, len(table))
        return table.assign(offer=offers, visits=7.0, region=regions)

    table = add_covariates(make_long_table([(0, 200), (first_day, 200)]), ["a", "c", "d", "2"])
    roles = {"covariates": "offer", "past_covariates": "visits", "static": "region"}
    run = train_stored_run(table, CovariatePredictor, **roles)
    labels = run.checkpoint.metadata.categories["offer"]
    for new_labels in (["a", "b"], ["2", "3"]):  # the reader parses the second as numbers
        table = add_covariates(make_long_table([(0, 303), (-1000 - first_day, 303)]), new_labels[0])
        table.loc[table["ds"] >= FIRST_DAY + pd.Timedelta(days=300), "y"] = np.nan
        table.loc[table["ds"] == table["ds"].max(), "offer"] = new_labels[1]
        table["region"] = table["region"].replace("north", "west")
        result = run.forecast(table)
        code = labels.index(new_labels[0])
        expected = [[code, code, np.nan, 7, np.nan], [code, code, np.nan, 7, 1]]
        np.testing.assert_array_equal(run.checkpoint.model.covariates, expected)
        assert any("missing, in offer and region" in note for note in result.attrs["notes"])
    with pytest.raises(UserError, match="'offer' has no value for step 3"):
        run.forecast(table[table["ds"] < table["ds"].max()])
    with pytest.raises(UserError, match="'visits' was numeric"):
        run.forecast(table.assign(visits="many"))
    with pytest.raises(UserError, match="--static: region"):
        run.forecast(table, static="visits")


def test_predictor_is_fitted_on_the_rows_before_calibration(workspace, inline_workers):
    class MeanPredictor(Predictor):
        def fit(self, history):
            self.training_values = history.get_values(0).copy()

        def predict_series(self, values):
            return np.full(self.task.horizon, self.training_values.mean())

    table = make_hourly_table(channel_count=1)
    run = train_stored_run(table[:400], MeanPredictor)
    run.forecast(table[:500])
    np.testing.assert_array_equal(run.checkpoint.model.training_values, table[:280])
    run.forecast(table[400:])  # has none of the run's training rows
    np.testing.assert_array_equal(run.checkpoint.model.training_values, table[400:500])


def test_run_with_integer_time_index(workspace, inline_workers):
    table = make_long_table([(0, 300)])
    numbered_table = table.assign(ds=np.arange(300))
    run = train_stored_run(numbered_table[:200], "naive", time="ds")
    assert run.checkpoint.metadata.train_end == ("139",)
    assert list(run.forecast(numbered_table, time="ds")["ds"]) == [300, 301, 302]
    with pytest.raises(UserError, match="frequency integer, but data has frequency D"):
        run.forecast(table)


def test_exported_model_loads_in_new_process(run_id, stored_run, tmp_path, cli):
    assert cli("export", "--run", run_id, "--out", tmp_path / "model")[0] == 0
    with pytest.raises(UserError, match="exists"):
        stored_run.export(tmp_path / "model")
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".pkl", ".pt", ".pth")]
    TABLE.to_csv(tmp_path / "newer.csv")
    script = (
        "import mlflow.pyfunc, pandas as pd;"
        "model = mlflow.pyfunc.load_model('model');"
        "model.predict(pd.read_csv('newer.csv')).to_parquet('next.parquet')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    result = pd.read_parquet(tmp_path / "next.parquet")
    pd.testing.assert_frame_equal(result, stored_run.forecast(TABLE), rtol=1e-5)
