"""Learn from a feed's files whether its 03/04/2026 is in April or in March."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from heapq import nsmallest
from typing import NamedTuple

from landing_core.base.slots import base_part
from landing_core.manifest.files import File
from landing_core.routing.envelope import BY_HAND
from landing_core.routing.names import Name
from landing_core.tables.table import ON_THE_DAY

ASSUMED = "assumed_date_order"  # of a file's account
_AGREEING = 3  # files: one that was saved on another computer is no change of habit


class Habit(NamedTuple):
    order: str | None = None
    is_on_the_day: bool = False  # its rows are all dated within days of the business date


class _Proof(NamedTuple):
    day: date
    habit: Habit
    is_an_answer: bool  # by a person, and so perhaps meant for that file alone


class DateOrders:
    """How each series of a feed's files writes its dates. One carrier's habit says nothing of another's."""

    def __init__(self, proofs: Iterable[File] = ()) -> None:
        self._known: dict[tuple[str, ...], dict[object, list[_Proof]]] = defaultdict(dict)
        for file in proofs:
            self.learn(file)

    def learn(self, file: File) -> None:
        """Note the order that a file's own values proved or a person gave, if any."""
        if file.date_order:
            words, origin = _series(file)
            day, ends = _day_of(file), (date.fromisoformat(end) for span in file.spans.values() for end in span)
            habit = Habit(file.date_order, all(abs(end - day).days <= ON_THE_DAY for end in ends))
            proof = _Proof(day, habit, "date_order" in file.decisions)
            insort(self._known[words].setdefault(origin, []), proof, key=lambda one: one.day)

    def of(self, file: File) -> Habit:
        """Give the habit on which the nearest files of its series agree. A file that was read by one keeps it."""
        if ASSUMED in file.account or not self._known:
            return Habit(file.account.get(ASSUMED))
        words, origin = _series(file)
        known = self._known.get(words, {}).copy()  # another thread may be learning
        day = _day_of(file)
        near: list[_Proof] = []
        for proofs in (proofs for other, proofs in known.items() if origin == other or None in (origin, other)):
            at = bisect(proofs, day, key=lambda one: one.day)
            around = proofs[max(at - _AGREEING, 0) : at + _AGREEING]
            near += nsmallest(_AGREEING, reversed(around), key=lambda one: abs(one.day - day))
        are_few_answers = len(near) < _AGREEING and all(one.is_an_answer for one in near)
        if are_few_answers or len({one.habit.order for one in near}) > 1:
            return Habit()
        return Habit(near[0].habit.order, all(one.habit.is_on_the_day for one in near))


def _day_of(file: File) -> date:
    return file.business_date or file.arrived_at.date()


def _series(file: File) -> tuple[tuple[str, ...], object]:
    """Give the words of a file's name and part, and where it came from: unknown, if it was added by hand."""
    near = file.arrived_at.date()
    words = (*Name.of_file(file.filename, near).words, *Name.of(base_part(file.part), near).words)
    if file.sender:
        return words, file.sender.rpartition("@")[2]
    return words, None if file.source == BY_HAND else (file.source, Name.of("/".join(file.path), near).words)
