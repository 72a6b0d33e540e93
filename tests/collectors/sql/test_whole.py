"""A table or query that is read whole, and what is said when it cannot be."""

import gc
import socket
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from feeddock_collectors.sql.database import connected
from feeddock_collectors.sql.settings import SqlSource
from landing_core.base.errors import UsageError
from tests.collectors.files.partner import Ours
from tests.harness import feed
from tests.servers import certify, free_port

DAY = 86400


def test_a_snapshot_follows_the_table_through_any_change_and_back(shop):
    shop.loading(
        "snapshot", query="select id, status from orders; ", table=None, columns='id = "integer"\nstatus = "text"'
    )
    for rows in [[(1, "new"), (2, "new")], [(1, "paid"), (2, "new")], [(1, "new"), (2, "new")], [(9, "other")]]:
        shop.execute("delete from orders")
        shop.write(*rows)
        assert shop.table() == rows
    assert shop.outcomes() == [*["superseded"] * 3, "loaded"]


def test_an_unchanged_table_lands_once_a_day_in_whatever_order_its_rows_come(shop):
    shop.loading("snapshot").write((1, "new"), (2, "new"))
    assert [name for name, _ in shop.take()] == ["orders.parquet"]
    assert shop.loading("snapshot", table=None, query="select * from orders order by id desc -- :why 100%").take() == []
    shop.later(DAY)
    assert (shop.table(), shop.outcomes()) == ([(1, "new"), (2, "new")], ["loaded", "loaded"])


def test_by_date_keeps_each_days_last_picture(shop):
    shop.loading(
        "by_date", query="select id, status from orders", table=None, columns='id = "integer"\nstatus = "text"'
    )
    for seconds, status in [(0, "new"), (0, "paid"), (DAY, "paid"), (DAY, "sent")]:
        shop.later(seconds)
        shop.write((1, status))
        shop.run()
    assert shop.warehouse("_business_date, status") == [
        ("2026-09-14", "paid"),
        ("2026-09-15", "paid"),
        ("2026-09-16", "sent"),
    ]


def test_a_table_that_is_found_empty_goes_before_a_person_and_empties_nothing(shop):
    shop.loading("snapshot").write((1, "new"))
    shop.run()
    shop.execute("delete from orders")
    assert (shop.table(), shop.outcomes()) == ([(1, "new")], ["loaded", "empty"])


def test_values_keep_their_types_though_the_pieces_differ(shop, monkeypatch):
    monkeypatch.setattr("feeddock_collectors.sql.database.ROWS_AT_ONCE", 1)
    if shop.is_postgres:
        kinds = "price numeric, big numeric(20), paid boolean, at timestamptz, raw bytea, doc jsonb"
        last = "true, '2026-09-14 11:00:00.5+02', '\\x00ff', '{\"a\": \"é\"}'"
    else:
        kinds = "price decimal(9,3), big bigint unsigned, paid bit(1), at timestamp(1) null, raw blob, doc json"
        last = "1, '2026-09-14 09:00:00.5', x'00ff', '{\"a\": \"é\"}'"
    shop.execute(
        *([] if shop.is_postgres else ["set time_zone = '+00:00'"]),
        f"create table kinds (code varchar(9) primary key, day date, {kinds})",
        f"insert into kinds (code, day) values ('007', {'null' if shop.is_postgres else 0})",
        "insert into kinds (code, price, big) values ('Total', 2, 1)",
        f"insert into kinds values ('1.50', '2026-03-04', 1.234, 18446744073709551615, {last})",
    )
    columns = 'code = "text"\nprice = "decimal(9,3)"\npaid = "boolean"\nday = "date"'
    [(_, content)] = shop.loading(
        "snapshot", columns, table=None, query="select * from kinds order by price is not null, price desc"
    ).take()
    first, _, third = pl.read_parquet(content).rows()
    assert first == ("007", *[None] * 7)
    moment = datetime(2026, 9, 14, 9, 0, 0, 500_000, UTC)
    assert third == ("1.50", date(2026, 3, 4), Decimal("1.234"), 2**64 - 1, True, moment, "00ff", '{"a": "é"}')
    shop.run()
    loaded = shop.site.query("select code, cast(price as real), paid, day from orders order by _row")
    assert loaded == [("007", None, None, None), ("Total", 2, None, None), ("1.50", 1.234, 1, "2026-03-04")]


@pytest.mark.parametrize("server", ["postgres"])
def test_values_that_python_would_round_land_as_the_server_writes_them(shop):
    written = {
        "jsonb": '{"a": 1.10, "b": 12345678901234567890.123}',
        "json": '"words"',
        "interval": "1 year 2 mons 3 days",
        "time": "24:00:00",
        "daterange": "[2026-01-01,infinity)",
        "date": "20260-01-01",
    }
    query = "select " + ", ".join(f"'{text}'::{kind}" for kind, text in written.items())
    [(_, content)] = shop.loading("snapshot", 'json = "text"', table=None, query=query).take()
    assert pl.read_parquet(content).to_dicts() == [written]


