"""Errors that are reported as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_MAX_LISTED_CHOICES = 30


class UserError(ValueError):
    """Invalid input, or a failure that the user can fix. The message names the cause and the fix.

    The command line prints the message without a traceback, and exits with status 2.
    """


def make_unknown_name_error(category: str, name: str, choices: Iterable[str]) -> UserError:
    """Create the error for a name that is not a valid choice.

    Args:
        category: What the name refers to, such as `model`.
        name: The invalid name.
        choices: The valid names.

    Returns:
        An error that lists the choices and suggests the closest match, ignoring case.
    """
    choices_by_lowercase = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(name.lower(), choices_by_lowercase, n=1)
    suggestion = f" Did you mean '{choices_by_lowercase[matches[0]]}'?" if matches else ""
    choices_text = ", ".join(list(choices_by_lowercase.values())[:_MAX_LISTED_CHOICES]) or "none"
    return UserError(f"Unknown {category} '{name}'.{suggestion} Choices: {choices_text}.")


def format_validation_error(error: "ValidationError") -> str:
    """Format a pydantic error on one line.

    Args:
        error: The error to format.

    Returns:
        The location, message and input of each failure, separated by semicolons.
    """
    messages = []
    for failure in error.errors():
        location = ".".join(map(str, failure["loc"]))
        message = failure["msg"].removeprefix("Value error, ")
        if failure["type"] == "extra_forbidden":
            message = "no such key"
        elif location and not isinstance(failure["input"], dict):
            message += f" (got {failure['input']!r})"
        messages.append(f"{location}: {message}" if location else message)
    return "; ".join(messages)
