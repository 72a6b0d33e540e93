import random

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.formats import open_grids
from landing_core.formats.readers.pdf import document, drawings
from landing_core.settings.reading import ReadOptions
from landing_core.tables.table import Hints
from tests.landing_core.formats.pdf import documents
from tests.landing_core.formats.pdf.drawing import (
    COLUMNS,
    FUEL,
    HEADER,
    HIRE,
    PLACES,
    REFUND,
    ROWS,
    footer,
    pdf,
    picture,
    text_at,
    with_pages,
)
from tests.landing_core.tables.reading import rows, stop

TABLE = [HEADER, HIRE, REFUND, FUEL]


@pytest.mark.parametrize("form", ["Page {} of 3", "Seite {} von 3", "{}/3", "Sample Bank - Page {}/3", "{} of 3"])
def test_numbered_pages_must_all_be_there_once(form):
    whole = pdf(*([HEADER, line, footer(form.format(number))] for number, line in enumerate(TABLE[1:], 1)))
    assert rows(whole, COLUMNS) == ROWS
    for kept in ([0, 1], [0, 2], [1, 2], [0], [2], [0, 1, 1, 2], [0, 2, 1]):
        problem = stop(with_pages(whole, kept), COLUMNS)
        assert (problem.reason, problem.code) == (Reason.TRUNCATED, "missing_page"), kept
    assert rows(with_pages(whole, [0, 1]), COLUMNS, footers="none") == ROWS[:2]


@pytest.mark.parametrize("form", ["Page {}", "- {} -", "{}"])
def test_a_gap_in_the_page_numbers_is_noticed(form):
    whole = pdf(*([HEADER, line, footer(form.format(number))] for number, line in enumerate(TABLE[1:], 1)))
    assert rows(whole, COLUMNS) == ROWS
    assert "page 2 is missing" in stop(with_pages(whole, [0, 2]), COLUMNS).fact


@pytest.mark.parametrize(
    "footers",
    [
        ["", "Page 2 of 3", "Page 3 of 3"],
        ["Page 1 of 1", "Page 1 of 2", "Page 2 of 2"],
        ["Page 47", "Page 48", "Page 49"],
        ["See page 7", "Continued on page 3", ""],
    ],
)
def test_other_ways_to_number_pages_raise_no_alarm(footers):
    content = pdf(*([HEADER, line, footer(text)] for text, line in zip(footers, TABLE[1:], strict=True)))
    assert rows(content, COLUMNS) == ROWS


@pytest.mark.parametrize(
    "lines",
    [
        ["Total||1,207.85|40.00"],
        ["Total||1,207.75|45.00"],
        [20, ((-500,), "Total due: 1,167.00")],
        ["|Subtotal|1,300.00", "|VAT 20%|260.00", "|Total|1,560.00"],
        ["|VAT 20%|260.00", "|Total|1,560.00"],
        ["|Page total|1,207.75|40.00", "|Grand total|2,000.00|40.00"],
        ["||2,000.00|40.00"],
    ],
)
def test_a_total_that_the_rows_do_not_come_to_rejects_the_file(lines):
    problem = stop(pdf([*TABLE, *lines]), COLUMNS, bad_rows="skip")
    assert (problem.reason, problem.code) == (Reason.BAD_VALUES, "wrong_total")


def test_balances_must_follow_from_the_rows_and_from_page_to_page():
    assert (
        stop(pdf([HEADER, "|Opening balance|100.00", HIRE, REFUND, "|Closing balance|1,267.75"]), COLUMNS).code
        == "wrong_total"
    )
    carried = pdf([HEADER, HIRE, "|Carried forward|1,200.50"], [HEADER, "|Brought forward|1,160.50", FUEL])
    assert stop(carried, COLUMNS).code == "missing_page"
    lines = [f"14 Sep 2026|Hire|{n}.00|{n * (n + 1) // 2}.00" for n in range(1, 16)]
    running = pdf(*(["Date|Details|Debit|Balance", *lines[start : start + 5]] for start in (0, 5, 10)))
    assert len(rows(running, {"date": "date", "debit": "decimal(12,2)"})) == 15
    assert stop(with_pages(running, [0, 2]), {"date": "date", "debit": "decimal(12,2)"}).code == "missing_page"


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        ([HEADER, HIRE, REFUND, text_at(300, 752, "VOID"), FUEL], "VOID"),
        ([HEADER, HIRE, REFUND, FUEL, text_at(530, 736, "disputed")], "disputed"),
        ([HEADER, HIRE, text_at(300, 760, "VOID"), REFUND, FUEL], "VOID"),
        ([HEADER, HIRE, REFUND, text_at(440, 752, "9.00"), FUEL], "9.00"),
        ([HEADER, HIRE, REFUND, FUEL, text_at(386, 736, "12")], "7.25"),
        ([HEADER, HIRE, text_at(135, 767, "Cancelled"), REFUND], "Cancelled"),
    ],
)
def test_a_word_that_fits_no_column_holds_the_file(lines, text):
    problem = stop(pdf(lines), COLUMNS, bad_rows="skip")
    assert (problem.reason, problem.code, problem.params["page"]) == (Reason.AMBIGUOUS, "stray_text", 1)
    assert f'"{text}"' in problem.fact


