"""Rehearse, make and undo decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from sqlmodel import Session, col, select

from landing_core.audit import record
from landing_core.catalogue import file_by_id
from landing_core.decisions import decisions_of
from landing_core.dock import Dock
from landing_core.errors import UsageError
from landing_core.landing.land import active_rules
from landing_core.landing.rerouting import label_of, placement_of
from landing_core.manifest.columns import storable
from landing_core.manifest.files import File, base_part
from landing_core.manifest.rules import Decision, Rule
from landing_core.outcomes import IN_REVIEW, Reason, Status
from landing_core.processing.process import process
from landing_core.review.actions import Action
from landing_core.review.effects import Effect, effects_now, rehearse
from landing_core.review.restarting import PATIENCE, feeds_held_still, restart, withdraw
from landing_core.review.rules import RuleTrial, rule_from, try_rule
from landing_core.routing.placement import place

_UNDONE = {"id", "status", "reason", "message", "feed", "business_date", "part", "decisions", "version"}


@dataclass(frozen=True)
class Decided:
    id: int | None  # for `undo`; None in a preview
    effects: Sequence[Effect]
    rules: Sequence[RuleTrial] = ()
    faults: Sequence[str] = ()  # the decision stands, but loading must wait


@dataclass
class _Changes:
    """Every file that a decision touches."""

    files: dict[int, File] = field(default_factory=dict)
    were: dict[int, Status] = field(default_factory=dict)

    def note(self, file: File, was: Status | None = None) -> None:
        self.files[file.id] = file
        self.were.setdefault(file.id, was or file.status)

    def note_returning(self, others: Sequence[File]) -> None:
        for other in others:
            if other.status != Status.SUPERSEDED:
                self.note(other, Status.SUPERSEDED)

    @property
    def feeds(self) -> set[str]:
        return {file.feed for file in self.files.values() if file.feed}


def preview(dock: Dock, file_ids: Sequence[int], action: Action, remember: bool = False) -> Decided:
    """What `decide` would do. Nothing is written."""
    with dock.manifest.rehearsal() as session:
        _, changes, trials = _apply(session, dock, file_ids, action, "", remember)
    return Decided(None, rehearse(dock, changes.files.values(), changes.were), trials)


def decide(dock: Dock, file_ids: Sequence[int], action: Action, actor: str, remember: bool = False) -> Decided:
    """All or nothing. With `remember`, later files like these are decided the same way, as are any that wait."""
    feeds = _feeds_of(dock, action.files(file_ids))
    with feeds_held_still(dock, feeds), dock.manifest.write() as session:
        decision, changes, trials = _apply(session, dock, file_ids, action, actor, remember)
    faults = process(dock, feeds | changes.feeds, wait=PATIENCE).faults
    return Decided(decision.id, effects_now(dock, changes.were), trials, faults)


def undo(dock: Dock, decision_id: int, actor: str) -> Decided:
    with dock.manifest.read() as session:
        ids = [before["id"] for before in _undoable(session, decision_id).before]
    feeds, changes = _feeds_of(dock, ids), _Changes()
    with feeds_held_still(dock, feeds), dock.manifest.write() as session:
        decision = _undoable(session, decision_id)
        decision.undone_at = dock.now()
        for rule_id in decision.rules:
            session.get_one(Rule, rule_id).removed_at = dock.now()
        for before in reversed(decision.before):
            file = file_by_id(session, before["id"])
            changes.note(file)
            changes.note_returning(_put_back(session, dock, file, before))
            message = f"Undid decision {decision.id} ({decision.summary})."
            record(session, dock.now(), actor, "undone", message, file.feed, file.id, undoes=decision.id)
    faults = process(dock, feeds | changes.feeds, wait=PATIENCE).faults
    return Decided(None, effects_now(dock, changes.were), faults=faults)


def _apply(
    session: Session, dock: Dock, file_ids: Sequence[int], action: Action, actor: str, remember: bool
) -> tuple[Decision, _Changes, list[RuleTrial]]:
    settings, now, changes = dock.settings, dock.now(), _Changes()
    files = [file_by_id(session, one) for one in dict.fromkeys(action.files(file_ids))]
    if not files:
        raise UsageError("Choose at least one file.")
    decision = Decision(summary=storable(str(action)), made_by=actor, made_at=now)
    session.add(decision)
    trials = _make_rules(session, dock, decision, files, action) if remember else []
    swept = [file_by_id(session, one) for one in sorted({one for trial in trials for one in trial.waiting})]
    decision.before = [file.model_dump(mode="json", include=_UNDONE) for file in (*files, *swept)]
    rules = active_rules(session)
    for file in (*files, *swept):
        changes.note(file)
        decided = decisions_of(file.decisions)
        if file in files:
            made = action.decisions(settings, file, _current_ids(session, file))
            # The person has spoken for this file, so the rules made of that have nothing to add.
            decided = decided.model_copy(update={"dismissed": None, "rules": decided.rules | {*decision.rules}})
            decided = decided.then(made)
        placement = place(settings, label_of(session, file), rules, decided)
        if file.pruned_at and placement.status != Status.DISMISSED:
            raise UsageError(f"File {file.id} has been pruned, so it cannot be loaded.")
        others = restart(session, settings, file, placement)
        if pruned := [one.id for one in others if one.pruned_at and one.status == Status.LOADED]:
            raise UsageError(f"The version before, file {pruned[0]}, has been pruned and cannot come back.")
        changes.note_returning(others)
        session.flush()
        record(session, now, actor, action.verb, f"{action}.", file.feed, file.id, decision=decision.id)
    return decision, changes, trials


def _make_rules(session: Session, dock: Dock, decision: Decision, files: list[File], action: Action) -> list[RuleTrial]:
    made = (
        rule_from(session, dock, file, action, action.decisions(dock.settings, file, ()), decision.made_by)
        for file in files
    )
    rules = list({rule.description: rule for rule in made}.values())
    trials = [try_rule(session, rule, files) for rule in rules]
    session.add_all(rules)
    session.flush()
    decision.rules = [rule.id for rule in rules]
    for rule in rules:
        record(session, rule.made_at, rule.made_by, "rule_made", rule.description, rule.feed, decision=decision.id)
    return trials


def _current_ids(session: Session, file: File) -> list[int]:
    same_date = session.exec(select(File).filter_by(feed=file.feed or "", business_date=file.business_date))
    return [one.id for one in same_date if one.status == Status.LOADED and base_part(one.part) == base_part(file.part)]


def _feeds_of(dock: Dock, file_ids: Sequence[int]) -> set[str]:
    with dock.manifest.read() as session:
        return {feed for one in file_ids if (feed := file_by_id(session, one).feed)}


def _undoable(session: Session, decision_id: int) -> Decision:
    decision = session.get(Decision, decision_id)
    if decision is None or decision.undone_at:
        raise UsageError(f"Decision {decision_id} {'has already been undone' if decision else 'does not exist'}.")
    ids = {before["id"] for before in decision.before}
    for later in session.exec(select(Decision).where(Decision.id > decision_id, col(Decision.undone_at).is_(None))):
        if ids & {before["id"] for before in later.before}:
            raise UsageError(f"Decision {later.id} ({later.summary}) came after it. Undo that one first.")
    return decision


def _put_back(session: Session, dock: Dock, file: File, before: dict[str, Any]) -> list[File]:
    file.decisions = before["decisions"]
    if before["status"] not in (*IN_REVIEW, Status.IGNORED, Status.DISMISSED):
        return restart(session, dock.settings, file, placement_of(session, dock.settings, file, active_rules(session)))
    others = withdraw(session, file)
    typed = {
        "status": Status(before["status"]),
        "reason": before["reason"] and Reason(before["reason"]),
        "business_date": before["business_date"] and date.fromisoformat(before["business_date"]),
    }
    file.sqlmodel_update(before | typed | {"gave_way_to": None})
    return others
