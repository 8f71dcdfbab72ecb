"""The mapping from exceptions and output failures to messages and exit statuses."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bench.cli import app
from bench.execution import runner

ROOT = Path(__file__).parents[2]
# `results` and `forecast` write to the buffer of `sys.stdout`, so their write fails at the flush.
BUFFERED_WRITE = (
    "import sys; from bench.cli import app, main\n"
    "app.run_command = lambda tokens: sys.stdout.write('row') and 0\n"
    "main.main()"
)
OUTPUT_COMMANDS = [["-m", "bench", "list", "suites"], ["-m", "bench", "-h"], ["-c", BUFFERED_WRITE]]
requires_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def make_failing_function(error):
    def raise_error(*arguments):
        raise error

    return raise_error


def make_chained_error(cause):
    error = RuntimeError("wrapper")
    error.__cause__ = cause
    return error


def run_python(arguments, stdout, stderr=subprocess.PIPE):
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=ROOT, env=environment, stdout=stdout, stderr=stderr, text=True,
    )  # fmt: skip


@pytest.mark.parametrize("error", [KeyError("defect"), SystemExit(1)], ids=repr)
@pytest.mark.parametrize(
    ("command_line", "expected_status"), [("check --update --baseline b.json", 2), ("run", 1)]
)
def test_crash_prints_a_traceback(error, command_line, expected_status, cli, monkeypatch):
    monkeypatch.setattr(runner, "plan_run", make_failing_function(error))
    status, _, stderr = cli(*command_line.split(), "--suite", "quick")
    assert status == expected_status
    assert "Traceback" in stderr
    assert type(error).__name__ in stderr


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "a.csv"), "a.csv: No space left"),
        (OSError(errno.EDQUOT, os.strerror(errno.EDQUOT)), "quota exceeded"),
        (make_chained_error(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))), "No space left"),
        (RuntimeError("IO Error: No space left on device (os error 28)"), "No space left"),
        (FileNotFoundError(errno.ENOENT, "No usable temporary directory found in []"), "temporary"),
    ],
)
def test_full_disk_prints_one_line_and_exits_2(error, message, cli, monkeypatch):
    monkeypatch.setattr(app, "run_command", make_failing_function(error))
    status, _, stderr = cli("run")
    assert (status, stderr.count("\n")) == (2, 1)
    assert message in stderr


@requires_full_device
@pytest.mark.parametrize("arguments", OUTPUT_COMMANDS, ids=["table", "help", "buffered"])
def test_full_standard_output_prints_one_line_and_exits_2(arguments):
    with Path("/dev/full").open("w") as full_device:
        process = run_python(arguments, full_device)
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert "No space left on device" in process.stderr


@requires_full_device
def test_full_standard_error_keeps_status_2():
    with Path("/dev/full").open("w") as full_device:
        assert run_python(["-m", "bench", "run"], full_device, full_device).returncode == 2


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [(OUTPUT_COMMANDS[0], 1), (["-c", BUFFERED_WRITE], 1), (["-m", "bench", "check", "-h"], 2)],
    ids=["table", "buffered", "check"],
)
def test_closed_pipe_exits_without_a_message(arguments, expected_status):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w") as closed_pipe:
        process = run_python(arguments, closed_pipe)
    assert (process.returncode, process.stderr) == (expected_status, "")


def test_sigterm_exits_130_without_a_traceback(cli, monkeypatch):
    monkeypatch.setattr(app, "run_command", lambda tokens: signal.raise_signal(signal.SIGTERM))
    assert cli("check") == (130, "", "")
