"""What is to be sent, and what has been."""

from collections.abc import Collection
from datetime import date, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Index
from sqlmodel import Field

from landing_core.base.outcomes import Status
from landing_core.base.slots import Slot
from landing_core.manifest.columns import Record, big, choice, document, serial


class Kind(StrEnum):
    CHASER = "chaser"
    REJECTION = "rejection"
    QUESTION = "question"
    SCORECARD = "scorecard"
    ALERT = "alert"  # mail to the team
    CHANNEL = "channel"
    WEBHOOK = "webhook"


class Stage(StrEnum):
    DRAFT = "draft"  # waits for a person
    QUEUED = "queued"
    SENT = "sent"
    BOUNCED = "bounced"
    DISCARDED = "discarded"  # by a person
    WITHDRAWN = "withdrawn"  # no longer true
    NOTED = "noted"  # for the team, with no way to reach them


UNSENT = (Stage.DRAFT, Stage.QUEUED)


class Case(NamedTuple):
    """One thing that a message is about: a slot, a file, or a slot's file."""

    feed: str
    business_date: date | None
    part: str = ""
    file_id: int = 0

    @property
    def slot(self) -> Slot | None:
        return Slot(self.feed, self.business_date, self.part) if self.business_date else None

    @property
    def stored(self) -> list[Any]:
        return [self.feed, self.business_date and self.business_date.isoformat(), self.part, self.file_id]

    @staticmethod
    def of(stored: list[Any]) -> "Case":
        feed, day, part, file_id = stored
        return Case(feed, day and date.fromisoformat(day), part, file_id)


class Message(Record, table=True):
    __tablename__ = "outbox"

    id: int = serial()
    kind: Kind = choice(Kind)
    stage: Stage = choice(Stage, index=True)
    created_at: datetime
    counterparty: str | None = None
    rung: int = 0  # of a chaser: 0 is the first, then each step of the ladder
    recipients: list[str] = document(list)
    undelivered: list[str] = document(list)  # those of them whom a bounced mail did not reach
    target: str = ""  # a channel's digest or a webhook's feed, since their URLs are secrets
    subject: str = ""
    body: str = ""
    about: list[list[Any]] = document(list)  # see `cases`
    mentions: list[list[Any]] = document(list)  # the other cases that its words name
    reference: str | None = Field(default=None, index=True)  # in the subject and the Message-ID
    thread: list[str] = document(list)  # Message-IDs that it answers
    edited_by: str | None = None
    released_by: str | None = None  # who pressed Send
    attempts: int = 0
    tried_at: datetime | None = None
    error: str | None = None
    sent_at: datetime | None = None

    @property
    def is_mail(self) -> bool:
        return self.kind not in (Kind.CHANNEL, Kind.WEBHOOK)

    @property
    def slots(self) -> list[Slot]:
        return [case.slot for case in self.cases if case.slot]

    @property
    def cases(self) -> list[Case]:
        return list(map(Case.of, self.about))

    def bounce(self, addresses: Collection[str], why: str, now: datetime) -> None:
        """Note that it did not reach these recipients, or any of them if none is named."""
        failed = {*self.undelivered, *(addresses or self.recipients)}
        self.undelivered = [one for one in self.recipients if one in failed]
        self.stage, self.tried_at, self.error = Stage.BOUNCED, now, why


class Contact(Record, table=True):
    """An index of the outbox by feed and date. A mail to a partner enters it once it is sent, discarded or answered."""

    __tablename__ = "contacts"
    __table_args__ = (Index(None, "feed", "business_date"), Index(None, "feed", "message_id"))

    id: int = serial()
    feed: str
    business_date: date | None = None
    message_id: int = big(foreign_key="outbox.id", index=True)


class ReplyKind(StrEnum):
    ANSWER = "answer"  # by a person at the partner, verified; only this kind pauses the ladder
    OUTSIDER = "outsider"  # by somebody else, such as one of our own people
    UNVERIFIED = "unverified"
    AUTOMATIC = "automatic"
    BOUNCE = "bounce"


class Reply(Record, table=True):
    """A mail that came in answer to one of ours. Its words stay with its arrival, and are pruned with it."""

    __tablename__ = "replies"

    id: int = serial()
    message_id: int = big(foreign_key="outbox.id", index=True)
    arrival_id: int = big(foreign_key="arrivals.id")
    kind: ReplyKind = choice(ReplyKind)
    author: str
    at: datetime


class Alarm(Record, table=True):
    """Something that the team has been told of, or will be if it lasts, and that is not over."""

    __tablename__ = "alarms"

    key: str = Field(primary_key=True)
    level: str  # they are told again when it changes
    told_at: datetime


class Bookmark(Record, table=True):
    """How far checks have read a table that only grows."""

    __tablename__ = "bookmarks"

    name: str = Field(primary_key=True)
    at: datetime
    through: int = big(default=0)
    gaps: list[int] = document(list)  # on PostgreSQL a lower id can commit after a higher one


class Reported(Record, table=True):
    """A held or rejected file that a check has already spoken of."""

    __tablename__ = "reported"

    file_id: int = big(primary_key=True, sa_column_kwargs={"autoincrement": False})
    status: Status = choice(Status, primary_key=True)
