"""One full report whose names contain markup, checked as HTML, Markdown and LaTeX."""

import html
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from bench.reporting.report import write_report
from bench.reporting.results_csv import read_results_csv
from tests.reporting import factory
from tests.reporting.directories import read_files

NAMES = ["_a$\\frac$_", "<b>x</b>&amp;", "=50%|*y*", "[é]~#{電}^"]
DATASET = "../a b/<i>$"


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    rows = factory.make_row_grid(NAMES, [DATASET, "load"], trials=4)
    rows += factory.make_ablation_rows(NAMES[0], dataset="load")[3 * 7 :]
    rows += [
        row for row in factory.make_ablation_rows(NAMES[0]) if row["study"] in ("alpha", "streams")
    ]
    rows += [
        factory.make_row(NAMES[1], dataset="city", study="case_study", stride=1),
        factory.make_cost_only_row(NAMES[2], study="complexity"),
        factory.make_row("broken", status="failed", reason="<script>alert(1)</script>"),
    ]
    details = factory.make_details_by_cell(rows)
    # Some cells have no details.
    details = {cell_id: item for cell_id, item in details.items() if "alpha=10" not in cell_id}
    return write_report(
        factory.make_table(*rows), details, tmp_path_factory.mktemp("report")
    ).parent


def test_every_figure_type_is_written_and_linked_with_a_safe_name(report_directory):
    names = [path.name for path in (report_directory / "figures").iterdir()]
    assert {re.split("[-.]", name)[0] for name in names} == {
        "wins", "ranks", "coverage", "reliability", "pareto", "costs", "steps", "study",
        "forecasts", "components", "latents", "rolling", "search",
    }  # fmt: skip
    assert all(re.fullmatch(r"[a-z0-9-]+\.png", name) for name in names)
    linked_names = re.findall(
        r"\(figures/(.*?)\)", (report_directory / "README.md").read_text("utf-8")
    )
    assert sorted(linked_names) == sorted(names)


def test_csv_and_sidecar_reproduce_the_report_exactly(report_directory, tmp_path):
    write_report(*read_results_csv(report_directory / "results.csv"), tmp_path)
    before, after = read_files(report_directory), read_files(tmp_path)
    assert [name for name in before | after if before.get(name) != after.get(name)] == []


def test_markdown_escapes_names(report_directory):
    text = (report_directory / "README.md").read_text("utf-8")
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    cells = {html.unescape(cell) for cell in re.findall("<td[^>]*>([^<]*)</td>", page)}
    assert {*NAMES, DATASET, "<script>alert(1)</script>"} <= cells
    assert "Too few trials for parameter importance" in page


def test_page_is_self_contained_escaped_and_fits_the_viewport(report_directory):
    playwright_api = pytest.importorskip("playwright.sync_api")
    executable = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with playwright_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=["--disable-background-networking"]
        )
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((report_directory / "index.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("h2").first.inner_text() == "Summary"
        assert page.locator("script, b, i").count() == 0
        assert set(NAMES) <= set(page.locator("td").all_text_contents())
        for width in (1400, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_latex_tables_compile(report_directory, tmp_path):
    executable = shutil.which("pdflatex") or pytest.skip("pdflatex is not installed")
    command = [executable, "-halt-on-error", f"-output-directory={tmp_path}", "all.tex"]
    process = subprocess.run(
        command, cwd=report_directory / "tables", capture_output=True, input=b""
    )
    assert process.returncode == 0, process.stdout[-1000:]
    assert b"Missing character" not in (tmp_path / "all.log").read_bytes()
    assert r"=50\%\textbar{}{*}y{*} &" in (report_directory / "tables/leaderboard.tex").read_text(
        "utf-8"
    )
