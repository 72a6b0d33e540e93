"""Tell a server that has gone silent from one that is working on a long statement, whatever its driver."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

QUIET_SECONDS = 10.0  # without an answer, after which a second connection asks what the first is doing

_LONGEST_STATEMENT = 3600  # seconds. A server process that is stopped in mid-statement still looks busy.


class Silence(Exception):
    """The server has stopped answering."""


class Watch(ABC):
    """Watches one connection."""

    def started(self) -> Callable[[], None]:
        """Give a function to call now and then while an answer is awaited. It raises once none will come."""
        began = last_sign = time.monotonic()
        doubts = 0

        def check() -> None:
            nonlocal last_sign, doubts
            now = time.monotonic()
            if doubts:  # the answer has had one more chance to arrive since
                raise Silence(f"timed out, with no answer for {now - began:.0f} seconds")
            if now - last_sign > QUIET_SECONDS:
                doubts += now - began > _LONGEST_STATEMENT or not self._is_working(QUIET_SECONDS)
                last_sign = time.monotonic()

        return check

    @abstractmethod
    def _is_working(self, seconds: float) -> bool:
        """Ask on a second connection, for no longer than that."""


class DriverThread:
    """Makes a driver's calls in turn on a thread of their own, so that one that is never answered can be abandoned."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._last: Future[Any] | None = None
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _submit(self, work: Callable[[], T]) -> Future[T]:
        answer: Future[T] = Future()
        self._last = answer
        self._calls.put((work, answer))
        return answer

    def call(self, work: Callable[[], T], watch: Watch) -> T:
        answer, check = self._submit(work), watch.started()
        while not wait([answer], timeout=1).done:
            check()
        return answer.result()

    def finish(self, last: Callable[[], T], seconds: float) -> Future[T]:
        """Make one last call, and wait so long for it, unless it stands behind one that was abandoned."""
        is_stuck = self._last and not self._last.done()
        answer = self._submit(last)
        self._calls.put(None)
        self._thread.join(0 if is_stuck else seconds)
        return answer

    def _serve(self) -> None:
        for work, answer in iter(self._calls.get, None):
            try:
                answer.set_result(work())
            except BaseException as error:
                answer.set_exception(error)
