"""Lookup of the file that defines a stored run's model, in a project that may have moved."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from bench.errors import UserError
from bench.tracking.location import StoreLocation
from bench.training.checkpoint import CheckpointMetadata


def _generate_candidate_paths(recorded_path: str, project_directory: Path) -> Iterator[Path]:
    """Join each suffix of `recorded_path` to the project and its ancestors, nearest first."""
    parts = PureWindowsPath(recorded_path).parts[1:]  # splits at either separator
    directories = (project_directory, Path.cwd(), *project_directory.parents)
    for directory in directories:
        for start in range(len(parts)):
            yield directory.joinpath(*parts[start:])
    yield Path(recorded_path)


def find_model(metadata: CheckpointMetadata, location: StoreLocation) -> str:
    """Find a checkpoint's model without executing any file.

    Args:
        metadata: The checkpoint's metadata.
        location: The store that holds the checkpoint. Files inside it are never selected.

    Returns:
        The model's name, or `/path/to/file.py:Class` with the nearest file whose code is the
        code that was trained.

    Raises:
        UserError: No file has that code.
    """
    recorded_path, _, class_name = metadata.model.rpartition(":")
    if not recorded_path.endswith(".py"):
        return metadata.model
    project_directory, excluded_directory = (
        (location.directory.parent, location.directory)
        if location.has_dedicated_directory
        else (location.directory, location.artifact_directory)
    )
    changed_paths = []
    for path in _generate_candidate_paths(recorded_path, project_directory):
        with suppress(OSError):
            if path.is_file() and not path.resolve().is_relative_to(excluded_directory.resolve()):
                if metadata.has_source(path.read_bytes()):
                    return f"{path}:{class_name}"
                changed_paths.append(path)
    if changed_paths:
        raise UserError(
            f"{changed_paths[0]}:{class_name} has changed since it was trained. Restore the file, "
            "or run the model again."
        )
    raise UserError(
        f"Cannot find the run's model file {recorded_path} outside the store. Copy it to "
        f"{project_directory}, or pass model='path/to/file.py:{class_name}' to bench.load."
    )
