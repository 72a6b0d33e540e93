"""Land what a person hands over."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime

from sqlmodel import col, select

from landing_core.base.batching import in_groups
from landing_core.base.content import IN_MEMORY, Content, size_of
from landing_core.base.delivery import Batch, Delivery
from landing_core.decisions import UNDECIDED, Decisions
from landing_core.dock import Dock
from landing_core.landing.land import land
from landing_core.manifest.audit import record
from landing_core.manifest.database import in_chunks
from landing_core.manifest.files import File
from landing_core.routing.business_dates import checked_day
from landing_core.routing.envelope import BY_HAND
from landing_core.settings import Settings
from landing_core.unwrap.mail import is_mail

_BATCH_FILES = 200


def add(
    dock: Dock,
    files: Iterable[tuple[str, Content]],
    actor: str,
    source: str | None = None,
    feed: str | None = None,
    business_date: date | None = None,
    decided: Decisions = UNDECIDED,
) -> list[int]:
    """Land `files`, each named by its path, in their order. Gives the ids of the new files; `process` comes next."""
    if source is not None:
        dock.settings.source(source)
    if feed is not None or business_date:
        decided = decided.then(assignment(dock.settings, feed, business_date))
    arrivals = [new for batch in _batches(dock, files) for new in land(dock, source or BY_HAND, Batch(batch), decided)]
    added = []
    with dock.manifest.write() as session:
        for chunk in in_chunks(arrivals):
            for file_id, name in session.exec(select(File.id, File.feed).where(col(File.arrival_id).in_(chunk))).all():
                record(session, dock.now(), actor, "added", "Added by hand.", name, file_id)
                added.append(file_id)
    return sorted(added)


def assignment(settings: Settings, feed: str | None, business_date: date | None) -> Decisions:
    """Check the feed and date that a person gives with a file."""
    if feed is not None:
        settings.feed(feed)
    return Decisions(feed=feed, business_date=business_date and checked_day(business_date))


def delivery_of(path: str, content: Content, now: datetime, stamp: str = "") -> Delivery:
    folder, _, name = path.rpartition("/")
    return Delivery(content, path, None if is_mail(name, content) else name, folder, arrived_at=now, stamp=stamp)


def _batches(dock: Dock, files: Iterable[tuple[str, Content]]) -> Iterator[Sequence[Delivery]]:
    now = dock.now()
    # A person who adds the same file again is told so: it is a new arrival, and a duplicate.
    deliveries = (delivery_of(*file, now, stamp=f"{now} {number}") for number, file in enumerate(files))
    return in_groups(deliveries, lambda one: size_of(one.content), IN_MEMORY, _BATCH_FILES)
