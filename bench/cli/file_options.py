"""The options for reading a file, shared by every command that takes `--data`."""

from dataclasses import make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from bench.data.files.options import ReadOptions

_GROUP = Group("Reading the file (inferred unless given)", sort_key=3)


def _make_annotation(name: str, field: FieldInfo) -> Any:
    is_repeatable = field.default == ()
    parameter = Parameter(
        help=f"{field.description}{' Separate several by commas.' * is_repeatable}",
        metavar="NAMES" if is_repeatable else ".|," if name == "decimal" else None,
        show_choices=name != "decimal",  # a comma is unreadable in a comma-separated list
        negative="--month-first" if name == "day_first" else (),
        show_default=False,
        group=_GROUP,
    )
    return Annotated[field.annotation, parameter]


if TYPE_CHECKING:
    FileOptions = ReadOptions
else:
    # A dataclass with the fields of `ReadOptions`. Given the pydantic model itself, cyclopts
    # would ignore the converter and decode a column name such as `[1,2]` as JSON.
    FileOptions = Parameter(name="*")(
        make_dataclass(
            "FileOptions",
            [
                (name, _make_annotation(name, field), field.default)
                for name, field in ReadOptions.model_fields.items()
            ],
            frozen=True,
        )
    )

DEFAULT_FILE_OPTIONS = FileOptions()
