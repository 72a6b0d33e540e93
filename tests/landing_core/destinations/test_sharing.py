"""Several feeds in one table, and several manifests at one destination."""

from contextlib import closing
from datetime import date

import polars as pl
import pytest

from landing_core.base.errors import UsageError
from landing_core.custody.verify import verify
from landing_core.destinations import open_destination
from landing_core.destinations.base import ForeignTable, NeedsRebuild
from tests.harness import despatches, feed
from tests.landing_core.destinations.warehouse import FEED, emptying, load, make_feed


def sharing(**settings):
    return [
        make_feed(name, table="despatches", shares_table_with=[other], **settings)
        for name, other in (("north", "south"), ("south", "north"))
    ]


def rows(warehouse):
    return sorted(warehouse.rows("_feed", "id", "n"))


@pytest.mark.parametrize("mode", [{}, {"load": "snapshot"}, {"load": "upsert", "key": "id"}], ids=str)
def test_a_feed_joins_a_table_and_each_replaces_only_its_own_rows(warehouse, mode):
    north, south = sharing(**mode)
    if north.load not in warehouse.destination.modes:
        pytest.skip("it takes no upsert")
    warehouse.load(load(1, 1, {"a": 1}), feed=make_feed("north", table="despatches", **mode))
    warehouse.load(load(1, 1, pl.DataFrame({"id": ["a"], "n": [2], "its_own": ["x"]}), file=2), feed=south)
    assert rows(warehouse) == [("north", "a", 1), ("south", "a", 2)]
    warehouse.load(load(3, 1, {"a": 3}), feed=north)
    warehouse.load(load(4, 2, {"a": 4}), feed=south)
    warehouse.load(emptying(5, 2), load(6, 1, {"a": 2}, file=2), feed=south)
    assert rows(warehouse) == [("north", "a", 3), ("south", "a", 2)]
    assert [warehouse.destination.disagreements(one) for one in (north, south)] == [[], []]
    warehouse.destination.rebuild(north)
    assert rows(warehouse) == [("south", "a", 2)]


def test_a_file_that_moves_to_the_other_feed_is_there_once(warehouse):
    north, south = sharing()
    warehouse.load(load(1, 1, {"a": 1}), feed=north)
    warehouse.load(load(1, 1, {"a": 1}), feed=south)
    warehouse.load(emptying(2, 1), feed=north)
    assert rows(warehouse) == [("south", "a", 1)]


def test_a_feed_that_leaves_the_settings_leaves_its_rows(warehouse):
    north, south = sharing()
    warehouse.load(load(1, 1, {"a": 1}), feed=north)
    warehouse.load(load(2, 1, {"b": 2}), feed=south)
    alone = make_feed("north", table="despatches")
    warehouse.destination.rebuild(alone)
    warehouse.load(load(3, 1, {"c": 3}), feed=alone)
    assert rows(warehouse) == [("north", "c", 3), ("south", "b", 2)]
    warehouse.destination.rebuild(alone, take_over=True)
    assert (warehouse.rows(), warehouse.destination.receipts(south)) == ([], [])


def test_a_renamed_feed_keeps_its_rows(warehouse):
    north, south = sharing()
    warehouse.load(load(1, 1, {"a": 1}), load(2, 2, {"b": 2}), feed=north)
    warehouse.load(load(3, 1, {"c": 3}), feed=south)
    upper = north.model_copy(update={"name": "upper"})
    warehouse.destination.rename(upper, "north")
    warehouse.load(load(4, 2, {"d": 4}), feed=upper)
    assert rows(warehouse) == [("south", "c", 3), ("upper", "a", 1), ("upper", "d", 4)]


def test_a_shared_column_is_retyped_only_with_all_its_feeds(warehouse):
    for one in sharing():
        warehouse.load(load(1, 1, {"a": 1}), feed=one)
    north, south = sharing(columns={"id": "text", "n": "text"})
    with pytest.raises(NeedsRebuild):
        warehouse.destination.rebuild(north)
    assert len(warehouse.rows()) == 2
    warehouse.destination.rebuild(north, south)
    warehouse.load(load(2, 1, pl.DataFrame({"id": ["a"], "n": ["007"]})), feed=north)
    assert rows(warehouse) == [("north", "a", "007")]


def test_another_manifests_load_is_refused(warehouse):
    warehouse.load(load(1, 1, {"a": 1}))
    warehouse.load(load(2, 2, {"b": 2}, manifest="production"))
    with pytest.raises(ForeignTable):
        warehouse.load(load(3, 1, {"c": 3}, manifest="development"))
    assert [receipt.manifest for receipt in warehouse.destination.receipts(FEED)] == ["production"] * 2


class TestSettings:
    def two(
        self, desk, north='table = "all"', south='table = "all"', columns='consignment = "text"\npallets = "integer"'
    ):
        return desk.configure(
            feed(north, "north", filename="north_*"), feed(south, "south", "drop", "south_*", columns)
        )

    def test_a_rebuild_brings_in_the_other_feeds_where_it_must(self, desk):
        self.two(desk)
        for name in ("north", "south"):
            desk.drop(despatches(name), f"{name}_2026-09-14.csv")
        desk.site.configure(desk.site.config.read_text().replace('"integer"', '"text"'))
        assert len(desk.dock.replay("north", rebuild=True).effects) == 2
        assert desk.rows("_feed, pallets", '"all"') == [("north", "3"), ("south", "3")]
        assert len(desk.dock.replay("north", rebuild=True).effects) == 1

    @pytest.mark.parametrize("url", ["sqlite:///w.db", "duckdb:///w.duckdb", "delta:///lake", "parquet:///lake"])
    @pytest.mark.parametrize("elsewhere", [False, True], ids=["table", "destination"])
    def test_a_feed_that_leaves_a_shared_table_takes_its_rows(self, desk, url, elsewhere):
        def counts():
            found = []
            for one in desk.dock.settings.feeds.values():
                with closing(open_destination(desk.dock.settings.destination_url(one), desk.site.folder)) as place:
                    found.append([len(place.sample(one, file_id, date(2026, 9, 14), 9)) for file_id in (1, 2)])
            return found

        mode = "" if "parquet" in url or elsewhere else 'load = "upsert"\nkey = ["consignment"]\n'
        own = f'{mode}destination = "{url}"'
        shared = f'{own}\ntable = "all"'
        self.two(desk, shared, shared)
        for name in ("north", "south"):
            desk.drop(despatches(name), f"{name}_2026-09-14.csv")
        self.two(desk, shared, shared.replace(":///", ":///other_") if elsewhere else own)
        desk.land("drop", despatches("later", day="2026-09-15"), "south_2026-09-15.csv")
        assert "--feed south --rebuild" in desk.process().faults[0]
        assert any("still has" in problem and '"all"' in problem for problem in verify(desk.dock).problems)
        desk.dock.replay("south", rebuild=True, dry_run=True)
        assert verify(desk.dock).problems
        assert not desk.dock.replay("south", rebuild=True).faults
        assert (counts(), verify(desk.dock).problems) == ([[1, 0], [0, 1]], [])

    @pytest.mark.parametrize(
        ("settings", "complaint"),
        [
            ({"columns": 'pallets = "text"'}, "feeds.north: pallets is integer, but text for south"),
            ({"south": 'table = "ALL"'}, "differs only in letter case"),
            ({"north": "", "south": 'table = "north"'}, 'giving both table = "north"'),
        ],
    )
    def test_feeds_that_cannot_share_are_refused(self, desk, settings, complaint):
        with pytest.raises(UsageError, match=complaint):
            self.two(desk, **settings).process()
