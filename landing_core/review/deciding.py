"""Rehearse, make and undo decisions. Each is rehearsed under its feeds' leases before it is made."""

import copy
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlmodel import Session

from landing_core.base.content import Content
from landing_core.base.errors import UsageError
from landing_core.base.outcomes import Status
from landing_core.base.staleness import Stale, require_version, version_of
from landing_core.base.wording import quoted, storable
from landing_core.decisions import decisions_of
from landing_core.dock import Dock
from landing_core.landing.rerouting import placement_of
from landing_core.lifecycle import Cause, Transitions
from landing_core.manifest.files import File
from landing_core.manifest.rules import Decision, active_rules
from landing_core.processing.evaluation import Evaluator
from landing_core.processing.process import process
from landing_core.queries.files import file_by_id
from landing_core.review.actions import Action, files_of_slot
from landing_core.review.doubling import check_nothing_is_doubled
from landing_core.review.effects import Effect, effects_now, effects_of, rehearse
from landing_core.review.restarting import PATIENCE, lock_feeds, restart
from landing_core.review.row_moves import RowMove, TableChange, table_changes
from landing_core.review.rules import RuleTrial, make_rules
from landing_core.review.undoing import remember_state, take_back
from landing_core.store import Readable


@dataclass(frozen=True)
class Decided:
    """What a decision, its undoing or a replay did, or would do."""

    id: int | None  # for `undo`; None in a preview
    effects: Sequence[Effect]  # on the chosen files, and then on any others
    rules: Sequence[RuleTrial] = ()
    faults: Sequence[str] = ()  # the decision stands, but loading must wait
    tables: Sequence[TableChange] = ()
    basis: str = field(default="", repr=False)  # a digest of what had been decided of the chosen files before

    @property
    def rows(self) -> list[RowMove]:
        """How many rows of which files come into the tables, and go."""
        return [move for table in self.tables for move in table.moves]

    @property
    def version(self) -> str:
        """Digest what a preview shows, so that the decision can be refused if it would do anything else."""
        effects = [(one.file_id, one.was, one.status, one.reason, one.feed, one.business_date) for one in self.effects]
        rules = [(one.description, one.waiting) for one in self.rules]
        return version_of(effects, list(map(vars, self.rows)), rules, self.basis)


@dataclass(frozen=True)
class _Applied:
    """A decision, or its undoing, as written to the manifest. Nothing has been loaded yet."""

    transitions: Transitions
    decision_id: int | None = None
    trials: Sequence[RuleTrial] = ()
    chosen: Sequence[File] = ()  # as they were
    added: Sequence[int] = ()  # the files that it brought


@dataclass(frozen=True)
class _Change:
    """Something that can be applied more than once: in transactions that are rolled back, and then for good."""

    apply: Callable[[Session], _Applied]
    check: Callable[[File, File, Mapping[int, File], Sequence[File]], None] = lambda *_: None
    contents: Mapping[str, Content] = field(default_factory=dict)


def preview(
    dock: Dock, file_ids: Sequence[int], action: Action, remember: bool = False, alone: Decided | None = None
) -> Decided:
    """Say what `decide` would do. Nothing is written. `alone`, a preview without any rule, may save reading again."""
    with _deciding(dock, file_ids, action, "", remember) as change:
        if alone:
            with dock.manifest.rehearsal() as session:
                trials = change.apply(session).trials
            if not any(trial.waiting for trial in trials):
                return replace(alone, rules=trials)
        return _rehearsed(dock, change, with_rows=True)[1]


def decide(
    dock: Dock, file_ids: Sequence[int], action: Action, actor: str, remember: bool = False, shown: str | None = None
) -> Decided:
    """Decide all of the files or none. With `remember`, later files like these go the same way, as do any that wait.

    `shown` is the version of a preview. If the decision would now do anything else, this raises `Stale`.
    """
    with _deciding(dock, file_ids, action, actor, remember) as change:
        return _carry_out(dock, change, shown)


def preview_undo(dock: Dock, decision_id: int, only: Collection[int] = ()) -> Decided:
    return _rehearsed(dock, _undoing(dock, decision_id, "", only), with_rows=True)[1]


def undo(dock: Dock, decision_id: int, actor: str, only: Collection[int] = (), shown: str | None = None) -> Decided:
    """Undo a decision with its rules or, for `only` some of its files, without them."""
    return _carry_out(dock, _undoing(dock, decision_id, actor, only), shown)


def _undoing(dock: Dock, decision_id: int, actor: str, only: Collection[int]) -> _Change:
    return _Change(lambda session: _Applied(take_back(session, dock, decision_id, actor, only)))


@contextmanager
def _deciding(dock: Dock, file_ids: Sequence[int], action: Action, actor: str, remember: bool) -> Iterator[_Change]:
    if not (ids := list(dict.fromkeys(file_ids))):
        raise UsageError("Choose at least one file.")
    with dock.manifest.read() as session:
        files = [file_by_id(session, one) for one in ids]
    with dock.scratch() as scratch:
        ready = action.prepared(dock, files, scratch)
        yield _Change(lambda session: _apply(session, dock, ids, ready, actor, remember), ready.check, ready.contents)


