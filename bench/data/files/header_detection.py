"""A table's cells under their column names, before anything is made of them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from bench.data.files.date_parsing import is_date_text, is_time_name
from bench.errors import UserError, make_unknown_name_error

_HEAD_ROWS = 1000
_NUMBER = r"[-+]?[\d.,]*\d([eE][-+]?\d+)?"


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame  # indexed by the row numbers that a spreadsheet would show
    separator: str | None = None  # of a text file

    def columns(self, names: Iterable[str]) -> list[str]:
        """The columns that a user named, in any letter case, singly or separated by commas."""
        known = {name.casefold(): name for name in self.cells} | {name: name for name in self.cells}
        found = []
        for given in names:
            for name in [given] if given.casefold() in known else given.split(","):
                if not (column := known.get(name.strip()) or known.get(name.strip().casefold())):
                    raise make_unknown_name_error("column", name, self.cells.columns)
                found.append(column)
        return list(dict.fromkeys(found))


def column_names(labels: Iterable[object]) -> list[str]:
    """Names without stray spaces. A blank one becomes `column 3`, and a repeated one `load (2)`."""
    seen: Counter[str] = Counter()
    names = []
    for position, label in enumerate(labels, 1):
        name = base = " ".join(str(label).split()) or f"column {position}"
        while seen[name]:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] += 1
        names.append(name)
    return names


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(r"column \d+|Unnamed: \d+|index", name))


def head_text(cells: pd.DataFrame) -> pd.DataFrame:
    """The first rows that are not blank, as text."""
    head = cells.head(max(50, min(_HEAD_ROWS, 100_000 // max(1, cells.shape[1]))))
    text = head.astype("str").fillna("").apply(lambda column: column.str.strip())
    return text[(text != "").any(axis=1)]


def _first_data_row(text: pd.DataFrame) -> int:
    """Where a column's run of dates begins; failing that, a run of numbers."""
    for test in (is_date_text, lambda column: column.str.fullmatch(_NUMBER)):
        for _, column in text.items():
            matches = test(column)
            if matches.iloc[len(matches) // 2 :].mean() >= 0.5:
                # An export date above the header is followed by something else.
                run = matches & matches.shift(-1, fill_value=True)
                return int(run.idxmax())
    return int(text.index[0]) + 1


def under_header(cells: pd.DataFrame, separator: str | None, notes: list[str]) -> Table:
    """Find the header among the titles, units and remarks that precede a sheet's data."""
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    text = head_text(cells)
    if len(text) < 2:
        raise UserError("It has no rows of data. Check that the export finished.")
    above = text.loc[: _first_data_row(text) - 1]
    if above.empty:
        notes.append("There is no header, so the columns are numbered")
        return Table(cells.set_axis(column_names([""] * cells.shape[1]), axis=1), separator)

    def merit(row: int) -> tuple[int, bool, int]:
        labels = set(above.loc[row]) - {""}
        return len(labels), any(map(is_time_name, labels)), row

    header = max(above.index, key=merit)
    if header > text.index[0]:
        notes.append(f"The header is row {header}; the rows above it are left out")
    labels, body = above.loc[header], cells.loc[header + 1 :]
    if separator:
        width = max(position for position, label in enumerate(labels, 1) if label)
        _refuse_extra_fields(body.iloc[:, width:], separator)
        labels, body = labels.iloc[:width], body.iloc[:, :width]
    return Table(body.set_axis(column_names(labels), axis=1), separator)


def _refuse_extra_fields(extra: pd.DataFrame, separator: str) -> None:
    """A number past the header's end means that the row's other values may be displaced."""
    for _, column in extra.items():
        numbers = column.dropna().str.strip().str.fullmatch(_NUMBER)
        if numbers.any():
            raise UserError(
                f"Row {numbers.idxmax()} has more fields than the header. Name every column, and "
                f"quote values that contain '{separator}', or give the right --separator."
            )
