"""The `check` and `conform` commands: the regression gate and the model conformance checks."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from bench.cli.exit_status import ExitStatus
from bench.cli.run_options import DEFAULT_RUN_OPTIONS, RunOptions, prepare_run
from bench.cli.terminal import print_table, stdout_console


def check_baseline(
    *,
    baseline_path: Annotated[Path, Parameter(name="--baseline")],
    update: Annotated[bool, Parameter(show_default=False)] = False,
    output_directory: Annotated[Path | None, Parameter(name="--out")] = None,
    options: RunOptions = DEFAULT_RUN_OPTIONS,
) -> ExitStatus:
    """Rerun a suite and compare it with a baseline. Exit status 0: pass; 1: regression; 2: error.

    Args:
        baseline_path: The baseline's JSON file.
        update: Write the baseline instead of comparing with it.
        output_directory: The directory for gate.md and junit.xml. The default is reports/NAME.
    """
    request = options.make_request()

    from bench.api.benchmark import get_report_directory
    from bench.atomic_write import write_atomically
    from bench.cli.progress import ProgressDisplay
    from bench.execution.runner import run_untracked
    from bench.reporting import gate

    baseline = None if update else gate.read_baseline(baseline_path)
    plan, execution_options = prepare_run(request, options.worker_options)
    if options.dry_run:
        return ExitStatus.SUCCESS
    with ProgressDisplay(plan) as display:
        table = run_untracked(plan, execution_options, display.report_event)
    if baseline is None:
        gate.write_baseline(gate.make_baseline(table), baseline_path)
        stdout_console.print(f"Wrote {baseline_path}.", soft_wrap=True)
        return ExitStatus.SUCCESS

    verdict = gate.compare_with_baseline(table, baseline)
    output_directory = output_directory or get_report_directory(plan.suite.name)
    markdown_path = output_directory / "gate.md"
    for title, findings in (
        ("Timings (informational)", verdict.timings),
        ("Differences from the baseline", verdict.changes),
    ):
        if len(findings):
            print_table(findings.columns, findings.values.tolist(), title)
    write_atomically(markdown_path, verdict.render_markdown().encode())
    write_atomically(output_directory / "junit.xml", verdict.render_junit().encode())
    stdout_console.print(f"\n{verdict.summary} See {markdown_path}.", soft_wrap=True)
    return ExitStatus.SUCCESS if verdict.is_passing else ExitStatus.FAILURE


def check_conformance(model: str, /) -> ExitStatus:
    """Check a model against the plug-in contract. Exit status 1: a check failed.

    Args:
        model: A name from `list models`, or file.py:Class.
    """
    from bench.conformance import conform

    failures = conform(model)
    for check_name, failure in failures.items():
        line = f"FAIL  {check_name}: {failure}" if failure else f"ok    {check_name}"
        stdout_console.print(line, style="red" if failure else None, soft_wrap=True)
    return ExitStatus.FAILURE if any(failures.values()) else ExitStatus.SUCCESS
