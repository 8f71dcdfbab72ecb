"""Resolve a model's name to its class: built in, in a user's file, or in an installed package."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from bench.errors import UserError, make_unknown_name_error
from models.hub import configure_hub_environment
from models.registry import REGISTRY
from models.settings import Ablation, Choice, Float, Options, Recipe

if TYPE_CHECKING:
    from models.model import Model

ENTRY_POINT_GROUP = "decobench.models"
USER_MODULE_PREFIX = "decobench_user_"


@dataclass(frozen=True)
class ModelRef:
    """A serializable reference from which any process can load a model's class."""

    name: str
    location: str  # `module:Class` or `/path/to/file.py:Class`
    code: bytes | None = None  # the content of the user's file, which workers cannot read
    model_class: type | None = None  # a class passed in from Python

    def load_class(self) -> type["Model"]:
        """Import and return the model's class.

        Raises:
            UserError: The import fails, or the class does not follow the model contract.
        """
        from models.contract import Forecaster
        from models.predictor import Predictor

        module_location, _, class_name = self.location.rpartition(":")
        model_class = self.model_class
        if model_class is None:
            members = vars(_import_module(module_location, self.code))
            if class_name not in members:
                classes = [name for name, value in members.items() if isinstance(value, type)]
                raise make_unknown_name_error(f"class in {module_location}:", class_name, classes)
            model_class = members[class_name]
        if not (isinstance(model_class, type) and issubclass(model_class, Forecaster | Predictor)):
            raise UserError(
                f"{self.location} must subclass bench.PointForecaster, bench.Forecaster or "
                "bench.Predictor. Wrap a plain nn.Module in a PointForecaster: build it in "
                "__init__(self, config, task), from task.lookback, task.horizon and task.channels, "
                "and call it in forward."
            )
        _validate_declarations(model_class)
        return model_class


def _validate_declarations(model_class: type["Model"]) -> None:
    config, space, studies = model_class.Config, model_class.search_space, model_class.ablations
    requirements = {
        "Config must subclass bench.Options": isinstance(config, type)
        and issubclass(config, Options),
        "recipe must be a bench.Recipe": isinstance(model_class.recipe, Recipe),
        "search_space must map each key to a bench.Float or a bench.Choice": (
            isinstance(space, Mapping)
            and all(isinstance(domain, Float | Choice) for domain in space.values())
        ),
        "ablations must be a tuple of bench.Ablation (a tuple of one needs a comma)": (
            isinstance(studies, Sequence) and all(isinstance(study, Ablation) for study in studies)
        ),
    }
    for requirement, is_satisfied in requirements.items():
        if not is_satisfied:
            raise UserError(f"{model_class.__name__}.{requirement}.")


@cache
def _import_module(location: str, code: bytes | None) -> ModuleType:
    """Import the module named `location`, or execute `code` as the file at that path."""
    try:
        if code is None:
            return importlib.import_module(location)
        name = USER_MODULE_PREFIX + hashlib.sha256(code).hexdigest()[:16]
        spec = importlib.util.spec_from_file_location(name, location)
        assert spec is not None
        # Dataclasses and pydantic look up a class's module by name.
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        exec(compile(code, location, "exec"), vars(module))
        return module
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line_numbers = [frame.lineno for frame in frames if frame.filename == location]
        origin = f"{location}, line {line_numbers[-1]}" if line_numbers else location
        hint = ""
        if isinstance(error, ImportError) and (error.name or "").partition(".")[0] == "models":
            hint = " The import name `models` is DecoBench's own; rename your package."
        elif isinstance(error, ImportError) and code is not None:
            hint = " A model's file can import installed packages only."
        raise UserError(f"Cannot load {origin}: {type(error).__name__}: {error}.{hint}") from error


def list_installed_models() -> dict[str, str]:
    """Return the `module:Class` of each model that an installed package declares, by name."""
    return {
        entry_point.name: f"{entry_point.module}:{entry_point.attr}"
        for entry_point in entry_points(group=ENTRY_POINT_GROUP)
        if entry_point.name not in REGISTRY
    }


def list_default_models() -> list[str]:
    """Return the names of the models that a suite without a `models` list runs."""
    built_in = [name for name, entry in REGISTRY.items() if not entry.extra]
    return [*built_in, *list_installed_models()]


def resolve_model(name: str | type) -> ModelRef:
    """Find a model without importing it.

    Args:
        name: A registered name, `file.py:Class`, or the class itself.

    Returns:
        A reference to the model.

    Raises:
        UserError: The name is unknown, its file is unreadable, or its extra is not installed.
    """
    configure_hub_environment()  # before the model's module can import the hub's client
    if isinstance(name, type):
        return ModelRef(name.__name__, f"{name.__module__}:{name.__name__}", model_class=name)
    if ".py:" in name or name.endswith(".py"):
        file_name, _, class_name = name.rpartition(":")
        if not file_name.endswith(".py"):
            raise UserError(f"A model file needs a class name, as in {name}:MyModel.")
        path = Path(file_name).expanduser().resolve()
        try:
            return ModelRef(class_name, f"{path}:{class_name}", path.read_bytes())
        except OSError as error:
            raise UserError(f"Cannot read the model file {file_name}: {error.strerror}.") from error
    if entry := REGISTRY.get(name.lower()):
        if entry.extra and importlib.util.find_spec(entry.extra) is None:
            raise UserError(f'{name} needs an extra: in a clone, pip install ".[{entry.extra}]"')
        return ModelRef(name.lower(), entry.location)
    installed = list_installed_models()
    if name not in installed:
        raise make_unknown_name_error("model", name, [*REGISTRY, *installed])
    return ModelRef(name, installed[name])


def require_covariate_support(model: ModelRef) -> None:
    """Check that `model` can use covariates.

    Raises:
        UserError: It cannot. The message lists the models that can.
    """
    if not model.load_class().supports_covariates:
        names = list_default_models()
        supported = [name for name in names if resolve_model(name).load_class().supports_covariates]
        raise UserError(
            f"{model.name} cannot use covariates. Omit --covariates, or choose a model that "
            f"can: {', '.join(supported)}."
        )
