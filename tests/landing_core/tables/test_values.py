from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landing_core.base.outcomes import Reason
from landing_core.tables.table import Hints
from tests.landing_core.tables.reading import column, read, rows, stop, values

MONEY = "decimal(12,2)"


@pytest.mark.parametrize(
    ("written", "meant"),
    {
        "1,204.50": "1204.50",
        "1.204,50": "1204.50",
        "1 204,50": "1204.50",
        "1\xa0204,5": "1204.50",
        "1\u202f204,50\xa0€": "1204.50",
        "CHF 1'204.50": "1204.50",
        "1’204.50": "1204.50",
        "12,34,567.80": "1234567.80",
        "1.250.430": "1250430.00",
        "R$ 1.204,50": "1204.50",
        "12.50 EUR": "12.50",
        "EUR12.50": "12.50",
        "12.50-": "-12.50",
        "12,50- €": "-12.50",
        "(£1,204.50)": "-1204.50",
        "$ (12.50)": "-12.50",
        "£-12.50": "-12.50",
        "−12.50": "-12.50",
        "+12.50": "12.50",
        ".5": "0.50",
        "-,5": "-0.50",
        "12.": "12.00",
        "00000012.50": "12.50",
        "12.5000": "12.50",
        "1.2045e3": "1204.50",
        "0.30000000000000004": "0.30",
        "114.99999999999999": "115.00",
        "5.551115123125783e-17": "0.00",
        "123456789.120000005": "123456789.12",
        '="12.50"': "12.50",
        "N/A": None,
        "null": None,
        " - ": None,
    }.items(),
)
def test_money_is_read_as_people_write_it(written, meant):
    assert values(MONEY, written) == [meant]


@pytest.mark.parametrize(
    ("type", "written", "words"),
    [
        (MONEY, "19.995", "has more than 2 decimal places"),
        (MONEY, "19.990000100", "decimal places"),
        (MONEY, "12345678901.00", "is too large for decimal(12,2)"),
        (MONEY, "1,20,4.50", "is not a number"),
        (MONEY, "12 34", "is not a number"),
        (MONEY, "(12.50", "is not a number"),
        (MONEY, "--12", "is not a number"),
        (MONEY, "12 kg", "is not a number"),
        (MONEY, "15%", "is not a number"),
        (MONEY, "12,5", "has a decimal comma"),
        (MONEY, "#DIV/0!", "spreadsheet error"),
        ("float", "inf", "is not a number"),
        ("float", "1e999", "too large"),
        ("integer", "2.5", "is not a whole number"),
        ("integer", "9223372036854775808", "too large"),
        ("integer", "4.00712E+11", "cut short"),
        ("text", "4.00712E+11", "cut short"),
        ("text", "#REF!", "spreadsheet error"),
        ("text", "a\0b", "NUL"),
        ("boolean", "maybe", "yes or no"),
        ("date", "2026-02-30", "is not a date"),
        ("date", "12", "is not a date"),
        ("date", "Sep 2026", "is not a date"),
        ("date", "14/09", "is not a date"),
        ("timestamp", "2026-09-14 25:00", "is not a"),
    ],
)
def test_a_bad_value_is_named_with_its_row_and_column(type, written, words):
    good = {"date": "2026-09-14", "timestamp": "2026-09-14", "boolean": "yes"}.get(type, "1.00")
    [problem] = stop(*column(type, good, good, written)).rows
    assert (problem.row, problem.column) == (4, "value")
    assert problem.message.startswith("Row 4, value: ")
    assert words in problem.message


@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=8), st.sampled_from([",.", ".,", " ,", "'."])
)
@settings(max_examples=40)
def test_any_amounts_survive_any_country(amounts, marks):
    written = [f"{amount:,}".translate(str.maketrans(",.", marks)) for amount in amounts]
    assert list(map(Decimal, values(MONEY, *written))) == amounts


def test_text_stays_exact():
    kept = ["00123", "NA", "null", "-", "1e5", "12345678901234567890", "TRUE", "=1+1", "a  b", "Totally", "12E345"]
    assert values("text", *kept) == kept


def test_integers_floats_and_booleans():
    assert values("integer", "3.0", "007", "-9223372036854775807", "1,234") == [3, 7, -9223372036854775807, 1234]
    assert values("float", "0.1234567890123", "1e-12", "1,234.5", "NaN") == [0.1234567890123, 1e-12, 1234.5, None]
    assert values("boolean", "Y", "no", "TRUE", "0", "") == [True, False, True, False, None]
    assert values("decimal(38,10)", big := "1234567890123456789012345678.0123456789") == [big]


