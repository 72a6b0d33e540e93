"""How each counterparty has done. What was our fault, or was waived, counts neither way."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from sqlalchemy import select
from sqlmodel import Session, col

from landing_core.base.errors import UsageError
from landing_core.base.slots import Slot
from landing_core.base.wording import did_you_mean
from landing_core.calendar import DAY
from landing_core.dock import Dock
from landing_core.expectations.backlog import reach
from landing_core.expectations.dates import checked_range
from landing_core.expectations.snapshot import Snapshot
from landing_core.expectations.states import WAS_REJECTED, SlotStatus, State
from landing_core.manifest.database import in_chunks
from landing_core.manifest.files import File
from landing_core.settings import Settings

USUAL_PERIOD = timedelta(days=30)


@dataclass
class SlotCounts:
    """Counts of slots. `on_time`, `late` and `missing` add up to `due`."""

    due: int = 0
    on_time: int = 0
    late: int = 0
    missing: int = 0  # no usable file came
    rejected: int = 0  # had a file rejected, whatever followed
    restated: int = 0
    not_counted: int = 0  # waived, waiting for us, not seen, or from before we knew the feed
    on_time_share: float | None = None

    def add(self, status: SlotStatus, counts: bool, had_rejection: bool) -> None:
        if not counts:
            self.not_counted += 1
            return
        self.due += 1
        self.on_time += status.state is State.MET
        self.late += status.state in (State.MET_LATE, State.LATE)
        self.missing += status.state in (State.MISSING, State.REJECTED)
        self.rejected += had_rejection
        self.restated += status.restatements > 0
        self.on_time_share = self.on_time / self.due


@dataclass
class Scorecard:
    counterparty: str
    name: str
    first: date
    last: date
    total: SlotCounts = field(default_factory=SlotCounts)
    previous: SlotCounts = field(default_factory=SlotCounts)  # the period of the same length before it
    trend: float | None = None  # the change in the share on time
    feeds: dict[str, SlotCounts] = field(default_factory=dict)
    months: dict[str, SlotCounts] = field(default_factory=dict)  # by "2026-09"
    missing: dict[str, list[date]] = field(default_factory=dict)  # by feed


def scorecards(
    dock: Dock, counterparty: str | None = None, first: date | None = None, last: date | None = None
) -> list[Scorecard]:
    """Score each counterparty, worst first, by default over 30 days. A feed with none stands for itself."""
    settings, now = dock.settings, dock.now()
    last = last or now.astimezone(settings.zone).date()
    first, last = checked_range(first or _before(last, USUAL_PERIOD - DAY), last)
    feeds = _feeds_by_party(settings, counterparty)
    cards = []
    with dock.manifest.read() as session:
        snapshot = Snapshot(session, settings, now)
        undated = _undated_rejections(session, [name for names in feeds.values() for name in names])
        for party, names in feeds.items():
            known = settings.counterparties.get(party)
            card = Scorecard(party, (known and known.name) or party, first, last)
            for statuses in snapshot.between(dict.fromkeys(names, (_before(first, last - first + DAY), last))).values():
                rejections = _with_rejections(snapshot, statuses, undated)
                for status in statuses:
                    _score(card, snapshot, status, status.due.slot in rejections)
            if card.total.on_time_share is not None and card.previous.on_time_share is not None:
                card.trend = card.total.on_time_share - card.previous.on_time_share
            card.months = dict(sorted(card.months.items()))
            cards.append(card)
    return sorted(cards, key=lambda card: (not card.total.due, card.total.on_time_share or 0, card.counterparty))


def _before(day: date, span: timedelta) -> date:
    return day - min(span, day - date.min)


def _feeds_by_party(settings: Settings, only: str | None) -> dict[str, list[str]]:
    feeds = defaultdict(list)
    for feed in settings.feeds.values():
        if feed.expect:
            feeds[feed.counterparty or feed.name].append(feed.name)
    if only is None:
        return feeds
    if only not in feeds and only not in settings.counterparties:
        raise UsageError(f'There is no counterparty "{only}".{did_you_mean(only, settings.counterparties)}')
    return {only: feeds[only]}


def _undated_rejections(session: Session, feeds: Sequence[str]) -> dict[str, dict[int, datetime]]:
    """Say when each file came that was too broken to give its date, by feed and id."""
    files = select(col(File.feed), col(File.id), col(File.arrived_at)).where(col(File.business_date).is_(None))
    found: dict[str, dict[int, datetime]] = defaultdict(dict)
    for names in in_chunks(feeds):
        for feed, file_id, at in session.connection().execute(files.where(col(File.feed).in_(names), WAS_REJECTED)):
            found[feed or ""][file_id] = at
    return found


def _with_rejections(
    snapshot: Snapshot, statuses: Sequence[SlotStatus], undated: dict[str, dict[int, datetime]]
) -> set[Slot]:
    """Find which of one feed's slots had a file rejected. One with no date counts for the slot that was awaited."""
    found = {
        one.due.slot for one in statuses if one.state is State.REJECTED or any(file.was_rejected for file in one.files)
    }
    if statuses and (arrivals := undated.get(statuses[0].due.feed)):
        counted = {one.file.id for one in statuses if one.file}
        for at in (at for file_id, at in arrivals.items() if file_id not in counted):
            due = next((one.due for one in reversed(statuses) if one.due.opens_at <= at), None)
            if due and at <= reach(snapshot.settings.feeds[due.feed], due)[1]:
                found.add(due.slot)
    return found


def _score(card: Scorecard, snapshot: Snapshot, status: SlotStatus, had_rejection: bool) -> None:
    due = status.due
    if due.due_at >= snapshot.now and status.state is not State.MET:
        return
    is_excused = (status.waiver and not status.waiver.is_nil) or due.due_at < snapshot.feeds[due.feed].first_seen_at
    counts = not is_excused and status.state not in (State.UNKNOWN, State.IN_REVIEW)
    if due.business_date < card.first:
        card.previous.add(status, counts, had_rejection)
        return
    month = f"{due.business_date:%Y-%m}"
    for tally in (
        card.total,
        card.feeds.setdefault(due.feed, SlotCounts()),
        card.months.setdefault(month, SlotCounts()),
    ):
        tally.add(status, counts, had_rejection)
    if counts and status.state in (State.MISSING, State.REJECTED):
        days = card.missing.setdefault(due.feed, [])
        if due.business_date not in days[-1:]:
            days.append(due.business_date)
