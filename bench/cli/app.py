"""The commands. Each imports its heavy libraries when it runs, so that `--help` is fast."""

from collections.abc import Callable, Sequence
from functools import partial

from cyclopts import App, CycloptsError, Group

from bench.cli import check, forecast, list_items, results, run
from bench.cli.exit_status import ExitStatus
from bench.cli.parsing import DEFAULT_PARAMETER, attach_option_values, format_usage_error
from bench.cli.terminal import PipeAwareConsole
from bench.errors import UserError

COMMANDS: dict[str, Callable[..., ExitStatus | None]] = {
    "run": run.run_suite,
    "results": results.print_results,
    "report": results.generate_report,
    "check": check.check_baseline,
    "forecast": forecast.forecast_file,
    "export": forecast.export_run,
    "list": list_items.list_items,
    "ui": results.launch_ui,
    "import": results.import_csv,
    "conform": check.check_conformance,
}

app = App(
    name="python -m bench",
    help="DecoBench: benchmarks and forecasts for time series. Start with: run --suite quick",
    help_format="plaintext",
    version_flags=(),
    default_parameter=DEFAULT_PARAMETER,
    group_parameters=Group("Options", sort_key=0),
    console=PipeAwareConsole(),
)
for index, (name, function) in enumerate(COMMANDS.items()):
    app.command(function, name=name, sort_key=index)


def parse_command(tokens: Sequence[str]) -> Callable[[], ExitStatus | None]:
    """Parse a command line.

    Args:
        tokens: The command line, without the program's name.

    Returns:
        The command's function, bound to its arguments.

    Raises:
        UserError: The command, an option or a value is invalid.
    """
    if tokens and tokens[0] in COMMANDS:
        arguments = app[tokens[0]].assemble_argument_collection(default_parameter=DEFAULT_PARAMETER)
        tokens = attach_option_values(tokens, arguments)
    try:
        command, bound, _ = app.parse_args(tokens, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        raise UserError(format_usage_error(error)) from None
    return partial(command, *bound.args, **bound.kwargs)


def run_command(tokens: Sequence[str]) -> ExitStatus:
    """Run the command line `tokens`. Without a command, print the help page and fail."""
    status = parse_command(tokens)() or ExitStatus.SUCCESS
    return status if tokens else ExitStatus.ERROR
