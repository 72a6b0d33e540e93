"""Dates and times that a cell alone does not settle."""

from datetime import date

import pytest

from landing_core.formats.readers import csv as delimited
from landing_core.tables.table import Hints
from tests.landing_core.tables.reading import column, read, rows, stop, values

TWO_DATES = {"day": "date", "due": "date"}


@pytest.mark.parametrize(
    ("day", "cells"),
    [
        pytest.param(date(2026, 11, 11), ["11/12/2026"] * 2, id="due in a month"),
        pytest.param(date(2026, 3, 4), ["03/04/2026"] * 50, id="due in 30 days, or saved month first"),
        pytest.param(date(2026, 1, 5), ["01/02/2026", "01/03/2026", "01/04/2026"], id="starts of months"),
        pytest.param(date(2026, 10, 8), ["10/01/2026", "10/02/2026"], id="last week, month first"),
        pytest.param(date(2026, 10, 8), ["10/02/2026"], id="one day of last week"),
        pytest.param(date(2026, 10, 1), ["10/06/2026", "10/07/2026"], id="next week, month first"),
    ],
)
def test_a_file_is_held_if_its_date_speaks_against_the_earlier_files(day, cells):
    stopped = stop(*column("date", *cells), hints=Hints(day, "dmy"))
    assert stopped.code == "date_order"
    assert "Earlier files were day first" in stopped.fact


@pytest.mark.parametrize(("cell", "meant"), [("09/10/2026", "2026-10-09"), ("09/11/2026", "2026-11-09")])
def test_a_date_that_is_merely_nearer_the_other_way_follows_the_earlier_files(cell, meant):
    assert values("date", cell, hints=Hints(date(2026, 9, 28), "dmy")) == [meant]


def test_the_business_date_gives_all_of_a_files_columns_one_order():
    content, day = "day,due\n04/03/2026,03/04/2026\n", date(2026, 3, 4)
    assert rows(content, TWO_DATES, Hints(day, "dmy")) == [["2026-03-04", "2026-04-03"]]
    assert stop(content, TWO_DATES, Hints(day)).code == "date_order"
    assert rows("day,due\n04/03/2026,01/06/2026\n", TWO_DATES, Hints(day)) == [["2026-03-04", "2026-06-01"]]


def test_a_reading_by_the_business_date_is_recorded_for_a_replay():
    assert read(*column("date", "03/04/2026"), hints=Hints(date(2026, 3, 5))).account["assumed_date_order"] == "mdy"


LONDON = Hints(timezone="Europe/London")


def in_utc(times, type="timestamp"):
    """Read times of the night when London's clocks go back from 02:00 to 01:00."""
    read = values(type, *(f"25/10/2026 {time}" for time in times.split()), hints=LONDON)
    return " ".join(moment[11:16] for moment in read)


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("00:30 01:00 01:30 01:00 01:30 02:00", "23:30 00:00 00:30 01:00 01:30 02:00"),
        ("00:00 01:00 01:00 02:00", "23:00 00:00 01:00 02:00"),
        ("00:00 00:00 01:00 01:00 01:00 01:00 02:00 02:00", "23:00 23:00 00:00 00:00 01:00 01:00 02:00 02:00"),
        ("00:30 01:30 01:00 01:30 02:00 " * 2, "23:30 00:30 01:00 01:30 02:00 " * 2),
        ("00:10 00:50 01:40 01:25 02:05", "23:10 23:50 00:40 01:25 02:05"),
        ("00:50 01:21 01:20 01:55 01:05 01:40 02:05", "23:50 00:21 00:20 00:55 01:05 01:40 02:05"),
    ],
    ids=["half hours", "hours", "two meters by time", "one meter after another", "events", "events a little late"],
)
def test_a_series_in_order_of_time_has_the_repeated_hour_twice(written, meant, step):
    assert in_utc(" ".join(written.split()[::step])).split() == meant.split()[::step]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("09:00 00:10 01:40 01:10 07:00 03:00 08:00 04:00", "09:00 23:10 00:40 00:10 07:00 03:00 08:00 04:00"),
        ("01:00 01:30 01:00 01:30", "00:00 00:30 00:00 00:30"),
        ("00:00 00:00 01:00 01:00 02:00 02:00", "23:00 23:00 00:00 00:00 02:00 02:00"),
        ("00:12 01:20 01:20 02:45", "23:12 00:20 00:20 02:45"),
    ],
    ids=["no order", "perhaps two meters", "two meters and one hour", "two events at once"],
)
def test_the_repeated_hour_is_the_first_where_no_order_tells(written, meant):
    assert in_utc(written) == meant


