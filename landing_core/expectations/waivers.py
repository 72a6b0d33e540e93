"""What people may say about a feed's dates: waive some, pause them all, or sign a period off. Each can be undone."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import groupby

from sqlmodel import Session, col, delete, func, select

from landing_core.base.errors import UsageError
from landing_core.base.outcomes import IN_REVIEW
from landing_core.base.slots import Slot
from landing_core.base.staleness import Stale, require_version, version_of
from landing_core.base.wording import counted, listed, storable
from landing_core.dock import Dock
from landing_core.expectations.conversations import feed_conversations
from landing_core.expectations.dates import checked_range, expecting
from landing_core.expectations.plan import parts_named
from landing_core.expectations.snapshot import SlotRecords, Snapshot, on_dates, scopes_of
from landing_core.expectations.states import MET, WaiverSummary
from landing_core.expectations.upkeep import LEASE, PATIENCE, reopen, write_snapshot
from landing_core.manifest.audit import record
from landing_core.manifest.expectations import Waiver
from landing_core.manifest.feeds import feed_states
from landing_core.manifest.files import FeedState, File
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import split_time


@contextmanager
def _changing(dock: Dock, feed: str) -> Iterator[tuple[Session, FeedState]]:
    dock.settings.feed(feed)
    with dock.lease(LEASE, PATIENCE) as held, held.write() as session:
        yield session, feed_states(session, dock.settings, dock.now())[feed]


def _logged(session: Session, dock: Dock, actor: str, action: str, feed: str, message: str) -> str:
    record(session, dock.now(), actor, action, message, feed=feed)
    return message


def _period(first: date, last: date, part: str | None) -> str:
    return (f"{first}" if first == last else f"{first} to {last}") + (f" ({part})" if part else "")


def _is_meant(feed: Feed, given: str | None, part: str) -> bool:
    """Say whether a person means this part. With intervals, they may give a time, a name, or both."""
    if not (given and feed.has_intervals):
        return (given or part).lower() == part
    return all(theirs in ("", ours) for theirs, ours in zip(split_time(given.lower()), split_time(part), strict=True))


def waiving_version(session: Session, feed: str) -> str:
    """Digest what bears on waiving any of a feed's dates: its waivers, its pause, and its newest file in review."""
    waivers = select(Waiver.is_nil, func.count(), func.max(Waiver.at)).where(Waiver.feed == feed)
    in_review = select(func.max(File.id)).where(col(File.status).in_(IN_REVIEW), File.feed == feed)
    return version_of(
        sorted(map(tuple, session.exec(waivers.group_by(col(Waiver.is_nil))))),
        session.exec(select(FeedState.paused_at).where(FeedState.name == feed)).first(),
        session.exec(in_review).one(),
    )


def waive(
    dock: Dock,
    feed: str,
    first: date,
    last: date | None = None,
    *,
    part: str | None = None,
    reason: str,
    actor: str,
    nil: bool = False,
    version: str | None = None,
) -> str:
    """Stop expecting the dates, past or future, that are not yet met. Each function here says what it did.

    With `nil`, they are met with no rows. A waived date is excused: it is not ready, and not scored.
    """
    first, last = checked_range(first, last or first)
    with _changing(dock, expecting(dock, feed).name) as (session, _):
        require_version(version, waiving_version(session, feed))
        statuses = Snapshot(session, dock.settings, dock.now()).between({feed: (first, last)})[feed]
        slots = [
            one.due.slot
            for one in statuses
            if one.state not in MET and _is_meant(dock.settings.feeds[feed], part, one.due.part)
        ]
        if not slots:
            raise UsageError(f"{feed} waits for nothing for {_period(first, last, part)}.")
        return _add_waivers(session, dock, slots, _period(first, last, part), reason, actor, nil)


def unwaive(
    dock: Dock, feed: str, first: date, last: date | None = None, *, part: str | None = None, actor: str
) -> str:
    """Take back waivers and nil returns."""
    first, last = checked_range(first, last or first)
    with _changing(dock, feed) as (session, _):
        waived = SlotRecords.waivers_in(session, scopes_of({feed: (first, last)}))
        slots = {
            slot: waiver for slot, waiver in waived.items() if _is_meant(dock.settings.feeds[feed], part, slot.part)
        }
        if not slots:
            raise UsageError(f"{feed} has no waiver or nil return for {_period(first, last, part)}.")
        return _remove_waivers(session, dock, slots, _period(first, last, part), actor)


def settle(dock: Dock, slots: Sequence[Slot], *, nil: bool, actor: str, version: str | None = None) -> str:
    """Act on a partner's reply: waive the chosen slots of its conversation, or record them as nil returns."""
    feed = expecting(dock, slots[0].feed)
    with _changing(dock, feed.name) as (session, _):
        found = feed_conversations(Snapshot(session, dock.settings, dock.now()), feed.name, [slots[0].business_date])
        if not (found and (answer := found[0].answer) and found[0].waiting_slots.keys() >= {*slots}):
            raise Stale
        for slot in slots:
            require_version(version, found[0].version_of_slot(slot))
        reason = f"Going by the reply from {answer.author}."  # viewers read it, so it does not quote them
        return _add_waivers(session, dock, sorted({*slots}), _named(feed, slots), reason, actor, nil)


