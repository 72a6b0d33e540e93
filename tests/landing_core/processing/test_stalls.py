"""One refused row, silent server or locked table stops nothing else."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import text

from landing_core.base.errors import Unavailable
from landing_core.base.outcomes import Reason, Status
from landing_core.custody.verify import verify
from landing_core.manifest.database import Manifest
from landing_core.processing.process import process
from landing_core.review.actions import Approve, Assign, RollBack
from tests.harness import despatches, feed
from tests.landing_core.destinations.warehouse import SERVERS, Warehouse, load
from tests.servers.postgres_proxies import Relay, pgbouncer


def land(desk, day, *keys, name="despatch", **options):
    desk.land("drop", despatches(*keys, day=f"2026-09-{day:02}", **options), f"{name}_2026-09-{day:02}.csv")


@pytest.fixture(params=["sqlite", *SERVERS])
def database(request, desk):
    url = "sqlite:///warehouse.db" if request.param == "sqlite" else request.getfixturevalue(f"{request.param}_url")
    desk.configure(top=f'destination = "{url}"')
    return Warehouse(request.param, url, desk.site.folder)


@pytest.fixture
def relay(postgres_server, monkeypatch):
    monkeypatch.setattr("landing_core.base.silence.QUIET_SECONDS", 2)
    with contextlib.closing(Relay(postgres_server.port)) as made:
        yield made


def through(port, url):
    return url.replace(f":{url.rpartition(':')[2].partition('/')[0]}/", f":{port}/")


class TestRefusedRows:
    def test_only_the_file_with_the_row_is_held_and_it_loads_once_the_table_takes_it(self, desk, database):
        land(desk, 1, "A", pallets=1)
        desk.process()
        database.sql("create unique index only_once on despatches (pallets)")
        for day in range(2, 9):
            land(desk, day, f"K{day}", pallets=1 if day in (4, 8) else day)
        assert desk.process().faults == []
        held = [file for file in desk.files() if file.status != Status.LOADED]
        assert [(file.id, file.reason) for file in held] == [(4, Reason.REFUSED), (8, Reason.REFUSED)]
        assert "unique" in held[0].message.lower() or "Duplicate entry" in held[0].message
        assert database.rows("pallets") == [(1,), (2,), (3,), (5,), (6,), (7,)]
        assert verify(desk.dock).problems == []
        database.sql("drop index only_once" + " on despatches" * (database.kind == "mariadb"))
        assert desk.dock.decide(4, Approve()).effects[0].status == Status.LOADED

    def test_a_refused_correction_leaves_the_earlier_version(self, desk, database):
        land(desk, 1, "A", pallets=1)
        land(desk, 2, "B", pallets=2)
        desk.process()
        database.sql("create unique index only_once on despatches (pallets)")
        desk.land("drop", despatches("B", pallets=1, day="2026-09-02"), "despatch_2026-09-02_corrected.csv")
        assert desk.process().faults == []
        assert desk.outcomes() == [Status.LOADED, Status.LOADED, Reason.REFUSED]
        assert database.rows("consignment", "pallets") == [("A", 1), ("B", 2)]

    def test_a_file_that_moves_does_not_clash_with_its_own_old_rows(self, desk, database):
        land(desk, 1, "A")
        desk.process()
        database.sql("create unique index only_once on despatches (pallets)")
        moved = desk.dock.decide(1, Assign(business_date=desk.site.now.date()))
        assert (moved.effects[0].status, database.rows("consignment")) == (Status.LOADED, [("A",)])

    def test_a_version_that_cannot_come_back_is_named_and_other_files_go_on(self, desk, database):
        land(desk, 1, "A", pallets=1)
        desk.land("drop", despatches("A", pallets=2, day="2026-09-01"), "despatch_2026-09-01_corrected.csv")
        land(desk, 2, "B", pallets=1)
        desk.process()
        database.sql("create unique index only_once on despatches (pallets)")
        assert desk.dock.decide(2, RollBack()).faults[0].startswith("File 1 cannot be loaded again.")
        land(desk, 3, "C", pallets=3)
        assert desk.process().counts == {Status.LOADED: 1}

    @pytest.mark.parametrize("database", ["postgres"], indirect=True)
    def test_a_key_that_is_too_long_holds_its_file(self, desk, database):
        desk.configure(top=f'destination = "{database.url}"', extra='load = "upsert"\nkey = ["consignment", "depot"]')
        long = "".join(chr(0x20000 + n * 7919 % 40000) for n in range(1000))
        rows = despatches(long[:500]).replace(b"Leeds", long[500:].encode())
        desk.land("drop", rows, "despatch_2026-09-01.csv")
        land(desk, 2, "B")
        assert (desk.process().faults, desk.outcomes()) == ([], [Reason.REFUSED, Status.LOADED])

    @pytest.mark.parametrize("database", ["postgres"], indirect=True)
    def test_a_trigger_holds_the_file_in_its_own_words_unless_it_is_broken(self, desk, database):
        desk.configure(top=f'destination = "{database.url}"', extra='load = "upsert"\nkey = ["consignment"]')
        land(desk, 1, "A")
        desk.process()
        database.sql("""create function vet() returns trigger language plpgsql as $$ begin
            if length(new.consignment) = 5 then raise 'Not this one' using errcode = new.consignment; end if;
            assert new.consignment <> 'B', 'Not this one';
            if new.consignment = 'D' then perform from nowhere; end if;
            return new; end $$""")
        database.sql("create trigger vet before insert on despatches for each row execute function vet()")
        for day, key in enumerate(["U0001", "45000", "99999", "B", "C"], 2):
            land(desk, day, key)
        assert (desk.process().faults, desk.outcomes()[1:]) == ([], [Reason.REFUSED] * 4 + [Status.LOADED])
        assert all(file.message.endswith("refused a row: Not this one") for file in desk.files()[1:5])
        land(desk, 9, "D")
        assert "nowhere" in desk.process().faults[0]


@pytest.mark.timeout(120)
class TestSilence:
    @pytest.mark.parametrize("last_words", [b"pg_type", b"BEGIN", b"COPY", b"COMMIT"])
    def test_a_destination_that_goes_silent_is_given_up_on(self, desk, postgres_url, relay, last_words):
        desk.configure(top=f'destination = "{through(relay.port, postgres_url)}"')
        relay.last_words = last_words
        land(desk, 1, "A")
        (fault,) = desk.process().faults
        assert "timed out" in fault
        relay.close()
        desk.configure(top=f'destination = "{postgres_url}"')
        assert (desk.process().faults, desk.outcomes()) == ([], [Status.LOADED])

    def test_a_pass_does_not_succeed_while_another_is_stuck_on_the_same_fault(self, desk):
        desk.configure(top='destination = "sqlite:///incoming"')
        land(desk, 1, "A")
        faults = desk.process().faults
        with desk.dock.lease("the feed despatches"):
            assert desk.process().faults == faults != []

    @pytest.mark.parametrize("last_words", [b"version()", b"feeddock_version", b"INSERT INTO feeds", b"COMMIT"])
    def test_a_manifest_that_goes_silent_is_given_up_on(self, desk, postgres_url, relay, last_words):
        desk.configure(top=f'manifest = "{through(relay.port, postgres_url)}"')
        relay.last_words = last_words
        with pytest.raises(Unavailable, match=r"The manifest at .* timed out"):
            desk.process()

    def test_a_long_statement_is_waited_for(self, postgres_url, relay, tmp_path):
        def in_the_manifest():
            with contextlib.closing(Manifest(postgres_url)) as manifest, manifest.read() as session:
                return session.connection().scalar(text("select 1 from pg_sleep(5)"))

        warehouse = Warehouse("postgres", postgres_url, tmp_path)
        warehouse.load(load(1, 1, {"a": 1}))
        warehouse.sql("create rule slow as on delete to despatches do also select pg_sleep(5)::text")
        with ThreadPoolExecutor(1) as pool, contextlib.closing(warehouse.destination):
            answer = pool.submit(in_the_manifest)
            warehouse.load(load(2, 1, {"b": 2}))
            assert (answer.result(), warehouse.rows()) == (1, [("b", 2)])

    def test_a_load_that_is_frozen_in_its_copy_is_taken_over(self, postgres_url, relay, tmp_path, monkeypatch):
        monkeypatch.setattr("landing_core.destinations.postgres.FROZEN_SECONDS", 1)
        frozen, other = (
            Warehouse("postgres", url, tmp_path) for url in (through(relay.port, postgres_url), postgres_url)
        )
        relay.last_words = b"never sent"
        with ThreadPoolExecutor(1) as pool, contextlib.closing(other.destination):
            stuck = pool.submit(frozen.load, load(1, 1, {"never sent": 1}))
            assert relay.is_silent.wait(60)
            assert other.sql("select 1 from pg_stat_activity where state = 'active' and query like 'COPY%'")
            other.load(load(2, 1, {"b": 2}))
            relay.close()
            assert isinstance(stuck.exception(), Unavailable)
        assert other.rows() == [("b", 2)]


@pytest.mark.timeout(100)  # a load used to wait two minutes for a lock
class TestLocks:
    @contextlib.contextmanager
    def locked(self, database):
        statements = {"sqlite": "begin exclusive", "postgres": "begin; lock table despatches"}
        with contextlib.closing(database.connect()) as connection:
            connection.cursor().execute(statements.get(database.kind, "lock tables despatches write"))
            yield

    def test_other_feeds_and_an_undo_go_on_while_a_table_is_locked(self, desk, database):
        elsewhere = 'destination = "other.db"' if database.kind == "sqlite" else ""
        desk.configure(feed(), feed(elsewhere, "returns", filename="return_*"), top=f'destination = "{database.url}"')
        land(desk, 1, "A")
        desk.process()
        decided = desk.dock.decide(1, RollBack())
        land(desk, 2, "B")
        land(desk, 2, "R", name="return")
        has_loaded = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            with self.locked(database):
                passing = pool.submit(process, desk.dock, progress=lambda _: has_loaded.set(), lock_wait=80)
                assert has_loaded.wait(30)
                assert desk.files()[2].status == Status.LOADED
                (fault,) = desk.dock.undo(decided.id).faults
                assert "is locked" in fault
            assert passing.result().faults == []
        assert database.rows("consignment") == [("A",), ("B",)]

    @pytest.mark.parametrize("database", ["sqlite"], indirect=True)
    def test_the_team_hears_of_a_lock_only_if_it_lasts(self, desk, database, monkeypatch):
        monkeypatch.setattr("landing_core.processing.process._ONE_TRY", 0.05)
        land(desk, 1, "A")
        with self.locked(database):
            for stored in ([(0,)], [(1,)]):
                assert "is locked" in desk.process().faults[0]
                assert desk.site.query("select fault is not null from feeds", "manifest.db") == stored
                desk.site.now += 3 * desk.dock.settings.lease


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_manifest_and_destination_work_through_pgbouncer(desk, postgres_server, postgres_url, mode):
    with pgbouncer(postgres_server, mode) as port:
        url = through(port, postgres_url)
        desk.configure(top=f'manifest = "{url}"\ndestination = "{url}"')
        for day in range(1, 9):  # often enough for a driver to start preparing its statements
            land(desk, day, f"K{day}")
            assert desk.process().counts == {Status.LOADED: 1}
        assert verify(desk.dock).problems == []
        desk.site.close()
        with psycopg.connect(url) as stranger:
            assert stranger.execute("show idle_in_transaction_session_timeout").fetchone() == ("0",)
