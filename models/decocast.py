"""DecoCast, this project's model: seasonal tables, a small network and calibrated sample paths.

Internal tensors are channel-first: (B, C, T) and (B, C, L).
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from models.batch import Batch, Forecast, Target, Task
from models.contract import Forecaster
from models.layers.dropout import Dropout
from models.layers.embeddings import compute_flat_indices, gather_rows
from models.layers.linear import Linear
from models.layers.logistic import TwoPieceLogistic
from models.layers.residual_sampler import ResidualSampler
from models.layers.seasonal_profiles import SeasonalProfile
from models.settings import ETT_DATASETS, Ablation, Choice, DropoutRate, Float, Options, Recipe

_MAX_KNOT_COUNT = 8
_HARMONIC_COUNT = 4
_MIN_LOOKBACK_STD = 0.05  # prevents division by zero for a constant lookback
_TABLE_GAIN = 3.0  # scales the effective learning rate, because entries are rarely updated
_COVARIATE_FEATURE_COUNT = 16


class DecoCastConfig(Options):
    """The `model.` options, which docs/models/decocast.md describes."""

    hidden: PositiveInt = 256
    dropout: DropoutRate = 0.2
    seasons: Literal["weekly", "daily", "none"] = "weekly"
    reversion: bool = True
    network: bool = True
    calibrated: bool = True
    coherent: bool = True


def _make_knot_weights(horizon: int) -> Tensor:
    """Return weights, (knots, L), that interpolate knots linearly in the logarithm of the step."""
    knot_count = min(_MAX_KNOT_COUNT, horizon)
    positions = torch.arange(1, horizon + 1).log() / math.log(max(horizon, 2)) * (knot_count - 1)
    return (1 - (positions - torch.arange(knot_count)[:, None]).abs()).clamp(min=0)


def _make_near_zero_linear(in_features: int, out_features: int, bias: bool = True) -> Linear:
    """Create a layer with small weights, so that the initial forecast is level plus seasonality."""
    layer = Linear(in_features, out_features, bias)
    for parameter in layer.parameters():
        parameter.data *= 0.01
    return layer


class CovariateEffect(nn.Module):
    """The additive effect of covariates: shared features with separate weights for each series."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.features = Linear(task.covariates, _COVARIATE_FEATURE_COUNT)
        self.weights = nn.Parameter(
            torch.zeros(task.series_table_size, task.covariates + _COVARIATE_FEATURE_COUNT)
        )

    def forward(self, covariates: Tensor, series: Tensor) -> Tensor:
        """Compute the effect at each step from that step's covariates.

        In evaluation mode, a series without training windows gets the others' mean weights.

        Args:
            covariates: Known-future covariates, (B, T+L, C, K).
            series: Each channel's row in the table of weights, (B, C).

        Returns:
            The effect, (B, C, T+L).
        """
        covariates = covariates.transpose(1, 2)
        features = torch.cat([covariates, self.features(covariates).relu()], -1)
        weights = gather_rows(self.weights, series)
        if not self.training:
            mean_weights = self.weights.sum(0) / self.weights.any(1).sum().clamp(min=1)
            weights = weights + ~weights.any(-1, keepdim=True) * mean_weights
        return (features @ (_TABLE_GAIN * weights)[..., None]).squeeze(-1)


