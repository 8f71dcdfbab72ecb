"""The `list` command."""

from typing import Literal

from bench.cli.terminal import print_table
from bench.data.catalogue import CATALOGUE, SYNTHETIC_SHAPES
from bench.data.leaderboards.definitions import BENCHMARK_NAMES, list_tasks
from bench.model_loading.resolver import list_installed_models
from bench.suites.schema import BUILTIN_SUITES, load_suite
from models.registry import REGISTRY


def _print_models() -> None:
    rows = [
        (name, entry.summary + " (optional; runs only when named)" * bool(entry.extra))
        for name, entry in REGISTRY.items()
    ]
    rows += [(name, f"Installed: {target}") for name, target in list_installed_models().items()]
    print_table(("model", "description"), rows)


def _print_datasets() -> None:
    rows = [
        (name, f"{entry.rows:,} x {entry.channels}", entry.frequency, entry.credit)
        for name, entry in CATALOGUE.items()
    ]
    rows += [
        (name, f"{length:,} x {channels}", "h", "Generated: trend, cycles and Gaussian noise")
        for name, (length, channels) in SYNTHETIC_SHAPES.items()
    ]
    print_table(("dataset", "rows x channels", "step", "source"), rows)


def _print_tasks() -> None:
    rows = [
        (benchmark, name, task.horizon, task.period)
        for benchmark in BENCHMARK_NAMES
        for name, task in list_tasks(benchmark).items()
    ]
    print_table(("suite", "task", "horizon", "period"), rows)


def _print_suites() -> None:
    rows = [(name, load_suite(name).description) for name in BUILTIN_SUITES]
    print_table(("suite", "description"), rows)


def list_items(category: Literal["models", "datasets", "tasks", "suites"], /) -> None:
    """List the models, the datasets, the public leaderboards' tasks or the built-in suites.

    Args:
        category: The items to list.
    """
    printers = {
        "models": _print_models,
        "datasets": _print_datasets,
        "tasks": _print_tasks,
        "suites": _print_suites,
    }
    printers[category]()
