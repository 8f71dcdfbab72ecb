"""Each conformance check against a model that violates it."""

import numpy as np
import pytest
import torch
from torch import nn

import bench


class ValidModel(bench.PointForecaster):
    def __init__(self, config, task):
        super().__init__(config, task)
        self.layer = nn.Linear(task.lookback, task.horizon)

    def forward(self, past):
        return self.layer(past.mT).mT


class FixedShapeModel(ValidModel):
    def forward(self, past):
        return super().forward(past).expand(-1, 12, 3)


class UnusedParameterModel(ValidModel):
    def __init__(self, config, task):
        super().__init__(config, task)
        self.unused = nn.Linear(2, 2)


class UnseededModel(ValidModel):
    def forward(self, past):
        return super().forward(past) + np.random.default_rng().random()


class UnregisteredStateModel(ValidModel):
    def __init__(self, config, task):
        super().__init__(config, task)
        self.shift = torch.randn(1)

    def forward(self, past):
        return super().forward(past) + self.shift


class BatchStatisticModel(ValidModel):
    def forward(self, past):
        return super().forward(past - past.mean())


class UnmaskedLossModel(ValidModel):
    def loss(self, batch, target):
        return (self.predict(batch) - target.values).square().mean()


class InvalidSearchSpaceModel(ValidModel):
    search_space = {"train.learningrate": bench.Float(1e-4, 1e-2)}


class IgnoredCovariatesModel(ValidModel):
    supports_covariates = True


@pytest.mark.parametrize(
    ("model", "check_name", "expected_message"),
    [
        (FixedShapeModel, "shapes", "Take every size from `task`"),
        (UnusedParameterModel, "a gradient for every parameter", "unused.weight"),
        (UnseededModel, "seeding", "global generator"),
        (UnregisteredStateModel, "save and load", "buffers"),
        (BatchStatisticModel, "no sight of the future", "across the batch"),
        (UnmaskedLossModel, "gaps and constant series", "target.mean"),
        (InvalidSearchSpaceModel, "search space and ablations", "train.learning_rate"),
        (IgnoredCovariatesModel, "declared capabilities", "ignores"),
    ],
)
def test_check_detects_its_violation(model, check_name, expected_message):
    assert expected_message in bench.conform(model)[check_name]
    assert not bench.conform(ValidModel)[check_name]


class QuantileModel(bench.Forecaster):
    offsets = (-1.0, 0.0, 1.0)

    def forecast(self, batch, samples):
        center = batch.past[:, None, -1:].expand(-1, -1, self.task.horizon, -1)
        quantiles = center + torch.tensor(self.offsets)[:, None, None]
        return bench.Forecast.from_quantiles(quantiles, (0.1, 0.5, 0.9))


class CrossingQuantileModel(QuantileModel):
    offsets = (0.0, -1.0, 1.0)


def test_forecaster_may_return_quantiles_if_they_ascend():
    assert not any(bench.conform(QuantileModel).values())
    assert "sort the quantiles" in bench.conform(CrossingQuantileModel)["declared capabilities"]


class ValidPredictor(bench.Predictor):
    def predict_series(self, values):
        return np.full(self.task.horizon, np.nanmean(values))


class ValidRandomPredictor(bench.Predictor):
    """It advances one seeded generator across calls, and reads a covariate."""

    probabilistic = supports_covariates = True

    def fit(self, history):
        self.generator = np.random.default_rng(self.seed)

    def predict(self, history):
        levels = [np.nansum(history.get_past_covariates(item)) for item in range(len(history))]
        noise = self.generator.normal(size=(self.task.channels, self.task.horizon, 5, len(history)))
        return bench.Forecast((noise + levels).T)


class FixedHorizonPredictor(ValidPredictor):
    def predict_series(self, values):
        return np.zeros(12)


class EqualLengthPredictor(ValidPredictor):
    def predict(self, history):
        np.stack([history.get_values(item) for item in range(len(history))])
        return super().predict(history)


class OneChannelPredictor(ValidPredictor):
    def predict(self, history):
        return bench.Forecast(super().predict(history).samples[..., :1])


class UnseededPredictor(ValidPredictor):
    def predict_series(self, values):
        return super().predict_series(values) + np.random.default_rng().random()


class StatefulPredictor(ValidPredictor):
    level = 0.0

    def predict_series(self, values):
        self.level = (self.level + np.nanmean(values)) / 2
        return np.full(self.task.horizon, self.level)


class UnmaskedPredictor(ValidPredictor):
    def predict_series(self, values):
        return np.full(self.task.horizon, values.mean())


class RangeDividingPredictor(ValidPredictor):
    def predict_series(self, values):
        return super().predict_series(values) + 1 / float(np.nanmax(values) - np.nanmin(values))


class LongHistoryPredictor(ValidPredictor):
    def predict_series(self, values):
        return np.nan_to_num(values[np.arange(self.task.horizon) % 24 - 24])


class CrossingQuantilePredictor(ValidPredictor):
    probabilistic = True

    def predict_series(self, values):
        return super().predict_series(values) - np.array(self.task.quantile_levels)[:, None]


class MutatingPredictor(ValidPredictor):
    def predict_series(self, values):
        values[np.isnan(values)] = 0
        return super().predict_series(values)


class FlagClearingPredictor(MutatingPredictor):
    def predict_series(self, values):
        values.flags.writeable = True
        return super().predict_series(values)


class InvalidAblationPredictor(ValidPredictor):
    ablations = (bench.Ablation("parts", {"no trend": {"model.trend": False}}),)


class IgnoredCovariatesPredictor(ValidPredictor):
    supports_covariates = True


class UndeclaredCovariatesPredictor(ValidRandomPredictor):
    supports_covariates = False


class UndeclaredDistributionPredictor(ValidRandomPredictor):
    probabilistic = False


class OnePathPredictor(ValidRandomPredictor):
    def predict(self, history):
        return bench.Forecast(super().predict(history).samples[:, :1])


@pytest.mark.parametrize("model", [ValidPredictor, ValidRandomPredictor])
def test_valid_predictor_passes_every_check(model):
    assert {name: message for name, message in bench.conform(model).items() if message} == {}


@pytest.mark.parametrize(
    ("model", "check_name", "expected_message"),
    [
        (FixedHorizonPredictor, "shapes", "returned shape (12,), not (1,)"),
        (EqualLengthPredictor, "shapes", "4 items of unequal spans"),
        (OneChannelPredictor, "shapes", "with 3 channels"),
        (UnseededPredictor, "seeding", "self.seed"),
        (StatefulPredictor, "no sight of the future", "keep nothing"),
        (UnmaskedPredictor, "gaps and constant series", "contains NaN"),
        (RangeDividingPredictor, "gaps and constant series", "a constant series"),
        (LongHistoryPredictor, "gaps and constant series", "1, 2 and 5 values"),
        (CrossingQuantilePredictor, "ascending quantiles", "sort the quantiles"),
        (MutatingPredictor, "unmodified input", "modify a copy"),
        (FlagClearingPredictor, "unmodified input", "modify a copy"),
        (InvalidAblationPredictor, "search space and ablations", "model.trend"),
        (IgnoredCovariatesPredictor, "declared capabilities", "ignores covariates"),
        (UndeclaredCovariatesPredictor, "declared capabilities", "supports_covariates = True"),
        (UndeclaredDistributionPredictor, "declared capabilities", "probabilistic = True"),
        (OnePathPredictor, "declared capabilities", "returns one path"),
    ],
)
def test_predictor_check_detects_its_violation(model, check_name, expected_message):
    assert expected_message in bench.conform(model)[check_name]
