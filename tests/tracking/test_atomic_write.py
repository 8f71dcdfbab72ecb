import errno
import os
import stat

import pytest

from bench.atomic_write import write_atomically
from bench.errors import UserError


def test_failed_write_keeps_the_old_content_and_leaves_no_partial_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (path := tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(UserError, match="file: No space left"):
        write_atomically(path, b"new")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


def test_symlink_and_mode_are_preserved(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o600)


def test_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(path, b"new")
        assert (reader.read(), path.is_fifo()) == (b"new", True)
