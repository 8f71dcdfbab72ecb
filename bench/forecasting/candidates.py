"""The candidate models and lookbacks of a forecast, and their training settings."""

from dataclasses import dataclass, replace

import numpy as np

from bench.data.dataset import Dataset
from bench.data.window_loader import make_task
from bench.errors import UserError
from bench.model_loading.resolver import require_covariate_support, resolve_model
from bench.model_loading.settings import Settings, make_default_settings
from models.batch import Task
from models.model import Model
from models.predictor import Predictor
from models.settings import BudgetName

_BASELINES = ("naive", "seasonal_naive")
_SHORTLIST = (*_BASELINES, "decocast", "dlinear")
_COVARIATE_SHORTLIST = ("decocast", "tide")
_SHORTLIST_STEP_FRACTIONS = {"tide": 0.4}  # of the default training steps, for the slower models

_MAX_LOOKBACK = 720
_MIN_TRAINING_WINDOW_COUNT = 16
_MAX_PASSES_PER_EPOCH = 40  # over the training windows; more would only overfit them
_MAX_CHANNELS_PER_BATCH = 16
_ITEMS_PER_WINDOW = 8  # `WindowLoader.items_per_window` of items with one channel
_MIN_TYPICAL_ROW_COUNT = 8  # an item with fewer training rows does not affect the lookbacks


@dataclass(frozen=True)
class Candidate:
    """A model class with the lookback and settings to train it with."""

    name: str
    model_class: type[Model]
    task: Task
    settings: Settings

    def __str__(self) -> str:
        if issubclass(self.model_class, Predictor):
            return self.name
        return f"{self.name}, lookback {self.task.lookback}"


def _compute_lookback_limits(dataset: Dataset, horizon: int) -> tuple[int, int]:
    """Return the longest lookback that leaves many training windows, and that leaves enough."""
    if dataset.is_rectangular:
        available_rows = dataset.split.train - horizon
        return available_rows // 3, available_rows - _MIN_TRAINING_WINDOW_COUNT
    # Items pool their windows, which are padded, so the median item determines the limits.
    row_counts = dataset.count_rows_before(dataset.split.train)
    row_counts = row_counts[row_counts >= min(_MIN_TYPICAL_ROW_COUNT, row_counts.max())]
    median_count = int(np.median(row_counts))
    available_rows = max(median_count - horizon, median_count // 2)
    return available_rows // 2, available_rows - _MIN_TRAINING_WINDOW_COUNT // len(row_counts)


def _choose_lookbacks(dataset: Dataset, horizon: int) -> list[int]:
    """Return lookbacks of about 4 and 14 periods, shortened to fit the training split."""
    period = dataset.period
    max_preferred, max_trainable = _compute_lookback_limits(dataset, horizon)
    max_lookback = min(_MAX_LOOKBACK, max(max_preferred, min(period, max_trainable)))
    long_lookback = min(max(14 * max(period, 4), 2 * horizon), max_lookback)
    short_lookback = min(max(4 * max(period, 4), horizon), long_lookback // 2)
    rounded = {steps // period * period or steps for steps in (short_lookback, long_lookback)}
    trainable = [steps for steps in sorted(rounded) if 4 <= steps <= max_trainable]
    return [steps for steps in trainable if steps >= period] or trainable[-1:]


def _estimate_training_window_count(dataset: Dataset, task: Task) -> int:
    """Estimate the number of training windows, in the unit of `train.batch_size`."""
    if dataset.is_rectangular:
        return dataset.split.train - task.lookback - task.horizon + 1
    # Most rows of an item are origins, since its windows are padded.
    row_counts = dataset.count_rows_before(dataset.split.train)
    window_count = np.maximum(row_counts - task.lookback - task.horizon + 1, row_counts // 2).sum()
    return int(window_count) // min(dataset.item_count, _ITEMS_PER_WINDOW)


def _make_candidate_settings(
    model_class: type[Model],
    task: Task,
    dataset: Dataset,
    budget: BudgetName,
    step_fraction: float,
) -> Settings:
    recipe = make_default_settings(model_class, task, budget).recipe
    batch_count = max(1, _estimate_training_window_count(dataset, task) // recipe.batch_size)
    step_count = round(step_fraction * (recipe.steps_per_epoch or batch_count))
    window_limit = max(4, min(128, 2**20 // (task.series * task.horizon)))
    overrides = {
        "train.steps_per_epoch": min(step_count, _MAX_PASSES_PER_EPOCH * batch_count),
        "train.validation_windows": min(recipe.validation_windows or window_limit, window_limit),
        "train.max_channels": min(
            recipe.max_channels or _MAX_CHANNELS_PER_BATCH, _MAX_CHANNELS_PER_BATCH
        ),
    }
    return make_default_settings(model_class, task, budget, overrides)


def _list_tasks(
    name: str, model_class: type[Model], dataset: Dataset, horizon: int, lookback: int | None
) -> list[Task]:
    """List a model's task for each lookback to try."""
    lookbacks = _choose_lookbacks(dataset, horizon)
    # Calibration measures volatility on a lookback, even if the model is not trained on one.
    fallback = [min(dataset.split.train, 16)]
    if issubclass(model_class, Predictor) and name not in _BASELINES:
        task = make_task(dataset, (lookbacks or fallback)[-1], horizon)
        return [
            replace(
                task, lookback=min(task.lookback, lookback or task.lookback), max_context=lookback
            )
        ]
    if lookback:
        dataset.require_windows(lookback, horizon)
        lookbacks = [lookback]
    elif name in _BASELINES:
        lookbacks = lookbacks[:1] or fallback
    elif model_class.pretrained:
        lookbacks = lookbacks[-1:] or fallback
    return [make_task(dataset, steps, horizon, lookback is not None) for steps in lookbacks]


def list_candidates(
    dataset: Dataset,
    horizon: int,
    model: str | type | None,
    lookback: int | None,
    budget: BudgetName,
) -> list[Candidate]:
    """List the combinations of model and lookback to train.

    Args:
        dataset: The data, already split.
        horizon: Steps to forecast.
        model: A model name, `file.py:Class` or class. None selects the shortlist.
        lookback: The only lookback to use. None derives up to two from the seasonal period, and
            does not limit a `Predictor`'s context.
        budget: Selects each model's default settings.

    Returns:
        At least one candidate, in order of preference for ties.

    Raises:
        UserError: `model` is unknown or does not support the dataset's covariates, or no
            candidate can run on the dataset.
    """
    shortlist = _COVARIATE_SHORTLIST if dataset.covariate_names else _SHORTLIST
    candidates, skip_message = [], ""
    for reference in map(resolve_model, [model] if model else shortlist):
        name, model_class = reference.name, reference.load_class()
        if dataset.covariate_names:
            require_covariate_support(reference)
        step_fraction = 1 if model else _SHORTLIST_STEP_FRACTIONS.get(name, 1)
        for task in _list_tasks(name, model_class, dataset, horizon, lookback):
            settings = _make_candidate_settings(model_class, task, dataset, budget, step_fraction)
            if reason := model_class.skip_reason(settings.config, task, budget):
                skip_message = (
                    f"{name} cannot run with lookback {task.lookback} and horizon {horizon}: "
                    f"{reason}. Choose another --model or --lookback."
                )
            else:
                candidates.append(Candidate(name, model_class, task, settings))
    if not candidates:
        dataset.require_windows(_MIN_TRAINING_WINDOW_COUNT + 4, horizon)
        raise UserError(
            skip_message
            or f"{dataset.name} has {dataset.split.train:,} training rows, too few for horizon "
            f"{horizon}. Provide more rows."
        )
    return candidates
