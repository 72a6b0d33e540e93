"""Empty feeds' tables, and rule on all their files again under today's settings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date

from sqlmodel import col, func, select

from landing_core.base.errors import Unavailable, UsageError
from landing_core.base.outcomes import SETTLED, Reason, Status
from landing_core.base.slots import base_part
from landing_core.base.wording import counted
from landing_core.decisions import Decisions, decisions_of
from landing_core.destinations import open_destination
from landing_core.destinations.base import Destination, NeedsRebuild
from landing_core.destinations.departures import left_behind
from landing_core.destinations.reconcile import files_of, own_summary
from landing_core.dock import Dock
from landing_core.lifecycle import Transitions
from landing_core.manifest.files import File
from landing_core.processing.evaluation import Evaluator
from landing_core.routing.placement import Placement
from landing_core.settings.feed import Feed


def feeds_to_rebuild(dock: Dock, name: str | None, take_over: bool) -> list[Feed]:
    """Give the feed, or all. Those that share its table come too, if the table cannot be rebuilt without them."""
    if name is None:
        return list(dock.settings.feeds.values())
    feed = dock.settings.feed(name)
    together = [feed, *map(dock.settings.feed, feed.shares_table_with)]
    if feed.shares_table_with and not take_over:
        try:
            empty_tables(dock, [feed], dry_run=True)
        except NeedsRebuild:
            return together
        return [feed]
    return together


def empty_tables(dock: Dock, feeds: Sequence[Feed], *, dry_run: bool, take_over: bool = False) -> None:
    """Delete the feeds' rows and receipts. If we are killed then, the next pass finds them behind, and reloads them."""
    for destination, own in destinations_of(dock, feeds):
        for feed in own:
            _refuse_to_lose_rows(dock, feed, destination, take_over)
        for url, former in left_behind(dock.settings, dock.manifest, own):
            with closing(open_destination(url, dock.settings.folder)) as shared:
                shared.rebuild(former, dry_run=dry_run)
        destination.rebuild(*own, dry_run=dry_run, take_over=take_over)


def destinations_of(dock: Dock, feeds: Iterable[Feed]) -> Iterator[tuple[Destination, list[Feed]]]:
    by_url = defaultdict(list)
    for feed in feeds:
        if feed.columns:
            by_url[dock.settings.destination_url(feed)].append(feed)
    for url, own in by_url.items():
        with closing(open_destination(url, dock.settings.folder)) as destination:
            yield destination, own


def _refuse_to_lose_rows(dock: Dock, feed: Feed, destination: Destination, take_over: bool) -> None:
    gone = select(func.count()).where(File.feed == feed.name, File.status == Status.LOADED)
    with dock.manifest.read() as session:
        if pruned := session.exec(gone.where(col(File.pruned_at).is_not(None))).one():
            raise UsageError(f"{feed.name} has rows of {counted(pruned, 'pruned file')}, which a rebuild would lose.")
    if take_over:
        return
    own_summary(dock.manifest, feed, destination)
    for receipt, file in files_of(dock.manifest, destination.receipts(feed)):
        if file.feed != feed.name and (file.status, file.loaded_at) == (Status.LOADED, receipt.loaded_at):
            raise UsageError(
                f'The table of {feed.name} has rows that were loaded as "{file.feed}", which a rebuild would lose. '
                f'Set renamed_from = "{file.feed}" for the feed first.'
            )


