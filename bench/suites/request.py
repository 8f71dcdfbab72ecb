"""What the user asked to run: a suite or a table, and the options that modify it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bench.data.files.options import ReadOptions
from bench.errors import UserError
from bench.suites.schema import DatasetEntry, ModelEntry, Suite, load_suite, validate_suite

if TYPE_CHECKING:
    import pandas as pd

_FLAG_NAMES = {"ablations": "study"}
_SUITE_FIELDS = (
    "models", "datasets", "horizons", "lookback", "seeds", "budget", "trials", "stride",
    "ablations", "calibrated",
)  # fmt: skip


@dataclass(frozen=True)
class Request:
    """The options of `run`. None keeps the suite's value; `resolve_suite` validates the rest."""

    suite: str | Path | None = None
    data: "str | Path | pd.DataFrame | None" = None
    models: Sequence[str | type] | str | type | None = None
    datasets: Sequence[str] | str | None = None
    horizons: Sequence[int] | int | None = None
    lookback: int | None = None
    seeds: Sequence[int] | int | None = None
    budget: str | None = None
    trials: int | None = None
    stride: int | None = None
    ablations: Sequence[str] | str | None = None
    calibrated: bool | None = None
    set: Mapping[str, object] = field(default_factory=dict)
    file_options: ReadOptions = field(default_factory=ReadOptions)

    def _get_suite_overrides(self) -> dict[str, object]:
        return {name: value for name in _SUITE_FIELDS if (value := vars(self)[name]) is not None}

    def resolve_suite(self) -> Suite:
        """Load the suite and apply the options to it.

        Raises:
            UserError: The suite cannot be read, or an option is invalid or conflicts with another.
        """
        if self.suite is None and self.data is None:
            raise UserError("Nothing to run: pass --suite NAME (such as quick) or --data FILE.")
        if self.data is None and self.file_options != ReadOptions():
            raise UserError("Options for reading a file need --data FILE.")
        if self.data is not None and self.datasets is not None:
            raise UserError("Pass --data or --datasets, not both; a suite file can combine them.")
        name = Path(self.data).stem if isinstance(self.data, str | Path) else "data"
        base = Suite(name=name) if self.suite is None else load_suite(str(self.suite))
        overrides = self._get_suite_overrides()
        if self.data is not None:
            overrides["datasets"] = [DatasetEntry(path=self.data, **dict(self.file_options))]
        merged = dict(base) | overrides | {"set": {**base.set, **self.set}}
        suite = validate_suite(merged, "Invalid option")

        models, datasets = suite.models, suite.datasets
        if self.models is not None:
            models = tuple(match for entry in models for match in _match_models(base, entry))
        if self.datasets is not None:
            datasets = tuple(_match_dataset(base, entry) for entry in datasets)
        # An option also overrides what the suite file sets for a single dataset or model.
        empty_values = {"horizons": (), "lookback": None}
        cleared = {key: value for key, value in empty_values.items() if key in overrides}
        datasets = tuple(entry.model_copy(update=cleared) for entry in datasets)
        models = tuple(_remove_settings(entry, self.set) for entry in models)
        return suite.model_copy(update={"models": models, "datasets": datasets})

    def format_command(self) -> str:
        """Return the equivalent command line."""
        options = {"suite": self.suite, "data": self.data, **self._get_suite_overrides()}
        options |= self.file_options.model_dump(exclude_defaults=True)
        arguments = ["python", "-m", "bench", "run"]
        for name, value in options.items():
            flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
            if isinstance(value, bool):
                arguments += [flag] if value else ["--month-first"] * (name == "day_first")
            elif value is not None:
                arguments += [flag, _format_argument(value)]
        for key, value in self.set.items():
            arguments += ["--set", f"{key}={'null' if value is None else value}"]
        return shlex.join(arguments)


def _format_argument(value: object) -> str:
    if isinstance(value, list | tuple | range):
        return ",".join(map(_format_argument, value))
    if isinstance(value, str | int | Path):
        return str(value)
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def _remove_settings(entry: ModelEntry, removed: Mapping[str, object]) -> ModelEntry:
    def filter_settings(settings: dict[str, object]) -> dict[str, object]:
        return {key: value for key, value in settings.items() if key not in removed}

    by_dataset = {name: filter_settings(values) for name, values in entry.set_by_dataset.items()}
    return entry.model_copy(
        update={"set": filter_settings(entry.set), "set_by_dataset": by_dataset}
    )


def _match_models(suite: Suite, requested: ModelEntry) -> list[ModelEntry]:
    """Return the suite's entries for a requested model, which keep their settings and variants."""
    matches = [
        entry
        for entry in suite.models
        if requested.name in (entry.name, str(entry.name).rpartition(":")[2])
    ]
    return matches or [requested]


def _match_dataset(suite: Suite, requested: DatasetEntry) -> DatasetEntry:
    for entry in suite.datasets:
        if requested.name == (entry.name or Path(entry.path).stem):
            return entry
    return requested
