"""Which absent files a partner is to be asked for, and the unsent mail that asks."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cache, partial
from itertools import groupby
from zoneinfo import ZoneInfo

from sqlmodel import Session

from landing_core.base.retry import backoff
from landing_core.base.slots import Slot
from landing_core.calendar import slot_windows
from landing_core.chasing import rendering
from landing_core.chasing.readdressing import Resend, resends
from landing_core.chasing.replies import reply_mailboxes
from landing_core.expectations.plan import PlannedSlot
from landing_core.expectations.snapshot import Snapshot
from landing_core.expectations.states import ABSENT, SlotStatus, State
from landing_core.manifest.expectations import LEFT_ALONE
from landing_core.manifest.outbox import Case, Kind, Message, Stage
from landing_core.settings import Settings, phrases
from landing_core.settings.contacts import Counterparty

_FRESH = timedelta(minutes=5)  # a poll that a chaser may go on
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_PROMPT_TRIES = 3


@dataclass(frozen=True)
class OwedChaser:
    """A slot whose next chaser has fallen due."""

    due: PlannedSlot
    counterparty: str
    rung: int
    to: Sequence[str]
    sources: Collection[str]  # in which its file may lie, or a reply to an earlier step
    is_proven: bool  # a good poll since then found nothing, and nothing is wrong on our side
    may_go: bool  # by itself, now
    needs_poll_after: datetime


def owed_chasers(snapshot: Snapshot, unsent: Sequence[Message] = ()) -> dict[Slot, OwedChaser]:
    tried_at = {slot: one.tried_at for one in unsent if one.kind is Kind.CHASER for slot in one.slots}
    absent = {slot: one for slot, one in snapshot.open.items() if one.state in (*ABSENT, State.UNKNOWN)}
    again = resends(snapshot.session, snapshot.settings, Kind.CHASER, lambda case: case.slot in absent)
    sources = cache(partial(sources_for, snapshot.settings))
    found = (_owed(snapshot, one, tried_at.get(slot), again.get(Case(*slot)), sources) for slot, one in absent.items())
    return {one.due.slot: one for one in found if one}


def _owed(
    snapshot: Snapshot,
    status: SlotStatus,
    tried_at: datetime | None,
    again: Resend | None,
    sources_of: Callable[[str, int], set[str]],
) -> OwedChaser | None:
    due, settings = status.due, snapshot.settings
    feed, known = settings.feeds[due.feed], snapshot.feeds[due.feed]
    party = settings.counterparties.get(name := feed.counterparty or "")
    if party is None or party.chase == "off" or not party.contacts or known.paused_at or due.rung == LEFT_ALONE:
        return None
    if due.due_at < known.first_seen_at or (known.signed_off_through and due.business_date <= known.signed_off_through):
        return None
    again = again if due.rung else None
    if (since := due.last_chased_at if again else _next_rung_at(party, due)) is None:
        return None
    if due.rung == 0 and snapshot.gaps.get(due.slot, [status])[0].due.rung != 0:
        # They have been told that files have stopped. The later ones are asked for together, when the date is over.
        since = max(since, *(times.late_until for _, times in slot_windows(feed, due.business_date)[-1:]))
    since = max(since, snapshot.reply_pause_end(status) or since)
    if since > snapshot.now:
        return None
    # What was true before our mail server failed, or last night, needs another poll before it is said now.
    since = max(since, tried_at or since)
    opened = open_since(settings, party, snapshot.now) if party.chase == "auto" and settings.outgoing else None
    rung, to = again or (due.rung, party.addresses_at(due.rung))
    sources = sources_of(due.feed, rung)
    seen = min(snapshot.sources[source].seen_through or _LONG_AGO for source in sources)
    is_sound = not (known.fault or any(snapshot.sources[source].trouble for source in sources))
    is_proven = status.state in ABSENT and seen >= since and is_sound
    may_go = is_proven and opened is not None and seen >= opened
    return OwedChaser(due, name, rung, to, sources, is_proven, may_go, max(since, opened or since))


def sources_for(settings: Settings, name: str, rung: int) -> set[str]:
    """Name the sources to poll before a chaser goes. Nobody's manager is written to while a reply lies unread."""
    feed = settings.feeds[name]
    return {*feed.source, *(reply_mailboxes(settings, feed.counterparty or "") if rung else ())}


def _next_rung_at(party: Counterparty, due: PlannedSlot) -> datetime | None:
    if due.rung == 0:
        return due.due_at if party.chase_when == "late" else due.late_until
    if not (due.chased_at and due.last_chased_at and 0 < due.rung <= len(party.escalate)):
        return None
    before, after = [timedelta(), *(step.after for step in party.escalate)][due.rung - 1 : due.rung + 1]
    # However late the step before went, those whom it asked keep half of their time to answer.
    return max(due.chased_at + after, due.last_chased_at + (after - before) / 2)


