"""Tie mail that reaches us to the message of ours that it answers."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlmodel import Session, col, delete, select

from landing_core.base.references import references_in
from landing_core.base.slots import Slot
from landing_core.expectations.plan import counts_for
from landing_core.expectations.states import ACCEPTED
from landing_core.manifest.files import File
from landing_core.manifest.outbox import Case, Contact, Message
from landing_core.settings.feed import Feed


def answered_messages(session: Session, refers_to: Sequence[str], subject: str | None) -> list[Message]:
    if not (references := references_in(refers_to, subject)):
        return []
    ours = select(Message).where(col(Message.reference).in_({reference.upper() for reference in references}))
    # Sent or not: a draft may have been copied into somebody's own mail.
    return list(session.exec(ours.order_by(col(Message.id))))


def index_by_case(session: Session, message: Message) -> None:
    """Let a message be found by the feeds and dates that it is about now."""
    session.exec(delete(Contact).where(col(Contact.message_id) == message.id))
    dates = dict.fromkeys(case[:2] for case in message.cases if case.feed)
    session.add_all(Contact(feed=feed, business_date=day, message_id=message.id) for feed, day in dates)


def answered_slots(
    session: Session, feeds: Mapping[str, Feed], sender: str | None, refers_to: Sequence[str], subject: str | None
) -> list[Slot]:
    """List the slots that a reply answers and that still wait. Routing decides whether `sender` may fill them."""
    if not sender:  # a bounce
        return []
    cases = {case for message in answered_messages(session, refers_to, subject) for case in message.cases}
    return sorted({case.slot for case in cases if case.slot and not is_closed(session, case, feeds.get(case.feed))})


def is_closed(session: Session, case: Case, feed: Feed | None = None, after: datetime | None = None) -> bool:
    """Say whether a file that landed after the case, and after that moment, has been loaded into its slot."""
    if case.business_date is None:
        return False
    later = select(File.part, File.status).where(
        File.feed == case.feed, File.business_date == case.business_date, File.id > case.file_id
    )
    later = later.where(File.received_at > after) if after else later
    return any(status in ACCEPTED and counts_for(feed, part, case.part) for part, status in session.exec(later))