def test_a_footnotes_mark_is_no_digit():
    content = pdf([*TABLE, text_at(420, 739, "1", 5)])
    assert stop(content, COLUMNS | {"debit": "decimal(12,4)"})


@pytest.mark.parametrize(
    "content",
    [
        pdf([HEADER, HIRE, REFUND], [((60, 200, -300, -360), FUEL)]),
        pdf(
            [HEADER, HIRE, REFUND],
            ["When|What|Out of account|Into account", FUEL, 40, "When|What|Out of it|Into it", FUEL],
        ),
        pdf([HEADER, HIRE, REFUND, 40, "Posted|Pending|Money out|Money in", FUEL]),
        pdf([HIRE, REFUND], [HEADER, FUEL]),
        pdf([HEADER, HIRE, REFUND, "|Total|1,200.50|40.00", FUEL]),
    ],
    ids=["other widths", "renamed header", "second table", "above the header", "below the total"],
)
def test_a_row_outside_the_table_holds_the_file(content):
    assert stop(content, COLUMNS, bad_rows="skip").code in ("stray_row", "stray_text")


def test_skip_names_what_would_hold_the_file():
    content = pdf(
        [
            *TABLE[:3],
            ((*PLACES[:1], 300), "Note|see over"),
            FUEL,
            40,
            "Posted|Pending|Money out|Money in",
            "17 Sep 2026|Toll|1.00",
        ]
    )
    assert rows(content, COLUMNS, skip=["note", "17 Sep*"]) == ROWS


def test_a_header_that_gains_a_column_is_a_second_table():
    content = pdf(TABLE, [((*PLACES, 520), f"{HEADER}|Note"), FUEL])
    assert stop(content, COLUMNS).code == "second_header"


def recognised_text(canvas):
    for y, line in enumerate(TABLE):
        for x, cell in zip(PLACES, line.split("|"), strict=True):
            canvas.drawString(abs(x), 780 - 16 * y, cell, mode=3)


@pytest.mark.parametrize(
    ("content", "page"),
    [
        (pdf([picture()]), 1),
        (pdf(TABLE, [picture()], TABLE), 2),
        (pdf(TABLE, [picture(), footer("Scanned on 14 Sep")]), 2),
        (pdf(TABLE, [picture(y=y, height=42) for y in range(0, 840, 42)]), 2),
        (pdf(TABLE, ["Further items:", picture(50, 500, 500, 200)]), 2),
        (pdf([picture(), *TABLE], [picture(shade=200)]), 2),
        (pdf([picture(), recognised_text]), 1),
    ],
    ids=["alone", "among others", "stamped", "in strips", "pasted in", "unlike the letterhead", "with hidden text"],
)
def test_a_scan_is_held_as_a_scan(content, page):
    problem = stop(content, COLUMNS, footers="none")
    assert (problem.reason, problem.code, problem.params) == (Reason.AMBIGUOUS, "scan", {"page": page})


def test_a_filled_in_form_field_is_text():
    def field(canvas):
        canvas.acroForm.textfield(value="Account: 004471", x=50, y=805, width=200, height=16, fontSize=9)

    found = rows(pdf([field, *TABLE]), COLUMNS | {"account": {"type": "text", "from": "title:Account"}})
    assert found[0][-1] == "004471"


def test_a_password_opens_it():
    locked = pdf(TABLE, encrypt=StandardEncryption("sämple", strength=128))
    assert rows(locked, COLUMNS, Hints(password="sämple")) == ROWS
    for password in (None, "wrong"):
        problem = stop(locked, COLUMNS, Hints(password=password))
        assert (problem.reason, problem.code) == (Reason.LOCKED, "password")
    read_only = pdf(TABLE, encrypt=StandardEncryption("", "owner", canModify=0))
    assert rows(read_only, COLUMNS) == rows(read_only, COLUMNS, Hints(password="for a zip")) == ROWS


