"""Run stored mail and files through today's settings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlmodel import Session, col, select

from landing_core.base.errors import FeeddockError, Unavailable, UsageError
from landing_core.base.outcomes import SETTLED, ArrivalKind, Status
from landing_core.base.problems import FileProblem
from landing_core.base.slots import base_part
from landing_core.base.wording import counted, listed
from landing_core.destinations.reconcile import own_summary
from landing_core.dock import Dock
from landing_core.landing.rerouting import placement_of, reopen
from landing_core.lifecycle import Transitions, mark_unsettled
from landing_core.manifest.audit import record
from landing_core.manifest.feeds import note_feeds
from landing_core.manifest.files import Arrival, FeedState, File
from landing_core.manifest.rules import active_rules
from landing_core.processing.evaluation import Evaluator
from landing_core.processing.process import process
from landing_core.processing.renaming import lost_columns, renaming
from landing_core.queries.files import FileFilter, find_files
from landing_core.review.deciding import Decided
from landing_core.review.effects import effect_on, effects_now, effects_of, rehearse
from landing_core.review.rebuild import destinations_of, empty_tables, feeds_to_rebuild, rule_again
from landing_core.review.restarting import PATIENCE, lock_feeds, restart
from landing_core.review.row_moves import table_changes
from landing_core.routing.envelope import Envelope
from landing_core.routing.matching import can_share, trial
from landing_core.routing.placement import Placement
from landing_core.settings.feed import Feed


@dataclass
class _Plan:
    restarts: dict[int, Placement] = field(default_factory=dict)
    reloads: list[File] = field(default_factory=list)
    kept: dict[int, str] = field(default_factory=dict)  # loaded files that stand as they are, and why


def replay(
    dock: Dock,
    selection: FileFilter,
    actor: str,
    *,
    dry_run: bool = False,
    rebuild: bool = False,
    take_over: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Decided:
    """Route, check and load the chosen files again.

    A loaded file that fails today's checks keeps its rows, unless its table is being rebuilt. `take_over` lets a
    rebuild discard rows that another manifest, or a feed that is no more, has loaded.
    """
    if take_over and not rebuild:
        raise UsageError("--take-over goes with --rebuild.")
    if rebuild and selection != FileFilter(feed=selection.feed):
        raise UsageError("--rebuild is for whole tables, so it takes --feed and nothing else to choose files by.")
    _note_feeds(dock, dry_run)
    rebuilt = feeds_to_rebuild(dock, selection.feed, take_over) if rebuild else []
    selections = [FileFilter(feed=feed.name) for feed in rebuilt] if selection.feed and rebuild else [selection]
    with _leased_files(dock, selections, {feed.name for feed in rebuilt}) as (chosen, feeds):
        empty_tables(dock, rebuilt, dry_run=True, take_over=take_over)
        _refuse_to_lose_columns(dock, chosen)
        files, unstored = _reopened(dock, selection, chosen, keep=not dry_run)
        were = {file.id: file.status for file in files}
        plan = _plan(dock, files, rebuild)
        if not dry_run:
            empty_tables(dock, rebuilt, dry_run=False, take_over=take_over)
        with dock.manifest.rehearsal() if dry_run else dock.manifest.write() as session:
            touched = {file.id: session.merge(file) for file in files}
            transitions = Transitions()
            for file_id, placement in reversed(plan.restarts.items()):
                if rebuild and were[file_id] in SETTLED:  # the others of its date start afresh too
                    transitions.place(touched[file_id], placement)
                else:
                    restart(session, transitions, touched[file_id], placement, frees_duplicates=True)
            transitions.save(session, dock.now())
            touched |= transitions.files
            mark_unsettled(session, [file.slot for file in plan.reloads])
            message = f"Replayed {counted(len(files), 'file')}{', rebuilding the table' if rebuild else ''}."
            record(session, dock.now(), actor, "replayed", message, selection.feed)
    if dry_run:
        outcome = rehearse(dock, Transitions(touched, transitions.were | were))
        effects = [*effects_of(outcome.files, outcome.were), *(effect_on(file, None) for file in unstored)]
        tables = table_changes(dock, outcome.files)
        loading = {one.feed for one in effects if one.status == Status.LOADED} - {feed.name for feed in rebuilt}
        faults = list(_foreseen_faults(dock, [feed for feed in dock.settings.feeds.values() if feed.name in loading]))
    else:
        feeds |= {file.feed for file in touched.values() if file.feed}
        faults = process(dock, feeds, progress, wait=PATIENCE, lock_wait=PATIENCE).faults
        were = transitions.were | were
        effects, tables = effects_now(dock, {file_id: were.get(file_id) for file_id in touched}), []
    effects = [replace(one, sentence=plan.kept.get(one.file_id or 0, one.sentence)) for one in effects]
    return Decided(None, effects, faults=faults, tables=tables)


def _note_feeds(dock: Dock, dry_run: bool) -> None:
    former = [feed.renamed_from for feed in dock.settings.feeds.values() if feed.renamed_from]
    with dock.manifest.write() as session:
        if not dry_run:
            note_feeds(session, dock.settings, dock.now())
        elif name := session.exec(select(FeedState.name).where(col(FeedState.name).in_(former))).first():
            raise UsageError(f'A dry run cannot rename the feed "{name}". Run `feeddock process` first.')


@contextmanager
def _leased_files(
    dock: Dock, selections: Sequence[FileFilter], feeds: set[str]
) -> Iterator[tuple[list[File], set[str]]]:
    """List the files once their feeds' leases are held, so that none is loaded between the listing and the work."""
    while True:
        with lock_feeds(dock, feeds):
            found = (file for selection in selections for file in find_files(dock, selection))
            files = [file for file in found if file.status != Status.DISMISSED and not file.pruned_at]
            if (theirs := {file.feed for file in files if file.feed}) <= feeds:
                yield files, feeds
                return
        feeds = feeds | theirs