@pytest.mark.parametrize("server", ["postgres"])
@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo"])
def test_the_ends_of_time_load_whatever_the_servers_zone_and_style(shop, zone):
    database = shop.url.rpartition("/")[2]
    moments = ["0001-01-01 00:00+00", "9999-12-31 23:59:59+00", "-infinity", "infinity", "9999-12-31 23:59:59-05"]
    shop.execute(
        *(f"insert into orders values ({number}, 'new', '{at}')" for number, at in enumerate(moments)),
        f"alter database {database} set timezone = '{zone}'",
        f"alter database {database} set datestyle = 'SQL, DMY'",
    )
    first, last = "0001-01-01T00:00:00+00:00", "9999-12-31T23:59:59.999999+00:00"
    expected = [first, "9999-12-31T23:59:59+00:00", first, last, last]
    assert [at for _, at in shop.loading("upsert", cursor="at").table("id, at")] == expected
    shop.write((9, "new"))
    assert shop.table()[-1] == (9, "new")


def test_a_query_can_change_nothing(shop):
    shop.write((1, "new"))
    assert "could not be read" in shop.loading("snapshot", table=None, query="delete from orders returning *").failure()
    assert shop.loading("snapshot", table="orders", query=None).table() == [(1, "new")]


def test_doctor_names_the_columns_and_what_is_wrong(shop):
    shop.write((1, "new"))
    assert "3 columns: id, status and at" in shop.loading("snapshot").check()[0]
    assert "told apart by id" in shop.loading("upsert", cursor="at").check()[1]
    assert 'no table "nothing"' in shop.loading("upsert", table="nothing").failure()
    twice = shop.loading("snapshot", table=None, cursor=None, query="select id, id from orders")
    assert '"id" twice' in twice.failure()


@pytest.mark.parametrize("server", ["mariadb"])
def test_rows_that_are_left_unread_raise_nothing_later(shop, monkeypatch):
    monkeypatch.setattr("feeddock_collectors.sql.database.ROWS_AT_ONCE", 2)
    monkeypatch.setattr("sys.unraisablehook", (unraised := []).append)
    shop.write(*((key, "new") for key in range(20)))
    with connected(SqlSource(kind="sql", url=shop.url, table="orders")) as database:
        frames = database.frames()
        assert next(frames).height == 2
    del database, frames
    gc.collect()
    assert unraised == []


def test_a_wrong_password_is_one_line_and_is_known_as_refused(shop, request):
    if shop.is_postgres:
        request.getfixturevalue("postgres_server").execute(
            "drop role if exists reader", "create role reader login password 'x'"
        )
    url = shop.url.replace("postgres:sample", "reader:sample").replace("sample-password", "sample-wrong")
    look = shop.loading("snapshot", url=url).look()
    assert (look.ok, look.details, "refused the sign-in" in look.error) == (False, {"refused": "sign-in"}, True)
    assert "sample-" not in look.error and "\n" not in look.error


def test_with_an_authority_nothing_is_read_unencrypted(shop, tmp_path):
    certify("127.0.0.1", ca_file := tmp_path / "ca.pem")
    assert "SSL" in shop.loading("snapshot", ca_file=str(ca_file)).failure()


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_dead_server_is_one_line(site, scheme):
    ours = Ours(
        site, kind="sql", url=f"{scheme}://me:sample-password@127.0.0.1:{(port := free_port())}/shop", table="t"
    )
    assert ours.configure().failure().startswith(f"The database 127.0.0.1:{port}/shop could not be read: ")
    with socket.create_server(("127.0.0.1", port)):
        options = "?connect_timeout=2" if scheme == "postgresql" else ""
        assert "time" in ours.configure(url=ours.settings["url"] + options, timeout="0.5s").failure()


def test_a_server_that_stays_silent_in_a_query_is_given_up(shop):
    query = "select pg_sleep(3)" if shop.is_postgres else "select sleep(3)"
    assert "raise `timeout`" in shop.loading("snapshot", table=None, query=query, timeout="0.3s").failure()


def test_a_sqlite_file_is_read_and_a_missing_one_is_not_made(site):
    ours = Ours(site, kind="sql", url="shop.db", table="orders").configure(feed(filename="*"))
    assert site.dock.settings.feeds["despatches"].load == "snapshot"
    assert ("unable to open" in ours.failure(), (site.folder / "shop.db").exists()) == (True, False)
    with closing(sqlite3.connect(site.folder / "shop.db")) as shop:
        shop.executescript("create table orders (mixed); insert into orders values (1), ('two')")
    assert pl.read_parquet(ours.take()[0][1])["mixed"].to_list() == ["1", "two"]


@pytest.mark.parametrize(
    ("settings", "load", "complaint"),
    [
        ({"query": "select 1"}, "snapshot", "either table or query"),
        ({"overlap": "1h"}, "snapshot", "overlap cannot be used without cursor"),
        ({"table": None, "query": "select 1", "cursor": "at"}, "append", "needs key"),
        ({"cursor": "at", "overlap": "soon"}, "append", "not a duration"),
        ({"url": "postgresql://me:sample/password@db.example/shop"}, "snapshot", "must be a URL"),
        ({}, "append", "would append every row each day"),
        ({"cursor": "at"}, "snapshot", 'needs load = "upsert" or "append"'),
        ({"cursor": "at"}, "append", 'needs the column deleted = "boolean"'),
    ],
)
def test_settings_that_would_give_a_wrong_table_are_refused(site, settings, load, complaint):
    ours = Ours(site, kind="sql", url="postgresql://db.example/shop", table="orders")
    with pytest.raises(UsageError, match=complaint) as raised:
        _ = ours.configure(feed(f'load = "{load}"'), **settings).site.dock
    assert "sample" not in str(raised.value)
