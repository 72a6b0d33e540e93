"""A corrected copy of a file, made by one of our own people. It lands with the decision, and not before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlmodel import Session

from landing_core.base.content import Content
from landing_core.base.edits import ReplaceValue
from landing_core.base.errors import UsageError
from landing_core.base.outcomes import IN_REVIEW, Status
from landing_core.base.slots import base_part
from landing_core.base.wording import quoted
from landing_core.decisions import UNDECIDED, Decisions, decisions_of
from landing_core.dock import Dock
from landing_core.landing.by_hand import delivery_of
from landing_core.landing.land import preparer_for
from landing_core.landing.preparing import Prepared
from landing_core.manifest.audit import record
from landing_core.manifest.files import Arrival, File
from landing_core.review.actions import Action, DoesNotFit
from landing_core.routing.envelope import BY_HAND
from landing_core.settings import Settings

_NOT_IN_USE = "A corrected copy, not in use."  # as it lands, and as undoing leaves it
_HOW_IT_IS_READ = {"headers", "date_order", "decimal_mark", "negative_side", "sheet", "rules", "overruled"}


@dataclass(frozen=True)
class UseCopy(Action):
    """Put a corrected copy in one file's place: a path, or a name with its bytes.

    It is read as its original was. A loaded original keeps its rows until the copy loads; any other is dismissed.
    """

    name: str | Path
    content: Content | None = None
    verb = "corrected"

    def prepared(self, dock: Dock, files: Sequence[File], scratch: Path) -> Action:
        if len(files) != 1:
            raise UsageError("A corrected copy takes the place of one file.")
        if files[0].status not in (*IN_REVIEW, Status.LOADED):
            raise DoesNotFit(files[0], f"is {files[0].status}; only one that is loaded or in review can be corrected.")
        if self.content is None and not Path(self.name).is_file():
            raise UsageError(f"There is no file {self.name}.")
        name, now = Path(self.name).name, dock.now()
        content = Path(self.name) if self.content is None else self.content
        delivery = delivery_of(name, content, now, stamp=f"{now} for file {files[0].id}")
        rows = preparer_for(dock, BY_HAND, scratch, _inherited(files[0])).one(delivery)
        if len(rows.files) != 1:
            raise UsageError(f"A corrected copy must be one file, and this holds {len(rows.files)}.")
        return _UnwrappedCopy(name, content, rows=rows, stored=rows.contents(delivery))

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        return UNDECIDED if self._is_the_copy(file) else Decisions(dismissed=str(self))

    def check(self, before: File, after: File, decided: Mapping[int, File], replaced: Sequence[File]) -> None:
        if self._is_the_copy(before) and (after.status == Status.REJECTED or after.sealed):
            raise UsageError(f"The copy cannot be used, so nothing would change. {after.problem.get('fact', '')}")

    def _is_the_copy(self, file: File) -> bool:
        return file.decisions.get("dismissed") == _NOT_IN_USE

    def __str__(self) -> str:
        return f"Corrected by {quoted(Path(self.name).name)}"


@dataclass(frozen=True, kw_only=True)
class _UnwrappedCopy(UseCopy):
    rows: Prepared
    stored: Mapping[str, Content]

    @property
    def contents(self) -> Mapping[str, Content]:
        return self.stored

    def files(self, session: Session, chosen: list[File], actor: str) -> list[File]:
        session.add(arrival := Arrival(**self.rows.arrival))
        session.flush()
        session.add(copy := File(arrival_id=arrival.id, **self.rows.files[0].row))
        session.flush()
        session.refresh(copy)
        record(session, copy.received_at, actor, "added", f"Added to correct file {chosen[0].id}.", copy.feed, copy.id)
        return [copy] if chosen[0].status == Status.LOADED else [*chosen, copy]


def _inherited(original: File) -> Decisions:
    earlier, is_loaded = decisions_of(original.decisions), original.status == Status.LOADED
    reading = Decisions(**earlier.model_dump(include=_HOW_IT_IS_READ))
    return reading.then(
        Decisions(
            feed=original.feed,
            business_date=original.business_date,
            part=base_part(original.part) or None,
            edits=tuple(edit for edit in earlier.edits if isinstance(edit, ReplaceValue)),
            replaces=frozenset([original.id] if is_loaded else ()),
            in_place_of=frozenset([original.id]) if is_loaded else None,
            stands_beside=is_loaded or original.part != base_part(original.part),
            copy_of=(earlier.copy_of or original.filename) if original.feed else None,
            original_mail=earlier.original_mail or (original.sender, original.subject),
            dismissed=_NOT_IN_USE,
        )
    )
