"""Reports never replace or delete a user's files, and summaries never delete a report's."""

import io
import os
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from bench.errors import UserError
from bench.reporting import report
from bench.reporting.builder import build_summary_document
from bench.reporting.document import Document, Figure, Section, Table, make_table_cells
from bench.reporting.manifest import MANIFEST_FILE
from bench.reporting.png_signature import has_valid_png_signature, sign_png
from bench.reporting.report import write_report, write_summary
from bench.reporting.results_csv import read_results_csv, serialize_sidecar
from bench.reporting.rows import make_report_rows
from tests.reporting.directories import read_files
from tests.reporting.factory import make_details_by_cell, make_row, make_table

REPORT_FILES = [
    "README.md", "index.html", "results.csv", "results.details.json.gz", "figures/pareto.png",
    "tables/leaderboard.tex", "tables/significance.tex",
]  # fmt: skip


def make_png(width):
    buffer = io.BytesIO()
    Image.new("L", (width, 1)).save(buffer, "PNG")
    return buffer.getvalue()


def build_small_report_document(table, details_reader):
    """Build a report without matplotlib. Its figure and second table need two or more models."""
    blocks = []
    for row in make_report_rows(table)[1:2]:
        details_reader.read_errors(row, "by_block", "mse")
        blocks = [
            Figure("pareto", "", make_png(len(table))),
            Table("", ["Rows"], [make_table_cells(len(table))], name="significance"),
        ]
    sections = build_summary_document(table).sections[:1]
    sections[0].blocks.pop()  # the pointer to the full report
    return Document("Full report", "", [*sections, Section("Significance", blocks)])


@pytest.fixture(autouse=True)
def small_report(monkeypatch):
    monkeypatch.setattr(report, "build_report_document", build_small_report_document)


def make_results(models):
    rows = [make_row(model, 1 + index) for index, model in enumerate(models)]
    return make_table(*rows), make_details_by_cell(rows, include_figures=False)


def assert_matches_new_report(directory, models):
    expected_directory = directory.with_name("expected")
    write_report(*make_results(models), expected_directory)
    assert read_files(directory) == read_files(expected_directory)


@pytest.fixture
def directory(tmp_path):
    """A full report of the models a and b."""
    return write_report(*make_results("ab"), tmp_path / "report").parent


@pytest.fixture
def legacy_directory(directory):
    """That report with a name-only manifest, an unsigned figure and no version columns."""
    csv_path = directory / "results.csv"
    table = pd.read_csv(csv_path, dtype=str).drop(columns=["source_hash", "weights_revision"])
    table.to_csv(csv_path, index=False)
    (directory / "figures/pareto.png").write_bytes(make_png(2))
    names = [name for name in read_files(directory) if "/" in name]
    (directory / MANIFEST_FILE).write_text("".join(f"{name}\n" for name in sorted(names)))
    return directory


def test_user_files_are_all_named_and_nothing_is_written(tmp_path):
    for name in REPORT_FILES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("user content")
    before = read_files(tmp_path)
    with pytest.raises(UserError, match="Move or delete them") as raised:
        write_report(*make_results("ab"), tmp_path)
    assert [name for name in REPORT_FILES if name not in str(raised.value)] == []
    with pytest.raises(UserError, match=r"README\.md, index\.html, results\.csv, tables/leaderb"):
        write_summary(make_results("ab")[0], tmp_path)
    assert read_files(tmp_path) == before


@pytest.mark.parametrize("name", REPORT_FILES)
def test_edited_file_is_not_replaced(directory, name):
    (directory / name).write_bytes((directory / name).read_bytes() + b"\n")
    before = read_files(directory)
    with pytest.raises(UserError, match=f"edited since: {name}. Move"):
        write_report(*make_results("abc"), directory)
    assert read_files(directory) == before


def test_obsolete_file_is_deleted_only_if_generated_and_unedited(directory):
    (directory / "tables/significance.tex").write_text("edited")
    (directory / "figures/copy.png").write_bytes((directory / "figures/pareto.png").read_bytes())
    write_report(*make_results("a"), directory)
    assert [path.name for path in (directory / "figures").iterdir()] == ["copy.png"]
    assert (directory / "tables/significance.tex").read_text() == "edited"


def test_directory_at_a_file_path_is_refused_before_writing(tmp_path):
    (tmp_path / "index.html").mkdir()
    with pytest.raises(UserError, match=r"index\.html"):
        write_report(*make_results("ab"), tmp_path)
    assert read_files(tmp_path) == {}


def test_damaged_manifest_authorizes_no_replacement(directory):
    (directory / MANIFEST_FILE).write_text('{"file_hashes": ')
    with pytest.raises(UserError, match=r"results\.csv"):
        write_report(*make_results("abc"), directory)


