"""One trial of an Optuna search. It needs the earlier trials, but no storage.

A trial depends only on the seed and on the earlier trials, so a resumed search equals an
uninterrupted one.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import FrozenTrial, TrialState

from bench.result_schema.cell_result import TrainingHistory
from bench.result_schema.details import TrialResult
from bench.training.initial_design import DESIGN_SIZE, get_design_point
from models.settings import Choice, Float, Overrides, SearchSpace

optuna.logging.set_verbosity(optuna.logging.WARNING)

type EpochCallback = Callable[[TrainingHistory], None]

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
_MAX_WARMUP_EPOCHS = 5  # in which no trial is pruned


def _make_distributions(space: SearchSpace) -> dict[str, BaseDistribution]:
    return {
        key: FloatDistribution(domain.low, domain.high, domain.log)
        if isinstance(domain, Float)
        else CategoricalDistribution(domain.values)
        for key, domain in space.items()
    }


def _is_in_domain(value: Any, domain: Float | Choice) -> bool:
    if isinstance(domain, Float):
        return value is not None and domain.low <= value <= domain.high
    return value in domain.values


def make_frozen_trial(trial: TrialResult, space: SearchSpace) -> FrozenTrial:
    """Convert `trial` to Optuna's type, omitting any default that lies outside `space`."""
    params = {key: value for key, value in trial.params.items() if _is_in_domain(value, space[key])}
    return optuna.trial.create_trial(
        state=_STATES[trial.state],
        value=trial.value,
        params=params,
        distributions=_make_distributions({key: space[key] for key in params}),
        intermediate_values=dict(enumerate(trial.validation_curve)),
        user_attrs={"record": trial.model_dump_json()},
    )


def run_trial(
    space: SearchSpace,
    defaults: Overrides,
    earlier_trials: Sequence[TrialResult],
    train_model: Callable[[Overrides, EpochCallback], TrainingHistory],
    format_error: Callable[[Exception], str],
    seed: int = 0,
) -> TrialResult:
    """Choose the next trial's settings and train with them, under the pruner.

    Trial 0 runs the defaults, the next `DESIGN_SIZE` the initial design, and later ones TPE.

    Args:
        space: The domain of each searched setting.
        defaults: Every setting's default value.
        earlier_trials: The search's trials so far, in order.
        train_model: Trains with the given settings, and calls the callback after each epoch.
        format_error: Converts a training failure to the trial's `reason`.
        seed: Seeds the design and the sampler.

    Returns:
        The trial, whether it completed, was pruned or failed.
    """
    number = len(earlier_trials)
    warmup_epochs = min(max(defaults["train.epochs"] // 2 - 1, 0), _MAX_WARMUP_EPOCHS)
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=(seed + number) % 2**32),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=1, n_warmup_steps=warmup_epochs),
    )
    study.add_trials(make_frozen_trial(trial, space) for trial in earlier_trials)
    optuna_trial = study.ask(_make_distributions(space))
    if number == 0:
        params = {key: defaults[key] for key in space}
    elif number <= DESIGN_SIZE:
        params = get_design_point(space, number - 1, seed)
    else:
        params = optuna_trial.params
    max_epochs = {**defaults, **params}["train.epochs"]
    trial = TrialResult(number=number, state="complete", params=params)

    def report_epoch(history: TrainingHistory) -> None:
        trial.train_curve, trial.validation_curve = history.train, history.validation
        trial.value = history.best_score
        optuna_trial.report(history.validation[-1], len(history.validation) - 1)
        if len(history.validation) < max_epochs and optuna_trial.should_prune():
            raise optuna.TrialPruned

    start_time = time.perf_counter()
    try:
        trial.value = train_model(params, report_epoch).best_score
    except optuna.TrialPruned:
        trial.state = "pruned"
    except Exception as error:
        trial.state, trial.value, trial.reason = "failed", None, format_error(error)
    trial.seconds = time.perf_counter() - start_time
    return trial


def get_best_trial(trials: Sequence[TrialResult]) -> TrialResult | None:
    """Return the earliest complete trial with the lowest validation score, if there is one."""
    scores = {
        trial.number: trial.value
        for trial in trials
        if trial.state == "complete" and trial.value is not None
    }
    return trials[min(scores, key=scores.__getitem__)] if scores else None
