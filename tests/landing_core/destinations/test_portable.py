"""The portable destination's trial of a database, and its statements in each vendor's dialect."""

import contextlib
import re
import sqlite3
import time
from unittest.mock import Mock

import polars as pl
import pytest
import sqlalchemy as sa

from landing_core.base.errors import Unavailable, UsageError
from landing_core.destinations import open_destination
from landing_core.destinations.portable import Portable
from landing_core.destinations.schema import TIMESTAMP, TYPE_NAMES, TableName
from landing_core.destinations.watched_connection import _SESSIONS
from tests.landing_core.destinations.warehouse import DOCUMENTS, FEED, UPSERT, VENDORS, WINDOW, day, emptying, load
from tests.servers.postgres_proxies import Relay

DIALECTS = [
    "mssql+pyodbc",
    "oracle+oracledb",
    *(["snowflake", "cockroachdb+psycopg", "singlestoredb"] if VENDORS else []),
]
EVERY_TYPE = {name: dtype for dtype, name in TYPE_NAMES.items()} | {"amount": pl.Decimal(12, 2), "code": pl.String()}
# What each vendor's manual calls a long exact text, a text key and a time to the microsecond.
SPELLINGS = {
    "mssql": ("NVARCHAR(max) COLLATE Latin1_General_100_BIN2", "NVARCHAR(255) COLLATE Latin1", "DATETIME2(6)"),
    "oracle": ("CLOB", "VARCHAR2(255 CHAR)", "TIMESTAMP"),
    "snowflake": ("TEXT", "VARCHAR(255)", "datetime"),
    "cockroachdb": ("TEXT", "VARCHAR(255)", "TIMESTAMP WITHOUT TIME ZONE"),
    "singlestoredb": ("LONGTEXT COLLATE utf8mb4_bin", "VARCHAR(255) COLLATE utf8mb4_bin", "DATETIME(6)"),
}


def test_a_database_that_loses_digits_is_refused_by_doctor_and_before_its_first_load(site):
    path = site.folder / "inexact.db"  # SQLAlchemy gives SQLite its decimals as floats
    with contextlib.closing(open_destination(f"sqlalchemy+sqlite:///{path}", site.folder)) as destination:
        for use in (destination.check, lambda: destination.load(FEED, [load(1, 1, {"a": 1})])):
            with pytest.raises(Unavailable, match="cannot be used: it does not keep decimals exactly"):
                use()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        assert connection.execute("select name from sqlite_master where type = 'table'").fetchall() == [
            ("feeddock_locks",)
        ]


@pytest.mark.parametrize("database", ["portable-mariadb"], indirect=True)
def test_a_database_that_cannot_roll_back_or_tell_case_apart_is_refused(database, monkeypatch):
    engine = "?init_command=SET default_storage_engine%3DAria"
    with pytest.raises(Unavailable, match="does not roll back"):
        open_destination(database.url + engine, database.folder).check()
    monkeypatch.setattr("landing_core.destinations.portable._EXACT_COLLATIONS", {"mariadb": "utf8mb4_general_ci"})
    with pytest.raises(Unavailable, match="differ in case or accent"):
        open_destination(database.url, database.folder).check()


def test_a_missing_driver_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"needs its driver installed.*pyodbc"):
        open_destination("mssql+pyodbc://loader:hunter2@127.0.0.1/warehouse", tmp_path)


class Recorder:
    """Stands where a connection would, and keeps what it is given as the dialect spells it."""

    def __init__(self, dialect):
        self.dialect, self.statements = dialect, []

    def call(self, work):
        return work(self)

    def execute(self, statement, *_):
        return self.exec_driver_sql(str(statement.compile(dialect=self.dialect)))

    def exec_driver_sql(self, sql):
        self.statements.append(sql)
        return Mock()


def dialect_of(name):
    return sa.make_url(f"{name}://").get_dialect()()


@pytest.mark.parametrize("name", DIALECTS)
def test_tables_are_made_with_each_vendors_types(name, tmp_path):
    database, table = Portable(f"sqlalchemy+sqlite:///{tmp_path}/unused.db"), TableName("raw", "despatches")
    database.dialect = dialect_of(name)
    database._connection = recorder = Recorder(database.dialect)
    database.create_table(table, EVERY_TYPE, ["code"])
    database.create_index(table, "key", {"amount": pl.Decimal(12, 2)})
    database.add_column(table, "seen", TIMESTAMP)
    database.retype(table, "amount", pl.Decimal(20, 4), is_key=False, is_empty=False)
    database.insert(table, pl.DataFrame({"100% (of it)": ["x"]}))
    create, _, add, retype, insert = recorder.statements
    assert all(spelling in create for spelling in SPELLINGS[database.dialect.name]), create
    assert add.endswith(SPELLINGS[database.dialect.name][2])
    assert re.search(r"(?i)(MODIFY .amount.|COLUMN .amount.( TYPE)?) (NUMERIC|DECIMAL)\(20, 4\)$", retype)
    assert re.search(r"VALUES \((:c0|%\(c0\)s|%s|\?)(::TEXT|::VARCHAR)?\)", insert)


