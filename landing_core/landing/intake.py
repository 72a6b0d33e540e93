"""Take new files in, always in one order: route them, store their bytes, and only then insert their rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlmodel import Session, insert

from landing_core.base.content import Content
from landing_core.base.slots import Slot
from landing_core.decisions import UNDECIDED, Decisions
from landing_core.dock import Dock
from landing_core.expectations.replies import answered_slots
from landing_core.landing.preparing import NewFile, Row, new_files
from landing_core.landing.unpack import IncomingFile
from landing_core.manifest.files import File
from landing_core.manifest.rules import Rule
from landing_core.settings import Settings


@dataclass
class Intake:
    dock: Dock
    rules: Sequence[Rule]
    contents: dict[str, Content] = field(default_factory=dict)  # by store key

    def place(
        self, item: IncomingFile, now: datetime, answers: Sequence[Slot] = (), decided: Decisions = UNDECIDED
    ) -> list[NewFile]:
        return new_files(self.dock.settings, self.rules, item, now, answers, decided)

    def take(self, files: Iterable[NewFile]) -> None:
        """Have these files' bytes kept by `store`."""
        self.contents.update((row["store_key"], content) for row, content in files)

    def store(self) -> None:
        self.dock.store.put(self.contents)


def insert_files(session: Session, by_arrival: Mapping[int, Iterable[Row]]) -> None:
    if rows := [row | {"arrival_id": arrival_id} for arrival_id, rows in by_arrival.items() for row in rows]:
        session.connection().execute(insert(File), rows)


def answers_of(session: Session, settings: Settings, arrival: Mapping[str, Any]) -> Sequence[Slot]:
    """Find the open cases that a verified mail replies to."""
    if arrival["kind"] == "file" or not arrival["verified"]:
        return []
    return answered_slots(session, settings.feeds, arrival["sender"], arrival["refers_to"], arrival["subject"])
