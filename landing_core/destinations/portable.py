"""Any database that has a SQLAlchemy dialect, such as SQL Server, Snowflake, CockroachDB and SingleStore.

It asks only for transactions, window functions and SQLAlchemy's reflection. Rows go in by batched INSERTs.
"""

import re
import secrets
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from math import ceil
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import mssql, mysql
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, NoSuchModuleError, SQLAlchemyError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateIndex, CreateSchema, CreateTable, DropIndex, DropTable, ExecutableDDLElement
from sqlalchemy.sql.compiler import DDLCompiler
from sqlalchemy.types import TypeEngine

from landing_core.base.errors import Unavailable, UsageError
from landing_core.base.silence import Silence
from landing_core.base.wording import first_line
from landing_core.destinations.base import Load, RowsRefused, TableLocked
from landing_core.destinations.schema import TIMESTAMP, Schema, TableName
from landing_core.destinations.sql.database import CONNECT_SECONDS, Condition, Database, Query, Statement
from landing_core.destinations.sql.destination import SqlDestination
from landing_core.destinations.watched_connection import WatchedConnection
from landing_core.settings.address import Address
from landing_core.settings.feed import Feed

T = TypeVar("T")

_KEY_CHARACTERS = 255
_ROWS_AT_ONCE = 5000
_INDEXING_ANY_TEXT = ("postgresql", "cockroachdb")
_INDEXED = (*_INDEXING_ANY_TEXT, "mssql", "mysql", "mariadb", "oracle", "firebird")  # the rest are columnar
_LIKE_MYSQL = ("mysql", "mariadb", "singlestoredb")
# Under these databases' usual collations, "a", "A" and "á" would be one key.
_EXACT_COLLATIONS = {
    "mssql": "Latin1_General_100_BIN2",
    "mysql": "utf8mb4_0900_bin",
    "mariadb": "utf8mb4_nopad_bin",
    "singlestoredb": "utf8mb4_bin",
}
_RETYPE = {"mssql": "ALTER COLUMN {} {}", **dict.fromkeys((*_LIKE_MYSQL, "oracle"), "MODIFY {} {}")}
_LOCK_WAIT = {
    "mssql": "SET LOCK_TIMEOUT {}000",
    "snowflake": "ALTER SESSION SET LOCK_TIMEOUT = {}",
    **dict.fromkeys(("postgresql", "cockroachdb"), "SET LOCAL lock_timeout = '{}s'"),
    **dict.fromkeys(("mysql", "mariadb"), "SET lock_wait_timeout = {0}, innodb_lock_wait_timeout = {0}"),
}
_LOCKED = re.compile(r"\block\b.*time ?out|deadlock|has locked table|re(start|try) transaction|concurrent DDL", re.I)
_REFLECTED: Sequence[tuple[type[TypeEngine[Any]] | tuple[type[TypeEngine[Any]], ...], pl.DataType]] = (
    ((sa.Boolean, mysql.TINYINT), pl.Boolean()),
    (sa.Integer, pl.Int64()),
    (sa.Float, pl.Float64()),
    (sa.DateTime, TIMESTAMP),
    (sa.Date, pl.Date()),
    (sa.String, pl.String()),
)


class PortableDestination(SqlDestination):
    def __init__(self, url: str, folder: Path) -> None:
        super().__init__(Portable(url))

    def load(self, feed: Feed, loads: Sequence[Load]) -> None:
        """Try again after a clash with another process, which some databases end at once and not by waiting."""
        give_up = time.monotonic() + self.lock_wait
        while time.monotonic() < give_up:
            with suppress(TableLocked):
                return super().load(feed, loads)
            time.sleep(0.1)
        raise TableLocked(f"The destination at {self.database.place} is locked: somebody else has the table")

    def _prepare_ledger(self) -> None:
        """Have the database pass `doctor`'s check before its first load, since nobody may have tried its kind."""
        if self.database.prefix == Database.prefix:
            self.check()
        super()._prepare_ledger()


def _limit_the_wait(_dialect: object, _record: object, _args: object, options: dict[str, Any]) -> None:
    options.setdefault("connect_timeout", CONNECT_SECONDS)


