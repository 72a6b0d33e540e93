"""What has been said about each case: our mail to the partner, whether it arrived, and what they replied."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import select, tuple_
from sqlmodel import Session, col

from landing_core.base.outcomes import IN_REVIEW
from landing_core.base.slots import Slot
from landing_core.base.staleness import version_of
from landing_core.dock import Dock
from landing_core.expectations.mails import IncomingReply, OutgoingMail, mails_about
from landing_core.expectations.snapshot import Scope, SlotRecords, Snapshot, on_dates
from landing_core.expectations.states import ABSENT, OUTSTANDING, SlotStatus, State, WaiverSummary
from landing_core.manifest.database import in_chunks
from landing_core.manifest.expectations import Expectation
from landing_core.manifest.files import File
from landing_core.manifest.outbox import UNSENT, Case, Kind, ReplyKind, Stage

_FEW_FEEDS = 200
_WITHOUT_A_FILE = (*ABSENT, State.UNKNOWN, State.REJECTED)


Entry = OutgoingMail | IncomingReply


@dataclass(eq=False)
class Conversation:
    """The mail about one date of a feed, or about several that were always chased together."""

    feed: str
    dates: list[date]  # none, if it is about a file that has no date
    mails: list[OutgoingMail]  # oldest first, each with just its cases that belong here
    live: list[OutgoingMail]  # those about a case that is still open
    waiting: list[SlotStatus]  # the slots that they ask for and that have no usable file
    paused_until: datetime | None  # while a reply holds up the ladder
    waivers: dict[Slot, WaiverSummary] = field(default_factory=dict)

    @cached_property
    def entries(self) -> list[Entry]:
        """Everything, in order of time. A bounce is told with its mail."""
        replies = {one.arrival_id: one for mail in self.mails for one in mail.replies}
        return _in_order([*self.mails, *(one for one in replies.values() if one.kind is not ReplyKind.BOUNCE)])

    @cached_property
    def answer(self) -> IncomingReply | None:
        """The partner's last word on what is still open."""
        answers = (one for mail in self.live for one in mail.replies if one.kind is ReplyKind.ANSWER)
        return max(answers, key=lambda one: one.at, default=None)

    @cached_property
    def bounce(self) -> OutgoingMail | None:
        """The last mail about what is still open that bounced, unless it has been written again."""
        last_of_each_step = {(mail.kind, mail.rung): mail for mail in self.live}.values()
        return next((mail for mail in reversed(last_of_each_step) if mail.stage is Stage.BOUNCED), None)

    @cached_property
    def unsent(self) -> OutgoingMail | None:
        """The mail that has not gone yet: a chaser before any other."""
        return min((one for one in self.mails if one.stage in UNSENT), key=lambda one: one.kind, default=None)

    @cached_property
    def highlights(self) -> list[Entry]:
        """How the open cases stand, in the fewest entries."""
        last = next((mail for mail in reversed(self.live) if mail.stage not in UNSENT), None)
        entries: Iterable[Entry | None] = (self.bounce, None if last is self.bounce else last, self.answer, self.unsent)
        return _in_order(filter(None, entries))

    @cached_property
    def waiting_slots(self) -> dict[Slot, SlotStatus]:
        return {one.due.slot: one for one in self.waiting}

    @property
    def needs_person(self) -> bool:
        """Whether something has happened that feeddock cannot deal with by itself."""
        has_failed = bool(self.unsent and self.unsent.has_failed)
        is_answered = bool(self.answer) and (bool(self.waiting) or any(mail.kind != Kind.CHASER for mail in self.live))
        return has_failed or is_answered or bool(self.bounce)

    @property
    def headline(self) -> Entry:
        """The one entry that says most: a failure that nothing has made good, else the latest."""
        failed = self.unsent if self.unsent and self.unsent.has_failed else None if self.answer else self.bounce
        return failed or (self.highlights or self.entries)[-1]

    @property
    def settlements(self) -> list[list[tuple[Slot, WaiverSummary]]]:
        """Its waivers and nil returns, with those together that were made together."""
        made = defaultdict(list)
        for slot, waiver in self.waivers.items():
            made[waiver].append((slot, waiver))
        return list(made.values())

    @property
    def version(self) -> str:
        """A digest of what a person goes by who waives its slots. Those that have gone missing since do not count."""
        return " ".join(map(self.version_of_slot, self.waiting_slots))

    def version_of_slot(self, slot: Slot) -> str:
        status = self.waiting_slots.get(slot)
        return version_of(slot, status and (status.file and status.file.id, self.answer and self.answer.arrival_id))

    def as_json(self) -> dict[str, object]:
        return {
            "feed": self.feed,
            "dates": self.dates,
            "is_open": bool(self.live),
            "paused_until": self.paused_until,
            "mails": [asdict(one) | {"cases": [case._asdict() for case in one.cases]} for one in self.mails],
            "waivers": [slot._asdict() | waiver._asdict() for slot, waiver in self.waivers.items()],
        }


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda one: (isinstance(one, OutgoingMail) and one.stage in UNSENT, one.at))


