"""Tell a PostgreSQL server that has gone silent from one that is working on a long statement."""

import re
import secrets
import time
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar

from landing_core.base.silence import Silence, Watch

if TYPE_CHECKING:
    import psycopg

T = TypeVar("T")

# A session that waits for us while we wait for it has lost its connection, or is being sent rows slowly.
IS_BUSY = """CASE
    WHEN state <> 'active' THEN state_change > now() - interval '2 seconds'
    ELSE wait_event_type IS DISTINCT FROM 'Client' OR query_start > now() - interval '60 seconds' END"""
_IS_WORKING = f"SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND {IS_BUSY}"


class SilenceWatch(Watch):
    """Watches one connection, which it finds on the server by the name that `settings` gives it."""

    def __init__(self, conninfo: str, application: str = "feeddock") -> None:
        self._conninfo = conninfo
        self._name = f"{re.sub('[^A-Za-z0-9_.:/ -]', '', application)[:50]} {secrets.token_hex(6)}"

    @property
    def settings(self) -> str:
        """SQL for the start of each transaction. It also keeps a frozen process from holding its locks."""
        return f"SET LOCAL application_name = '{self._name}'; SET LOCAL idle_in_transaction_session_timeout = '60s'"

    def _is_working(self, seconds: float) -> bool:
        import psycopg

        def check_deadline() -> None:
            if time.monotonic() > deadline:
                raise Silence

        deadline = time.monotonic() + seconds
        try:
            probe = connect(self._conninfo, lambda: check_deadline, autocommit=True, connect_timeout=int(seconds))
        except psycopg.OperationalError as error:
            return "too many" in str(error) or "connection slots" in str(error)
        try:
            return probe.execute(_IS_WORKING, [self._name]).fetchone() is not None
        except psycopg.Error:  # an answer of any kind, as from a server that has no such view
            return not probe.closed
        finally:
            probe.close()


def connect(conninfo: str, started: Callable[[], Callable[[], None]], **options: Any) -> "psycopg.Connection[Any]":
    """Connect with psycopg, which has no time-out for answers. Each wait calls what `started` gives, now and then."""
    import psycopg

    class WatchedConnection(psycopg.Connection[Any]):
        def wait(self, gen: Any, *args: Any, **named: Any) -> Any:
            try:
                return super().wait(_watched(gen, started()), *args, **named)
            except Silence as silence:
                self.pgconn.finish()
                raise psycopg.OperationalError(str(silence)) from None

    return WatchedConnection.connect(conninfo, **options)


def _watched(steps: Generator[Any, Any, T], check: Callable[[], None]) -> Generator[Any, Any, T]:
    """Pass on psycopg's waits for its socket, calling `check` whenever one ends with nothing to read."""
    try:
        wanted = next(steps)
        while True:
            if not (ready := (yield wanted)):
                check()
            wanted = steps.send(ready)
    except StopIteration as end:
        result: T = end.value
        return result