class DecoCast(Forecaster):
    """Maps (B, T, C) to (B, S, L, C) as trend + seasonal + covariates + dynamics + noise."""

    Config = DecoCastConfig
    recipe = Recipe(
        learning_rate=3e-3,
        weight_decay=0.5,
        schedule="one_cycle",
        epochs=4,
        steps_per_epoch=250,
        patience=4,
        max_channels=32,
        monitor="crps",
        validation_windows=200,
        validation_samples=16,
    )
    search_space = {
        "train.learning_rate": Float(1e-3, 6e-3, log=True),
        "train.weight_decay": Float(0.2, 4, log=True),
        "model.dropout": Choice((0.1, 0.2, 0.5)),
        "model.reversion": Choice((True, False)),
    }
    ablations = (
        Ablation(
            "parts",
            {
                "no seasonal tables": {"model.seasons": "none"},
                "no reversion": {"model.reversion": False},
                "no network": {"model.network": False},
                "no calibration": {"model.calibrated": False},
                "independent steps": {"model.coherent": False},
            },
            horizons=(24, 720),
            datasets=ETT_DATASETS,
        ),
        Ablation("week", {"no weekly table": {"model.seasons": "daily"}}, (96,), ("australia",)),
    )
    channel_independent = True
    supports_covariates = True
    effort = 4.0

    knot_weights: Tensor

    def __init__(self, config: DecoCastConfig, task: Task) -> None:
        super().__init__(config, task)
        self.register_buffer("knot_weights", _make_knot_weights(task.horizon), persistent=False)
        knot_count, hidden = len(self.knot_weights), config.hidden
        self.seasons = (
            None if config.seasons == "none" else SeasonalProfile(task, config.seasons == "weekly")
        )
        self.covariates = CovariateEffect(task) if task.covariates else None
        self.reversion = nn.Parameter(torch.zeros(knot_count)) if config.reversion else None
        self.linear = _make_near_zero_linear(task.lookback, task.horizon, bias=False)
        self.encoder = Linear(task.lookback + 1 + 2 * _HARMONIC_COUNT, hidden)
        self.embeddings = nn.Parameter(torch.zeros(task.series_table_size, hidden))
        self.dropout = Dropout(config.dropout)
        self.correction = _make_near_zero_linear(hidden, task.horizon) if config.network else None
        # Outputs the log scale and the skew at each knot.
        self.shape = _make_near_zero_linear(hidden, 2 * knot_count)
        self.log_scales = nn.Parameter(torch.zeros(task.series_table_size * task.period))
        self.noise = ResidualSampler(task, config.calibrated, config.coherent)

    def _encode(self, batch: Batch, normalized: Tensor, lookback_std: Tensor) -> Tensor:
        """Encode the normalized lookback, its scale, the phase and the series as (B, C, hidden)."""
        period = self.task.period
        cycle_fraction = batch.phase[:, self.task.lookback, None, None] % period / period
        harmonics = torch.arange(1, _HARMONIC_COUNT + 1, device=cycle_fraction.device)
        angles = 2 * math.pi * cycle_fraction * harmonics
        phase_features = torch.cat([angles.sin(), angles.cos()], -1)
        phase_features = phase_features.expand(-1, normalized.shape[1], -1)
        hidden = self.encoder(torch.cat([normalized, lookback_std.log(), phase_features], -1))
        hidden = hidden + _TABLE_GAIN * gather_rows(self.embeddings, batch.series)
        return self.dropout(hidden.relu())

    def _predict_distribution(self, batch: Batch) -> tuple[dict[str, Tensor], TwoPieceLogistic]:
        """Return the median's components, each (B, C, L or 1), and the distribution."""
        lookback, known_components = self.task.lookback, {}
        batch = replace(batch, series=batch.series % self.task.series_table_size)
        if self.seasons is not None:
            known_components["seasonal"] = self.seasons(batch)
        if self.covariates is not None:
            known_components["covariates"] = self.covariates(batch.covariates, batch.series)
        known_past = sum(component[..., :lookback] for component in known_components.values())
        residual = batch.past.mT - known_past
        level = residual.mean(-1, keepdim=True)
        residual = residual - level
        lookback_std = (residual.square().mean(-1, keepdim=True) + _MIN_LOOKBACK_STD**2).sqrt()
        hidden = self._encode(batch, residual / lookback_std, lookback_std)

        trend, dynamics = level, self.linear(residual)
        if self.reversion is not None:
            # tanh bounds the mean reversion of a series that has left its training range.
            trend = level + self.reversion @ self.knot_weights * level.tanh()
        if self.correction is not None:
            dynamics = dynamics + lookback_std * self.correction(hidden)
        future_components = {
            name: component[..., lookback:] for name, component in known_components.items()
        }
        components = {"trend": trend, **future_components, "dynamics": dynamics}

        log_scale, skew = self.shape(hidden).chunk(2, -1)
        period = self.task.period
        indices = compute_flat_indices(batch.series, batch.phase[:, lookback:] % period, period)
        log_scale = (log_scale + lookback_std.log() / 2 - 1) @ self.knot_weights
        log_scale = log_scale + _TABLE_GAIN * gather_rows(self.log_scales, indices)
        median = sum(future_components.values(), trend + dynamics)
        skew = 0.9 * skew.tanh() @ self.knot_weights
        return components, TwoPieceLogistic(median, log_scale.clamp(-9, 5).exp(), skew)

    def before_training(self, training: Iterable[tuple[Batch, Target]]) -> None:
        if self.seasons is not None:
            self.seasons.initialize_profiles(training)

    def loss(self, batch: Batch, target: Target) -> Tensor:
        return target.mean(self._predict_distribution(batch)[1].compute_crps(target.values.mT).mT)

    def after_training(self, validation: Iterable[tuple[Batch, Target]]) -> None:
        self.noise.fit(
            (batch, target, self._predict_distribution(batch)[1]) for batch, target in validation
        )

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        _, distribution = self._predict_distribution(batch)
        distribution = self.noise.calibrate_distribution(distribution, batch.series)
        paths = self.noise.sample_deviations(distribution, batch.series, samples)
        paths.add_(distribution.median.mT[:, None])
        return Forecast(paths, distribution.mean.mT, distribution.median.mT)

    def components(self, batch: Batch, samples: int) -> dict[str, Tensor]:
        components, distribution = self._predict_distribution(batch)
        distribution = self.noise.calibrate_distribution(distribution, batch.series)
        noise = self.noise.sample_deviations(distribution, batch.series, samples)
        expanded = {
            name: component.expand_as(distribution.median).mT[:, None]
            for name, component in components.items()
        }
        return expanded | {"noise": noise}
