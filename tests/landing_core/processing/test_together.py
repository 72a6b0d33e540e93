"""Small files are read together, and a backlog of them in a second process, which must change nothing but the time."""

import json

import pytest

from landing_core.base.isolation import ChildLost
from landing_core.processing import evaluation, reading, reading_process, together
from tests.harness import despatches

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
    assert desk.rows("despatched")[-1] == ("2025-08-09",)


def test_files_that_show_their_own_habit_are_read_once(desk, monkeypatch):
    monkeypatch.setattr(reading, "read_table", None)
    process(desk, {f"despatch_2026-09-{day}.csv": despatches(f"K{day}", day=f"{day}/08/2026") for day in (13, 14)})
    assert desk.rows("despatched") == [("2026-08-13",), ("2026-08-14",)]


def test_a_few_files_and_large_ones_are_read_here(desk, answers, monkeypatch):
    process(desk, dict(list(BACKLOG.items())[:2]))
    monkeypatch.setattr(evaluation, "_SMALL", 10)
    process(desk, {f"despatch_2026-09-0{day}.csv": despatches(f"K{day}") for day in range(1, 6)})
    assert answers == []
