"""FITS (Xu et al., ICLR 2024)."""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor

from models.batch import Batch, Target, Task, compute_masked_mean
from models.contract import PointForecaster
from models.layers.linear import ComplexLinear, apply_along_time
from models.layers.norm import normalize_instances
from models.settings import (
    BudgetName,
    Choice,
    Float,
    Options,
    Overrides,
    Recipe,
    make_one_cycle_overrides,
)


class FITSConfig(Options):
    """The `model.` options, which docs/models/fits.md describes."""

    harmonics: PositiveInt = 6
    supervise: Literal["forecast", "window"] = "forecast"


class FITS(PointForecaster):
    """Maps (B, T, C) to (B, L, C) by interpolating low frequencies to a spectrum of T+L steps."""

    Config = FITSConfig
    recipe = Recipe(learning_rate=5e-4, epochs=50)
    sizes = {"standard": {**make_one_cycle_overrides(1e-2), "train.max_channels": 64}}
    search_space = {
        "train.learning_rate": Float(5e-4, 3e-2, log=True),
        "model.supervise": Choice(("forecast", "window")),
    }
    channel_independent = True
    effort = 2.0
    cpu_inference_batch_size = 256

    @classmethod
    def defaults(cls, task: Task, budget: BudgetName) -> Overrides:
        return {**super().defaults(task, budget), "model.harmonics": 14 if task.period > 52 else 6}

    def __init__(self, config: FITSConfig, task: Task) -> None:
        super().__init__(config, task)
        self.window_length = task.lookback + task.horizon
        cutoff = (task.lookback // task.period + 1) * config.harmonics + 10
        self.bin_count = max(1, min(cutoff, task.lookback // 2))
        self.upsample = ComplexLinear(
            self.bin_count, self.bin_count * self.window_length // task.lookback
        )

    def _predict_window(self, past: Tensor) -> Tensor:
        """Return the reconstructed lookback followed by the forecast, (B, T+L, C)."""
        normalized, stats = normalize_instances(past, sample_variance=True)
        low_frequencies = torch.fft.rfft(normalized, dim=1)[:, : self.bin_count]
        spectrum = apply_along_time(self.upsample, low_frequencies)
        length_ratio = self.window_length / self.task.lookback
        window = torch.fft.irfft(spectrum, self.window_length, dim=1) * length_ratio
        return stats.denormalize(window)

    def forward(self, past: Tensor) -> Tensor:
        return self._predict_window(past)[:, self.task.lookback :]

    def loss(self, batch: Batch, target: Target) -> Tensor:
        if self.config.supervise == "forecast":
            return super().loss(batch, target)
        values, observed = target.with_past(batch)
        return compute_masked_mean((self._predict_window(batch.past) - values).square(), observed)
