"""Tell a partner why a file was rejected, and only until it has been corrected."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from sqlmodel import Session, select

from landing_core.base.outcomes import Status
from landing_core.base.slots import base_part
from landing_core.chasing import rendering
from landing_core.chasing.readdressing import resends
from landing_core.expectations.replies import is_closed
from landing_core.expectations.snapshot import Snapshot
from landing_core.expectations.states import is_unpublished
from landing_core.manifest.files import Arrival, File
from landing_core.manifest.outbox import Case, Kind, Message, Stage
from landing_core.settings import Settings

BACKLOG = timedelta(days=3)  # what came this long before we first saw the feed is history, not news
MOST_UNASKED = 10  # more rejections than this at once suggest a fault in our own settings


def case_of(file: File) -> Case:
    return Case(file.feed or "", file.business_date, base_part(file.part), file.id)


def still_stands(session: Session, case: Case) -> bool:
    file = session.get(File, case.file_id)
    return file is not None and file.status is Status.REJECTED and not is_closed(session, case)


def is_overtaken(session: Session, message: Message) -> bool:
    """Know a question about a file whose correction has come since the question was written."""
    return message.kind is Kind.QUESTION and any(
        (file := session.get(File, case.file_id))
        and file.status is not Status.LOADED
        and is_closed(session, case, after=message.created_at)
        for case in message.cases
    )


def write_rejections(session: Session, snapshot: Snapshot, news: Sequence[File], unsent: Sequence[Message]) -> None:
    settings = snapshot.settings
    for message in (one for one in unsent if is_overtaken(session, one)):
        message.stage = Stage.WITHDRAWN
    for message in (one for one in unsent if one.kind is Kind.REJECTION):
        cases = [case for case in message.cases if still_stands(session, case)]
        party = settings.counterparties.get(message.counterparty or "")
        if not cases or party is None or party.chase == "off":
            message.stage = Stage.WITHDRAWN
        elif cases != message.cases and not (message.edited_by or message.released_by):
            _write(session, settings, message, cases)
        elif cases != message.cases:  # a person's words are never rewritten
            message.stage = Stage.WITHDRAWN
            rest = Message(kind=Kind.REJECTION, stage=Stage.DRAFT, created_at=snapshot.now)
            rest.counterparty, rest.recipients = message.counterparty, message.recipients
            _write(session, settings, rest, cases)
            session.add(rest)

    # A file too broken to give its date takes that of the slot which it probably belongs to.
    probable = {one.file.id: one.due.slot for one in snapshot.open.values() if one.file and one.is_near_miss}
    bounced = resends(session, settings, Kind.REJECTION, lambda case: still_stands(session, case))
    again = {case.file_id: (case, resend.to) for case, resend in bounced.items()}
    groups = defaultdict(list)
    for file in {file.id: file for file in (*news, *(session.get_one(File, one) for one in again))}.values():
        feed = settings.feeds.get(file.feed or "")
        party = settings.counterparties.get(feed.counterparty or "") if feed else None
        if not (feed and party and party.contacts) or party.chase == "off":
            continue
        known = snapshot.feeds[feed.name]
        if is_unpublished(file):  # which is for a chaser to say
            continue
        if file.status is not Status.REJECTED or known.paused_at or file.arrived_at < known.first_seen_at - BACKLOG:
            continue
        arrival = session.get_one(Arrival, file.arrival_id)
        case = Case(*probable[file.id], file.id) if file.id in probable else case_of(file)
        case, contacts = again.get(file.id, (case, list(party.contacts)))
        people = tuple(one for one in contacts if not (arrival.automated and one.lower() == arrival.sender))
        goes = party.chase == "auto" and bool(people) and _came_from_them_once(session, settings, file)
        if people or file.id not in again:
            groups[feed.counterparty, people or party.contacts, goes].append((case, arrival))

    for (name, recipients, goes), found in groups.items():
        stage = Stage.QUEUED if goes and len(found) <= MOST_UNASKED else Stage.DRAFT
        message = Message(kind=Kind.REJECTION, stage=stage, created_at=snapshot.now, counterparty=name)
        message.recipients = list(recipients)
        message.thread = thread_of(found[0][1]) if len(found) == 1 else []
        _write(session, settings, message, [case for case, _ in found])
        session.add(message)


def thread_of(arrival: Arrival) -> list[str]:
    return [arrival.message_id] if arrival.message_id and not arrival.automated else []


def _came_from_them_once(session: Session, settings: Settings, file: File) -> bool:
    """Rule out a forward, and the same bytes again: a robot that resends must not start a loop."""
    earlier = session.exec(select(File).where(File.sha256 == file.sha256, File.id < file.id))
    is_repeat = any((other.feed, other.business_date) == (file.feed, file.business_date) for other in earlier)
    return file.verified and not file.forwarded_by and file.source in settings.sources and not is_repeat


def _write(session: Session, settings: Settings, message: Message, cases: Sequence[Case]) -> None:
    files = [rendering.file_values(session, settings, session.get_one(File, case.file_id)) for case in cases]
    rendering.write(settings, message, "rejection", cases, files=files)