def take_back(dock: Dock, slots: Sequence[Slot], *, actor: str, version: str | None = None) -> str:
    """Take back the waivers or nil returns of just these slots of one feed."""
    feed = dock.settings.feed(slots[0].feed)
    with _changing(dock, feed.name) as (session, _):
        standing = SlotRecords.waivers_in(session, on_dates(slot[:2] for slot in slots))
        waivers = {slot: standing[slot] for slot in slots if slot in standing}
        if waivers.keys() != {*slots}:
            raise Stale
        require_version(version, waivers_version(waivers.items()))
        return _remove_waivers(session, dock, waivers, _named(feed, slots), actor)


def waivers_version(waivers: Iterable[tuple[Slot, WaiverSummary]]) -> str:
    return version_of(sorted(waivers))


def _named(feed: Feed, slots: Sequence[Slot]) -> str:
    dates = groupby(sorted({*slots}), lambda slot: slot.business_date)
    return listed(_period(day, day, listed(parts_named(feed, [one.part for one in some]))) for day, some in dates)


def _add_waivers(
    session: Session, dock: Dock, slots: Sequence[Slot], period: str, reason: str, actor: str, nil: bool
) -> str:
    if not (reason := storable(reason.strip())):
        raise UsageError(f"A {'nil return' if nil else 'waiver'} needs a reason.")
    feed, now = slots[0].feed, dock.now()
    for slot in slots:
        session.merge(Waiver(**slot._asdict(), is_nil=nil, reason=reason, actor=actor, at=now))
    if not nil:
        message = f"Waived {counted(len(slots), 'file')} of {feed} for {period}: {reason}"
        return _logged(session, dock, actor, "waived", feed, message)
    for slot in slots:
        _log_change(session, dock, actor, "nil_return", slot, "Recorded a nil return", reason)
    return f"Recorded a nil return of {feed} for {period}: {reason}"


def _remove_waivers(session: Session, dock: Dock, waivers: dict[Slot, WaiverSummary], period: str, actor: str) -> str:
    feed = next(iter(waivers)).feed
    for slot, waiver in waivers.items():
        session.exec(delete(Waiver).filter_by(**slot._asdict()))
        if waiver.is_nil:
            _log_change(session, dock, actor, "nil_return_undone", slot, "Took back the nil return")
    reopen(session, [feed])
    return _logged(session, dock, actor, "unwaived", feed, f"{feed} is expected again for {period}.")


def _log_change(session: Session, dock: Dock, actor: str, action: str, slot: Slot, did: str, why: str = "") -> None:
    """Log one slot's change as a load is logged, so that a webhook is called for it."""
    feed, day, part = slot
    said = f"{did} for {_named(dock.settings.feeds[feed], [slot])}{f': {why}' if why else '.'}"
    record(session, dock.now(), actor, action, said, feed, business_date=day.isoformat(), part=part)


def pause(dock: Dock, feed: str, *, reason: str = "", actor: str) -> str:
    """Expect nothing and chase nobody until `resume`. Files that come are still loaded."""
    with _changing(dock, feed) as (session, state):
        if state.paused_at is not None:
            return f"{feed} is already paused."
        state.paused_at = dock.now()
        session.add(state)
        return _logged(
            session, dock, actor, "paused", feed, f"Paused {feed}{f': {storable(reason)}' if reason else '.'}"
        )


def resume(dock: Dock, feed: str, *, actor: str, version: str | None = None) -> str:
    with _changing(dock, feed) as (session, state):
        if state.paused_at is None:
            return f"{feed} is not paused."
        require_version(version, waiving_version(session, feed))
        snapshot = Snapshot(session, dock.settings, dock.now())
        write_snapshot(session, snapshot)
        state.paused_at = None
        session.add(state)
        message = f"Resumed {feed}. The dates that fell due meanwhile stay waived."
        return _logged(session, dock, actor, "resumed", feed, message)


def sign_off_version(through: date | None) -> str:
    return version_of(through)


def sign_off(dock: Dock, feed: str, through: date | None, *, actor: str, version: str | None = None) -> str:
    """Hold for a person any change to the dates up to `through`. None opens them all again."""
    if through and through > dock.now().astimezone(dock.settings.feed(feed).zone).date():
        raise UsageError(f"{through} has not come yet, so it cannot be signed off.")
    with _changing(dock, feed) as (session, state):
        require_version(version, sign_off_version(state.signed_off_through))
        state.signed_off_through = through
        session.add(state)
        message = f"Signed off {feed} through {through}." if through else f"No date of {feed} is signed off now."
        return _logged(session, dock, actor, "signed_off", feed, message)
