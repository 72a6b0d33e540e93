"""A drop in a folder on this machine, or on a mounted share."""

import errno
import os
from collections.abc import Generator
from pathlib import Path
from stat import S_ISREG

from feeddock_collectors.files.drop import Drop, DropFile
from feeddock_collectors.files.settings import FilesSource
from landing_core.base.content import PIECE

# A file may be swapped for a link or a pipe after it was listed.
_CAUTION = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_HAS_CTIME = os.name != "nt"  # on Windows that field is the time of creation


class LocalDrop(Drop):
    def __init__(self, source: FilesSource) -> None:
        self.root = source.address.path + "/"

    def scan(self, folder: str) -> tuple[list[DropFile], list[str]]:
        files, folders = [], []
        with os.scandir(self.root + folder) as items:
            for item in items:
                try:
                    if item.is_file(follow_symlinks=False):
                        files.append(_entry(folder + item.name, item.stat(follow_symlinks=False)))
                    elif item.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}{item.name}/")
                except FileNotFoundError:
                    continue
        return files, folders

    def stat(self, path: str) -> DropFile:
        return _entry(path, os.lstat(self.root + path))

    def read(self, entry: DropFile) -> Generator[bytes, None, None]:
        with open(self.root + entry.path, "rb", buffering=0, opener=_open_cautiously) as stream:
            if not S_ISREG(os.fstat(stream.fileno()).st_mode):
                raise OSError("it is no longer a plain file")
            piece = min(entry.size + 1, PIECE)  # asking for more than there is costs a small file dear
            while chunk := stream.read(piece):
                yield chunk
                piece = PIECE if len(chunk) == piece else piece

    def make_folder(self, path: str) -> None:
        folder = Path(self.root + path)
        if folder.is_symlink():
            raise OSError(errno.ELOOP, f"{path} is a link, which could lead out of the drop")
        folder.mkdir(exist_ok=True)

    def move(self, entry: DropFile, target: str) -> None:
        Path(self.root + entry.path).rename(self.root + target)

    def write(self, path: str, content: bytes) -> None:
        with open(self.root + path, "wb", opener=_open_cautiously) as sink:
            sink.write(content)


def _open_cautiously(path: str, flags: int) -> int:
    return os.open(path, flags | _CAUTION, 0o666)


def _entry(path: str, stat: os.stat_result) -> DropFile:
    size = stat.st_size
    return DropFile(path, size, stat.st_mtime, f"{size}:{stat.st_mtime_ns}", stat.st_ctime if _HAS_CTIME else None)
