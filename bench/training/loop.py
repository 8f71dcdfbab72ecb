"""The training loop of every model. It reads only the training and validation splits."""

import math
from collections.abc import Callable
from itertools import islice

import torch

from bench.data.window_loader import WindowLoader
from bench.evaluation.forecast_stream import read_synchronized_clock, use_evaluation_mode
from bench.evaluation.scoring import score_windows
from bench.result_schema.cell_result import TrainingHistory
from bench.training.optimizer import AdamW
from bench.training.sampling import TrainingSampler
from bench.training.schedule import compute_learning_rate
from models.contract import Forecaster
from models.model import Model
from models.predictor import Predictor
from models.settings import Recipe

_MAX_VALIDATION_WINDOW_COUNT = 8192  # on a panel of items, the windows are sampled down to this


class NonFiniteError(ArithmeticError):
    """A loss or a score is NaN or infinite."""


def compute_validation_score(model: Model, loader: WindowLoader, recipe: Recipe) -> float:
    """Compute the monitored metric on the validation split.

    Args:
        model: The model to score.
        loader: The dataset's windows.
        recipe: Supplies `monitor`, `validation_windows` and `validation_samples`.

    Returns:
        The value of `recipe.monitor`, or the MAE where that metric is undefined.

    Raises:
        NonFiniteError: The score is NaN or infinite.
    """
    origins = loader.subsample_origins("validation", recipe.validation_windows)
    scores = score_windows(
        model,
        loader,
        origins,
        recipe.validation_samples,
        max_window_count=_MAX_VALIDATION_WINDOW_COUNT,
    ).scores
    metrics = scores.compute_metrics()
    score = metrics.get(recipe.monitor, metrics["mae"])  # all-zero targets have no normalized CRPS
    if not math.isfinite(score):
        raise NonFiniteError(f"the validation {recipe.monitor} is {score}")
    return score


def fit_model(
    model: Model,
    loader: WindowLoader,
    recipe: Recipe,
    seed: int,
    after_epoch: Callable[[TrainingHistory], None] = lambda history: None,
) -> TrainingHistory:
    """Fit a model in place. A neural one stops early, and keeps its best epoch's weights.

    Args:
        model: A `Predictor`, which is fitted once, or a `Forecaster`.
        loader: The dataset's windows, on the model's device.
        recipe: The training settings.
        seed: Seeds the batch order and the model's training hooks.
        after_epoch: Called with the history after each epoch. It may raise to abort training.

    Returns:
        The training loss, validation score and duration of each epoch.

    Raises:
        NonFiniteError: The training loss or the validation score is NaN or infinite.
    """
    history, task = TrainingHistory(), loader.task
    if isinstance(model, Predictor):
        model.seed = seed
        model.fit(loader.dataset.get_history(loader.dataset.split.train, task.horizon))
    if not isinstance(model, Forecaster) or not (phases := model.phases()):
        history.validation.append(compute_validation_score(model, loader, recipe))
        return history

    sampler = TrainingSampler(loader, recipe.batch_size)
    with use_evaluation_mode(model, loader.device, seed):
        model.before_training(sampler.iter_hook_batches("train"))
    optimizers = [AdamW(phase.parameters, recipe.weight_decay) for phase in phases]
    steps_per_epoch = recipe.steps_per_epoch or sampler.window_count // sampler.batch_size
    channel_count = (model.channel_independent and recipe.max_channels) or task.channels
    batches = sampler.iter_batches(channel_count, seed)

    for epoch in range(recipe.epochs):
        model.train()
        start_time = read_synchronized_clock(loader.device)
        loss_sum = torch.zeros((), device=loader.device)
        epoch_batches = islice(batches, steps_per_epoch)
        for step, (batch, target) in enumerate(epoch_batches, epoch * steps_per_epoch):
            progress = step / (recipe.epochs * steps_per_epoch)
            learning_rate = compute_learning_rate(recipe, progress, history.validation)
            for phase, optimizer in zip(phases, optimizers, strict=True):
                loss = phase.loss(batch, target)
                loss.backward(inputs=phase.parameters)
                if recipe.gradient_clip:
                    torch.nn.utils.clip_grad_norm_(phase.parameters, recipe.gradient_clip)
                optimizer.step(learning_rate)
                loss_sum += loss.detach()  # read once per epoch, to avoid device synchronization
        history.epoch_seconds.append(read_synchronized_clock(loader.device) - start_time)
        history.train.append(float(loss_sum) / steps_per_epoch)
        if not math.isfinite(history.train[-1]):
            raise NonFiniteError(f"the training loss is {history.train[-1]} in epoch {epoch + 1}")

        history.validation.append(compute_validation_score(model, loader, recipe))
        epochs_since_best = epoch - history.validation.index(history.best_score)
        if epochs_since_best == 0:
            best_state = {name: tensor.clone() for name, tensor in model.state_dict().items()}
        after_epoch(history)
        if epochs_since_best >= recipe.patience:
            break

    model.load_state_dict(best_state)
    with use_evaluation_mode(model, loader.device, seed):
        model.after_training(sampler.iter_hook_batches("validation"))
    return history
