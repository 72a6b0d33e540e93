"""A store in a folder."""

import os
import secrets
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from landing_core.base.content import IN_MEMORY, Content, pieces
from landing_core.base.errors import Unavailable
from landing_core.store import Store
from landing_core.store.flushing import evict, flush_files, flush_folder

_WRITERS = 2
_OPEN_AT_ONCE = 64 if sys.platform == "darwin" else 256  # by each: a process may have 256 open there, 1,024 elsewhere
_ABANDONED_SECONDS = 86400
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class LocalStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self._drafts = self.root / ".drafts"
        self._durable_folders: set[Path] = set()
        self._writing = threading.Semaphore(_WRITERS)

    def put(self, contents: Mapping[str, Content]) -> None:
        if not contents:
            return
        with self._faults("write to"):
            folders = {self.root / name for name in {key.rpartition("/")[0] for key in contents}}
            if not all(folder in self._durable_folders and folder.exists() for folder in folders):
                self._make(folders)
            items = list(contents.items())
            for start in range(0, len(items), _OPEN_AT_ONCE):
                self._write(items[start : start + _OPEN_AT_ONCE])
            for folder in folders:
                flush_folder(folder)

    def get(self, key: str, scratch: Path) -> Content:
        with self._faults("read from"), open(path := f"{self.root}/{key}", "rb", buffering=0) as stream:
            return Path(path) if os.fstat(stream.fileno()).st_size > IN_MEMORY else stream.readall()

    def location(self, key: str) -> str:
        return os.path.normpath(f"{self.root}/{key}")

    def keys(self) -> Iterator[str]:
        return (path.relative_to(self.root).as_posix() for path in self.root.glob("*/received=*/*"))

    def delete(self, key: str) -> None:
        with self._faults("delete from"), suppress(FileNotFoundError):
            (self.root / key).chmod(0o600)  # Windows will not delete a read-only file
            (self.root / key).unlink()

    def _make(self, folders: set[Path]) -> None:
        for folder in (self._drafts, *folders):
            folder.mkdir(parents=True, exist_ok=True)
        for parent in {*(folder.parent for folder in folders), self.root, self.root.parent}:
            flush_folder(parent)
        self._durable_folders |= folders
        self._sweep_drafts()

    def _write(self, items: list[tuple[str, Content]]) -> None:
        """Write drafts, flush them together, and only then give them their names."""
        drafts: dict[str, str] = {}
        stem = f"{self._drafts}/{secrets.token_hex(12)}"
        try:
            with self._writing, ExitStack() as stack:
                handles: dict[str, int] = {}
                for key, content in items:
                    if not os.path.exists(target := f"{self.root}/{key}"):
                        drafts[target] = f"{stem}-{len(handles)}"
                        handles[key] = os.open(drafts[target], _NEW_FILE, 0o440)
                        stack.callback(os.close, handles[key])
                        _fill(handles[key], content)
                flush_files(list(handles.values()))
                # A backlog would fill the cache with mail that nobody reads. The other files are about to be read.
                evict(handle for key, handle in handles.items() if key.endswith(".eml"))
            for target, draft in drafts.items():
                os.replace(draft, target)
        except OSError:
            for draft in drafts.values():
                Path(draft).unlink(missing_ok=True)
            raise

    def _sweep_drafts(self) -> None:
        """Delete the drafts that killed processes left behind."""
        for draft in self._drafts.iterdir():
            with suppress(OSError):
                if draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    draft.unlink()

    @contextmanager
    def _faults(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            place = error.filename or self.root
            raise Unavailable(f"Could not {verb} the store at {place}: {error.strerror or error}.") from error


def _fill(handle: int, content: Content | memoryview) -> None:
    if isinstance(content, Path):
        for piece in pieces(content):
            _fill(handle, piece)
    elif (written := os.write(handle, content)) < len(content):
        _fill(handle, content[written:])