def open_conversations(snapshot: Snapshot, feeds: Collection[str]) -> dict[str, list[Conversation]]:
    """List each feed's conversations about an outstanding slot or a file in review, the latest date first."""
    slots = select(col(Expectation.feed), col(Expectation.business_date)).where(
        col(Expectation.open) == True,  # noqa: E712 - an index serves "=" but not "IS"
        col(Expectation.opens_at) <= snapshot.now,
    )
    files = select(col(File.feed), col(File.business_date)).where(col(File.status).in_(IN_REVIEW))

    def only_theirs(table: Any) -> list[Any]:
        # As an expression, so that the search goes by what is open. For very many feeds, it would not repay its cost.
        return [table.feed.concat("").in_(feeds)] if len(feeds) <= _FEW_FEEDS else []

    def on(dates: Any) -> Scope:
        theirs = dates.where(*only_theirs(dates.selected_columns))
        return lambda table: [tuple_(table.feed, table.business_date).in_(theirs)]

    def undated(table: Any) -> list[Any]:
        return [table.feed.in_(files.with_only_columns(col(File.feed))), table.business_date.is_(None)]

    mails = mails_about(snapshot.session, [on(slots), on(files), undated])
    found = defaultdict(list)
    for conversation in _threaded(snapshot, mails, feeds):
        if conversation.live:
            found[conversation.feed].append(conversation)
    return dict(found)


def feed_conversations(snapshot: Snapshot, feed: str, dates: Collection[date | None]) -> list[Conversation]:
    """List the conversations about some of a feed's dates, open or not, with the waivers that settled them."""
    session = snapshot.session
    named = mails_about(session, on_dates((feed, day) for day in dates))
    together = {case[:2] for mail in named for case in mail.cases if case.feed == feed}
    found = _threaded(snapshot, mails_about(session, on_dates(together)), [feed])
    waivers = SlotRecords.waivers_in(session, on_dates(together))
    for conversation in found:
        conversation.waivers = {
            slot: waiver for slot, waiver in sorted(waivers.items()) if slot.business_date in conversation.dates
        }
    return [one for one in found if any(day in dates for day in one.dates) or (not one.dates and None in dates)]


def conversations_of(dock: Dock, feed: str, day: date | None = None) -> list[Conversation]:
    """List a feed's conversations about one date, or else those that are open."""
    name = dock.settings.feed(feed).name
    with dock.manifest.read() as session:
        snapshot = Snapshot(session, dock.settings, dock.now())
        return feed_conversations(snapshot, name, [day]) if day else open_conversations(snapshot, [name]).get(name, [])


def _threaded(snapshot: Snapshot, mails: Sequence[OutgoingMail], feeds: Collection[str]) -> list[Conversation]:
    """Sort mails by the dates that they are about, and join the dates that have the same ones."""
    by_date: dict[tuple[str, date | int], dict[int, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for mail in mails:
        for case in mail.cases:
            if case.feed in feeds:
                by_date[case.feed, case.business_date or case.file_id][mail.id].append(case)
    joined: dict[tuple[str, tuple[int, ...]], dict[int, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for (feed, _), cases in by_date.items():
        for mail_id, some in cases.items():
            joined[feed, tuple(cases)][mail_id] += some

    by_id, in_review = {mail.id: mail for mail in mails}, _in_review(snapshot.session, mails)
    found = [
        _conversation(snapshot, feed, [_about(by_id[one], some) for one, some in cases.items()], in_review)
        for (feed, _), cases in joined.items()
    ]
    return sorted(found, key=lambda one: max(one.dates, default=one.mails[0].at.date()), reverse=True)


def _about(mail: OutgoingMail, cases: list[Case]) -> OutgoingMail:
    return mail if len(cases) == len(mail.cases) else replace(mail, cases=cases)


def _in_review(session: Session, mails: Iterable[OutgoingMail]) -> set[int]:
    ids = list({case.file_id for mail in mails for case in mail.cases if case.file_id})
    statuses = select(col(File.id), col(File.status))
    rows = (
        row for some in in_chunks(ids) for row in session.connection().execute(statuses.where(col(File.id).in_(some)))
    )
    return {row.id for row in rows if row.status in IN_REVIEW}


def _conversation(snapshot: Snapshot, feed: str, mails: list[OutgoingMail], in_review: set[int]) -> Conversation:
    def status_of(case: Case) -> SlotStatus | None:
        return snapshot.open.get(case.slot) if case.slot else None

    def is_open(case: Case) -> bool:
        if case.file_id:
            return case.file_id in in_review
        return (status := status_of(case)) is not None and status.state in OUTSTANDING

    live = [mail for mail in mails if mail.stage in UNSENT or any(map(is_open, mail.cases))]
    asked = (status for mail in live for case in mail.cases if is_open(case) and (status := status_of(case)))
    # What is said of one missing interval holds for the rest of its gap.
    slots = {one.due.slot: one for status in asked for one in snapshot.gaps.get(status.due.slot, [status])}
    waiting = sorted((one for one in slots.values() if one.state in _WITHOUT_A_FILE), key=lambda one: one.due.order)
    pauses = (snapshot.reply_pause_end(one) for one in waiting if one.state is not State.REJECTED)
    paused_until = min((end for end in pauses if end and end > snapshot.now), default=None)
    dates = sorted({case.business_date for mail in mails for case in mail.cases if case.business_date})
    return Conversation(feed, dates, mails, live, waiting, paused_until)