@pytest.mark.parametrize("fixture_name", ["directory", "legacy_directory"])
def test_next_report_succeeds_after_a_kill_at_any_write(fixture_name, request, monkeypatch):
    original_directory, replace_file = request.getfixturevalue(fixture_name), Path.replace
    expected_directory = write_report(*make_results("a"), original_directory.parent / "new").parent
    # The manifest is written twice.
    for kill_index in range(len(read_files(original_directory)) + 1):
        directory = shutil.copytree(
            original_directory, original_directory.with_name(str(kill_index))
        )
        remaining_writes = list(range(kill_index))

        def replace_or_kill(path, target, remaining_writes=remaining_writes):
            if not remaining_writes:
                raise KeyboardInterrupt
            remaining_writes.pop()
            return replace_file(path, target)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "replace", replace_or_kill)
            write_report(*make_results("abc"), directory)
        write_report(*make_results("a"), directory)
        files = {
            name: data for name, data in read_files(directory).items() if "partial" not in name
        }
        assert files == read_files(expected_directory)


def test_legacy_directory_is_updated(legacy_directory):
    write_report(*make_results("ab"), legacy_directory)
    write_report(*make_results("abc"), legacy_directory)
    assert_matches_new_report(legacy_directory, "abc")


def test_legacy_directory_protects_newer_and_foreign_files(legacy_directory):
    os.utime(legacy_directory / "tables/leaderboard.tex", (time.time() + 60,) * 2)
    (legacy_directory / "results.csv").write_text("date,load\n")
    with pytest.raises(UserError, match=r"since: results\.csv, tables/leaderboard\.tex\. "):
        write_report(*make_results("abc"), legacy_directory)


def test_checkout_renders_in_place_without_altering_its_input(directory):
    for name in read_files(directory):
        if not name.startswith(("results", "figures")):
            (directory / name).unlink()
    csv_path = directory / "results.csv"
    pd.read_csv(csv_path, dtype=str).assign(comment="a user's column").to_csv(csv_path, index=False)
    (directory / "figures/pareto.png").write_bytes(sign_png(make_png(9)))
    sidecar = serialize_sidecar(make_results("abc")[1])
    (directory / "results.details.json.gz").write_bytes(sidecar)
    before = read_files(directory)
    for _ in range(2):
        write_report(*read_results_csv(csv_path), directory)
    after = read_files(directory)
    assert [name for name in before if before[name] != after[name]] == ["figures/pareto.png"]
    assert "README.md" in after
    with pytest.raises(UserError, match=r"results\.csv, results\.details\.json\.gz"):
        write_report(*make_results("abcd"), directory)


def test_report_without_details_keeps_the_sidecar_of_the_same_results(directory):
    before = read_files(directory)["results.details.json.gz"]
    write_report(make_results("ab")[0], {}, directory)
    assert read_files(directory)["results.details.json.gz"] == before


@pytest.mark.parametrize("fixture_name", ["directory", "legacy_directory"])
def test_summary_of_unchanged_results_leaves_the_report_untouched(fixture_name, request):
    directory = request.getfixturevalue(fixture_name)
    before = read_files(directory)
    assert write_summary(make_results("ab")[0], directory) == directory / "index.html"
    assert read_files(directory) == before


def test_summary_of_unchanged_results_restores_only_a_missing_page(directory):
    (directory / "index.html").unlink()
    before = read_files(directory)
    assert write_summary(make_results("ab")[0], directory).is_file()
    after = read_files(directory)
    assert [name for name in before if before[name] != after[name]] == [MANIFEST_FILE]


@pytest.mark.parametrize("fixture_name", ["directory", "legacy_directory"])
def test_summary_of_changed_results_keeps_and_flags_the_report_files(fixture_name, request):
    directory = request.getfixturevalue(fixture_name)
    before = read_files(directory)
    for models in ("abc", "abcd"):
        page = write_summary(make_results(models)[0], directory).read_text("utf-8")
        assert "not updated with these results: the files in figures/ and tables/" in page
        assert "To refresh them, run python -m bench report --suite made_up" in page
    after = read_files(directory)
    changed_names = {name for name in before if before[name] != after[name]}
    assert changed_names == {MANIFEST_FILE, "README.md", "index.html", "results.csv"}
    write_report(*make_results("a"), directory)
    assert_matches_new_report(directory, "a")


def test_summary_updates_its_tables_and_names_the_obsolete_ones(tmp_path):
    assert "Outdated" not in write_summary(make_table(make_row("old")), tmp_path).read_text("utf-8")
    page = write_summary(make_table(make_row("new", dataset="other")), tmp_path).read_text("utf-8")
    assert "new &" in (tmp_path / "tables/leaderboard.tex").read_text("utf-8")
    assert (tmp_path / "tables/scores-load.tex").exists()
    assert "not updated with these results: tables/scores-load.tex." in page


def test_signed_png_is_valid_and_any_edit_voids_the_signature():
    signed_png = sign_png(make_png(3))
    Image.open(io.BytesIO(signed_png)).verify()
    assert has_valid_png_signature(signed_png)
    edited_png = signed_png[:40] + bytes([signed_png[40] ^ 1]) + signed_png[41:]
    assert not any(map(has_valid_png_signature, [edited_png, make_png(3), b""]))