def test_a_pdf_that_is_cut_off_or_has_no_table_is_rejected():
    whole = pdf(TABLE)
    assert {stop(whole[:length], COLUMNS).code for length in range(10, len(whole) - 6, 97)} == {"cut_off"}
    assert stop(b"%PDF-1.7\nnothing\n%%EOF", COLUMNS).code == "damaged"
    assert stop(pdf(["Dear customer,", "We have moved."]), COLUMNS).code == "not_a_table"
    assert rows(b"\r\n" + whole + b"\0" * 500, COLUMNS) == ROWS


@pytest.mark.parametrize(("limit", "most"), [("MOST_PAGES", 1), ("MOST_CHARACTERS", 50), ("MOST_SHAPES", -1)])
def test_a_pdf_past_a_limit_is_refused(limit, most, monkeypatch, tmp_path):
    monkeypatch.setattr(drawings if limit == "MOST_SHAPES" else document, limit, most)
    with pytest.raises(FileProblem) as raised:
        list(open_grids(pdf([*TABLE, picture(0, 0, 9, 9)], TABLE), ReadOptions(), tmp_path))
    assert raised.value.reason is Reason.TOO_LARGE


def test_a_long_pdf_is_opened_afresh_every_so_many_pages(monkeypatch, tmp_path):
    monkeypatch.setattr(document, "_PAGES_AT_A_TIME", 2)
    [grid] = open_grids(pdf(*([HEADER, f"14 Sep 2026|Hire|{n}.00"] for n in range(5))), ReadOptions(), tmp_path)
    assert [row[2] for row in grid.top[1:]] == [f"{n}.00" for n in range(5)]


@pytest.mark.parametrize("seed", range(4))
def test_no_arrangement_of_words_breaks_the_reader_or_loses_one(seed, tmp_path):
    rng = random.Random(seed)
    lines = [
        HEADER,
        HIRE,
        REFUND,
        FUEL,
        "Total||1,207.75|40.00",
        "|Carried forward|5.00",
        "Account: 1",
        "Page 2 of 3",
        "---",
    ]
    cells = [
        *{cell: 0 for line in lines for cell in line.split("|")},
        "VAT 20%",
        "£",
        "CR",
        "-",
        documents.TERMS[:90],
        "Übertrag",
    ]
    settings = [{}, {"columns": COLUMNS}, {"columns": {"details": "text", "on": {"type": "text", "from": "section"}}}]

    def line():
        return rng.choice(
            [
                *rng.choices(lines, [2, 6, 6, 6, 1, 1, 1, 1, 1], k=6),
                "|".join(rng.choices(cells, k=rng.randint(1, 4))),
                rng.randint(-14, 30),
                text_at(
                    rng.randint(0, 550),
                    rng.randint(600, 800),
                    rng.choice(cells),
                    rng.choice([1, 9, 40]),
                    rng.choice([0, 0, 90, 33]),
                ),
            ]
        )

    read = 0
    for _ in range(60):
        drawn = [
            [*[HEADER] * rng.randint(0, 1), *(line() for _ in range(rng.randint(0, 7)))]
            for _ in range(rng.randint(1, 3))
        ]
        content = pdf(*drawn, pitch=rng.choice([10, 16]))
        try:
            [grid] = open_grids(content, ReadOptions(footers="none", **rng.choice(settings)), tmp_path)
        except FileProblem:
            continue
        read += 1
        kept = " ".join([*(cell or "" for row in grid.top for cell in row), *(text for _, text in grid.left_out)])
        for page in document.read_pages(content, None):
            for word in {word for one in page.lines for word in one.text.split()}:
                assert word in kept
    assert read > 10


def test_a_figure_that_is_struck_out_holds_the_file_and_one_that_is_underlined_does_not():
    def ruled_at(y):
        return pdf([*TABLE, lambda canvas: canvas.line(50, y, 500, y)])

    assert stop(ruled_at(755), COLUMNS).fact == 'On page 1, "40.00" is struck out.'
    assert rows(ruled_at(751), COLUMNS) == ROWS


@pytest.mark.parametrize(("debits", "is_right"), [("1,207.75", True), ("1,207.85", False)])
def test_a_total_whose_label_wraps_around_its_figure_is_checked(debits, is_right):
    content = pdf([*TABLE, "|Grand", -11, f"||{debits}", -11, "|total"])
    assert rows(content, COLUMNS) == ROWS if is_right else stop(content, COLUMNS).params["stated"] == debits


def test_sums_that_stand_apart_with_no_label_are_a_total():
    assert rows(pdf([*TABLE, 200, "||1,207.75|40.00"]), COLUMNS) == ROWS


def test_a_speck_too_narrow_for_any_column_holds_the_file_at_once():
    content = pdf([HEADER, HIRE, text_at(520, 768, "l", 1.3), FUEL])
    assert stop(content, COLUMNS, read_timeout="20s").code == "stray_text"
