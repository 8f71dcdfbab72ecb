"""Download a task's files from its repository on the Hugging Face Hub, at a pinned revision."""

import json
import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import pooch
import yaml

from bench.data.download import DatasetUnavailableError, get_cache_directory
from bench.data.leaderboards.definitions import GiftEvalTask, TaskDefinition
from models.hub import is_offline

# autogluon/chronos_datasets_extra is absent: it holds a loading script instead of data files.
REVISIONS = {
    "Salesforce/GiftEval": "30841734ac5cfddbd0c3bad6d09d2b6b32becbb0",
    "autogluon/fev_datasets": "d3e7e720f4158eab03ebcb021f1cce779cd92acc",
    "autogluon/chronos_datasets": "eeecad0b82a8c237e212ce6f8d1abecb513e2cec",
}


def _parse_dataset_card(text: str) -> dict[str, str]:
    """Return the path pattern of each configuration's `train` split, from the card's header."""
    header = yaml.safe_load(text.removeprefix("---").partition("\n---")[0])
    return {
        config["config_name"]: files["path"]
        for config in header["configs"]
        for files in config["data_files"]
        if files["split"] == "train"
    }


def _parse_directory_listing(text: str) -> dict[str, str | None]:
    """Return each file's SHA-256 by name. The hub lists it only for files in large-file storage."""
    return {
        PurePosixPath(entry["path"]).name: entry.get("lfs", {}).get("oid")
        for entry in json.loads(text)
        if entry["type"] == "file"
    }


class HubDownloader:
    """Downloads files to the user's cache. After a network failure, it only reads the cache."""

    def __init__(self) -> None:
        self._endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        self._offline_reason = "BENCH_OFFLINE forbids downloads" if is_offline() else ""
        self._errors_by_url: dict[str, str] = {}
        self._patterns_by_repository: dict[str, dict[str, str]] = {}

    def _retrieve_file(self, url: str, path: Path, sha256: str | None = None) -> Path:
        """Download `url` to `path`, unless the cache already has it."""
        if path.is_file() and sha256 in (None, pooch.file_hash(str(path))):
            return path
        if reason := self._offline_reason or self._errors_by_url.get(url):
            raise DatasetUnavailableError(reason)
        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(url, sha256, path.name, path.parent, progressbar=bool(sha256))
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"HTTP {status}" if status else type(error).__name__
            self._errors_by_url[url] = f"the download of {url} failed ({cause})"
            if status != HTTPStatus.NOT_FOUND:
                self._offline_reason = self._errors_by_url[url]
        except ValueError:
            self._errors_by_url[url] = f"the download of {url} has the wrong checksum"
        else:
            return path
        raise DatasetUnavailableError(self._errors_by_url[url])

    def _retrieve_metadata[T](self, url: str, path: Path, parse: Callable[[str], T]) -> T:
        self._retrieve_file(url, path)
        try:
            return parse(path.read_text("utf-8"))
        except (ValueError, LookupError, TypeError, yaml.YAMLError) as error:
            path.unlink()
            self._errors_by_url[url] = f"the response from {url} is malformed"
            raise DatasetUnavailableError(self._errors_by_url[url]) from error

    def download_task_files(self, task: TaskDefinition) -> list[Path]:
        """Return the Arrow or Parquet shards of `task` in order, downloading those not cached.

        Raises:
            DatasetUnavailableError: A file is not cached, and its download fails or is disabled.
        """
        repository = task.repository
        if not (revision := REVISIONS.get(repository)):
            raise DatasetUnavailableError(
                f"{repository} builds its data with a script, which DecoBench does not run"
            )
        cache_directory = get_cache_directory() / repository / revision
        files_url = f"{self._endpoint}/datasets/{repository}/resolve/{revision}"
        if isinstance(task, GiftEvalTask):
            pattern = f"{task.directory}/data-*.arrow"
        else:
            if repository not in self._patterns_by_repository:
                self._patterns_by_repository[repository] = self._retrieve_metadata(
                    f"{files_url}/README.md", cache_directory / "README.md", _parse_dataset_card
                )
            pattern = self._patterns_by_repository[repository].get(task.directory, "")
        directory, _, name_pattern = pattern.rpartition("/")
        if not directory or directory.startswith("/") or ".." in directory:
            raise DatasetUnavailableError(f"{repository} has no directory for {task.directory}")
        checksums = self._retrieve_metadata(
            f"{self._endpoint}/api/datasets/{repository}/tree/{revision}/{quote(directory)}",
            cache_directory / directory / "listing.json",
            _parse_directory_listing,
        )
        names = sorted(name for name in checksums if fnmatchcase(name, name_pattern))
        if not names:
            raise DatasetUnavailableError(f"{repository} has no file that matches {pattern}")
        return [
            self._retrieve_file(
                f"{files_url}/{quote(directory)}/{quote(name)}",
                cache_directory / directory / name,
                checksums[name],
            )
            for name in names
        ]