def sources_to_poll(snapshot: Snapshot, owed: Collection[OwedChaser], insist: bool) -> list[str]:
    """List the sources with no good poll since a deadline, and those that keep a chaser waiting or on old news."""
    feeds = snapshot.settings.feeds
    deadlines = {(one.due.feed, one.needs_poll_after) for one in snapshot.open.values() if one.needs_poll_after}
    after = {(source, moment) for feed, moment in deadlines for source in feeds[feed].source}
    after |= {(source, one.needs_poll_after) for one in owed for source in one.sources}
    waiting = {source for one in owed for source in one.sources}

    def may_poll(name: str) -> bool:
        source = snapshot.sources[name]
        return insist or may_try_again(source.failures, source.last_look_at, snapshot.now)

    found = {name for name, moment in after if (snapshot.sources[name].seen_through or _LONG_AGO) < moment}
    found = set(filter(may_poll, found | {name for name in waiting if snapshot.sources[name].trouble}))
    # A chaser that may go, or that one of those polls may set free, must not go on old news of its other sources.
    going = {source for one in owed if one.may_go or found.intersection(one.sources) for source in one.sources}
    old = (
        name for name in going if insist or (snapshot.sources[name].last_look_at or _LONG_AGO) < snapshot.now - _FRESH
    )
    return sorted(found.union(filter(may_poll, old)))


def is_still_true(snapshot: Snapshot, message: Message, owed: dict[Slot, OwedChaser]) -> bool:
    party = snapshot.settings.counterparties.get(message.counterparty or "")
    ones = map(owed.get, message.slots)
    mentioned = (snapshot.open.get(slot) for one in message.mentions if (slot := Case.of(one).slot))
    return (
        party is not None
        and party.addresses.issuperset(message.recipients)
        and all(one and (one.counterparty, one.rung) == (message.counterparty, message.rung) for one in ones)
        and all(one and one.state in (*ABSENT, State.UNKNOWN) for one in mentioned)
    )


def write_chasers(
    session: Session, snapshot: Snapshot, owed: dict[Slot, OwedChaser], unsent: Sequence[Message]
) -> None:
    """Leave one unsent digest for each counterparty and rung, which says just what is true now."""
    digests: dict[tuple[str, int], Message] = {}
    written: set[Slot] = set()
    spoken_for: set[Slot] = set()
    for message in (one for one in unsent if one.kind is Kind.CHASER):
        written.update(message.slots)
        if not (message.edited_by or message.released_by):
            digests[message.counterparty or "", message.rung] = message
        elif is_still_true(snapshot, message, owed):  # a person's words are never rewritten
            spoken_for.update(message.slots)
        else:
            message.stage = Stage.WITHDRAWN

    groups = defaultdict(list)
    for slot, one in owed.items():
        # An outage holds what is written already; it does not withdraw it.
        if slot not in spoken_for and (one.is_proven or slot in written):
            groups[one.counterparty, one.rung].append(one)
    for (name, rung), ones in groups.items():
        new = Message(kind=Kind.CHASER, stage=Stage.DRAFT, created_at=snapshot.now, counterparty=name, rung=rung)
        message = digests.pop((name, rung), new)
        message.recipients = list(dict.fromkeys(address for one in ones for address in one.to))
        _write(snapshot, message, sorted((one.due for one in ones), key=lambda due: (due.business_date, due.order)))
        session.add(message)
    for message in digests.values():
        message.stage = Stage.WITHDRAWN


def _write(snapshot: Snapshot, message: Message, dues: Sequence[PlannedSlot]) -> None:
    settings = snapshot.settings
    party = settings.counterparties[message.counterparty or ""]
    message.stage = Stage.QUEUED if party.chase == "auto" else Stage.DRAFT
    cases = [Case(*due.slot) for due in dues]
    if cases != message.cases or message.mentions or any(due.slot in snapshot.gaps for due in dues):
        # Each mail about intervals names all that their date lacks.
        dates = {due[:2] for due in dues}
        others = (snapshot.open[slot] for slot in snapshot.gaps if slot[:2] in dates)
        named = {*dues, *(one.due for one in others if one.state in ABSENT)}
        in_order = sorted(named, key=lambda due: (due.business_date, due.order))
        message.mentions = [Case(*due.slot).stored for due in sorted(named.difference(dues), key=lambda due: due.order)]
        lines = groupby(in_order, lambda due: due[:2] if due.slot in snapshot.gaps else due.slot)
        asked = min((due.chased_at for due in dues if due.chased_at), default=None)
        rendering.write(
            settings,
            message,
            "escalation" if message.rung else "chaser",
            cases,
            slots=[rendering.slot_values(settings, [due]) for due in in_order],
            lines=[rendering.slot_values(settings, list(line)) for _, line in lines],
            first_asked=asked and rendering.local_time(asked, settings.feeds[dues[0].feed]),
        )


def open_since(settings: Settings, party: Counterparty, now: datetime) -> datetime | None:
    """Find when the working hours that we are in began, or None outside them."""
    if party.hours is None:
        return _LONG_AGO
    weekdays, opens, closes = phrases.hours(party.hours)
    zone = ZoneInfo(party.timezone or settings.timezone)
    today = datetime.combine(now.astimezone(zone).date(), time(), zone)
    for midnight in (today, today - timedelta(days=1)):  # a night shift began yesterday
        if midnight.weekday() in weekdays and midnight + opens <= now < midnight + closes:
            return (midnight + opens).astimezone(UTC)
    return None


def may_try_again(failures: int, tried_at: datetime | None, now: datetime) -> bool:
    """Allow a try at each check to begin with, and then ever more seldom, so that a wrong password locks no account."""
    pause = backoff(failures - _PROMPT_TRIES, timedelta(minutes=2), timedelta(hours=1))
    return tried_at is None or not pause or now >= tried_at + pause
