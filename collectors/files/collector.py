"""Take each file of a drop once, and only when it is whole."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from collectors.downloads import TooLarge, spool
from collectors.files.drop import Drop, Entry, open_drop, readable, why
from collectors.files.listing import Listing, list_drop
from collectors.files.names import Names
from collectors.files.settings import FilesSource
from collectors.files.sightings import Sighting, has_landed
from collectors.files.sorting import COMPLETED, FAILED, Sorter, folder_for
from landing_core.content import Content, size_of
from landing_core.delivery import Batch, Collector, Delivery, Poll
from landing_core.errors import Unavailable
from landing_core.wording import counted, listed, quoted

BATCH_FILES = 250
BATCH_BYTES = 32 << 20
BATCH_SECONDS = 5  # so that a slow server's files land as they come
LONGEST_PATH = 1024  # bytes; the cursor's keys must fit a database index
_SORTED = "/sorted"  # a cursor key that no path can be: completed/ and failed/ stay ours if `after` changes


class FilesCollector(Collector):
    def __init__(self, source: FilesSource) -> None:
        self.source = source
        self._settled_at = math.inf  # on the monotonic clock: when a waiting file is worth another look

    def collect(self, poll: Poll) -> Iterator[Batch]:
        self._settled_at = math.inf
        with closing(open_drop(self.source)) as drop:
            names = self._names(poll)
            listing = list_drop(drop, names, self.source.place)
            ready, waiting = self._triage(listing, names, poll)
            changes: dict[str, str | None] = dict.fromkeys(_gone(listing, poll)) | waiting
            if self.source.after == "move" and _SORTED not in poll.cursor:
                changes[_SORTED] = "yes"
            if changes:
                yield Batch([], changes)
            faults = listing.faults
            yield from self._batches(drop, ready, poll, faults)
        self._raise_any("read", faults)

    def check(self) -> Sequence[str]:
        with closing(open_drop(self.source)) as drop:
            names = self._names(None)
            listing = list_drop(drop, names, self.source.place)
        self._raise_any("read", listing.faults)
        skipped = sum(names.is_skipped(entry.path) or names.is_marker(entry) for entry in listing.files.values())
        found = [f"{self.source.place} holds {counted(len(listing.files) - skipped, 'file')}."]
        if skipped:
            found.append(f"Skipping {counted(skipped, 'hidden, temporary, ignored or marker file')}.")
        if self.source.address.scheme == "ftp":
            found.append("Plain FTP sends the password and the files unencrypted; use ftps:// if the server can.")
        return found

    def tidy(self, poll: Poll) -> None:
        outcomes = poll.outcomes([key for key in poll.cursor if key != _SORTED])
        folders = {key: folder for key, found in outcomes.items() if (folder := folder_for(found))}
        if not folders:
            return
        faults, markers = [], {}
        with closing(open_drop(self.source)) as drop:
            names, sorter = self._names(poll), Sorter(drop, poll.now)
            listing = list_drop(drop, names, self.source.place)
            staying = dict(listing.files)
            for key, folder in folders.items():
                if (entry := staying.get(key)) is None or not has_landed(entry, poll.cursor[key]):
                    continue
                try:
                    if sorter.move(entry, folder, outcomes[key] if folder == FAILED else ()):
                        markers[names.marker_of(staying.pop(key).path)] = folder
                except OSError as error:
                    faults.append(f"{quoted(key)} ({why(error)})")
            if self.source.marker:  # one left behind would vouch for the next upload
                needed = {names.marker_of(entry.path) for entry in staying.values() if not names.is_marker(entry)}
                for marker in (markers.keys() - needed) & listing.in_lower_case.keys():
                    with suppress(OSError):
                        sorter.move(listing.in_lower_case[marker], markers[marker])
        self._raise_any("move", faults)

    def wait(self, seconds: float) -> bool:
        """Wake as soon as a file has had time to settle, however slow the schedule."""
        left = self._settled_at - time.monotonic()
        time.sleep(max(0, min(left, seconds)))
        if left <= seconds:
            self._settled_at = math.inf
        return left <= seconds

    def _names(self, poll: Poll | None) -> Names:
        reserved = set()
        if self.source.after == "move" or (poll and _SORTED in poll.cursor):
            reserved |= {COMPLETED, FAILED}
        if poll and not self.source.address.scheme:
            root = Path(self.source.address.path).resolve()
            own = [Path(os.path.commonpath([poll.private, poll.scratch])).resolve()]
            if root in own:
                raise Unavailable(f"{root} holds feeddock's own files. Give the drop a folder of its own.")
            reserved |= {path.relative_to(root).as_posix() for path in own if path.is_relative_to(root)}
        return Names(self.source, reserved)

    def _triage(
        self, listing: Listing, names: Names, poll: Poll
    ) -> tuple[list[tuple[Entry, Sighting]], dict[str, str]]:
        """The files to read, oldest first, and what to remember of those that must wait."""
        now, ready, waiting = poll.now.timestamp(), [], {}
        for key, entry in listing.files.items():
            remembered = poll.cursor.get(key)
            if has_landed(entry, remembered) or names.is_skipped(entry.path) or names.is_marker(entry):
                continue
            sighting = Sighting.of(entry, remembered, now)
            still_for = now - min(sighting.since or now, entry.touched or now)
            left = self.source.settle.total_seconds() - still_for if self.source.settle else 0
            if self.source.marker:
                marker = listing.in_lower_case.get(names.marker_of(entry.path))
                if marker is None:
                    continue
                # An older marker, or one that other files share, may be left from an earlier upload.
                if names.marks_each_file and sighting.upload == 1 and marker.modified >= entry.modified:
                    left = 0
            if left <= 0 or len(key.encode()) > LONGEST_PATH:
                ready.append((entry, sighting))
                continue
            self._settled_at = min(self._settled_at, time.monotonic() + left + 1)
            if sighting.waiting() != remembered:
                waiting[key] = sighting.waiting()
        return sorted(ready, key=lambda pair: (pair[0].modified, pair[0].path)), waiting

    def _batches(
        self, drop: Drop, ready: list[tuple[Entry, Sighting]], poll: Poll, faults: list[str]
    ) -> Iterator[Batch]:
        deliveries: list[Delivery] = []
        cursor: dict[str, str] = {}
        size, began = 0, time.monotonic()
        for entry, sighting in ready:
            key = readable(entry.path)
            try:
                content = self._read_whole(drop, entry, poll.scratch)
            except (OSError, TooLarge) as error:
                faults.append(f"{quoted(key)} ({why(error)})")
                continue
            except Unavailable:
                yield Batch(deliveries, cursor)
                raise
            if content is None:
                continue
            folder, _, name = key.rpartition("/")
            waited = sighting.since and sighting.since < poll.now.timestamp()
            arrived_at = datetime.fromtimestamp(sighting.since or 0, UTC) if waited else None
            deliveries.append(
                Delivery(content, key, name, folder, arrived_at=arrived_at, stamp=sighting.delivery_stamp)
            )
            cursor[key] = sighting.landed()
            size += entry.size
            if len(deliveries) >= BATCH_FILES or size >= BATCH_BYTES or time.monotonic() - began > BATCH_SECONDS:
                yield Batch(deliveries, cursor)
                deliveries, cursor, size, began = [], {}, 0, time.monotonic()
        if deliveries:
            yield Batch(deliveries, cursor)

    def _read_whole(self, drop: Drop, entry: Entry, scratch: Path) -> Content | None:
        """None if the file changed or went while it was read; the next look deals with it."""
        if len(readable(entry.path).encode()) > LONGEST_PATH:
            raise OSError(f"its path is longer than {LONGEST_PATH:,} bytes")
        if entry.size > self.source.max_size:
            raise OSError(f"it is larger than max_size, {self.source.max_size.human_readable()}")
        try:
            with closing(drop.read(entry)) as chunks:
                content = spool(chunks, scratch, self.source.max_size)
        except FileNotFoundError:
            return None
        unchanged = drop.find(entry.path) == entry
        if (size := size_of(content)) == entry.size and unchanged:
            return content
        if isinstance(content, Path):
            content.unlink()
        if unchanged:
            raise OSError(f"{size:,} of its {entry.size:,} bytes came")
        return None

    def _raise_any(self, verb: str, faults: list[str]) -> None:
        if faults:
            shown = [*faults[:3], *([counted(len(faults) - 3, "other")] if faults[3:] else [])]
            raise Unavailable(f"In {self.source.place}, could not {verb} {listed(shown)}.")


def _gone(listing: Listing, poll: Poll) -> list[str]:
    unlisted = tuple(listing.unlisted)
    return [key for key in poll.cursor.keys() - listing.files.keys() - {_SORTED} if not key.startswith(unlisted)]
