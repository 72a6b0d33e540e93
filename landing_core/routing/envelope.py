"""What is known of a file before it is opened."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime
from operator import attrgetter
from typing import TYPE_CHECKING

from landing_core.base.outcomes import ArrivalKind
from landing_core.base.problems import FileProblem, problem_of
from landing_core.base.slots import Slot

if TYPE_CHECKING:
    from landing_core.manifest.files import Arrival, File

BY_HAND = "_by_hand"  # the source of what a person adds; no configured source can have this name
MAIL_BODY = "(the mail's body)"  # the path to a table that was written in the mail itself
NIL_MAIL = "(the mail's words)"  # and to those in which it says that there is nothing to send


@dataclass(slots=True)
class Envelope:
    source: str
    filename: str
    arrived_at: datetime
    path: Sequence[str] = ()
    by_mail: bool = False
    sender: str | None = None
    forwarded_by: str | None = None
    from_name: str = ""
    subject: str | None = None
    doubt: FileProblem | None = None  # why its sender cannot be believed
    stated_date: date | None = None  # by the source itself
    sealed: FileProblem | None = None  # why it could not be got out of its wrapper
    received_at: datetime | None = None
    answers: Sequence[Slot] = ()  # the open cases that its mail replies to
    account: str = ""  # these two as its `Delivery` gave them
    document: str = ""
    signed_by: Sequence[str] = ()  # the fingerprints of PGP keys
    feed: str | None = None  # that it has now
    share: str = ""  # see `File.share`

    @property
    def verified(self) -> bool:
        return self.doubt is None

    def but(self, **changes: object) -> "Envelope":
        """Copy it with changes. Every file needs several, and `dataclasses.replace` takes four times as long."""
        copy = Envelope(*_values_of(self))
        for name, value in changes.items():
            setattr(copy, name, value)
        return copy

    @classmethod
    def of(cls, file: "File", arrival: "Arrival", answers: Sequence[Slot] = ()) -> "Envelope":
        return cls(
            source=file.source,
            filename=file.filename,
            arrived_at=file.arrived_at,
            path=file.path,
            by_mail=arrival.kind != ArrivalKind.FILE,
            sender=file.sender,
            forwarded_by=file.forwarded_by,
            from_name=file.from_name,
            subject=file.subject,
            doubt=problem_of(file.doubt),
            stated_date=arrival.business_date,
            sealed=problem_of(file.sealed),
            received_at=file.received_at,
            answers=answers,
            feed=file.feed,
            share=file.share,
            account=file.source_account,
            document=file.document_id,
            signed_by=file.signed_by,
        )


_values_of = attrgetter(*(field.name for field in fields(Envelope)))
