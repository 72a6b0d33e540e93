"""Text that a page has but does not show, and text that only looks as if it might be such."""

import io

import pytest
from reportlab.lib.pagesizes import A4
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName, PDFString
from reportlab.pdfgen.canvas import Canvas

from landing_core.base.outcomes import Reason
from tests.landing_core.formats.pdf.drawing import COLUMNS, FUEL, HEADER, HIRE, REFUND, ROWS, pdf, picture, text_at
from tests.landing_core.tables.reading import listed, read, rows, stop

TABLE = [HEADER, HIRE, REFUND, FUEL]  # at 784, 768, 752 and 736
GHOST = (50, "17 Sep 2026"), (130, "Ghost"), (400, "99.00")
HEADINGS = (50, "Date"), (130, "Details"), (399, "Debit"), (476, "Credit")


def line(y, cells, colour="black", alpha=1, mode=0, size=9):
    def draw(canvas):
        canvas.setFillColor(colour, alpha)
        canvas.setFont("Helvetica", size)
        for x, text in cells:
            canvas.drawString(x, y, text, mode=mode)

    return draw


def band(y, colour, x=40, width=480, alpha=1):
    def draw(canvas):
        canvas.setFillColor(colour, alpha)
        canvas.rect(x, y - 4, width, 15, stroke=0, fill=1)

    return draw


def clipped(draw, *box):
    def within(canvas):
        (path := canvas.beginPath()).rect(*box)
        canvas.clipPath(path, stroke=0)
        draw(canvas)

    return within


def in_a_form(draw, *box):
    def within(canvas):
        canvas.beginForm("part", *box)
        canvas.translate(0, -100)
        draw(canvas)
        canvas.endForm()
        canvas.translate(0, 100)
        canvas.doForm("part")

    return within


def thick_line(canvas):
    canvas.setLineWidth(15)
    canvas.line(40, 787, 520, 787)


def left_out(table):
    return [text for why, _, text, _ in table.account["examples"] if why == "invisible_text"]


@pytest.mark.parametrize(
    "hidden",
    [
        pytest.param([line(720, GHOST, "white")], id="white"),
        pytest.param([line(720, GHOST, "#fcfcfc")], id="nearly white"),
        pytest.param([band(720, "navy"), line(720, GHOST, "navy")], id="as dark as its band"),
        pytest.param([band(720, "navy"), band(720, "white"), line(720, GHOST, "white")], id="on a band over a band"),
        pytest.param([picture(), line(720, GHOST, "white")], id="white on a letterhead"),
        pytest.param([line(720, GHOST, alpha=0)], id="transparent"),
        pytest.param([line(720, GHOST, mode=3)], id="unpainted"),
        pytest.param([lambda canvas: canvas.line(40, 723, 520, 723), line(720, GHOST, mode=3)], id="on a rule"),
        pytest.param([line(720, GHOST, size=0.3)], id="tiny"),
        pytest.param([in_a_form(line(720, GHOST, "white"))], id="in a form"),
    ],
)
def test_an_invisible_row_holds_the_file_until_it_is_skipped(hidden):
    problem = stop(content := pdf([*hidden, *TABLE]), COLUMNS)
    assert (problem.reason, '"17 Sep 2026" cannot be seen, as it has' in problem.fact) == (Reason.AMBIGUOUS, True)
    table = read(content, COLUMNS, skip="17 Sep*")
    assert (listed(table), left_out(table)) == (ROWS, ["page 1: 17 Sep 2026 | Ghost | 99.00"])


@pytest.mark.parametrize("cell", [(480, "5.00"), (420, "9"), (174, "xx")], ids=["alone", "in a figure", "in a word"])
def test_white_text_is_no_part_of_a_cell(cell):
    assert rows(pdf([*TABLE, line(768, [cell], "white")]), COLUMNS) == ROWS


def test_a_templates_white_zeros_are_no_rows():
    assert rows(pdf([*TABLE, *(line(y, [(402, "0.00")], "white") for y in (720, 704))]), COLUMNS) == ROWS


def test_white_text_is_no_part_of_the_title():
    content = pdf([line(815, [(50, "Account: 1111")], "white"), "Account: 4471", *TABLE])
    assert rows(content, COLUMNS | {"account": {"type": "text", "from": "title:Account"}})[0][-1] == "4471"


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_page_is_judged_as_it_is_shown(turn):
    def turned(draw):
        def within(canvas):
            canvas.translate(297, 421)
            canvas.rotate(turn)
            canvas.translate(-297, -740)
            draw(canvas)

        return within

    hire = line(768, [(50, "14 Sep 2026"), (130, "Pallet hire"), (385, "1,200.50")])
    drawn = [thick_line, line(784, HEADINGS, "white"), hire, line(752, GHOST, "white")]
    assert rows(pdf(map(turned, drawn)), COLUMNS, skip="17 Sep*") == ROWS[:1]


@pytest.mark.parametrize(("state", "count"), [("ON", 2), ("OFF", 1)])
def test_a_layer_is_read_if_it_is_on(state, count):
    canvas = Canvas(out := io.BytesIO(), A4)
    layer = canvas._doc.Reference(PDFDictionary({"Type": PDFName("OCG"), "Name": PDFString("Draft")}))
    catalogue = canvas._doc.Catalog
    catalogue.__NoDefault__ = [*catalogue.__NoDefault__, "OCProperties"]
    layers = PDFArray([layer])
    catalogue.OCProperties = PDFDictionary({"OCGs": layers, "D": PDFDictionary({state: layers})})
    line(784, HEADINGS)(canvas)
    line(768, [(50, "16 Sep 2026"), (130, "Fuel"), (405, "7.25")])(canvas)
    canvas.addLiteral("/OC /Draft BDC")
    line(752, GHOST)(canvas)
    canvas.addLiteral("EMC")
    canvas.showPage()
    resources = {"Font": canvas._doc.Reference(canvas._doc.idToObject["BasicFonts"])}
    canvas._doc.Pages[0].Resources = PDFDictionary(resources | {"Properties": PDFDictionary({"Draft": layer})})
    canvas.save()
    assert len(rows(out.getvalue(), COLUMNS, skip="17 Sep*" if state == "OFF" else [])) == count


