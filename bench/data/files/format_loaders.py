"""Loading of a text file, workbook, Parquet file or DataFrame as a table."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path

import charset_normalizer
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from bench.data.files import limits
from bench.data.files.date_parsing import is_date_text
from bench.data.files.header_detection import (
    Table,
    apply_detected_header,
    get_head_text,
    normalize_column_names,
)
from bench.data.files.options import ReadOptions
from bench.errors import UserError, make_unknown_name_error

_WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET_SUFFIXES = {".parquet", ".pq"}
_SUPPORTED_FORMATS_HINT = "Pass a CSV, TSV, Parquet or xlsx file."
# Encodings of exports, in order of frequency. A table has too few letters for language detection.
_CANDIDATE_ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
]
_SNIFF_LINE_COUNT = 300
_ENCODING_BLOCK_BYTES, _ENCODING_SAMPLE_BYTES = 2**20, 2**24
_BATCH_ROW_COUNT = 500_000  # a longer file has its repeated text dictionary-encoded, to save memory


def load_table(source: Path | pd.DataFrame, options: ReadOptions, notes: list[str]) -> Table:
    """Load a table's cells and column names. A file's suffix selects its format.

    Args:
        source: A file path or a DataFrame, which is not modified.
        options: Supplies `sheet`, `encoding` and `separator`.
        notes: Receives the inferred sheet, encoding and header row.

    Returns:
        The table. The cells of a text file remain strings.

    Raises:
        UserError: If the source is absent, empty, unreadable or exceeds a size limit.
    """
    if isinstance(source, pd.DataFrame):
        return _load_frame(source)
    if not source.is_file():
        raise UserError(f"No such file. {_SUPPORTED_FORMATS_HINT}")
    suffix, byte_count = source.suffix.lower(), source.stat().st_size
    if byte_count == 0:
        raise UserError("The file is empty. Check that the export finished.")
    max_bytes = limits.MAX_WORKBOOK_BYTES if suffix in _WORKBOOK_SUFFIXES else limits.MAX_FILE_BYTES
    limits.check_limit(max_bytes, byte_count, "bytes")
    try:
        if suffix in _PARQUET_SUFFIXES:
            return _load_parquet_file(source)
        if suffix in _WORKBOOK_SUFFIXES:
            return _load_workbook(source, options.sheet, notes)
        return _load_text_file(source, options, notes)
    except UnicodeError as error:
        raise UserError(f"The file cannot be decoded ({error}). Pass its --encoding.") from None
    except (OSError, pa.ArrowException, duckdb.Error, CalamineError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"The file cannot be read ({cause}). {_SUPPORTED_FORMATS_HINT}") from None


def _load_frame(frame: pd.DataFrame) -> Table:
    limits.check_limit(limits.MAX_ROWS, len(frame), "rows")
    if frame.empty:
        raise UserError("The table has no data rows.")
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    labels = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame]
    cells = frame.set_axis(normalize_column_names(labels), axis=1)
    categorical_columns = frozenset(cells.columns[cells.dtypes == "category"])
    return Table(cells.set_axis(pd.RangeIndex(1, len(frame) + 1)), None, categorical_columns)


def _load_parquet_file(path: Path) -> Table:
    with pq.ParquetFile(path) as file:
        row_count, schema = file.metadata.num_rows, file.schema_arrow
        limits.check_limit(limits.MAX_ROWS, row_count, "rows")
        limits.check_limit(2 * limits.MAX_STORED_VALUES, row_count * len(schema), "cells")
        if row_count <= _BATCH_ROW_COUNT:
            return _load_frame(pd.read_parquet(path))
        table = _load_frame(_convert_batches(file.iter_batches(_BATCH_ROW_COUNT)))
    names = normalize_column_names(
        field.name for field in schema if pa.types.is_dictionary(field.type)
    )
    return replace(table, categorical_columns=table.categorical_columns.intersection(names))


def _is_repetitive_text(column: pa.Array) -> bool:
    is_text = column.type in (pa.string(), pa.large_string())
    return is_text and len(column.unique()) <= len(column) / 2


def _convert_batches(batches: Iterator[pa.RecordBatch]) -> pd.DataFrame:
    """Concatenate batches. If there are several, repetitive text columns become categorical."""
    if not (head := list(islice(batches, 2))):
        return pd.DataFrame()
    columns = head[0].columns if len(head) > 1 else []
    indices = [index for index, column in enumerate(columns) if _is_repetitive_text(column)]
    encoded_batches = []
    for batch in chain(head, batches):
        for index in indices:
            batch = batch.set_column(
                index, batch.schema.names[index], batch[index].dictionary_encode()
            )
        encoded_batches.append(batch)
    frame = pa.Table.from_batches(encoded_batches).to_pandas(date_as_object=False)
    encoded_batches.clear()
    pa.default_memory_pool().release_unused()
    return frame


def _load_workbook(path: Path, sheet_name: str | None, notes: list[str]) -> Table:
    # Opening by file object detects the format from the content, even if the suffix is wrong.
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        sheet_names = [
            sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        if sheet_name and sheet_name not in sheet_names:
            raise make_unknown_name_error("sheet", sheet_name, sheet_names)
        sheets = {
            name: _read_sheet(workbook, name)
            for name in ([sheet_name] if sheet_name else sheet_names)
        }
    sheets_with_dates = [
        name
        for name, cells in sheets.items()
        if any(is_date_text(column).sum() > 2 for _, column in get_head_text(cells).items())
    ]
    if len(sheets_with_dates) > 1:
        raise UserError(
            f"Several sheets contain dates: {', '.join(sheets_with_dates)}. "
            "Select one with --sheet."
        )
    selected_name = max(sheets_with_dates or sheets, key=lambda name: sheets[name].size)
    if len(sheets) > 1:
        notes.append(f"Sheet: {selected_name}")
    return Table(apply_detected_header(sheets[selected_name], None, notes).cells.infer_objects())


def _read_sheet(workbook: CalamineWorkbook, sheet_name: str) -> pd.DataFrame:
    # `pd.read_excel` cannot pass `load_merged_cells`, and omitting it is deprecated.
    sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False)
    return pd.DataFrame([list(map(_convert_workbook_cell, row)) for row in rows], dtype=object)


def _convert_workbook_cell(value: object) -> object:
    """Convert an empty cell to NaN, an integral float to int, and a date to a datetime."""
    if value == "":
        return np.nan
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day)
    return value


def _load_text_file(path: Path, options: ReadOptions, notes: list[str]) -> Table:
    encoding = options.encoding or _detect_encoding(path)
    if encoding not in ("ascii", "utf_8"):
        notes.append(f"Encoding: {encoding}")
    with (
        path.open(encoding=encoding) as input_file,
        tempfile.TemporaryDirectory() as temporary_directory,
        duckdb.connect(config={"autoinstall_known_extensions": False}) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        head_lines = [line.removeprefix("\ufeff") for line in islice(input_file, _SNIFF_LINE_COUNT)]
        utf8_path = Path(temporary_directory, "table.csv")
        utf8_path.write_text("".join(filter(str.strip, head_lines)), "utf-8")
        sniff_query = "SELECT Delimiter FROM sniff_csv(?, null_padding=true, ignore_errors=true)"
        separator = (options.separator or "").replace("\\t", "\t")
        separator = separator or connection.execute(sniff_query, [str(utf8_path)]).fetchall()[0][0]
        column_count = 1 + max((line.count(separator) for line in head_lines), default=0)
        limits.check_limit(limits.MAX_COLUMNS, column_count - 1, "columns")

        lines = chain(head_lines, input_file)
        with utf8_path.open("w", encoding="utf-8") as utf8_file:
            # DuckDB skips empty lines, which would shift the row numbers in error messages.
            utf8_file.writelines(
                " \n" if line == "\n" else line for line in islice(lines, limits.MAX_ROWS)
            )
        if next(lines, ""):
            limits.check_limit(limits.MAX_ROWS, limits.MAX_ROWS + 1, "rows or more")
        # The additional column exposes a later row that has too many fields.
        column_types = {f"c{index}": "VARCHAR" for index in range(column_count + 1)}
        # A query with parameters would be materialized; a relation is streamed.
        batches = connection.read_csv(
            str(utf8_path),
            sep=separator,
            columns=column_types,
            auto_detect=False,
            header=False,
            quotechar='"',
            escapechar='"',
            null_padding=True,
            strict_mode=False,
            parallel=False,
        ).to_arrow_reader(_BATCH_ROW_COUNT)
        cells = _convert_batches(batches)
    return apply_detected_header(cells, separator, notes)


def _read_encoding_sample(path: Path) -> bytes:
    """Return the first block and the first non-ASCII blocks. Detection copies its input twice."""
    with path.open("rb") as file:
        sample = bytearray(file.read(_ENCODING_BLOCK_BYTES))
        while block := file.read(_ENCODING_BLOCK_BYTES):
            # A byte below "0" cannot precede the rest of a multibyte character.
            if len(sample) >= _ENCODING_SAMPLE_BYTES and sample[-1] < ord("0"):
                break
            if not block.isascii() or sample[-1] > 127:
                sample += block
    return bytes(sample)


def _detect_encoding(path: Path) -> str:
    sample = _read_encoding_sample(path)
    if not (matches := charset_normalizer.from_bytes(sample, cp_isolation=_CANDIDATE_ENCODINGS)):
        raise UserError(
            "The file is not text, or its encoding was not detected and needs --encoding. "
            f"{_SUPPORTED_FORMATS_HINT}"
        )
    return min(
        matches, key=lambda match: (match.chaos, _CANDIDATE_ENCODINGS.index(match.encoding))
    ).encoding
