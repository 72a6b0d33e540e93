"""What has happened since the last check: files that stopped, and dates that loaded."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, exists, func
from sqlmodel import Session, col, insert, select

from landing_core.base.outcomes import IN_REVIEW, Status
from landing_core.base.slots import base_part
from landing_core.chasing.rejections import case_of
from landing_core.expectations.replies import is_closed
from landing_core.expectations.states import is_unpublished
from landing_core.expectations.upkeep import reopen
from landing_core.manifest.files import Event, File
from landing_core.manifest.outbox import Bookmark, Kind, Message, Reported, Stage
from landing_core.settings import Settings

_CHANGES = ("loaded", "restated", "reloaded", "withdrawn", "nil_return", "nil_return_undone")
_LONGEST_OVERTAKING = 20_000  # rows that may commit while a transaction with a lower id is still open
_MOST_GAPS = 5000


def unread(session: Session, table: Any, now: datetime) -> ColumnElement[bool]:
    """Pick out the rows that no check has read, and mark them as read."""
    mark = session.get(Bookmark, table.__tablename__) or Bookmark(name=table.__tablename__, at=now)
    newest = max(mark.through, session.scalar(select(func.max(table.id))) or 0)
    floor = max(mark.through, newest - _LONGEST_OVERTAKING)
    new = table.id.between(floor + 1, newest) | table.id.in_(mark.gaps)
    gaps = sorted({*mark.gaps, *range(floor + 1, newest + 1)} - set(session.exec(select(table.id).where(new))))
    gaps = [one for one in gaps if one > newest - _LONGEST_OVERTAKING][-_MOST_GAPS:]
    found: ColumnElement[bool] = table.id.between(min(mark.gaps, default=mark.through + 1), newest) & (
        (table.id > mark.through) | table.id.in_(mark.gaps)
    )
    mark.through, mark.gaps, mark.at = newest, gaps, now
    session.add(mark)
    return found & table.id.not_in(gaps) if gaps else found


def follow_loads(session: Session, settings: Settings, now: datetime) -> None:
    """Queue a webhook for each change to a date's rows, and expect again a date that was emptied."""
    hooked = {name for name, feed in settings.feeds.items() if feed.webhook or settings.webhook}
    new = unread(session, Event, now)
    if not hooked and not any(feed.expect for feed in settings.feeds.values()):
        return
    # As an expression, so that the search goes by id and not through every load that there ever was.
    wanted = col(Event.action).concat("").in_(_CHANGES if hooked else ["withdrawn"])
    changes = select(Event, File).outerjoin(File, col(File.id) == Event.file_id).where(new, wanted)
    emptied = set()
    for event, file in session.exec(changes.order_by(col(Event.id))).all():
        if event.action == "withdrawn" and event.feed:
            emptied.add(event.feed)
        if event.feed in hooked:
            session.add(_webhook(event, file, now))
    reopen(session, emptied)


def _webhook(event: Event, file: File | None, now: datetime) -> Message:
    day = event.details.get("business_date")
    body = {
        "id": event.id,
        "event": event.action,
        "at": event.at.isoformat(),
        "feed": event.feed,
        "business_date": day,
        "part": base_part(event.details.get("part") or ""),
        "file_id": event.file_id,
        "version": file and file.version,
        "row_count": file and file.row_count,
    }
    subject = f"{event.feed} for {day}: {event.action}"
    return Message(
        kind=Kind.WEBHOOK,
        stage=Stage.QUEUED,
        created_at=now,
        target=event.feed or "",
        subject=subject,
        body=json.dumps(body),
    )


def stopped_files(session: Session, settings: Settings) -> Sequence[File]:
    """Give each file once as held and once as rejected, unless a later file has already made it good."""
    reported = exists().where(col(Reported.file_id) == File.id, col(Reported.status) == File.status)
    files = session.exec(select(File).where(col(File.status).in_(IN_REVIEW), ~reported)).all()
    if files:
        session.connection().execute(insert(Reported), [{"file_id": one.id, "status": one.status} for one in files])
    # A day that is not published yet is news only once its deadline has passed, and then as a missing file.
    awaited = {name for name, feed in settings.feeds.items() if feed.expect}
    files = [file for file in files if not (is_unpublished(file) and file.feed in awaited)]
    news = (file for file in files if file.status is Status.HELD or not is_closed(session, case_of(file)))
    return sorted(news, key=lambda file: file.id)
