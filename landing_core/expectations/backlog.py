"""What lies on our side that may be the file we miss: near misses, and mail that is not yet read."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import or_, select
from sqlmodel import Session, col

from landing_core.base.globs import matches
from landing_core.base.outcomes import PENDING, Reason, Status
from landing_core.base.slots import Slot, base_part
from landing_core.calendar import DAY, dates_beyond, window
from landing_core.expectations.plan import PlannedSlot, counts_for
from landing_core.expectations.source_health import SourceStatus
from landing_core.expectations.states import SUMMARY_COLUMNS, FileSummary
from landing_core.manifest.files import Arrival, File
from landing_core.routing.business_dates import came_in_the_window_before
from landing_core.settings import Settings
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import FilenamePattern
from landing_core.settings.written_dates import dates_in

_ALIKE = 0.6  # of two names' letters
_A_LITTLE_EARLY = timedelta(hours=2)
_EVER = datetime(1970, 1, 1, tzinfo=UTC)  # SQLite uses an index for ">" but not for "IS NOT NULL"


class UnplacedFile(NamedTuple):
    """A file that waits in review with no slot of its own."""

    file: FileSummary  # its feed and date may be None
    sender: str | None
    dates: frozenset[date]  # that it may be for, going by its name
    is_anyones: bool = False  # a mail that the mailbox would not hand over, nor say who sent it


class Backlog:
    """The files and mail that have no slot yet.

    Read it after the polls and before the slots' files: then a file on its way through is met at least once.
    """

    def __init__(self, session: Session, settings: Settings) -> None:
        self._settings = settings
        run = session.connection().execute
        status, unplaced = col(File.status), or_(col(File.business_date).is_(None))
        if by_column := [name for name, feed in settings.feeds.items() if feed.part_column and feed.parts]:
            unplaced |= col(File.feed).in_(by_column) & (col(File.part) == "")
        self._linked = run(
            select(col(Arrival.source), col(Arrival.sender)).where(col(Arrival.links_due_at) > _EVER)
        ).all()
        unread = run(select(col(File.feed), col(File.source)).where(status.in_(PENDING), unplaced).distinct()).all()
        self._unread_feeds = {feed for feed, _ in unread}
        self._unread_sources = {source for feed, source in unread if feed is None}
        files = select(*SUMMARY_COLUMNS, col(File.sender))
        no_feed = col(File.feed).is_(None)
        found = [
            *run(files.where(status == Status.HELD)),
            *run(files.where(status == Status.REJECTED, no_feed | unplaced)),
        ]
        candidates = (self._as_unplaced(FileSummary._make(row[:-1]), row[-1]) for row in found)
        self._unplaced = sorted(filter(None, candidates), key=_arrival)

    def _as_unplaced(self, file: FileSummary, sender: str | None) -> UnplacedFile | None:
        feed, day, reason = self._settings.feeds.get(file.feed), file.business_date, file.reason
        if reason is Reason.UNFETCHED and not sender:
            return UnplacedFile(file, sender, frozenset(), is_anyones=True)
        if not day or reason is Reason.UNFETCHED:
            written = [one for one in dates_in(file.filename, file.arrived_at.date()) if not one.period]
            return UnplacedFile(file, sender, frozenset().union(*(one.readings for one in written)))
        if feed is None or ((feed.parts or feed.has_intervals) and not file.part):
            return UnplacedFile(file, sender, frozenset([day]))
        if reason is Reason.AMBIGUOUS and came_in_the_window_before(feed, day, file.arrived_at):
            return UnplacedFile(file, sender, frozenset([day - DAY]))
        return None

    def unread(self, feed: Feed, sources: Iterable[SourceStatus]) -> str | None:
        """Say why we cannot yet say that nothing came for this feed."""
        if feed.name in self._unread_feeds or self._unread_sources.intersection(feed.source):
            return "A file has arrived whose date or part is not known until it has been read."
        if feed.links and any(
            source in feed.source and matches(sender or "", feed.senders) for source, sender in self._linked
        ):
            return "A mail has arrived whose link has not been fetched yet."
        for source in sources:
            if any(_has_the_name(feed, name, generic=True) for name in source.unsettled):
                return f"A file is still being written in {source.source}."
        return None

    def near_misses(self, empty: Sequence[PlannedSlot]) -> dict[Slot, FileSummary]:
        """Give each unplaced file to the one open, empty slot that it most probably belongs to."""
        if not self._unplaced:
            return {}
        arrivals = list(map(_arrival, self._unplaced))
        named: dict[date, list[UnplacedFile]] = defaultdict(list)
        for unplaced in self._unplaced:
            for day in unplaced.dates:
                named[day].append(unplaced)

        claims: dict[UnplacedFile, list[tuple[bool, float, date, Slot]]] = defaultdict(list)
        for due in empty:
            feed = self._settings.feeds[due.feed]
            start, end = reach(feed, due)
            by_name = [] if feed.has_intervals else named.get(due.business_date, [])  # a date names no interval
            for unplaced in {*by_name, *self._unplaced[bisect_right(arrivals, start) : bisect_right(arrivals, end)]}:
                likeness = self._likeness(feed, due.part, unplaced)
                if likeness is not None and _may_be_for(unplaced, due.business_date):
                    claims[unplaced].append((unplaced not in by_name, -likeness, due.business_date, due.slot))

        found: dict[Slot, FileSummary] = {}
        for unplaced in sorted(claims, key=lambda unplaced: unplaced.file.id):
            # By the date in its name, then the likest name, then the earliest date, then a slot not yet held.
            ranked = sorted(claims[unplaced], key=lambda claim: (*claim[:3], claim[3] in found, claim[3]))
            for *_, slot in ranked if unplaced.is_anyones else ranked[:1]:
                found.setdefault(slot, unplaced.file)
        return found

    def _likeness(self, feed: Feed, part: str, unplaced: UnplacedFile) -> float | None:
        """Score how like this feed's files it is named. None if it cannot be the feed's."""
        file = unplaced.file
        if file.feed not in (None, feed.name) or (base_part(file.part) and not counts_for(feed, file.part, part)):
            return None
        if file.feed or _has_the_name(feed, file.filename, generic=False):
            is_plausible = True
        elif unplaced.sender:
            is_plausible = matches(unplaced.sender, feed.senders)
        else:
            is_plausible = file.source in feed.source and (
                unplaced.is_anyones
                or _similarity(feed, part, file.filename) >= _ALIKE
                or self._is_theirs_alone(feed, file.source)
            )
        return _similarity(feed, part, file.filename) if is_plausible else None

    def _is_theirs_alone(self, feed: Feed, source: str) -> bool:
        return all(
            other is feed or (feed.counterparty and other.counterparty == feed.counterparty)
            for other in self._settings.feeds_of(source)
        )


def _arrival(unplaced: UnplacedFile) -> datetime:
    return unplaced.file.arrived_at


def _may_be_for(unplaced: UnplacedFile, day: date) -> bool:
    """Rule out a file that names a far-off day. A renamed one may bear the day it was sent in place of its own."""
    near = (day, unplaced.file.arrived_at.date())
    return not unplaced.dates or any(abs(named - other) <= DAY for named in unplaced.dates for other in near)


def reach(feed: Feed, due: PlannedSlot) -> tuple[datetime, datetime]:
    """Give the span in which a slot's file may come: from the previous deadline until well before the next opening."""
    if feed.expect and feed.expect.every:
        start = due.opens_at - timedelta(seconds=1)
        return start, start + feed.expect.every
    before, after = (next(dates_beyond(feed, due.business_date, step), None) for step in (-1, 1))
    start = min(window(feed, before).due_at, due.opens_at) if before else due.opens_at
    return start, max(window(feed, after).opens_at - _A_LITTLE_EARLY, due.late_until) if after else due.late_until


def _has_the_name(feed: Feed, name: str, generic: bool) -> bool:
    """Match a name against the feed's, in whichever folder. "*.csv" counts only if `generic`."""
    patterns = (FilenamePattern.of(glob.rpartition("/")[2]) for glob in feed.filename)
    return any((generic or pattern.is_specific) and matches(name, [pattern.outline]) for pattern in patterns)


def _similarity(feed: Feed, part: str, name: str) -> float:
    return max(_ratio(_letters(glob.replace("{part}", part)), _letters(name)) for glob in feed.filename)


def _letters(name: str) -> str:
    stem = re.sub(r"\{[^{}]*\}", "", name[:200].rpartition("/")[2]).rsplit(".", 1)[0]
    return "".join(filter(str.isalpha, stem.lower()))


@lru_cache(maxsize=4096)
def _ratio(wanted: str, found: str) -> float:
    return SequenceMatcher(None, wanted, found).ratio() if wanted else 0.0
