"""One feed's dates, as its page shows them, from one snapshot of the manifest."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain, islice

from landing_core.base.slots import Slot
from landing_core.calendar import dates_beyond
from landing_core.dock import Dock
from landing_core.expectations.board import BoardRow, board_row
from landing_core.expectations.conversations import Conversation, feed_conversations
from landing_core.expectations.dates import CalendarEntry
from landing_core.expectations.snapshot import SlotRecords, Snapshot, on_dates
from landing_core.expectations.states import SEVERITY, WaiverSummary
from landing_core.expectations.waivers import waiving_version
from landing_core.queries.browsing import rows_by_date
from landing_core.settings.feed import Feed

TURN = timedelta(weeks=4)

_WEEK = timedelta(weeks=1)
_WEEKS = 6  # in the calendar: at first, four behind this one and one ahead
_CHARTED = 45  # dates
_MOST_CONVERSATIONS = 20  # that are open
_LOOK_BACK = timedelta(days=366)  # for a feed that expects nothing


@dataclass(frozen=True)
class FeedDates:
    row: BoardRow
    today: date
    weeks: list[list[date]]
    days: dict[date, list[CalendarEntry]]  # of those weeks; each date's worst part first
    loaded: set[date]  # of those weeks, whether or not they were expected
    recent: list[CalendarEntry]  # the last that have come or fallen due, oldest first
    recent_counts: list[tuple[date, int]]  # of loaded rows
    conversations: list[Conversation]  # of the chosen date; else the open ones, and those of these weeks
    waivers: dict[Slot, WaiverSummary]  # of the chosen date
    waiving_version: str


def feed_dates(dock: Dock, feed: Feed, start: date | None, day: date | None = None) -> FeedDates:
    """Gather the weeks from `start`, which by default are those around today, or else around the chosen `day`."""
    now = dock.now()
    today = now.astimezone(feed.zone).date()
    start = start or (day if day and not today - TURN <= day <= today + _WEEK else today) - TURN
    monday = start - timedelta(days=start.weekday())
    weeks = [[monday + timedelta(weeks=week, days=one) for one in range(7)] for week in range(_WEEKS)]
    shown = monday, weeks[-1][-1]
    behind = islice(dates_beyond(feed, today, -1), _CHARTED) if feed.expect else [today - _LOOK_BACK]
    charted = min(behind, default=today), today
    with dock.manifest.read() as session:
        snapshot = Snapshot(session, dock.settings, now)
        entries, past = (
            list(map(CalendarEntry.of, snapshot.between({feed.name: span}).get(feed.name, [])))
            for span in (shown, charted)
        )
        row = board_row(snapshot, feed)
        still_open = (one for talk in row.conversations[:_MOST_CONVERSATIONS] for one in talk.dates)
        dates = {day} if day else {None, *still_open, *chain(*weeks)}
        conversations = feed_conversations(snapshot, feed.name, dates)
        waivers = SlotRecords.waivers_in(session, on_dates([(feed.name, day)])) if day else {}
        version = waiving_version(session, feed.name)
    days = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (SEVERITY[entry.state], entry.is_nil_return)):
        days[entry.business_date].append(entry)
    counts = [(one, rows) for one, rows in rows_by_date(dock, feed.name, *charted).items() if rows is not None]
    return FeedDates(
        row,
        today,
        weeks,
        dict(days),
        set(rows_by_date(dock, feed.name, *shown)),
        [one for one in past if one.arrived_at or one.due_at < now][-_CHARTED:],
        counts[-_CHARTED:],
        conversations,
        waivers,
        version,
    )
