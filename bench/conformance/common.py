"""The checks and the generated data that apply to both kinds of model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench.data.dataset import Dataset
from bench.data.synthetic import generate_dataset, generate_panel
from bench.execution.jobs import format_failure_reason
from bench.model_loading.resolver import ModelRef
from bench.model_loading.settings import make_default_settings, resolve_settings
from models.batch import Forecast, Task
from models.settings import Float

type Check = Callable[[ModelRef], None]

_ROW_COUNT = 600
# At the first test origin, one item has ended and one is shorter than the lookback.
_ITEM_SPANS = ((0, 600), (40, 200), (150, 420), (440, 160))


class ContractViolationError(Exception):
    """A failed check. The message states the fix."""


def require(condition: object, message: str) -> None:
    """Raise `ContractViolationError` with `message` if `condition` is false."""
    if not condition:
        raise ContractViolationError(message)


def format_failure(error: Exception) -> str:
    """Return the message that `conform` reports for `error`."""
    return str(error) if isinstance(error, ContractViolationError) else format_failure_reason(error)


def generate_degenerate_dataset() -> Dataset:
    """Generate three channels. The first is constant, and the others miss 20% of their values."""
    dataset = generate_dataset(_ROW_COUNT, 3)
    is_missing = np.random.default_rng(0).random(dataset.values.shape) < 0.2
    values = np.where(is_missing, np.nan, dataset.values)
    values[:, 0] = 5.0
    return replace(dataset, values=values)


def check_task_shapes(run_model: Callable[[Dataset, int, int], None]) -> None:
    """Call `run_model(dataset, lookback, horizon)` on tables and panels of several shapes."""
    for dataset, lookback, horizon in (
        (generate_dataset(_ROW_COUNT, 3), 48, 12),
        (generate_dataset(_ROW_COUNT, 1), 48, 1),
        (generate_dataset(_ROW_COUNT, 2), 37, 53),
        (generate_panel(_ITEM_SPANS, 1), 48, 12),
        (generate_panel(_ITEM_SPANS, 2), 48, 12),
    ):
        try:
            run_model(dataset, lookback, horizon)
        except Exception as error:
            items = f"{dataset.item_count} items of unequal spans, " * (dataset.item_count > 1)
            raise ContractViolationError(
                f"with {items}{dataset.channel_count} channels, lookback {lookback} and horizon "
                f"{horizon}: {format_failure(error)}. Take every size from `task` and the input"
            ) from error


def check_forecast_values(forecast: Forecast) -> None:
    """Require finite samples, mean and median."""
    tensors = (forecast.samples, forecast.mean, forecast.median)
    require(
        all(tensor is None or tensor.isfinite().all() for tensor in tensors),
        "the forecast contains NaN or infinity; guard divisions and logs",
    )


def check_quantile_order(forecast: Forecast) -> None:
    """Require that a quantile forecast does not decrease with the level."""
    require(
        forecast.levels is None or (forecast.samples.diff(dim=1) >= 0).all(),
        "a quantile is below that of a lower level; sort the quantiles along their axis",
    )


def check_search_space_and_ablations(reference: ModelRef) -> None:
    """Require that every bound, choice and variant is a valid setting."""
    model_class, task = reference.load_class(), Task(48, 12, channels=3, series=3, period=24)
    defaults = make_default_settings(model_class, task, "smoke").to_flat_dict()
    for key, domain in model_class.search_space.items():
        for value in (domain.low, domain.high) if isinstance(domain, Float) else domain.values:
            resolve_settings(model_class, defaults | {key: value})
    for study in model_class.ablations:
        for overrides in study.variants.values():
            resolve_settings(model_class, {**defaults, **overrides})
