"""A store in a folder."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from landing_core.content import IN_MEMORY, Content
from landing_core.errors import Unavailable
from landing_core.store import Store

_WRITERS = 8  # flushes that overlap share one journal commit
_ABANDONED_SECONDS = 86400
_flush = getattr(os, "fdatasync", os.fsync)


class LocalStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self._drafts = self.root / ".drafts"

    def put(self, contents: Mapping[str, Content]) -> None:
        if not contents:
            return
        with self._faults("write to"):
            folders = [self.root / name for name in {key.rpartition("/")[0] for key in contents}]
            for folder in (self._drafts, *folders):
                folder.mkdir(parents=True, exist_ok=True)
            self._sweep_drafts()
            items = list(contents.items())
            with ThreadPoolExecutor(_WRITERS) as pool:
                list(pool.map(self._write_all, filter(None, (items[n::_WRITERS] for n in range(_WRITERS)))))
            for folder in {*folders, *(folder.parent for folder in folders), self.root, self.root.parent}:
                flush_folder(folder)

    def get(self, key: str, scratch: Path) -> Content:
        path = self.root / key
        with self._faults("read from"):
            return path if path.stat().st_size > IN_MEMORY else path.read_bytes()

    def location(self, key: str) -> str:
        return os.path.normpath(f"{self.root}/{key}")

    def keys(self) -> Iterator[str]:
        return (path.relative_to(self.root).as_posix() for path in self.root.glob("*/received=*/*"))

    def delete(self, key: str) -> None:
        with self._faults("delete from"), suppress(FileNotFoundError):
            (self.root / key).chmod(0o600)  # Windows will not delete a read-only file
            (self.root / key).unlink()

    def _write_all(self, items: list[tuple[str, Content]]) -> None:
        for key, content in items:
            if not (target := self.root / key).exists():
                self._write(target, content)

    def _write(self, target: Path, content: Content) -> None:
        draft = self._drafts / secrets.token_hex(12)
        try:
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o440)) as sink:
                if isinstance(content, bytes):
                    sink.write(content)
                else:
                    with content.open("rb") as stream:
                        shutil.copyfileobj(stream, sink, 1 << 20)
                sink.flush()
                _flush(sink.fileno())
            draft.replace(target)
        except OSError:
            draft.unlink(missing_ok=True)
            raise

    def _sweep_drafts(self) -> None:
        """A killed process leaves its drafts behind."""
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


def flush_folder(folder: Path) -> None:
    """Make a rename durable. Windows can neither open a folder, nor needs to."""
    if os.name != "nt":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
