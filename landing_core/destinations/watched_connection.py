"""A SQLAlchemy connection that is given up when its server goes silent."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from landing_core.base.postgres import IS_BUSY
from landing_core.base.silence import DriverThread, Watch
from landing_core.destinations.sql.database import CONNECT_SECONDS

T = TypeVar("T")

_LONGEST_SIGN_IN = 60  # seconds
_OUT_OF_REACH = re.compile(r"(?i)timed? ?out|unreachable|no route|connection refused|can't connect|lost connection")


class _Sessions(NamedTuple):
    """How a server lists its sessions."""

    own: str  # gives this one's number
    is_working: str
    limit: str  # has the server end one that is given up, which would keep its locks


_MYSQL = _Sessions(
    "SELECT id FROM information_schema.processlist WHERE id = CONNECTION_ID()",
    "SELECT 1 FROM information_schema.processlist WHERE id = {} AND (command <> 'Sleep' OR time < 2)",
    "SET wait_timeout = 60",
)
_SESSIONS = {
    "postgresql": _Sessions(
        "SELECT pid FROM pg_stat_activity WHERE pid = pg_backend_pid()",
        f"SELECT 1 FROM pg_stat_activity WHERE pid = {{}} AND {IS_BUSY}",
        "SET LOCAL idle_in_transaction_session_timeout = '60s'",
    ),
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
}


class WatchedConnection(Watch):
    """Where the server does not list its sessions, it counts as working while it answers a second connection."""

    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self._thread = engine, DriverThread()
        self._sessions = _SESSIONS.get(engine.dialect.name)
        self._session: int | None = None
        self._connection: sa.Connection | None = None
        self._began = time.monotonic()
        try:
            self._thread.call(self._connect, self)
        except BaseException:
            self.close()
            raise

    def call(self, work: Callable[[sa.Connection], T]) -> T:
        def in_a_known_session() -> T:
            assert self._connection
            if not self._connection.in_transaction():  # a pooler may give each transaction another session
                self._note_session(self._connection)
            return work(self._connection)

        return self._thread.call(in_a_known_session, self)

    def close(self) -> None:
        self._thread.finish(self._disconnect, CONNECT_SECONDS)

    def _connect(self) -> None:
        self._connection = connection = self._engine.connect()
        with suppress(DBAPIError):  # a server may only resemble the one that its dialect is for
            self._note_session(connection)
        if self._session is None:
            self._sessions = None
        connection.rollback()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()

    def _note_session(self, connection: sa.Connection) -> None:
        if self._sessions:
            connection.exec_driver_sql(self._sessions.limit)
            self._session = connection.exec_driver_sql(self._sessions.own).scalar()

    def _is_working(self, seconds: float) -> bool:
        if not self._connection and time.monotonic() - self._began > _LONGEST_SIGN_IN:
            return False
        answer = DriverThread().finish(self._ask, seconds)
        return answer.done() and answer.result()

    def _ask(self) -> bool:
        try:
            with self._engine.connect() as probe:
                if self._sessions and self._session is not None:
                    return bool(probe.exec_driver_sql(self._sessions.is_working.format(int(self._session))).first())
                return bool(probe.execute(sa.select(sa.literal_column("1"))).first())
        except SQLAlchemyError as error:  # a refusal, as of too many connections, is an answer too
            return not _OUT_OF_REACH.search(str(error))
