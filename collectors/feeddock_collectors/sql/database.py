"""Read rows from a database, in one read-only transaction and in pieces."""

import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

import polars as pl
import sqlalchemy as sa

from feeddock_collectors.sql.frames import frame_of
from feeddock_collectors.sql.settings import SqlSource
from landing_core.base import postgres
from landing_core.base.delivery import SignInRefused
from landing_core.base.errors import Unavailable, needs_extra
from landing_core.base.silence import Silence
from landing_core.base.tls import verifying_context
from landing_core.base.wording import first_line, listed, quoted
from landing_core.settings.address import Address, path_of, scheme_of

ROWS_AT_ONCE = 10_000
_CONNECT_SECONDS = 8
_REFUSALS = ("password authentication failed", "Access denied for user", "Login failed for user")


class SourceDatabase:
    def __init__(self, source: SqlSource, connection: sa.Connection) -> None:
        self._source, self._connection = source, connection
        schema, _, self._table = (source.table or "").rpartition(".")
        self._schema = schema or None

    def frames(self, since: Any = None, limit: int | None = None) -> Iterator[pl.DataFrame]:
        """Read every row, or those whose cursor is `since` or more. There is always a frame, for the columns."""
        source = self._source
        query: Any = sa.select(sa.text("*")).select_from(sa.table(self._table, schema=self._schema))
        if source.query:
            # A colon would be taken for a parameter, and a last comment would swallow what we add.
            query = sa.text(source.query.strip().rstrip(";").replace(":", r"\:") + "\n")
            if source.cursor:
                query = sa.select(sa.text("*")).select_from(query.columns().subquery("source"))
        if since is not None:
            query = query.where(sa.column(source.cursor or "") >= sa.bindparam("since", since, sa.types.NullType()))
        if limit is not None and isinstance(query, sa.Select):
            query = query.limit(limit)
        result = self._connection.execute(query, execution_options={"yield_per": ROWS_AT_ONCE})
        names = list(result.keys())
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise Unavailable(f"The query gives {listed(map(quoted, repeated))} twice. Name each column with AS.")
        yield frame_of(names, result.fetchmany(ROWS_AT_ONCE))
        yield from (frame_of(names, rows) for rows in result.partitions(ROWS_AT_ONCE))

    def key(self) -> list[str]:
        if key := self._source.key or self._primary_key():
            return list(key)
        raise Unavailable(f"{self._source.table} has no primary key. Set `key` to the columns that identify a row.")

    def _primary_key(self) -> list[str]:
        try:
            return sa.inspect(self._connection).get_pk_constraint(self._table, self._schema)["constrained_columns"]
        except sa.exc.NoSuchTableError:
            raise Unavailable(f'{place_of(self._source)} has no table "{self._source.table}". Check `table`.') from None


def place_of(source: SqlSource) -> str:
    """Name the database with no account or password."""
    url = source.url.get_secret_value()
    return f"The database {path_of(url) if scheme_of(url) == 'sqlite' else Address.of(url)}"


@contextmanager
def connected(source: SqlSource) -> Iterator[SourceDatabase]:
    """Connect. Whatever the database or its driver raises meanwhile becomes one sentence."""
    url = source.url.get_secret_value()
    address = Address.of("" if scheme_of(url) == "sqlite" else url)
    password = source.password.get_secret_value() if source.password else address.password
    try:
        engine = _engine(source, address, password)
        if engine.dialect.driver == "pymysql":
            sa.event.listen(engine, "close", _forget_unread_rows)
        with engine.connect() as connection:
            try:
                if connection.dialect.name in ("postgresql", "mysql"):
                    connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                if connection.dialect.name == "postgresql":
                    connection.exec_driver_sql("SET LOCAL DateStyle = ISO")  # the only one that psycopg reads in full
                yield SourceDatabase(source, connection)
            finally:
                connection.invalidate()  # or MySQL's driver would read what is left of the rows before it closed
    except sa.exc.SQLAlchemyError as error:
        said = _words_of(getattr(error, "orig", None) or error)
        for secret in filter(None, (password, address.options.get("password"))):
            said = said.replace(secret, "…")
        if any(words in said for words in _REFUSALS):
            raise SignInRefused(f"{place_of(source)} refused the sign-in: {said}.") from None
        advice = " If the query is merely slow, raise `timeout`." if "timed out" in said else ""
        raise Unavailable(f"{place_of(source)} could not be read: {said}.{advice}") from None