def test_empty_markers_replace_the_usual_ones_and_reach_text():
    assert values("text", "NULL", "NA", empty_markers=["NULL"]) == [None, "NA"]
    assert values("integer", "-999", "1", empty_markers=["-999"]) == [None, 1]
    assert "N/A" in stop(*column("integer", "N/A", "1"), empty_markers=[]).message


@pytest.mark.parametrize("type", [MONEY, "decimal(12,3)", "float", "integer"])
@pytest.mark.parametrize("cell", ["1.234", "1,234", "£1,234"])
def test_a_number_with_two_readings_is_held(type, cell):
    stopped = stop(*column(type, cell, "12"))
    assert stopped.reason is Reason.AMBIGUOUS
    assert "decimal_mark" in stopped.message


def test_what_settles_a_decimal_mark():
    assert values("float", "1.234", "0.125") == [1.234, 0.125]
    assert values("float", "1.234", "1,5") == [1234, 1.5]
    assert values("float", "1.234", decimal_mark=",") == [1234]
    assert values("float", "1.234", decimal_mark=".") == [1.234]
    assert rows("n;amount\n1.234;9,50\n", {"n": "integer", "amount": MONEY}) == [[1234, "9.50"]]
    assert rows('id,n\na,"1,234"\n', {"id": "text", "n": "integer"}) == [["a", 1234]]


def test_a_column_of_mixed_conventions_is_never_half_loaded():
    mixed = column("date", "14/09/2026", "09/15/2026", "03/04/2026")
    assert stop(*mixed).reason is Reason.BAD_VALUES
    assert stop(*mixed, bad_rows="skip").reason is Reason.AMBIGUOUS
    assert read(*mixed, bad_rows="skip", date_order="dmy").bad_row_count == 1


def test_currencies_are_not_added_together():
    assert values(MONEY, "£1.50", "GBP 2.50") == ["1.50", "2.50"]
    assert "another currency" in stop(*column(MONEY, "£1.50", "€2.50")).message


def test_the_feed_says_whether_credits_are_negative():
    assert "negative_side" in stop(*column(MONEY, "1.50 CR")).message
    assert values(MONEY, "1.50 CR", "2.50DR", "3.50", negative_side="CR") == ["-1.50", "2.50", "3.50"]


@pytest.mark.parametrize(
    "written",
    [
        "14/09/2026",
        "9/14/2026",
        "14.9.26",
        "14. 9. 2026",
        "2026/09/14",
        "2026-9-14",
        "20260914",
        "14092026",
        "46279",
        "46279.0",
        "14-Sep-26",
        "14SEP2026",
        "14 September 2026",
        "Sep 14, 2026",
        "Sept. 14th 2026",
        "Monday, 14 September 2026",
        "14. September 2026",
        "14 sept. 2026",
        "14 de septiembre de 2026",
        "2026-Sep-14",
        "2026年9月14日",
        "2026-09-14 00:00:00",
        "2026-09-14T23:59:59.5",
        "9/14/2026 12:00:00 AM",
        "2026-09-14T00:00:00+02:00",
        "2026-09-14T00:00:00.000Z",
        "14/09/2026 17:05",
        "2026-09-14Z",
        "2026-09-14+02:00",
    ],
)
def test_a_date_is_read_as_people_write_it(written):
    assert values("date", written) == ["2026-09-14"]


def test_an_instant_in_utc_falls_on_the_feeds_own_day():
    assert values("date", "2026-09-13T23:00:00Z", hints=Hints(timezone="Europe/London")) == ["2026-09-14"]


@pytest.mark.parametrize(
    ("written", "meant"),
    {
        "2026-09-14T10:00:00Z": "09-14 10:00:00",
        "2026-09-14 10:00": "09-14 09:00:00",
        "2026-09-14": "09-13 23:00:00",
        "2026-09-14T10:00:00.123456+05:30": "09-14 04:30:00.123456",
        "2026-09-14 10:00:00 -0400": "09-14 14:00:00",
        "2026-09-14 10:00:00+02": "09-14 08:00:00",
        "9/14/2026 12:05 am": "09-13 23:05:00",
        "9/14/2026 1:05:09 PM": "09-14 12:05:09",
        "Mon, 14 Sep 2026 10:00:00 GMT": "09-14 10:00:00",
        "46279.75": "09-14 17:00:00",
        "2026-10-25 01:30": "10-25 00:30:00",
    }.items(),
)
def test_a_timestamp_is_kept_in_utc(written, meant):
    assert values("timestamp", written, hints=Hints(timezone="Europe/London")) == [f"2026-{meant}+00:00"]


def test_a_time_that_the_clocks_skipped_is_bad():
    stopped = stop(*column("timestamp", "2026-03-29 01:30"), hints=Hints(timezone="Europe/London"))
    assert "Europe/London" in stopped.message


