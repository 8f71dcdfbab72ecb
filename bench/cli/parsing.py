"""Conversion of command-line tokens to values.

Cyclopts' default conversion rounds `1.5` to an integer, reads `none` as None and decodes JSON.
Option values include column names and missing-value codes, so they must be taken verbatim.
"""

from collections.abc import Iterable, Sequence
from typing import Any, get_origin

from cyclopts import UNSET, ArgumentCollection, CycloptsError, Parameter, Token
from pydantic import TypeAdapter, ValidationError


def _convert_tokens(annotation: Any, tokens: Sequence[Token]) -> Any:
    """Convert a repeatable option's tokens to a tuple, and any other's last token to a scalar."""
    values = [token.value for token in tokens]
    is_repeatable = get_origin(annotation) is tuple
    return TypeAdapter(annotation).validate_python(values if is_repeatable else values[-1])


def convert_comma_separated(annotation: Any, tokens: Sequence[Token]) -> Any:
    """Split `tokens` at commas, and convert the non-empty items to the tuple type `annotation`."""
    items = [item.strip() for token in tokens for item in token.value.split(",") if item.strip()]
    if not items:
        raise ValueError("the list is empty.")
    return TypeAdapter(annotation).validate_python(items)


DEFAULT_PARAMETER = Parameter(
    converter=_convert_tokens,
    allow_repeating=True,  # a scalar option takes its last value
    negative=(),  # no generated --no-x or --empty-x options
    json_dict=False,
    json_list=False,
)


def _is_value_option(token: str, arguments: ArgumentCollection) -> bool:
    try:
        _, _, implicit_value = arguments.match(token)
    except ValueError:
        return False
    return token.startswith("--") and implicit_value is UNSET


def attach_option_values(tokens: Iterable[str], arguments: ArgumentCollection) -> list[str]:
    """Rewrite each `--option value` as `--option=value`.

    Cyclopts would otherwise read a value such as `--`, `-h` or `-x` as an option.

    Args:
        tokens: The command line.
        arguments: The command's arguments.

    Returns:
        The tokens, with each option that takes a value joined to the token that follows it.
    """
    remaining, attached = iter(tokens), []
    for token in remaining:
        value = next(remaining, None) if _is_value_option(token, arguments) else None
        attached.append(token if value is None else f"{token}={value}")
    return attached


def format_usage_error(error: CycloptsError) -> str:
    """Format `error` on one line. Cyclopts would print a pydantic error's multi-line text."""
    if not isinstance(error.__cause__, ValidationError) or error.argument is None:
        return str(error)
    failure = error.__cause__.errors()[0]
    reason = failure["msg"].removeprefix("Value error, ")
    return f"Invalid value for {error.argument.name}: {reason} (got {failure['input']!r})."
