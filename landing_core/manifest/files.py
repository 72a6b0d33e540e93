"""What arrived, and what became of it."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import Index
from sqlmodel import Field

from landing_core.base.outcomes import ArrivalKind, Reason, Status
from landing_core.base.slots import Slot
from landing_core.manifest.columns import Record, big, choice, document, serial


class Arrival(Record, table=True):
    """One mail, or one file from a drop or portal, before unwrapping. A mail with no files has one too."""

    __tablename__ = "arrivals"
    __table_args__ = (Index(None, "source", "locator"), Index(None, "kind", "arrived_at"))

    id: int = serial()
    source: str
    kind: ArrivalKind = choice(ArrivalKind)
    identity: str = Field(index=True)
    locator: str
    filename: str | None = None
    folder: str = ""
    junk: bool = False
    arrived_at: datetime
    received_at: datetime
    modified_at: datetime | None = None  # as a drop gave it; see `Delivery`
    business_date: date | None = None  # where the source itself names one
    sender: str | None = None  # of the mail that reached us: on a forward, the forwarder
    subject: str | None = None
    message_id: str | None = None
    refers_to: list[str] = document(list)  # Message-IDs that it answers, or returns as a bounce
    automated: bool = False  # must never be answered
    verified: bool = True
    evidence: str | None = None  # for or against its sender, as a sentence
    reply: dict[str, Any] = document()  # if it bears the reference of a mail of ours: see landing/replies.py
    links_due_at: datetime | None = Field(default=None, index=True)  # set while links wait to be fetched
    sha256: str
    size: int = big()
    store_key: str
    pruned_at: datetime | None = None


class File(Record, table=True):
    __tablename__ = "files"
    __table_args__ = (
        Index(None, "feed", "business_date", "part"),
        Index(None, "status", "feed"),
        Index(None, "feed", "arrived_at"),
        Index(None, "feed", "fingerprint"),
        Index(None, "status", "settings_digest"),
    )

    id: int = serial()
    arrival_id: int = big(foreign_key="arrivals.id", index=True)
    source: str
    filename: str
    path: list[str] = document(list)  # the folders and wrappers around it, outermost first
    sender: str | None = None  # the original sender
    forwarded_by: str | None = None
    from_name: str = ""  # the display names of its sender and any forwarder, which are only for searching
    subject: str | None = None
    verified: bool = True
    doubt: dict[str, Any] = document()  # why not: a stored `FileProblem`, as are `sealed` and `problem`
    sha256: str = Field(index=True)
    size: int = big()
    store_key: str
    received_at: datetime
    arrived_at: datetime
    sealed: dict[str, Any] = document()  # why it could not be got out of its wrapper
    signed_by: list[str] = document(list)  # the fingerprints of the known PGP keys that signed it
    source_account: str = ""  # these two as its `Delivery` gave them
    document_id: str = ""

    settings_digest: str = ""  # of the settings that it was last routed by
    feed: str | None = None
    share: str = ""  # where several feeds each take a part of one file: the feed that this row was made for
    business_date: date | None = None
    date_is_stated: bool = False  # by its source
    part: str = ""
    status: Status = choice(Status)
    reason: Reason | None = choice(Reason, default=None)
    message: str | None = None
    problem: dict[str, Any] = document()  # why it is held or rejected
    rejected_for: Reason | None = choice(Reason, default=None)  # set when it stops being rejected
    decisions: dict[str, Any] = document()  # what people have settled: see landing_core.decisions

    version: int | None = None  # set once it has been loaded
    row_count: int | None = big(default=None)
    bad_row_count: int = big(default=0)
    account: dict[str, Any] = document()  # how it was read, and what was left out
    date_order: str | None = None  # where its own values proved one, or a person gave it
    spans: dict[str, list[str]] = document()  # each date column's first and last day
    fingerprint: str | None = None  # equal for equal rows, and seldom otherwise
    columns: list[str] = document(list)  # those declared when it was first loaded; later ones do not bind it
    gave_way_to: int | None = big(default=None)  # the file that it duplicates, or that superseded it
    load_sequence: int | None = big(default=None)
    loaded_at: datetime | None = None
    pruned_at: datetime | None = None

    def but_with(self, **changes: Any) -> "File":
        """A copy that the manifest knows nothing of."""
        return File(**self.model_dump() | changes)

    @property
    def turn(self) -> tuple[datetime, int]:
        """Files count in this order, never in that of processing."""
        return self.arrived_at, self.id

    @property
    def slot(self) -> Slot:
        if self.feed is None or self.business_date is None:
            raise ValueError(f"file {self.id} has no feed and date yet")
        return Slot(self.feed, self.business_date, self.part)


class UnsettledSlot(Record, table=True):
    """The destination may differ from the manifest here: a load is under way, was cut off, or is owed."""

    __tablename__ = "unsettled_slots"

    feed: str = Field(primary_key=True)
    business_date: date = Field(primary_key=True)
    part: str = Field(primary_key=True)


class OnwardCopy(Record, table=True):
    """The copy of a loaded file that its feed's `deliver_to` asks for."""

    __tablename__ = "onward_copies"

    file_id: int = big(primary_key=True, foreign_key="files.id")
    is_due: bool = Field(index=True)
    target: str | None = Field(default=None, index=True)  # where it was last put


class SettingsVersion(Record, table=True):
    """A set of settings that some process has used. Only the current one routes waiting files again."""

    __tablename__ = "settings_versions"

    digest: str = Field(primary_key=True)
    changed_at: datetime  # when its files were last written
    in_use_at: datetime | None = None  # set for the current one alone, and kept roughly up to date


class BadRow(Record, table=True):
    """A `RowProblem` of a file that was rejected, or loaded without it."""

    __tablename__ = "bad_rows"

    id: int = serial()
    file_id: int = big(foreign_key="files.id", index=True)
    row: int = big()
    column: str | None = None
    value: str | None = None
    message: str
    cells: list[str | None] = document(list)


class Event(Record, table=True):
    """The audit log. Rows are added and never changed."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "action", "at"),)

    id: int = serial()
    at: datetime
    actor: str  # a person's name, or "feeddock"
    action: str  # "loaded", "restated", "held", "approved", "waived", ...
    feed: str | None = Field(default=None, index=True)
    file_id: int | None = big(default=None, index=True)
    message: str  # a whole sentence
    details: dict[str, Any] = document()


class FeedState(Record, table=True):
    """What is known of a feed besides its settings."""

    __tablename__ = "feeds"

    name: str = Field(primary_key=True)
    first_seen_at: datetime
    paused_at: datetime | None = None  # while set, nothing is expected and nobody is chased
    signed_off_through: date | None = None
    load_sequence: int = big(default=0)  # the last one handed out
    fault: str | None = None  # why its files cannot be loaded just now


class Identity(Record, table=True):
    """The manifest's one row about itself: see `Manifest.identity`."""

    __tablename__ = "identity"

    id: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    token: str
