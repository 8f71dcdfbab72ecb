"""DecoBench's models, through the training loop and scoring code that its workers use."""

from pathlib import Path

import common

from bench.data.builtin import load_builtin_dataset
from bench.data.window_loader import WindowLoader, make_task
from bench.evaluation.scoring import score_windows
from bench.execution.runtime import Runtime
from bench.model_loading.resolver import resolve_model
from bench.model_loading.settings import build_model, resolve_settings
from bench.training.loop import fit_model
from models.settings import Recipe

case = common.initialize_case()
with Runtime("cpu", case.threads).activate():
    dataset = load_builtin_dataset(Path(case.file).stem)
    task = make_task(dataset, common.LOOKBACK, case.horizon)
    model_class = resolve_model(case.model).load_class()
    overrides = {f"model.{key}": value for key, value in case.config.items()}
    config = resolve_settings(model_class, overrides).config
    model, loader = build_model(model_class, config, task, seed=0), WindowLoader(dataset, task)
    for steps in (common.WARMUP_STEPS, case.steps):
        recipe = Recipe(
            learning_rate=common.LEARNING_RATE, epochs=1, steps_per_epoch=steps,
            validation_windows=1, validation_samples=2,
        )  # fmt: skip
        history = fit_model(model, loader, recipe, seed=steps)
    origins = loader.get_origins("validation")[: case.windows]
    scores, seconds = score_windows(model, loader, origins)
    accuracy = {} if model.probabilistic else {"mse": scores.compute_metrics()["mse"]}
    common.print_measurements(
        step_seconds=history.epoch_seconds[0] / case.steps,
        window_seconds=seconds / len(origins),
        **accuracy,
    )
