"""Atomic file replacement."""

import os
import stat
import uuid
from contextlib import suppress
from pathlib import Path

from bench.errors import UserError

PARTIAL_FILE_PREFIX = ".partial-"


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that it holds either its old content or `content`.

    An existing file keeps its mode, and a symbolic link keeps its target.

    Args:
        path: The file to write. Missing parent directories are created.
        content: The file's new content.

    Raises:
        UserError: The file cannot be written, for example because the disk is full.
    """
    try:
        mode = _get_file_mode(path)
        if mode is None or stat.S_ISREG(mode):
            _replace_file(Path(os.path.realpath(path)), content, mode)
        else:  # a device or a pipe must not be replaced by a regular file
            path.write_bytes(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def _get_file_mode(path: Path) -> int | None:
    try:
        return path.stat().st_mode
    except FileNotFoundError:
        return None


def _replace_file(path: Path, content: bytes, mode: int | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f"{PARTIAL_FILE_PREFIX}{uuid.uuid4().hex}")
    try:
        with partial_path.open("xb") as file:
            if mode is not None:
                with suppress(PermissionError):  # some file systems have no modes
                    partial_path.chmod(stat.S_IMODE(mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)
