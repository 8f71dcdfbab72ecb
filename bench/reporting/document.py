"""The format-independent report. All strings are plain text, which the renderers escape."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Heading:
    """A heading within a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """A paragraph, with an optional lead-in that is set in bold before the text."""

    text: str
    lead: str = ""


@dataclass(frozen=True)
class Code:
    """A preformatted code block."""

    text: str


@dataclass(frozen=True)
class TableCell:
    """A table cell, rendered as `text ±uncertainty (note)`."""

    text: str
    uncertainty: str = ""
    note: str = ""
    style: Literal["", "best", "second", "muted", "alert"] = ""


@dataclass(frozen=True)
class Table:
    """A table with a caption.

    Attributes:
        name: If set, the table is also written as a LaTeX file with this name.
        column_groups: Titles above the header, each with the number of columns that it spans.
        text_columns: The indices of the left-aligned columns. The others hold numbers.
        collapsed_title: If set, the table is initially collapsed under this title.
    """

    caption: str
    header: list[str]
    rows: list[list[TableCell]]
    name: str = ""
    column_groups: list[tuple[str, int]] = field(default_factory=list)
    text_columns: tuple[int, ...] = (0,)
    collapsed_title: str = ""

    def flatten_header(self) -> list[str]:
        """Prefix each column title with its group's, for formats without column spans."""
        group_titles = [title for title, span in self.column_groups for _ in range(span)]
        title_pairs = zip(group_titles or [""] * len(self.header), self.header, strict=True)
        return [f"{group_title} {title}".strip() for group_title, title in title_pairs]


@dataclass(frozen=True)
class Figure:
    """A PNG image with a caption. `name` determines its file name."""

    name: str
    caption: str
    png: bytes


Block = Heading | Paragraph | Code | Table | Figure


@dataclass(frozen=True)
class Section:
    """A titled sequence of blocks."""

    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Document:
    """A whole report. `attachments` holds the files that it refers to, by relative path."""

    title: str
    subtitle: str
    sections: list[Section]
    attachments: dict[str, bytes] = field(default_factory=dict)

    @property
    def blocks(self) -> list[Block]:
        """The blocks of all sections, in order."""
        return [block for section in self.sections for block in section.blocks]


def make_table_cells(*values: object) -> list[TableCell]:
    """Convert each value that is not a `TableCell` to a cell with its string form."""
    return [value if isinstance(value, TableCell) else TableCell(str(value)) for value in values]