def test_what_settles_day_and_month():
    assert values("date", "03/04/2026", "04/25/2026")[0] == "2026-03-04"
    assert values("date", "03/04/2026", hints=Hints(date(2026, 4, 3))) == ["2026-04-03"]
    assert values("date", "03/04/2026", hints=Hints(date(2026, 3, 5))) == ["2026-03-04"]
    assert values("date", "03/04/2026", hints=Hints(date(2026, 9, 14), "mdy")) == ["2026-03-04"]
    assert values("date", "01/09/2026", "02/09/2026", "07/09/2026", hints=Hints(date(2026, 9, 30)))[0] == "2026-09-01"
    assert values("date", "03/04/2026", date_order="mdy") == ["2026-03-04"]
    assert values("date", "04/04/2026") == ["2026-04-04"]
    assert rows("a,b\n03/04/2026,04/25/2026\n", {"a": "date", "b": "date"})[0][0] == "2026-03-04"
    assert "date_order" in stop(*column("date", "10/12/2026")).message


def test_only_an_order_that_the_file_proved_is_passed_on():
    assert read(*column("date", "04/25/2026")).date_order == "mdy"
    assert read(*column("date", "03/04/2026"), hints=Hints(date(2026, 4, 3))).date_order is None


def test_a_short_year_that_may_come_first_is_held():
    assert "ymd" in stop(*column("date", "26-09-14", "26-09-15")).message
    assert values("date", "26-09-14", date_order="ymd") == ["2026-09-14"]
    assert values("date", "14/09/55") == ["1955-09-14"]


def test_a_pinned_format_is_the_only_one():
    assert values("date", "140926", date_format="%d%m%y") == ["2026-09-14"]
    assert values({"type": "timestamp", "date_format": "%Y%m%d%H%M%z"}, "202609141000+0200") == [
        "2026-09-14 08:00:00+00:00"
    ]
    assert "%d/%m/%Y" in stop(*column("date", "2026-09-14"), date_format="%d/%m/%Y").message
    assert stop(*column("date", "14/09/26"), date_format="%d/%m/%Y").reason is Reason.BAD_VALUES


def test_a_dash_may_stand_for_no_cents_or_for_zero():
    assert values("decimal(8,2)", "5,-", "-1.204,--", "3,50-", "- €") == ["5.00", "-1204.00", "-3.50", "0.00"]
    assert values("decimal(8,2)", " £-   ", "£-5.25", "£5.-") == ["0.00", "-5.25", "5.00"]


@pytest.mark.parametrize(
    "cell",
    [
        "14-SEP-26 05.05.09.000000 PM",
        "2026-09-14-17.05.09.000000",
        "14SEP2026:17:05:09",
        "20260914170509",
        "20260914T180509+0100",
        "September 14, 2026 at 5:05:09 PM",
    ],
)
def test_the_times_that_databases_write_are_read(cell):
    assert values("timestamp", cell) == ["2026-09-14 17:05:09+00:00"]


def test_a_date_of_zeros_is_empty_and_a_number_of_zeros_is_not():
    assert values("date", "00.00.0000", "00000000", "0000-00-00 00:00:00") == [None] * 3
    assert values("date", "1899-12-31", "1850-01-02") == [None, "1850-01-02"]
    assert values("integer", "00000000") == [0]


@pytest.mark.parametrize("cell", ["'-12", "\u200e-12.00", "Fr. -12.00", "-12 kr.", "-12,00 kr.", "-Rs.12"])
def test_marks_around_an_amount_are_no_part_of_it(cell):
    assert values("decimal(6,2)", cell) == ["-12.00"]


@pytest.mark.parametrize("cell", ["#NV", "#BEZUG!", "#¡VALOR!", "#Error", "Err:502", "7.041234e+11"])
def test_what_another_program_made_of_a_value_is_no_text(cell):
    assert "spreadsheet" in stop(*column("text", cell)).message


@pytest.mark.parametrize(
    "cell",
    [
        "ر.س.\u200f312.40",
        "312.40 د.إ",
        "\u200f٣١٢٫٤٠\xa0ج.م.\u200f",
        "312,40 руб.",
        "312,40 лв.",
        "₪ 312.40",
        "３１２．４０円",
        "RM312.40",
    ],
)
def test_an_amount_may_be_written_in_another_script(cell):
    assert values(MONEY, cell) == ["312.40"]


@pytest.mark.parametrize("cell", ["312万", "312 шт.", "312 тыс."])
def test_a_word_in_another_script_is_no_currency(cell):
    assert "is not a number" in stop(*column(MONEY, cell)).fact


