"""Reads and writes the result table as CSV, and the cells' details as its sidecar file."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from bench.errors import UserError
from bench.result_schema.columns import COLUMNS, INTEGER_COLUMNS, REQUIRED_COLUMNS, TEXT_COLUMNS
from bench.result_schema.details import CellDetails
from bench.result_schema.row import ResultRow, parse_row
from bench.result_schema.table import make_result_table
from bench.text_format import FORMULA_PATTERN

_STATUSES = ("finished", "failed", "skipped", "missing")
_SIDECAR_ADAPTER = TypeAdapter(dict[str, CellDetails])


def format_results_csv(table: pd.DataFrame) -> str:
    """Format a result table as CSV.

    Args:
        table: The result table, which may lack columns.

    Returns:
        The CSV text. Text that a spreadsheet would evaluate as a formula gets a leading quote.
    """
    escaped_table = table.copy()
    for column in table.columns.intersection(TEXT_COLUMNS):
        escaped_table[column] = [
            re.sub(f"^{FORMULA_PATTERN}", "'", value) if isinstance(value, str) else value
            for value in table[column].tolist()
        ]
    text = escaped_table.to_csv(index=False, lineterminator="\n")
    # The writer does not quote a lone carriage return, which readers treat as the end of a row.
    return escaped_table.to_csv(index=False, lineterminator="\r\n") if "\r" in text else text


def read_results_csv(path: Path) -> tuple[pd.DataFrame, dict[str, CellDetails]]:
    """Read a results CSV and its sidecar, if it has one.

    Args:
        path: The CSV file. An optional column that it lacks takes its default.

    Returns:
        The result table, and the details of its cells by cell ID.

    Raises:
        UserError: The file is unreadable or not a results CSV, or the sidecar is damaged.
    """
    path = Path(path)
    try:
        text = path.read_bytes().decode("utf-8-sig")
        reader = csv.DictReader(io.StringIO(text, newline=""), strict=True)
        _validate_header(path, list(reader.fieldnames or []))
        rows = [
            _parse_record(record, f"{path}, line {reader.line_num}")
            for record in reader
            if any(record.values())
        ]
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{path} is not a results CSV ({error}). Save it as CSV UTF-8.") from error
    cell_ids = {row.cell_id for row in rows}
    all_details = _read_sidecar(get_sidecar_path(path))
    details = {cell_id: item for cell_id, item in all_details.items() if cell_id in cell_ids}
    return make_result_table(rows), details


def get_sidecar_path(csv_path: Path) -> Path:
    """Return the path of the details file that belongs to `csv_path`."""
    return csv_path.with_name(f"{csv_path.stem}.details.json.gz")


def serialize_sidecar(details: Mapping[str, CellDetails]) -> bytes:
    """Serialize `details` deterministically, so that an unchanged report leaves no diff."""
    json_bytes = _SIDECAR_ADAPTER.dump_json(dict(sorted(details.items())), exclude_defaults=True)
    return gzip.compress(json_bytes, compresslevel=6, mtime=0)


def _read_sidecar(path: Path) -> dict[str, CellDetails]:
    if not path.exists():
        return {}
    try:
        return _SIDECAR_ADAPTER.validate_json(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error, ValidationError) as error:
        raise UserError(
            f"{path} is damaged or has another format. Restore it, or delete it to get a report "
            "without significance tests and forecasts."
        ) from error


def _validate_header(path: Path, header: list[str]) -> None:
    if missing_columns := [column for column in REQUIRED_COLUMNS if column not in header]:
        raise UserError(
            f"{path} is not a results CSV: it lacks the columns {', '.join(missing_columns)}. "
            "`python -m bench results` writes one. From a spreadsheet, save it with commas "
            "between the fields, not semicolons or tabs, and with decimal points."
        )


def _parse_record(record: dict[str, str], location: str) -> ResultRow:
    if None in record or None in record.values():
        raise UserError(
            f"{location}: the row and the header have different numbers of fields. "
            "The file may be truncated."
        )
    if record["status"] not in _STATUSES:
        raise UserError(
            f"{location}: status is '{record['status']}'; expected one of {', '.join(_STATUSES)}."
        )
    for column in ("model", "dataset", "horizon", "seed"):
        if not record[column]:
            raise UserError(f"{location}: {column} is empty. Set it, or delete the row.")
    return parse_row(
        {name: _parse_field(name, record[name], location) for name in COLUMNS if record.get(name)}
    )


def _parse_field(column: str, text: str, location: str) -> str | float:
    if column in TEXT_COLUMNS:
        return re.sub(f"^'{FORMULA_PATTERN}", "", text)
    try:
        number = float(text)
    except ValueError:
        raise UserError(
            f"{location}: {column} is '{text}', not a number. "
            "Use a decimal point and no thousands separators."
        ) from None
    if column in INTEGER_COLUMNS and not (number.is_integer() and abs(number) < 2**63):
        raise UserError(f"{location}: {column} is '{text}', but must be an integer.")
    return number
