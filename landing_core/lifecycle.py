"""The only writer of a file's status.

A transition changes a file in memory, and notes what must be written with it: an audit event, and a mark on each slot
whose rows it changes. `save` writes all three in one transaction. A rehearsal makes transitions and never saves them.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Self

from sqlmodel import Session, col, insert, update

from landing_core.base.outcomes import Reason, Status
from landing_core.base.problems import FileProblem
from landing_core.base.slots import Slot
from landing_core.base.wording import storable
from landing_core.manifest.audit import AUTOMATIC
from landing_core.manifest.database import insert_missing
from landing_core.manifest.files import Event, File, UnsettledSlot
from landing_core.routing.placement import Placement, standing

State = dict[str, Any]  # where a file stands, as JSON

_STANDING = {"status", "reason", "message", "problem", "version", "gave_way_to"}


@dataclass(frozen=True)
class Cause:
    """What the audit log says of a transition."""

    action: str
    sentence: str
    actor: str = AUTOMATIC
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Transitions:
    """Changes of status that are to be saved together."""

    files: dict[int, File] = field(default_factory=dict)
    were: dict[int, Status] = field(default_factory=dict)  # before each file's first transition
    feeds: set[str] = field(default_factory=set)  # that the files have, or had
    unsettled: set[Slot] = field(default_factory=set)
    events: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def joined(cls, several: Iterable["Transitions"]) -> Self:
        whole = cls()
        for one in several:
            whole.files |= one.files
            whole.were.update((file_id, was) for file_id, was in one.were.items() if file_id not in whole.were)
            whole.feeds |= one.feeds
            whole.unsettled |= one.unsettled
            whole.events += one.events
        return whole

    def place(self, file: File, placement: Placement, cause: Cause | None = None) -> None:
        """Start a file afresh where routing puts it."""
        columns = placement.columns() | {"version": None, "gave_way_to": None}
        if cause is None and (file.status, file.feed) != (placement.status, placement.feed):
            cause = Cause("routed", "Routed again by today's settings.")
        self._change(file, columns, cause)

    def stop(self, file: File, problem: FileProblem) -> None:
        """Hold or reject a file."""
        status = problem.reason.status
        self._change(file, standing(status, problem.message, problem), Cause(status, problem.for_clerk))

    def load(self, file: File, part: str, version: int, sentence: str, replaces: Collection[File] = ()) -> None:
        """Make a file its slot's current one. Only a sentence that says more than usual becomes its message."""
        message = sentence if replaces or file.bad_row_count else None
        columns = standing(Status.LOADED, message) | {"part": part, "version": version, "gave_way_to": None}
        self._change(file, columns, Cause("restated" if replaces else "loaded", sentence))
        for earlier in replaces:
            self.supersede(earlier, file, f"Replaced by file {file.id}.")

    def supersede(self, file: File, by: File, sentence: str) -> None:
        self._give_way(file, by, Status.SUPERSEDED, sentence)

    def duplicate(self, file: File, of: File) -> None:
        self._give_way(file, of, Status.DUPLICATE, f"The same as file {of.id}, so nothing changed.")

    def dismiss(self, file: File, decisions: Mapping[str, Any], cause: Cause) -> None:
        """Set a file aside. It keeps its place and version, so that the same rows are known if they come again."""
        self._change(file, standing(Status.DISMISSED, decisions["dismissed"]) | {"decisions": decisions}, cause)

    def reinstate(self, file: File, withdrawn: File) -> None:
        """Make an earlier version current again."""
        sentence = f"Current again, since file {withdrawn.id} was withdrawn."
        self._change(file, standing(Status.LOADED, sentence), Cause("reinstated", sentence))

    def requeue(self, file: File, why: str) -> None:
        """Send a file through its checks again, from where it is."""
        self._change(file, standing(Status.LANDED, why), Cause("requeued", why))

    def restore(self, file: File, state: State, cause: Cause | None = None) -> None:
        """Put a file back as `state_of` found it."""
        typed = {
            "status": Status(state["status"]),
            "reason": state["reason"] and Reason(state["reason"]),
            "business_date": state["business_date"] and date.fromisoformat(state["business_date"]),
        }
        if cause is None and file.status != state["status"]:
            cause = Cause("restored", "Put back as it was before a decision that was undone.")
        self._change(file, state | typed, cause)

    def save(self, session: Session, now: datetime) -> None:
        session.add_all(self.files.values())
        mark_unsettled(session, self.unsettled)
        if self.events:
            session.connection().execute(insert(Event), [event | {"at": now} for event in self.events])
        self.unsettled, self.events = set(), []

    def _give_way(self, file: File, to: File, status: Status, sentence: str) -> None:
        self._change(file, standing(status, sentence) | {"gave_way_to": to.id}, Cause(status, sentence))

    def _change(self, file: File, columns: Mapping[str, Any], cause: Cause | None) -> None:
        self.files[file.id] = file
        self.were.setdefault(file.id, file.status)
        self._note_place(file)
        if file.status == Status.REJECTED != columns["status"]:
            file.rejected_for = file.reason
        for name, value in columns.items():
            setattr(file, name, value)
        self._note_place(file)
        if cause:
            self.events.append(event_row(cause, file.feed, file.business_date, file.part, file.id))

    def _note_place(self, file: File) -> None:
        if file.feed:
            self.feeds.add(file.feed)
        if file.status == Status.LOADED:
            self.unsettled.add(file.slot)


def state_of(file: File) -> State:
    return file.model_dump(mode="json", include={"id", "feed", "business_date", "part", "decisions", *_STANDING})


def await_destination(session: Session, file_ids: Collection[int]) -> None:
    """Note that these files passed their checks, though the destination could not take them yet."""
    session.exec(update(File).where(col(File.id).in_(file_ids)).values(status=Status.PARSED))


def mark_unsettled(session: Session, slots: Iterable[Slot]) -> None:
    """Note that the destination may differ from the manifest there, until the slots are loaded again."""
    insert_missing(session, UnsettledSlot, [slot._asdict() for slot in set(slots)])


def event_row(cause: Cause, feed: str | None, day: date | None, part: str, file_id: int | None) -> dict[str, Any]:
    return {
        "actor": cause.actor,
        "action": str(cause.action),
        "feed": feed,
        "file_id": file_id,
        "message": storable(cause.sentence),
        "details": {"business_date": day and day.isoformat(), "part": part, **cause.details},
    }
