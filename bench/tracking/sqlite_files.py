"""Creation and crash recovery of SQLite files. Nothing here deletes an existing database.

The caller holds the store's write lock.
"""

import logging
import shutil
import sqlite3
import struct
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

# The layouts are those of https://www.sqlite.org/fileformat2.html.
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_JOURNAL_HEADER = struct.Struct(">8s5I")
_DATABASE_HEADER = struct.Struct(">24x2I")  # the change counter and the page count

_logger = logging.getLogger(__name__)


def _get_journal_path(database: Path) -> Path:
    return database.with_name(f"{database.name}-journal")


def _move_aside(path: Path, reason: str) -> None:
    destination = path.with_name(f"{path.name}.unused-{time.time_ns()}")
    path.rename(destination)
    _logger.warning("Moved %s to %s, because %s.", path, destination.name, reason)


def _read_hot_journal(database: Path) -> bytes:
    """Return the rollback journal if SQLite would apply it, and otherwise no bytes."""
    with suppress(FileNotFoundError):
        journal = _get_journal_path(database).read_bytes()
        if journal.startswith(_JOURNAL_MAGIC) and len(journal) >= _JOURNAL_HEADER.size:
            return journal
    return b""


def _find_original_change_counter(journal: bytes) -> int | None:
    """Return the change counter before the transaction, if `journal` holds page 1."""
    *_, sector_size, page_size = _JOURNAL_HEADER.unpack_from(journal)
    offset = 0
    while sector_size and journal.startswith(_JOURNAL_MAGIC, offset):
        record_count = int.from_bytes(journal[offset + 8 : offset + 12])
        offset += sector_size
        for _ in range(min(record_count, (len(journal) - offset) // (page_size + 8))):
            if int.from_bytes(journal[offset : offset + 4]) == 1:
                return _DATABASE_HEADER.unpack_from(journal, offset + 4)[0]
            offset += page_size + 8  # a record is a page number, a page and a checksum
        offset += -offset % sector_size
    return None


def _is_journal_of(database: Path, journal: bytes) -> bool:
    with database.open("rb") as file:
        header = file.read(_DATABASE_HEADER.size).ljust(_DATABASE_HEADER.size, b"\0")
    change_counter, page_count = _DATABASE_HEADER.unpack(header)
    original_counter = _find_original_change_counter(journal)
    if original_counter is None:  # the transaction had not changed the database's header
        return page_count == _JOURNAL_HEADER.unpack_from(journal)[3]
    return change_counter in (original_counter, original_counter + 1)


def _has_no_rows(database: Path, table: str) -> bool:
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            return connection.execute(f"SELECT 1 FROM {table}").fetchone() is None
    except sqlite3.DatabaseError as error:
        return "no such table" in str(error)


def has_content(database: Path) -> bool:
    """Return whether the file `database` exists and is not empty."""
    return database.exists() and database.stat().st_size > 0


def recover_database(database: Path, required_table: str) -> None:
    """Move aside the files of a killed process that would damage `database` or block its use.

    Args:
        database: The SQLite file, which need not exist.
        required_table: A table that has rows in any database that holds data.
    """
    # SQLite applies a journal to whichever file has the database's name, such as a restored
    # backup. The second read detects a transaction that another process has just committed.
    journal = _read_hot_journal(database)
    is_foreign = journal and not (database.exists() and _is_journal_of(database, journal))
    if is_foreign and journal == _read_hot_journal(database):
        _move_aside(_get_journal_path(database), f"it does not belong to this {database.name}")

    # DecoBench 0.1 created a database in place, and kept this marker until it was complete.
    marker = database.with_name(f".{database.name}.creating")
    if marker.exists():
        if has_content(database) and _has_no_rows(database, required_table):
            _move_aside(database, "its creation was interrupted")
        marker.unlink()


def create_database(database: Path, create_schema: Callable[[Path], object]) -> None:
    """Create `database` under a temporary name and rename it, unless it has content already.

    Args:
        database: The SQLite file.
        create_schema: Creates the tables in the file that it is passed, and closes the file.
    """
    if has_content(database):
        return
    staging_directory = database.with_name(f".{database.name}.partial")
    shutil.rmtree(staging_directory, ignore_errors=True)
    staging_directory.mkdir(parents=True)
    try:
        create_schema(staging_directory / database.name)
        if not has_content(database):  # a backup may have been restored in the meantime
            (staging_directory / database.name).replace(database)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def has_hot_journal(database: Path) -> bool:
    """Return whether SQLite must write to `database` before it can read it."""
    return bool(_read_hot_journal(database))


def copy_database(database: Path, output_directory: Path) -> Path:
    """Copy `database` and its journal into `output_directory`, and return the copy's path."""
    for path in (database, _get_journal_path(database)):
        shutil.copyfile(path, output_directory / path.name)
    return output_directory / database.name
