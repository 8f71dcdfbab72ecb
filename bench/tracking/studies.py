"""Optuna studies, in a local SQLite file. A trial is added in one step, after it has ended."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import optuna
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.pool import NullPool

from bench.result_schema.details import TrialResult
from bench.suites.cell import Search
from bench.tracking import sqlite_files
from bench.tracking.errors import StoreError, format_root_cause, is_disk_full
from bench.tracking.location import make_sqlite_uri
from bench.tracking.store import Store
from bench.training.search import make_frozen_trial

_FORMAT_VERSION = 1
# Optuna raises RuntimeError for a schema of another version.
_STORAGE_ERRORS = (SQLAlchemyError, sqlite3.Error, StorageInternalError, OSError, RuntimeError)


def _make_study_name(search: Search) -> str:
    """The name includes the format version, so that studies of another format are never read."""
    task = f"{search.model.name} {search.dataset.name} h{search.task.horizon}"
    return f"{task} {search.key} v{_FORMAT_VERSION}"


def _open_storage(database: Path) -> RDBStorage:
    # Without a connection pool, the file is closed after each operation.
    engine_options = {"connect_args": {"timeout": 60}, "poolclass": NullPool}
    return RDBStorage(make_sqlite_uri(database), engine_options)


class StudyStorage:
    """The studies of `store`. Every method raises `StoreError` if studies.db fails."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.location.directory / "studies.db"

    @cached_property
    def _storage(self) -> RDBStorage:
        sqlite_files.recover_database(self._database, "studies")
        sqlite_files.create_database(self._database, _open_storage)
        return _open_storage(self._database)

    @contextmanager
    def _lock_storage(self) -> Iterator[RDBStorage]:
        with self._store.lock_for_writing():
            try:
                yield self._storage
            except _STORAGE_ERRORS as error:
                remedy = (
                    "Free disk space and run the command again."
                    if is_disk_full(error)
                    else "If the file is damaged, move it away. Unfinished searches then start "
                    "again, and finished cells are kept."
                )
                raise StoreError(
                    f"Cannot use {self._database}: {format_root_cause(error)}. {remedy}"
                ) from error

    @contextmanager
    def _open_study(self, search: Search) -> Iterator[optuna.Study]:
        name = _make_study_name(search)
        with self._lock_storage() as storage:
            yield optuna.create_study(storage=storage, study_name=name, load_if_exists=True)

    def list_trials(self, search: Search) -> list[TrialResult]:
        """Return the stored trials of `search`, in order."""
        with self._open_study(search) as study:
            return [TrialResult.model_validate_json(t.user_attrs["record"]) for t in study.trials]

    def add_trial(self, search: Search, trial: TrialResult) -> None:
        """Append `trial` to the study of `search`."""
        with self._open_study(search) as study:
            study.add_trial(make_frozen_trial(trial, search.space))

    def delete_study(self, search: Search) -> None:
        """Delete the study of `search`, if it exists."""
        with self._lock_storage() as storage, suppress(KeyError):
            optuna.delete_study(study_name=_make_study_name(search), storage=storage)