def _apply(session: Session, dock: Dock, ids: Sequence[int], action: Action, actor: str, remember: bool) -> _Applied:
    settings, now = dock.settings, dock.now()
    locked = {one: session.get_one(File, one, with_for_update=True) for one in sorted(ids)}
    files = action.files(session, [locked[one] for one in ids], actor)
    were = [file.but_with() for file in files]
    made = {file.id: action.decisions(settings, file, files_of_slot(session, file, files)) for file in files}
    decision = Decision(summary=storable(str(action)), made_by=actor, made_at=now)
    session.add(decision)
    session.flush()
    trials = make_rules(session, dock, decision, files, action, remember)
    swept = [file_by_id(session, one) for one in sorted({one for trial in trials for one in trial.waiting})]
    remember_state(session, decision, [*files, *swept])
    rules = active_rules(session)
    transitions, cause = Transitions(), Cause(action.verb, f"{action}.", actor, {"decision": decision.id})
    for file in (*files, *swept):
        decided = decisions_of(file.decisions)
        if file.id in made:  # the person has spoken for this file, so the rules made of that have nothing to add
            decided = action.leaves(decided, file).model_copy(update={"dismissed": None})
            decided, why = decided.beyond(decision.rules).then(made[file.id]), cause
        else:
            said = " ".join(trial.description for trial in trials if file.id in trial.waiting)
            why = Cause(action.verb, f"A new rule decided it. {said}", actor, {"decision": decision.id})
        restart(session, transitions, file, placement_of(session, settings, file, rules, decided), why)
    transitions.save(session, now)
    return _Applied(transitions, decision.id, trials, were, [one for one in made if one not in locked])


def _rehearsed(dock: Dock, change: _Change, with_rows: bool = False) -> tuple[_Applied, Decided]:
    with dock.manifest.rehearsal() as session:
        applied = change.apply(session)
    dock = copy.copy(dock)
    vars(dock)["store"] = _WithNewFiles(dock.store, change.contents)
    _check_versions_read(dock, applied.transitions)
    outcome = rehearse(dock, applied.transitions)
    decided = {file.id: outcome.files[file.id] for file in applied.chosen}
    gone = [one for one in outcome.files.values() if outcome.were[one.id] == Status.LOADED != one.status]
    for file in applied.chosen:
        change.check(file, decided[file.id], decided, [one for one in gone if one.gave_way_to == file.id])
        check_nothing_is_doubled(dock, decided[file.id], outcome.files)
    tables = table_changes(dock, outcome.files, with_rows)
    basis = version_of([file.decisions for file in applied.chosen if file.id not in applied.added])
    foreseen = Decided(None, effects_of(outcome.files, outcome.were), applied.trials, tables=tables, basis=basis)
    return applied, _renumbered(foreseen, dict.fromkeys(applied.added))


def _carry_out(dock: Dock, change: _Change, shown: str | None) -> Decided:
    with _as_stale(shown), dock.manifest.rehearsal() as session:
        feeds = change.apply(session).transitions.feeds
    with lock_feeds(dock, feeds):
        with _as_stale(shown):
            tried, foreseen = _rehearsed(dock, change)
        require_version(shown, foreseen.version)
        dock.store.put(change.contents)
        with dock.manifest.write() as session:
            applied = change.apply(session)
            # A file without a feed has no lease to keep it still.
            if _standing(applied) != _standing(tried) or applied.transitions.feeds - feeds:
                raise Stale
    faults = process(dock, feeds, wait=PATIENCE).faults
    foreseen = _renumbered(foreseen, dict.fromkeys([None], *applied.added))
    were = {one.file_id: one.was for one in foreseen.effects if one.file_id}
    return Decided(applied.decision_id, effects_now(dock, were), applied.trials, faults, foreseen.tables)


@contextmanager
def _as_stale(shown: str | None) -> Iterator[None]:
    """What was previewed, and is now refused, has changed since."""
    try:
        yield
    except UsageError as error:
        raise (error if shown is None else Stale()) from None


def _standing(applied: _Applied) -> list[object]:
    return [(file.status, file.feed, file.decisions) for file in applied.chosen]


def _renumbered(decided: Decided, ids: Mapping[int | None, int | None]) -> Decided:
    """A file that a decision brings has no id until the decision is made."""
    effects = [
        replace(one, file_id=ids[one.file_id], was=None) if one.file_id in ids else one for one in decided.effects
    ]
    tables = [
        replace(table, moves=[replace(one, file_id=ids.get(one.file_id, one.file_id)) for one in table.moves])
        for table in decided.tables
    ]
    return replace(decided, effects=effects, tables=tables)


def _check_versions_read(dock: Dock, transitions: Transitions) -> None:
    """Refuse to bring back a version that no longer reads: its slot could never be settled."""
    for file in transitions.files.values():
        if file.status == Status.LOADED != transitions.were[file.id] and file.feed in dock.settings.feeds:
            with dock.scratch() as scratch:
                stop = Evaluator(dock, dock.settings.feed(file.slot.feed)).reader.read(file, scratch).stop
            if stop:
                named = f"file {file.id}, {quoted(file.filename)}"
                raise UsageError(f"That would bring back {named}, which fails today's checks: {stop.message}")


@dataclass(frozen=True)
class _WithNewFiles:
    """The store as a rehearsal sees it."""

    store: Readable
    contents: Mapping[str, Content]

    def get(self, key: str, scratch: Path) -> Content:
        return self.contents[key] if key in self.contents else self.store.get(key, scratch)
