"""The schema of a suite's YAML file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from bench.data.files.options import ReadOptions
from bench.data.leaderboards.definitions import BenchmarkName
from bench.errors import UserError, format_validation_error, make_unknown_name_error
from bench.result_schema.row import DEFAULT_VARIANT
from models.settings import BudgetName, Options

BUILTIN_SUITES = {
    path.stem: path for path in sorted((Path(__file__).parent / "builtin").glob("*.yaml"))
}


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | range) else [value]


def _expand_name(value: Any) -> Any:
    return {"name": value} if isinstance(value, str | type) else value


_AsList = BeforeValidator(_wrap_in_list)
_Deduplicated = AfterValidator(lambda values: tuple(dict.fromkeys(values)))
Horizons = Annotated[tuple[PositiveInt, ...], _AsList, _Deduplicated]
Seeds = Annotated[tuple[Annotated[int, Field(ge=0, lt=2**32)], ...], _AsList, _Deduplicated]
Fraction = Annotated[float, Field(gt=0, lt=1)]


class ModelEntry(Options):
    """A model of a suite, optionally as a named variant with fixed settings."""

    name: str | type  # a registered name, `file.py:Class`, or from Python the class itself
    variant: str = Field(DEFAULT_VARIANT, min_length=1)
    set: dict[str, Any] = {}
    set_by_dataset: dict[str, dict[str, Any]] = {}  # by dataset name; overrides `set`


class DatasetEntry(ReadOptions):
    """A catalogue or generated dataset by `name`, or the user's table at `path`."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    name: str = ""
    path: Any = None  # from Python, also a DataFrame
    fallback: str = ""  # used, under its own name, if the dataset is unavailable
    split: tuple[Fraction, Fraction, Fraction] | None = None
    lookback: PositiveInt | None = None
    horizons: Horizons = ()

    @model_validator(mode="after")
    def _validate_fields(self) -> Self:
        if not self.name and self.path is None:
            raise ValueError("a dataset needs a name or a path")
        if self.path is None and self.read_options != ReadOptions():
            raise ValueError("options for reading a file need a path")
        if self.split and abs(sum(self.split) - 1) > 1e-6:
            raise ValueError(
                "the training, validation and test fractions of `split` must add up to 1"
            )
        return self

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.model_fields})


class Suite(Options):
    """A suite. An empty field takes its value from the protocol, the budget or the study."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format: Literal[1] = 1
    name: str = Field(min_length=1, max_length=200)
    description: str = ""
    benchmark: BenchmarkName | None = None  # `datasets` then names its tasks; by default, all
    models: Annotated[
        tuple[Annotated[ModelEntry, BeforeValidator(_expand_name)], ...], _AsList
    ] = ()
    datasets: Annotated[
        tuple[Annotated[DatasetEntry, BeforeValidator(_expand_name)], ...], _AsList
    ] = ()
    horizons: Horizons = ()
    lookback: Annotated[int, Field(ge=2)] | None = None
    seeds: Seeds = ()
    budget: BudgetName = "standard"
    trials: NonNegativeInt | None = None
    stride: PositiveInt | None = None
    set: dict[str, Any] = {}
    ablations: Annotated[tuple[str, ...], _AsList] = ()  # names of studies, or `all`
    calibrated: bool = False
    costs_only: bool = False


def validate_suite(fields: dict[str, Any], source: str) -> Suite:
    """Build a suite from `fields`, or raise a `UserError` whose message starts with `source`."""
    try:
        return Suite(**fields)
    except ValidationError as error:
        raise UserError(f"{source}: {format_validation_error(error)}.") from error


def _resolve_relative_paths(suite: Suite, directory: Path) -> Suite:
    """Resolve the suite's model and data paths against the `directory` of its file."""
    models = tuple(
        entry.model_copy(update={"name": str(directory / Path(entry.name).expanduser())})
        if isinstance(entry.name, str) and ".py:" in entry.name
        else entry
        for entry in suite.models
    )
    datasets = tuple(
        entry.model_copy(update={"path": directory / Path(str(entry.path)).expanduser()})
        if entry.path is not None
        else entry
        for entry in suite.datasets
    )
    return suite.model_copy(update={"models": models, "datasets": datasets})


def is_suite_file(name: str) -> bool:
    """Return whether `name` has a YAML file's extension."""
    return Path(name).suffix.lower() in (".yaml", ".yml")


def load_suite(name: str) -> Suite:
    """Load a built-in suite by name, or a YAML file by path.

    Raises:
        UserError: The name is unknown, or the file is unreadable or invalid.
    """
    if name not in BUILTIN_SUITES and not is_suite_file(name):
        unknown_name_error = make_unknown_name_error("suite", name, BUILTIN_SUITES)
        raise UserError(f"{unknown_name_error} A suite of your own is a .yaml file.")
    path = BUILTIN_SUITES.get(name) or Path(name)
    try:
        fields = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read the suite {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(fields, dict):
        raise UserError(f"{path} must contain keys such as `models:`, `datasets:` and `horizons:`.")
    fields = {"name": path.stem} | {str(key): value for key, value in fields.items()}
    return _resolve_relative_paths(validate_suite(fields, str(path)), path.parent)
