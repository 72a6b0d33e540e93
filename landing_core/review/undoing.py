"""Put files back as they were before a decision."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date

from sqlmodel import Session, col, select

from landing_core.base.errors import UsageError
from landing_core.base.outcomes import PENDING, SETTLED, Status
from landing_core.base.slots import base_part
from landing_core.decisions import decisions_of
from landing_core.dock import Dock
from landing_core.landing.rerouting import placement_of
from landing_core.lifecycle import Cause, State, Transitions, state_of
from landing_core.manifest.files import File
from landing_core.manifest.rules import Decision, Rule, active_rules
from landing_core.queries.files import by_id, file_by_id
from landing_core.review.restarting import check_kept, restart, withdrawing


def remember_state(session: Session, decision: Decision, files: Sequence[File]) -> None:
    dates = {(file.feed, file.business_date) for file in files if file.status in SETTLED}
    chosen = {file.id for file in files}
    around = [one for feed, day in dates for one in _settled_on(session, feed, day) if one.id not in chosen]
    decision.before = [state_of(file) for file in files]
    decision.around = [state_of(file) for file in around]


def take_back(session: Session, dock: Dock, decision_id: int, actor: str, only: Collection[int] = ()) -> Transitions:
    """Undo a decision for `only` those files, or for all. Its rules end with the last of them."""
    decision, transitions = _standing(session, decision_id), Transitions()
    whole, chosen = [*decision.before, *decision.around], _undoable(session, decision, only)
    if len(chosen) < len(decision.before):
        decision.before = [state for state in decision.before if state not in chosen]
    else:
        decision.undone_at = dock.now()
        for rule in (session.get_one(Rule, rule_id) for rule_id in decision.rules):
            rule.removed_at = rule.removed_at or dock.now()
    cause = Cause("undone", f"Undid decision {decision.id} ({decision.summary}).", actor, {"undoes": decision.id})
    files = [(file_by_id(session, before["id"]), before) for before in reversed(chosen)]
    heirs = {one.id: one for file, before in files for one in _heirs(session, file, before)}
    for file, before in files:
        heirs.pop(file.id, None)
        if before["status"] in (*SETTLED, *PENDING):
            before = before | {"status": Status.LANDED, "version": None}
        elif decision.rules and not decision.undone_at:  # or the next replay would decide it again
            before = before | {"decisions": decisions_of(before["decisions"]).beyond(decision.rules).stored()}
        with withdrawing(session, transitions, file, frees_duplicates=True):
            transitions.restore(file, before, cause)
    for heir in heirs.values():
        decided = decisions_of(heir.decisions).unplaced().beyond(decision.rules)
        for rule_id in decision.rules:
            decided = decided.without(decisions_of(session.get_one(Rule, rule_id).decisions))
        why = Cause("requeued", f"It is checked again, since its place rested on decision {decision.id}.", actor)
        restart(session, transitions, heir, placement_of(session, dock.settings, heir, (), decided), why)
    for place in {(state["feed"], state["business_date"]) for state in chosen if state["status"] in SETTLED}:
        settled = (state for state in whole if state["status"] in SETTLED)
        _restore_date(session, [one for one in settled if (one["feed"], one["business_date"]) == place], transitions)
    for file, _ in files:
        if file.status == Status.LANDED:  # its date has changed since, so it is ruled on afresh
            restart(session, transitions, file, placement_of(session, dock.settings, file, ()))
    transitions.save(session, dock.now())
    return transitions


def _heirs(session: Session, file: File, before: State) -> Iterator[File]:
    """Give the later versions of a file, if the decision is what let it replace another file or stand beside one."""
    if file.status != Status.SUPERSEDED or file.version is None:
        return
    place = Status.LOADED, file.feed, str(file.business_date), base_part(file.part)
    was_there = (before["status"], before["feed"], before["business_date"], base_part(before["part"])) == place
    same_date = {one.id: one for one in _settled_on(session, file.feed, file.business_date)}
    has_replaced = any(one.gave_way_to == file.id and one.version for one in same_date.values())
    if not was_there and (has_replaced or decisions_of(file.decisions).stands_beside or "answered" in file.decisions):
        while file.status == Status.SUPERSEDED and (heir := same_date.pop(file.gave_way_to or 0, None)):
            yield (file := heir)


def _restore_date(session: Session, states: Sequence[State], transitions: Transitions) -> None:
    """Put a date back exactly as it was, if no other version has come and none has been decided otherwise."""
    feed, day = states[0]["feed"], date.fromisoformat(states[0]["business_date"])
    files = [file_by_id(session, state["id"]) for state in states]
    ids = {file.id for file in files}
    has_newcomer = any(one.id not in ids and one.status != Status.DUPLICATE for one in _settled_on(session, feed, day))
    if has_newcomer or any(
        (file.feed, file.business_date, file.decisions) != (feed, day, state["decisions"])
        or file.status not in (*SETTLED, *PENDING)
        for file, state in zip(files, states, strict=True)
    ):
        return
    for file, state in zip(files, states, strict=True):
        if state_of(file) != state:
            if state["status"] == Status.LOADED != file.status:
                check_kept(file)
            transitions.restore(file, state)


def _settled_on(session: Session, feed: str | None, day: date | None) -> list[File]:
    return [one for one in session.exec(select(File).filter_by(feed=feed, business_date=day)) if one.status in SETTLED]


def describe(dock: Dock, decision_id: int) -> tuple[Decision, list[Rule]]:
    """Give a decision that can be undone, with those of its rules that still hold."""
    with dock.manifest.read() as session:
        decision = _standing(session, decision_id)
        return decision, [rule for rule in active_rules(session) if rule.id in decision.rules]


def _standing(session: Session, decision_id: int) -> Decision:
    decision = by_id(session, Decision, decision_id)
    if decision is None or decision.undone_at:
        raise UsageError(f"Decision {decision_id} {'has already been undone' if decision else 'does not exist'}.")
    return decision


def _undoable(session: Session, decision: Decision, only: Collection[int]) -> list[State]:
    chosen = [state for state in decision.before if not only or state["id"] in only]
    ids = {state["id"] for state in chosen}
    for stranger in set(only) - ids:
        raise UsageError(f"Decision {decision.id} does not stand for file {stranger}.")
    for later in session.exec(select(Decision).where(Decision.id > decision.id, col(Decision.undone_at).is_(None))):
        if ids & {before["id"] for before in later.before}:
            raise UsageError(f"Decision {later.id} ({later.summary}) came after it. Undo that one first.")
    return chosen
