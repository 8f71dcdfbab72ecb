"""What every model declares about itself, whether it is neural or not."""

from collections.abc import Mapping
from typing import Any, ClassVar

from models.batch import Task
from models.settings import Ablation, BudgetName, Float, Options, Overrides, Recipe, SearchSpace


class Model:
    """The settings and capabilities that `Forecaster` and `Predictor` have in common.

    `Config` and `recipe` define the reference configuration, which the `paper` budget uses.

    Attributes:
        Config: The `Options` subclass that defines the `model.` settings and their defaults.
        recipe: The default `train.` settings.
        sizes: Setting overrides by budget name. The `smoke` overrides apply on top of the
            `standard` ones.
        search_space: The range or choices to search for each setting key.
        ablations: The ablation studies that the model defines.
        probabilistic: Whether the model forecasts a distribution. If False, it gives one path.
        supports_covariates: Whether the model reads covariates.
        pretrained: Whether the model loads external weights, which are neither trained nor stored
            in checkpoints.
        effort: The approximate core-seconds of one `standard` fit and test on 7 channels at horizon
            96. It orders cells and estimates the remaining time, and never changes a result.
        max_values: The maximum of `task.series * task.horizon` at the `smoke` and `standard`
            budgets. Larger tasks are skipped. None sets no limit.
        max_windows: The maximum number of cutoffs in calibration and in a backtest, for a model
            that is slow to forecast. None sets no limit of its own.
        config: The instance's options, of type `Config`.
        task: The dimensions of the instance's forecasting problem.
    """

    Config: ClassVar[type[Options]] = Options
    recipe: ClassVar[Recipe] = Recipe()
    sizes: ClassVar[Mapping[BudgetName, Overrides]] = {}
    search_space: ClassVar[SearchSpace] = {"train.learning_rate": Float(1e-4, 1e-2, log=True)}
    ablations: ClassVar[tuple[Ablation, ...]] = ()

    probabilistic: ClassVar[bool] = True
    supports_covariates: ClassVar[bool] = False
    pretrained: ClassVar[bool] = False
    effort: ClassVar[float] = 10.0
    max_values: ClassVar[int | None] = None
    max_windows: ClassVar[int | None] = None

    def __init__(self, config: Any, task: Task) -> None:
        """Store `config`, an instance of `Config`, and `task`."""
        self.config = config
        self.task = task

    @classmethod
    def defaults(cls, task: Task, budget: BudgetName) -> Overrides:
        """Return the overrides of `Config` and `recipe` for a task and a budget.

        The base implementation reads `sizes`. Override it if a default depends on the task.

        Args:
            task: The dimensions of the forecasting problem.
            budget: `smoke`, `standard` or `paper`.

        Returns:
            Values by `model.<option>` or `train.<option>` key.
        """
        inherited = cls.sizes.get("standard", {}) if budget == "smoke" else {}
        return {**inherited, **cls.sizes.get(budget, {})}

    @classmethod
    def pin_config(cls, config: Any) -> Any:
        """Resolve external references in `config`, such as a revision of pretrained weights.

        Args:
            config: The model's options, an instance of `Config`.

        Returns:
            The options that enter the cell's identity and its checkpoint. The base implementation
            returns `config` unchanged.
        """
        return config

    @classmethod
    def skip_reason(cls, config: Any, task: Task, budget: BudgetName) -> str | None:
        """Check whether the model can run a task within a budget.

        The base implementation enforces `max_values`.

        Args:
            config: The model's options, an instance of `Config`.
            task: The dimensions of the forecasting problem.
            budget: `smoke`, `standard` or `paper`.

        Returns:
            The reason to record for the skipped cell, or None if the cell can run.
        """
        value_count = task.series * task.horizon
        if budget == "paper" or cls.max_values is None or value_count <= cls.max_values:
            return None
        noun = "channels" if task.series == task.channels else "series"
        return (
            f"too slow for the {budget} budget: {task.series} {noun} x {task.horizon} steps "
            f"is over its limit of {cls.max_values:,} values; use --budget paper"
        )

    @classmethod
    def is_trained_on(cls, config: Any, benchmark: str, dataset: str) -> bool | None:
        """Return whether pretrained weights have seen a dataset's test rows; None if unknown.

        Args:
            config: The model's options, an instance of `Config`.
            benchmark: The leaderboard, such as `fev_bench`; empty for other data.
            dataset: The value of the `dataset` column.
        """
        return None if cls.pretrained else False

    @property
    def history(self) -> int:
        """The number of steps in `Batch.past` and `Batch.observed`; by default the lookback."""
        return self.task.lookback

    @property
    def sampler(self) -> str:
        """The solver or sampler name for the `sampler` result column; by default empty."""
        return ""
