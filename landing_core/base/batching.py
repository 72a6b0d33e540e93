"""Run like jobs in step, so that a library whose every call is dear can be called once for them all.

Each job is ordinary code that knows nothing of the others. It is paused at each `batched` step, until they have all
come to one.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

from greenlet import getcurrent, greenlet  # type: ignore[import-untyped]

K = TypeVar("K", bound=Hashable)
S = TypeVar("S")
T = TypeVar("T")


class _Step(NamedTuple):
    work: Callable[[Any, Sequence[Any]], Sequence[Any]]
    kind: Hashable
    item: object


class _Job(greenlet):  # type: ignore[misc]
    pass


def in_groups(items: Iterable[T], size: Callable[[T], int], enough: int, most: int | None = None) -> Iterator[list[T]]:
    """Gather items until their sizes come to `enough`, or there are `most` of them."""
    group: list[T] = []
    total = 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= enough or len(group) == most:
            yield group
            group, total = [], 0
    if group:
        yield group


def batched(work: Callable[[K, Sequence[S]], Sequence[T]], kind: K, item: S) -> T:
    """Give what `work` makes of an item. It takes items of one kind, and no item may affect another's result."""
    job = getcurrent()
    answer: Sequence[T] = job.parent.switch(_Step(work, kind, item)) if isinstance(job, _Job) else ()
    return (answer or work(kind, [item]))[0]


def in_step(calls: Sequence[Callable[[], T]]) -> list[T]:
    """Give the calls' results, in order. They take turns on this thread."""
    jobs = [_Job(partial(copy_context().run, call)) for call in calls]
    latest = {job: job.switch() for job in jobs}  # its step, or in the end its result
    while paused := [job for job in jobs if not job.dead]:
        groups = defaultdict(list)
        for job in paused:
            groups[latest[job].work, latest[job].kind].append(job)
        for (work, kind), group in groups.items():
            answers: list[list[object]] = [[]] * len(group)  # so each does its own, and meets only its own fault
            if len(group) > 1:
                with suppress(Exception):
                    answers = [[answer] for answer in work(kind, [latest[job].item for job in group])]
            for job, answer in zip(group, answers, strict=True):
                latest[job] = job.switch(answer)
    return [latest[job] for job in jobs]
