"""Locate a catalogue file on disk, or download it to the user's cache."""

import os
from pathlib import Path

import pooch

from bench.data.catalogue import CatalogueEntry
from bench.errors import UserError
from models.hub import is_offline


class DatasetUnavailableError(UserError):
    """A dataset's file is absent or corrupt. A suite continues with its other datasets."""


def list_data_directories() -> list[Path]:
    """Return the directories of BENCH_DATA_DIR in search order. It is a list like PATH."""
    entries = os.environ.get("BENCH_DATA_DIR", "").split(os.pathsep)
    return [Path(entry).expanduser() for entry in entries if entry]


def get_cache_directory() -> Path:
    """Return the directory of the user's downloaded datasets."""
    return Path(pooch.os_cache("decobench"))


def locate_dataset_file(name: str, entry: CatalogueEntry) -> Path:
    """Find a catalogue file in BENCH_DATA_DIR, then in the cache, and otherwise download it.

    Args:
        name: The dataset's name, for error messages.
        entry: The catalogue entry with the file's URL and checksum.

    Returns:
        The path of a file whose SHA-256 equals `entry.sha256`.

    Raises:
        DatasetUnavailableError: If the checksum differs, or if the file is absent and the download
            fails or is disabled.
    """
    cache_directory = get_cache_directory()
    search_directories = [*list_data_directories(), cache_directory]
    for path in (directory / entry.file_name for directory in search_directories):
        if not path.is_file():
            continue
        if pooch.file_hash(str(path)) != entry.sha256:
            raise DatasetUnavailableError(
                f"{name}: {path} is corrupt or modified (its SHA-256 is not {entry.sha256}). "
                f"Delete it or replace it with {entry.url}; to use it unchanged, pass it to --data."
            )
        return path

    hint = f"Save {entry.url} as {search_directories[0] / entry.file_name}"
    if is_offline():
        raise DatasetUnavailableError(f"{name} is not on disk, and BENCH_OFFLINE is set. {hint}")
    pooch.get_logger().setLevel("WARNING")
    checksum = f"sha256:{entry.sha256}"
    try:
        return Path(
            pooch.retrieve(entry.url, checksum, entry.file_name, cache_directory, progressbar=True)
        )
    except ValueError as error:
        raise DatasetUnavailableError(
            f"{name}: the downloaded file has the wrong checksum. {hint}"
        ) from error
    except OSError as error:
        raise DatasetUnavailableError(
            f"{name} could not be downloaded ({type(error).__name__}). {hint}"
        ) from error
