"""Autoformer (Wu et al., NeurIPS 2021)."""

import math
from functools import partial

import torch
from pydantic import PositiveFloat
from torch import Tensor, nn

from models.batch import Task
from models.layers.decomposed_transformer import (
    DecomposedConfig,
    DecomposedForecaster,
    DecomposedTransformer,
)
from models.layers.linear import Linear
from models.settings import HALVING_RECIPE, Choice, Float, make_one_cycle_overrides


class AutoformerConfig(DecomposedConfig):
    """The `model.` options, which docs/models/autoformer.md describes."""

    factor: PositiveFloat = 3.0  # factor * ln(n) lags are kept


class AutoCorrelation(nn.Module):
    """Aggregates the values at the lags with the highest query-key correlation.

    The scores are averaged over all heads and features, so the head count has no effect.
    """

    def __init__(self, config: AutoformerConfig) -> None:
        super().__init__()
        self.factor = config.factor
        self.query, self.key, self.value, self.out = (
            Linear(config.width, config.width) for _ in range(4)
        )

    def forward(self, queries: Tensor, source: Tensor) -> Tensor:
        """Compute the weighted sum of the values, circularly shifted by the selected lags.

        Args:
            queries: Query tokens, (B, n, width).
            source: Key and value tokens, (B, m, width).

        Returns:
            Output tokens, (B, n, width).
        """
        step_count = int(queries.shape[1])
        query, key, value = (
            torch.fft.rfft(projected.mT, step_count)  # truncates or pads the source to n steps
            for projected in (self.query(queries), self.key(source), self.value(source))
        )
        scores = torch.fft.irfft((query * key.conj()).mean(1), step_count)  # (B, n)
        ranking_scores = scores.mean(0).expand_as(scores) if self.training else scores
        lag_count = min(step_count, max(1, int(self.factor * math.log(step_count))))
        lags = ranking_scores.topk(lag_count).indices
        weights = torch.zeros_like(scores).scatter(1, lags, scores.gather(1, lags).softmax(1))
        # A weighted sum of rolls is a circular correlation with the weights.
        rolled = torch.fft.irfft(value * torch.fft.rfft(weights).conj()[:, None], step_count)
        return self.out(rolled.mT)


class Autoformer(DecomposedForecaster):
    """Maps (B, T, C) and the calendar to (B, L, C), removing the trend after every sublayer."""

    Config = AutoformerConfig
    recipe = HALVING_RECIPE
    sizes = {
        "standard": {
            **make_one_cycle_overrides(2e-3, 4, 150),
            "model.width": 32,
            "model.hidden": 64,
        }
    }
    search_space = {
        "train.learning_rate": Float(2e-4, 5e-3, log=True),
        "model.dropout": Choice((0.05, 0.1, 0.2)),
    }
    effort = 25.0

    def __init__(self, config: AutoformerConfig, task: Task) -> None:
        super().__init__(config, task)
        attention = partial(AutoCorrelation, config)
        self.network = DecomposedTransformer(config, task, attention, attention, attention)
