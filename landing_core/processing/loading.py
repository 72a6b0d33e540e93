"""Keep the manifest and the destination in step, wherever a process is killed.

No transaction spans the two. So a slot is marked unsettled before the destination is touched, and the mark
goes in the transaction that records the result. A mark that is left over is settled from the manifest.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime

from sqlmodel import Session, col, delete, func, insert, select, tuple_

from landing_core.base.errors import FeeddockError, Unavailable
from landing_core.base.outcomes import PENDING, Reason, Status
from landing_core.base.problems import FileProblem
from landing_core.base.slots import Slot
from landing_core.base.wording import storable
from landing_core.destinations.base import (
    Destination,
    ForeignTable,
    Load,
    NeedsRebuild,
    Receipt,
    RowsRefused,
    TableLocked,
)
from landing_core.destinations.departures import left_behind, still_there
from landing_core.destinations.reconcile import lag_of, note_lag
from landing_core.dock import Dock
from landing_core.lifecycle import Cause, Transitions, await_destination, event_row, mark_unsettled
from landing_core.manifest.database import in_chunks
from landing_core.manifest.files import BadRow, Event, FeedState, File, UnsettledSlot
from landing_core.manifest.leases import Busy, HeldLease
from landing_core.processing.evaluation import Evaluator
from landing_core.processing.onward import mark_due
from landing_core.processing.reading import note_rows
from landing_core.processing.renaming import note_columns
from landing_core.processing.versions import Ruling
from landing_core.processing.windows import window_part
from landing_core.settings.feed import Feed
from landing_core.tables.table import Table

_FILES_AT_ONCE = 5000
_IN_TURN = (col(File.arrived_at), col(File.id))


@dataclass(frozen=True)
class SlotContent:
    """What a slot is to hold."""

    slot: Slot
    file: File | None = None
    table: Table | None = None
    note: str | None = None


@dataclass
class Loader:
    dock: Dock
    feed: Feed
    lease: HeldLease
    destination: Callable[[], Destination]
    faults: list[str] = field(default_factory=list)  # that stop some files, and not the others
    _last_sequence: int | None = None  # of the destination's receipts, once they have been compared with the manifest

    def load_waiting(self) -> Iterator[Sequence[Ruling]]:
        """Rule on the waiting files in order of arrival, and yield each batch of rulings once it is saved."""
        waiting = select(File.id).where(File.feed == self.feed.name, col(File.status).in_(PENDING)).order_by(*_IN_TURN)
        tried: set[int] = set()
        while True:
            with self.dock.manifest.read() as session:
                ids = [one for one in session.exec(waiting) if one not in tried][:_FILES_AT_ONCE]
            if not ids:
                return
            tried.update(ids)
            yield from self._load_files(ids)

    def _load_files(self, ids: Sequence[int]) -> Iterator[Sequence[Ruling]]:
        """Halve a batch in which the destination refuses a row, until the file that has it is alone."""
        groups, has_settled = [ids], False
        while groups:
            files = self._files(groups.pop())
            evaluator = self._evaluator()
            rulings: Sequence[Ruling] = ()
            try:
                for rulings in evaluator.rulings(files, meanwhile=self._connect):
                    self._commit(rulings)
                    yield rulings
            except RowsRefused as refusal:  # each ruling rests on the ones before, so all are made again
                batch, order = [ruling.file.id for ruling in rulings], [file.id for file in files]
                groups.append(order[order.index(batch[-1]) + 1 :])
                if not has_settled:  # rows that are due to go may be what stands in the way
                    self.settle()
                    has_settled = True
                    groups.append(batch)
                elif len(batch) > 1:
                    groups += batch[len(batch) // 2 :], batch[: len(batch) // 2]
                else:
                    yield [self._hold(rulings[0], refusal)]

    def _connect(self) -> None:
        """Open the destination early. A fault is raised again if a file comes to need it."""
        if self.feed.columns:
            with suppress(FeeddockError, OSError):
                self.destination()

    def _evaluator(self) -> Evaluator:
        evaluator = Evaluator(self.dock, self.feed)
        evaluator.faults = self.faults
        return evaluator

    def _files(self, ids: Sequence[int]) -> Sequence[File]:
        with self.dock.manifest.read() as session:
            return session.exec(select(File).where(col(File.id).in_(ids)).order_by(*_IN_TURN)).all()

    def _commit(self, rulings: Sequence[Ruling]) -> None:
        changes = [change for ruling in rulings for change in _changes(ruling)]
        try:
            self._apply(changes)
        except RowsRefused:
            raise
        except Unavailable:
            with self.lease.write() as session:  # a file's own fault is known, whatever the destination does
                self._record(session, [ruling for ruling in rulings if ruling.status == Status.REJECTED])
                await_destination(session, [ruling.file.id for ruling in rulings if ruling.status == Status.LOADED])
            raise
        with self.lease.write() as session:
            self._record(session, rulings)
            self._note_settled(session, changes)

    def _hold(self, refused: Ruling, refusal: RowsRefused) -> Ruling:
        (file,) = self._files([refused.file.id])
        file.business_date, file.row_count = refused.file.business_date, refused.file.row_count
        problem = FileProblem(
            Reason.REFUSED,
            "Our database would not take one of its rows.",
            clerk="Approve it to try again, once your engineer has seen to that.",
            engineer=str(refusal),
        )
        ruling = Ruling(file, problem.reason.status)
        ruling.transitions.stop(file, problem)
        with self.lease.write() as session:
            self._record(session, [ruling])
        return ruling

    def settle(self) -> None:
        """Give every unsettled slot the rows of its current file, or none."""
        if self._last_sequence is None and self.feed.columns:
            self._compare_if_up()
        marks = select(UnsettledSlot).filter_by(feed=self.feed.name)
        loaded = select(File).filter_by(feed=self.feed.name, status=Status.LOADED)
        with self.dock.manifest.read() as session:
            slots = {Slot(mark.feed, mark.business_date, mark.part) for mark in session.exec(marks)}
            if not slots:
                return
            marked_days = marks.with_only_columns(col(UnsettledSlot.business_date))
            newest_day = loaded.with_only_columns(func.max(File.business_date)).scalar_subquery().correlate(None)
            day = col(File.business_date)
            files = session.exec(loaded.where(day.in_(marked_days) | (day == newest_day))).all()
        current = {file.slot: file for file in sorted(files, key=lambda file: (file.slot, file.id))}
        empty = sorted(slots - current.keys())
        if empty and self.feed.load == "snapshot":  # the date before may now be the newest
            newest = max((slot.business_date for slot in current), default=None)
            slots.update(slot for slot in current if slot.business_date == newest)
            with self.lease.write() as session:
                mark_unsettled(session, slots)
        self._reload_each([SlotContent(slot) for slot in empty])
        evaluator = self._evaluator()
        for batch in evaluator.read([file for slot, file in current.items() if slot in slots]):
            sound = [read for read in batch.reads if not read.stop]
            self._reload_each([SlotContent(read.file.slot, read.file, read.table, read.file.message) for read in sound])
            self.faults += [
                f"File {read.file.id} cannot be loaded again under today's settings: {read.stop.message}"
                for read in batch.reads
                if read.stop
            ]

    def _reload_each(self, changes: Sequence[SlotContent]) -> None:
        """Reload those that the destination takes. The others stay unsettled, and are named."""
        try:
            if changes:
                self._reload(changes)
        except RowsRefused as refusal:
            if len(changes) > 1:
                self._reload_each(changes[: len(changes) // 2])
                self._reload_each(changes[len(changes) // 2 :])
            elif file := changes[0].file:
                self.faults.append(f"File {file.id} cannot be loaded again. {refusal}")
            else:
                self.faults.append(f"{self.feed.name} cannot be emptied for {changes[0].slot.business_date}. {refusal}")

    def _reload(self, changes: Sequence[SlotContent]) -> None:
        self._apply(changes)
        with self.lease.write() as session:
            events = []
            for change in changes:
                if file := change.file:
                    if table := change.table:
                        note_rows(file, table)
                    session.add(file)
                emptied = Cause("withdrawn", f"{change.slot.business_date} was emptied.")
                cause = Cause("reloaded", "Loaded again.") if file else emptied
                events.append(event_row(cause, *change.slot, file.id if file else None) | {"at": self.dock.now()})
            if events:
                session.connection().execute(insert(Event), events)
            self._note_settled(session, changes)

    def _apply(self, changes: Sequence[SlotContent]) -> None:
        now = self.dock.now()
        for change in changes:
            if change.file:
                change.file.loaded_at = now
            if change.file and change.table:
                note_columns(self.feed, change.file, change.table)
        if not changes or not self.feed.columns:
            return
        highest = self._highest_sequence()
        marks = select(col(UnsettledSlot.business_date), UnsettledSlot.part).filter_by(feed=self.feed.name)
        days = {change.slot.business_date for change in changes}
        marks = marks.where(col(UnsettledSlot.business_date).between(min(days), max(days)))
        with self.dock.manifest.read() as session:
            marked = {(day, part) for day, part in session.exec(marks)}
        contents = [*self._vacated(changes, marked), *changes]
        with self.lease.write() as session:
            state = session.get_one(FeedState, self.feed.name)
            first = max(state.load_sequence, highest) + 1
            state.load_sequence = first + len(contents) - 1
            mark_unsettled(session, [change.slot for change in changes])
        identity = self.dock.manifest.identity
        loads = [_load(self.feed, change, number, now, identity) for number, change in enumerate(contents, first)]
        try:
            self.destination().load(self.feed, loads)
        except (RowsRefused, TableLocked):  # which have changed nothing for certain
            with self.lease.write() as session:
                self._note_settled(session, [change for change in changes if change.slot[1:] not in marked])
            raise
        self._last_sequence = loads[-1].receipt.sequence

    def _vacated(self, changes: Sequence[SlotContent], marked: set[tuple[date, str]]) -> list[SlotContent]:
        """Empty the slots that files have left for another part of the same date.

        Rows are known by their date and file, so emptying such a slot afterwards would take the new rows too.
        """
        coming = {(change.slot.business_date, change.file.id) for change in changes if change.file}
        others = marked - {change.slot[1:] for change in changes}
        if not (days := {day for day, _ in others} & {day for day, _ in coming}):
            return []
        receipts = (one for one in self.destination().receipts(self.feed, days) if one.slot in others)
        return [
            SlotContent(Slot(self.feed.name, *one.slot))
            for one in receipts
            if (one.business_date, one.file_id) in coming
        ]

    def _highest_sequence(self) -> int:
        """Give the last sequence among the receipts, which are ahead of a manifest that was restored from a backup."""
        destination = self.destination()
        if self._last_sequence is None or self._last_sequence != destination.last_sequence(self.feed):
            self._compare()
        highest = self._last_sequence or 0
        with self.dock.manifest.read() as session:
            known = session.get_one(FeedState, self.feed.name).load_sequence
        # File ids are then used anew. A date's rows are replaced when its file lands again; a part's would be doubled.
        if highest > known and any(r.part for r in destination.receipts(self.feed) if r.sequence > known):
            raise NeedsRebuild(
                f"The table of {self.feed.name} has loads that this manifest knows nothing of. If the manifest was "
                f"restored, collect again and run `feeddock replay --feed {self.feed.name} --rebuild`."
            )
        return highest

    def _compare_if_up(self) -> None:
        """Compare, where no file has needed the destination. That it is down matters only if a slot then does."""
        try:
            if self._has_loaded():
                self._compare()
        except (Busy, ForeignTable, NeedsRebuild):
            raise
        except Unavailable:
            pass

    def _has_loaded(self) -> bool:
        with self.dock.manifest.read() as session:
            return bool(session.get_one(FeedState, self.feed.name).load_sequence)

    def _compare(self) -> None:
        """Mark as unsettled whatever the destination has lost."""
        lag = lag_of(self.dock.manifest, self.feed, self.destination())
        if not lag.last_sequence and self._has_loaded():  # its table may be a new one
            for _, former in left_behind(self.dock.settings, self.dock.manifest, [self.feed]):
                raise still_there(former)
        self._last_sequence = lag.last_sequence
        if lag.slots:
            with self.lease.write() as session:
                note_lag(session, self.feed, lag, self.dock.now())
            if lag.pruned:
                self.faults.append(lag.loss(self.feed))

    def _record(self, session: Session, rulings: Sequence[Ruling]) -> None:
        if not rulings:
            return
        Transitions.joined(ruling.transitions for ruling in rulings).save(session, self.dock.now())
        session.exec(delete(BadRow).where(col(BadRow.file_id).in_([ruling.file.id for ruling in rulings])))
        bad_rows = [
            {
                "file_id": ruling.file.id,
                "row": problem.row,
                "column": problem.column and storable(problem.column),
                "value": problem.value and storable(problem.value),
                "message": storable(problem.message),
                "cells": [cell and storable(cell) for cell in problem.cells],
            }
            for ruling in rulings
            for problem in ruling.problems
        ]
        if bad_rows:
            session.connection().execute(insert(BadRow), bad_rows)

    def _note_settled(self, session: Session, changes: Sequence[SlotContent]) -> None:
        if self.feed.deliver_to:
            mark_due(session, [change.file.id for change in changes if change.file])
        marks = delete(UnsettledSlot).where(col(UnsettledSlot.feed) == self.feed.name)
        for chunk in in_chunks([change.slot[1:] for change in changes]):
            session.exec(marks.where(tuple_(UnsettledSlot.business_date, UnsettledSlot.part).in_(chunk)))


def _changes(ruling: Ruling) -> list[SlotContent]:
    if ruling.status != Status.LOADED:
        return []
    file = ruling.file
    emptied = [SlotContent(one.slot) for one in ruling.replaced if one.slot != file.slot]
    return [*emptied, SlotContent(file.slot, file, ruling.table, ruling.note)]


def _load(feed: Feed, change: SlotContent, sequence: int, now: datetime, manifest: str) -> Load:
    file, table = change.file, change.table
    if file:
        file.load_sequence = sequence
    receipt = Receipt(
        business_date=change.slot.business_date,
        part=change.slot.part,
        sequence=sequence,
        version=file.version if file else None,
        file_id=file.id if file else None,
        row_count=table.row_count if table else 0,
        loaded_at=now,
        note=change.note,
        manifest=manifest,
        window_part=window_part(feed, file) if file and feed.window_column else None,
        arrived_at=file.arrived_at if file else None,
    )
    return Load(receipt, table)
