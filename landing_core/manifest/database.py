"""Connections to the manifest."""

import json
import re
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, text
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.pool import ConnectionPoolEntry
from sqlmodel import Session

from landing_core.base.errors import Unavailable, UsageError, needs_extra
from landing_core.base.postgres import SilenceWatch, connect
from landing_core.base.wording import first_line
from landing_core.manifest import schema
from landing_core.manifest.columns import Record
from landing_core.manifest.files import Identity
from landing_core.settings.address import Address
from landing_core.settings.base import path_from

T = TypeVar("T")

_BUSY_SECONDS = 120
_SCHEMA_LOCK = 0xFEEDD0C


class Manifest:
    def __init__(self, location: str | Path, folder: Path = Path()) -> None:
        self.engine = _engine(location, folder)
        self._writer = self.engine.execution_options(writing=True)
        with self.read() as session:
            is_current = schema.revision(session.connection()) == schema.HEAD
        if not is_current:
            self._upgrade()

    @property
    def is_sqlite(self) -> bool:
        return self.engine.dialect.name == "sqlite"

    @cached_property
    def identity(self) -> str:
        """What tells this manifest from any other in a destination's receipts. A copy or backup of it has the same."""
        with self.read() as session:
            known = session.get(Identity, 1)
        if known:
            return known.token
        with self.write() as session:
            insert_missing(session, Identity, [{"id": 1, "token": secrets.token_hex(8)}])
            return session.get_one(Identity, 1).token

    def read(self) -> AbstractContextManager[Session]:
        """Keep it short, and never write inside it: on SQLite a reader can hold up a writer."""
        return self._session(self.engine)

    def write(self) -> AbstractContextManager[Session]:
        """One transaction, committed at the end. Do nothing slow inside it: SQLite has one writer at a time."""
        return self._session(self._writer)

    @contextmanager
    def rehearsal(self) -> Iterator[Session]:
        """A transaction that is rolled back. The objects that it changed keep their changes."""
        with self.write() as session:
            yield session
            session.flush()
            session.expunge_all()
            session.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For a long read of one moment. SQLite's is of a copy, so that writers wait only while that is made."""
        if not self.is_sqlite:
            with self._faults(), self.engine.execution_options(isolation_level="REPEATABLE READ").begin() as connection:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                yield connection
            return
        with self._faults(), TemporaryDirectory(dir=Path(self.engine.url.database or "").parent) as folder:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (f"{folder}/snapshot.db",))
            with create_engine(
                URL.create("sqlite", database=f"{folder}/snapshot.db"), poolclass=NullPool
            ).connect() as copy:
                yield copy

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _session(self, engine: Engine) -> Iterator[Session]:
        with self._faults(), Session(engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DBAPIError as error:
            url = self.engine.url
            place = url.database if self.is_sqlite else url.set(drivername="postgresql", query={})
            raise Unavailable(f"The manifest at {place} failed: {first_line(error.orig or error)}") from error

    def _upgrade(self) -> None:
        with self._faults(), self._writer.connect() as connection:
            if self.is_sqlite:  # or a table that Alembic rebuilds would take its children's rows with it
                connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
            with connection.begin():
                if not self.is_sqlite:
                    connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _SCHEMA_LOCK})
                schema.bring_up_to_date(connection)
        self.engine.dispose()


def in_chunks(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """For `IN (...)`, whose length databases limit."""
    return (items[start : start + size] for start in range(0, len(items), size))


def insert_missing(session: Session, table: type[Record], rows: Sequence[dict[str, Any]]) -> None:
    """Add the rows whose keys are not taken, even if another process is adding them too."""
    if rows:
        dialect = import_module(f"sqlalchemy.dialects.{session.get_bind().dialect.name}")
        session.connection().execute(dialect.insert(table).on_conflict_do_nothing(), rows)


def _engine(location: str | Path, folder: Path) -> Engine:
    if isinstance(location, Path):
        return _sqlite(location)
    if path := re.match(r"sqlite:///([^?]+)", location):
        return _sqlite(path_from(folder, path[1]))
    if not re.match(r"postgres(ql)?(\+\w+)?://", location):
        raise UsageError("manifest must be a postgresql:// or sqlite:/// URL.")
    try:  # SQLAlchemy would take part of a password with @ or / in it for the host, which messages then show
        at = Address.of(location)
    except ValueError as error:
        raise UsageError(f"manifest {error}") from None
    with needs_extra("postgres"):
        return _postgres(at)


def _postgres(at: Address) -> Engine:
    """Keep no state in the session, neither settings nor prepared statements, so that a pooler may stand between."""
    from psycopg.conninfo import make_conninfo

    named = at.user or None, at.password or None, at.host or None, at.port, at.database or None
    url = URL.create("postgresql+psycopg", *named, {"connect_timeout": "10", **at.options})
    engine = create_engine(url, pool_pre_ping=True, hide_parameters=True, json_serializer=_json)

    @event.listens_for(engine, "do_connect")
    def connect_watched(dialect: Any, entry: ConnectionPoolEntry, args: Any, options: dict[str, Any]) -> Any:
        conninfo = make_conninfo(**{name: value for name, value in options.items() if name != "context"})
        entry.info["watch"] = watch = SilenceWatch(conninfo, at.options.get("application_name", "feeddock"))
        return connect(conninfo, watch.started, context=options.get("context"), prepare_threshold=None)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql(connection.info["watch"].settings)

    return engine


def _sqlite(path: Path) -> Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
        hide_parameters=True,
        max_overflow=-1,
        json_serializer=_json,
        json_deserializer=_document,
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        make_durable(connection)
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that starts as a reader cannot wait for the write lock; it can only fail.
        if connection.get_execution_options().get("writing"):
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    return engine


def _json(value: object) -> str:
    """Write a document. A new file has ten, nearly all empty, and the encoder is slow to start."""
    return "{}" if value == {} else "[]" if value == [] else json.dumps(value)


def _document(text: str) -> object:
    return {} if text == "{}" else [] if text == "[]" else json.loads(text)


def make_durable(connection: sqlite3.Connection) -> None:
    version = sqlite3.sqlite_version_info
    has_wal_reset_fix = version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)
    connection.execute(f"PRAGMA journal_mode = {'WAL' if has_wal_reset_fix else 'TRUNCATE'}")
    connection.execute("PRAGMA synchronous = FULL")
