"""Rolling windows and month-to-date files, from arrival to table."""

import random
from datetime import UTC, date, datetime, timedelta

import pytest

from landing_core.base.outcomes import Reason, Status
from landing_core.review.actions import Approve
from tests.harness import HEADER, feed

REPLACE = 'load = "replace"\nreplace_by = "despatched"\n'
FIRST = date(2026, 8, 1)


def rows_of(days, each=1, depot="Leeds"):
    lines = (f"{depot}{day:%y%j}-{n},{depot},1,1.00,{day}\n" for day in days for n in range(each))
    return "".join([f"{HEADER}\n", *lines]).encode()


def days_to(last, count):
    return [last - timedelta(back) for back in reversed(range(count))]


def test_each_depot_has_a_window_of_its_own_which_its_hours_share(desk):
    desk.configure(feed(REPLACE, filename="despatch_{part}_{date}_{time}.csv"))
    for depot, time, count in (("ayr", "0800", 3), ("cork", "0800", 3), ("ayr", "0900", 2)):
        desk.drop(rows_of(days_to(FIRST, count), depot=depot), f"despatch_{depot}_{FIRST}_{time}.csv")
    counts = desk.site.query("select _file_id, count(*) from despatches group by 1")
    assert counts == [(1, 1), (2, 3), (3, 2)]


def test_a_month_to_date_meets_a_daily_expectation_across_the_months_end(desk):
    expect = '[feeds.despatches.expect]\non = "daily"\nsince = 2026-08-01\nwindow = "18:00-23:00"'
    desk.configure(feed(REPLACE), expect)
    for day in days_to(date(2026, 9, 3), 34):
        desk.site.now = datetime(day.year, day.month, day.day, 19, tzinfo=UTC)
        name = f"despatch_{day}.csv" if day.day % 2 else f"despatch_{day:%Y-%m}.csv"
        assert desk.drop(rows_of(days_to(day, day.day), each=20), name).business_date == day
    assert set(desk.outcomes()) == {Status.LOADED}
    assert len(desk.rows()) == 34 * 20
    assert {entry.state for entry in desk.dock.calendar("despatches", FIRST, day)} == {"met"}
    assert desk.drop(rows_of(days_to(date(2026, 8, 31), 31), 21), "despatch_2026-08.csv").business_date.day == 31


def test_a_window_with_far_fewer_rows_a_day_is_still_held(desk):
    desk.configure(feed(REPLACE))
    for day in days_to(date(2026, 9, 9), 9):
        desk.drop(rows_of(days_to(day, 7), each=20), f"despatch_{day}.csv")
    assert desk.drop(rows_of(days_to(date(2026, 9, 10), 7)), "despatch_2026-09-10.csv").reason == Reason.ROW_COUNT


def test_a_mistyped_year_does_not_wipe_the_rows_since(desk):
    desk.configure(feed(REPLACE))
    for day in days_to(date(2026, 9, 9), 3):
        desk.drop(rows_of(days_to(day, 3)), f"despatch_{day}.csv")
    held = desk.drop(rows_of([date(2016, 9, 9), *days_to(date(2026, 9, 10), 3)]), "despatch_2026-09-10.csv")
    assert (held.problem["code"], len(desk.rows())) == ("stray_date", 5)
    desk.dock.decide(held.id, Approve())
    assert len(desk.rows()) == 4


def late_row(day):
    return f"LATE,Leeds,1,9.95,{day}\n".encode()


@pytest.mark.parametrize("each", [1, 8])
@pytest.mark.parametrize("back", [1, 2, 3, 7, 400])
def test_one_back_dated_row_does_not_wipe_the_days_since(desk, back, each):
    desk.configure(feed(REPLACE))
    last = date(2026, 9, 21)
    for day in days_to(last - timedelta(1), 8):
        desk.drop(rows_of(days_to(day, 7), each), f"despatch_{day}.csv")
    file = desk.drop(rows_of(days_to(last, 7), each) + late_row(last - timedelta(6 + back)), f"despatch_{last}.csv")
    if each > 1 or back > 1:  # a day's one row may well give way to another
        assert (file.problem["code"], len(desk.rows())) == ("stray_date", 14 * each)
        assert ("cases" in file.problem["params"]) == (back == 1)


def test_a_late_row_of_last_month_does_not_wipe_its_day(desk):
    desk.configure(feed(REPLACE))
    desk.drop(rows_of(days_to(FIRST - timedelta(1), 31), 5), "despatch_2026-07-31.csv")
    held = desk.drop(rows_of([FIRST], 5) + late_row("2026-07-31"), f"despatch_{FIRST}.csv")
    assert "4 rows of 2026-07-31" in held.message


def test_a_correction_with_only_the_changed_rows_does_not_wipe_their_days(desk):
    desk.configure(feed(REPLACE))
    desk.drop(rows_of(days_to(FIRST, 5), 8), f"despatch_{FIRST}.csv")
    changed = rows_of([FIRST - timedelta(2), FIRST]).replace(b"1.00", b"2.00")
    assert desk.drop(changed, f"despatch_{FIRST}_corrected.csv").status == Status.HELD
    assert len(desk.rows()) == 40


