from dataclasses import replace

import pytest
import torch

from bench.data.synthetic import generate_dataset
from bench.data.window_loader import WindowLoader, make_task
from bench.execution import jobs
from bench.execution.runtime import Runtime
from bench.suites.planner import make_plan
from bench.suites.request import Request
from bench.training import checkpoint
from bench.training.loop import NonFiniteError, compute_validation_score, fit_model
from models.dlinear import DLinear
from models.settings import Recipe
from tests.panels import gather_table_batch


@pytest.fixture
def windows():
    dataset = generate_dataset(600, 5)
    return WindowLoader(dataset, make_task(dataset, 48, 12))


@pytest.fixture
def model(windows):
    torch.manual_seed(0)
    return DLinear(DLinear.Config(), windows.task)


def test_early_stopping_restores_best_weights(model, windows):
    def corrupt_weights(history):
        if len(history.validation) >= 2:
            model.trend.bias.data += 5

    recipe = Recipe(epochs=20, patience=3)
    history = fit_model(model, windows, recipe, 0, corrupt_weights)
    assert len(history.validation) == 5
    restored_score = compute_validation_score(model, windows, recipe)
    assert restored_score == history.validation[1] == history.best_score


def test_training_hooks_receive_only_their_split(windows):
    row_ranges = {}

    def get_target_row_range(batches):
        first_phase = int(gather_table_batch(windows, [48])[0].phase[0, 0])
        target_rows = torch.cat([batch.phase[:, 48:] for batch, _ in batches]) - first_phase
        return int(target_rows.min()), int(target_rows.max()) + 1

    class RecordingModel(DLinear):
        def before_training(self, training):
            row_ranges["train"] = get_target_row_range(training)

        def after_training(self, validation):
            row_ranges["validation"] = get_target_row_range(validation)

    fit_model(RecordingModel(DLinear.Config(), windows.task), windows, Recipe(epochs=1), 0)
    assert row_ranges == {"train": (48, 420), "validation": (420, 480)}


def test_non_finite_loss_raises(model, windows):
    with pytest.raises(NonFiniteError, match=r"training loss is (nan|inf) in epoch 1"):
        fit_model(model, windows, Recipe(learning_rate=1e30), 0)


@pytest.mark.parametrize("model_name", ["dlinear", "decovae", "decocast"])
def test_weights_and_settings_are_independent_of_test_split(model_name, tmp_path):
    request = Request("quick", models=model_name, budget="smoke", set={"train.steps_per_epoch": 5})
    (cell,) = make_plan(request).cells
    dataset = cell.search.dataset
    values = dataset.values.copy()
    values[dataset.split.validation :] = values[dataset.split.validation :][::-1] * 10
    perturbed_search = replace(cell.search, dataset=replace(dataset, values=values))

    def run_search_and_cell(cell):
        trials = []
        for _ in range(cell.trials):
            trials.append(jobs.run_trial(cell.search, trials, Runtime("cpu"))[0])
        result = jobs.run_cell(cell, trials, None, Runtime("cpu"))
        (path := tmp_path / "weights").write_bytes(result.files[checkpoint.FILE_NAME])
        restored = checkpoint.load_checkpoint(path)
        search = [(trial.params, trial.validation_curve) for trial in trials], result.row.settings
        return result.row.mse, search, (restored.model.state_dict(), vars(restored.scaler))

    mse, expected_search, expected_weights = run_search_and_cell(cell)
    perturbed_mse, search, weights = run_search_and_cell(replace(cell, search=perturbed_search))
    assert perturbed_mse > 10 * mse
    assert search == expected_search
    torch.testing.assert_close(weights, expected_weights, rtol=0, atol=0)
