"""Take one look at one source, and record that we did."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

from sqlmodel import col, select

from landing_core.base.content import checksum, whole
from landing_core.base.delivery import Batch, Collector, Poll, PollFailed, ReceivedMail, SignInRefused
from landing_core.base.errors import FeeddockError, Unavailable
from landing_core.base.globs import matches
from landing_core.base.outcomes import ArrivalKind
from landing_core.base.prefetch import prefetch
from landing_core.base.wording import first_line, storable
from landing_core.dock import Dock
from landing_core.landing.land import Stored, commit, preparer_for, source_lease, store
from landing_core.landing.outcomes import landed_at, outcomes_at
from landing_core.landing.poll_requests import requested_polls
from landing_core.landing.preparing import Preparer, SecondCore
from landing_core.landing.schedule import credentials_of, recent_polls, resting_until
from landing_core.manifest.feeds import note_feeds
from landing_core.manifest.files import Arrival
from landing_core.manifest.leases import Busy, HeldLease
from landing_core.manifest.sources import CursorEntry, PollRun
from landing_core.settings.source import MailSource
from landing_core.store import DISK_REFUSES, store_key
from landing_core.unwrap.bodies import body_text

log = logging.getLogger(__name__)

_STORERS = 3
_MOST_UNSETTLED = 1000


def collect(
    dock: Dock,
    source: str,
    *,
    dates: Sequence[date] | None = None,
    collector: Collector | None = None,
    progress: Callable[[int], None] | None = None,
    wait: float = 0,
) -> PollRun:
    """Poll a source, and record the poll. A failure is a result. Raises `Busy` if another process is at the source."""
    settings = dock.settings.source(source)
    with dock.lease(source_lease(source), wait) as lease, ExitStack() as stack:
        if put_off := _put_off(dock, source):
            return put_off
        look = PollRun(
            source=source, started_at=dock.now(), finished_at=dock.now(), ok=True, backfill=dates is not None
        )
        try:
            collector = collector or stack.enter_context(closing(settings.collector()))
            scratch = stack.enter_context(dock.scratch())
            for landed in _drain(dock, collector, poll_for(dock, source, scratch, dates), lease, look):
                look.arrivals += landed
                if progress:
                    progress(landed)
            if settings.after == "move":
                collector.tidy(poll_for(dock, source, scratch))
        except Busy:
            raise
        except Exception as error:  # a collector's own bug, too, must leave the other sources running
            _note_failure(dock, look, error)
        look.finished_at = dock.now()
        with lease.write() as session:
            note_feeds(session, dock.settings, look.started_at)
            session.add(look)
    return look


def _put_off(dock: Dock, source: str) -> PollRun | None:
    """Stand in for a poll, unrecorded, while a refused password rests. A person's request cuts the rest short."""
    polls = recent_polls(dock, source)
    if not (until := resting_until(dock, source, polls)) or source in requested_polls(dock):
        return None
    error = (
        f"{polls[0].error} So as not to lock the account, it is not tried again before "
        f"{until.astimezone(dock.settings.zone):%H:%M}, unless its settings change or you run "
        f"`feeddock collect {source} --force`."
    )
    return PollRun(source=source, started_at=dock.now(), finished_at=dock.now(), ok=False, error=error)


def tidy(dock: Dock, source: str) -> None:
    """Move what has been dealt with, where the source asks for that."""
    settings = dock.settings.source(source)
    if settings.after == "move":
        with dock.lease(source_lease(source)), dock.scratch() as scratch, closing(settings.collector()) as collector:
            collector.tidy(poll_for(dock, source, scratch))


