"""`replay --rebuild`: every file is ruled on again, and what people decided stands."""

from contextlib import contextmanager
from datetime import date

import pytest

from landing_core.base.errors import Unavailable, UsageError
from landing_core.base.outcomes import Reason, Status
from landing_core.custody.verify import verify
from landing_core.expectations.waivers import sign_off
from landing_core.review import replay
from landing_core.review.actions import Approve, RollBack
from tests.harness import COLUMNS, despatches

ALWAYS = 'restate = "always"'


def rebuild(desk, **options):
    return desk.dock.replay("despatches", rebuild=True, **options)


def three_files_of_a_day(desk):
    for key in "ABC":
        desk.drop(despatches(key), f"despatch_2026-09-14_{key}.csv")


def test_another_way_of_loading_recovers_the_files_that_were_replaced(desk):
    three_files_of_a_day(desk.configure(extra=ALWAYS))
    desk.configure(extra='load = "append"')
    foreseen = rebuild(desk, dry_run=True).effects
    assert desk.rows() == [("C", 3)]
    assert rebuild(desk).effects == foreseen
    assert (desk.rows(), verify(desk.dock).problems) == ([("A", 3), ("B", 3), ("C", 3)], [])


def test_a_rollback_and_a_choice_between_versions_stand(desk):
    three_files_of_a_day(desk.configure(extra=ALWAYS))
    desk.dock.decide(1, Approve())
    desk.drop(despatches("D", day="2026-09-13"), "despatch_2026-09-13.csv")
    desk.dock.decide(desk.drop(despatches("E", day="2026-09-13"), "despatch_2026-09-13.csv").id, RollBack())
    assert desk.rows() == [("D", 3), ("A", 3)]
    for extra in (ALWAYS, "", 'load = "append"'):
        rebuild(desk.configure(extra=extra))
        assert desk.rows() == [("D", 3), ("A", 3)], extra
        assert Status.HELD not in {file.status for file in desk.files()}


def test_a_signed_off_date_gets_its_rows_back_and_no_new_ones(desk):
    desk.configure().drop(despatches("A"))
    sign_off(desk.dock, "despatches", date(2026, 9, 14), actor="clerk")
    assert desk.drop(despatches("B"), "despatch_2026-09-14_late.csv").reason == Reason.CLOSED
    rebuild(desk.configure(extra='load = "append"'))
    assert (desk.rows(), desk.outcomes()) == ([("A", 3)], [Status.LOADED, Reason.CLOSED])


def test_a_date_that_comes_out_the_same_is_not_restated_again(desk):
    three_files_of_a_day(desk.configure(extra=ALWAYS))
    restatements = "select count(*) from events where action = 'restated'"
    rebuild(desk)
    assert desk.site.query(restatements, "manifest.db") == [(2,)]


def test_a_file_that_loads_while_the_lease_is_awaited_keeps_its_rows(desk, monkeypatch):
    desk.configure().drop(despatches("A"))
    lock_feeds = replay.lock_feeds

    @contextmanager
    def after_another_load(*args):
        monkeypatch.undo()
        desk.drop(despatches("B", day="2026-09-13"), "despatch_2026-09-13.csv")
        with lock_feeds(*args):
            yield

    monkeypatch.setattr(replay, "lock_feeds", after_another_load)
    assert len(rebuild(desk).effects) == 2
    assert desk.rows() == [("B", 3), ("A", 3)]


def test_a_rebuild_that_is_cut_off_with_the_table_empty_is_finished_by_the_next_pass(desk, monkeypatch):
    desk.configure().drop(despatches("A"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(replay, "mark_unsettled", lambda *_: 1 / 0)
        rebuild(desk)
    assert (desk.rows(), desk.dock.ready("despatches", "2026-09-14")) == ([], False)
    assert (desk.process().faults, desk.rows()) == ([], [("A", 3)])


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_rebuild_does_not_start_without_a_files_bytes(desk, dry_run):
    file = desk.configure().drop(despatches("A"))
    desk.dock.store.delete(file.store_key)
    with pytest.raises(Unavailable, match="store"):
        rebuild(desk, dry_run=dry_run)
    assert desk.rows() == [("A", 3)]


def test_a_dry_run_has_the_faults_of_the_real_run(desk):
    desk.configure().drop(despatches("A"))
    desk.configure(columns=COLUMNS.replace('"integer"', '"text"'))
    foreseen = desk.dock.replay(dry_run=True).faults
    assert "--rebuild" in foreseen[0]
    assert desk.dock.replay().faults == foreseen


def test_a_file_is_not_held_for_a_size_that_has_since_become_unusual(desk):
    desk.configure(extra="rows = [1, 99]")
    for day in range(1, 14):
        desk.drop(despatches("A", day=f"2026-09-{day:02}"), f"despatch_2026-09-{day:02}.csv")
    desk.drop(despatches(*range(40)))
    rebuild(desk.configure(extra='load = "replace"\nreplace_by = "despatched"'))
    assert len(desk.rows()) == 53


class TestRenamingAColumn:
    RENAMED = COLUMNS.replace("depot", "site")

    @pytest.mark.parametrize("options", [{}, {"rebuild": True}, {"rebuild": True, "dry_run": True}], ids=str)
    @pytest.mark.parametrize("declared", ['"text"', '{ type = "text", required = true }'])
    def test_a_replay_that_would_lose_its_values_is_refused(self, desk, options, declared):
        desk.configure().drop(despatches("A"))
        desk.configure(columns=self.RENAMED.replace('site = "text"', f"site = {declared}"))
        with pytest.raises(UsageError, match=r'aliases = \["depot"\] for site'):
            desk.dock.replay("despatches", **options)
        assert desk.rows("depot") == [("Leeds",)]

    def test_an_alias_carries_them_over_though_another_column_is_added(self, desk):
        desk.configure().drop(despatches("A"))
        aliased = self.RENAMED.replace('site = "text"', 'site = { type = "text", aliases = ["Depot"] }')
        rebuild(desk.configure(columns=f'{aliased}van = "text"'))
        assert desk.rows("site, van") == [("Leeds", None)]
        desk.configure(columns=self.RENAMED).dock.replay("despatches")
        assert desk.rows("site") == [("Leeds",)]

    def test_one_may_be_dropped_and_then_another_added(self, desk):
        desk.configure().drop(despatches("A"))
        for columns in (COLUMNS.replace('depot = "text"', ""), self.RENAMED):
            rebuild(desk.configure(columns=columns))
        assert desk.rows("consignment, depot, site") == [("A", None, None)]

    def test_a_reload_of_a_lost_table_does_not_hide_the_renaming(self, desk):
        desk.configure().drop(despatches("A"))
        for table in ("despatches", "feeddock_loads"):
            desk.site.query(f"drop table {table}")
        desk.configure(columns=self.RENAMED).process()
        with pytest.raises(UsageError, match="aliases"):
            rebuild(desk)
