"""Run a plan: tracked in the store, or untracked for the regression gate."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import pandas as pd

from bench.errors import UserError
from bench.execution.cluster_pool import ClusterWorkerPool
from bench.execution.local_pool import LocalWorkerPool
from bench.execution.repository import InMemoryRunRepository
from bench.execution.runtime import describe_hardware
from bench.execution.scheduler import ProgressCallback, Scheduler
from bench.execution.worker_pool import WorkerPool
from bench.result_schema.table import make_result_table
from bench.suites.cell import Cell
from bench.suites.planner import Plan, make_plan
from bench.suites.request import Request


@dataclass(frozen=True)
class ExecutionOptions:
    """Where cells run. None selects a default that suits the machine.

    Attributes:
        jobs: The number of cells that run at once.
        threads: PyTorch threads per cell.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        scheduler: A Dask scheduler's address.
    """

    jobs: int | None = None
    threads: int | None = None
    device: str = "auto"
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for option, count in (("--jobs", self.jobs), ("--threads", self.threads)):
            if count is not None and count < 1:
                raise UserError(f"{option} must be at least 1, got {count}.")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise UserError(f"--device must be auto, cpu, cuda or cuda:N, got '{self.device}'.")

    @contextmanager
    def open_worker_pool(self, plan: Plan) -> Iterator[WorkerPool]:
        """Yield a pool sized for `plan`, and close it afterwards.

        Raises:
            UserError: The plan is empty, or the device or scheduler is unavailable.
        """
        if not plan.cells and not plan.skipped:
            raise UserError(f"Nothing to run: no dataset of {plan.suite.name} is available.")
        # A concurrent job would distort what a cost-only suite measures.
        jobs = 1 if plan.suite.costs_only else self.jobs
        pool: WorkerPool
        if self.scheduler:
            pool = ClusterWorkerPool(self.scheduler, jobs, self.threads, self.device)
        else:
            pool = LocalWorkerPool(len(plan.cells), jobs, self.threads, self.device)
        with closing(pool):
            yield pool


def plan_run(request: Request, options: ExecutionOptions) -> Plan:
    """Plan `request`. In a cost-only suite, each cell's identity includes the machine.

    Raises:
        UserError: The request or the options are invalid.
    """
    plan = make_plan(request)
    if not plan.suite.costs_only or not plan.cells:
        return plan
    if options.scheduler:
        machine = repr(replace(options, jobs=1))
    else:
        with options.open_worker_pool(plan) as pool:
            machine = f"{pool.runtime} {describe_hardware(pool.runtime.get_torch_device())}"
    return replace(plan, cells=[replace(cell, machine=machine) for cell in plan.cells])


def run_tracked(
    plan: Plan,
    options: ExecutionOptions,
    on_start: Callable[[list[Cell]], None] = lambda pending_cells: None,
    on_progress: ProgressCallback = lambda event: None,
) -> pd.DataFrame:
    """Run the cells that the store lacks.

    Args:
        plan: The cells that are requested.
        options: Where they run.
        on_start: Receives the cells that are not finished yet.
        on_progress: Is called after each trial and cell.

    Returns:
        The result table of the whole suite, including cells of earlier commands.

    Raises:
        UserError: The workers or the store are unavailable.
    """
    with options.open_worker_pool(plan) as pool:
        from bench.tracking.location import StoreLocation

        if (database := StoreLocation.resolve().database) and not database.exists():
            pool.start_workers()  # every cell will run, so start up while the store is created
        from bench.tracking.results import SuiteResults
        from bench.tracking.run_repository import StoreRunRepository
        from bench.tracking.store import Store

        store = Store()
        repository = StoreRunRepository(store, plan)
        pending_cells = repository.record_plan()
        on_start(pending_cells)
        Scheduler(pending_cells, pool, repository).run_cells(on_progress)
    return SuiteResults(store, plan.suite.name).table


def run_untracked(
    plan: Plan, options: ExecutionOptions, on_progress: ProgressCallback = lambda event: None
) -> pd.DataFrame:
    """Run every cell of `plan` without reading or writing a store, and return the result table."""
    repository = InMemoryRunRepository()
    with options.open_worker_pool(plan) as pool:
        Scheduler(plan.cells, pool, repository).run_cells(on_progress)
    results = {row.cell_id: row for row in repository.rows}
    return make_result_table(
        replace(results.get(row.cell_id, row), suite=row.suite, command=row.command)
        for row in plan.make_rows()
    )


def select_planned_rows(plan: Plan, table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a suite's result `table` that `plan` requested."""
    cell_ids = {cell.id for cell in plan.cells} | {cell.id for cell, _ in plan.skipped}
    is_planned = table["cell_id"].isin(cell_ids) | (table["status"] == "missing")
    return table[is_planned].reset_index(drop=True)