def poll_for(dock: Dock, source: str, scratch: Path, dates: Sequence[date] | None = None) -> Poll:
    def wanted(account: str = "") -> Sequence[date]:
        from landing_core.expectations.dates import wanted_dates

        return wanted_dates(dock, source, account) if dates is None else dates

    def recent(days: int) -> Sequence[date]:
        from landing_core.expectations.dates import recent_dates

        return recent_dates(dock, source, days)

    private = dock.settings.data_dir / "private" / source
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    with dock.manifest.read() as session:
        cursor = dict(session.exec(select(CursorEntry.key, CursorEntry.value).filter_by(source=source)).all())
    now = dock.now()
    return Poll(
        source=source,
        now=now,
        cursor=cursor,
        scratch=scratch,
        private=private,
        own=dock.settings.own_paths,
        today=now.astimezone(dock.settings.zone).date(),
        dates=wanted,
        recent=recent,
        backfill=dates is not None,
        outcomes=lambda locators: outcomes_at(dock, source, locators),
        landed=lambda locator: landed_at(dock, source, locator),
        read_landed=lambda file: dock.store.get(file.key, scratch),
        read_mail=lambda sender, since: _read_mail(dock, sender, since, scratch),
    )


def _drain(dock: Dock, collector: Collector, poll: Poll, lease: HeldLease, look: PollRun) -> Iterator[int]:
    """One thread fetches, a few unwrap, hash and store, and this one commits in order."""
    second_core = SecondCore()

    def stored(batch: Batch, preparer: Preparer) -> Stored:
        prepared = second_core.prepare(preparer, batch.deliveries)
        result = store(dock, batch, preparer, prepared)
        unwrapped = (file.content for one in prepared for file in one.files)
        for content in (*(delivery.content for delivery in batch.deliveries), *unwrapped):
            if isinstance(content, Path) and content.is_relative_to(poll.scratch):
                content.unlink(missing_ok=True)
        return result

    def begin(batch: Batch) -> Future[Stored]:
        look.unsettled = [*look.unsettled, *map(storable, batch.unsettled)][:_MOST_UNSETTLED]
        return storers.submit(stored, batch, preparer_for(dock, poll.source, poll.scratch))

    with (
        ThreadPoolExecutor(_STORERS) as storers,
        prefetch(begin, collector.collect(poll), _STORERS) as storing,
        _interruptible(collector),
    ):
        for future in storing:
            yield len(commit(dock, poll.source, future.result(), lease))


@contextmanager
def _interruptible(collector: Collector) -> Iterator[None]:
    """On Ctrl-C, cut the collector's thread short: a portal's could be busy for minutes."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        collector.close()
        raise


def _note_failure(dock: Dock, look: PollRun, error: Exception) -> None:
    if isinstance(error, OSError) and error.errno in DISK_REFUSES:
        error = Unavailable(f"Could not write to {error.filename or dock.settings.data_dir}: {error.strerror}.")
    look.ok = False
    look.error = storable(str(error) if isinstance(error, FeeddockError) else first_line(error))
    if not isinstance(error, FeeddockError | OSError):
        log.error("The collector of %s broke", look.source, exc_info=error)
    if isinstance(error, SignInRefused):
        look.credentials = credentials_of(dock, look.source)
    if isinstance(error, PollFailed):
        look.state, look.summary = error.state, error.summary and storable(error.summary)
        look.details = {name: storable(text) for name, text in error.details.items()}
        keys = {name: store_key(look.source, dock.now(), checksum(one), name) for name, one in error.exhibits.items()}
        with suppress(FeeddockError):
            dock.store.put({key: error.exhibits[name] for name, key in keys.items()})
            look.exhibits = keys


def _read_mail(dock: Dock, sender: str, since: datetime, scratch: Path) -> list[ReceivedMail]:
    looks = []
    for name, source in dock.settings.sources.items():
        if isinstance(source, MailSource):
            with suppress(Busy):  # then its own process is landing the mail for us
                looks.append(collect(dock, name))
    query = select(Arrival).where(Arrival.kind == ArrivalKind.MAIL, Arrival.arrived_at >= since, col(Arrival.verified))
    with dock.manifest.read() as session:
        mails = session.exec(query.order_by(col(Arrival.arrived_at), col(Arrival.id))).all()
    mails = [one for one in mails if matches(one.sender or "", [sender])]
    if not mails and (failed := next((look for look in looks if not look.ok), None)):
        raise Unavailable(f"The mailbox {failed.source} could not be read: {failed.error}")
    texts = (body_text(whole(dock.store.get(one.store_key, scratch))) for one in mails)
    return [
        ReceivedMail(one.id, one.arrived_at, one.subject or "", text) for one, text in zip(mails, texts, strict=True)
    ]