def _refuse_to_lose_columns(dock: Dock, files: Sequence[File]) -> None:
    """Stop where a column seems renamed. Old files may lack a new column, so they would load with it empty."""
    for name, feed in dock.settings.feeds.items():
        loaded = (file for file in files if (file.feed, file.status) == (name, Status.LOADED))
        doubtful = [file for file in loaded if lost_columns(feed, file) and feed.columns.keys() - {*file.columns}]
        reads = (read for batch in Evaluator(dock, feed).read(doubtful) for read in batch.reads) if doubtful else ()
        for read in reads:
            if read.table and (found := renaming(feed, read.file, read.table)):
                lost, empty = found
                which = f'set aliases = ["{lost[0]}"] for {empty[0]}' if len(lost + empty) == 2 else "set its aliases"
                raise UsageError(
                    f"File {read.file.id} of {name} would lose its values of {listed(lost)}, and have none for "
                    f"{listed(empty)}. If a column was renamed, {which}, naming the header that the old files have. "
                    f"If not, replay once without {listed(empty)} in the settings."
                )


def _foreseen_faults(dock: Dock, feeds: Sequence[Feed]) -> Iterator[str]:
    for destination, own in destinations_of(dock, feeds):
        for feed in own:
            try:
                own_summary(dock.manifest, feed, destination)
                destination.rehearse(feed)
            except FeeddockError as error:
                yield str(error)


def _reopened(dock: Dock, selection: FileFilter, chosen: Sequence[File], keep: bool) -> tuple[list[File], list[File]]:
    """The chosen files with any that are newly found beside them; and, in a dry run, those that are not stored."""
    ids = {file.id for file in chosen}
    files: list[File] = []
    unstored: list[File] = []
    others = _mails_without_files(dock, selection) | _arrivals_to_share(dock, selection)
    for arrival_id in sorted({file.arrival_id for file in chosen} | others):
        reopened = reopen(dock, arrival_id, keep)
        for file in [*(file for file in reopened.files if file.id in ids), *reopened.new]:
            is_stored = keep or (bool(file.id) and file.store_key not in reopened.contents)
            if not is_stored and file.id:
                Transitions().requeue(file, "It can now be opened.")
            (files if is_stored else unstored).append(file)
    return sorted(files, key=lambda file: file.turn), unstored


