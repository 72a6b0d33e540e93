"""Dates and times that a cell alone does not settle."""

from datetime import date

import pytest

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
