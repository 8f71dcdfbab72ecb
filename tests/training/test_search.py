import math

import pytest

from bench.result_schema.cell_result import TrainingHistory
from bench.result_schema.details import TrialResult
from bench.training.search import get_best_trial, run_trial
from models.settings import Choice, Float

SPACE = {
    "model.x": Float(0.1, 10, log=True),
    "model.y": Float(0, 1),
    "model.kind": Choice(("a", "b", "c")),
}


def run_search(objective, trial_count, default=1.0, seed=0, earlier_trials=()):
    def train_model(params, on_epoch_end):
        history = TrainingHistory()
        for epoch in range(6):
            history.validation.append(objective(params["model.x"]) + 1 / (epoch + 1))
            on_epoch_end(history)
        return history

    defaults = {"model.x": default, "model.y": 0.5, "model.kind": "a", "train.epochs": 6}
    trials = list(earlier_trials)
    while len(trials) < trial_count:
        trials.append(run_trial(SPACE, defaults, trials, train_model, str, seed))
    return trials


def test_search_starts_from_the_defaults_prunes_and_finds_the_optimum():
    trials = run_search(lambda x: abs(x - 3), 30)
    assert trials[0].params == {"model.x": 1.0, "model.y": 0.5, "model.kind": "a"}
    assert len({trial.params["model.x"] for trial in trials}) == 30
    pruned = [trial for trial in trials if trial.state == "pruned"]
    assert pruned
    assert all(len(trial.validation_curve) < 6 for trial in pruned)
    assert get_best_trial(trials).params["model.x"] == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("seed", range(8))
def test_first_trials_are_stratified_in_every_dimension(seed):
    points = [trial.params for trial in run_search(abs, 10, seed=seed)[1:]]
    x_fractions = [math.log(point["model.x"] / 0.1, 100) for point in points]
    for fractions in (x_fractions, [point["model.y"] for point in points]):
        assert sorted(int(3 * fraction) for fraction in fractions[:3]) == [0, 1, 2]
        assert sorted(int(9 * fraction) for fraction in fractions) == list(range(9))
    assert abs(x_fractions[0] - x_fractions[1]) > 0.5
    assert sorted(point["model.kind"] for point in points[:3]) == ["a", "b", "c"]


def test_seeds_give_different_points():
    assert len({run_search(abs, 2, seed=seed)[1].params["model.x"] for seed in range(5)}) == 5


@pytest.mark.parametrize("stored_count", [2, 11])
def test_resumed_search_equals_an_uninterrupted_one(stored_count):
    stored = [
        TrialResult.model_validate_json(trial.model_dump_json())
        for trial in run_search(abs, stored_count)
    ]
    resumed, expected = run_search(abs, 13, earlier_trials=stored), run_search(abs, 13)
    assert [(t.params, t.state) for t in resumed] == [(t.params, t.state) for t in expected]


def test_default_outside_the_space_can_be_the_best_trial():
    assert get_best_trial(run_search(abs, 4, default=0.0)).params["model.x"] == 0


def test_failed_trial_records_its_reason_and_the_search_continues():
    trials = run_search(lambda x: 1 / (x - 1), 3)
    assert trials[0].state == "failed"
    assert "division by zero" in trials[0].reason
    assert get_best_trial(trials).number > 0
    assert get_best_trial(trials[:1]) is None
