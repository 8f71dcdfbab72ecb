"""Learning-rate schedules."""

import math

from models.settings import Recipe


def _interpolate_cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def compute_learning_rate(recipe: Recipe, progress: float, validation_curve: list[float]) -> float:
    """Compute the learning rate of one training step.

    Args:
        recipe: Supplies the base learning rate, the schedule and its parameters.
        progress: The completed fraction of all planned steps, from 0 to 1.
        validation_curve: The validation score of each completed epoch.

    Returns:
        `recipe.learning_rate` multiplied by the schedule's factor.
    """
    factor = 1.0
    if recipe.schedule == "one_cycle" and progress < recipe.warmup:
        factor = _interpolate_cosine(1 / 25, 1, progress / recipe.warmup)
    elif recipe.schedule == "one_cycle":
        factor = _interpolate_cosine(1, 0, (progress - recipe.warmup) / (1 - recipe.warmup))
    elif recipe.schedule == "exponential":
        factor = recipe.decay ** max(0, len(validation_curve) - recipe.decay_after)
    elif recipe.schedule == "plateau":
        best_score, epochs_without_improvement = math.inf, 0
        for score in validation_curve:
            epochs_without_improvement = 0 if score < best_score else epochs_without_improvement + 1
            best_score = min(best_score, score)
            if epochs_without_improvement > recipe.decay_after:
                factor, epochs_without_improvement = factor * recipe.decay, 0
    return recipe.learning_rate * factor
