"""Join a table's lines into rows. A wrapped cell may stand level with the top, the middle or the foot of its row."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from landing_core.base.wording import quoted
from landing_core.formats.readers.pdf.columns import Cells, ColumnLayout, PlacedLine, PrintedColumn
from landing_core.formats.readers.pdf.pages import UNKNOWN, Page, Phrase, RuledLine, are_interleaved
from landing_core.formats.readers.pdf.problems import stray_text
from landing_core.formats.readers.pdf.shapes import DAY, DIGIT, PhraseKind

_CODE = re.compile(r"\S*[0-9]\S*")
_CLOSING = re.compile(
    r"(?i)\W*(?:end(?: of \w+)?|thank(?:s| you)\b.*|(?:strictly )?confidential|\d+ (?:row|record)s)\W*"
)
_REMARK = re.compile(r": |^(?:\S+ ){3,}[a-z]{3,}[.!]$")  # in a later column, a cell may well be so
_SLACK = 0.8  # points by which equal gaps may differ
_UNPADDED, _LOOSEST, _IN_A_BOX = 1.45, 1.9, 2.6  # of a line's height: how far apart the lines of a cell may stand


@dataclass
class PrintedRow:
    page: Page
    layout: ColumnLayout
    lines: list[PlacedLine]
    cells: Cells
    may_be_wrapped: bool = False  # nothing shows that it is a row of its own
    overleaf: "PrintedRow | None" = None  # the rest of it, on the next page

    def add(self, line: PlacedLine) -> None:
        self.lines.append(line)
        for key, phrases in line.cells.items():
            self.cells[key] = self.cells.get(key, []) + phrases

    def take(self, rest: "PrintedRow") -> None:
        """Add the lines that go on at the top of the next page."""
        rest.check_is_legible()
        self.overleaf = rest
        vars(self).pop("texts", None)
        for line in rest.lines:
            self.add(line)

    @property
    def is_anchored(self) -> bool:
        return self.lines[0].is_anchor or any(line.is_anchor for line in self.lines)

    @property
    def lacks_figures(self) -> bool:
        return bool(self.layout.numbers) and not any(line.has_figure for line in self.lines)

    @cached_property
    def texts(self) -> dict[str, str]:
        return {key: own[0].text if len(own) == 1 else self._joined(key, own) for key, own in self.cells.items()}

    def finish(self, numbers: Sequence[str], may_be_heading: bool) -> None:
        """Hold the file unless each word plainly belongs to one cell. `numbers` are the columns declared as such."""
        first = self.lines[0].line.phrases[0]
        if self.may_be_wrapped and not may_be_heading and not self.is_anchored:
            raise stray_text(self.page, first, "could be a heading, or the rest of the cell above it")
        if not self.is_anchored and first.left < self.layout.columns[0].right and any(one.strays for one in self.lines):
            self.cells = {self.layout.first: [phrase for one in self.lines for phrase in one.line.phrases]}  # a heading
            return
        self.check_is_legible()
        if self.page.rules and (struck := self._struck_figure()):
            raise stray_text(self.page, struck, "is struck out")
        for key in numbers:
            if len(own := self.cells.get(key, ())) > 1 and (more := [one for one in own if DIGIT.search(one.text)][1:]):
                header = quoted(self.layout.by_key[key].header)
                raise stray_text(self.page, more[0], f"is a second figure in one cell of {header}")

    def _struck_figure(self) -> Phrase | None:
        rules, later = self.page.rules, self.overleaf.lines if self.overleaf else ()
        for placed in self.lines:
            y, size = placed.line.y, placed.line.size
            start = bisect_right(rules, (y - 0.45 * size,))
            for rule in rules[start : bisect_right(rules, (y - 0.15 * size,), start)]:
                figures = (one for key in self.layout.numbers for one in placed.cells.get(key, ()))
                for phrase in () if placed in later else figures:
                    if rule.start < phrase.left + 1 and phrase.right - 1 < rule.end:
                        return phrase
        return None

    def check_is_legible(self) -> None:
        later = self.overleaf.lines if self.overleaf else ()
        for line in self.lines:
            if line.strays:
                raise stray_text(self.page, line.strays[0], "fits no column")
            if UNKNOWN in line.line.text:
                phrase = next(one for one in line.line.phrases if UNKNOWN in one.text)
                raise stray_text(self.page, phrase, "has characters that its font does not name")
        for phrases in (own for own in self.cells.values() if len(own) > 1):
            for one, other in pairwise(phrases):
                is_level = abs(other.y - one.y) < 0.7 * min(one.size, other.size)
                is_over = is_level and other.left < one.right - 1 and one.left < other.right - 1
                if is_over and not any(other in line.line.phrases for line in later):
                    raise stray_text(self.page, other, "is printed over other text")

    def _joined(self, key: str, phrases: Sequence[Phrase]) -> str:
        """Join with spaces, but not where a line was broken at a hyphen, or within a code too long for its column."""
        text, column = phrases[0].text, self.layout.by_key.get(key)
        for above, phrase in pairwise(phrases):
            is_at_a_hyphen = text[-1] in "-/\xad" and text[-2:-1].isalnum()
            is_in_a_code = column is not None and _is_broken_code(above, phrase, column)
            is_broken = abs(phrase.y - above.y) > 1 and (is_at_a_hyphen or is_in_a_code)
            text = text.removesuffix("\xad") + ("" if is_broken else " ") + phrase.text
        return text


class RowJoiner:
    """Joins lines by the rules between them, then by their spacing, then by the order in which they are drawn."""

    def __init__(self) -> None:
        self.pitch: float | None = None  # from the last line of a row to the first of the next
        self.has_figures_last = False  # a row's amount stands on its last line, as on many bank statements
        self._is_drawn_by_row = False
        self._wraps_widely = False  # a row's later lines run across its columns
        self._wraps_evenly = False  # a cell's lines stand as far apart as rows do

    def measure(self, lines: Sequence[PlacedLine], layout: ColumnLayout) -> None:
        """Learn the spacing of a page's rows."""
        anchors = [index for index, line in enumerate(lines) if line.is_anchor]
        pairs = [(one, other) for one, other in pairwise(anchors) if _clash(lines[one], lines[other], layout)]
        self._is_drawn_by_row = any(_is_drawn_after(lines[other], lines[one]) for one, other in pairs)
        gaps = sorted(
            max(lines[index + 1].line.y - lines[index].line.y for index in range(one, other))
            for one, other in pairs
            if not self._is_drawn_within(lines[one], lines[other])
        )
        gaps = [gap for gap in gaps if 0.8 < gap / lines[0].line.size < 6]
        if len(gaps) > 2 or (gaps and self.pitch is None):
            self.pitch = gaps[len(gaps) // 4]

    def is_next(self, above: PlacedLine, line: PlacedLine) -> bool:
        """Tell whether a line stands near enough to be the next in the table."""
        return line.line.y - above.line.y <= max(1.35 * (self.pitch or 0), (1.6 if self.pitch else 3) * line.line.size)

    def join(self, page: Page, lines: Sequence[PlacedLine], layout: ColumnLayout) -> list[PrintedRow]:
        self._lines, self._layout = lines, layout
        self._gaps = [0.0, *(line.line.y - above.line.y for above, line in pairwise(lines))]
        self._rules = _RuleFinder(page, layout)
        anchors = [index for index, line in enumerate(lines) if line.is_anchor]
        self._is_ruled_by_row = len(anchors) > 1 and all(
            self._rules.crossed(lines[one].line.y, lines[other].line.y) for one, other in pairwise(anchors[-3:])
        )
        linked: set[int] = set()  # the lines that are of one row with the line above
        for above, below in pairwise([-1, *anchors, len(lines)]):
            linked.update(self._links(above, below))
        rows: list[PrintedRow] = []
        for index, line in enumerate(lines):
            if index in linked:
                rows[-1].add(line)
                self._wraps_widely |= line.is_spanning
            else:
                rows.append(PrintedRow(page, layout, [line], dict(line.cells)))
                if index and not line.is_anchor and layout.columns[0].kind is PhraseKind.TEXT:
                    is_close = self._gaps[index] < _UNPADDED * line.line.size and not self._is_ruled_off(index)
                    rows[-1].may_be_wrapped = is_close and (len(line.line.phrases) > 1 or not line.is_spanning)
                if index and _is_bold_heading(line, lines[index - 1]) and layout.first not in line.cells:
                    rows[-1].may_be_wrapped = True
        if page.upright_rules:
            self._share_merged_cells(rows)
        return rows

    def goes_on(self, row: PrintedRow, rest: PrintedRow) -> bool:
        """Tell whether the first lines of a page are the rest of the last row of the page before."""
        if row.lines[0].stands_alone or rest.lines[0].stands_alone:
            return False
        if rest.is_anchored:
            is_started = row.is_anchored or self.has_figures_last
            return is_started and row.lacks_figures and rest.layout.first not in rest.cells
        above = PlacedLine(row.lines[-1].line, row.cells, [])
        may_be_wrapped = self._may_be_wrapped(line := rest.lines[0]) and (self._wraps_widely or not line.is_spanning)
        first = rest.layout.columns[0]
        own, more = row.cells.get(first.key), line.cells.get(first.key)
        is_in_a_code = bool(own and more and first.is_ruled and _is_broken_code(own[-1], more[0], first))
        return row.is_anchored and may_be_wrapped and (is_in_a_code or self._reads_on(above, line))

    def is_short_row(self, row: PrintedRow) -> bool:
        """Tell a row with no date or number, at either end of a page, from a note."""
        line, layout = row.lines[0], row.layout
        if line.is_spanning or line.strays or ":" in line.line.text or layout.misaligned(line) * 2 > len(line.cells):
            return False
        if layout.first not in line.cells:
            return self.has_figures_last
        return len(row.cells) > 1 or bool(_CODE.fullmatch(line.line.text))

    def is_lone_cell_a_row(self, row: PrintedRow, beside: PlacedLine | None) -> bool | None:
        """Judge one cell at either end of a page of words, by the nearest line of the table. None if it may be one."""
        placed, rules = row.lines[0], self._rules
        line, size = placed.line, placed.line.size
        is_in_line = not row.layout.misaligned(placed) or (beside and self._is_in_line(placed, beside))
        if placed.is_spanning or placed.strays or placed.stands_alone or not is_in_line:
            return False
        if beside:
            if rules.passes(beside.line.y - 1, beside.line.y) and not rules.passes(line.y - 1, line.y):
                return False  # it is outside the table's box
            if rules.crossed(*sorted((beside.line.y, line.y))):
                if rules.crossed(line.y - 2 * size, line.y) and rules.crossed(line.y, row.lines[-1].line.y + 2 * size):
                    return True
                if not self._is_ruled_by_row:
                    return False
            if abs(size - beside.line.phrases[-1].size) > 0.07 * size:
                return False
        is_remark = row.layout.first in placed.cells and _REMARK.search(line.text[:200])
        return False if is_remark or _CLOSING.fullmatch(line.text[:200]) or self._is_prose_among_codes(placed) else None

    def _links(self, above: int, below: int) -> list[int]:
        """Say which of the lines between two anchors, and the lower anchor, go with the line above them."""
        lines, gaps = self._lines, self._gaps
        has_above, has_below = above >= 0, below < len(lines)
        between = range(max(above + 1, 1), below + has_below)
        if has_above and has_below and self._are_one_row(above, below):
            return list(between)
        if not between or (has_above and has_below and len(between) == 1):
            return []
        ruled = {index for index in between if self._is_ruled_off(index)}
        drawn = self._drawn_with(above, below) if has_below else set()
        if ruled and has_above and has_below:
            cut = max(ruled)
        elif has_above and has_below:
            widest = [index for index in between if gaps[index] > max(gaps[above + 1 : below + 1]) - _SLACK]
            cut = widest[0] if self.has_figures_last else min(drawn.intersection(widest), default=widest[-1])
        else:
            cut = 0 if has_below else below
        is_boxed = bool(ruled) and has_above and has_below

        def is_link(index: int) -> bool:
            line = lines[index if index < cut else index - 1]  # the one that would join a row
            size = line.line.size
            if index in ruled or index == cut or lines[index].stands_alone or lines[index - 1].stands_alone:
                return False
            if are_interleaved(lines[index - 1].line, lines[index].line):
                return True
            if not self._may_be_wrapped(line):
                return False
            if self._is_tight(index) or (gaps[index] < _IN_A_BOX * size and (is_boxed or self._is_in_a_box(index))):
                return has_below or self._is_in_line(line, lines[index - 1])
            if gaps[index] > (self.pitch or _LOOSEST * size) + _SLACK:
                return False
            if index > cut:
                is_nearer = gaps[index] < gaps[cut] - _SLACK and self._is_full(line, lines[index])
                return (
                    index - 1 in drawn or is_nearer or (self.has_figures_last and self._layout.first not in line.cells)
                )
            if not self._reads_on(lines[index - 1], line) or _is_bold_heading(line, lines[index - 1]):
                return False
            if has_below:
                self._wraps_evenly = True
                return True
            is_usual = (
                self._wraps_evenly
                or line.line.text[0].islower()
                or gaps[index] < _UNPADDED * size
                or self._is_full(lines[index - 1], line)
                or (not self._layout.is_typed and self._would_overflow(lines[index - 1], line))
            )
            return is_usual and not self.has_figures_last and self._is_in_line(line, lines[index - 1])

        return list(filter(is_link, between))

    def _are_one_row(self, above: int, below: int) -> bool:
        one, other, layout = self._lines[above], self._lines[below], self._layout
        between, size = range(above + 1, below + 1), other.line.size
        widest = max(self._gaps[above + 1 : below + 1])
        if widest > _IN_A_BOX * size or one.stands_alone or other.stands_alone:
            return False
        is_interleaved = all(are_interleaved(self._lines[index - 1].line, self._lines[index].line) for index in between)
        if is_interleaved or (widest < _UNPADDED * size and self._is_drawn_within(one, other)):
            is_one = True
        elif not layout.is_typed:  # only words: a box is a row, if the rows are boxed
            is_one = widest < 1.3 * size and self._rules.count > 3 and all(map(self._is_in_a_box, between))
            is_one &= self._rules.count * 4 > len(self._lines)
        elif _clash(one, other, layout):
            is_one = len(other.cells) == 1 and self.pitch is not None and all(map(self._is_tight, between))
        elif one.has_figure and other.has_figure:
            is_one = self.pitch is not None and all(map(self._is_tight, between))
        else:
            is_even = widest <= (self.pitch or _LOOSEST * size) + _SLACK
            is_one = all(map(self._is_tight, between)) or (
                is_even and other.has_figure and layout.first not in other.cells
            )
            self.has_figures_last |= is_one and other.has_figure and not other.cells.keys().isdisjoint(one.cells)
        return is_one and not self._rules.crossed(one.line.y, other.line.y)

    def _is_tight(self, index: int) -> bool:
        """Tell whether a line stands nearer to the one above than rows do."""
        size = max(self._lines[index - 1].line.size, self._lines[index].line.size)
        most = _UNPADDED * size if self.pitch is None else min(self.pitch - _SLACK, _LOOSEST * size)
        return self._gaps[index] < most

    def _is_ruled_off(self, index: int) -> bool:
        return bool(self._rules.crossed(self._lines[index - 1].line.y, self._lines[index].line.y))

    def _is_in_a_box(self, index: int) -> bool:
        """Tell whether upright rules pass a line and the one above, and a rule closes them.

        That must be soon, unless each row has its own box: one box around all rows may have notes in it too.
        """
        above, line = self._lines[index - 1].line, self._lines[index].line
        reach = (40 if self._is_ruled_by_row else 4) * line.size
        return self._rules.passes(above.y, line.y) and bool(self._rules.crossed(line.y, line.y + reach))

    def _may_be_wrapped(self, line: PlacedLine) -> bool:
        """A column of dates or numbers may have the end of a value on another line, but no words."""
        typed = (
            phrases[0].text
            for key, phrases in line.cells.items()
            if self._layout.by_key[key].kind is not PhraseKind.TEXT
        )
        return all(len(text) <= 3 or (DIGIT.search(text) and len(text) < 15 and not line.is_spanning) for text in typed)

    def _reads_on(self, above: PlacedLine, line: PlacedLine) -> bool:
        """Tell a wrapped line from a heading or a short row, where spacing does not. Those fill the first column."""
        first = self._layout.columns[0]
        if first.key not in line.cells:
            return True
        phrase = line.cells[first.key][0]
        if first.kind is not PhraseKind.TEXT:
            return first.kind is PhraseKind.DATE and bool(DIGIT.match(phrase.text)) and not DAY.match(phrase.text)
        if first.key not in above.cells or self._is_prose_among_codes(line):
            return False
        is_indented = (
            not first.is_aligned(phrase) and 2 < phrase.left - above.cells[first.key][0].left < 3 * phrase.size
        )
        is_in_a_sentence = phrase.text[0].islower() and bool(above.cells[first.key][-1].gaps)
        return (
            is_indented
            or is_in_a_sentence
            or self._is_full(above, line)
            or not (above.is_anchor or first.is_aligned(phrase))
        )

    def _is_prose_among_codes(self, line: PlacedLine) -> bool:
        first = self._layout.columns[0]
        return first.has_values and not first.has_spaces and any(one.gaps[2:] for one in line.cells.get(first.key, ()))

    def _is_full(self, above: PlacedLine, line: PlacedLine) -> bool:
        """Tell whether a line's first word would not have fitted on the line above."""
        key, [phrase, *_] = next(iter(line.cells.items()), ("", line.line.phrases))
        if key not in above.cells or line.is_spanning:
            return False
        last, column = above.cells[key][-1], self._layout.by_key[key]
        word = phrase.words()[0]
        is_prose = len(last.gaps) + len(above.cells[key]) > 2 or last.text[-1] in "-/,"
        return is_prose and last.right - last.left + word.right - word.left > 0.8 * (column.text_right - last.left)

    def _would_overflow(self, above: PlacedLine, line: PlacedLine) -> bool:
        """Tell whether a later cell's first word, on the line above, would have run into the next column."""
        return any(
            above.cells[own.key][-1].right + (word := line.cells[own.key][0].words()[0]).right - word.left > other.left
            for own, other in pairwise(self._layout.columns[1:])
            if own.key in line.cells and own.key in above.cells
        )

    def _is_in_line(self, line: PlacedLine, above: PlacedLine) -> bool:
        """Tell the end of the last row from a note under it, which seldom starts just where a column does."""
        if line.strays or self._is_prose_among_codes(line):
            return False
        for key, [phrase, *_] in line.cells.items():
            indent = phrase.left - above.cells[key][0].left if key in above.cells else -1
            if line.is_spanning and key == self._layout.first:  # a note would start there too, but with no indent
                return 2 < indent < 2 * phrase.size or (self._wraps_widely and abs(indent) < 0.5)
            if not (self._layout.by_key[key].is_aligned(phrase) or -0.5 < indent < 2 * phrase.size):
                return False
        return True

    def _is_drawn_within(self, one: PlacedLine, other: PlacedLine) -> bool:
        """Tell whether each cell of a line is drawn straight after the cell above it, as a wrapped cell's lines are."""
        return (
            self._is_drawn_by_row
            and other.line.y - one.line.y < _LOOSEST * one.line.size
            and not _is_drawn_after(other, one)
            and all(
                key in one.cells and one.cells[key][-1].order + 1 == own[0].order for key, own in other.cells.items()
            )
        )

    def _drawn_with(self, above: int, below: int) -> set[int]:
        """Give the lines above an anchor that are drawn in the midst of its cells."""
        lines, orders = self._lines, [phrase.order for phrase in self._lines[below].line.phrases]
        if above >= 0 and not _is_drawn_after(lines[below], lines[above]):
            return set()
        drawn = {at for at in range(above + 1, below) if min(orders) < lines[at].line.phrases[0].order < max(orders)}
        # The first cell's lines come before all the others either way, so there it takes a sentence that runs on.
        start = max((at for at in range(above + 1, below) if not lines[at].line.text[0].islower()), default=below)
        if lines[below].line.text[0].islower() and start < below and self._is_full(lines[below - 1], lines[below]):
            drawn.update(range(start, below))
        return drawn

    def _share_merged_cells(self, rows: list[PrintedRow]) -> None:
        """Give the text of a cell that spans several ruled rows to each; but no amount, which would count twice."""
        crossings = [self._rules.crossed(row.lines[-1].line.y, other.lines[0].line.y) for row, other in pairwise(rows)]
        for column in self._layout.columns:
            if column.kind is PhraseKind.NUMBER or not column.is_ruled:
                continue
            ends = [at for at, keys in enumerate(crossings, 1) if not keys or column.key in keys]
            for start, end in pairwise([0, *ends, len(rows)]) if len(ends) < len(crossings) else ():
                filled = [row for row in rows[start:end] if column.key in row.cells]
                for row in rows[start:end] if len(filled) == 1 else ():
                    row.cells[column.key] = filled[0].cells[column.key]
        # Such a cell's text may stand level with no row, and is then on a line of its own.
        shared = {id(own) for row in rows if row.is_anchored for own in row.cells.values()}
        rows[:] = [
            row for row in rows if row.is_anchored or not row.cells or not shared >= {*map(id, row.cells.values())}
        ]


def _clash(one: PlacedLine, other: PlacedLine, layout: ColumnLayout) -> bool:
    """Tell whether two anchors have a value in the same column."""
    keys = [*layout.numbers, *(layout.dates if one.has_date and other.has_date else ())]
    return not (one.cells.keys() & keys).isdisjoint(other.cells) or not layout.is_typed


def _is_bold_heading(line: PlacedLine, above: PlacedLine) -> bool:
    """Tell whether a line is bold where the cell above it is not. "Serial no: 12" is a detail of that cell."""
    over = [phrase for key in line.cells for phrase in above.cells.get(key, ())]
    is_bold = len(line.line.phrases) == 1 and line.line.phrases[0].is_bold and not line.is_anchor
    return is_bold and ":" not in line.line.text and not any(one.is_bold for one in over)


def _is_broken_code(above: Phrase, phrase: Phrase, column: PrintedColumn) -> bool:
    """Tell whether a phrase is the rest of a code that is too long for its column."""
    return (
        column.kind is PhraseKind.TEXT
        and above.right + 0.7 * above.size > max(column.text_right, column.right - above.size)
        and len(phrase.text) < len(above.text)
        and bool(_CODE.fullmatch(above.text) and _CODE.fullmatch(phrase.text))
        and len(above.text) > (8 if column.has_spaces else 1)
    )


def _is_drawn_after(line: PlacedLine, above: PlacedLine) -> bool:
    return line.line.phrases[0].order > above.line.phrases[-1].order


class _RuleFinder:
    """Finds the rules that divide a table's rows."""

    def __init__(self, page: Page, layout: ColumnLayout) -> None:
        self._rules = page.rules
        self._places = [rule.at for rule in page.rules]
        self._centres = [(column.key, (column.left + column.right) / 2) for column in layout.columns]
        left, right = layout.columns[0].right - 1, layout.columns[-1].left + 1
        self._uprights: list[RuledLine] = [rule for rule in page.upright_rules if left < rule.at < right]
        self.count = len({round(at) for at in self._places})

    def crossed(self, top: float, bottom: float) -> set[str]:
        """Give the columns that are ruled between two baselines. A rule under one column only underlines it."""
        rules = self._rules[bisect_right(self._places, top) : bisect_right(self._places, bottom - 2)]
        keys = {key for _, start, end in rules for key, centre in self._centres if start < centre < end}
        return keys if len(keys) > 1 else set()

    def passes(self, top: float, bottom: float) -> bool:
        return any(rule.start < top and bottom < rule.end for rule in self._uprights)
