"""The MLflow store.

A run is written after its work is done, under a lock, and receives its final status last. A run
without a final status that is found under that lock was therefore interrupted, and is discarded.
"""

import hashlib
import socket
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList

from bench.errors import UserError, make_unknown_name_error
from bench.tracking import records, sqlite_files
from bench.tracking.artifact_table import ArtifactTable
from bench.tracking.artifacts import ARTIFACT_ROOT_TAG, ArtifactStorage
from bench.tracking.errors import (
    MissingArtifactsError,
    StoreError,
    StoreUnavailableError,
    translate_store_errors,
)
from bench.tracking.location import StoreLocation, make_sqlite_uri
from bench.tracking.pending import PendingResults, read_pending_result
from bench.tracking.records import FORMAT_TAG, FORMAT_VERSION, KIND_TAG, SEARCH_TAG, RunRecord

COMPLETE_RUN_FILTER = "attributes.status != 'RUNNING' and attributes.status != 'KILLED'"
_WRITER_TAG = "decobench.writer"
_PARENT_TAG = "mlflow.parentRunId"
_EXPERIMENT_PAGE_SIZE = 1000
_RUN_PAGE_SIZE = 5000


def _fetch_all_pages[T](fetch_page: Callable[..., PagedList[T]]) -> list[T]:
    page = fetch_page()
    items = list(page)
    while page.token:
        page = fetch_page(page_token=page.token)
        items += page
    return items