@pytest.mark.parametrize("database", ["portable-postgres"], indirect=True)
def test_every_statement_of_every_way_of_loading_compiles_for_each_vendor(database, monkeypatch):
    statements = []
    for method in ("query", "execute"):
        real = getattr(Portable, method)
        monkeypatch.setattr(Portable, method, lambda self, one, real=real: statements.append(one) or real(self, one))
    rows = pl.DataFrame({"id": ["a"], "on": [day(1)], "n": [1]})
    for number, feed in enumerate((FEED, UPSERT, DOCUMENTS, WINDOW)):
        north, south = (
            feed.model_copy(
                update={"name": f"{own}{number}", "table": f"t{number}", "shares_table_with": (f"{other}{number}",)}
            )
            for own, other in ("ns", "sn")
        )
        database.load(load(1, 1, rows), load(2, 2, rows, manifest="sample"), feed=north)
        database.load(load(3, 1, rows), feed=south)
        database.load(emptying(4, 2), load(5, 3, rows.cast({"n": pl.Decimal(12, 2)})), feed=north)
        assert database.destination.disagreements(north) == []
        assert database.destination.sample(south, 3, day(1), 5).height == 1
    for name in DIALECTS:
        dialect = dialect_of(name)
        spelled = {str(one.compile(dialect=dialect)) for one in statements}
        assert len(spelled) > 50
        if name.startswith(("mssql", "oracle")):  # which have no LIMIT, booleans, or GROUP BY a number
            assert not [sql for sql in spelled if re.search(r"\bLIMIT\b|\b(true|false)\b|GROUP BY \d|\) IN \(", sql)]


@pytest.mark.timeout(60)
@pytest.mark.parametrize("database", ["portable-postgres", "portable-mariadb"], indirect=True)
class TestSilence:
    @pytest.fixture
    def relay(self, database, monkeypatch):
        monkeypatch.setattr("landing_core.base.silence.QUIET_SECONDS", 2)
        with contextlib.closing(Relay(sa.make_url(database.url.removeprefix("sqlalchemy+")).port)) as made:
            yield made

    @pytest.fixture
    def relayed(self, database, relay):
        destination = open_destination(re.sub(r":\d+/", f":{relay.port}/", database.url), database.folder)
        destination.check = lambda: ""
        with contextlib.closing(destination):
            yield destination

    @pytest.mark.parametrize("last_words", [b"SET ", b"feeddock_locks", b"never sent", b"COMMIT"])
    def test_a_server_that_goes_silent_is_given_up_on(self, database, relay, relayed, last_words):
        database.load(load(1, 1, {"a": 1}))
        relay.last_words = last_words
        with pytest.raises(Unavailable, match="timed out"):
            relayed.load(FEED, [load(2, 2, {"never sent": 2})])
        relay.close()
        database.load(load(2, 2, {"b": 2}))
        assert database.rows() == [("a", 1), ("b", 2)]

    def test_a_lost_connection_is_given_up_on_though_the_server_answers_others(self, database, relay, relayed):
        relay.last_words, relay.spares_others = b"never sent", True
        with pytest.raises(Unavailable, match="timed out"):
            relayed.load(FEED, [load(1, 1, {"never sent": 1})])

    @pytest.mark.parametrize("lists_sessions", [True, False])
    def test_a_long_statement_is_waited_for(self, database, relay, relayed, monkeypatch, lists_sessions):
        if not lists_sessions:  # as on a server that only resembles this one
            for name, sessions in _SESSIONS.items():
                monkeypatch.setitem(_SESSIONS, name, sessions._replace(own="SELECT id FROM no_such_view"))
        began, sleep = time.monotonic(), "pg_sleep" if database.kind.endswith("postgres") else "sleep"
        with relayed.database.transaction(writing=True, lock_wait=2):
            assert relayed.database.fetch(f"SELECT 1, {sleep}(7)")[0][0] == 1
        assert time.monotonic() - began > 7

    def test_a_server_that_lists_no_sessions_is_given_up_on_too(self, relay, relayed, monkeypatch):
        monkeypatch.setattr("landing_core.destinations.watched_connection._SESSIONS", {})
        relay.last_words = b"never sent"
        with pytest.raises(Unavailable, match="timed out"):
            relayed.load(FEED, [load(1, 1, {"never sent": 1})])
