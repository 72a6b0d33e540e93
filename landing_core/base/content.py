"""A file's bytes: in memory when small, on local disk when large."""

import hashlib
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

Content: TypeAlias = bytes | Path

IN_MEMORY = 16 << 20  # above this many bytes, hand over a Path
PIECE = 4 << 20  # of a large file: so much that its reader seldom has to wait for another thread's Python

_UNSAFE = re.compile(r"[^\w.,()+=@ -]+")
_LONGEST_NAME = 150  # bytes; file systems allow 255


def reader(content: Content) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


def size_of(content: Content) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def head(content: Content, count: int) -> bytes:
    if isinstance(content, bytes):
        return content[:count]
    with content.open("rb") as stream:
        return stream.read(count)


def whole(content: Content) -> bytes:
    return content if isinstance(content, bytes) else content.read_bytes()


def pieces(path: Path) -> Iterator[memoryview]:
    """Read a large file. Each piece lasts until the next is asked for."""
    buffer = memoryview(bytearray(PIECE))
    with path.open("rb", buffering=0) as stream:
        while size := stream.readinto(buffer):
            yield buffer[:size]


def checksum(content: Content) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    digest = hashlib.sha256()
    for piece in pieces(content):
        digest.update(piece)
    return digest.hexdigest()


def safe_name(name: str) -> str:
    """Make somebody's text fit to be one name on any file system."""
    safe = _UNSAFE.sub("_", name).rstrip(". ").encode()
    if len(safe) > _LONGEST_NAME:  # the end has the date and the extension
        safe = safe[: _LONGEST_NAME - 41] + b"_" + safe[-40:]
    return safe.decode(errors="ignore")