def _arrivals_to_share(dock: Dock, selection: FileFilter) -> set[int]:
    """Find what other feeds have taken, and the chosen feed may since have asked for a part of."""
    feed = dock.settings.feeds.get(selection.feed or "")
    if feed is None or feed.portion is None or selection.ids or selection.status:
        return set()
    partners = [name for name, other in dock.settings.feeds.items() if can_share([feed, other])]
    query = (
        select(File, Arrival)
        .join(Arrival)
        .where(col(File.feed).in_(partners), *replace(selection, feed=None).conditions())
    )
    with dock.manifest.read() as session:
        return {
            arrival.id for file, arrival in session.exec(query) if not trial(feed, Envelope.of(file, arrival)).misses
        }


def _mails_without_files(dock: Dock, selection: FileFilter) -> set[int]:
    """A feed may since have asked for their links, tables or pictures."""
    if selection != FileFilter(feed=selection.feed, source=selection.source):
        return set()
    query = select(Arrival.id).outerjoin(File).where(Arrival.kind == ArrivalKind.MAIL, col(File.id).is_(None))
    if selection.feed:
        query = query.where(col(Arrival.source).in_(dock.settings.feed(selection.feed).source))
    if selection.source:
        query = query.where(Arrival.source == selection.source)
    with dock.manifest.read() as session:
        return set(session.exec(query))


def _plan(dock: Dock, files: Sequence[File], rebuild: bool) -> _Plan:
    with dock.manifest.read() as session:
        rules = active_rules(session)
        placements = {file.id: placement_of(session, dock.settings, file, rules) for file in files}
        pinned = {file.id for file in files if _follows_a_decision(session, file)}
    if rebuild:
        restarts = rule_again(dock, [file for file in files if file.id not in pinned], placements)
        return _Plan(restarts, [file for file in files if file.status == Status.LOADED and file.id not in restarts])
    plan = _Plan({file.id: placements[file.id] for file in files if file.status not in SETTLED})
    settled = {file.id: file for file in files if file.status in SETTLED and file.id not in pinned}
    for draft, stop in _read_again(dock, [_as_placed(file, placements[file.id]) for file in settled.values()]):
        file = settled[draft.id]
        has_moved = (draft.feed, draft.business_date, draft.part) != (
            file.feed,
            file.business_date,
            base_part(file.part),
        )
        if has_moved and not stop:
            plan.restarts[file.id] = placements[file.id]
        elif file.status == Status.LOADED and stop:
            plan.kept[file.id] = f"Its rows stand, though it fails today's checks: {stop.message}"
        elif file.status == Status.LOADED:
            plan.reloads.append(file)
    plan.restarts = {file.id: plan.restarts[file.id] for file in files if file.id in plan.restarts}
    return plan


def _follows_a_decision(session: Session, file: File) -> bool:
    """A duplicate of a file that a person dismissed or assigned must not load in its stead."""
    if file.status != Status.DUPLICATE or file.gave_way_to is None:
        return False
    return bool(session.get_one(File, file.gave_way_to).decisions.keys() & {"dismissed", "feed", "business_date"})


def _as_placed(file: File, placement: Placement) -> File:
    """A copy, where today's settings put it. A file that they put nowhere stays where it is."""
    if placement.status != Status.LANDED:
        return file.but_with(part=base_part(file.part))
    return file.but_with(feed=placement.feed, business_date=placement.business_date, part=placement.part)


def _read_again(dock: Dock, drafts: Sequence[File]) -> Iterator[tuple[File, FileProblem | None]]:
    """Read files again. One that was never loaded is read only for a date or part that stands inside it."""

    def needs_reading(draft: File) -> bool:
        return bool(draft.version or not draft.business_date or dock.settings.feeds[draft.feed or ""].part_column)

    for name, feed in dock.settings.feeds.items():
        own = [draft for draft in drafts if draft.feed == name]
        yield from ((draft, None) for draft in own if not needs_reading(draft))
        if to_read := [draft for draft in own if needs_reading(draft)]:
            evaluator = Evaluator(dock, feed)
            for batch in evaluator.read(to_read):
                for read in batch.reads:
                    read.file.business_date, read.file.part = read.business_date, read.part or read.file.part
                    yield read.file, read.stop
            if evaluator.faults:
                raise Unavailable(evaluator.faults[0])
