"""One reading of the manifest, from which the board, the calendar and the chasers all take their states."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import select, tuple_
from sqlmodel import Session, col

from landing_core.base.outcomes import Status
from landing_core.base.slots import Slot, base_part
from landing_core.base.wording import quoted
from landing_core.calendar import DAY, business_dates, interval_of
from landing_core.expectations.backlog import Backlog
from landing_core.expectations.plan import PlannedSlot, counts_for, make_plan, planned_slots
from landing_core.expectations.source_health import SourceStatus, first_good_poll, source_status
from landing_core.expectations.states import (
    ABSENT,
    SUMMARY_COLUMNS,
    FileSummary,
    SlotStatus,
    State,
    WaiverSummary,
    by_clock,
    by_files,
    is_unpublished,
)
from landing_core.manifest.database import in_chunks
from landing_core.manifest.expectations import Expectation, Waiver
from landing_core.manifest.files import FeedState, File
from landing_core.settings import Settings
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import split_time
from landing_core.settings.source import MailSource

PAUSED = WaiverSummary("The feed was paused.")

Scope = Callable[[Any], Sequence[Any]]  # conditions on any table that has a feed and a business date


class SlotRecords:
    """The files and waivers of some dates."""

    def __init__(self, session: Session, scopes: Sequence[Scope]) -> None:
        self.files: dict[tuple[str, date], dict[int, FileSummary]] = defaultdict(dict)
        self.waivers = self.waivers_in(session, scopes)
        self._by_interval: dict[tuple[str, date], dict[str | None, list[FileSummary]]] = {}
        run = session.connection().execute
        files = select(*SUMMARY_COLUMNS)
        for scope in scopes:
            for file in map(FileSummary._make, run(files.where(*scope(File)))):
                self.files[file.feed, file.business_date][file.id] = file

    @staticmethod
    def waivers_in(session: Session, scopes: Iterable[Scope]) -> dict[Slot, WaiverSummary]:
        waivers = select(*(getattr(Waiver, name) for name in (*Slot._fields, *WaiverSummary._fields)))
        rows = (row for scope in scopes for row in session.connection().execute(waivers.where(*scope(Waiver))))
        return {Slot._make(row[:3]): WaiverSummary._make(row[3:]) for row in rows}

    def files_of(self, feed: Feed, due: PlannedSlot) -> list[FileSummary]:
        files: Iterable[FileSummary] = self.files.get(due[:2], {}).values()
        if not due.part:
            return list(files)
        if feed.has_intervals and (start := split_time(due.part)[1]):
            if due[:2] not in self._by_interval:  # or a date's cost would grow with the square of its intervals
                intervals = self._by_interval[due[:2]] = defaultdict(list)
                for file in files:
                    time = split_time(base_part(file.part))[1]
                    intervals[time and interval_of(feed, time)].append(file)
            files = self._by_interval[due[:2]][interval_of(feed, start)]
        return [file for file in files if counts_for(feed, file.part, due.part)]


def scopes_of(ranges: Mapping[str, tuple[date, date]]) -> list[Scope]:
    """Turn ranges of dates into conditions. Feeds that share a range share a query."""
    sharing = defaultdict(list)
    for feed, span in ranges.items():
        sharing[span].append(feed)

    def scope(feeds: Sequence[str], span: tuple[date, date]) -> Scope:
        return lambda table: (table.feed.in_(feeds), table.business_date.between(*span))

    return [scope(chunk, span) for span, feeds in sharing.items() for chunk in in_chunks(feeds)]


def on_dates(dates: Iterable[tuple[str, date | None]]) -> list[Scope]:
    """Turn pairs of a feed and a date into conditions."""
    by_feed = defaultdict(set)
    for feed, day in dates:
        by_feed[feed].add(day)

    def scope(feed: str, days: Sequence[date | None]) -> Scope:
        return lambda table: (
            table.feed == feed,
            table.business_date.in_(days) if all(days) else table.business_date.is_(None),
        )

    chunks = ((feed, chunk) for feed, days in by_feed.items() for chunk in in_chunks(sorted(filter(None, days))))
    return [*(scope(*one) for one in chunks), *(scope(feed, [None]) for feed, days in by_feed.items() if None in days)]


class Snapshot:
    """The state of every source, feed and slot at one moment. It only reads, and lasts as long as its session."""

    def __init__(self, session: Session, settings: Settings, now: datetime) -> None:
        self.session, self.settings, self.now = session, settings, now
        # Polls come first: whatever they landed is then sure to be among the files that are read next.
        self.sources = {name: source_status(session, settings, name, now) for name in settings.sources}
        rows = session.connection().execute(select(FeedState.__table__))  # type: ignore[attr-defined]
        known: dict[str, Any] = {row.name: row for row in rows}
        self.feeds: dict[str, FeedState] = {
            name: known.get(name) or FeedState(name=name, first_seen_at=now) for name in settings.feeds
        }
        first_seen = {name: state.first_seen_at for name, state in self.feeds.items()}
        self.plan = make_plan(session, settings.feeds, first_seen, now)
        self._expecting = {name for name, feed in settings.feeds.items() if feed.expect}
        self._first_polls: dict[tuple[str, datetime], Any] = {}

    def sources_of(self, feed: Feed) -> list[SourceStatus]:
        return [self.sources[source] for source in feed.source]

    def seen_through(self, feed: Feed) -> datetime | None:
        times = [source.seen_through for source in self.sources_of(feed) if source.seen_through]
        return min(times) if len(times) == len(feed.source) else None

    def outage(self, feed: Feed) -> str | None:
        """Say what is wrong on our side."""
        troubles = (source.trouble for source in self.sources_of(feed) if source.trouble)
        return next(troubles, self.feeds[feed.name].fault)

    @cached_property
    def open(self) -> dict[Slot, SlotStatus]:
        """Every slot whose window has opened, and that no check has closed as met or waived."""
        if not self._expecting:
            return {}
        backlog = Backlog(self.session, self.settings)
        is_open = (col(Expectation.open) == True, col(Expectation.opens_at) <= self.now)  # noqa: E712
        unwritten = [due for due in self.plan.added if due.opens_at <= self.now]
        dues = [due for due in self.plan.kept(self.session, *is_open) if due.feed in self._expecting] + unwritten

        ranges: dict[str, tuple[date, date]] = {}
        for feed, day, *_ in unwritten:  # each feed's are in order
            ranges[feed] = ranges.get(feed, (day,))[0], day
        dates = select(col(Expectation.feed), col(Expectation.business_date)).where(*is_open)
        scopes = [lambda table: [tuple_(table.feed, table.business_date).in_(dates)], *scopes_of(ranges)]
        records = SlotRecords(self.session, scopes)
        statuses = {due.slot: self._status(due, records) for due in sorted(dues, key=lambda due: due.order)}
        self._apply_backlog(backlog, statuses, records)
        return statuses

    @cached_property
    def gaps(self) -> dict[Slot, list[SlotStatus]]:
        """For each overdue interval with no file, the unbroken run of such intervals of its date that it is in."""
        found: dict[Slot, list[SlotStatus]] = {}
        runs: dict[tuple[str, date, str], list[SlotStatus]] = {}
        for slot, status in self.open.items():
            expect = self.settings.feeds[slot.feed].expect
            if expect and expect.every and status.state in (*ABSENT, State.UNKNOWN):
                key = (slot.feed, slot.business_date, split_time(slot.part)[0])
                if key not in runs or status.due.opens_at - runs[key][-1].due.opens_at > expect.every:
                    runs[key] = []
                runs[key].append(status)
                found[slot] = runs[key]
        return found

    def reply_pause_end(self, status: SlotStatus) -> datetime | None:
        """Say until when a reply holds up a slot's ladder. One about the first interval of a gap holds for the rest."""
        head = self.gaps.get(status.due.slot, [status])[0]
        if not (replied_at := max(filter(None, (status.due.replied_at, head.due.replied_at)), default=None)):
            return None
        party = self.settings.counterparties.get(self.settings.feeds[status.due.feed].counterparty or "")
        return replied_at + party.reply_pause if party else None

    def between(self, ranges: Mapping[str, tuple[date, date]]) -> dict[str, list[SlotStatus]]:
        """List each feed's slots from one date to another, in order, past or future."""
        ranges = {name: span for name, span in ranges.items() if name in self._expecting}
        still_open, scopes = self.open, scopes_of(ranges)
        dues = [due for scope in scopes for due in self.plan.kept(self.session, *scope(Expectation))]
        for due in self.plan.added:
            if due.feed in ranges and ranges[due.feed][0] <= due.business_date <= ranges[due.feed][1]:
                dues.append(due)
        for name, (first, last) in ranges.items():
            feed, watch = self.settings.feeds[name], self.plan.watches[name]
            if watch.through and last > watch.through:
                dues += planned_slots(
                    feed, business_dates(feed, max(first, watch.through + DAY, watch.first or first), last)
                )
        records = SlotRecords(self.session, scopes)
        found: dict[str, list[SlotStatus]] = {name: [] for name in ranges}
        # A check may have written the plan meanwhile, so that a slot is met twice.
        for due in sorted({due[:3]: due for due in dues}.values(), key=lambda due: due.order):
            found[due.feed].append(still_open.get(due.slot) or self._status(due, records))
        return found

    def _status(self, due: PlannedSlot, records: SlotRecords, other_than: int = 0) -> SlotStatus:
        feed, paused_at = self.settings.feeds[due.feed], self.feeds[due.feed].paused_at
        waiver = records.waivers.get(due.slot, PAUSED if paused_at and due.due_at >= paused_at else None)
        files = records.files_of(feed, due)
        status = by_files(due, [file for file in files if file.id != other_than] if other_than else files, waiver)
        if status is None:
            failing = (source.trouble for source in self.sources_of(feed) if source.failures)
            status = by_clock(due, self.now, self.seen_through(feed), next(failing, None))
            status.files = files
            if not status.note and (empty := next(filter(is_unpublished, files), None)):
                status.note = f"Its source has so far given only file {empty.id}, which has no rows."
            return status
        if status.state is State.MET_LATE and status.file and self._may_have_been_there(feed, due, status.file):
            status.state, status.note = State.MET, "It was there at our first poll after the deadline."
        return status

    def has_clock(self, file: FileSummary) -> bool:
        """Say whether a mail server timed the file's arrival. Elsewhere we know only when we first saw it."""
        return isinstance(self.settings.sources.get(file.source), MailSource)

    def _may_have_been_there(self, feed: Feed, due: PlannedSlot, file: FileSummary) -> bool:
        if self.has_clock(file) or due.due_at < self.feeds[feed.name].first_seen_at:
            return False
        key = (file.source if file.source in feed.source else feed.source[0], due.due_at)
        if key not in self._first_polls:
            self._first_polls[key] = first_good_poll(self.session, *key)
        poll = self._first_polls[key]
        return poll is None or poll.finished_at >= file.arrived_at or file.filename in poll.unsettled

    def _apply_backlog(self, backlog: Backlog, statuses: dict[Slot, SlotStatus], records: SlotRecords) -> None:
        empty = [one.due for one in statuses.values() if one.state in (*ABSENT, State.UNKNOWN, State.EXPECTED)]
        for slot, file in backlog.near_misses(empty).items():
            state = State.REJECTED if file.status is Status.REJECTED else State.IN_REVIEW
            # Viewers read this note, and may not learn the name of a file that no feed has taken.
            name = f"{quoted(file.filename)}, " if file.feed else ""
            note = f"Probably this one: file {file.id}, {name}which is {file.status}."
            due, files = statuses[slot].due, statuses[slot].files
            statuses[slot] = SlotStatus(
                due, state if self.now > due.due_at else State.EXPECTED, note, file, files, True
            )
            # It holds one slot only, so not the one whose date it bears as well.
            own = statuses.get(Slot(file.feed, file.business_date, slot.part))
            if own and own.file == file and not own.is_near_miss:
                statuses[own.due.slot] = self._status(own.due, records, other_than=file.id)
        feeds = (self.settings.feeds[name] for name in {due.feed for due in empty if due.due_at < self.now})
        unread = {feed.name: backlog.unread(feed, self.sources_of(feed)) for feed in feeds}
        for status in statuses.values():
            if status.state in ABSENT and (doubt := unread.get(status.due.feed)):
                status.state, status.note = State.UNKNOWN, doubt
                if any(source.unsettled for source in self.sources_of(self.settings.feeds[status.due.feed])):
                    status.needs_poll_after = self.now
