"""The scheduler's view of the store: finished cells, stored trials and locks on searches."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from filelock import BaseFileLock, FileLock, Timeout
from mlflow.entities import Run

from bench.errors import UserError
from bench.result_schema.cell_result import DETAILS_FILE, CellResult, FitResult, TrainingHistory
from bench.result_schema.details import CellDetails, TrialResult
from bench.result_schema.row import CALIBRATED_VARIANT, ResultRow
from bench.suites.cell import Cell, Search
from bench.suites.planner import Plan
from bench.tracking import records, row_selection
from bench.tracking.errors import (
    MissingArtifactsError,
    StoreUnavailableError,
    translate_store_errors,
)
from bench.tracking.model_versions import make_version_tags
from bench.tracking.results import PLAN_FILE
from bench.tracking.store import COMPLETE_RUN_FILTER, Store
from bench.tracking.studies import StudyStorage
from bench.training import checkpoint
from bench.training.search import get_best_trial

# A failed request blocks the scheduler, so the next one waits this multiple of its duration.
_RETRY_DELAY_FACTOR = 10

_logger = logging.getLogger(__name__)


def _has_same_fit(stored_row: ResultRow, planned_row: ResultRow) -> bool:
    """Return whether a stored row of the same search has the training of `planned_row`."""
    return (
        (stored_row.seed, stored_row.trials, stored_row.overrides)
        == (planned_row.seed, planned_row.trials, planned_row.overrides)
        and stored_row.epoch_seconds is not None
        # The training time of a calibrated cell includes its calibration.
        and not stored_row.variant.endswith(CALIBRATED_VARIANT)
    )


class StoreRunRepository:
    """Implements the scheduler's `RunRepository` for one plan.

    While a remote store is unreachable, cells keep running and their results stay pending.

    Args:
        store: The open store.
        plan: The plan to run.
    """

    def __init__(self, store: Store, plan: Plan) -> None:
        self._store, self._plan = store, plan
        self._experiment = store.get_or_create_experiment(plan.suite.name)
        self._studies = StudyStorage(store)
        # These four hold search keys.
        self._search_locks: dict[str, BaseFileLock] = {}
        self._finished_runs: dict[str, list[Run]] = {}  # of every suite
        self._unclaimed_searches: set[str] = set()
        self._reusable_searches: set[str] = set()  # those with stored work for an unfinished cell
        self._outage: StoreUnavailableError | None = None
        self._retry_time = 0.0

    def record_plan(self) -> list[Cell]:
        """Store the plan and its skipped cells, and return the cells that are not finished."""
        store, plan, experiment = self._store, self._plan, self._experiment
        rows = plan.make_rows()
        document = {"format": records.FORMAT_VERSION, "rows": [row.to_dict() for row in rows]}
        with store.lock_for_writing():
            plan_file = {PLAN_FILE: json.dumps(document).encode()}
            store.artifacts.write_files(experiment.artifact_location, plan_file)
            stored_tags = store.get_experiment(experiment.name).tags
            version_tags = make_version_tags(rows, stored_tags)
            for tag, value in version_tags.items():
                store.client.set_experiment_tag(experiment.experiment_id, tag, value)

            runs = store.list_cell_runs(experiment)
            self._make_planned_runs_current(runs, stored_tags | version_tags)
            stored_ids = {r.data.tags.get("cell_id") for r in runs if r.info.status == "FINISHED"}
            for cell, reason in plan.skipped:
                if cell.id not in stored_ids:
                    result = CellResult(replace(cell.make_row(), status="skipped", reason=reason))
                    store.write_run(experiment, self._make_record(cell, result))

        finished_ids = {run.data.tags.get("cell_id") for run in runs if records.is_finished(run)}
        cells = [cell for cell in plan.cells if cell.id not in finished_ids]
        self._unclaimed_searches = {cell.search.key for cell in cells}
        if store.location.is_remote:
            self._reusable_searches = self._find_reusable_searches(cells)
        return cells

    def _make_planned_runs_current(self, runs: list[Run], tags: dict[str, str]) -> None:
        """Update the request time of each planned cell's run that a later request displaced."""
        rows = row_selection.select_latest_rows(runs, tags)
        rows = row_selection.mark_superseded_rows(rows, tags)
        displaced_ids = {cell.id for cell in self._plan.cells}
        displaced_ids |= {cell.id for cell, _ in self._plan.skipped}
        displaced_ids -= {row.cell_id for row in rows if not row.superseded}
        for run in runs:
            if run.info.status == "FINISHED" and run.data.tags.get("cell_id") in displaced_ids:
                request_time = records.get_time_ms()
                self._store.client.set_tag(run.info.run_id, records.REQUEST_TIME_TAG, request_time)

    def _find_reusable_searches(self, cells: list[Cell]) -> set[str]:
        """Find stored runs and fits of `cells` now, so that an outage does not retrain them."""
        planned_rows = [(cell.search.key, cell.make_row()) for cell in cells]
        experiments, stored_rows = self._store.list_experiments(), defaultdict(list)
        for data_hash in {row.data_hash for _, row in planned_rows}:
            for run in self._store.search_runs(experiments, f"tags.data_hash = '{data_hash}'"):
                key = run.data.tags.get(records.SEARCH_TAG)
                if key in self._unclaimed_searches and records.is_finished(run):
                    stored_rows[key].append(records.parse_run(run))
        return {
            key
            for key, row in planned_rows
            for stored_row in stored_rows[key]
            if stored_row.cell_id == row.cell_id or _has_same_fit(stored_row, row)
        }

    @contextmanager
    def _access_store(self, ignore_delay: bool = False) -> Iterator[None]:
        """Store the pending results first. During an outage, fail at once until the retry time."""
        start_time = time.monotonic()
        if self._outage and start_time < self._retry_time and not ignore_delay:
            raise self._outage.with_traceback(None)
        try:
            self._store.flush_pending_results()
            yield
        except StoreUnavailableError as error:
            if self._outage is None:
                uri = self._store.location.display_uri
                _logger.warning("The store %s is unreachable. Training continues.", uri)
            end_time = time.monotonic()
            self._outage = error
            self._retry_time = end_time + _RETRY_DELAY_FACTOR * (end_time - start_time)
            raise
        self._outage = None

    def claim_search(
        self, search: Search, cells: Sequence[Cell]
    ) -> tuple[list[Cell], list[TrialResult]] | None:
        """Lock a search, and copy those of its cells that another suite has finished.

        Returns:
            The unfinished cells and the stored trials. None means that the caller must try again
            later: another command holds the lock, or stored work is unreachable.

        Raises:
            StoreUnavailableError: Every remaining search needs the unreachable store.
        """
        has_other_work = self._search_locks or self._unclaimed_searches - self._reusable_searches
        if not self._lock_search(search):
            return None
        try:
            is_reusable = search.key in self._reusable_searches
            try:
                with self._access_store(ignore_delay=is_reusable and not has_other_work):
                    cells = self._reuse_finished_runs(search, cells)
            except StoreUnavailableError:
                if is_reusable and has_other_work:
                    self.release_search(search)
                    return None
                if is_reusable:
                    raise
            self._unclaimed_searches.discard(search.key)
            pending_results, suite = self._store.pending_results, self._plan.suite.name
            cells = [cell for cell in cells if not pending_results.has_result(suite, cell.id)]
            return cells, self._load_trials(search, cells)
        except BaseException:
            self.release_search(search)
            raise

    def _lock_search(self, search: Search) -> bool:
        location = self._store.location
        with translate_store_errors(location, "write to"), suppress(Timeout):
            lock = FileLock(location.lock_directory / f"{search.key}.lock")
            lock.acquire(blocking=False)
            self._search_locks[search.key] = lock
        return search.key in self._search_locks

    def _reuse_finished_runs(self, search: Search, cells: Sequence[Cell]) -> list[Cell]:
        """Copy other suites' runs of `cells`, and return the cells that remain unfinished."""
        search_filter = f"tags.`{records.SEARCH_TAG}` = '{search.key}' and {COMPLETE_RUN_FILTER}"
        runs = self._store.search_runs(self._store.list_experiments(), search_filter)
        runs = self._finished_runs[search.key] = list(filter(records.is_finished, runs))
        experiment_id, unfinished_cells = self._experiment.experiment_id, []
        for cell in cells:
            cell_runs = [run for run in runs if run.data.tags["cell_id"] == cell.id]
            is_stored = any(run.info.experiment_id == experiment_id for run in cell_runs)
            if not is_stored and not any(self._copy_run(run, cell) for run in cell_runs):
                unfinished_cells.append(cell)
        return unfinished_cells

    def _download_for_reuse(self, run: Run, *names: str) -> dict[str, bytes] | None:
        try:
            return self._store.download_run_artifacts(run, *names)
        except MissingArtifactsError as error:
            _logger.warning("A finished run cannot be reused. %s", error)
            self._finished_runs[run.data.tags[records.SEARCH_TAG]].remove(run)
            return None

    def _copy_run(self, run: Run, cell: Cell) -> bool:
        """Copy another suite's run of `cell`. Return False if its artifacts are missing."""
        files = self._download_for_reuse(run)
        if files is None:
            return False
        details = files.get(DETAILS_FILE)
        result = CellResult(
            row=replace(records.parse_run(run), study=cell.study),
            curves=self._store.read_curves(run),
            files=files,
            versions=records.get_library_versions(run),
            trials=CellDetails.model_validate_json(details).trials if details else [],
        )
        self._store.write_cell_run(self._experiment, self._make_record(cell, result))
        return True

    def _load_trials(self, search: Search, cells: list[Cell]) -> list[TrialResult]:
        if not any(cell.trials for cell in cells):
            return []
        trials = self._studies.list_trials(search)
        if len(trials) >= cells[0].trials and get_best_trial(trials) is None:
            # Every trial failed. The cause, such as insufficient memory, may have been fixed.
            self._studies.delete_study(search)
            return []
        return trials

    def find_stored_fit(self, cell: Cell) -> FitResult | None:
        """Return the fit of a finished cell that differs from `cell` only in its scoring."""
        planned_row = cell.make_row()
        for run in list(self._finished_runs.get(cell.search.key, [])):
            if _has_same_fit(records.parse_run(run), planned_row):
                # The search is claimed, so it cannot be deferred. Training gives the same fit.
                with suppress(StoreUnavailableError), self._access_store():
                    if fit := self._download_fit(run, cell):
                        return fit
        return None

    def _download_fit(self, run: Run, cell: Cell) -> FitResult | None:
        files = self._download_for_reuse(run, checkpoint.FILE_NAME)
        if not files:
            return None
        row = records.parse_run(run)
        train_curve, validation_curve = self._store.read_curves(run).values()
        return FitResult(
            settings=json.loads(row.settings),
            seed=cell.seed,
            machine=(row.hardware, row.threads or 0),
            weights=files[checkpoint.FILE_NAME],
            history=TrainingHistory(train_curve, validation_curve, [row.epoch_seconds or 0.0]),
            seconds=row.train_seconds or 0.0,
            memory_mb=row.train_memory_mb or 0.0,
            gpu_memory_mb=row.gpu_memory_mb,
        )

    def add_trial(self, search: Search, trial: TrialResult) -> None:
        """Append a trial to the search's study."""
        self._studies.add_trial(search, trial)

    def add_cell_result(self, cell: Cell, result: CellResult) -> None:
        """Store a cell's result, or leave it pending if a remote store is unreachable."""
        record = self._make_record(cell, result)
        if self._store.location.is_remote:
            # Written to disk first, so that Ctrl-C during a slow request loses nothing.
            try:
                self._store.pending_results.add_result(self._plan.suite.name, record)
            except UserError:
                pass  # the local disk is full, but the store may still accept the result
            else:
                with suppress(StoreUnavailableError), self._access_store():
                    pass
                return
        self._store.write_cell_run(self._experiment, record)

    def _make_record(self, cell: Cell, result: CellResult) -> records.RunRecord:
        result = replace(result, row=replace(result.row, command=self._plan.command))
        return records.make_cell_record(result, {records.SEARCH_TAG: cell.search.key})

    def release_search(self, search: Search) -> None:
        """Unlock a search."""
        self._finished_runs.pop(search.key, None)
        if lock := self._search_locks.pop(search.key, None):
            lock.release()
