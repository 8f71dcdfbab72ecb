"""The three budgets. They count steps and trials, so no result depends on a machine's speed."""

from math import gcd
from typing import NamedTuple

from bench.data.window_loader import choose_stride
from bench.suites.schema import Suite
from models.settings import BudgetName, Overrides


class Budget(NamedTuple):
    seeds: tuple[int, ...]
    trials: int


BUDGETS: dict[BudgetName, Budget] = {
    "smoke": Budget(seeds=(0,), trials=0),
    "standard": Budget(seeds=(0,), trials=4),
    "paper": Budget(seeds=(0, 1, 2), trials=30),
}

# A cost-only cell trains every model for the same few steps, on all channels.
COSTS_ONLY_OVERRIDES: Overrides = {
    "train.epochs": 3,
    "train.patience": 3,
    "train.steps_per_epoch": 4,
    "train.batch_size": 32,
    "train.max_channels": None,
    "train.validation_windows": 1,
    "train.validation_samples": 2,
}


# A panel of many items is scored at fewer origins, so that items x origins stays below this.
_MAX_PANEL_WINDOW_COUNTS: dict[BudgetName, int] = {"smoke": 2**16, "standard": 2**20}
_MIN_ORIGIN_COUNT = 4


def get_seeds(suite: Suite) -> tuple[int, ...]:
    """Return the seeds of `suite`, which default to its budget's."""
    return suite.seeds or BUDGETS[suite.budget].seeds


def choose_default_stride(
    budget: BudgetName, window_count: int, period: int, costs_only: bool, item_count: int = 1
) -> int:
    """Choose the step between scored test windows.

    Args:
        budget: The suite's budget.
        window_count: The number of test windows at stride 1.
        period: The seasonal period, with which the stride is coprime.
        costs_only: Whether the cell measures only costs.
        item_count: The number of items, each of which has a window at every origin.
    """
    if costs_only:
        return choose_stride(window_count, _MIN_ORIGIN_COUNT, period)
    if budget == "paper":
        return 1
    max_origin_count = max(_MAX_PANEL_WINDOW_COUNTS[budget] // item_count, _MIN_ORIGIN_COUNT)
    if budget == "smoke":
        return choose_stride(window_count, min(24, max_origin_count), period)
    # A short test split gets a smaller stride, so that at least 100 windows remain.
    strides = (29, 7) if period >= 48 else (7,) if period >= 12 else ()
    suitable = (step for step in strides if gcd(step, period) == 1 and window_count >= 100 * step)
    min_stride = choose_stride(window_count, max_origin_count, period) if item_count > 1 else 1
    return max(next(suitable, 1), min_stride)
