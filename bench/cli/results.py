"""The commands that work on stored results: `results`, `report`, `import` and `ui`."""

import json
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from bench.cli.terminal import stderr_console, stdout_console

_RUNS_PAGE = "runs?workflowType=machine_learning"
_SUITE_OPTION = Parameter(help="A stored suite's name or YAML file.", metavar="NAME")


def print_results(
    *,
    suite: Annotated[str, _SUITE_OPTION],
    output_format: Annotated[Literal["csv", "json"], Parameter(name="--format")] = "csv",
) -> None:
    """Print one row for each cell of a suite.

    Args:
        output_format: The output format.
    """
    from bench.api.benchmark import results
    from bench.reporting.results_csv import format_results_csv
    from bench.result_schema.table import table_to_rows

    table = results(suite)
    sys.stdout.write(
        json.dumps([row.to_dict() for row in table_to_rows(table)], indent=1) + "\n"
        if output_format == "json"
        else format_results_csv(table)
    )


def generate_report(
    *,
    suite: Annotated[str | None, _SUITE_OPTION] = None,
    results: Path | None = None,
    out: Path | None = None,
) -> None:
    """Write a suite's report: a web page, Markdown, CSV and LaTeX tables.

    Args:
        results: A results CSV to report instead of a stored suite.
        out: The output directory. The default is reports/NAME.
    """
    from bench.api.benchmark import report

    stdout_console.print(f"Report: {report(suite, results=results, out=out)}", soft_wrap=True)


def import_csv(file: Path, /) -> None:
    """Load a results CSV into the store, marked as imported, to browse it with `ui`.

    Args:
        file: A results CSV.
    """
    from bench.reporting.results_csv import read_results_csv
    from bench.tracking.results import import_results
    from bench.tracking.store import Store

    table, details = read_results_csv(file)
    suites = import_results(Store(), table, details)
    stdout_console.print(
        f"Imported into: {', '.join(suites)}" if suites else f"{file} contains no results."
    )


def launch_ui(
    *,
    port: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=65535))] = 5000,
    browser: Annotated[bool, Parameter(negative="--no-browser")] = True,
) -> None:
    """Browse and compare runs in MLflow's web interface.

    Args:
        port: The port to listen on, at 127.0.0.1.
        browser: Open the page in a web browser.
    """
    from bench.tracking.store import Store
    from bench.tracking.ui import HOST, serve_ui

    store = Store()
    if store.location.uri.startswith("http"):
        stdout_console.print(
            f"The store is an MLflow server. Its web interface is at {store.location.display_uri}"
        )
        return
    url = f"http://{HOST}:{port}/"
    if latest_experiment := next(iter(store.list_experiments()), None):
        url += f"#/experiments/{latest_experiment.experiment_id}/{_RUNS_PAGE}"
    with suppress(KeyboardInterrupt), serve_ui(store.location, port) as server:
        stdout_console.print(f"MLflow is at {url}", soft_wrap=True)
        stderr_console.print("Press Ctrl-C to stop it.")
        if browser and stdout_console.is_terminal:
            webbrowser.open(url)
        server.wait()
