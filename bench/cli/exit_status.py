"""The exit statuses of the commands."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """A status that users' scripts rely on."""

    SUCCESS = 0
    FAILURE = 1  # a failed cell, a regression or a failed conformance check
    ERROR = 2  # the command could not run
    INTERRUPTED = 130
