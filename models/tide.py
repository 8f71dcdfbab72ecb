"""TiDE (Das et al., TMLR 2023)."""

from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from models.batch import CALENDAR_FEATURE_COUNT, Batch, Task
from models.contract import PointForecaster
from models.layers.dropout import Dropout
from models.layers.linear import Linear, make_mlp
from models.layers.norm import normalize_instances
from models.settings import Choice, DropoutRate, Float, Options, Recipe, make_one_cycle_overrides


class TiDEConfig(Options):
    """The `model.` options, which docs/models/tide.md describes."""

    hidden: PositiveInt = 256
    layers: PositiveInt = 2  # in each of the encoder and the decoder
    projected: PositiveInt = 2  # the width of each step's features, plus one per covariate
    decoded: PositiveInt = 8
    temporal_hidden: PositiveInt = 256
    dropout: DropoutRate = 0.3


class ResidualBlock(nn.Module):
    """An MLP with a linear skip connection, followed by layer normalization."""

    def __init__(
        self, in_features: int, hidden_width: int, out_features: int, dropout: float
    ) -> None:
        super().__init__()
        self.deep = nn.Sequential(
            make_mlp(in_features, hidden_width, out_features), Dropout(dropout)
        )
        self.skip = Linear(in_features, out_features)
        # A layer norm over one feature outputs a constant, which would discard the input.
        self.norm = nn.LayerNorm(out_features) if out_features > 1 else nn.Identity()

    def forward(self, values: Tensor) -> Tensor:
        """Map (..., in_features) to (..., out_features)."""
        return self.norm(self.deep(values) + self.skip(values))


class TiDE(PointForecaster):
    """Maps (B, T, C) and the features of all T+L steps to (B, L, C), independently per channel."""

    Config = TiDEConfig
    recipe = Recipe(learning_rate=1e-3, batch_size=512, epochs=100, patience=5, max_channels=16)
    sizes = {
        "standard": {
            **make_one_cycle_overrides(2e-3),
            "model.hidden": 64,
            "model.decoded": 4,
            "model.temporal_hidden": 16,
            "train.max_channels": 8,
        }
    }
    search_space = {
        "train.learning_rate": Float(1e-4, 5e-3, log=True),
        "model.dropout": Choice((0.1, 0.3, 0.5)),
    }
    channel_independent = True
    supports_covariates = True

    def __init__(self, config: TiDEConfig, task: Task) -> None:
        super().__init__(config, task)
        hidden, dropout = config.hidden, config.dropout
        projected_width = config.projected + task.covariates
        self.project = ResidualBlock(
            CALENDAR_FEATURE_COUNT + task.covariates, hidden, projected_width, dropout
        )
        input_width = task.lookback + (task.lookback + task.horizon) * projected_width
        widths = [input_width, *[hidden] * (2 * config.layers - 1), task.horizon * config.decoded]
        self.dense = nn.Sequential(
            *(
                ResidualBlock(in_features, hidden, out_features, dropout)
                for in_features, out_features in pairwise(widths)
            )
        )
        self.temporal = ResidualBlock(
            config.decoded + projected_width, config.temporal_hidden, 1, dropout
        )
        self.skip = Linear(task.lookback, task.horizon)

    def predict(self, batch: Batch) -> Tensor:
        normalized, stats = normalize_instances(batch.past)
        series, features = normalized.mT, batch.calendar[:, None]
        per_channel_shape = (-1, series.shape[1], -1, -1)
        if batch.covariates is not None:
            features = torch.cat(
                [features.expand(per_channel_shape), batch.covariates.transpose(1, 2)], -1
            )
        projected = self.project(features).expand(per_channel_shape)  # (B, C, T+L, r)
        decoded = self.dense(torch.cat([series, projected.flatten(2)], -1))
        step_features = [
            decoded.unflatten(-1, (self.task.horizon, -1)),
            projected[:, :, self.task.lookback :],
        ]
        prediction = self.temporal(torch.cat(step_features, -1))[..., 0] + self.skip(series)
        return stats.denormalize(prediction.mT)
