"""What may stop a PDF. A problem's `page` and `box` say what a picture of the page should mark."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import quoted
from landing_core.formats.readers.pdf.pages import Line, Page, Phrase, box_around

_UNCHECKED = 'If such files are always so, footers = "none" turns off the checks of totals and pages.'


def _place(page: Page, phrases: Sequence[Phrase]) -> dict[str, Any]:
    return {"page": page.number, "box": [round(edge, 1) for edge in box_around(phrases)]}


def stray_text(page: Page, phrase: Phrase, what: str) -> FileProblem:
    return _stray(f"On page {page.number}, {quoted(phrase.text)} {what}.", "stray_text", _place(page, [phrase]))


def stray_row(page: Page, line: Line, where: str) -> FileProblem:
    fact = f"On page {page.number}, {quoted(str(line))} looks like a row, but stands {where}."
    return _stray(fact, "stray_row", _place(page, line.phrases))


def lone_cell(page: Page, phrase: Phrase) -> FileProblem:
    problem = stray_text(page, phrase, "could be a row, the rest of a cell, or a note")
    return replace(problem, engineer=f'{problem.engineer} If it is a row, set footers = "none".')


def _stray(fact: str, code: str, params: dict[str, Any]) -> FileProblem:
    return FileProblem(
        Reason.AMBIGUOUS,
        fact,
        code=code,
        params=params,
        partner="Please send it as CSV or Excel, or with each value under its heading in one table.",
        clerk="Look at the page, then ask the sender or your engineer.",
        engineer="If that line is no part of the table, name its first words in the feed's skip.",
    )


def scan(number: int) -> FileProblem:
    return FileProblem(
        Reason.AMBIGUOUS,
        f"Page {number} of the PDF is a scan or a picture, whose text cannot be read.",
        code="scan",
        params={"page": number},
        partner="Please send the PDF that your system made, not a scan of it; or the rows as CSV or Excel.",
        clerk="Ask the sender for the original PDF, or for CSV or Excel.",
    )


def missing_page(fact: str, number: int) -> FileProblem:
    wanted = "it with all of its pages"
    return ask_sender(Reason.TRUNCATED, fact, wanted, code="missing_page", engineer=_UNCHECKED, page=number)


def first_page_in_doubt(page: Page, line: Line, label: str) -> FileProblem:
    return FileProblem(
        Reason.AMBIGUOUS,
        f"The PDF starts with {quoted(str(line))}, and nothing shows that this is its first page. "
        "The pages before it may be missing.",
        code="first_page",
        params=_place(page, line.phrases),
        partner="Please send it with all of its pages, numbered if you can.",
        clerk="Look at the page, then ask the sender or your engineer.",
        engineer=f"If such files always start so, with an opening balance, name {quoted(label)} in the feed's skip.",
    )


def run_on(page: Page, phrase: Phrase, caption: str) -> FileProblem:
    return FileProblem(
        Reason.AMBIGUOUS,
        f"On page {page.number}, it is not clear where the value in {quoted(phrase.text)} ends: "
        f"some of {quoted(caption)} may be another label.",
        code="stray_text",
        params=_place(page, [phrase]),
        partner="Please send it with each label of its title on a line of its own.",
        clerk="Look at the page, then ask the sender or your engineer.",
        engineer='Declare a column for the other label, with from = "title:LABEL". If the rest of the line is all one '
        "value, name the line's first words in the feed's skip.",
    )


def wrong_total(page: Page, line: Line, label: str, stated: str, found: str) -> FileProblem:
    fact = (
        f"The total on page {page.number} is wrong: {quoted(label)} is {stated}, but {found}. "
        "A page or some rows may be missing."
    )
    params = _place(page, line.phrases) | {"stated": stated}
    return ask_sender(Reason.BAD_VALUES, fact, "a file that adds up", code="wrong_total", engineer=_UNCHECKED, **params)
