"""Schedule many cells: each search's trials in sequence, then the cells that use its best trial."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bench.errors import UserError
from bench.execution import jobs
from bench.execution.repository import RunRepository
from bench.execution.worker_pool import WorkerPool
from bench.result_schema.cell_result import CellResult, FitResult
from bench.result_schema.details import TrialResult
from bench.suites.cell import Cell, Search

_POLL_SECONDS = 0.5
# The time estimate starts as if this much effort had taken one core-second per unit.
_PRIOR_EFFORT = 30.0
_WORKER_CRASH_ERRORS = ("TerminatedWorkerError", "KilledWorker")  # from loky and Dask


@dataclass(frozen=True)
class ProgressEvent:
    """The end of a trial or a cell, with the remaining cell count and time estimate."""

    cell: Cell
    result: TrialResult | CellResult
    cells_left: int
    seconds_left: float


type ProgressCallback = Callable[[ProgressEvent], None]


@dataclass(eq=False)
class _SearchGroup:
    """The state of one search and of the cells that depend on it."""

    search: Search
    pending_cells: list[Cell] = field(default_factory=list)
    trials: list[TrialResult] = field(default_factory=list)
    best_fit: FitResult | None = None  # of the trials that this command ran
    is_claimed: bool = False
    has_running_trial: bool = False
    running_cell_count: int = 0
    attempted_trials: set[int] = field(default_factory=set)

    @property
    def remaining_trial_count(self) -> int:
        required_count = max((cell.trials for cell in self.pending_cells), default=0)
        return max(required_count - len(self.trials), 0)

    @property
    def remaining_effort(self) -> float:
        efforts = [cell.effort for cell in self.pending_cells]
        return sum(efforts) + self.remaining_trial_count * efforts[0] if efforts else 0


class _RunningJob(NamedTuple):
    group: _SearchGroup
    cell: Cell
    is_trial: bool


def _get_failure_reason(future: Future) -> str:
    """Return why a job ended without a result, or "" if it has one."""
    try:
        error = future.exception()
    except CancelledError as cancellation:
        error = cancellation
    if isinstance(error, CancelledError):
        # The job did not fail, so neither the trial nor the cell is stored as failed.
        raise UserError(
            "The Dask scheduler cancelled a job: it has stopped or restarted. Finished cells and "
            "trials are stored; run the command again."
        ) from error
    if error is None:
        return ""
    reason = jobs.format_failure_reason(error)
    if type(error).__name__ in _WORKER_CRASH_ERRORS:
        return f"the worker process was killed, possibly out of memory ({reason})"
    return reason


class Scheduler:
    """Runs `cells` on `pool`, and stores each trial and cell in `repository` as it ends."""

    def __init__(self, cells: Sequence[Cell], pool: WorkerPool, repository: RunRepository) -> None:
        groups: dict[str, _SearchGroup] = {}
        for cell in cells:
            groups.setdefault(cell.search.key, _SearchGroup(cell.search)).pending_cells.append(cell)
        self._groups, self._pool, self._repository = list(groups.values()), pool, repository
        self._running_jobs: dict[Future, _RunningJob] = {}

    def run_cells(self, on_progress: ProgressCallback) -> None:
        """Run until every cell has ended, calling `on_progress` after each trial and cell.

        Raises:
            UserError: The workers or the store are unreachable.
        """
        completed_effort = _PRIOR_EFFORT
        start_time = time.monotonic() - completed_effort / self._pool.get_capacity()
        try:
            while self._groups:
                self._submit_jobs()
                if not self._running_jobs:
                    # Another command has claimed the remaining searches.
                    time.sleep(_POLL_SECONDS if self._groups else 0)
                    continue
                wait(self._running_jobs, _POLL_SECONDS, FIRST_COMPLETED)
                # Successful jobs first, so that a lost scheduler discards no result.
                ended = [future for future in self._running_jobs if future.done()]
                for future in sorted(ended, key=Future.cancelled):
                    job = self._running_jobs.pop(future)
                    collect = self._collect_trial if job.is_trial else self._collect_cell
                    result = collect(job, future)
                    completed_effort += job.cell.effort
                    cell_count, effort = self._measure_remaining_work()
                    seconds = (time.monotonic() - start_time) / completed_effort * effort
                    on_progress(ProgressEvent(job.cell, result, cell_count, seconds))
        finally:
            for group in self._groups:
                if group.is_claimed:
                    self._repository.release_search(group.search)

    def _measure_remaining_work(self) -> tuple[int, float]:
        """Return the number of unfinished cells, and their effort including their trials."""
        running_cells = [job.cell for job in self._running_jobs.values() if not job.is_trial]
        cell_count = sum(len(group.pending_cells) for group in self._groups) + len(running_cells)
        effort = sum(group.remaining_effort for group in self._groups)
        return cell_count, effort + sum(cell.effort for cell in running_cells)

    def _iter_claimed_groups(self) -> Iterator[_SearchGroup]:
        for group in list(self._groups):
            if not group.is_claimed and (
                claim := self._repository.claim_search(group.search, group.pending_cells)
            ):
                group.is_claimed, (group.pending_cells, group.trials) = True, claim
                self._release_if_finished(group)
            if group.is_claimed:
                yield group

    def _submit_jobs(self) -> None:
        capacity, groups = self._pool.get_capacity(), self._iter_claimed_groups()
        while len(self._running_jobs) < capacity and (group := next(groups, None)):
            if group.remaining_trial_count and not group.has_running_trial:
                future = self._pool.submit(jobs.run_trial, group.search, list(group.trials))
                self._running_jobs[future] = _RunningJob(group, group.pending_cells[0], True)
                group.has_running_trial = True
            while (
                len(self._running_jobs) < capacity
                and group.pending_cells
                and not group.remaining_trial_count
            ):
                cell = group.pending_cells.pop(0)
                fit = self._repository.find_stored_fit(cell) or group.best_fit
                future = self._pool.submit(jobs.run_cell, cell, group.trials[: cell.trials], fit)
                self._running_jobs[future] = _RunningJob(group, cell, False)
                group.running_cell_count += 1

    def _collect_trial(self, job: _RunningJob, future: Future) -> TrialResult:
        group, reason = job.group, _get_failure_reason(future)
        number = len(group.trials)
        if reason:
            trial, fit = TrialResult(number=number, state="failed", params={}, reason=reason), None
        else:
            trial, fit = future.result()
        group.best_fit = fit or group.best_fit
        # A stored trial is final, so one whose worker was lost is retried once.
        if not reason or number in group.attempted_trials:
            self._repository.add_trial(group.search, trial)
            group.trials.append(trial)
        group.attempted_trials.add(number)
        group.has_running_trial = False
        return trial

    def _collect_cell(self, job: _RunningJob, future: Future) -> CellResult:
        if reason := _get_failure_reason(future):
            result = CellResult(replace(job.cell.make_row(), status="failed", reason=reason))
        else:
            result = future.result()
        self._repository.add_cell_result(job.cell, result)
        job.group.running_cell_count -= 1
        self._release_if_finished(job.group)
        return result

    def _release_if_finished(self, group: _SearchGroup) -> None:
        if not group.pending_cells and not group.running_cell_count:
            self._groups.remove(group)
            self._repository.release_search(group.search)