class Portable(Database):
    errors = (SQLAlchemyError, Silence, NotImplementedError)  # the last from a dialect, as one that has no schemas
    has_transactional_ddl = False

    def __init__(self, url: str) -> None:
        driver = url.partition("://")[0].lower().removeprefix("sqlalchemy+")
        try:
            at = Address.of(url)
        except ValueError as error:
            raise UsageError(f"destination {error}") from None
        super().__init__(str(at), at.password)
        named = at.user or None, at.password or None, at.host or None, at.port, at.database or None
        try:
            self._engine = sa.create_engine(
                sa.URL.create(driver, *named, at.options), poolclass=sa.NullPool, hide_parameters=True
            )
        except (ImportError, NoSuchModuleError) as error:
            raise UsageError(f"A {driver}:// destination needs its driver installed: {first_line(error)}.") from None
        except SQLAlchemyError as error:
            raise UsageError(*self.fault(error).args) from None
        self.dialect = self._engine.dialect
        if self.dialect.driver.startswith("psycopg"):  # which would wait minutes for a silent server
            sa.event.listen(self._engine, "do_connect", _limit_the_wait)
        self.needs_indexes = self._kind in _INDEXED

    @property
    def _kind(self) -> str:
        return "mariadb" if getattr(self.dialect, "is_mariadb", False) else self.dialect.name.partition(".")[0]

    def _connect(self) -> None:
        self._connection = WatchedConnection(self._engine)
        self.default_schema = self.dialect.default_schema_name or ""
        self._lock_rows: set[str] = set()

    def _disconnect(self) -> None:
        self._connection.close()

    def _begin(self, writing: bool) -> None:
        self._locks: list[str] = []
        if statement := _LOCK_WAIT.get(self._kind):
            self.run(statement.format(ceil(self.lock_wait)))
        else:
            self.query(sa.select(sa.literal_column("1")))  # which shows whether the connection still works

    def _commit(self) -> None:
        self._connection.call(sa.Connection.commit)

    def prepare_for_ddl(self) -> None:
        self._commit()

    def _complaint(self, error: BaseException) -> str:
        if isinstance(error, NotImplementedError):
            return "its SQLAlchemy dialect lacks something that this needs, such as schemas"
        return " ".join(str(getattr(error, "orig", None) or first_line(error)).split())[:500]

    def _kind_of(self, error: BaseException) -> type[Unavailable]:
        if isinstance(error, IntegrityError | DataError):
            return RowsRefused
        return TableLocked if _LOCKED.search(self._complaint(error)) else Unavailable

    def lock(self, name: str) -> None:
        """Update a row of `feeddock_locks`, which is the one kind of lock that every database has."""
        table = self.table(f"{self.prefix}_locks")
        rows, key = self.clause(table, ["name"]), f"{self.prefix} {name}"
        wanted, self._locks = [key], [*self._locks, key]
        if key not in self._lock_rows:
            if not self.columns(table):
                self.create_table(table, {"name": pl.String()}, ["name"], ["name"])
                self._commit()
            if not self.query(sa.select(rows.c.name).where(rows.c.name == key)):
                self._unless_done(lambda: self.insert(table, pl.DataFrame({"name": [key]})), lambda: True)
            self._commit()
            self._lock_rows.add(key)
            wanted = self._locks
            self._begin(writing=True)
            self._locks = wanted
        for one in wanted:
            self.execute(sa.update(rows).where(rows.c.name == one).values(name=rows.c.name))

    def _unless_done(self, work: Callable[[], object], is_done: Callable[[], object]) -> None:
        """Excuse a failure to make what another process has just made."""
        try:
            work()
        except DBAPIError:
            self._connection.call(sa.Connection.rollback)
            if not is_done():
                raise

    # Rows

    def fetch(self, sql: str) -> Sequence[Sequence[Any]]:
        return self._connection.call(lambda connection: connection.exec_driver_sql(sql).all())

    def run(self, sql: str) -> None:
        self._connection.call(lambda connection: connection.exec_driver_sql(sql).close())

    def query(self, statement: Query) -> Sequence[Sequence[Any]]:
        return self._connection.call(lambda connection: connection.execute(statement).all())

    def execute(self, statement: Statement) -> None:
        self._send(statement)

    def _send(self, statement: sa.Executable, rows: Sequence[dict[str, Any]] | None = None) -> None:
        self._connection.call(lambda connection: connection.execute(statement, rows).close())

    def _inspect(self, ask: Callable[[sa.Inspector], T]) -> T:
        return self._connection.call(lambda connection: ask(sa.inspect(connection)))

    def insert(self, table: TableName, rows: pl.DataFrame) -> None:
        definition = self._definition(table, rows.schema)
        rows = rows.rename(dict(zip(rows.columns, definition.c.keys(), strict=True)))
        rows = rows.with_columns(pl.col(TIMESTAMP).dt.replace_time_zone(None))
        for piece in rows.iter_slices(_ROWS_AT_ONCE):
            self._send(definition.insert(), piece.to_dicts())

    def clause(self, table: TableName, columns: Iterable[str]) -> sa.TableClause:
        named = (sa.Column(self._identifier(name), sa.types.NullType, key=name) for name in columns)
        return sa.Table(self._identifier(table.name), sa.MetaData(), *named, schema=self._schema(table))

    def _identifier(self, name: str) -> sa.quoted_name:
        """Quote a name, which may be a word that the database keeps, yet in the case that it gives unquoted ones."""
        return sa.quoted_name(
            self.dialect.denormalize_name(name) if self.dialect.requires_name_normalize else name, True
        )

    def _selected(self, column: sa.ColumnClause[Any], dtype: pl.DataType) -> sa.ColumnElement[Any]:
        return sa.type_coerce(column, self._type(dtype)) if dtype == pl.String else column

    def value(self, value: date) -> object:
        if isinstance(value, datetime):
            return sa.literal(value.astimezone(UTC).replace(tzinfo=None), self._type(TIMESTAMP))
        return value

    def among(self, columns: Sequence[sa.ColumnElement[Any]], rows: Query) -> Condition:
        """Use EXISTS, since SQL Server compares no tuples."""
        return rows.where(*(a == b for a, b in zip(rows.selected_columns, columns, strict=True))).exists()

    # Tables

    def columns(self, table: TableName) -> dict[str, pl.DataType | None]:
        def reflected(inspector: sa.Inspector) -> dict[str, pl.DataType | None]:
            has_schema = table.schema == self.default_schema or inspector.has_schema(table.schema)
            if not (has_schema and inspector.has_table(table.name, schema)):
                return {}
            return {column["name"]: _dtype(column["type"]) for column in inspector.get_columns(table.name, schema)}

        schema = self._schema(table)
        found = self._inspect(reflected)
        if self._kind in _LIKE_MYSQL:  # whose reflection leaves a name as it was escaped
            return {name.replace("``", "`"): dtype for name, dtype in found.items()}
        return found

    def indexes(self, table: TableName) -> dict[str, list[str]]:
        found = self._inspect(lambda it: it.get_indexes(table.name, self._schema(table))) if self.needs_indexes else ()
        return {index["name"] or "": [name or "" for name in index["column_names"]] for index in found}

    def version(self) -> str:
        return f"{self._kind} {'.'.join(map(str, (self.dialect.server_version_info or ())[:2]))}".strip()

    def stored_as(self, dtype: pl.DataType) -> pl.DataType:
        return pl.Decimal(38, 0) if dtype == pl.Int64 and self._kind == "snowflake" else dtype

    def create_schema(self, schema: str) -> None:
        def exists() -> bool:
            return schema == self.default_schema or self._inspect(lambda it: it.has_schema(schema))

        if not exists():
            self._unless_done(lambda: self._send(CreateSchema(schema)), exists)

    def create_table(
        self, table: TableName, schema: Schema, keys: Collection[str] = (), primary_key: Collection[str] = ()
    ) -> None:
        statement = CreateTable(self._definition(table, schema, keys, primary_key))
        self._unless_done(lambda: self._send(statement), lambda: self.columns(table))

    def drop_table(self, table: TableName) -> None:
        self._send(DropTable(self._definition(table, {})))

    def add_column(self, table: TableName, name: str, dtype: pl.DataType, is_key: bool = False) -> None:
        self._alter(table, "ADD {} {}", name, self._type(dtype, is_key))
        if self._kind == "firebird":  # which cannot use it before
            self._commit()

    def retype(self, table: TableName, name: str, dtype: pl.DataType, is_key: bool, is_empty: bool) -> None:
        kind = self._type(dtype, is_key)
        if is_empty:  # few databases will change a column to a type of another family
            self._alter(table, "DROP {}" if self._kind == "firebird" else "DROP COLUMN {}", name, kind)
            self._alter(table, "ADD {} {}", name, kind)
        else:
            self._alter(table, _RETYPE.get(self._kind, "ALTER COLUMN {} TYPE {}"), name, kind)

    def create_index(self, table: TableName, purpose: str, columns: Schema) -> None:
        for name in self._unbounded_texts(table, columns):  # which have become keys since they were made
            values = self.clause(table, [name]).c[name]
            is_empty = not self.query(sa.select(values).where(values.is_not(None)).limit(1))
            self.retype(table, name, pl.String(), is_key=True, is_empty=is_empty)
        index = sa.Index(f"feeddock_{purpose}_{secrets.token_hex(6)}", *self._definition(table, columns).c)
        self._send(CreateIndex(index))

    def _unbounded_texts(self, table: TableName, columns: Schema) -> list[str]:
        texts = [name for name, dtype in columns.items() if dtype == pl.String and self._kind not in _INDEXING_ANY_TEXT]
        found = self._inspect(lambda it: it.get_columns(table.name, self._schema(table))) if texts else ()
        return [one["name"] for one in found if one["name"] in texts and not getattr(one["type"], "length", None)]

    def drop_index(self, table: TableName, name: str) -> None:
        self._send(DropIndex(sa.Index(name, *self._definition(table, {"_row": pl.Int64()}).c)))

    def _alter(self, table: TableName, form: str, name: str, kind: TypeEngine[Any]) -> None:
        self._send(_AlterTable(self.clause(table, [name]), form, kind))

    def _schema(self, table: TableName) -> str | None:
        """Name even the default one for Snowflake, where making a schema also moves to it."""
        return None if table.schema == self.default_schema and self._kind != "snowflake" else table.schema

    def _definition(
        self, table: TableName, schema: Schema, keys: Collection[str] = (), primary_key: Collection[str] = ()
    ) -> sa.Table:
        """Define the table. A column's key names its bound value, for which a partner's heading would not do."""
        columns = (
            sa.Column(
                self._identifier(name),
                self._type(dtype, name in keys),
                key=f"c{number}",
                primary_key=name in primary_key,
            )
            for number, (name, dtype) in enumerate(schema.items())
        )
        name = self._identifier(table.name)
        return sa.Table(name, sa.MetaData(), *columns, schema=self._schema(table), implicit_returning=False)

    def _type(self, dtype: pl.DataType, is_key: bool = False) -> TypeEngine[Any]:
        if isinstance(dtype, pl.Decimal):
            return sa.Numeric(dtype.precision, dtype.scale)
        collation, is_like_mysql = _EXACT_COLLATIONS.get(self._kind), self._kind in _LIKE_MYSQL
        text: TypeEngine[Any] = sa.UnicodeText()
        timestamp: TypeEngine[Any] = sa.DateTime() if self._kind == "snowflake" else sa.TIMESTAMP()
        if self._kind == "mssql":
            text, timestamp = mssql.NVARCHAR(collation=collation), mssql.DATETIME2(6)  # type: ignore[no-untyped-call]
        elif is_like_mysql:
            text, timestamp = mysql.LONGTEXT(collation=collation), mysql.DATETIME(fsp=6)
        types: Mapping[pl.DataType, TypeEngine[Any]] = {
            pl.String(): sa.Unicode(_KEY_CHARACTERS, collation=collation) if is_key else text,
            pl.Int64(): sa.BigInteger(),
            pl.Float64(): sa.DOUBLE_PRECISION(),
            pl.Boolean(): sa.Boolean(),
            pl.Date(): sa.Date(),
            TIMESTAMP: timestamp,
        }
        return types[dtype]


@dataclass(eq=False)
class _AlterTable(ExecutableDDLElement):
    """A change to one column, for which SQLAlchemy has no statement. `form` has places for its name and type."""

    table: sa.TableClause
    form: str
    kind: TypeEngine[Any]


@compiles(_AlterTable)
def _spell(alter: _AlterTable, compiler: DDLCompiler, **_: object) -> str:
    change = alter.form.format(compiler.preparer.quote(alter.table.c[0].name), alter.kind.compile(compiler.dialect))
    return f"ALTER TABLE {compiler.preparer.format_table(alter.table)} {change}"


def _dtype(reflected: TypeEngine[Any]) -> pl.DataType | None:
    for kinds, dtype in _REFLECTED:
        if isinstance(reflected, kinds):
            return dtype
    if type(reflected).__name__.startswith("TIMESTAMP"):  # Snowflake's are of no class that SQLAlchemy knows
        return TIMESTAMP
    if isinstance(reflected, sa.Numeric) and reflected.precision and reflected.precision <= 38:
        return pl.Decimal(reflected.precision, reflected.scale or 0)
    return None
