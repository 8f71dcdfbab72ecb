"""Reading a suite's result table and details from the store, and logging reports and imports."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bench.result_schema.cell_result import DETAILS_FILE, CellResult
from bench.result_schema.details import CellDetails
from bench.result_schema.row import ResultRow, parse_row
from bench.result_schema.table import make_result_table, table_to_rows
from bench.text_format import format_count
from bench.tracking import records, row_selection
from bench.tracking.errors import MissingArtifactsError, StoreError, StoreUnavailableError
from bench.tracking.store import Store

PLAN_FILE = "plan.json"
_IMPORTED_SUFFIX = "-imported"

_logger = logging.getLogger(__name__)


class SuiteResults:
    """The stored results of one suite, including any that were pending.

    Args:
        store: The open store.
        suite: The suite's name.

    Attributes:
        table: Each cell's latest run, and a `missing` row for each cell of the last plan that
            has no run.

    Raises:
        UserError: The suite has not run, or the store is unreachable.
    """

    def __init__(self, store: Store, suite: str) -> None:
        store.flush_pending_results(required_suite=suite)
        self._store, self._experiment = store, store.get_experiment(suite)
        runs, tags = store.list_cell_runs(self._experiment), self._experiment.tags
        rows = row_selection.select_latest_rows(runs, tags)
        run_ids = {row.run_id for row in rows}
        self._runs = [run for run in runs if run.info.run_id in run_ids]
        # Imported rows have no plan, and keep the `superseded` values of their file.
        if any(records.IMPORTED_TAG not in run.data.tags for run in runs) or not runs:
            rows = row_selection.merge_planned_rows(rows, self._read_planned_rows(bool(runs)))
            rows = row_selection.mark_superseded_rows(rows, tags)
        self.table = make_result_table(replace(row, suite=suite) for row in rows)

    def _read_planned_rows(self, is_expected: bool) -> list[ResultRow]:
        artifact_uri = self._experiment.artifact_location
        if content := self._store.download_artifacts(artifact_uri, PLAN_FILE).get(PLAN_FILE):
            return [parse_row(values) for values in json.loads(content)["rows"]]
        if is_expected:
            _logger.warning(
                "The suite's plan and artifacts are not at %s, so cells that have not run are "
                "not listed. %s",
                artifact_uri,
                self._store.describe_artifact_recovery(),
            )
        return []

    def load_details(self) -> dict[str, CellDetails]:
        """Return the details by cell id, and log a warning if those of any run are missing."""
        details, errors = {}, []
        for run in self._runs:
            try:
                for content in self._store.download_run_artifacts(run, DETAILS_FILE).values():
                    details[run.data.tags["cell_id"]] = CellDetails.model_validate_json(content)
            except MissingArtifactsError as error:
                errors.append(error)
        if errors:
            run_count = format_count(len(errors), "run")
            _logger.warning("Forecasts and significance tests omit %s. %s", run_count, errors[0])
        return details

    def log_report(self, page: Path) -> None:
        """Store a report as a run, in place of the previous one. A read-only store is skipped.

        Args:
            page: The report's HTML file. The results.csv beside it is stored too.
        """
        store, experiment = self._store, self._experiment
        if store.is_read_only:
            return
        files = {path.name: path.read_bytes() for path in (page, page.with_name("results.csv"))}
        try:
            with store.lock_for_writing():
                old_runs = store.search_runs([experiment], f"tags.`{records.KIND_TAG}` = 'report'")
                store.write_run(experiment, records.RunRecord("report", "report", artifacts=files))
                for run in old_runs:
                    store.discard_run(run)
        except StoreError as error:
            # Whether a remote store is read-only for this user is known only after a write.
            if not store.location.is_remote or isinstance(error, StoreUnavailableError):
                raise
            _logger.warning("The report is not logged as a run. %s", error)


def import_results(
    store: Store, table: pd.DataFrame, details: Mapping[str, CellDetails]
) -> list[str]:
    """Load a result table into separate experiments, whose runs `run` never reuses.

    Args:
        store: The open store.
        table: The result table. Missing rows and rows imported before are omitted.
        details: The details by cell id.

    Returns:
        The experiments' names, `NAME-imported` for each suite in the table.
    """
    names = []
    for suite, suite_table in table[table["status"] != "missing"].groupby("suite"):
        names.append(f"{suite or 'results'}{_IMPORTED_SUFFIX}")
        with store.lock_for_writing():
            experiment = store.get_or_create_experiment(names[-1])
            runs = store.list_cell_runs(experiment)
            imported_ids = {run.data.tags.get(records.IMPORTED_TAG) for run in runs}
            for row in table_to_rows(suite_table):
                source_id = row.run_id or " ".join(row_selection.get_cell_key(row))
                if source_id in imported_ids:
                    continue
                result = CellResult(row)
                if row.cell_id in details:
                    result.files[DETAILS_FILE] = details[row.cell_id].model_dump_json().encode()
                record = records.make_cell_record(result, {records.IMPORTED_TAG: source_id})
                store.write_run(experiment, record)
    return names
