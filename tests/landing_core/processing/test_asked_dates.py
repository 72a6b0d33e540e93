"""What becomes of a download that gives another day than was asked for. An `http` source stands for a portal."""

from datetime import UTC, date, datetime

import pytest

import feeddock
from landing_core.landing.collecting import collect
from tests.collectors.scripted_server import Answer, running_vendor
from tests.harness import COLUMNS, HEADER, feed

TODAY = 25


def rows(*days, key="C"):
    return "".join([f"{HEADER}\n", *(f"{key}{n},Leeds,{day},10.50,2026-09-{day:02}\n" for n, day in enumerate(days))])


@pytest.fixture
def export(site):
    """Ask for days of September, each answered with a name and rows, and give every file's outcome."""

    def ask(answers, columns=COLUMNS, extra=""):
        source = f'[sources.export]\nkind = "http"\nurl = "{vendor.url}/{{date:%d}}"'
        site.configure(source, feed(extra, source="export", filename="*", columns=columns))
        for day, (name, text) in answers.items():
            vendor.answers[f"/{day:02}"] = Answer(text.encode(), headers={"Content-Disposition": f"filename={name}"})
        assert collect(site.dock, "export", dates=[date(2026, 9, day) for day in answers]).ok
        site.dock.process()
        return [file.reason or file.status for file in site.dock.files()]

    site.now = datetime(2026, 9, TODAY, 12, tzinfo=UTC)
    with running_vendor() as vendor:
        yield ask


@pytest.mark.parametrize(
    ("name", "days"),
    [
        ("d_2026-09-10.csv", [10]),
        ("d_10.09.2026.csv", [8, 9]),
        ("d_20260918_0600.csv", [18]),
        ("d_2026-09-10_exported_2026-09-25.csv", [9, 10]),
        ("d_2026-09-01_to_2026-09-07.csv", [1, 7]),
        ("d_2026-08.csv", [1, 2]),
        ("export.csv", [13, 13]),
        ("export_2026-09-25.csv", [10]),
        ("d_2026-09-14.csv", [18]),
    ],
)
def test_another_days_file_is_held(export, name, days):
    assert export({14: (name, rows(*days))}) == ["wrong_date"]


@pytest.mark.parametrize(
    ("name", "days"),
    [
        ("d_2026-09-14.csv", [14]),
        ("export_2026-09-25_1200.csv", [14]),
        ("export.csv", [TODAY]),
        ("export.csv", [12, 13, 14]),
        ("export.csv", [7, 13]),
        ("export.csv", [30]),
        ("d_2026-09-14.csv", [11]),
        ("d_2026-09-15.csv", [14]),
        ("d_2026-09-08_2026-09-14.csv", [8, 9]),
        ("d_2026-09.csv", [1, 2]),
    ],
)
def test_an_honest_file_loads(export, name, days):
    assert export({14: (name, rows(*days))}) == ["loaded"]


def test_a_name_that_can_be_read_as_the_date_asked_for_is(export):
    assert export({3: ("d_09-03-2026.csv", "a"), 4: ("d_04-09-2026.csv", "b")}, columns="") == ["loaded", "loaded"]


def test_date_offset_and_a_pinned_date_are_respected(export):
    assert export({14: ("d_2026-09-15.pdf", "a")}, "", "date_offset = -1") == ["loaded"]
    assert export({16: ("d_2026-09-10.pdf", "b")}, "", 'business_date = "filename"') == ["loaded", "loaded"]


@pytest.mark.parametrize("right_day", [18, TODAY])
def test_a_source_that_ignores_the_date_loads_only_the_right_one(export, site, right_day):
    same = f"d_2026-09-{right_day}.csv", rows(right_day)
    assert export({14: same, right_day: same}) == ["wrong_date", "loaded"]
    assert site.query("select _business_date from despatches") == [(f"2026-09-{right_day}",)]


@pytest.mark.parametrize("columns", [COLUMNS, ""])
def test_the_latest_file_in_place_of_an_unpublished_one_troubles_nobody(export, site, columns):
    latest = "d_2026-09-14.csv", rows(14)
    assert export({14: latest, 15: latest}, columns) == ["loaded", "duplicate"]
    assert not site.dock.ready("despatches", date(2026, 9, 15))
    assert export({15: ("d_2026-09-15.csv", rows(15))}, columns) == ["loaded", "duplicate", "loaded"]


def test_a_feed_that_always_lags_is_asked_about_once(export, site):
    backfill = {day: ("export.csv", rows(day - lag)) for day, lag in ((14, 3), (15, 1), (16, 1))}
    assert export(backfill) == ["wrong_date"] * 3
    site.dock.decide(1, feeddock.Approve())
    assert export({17: ("export.csv", rows(16))}) == ["loaded"] * 4


def test_earlier_files_show_whether_a_column_gives_the_day(export):
    export({14: ("d_2026-09-14.csv", rows(14))})
    assert export({16: ("d_2026-09-16.csv", rows(15))})[-1] == "wrong_date"
    export({17: ("d_2026-09-17.csv", rows(15, 16, 17, key="D"))})
    assert export({19: ("d_2026-09-19.csv", rows(18, key="E"))})[-1] == "loaded"


def test_another_days_file_leaves_review_once_the_right_one_has_loaded(export, site):
    assert export({14: ("d_2026-09-10.csv", rows(10)), 15: ("d_2026-09-11.csv", rows(11))}) == ["wrong_date"] * 2
    assert export({14: ("d_2026-09-14.csv", rows(14))}) == ["superseded", "wrong_date", "loaded"]
    assert "File 3 is the right one" in site.dock.files()[0].message
    for options in ((), ("--rebuild",)):
        site.run("replay", "--feed", "despatches", *options)
        assert [file.reason or file.status for file in site.dock.files()] == ["superseded", "wrong_date", "loaded"]
    site.dock.decide(3, feeddock.Dismiss("Not complete"))
    assert site.dock.files()[0].reason == "wrong_date"


def test_it_stays_if_it_came_later_or_is_another_report(export):
    export({14: ("d_2026-09-14.csv", rows(14)), 15: ("returns_2026-09-11.csv", rows(11))})
    later = export({14: ("d_2026-09-10.csv", rows(10)), 15: ("d_2026-09-15.csv", rows(15))})
    assert later == ["loaded", "wrong_date", "wrong_date", "loaded"]