def rule_again(dock: Dock, files: Sequence[File], placements: Mapping[int, Placement]) -> dict[int, Placement]:
    """Rehearse the files as if they had just arrived, and give those that must really start afresh.

    On a date where every file comes out as it stands, the files keep their history and are merely loaded again.
    """
    by_id = {file.id: file for file in files}
    open_files = [file for file in files if not _was_set_aside(file, by_id)]
    versions = defaultdict(list)
    for file in files:
        if file.version and file.status in SETTLED:
            versions[_place(file)].append(file)
    fresh = {file.id: _fresh_placement(file, placements[file.id], versions[_place(file)]) for file in open_files}
    while True:
        drafts = _rehearsed(dock, open_files, fresh)
        # Approving a size passes the checks of a window too, so it is done only for a file that has passed those.
        if not (odd := [file.id for file in open_files if _only_its_size_is_odd(dock, file, drafts[file.id])]):
            break
        fresh |= {one: _approving(fresh[one], Reason.ROW_COUNT) for one in odd}
    changed = {
        (one.feed, one.business_date)
        for file in open_files
        if file.status in SETTLED and drafts[file.id].status != Status.LANDED
        if _outcome(file) != _outcome(drafts[file.id])
        for one in (file, drafts[file.id])
    }
    return {
        file.id: fresh[file.id]
        for file in open_files
        if file.status not in SETTLED or (file.feed, file.business_date) in changed
    }


def _rehearsed(dock: Dock, files: Sequence[File], placements: Mapping[int, Placement]) -> dict[int, File]:
    drafts, loaded = {file.id: file.but_with() for file in files}, {f.id for f in files if f.status == Status.LOADED}
    for draft in drafts.values():
        Transitions().place(draft, placements[draft.id])
    for name, feed in dock.settings.feeds.items():
        if own := [draft for draft in drafts.values() if draft.feed == name and draft.status == Status.LANDED]:
            evaluator = Evaluator(dock, feed, supposed=drafts.values())
            for _ in evaluator.rulings(own):
                pass
            if any(draft.status == Status.LANDED and draft.id in loaded for draft in own):
                raise Unavailable(evaluator.faults[0])
    return drafts


def _only_its_size_is_odd(dock: Dock, file: File, draft: File) -> bool:
    """Say whether a file that was let through once is now held because other files are of another size."""
    stays = file.status in SETTLED and file.version and _place(file)[:2] == _place(draft)[:2]
    is_odd = draft.problem.get("code") == Reason.ROW_COUNT
    is_approved = Reason.ROW_COUNT in decisions_of(draft.decisions).approved
    return bool(stays) and is_odd and not is_approved and dock.settings.feed(file.slot.feed).rows == "usual"


def _approving(placement: Placement, reason: Reason) -> Placement:
    return replace(placement, decisions=placement.decisions.then(Decisions(approved=frozenset([reason]))))


def _place(file: File) -> tuple[str | None, date | None, str]:
    return file.feed, file.business_date, base_part(file.part)


def _outcome(file: File) -> tuple[object, ...]:
    return file.status, file.feed, file.business_date, file.part if file.status == Status.LOADED else None


def _was_set_aside(file: File, files: Mapping[int, File]) -> bool:
    """Say whether a person chose another file over this one, or over one that this gave way to."""
    seen = set()
    while file.status in SETTLED and file.id not in seen and (successor := files.get(file.gave_way_to or 0)):
        if file.id in successor.decisions.get("replaces", ()):
            return True
        seen.add(file.id)
        file = successor
    return False


def _fresh_placement(file: File, placement: Placement, versions: Sequence[File]) -> Placement:
    if file.status not in SETTLED:
        return placement
    if placement.status != Status.LANDED:  # a file that today's settings put nowhere stays where it is
        placement = Placement(decisions_of(file.decisions), *_place(file), settings_digest=placement.settings_digest)
    stays = placement.feed == file.feed and placement.business_date in (None, file.business_date)
    if not (file.version and stays):
        return placement
    placement = replace(placement, decisions=_beside_the_others(file, placement.decisions, versions))
    return _approving(placement, Reason.CLOSED)  # it was let through once, so that its date has closed is no news


def _beside_the_others(file: File, decided: Decisions, versions: Sequence[File]) -> Decisions:
    """Keep a file from replacing those that a person has left beside it, which it now meets in order of arrival."""
    if all(one.part == file.part for one in versions):
        return decided
    replaced = frozenset(one.id for one in versions if one.gave_way_to == file.id)
    follows_one_added = any(one.decisions.get("stands_beside") and one.turn < file.turn for one in versions)
    if not (decided.replaces or (follows_one_added and not replaced)):
        return decided
    return decided.model_copy(update={"replaces": decided.replaces & replaced, "stands_beside": True})
