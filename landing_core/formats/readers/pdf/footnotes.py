"""Tell the footnotes under a table of words from its rows, which have no figure or date to be known by."""

import re
from collections.abc import Callable, Sequence

from landing_core.formats.readers.pdf.columns import ColumnLayout, PlacedLine
from landing_core.formats.readers.pdf.pages import Line, Page
from landing_core.formats.readers.pdf.problems import stray_text

_MARK = re.compile(
    r"(?P<sign>[*†‡§]{1,3}|[¹²³⁰⁴-⁹]{1,2}\)?)[\t ]?"
    r"|(?P<bracket>[(\[]?(?:[0-9]{1,2}|[a-z])[)\]])[\t ]"
    r"|(?P<number>[0-9]+|[a-z])\.?[\t ]"
    r"|(?P<word>(?i:(?:foot)?notes?(?: [0-9]{1,2}:?|:)|n\.?b[.:]+|sources?:))(?:[\t ]|$)"
)
_SMALLER = 0.93  # of the size of the rows


class Footnotes:
    def __init__(self) -> None:
        self._kinds: set[str | None] = set()  # of the marks that rows start with, as numbered ones do
        self._least_size = float("inf")

    def start_among(
        self, page: Page, lines: Sequence[PlacedLine], layout: ColumnLayout, is_skipped: Callable[[Line], bool]
    ) -> int:
        """Give the index from which the lines are footnotes."""
        marks = [
            _MARK.match(one.line.text) if one.line.phrases[0].left < layout.columns[0].right else None for one in lines
        ]
        plain = (at for at, one in enumerate(lines) if one.is_anchor and not marks[at] and not self._goes_on(lines, at))
        last_row = max(plain, default=-1)
        for at, (one, mark) in enumerate(zip(lines, marks, strict=True)):
            if mark and at > last_row and self._kinds:
                is_footnote = self._is_footnote(page, one, mark, len(layout.columns))
                if is_footnote is None and not is_skipped(one.line):
                    raise stray_text(page, one.line.phrases[0], "could start a row, or a footnote")
                if is_footnote is not False:
                    return at
            self._kinds.add(mark and mark.lastgroup)
            self._least_size = min(self._least_size, one.line.phrases[-1].size)
        return len(lines)

    @staticmethod
    def _goes_on(lines: Sequence[PlacedLine], at: int) -> bool:
        """Tell whether a line may be more of a footnote, though in a table of one column it stands as a row does."""
        line = lines[at].line
        is_smaller = line.size < _SMALLER * lines[0].line.size
        return len(line.phrases) == 1 and (
            is_smaller or (line.text[0].islower() and not lines[0].line.text[0].islower())
        )

    def _is_footnote(self, page: Page, placed: PlacedLine, found: re.Match[str], width: int) -> bool | None:
        """Judge a line that starts with a mark. None if it could be either."""
        line, kind = placed.line, found.lastgroup or ""
        mark, is_a_cell = found[kind], found[0].endswith("\t")
        words = line.text[found.end() :]
        if kind == "number" and (len(mark) > 2 or " " not in words):
            return False
        is_smaller = line.phrases[-1].size < _SMALLER * self._least_size
        if kind in self._kinds:  # only a count that starts again, in smaller type, is not more of the same
            return is_smaller and mark.strip("([])") == "1"
        if len(line.phrases) > 1 + is_a_cell:  # it has cells, unless they are footnotes side by side
            return is_smaller or all(_MARK.match(one.text) and kind != "number" for one in line.phrases)
        if is_smaller or kind == "word" or _is_referred_to(page, line.y, mark):
            return True
        if not is_a_cell:
            return kind != "number" and (found[0].endswith(" ") or words.count(" ") > 1)
        if not placed.is_anchor or (kind != "number" and width > 2):
            return True
        return None if words.count(" ") > 1 and (kind != "number" or mark in ("1", "a")) else False


def _is_referred_to(page: Page, y: float, mark: str) -> bool:
    """Tell whether a word above has the mark at its end."""
    if mark.isalpha():
        return False
    spelt = re.escape(mark) if mark[0] in "([" else re.escape(mark.rstrip(")")) + r"\)?"
    before = r"(?:[a-z]{2}[.)]?|\^)" if mark[0].isascii() and mark[0].isalnum() else r"[\w.)] ?"
    pattern = re.compile(rf"{before}{spelt}(?:[\t ,]|$)")
    return any(pattern.search(line.text) for line in page.lines if line.y < y)
