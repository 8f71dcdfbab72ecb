"""What zero-shot models have in common: pinned weights, a context limit and a training record.

Shapes: N items, C channels, T history steps, Q quantile levels, L horizon steps.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import PositiveInt
from torch import nn

from models.batch import Forecast, Task
from models.history import History
from models.hub import fetch_weights, resolve_revision, translate_loading_errors
from models.predictor import Predictor
from models.settings import BudgetName, Options, Overrides, Recipe

# By benchmark: the tasks whose test rows were training data, or one answer for all of its tasks.
TrainingRecord = Mapping[str, bool | frozenset[str]]


class PretrainedConfig(Options):
    checkpoint: str  # a repository on Hugging Face, or a directory
    revision: str | None = None  # a branch, tag or commit; None is the main branch
    context: PositiveInt | None = None  # the number of last steps to read; None is all


def truncate_context(values: np.ndarray, row_count: int | None) -> np.ndarray:
    """Return the last `row_count` rows of `values` (T, C), or all rows for None.

    If a channel has no value in those rows, its last earlier value is copied to the first one.
    Without it, a model would not know the channel's level.
    """
    if row_count is None or row_count >= len(values):
        return values
    context = values[-row_count:].copy()
    for channel in np.flatnonzero(np.isnan(context).all(axis=0)):
        last_row = -1 - np.isnan(values[::-1, channel]).argmin()
        context[0, channel] = values[last_row, channel]
    return context


class PretrainedPredictor(Predictor):
    """A network with external weights that forecasts quantiles without training.

    A subclass has a `PretrainedConfig`, and implements `load_network` and `predict_quantiles`.

    Attributes:
        training_records: The published record of each repository's training data.
        network: The loaded weights.
        levels: The Q levels that the network forecasts. `load_network` sets them.
        max_context: The maximum number of steps that the network reads. `load_network` sets it.
        context: The context limit of the task and the options, or None if neither has one.
    """

    recipe = Recipe(monitor="crps", validation_windows=32)
    sizes = {"smoke": {"train.validation_windows": 1}}
    probabilistic = True
    pretrained = True
    max_values = 16_000
    max_windows = 32

    training_records: ClassVar[Mapping[str, TrainingRecord]] = {}
    levels: Sequence[float]
    max_context: int

    def __init__(self, config: PretrainedConfig, task: Task) -> None:
        super().__init__(config, task)
        directory = fetch_weights(config.checkpoint, config.revision)
        with translate_loading_errors(config.checkpoint):
            self.network = self.load_network(directory).eval()
        self.context = min(filter(None, (config.context, task.max_context)), default=None)
        if task.max_context is None:  # a series with a long context takes about a core-second
            self.max_windows = min(32, max(8, 64 // task.series))  # type: ignore[misc]

    @classmethod
    def defaults(cls, task: Task, budget: BudgetName) -> Overrides:
        """Validate on few windows if the context is long, since validation selects nothing."""
        if task.max_context is not None:
            return {}
        return {"train.validation_windows": max(1, 4 // task.series)}

    @classmethod
    def pin_config(cls, config: Any) -> Any:
        revision = resolve_revision(config.checkpoint, config.revision)
        return config.model_copy(update={"revision": revision})

    @classmethod
    def skip_reason(cls, config: Any, task: Task, budget: BudgetName) -> str | None:
        """Apply `max_values` only under a fixed lookback. A leaderboard has few windows."""
        return None if task.max_context is None else super().skip_reason(config, task, budget)

    @classmethod
    def is_trained_on(cls, config: Any, benchmark: str, dataset: str) -> bool | None:
        if Path(config.checkpoint).is_dir():
            return None
        record = cls.training_records.get(config.checkpoint, {}).get(benchmark)
        return dataset in record if isinstance(record, frozenset) else record

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    @property
    def sampler(self) -> str:
        return f"quantiles of {self.config.checkpoint}"

    def to(self, device: str) -> Self:
        self.network.to(device)
        return super().to(device)

    def load_network(self, directory: Path) -> nn.Module:
        """Load the safetensors in `directory` onto the CPU; set `levels` and `max_context`."""
        raise NotImplementedError

    def predict_quantiles(self, history: History) -> np.ndarray:
        """Return the quantiles of each series in original units, (N * C, Q, L)."""
        raise NotImplementedError

    def predict(self, history: History) -> Forecast:
        quantiles = np.sort(self.predict_quantiles(history), axis=1)  # a network's may cross
        quantiles = quantiles.reshape(len(history), -1, *quantiles.shape[1:])
        return Forecast.from_quantiles(np.moveaxis(quantiles, 1, -1), self.levels)
