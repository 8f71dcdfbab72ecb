"""Writes a result table as a report directory: HTML, Markdown, figures, LaTeX tables and CSV."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bench.errors import UserError
from bench.reporting.builder import build_report_document, build_summary_document
from bench.reporting.details_reader import DetailsReader
from bench.reporting.document import Document, Figure, Table
from bench.reporting.manifest import (
    HTML_FILE,
    MARKDOWN_FILE,
    RESULTS_FILE,
    SIDECAR_FILE,
    compute_results_hash,
)
from bench.reporting.output_directory import OutputDirectory
from bench.reporting.png_signature import sign_png
from bench.reporting.render.html import render_html
from bench.reporting.render.latex import render_latex_document, render_latex_table
from bench.reporting.render.markdown import render_markdown
from bench.reporting.results_csv import format_results_csv, read_results_csv, serialize_sidecar
from bench.result_schema.details import CellDetails
from bench.text_format import format_list

_MAX_FILE_STEM_LENGTH = 80


def write_report(
    table: pd.DataFrame, details: Mapping[str, CellDetails], output_directory: Path
) -> Path:
    """Write the full report, and delete the figures, tables and submissions that it no longer has.

    A results.csv that already holds `table` is not rewritten, nor is its sidecar if `details` is
    empty or was read from it. So a report never alters its own input.

    Args:
        table: The result table.
        details: The cells' details by cell ID. Any cell may be absent.
        output_directory: The report directory, which is created if necessary.

    Returns:
        The path of the HTML page.

    Raises:
        UserError: A file cannot be written, or would replace one that DecoBench did not write or
            that was edited since.
    """
    directory = OutputDirectory(output_directory)
    results_hash = compute_results_hash(table)
    details_reader = DetailsReader(details)
    document = build_report_document(table, details_reader)
    files = _render_assets(document)
    existing_details = _read_details_if_same_results(directory.path, results_hash)
    if existing_details is None or (details and details != existing_details):
        files[SIDECAR_FILE] = serialize_sidecar(details_reader.get_used_details())
    if existing_details is None:
        files[RESULTS_FILE] = format_results_csv(table).encode()
    # The pages are written last, so that they never link to a file that does not exist yet.
    directory.write_files(files | _render_pages(document), results_hash, is_full_report=True)
    return directory.path / HTML_FILE


def write_summary(table: pd.DataFrame, output_directory: Path) -> Path:
    """Write the report's tables, without figures or significance tests. Nothing is deleted.

    If the directory already shows `table`, it is left as it is. Otherwise the pages and the CSV
    are updated. The figures and tables of an earlier full report are kept, and the pages say that
    they are outdated. Its sidecar is keyed by cell, so it remains valid.

    Args:
        table: The result table.
        output_directory: The report directory, which is created if necessary.

    Returns:
        The path of the HTML page.

    Raises:
        UserError: A file cannot be written, or would replace one that DecoBench did not write or
            that was edited since.
    """
    directory = OutputDirectory(output_directory)
    page_path = directory.path / HTML_FILE
    results_hash = compute_results_hash(table)
    is_unchanged = directory.manifest.results_hash == results_hash
    if is_unchanged and page_path.is_file():
        return page_path

    document = build_summary_document(table)
    if is_unchanged:
        files = {HTML_FILE: render_html(document).encode()}
    else:
        # A summary's study tables lack the tests, so they must not replace a full report's.
        files = {} if directory.manifest.has_full_report else _render_assets(document)
        if outdated_names := [
            name for name in directory.list_generated_assets() if name not in files
        ]:
            note = _describe_outdated_files(outdated_names, directory.manifest.has_full_report)
            document = build_summary_document(table, note)
        if _read_details_if_same_results(directory.path, results_hash) is None:
            files[RESULTS_FILE] = format_results_csv(table).encode()
        files |= _render_pages(document)
    directory.write_files(files, results_hash, is_full_report=False)
    return page_path


def _describe_outdated_files(names: list[str], has_full_report: bool) -> str:
    directories = sorted({f"{name.partition('/')[0]}/" for name in names})
    files = f"the files in {format_list(directories)}" if has_full_report else format_list(names)
    return f"Left from an earlier report, and not updated with these results: {files}."


def _read_details_if_same_results(
    directory: Path, results_hash: str
) -> dict[str, CellDetails] | None:
    """Return the details beside the directory's CSV if it holds these results, otherwise None."""
    try:
        table, details = read_results_csv(directory / RESULTS_FILE)
    except UserError:
        return None
    return details if compute_results_hash(table) == results_hash else None


def _render_assets(document: Document) -> dict[str, bytes]:
    """Assign file names to the document's figures and tables, and return all its assets."""
    _assign_file_names(document)
    figures = [block for block in document.blocks if isinstance(block, Figure)]
    tables = [block for block in document.blocks if isinstance(block, Table) and block.name]
    files = {f"figures/{figure.name}.png": sign_png(figure.png) for figure in figures}
    files |= {f"tables/{table.name}.tex": render_latex_table(table).encode() for table in tables}
    if tables:
        files["tables/all.tex"] = render_latex_document([table.name for table in tables]).encode()
    return files | document.attachments


def _render_pages(document: Document) -> dict[str, bytes]:
    return {
        MARKDOWN_FILE: render_markdown(document).encode(),
        HTML_FILE: render_html(document).encode(),
    }


def _assign_file_names(document: Document) -> None:
    """Make the names of figures and tables unique, and valid on any file system."""
    name_counts: Counter[tuple[type, str]] = Counter()
    for section in document.sections:
        for index, block in enumerate(section.blocks):
            if isinstance(block, Figure | Table) and block.name:
                name = "-".join(re.findall("[a-z0-9]+", block.name.lower()))[:_MAX_FILE_STEM_LENGTH]
                name_counts[type(block), name] += 1
                count = name_counts[type(block), name]
                # No name contains two consecutive hyphens, so a numbered name cannot collide.
                section.blocks[index] = replace(block, name=name + f"--{count}" * (count > 1))