class Store:
    """An open store. Every method raises `StoreError` if the store fails or is unreachable.

    Opening a writable store also discards interrupted runs and stores pending results.

    Args:
        uri: The tracking URI. See `StoreLocation.resolve` for the default.
        create: Whether the caller adds runs. If False, the store must exist and may be read-only.

    Raises:
        UserError: The store cannot be opened.
    """

    def __init__(self, uri: str | None = None, create: bool = True) -> None:
        self.location = location = StoreLocation.resolve(uri)
        self.pending_results = PendingResults(location.pending_directory)
        self._rejected_results: dict[Path, UserError] = {}
        # The lock of a remote store covers only the commands that share this directory.
        writer = f"{socket.gethostname()}:{location.directory}" if location.is_remote else "local"
        self._writer_id = hashlib.sha256(writer.encode()).hexdigest()[:12]

        # Drivers and schema migrations raise exceptions of many types.
        with translate_store_errors(location, "open", (Exception,)), ExitStack() as stack:
            if not create:
                self._require_database()
            self._lock = FileLock(location.lock_directory / "write.lock")
            self.is_read_only = not location.is_writable()
            if self.is_read_only and create:
                raise StoreError(
                    f"Cannot add runs: {location.directory} is read-only. Copy it to a writable "
                    "directory, or set MLFLOW_TRACKING_URI to another store."
                )
            if not self.is_read_only:
                with self._fall_back_to_read_only(unless=create):
                    stack.enter_context(self._lock)
            self._connect(create)
            if not self.is_read_only:
                with self._fall_back_to_read_only(unless=create):
                    self._repair_store()

    @contextmanager
    def _fall_back_to_read_only(self, unless: bool) -> Iterator[None]:
        """Let a reader continue on a full disk, or without write permission on a server."""
        try:
            with translate_store_errors(self.location, "open"):
                yield
        except StoreError as error:
            if unless or isinstance(error, StoreUnavailableError):
                raise
            self.is_read_only = True

    def _require_database(self) -> None:
        database = self.location.database
        if database and not sqlite_files.has_content(database):
            raise UserError(f"There are no runs in {database.parent} yet. Try: run --suite quick")

    def _connect(self, create: bool) -> None:
        location, uri, table = self.location, self.location.uri, None
        if location.database and not self.is_read_only:
            sqlite_files.recover_database(location.database, "experiments")
            if create:
                sqlite_files.create_database(location.database, self._create_schema)
            self._require_database()
        elif location.database and sqlite_files.has_hot_journal(location.database):
            self._recovery_directory = tempfile.TemporaryDirectory()
            copy = sqlite_files.copy_database(
                location.database, Path(self._recovery_directory.name)
            )
            sqlite_files.recover_database(copy, "experiments")
            uri = make_sqlite_uri(copy)
        elif location.is_shared_database:
            table = ArtifactTable(uri)  # fails at once in an outage, where MLflow retries for 100 s
        self.client = MlflowClient(uri)
        self.artifacts = ArtifactStorage(location, table)

    def _create_schema(self, database: Path) -> None:
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        artifact_root = self.location.artifact_directory.as_uri()
        SqlAlchemyStore(make_sqlite_uri(database), artifact_root).engine.dispose()

    def _repair_store(self) -> None:
        experiments = self.list_experiments()
        self.artifacts.update_moved_uris(experiments)
        self.artifacts.share_local_files(experiments)
        interrupted_filter = (
            f"tags.`{_WRITER_TAG}` = '{self._writer_id}' and tags.`{KIND_TAG}` != 'trial' "
            "and attributes.status != 'FINISHED' and attributes.status != 'FAILED'"
        )
        for run in self.search_runs(experiments, interrupted_filter):
            self.discard_run(run)
        self.flush_pending_results()

    @contextmanager
    def lock_for_writing(self) -> Iterator[None]:
        """Hold the reentrant write lock, and translate the errors raised while it is held."""
        with translate_store_errors(self.location, "write to"), self._lock:
            yield

    def list_experiments(self) -> list[Experiment]:
        """Return DecoBench's experiments, one for each suite, newest first."""
        fetch_page = partial(
            self.client.search_experiments,
            filter_string=f"tags.`{FORMAT_TAG}` != ''",
            max_results=_EXPERIMENT_PAGE_SIZE,
        )
        with translate_store_errors(self.location, "read"):
            return _fetch_all_pages(fetch_page)

    def get_experiment(self, suite: str) -> Experiment:
        """Return the experiment of `suite`.

        Raises:
            UserError: The suite has not run in this store.
        """
        with translate_store_errors(self.location, "read"):
            experiment = self.client.get_experiment_by_name(suite)
        if experiment is None or experiment.lifecycle_stage != "active":
            suites = [other.name for other in self.list_experiments()]
            error = make_unknown_name_error("suite", suite, suites)
            raise UserError(f"{error} These are the suites that have run.")
        return experiment

    def get_or_create_experiment(self, suite: str) -> Experiment:
        """Return the experiment of `suite`, creating it if it is absent or deleted."""
        client = self.client
        with self.lock_for_writing():
            experiment = client.get_experiment_by_name(suite)
            if experiment is not None and experiment.lifecycle_stage != "active":
                # A deleted experiment keeps its name, and can be renamed only while it is active.
                deleted_name = f"{suite} (deleted {records.get_time_ms()})"
                client.restore_experiment(experiment.experiment_id)
                client.rename_experiment(experiment.experiment_id, deleted_name)
                client.delete_experiment(experiment.experiment_id)
            elif experiment is not None:
                if FORMAT_TAG not in experiment.tags:
                    client.set_experiment_tag(experiment.experiment_id, FORMAT_TAG, FORMAT_VERSION)
                return experiment
            tags = {
                FORMAT_TAG: str(FORMAT_VERSION),
                "mlflow.experimentKind": "custom_model_development",
            }
            artifact_uri = None
            if not self.location.is_server:
                tags[ARTIFACT_ROOT_TAG] = self.location.artifact_directory.as_uri()
                artifact_uri = f"{tags[ARTIFACT_ROOT_TAG]}/{uuid.uuid4().hex[:8]}"
            return client.get_experiment(client.create_experiment(suite, artifact_uri, tags))

    def search_runs(self, experiments: list[Experiment], filter_string: str) -> list[Run]:
        """Return every active run of `experiments` that matches MLflow's `filter_string`."""
        experiment_ids = [experiment.experiment_id for experiment in experiments]
        fetch_page = partial(
            self.client.search_runs, experiment_ids, filter_string, max_results=_RUN_PAGE_SIZE
        )
        with translate_store_errors(self.location, "read"):
            return _fetch_all_pages(fetch_page) if experiment_ids else []

    def list_cell_runs(self, experiment: Experiment) -> list[Run]:
        """Return the completely written cell runs of `experiment`."""
        filter_string = f"tags.`{KIND_TAG}` = 'cell' and {COMPLETE_RUN_FILTER}"
        return self.search_runs([experiment], filter_string)

    def get_run(self, run_id: str) -> Run:
        """Return the run with the id `run_id`.

        Raises:
            UserError: The store answered that there is no such run.
        """
        with translate_store_errors(self.location, "read"):
            try:
                return self.client.get_run(run_id)
            except MlflowException as error:
                # A server rejects a malformed id as an invalid parameter.
                if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                    raise
        raise UserError(
            f"There is no run '{run_id}' in {self.location.display_uri}. "
            "`results` lists the run ids."
        )

    def read_curves(self, run: Run) -> dict[str, list[float]]:
        """Return a run's training and validation losses by epoch, in this order."""
        curves = {}
        with translate_store_errors(self.location, "read"):
            for key in records.CURVE_METRICS:
                points = self.client.get_metric_history(run.info.run_id, key)
                curves[key] = [point.value for point in sorted(points, key=lambda p: p.step)]
        return curves

    def download_artifacts(self, artifact_uri: str, *names: str) -> dict[str, bytes]:
        """Return the contents of those of `names` that exist, or of all files without `names`."""
        with translate_store_errors(self.location, "read"):
            return self.artifacts.read_files(artifact_uri, names)

    def download_run_artifacts(self, run: Run, *names: str) -> dict[str, bytes]:
        """Return a run's checkpoint or details, or all its files without `names`.

        Raises:
            MissingArtifactsError: The run logged these files, but they cannot be found.
        """
        files = self.download_artifacts(run.info.artifact_uri, *names)
        if not files and records.has_checkpoint(run):
            raise MissingArtifactsError(
                f"The artifacts of run {run.info.run_id} are not at {run.info.artifact_uri}. "
                + self.describe_artifact_recovery()
            )
        return files

    def describe_artifact_recovery(self) -> str:
        """Return the sentence that tells the user how to make missing artifacts available."""
        if self.location.is_shared_database:
            return "To share them, run `results` on the machine that wrote them."
        if self.location.is_server:
            return "They were deleted, or written to the disk of another machine."
        return f"Restore {self.location.artifact_directory} from the original store."

    def write_run(self, experiment: Experiment, record: RunRecord, parent_id: str = "") -> None:
        """Write `record` and its children as new runs of `experiment`."""
        end_time = record.end_time_ms
        start_time = end_time - round(1000 * record.duration_seconds)
        tags = {
            KIND_TAG: record.run_type,
            FORMAT_TAG: str(FORMAT_VERSION),
            _WRITER_TAG: self._writer_id,
            **({_PARENT_TAG: parent_id} if parent_id else {}),
            **record.tags,
        }
        params = [Param(key, value) for key, value in record.params.items()]
        metrics = [
            Metric(key, float(value), end_time, step)
            for key, values in record.metrics.items()
            for step, value in enumerate(values)
        ]
        with self.lock_for_writing():
            run = self.client.create_run(experiment.experiment_id, start_time, tags, record.name)
            try:
                self.client.log_batch(run.info.run_id, metrics, params)
                self.artifacts.write_files(run.info.artifact_uri, record.artifacts)
                for child in record.children:
                    self.write_run(experiment, child, run.info.run_id)
                status = "FAILED" if record.is_failed else "FINISHED"
                self.client.set_terminated(run.info.run_id, status, end_time)
            except KeyboardInterrupt:
                with suppress(StoreError):  # the next command discards it otherwise
                    self.discard_run(run)
                raise

    def write_cell_run(self, experiment: Experiment, record: RunRecord) -> None:
        """Write a cell's run in place of earlier attempts, unless the cell is already finished.

        Repeating the call after a failure at any step creates no duplicate.
        """
        with self.lock_for_writing():
            search_filter = f"tags.`{SEARCH_TAG}` = '{record.tags[SEARCH_TAG]}'"
            is_stored, stored_trial_count = False, 0
            for run in self.search_runs([experiment], search_filter):
                tags, is_complete = run.data.tags, run.info.status in ("FINISHED", "FAILED")
                if tags["cell_id"] != record.tags["cell_id"]:
                    if is_complete and tags["status"] != "skipped":
                        stored_trial_count = max(stored_trial_count, int(tags["trials"]))
                elif records.is_finished(run):
                    is_stored = True
                elif is_complete or tags[_WRITER_TAG] == self._writer_id:
                    self.discard_run(run)
            # The trials are children of only the first cell that uses their search.
            if stored_trial_count >= int(record.tags["trials"]):
                record = replace(record, children=[])
            if not is_stored:
                self.write_run(experiment, record)

    def discard_run(self, run: Run) -> None:
        """Move a run and its children to MLflow's deleted runs."""
        with self.lock_for_writing():
            experiment = self.client.get_experiment(run.info.experiment_id)
            children = self.search_runs([experiment], f"tags.`{_PARENT_TAG}` = '{run.info.run_id}'")
            for member in (*children, run):
                if run.info.status == "RUNNING":
                    self.client.set_terminated(member.info.run_id, "KILLED")
                self.client.delete_run(member.info.run_id)
            self.artifacts.delete_shared_files(run.info.artifact_uri)

    def flush_pending_results(self, required_suite: str | None = None) -> None:
        """Store the pending results of every suite, oldest first, and delete their files.

        A result that the store rejects stays pending and does not block the others.

        Args:
            required_suite: A suite whose results must not remain pending.

        Raises:
            StoreUnavailableError: The store is unreachable.
            UserError: A result of `required_suite` was rejected.
        """
        if self.is_read_only or not self.pending_results.list_files():
            return
        with self.lock_for_writing():
            paths = set(self.pending_results.list_files()) - set(self._rejected_results)
            for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns):
                try:
                    suite, record = read_pending_result(path)
                    self.write_cell_run(self.get_or_create_experiment(suite), record)
                except StoreUnavailableError:
                    raise
                except UserError as error:
                    self._rejected_results[path] = error
                else:
                    path.unlink()
        for path in self.pending_results.list_files(required_suite) if required_suite else []:
            if path in self._rejected_results:
                raise self._rejected_results[path]
