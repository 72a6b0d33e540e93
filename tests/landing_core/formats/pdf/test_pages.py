"""What stands where one page ends and the next starts: copies, carried sums, and notes that the table goes on."""

import pytest

from landing_core.base.outcomes import Reason
from tests.landing_core.formats.pdf.drawing import COLUMNS, FUEL, HEADER, HIRE, REFUND, ROWS, footer, pdf, text_at
from tests.landing_core.tables.reading import read, rows, stop

TABLE = [HEADER, HIRE, REFUND, FUEL]
TWO, AT = {"item": "text", "amount": "decimal(12,2)"}, (50, -300)


@pytest.mark.parametrize(
    "marks",
    [
        ["ORIGINAL", "DUPLICATE", "TRIPLICATE"],
        ["Customer copy", "Office copy"],
        [16, "Kopie"],
        [0, text_at(120, 700, "COPY", 60, 30)],
    ],
)
def test_a_page_that_is_marked_as_a_copy_is_left_out(marks):
    table = read(pdf(*([mark, *TABLE, footer("Page 1 of 1")] for mark in marks)), COLUMNS)
    assert table.row_count == 3
    assert ("copy", "page 2: a copy of page 1") in [(why, text) for why, _, text, _ in table.account["examples"]]


def test_a_copy_with_other_rows_is_no_copy():
    assert rows(pdf(["ORIGINAL", HEADER, HIRE, REFUND], ["COPY", HEADER, FUEL]), COLUMNS) == ROWS


def test_a_page_that_is_there_twice_is_not_loaded_twice():
    assert "page 2 is the same as page 1" in stop(pdf(TABLE, TABLE), COLUMNS).fact
    assert len(rows(pdf(*[[HEADER, *[FUEL] * 9]] * 2), COLUMNS)) == 18


@pytest.mark.parametrize(
    ("carried", "brought"),
    [("Do przeniesienia", "Z przeniesienia"), ("So far", "Brought forward"), ("Carried forward", "So far")],
)
def test_a_sum_that_ends_one_page_and_starts_the_next_is_carried_whatever_its_label(carried, brought):
    pages = [HEADER, HIRE, FUEL, f"|{carried}|1,207.75"], [HEADER, f"|{brought}|1,207.75", REFUND]
    assert rows(pdf(*pages), COLUMNS) == [ROWS[0], ROWS[2], ROWS[1]]


def test_equal_amounts_on_either_side_of_a_page_break_are_rows_unless_they_are_the_sum():
    def pages(amount):
        first = ["Item|Amount", "Rent|300.00", "Rates|200.00", f"Deposit|{amount}"]
        return pdf(first, ["Item|Amount", f"Bond|{amount}", "Fee|20.00"], places=AT)

    assert len(rows(pages("450.00"), TWO)) == 5
    assert '"Deposit" could be a row, or a sum carried forward' in stop(pages("500.00"), TWO).fact
    assert [row[0] for row in rows(pages("500.00"), TWO, skip="Deposit")] == ["Rent", "Rates", "Fee"]


@pytest.mark.parametrize("note", ["Continued overleaf", "continued on next page", "Fortsetzung auf der Folgeseite"])
def test_a_note_that_the_table_goes_on_joins_no_cell_and_needs_another_page(note):
    first = [HEADER, HIRE, REFUND, -5, f"|{note}"]
    assert rows(pdf(first, [HEADER, "|(continued)", FUEL]), COLUMNS) == ROWS
    assert "says that it is continued" in stop(pdf(first), COLUMNS).fact


def test_a_last_page_may_carry_a_balance_forward_but_not_a_sum():
    assert stop(pdf([*TABLE, "|Carried forward|1,207.75|40.00"]), COLUMNS).code == "missing_page"
    assert rows(pdf([*TABLE, "|Balance carried forward|1,167.75"]), COLUMNS) == ROWS
    opened = [HEADER, "|Brought forward|100.00", HIRE, REFUND, FUEL, "|Carried forward|1,267.75"]
    assert rows(pdf([*opened, footer("Page 1")]), COLUMNS) == ROWS


ADDRESS = ["Sample Bank", "12 Sample Road", "Statement for September"]


def brought(label="Brought forward", figures="100.00", date=""):
    return [HEADER, f"{date}|{label}|{figures}"]


