"""Options for reading a table. Omitted options are inferred from the data."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
)

from bench.errors import UserError, format_validation_error


def _to_string_tuple(value: Any) -> tuple[str, ...]:
    """Accept one value or several. YAML and Python pass codes such as -9999 as numbers."""
    if value is None:
        return ()
    return (str(value),) if isinstance(value, str | int | float) else tuple(map(str, value))


def _validate_encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        raise ValueError("unknown encoding; use one such as utf-8, utf-16 or cp1252") from None
    return name


Encoding = Annotated[str, AfterValidator(_validate_encoding)]
StringTuple = Annotated[tuple[str, ...], BeforeValidator(_to_string_tuple)]


class ReadOptions(BaseModel):
    """How to read a table.

    Each field is also a command-line option, a key of a suite's dataset and an API keyword.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    time: StringTuple = Field(
        (), description="The time column, or a date and a time-of-day column."
    )
    id: StringTuple = Field((), description="The columns that name the series in a long table.")
    targets: StringTuple = Field((), description="The columns to forecast.")
    covariates: StringTuple = Field((), description="Columns whose future values are known.")
    past_covariates: StringTuple = Field((), description="Columns known only up to the present.")
    static: StringTuple = Field((), description="Columns that are constant within each series.")
    frequency: str | None = Field(None, description="The step, such as 15min, h, D, B, W, MS, QS.")
    period: PositiveInt | None = Field(None, description="Steps in the seasonal cycle.")
    timezone: str | None = Field(None, description="The time zone, such as Europe/Berlin.")
    time_format: str | None = Field(None, description="A strptime format, such as %d.%m.%y %H:%M.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is 1 February.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    missing: StringTuple = Field((), description="Codes that mean a missing value, such as -9999.")
    not_missing: StringTuple = Field(
        (), description="Numbers that look like such codes but are data."
    )
    duplicates: Literal["mean", "sum", "first", "last"] | None = Field(
        None, description="How to merge different values for one time step."
    )
    sheet: str | None = Field(None, description="The workbook's sheet.")
    encoding: Encoding | None = Field(None, description="The text encoding, such as cp1252.")
    separator: str | None = Field(None, min_length=1, description="The field separator, such as ;.")


def parse_read_options(values: Mapping[str, Any]) -> ReadOptions:
    """Validate the options for reading a table.

    Args:
        values: Option values, keyed by the field names of `ReadOptions`.

    Returns:
        The validated options.

    Raises:
        UserError: If a key is unknown or a value is invalid.
    """
    try:
        return ReadOptions(**values)
    except ValidationError as error:
        raise UserError(f"Invalid option: {format_validation_error(error)}.") from None
