import pytest

from tests.landing_core.formats.pdf.drawing import pdf, text_at
from tests.landing_core.tables.reading import listed, read, rows, stop

COLUMNS, AT = {"ref": "text", "name": "text", "town": "text"}, (50, 130, 300)
HEADER = "Ref|Name|Town"


def table(mark=""):
    return [HEADER, f"A1|Acme Freight{mark}|Leeds", "A2|Brook & Co|Ayr", "A3|Cole Freight|Hull"]


def small(y, mark, text):
    return [text_at(50, y + 2, mark, 6), text_at(130, y, text, 7)]


@pytest.mark.parametrize(
    ("mark", "notes"),
    [
        ("*", ["*|Closed on Mondays"]),
        ("", ["*|Closed on Mondays"]),
        ("1", ["1|Closed on Mondays", "2|Moved in May"]),
        (" (1)", [20, "(1)|Closed on Mondays", "|and in August"]),
        ("", ["a)|Closed on Mondays"]),
        ("*", [((50, 300), "* Closed on Mondays|† Moved in May")]),
        ("", small(720, "1", "Closed on Mondays")),
        ("", [((50, 62), "1|Closed on Mondays, and on the other days when the depot is shut for holidays")]),
        ("", ["Note 1|Closed on Mondays"]),
    ],
)
def test_footnotes_are_left_out_on_any_page(mark, notes):
    found = read(pdf([*table(mark), *notes], [HEADER, "A4|Dee|York"], places=AT), COLUMNS)
    assert [row[0] for row in listed(found)] == ["A1", "A2", "A3", "A4"]
    assert listed(found)[2] == ["A3", "Cole Freight", "Hull"]
    assert any(why == "note" and "Closed on Mondays" in text for why, _, text, _ in found.account["examples"])


def test_a_footnote_is_no_row_of_a_single_column():
    content = pdf(["Name", "Acme*", "Brook", "* Closed on Mondays", "and in August"])
    assert rows(content, {"name": "text"}) == [["Acme*"], ["Brook"]]


def test_a_footnote_is_no_part_of_the_last_cell():
    lines = ["Name|Town", "Acme Freight Services Ltd*|Leeds", "Brook and Company of Ayr|Ayr", "* Closed on Mondays"]
    assert rows(pdf(lines, places=(50, 300)), {"name": "text", "town": "text"})[1][0] == "Brook and Company of Ayr"


def test_numbered_footnotes_are_told_from_numbered_rows_by_their_type():
    lines = [HEADER, "1|Acme Freight Ltd|Leeds", "2|Brook and Co|Ayr", "3|Cole and Sons|"]
    assert len(rows(pdf([*lines, *small(720, "1", "Closed on Mondays")], places=AT), COLUMNS)) == 3


def test_a_line_that_could_be_either_holds_the_file_until_the_feed_says():
    content = pdf([*table(), "1|Closed on Mondays"], places=AT)
    assert "could start a row, or a footnote" in stop(content, COLUMNS).fact
    assert len(rows(content, COLUMNS, skip="1")) == 3
    assert len(rows(content, COLUMNS, footers="none")) == 4


@pytest.mark.parametrize(
    "last",
    [
        "1|Dee and Sons|York",
        "7|Dee and Sons|",
        "*A4|Dee and Sons|York",
        "(4)|Dee|York",
        "1|Dee|",
        "1 A|Dee and Co|York",
    ],
)
def test_a_last_row_may_start_as_a_footnote_does(last):
    assert rows(pdf([*table("*"), last], places=AT), COLUMNS)[3] == [cell or None for cell in last.split("|")]


@pytest.mark.parametrize("names", [["Acme", "Brook", "1 Stop Shop"], ["1) Pack the goods", "2) Load the van"]])
def test_a_single_column_may_have_numbers_of_its_own(names):
    assert rows(pdf(["Name", *names]), {"name": "text"}) == [[name] for name in names]


def test_numbered_rows_go_on_overleaf():
    content = pdf(["Ref|Name", "1|Acme Freight Ltd"], ["Ref|Name", "2|Brook and Co"], places=AT)
    assert len(rows(content, {"ref": "text", "name": "text"})) == 2


def ruled(rows, uprights=(45, 125, 295, 400)):
    def draw(canvas):
        for row in range(rows + 1):
            canvas.line(45, 795 - 16 * row, 400, 795 - 16 * row)
        for x in uprights:
            canvas.line(x, 795, x, 795 - 16 * rows)

    return draw


@pytest.mark.parametrize(
    "pages",
    [
        [[*table(), "Delta||"]],
        [[*table(), "|Dee|"]],
        [[*table(), "||York: north"]],
        [[*table(), "Delta||"], [HEADER, "A5|Eyre|Ely"]],
        [table(), ["Delta||", "A5|Eyre|Ely"]],
        [table(), [HEADER, "Delta||"]],
    ],
)
def test_a_lone_cell_at_either_end_of_a_page_holds_the_file_until_the_feed_says(pages):
    content = pdf(*pages, places=AT)
    assert "could be a row, the rest of a cell, or a note" in stop(content, COLUMNS).fact
    skipped = rows(content, COLUMNS, skip=["Delta", "Dee", "York*"])
    assert len(rows(content, COLUMNS, footers="none")) == len(skipped) + 1


@pytest.mark.parametrize("rules", [ruled(5), ruled(5, uprights=())])
@pytest.mark.parametrize("last", ["Delta||", "|Dee|"])
def test_a_lone_cell_between_the_rules_is_a_row(rules, last):
    lines = [rules, *(line.replace("A1", "Alpha") for line in table()), last]
    assert rows(pdf(lines, places=AT), COLUMNS)[3] == [cell or None for cell in last.split("|")]


def test_a_last_word_that_did_not_fit_is_the_rest_of_its_cell():
    lines = [HEADER, "A1|Acme|Leeds", "A2|Northumberland Freight|Ayr", "|Services|"]
    assert rows(pdf(lines, places=(50, 130, 240)), COLUMNS)[1] == ["A2", "Northumberland Freight Services", "Ayr"]


@pytest.mark.parametrize(
    "note",
    [
        [16, "Delta"],
        [ruled(4), "Delta"],
        [text_at(50, 720, "Delta", 7)],
        ["Thank you"],
        ["|End of report"],
        ["Printed: today"],
        ["Thank you for your business, and see you soon."],
    ],
)
def test_a_last_line_that_is_set_or_worded_as_a_note_is_left_out(note):
    assert len(rows(pdf([*table(), *note], places=AT), COLUMNS)) == 3
