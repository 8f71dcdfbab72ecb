"""Writes a report's files without replacing or deleting any file that a user wrote or edited."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bench.atomic_write import write_atomically
from bench.errors import UserError
from bench.reporting.benchmarks.submission import SUBMISSION_DIRECTORY
from bench.reporting.manifest import (
    Manifest,
    compute_content_hash,
    list_asset_files,
    read_manifest,
    read_optional_file,
    write_manifest,
)
from bench.reporting.png_signature import has_valid_png_signature


class OutputDirectory:
    """A report directory, with its manifest.

    A file is *generated* if its content has a hash that the manifest records for its path.
    """

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.manifest = read_manifest(self.path)

    def list_generated_assets(self) -> list[str]:
        """Return the relative paths of the generated figures, tables and submissions, sorted."""
        return [
            name
            for name in list_asset_files(self.path)
            if name in self.manifest.file_hashes
            and self._is_generated(name, read_optional_file(self.path / name) or b"")
        ]

    def write_files(
        self, files: Mapping[str, bytes], results_hash: str, *, is_full_report: bool
    ) -> None:
        """Write files atomically, one at a time, and record them in the manifest.

        Args:
            files: The content by relative path, in the order of writing.
            results_hash: The hash of the result table that the files show.
            is_full_report: If true, generated assets that are not in `files` are
                deleted. Otherwise nothing is deleted.

        Raises:
            UserError: A file cannot be written, or would replace a user's file. In the second
                case nothing is written.
        """
        self._check_conflicts(files)
        old_hashes = self.manifest.file_hashes
        new_hashes = {name: [compute_content_hash(content)] for name, content in files.items()}
        has_full_report = is_full_report or self.manifest.has_full_report
        # Record both hashes first, so that the next report accepts either after a kill.
        both_hashes = {
            name: sorted({*old_hashes.get(name, []), *hashes})
            for name, hashes in new_hashes.items()
        }
        self._save_manifest(old_hashes | both_hashes, "", has_full_report)
        for name, content in files.items():
            write_atomically(self.path / name, content)
        file_hashes = old_hashes | new_hashes
        if is_full_report:
            for name in self.list_generated_assets():
                if name not in files:
                    self._delete_file(name)
                    del file_hashes[name]
        self._save_manifest(file_hashes, results_hash, has_full_report)

    def _is_generated(self, name: str, content: bytes) -> bool:
        return compute_content_hash(content) in self.manifest.file_hashes.get(name, [])

    def _is_replaceable(self, name: str, new_content: bytes) -> bool:
        content = read_optional_file(self.path / name)
        if content is None or content == new_content:
            return True
        # Figures are often kept in version control without the manifest.
        return self._is_generated(name, content) or has_valid_png_signature(content)

    def _check_conflicts(self, files: Mapping[str, bytes]) -> None:
        if names := [name for name in sorted(files) if not self._is_replaceable(name, files[name])]:
            raise UserError(
                f"Nothing was written to {self.path}, because it would replace files that "
                f"DecoBench did not write or that were edited since: {', '.join(names)}. "
                "Move or delete them, or choose another directory with `report --out`."
            )

    def _delete_file(self, name: str) -> None:
        try:
            (self.path / name).unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"Cannot delete {self.path / name}: {error.strerror}.") from error
        if name.startswith(SUBMISSION_DIRECTORY):
            with suppress(OSError):  # the model's directory still has files
                (self.path / name).parent.rmdir()

    def _save_manifest(
        self, file_hashes: dict[str, list[str]], results_hash: str, has_full_report: bool
    ) -> None:
        self.manifest = Manifest(
            results_hash=results_hash,
            has_full_report=has_full_report,
            file_hashes=dict(sorted(file_hashes.items())),
        )
        write_manifest(self.path, self.manifest)
