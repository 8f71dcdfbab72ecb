"""Load the datasets that a suite names."""

from dataclasses import dataclass, replace
from pathlib import Path

from bench import protocol
from bench.data.builtin import load_builtin_dataset
from bench.data.catalogue import CATALOGUE, SYNTHETIC_SHAPES
from bench.data.dataset import Dataset, Split
from bench.data.download import DatasetUnavailableError
from bench.errors import UserError, make_unknown_name_error
from bench.suites.schema import DatasetEntry, Suite


@dataclass(frozen=True, eq=False)
class LoadedDataset:
    """A suite's dataset. If it is unavailable, `dataset` is None and `notes` gives the reason."""

    name: str
    dataset: Dataset | None
    lookback: int
    horizons: tuple[int, ...]
    notes: tuple[str, ...] = ()
    limits_context: bool = True  # whether `lookback` also binds models that could read more

    @property
    def content_key(self) -> tuple[str, Split] | None:
        return None if self.dataset is None else (self.dataset.digest, self.dataset.split)


def _resolve_builtin_name(name: str) -> str:
    names = {builtin.lower(): builtin for builtin in (*CATALOGUE, *SYNTHETIC_SHAPES)}
    if name.lower() not in names:
        error = make_unknown_name_error("dataset", name, names.values())
        raise UserError(f"{error} For a file, use --data.")
    return names[name.lower()]


def _load_entry(entry: DatasetEntry) -> tuple[str, Dataset | None, tuple[str, ...]]:
    """Return the dataset's name, the dataset if it is available, and notes for the user."""
    if entry.path is not None:
        from bench.data.files.reader import read_dataset

        source = Path(entry.path) if isinstance(entry.path, str) else entry.path
        result = read_dataset(source, entry.read_options, entry.name or None)
        name = result.dataset.name
        return name, result.dataset, tuple(f"{name}: {note}" for note in result.notes)
    name = _resolve_builtin_name(entry.name)
    try:
        return name, load_builtin_dataset(name), ()
    except DatasetUnavailableError as error:
        if not entry.fallback:
            return name, None, (str(error),)
        fallback = load_builtin_dataset(_resolve_builtin_name(entry.fallback))
        return fallback.name, fallback, (str(error), f"Using {fallback.name} instead of {name}.")


def load_suite_dataset(
    entry: DatasetEntry, suite: Suite, uses_protocol_horizons: bool
) -> LoadedDataset:
    """Load one dataset of a suite, and resolve its split, lookback and horizons.

    Args:
        entry: The dataset's entry in `suite`.
        suite: Supplies the default lookback and horizons.
        uses_protocol_horizons: Whether a catalogue dataset's own horizons replace the suite's.

    Raises:
        UserError: The name is unknown, or the user's file cannot be read.
    """
    name, dataset, notes = _load_entry(entry)
    if dataset is not None and entry.split:
        train_fraction, _, test_fraction = entry.split
        split = Split.from_spans(dataset.starts, dataset.lengths, train_fraction, test_fraction)
        dataset = replace(dataset, split=split)
    lookback, horizons = suite.lookback, suite.horizons
    if entry.path is None and name in CATALOGUE:
        lookback = lookback or CATALOGUE[name].lookback
        if uses_protocol_horizons or not horizons:
            horizons = CATALOGUE[name].horizons or horizons
    limits_context = entry.path is None or bool(entry.lookback or lookback)
    lookback = entry.lookback or lookback or protocol.DEFAULT_LOOKBACK
    return LoadedDataset(name, dataset, lookback, entry.horizons or horizons, notes, limits_context)
