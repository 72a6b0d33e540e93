"""Keep the manifest's expectations in step with the settings and the date.

A check writes the plan. Everything else lays it over the stored rows, and so is true whenever a check last ran.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, delete, insert

from landing_core.base.slots import Slot, base_part, is_within
from landing_core.calendar import DAY, business_dates, expect_of, expected_parts, interval_of, slot_windows
from landing_core.manifest.expectations import Expectation, Watch
from landing_core.settings import phrases
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import split_time

DAYS_AHEAD = 14


class PlannedSlot(NamedTuple):
    """An `Expectation`, stored or not."""

    feed: str
    business_date: date
    part: str
    opens_at: datetime
    due_at: datetime
    late_until: datetime
    rung: int = 0
    chased_at: datetime | None = None
    last_chased_at: datetime | None = None
    replied_at: datetime | None = None

    @property
    def slot(self) -> Slot:
        return Slot(self.feed, self.business_date, self.part)

    @property
    def order(self) -> tuple[str, date, datetime, str]:
        return self.feed, self.business_date, self.opens_at, self.part


@dataclass
class SlotPlan:
    watches: dict[str, Watch] = field(default_factory=dict)  # of every feed, as they should be
    changed: list[Watch] = field(default_factory=list)
    dropped: set[Slot] = field(default_factory=set)
    added: list[PlannedSlot] = field(default_factory=list)

    def kept(self, session: Session, *where: Any) -> list[PlannedSlot]:
        found = _stored(session.connection(), *where)
        return [due for due in found if due.slot not in self.dropped] if self.dropped else found


def _stored(connection: Connection, *where: Any) -> list[PlannedSlot]:
    columns = (getattr(Expectation, name) for name in PlannedSlot._fields)
    return list(map(PlannedSlot._make, connection.execute(select_columns(*columns).where(*where))))


def planned_slots(feed: Feed, days: Iterable[date]) -> list[PlannedSlot]:
    wanted = (day for day in days if day <= (expect_of(feed).until or day))
    return [PlannedSlot(feed.name, day, part, *times) for day in wanted for part, times in slot_windows(feed, day)]


def counts_for(feed: Feed | None, part: str, expected: str) -> bool:
    """Say whether a file of `part` meets the slot of the `expected` one. Any time in an interval meets it."""
    if is_within(part, expected):
        return True
    if feed is None or not feed.has_intervals:
        return False
    (named, time), (wanted, start) = split_time(base_part(part)), split_time(expected)
    return bool(time) and interval_of(feed, time) == start and is_within(named, wanted)


def part_label(feed: Feed | None, part: str) -> str:
    """Write a part for people: "north:1400" as "north 14:00"."""
    named, time = split_time(part) if feed and feed.is_timed else (part, "")
    return f"{named} {':'.join(filter(None, (time[:2], time[2:4], time[4:])))}".strip()


def parts_named(feed: Feed | None, parts: Iterable[str]) -> list[str]:
    """Write some of a date's parts for people, with a run of three intervals or more as "09:00 to 17:00"."""
    labels = list(dict.fromkeys(filter(None, parts)))
    if not (feed and feed.has_intervals):
        return [part_label(feed, part) for part in sorted(labels)]
    order = {part: at for at, part in enumerate(sorted(expected_parts(feed), key=lambda part: split_time(part)[0]))}
    runs: list[list[str]] = []
    for part in sorted(labels, key=lambda part: order.get(part, -1)):
        before = runs[-1][-1] if runs else ""
        if order.get(before, -2) + 1 != order.get(part) or split_time(before)[0] != split_time(part)[0]:
            runs.append([])
        runs[-1].append(part)
    named = []
    for run in runs:
        ends = f"{part_label(feed, run[0])} to {part_label(feed, split_time(run[-1])[1])}"
        named += [ends] if len(run) > 2 else [part_label(feed, part) for part in run]
    return named


