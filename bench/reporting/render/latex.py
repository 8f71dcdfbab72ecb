"""Renders tables as booktabs LaTeX that pdflatex compiles with its default fonts."""

import re
import unicodedata

from bench.reporting.document import Table, TableCell

_MAX_ROWS_PER_FLOAT = 42
_ESCAPE_SEQUENCES = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*-!?"},  # these could form options of \\ or ligatures
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
}
# A Latin letter with at most one of the accents that the default font encoding has.
_PRINTABLE_PATTERN = re.compile(
    "[ -~ßæÆøØœŒłŁ°µ]|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]"
)
_STYLE_COMMANDS = {"best": "textbf", "second": "underline", "muted": "textit", "alert": "textbf"}


def render_latex_table(table: Table) -> str:
    """Return `table` as floats for `\\input`. They need the booktabs and graphicx packages."""
    start_rows = range(0, len(table.rows), _MAX_ROWS_PER_FLOAT)
    return "".join(_render_float(table, start_row) for start_row in start_rows)


def render_latex_document(names: list[str]) -> str:
    """Return a document that inputs the tables `names` from its directory."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        *(rf"\input{{{name}}}\clearpage" for name in names),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def _escape_latex(text: str) -> str:
    return "".join(map(_escape_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _escape_character(char: str) -> str:
    if char in _ESCAPE_SEQUENCES:
        return _ESCAPE_SEQUENCES[char]
    is_printable = ord(char) < 0x180 and _PRINTABLE_PATTERN.fullmatch(
        unicodedata.normalize("NFD", char)
    )
    return char if is_printable else f"{{[U+{ord(char):04X}]}}"


def _render_float(table: Table, start_row: int) -> str:
    alignments = "".join(
        "l" if index in table.text_columns else "r" for index in range(len(table.header))
    )
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        r"\caption{Continued.}" if start_row else rf"\caption{{{_escape_latex(table.caption)}}}",
        r"\medskip" if start_row else rf"\label{{tab:{table.name}}}\medskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        *_render_column_groups(table),
        _render_row([_escape_latex(title) for title in table.header]),
        r"\midrule",
        *(
            _render_row(list(map(_render_cell, row)))
            for row in table.rows[start_row : start_row + _MAX_ROWS_PER_FLOAT]
        ),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _render_column_groups(table: Table) -> list[str]:
    titles, rules, first_column = [], "", 1
    for title, span in table.column_groups:
        titles.append(rf"\multicolumn{{{span}}}{{c}}{{{_escape_latex(title)}}}")
        rules += rf"\cmidrule(lr){{{first_column}-{first_column + span - 1}}}" if title else ""
        first_column += span
    return [_render_row(titles), rules] if titles else []


def _render_row(texts: list[str]) -> str:
    return " & ".join(texts) + r" \\"


def _render_cell(cell: TableCell) -> str:
    text = _escape_latex(cell.text)
    text = rf"\{_STYLE_COMMANDS[cell.style]}{{{text}}}" if cell.style else text
    text += rf"{{\scriptsize$\,\pm${_escape_latex(cell.uncertainty)}}}" if cell.uncertainty else ""
    return text + (rf" {{\scriptsize({_escape_latex(cell.note)})}}" if cell.note else "")
