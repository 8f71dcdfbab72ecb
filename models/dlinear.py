"""DLinear (Zeng et al., AAAI 2023)."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from models.batch import Batch, Task
from models.contract import PointForecaster
from models.layers.decomposition import make_moving_average_matrix
from models.layers.linear import Linear, apply_linear
from models.settings import (
    HALVING_RECIPE,
    Ablation,
    Choice,
    Float,
    Options,
    make_one_cycle_overrides,
)


class DLinearConfig(Options):
    """The `model.` options, which docs/models/dlinear.md describes."""

    kernel: PositiveInt = 25


class DLinear(PointForecaster):
    """Maps (B, T, C) to (B, L, C) as a linear map of the trend plus one of the remainder."""

    Config = DLinearConfig
    recipe = HALVING_RECIPE
    sizes = {"standard": make_one_cycle_overrides(3e-3, epochs=6)}
    search_space = {
        "train.learning_rate": Float(1e-4, 1e-2, log=True),
        "train.batch_size": Choice((32, 64, 128)),
    }
    ablations = (Ablation("complexity", {"paper size": {}}, datasets=("ETTh1",), costs_only=True),)
    channel_independent = True
    effort = 2.0
    cpu_inference_batch_size = 256

    average_matrix: Tensor

    def __init__(self, config: DLinearConfig, task: Task) -> None:
        super().__init__(config, task)
        average_matrix = make_moving_average_matrix(task.lookback, config.kernel)
        self.register_buffer("average_matrix", average_matrix, persistent=False)
        self.trend = Linear(task.lookback, task.horizon)
        self.seasonal = Linear(task.lookback, task.horizon)
        for layer in (self.trend, self.seasonal):
            nn.init.constant_(layer.weight, 1 / task.lookback)

    def _predict_components(self, past: Tensor) -> tuple[Tensor, Tensor]:
        """Return the trend and seasonal forecasts, each (B, C, L)."""
        series = past.mT.contiguous()
        trend = apply_linear(series, self.average_matrix)
        return self.trend(trend), self.seasonal(series - trend)

    def forward(self, past: Tensor) -> Tensor:
        (window_count, lookback, channel_count), horizon = past.shape, self.task.horizon
        if window_count * channel_count * (lookback + horizon) < lookback * horizon:
            return torch.add(*self._predict_components(past)).mT
        # For many series, composing the three linear maps into one matrix is cheaper.
        trend, seasonal = self.trend, self.seasonal
        weight = torch.addmm(seasonal.weight, trend.weight - seasonal.weight, self.average_matrix)
        return apply_linear(past.mT, weight, trend.bias + seasonal.bias).mT

    def components(self, batch: Batch, samples: int) -> dict[str, Tensor]:
        trend, seasonal = self._predict_components(batch.past)
        return {"trend": trend.mT[:, None], "seasonal": seasonal.mT[:, None]}
