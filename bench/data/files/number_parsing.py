"""Parsing of formatted numbers: decimal commas, thousands separators, units and missing values."""

import contextlib
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from bench.data.files.options import ReadOptions
from bench.data.files.unique_rows import factorize_rows
from bench.errors import UserError

_DEFAULT_MISSING_TOKENS = (
    *("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "?", ":", "\\n"),
    *("na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "<na>", "n/e"),
    *("inf", "-inf", "+inf", "infinity", "-infinity"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"),
)
_BOOLEAN_VALUES = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_THOUSANDS_SEPARATOR_BY_DECIMAL_MARK = {".": ",", ",": "."}
_UNIT_PATTERN = r"\s*(?P<unit>%|[\p{L}°\p{Sc}][\p{L}°\p{Sc}/]*[23]?)$"
_SAMPLE_SIZE = 2000


def _build_number_pattern(decimal_mark: str) -> str:
    """Build a regular expression for a number with Western, Indian or no digit grouping."""
    separator = rf"[{_THOUSANDS_SEPARATOR_BY_DECIMAL_MARK[decimal_mark]} '\x{{2019}}]"
    western_grouping = rf"[1-9]\d{{0,2}}({separator}\d{{3}})+"
    indian_grouping = rf"[1-9]\d?({separator}\d\d)+{separator}\d{{3}}"
    integer = rf"(\d+|{western_grouping}|{indian_grouping})"
    return rf"[-+]?({integer}([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)([eE][-+]?\d+)?"


def parse_missing_tokens(options: ReadOptions) -> list[str]:
    """Expand the values of --missing.

    Args:
        options: Supplies `missing`.

    Returns:
        Each value in lower case, and its comma-separated items (-200,-9999) unless the value is a
        number with a decimal comma (-999,9).
    """
    values = list(options.missing)
    items = [item for value in values if not _has_decimal_comma(value) for item in value.split(",")]
    return [token.strip().lower() for token in values + items]


def _has_decimal_comma(text: str) -> bool:
    integer, _, fraction = text.partition(",")
    return integer.lstrip("-").isdigit() and fraction.isdigit() and len(fraction) < 3


def _clean_number_text(text: pd.Series, missing_tokens: list[str]) -> pd.Series:
    """Drop missing cells, normalize signs, and strip currency symbols and a common unit."""
    text = text.dropna().str.strip()
    text = text[~text.str.lower().isin(missing_tokens)]
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    cells = pa.array(text)
    if pc.any(pc.match_substring_regex(cells, r"[^-+\d.,]|-$")).as_py():
        cells = pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
        cells = pc.replace_substring_regex(cells, r"^(-?)\p{Sc}\s*", r"\1")
        units = pc.unique(pc.struct_field(pc.extract_regex(cells, _UNIT_PATTERN), "unit"))
        if len(units) == 1 and units.null_count == 0:
            cells = pc.replace_substring_regex(cells, _UNIT_PATTERN, "")
    return pd.Series(cells, index=text.index, dtype="str")


def _match_numbers(text: pd.Series, decimal_mark: str) -> np.ndarray:
    matches = pc.match_substring_regex(pa.array(text), f"^({_build_number_pattern(decimal_mark)})$")
    return matches.to_numpy(zero_copy_only=False)


def _match_numbers_with_any_mark(text: pd.Series) -> np.ndarray:
    return _match_numbers(text, ".") | _match_numbers(text, ",")


def _sample_column(column: pd.Series) -> pd.Series:
    column = column.dropna() if column.hasnans else column
    return column.iloc[:: max(1, len(column) // _SAMPLE_SIZE)]


def _detect_decimal_mark(text: pd.Series) -> str | None:
    """Return the decimal mark with which more cells parse, or None on a tie."""
    difference = int(_match_numbers(text, ".").sum()) - int(_match_numbers(text, ",").sum())
    return "." if difference > 0 else "," if difference < 0 else None


class NumberParser:
    """Parses the columns of one table, assuming that they use the same number format.

    Args:
        columns: The N cells of each column, indexed by row number.
        separator: The field separator of a text file, or None.
        options: Supplies `decimal` and `missing`.

    Attributes:
        used_decimal_marks: Includes "," once a column has been parsed with a decimal comma.
    """

    def __init__(
        self, columns: Mapping[str, pd.Series], separator: str | None, options: ReadOptions
    ) -> None:
        self._columns, self._separator, self._explicit_mark = columns, separator, options.decimal
        self._missing_tokens = [*_DEFAULT_MISSING_TOKENS, *parse_missing_tokens(options)]
        self._cased_missing_tokens = [*self._missing_tokens, *map(str.upper, self._missing_tokens)]
        self._text_samples = {
            name: _clean_number_text(_sample_column(column).astype("str"), self._missing_tokens)
            for name, column in columns.items()
            if not types.is_numeric_dtype(column)
        }
        self._detected_marks = {
            name: _detect_decimal_mark(sample) for name, sample in self._text_samples.items()
        }
        self.used_decimal_marks: set[str] = set()

    def is_numeric(self, name: str) -> bool:
        """Return whether column `name` is empty or over half of its sampled cells are numbers."""
        if name not in self._text_samples:
            return not types.is_bool_dtype(self._columns[name])
        sample = self._text_samples[name]
        return sample.empty or _match_numbers_with_any_mark(sample).mean() > 0.5

    def has_labels(self, name: str) -> bool:
        """Return whether column `name` is text, rather than booleans or numbers with stray text."""
        if name not in self._text_samples:
            return False
        if self.is_numeric(name) and self._text_samples[name].nunique() > _SAMPLE_SIZE // 20:
            return False  # counting the values of a continuous column is slow
        counts = self._columns[name].value_counts()
        counts = counts[counts > 0]
        text = _clean_number_text(pd.Series(counts.index.astype("str")), self._missing_tokens)
        is_number = _match_numbers_with_any_mark(text)
        if is_number.all() or text.str.lower().isin(_BOOLEAN_VALUES).all():
            return False
        # A single number among words is a label, as in 0, a, b, c.
        cell_fraction = np.average(is_number, weights=counts.to_numpy()[text.index])
        return is_number.sum() < 2 or max(cell_fraction, is_number.mean()) <= 0.5

    def find_rows_with_numbers(self, row_mask: np.ndarray) -> np.ndarray:
        """Find the rows that have a number in any column.

        Args:
            row_mask: The rows to examine, as a boolean mask of shape (N,).

        Returns:
            A boolean mask of shape (row_mask.sum(),).
        """
        has_number = pd.Series(False, next(iter(self._columns.values())).index[row_mask])
        for column in self._columns.values():
            cleaned_text = _clean_number_text(column[row_mask].astype("str"), self._missing_tokens)
            has_number[cleaned_text.index[_match_numbers_with_any_mark(cleaned_text)]] = True
        return has_number.to_numpy()

    def parse_column(self, name: str, row_mask: np.ndarray) -> np.ndarray:
        """Parse a column of numbers or booleans.

        Args:
            name: The column's name.
            row_mask: The rows to parse, as a boolean mask of shape (N,).

        Returns:
            Floats of shape (row_mask.sum(),), NaN where a value is missing or infinite.

        Raises:
            UserError: If a cell is not a number, or the decimal mark is ambiguous.
        """
        column = self._columns[name] if row_mask.all() else self._columns[name][row_mask]
        if name not in self._text_samples:
            values = column.to_numpy(float, na_value=np.nan)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            indices, unique_cells = factorize_rows(column.to_frame(name))
            values = self._parse_text(name, unique_cells[name].astype("str"))[indices]
        else:
            values = self._parse_text(name, column.astype("str"))
        return np.where(np.isfinite(values), values, np.nan)

    def _parse_text(self, name: str, text: pd.Series) -> np.ndarray:
        decimal_mark = self._explicit_mark or self._detected_marks[name]
        with contextlib.suppress(pa.ArrowInvalid):  # fast path
            chunks = pa.table({name: text})[name].chunks  # one at a time, to save memory
            return np.concatenate(
                [self._cast_unformatted_numbers(chunk, decimal_mark) for chunk in chunks]
            )
        cleaned_text = _clean_number_text(text, self._missing_tokens)
        if (
            cleaned_text.head(_SAMPLE_SIZE).str.lower().isin(_BOOLEAN_VALUES).all()
            and cleaned_text.str.lower().isin(_BOOLEAN_VALUES).all()
        ):
            return cleaned_text.str.lower().map(_BOOLEAN_VALUES).reindex(text.index).to_numpy(float)
        decimal_mark = decimal_mark or self._resolve_ambiguous_mark(name, cleaned_text)
        if not (is_valid := _match_numbers(cleaned_text, decimal_mark)).all():
            row_number = cleaned_text.index[is_valid.argmin()]
            raise UserError(
                f"Row {row_number} of column '{name}' contains '{text[row_number][:40]}', which is "
                f"not a number with the decimal mark '{decimal_mark}'. Correct it, or pass it to "
                "--missing if it marks a missing value."
            )
        self.used_decimal_marks.add(decimal_mark)
        separator_pattern = f"[{_THOUSANDS_SEPARATOR_BY_DECIMAL_MARK[decimal_mark]} '\u2019]"
        ungrouped_text = cleaned_text.str.replace(separator_pattern, "", regex=True)
        values = pc.cast(pa.array(ungrouped_text.str.replace(decimal_mark, ".")), pa.float64())
        return pd.Series(np.asarray(values), cleaned_text.index).reindex(text.index).to_numpy()

    def _cast_unformatted_numbers(self, cells: pa.Array, decimal_mark: str | None) -> np.ndarray:
        """Raise `ArrowInvalid` unless each cell is missing or a number without grouping or unit."""
        if decimal_mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
            raise pa.ArrowInvalid
        cells = pc.if_else(pc.is_in(cells, pa.array(self._cased_missing_tokens)), None, cells)
        if decimal_mark == ",":
            cells = pc.replace_substring(cells, ",", ".")
            self.used_decimal_marks.add(decimal_mark)
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)

    def _resolve_ambiguous_mark(self, name: str, cleaned_text: pd.Series) -> str:
        """Choose the decimal mark of a column whose sample, such as 1,234, parses with either."""
        punctuated_text = cleaned_text[cleaned_text.str.contains("[.,]")]
        if punctuated_text.empty:
            return "."
        table_marks = {
            mark
            for column, mark in self._detected_marks.items()
            if mark and self.is_numeric(column)
        }
        table_mark = table_marks.pop() if len(table_marks) == 1 else None
        if decimal_mark := _detect_decimal_mark(punctuated_text) or table_mark:
            return decimal_mark
        # Locales with a decimal comma do not use the comma as a field separator.
        has_point = "." in punctuated_text.iloc[0]
        if self._separator == "," and not has_point:
            return "."
        # In a column that also contains 987, 1.234 probably means 1234.
        if (
            self._separator in (",", "\t")
            and has_point
            and not cleaned_text.str.fullmatch(r"-?\d{3}").any()
        ):
            return "."
        raise UserError(
            f"Row {punctuated_text.index[0]} of column '{name}': '{punctuated_text.iloc[0]}' is "
            "ambiguous, because it could contain a decimal mark or a thousands separator. "
            "Pass --decimal '.' or --decimal ','."
        )
