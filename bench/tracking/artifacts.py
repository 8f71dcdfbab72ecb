"""Artifact storage: on the local disk, in a shared database, or through MLflow."""

import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from mlflow.entities import Experiment
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

from bench.atomic_write import PARTIAL_FILE_PREFIX, write_atomically
from bench.errors import UserError
from bench.tracking.artifact_table import ArtifactTable
from bench.tracking.location import StoreLocation

ARTIFACT_ROOT_TAG = "decobench.artifact_root"
_RUN_SUBDIRECTORY = "artifacts"  # MLflow's layout is <experiment>/<run id>/artifacts


def _write_files(directory: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        write_atomically(directory / name, content)


def _read_files(directory: Path, names: Collection[str] = ()) -> dict[str, bytes]:
    try:
        paths = [directory / name for name in names] or sorted(directory.iterdir())
    except FileNotFoundError:
        return {}
    return {
        path.name: path.read_bytes()
        for path in paths
        if path.is_file() and not path.name.startswith(PARTIAL_FILE_PREFIX)
    }


class ArtifactStorage:
    """Reads and writes the files of an MLflow artifact URI.

    Args:
        location: The store.
        table: The artifact table, if the store is a shared database.
    """

    def __init__(self, location: StoreLocation, table: ArtifactTable | None) -> None:
        self._location, self._table = location, table

    def _find_local_directory(self, artifact_uri: str) -> Path | None:
        """Map a local URI to its directory, in the store's present location if that has it."""
        if not is_local_uri(artifact_uri, is_tracking_or_registry_uri=False):
            return None
        directory = Path(local_file_uri_to_path(artifact_uri))
        is_run_directory = directory.name == _RUN_SUBDIRECTORY
        experiment_directory = directory.parent.parent if is_run_directory else directory
        recorded_root, root = experiment_directory.parent, self._location.artifact_directory
        if recorded_root.name == root.name and (root / experiment_directory.name).is_dir():
            return root / directory.relative_to(recorded_root)
        return directory

    def write_files(self, artifact_uri: str, files: Mapping[str, bytes]) -> None:
        """Add or replace `files`, which maps names to contents."""
        if not files:
            return
        directory = self._find_local_directory(artifact_uri)
        if directory is None:
            with tempfile.TemporaryDirectory() as staging_directory:
                for name, content in files.items():
                    Path(staging_directory, name).write_bytes(content)
                repository = get_artifact_repository(artifact_uri, self._location.uri)
                repository.log_artifacts(staging_directory)
        elif self._table is None:
            _write_files(directory, files)
        else:
            self._table.write_files(artifact_uri, files)
            # MLflow's UI reads this copy. Another machine's directory is not recreated here.
            is_local = directory.is_relative_to(self._location.artifact_directory)
            with suppress(UserError, OSError):
                if is_local or directory.parent.parent.is_dir():
                    _write_files(directory, files)

    def read_files(self, artifact_uri: str, names: Collection[str]) -> dict[str, bytes]:
        """Return those of `names` that exist, or every file if `names` is empty."""
        if directory := self._find_local_directory(artifact_uri):
            shared_files = self._table.read_files(artifact_uri, names) if self._table else {}
            return shared_files or _read_files(directory, names)
        repository = get_artifact_repository(artifact_uri, self._location.uri)
        stored_names = [file.path for file in repository.list_artifacts() if not file.is_dir]
        with tempfile.TemporaryDirectory() as staging_directory:
            return {
                name: Path(repository.download_artifacts(name, staging_directory)).read_bytes()
                for name in stored_names
                if name in names or not names
            }

    def delete_shared_files(self, artifact_uri: str) -> None:
        """Free a discarded run's space in a shared database, which `mlflow gc` does not do."""
        if self._table and (directory := self._find_local_directory(artifact_uri)):
            # Without this, `share_local_files` would upload the local copy again.
            if directory.is_relative_to(self._location.artifact_directory):
                shutil.rmtree(directory, ignore_errors=True)
            self._table.delete_files(artifact_uri)

    def share_local_files(self, experiments: Iterable[Experiment]) -> None:
        """Copy to a shared database the artifacts that DecoBench 0.1 left on this machine."""
        if self._table is None:
            return
        self._table.create_table()
        directories = {}
        for experiment in experiments:
            uri = experiment.artifact_location
            if directory := self._find_local_directory(uri):
                directories[uri] = directory
                for path in directory.glob(f"*/{_RUN_SUBDIRECTORY}"):
                    directories[f"{uri}/{path.relative_to(directory).as_posix()}"] = path
        for uri in self._table.select_absent_uris(directories):
            if files := _read_files(directories[uri]):
                self._table.write_files(uri, files)

    def update_moved_uris(self, experiments: Iterable[Experiment]) -> None:
        """Rewrite the absolute artifact URIs of a moved or copied SQLite store, for MLflow's UI."""
        database, root = self._location.database, self._location.artifact_directory
        if database is None:
            return
        for experiment in experiments:
            old_root_uri = experiment.tags.get(ARTIFACT_ROOT_TAG, root.as_uri())
            directory = self._find_local_directory(experiment.artifact_location)
            if old_root_uri == root.as_uri() or directory is None:
                continue
            # If only the database was moved, its artifacts stay in use where they are.
            if directory.is_relative_to(root) or not directory.is_dir():
                _replace_artifact_root(database, experiment, old_root_uri, root.as_uri())


def _replace_artifact_root(
    database: Path, experiment: Experiment, old_uri: str, new_uri: str
) -> None:
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            connection.execute(
                f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE experiment_id = ?",
                (old_uri, new_uri, experiment.experiment_id),
            )
        connection.execute(
            "UPDATE experiment_tags SET value = ? WHERE key = ? AND experiment_id = ?",
            (new_uri, ARTIFACT_ROOT_TAG, experiment.experiment_id),
        )
