"""The record of the files that DecoBench wrote to a report directory."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ValidationError

from bench.atomic_write import write_atomically
from bench.errors import UserError
from bench.reporting.benchmarks.submission import SUBMISSION_DIRECTORY
from bench.reporting.render import PAGE_SIGNATURE
from bench.reporting.results_csv import format_results_csv, get_sidecar_path, read_results_csv
from bench.result_schema.table import make_result_table, table_to_rows

MANIFEST_FILE = ".report-files"
RESULTS_FILE = "results.csv"
SIDECAR_FILE = get_sidecar_path(Path(RESULTS_FILE)).name
MARKDOWN_FILE = "README.md"
HTML_FILE = "index.html"
_ASSET_PATTERNS = ("figures/*", "tables/*", f"{SUBMISSION_DIRECTORY}/*/*")

# A name-only manifest was written last, so a newer file was edited. The tolerance allows for a
# copy or a checkout, which sets the modification times in any order.
_MODIFICATION_TOLERANCE_SECONDS = 10
# Bytes that each unlisted file of a directory with a name-only manifest contains.
_LEGACY_MARKERS = {
    RESULTS_FILE: b"model,variant,dataset,lookback,horizon,seed,",
    SIDECAR_FILE: b"\x1f\x8b",
    MARKDOWN_FILE: PAGE_SIGNATURE.encode(),
    HTML_FILE: PAGE_SIGNATURE.encode(),
}
_LEGACY_SUMMARY_MARKER = b"This is the summary."


class Manifest(BaseModel):
    """The content of `MANIFEST_FILE`.

    Attributes:
        results_hash: `compute_results_hash` of the table that the pages show. Empty during a write.
        has_full_report: Whether the figures and tables are those of a full report.
        file_hashes: By relative path, the hash of the content that DecoBench wrote. During a
            write, a file has both its old and its new hash.
    """

    format: Literal[2] = 2
    results_hash: str = ""
    has_full_report: bool = False
    file_hashes: dict[str, list[str]] = {}


def compute_content_hash(content: bytes) -> str:
    """Return the SHA-256 hash of `content` in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def compute_results_hash(table: pd.DataFrame) -> str:
    """Return a hash of a result table's values that survives a round trip through CSV."""
    return compute_content_hash(
        format_results_csv(make_result_table(table_to_rows(table))).encode()
    )


def read_optional_file(path: Path) -> bytes | None:
    """Read a file of a report directory.

    Args:
        path: The file.

    Returns:
        Its content, or None if nothing exists at `path`.

    Raises:
        UserError: Something unreadable is at `path`, such as a directory or a broken link.
    """
    try:
        return path.read_bytes()
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            return None
        raise UserError(
            f"Cannot read {path}: {error.strerror}. Move it, or choose another output directory."
        ) from error


def list_asset_files(directory: Path) -> list[str]:
    """Return the relative paths of the figures, tables and submission files, sorted."""
    return sorted(
        path.relative_to(directory).as_posix()
        for pattern in _ASSET_PATTERNS
        for path in directory.glob(pattern)
        if path.is_file()
    )


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest of a report directory.

    Args:
        directory: The directory, which need not exist.

    Returns:
        The manifest. An absent or damaged one lists no file, so that none is replaced.

    Raises:
        UserError: A file is unreadable.
    """
    content = read_optional_file(directory / MANIFEST_FILE)
    if content is None:
        return Manifest()
    lines = content.decode(errors="replace").splitlines()
    if all(line.startswith(("figures", "tables")) for line in lines):
        return _convert_legacy_manifest(directory, set(lines))
    try:
        return Manifest.model_validate_json(content)
    except ValidationError:
        return Manifest()


def write_manifest(directory: Path, manifest: Manifest) -> None:
    """Replace the manifest of `directory` atomically."""
    write_atomically(directory / MANIFEST_FILE, f"{manifest.model_dump_json(indent=1)}\n".encode())


def _convert_legacy_manifest(directory: Path, listed_names: set[str]) -> Manifest:
    """Convert the earlier format, which lists the figures and tables by name without hashes."""
    manifest = Manifest()
    max_mtime = (directory / MANIFEST_FILE).stat().st_mtime + _MODIFICATION_TOLERANCE_SECONDS
    for name in [*listed_names.intersection(list_asset_files(directory)), *_LEGACY_MARKERS]:
        path = directory / name
        content = read_optional_file(path)
        if content is None or _LEGACY_MARKERS.get(name, b"") not in content:
            continue
        if name in (MARKDOWN_FILE, HTML_FILE):
            manifest.has_full_report |= _LEGACY_SUMMARY_MARKER not in content
        if path.stat().st_mtime <= max_mtime:
            manifest.file_hashes[name] = [compute_content_hash(content)]
    if RESULTS_FILE in manifest.file_hashes:
        with suppress(UserError):
            table, _ = read_results_csv(directory / RESULTS_FILE)
            manifest.results_hash = compute_results_hash(table)
    return manifest