def test_a_correction_that_is_printed_over_a_patch_is_the_value():
    table = read(pdf([*TABLE, band(736, "white", 380, 50), line(736, [(402.5, "8.75")])]), COLUMNS)
    assert (listed(table)[2][2], left_out(table)) == ("8.75", ["page 1: 7.25"])


@pytest.mark.parametrize(
    ("hidden", "text"),
    [
        pytest.param([band(736, "white", 380, 50)], "7.25", id="under a patch"),
        pytest.param([band(736, "black")], "16 Sep 2026", id="blacked out"),
        pytest.param([picture(380, 730, 60, 16)], "7.25", id="under a picture"),
        pytest.param([line(-20, GHOST)], "17 Sep 2026", id="below the page"),
        pytest.param([line(736, [(620, "5.00")])], "5.00", id="beside the page"),
        pytest.param([clipped(line(720, GHOST), 0, 0, 50, 50)], "17 Sep 2026", id="clipped"),
        pytest.param([in_a_form(line(720, GHOST), 0, 0, 50, 50)], "17 Sep 2026", id="outside its form"),
    ],
)
def test_a_value_that_may_be_out_of_sight_by_accident_holds_the_file(hidden, text):
    problem = stop(pdf([*TABLE, *hidden]), COLUMNS)
    assert (problem.reason, problem.code) == (Reason.AMBIGUOUS, "stray_text")
    assert f'"{text}" cannot be seen' in problem.fact


def test_a_covered_row_can_be_skipped_and_other_covered_text_needs_no_setting():
    assert rows(pdf([*TABLE, band(736, "black")]), COLUMNS, skip="16 Sep*") == ROWS[:2]
    assert rows(pdf(["Our old address", band(784, "white"), *TABLE, text_at(50, -30, "Form 12")]), COLUMNS) == ROWS


def test_an_invisible_header_is_named_as_the_cause():
    assert "header cannot be seen" in stop(pdf([line(784, HEADINGS, "white"), 16, *TABLE[1:]]), COLUMNS).fact


@pytest.mark.parametrize(
    "header",
    [
        pytest.param([band(784, "navy"), line(784, HEADINGS, "white")], id="white on a dark band"),
        pytest.param([band(784, "#cccccc"), line(784, HEADINGS, "white")], id="white on a pale band"),
        pytest.param([band(784, "navy", alpha=0.5), line(784, HEADINGS, "white")], id="white on a tint"),
        pytest.param([band(784, "red"), line(784, HEADINGS, "#008200")], id="green on red"),
        pytest.param([thick_line, line(784, HEADINGS, "white")], id="white on a thick line"),
        pytest.param([picture(40, 780, 480, 15, 30), line(784, HEADINGS, "white")], id="white on a picture"),
        pytest.param([in_a_form(band(784, "navy")), line(784, HEADINGS, "white")], id="white on a form"),
        pytest.param([line(784, HEADINGS, "#dddddd")], id="pale"),
        pytest.param([line(784, HEADINGS, "white", mode=1)], id="outlined"),
        pytest.param([line(784, HEADINGS, "white", mode=2)], id="white and outlined"),
        pytest.param([line(784, HEADINGS), band(784, "yellow", alpha=0.4)], id="highlighted"),
        pytest.param([line(784, HEADINGS), band(784, "navy"), line(784, HEADINGS, "white")], id="printed again"),
        pytest.param([line(784, HEADINGS, mode=3), line(784, HEADINGS)], id="over its unpainted double"),
        pytest.param([clipped(line(784, HEADINGS), 0, 786, 600, 20)], id="partly clipped"),
    ],
)
def test_text_that_can_be_seen_is_read(header):
    assert rows(pdf([*header, 16, *TABLE[1:]]), COLUMNS) == ROWS


def test_the_letters_that_overflow_a_cell_are_still_its_value():
    letters = [(130 + 5.004 * nth, digit) for nth, digit in enumerate("1234567890")]
    content = pdf([*TABLE[:3], "16 Sep 2026||7.25", clipped(line(736, letters), 120, 730, 30, 16)])
    assert rows(content, COLUMNS)[2][1] == "1234567890"


@pytest.mark.parametrize(
    "style",
    [
        "th { background: linear-gradient(#123, #357); color: white }",
        "th { color: white; text-shadow: 0 0 2px black, 0 0 2px black }",
        "body { background: #111; color: white } .ghost { color: #111 }",
        "table { border-radius: 9px; overflow: hidden } th { background: darkorange; color: white }",
        "tr:not(.ghost) td:not(:empty) { background: linear-gradient(red, blue) text; color: transparent }",
    ],
)
def test_what_chromium_prints_is_read_as_it_is_seen(page, style):
    header, *body = (text.split("|") for text in TABLE)
    cells = "<tr><th>" + "<th>".join(header) + "".join("<tr><td>" + "<td>".join(row) for row in body)
    page.set_content(
        f"<style>td, th {{ padding: 4px 14px; text-align: left }} .ghost {{ color: white }} {style}</style>"
        f"<table>{cells}<tr class=ghost><td><td>Ghost<td>0.00<td></table>"
    )
    assert rows(page.pdf(print_background=True), COLUMNS) == ROWS
