"""Small files are read together, and a backlog of them in a second process, which must change nothing but the time."""

import json
from datetime import date, timedelta

import pytest

from landing_core.base.isolation import ChildLost
from landing_core.processing import evaluation, reading, reading_process, together
from landing_core.review.actions import ReadAs
from tests.harness import HEADER, despatches

BACKLOG = {
    "despatch_2026-09-07.csv": despatches("A", "B", day="2026-09-07"),
    "despatch_2026-09-08.csv": despatches("C", pallets="many"),
    "despatch_2026-09-09.csv": despatches("D", day="13/08/2026"),
    "despatch_2026-09-10.csv": despatches("E", day="09/08/2025"),
    "despatch_2026-09-11.json": json.dumps(
        [{"consignment": "F", "depot": "Leeds", "pallets": 1, "amount": 2.5, "despatched": "2026-09-11"}]
    ).encode(),
}


@pytest.fixture
def answers(monkeypatch):
    """What the child gave for each batch: whether it had read each file."""
    real, given = together.call_in_child, []

    def watched(call, allowance):
        tables = real(call, allowance)
        given.append([table is not None for table in tables.values()])
        return tables

    monkeypatch.setattr(reading_process, "BACKLOG", len(BACKLOG))
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(together, "call_in_child", watched)
    return given


def process(desk, files):
    desk.configure()
    for name, content in files.items():
        desk.land("drop", content, name)
    assert desk.process().faults == []


@pytest.mark.parametrize("child", ["works", "dies"])
def test_the_outcomes_are_the_same_whoever_reads(desk, answers, monkeypatch, child):
    def die(*_):
        raise ChildLost("crash", "it was ended by SIGKILL")

    if child == "dies":
        monkeypatch.setattr(together, "call_in_child", die)
    process(desk, BACKLOG)
    assert answers == ([[True, False, True, False, False]] if child == "works" else [])
    assert desk.outcomes() == ["loaded", "bad_values", "loaded", "loaded", "loaded"]
    assert desk.rows("consignment, despatched") == [
        ("A", "2026-09-07"),
        ("B", "2026-09-07"),
        ("D", "2026-08-13"),
        ("E", "2025-08-09"),
        ("F", "2026-09-11"),
    ]


def test_what_was_read_ahead_on_an_outdated_habit_is_read_again(desk, answers, monkeypatch):
    monkeypatch.setattr(reading_process, "BACKLOG", 2)
    process(desk, {"despatch_2026-09-08.csv": despatches("A", day="13/08/2026")})
    later = {"despatch_2026-09-09.csv": "08/14/2025", "despatch_2026-09-10.csv": "08/09/2025"}
    process(desk, {name: despatches(name, day=day) for name, day in later.items()})
    assert answers == [[True, True]]
    assert desk.outcomes() == ["loaded", "loaded", "ambiguous"]


def test_files_that_show_their_own_habit_are_read_once(desk, monkeypatch):
    monkeypatch.setattr(reading, "read_table", None)
    process(desk, {f"despatch_2026-09-{day}.csv": despatches(f"K{day}", day=f"{day}/08/2026") for day in (13, 14)})
    assert desk.rows("despatched") == [("2026-08-13",), ("2026-08-14",)]


def test_a_few_files_and_large_ones_are_read_here(desk, answers, monkeypatch):
    process(desk, dict(list(BACKLOG.items())[:2]))
    monkeypatch.setattr(evaluation, "_SMALL", 10)
    process(desk, {f"despatch_2026-09-0{day}.csv": despatches(f"K{day}") for day in range(1, 6)})
    assert answers == []


def dated(days_in, rows=30, first=date(2026, 1, 1)):
    day = first + timedelta(days_in)
    return f"despatch_{day}.csv", despatches(*(f"K{days_in}-{n}" for n in range(rows)), day=day)


@pytest.mark.parametrize(
    ("late", "outcome"),
    [
        (dated(20, rows=2)[1], "row_count"),
        (dated(19)[1] + dated(20)[1].partition(b"\n")[2], "stale_copy"),
        (dated(20)[1] + dated(21)[1].partition(b"\n")[2], "stale_copy"),
    ],
    ids=["short", "the day before again", "the day after too"],
)
def test_a_late_file_that_waits_with_todays_is_compared_with_its_own_neighbours(desk, late, outcome):
    desk.configure()
    for name, content in (dated(n) for n in range(150) if n != 20):
        desk.land("drop", content, name)
    desk.process()
    desk.land("drop", late, dated(20)[0])
    desk.land("drop", *reversed(dated(150)))
    desk.process()
    assert desk.outcomes()[-2:] == [outcome, "loaded"]


