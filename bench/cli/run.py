"""The `run` command."""

from bench.cli.exit_status import ExitStatus
from bench.cli.run_options import DEFAULT_RUN_OPTIONS, RunOptions, prepare_run
from bench.cli.terminal import print_table, stderr_console, stdout_console
from bench.errors import UserError


def run_suite(*, options: RunOptions = DEFAULT_RUN_OPTIONS) -> ExitStatus:
    """Search, train, score and track a suite's cells. Finished cells are reused."""
    plan, execution_options = prepare_run(options.make_request(), options.worker_options)
    if options.dry_run:
        return ExitStatus.SUCCESS

    from bench.api.benchmark import get_report_directory
    from bench.cli.progress import ProgressDisplay
    from bench.execution.runner import run_tracked, select_planned_rows
    from bench.reporting.leaderboard import build_leaderboards
    from bench.reporting.report import write_summary

    try:
        with ProgressDisplay(plan) as display:
            table = run_tracked(plan, execution_options, display.report_start, display.report_event)
    except KeyboardInterrupt:
        stderr_console.print(
            "Stopped. Finished cells and trials are stored; rerun the command to resume."
        )
        return ExitStatus.INTERRUPTED

    rows = select_planned_rows(plan, table)
    for leaderboard in build_leaderboards(rows[rows["status"] != "missing"]):
        print_table(leaderboard.table.columns, leaderboard.table.values.tolist(), leaderboard.title)
        for note in leaderboard.notes:
            stdout_console.print(note, soft_wrap=True)
    try:
        page_path = write_summary(table, get_report_directory(plan.suite.name))
    except UserError as error:  # the results are stored, so the run itself has not failed
        stderr_console.print(
            f"Note: the report was not written. {error}", style="yellow", soft_wrap=True
        )
    else:
        stdout_console.print(f"\nReport: {page_path}", soft_wrap=True)
    if failed_count := int((rows["status"] == "failed").sum()):
        stderr_console.print(
            f"{failed_count} of {len(plan.cells)} cells failed; `results` lists the reasons."
        )
        return ExitStatus.FAILURE
    return ExitStatus.SUCCESS
