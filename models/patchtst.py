"""PatchTST (Nie et al., ICLR 2023)."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from models.batch import Task
from models.contract import PointForecaster
from models.layers.containers import make_module_list
from models.layers.dropout import Dropout
from models.layers.encoder import EncoderLayer
from models.layers.linear import Linear
from models.layers.norm import normalize_instances
from models.settings import (
    Ablation,
    AttentionOptions,
    BudgetName,
    Choice,
    DropoutRate,
    Float,
    Overrides,
    Recipe,
    make_one_cycle_overrides,
)


class PatchTSTConfig(AttentionOptions):
    """The `model.` options, which docs/models/patchtst.md describes."""

    patch: PositiveInt = 16
    stride: PositiveInt = 8
    width: PositiveInt = 16
    heads: PositiveInt = 4
    hidden: PositiveInt = 128
    layers: PositiveInt = 3
    dropout: DropoutRate = 0.3


# The authors' settings for data with a seasonal period above 52 steps.
_HIGH_FREQUENCY_OVERRIDES: Overrides = {
    "model.width": 128,
    "model.heads": 16,
    "model.hidden": 256,
    "model.dropout": 0.2,
    "train.schedule": "one_cycle",
    "train.warmup": 0.4,
}
# The model size in Time-Series-Library.
_WIDE_OVERRIDES: Overrides = {
    "model.width": 512,
    "model.heads": 8,
    "model.hidden": 2048,
    "model.layers": 1,
}


class TokenBatchNorm(nn.BatchNorm1d):
    """Batch normalization of (..., d), with statistics over all leading axes."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, -2)).view_as(input)


class PatchTST(PointForecaster):
    """Maps (B, T, C) to (B, L, C) through N patch tokens per channel, (B*C, N, d)."""

    Config = PatchTSTConfig
    recipe = Recipe(learning_rate=1e-4, batch_size=128, epochs=100, patience=20, max_channels=64)
    sizes = {"standard": {**make_one_cycle_overrides(5e-3), "train.max_channels": 8}}
    search_space = {
        "train.learning_rate": Float(1e-4, 1e-2, log=True),
        "model.dropout": Choice((0.1, 0.2, 0.3)),
    }
    ablations = (
        Ablation(
            "complexity", {"width 512": _WIDE_OVERRIDES}, datasets=("ETTh1",), costs_only=True
        ),
    )
    channel_independent = True
    effort = 18.0

    @classmethod
    def defaults(cls, task: Task, budget: BudgetName) -> Overrides:
        if budget == "paper" and task.period > 52:
            return _HIGH_FREQUENCY_OVERRIDES
        return super().defaults(task, budget)

    @classmethod
    def skip_reason(cls, config: PatchTSTConfig, task: Task, budget: BudgetName) -> str | None:
        min_lookback = config.patch - config.stride
        if task.lookback < min_lookback:
            return f"needs a lookback of at least {min_lookback}"
        return None

    def __init__(self, config: PatchTSTConfig, task: Task) -> None:
        super().__init__(config, task)
        token_count = (task.lookback - config.patch) // config.stride + 2
        self.embed = Linear(config.patch, config.width)
        self.position = nn.Parameter(torch.empty(token_count, config.width).uniform_(-0.02, 0.02))
        self.dropout = Dropout(config.dropout)
        self.layers = make_module_list(
            EncoderLayer(
                config.width, config.heads, config.hidden, config.dropout, norm=TokenBatchNorm
            )
            for _ in range(config.layers)
        )
        self.head = Linear(token_count * config.width, task.horizon)

    def forward(self, past: Tensor) -> Tensor:
        normalized, stats = normalize_instances(past)
        series = normalized.mT.flatten(0, 1)
        padded = torch.cat([series, series[:, -1:].expand(-1, self.config.stride)], 1)
        patches = padded.unfold(1, self.config.patch, self.config.stride)
        tokens, scores = self.dropout(self.embed(patches) + self.position), None
        for layer in self.layers:
            tokens, scores = layer.attend(tokens, layer.qkv(tokens), scores)
        return stats.denormalize(self.head(tokens.flatten(1)).unflatten(0, (len(past), -1)).mT)
