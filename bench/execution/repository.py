"""The scheduler's interface to stored results."""

from collections.abc import Sequence
from typing import Protocol

from bench.result_schema.cell_result import CellResult, FitResult
from bench.result_schema.details import TrialResult
from bench.result_schema.row import ResultRow
from bench.suites.cell import Cell, Search


class RunRepository(Protocol):
    """Stores finished trials and cells, and coordinates commands that share a store."""

    def claim_search(
        self, search: Search, cells: Sequence[Cell]
    ) -> tuple[list[Cell], list[TrialResult]] | None:
        """Lock `search` for this command.

        Returns:
            Those of `cells` that are unfinished, and the stored trials. None if another command
            holds the lock.
        """

    def find_stored_fit(self, cell: Cell) -> FitResult | None:
        """Return the fit of a finished cell that differs from `cell` only in its scoring."""

    def add_trial(self, search: Search, trial: TrialResult) -> None:
        """Store a trial that has ended."""

    def add_cell_result(self, cell: Cell, result: CellResult, /) -> None:
        """Store a cell that has finished or failed."""

    def release_search(self, search: Search) -> None:
        """Release the lock that `claim_search` took."""


class InMemoryRunRepository:
    """Collects the result rows of one command, and has no earlier results."""

    def __init__(self) -> None:
        self.rows: list[ResultRow] = []

    def claim_search(
        self, search: Search, cells: Sequence[Cell]
    ) -> tuple[list[Cell], list[TrialResult]]:
        return list(cells), []

    def find_stored_fit(self, cell: Cell) -> None:
        return None

    def add_trial(self, search: Search, trial: TrialResult) -> None:
        pass

    def add_cell_result(self, cell: Cell, result: CellResult) -> None:
        self.rows.append(result.row)

    def release_search(self, search: Search) -> None:
        pass
