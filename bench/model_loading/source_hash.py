"""Hashes of the code that produces a score. A stored result is reused only if they match."""

import ast
import hashlib
import inspect
import io
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType

import cloudpickle

from bench.model_loading.import_graph import (
    find_distribution_versions,
    find_module_files,
    is_tracked_module,
    list_imported_modules,
)
from bench.model_loading.resolver import USER_MODULE_PREFIX, ModelRef

_PROJECT_ROOT = Path(__file__).parents[2]
# The harness code between a dataset and a score.
_HARNESS_FILES = (
    "bench/data/dataset.py",
    "bench/data/feature_encoding.py",
    "bench/data/scaler.py",
    "bench/data/time_features.py",
    "bench/data/window_loader.py",
    "bench/evaluation/flops.py",
    "bench/evaluation/forecast_stream.py",
    "bench/evaluation/leaderboard_metrics.py",
    "bench/evaluation/memory.py",
    "bench/evaluation/metrics.py",
    "bench/evaluation/quantiles.py",
    "bench/evaluation/sample_scores.py",
    "bench/evaluation/scoring.py",
    "bench/protocol.py",
    "bench/training/initial_design.py",
    "bench/training/loop.py",
    "bench/training/optimizer.py",
    "bench/training/sampling.py",
    "bench/training/schedule.py",
    "bench/training/search.py",
    "models/history.py",
    "models/panel.py",
)


def compute_digest(*values: object) -> str:
    """Return a 24-digit hexadecimal hash of JSON-serializable `values`."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


class _DocstringRemover(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, node: ast.Pass) -> None:
        return None  # a docstring can replace `pass` as a body


@cache
def compute_code_hash(source: bytes) -> str:
    """Hash Python `source`, ignoring its comments, docstrings and formatting.

    Content that does not parse, such as an extension module, is hashed as bytes.
    """
    try:
        return compute_digest(ast.unparse(_DocstringRemover().visit(ast.parse(source))))
    except SyntaxError:
        return hashlib.sha256(source).hexdigest()


@cache
def compute_file_hash(relative_path: str) -> str:
    """Return the code hash of one of DecoBench's files, by its path from the project root."""
    return compute_code_hash((_PROJECT_ROOT / relative_path).read_bytes())


def _pickle_class(model_class: type) -> tuple[bytes, set[str]]:
    """Serialize a class that has no source file, and list the modules that it refers to."""
    buffer, module_names = io.BytesIO(), set()

    class RecordingPickler(cloudpickle.Pickler):
        def persistent_id(self, value: object) -> None:
            if isinstance(value, ModuleType):
                module_names.add(value.__name__)
            elif isinstance(value, type | FunctionType):
                module_names.add(value.__module__ or "builtins")

    RecordingPickler(buffer).dump(model_class)
    return buffer.getvalue(), module_names


def _hash_captured_values(model_class: type) -> str:
    """Hash the plain values in a class's attributes, and those that its methods refer to.

    A factory function or a script can build different models from one source file.
    """
    values = {name: value for name, value in vars(model_class).items() if name[:2] != "__"}
    for method in filter(inspect.isfunction, vars(model_class).values()):
        variables = inspect.getclosurevars(method)
        values |= {**variables.globals, **variables.nonlocals}
    serialized = {}
    for name, value in values.items():
        with suppress(TypeError, ValueError):
            serialized[name] = json.dumps(value)
    return compute_digest(serialized)


def compute_source_hash(
    model: ModelRef, read_file: Callable[[Path], bytes] = Path.read_bytes
) -> str:
    """Hash a model's code, every module that it imports transitively, and the harness.

    A library installed from a package index contributes its version instead of its source.

    Args:
        model: The model to hash.
        read_file: Returns the content of a source file.

    Returns:
        A digest that does not depend on file locations, comments, docstrings or formatting.
    """
    hashes = {compute_code_hash(read_file(_PROJECT_ROOT / path)) for path in _HARNESS_FILES}
    pending: set[str] = set()

    def add_source(source: bytes, package: str = "") -> None:
        hashes.add(compute_code_hash(source))
        pending.update(list_imported_modules(source, package))

    model_class = model.load_class()
    if model.code is not None:
        add_source(model.code)
    for base in model_class.__mro__:
        module_name = base.__module__
        if module_name.startswith(USER_MODULE_PREFIX):
            continue
        if module_name != "__main__" and not is_tracked_module(module_name):
            continue
        if module_name == "__main__" or "<locals>" in base.__qualname__:
            hashes.add(_hash_captured_values(base))
        if module_name != "__main__" and find_module_files(module_name):
            pending.add(module_name)
            continue
        try:
            add_source(read_file(Path(inspect.getfile(base))))
        except (OSError, TypeError):  # a class defined in a notebook has no file
            pickled, module_names = _pickle_class(base)
            hashes.add(hashlib.sha256(pickled).hexdigest())
            pending.update(module_names)

    model_package = model_class.__module__.partition(".")[0]
    visited_modules: set[str] = set()
    visited_files: set[Path] = set()
    while pending := pending - visited_modules:
        visited_modules.add(module_name := pending.pop())
        top_level = module_name.partition(".")[0]
        if not is_tracked_module(module_name):
            continue
        if top_level != model_package and (versions := find_distribution_versions(top_level)):
            hashes.update(versions)
            continue
        for path, package in find_module_files(module_name).items():
            if path not in visited_files:
                visited_files.add(path)
                add_source(read_file(path), package)
    return compute_digest(sorted(hashes))
