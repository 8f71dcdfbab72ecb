"""Cell results that a remote store has not received yet, as one ZIP file each."""

import hashlib
import io
import json
import zipfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from bench.atomic_write import write_atomically
from bench.errors import UserError
from bench.tracking.records import FORMAT_VERSION, RunRecord

_MANIFEST_NAME = "run.json"
_ARTIFACT_PREFIX = "artifacts/"


def _hash_suite_name(suite: str) -> str:
    return hashlib.sha256(suite.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class PendingResults:
    """The pending results of one store."""

    directory: Path

    def _get_path(self, suite: str, cell_id: str) -> Path:
        return self.directory / f"{_hash_suite_name(suite)}-{cell_id}.zip"

    def has_result(self, suite: str, cell_id: str) -> bool:
        """Return whether the result of this cell of `suite` is pending."""
        return self._get_path(suite, cell_id).exists()

    def list_files(self, suite: str | None = None) -> list[Path]:
        """Return the files of `suite`, or of all suites, in no particular order."""
        prefix = "" if suite is None else _hash_suite_name(suite)
        return list(self.directory.glob(f"{prefix}*.zip"))

    def add_result(self, suite: str, record: RunRecord) -> None:
        """Write a cell's run to disk, replacing any pending run of the same cell.

        Raises:
            UserError: The file cannot be written.
        """
        run = asdict(replace(record, artifacts={}))
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            manifest = {"format": FORMAT_VERSION, "suite": suite, "run": run}
            archive.writestr(_MANIFEST_NAME, json.dumps(manifest))
            for name, content in record.artifacts.items():
                archive.writestr(_ARTIFACT_PREFIX + name, content)
        write_atomically(self._get_path(suite, record.tags["cell_id"]), buffer.getvalue())


def read_pending_result(path: Path) -> tuple[str, RunRecord]:
    """Return the suite name and the run that `PendingResults.add_result` wrote to `path`.

    Raises:
        UserError: The file is damaged or has a newer format.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST_NAME))
            artifacts = {
                name.removeprefix(_ARTIFACT_PREFIX): archive.read(name)
                for name in archive.namelist()
                if name != _MANIFEST_NAME
            }
        if manifest["format"] > FORMAT_VERSION:
            raise ValueError(f"its format version is {manifest['format']}")
        children = [RunRecord(**child) for child in manifest["run"]["children"]]
        fields = manifest["run"] | {"artifacts": artifacts, "children": children}
        return manifest["suite"], RunRecord(**fields)
    except (OSError, zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"Cannot read the pending result {path}: {error}. Delete it to train its cell again."
        ) from error
