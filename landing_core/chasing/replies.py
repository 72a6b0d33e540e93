"""Tie the mail that answers ours to its cases. A bounce is marked, and a partner's reply pauses the ladder."""

from datetime import datetime
from email.utils import parseaddr

from sqlalchemy import String, cast, exists, func, or_
from sqlmodel import Session, col, select, update

from landing_core.base.globs import matches
from landing_core.base.outcomes import ArrivalKind
from landing_core.chasing.events import unread
from landing_core.chasing.rendering import from_line, mailbox_of
from landing_core.expectations.plan import for_each_slot
from landing_core.expectations.replies import answered_messages, index_by_case
from landing_core.manifest.expectations import Expectation
from landing_core.manifest.files import Arrival, File
from landing_core.manifest.outbox import UNSENT, Message, Reply, ReplyKind, Stage
from landing_core.settings import Settings
from landing_core.settings.source import MailSource
from landing_core.unwrap.trust import domain_of


def note_replies(session: Session, settings: Settings, now: datetime) -> bool:
    """Record the replies that have landed since the last time, and say whether there were any."""
    if not _has_written(session):
        return False
    new = select(Arrival).where(unread(session, Arrival, now), cast(col(Arrival.reply), String) != "{}")
    ours, is_any = _our_address(settings), False
    for arrival in session.exec(new.order_by(col(Arrival.arrived_at), col(Arrival.id))).all():
        if arrival.reply["author"] == ours and arrival.kind is not ArrivalKind.BOUNCE:  # a copy of our own mail
            continue
        for message in answered_messages(session, arrival.refers_to, arrival.subject):
            _note(session, settings, now, arrival, message)
            is_any = True
    return is_any


def untold_replies(session: Session, now: datetime) -> list[tuple[Reply, Message, bool]]:
    """Give, once, each reply that a person wrote, with our message and whether it brought a file."""
    if not _has_written(session):
        return []
    has_files = exists().where(col(File.arrival_id) == Reply.arrival_id)
    by_people = col(Reply.kind).not_in([ReplyKind.AUTOMATIC, ReplyKind.BOUNCE])
    query = select(Reply, Message, has_files).join(Message).where(unread(session, Reply, now), by_people)
    return list(session.exec(query.order_by(col(Reply.id))))


def reply_mailboxes(settings: Settings, counterparty: str) -> set[str]:
    """Name the sources in which a partner's reply may lie: see the Reply-To of `transports.as_mail`."""
    if settings.outgoing and settings.outgoing.reply_to:
        addresses = {settings.outgoing.reply_to.lower()}
    else:
        theirs = (name for name, feed in settings.feeds.items() if feed.counterparty == counterparty)
        addresses = {(mailbox_of(settings, name) or _our_address(settings)).lower() for name in theirs}
    mailboxes = ((name, one) for name, one in settings.sources.items() if isinstance(one, MailSource))
    return {name for name, one in mailboxes if one.address.lower() in addresses}


def _has_written(session: Session) -> bool:
    return session.scalar(select(func.max(Message.reference))) is not None


def _our_address(settings: Settings) -> str:
    return parseaddr(from_line(settings))[1].lower()


def _note(session: Session, settings: Settings, now: datetime, arrival: Arrival, message: Message) -> None:
    kind, at = _kind(settings, arrival, message), min(arrival.arrived_at, arrival.received_at)
    session.add(Reply(message_id=message.id, arrival_id=arrival.id, kind=kind, author=arrival.reply["author"], at=at))
    if message.stage in (*UNSENT, Stage.WITHDRAWN):  # somebody has copied the draft into their own mail
        index_by_case(session, message)
    if kind is ReplyKind.BOUNCE and message.stage in (Stage.SENT, Stage.BOUNCED):
        failed = [one for one in message.recipients if one.lower() in arrival.reply["undelivered"]]
        message.bounce(failed, "It came back undelivered.", now)
    elif kind is ReplyKind.ANSWER and (party := settings.counterparties.get(message.counterparty or "")):
        # A pause that is running is not made longer, or a reply each day would put the next step off for ever.
        is_free = or_(col(Expectation.replied_at).is_(None), col(Expectation.replied_at) <= at - party.reply_pause)
        for_each_slot(session, update(Expectation).where(is_free).values(replied_at=at), message.slots)


def _kind(settings: Settings, arrival: Arrival, message: Message) -> ReplyKind:
    if arrival.kind is ArrivalKind.BOUNCE:
        return ReplyKind.BOUNCE
    if arrival.reply["is_automatic"]:
        return ReplyKind.AUTOMATIC
    if not arrival.reply["is_verified"]:
        return ReplyKind.UNVERIFIED
    return ReplyKind.ANSWER if _is_theirs(settings, arrival, message) else ReplyKind.OUTSIDER


def _is_theirs(settings: Settings, arrival: Arrival, message: Message) -> bool:
    """Tell a contact, a contact's colleague or one of the feed's senders from our own people and from strangers."""
    author, party = arrival.reply["author"], settings.counterparties.get(message.counterparty or "")
    contacts = {one.lower() for one in (*message.recipients, *(party.addresses if party else ()))}
    if author in contacts:
        return True
    feeds = [settings.feeds[case.feed] for case in message.cases if case.feed in settings.feeds]
    ours = (_our_address(settings), *settings.team.email, *(mailbox_of(settings, feed.name) or "" for feed in feeds))
    if domain_of(author) in map(domain_of, ours):
        return False
    return domain_of(author) in map(domain_of, contacts) or any(matches(author, feed.senders) for feed in feeds)
