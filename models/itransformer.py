"""iTransformer (Liu et al., ICLR 2024)."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from models.batch import Batch, Task
from models.contract import PointForecaster
from models.layers.containers import make_module_list
from models.layers.dropout import Dropout
from models.layers.encoder import EncoderLayer
from models.layers.linear import Linear
from models.layers.norm import normalize_instances
from models.settings import (
    HALVING_RECIPE,
    AttentionOptions,
    Choice,
    DropoutRate,
    Float,
    make_one_cycle_overrides,
)


class ITransformerConfig(AttentionOptions):
    """The `model.` options, which docs/models/itransformer.md describes."""

    width: PositiveInt = 128
    hidden: PositiveInt = 128
    heads: PositiveInt = 8
    layers: PositiveInt = 2
    dropout: DropoutRate = 0.1


class ITransformer(PointForecaster):
    """Maps (B, T, C) to (B, L, C) with one token per channel and calendar feature, (B, C+4, d)."""

    Config = ITransformerConfig
    recipe = HALVING_RECIPE
    # The tokens have no position or identity encoding, so the authors also sample channels.
    sizes = {"standard": {**make_one_cycle_overrides(5e-4), "train.max_channels": 32}}
    search_space = {
        "train.learning_rate": Float(1e-4, 2e-3, log=True),
        "model.dropout": Choice((0.05, 0.1, 0.2)),
    }
    channel_independent = True
    effort = 8.0

    def __init__(self, config: ITransformerConfig, task: Task) -> None:
        super().__init__(config, task)
        layer_arguments = (config.width, config.heads, config.hidden, config.dropout)
        self.embed = nn.Sequential(Linear(task.lookback, config.width), Dropout(config.dropout))
        self.layers = make_module_list(
            EncoderLayer(*layer_arguments, attention_dropout=config.dropout)
            for _ in range(config.layers)
        )
        self.head = nn.Sequential(nn.LayerNorm(config.width), Linear(config.width, task.horizon))

    def predict(self, batch: Batch) -> Tensor:
        normalized, stats = normalize_instances(batch.past)
        tokens = self.embed(torch.cat([normalized, batch.calendar[:, : self.task.lookback]], -1).mT)
        *earlier_layers, last_layer = self.layers
        for layer in earlier_layers:
            tokens = layer(tokens)
        # The last layer skips the calendar tokens, whose outputs are unused.
        channel_tokens, _ = last_layer.attend(
            tokens[:, : normalized.shape[2]], last_layer.qkv(tokens)
        )
        return stats.denormalize(self.head(channel_tokens).mT)
