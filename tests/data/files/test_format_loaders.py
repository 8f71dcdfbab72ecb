import numpy as np
import pandas as pd
import pytest

from bench.data.files import format_loaders
from bench.data.files.options import ReadOptions
from bench.data.files.reader import read_dataset
from bench.errors import UserError
from tests.data.files.helpers import (
    TIMESTAMPS,
    VALUES,
    WIDE_CSV,
    assert_matches_wide_frame,
    make_long_frame,
    make_series_frame,
    make_wide_frame,
    read_frame,
    read_text,
)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encoding_is_detected(tmp_path, encoding):
    assert_matches_wide_frame(read_text(tmp_path, WIDE_CSV, encoding).dataset)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_encoding_is_detected_from_late_blocks(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(format_loaders, "_ENCODING_BLOCK_BYTES", 64)
    monkeypatch.setattr(format_loaders, "_ENCODING_SAMPLE_BYTES", 1024)
    text = make_long_frame().replace({"b": "température"}).to_csv(index=False)
    assert read_text(tmp_path, text, encoding).dataset.columns == ("NA", "température")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_dictionary_encoding_of_long_files_preserves_the_dataset(tmp_path, monkeypatch, suffix):
    frame = make_long_frame().sort_values("ds", ignore_index=True)
    frame["price"] = (frame["price"] % 3).astype("str")
    frame["tier"] = (frame.index % 2).astype("str").astype("category")
    path = tmp_path / f"long.{suffix}"
    getattr(frame, f"to_{suffix}")(path, index=False)
    options = ReadOptions(covariates="price,tier")
    expected = read_dataset(path, options).dataset
    monkeypatch.setattr(format_loaders, "_BATCH_ROW_COUNT", 32)
    actual = read_dataset(path, options).dataset
    assert actual.digest == expected.digest
    assert list(actual.known_covariates.categories) == (["tier"] if suffix == "parquet" else [])


def test_parquet_index_is_read_as_time_column(tmp_path):
    make_wide_frame().set_index("time").to_parquet(tmp_path / "load.parquet")
    dataset = read_dataset(tmp_path / "load.parquet", ReadOptions()).dataset
    assert_matches_wide_frame(dataset)
    assert (dataset.name, dataset.origin) == ("load", "file")


def test_input_frame_is_not_modified():
    frame = make_wide_frame()
    assert_matches_wide_frame(read_frame(frame, missing=[5000]).dataset)
    read_frame(frame, missing=[VALUES[3, 0]])
    pd.testing.assert_frame_equal(frame, make_wide_frame())


def test_sheet_option_is_required_only_if_several_sheets_contain_dates(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"About": ["Readings"]}).to_excel(writer, sheet_name="Notes", index=False)
        make_wide_frame().to_excel(writer, sheet_name="A", index=False, startrow=2, startcol=1)
    assert_matches_wide_frame(read_dataset(path, ReadOptions()).dataset)
    with pd.ExcelWriter(path, mode="a") as writer:
        make_series_frame(TIMESTAMPS).to_excel(writer, sheet_name="B", index=False)
    with pytest.raises(UserError, match=r"A, B.*--sheet"):
        read_dataset(path, ReadOptions())
    assert read_dataset(path, ReadOptions(sheet="B")).dataset.columns == ("load",)
    with pytest.raises(UserError, match="Did you mean 'Notes'"):
        read_dataset(path, ReadOptions(sheet="Note"))


@pytest.mark.filterwarnings("error")
def test_workbook_dates_integer_ids_and_empty_cells_are_converted_without_warnings(tmp_path):
    days = pd.date_range("2024-01-01", periods=20, unit="us")
    values = np.where(np.arange(20) == 5, np.nan, 1.5)
    frame = pd.DataFrame({"unique_id": 7, "ds": days.date, "y": values})
    with pd.ExcelWriter(tmp_path / "book.xlsx") as writer:
        frame.to_excel(writer, sheet_name="Data", index=False, startrow=1)
        writer.sheets["Data"]["A1"] = "Title"
        writer.sheets["Data"].merge_cells("A1:C1")
        writer.book.create_sheet("Empty")
    dataset = read_dataset(tmp_path / "book.xlsx", ReadOptions()).dataset
    assert dataset.columns == ("7",)
    assert dataset.timestamps.equals(days)
    np.testing.assert_array_equal(dataset.values[:, 0], values)


@pytest.mark.parametrize("file_name", ["a.csv", "a.xlsx", "a.parquet"])
@pytest.mark.parametrize(
    "content",
    [b"", b"\n\n", b"time,load\n", bytes(range(256)) * 9],
    ids=["empty", "blank lines", "header only", "binary"],
)
def test_empty_or_corrupt_file_error_includes_file_name(tmp_path, file_name, content):
    (tmp_path / file_name).write_bytes(content)
    with pytest.raises(UserError, match=file_name):
        read_dataset(tmp_path / file_name, ReadOptions())
