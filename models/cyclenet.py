"""CycleNet (Lin et al., NeurIPS 2024)."""

from typing import Literal

from pydantic import PositiveInt
from torch import Tensor

from models.batch import Batch, Task
from models.contract import PointForecaster
from models.layers.embeddings import CycleTable
from models.layers.linear import apply_along_time, make_mlp
from models.layers.norm import NormalizationStats, normalize_instances
from models.settings import (
    BudgetName,
    Choice,
    Float,
    Options,
    Overrides,
    Recipe,
    make_one_cycle_overrides,
)


class CycleNetConfig(Options):
    """The `model.` options, which docs/models/cyclenet.md describes."""

    periods: PositiveInt = 1  # the cycle length, in seasonal periods
    backbone: Literal["linear", "mlp"] = "linear"
    hidden: PositiveInt = 512


class CycleNet(PointForecaster):
    """Subtracts a learned cycle from (B, T, C), forecasts the residual, and adds the cycle back."""

    Config = CycleNetConfig
    recipe = Recipe(
        learning_rate=1e-2,
        batch_size=256,
        epochs=30,
        patience=5,
        schedule="exponential",
        decay=0.8,
        decay_after=3,
    )
    sizes = {
        "standard": {
            **make_one_cycle_overrides(1e-2),
            "train.batch_size": 64,
            "train.max_channels": 64,
        }
    }
    search_space = {
        "train.learning_rate": Float(1e-3, 2e-2, log=True),
        "model.backbone": Choice(("linear", "mlp")),
    }
    channel_independent = True
    effort = 2.0
    cpu_inference_batch_size = 256

    @classmethod
    def defaults(cls, task: Task, budget: BudgetName) -> Overrides:
        # The authors use a weekly cycle for their wide hourly datasets, Electricity and Traffic.
        is_weekly = task.period == 24 and task.channels >= 100
        return {**super().defaults(task, budget), "model.periods": 7 if is_weekly else 1}

    def __init__(self, config: CycleNetConfig, task: Task) -> None:
        super().__init__(config, task)
        self.cycle = CycleTable(config.periods * task.period, task.series_table_size)
        hidden_widths = [config.hidden] if config.backbone == "mlp" else []
        self.backbone = make_mlp(task.lookback, *hidden_widths, task.horizon)

    def _predict_components(self, batch: Batch) -> tuple[Tensor, Tensor, NormalizationStats]:
        normalized, stats = normalize_instances(batch.past, sample_variance=True)
        past_cycle, cycle = self.cycle(batch).split([self.task.lookback, self.task.horizon], 1)
        return apply_along_time(self.backbone, normalized - past_cycle), cycle, stats

    def predict(self, batch: Batch) -> Tensor:
        residual, cycle, stats = self._predict_components(batch)
        return stats.denormalize(cycle + residual)

    def components(self, batch: Batch, samples: int) -> dict[str, Tensor]:
        residual, cycle, stats = self._predict_components(batch)
        components = stats.denormalize_components({"trend": residual, "seasonal": cycle})
        return {name: component[:, None] for name, component in components.items()}
