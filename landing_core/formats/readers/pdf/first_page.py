"""Notice a PDF that starts with a sum brought forward from a page that it lacks.

A whole statement may start with the same words, for the balance of the statement before. So the first page must have
something that a later one would not.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from landing_core.formats.readers.pdf.columns import PlacedLine
from landing_core.formats.readers.pdf.page_numbers import GOES_ON
from landing_core.formats.readers.pdf.pages import Line, Page
from landing_core.formats.readers.pdf.shapes import CONTINUED, DATE
from landing_core.formats.readers.pdf.summaries import LineRole, SummaryLine, summary_of

_FROM_A_PAGE = re.compile(r"(?i)page|seite|blatt|total")
_FROM_A_PERIOD = re.compile(r"(?i)(?:previous|last) (?!page)|von (?!seite|blatt)|balance forward")
_FULL_TITLE = 3  # lines, which are more than a running header has


class _Top(NamedTuple):
    """A sum that is brought forward, and the lines above it."""

    brought: SummaryLine
    above: list[Line]

    @property
    def is_dated(self) -> bool:
        return bool(DATE.search(self.brought.line.text) or re.match(r"[0-9]{1,2}[./][0-9]", self.brought.line.text))

    @property
    def style(self) -> tuple[str, bool]:
        return re.sub(r"[0-9].*", "", self.brought.label.casefold()), self.is_dated


class FirstPageCheck:
    def __init__(self) -> None:
        self._tops: list[_Top | None] = []  # of the first two pages with rows
        self._title_lines = 0

    def note(self, page: Page, first_row: Line, title_lines: int) -> None:
        if not self._tops:
            self._title_lines = title_lines
            self._tops.append(_top_of(page, first_row) if page.number == 1 else None)
        elif self._tops[0] and len(self._tops) == 1:
            self._tops.append(_top_of(page, first_row))

    def brought(self) -> SummaryLine | None:
        """Give the sum that the PDF starts with, if nothing shows that it is an opening balance."""
        if not self._tops or not (first := self._tops[0]):
            return None
        brought, openings = first.brought, _summaries(first.brought.page, first.above, LineRole.OPENING)
        sizes = {_size(text) for _, text in brought.figures}
        if sizes <= {""} or any(_size(text) in sizes for one in openings for _, text in one.figures):
            return None
        is_continued = any(CONTINUED.search(line.text) and not _says_more_follows(line) for line in first.above)
        if openings or is_continued or _FROM_A_PAGE.search(brought.label):
            return brought
        if _FROM_A_PERIOD.search(brought.label) and not self._tops[1:]:
            return None
        if len(self._tops) > 1:
            later = self._tops[1]
            is_alike = later and later.style == first.style and len(later.above) >= len(first.above)
            return brought if is_alike else None
        is_a_balance = "balance" in brought.label.casefold() and self._title_lines >= _FULL_TITLE
        return None if len(sizes) == 1 and (first.is_dated or is_a_balance) else brought


def _top_of(page: Page, first_row: Line) -> _Top | None:
    lines = [line for line in page.lines if line.y < first_row.y]
    found = _summaries(page, lines, LineRole.BROUGHT, LineRole.CARRY)
    # A summary in the title may give the opening balance by the same words.
    if not found or (len(found) > 1 and found[0].figures[-1][1] == found[-1].figures[-1][1]):
        return None
    return _Top(found[-1], lines[: lines.index(found[-1].line)])


def _summaries(page: Page, lines: Sequence[Line], *roles: LineRole) -> list[SummaryLine]:
    found = (summary_of(page, PlacedLine(line, {}, []), ()) for line in lines)
    return [one for one in found if one and one.role in roles and one.figures]


def _says_more_follows(line: Line) -> bool:
    return bool((found := GOES_ON.fullmatch(line.text)) and found[1])


def _size(text: str) -> str:
    return "".join(filter(str.isdigit, text)).lstrip("0")