@pytest.mark.parametrize(
    "content",
    [
        "id,amount,\na,1.50,\nb,2.50,CR\n",
        "id,amount,,note\na,1.50,Dr,x\nb,2.50, Cr. ,x\n",
        "id,amount\na,1.50\nb,2.50,CR\n",
        "id,,amount\na,DR,1.50\nb,CR,2.50\n",
    ],
)
def test_a_side_under_no_header_belongs_to_the_amount_beside_it(content):
    columns = {"id": "text", "amount": MONEY}
    assert stop(content, columns).code == "negative_side"
    assert rows(content, columns, negative_side="CR") == [["a", "1.50"], ["b", "-2.50"]]


def test_cents_are_not_read_as_dollars():
    assert stop(*column("decimal(8,2)", "1.20", "50¢")).reason == "bad_values"


@pytest.mark.parametrize(
    ("type", "cell", "words"),
    [
        ("date", "14/09/2569", "Buddhist era"),
        ("date", "2569-09-14", "Buddhist era"),
        ("timestamp", "2569-09-14T08:00:00Z", "Buddhist era"),
        ({"type": "date", "date_format": "%d%m%Y"}, "14092569", "Buddhist era"),
        ("date", "14/09/69", "Buddhist era"),
        ("date", "1448/04/02", "Hijri"),
    ],
)
def test_a_year_of_another_calendar_is_not_taken_for_ours(type, cell, words):
    assert words in stop(*column(type, cell)).fact


def test_far_and_old_dates_of_our_own_are_read():
    assert values("date", "2499-12-31", "2999-06-30", "1400-01-01") == ["2499-12-31", "2999-06-30", "1400-01-01"]
    assert values("date", "14/09/69", "20/03/81") == ["1969-09-14", "1981-03-20"]
    assert values("date", "14/09/1969") == ["1969-09-14"]


def test_one_date_that_falls_on_the_business_date_by_chance_settles_nothing():
    day, far = date(2026, 3, 4), ("03/04/2026", "10/04/2026", "12/05/2026")
    assert values("date", *far, hints=Hints(day, "dmy"))[0] == "2026-04-03"
    assert stop(*column("date", *far), hints=Hints(day)).code == "date_order"
    nearer = ("03/04/2026", "03/11/2026", "03/12/2026")
    assert values("date", *nearer, hints=Hints(day))[0] == "2026-03-04"
    assert stop(*column("date", *nearer), hints=Hints(day, "dmy")).code == "date_order"


PERCENT = {"type": "decimal(8,3)", "unit": "%"}


@pytest.mark.parametrize("bare", ["0.07", "-0.5", "1", "1.25"])
def test_a_bare_fraction_among_percentages_is_refused(bare):
    [problem] = stop(*column(PERCENT, "12.5%", bare, "20%")).rows
    assert problem.row == 3
    assert "fraction" in problem.message


def test_bare_percentages_are_read():
    assert values(PERCENT, "12.5%", "7", "0", "0.5%") == ["12.500", "7.000", "0.000", "0.500"]
    assert values(PERCENT, "12.5", "0.07") == ["12.500", "0.070"]


def test_thousands_are_not_taken_for_the_decimals_of_a_pinned_mark():
    assert "thousands" in stop(*column(MONEY, "1,200", "2,500", "750"), decimal_mark=",").fact
    assert values(MONEY, "1,200", "750,000", "0", decimal_mark=",") == ["1.20", "750.00", "0.00"]
    assert values(MONEY, "1,200", "2,5", "750", decimal_mark=",") == ["1.20", "2.50", "750.00"]
    assert values(MONEY, "1.200", "750", decimal_mark=",") == ["1200.00", "750.00"]
    assert values("decimal(8,3)", "1,200", "750", decimal_mark=",") == ["1.200", "750.000"]


def test_a_comma_between_commas_is_for_thousands_if_decimals_would_not_fit():
    content = 'id,n\na,"1,204"\nb,"2,500"\n'
    assert rows(content, {"id": "text", "n": MONEY}) == [["a", "1204.00"], ["b", "2500.00"]]
    for fits in ("decimal(12,3)", "float", {"type": MONEY, "round": True}):
        assert stop(content, {"id": "text", "n": fits}).code == "decimal_mark"
    assert stop('id,n\nb,"2,500"\n', {"id": "text", "n": MONEY}).code == "decimal_mark"


def test_rand_are_read_in_a_column_of_amounts():
    written = ("R1 204.50", "R 3.00", "-R250", "(R0.50)", "R-1.50", "ZAR 2.00")
    assert values(MONEY, *written) == ["1204.50", "3.00", "-250.00", "-0.50", "-1.50", "2.00"]
    assert "another currency" in stop(*column(MONEY, "R1.50", "$2.50")).fact
    assert "is not a number" in stop(*column(MONEY, "R001")).fact
    assert "is not a whole number" in stop(*column("integer", "R1")).fact
