"""One round of comparing what should have come with what did, and of telling whoever can fix it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlmodel import Session, col, select

from landing_core.base.errors import Unavailable
from landing_core.base.slots import Slot
from landing_core.chasing import alarms, events
from landing_core.chasing.chasers import (
    OwedChaser,
    may_try_again,
    open_since,
    owed_chasers,
    sources_to_poll,
    write_chasers,
)
from landing_core.chasing.readdressing import readdress_unsent
from landing_core.chasing.rejections import write_rejections
from landing_core.chasing.replies import note_replies, untold_replies
from landing_core.chasing.team import TeamDigest
from landing_core.dock import Dock
from landing_core.expectations.snapshot import Snapshot
from landing_core.expectations.upkeep import LEASE, PATIENCE, write_snapshot
from landing_core.manifest.feeds import note_feeds
from landing_core.manifest.files import File
from landing_core.manifest.leases import Busy, HeldLease
from landing_core.manifest.outbox import UNSENT, Kind, Message, Stage

Poller = Callable[[Dock, Sequence[str]], Iterable[str] | None]  # is given sources, and may give back faults


@dataclass
class CheckResult:
    polled: list[str] = field(default_factory=list)
    sent: int = 0
    drafts: int = 0  # that wait for a person, old and new
    queued: int = 0  # still, after sending
    faults: list[str] = field(default_factory=list)


def poll_now(dock: Dock, sources: Sequence[str], wait: float = 0) -> list[str]:
    """Collect and process, waiting that many seconds for any process that is doing the same."""
    from landing_core.landing.collecting import collect
    from landing_core.processing.process import process

    faults = []
    for source in sources:
        with suppress(Busy):  # its own process is polling, and the next check has the result
            if not (poll := collect(dock, source, wait=wait)).ok and "waiting" not in poll.details:
                faults.append(f"{source}: {poll.error}")
    feeds = {feed.name for source in sources for feed in dock.settings.feeds_of(source)}
    return faults + process(dock, feeds, wait=wait).faults


def check(dock: Dock, poll: Poller | None = poll_now, *, insist: bool = False) -> CheckResult:
    """Compare what is expected with what came, then write and send what follows from it.

    `poll` is called when a deadline has passed since a source's last good poll. It need not wait for the result:
    whatever is unproven is left for the next check. Pass None after polling everything yourself. A single command
    should `insist`: it then tries what keeps failing, and always polls before it chases.
    """
    checked = CheckResult()
    if sources := _round(dock, checked, insist, stops_to_poll=poll is not None):
        # Outside the lease, since a portal can take minutes.
        checked.polled = sources
        checked.faults += (poll and poll(dock, sources)) or []
        _round(dock, checked, insist, stops_to_poll=False)
    if dock.settings.heartbeat:
        from landing_core.chasing.transports import Transports

        try:
            with Transports(dock.settings) as transports:
                transports.call(dock.settings.heartbeat, "The heartbeat URL")
        except Unavailable as error:
            checked.faults.append(str(error))
    checked.faults = list(dict.fromkeys(checked.faults))
    return checked


def _round(dock: Dock, checked: CheckResult, insist: bool, stops_to_poll: bool) -> list[str]:
    with dock.lease(LEASE, PATIENCE) as lease:
        with lease.write() as session:
            note_feeds(session, dock.settings, dock.now())
            events.follow_loads(session, dock.settings, dock.now())
        with dock.manifest.read() as session:
            snapshot, unsent = Snapshot(session, dock.settings, dock.now()), _unsent(session)
            owed = owed_chasers(snapshot, unsent)
        resting = {
            one.id: one for one in unsent if not (insist or may_try_again(one.attempts, one.tried_at, snapshot.now))
        }
        put_off = {slot for one in resting.values() if one.kind is Kind.CHASER for slot in one.slots}
        pressing = [one for slot, one in owed.items() if slot not in put_off]
        if stops_to_poll and (sources := sources_to_poll(snapshot, pressing, insist)):
            return sources
        with lease.write() as session:
            # After the snapshot, so that no reply is missed which came with a poll that it counts.
            has_replies = note_replies(session, dock.settings, snapshot.now)
            unsent = [] if has_replies else _write(session, snapshot, owed)
        going = [one for one in unsent if one.id not in resting and _may_go(snapshot, one, owed)]
        bounced = _send(dock, lease, checked, going)
        checked.drafts, checked.queued = (sum(one.stage is stage for one in unsent) for stage in UNSENT)
    # Once more after a reply, which changes what is owed, and after a bounce, so that the team hears of it at once.
    return _round(dock, checked, insist, stops_to_poll and not bounced) if has_replies or bounced else []


def _unsent(session: Session) -> Sequence[Message]:
    return sorted(session.exec(select(Message).where(col(Message.stage).in_(UNSENT))), key=lambda one: one.id)


def write_to_partners(
    session: Session, snapshot: Snapshot, owed: dict[Slot, OwedChaser], stopped: Sequence[File] = ()
) -> None:
    """Bring the unsent mail to partners into line with the facts."""
    write_snapshot(session, snapshot)
    unsent = _unsent(session)
    readdress_unsent(snapshot.settings, unsent)
    write_chasers(session, snapshot, owed, unsent)
    write_rejections(session, snapshot, stopped, unsent)


def _write(session: Session, snapshot: Snapshot, owed: dict[Slot, OwedChaser]) -> Sequence[Message]:
    """Write the outbox, in one transaction: an alarm is never marked as told without the message that tells it."""
    stopped = events.stopped_files(session, snapshot.settings)
    write_to_partners(session, snapshot, owed, stopped)
    digest = TeamDigest(session, snapshot.settings, snapshot.now)
    alarms.of_our_side(digest, snapshot)
    spoken_of = alarms.of_slots(digest, snapshot)
    alarms.of_files(digest, (file for file in stopped if file.id not in spoken_of))
    alarms.of_replies(digest, snapshot, untold_replies(session, snapshot.now))
    alarms.of_outbox(digest, session, snapshot, _unsent(session))
    digest.post()
    return _unsent(session)


def _may_go(snapshot: Snapshot, message: Message, owed: dict[Slot, OwedChaser]) -> bool:
    settings = snapshot.settings
    if message.stage is not Stage.QUEUED:
        return False
    if not message.is_mail:
        return True
    if settings.outgoing is None:
        return False
    if message.kind is Kind.CHASER:
        ones = [owed[slot] for slot in message.slots]
        return all(one.is_proven if message.released_by else one.may_go for one in ones)
    party = settings.counterparties.get(message.counterparty or "")
    return party is None or bool(message.released_by or open_since(settings, party, snapshot.now))


def _send(dock: Dock, lease: HeldLease, checked: CheckResult, messages: Sequence[Message]) -> int:
    if not messages:
        return 0
    from landing_core.chasing.sending import send_all

    sent = send_all(dock, lease, messages)
    checked.sent += sent.count
    checked.faults += sent.faults
    return sent.bounced