def _forget_unread_rows(connection: Any, _record: object) -> None:
    """Keep PyMySQL's cursor from reading the rest of its rows off the closed socket when it is collected."""
    if result := getattr(connection, "_result", None):
        result.unbuffered_active = False


def _words_of(error: BaseException) -> str:
    """Give a driver's message, without MySQL's number or libpq's repetition of the address."""
    words = error.args[1] if [*map(type, error.args)] == [int, str] else first_line(error)
    return " ".join(re.sub(r"^connection failed: (connection to server .*? failed: )?", "", words).split()).rstrip(".")


def _engine(source: SqlSource, address: Address, password: str) -> sa.Engine:
    url = source.url.get_secret_value()
    engine = partial(sa.create_engine, poolclass=sa.NullPool)
    match scheme_of(url):
        case "postgresql" | "postgres":
            with needs_extra("postgres"):
                return engine("postgresql+psycopg://", creator=partial(_postgres, source, address, password))
        case "mysql" | "mariadb":
            with needs_extra("mysql"):
                return engine("mysql+pymysql://", creator=partial(_mysql, source, address, password))
        case "sqlite":
            return engine("sqlite://", creator=partial(sqlite3.connect, f"{path_of(url).as_uri()}?mode=ro", uri=True))
    try:
        return engine(sa.make_url(url).set(password=password or None))
    except (sa.exc.NoSuchModuleError, ImportError) as error:
        raise Unavailable(f"Install the SQLAlchemy dialect and driver for {url.partition(':')[0]}://.") from error


def _postgres(source: SqlSource, address: Address, password: str) -> Any:
    from feeddock_collectors.sql.postgres_types import register_loaders

    def started() -> Callable[[], None]:
        def check() -> None:
            if time.monotonic() > deadline:
                raise Silence("it timed out")

        deadline = time.monotonic() + source.timeout.total_seconds()
        return check

    given = {"host": address.host, "port": address.port, "dbname": address.database, "user": address.user}
    trust = {"sslmode": "verify-full", "sslrootcert": str(source.ca_file)} if source.ca_file else {}
    usual = {"application_name": "feeddock", "client_encoding": "UTF8", "connect_timeout": _CONNECT_SECONDS}
    options = {**usual, **given, **trust, "password": password, **address.options}
    connection = postgres.connect("", started, **{name: value for name, value in options.items() if value})
    register_loaders(connection)
    return connection


def _mysql(source: SqlSource, address: Address, password: str) -> Any:
    import pymysql
    from pymysql import converters
    from pymysql.constants import FIELD_TYPE

    def unless_zero(convert: Callable[[str], Any]) -> Callable[[str], Any]:
        return lambda text: None if text.startswith("0000-00-00") else convert(text)

    def in_utc(text: str) -> datetime:
        return datetime.fromisoformat(text).replace(tzinfo=UTC)

    if address.options.keys() - {"ssl", "unix_socket", "charset"}:
        raise Unavailable("A mysql:// source takes the options ssl=true and unix_socket=PATH, and the setting ca_file.")
    is_verified = source.ca_file or address.options.get("ssl", "false").lower() != "false"
    decoders: dict[Any, Any] = {
        FIELD_TYPE.BIT: int.from_bytes,
        FIELD_TYPE.DATE: unless_zero(converters.convert_date),
        FIELD_TYPE.DATETIME: unless_zero(converters.convert_datetime),
        FIELD_TYPE.TIMESTAMP: unless_zero(in_utc),
        FIELD_TYPE.TIME: str,
    }
    return pymysql.connect(
        host=address.host or "localhost",
        port=address.port or 3306,
        user=address.user or None,
        password=password.encode(),
        database=address.database or None,
        unix_socket=address.options.get("unix_socket"),
        ssl=verifying_context(source.ca_file) if is_verified else None,
        charset="utf8mb4",
        conv={**converters.conversions, **decoders},
        init_command="SET time_zone = '+00:00'",  # in which TIMESTAMP columns are given
        connect_timeout=_CONNECT_SECONDS,
        read_timeout=source.timeout.total_seconds(),
    )
