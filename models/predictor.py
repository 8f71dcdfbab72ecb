"""The contract of models that read whole histories and need not be PyTorch modules."""

from typing import Any, Self

import numpy as np

from models.batch import Forecast, Task
from models.history import History
from models.model import Model
from models.settings import Recipe


class Predictor(Model):
    """The base class of statistical, tree-based and pretrained models.

    A subclass implements `predict_series` for one series at a time, or overrides `predict` to read
    all series and their covariates. It works in original units. A checkpoint stores its settings
    and no fitted state, so `fit` must be repeatable: draw random numbers from `seed`.

    Attributes:
        seed: The cell's seed. It is set after construction, before `fit`.
        device: The PyTorch device that the cell runs on, such as `cpu` or `cuda:0`.
        flop_count: The value of the `flops` column, if the class knows it.
    """

    recipe = Recipe(validation_windows=200)
    search_space = {}
    probabilistic = False
    effort = 1.0

    flop_count: int | None = None

    def __init__(self, config: Any, task: Task) -> None:
        super().__init__(config, task)
        self.seed, self.device = 0, "cpu"

    @property
    def parameter_count(self) -> int:
        """The value of the `params` column; by default 0."""
        return 0

    def to(self, device: str) -> Self:
        """Record `device` and return the predictor. Override it to move a network."""
        self.device = device
        return self

    def fit(self, history: History) -> None:
        """Learn from the training rows. The base implementation does nothing.

        Args:
            history: Every item that has training rows, up to the end of those rows.
        """

    def predict_series(self, values: np.ndarray) -> np.ndarray:
        """Forecast one series.

        Args:
            values: Its whole history, (T,), with NaN where missing and at least one value.

        Returns:
            A point forecast (L,), or if the class is `probabilistic`, the quantiles at
            `task.quantile_levels`, (Q, L).

        Raises:
            NotImplementedError: If the subclass defines neither this method nor `predict`.
        """
        name = type(self).__name__
        raise NotImplementedError(f"{name} must define predict_series(values) or predict(history)")

    def predict(self, history: History) -> Forecast:
        """Forecast the L steps after each item's cutoff. By default, call `predict_series`.

        Args:
            history: N items with C channels. Their cutoffs are one date, except on leaderboards
                and for the forecast after the data's end, where each item has its own.

        Returns:
            Sample paths (N, S, L, C) or quantiles (N, Q, L, C), in original units. A series
            without any value may have NaN.

        Raises:
            ValueError: If `predict_series` returns another shape than its contract states.
        """
        levels, horizon = self.task.quantile_levels, self.task.horizon
        shape = (len(levels), horizon) if self.probabilistic else (horizon,)
        outputs = np.full((len(history), *shape, self.task.channels), np.nan)
        for item in range(len(history)):
            for channel, values in enumerate(history.get_values(item).T):
                if np.isnan(values[-1]) and np.isnan(values).all():
                    continue
                output = self.predict_series(values)
                if np.shape(output) != shape:
                    raise ValueError(
                        f"predict_series returned shape {np.shape(output)}, not {shape}, with "
                        f"probabilistic = {self.probabilistic}"
                    )
                outputs[item, ..., channel] = output
        if self.probabilistic:
            return Forecast.from_quantiles(outputs, levels)
        return Forecast.from_point(outputs)
