"""PostgreSQL, by binary COPY. ADBC encodes Arrow without Python, and the server has no text to parse."""

import hashlib
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote, urlencode

import adbc_driver_postgresql  # type: ignore[import-untyped]
import polars as pl
import sqlalchemy as sa
from adbc_driver_manager import AdbcConnection, AdbcStatement, Error

from landing_core.base.errors import Unavailable
from landing_core.base.postgres import SilenceWatch
from landing_core.base.silence import DriverThread, Silence
from landing_core.base.wording import first_line
from landing_core.destinations.base import RowsRefused, TableLocked
from landing_core.destinations.schema import TIMESTAMP, TableName
from landing_core.destinations.sql.database import CONNECT_SECONDS, Database, grouped, literal
from landing_core.destinations.sql.destination import SqlDestination
from landing_core.settings.address import Address

T = TypeVar("T")

FROZEN_SECONDS = 30  # for one batch of a COPY, which takes a fraction of a second

_CHUNK_BYTES = 256 << 10  # small enough to wait in the socket while the next is encoded
_DEFAULTS = {
    "application_name": "feeddock",
    "client_encoding": "UTF8",
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
# Bad data, a constraint, a view's check, a size; a trigger's RAISE or ASSERT, or a class of code that is its own.
_REFUSAL = re.compile(r"22|23|44|54000|P0|(?!0.|10|2[0-8BDF]|3[489BDF]|4[02]|5[3-8]|72|F0|HV|XX)..")
_LOCKED = ("55P03", "40P01")

# The server's own time-outs cannot end a session that waits for the rest of a COPY.
_END_FROZEN_HOLDER = """
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = {key}
      AND datname = current_database() AND usename = session_user AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - interval '{seconds} seconds'
"""
# Each view that uses a column, itself or through other views: its name, whether we can remake it whole, and how.
_VIEWS = """
    WITH RECURSIVE uses(oid, depth) AS (
        SELECT ev_class, 1 FROM pg_depend JOIN pg_rewrite r ON r.oid = objid AND classid = 'pg_rewrite'::regclass
        JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
        WHERE refobjid = {table} AND attname = {column}
        UNION
        SELECT ev_class, depth + 1 FROM uses JOIN pg_depend ON refobjid = uses.oid
        JOIN pg_rewrite r ON r.oid = objid AND classid = 'pg_rewrite'::regclass WHERE ev_class <> uses.oid
    )
    SELECT name,
        relkind = 'v' AND pg_has_role(relowner, 'USAGE') AND NOT relhastriggers
            AND (SELECT count(*) FROM pg_rewrite WHERE ev_class = c.oid) = 1
            AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND (attacl IS NOT NULL OR atthasdef)),
        format('CREATE VIEW %s %s AS %s ALTER VIEW %1$s OWNER TO %4$s; COMMENT ON VIEW %1$s IS %5$L; %6$s', name,
            'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid), relowner::regrole,
            obj_description(c.oid, 'pg_class'),
            (SELECT string_agg(
                format('COMMENT ON COLUMN %s.%I IS %L', name, attname, col_description(c.oid, attnum)), ';')
             FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0)),
        (SELECT string_agg(format('GRANT %s ON %s TO %s %s', privilege_type, name, {grantee},
            CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), ';')
         FROM aclexplode(relacl) WHERE grantee <> relowner)
    FROM pg_class c JOIN (SELECT oid, max(depth) AS depth FROM uses GROUP BY oid) AS used USING (oid),
        format('%s.%I', relnamespace::regnamespace, relname) AS name
    ORDER BY depth
"""
_GRANTEE = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"


def open_postgres(url: str, folder: Path) -> SqlDestination:
    return SqlDestination(PostgreSQL(Address.of(url)))


class PostgreSQL(Database):
    errors = (Error, Silence)
    types: ClassVar[Mapping[pl.DataType, str]] = {
        pl.String(): "text",
        pl.Int64(): "bigint",
        pl.Float64(): "double precision",
        pl.Boolean(): "boolean",
        pl.Date(): "date",
        TIMESTAMP: "timestamp with time zone",
    }

    def __init__(self, address: Address) -> None:
        super().__init__(str(address), address.password or address.options.get("password", ""))
        given = {"host": address.host, "port": address.port, "dbname": address.database, "user": address.user}
        options = {**_DEFAULTS, **given, "password": address.password, **address.options}
        self._url = "postgresql://?" + urlencode({k: v for k, v in options.items() if v}, quote_via=quote)
        self._application = str(options["application_name"])

    def _connect(self) -> None:
        self._link = _Link(self._url, SilenceWatch(self._url, self._application))
        try:
            self.default_schema = self.fetch("SELECT coalesce(current_schema(), 'public')")[0][0]
        except BaseException:
            self._link.close()
            raise

    def _disconnect(self) -> None:
        self._link.close()

    def _begin(self, writing: bool) -> None:
        # Set for each transaction, not for the session, so that a connection pooler may stand between.
        self.run(
            f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if writing else 'REPEATABLE READ'}; {self._link.watch.settings}; "
            f"SET LOCAL standard_conforming_strings = on; SET LOCAL lock_timeout = {self.lock_wait * 1000:.0f}"
        )

    def _complaint(self, error: BaseException) -> str:
        said = re.search(r"(?:ERROR|FATAL|Failed to connect):\s+(.+)", str(error))  # perhaps after a whole statement
        complaint = first_line(Exception(said[1]) if said else error)
        detail = re.search(r"^DETAIL:\s+(.{1,300})", str(error), re.MULTILINE)
        return f"{complaint}: {detail[1]}" if detail else complaint

    def _kind_of(self, error: BaseException) -> type[Unavailable]:
        state = getattr(error, "sqlstate", None) or ""
        return RowsRefused if _REFUSAL.match(state) else TableLocked if state in _LOCKED else Unavailable

    def lock(self, name: str) -> None:
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        give_up = time.monotonic() + self.lock_wait
        while not self.fetch(f"SELECT pg_try_advisory_xact_lock({key})")[0][0]:
            self.run(f"SELECT pg_stat_clear_snapshot(); {_END_FROZEN_HOLDER.format(key=key, seconds=FROZEN_SECONDS)}")
            if time.monotonic() > give_up:
                raise TableLocked(f"The destination at {self.place} is locked: another process is loading the table")
            time.sleep(0.05)

    def run(self, sql: str) -> None:
        def work(statement: AdbcStatement) -> None:
            statement.set_sql_query(sql)
            statement.execute_update()

        self._link.call(work)

    def fetch(self, sql: str) -> Sequence[Sequence[Any]]:
        def work(statement: AdbcStatement) -> Sequence[Sequence[Any]]:
            # Its COPY reader would report a fault only in mid-stream, through Polars.
            statement.set_options(**{"adbc.postgresql.use_copy": "false"})
            statement.set_sql_query(sql)
            return pl.DataFrame(statement.execute_query()[0]).rows()

        return self._link.call(work)

    def insert(self, table: TableName, rows: pl.DataFrame) -> None:
        rows = _without_nul(rows)
        height = max(1, int(rows.height * _CHUNK_BYTES / (rows.estimated_size() + 1)))
        chunks = pl.concat([piece.to_struct() for piece in rows.iter_slices(height)], rechunk=False)
        target = {"target_db_schema": table.schema, "target_table": table.name, "mode": "adbc.ingest.mode.append"}

        def work(statement: AdbcStatement) -> None:
            statement.set_options(**{f"adbc.ingest.{option}": value for option, value in target.items()})
            statement.bind_stream(chunks.__arrow_c_stream__())
            statement.execute_update()

        self._link.call(work)

    def columns(self, table: TableName) -> dict[str, pl.DataType | None]:
        rows = self.fetch(
            "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute "
            f"WHERE attrelid = {self._oid(table)} AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        )
        return {name: self.dtype(kind) for name, kind in rows}

    def indexes(self, table: TableName) -> dict[str, list[str]]:
        return grouped(
            self.fetch(
                "SELECT relname::text, attname::text FROM pg_index JOIN pg_class ON oid = indexrelid "
                "JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey) "
                f"WHERE indrelid = {self._oid(table)} AND indpred IS NULL ORDER BY array_position(indkey, attnum)"
            )
        )

    def retype(self, table: TableName, name: str, dtype: pl.DataType, is_key: bool, is_empty: bool) -> None:
        """Drop and remake the views that use the column, since PostgreSQL will not alter it under them."""
        change = f'Column "{name}" of "{self.label(table)}" must change its type'
        views = self.fetch(_VIEWS.format(table=self._oid(table), column=literal(name), grantee=_GRANTEE))
        for view, can_remake, *_ in reversed(views):
            if not can_remake:
                raise Unavailable(f"{change}, and feeddock cannot remake the view {view}. Drop it until that is done.")
            self.run(f"DROP VIEW {view}")
        super().retype(table, name, dtype, is_key, is_empty)
        for view, _, create, grants in views:
            try:
                self.run(create)
            except Error as error:
                raise Unavailable(f"{change}, which would break the view {view}: {self._complaint(error)}") from None
            by_default = (
                f"FROM pg_class, aclexplode(relacl) WHERE oid = {literal(view)}::regclass AND grantee <> relowner"
            )
            for (grantee,) in self.fetch(f"SELECT DISTINCT {_GRANTEE} {by_default}"):
                self.run(f"REVOKE ALL ON {view} FROM {grantee}")
            if grants:
                self.run(grants)

    def version(self) -> str:
        return " ".join(self.fetch("SELECT version()")[0][0].split()[:2])

    def prefer_indexes(self) -> None:
        # The cost that rules out a scan would also set off the compiler.
        self.run("SELECT set_config(name, 'off', true) FROM pg_settings WHERE name IN ('enable_seqscan', 'jit')")

    def _oid(self, table: TableName) -> str:
        """Look a table up. The cache of to_regclass() may miss one that was made while we waited for the lock."""
        return (
            "(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
            f"WHERE n.nspname = {literal(table.schema)} AND c.relname = {literal(table.name)})"
        )

    def _selected(self, column: sa.ColumnClause[Any], dtype: pl.DataType) -> sa.ColumnElement[Any]:
        return sa.cast(column, sa.Text) if dtype.is_decimal() else column


class _Link:
    """A connection on a thread of its own. ADBC has no time-out, so a call that is never answered is abandoned."""

    def __init__(self, url: str, watch: SilenceWatch) -> None:
        self.watch, self._url = watch, url
        self._thread, self._opened = DriverThread(), ExitStack()
        self._connection: AdbcConnection | None = None

    def call(self, work: Callable[[AdbcStatement], T]) -> T:
        def in_a_statement() -> T:
            if self._connection is None:
                server = self._opened.enter_context(adbc_driver_postgresql.connect(self._url))
                self._connection = self._opened.enter_context(AdbcConnection(server))
            with AdbcStatement(self._connection) as statement:
                return work(statement)

        return self._thread.call(in_a_statement, self.watch)

    def close(self) -> None:
        self._thread.finish(self._opened.close, CONNECT_SECONDS)


def _without_nul(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace the one character that PostgreSQL's text cannot hold."""
    texts = pl.col(pl.String).str
    if not any(column.item() for column in rows.select(texts.contains("\0", literal=True).any())):
        return rows
    return rows.with_columns(texts.replace_all("\0", "\N{REPLACEMENT CHARACTER}", literal=True))