@pytest.mark.parametrize("first", [[], ["13/04/2026", "14/04/2026"]])
def test_a_held_file_teaches_no_habit_to_those_that_wait_with_it(desk, first):
    desk.configure(extra="rows = [2, 9]")
    for day, written in {14: first, 15: ["05/23/2026"], 16: ["03/04/2026"] * 2}.items():
        lines = (f"K{day}-{n},Leeds,3,10.50,{one}" for n, one in enumerate(written))
        if written:
            desk.land("drop", "\n".join([HEADER, *lines, ""]).encode(), f"despatch_2026-09-{day}.csv")
    desk.process()
    assert desk.outcomes()[-2:] == ["row_count", "loaded" if first else "ambiguous"]
    assert not first or desk.rows("despatched")[-1] == ("2026-04-03",)


@pytest.mark.parametrize("rebuild", [False, True])
def test_a_file_keeps_its_reading_after_the_habit_has_changed(desk, rebuild):
    written = {14: "13/04/2026", 15: "03/04/2026", **dict.fromkeys((16, 17, 18), "05/23/2026"), 19: "03/04/2026"}
    process(desk, {f"despatch_2026-09-{day}.csv": despatches(f"K{day}", day=one) for day, one in written.items()})
    desk.dock.replay("despatches", rebuild=rebuild)
    assert desk.rows("despatched") == [("2026-04-13",), ("2026-04-03",), *[("2026-05-23",)] * 3, ("2026-03-04",)]


DAY_FIRST, MONTH_FIRST = "25/04/2026", "04/25/2026"
USUAL = dict.fromkeys(range(100, 105), DAY_FIRST)


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize(
    ("earlier", "day", "outcome"),
    [
        (USUAL | {105: MONTH_FIRST}, 110, "ambiguous"),
        (USUAL | {105: MONTH_FIRST} | dict.fromkeys(range(106, 109), DAY_FIRST), 110, "2025-04-03"),
        (USUAL | dict.fromkeys(range(5), MONTH_FIRST), 110, "2025-04-03"),
        (USUAL | dict.fromkeys(range(5), MONTH_FIRST), 10, "2025-03-04"),
    ],
    ids=["after an odd file", "long after it", "after a backfill", "in the backfill"],
)
def test_a_habit_is_what_the_nearest_files_agree_on(desk, monkeypatch, earlier, day, outcome, at_once):
    monkeypatch.setattr(evaluation, "_PROOFS", 5)
    desk.configure()
    for number, written in (earlier | {day: "03/04/2025"}).items():
        desk.land("drop", despatches(f"K{number}", day=written), dated(number)[0])
        if not at_once:
            desk.process()
    desk.process()
    loaded = dict(desk.rows("consignment, despatched"))
    assert loaded.get(f"K{day}", desk.outcomes()[-1]) == outcome


@pytest.mark.parametrize(("earlier", "outcome"), [("20/02/2026", "2026-03-04"), ("22/03/2026", "ambiguous")])
def test_the_business_date_outranks_a_habit_only_where_rows_have_been_of_their_own_day(desk, earlier, outcome):
    written = {"02-20": earlier, "03-04": "03/04/2026"}
    process(desk, {f"despatch_2026-{day}.csv": despatches(day, day=one) for day, one in written.items()})
    desk.dock.replay("despatches")
    assert dict(desk.rows("consignment, despatched")).get("03-04", desk.outcomes()[-1]) == outcome


def test_three_answers_are_a_habit_which_the_business_date_does_not_overrule(desk):
    desk.configure()
    asked = []
    for day in range(5, 10):
        file = desk.drop(despatches(f"K{day}", day=f"0{day}/10/2026"), f"despatch_2026-09-0{day}.csv")
        if file.reason == "ambiguous":
            asked.append(day)
            desk.dock.decide(file.id, ReadAs("dmy"))
    assert asked == [5, 6, 7, 9]
    assert desk.rows("despatched") == [(f"2026-10-0{day}",) for day in range(5, 10)]
