"""Prove that the store, the manifest and the destinations agree."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlmodel import col, select

from landing_core.base.content import checksum
from landing_core.base.errors import Unavailable
from landing_core.base.outcomes import Status
from landing_core.base.slots import Slot
from landing_core.base.wording import counted
from landing_core.destinations import open_destination
from landing_core.destinations.base import NeedsRebuild
from landing_core.destinations.departures import left_behind, still_there
from landing_core.destinations.reconcile import lag_of
from landing_core.dock import Dock
from landing_core.manifest.database import in_chunks
from landing_core.manifest.feeds import note_feeds
from landing_core.manifest.files import Arrival, File, UnsettledSlot
from landing_core.review.restarting import lock_feeds
from landing_core.settings.feed import Feed

_HASHERS = 4


@dataclass
class Verified:
    stored: int = 0  # objects that were hashed
    slots: int = 0
    problems: list[str] = field(default_factory=list)


def verify(dock: Dock, feed: str | None = None, progress: Callable[[int], None] | None = None) -> Verified:
    feeds = [dock.settings.feed(feed)] if feed else list(dock.settings.feeds.values())
    with dock.manifest.write() as session:
        note_feeds(session, dock.settings, dock.now())
    result = Verified()
    _check_store(dock, feed, result, progress)
    for one in feeds:
        if one.columns:
            try:
                with lock_feeds(dock, [one.name]):
                    result.problems += (f"{one.name}: {problem}" for problem in _disagreements(dock, one, result))
            except Unavailable as error:
                result.problems.append(str(error))
    with suppress(Unavailable):  # which its own feeds have reported
        for _, former in left_behind(dock.settings, dock.manifest, [one for one in feeds if one.columns]):
            result.problems.append(str(still_there(former)))
    result.problems = list(dict.fromkeys(result.problems))
    return result


def _check_store(dock: Dock, feed: str | None, result: Verified, progress: Callable[[int], None] | None) -> None:
    files = select(File.store_key, File.sha256, File.id).where(col(File.pruned_at).is_(None))
    arrivals = select(Arrival.store_key, Arrival.sha256, Arrival.id).where(col(Arrival.pruned_at).is_(None))
    if feed:
        files, arrivals = files.where(File.feed == feed), arrivals.join(File).where(File.feed == feed)
    with dock.manifest.read() as session:
        expected = {key: (sha256, f"arrival {number}") for key, sha256, number in session.exec(arrivals)}
        expected |= {key: (sha256, f"file {number}") for key, sha256, number in session.exec(files)}
    present = set(dock.store.keys())

    def problems_of(keys: list[str]) -> list[str]:
        with dock.scratch() as scratch:
            states = {key: state_of(key, scratch) for key in keys}
        return [
            f"The bytes of {expected[k][1]} {state}: {dock.store.location(k)}" for k, state in states.items() if state
        ]

    def state_of(key: str, scratch: Path) -> str | None:
        if key not in present:
            return "are missing"
        try:
            return None if checksum(dock.store.get(key, scratch)) == expected[key][0] else "have been altered"
        except (Unavailable, OSError):
            return "cannot be read"

    chunks = [list(chunk) for chunk in in_chunks(list(expected), 20)]
    with ThreadPoolExecutor(_HASHERS) as pool:
        for chunk, problems in zip(chunks, pool.map(problems_of, chunks), strict=True):
            result.problems += problems
            result.stored += len(chunk)
            if progress:
                progress(len(chunk))


def _disagreements(dock: Dock, feed: Feed, result: Verified) -> Iterator[str]:
    with dock.manifest.read() as session:
        loaded = select(col(File.business_date), File.part, File.id, col(File.row_count))
        files = session.exec(loaded.filter_by(feed=feed.name, status=Status.LOADED)).all()
        marks = session.exec(select(UnsettledSlot).filter_by(feed=feed.name))
        unsettled = {Slot(mark.feed, mark.business_date, mark.part) for mark in marks}
    with closing(open_destination(dock.settings.destination_url(feed), dock.settings.folder)) as destination:
        try:
            unsettled |= lag_of(dock.manifest, feed, destination).slots
        except NeedsRebuild as error:
            yield str(error)
            return
        receipts = destination.receipts(feed)
        yield from destination.disagreements(feed)
    recorded = {Slot(feed.name, day, part): (file_id, rows) for day, part, file_id, rows in files if day}
    held = {Slot(feed.name, r.business_date, r.part): (r.file_id, r.row_count) for r in receipts if r.file_id}
    result.slots += len(recorded)
    for slot in sorted({*recorded, *held}):
        if recorded.get(slot) != held.get(slot):
            cure = "`feeddock process` settles that" if slot in unsettled else "see `feeddock replay --rebuild`"
            yield (
                f"for {f'{slot.business_date} {slot.part}'.strip()} the manifest has {_rows(recorded.get(slot))}, "
                f"and the destination {_rows(held.get(slot))}; {cure}."
            )


def _rows(file: tuple[int, int | None] | None) -> str:
    return f"{counted(file[1] or 0, 'row')} of file {file[0]}" if file else "nothing"