def make_plan(
    session: Session, feeds: Mapping[str, Feed], first_seen: Mapping[str, datetime], now: datetime
) -> SlotPlan:
    plan = SlotPlan()
    rows = session.connection().execute(select_columns(Watch.__table__))  # type: ignore[attr-defined]
    stored: dict[str, Any] = {watch.feed: watch for watch in rows}  # rows are made far sooner than objects
    for name in feeds.keys() | stored.keys():
        feed, old = feeds.get(name), stored.get(name)
        digest = _digest(feed)
        if feed is not None and digest:
            new = _extended(plan, session, feed, old, digest, first_seen.get(name, now), now)
        elif old is None or old.digest:
            new = Watch(feed=name, digest="")
            if old is not None:
                ahead = _stored(session.connection(), Expectation.feed == name, Expectation.due_at >= now)
                plan.dropped.update(due.slot for due in ahead)
        else:
            new = old
        plan.watches[name] = new
        if new is not old:
            plan.changed.append(new)
    return plan


def _digest(feed: Feed | None) -> str:
    if feed is None or feed.expect is None:
        return ""
    expect = vars(feed.expect) | {"parts": feed.parts}
    if not feed.has_intervals:
        del expect["every"]
    return hashlib.sha256(f"{feed.timezone} {sorted(expect.items())}".encode()).hexdigest()[:16]


def _extended(
    plan: SlotPlan, session: Session, feed: Feed, old: Watch | None, digest: str, first_seen: datetime, now: datetime
) -> Watch:
    expect = expect_of(feed)
    today = now.astimezone(feed.zone).date()
    # A file that is due before its business date needs its row that much sooner.
    through = today + (DAYS_AHEAD + 7 * max(0, -phrases.lag(expect.lag).days)) * DAY
    if old is not None and old.digest == digest and old.through is not None:
        if old.through >= through:
            return old
        plan.added += planned_slots(feed, business_dates(feed, max(old.through + DAY, old.first or today), through))
        return Watch(feed=feed.name, digest=digest, began_on=old.began_on, first=old.first, through=through)

    # A feed that ran without `expect` for a while starts from today, not from when it was first seen.
    began_on = first_seen.astimezone(feed.zone).date() if old is None else old.began_on or today
    first = expect.since or began_on
    wanted = planned_slots(feed, business_dates(feed, first, through))
    plan.added += wanted if old is None else _replanned(plan, session, feed, old, wanted, now)
    return Watch(feed=feed.name, digest=digest, began_on=began_on, first=first, through=through)


def _replanned(
    plan: SlotPlan, session: Session, feed: Feed, old: Watch, wanted: list[PlannedSlot], now: datetime
) -> list[PlannedSlot]:
    """Replace what is not yet due. New settings reach the past only by moving `since` or `until`."""
    expect = expect_of(feed)
    past, reopened, kept = set(), set(), set()
    for due in _stored(session.connection(), Expectation.feed == feed.name):
        if due.due_at < now and (expect.since or date.min) <= due.business_date <= (expect.until or date.max):
            past.add(due.business_date)
            kept.add(due.slot)
        else:
            reopened.add(due.business_date)
            plan.dropped.add(due.slot)

    def is_new(due: PlannedSlot) -> bool:
        if feed.has_intervals and due.business_date in reopened:  # a date that is under way gets the rest of its own
            return due.due_at >= now and due.slot not in kept
        if due.business_date in past:
            return False
        was_planned = (old.first or date.max) <= due.business_date <= (old.through or date.min)
        return due.due_at >= now or due.business_date in reopened or not was_planned

    return [due for due in wanted if is_new(due)]


def write_plan(session: Session, plan: SlotPlan) -> None:
    connection = session.connection()
    for_each_slot(session, delete(Expectation), plan.dropped)
    if plan.added:
        connection.execute(insert(Expectation), [due._asdict() for due in plan.added])
    if plan.changed:
        forget = delete(Watch).where(col(Watch.feed) == bindparam("name"))
        connection.execute(forget, [{"name": watch.feed} for watch in plan.changed])
        connection.execute(insert(Watch), [watch.model_dump() for watch in plan.changed])


def for_each_slot(session: Session, statement: Any, slots: Collection[Slot]) -> None:
    """Run an update or a delete on these slots' expectations."""
    if slots:
        key: list[ColumnElement[bool]] = [
            getattr(Expectation, name) == bindparam(f"the_{name}") for name in Slot._fields
        ]
        values = [{f"the_{name}": value for name, value in slot._asdict().items()} for slot in slots]
        session.connection().execute(statement.where(*key), values)
