"""A model's settings: its reference configuration, with a budget's and the user's overrides."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from pydantic import ValidationError

from bench.errors import UserError, format_validation_error, make_unknown_name_error
from models.batch import Task
from models.contract import Forecaster
from models.hub import WeightsUnavailableError
from models.model import Model
from models.predictor import Predictor
from models.settings import BudgetName, Options, Overrides, Recipe

_SMOKE_OVERRIDES: Overrides = {
    "train.epochs": 2,
    "train.steps_per_epoch": 10,
    "train.validation_windows": 8,
    "train.validation_samples": 8,
}


@dataclass(frozen=True)
class Settings:
    """A model's validated options and training recipe."""

    config: Options
    recipe: Recipe

    def to_flat_dict(self) -> dict[str, Any]:
        """Return every setting as a JSON value, under its `model.` or `train.` key."""
        groups = {"model": self.config, "train": self.recipe}
        return {
            f"{group}.{key}": value
            for group, options in groups.items()
            for key, value in options.model_dump(mode="json").items()
        }


def list_setting_keys(model_class: type[Model]) -> list[str]:
    """Return the `model.` and `train.` keys that `model_class` accepts."""
    groups: dict[str, type[Options]] = {"model": model_class.Config, "train": Recipe}
    return [f"{group}.{key}" for group, options in groups.items() for key in options.model_fields]


def resolve_settings(model_class: type[Model], overrides: Overrides) -> Settings:
    """Apply `overrides` to the reference settings of `model_class`.

    Raises:
        UserError: A key is unknown, or a value is invalid.
    """
    values: dict[str, dict[str, Any]] = {"model": {}, "train": model_class.recipe.model_dump()}
    valid_keys = list_setting_keys(model_class)
    for key, value in overrides.items():
        if key not in valid_keys:
            raise make_unknown_name_error(f"{model_class.__name__} setting", key, valid_keys)
        group, _, name = key.partition(".")
        values[group][name] = value
    try:
        return Settings(model_class.Config(**values["model"]), Recipe(**values["train"]))
    except ValidationError as error:
        details = format_validation_error(error)
        raise UserError(f"Invalid setting for {model_class.__name__}: {details}") from error


@contextmanager
def _translate_weights_errors() -> Iterator[None]:
    try:
        yield
    except WeightsUnavailableError as error:
        raise UserError(str(error)) from error


def make_default_settings(
    model_class: type[Model],
    task: Task,
    budget: BudgetName,
    overrides: Overrides | None = None,
) -> Settings:
    """Return a model's default settings, with the revision of any pretrained weights pinned.

    Args:
        model_class: The model.
        task: The shape of the problem, on which defaults may depend.
        budget: Selects the model's size.
        overrides: Settings that replace the defaults.

    Raises:
        UserError: An override is invalid, or the pretrained weights are unavailable.
    """
    values = dict(model_class.defaults(task, budget))
    if budget == "smoke":
        values |= {**_SMOKE_OVERRIDES, **model_class.sizes.get("smoke", {})}
    settings = resolve_settings(model_class, {**values, **(overrides or {})})
    with _translate_weights_errors():
        return replace(settings, config=model_class.pin_config(settings.config))


def instantiate_model[M: Model](model_class: type[M], config: Options, task: Task) -> M:
    """Construct a model on the CPU.

    Raises:
        UserError: Its pretrained weights are unavailable.
    """
    with _translate_weights_errors():
        return model_class(config, task)


def build_model[M: Model](
    model_class: type[M], config: Options, task: Task, seed: int, device: str = "cpu"
) -> M:
    """Construct a model on `device`. `seed` also determines the random draws of its training."""
    torch.manual_seed(seed)
    model = instantiate_model(model_class, config, task)
    assert isinstance(model, Forecaster | Predictor)
    model.to(device)
    return model