@pytest.mark.parametrize(
    "pages",
    [
        pytest.param([[*brought(), HIRE, "|Total|1,300.50"]], id="with a total that adds up"),
        pytest.param([[*ADDRESS, *brought(), HIRE]], id="under a title"),
        pytest.param([["Sample Bank", *brought("Balance b/f"), HIRE]], id="under a running header"),
        pytest.param([["|Übertrag|100.00", HEADER, HIRE]], id="above the header"),
        pytest.param([[*ADDRESS, *brought("Balance brought forward from previous page"), HIRE]], id="from a page"),
        pytest.param([[*ADDRESS, *brought("Balance b/f", "100.00|20.00"), HIRE]], id="the sums of two columns"),
        pytest.param([["Statement (continued)", *brought(date="14 Sep 2026"), HIRE]], id="continued"),
        pytest.param([["Opening balance: 5.00", *brought(date="14 Sep 2026"), HIRE]], id="not the opening balance"),
        pytest.param(
            [
                [*ADDRESS, *brought("Balance b/f", date="14 Sep 2026"), HIRE, "|Balance c/f|1,300.50"],
                [*ADDRESS, *brought("Balance b/f", "1,300.50", "14 Sep 2026"), FUEL],
            ],
            id="just as the next page does",
        ),
    ],
)
def test_a_pdf_that_starts_with_a_sum_brought_forward_is_held(pages):
    problem = stop(pdf(*pages), COLUMNS)
    assert (problem.reason, problem.code, problem.params["page"]) == (Reason.AMBIGUOUS, "first_page", 1)


@pytest.mark.parametrize(
    "pages",
    [
        pytest.param([[*brought(), HIRE, FUEL, footer("Page 1 of 1")]], id="numbered"),
        pytest.param([[*brought(), HIRE, FUEL, footer("1")]], id="with a bare number"),
        pytest.param([[*brought(date="1 Sep 2026"), HIRE, FUEL]], id="dated"),
        pytest.param([[*brought("Balance brought forward at 01/09/2026"), HIRE, FUEL]], id="as at a date"),
        pytest.param([[*brought("Brought forward from last statement"), HIRE, FUEL]], id="from a statement"),
        pytest.param([[*brought("Balance forward"), HIRE, FUEL]], id="American"),
        pytest.param([[*brought(figures="0.00"), HIRE, FUEL]], id="nothing"),
        pytest.param([[*ADDRESS, *brought("Balance brought forward"), HIRE, FUEL]], id="a balance under a full title"),
        pytest.param([["Previous balance: 100.00", *brought(), HIRE, FUEL]], id="the opening balance"),
        pytest.param([["Brought forward: 100.00", *brought(), HIRE, FUEL]], id="as in the summary"),
        pytest.param([ADDRESS, [*brought(), HIRE, FUEL]], id="after a cover"),
        pytest.param([[*brought(), HIRE], [HEADER, FUEL]], id="no sum goes from page to page"),
        pytest.param(
            [[*ADDRESS, *brought(), HIRE, "|Carried forward|1,300.50"], [*brought(figures="1,300.50"), FUEL]],
            id="with a title that the next page lacks",
        ),
    ],
)
def test_a_whole_statement_may_start_with_the_balance_of_the_one_before(pages):
    assert rows(pdf(*pages), COLUMNS) == [ROWS[0], ROWS[2]]


def test_skip_says_that_a_sum_brought_forward_is_the_opening_balance_and_totals_are_still_checked():
    assert rows(pdf([*brought(), HIRE, "|Closing balance|1,300.50"]), COLUMNS, skip="Brought forward") == ROWS[:1]
    assert stop(pdf([*brought(), HIRE, "|Closing balance|9.50"]), COLUMNS, skip="Brought forward").code == "wrong_total"


def test_sheets_are_counted_as_pages_but_a_worksheets_name_is_not():
    assert stop(pdf([*TABLE, footer("Sheet 1 of 2")]), COLUMNS).code == "missing_page"
    assert rows(pdf([*TABLE, footer("Sheet 2")]), COLUMNS) == ROWS


def test_the_same_end_of_a_cell_at_the_top_of_two_pages_is_no_page_header():
    start, rest = "14 Sep 2026|Pallet|1,200.50|", "|hire"
    content = pdf([HEADER, FUEL, start], [rest, REFUND, start], [rest, FUEL], [REFUND, FUEL])
    assert [row[1] for row in rows(content, COLUMNS)].count("Pallet hire") == 2
