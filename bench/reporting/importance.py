"""Hyperparameter importance, estimated from the trials of one search."""

import warnings
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from bench.reporting.study import is_number
from bench.result_schema.details import TrialResult

# A numeric parameter with fewer distinct values is treated as categorical.
_MIN_CONTINUOUS_VALUE_COUNT = 7


def compute_importances(trials: Sequence[TrialResult]) -> dict[str, float]:
    """Estimate parameter importances by PED-ANOVA, over the ranges that the trials cover.

    Args:
        trials: Trials that have a score.

    Returns:
        Each varying parameter's fraction of the total importance, largest first.
    """
    # The default trial may not set every parameter; such trials are omitted.
    names = max((trial.params.keys() for trial in trials), key=len)
    trials = [trial for trial in trials if trial.params.keys() >= names]
    values_by_name, distributions = {}, {}
    for name in names:
        values, distribution = _infer_distribution([trial.params[name] for trial in trials])
        if not distribution.single():
            values_by_name[name], distributions[name] = values, distribution
    if not distributions:
        return {}
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study()
        study.add_trials(
            optuna.trial.create_trial(
                params={name: values[index] for name, values in values_by_name.items()},
                distributions=distributions,
                value=trial.value,
            )
            for index, trial in enumerate(trials)
        )
        with warnings.catch_warnings(action="ignore"):
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
            return optuna.importance.get_param_importances(study, evaluator=evaluator)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _infer_distribution(values: list[Any]) -> tuple[list[Any], BaseDistribution]:
    """Return the values, as strings if categorical, and a distribution that covers them."""
    if all(map(is_number, values)) and len(set(values)) >= _MIN_CONTINUOUS_VALUE_COUNT:
        low, high = min(values), max(values)
        return values, FloatDistribution(low, high, log=0 < 20 * low < high)
    categories = [str(value) for value in values]
    return categories, CategoricalDistribution(sorted(set(categories)))
