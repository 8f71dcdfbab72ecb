"""SCINet (Liu et al., NeurIPS 2022)."""

from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from models.batch import Batch, Target, Task
from models.contract import PointForecaster
from models.layers.dropout import Dropout
from models.layers.linear import Linear
from models.settings import (
    BudgetName,
    Choice,
    DropoutRate,
    Float,
    Options,
    Recipe,
    make_one_cycle_overrides,
)

_MAX_CHANNELS = 128  # below the paper budget; the parameter count is quadratic in the channels


class SCINetConfig(Options):
    """The `model.` options, which docs/models/scinet.md describes."""

    levels: PositiveInt = 3
    expansion: PositiveFloat = 1.0
    stacks: Literal[1, 2] = 1
    dropout: DropoutRate = 0.5


class GroupedConvolutionUnits(nn.Sequential):
    """The independent convolution units of one tree level and stage, as grouped convolutions.

    Args:
        config: The model's options.
        channel_count: The number of channels, C.
        unit_count: The number of units: two for each of the level's G blocks.
    """

    def __init__(self, config: SCINetConfig, channel_count: int, unit_count: int) -> None:
        hidden_width = max(1, int(channel_count * config.expansion))
        super().__init__(
            nn.ReplicationPad1d(3),
            nn.Conv1d(unit_count * channel_count, unit_count * hidden_width, 5, groups=unit_count),
            nn.LeakyReLU(0.01),
            Dropout(config.dropout),
            nn.Conv1d(unit_count * hidden_width, unit_count * channel_count, 3, groups=unit_count),
            nn.Tanh(),
        )

    def forward(self, input: Tensor) -> Tensor:
        """Transform the even and odd halves of (B, G, 2, C, n), then swap them."""
        return super().forward(input.flatten(1, 3)).view(input.shape).flip(2)


class Stack(nn.Module):
    """A binary tree of even-odd interaction blocks, followed by a linear head.

    Args:
        config: The model's options.
        channel_count: The number of channels, C.
        step_count: The input length, n.
        horizon: The output length, L.
    """

    signs: Tensor

    def __init__(
        self, config: SCINetConfig, channel_count: int, step_count: int, horizon: int
    ) -> None:
        super().__init__()
        unit_counts = [2 ** (level + 1) for level in range(config.levels)]
        self.scaling = nn.ModuleList(
            GroupedConvolutionUnits(config, channel_count, unit_count) for unit_count in unit_counts
        )
        self.shifting = nn.ModuleList(
            GroupedConvolutionUnits(config, channel_count, unit_count) for unit_count in unit_counts
        )
        self.register_buffer("signs", torch.tensor([1.0, -1.0])[:, None, None], persistent=False)
        self.padding = -step_count % unit_counts[-1]
        self.head = Linear(step_count, horizon, bias=False)

    def forward(self, series: Tensor) -> Tensor:
        """Map (B, C, n) to (B, C, L)."""
        blocks = functional.pad(series, (self.padding, 0), "replicate")[:, None]
        for scaling, shifting in zip(self.scaling, self.shifting, strict=True):
            halves = blocks.unflatten(-1, (-1, 2)).movedim(-1, 2).contiguous()  # even, odd
            halves = halves * scaling(halves).exp()
            blocks = (halves + self.signs * shifting(halves)).flatten(1, 2)
        for _ in self.scaling:
            blocks = blocks.unflatten(1, (-1, 2)).movedim(2, -1).flatten(-2)
        return self.head(blocks[:, 0, :, self.padding :] + series)


class SCINet(PointForecaster):
    """Maps (B, T, C) to (B, L, C). A second stack reads the input and the first one's forecast."""

    Config = SCINetConfig
    recipe = Recipe(learning_rate=3e-3, batch_size=16, epochs=100, patience=5, monitor="mae")
    sizes = {"standard": make_one_cycle_overrides(3e-3)}
    search_space = {
        "train.learning_rate": Float(3e-4, 1e-2, log=True),
        "model.dropout": Choice((0.25, 0.5)),
    }

    @classmethod
    def skip_reason(cls, config: SCINetConfig, task: Task, budget: BudgetName) -> str | None:
        if budget == "paper" or task.channels <= _MAX_CHANNELS:
            return None
        return (
            f"too large for the {budget} budget: {task.channels} channels "
            f"is over its limit of {_MAX_CHANNELS}; use --budget paper"
        )

    def __init__(self, config: SCINetConfig, task: Task) -> None:
        super().__init__(config, task)
        self.stacks = nn.ModuleList(
            Stack(config, task.channels, task.lookback + index * task.horizon, task.horizon)
            for index in range(config.stacks)
        )

    def _predict_stacks(self, past: Tensor) -> list[Tensor]:
        segments = [past.mT]
        for stack in self.stacks:
            segments.append(stack(torch.cat(segments, -1)))
        return [segment.mT for segment in segments[1:]]

    def forward(self, past: Tensor) -> Tensor:
        return self._predict_stacks(past)[-1]

    def loss(self, batch: Batch, target: Target) -> Tensor:
        errors = torch.stack(self._predict_stacks(batch.past)) - target.values
        return target.mean(errors.abs().sum(0))
