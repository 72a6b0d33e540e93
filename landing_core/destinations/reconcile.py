"""Compare a feed's receipts with the manifest: are they ours, and has the destination fallen behind?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from sqlalchemy import func, select
from sqlmodel import Session, col

from landing_core.base.outcomes import Status
from landing_core.base.slots import Slot
from landing_core.base.wording import counted
from landing_core.destinations.base import Destination, ForeignTable, NeedsRebuild, Receipt, Summary
from landing_core.manifest.audit import AUTOMATIC, record
from landing_core.manifest.database import Manifest, in_chunks, insert_missing
from landing_core.manifest.files import FeedState, File, UnsettledSlot
from landing_core.settings.feed import Feed

_FILE = (File.id, File.feed, File.business_date, File.part, File.status)
_LOAD = (File.load_sequence, File.loaded_at, File.received_at, File.pruned_at)
_FILES = select(*map(col, (*_FILE, *_LOAD)))  # rows and not objects, for there may be many


@dataclass(frozen=True)
class Lag:
    """What a destination lacks, as after it has been restored from a backup."""

    last_sequence: int  # of its receipts
    slots: set[Slot] = field(default_factory=set)  # to be loaded again, or emptied
    pruned: dict[int, date] = field(default_factory=dict)  # files whose rows are gone for good

    def loss(self, feed: Feed) -> str:
        first, last = min(self.pruned.values()), max(self.pruned.values())
        return (
            f"The destination of {feed.name} has lost the rows of {counted(len(self.pruned), 'pruned file')}, "
            f"for {first} to {last}. Only a backup of the destination, or the files themselves, can bring them back."
        )


def lag_of(manifest: Manifest, feed: Feed, destination: Destination) -> Lag:
    """Raise if the receipts are a stranger's or have lost their table. Slots that are unsettled already are left out.

    The manifest is read first, so that a load by another process meanwhile can only put the destination ahead.
    """
    is_loaded = (col(File.feed) == feed.name, col(File.status) == Status.LOADED, col(File.load_sequence).is_not(None))
    marked_days = select(col(UnsettledSlot.business_date)).filter_by(feed=feed.name)
    is_settled = col(File.business_date).not_in(marked_days)
    with manifest.read() as session:
        state, busy_days = session.get(FeedState, feed.name), set(session.connection().scalars(marked_days))
        count = session.connection().scalar(select(func.count()).where(*is_loaded, is_settled))
    summary = own_summary(manifest, feed, destination)
    if summary.fault:
        raise NeedsRebuild(summary.fault)
    lag = Lag(summary.last_sequence)
    settled_files = summary.files - (Summary.of(destination.receipts(feed, busy_days)).files if busy_days else 0)
    if (summary.last_sequence, settled_files) == (state.load_sequence if state else 0, count):
        return lag
    with manifest.read() as session:
        loaded = session.connection().execute(_FILES.where(*is_loaded)).all()
        marked = _unsettled(session, feed)
    receipts = {Slot(feed.name, *receipt.slot): receipt for receipt in destination.receipts(feed)}
    for file in loaded:
        receipt = receipts.pop(slot := Slot(feed.name, file.business_date, file.part), None)
        if slot not in marked and (receipt is None or receipt.sequence < file.load_sequence):
            if file.pruned_at:
                lag.pruned[file.id] = slot.business_date
            else:
                lag.slots.add(slot)
    spare = [receipt for slot, receipt in receipts.items() if slot not in marked]
    for receipt, file in files_of(manifest, spare):
        # A restored manifest uses file ids anew, and the rows of files that it has forgotten are for a person to judge.
        is_same_file = file.received_at <= receipt.loaded_at and (file.load_sequence or 0) > 0
        if is_same_file and (file.status, file.loaded_at) != (Status.LOADED, receipt.loaded_at):
            lag.slots.add(Slot(feed.name, *receipt.slot))
    return lag


def note_lag(session: Session, feed: Feed, lag: Lag, now: datetime) -> None:
    """Mark what the destination lacks as unsettled, so that the next pass loads it again."""
    insert_missing(session, UnsettledSlot, [slot._asdict() for slot in lag.slots])
    message = f"The destination was behind the manifest in {counted(len(lag.slots), 'slot')}, which will be reloaded."
    record(session, now, AUTOMATIC, "behind", f"{message} {lag.loss(feed)}" if lag.pruned else message, feed.name)


def own_summary(manifest: Manifest, feed: Feed, destination: Destination) -> Summary:
    """Summarise the feed's receipts, fetching them from under its former name, and refusing a stranger's."""
    if feed.renamed_from:
        former = feed.model_copy(update={"name": feed.renamed_from, "table": feed.table_name, "renamed_from": None})
        if own_summary(manifest, former, destination).last_sequence:
            destination.rename(feed, former.name)
    summary = destination.summary(feed)
    if summary.manifests - {None, manifest.identity} or (
        summary.manifests == {None} and summary.files and not _knows(manifest, feed, destination.receipts(feed))
    ):
        raise ForeignTable.of(feed)
    return summary


def files_of(manifest: Manifest, receipts: Sequence[Receipt]) -> list[tuple[Receipt, Any]]:
    """Pair receipts with the manifest's files of the same ids."""
    with manifest.read() as session:
        chunks = in_chunks([receipt.file_id for receipt in receipts if receipt.file_id])
        queries = (_FILES.where(col(File.id).in_(ids)) for ids in chunks)
        files = {file.id: file for query in queries for file in session.connection().execute(query)}
    return [(receipt, files[receipt.file_id]) for receipt in receipts if receipt.file_id in files]


def _knows(manifest: Manifest, feed: Feed, receipts: Sequence[Receipt]) -> bool:
    """Recognise receipts from feeddock 0.1, which name no manifest, by the very moment of some load."""
    if any(file.loaded_at == receipt.loaded_at for receipt, file in files_of(manifest, receipts)):
        return True
    with manifest.read() as session:  # or they are of loads that were cut off before the manifest recorded them
        marked, state = _unsettled(session, feed), session.get(FeedState, feed.name)
    known = state.load_sequence if state else 0
    return all(one.sequence <= known and Slot(feed.name, *one.slot) in marked for one in receipts if one.file_id)


def _unsettled(session: Session, feed: Feed) -> set[Slot]:
    marks = select(col(UnsettledSlot.business_date), col(UnsettledSlot.part)).filter_by(feed=feed.name)
    return {Slot(feed.name, day, part) for day, part in session.connection().execute(marks)}