def test_the_repeated_hour_is_told_with_a_format_and_from_a_formula():
    times = "00:00 01:00 01:00 02:00"
    assert in_utc(times, {"type": "timestamp", "date_format": "%d/%m/%Y %H:%M"}) == "23:00 00:00 01:00 02:00"
    content = "day,time\n" + "".join(f"2026-10-25,{time}\n" for time in times.split())
    columns = {"day": "text", "time": "text", "at": {"type": "timestamp", "sql": "day || ' ' || time"}}
    assert read(content, columns, LONDON, key=["at"]).row_count == 4


@pytest.mark.parametrize(
    ("zone", "written", "meant"),
    [
        ("Europe/London", "25/10/2026 01:30 BST", "10-25 00:30"),
        ("Europe/London", "25/10/2026 01:30 GMT", "10-25 01:30"),
        ("Europe/London", "25/10/2026 01:30 GMT+1", "10-25 00:30"),
        ("Europe/London", "25/10/2026 01:30 UTC-3:30", "10-25 05:00"),
        ("Europe/London", "25/10/2026 02:30 CEST", "10-25 00:30"),
        ("Europe/London", "25/10/2026 02:30 CET", "10-25 01:30"),
        ("Australia/Brisbane", "14/09/2026 12:30 AEST", "09-14 02:30"),
        ("America/Los_Angeles", "9/14/2026 1:30 PM PDT", "09-14 20:30"),
        ("Europe/London", "14/09/2026 24:00", "09-14 23:00"),
        ("Europe/London", "2026-10-25T24:00:00", "10-26 00:00"),
    ],
)
def test_a_time_may_name_its_zone_or_end_its_day(zone, written, meant):
    assert values("timestamp", written, hints=Hints(timezone=zone)) == [f"2026-{meant}:00+00:00"]


@pytest.mark.parametrize("time", ["10:00 IST", "10:00 CST", "10:00 AEST", "10:00 CET"])
def test_a_zone_that_may_mean_two_offsets_is_refused(time):
    assert "zone" in stop(*column("timestamp", f"14/09/2026 {time}"), hints=LONDON).fact


def test_the_end_of_a_day_is_on_that_day():
    assert values("date", "14/09/2026 24:00") == ["2026-09-14"]
    assert stop(*column("timestamp", "14/09/2026 24:01")).code == "bad_rows"


@pytest.mark.parametrize("cell", ["14/09/0026", "0202-09-14", "1026-09-14"])
def test_a_mistyped_year_is_refused(cell):
    assert "year" in stop(*column("date", "13/09/2026", cell)).fact


def test_the_least_date_of_a_database_is_read():
    assert values("date", "0001-01-01") == ["0001-01-01"]


@pytest.mark.parametrize("cells", [("40926", "50926", "30926"), ("71426", "71326"), ("26257",)])
def test_a_date_of_five_digits_is_not_taken_for_a_serial(cells):
    assert "day number" in stop(*column("date", *cells)).fact


def test_old_serials_are_read():
    assert values("date", "40926", "31578") == ["2012-01-18", "1986-06-15"]
    assert values("date", "40101", "40102") == ["2009-10-15", "2009-10-16"]


@pytest.mark.parametrize("cells", [("15/03/48", "25/12/49", "31/01/50"), ("15-Mar-85", "20-Jun-38")])
def test_short_years_on_both_sides_of_the_turn_are_held(cells):
    assert "century" in stop(*column("date", *cells)).fact


def test_short_years_that_keep_together_are_read():
    assert values("date", "15/03/48", "14/09/26") == ["2048-03-15", "2026-09-14"]
    assert values("date", "15/03/51", "14/09/26") == ["1951-03-15", "2026-09-14"]
    assert values("date", "15/03/98", "14/09/31") == ["1998-03-15", "2031-09-14"]
    assert values("date", "15/03/1950", "14/09/48") == ["1950-03-15", "2048-09-14"]


def test_the_repeated_hour_is_told_across_batches(monkeypatch):
    monkeypatch.setattr(delimited, "EDGE", 128)
    monkeypatch.setattr(delimited, "BLOCK", 256)
    times = " ".join(f"0{hour}:{minute:02}" for hour in (0, 1, 1, 2) for minute in range(60))
    assert in_utc(times).split() == [f"{hour:02}:{minute:02}" for hour in (23, 0, 1, 2) for minute in range(60)]


def test_a_key_that_repeats_with_the_clocks_says_so():
    twice = column("timestamp", "25/10/2026 01:30", "25/10/2026 01:30", "24/10/2026 01:30", "24/10/2026 01:30")
    problems = stop(*twice, hints=LONDON, key=["value"]).rows
    assert ["clocks" in problem.message for problem in problems] == [True, False]


def test_nobody_is_born_decades_ahead():
    content, hints = "Date of birth\n15/01/43\n29/02/48\n14/09/92\n14/09/07\n14/09/2043\n", Hints(date(2026, 9, 14))
    years = [day[:4] for [day] in rows(content, {"date_of_birth": "date"}, hints)]
    assert years == ["1943", "1948", "1992", "2007", "2043"]
