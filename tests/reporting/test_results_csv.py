import csv
import io

import pandas as pd
import pytest

from bench.errors import UserError
from bench.reporting.report import write_report
from bench.reporting.results_csv import format_results_csv, get_sidecar_path, read_results_csv
from bench.result_schema.columns import COLUMNS
from tests.reporting.factory import make_probabilistic_row, make_row, make_table

SPECIAL_NAMES = [
    "=1+1",
    "'=1+1",
    "''",
    "-x",
    "@a",
    "+b",
    "NA",
    "007",
    'a,"b"',
    "x\ny",
    "x\ry",
    " 電 ",
]


def write_csv(tmp_path, content):
    path = tmp_path / "results.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_round_trip_is_exact(tmp_path):
    rows = [
        make_probabilistic_row(name, 1 / 3, flops=10**15 + 1, reason=name) for name in SPECIAL_NAMES
    ]
    expected = make_table(
        *rows, make_row("b", status="failed", stride=None), make_row("c", mse=float("inf"))
    )
    table, details = read_results_csv(write_csv(tmp_path, format_results_csv(expected)))
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    assert details == {}


def test_formulas_are_escaped_and_negative_numbers_are_not():
    text = format_results_csv(
        make_table(*(make_row(name, val_loss=-1.5) for name in SPECIAL_NAMES))
    )
    records = list(csv.DictReader(io.StringIO(text, newline="")))
    assert not [record for record in records if record["model"][0] in "=+-@"]
    assert {record["val_loss"] for record in records} == {"-1.5"}


def test_spreadsheet_export_is_readable(tmp_path):
    columns = list(COLUMNS[: COLUMNS.index("crps") + 1])
    text = make_table(make_row("a"))[columns].to_csv(index=False, lineterminator="\r\n")
    table, _ = read_results_csv(write_csv(tmp_path, f"\ufeff{text}{',' * (len(columns) - 1)}\r\n"))
    assert table[["suite", "model", "mse"]].to_numpy().tolist() == [["made_up", "a", 0.4]]


VALID_CSV = format_results_csv(make_table(make_row("a")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a results CSV"),
        ("date,load\n2020-01-01,3\n", "lacks the columns model"),
        (make_table(make_row("a")).to_csv(sep=";", index=False), "not semicolons"),
        (VALID_CSV.encode("utf-16"), "CSV UTF-8"),
        (VALID_CSV[: VALID_CSV.index("finished") + 9], "truncated"),
        (VALID_CSV.replace(",0.4,", ',"0,4",'), "line 2: mse is '0,4'"),
        (VALID_CSV.replace(",96,", ",96.5,"), "must be an integer"),
        (VALID_CSV.replace("finished", "done"), "status is 'done'"),
        (VALID_CSV.replace(",load,", ",,"), "dataset is empty"),
    ],
    ids=range(9),
)
def test_invalid_file_raises_user_error(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_results_csv(write_csv(tmp_path, content))


def test_missing_file_and_damaged_sidecar_raise_user_error(tmp_path):
    with pytest.raises(UserError, match="Cannot read"):
        read_results_csv(tmp_path / "results.csv")
    path = write_csv(tmp_path, VALID_CSV)
    get_sidecar_path(path).write_bytes(b"\x1f\x8b\x08")
    with pytest.raises(UserError, match="damaged"):
        read_results_csv(path)


@pytest.mark.parametrize("read_table", [lambda path: read_results_csv(path)[0], pd.read_csv])
def test_table_without_version_columns_is_reported(tmp_path, read_table):
    table = make_table(make_row("a")).drop(columns=["source_hash", "weights_revision"])
    path = write_csv(tmp_path, table.to_csv(index=False))
    page = write_report(read_table(path), {}, tmp_path / "report")
    assert "a is the only model ranked" in page.read_text("utf-8")
    assert read_results_csv(page.with_name("results.csv"))[0]["mse"].tolist() == [0.4]
