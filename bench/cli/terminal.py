"""Terminal output. Results go to standard output, and progress to standard error."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

_REDIRECTED_WIDTH = 200


class PipeAwareConsole(Console):
    """A console that leaves a closed pipe to `main`, which selects the exit status."""

    def on_broken_pipe(self) -> None:
        """Raise `BrokenPipeError`. Rich's default exits with status 1."""
        raise BrokenPipeError


def _make_console(stderr: bool) -> Console:
    """Create a console without markup, since printed names come from the user's files."""
    console = PipeAwareConsole(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _REDIRECTED_WIDTH
    return console


stdout_console = _make_console(stderr=False)
stderr_console = _make_console(stderr=True)


def print_table(header: Iterable[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print a table to standard output.

    Args:
        header: The column names.
        rows: One value per column for each row.
        title: A line to print above the table, if not empty.
    """
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column_name in header:
        table.add_column(column_name, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    if title:
        stdout_console.print(f"\n{title}", style="bold")
    stdout_console.print(table)
