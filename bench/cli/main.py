"""The entry point: run a command, and map exceptions to messages and exit statuses."""

import errno
import os
import signal
import sys
import traceback
from contextlib import suppress
from typing import TextIO

import bench
from bench.cli.exit_status import ExitStatus

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT)


def _format_disk_full_error(error: BaseException) -> str | None:
    """Return a message if `error` or one of its causes reports a full disk, else None."""
    # DuckDB and safetensors raise their own exception types, with the system's text but no errno.
    # `tempfile` reports only that it could not write to any candidate directory.
    reasons = (*map(os.strerror, _DISK_FULL_ERRNOS), "No usable temporary directory")
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in chain:
        chain.append(cause)
        cause = cause.__cause__ or cause.__context__
    for cause in chain:
        for reason in reasons:
            if reason in str(cause):
                target = getattr(cause, "filename", None) or "output"
                return f"Cannot write {target}: {reason}. Free disk space and rerun the command."
    return None


def _print_error(text: str) -> None:
    with suppress(OSError):  # standard error may be the closed pipe or the full disk
        print(text, file=sys.stderr)


def _flush_or_discard(stream: TextIO) -> None:
    """Flush `stream`, or discard its buffer so that Python's flush at exit cannot fail."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run_and_report_errors(tokens: list[str]) -> ExitStatus:
    # Status 1 from `check` must always mean a regression.
    crash_status = ExitStatus.ERROR if tokens[:1] == ["check"] else ExitStatus.FAILURE
    try:
        bench.require_bundled_models()
        from bench.cli.app import run_command

        status = run_command(tokens)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    except BrokenPipeError:
        return crash_status
    except bench.UserError as error:
        _print_error(f"Error: {error}")
        return ExitStatus.ERROR
    except (Exception, SystemExit) as error:  # a user's model file may call `sys.exit`
        if message := _format_disk_full_error(error):
            _print_error(f"Error: {message}")
            return ExitStatus.ERROR
        _print_error(traceback.format_exc().rstrip())
        return crash_status
    return status


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # the same cleanup as for Ctrl-C
    status = _run_and_report_errors(sys.argv[1:])
    _flush_or_discard(sys.stdout)
    _flush_or_discard(sys.stderr)
    sys.exit(int(status))