def test_days_that_thin_out_are_asked_about_once(desk):
    desk.configure(feed(REPLACE))
    for day in days_to(FIRST, 4):
        open_orders = rows_of([day]) + rows_of(days_to(day + timedelta(3), 3), 8).partition(b"\n")[2]
        if (file := desk.drop(open_orders, f"despatch_{day}.csv")).status == Status.HELD:
            assert file.id == 2
            desk.dock.decide(file.id, Approve())
    assert (desk.outcomes(), len(desk.rows())) == ([Status.LOADED] * 4, 4 + 24)


@pytest.mark.parametrize("seed", range(3))
def test_windows_whose_rows_come_change_and_go_are_not_held_in_any_order(desk, seed):
    draw = random.Random(seed)
    desk.configure(feed(f'{REPLACE}rows = "any"'))
    lines, files = [], []
    for day in days_to(FIRST, 20):
        lines = [(one, line) for one, line in lines if (day - one).days < 7 and draw.random() > 0.02]
        for number in range(draw.choice([0, 1, 2, 9, 12])):
            dated = day - timedelta(draw.choice([0, 0, 0, 1, 3]))
            lines.append((dated, f"K{day}-{number},Leeds,1,1.00,{dated}"))
        files.append(("\n".join([HEADER, *(line for _, line in lines), ""]).encode(), f"despatch_{day}.csv"))
    files.append(files.pop(10))
    for content, name in files:
        desk.land("drop", content, name)
    desk.process()
    assert set(desk.outcomes()) <= {Status.LOADED, Reason.EMPTY}


@pytest.mark.parametrize("mark", ["_additional", "_2"])
def test_a_days_second_batch_does_not_wipe_its_first_unasked(desk, mark):
    desk.configure(feed(REPLACE))
    desk.drop(rows_of([FIRST], 8), f"despatch_{FIRST}.csv")
    held = desk.drop(rows_of([FIRST], 8, "Cork"), f"despatch_{FIRST}{mark}.csv")
    assert held.problem["code"] == "other_window"


@pytest.mark.parametrize("settings", [REPLACE, 'load = "upsert"\nkey = ["consignment"]\n'])
def test_an_old_file_under_a_new_date_undoes_no_later_change(desk, settings):
    desk.configure(feed(settings))
    old = rows_of(days_to(FIRST, 4))
    for later, content in enumerate([old, old, old.replace(b"1.00", b"2.00", 1), old]):
        desk.drop(content, f"despatch_{FIRST + timedelta(later)}.csv")
    assert desk.outcomes() == [Status.LOADED] * 3 + [Reason.STALE_COPY]


def test_a_feed_with_few_rows_far_apart_is_not_held(desk):
    desk.configure(feed(REPLACE))
    days = [date(2026, 1, 5), date(2026, 8, 1), date(2026, 8, 2), date(2026, 8, 3)]
    for count in (2, 3, 4):
        assert desk.drop(rows_of(days[:count]), f"despatch_{days[count - 1]}.csv").status == Status.LOADED


def test_one_depots_window_does_not_wipe_anothers_unasked(desk):
    desk.configure(feed(REPLACE))
    desk.drop(rows_of(days_to(FIRST, 4), depot="Ayr"), f"despatch_ayr_{FIRST}.csv")
    held = desk.drop(rows_of(days_to(FIRST, 4), depot="Cork"), f"despatch_cork_{FIRST}.csv")
    assert (held.problem["code"], set(desk.rows("depot"))) == ("other_window", {("Ayr",)})
    assert "{part}" in held.message


@pytest.mark.parametrize("settings", [REPLACE, 'load = "upsert"\nkey = ["consignment"]\n'])
@pytest.mark.parametrize("each", [2, 5])
def test_a_correction_that_drops_its_oldest_row_does_not_leave_it_there(desk, settings, each):
    desk.configure(feed(settings))
    corrected, stray = rows_of([FIRST], each), f"X9,Leeds,1,9.95,{FIRST - timedelta(1)}\n".encode()
    desk.drop(corrected + stray, f"despatch_{FIRST}.csv")
    held = desk.drop(corrected, f"despatch_{FIRST}_v2.csv")
    assert held.reason == Reason.CONFLICT
    desk.dock.decide(held.id, Approve())
    assert len(desk.rows()) == each


def test_a_correction_that_redates_its_oldest_row_does_not_double_it(desk):
    desk.configure(feed(REPLACE))
    for day, mark in ((FIRST - timedelta(1), ""), (FIRST, "_v2")):
        desk.drop(rows_of([FIRST], 5) + f"X9,Leeds,1,9.95,{day}\n".encode(), f"despatch_{FIRST}{mark}.csv")
    assert (desk.outcomes(), len(desk.rows())) == ([Status.LOADED, Reason.CONFLICT], 6)


def test_a_window_that_moves_on_under_one_name_is_not_held(desk):
    desk.configure(feed(REPLACE))
    desk.drop(rows_of(days_to(FIRST - timedelta(1), 7)), f"despatch_{FIRST}.csv")
    desk.drop(rows_of(days_to(FIRST, 7)).replace(b"1.00,2026-07-30", b"2.00,2026-07-30"), f"despatch_{FIRST}.csv")
    assert (desk.outcomes(), len(desk.rows())) == ([Status.LOADED] * 2, 8)


def test_a_later_run_of_the_same_window_is_not_held(desk):
    desk.configure(feed(REPLACE))
    for run, each in ((417, 2), (418, 3)):
        desk.drop(rows_of(days_to(FIRST, 4), each), f"despatch_{FIRST}_run{run}.csv")
    assert (desk.outcomes(), len(desk.rows())) == ([Status.LOADED] * 2, 12)
