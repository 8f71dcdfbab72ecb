"""Consistency of the manual with the repository and the published results."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from bench.suites.schema import load_suite

ROOT = Path(__file__).parents[1]
PUBLISHED_DIRECTORY = ROOT / "reports" / "published"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def iter_relative_links(page):
    """Yield the target path and the anchor of each relative link."""
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        yield (page.parent / path if path else page).resolve(), anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    for target, anchor in iter_relative_links(page):
        assert target.exists()
        assert not anchor or anchor in list_anchors(target), target


def test_results_page_matches_published_results():
    script = runpy.run_path(str(ROOT / "benchmarks" / "results_tables.py"))
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    tables = map(script["format_markdown_table"], script["iter_tables"]())
    assert [table for table in tables if table not in page] == []


def test_published_directory_has_only_results_suites_and_linked_files():
    linked_paths = {target for page in PAGES for target, _ in iter_relative_links(page)}
    allowed_patterns = ("*.yaml", "results.csv", "results.details.json.gz", "index.html", ".*")
    paths = [path for path in PUBLISHED_DIRECTORY.rglob("*") if path.is_file()]
    unlinked_paths = [path for path in paths if path.resolve() not in linked_paths]
    assert [path for path in unlinked_paths if not any(map(path.match, allowed_patterns))] == []
    assert sum(path.stat().st_size for path in paths if path.name != "index.html") < 10**7


@pytest.mark.parametrize(
    "path", sorted(PUBLISHED_DIRECTORY.glob("*.yaml")), ids=lambda path: path.name
)
def test_published_suite_has_a_result_table(path):
    assert (path.parent / load_suite(str(path)).name / "results.csv").exists()


def test_render_reports_writes_only_to_the_output_directory(tmp_path, monkeypatch):
    def get_modification_times():
        return {path: path.stat().st_mtime_ns for path in PUBLISHED_DIRECTORY.rglob("*")}

    expected_times = get_modification_times()
    monkeypatch.setattr(sys, "argv", ["render_reports.py", "efficiency", "--out", str(tmp_path)])
    runpy.run_path(str(ROOT / "benchmarks" / "render_reports.py"), run_name="__main__")
    assert list((tmp_path / "efficiency" / "figures").glob("*.png"))
    assert get_modification_times() == expected_times
