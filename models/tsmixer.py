"""TSMixer (Chen et al., TMLR 2023)."""

from pydantic import PositiveInt
from torch import Tensor, nn

from models.batch import Batch, Task
from models.contract import PointForecaster
from models.layers.dropout import Dropout
from models.layers.encoder import FeedForward
from models.layers.linear import Linear, apply_along_time
from models.layers.norm import AffineInstanceNorm
from models.settings import Choice, DropoutRate, Float, Options, Recipe, make_one_cycle_overrides


class TSMixerConfig(Options):
    """The `model.` options, which docs/models/tsmixer.md describes."""

    blocks: PositiveInt = 2
    hidden: PositiveInt = 64
    dropout: DropoutRate = 0.9


class PositionBatchNorm(nn.BatchNorm1d):
    """Batch normalization with separate statistics and weights for each (time, channel) pair."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(1)).view(input.shape)


class MixerBlock(nn.Module):
    """Residual time mixing followed by residual channel mixing, on (B, T, C)."""

    def __init__(self, config: TSMixerConfig, task: Task) -> None:
        super().__init__()
        self.time_norm = PositionBatchNorm(task.lookback * task.channels)
        self.channel_norm = PositionBatchNorm(task.lookback * task.channels)
        self.over_time = nn.Sequential(
            Linear(task.lookback, task.lookback), nn.ReLU(), Dropout(config.dropout)
        )
        self.over_channels = FeedForward(task.channels, config.hidden, config.dropout, nn.ReLU)

    def forward(self, values: Tensor) -> Tensor:
        values = values + apply_along_time(self.over_time, self.time_norm(values))
        return values + self.over_channels(self.channel_norm(values))


class TSMixer(PointForecaster):
    """Maps (B, T, C) to (B, L, C) by alternately mixing over time and over channels."""

    Config = TSMixerConfig
    recipe = Recipe(learning_rate=1e-3, epochs=100, patience=5)
    sizes = {"standard": make_one_cycle_overrides(3e-3, epochs=6)}
    search_space = {
        "train.learning_rate": Float(3e-4, 1e-2, log=True),
        "model.dropout": Choice((0.3, 0.5, 0.7, 0.9)),
    }
    effort = 6.0
    cpu_inference_batch_size = 256

    def __init__(self, config: TSMixerConfig, task: Task) -> None:
        super().__init__(config, task)
        self.norm = AffineInstanceNorm(task.series)
        self.blocks = nn.Sequential(*(MixerBlock(config, task) for _ in range(config.blocks)))
        self.head = Linear(task.lookback, task.horizon)

    def predict(self, batch: Batch) -> Tensor:
        normalized, stats = self.norm(batch.past, batch.series)
        return stats.denormalize(apply_along_time(self.head, self.blocks(normalized)))
