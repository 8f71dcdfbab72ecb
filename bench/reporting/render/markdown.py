"""Renders a document as GitHub-flavoured Markdown."""

import html
import re

from bench.reporting.document import (
    Block,
    Code,
    Document,
    Figure,
    Heading,
    Paragraph,
    Table,
    TableCell,
)
from bench.reporting.render import PAGE_SIGNATURE

# An underscore inside a word is not markup, so names such as seasonal_naive need no escape.
_MARKUP_PATTERN = re.compile(
    r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )|(?<=^\d)[.)](?= )"
)
_CELL_TEMPLATES = {
    "best": "**{}**",
    "second": "<ins>{}</ins>",
    "muted": "*{}*",
    "alert": "**{}**",
    "": "{}",
}


def render_markdown(document: Document) -> str:
    """Return the Markdown text of `document`. Figures are linked as figures/NAME.png."""
    parts = [f"# {_escape_markdown(document.title)}", _escape_markdown(document.subtitle)]
    for section in document.sections:
        parts += [f"## {_escape_markdown(section.title)}", *map(_render_block, section.blocks)]
    return "\n\n".join([*parts, PAGE_SIGNATURE]) + "\n"


def _escape_markdown(text: str) -> str:
    return _MARKUP_PATTERN.sub(r"\\\g<0>", " ".join(text.split()))


def _render_block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"### {_escape_markdown(text)}"
        case Paragraph(text, lead):
            return (
                f"**{_escape_markdown(lead)}** {_escape_markdown(text)}".strip()
                if lead
                else _escape_markdown(text)
            )
        case Code(text):
            fence = "```" + max(re.findall("`+", text), key=len, default="")
            return f"{fence}\n{text}\n{fence}"
        case Figure(name, caption):
            return f"![{_escape_markdown(name)}](figures/{name}.png)\n\n{_escape_markdown(caption)}"
        case Table():
            return _render_table(block)


def _render_table(table: Table) -> str:
    alignments = [
        ":--" if index in table.text_columns else "--:" for index in range(len(table.header))
    ]
    lines = [list(map(_escape_markdown, table.flatten_header())), alignments]
    lines += [list(map(_render_cell, row)) for row in table.rows]
    text = (
        "".join(f"| {' | '.join(line)} |\n" for line in lines)
        + f"\n{_escape_markdown(table.caption)}"
    )
    if table.collapsed_title:
        title = html.escape(" ".join(table.collapsed_title.split()))
        return f"<details><summary>{title}</summary>\n\n{text}\n\n</details>"
    return text


def _render_cell(cell: TableCell) -> str:
    text = _CELL_TEMPLATES[cell.style].format(_escape_markdown(cell.text)) if cell.text else ""
    text += f" ±{cell.uncertainty}" if cell.uncertainty else ""
    return text + (f" ({_escape_markdown(cell.note)})" if cell.note else "")
