"""Make a batch durable: the bytes first, then the manifest's rows and the cursor in one transaction."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import bindparam
from sqlmodel import Session, col, delete, insert, select

from landing_core.base.content import Content
from landing_core.base.delivery import Batch
from landing_core.base.wording import storable
from landing_core.decisions import UNDECIDED, Decisions
from landing_core.dock import Dock
from landing_core.landing.intake import answers_of, insert_files
from landing_core.landing.placeholders import withdraw_unread
from landing_core.landing.preparing import Prepared, Preparer, Row
from landing_core.manifest.database import in_chunks
from landing_core.manifest.files import Arrival, File
from landing_core.manifest.leases import HeldLease
from landing_core.manifest.rules import active_rules
from landing_core.manifest.sources import CursorEntry

# Built once: building a statement costs more than running it on a batch.
_MET = (
    select(Arrival.identity, Arrival.source, File.feed)
    .outerjoin(File)
    .where(col(Arrival.identity).in_(bindparam("identities", expanding=True)))
)
_ADD_ARRIVALS = insert(Arrival).returning(col(Arrival.identity), col(Arrival.id))


@dataclass(frozen=True)
class Stored:
    """A batch whose bytes are durable, and which the manifest does not know yet."""

    cursor: Mapping[str, str | None]
    mails: Collection[str] = ()  # the locators of those that were read whole, new or not
    new: Mapping[str, tuple[Row, list[Row]]] = field(default_factory=dict)  # by identity: an arrival, and its files


def source_lease(source: str) -> str:
    return f"the source {source}"


def land(dock: Dock, source: str, batch: Batch, decided: Decisions = UNDECIDED) -> list[int]:
    """Land what no collector is driving. Gives the ids of the arrivals that were new."""
    with dock.lease(source_lease(source), wait=120) as lease, dock.scratch() as scratch:
        preparer = preparer_for(dock, source, scratch, decided)
        return commit(dock, source, store(dock, batch, preparer, preparer.all(batch.deliveries)), lease)


def preparer_for(dock: Dock, source: str, scratch: Path, decided: Decisions = UNDECIDED) -> Preparer:
    with dock.manifest.read() as session:
        return Preparer(dock.settings, active_rules(session), source, dock.now(), scratch, decided)


def store(dock: Dock, batch: Batch, preparer: Preparer, prepared: Sequence[Prepared]) -> Stored:
    """Store what is new in a batch. Several may be stored at once, since nothing counts until it is committed."""
    new: dict[str, tuple[Row, list[Row]]] = {}
    contents: dict[str, Content] = {}
    with dock.manifest.read() as session:
        met = _met_before(session, [one.arrival["identity"] for one in prepared])
        for delivery, one in zip(batch.deliveries, prepared, strict=True):
            # A reply to a chaser is routed by its case.
            if answers := one.files and answers_of(session, dock.settings, one.arrival):
                one = preparer.one(delivery, answers)
            identity, rows = one.arrival["identity"], [file.row for file in one.files]
            if identity not in new and not _adds_nothing(preparer.source, rows, met.get(identity)):
                new[identity] = one.arrival, rows
                contents |= one.contents(delivery)
    dock.store.put(contents)
    return Stored(batch.cursor, {storable(one.locator) for one in batch.deliveries if one.filename is None}, new)


def commit(dock: Dock, source: str, stored: Stored, lease: HeldLease) -> list[int]:
    with lease.write() as session:
        met = _met_before(session, list(stored.new))  # in a batch that was stored alongside
        new = {key: rows for key, rows in stored.new.items() if not _adds_nothing(source, rows[1], met.get(key))}
        ids: dict[str, int] = {}
        if new:
            ids = dict(session.connection().execute(_ADD_ARRIVALS, [arrival for arrival, _ in new.values()]).all())
        insert_files(session, {ids[identity]: rows for identity, (_, rows) in new.items()})
        if stored.mails:
            withdraw_unread(session, source, stored.mails, dock.now())
        _move_cursor(session, source, stored.cursor)
    return sorted(ids.values())


def _met_before(session: Session, identities: Sequence[str]) -> dict[str, set[tuple[str, str | None]]]:
    """For each identity that is known: the sources that it came by, with the feeds that its files went to."""
    met = defaultdict(set)
    for chunk in in_chunks(identities):
        for identity, source, feed in session.connection().execute(_MET, {"identities": chunk}):
            met[identity].add((source, feed))
    return met


def _adds_nothing(source: str, rows: Sequence[Row], met: set[tuple[str, str | None]] | None) -> bool:
    """A mail that went to two mailboxes is one mail, unless only the second has a feed for it."""
    if not met:
        return False
    sources, feeds = zip(*met, strict=True)
    return source in sources or all(row["feed"] in (None, *feeds) for row in rows)


def _move_cursor(session: Session, source: str, changes: Mapping[str, str | None]) -> None:
    for keys in in_chunks(list(changes)):
        changed = col(CursorEntry.source) == source, col(CursorEntry.key).in_(keys)
        session.connection().execute(delete(CursorEntry).where(*changed))
    if rows := [{"source": source, "key": key, "value": value} for key, value in changes.items() if value is not None]:
        session.connection().execute(insert(CursorEntry), rows)
