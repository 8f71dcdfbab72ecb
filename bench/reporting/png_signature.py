"""A checksum inside a PNG, which identifies an unedited figure of a report without a manifest."""

import hashlib
import struct
import zlib

_END_CHUNK_SIZE = 12  # bytes of the IEND chunk, which ends every PNG


def sign_png(png: bytes) -> bytes:
    """Return `png` with a text chunk that holds its SHA-256 hash."""
    return png[:-_END_CHUNK_SIZE] + _make_signature_chunk(png) + png[-_END_CHUNK_SIZE:]


def has_valid_png_signature(content: bytes) -> bool:
    """Return whether `content` is an unmodified result of `sign_png`."""
    chunk_start = -_END_CHUNK_SIZE - len(_make_signature_chunk(b""))
    return sign_png(content[:chunk_start] + content[-_END_CHUNK_SIZE:]) == content


def _make_signature_chunk(png: bytes) -> bytes:
    text = b"DecoBench\0" + hashlib.sha256(png).hexdigest().encode()
    body = b"tEXt" + text
    return struct.pack(">I", len(text)) + body + struct.pack(">I", zlib.crc32(body))
