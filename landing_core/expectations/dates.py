"""A feed's dates: its calendar, whether one is ready to use, and which to ask a portal for."""

from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import takewhile

from sqlmodel import select

from landing_core.base.errors import Unavailable, UsageError
from landing_core.base.slots import is_within
from landing_core.base.wording import listed
from landing_core.calendar import DAY, dates_due_after, slot_windows, window
from landing_core.dock import Dock
from landing_core.expectations.plan import counts_for, part_label
from landing_core.expectations.snapshot import SlotRecords, Snapshot, scopes_of
from landing_core.expectations.states import ACCEPTED, SETTLED, SlotStatus, State
from landing_core.manifest.files import UnsettledSlot
from landing_core.routing.business_dates import checked_day
from landing_core.settings.feed import Feed

LONGEST_RANGE = 100 * 366  # days

_LOCK_WAIT = 10  # seconds


@dataclass(frozen=True)
class CalendarEntry:
    business_date: date
    part: str
    opens_at: datetime
    due_at: datetime
    late_until: datetime
    state: State
    note: str
    file_id: int | None  # the file that met it, or that waits
    arrived_at: datetime | None
    restatements: int
    chased_at: datetime | None
    is_nil_return: bool  # it is met, by a person's word that there was nothing to send

    @staticmethod
    def of(status: SlotStatus) -> "CalendarEntry":
        due, file = status.due, status.file
        return CalendarEntry(
            *due[1:6],
            status.state,
            status.note,
            file.id if file else None,
            file.arrived_at if file else None,
            status.restatements,
            due.chased_at,
            status.is_nil_return,
        )


@dataclass(frozen=True)
class Readiness:
    is_ready: bool
    message: str


def expecting(dock: Dock, name: str) -> Feed:
    feed = dock.settings.feed(name)
    if feed.expect is None:
        raise UsageError(f"{name} expects nothing. Say when its files are due in [feeds.{name}.expect].")
    return feed


def checked_range(first: date, last: date) -> tuple[date, date]:
    if first > last:
        raise UsageError(f"The range ends on {last}, before it starts on {first}.")
    if (last - first).days > LONGEST_RANGE:
        raise UsageError("A range may be a hundred years at most.")
    return first, last


def calendar(dock: Dock, feed: str, first: date, last: date) -> list[CalendarEntry]:
    """List a feed's slots in a range. One without `expect` has none."""
    ranges = {dock.settings.feed(feed).name: checked_range(first, last)}
    with dock.manifest.read() as session:
        statuses = Snapshot(session, dock.settings, dock.now()).between(ranges).get(feed, [])
    return list(map(CalendarEntry.of, statuses))


def readiness(dock: Dock, feed: str, day: date) -> Readiness:
    """Say whether a date is loaded or a nil return, with every part that was not waived."""
    entries = calendar(dock, feed, checked_day(day), day)
    with dock.manifest.read() as session:
        files = SlotRecords(session, scopes_of({feed: (day, day)})).files[feed, day].values()
        is_loading = session.exec(select(UnsettledSlot).filter_by(feed=feed, business_date=day)).first() is not None
    if is_loading:
        return Readiness(False, f"{feed} for {day} is not ready: a load is under way.")
    loaded = [file for file in files if file.status in ACCEPTED]
    its = dock.settings.feed(feed)
    # The calendar has no entry for a date before `since`, which needs all its parts none the less.
    parts = [entry.part for entry in entries if entry.state is not State.WAIVED and not entry.is_nil_return]
    parts = parts if entries or not its.expect else [part for part, _ in slot_windows(its, day)]
    lacking = {part for part in parts if part and not any(counts_for(its, file.part, part) for file in loaded)}
    if not (loaded or lacking) and any(entry.is_nil_return for entry in entries):
        return Readiness(True, f"{feed} for {day} is a nil return.")
    if loaded and not lacking:
        if doubt := _doubt_about_rows(dock, its, day):
            return Readiness(False, f"{feed} for {day} is not ready. {doubt}")
        return Readiness(True, f"{feed} for {day} is loaded.")
    reasons = [
        f"{part_label(its, entry.part) or 'its file'} is {entry.state.replace('_', ' ')}"
        for entry in entries
        if entry.part in ("", *lacking)
    ]
    why = listed(reasons or [f"{part} is not loaded" for part in sorted(lacking)] or ["no file is loaded"])
    return Readiness(False, f"{feed} for {day} is not ready: {why}.")


def _doubt_about_rows(dock: Dock, feed: Feed, day: date) -> str | None:
    """Ask the destination whether it still has what was loaded, and have the next pass reload what it lacks."""
    if not feed.columns:
        return None
    from landing_core.destinations import open_destination
    from landing_core.destinations.reconcile import lag_of, note_lag

    try:
        with closing(open_destination(dock.settings.destination_url(feed), dock.settings.folder)) as destination:
            destination.lock_wait = _LOCK_WAIT
            lag = lag_of(dock.manifest, feed, destination)
    except Unavailable as error:
        return str(error)
    if lag.slots:
        with dock.manifest.write() as session:
            note_lag(session, feed, lag, dock.now())
    if day in lag.pruned.values():
        return lag.loss(feed)
    if any(slot.business_date == day for slot in lag.slots):
        return "The destination is behind, as if restored from a backup. The next pass loads it again."
    return None


def wanted_dates(dock: Dock, source: str, account: str = "") -> list[date]:
    """List the open dates that still lack this source's part, oldest first; today where a feed has no `expect`."""
    now = dock.now()
    feeds = {feed.name: feed for feed in dock.settings.feeds_of(source)}
    if not feeds:
        return [now.astimezone(dock.settings.zone).date()]
    days = {now.astimezone(feed.zone).date() for feed in feeds.values() if feed.expect is None}
    if any(feed.expect for feed in feeds.values()):
        with dock.manifest.read() as session:
            statuses = Snapshot(session, dock.settings, now).open.values()
        lacking = (one.due for one in statuses if one.due.feed in feeds and one.state not in SETTLED)
        days.update(due.business_date for due in lacking if _may_give(feeds[due.feed], source, account, due.part))
    return sorted(days)


def _may_give(feed: Feed, source: str, account: str, part: str) -> bool:
    # A date that fell due before the feed had parts is expected whole, from anybody.
    return not part or is_within(part, feed.part_of(source, account))


def recent_dates(dock: Dock, source: str, days: int) -> list[date]:
    """List the business dates that opened today or in the `days` before; all those days where there is no `expect`."""
    return sorted({day for feed in dock.settings.feeds_of(source) for day in _recent(feed, dock.now(), days)})


def _recent(feed: Feed, now: datetime, days: int) -> list[date]:
    first = now.astimezone(feed.zone).date() - days * DAY
    if feed.expect is None:
        return [first + later * DAY for later in range(days + 1)]
    start, since = datetime.combine(first, time(), feed.zone), feed.expect.since or date.min
    opened = takewhile(lambda day: window(feed, day).opens_at <= now, dates_due_after(feed, start))
    return [day for day in opened if day >= since and window(feed, day).opens_at >= start]
