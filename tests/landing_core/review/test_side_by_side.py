"""Two files of one date that belong side by side: each decision leaves their rows there once, or is refused."""

import pytest

from landing_core.base.edits import SetCell
from landing_core.base.errors import UsageError
from landing_core.review.actions import Approve, RollBack, SkipBadRows
from landing_core.review.copies import UseCopy
from landing_core.review.deciding import preview_undo, undo
from landing_core.review.editing import EditCells
from tests.harness import despatches, feed

NORTH, SOUTH, SOUTH_V2 = despatches(*"ABC"), despatches(*"XYZ"), despatches(*"XYZ", pallets=9)
BOTH = [("A", 3), ("B", 3), ("C", 3), ("X", 9), ("Y", 9), ("Z", 9)]


def drop(desk, content, name):
    return desk.drop(content, f"despatch_2026-09-14_{name}.csv")


def rows(desk):
    return sorted(desk.rows())


def rebuild(desk, **options):
    return desk.dock.replay("despatches", rebuild=True, **options)


def south_corrected_after(desk, action):
    drop(desk.configure(), NORTH, "north")
    decided = desk.dock.decide(drop(desk, SOUTH, "south").id, action)
    assert drop(desk, SOUTH_V2, "south_v2").status == "loaded"
    return decided


@pytest.mark.parametrize("action", [Approve(), Approve(add=True)], ids=["replace", "add"])
def test_an_undo_asks_again_about_the_corrections_that_rested_on_the_decision(desk, action):
    decided = south_corrected_after(desk, action)
    foreseen = preview_undo(desk.dock, decided.id)
    undo(desk.dock, decided.id, "clerk")
    assert {one.file_id: one.status for one in foreseen.effects}.items() <= {1: "loaded", 2: "held", 3: "held"}.items()
    assert (desk.outcomes(), rows(desk)) == (["loaded", "conflict", "conflict"], BOTH[:3])
    desk.dock.decide(2, Approve(add=True))
    assert (desk.outcomes(), rows(desk)) == (["loaded", "superseded", "loaded"], BOTH)


def test_a_file_and_its_correction_can_be_added_at_once(desk):
    decided = south_corrected_after(desk, Approve())
    undo(desk.dock, decided.id, "clerk")
    desk.dock.decide([2, 3], Approve(add=True))
    assert rows(desk) == BOTH


@pytest.mark.parametrize("is_resent", [False, True])
def test_a_file_that_was_replaced_by_mistake_is_added_back_for_good(desk, is_resent):
    south_corrected_after(desk, Approve())
    desk.dock.decide(drop(desk, NORTH, "north").id if is_resent else 1, Approve(add=True))
    assert rows(desk) == BOTH
    for _ in range(2):
        rebuild(desk)
        assert rows(desk) == BOTH


@pytest.mark.parametrize("extra", ["", 'key = ["consignment"]'])
@pytest.mark.parametrize("is_resent", [False, True])
def test_an_old_version_cannot_be_added_to_its_correction(desk, extra, is_resent):
    drop(desk.configure(extra=extra), SOUTH, "south")
    drop(desk, SOUTH_V2, "south")
    file_id = drop(desk, SOUTH, "south").id if is_resent else 1
    with pytest.raises(UsageError, match="cannot be added"):
        desk.dock.decide(file_id, Approve(add=True))
    assert rows(desk) == BOTH[3:]


def test_a_choice_between_two_versions_of_the_south_leaves_the_north_in_a_rebuild(desk):
    drop(desk.configure(), NORTH, "north")
    desk.dock.decide(drop(desk, despatches(*"PQR"), "south").id, Approve(add=True))
    desk.dock.decide(drop(desk, SOUTH_V2, "south").id, Approve())
    assert rows(desk) == BOTH
    rebuild(desk)
    assert rows(desk) == BOTH


@pytest.mark.parametrize("extra", ["", 'load = "append"'])
def test_a_change_to_replace_holds_the_file_that_would_remove_the_others_rows(desk, extra):
    drop(desk.configure(extra=extra), NORTH, "north")
    if drop(desk, SOUTH, "south").status == "held":
        desk.dock.decide(2, Approve(add=True))
    desk.configure(extra='load = "replace"\nreplace_by = "despatched"')
    assert [one.status for one in rebuild(desk, dry_run=True).effects] == ["loaded", "held"]
    rebuild(desk)
    assert (desk.outcomes(), rows(desk)) == (["loaded", "row_count"], BOTH[:3])
    with pytest.raises(UsageError, match=r"cannot be added.*\{part\}"):
        desk.dock.decide(2, Approve(add=True))
    desk.configure(feed('load = "replace"\nreplace_by = "despatched"', filename="despatch_{date}_{part}.csv"))
    rebuild(desk)
    assert len(rows(desk)) == 6


class TestARowThatWasSentAgain:
    @pytest.fixture(autouse=True)
    def skipped_and_added(self, desk):
        desk.configure().drop(NORTH + b"D,Leeds,x,10.50,2026-09-14\n")
        desk.dock.decide(1, SkipBadRows())
        desk.dock.decide(drop(desk, despatches("D"), "corrected").id, Approve(add=True))

    @pytest.mark.parametrize(
        "action", [EditCells([SetCell(5, "pallets", "3")]), UseCopy("mended.csv", despatches(*"ABCD"))], ids=str
    )
    def test_is_not_doubled_by_mending_the_first_file(self, desk, action):
        with pytest.raises(UsageError, match=r"repeat 1 row of .*corrected.*twice"):
            desk.dock.decide(1, action)
        assert len(rows(desk)) == 4
        desk.dock.decide(2, RollBack())
        desk.dock.decide(1, action)
        assert rows(desk) == [*BOTH[:3], ("D", 3)]

    def test_does_not_stop_other_edits(self, desk):
        desk.dock.decide(1, EditCells([SetCell(2, "pallets", "4")]))
        assert rows(desk) == [("A", 4), *BOTH[1:3], ("D", 3)]
