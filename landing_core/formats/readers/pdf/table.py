"""Take a PDF's pages in turn, and read the table on them. Each line ends in a row, is left out, or holds the file."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from math import inf

from landing_core.base.globs import matches
from landing_core.base.outcomes import Reason
from landing_core.base.problems import ask_sender
from landing_core.base.wording import quoted
from landing_core.formats.grid import Grid
from landing_core.formats.input import InputFile
from landing_core.formats.limits import check_width
from landing_core.formats.readers.pdf.columns import ColumnLayout, PlacedLine
from landing_core.formats.readers.pdf.document import read_pages
from landing_core.formats.readers.pdf.extent import (
    Extent,
    UsualRow,
    first_rows,
    has_words_for_a_figure,
    is_another_header,
)
from landing_core.formats.readers.pdf.first_page import FirstPageCheck
from landing_core.formats.readers.pdf.footnotes import Footnotes
from landing_core.formats.readers.pdf.header import HeaderFinder, PrintedHeader
from landing_core.formats.readers.pdf.margins import Copies, ScanCheck, running_lines, take_watermarks
from landing_core.formats.readers.pdf.page_numbers import GOES_ON, NAMED, PageNumbers
from landing_core.formats.readers.pdf.pages import Line, Page, Phrase, are_interleaved
from landing_core.formats.readers.pdf.problems import first_page_in_doubt, lone_cell, stray_row, stray_text
from landing_core.formats.readers.pdf.rows import PrintedRow, RowJoiner
from landing_core.formats.readers.pdf.shapes import DIGIT, MONEY, PhraseKind, signature
from landing_core.formats.readers.pdf.summaries import (
    BALANCES,
    LineRole,
    SummaryLine,
    summary_of,
    with_summaries_joined,
)
from landing_core.formats.readers.pdf.titles import Titles, label_pattern
from landing_core.formats.readers.pdf.totals import TotalsCheck
from landing_core.formats.row_spool import RowSpool
from landing_core.settings.reading import ReadOptions

HEADER_PAGES = 10  # the header is sought on these first pages
_MOST_QUOTED = 2000  # lines that are left out; the later ones are only counted
_INVISIBLE = "has the colour of its background, no ink or no size, or is in a hidden layer"
_OBSCURED = "is covered, faded out, clipped or off the page"
_RULE = re.compile(r"[-=_*+~.|─━═\s]{3,}")


def pdf_grid(file: InputFile) -> Grid:
    titles = _labels(file.options, "title")
    pages = read_pages(file.content, file.origin.password, label_pattern(titles) if titles else None)
    reader, spool = TableReader(file.options, pages), RowSpool(file.scratch)
    rows = reader.rows()
    first = list(islice(rows, 1))  # by then the header is known
    spool.add(list(reader.headers.values() or file.options.headed_columns))
    for row in chain(first, rows):
        spool.add(list(map(row.texts.get, reader.headers)))
    reader.check()
    notes, is_nil = list(reader.titles.lines), not first and reader.says_nil
    return Grid("PDF", spool.top, spool.batches, notes=notes, is_nil_return=is_nil, left_out=reader.left_out)


def _labels(options: ReadOptions, kind: str) -> list[str]:
    return [column.source_label for column in options.columns.values() if column.source_kind == kind]


class TableReader:
    """Keeps only a few pages at a time: those on either side show which lines every page repeats."""

    _finder: HeaderFinder
    _layout: ColumnLayout  # once there are `headers`

    def __init__(self, options: ReadOptions, pages: Iterator[Page]) -> None:
        sections = _labels(options, "section")
        self.headers: dict[str, str] = {}  # by each column's key
        self.titles = Titles(_labels(options, "title"), self._is_skipped)
        self.left_out: list[tuple[str, str]] = []
        self.says_nil = False
        self._options, self._pages = options, map(take_watermarks, pages)
        self._section_label = label_pattern(list(filter(None, sections)))
        self._has_plain_sections = "" in sections
        self._names_lines = bool(options.skip or sections)
        typed = {name: column for name, column in options.headed_columns.items() if not column.map}
        self._declared_numbers = [name for name, column in typed.items() if column.is_number]
        self._kinds = dict.fromkeys(self._declared_numbers, PhraseKind.NUMBER)
        self._kinds |= {name: PhraseKind.DATE for name, column in typed.items() if column.is_dated}
        self._usual, self._joiner, self._copies = UsualRow(), RowJoiner(), Copies()
        self._totals, self._page_numbers, self._scans = TotalsCheck(), PageNumbers(), ScanCheck()
        self._first_page, self._footnotes = FirstPageCheck(), Footnotes()
        self._above: list[tuple[Page, Line]] = []  # the first header
        self._header_places: list[tuple[str, int]] = []  # of the one that the layout was learnt under
        self._outside: list[Line] = []  # the page's lines that are no part of the table
        self._row_lines: list[Line] = []  # and those among its rows
        self._is_in_another_table = False
        self._ready: deque[PrintedRow] = deque()
        self._last: PrintedRow | None = None  # it may go on at the top of the next page
        self._last_page = 0  # that had a row
        self._extras: list[SummaryLine] = []  # other figures since then, which a total may include
        self._unclosed: PrintedRow | None = None  # the first row after the last total

    def rows(self) -> Iterator[PrintedRow]:
        pages = chain(self._choose_header(), self._pages)
        before, after = deque[Page](maxlen=2), deque(islice(pages, 3))
        while after:
            page = after.popleft()
            self._read_page(page, [*before, *after])
            before.append(page)
            after += islice(pages, 1)
            if not after:
                self._finish_row()
            while len(self._ready) > bool(after):  # the last may yet go on overleaf
                yield self._ready.popleft()

    def check(self) -> None:
        """Stop a file that, once read to its end, is not whole."""
        self._scans.check()
        if self._options.footers == "detect":
            if problem := self._page_numbers.problem() or next(self._totals.problems(), None):
                raise problem
            brought = None if self._page_numbers.starts_at_one else self._first_page.brought()
            if brought and not (self._is_skipped(brought.line) or matches(brought.label, self._options.skip)):
                raise first_page_in_doubt(brought.page, brought.line, brought.label)
            if self._unclosed:
                raise stray_row(self._unclosed.page, self._unclosed.lines[0].line, "below the total")

    def _choose_header(self) -> list[Page]:
        """Settle the names that a header is known by, and give the pages that were read to do so."""
        options, pages = self._options, []
        if not options.has_header or options.is_fixed_width:
            fact = "The file is a PDF, whose columns can be found only by their headers."
            raise ask_sender(Reason.UNREADABLE, fact, "it in its usual format", code="wrong_format")
        needed = [name for name, column in options.headed_columns.items() if not column.optional]
        self._finder = HeaderFinder(options.headers(), needed, self._kinds)
        for page in islice(self._pages, HEADER_PAGES):
            pages.append(page)
            if needed and self._finder.on(page):
                return pages
        for page in pages if needed else ():
            lines = [*page.invisible, *page.obscured]
            for header in self._finder.on(replace(page, lines=lines)):
                raise stray_text(page, lines[header.start].phrases[0], "and the rest of the header cannot be seen")
        # Read by the nearest thing to it, so that the missing columns can be named, or a feed drafted.
        if nearest := self._finder.nearest(pages):
            self._finder = nearest
            return pages
        for page in pages:
            self._scans.note(page, has_rows=False)
        self._scans.check()
        if not any(self._is_nil(line) for page in pages for line in page.lines):
            raise ask_sender(
                Reason.UNREADABLE, "No table was found in the PDF.", "it as CSV or Excel", code="not_a_table"
            )
        return pages

    def _is_nil(self, line: Line) -> bool:
        return bool(self._options.nil) and any(matches(phrase.text, self._options.nil) for phrase in line.phrases)

    def _read_page(self, page: Page, near: Sequence[Page]) -> None:
        self._outside, self._row_lines = [], []
        if original := self._copies.original_of(page):
            self._leave_out("copy", page, f"a copy of page {original}")
            self._page_numbers.note(page, page.lines)
            return
        headers = self._finder.on(page)
        running = running_lines(page, near, headers[0].start if headers else None)
        ends = [*(header.start for header in headers), len(page.lines)]
        if self.headers:
            self._read_stretch(
                page, page.lines[: ends[0]], running, is_under_header=False, is_over_header=bool(headers)
            )
        else:
            self._read_title(page, page.lines[: ends[0]])
        for header, end in zip(headers, ends[1:], strict=True):
            own, lines = page.lines[header.start : header.end], page.lines[header.end : end]
            if self.headers or len(own) > 1:
                self._leave_out("header", page, " | ".join(map(str, own)))
            self._lay_out(page, header, [line for line in lines if line not in running])
            self._read_stretch(page, lines, running, is_under_header=True, is_over_header=header is not headers[-1])
        self._read_turned_text(page)
        self._read_unseen_text(page, page.lines[headers[0].start].y if headers else -inf)
        self._page_numbers.note(page, self._outside)
        if has_rows := self._last_page == page.number:
            self._page_numbers.note_rows(page)
            self._first_page.note(page, self._row_lines[0], headers[0].start if headers else 0)
        self._scans.note(page, has_rows)

    def _read_title(self, page: Page, lines: Sequence[Line]) -> None:
        self.titles.add(page, lines)
        self._totals.title_figures += [found[0].strip() for line in lines for found in MONEY.finditer(line.text)][:20]
        self._above += [(page, line) for line in lines if page.number <= HEADER_PAGES and not self._is_skipped(line)]
        for line in lines:
            self._leave_out("title", page, line)

    def _read_turned_text(self, page: Page) -> None:
        if page.watermarks:
            self._leave_out("watermark", page, " ".join(page.watermarks))
        if text := " ".join(one.text for one in page.sideways):
            left, right = (self._layout.columns[0].left, self._layout.columns[-1].right) if self.headers else (0, 0)
            figures = [one for one in page.sideways if left < one.left < right and DIGIT.search(one.text)]
            if len(figures) > 1 and not matches(text, self._options.skip):
                raise stray_text(page, figures[0], "is printed sideways among the columns")
            self._leave_out("sideways_text", page, text)

    def _read_unseen_text(self, page: Page, top: float) -> None:
        """Leave it out, unless it is a row below `top`, or a value that may be out of sight by accident."""
        for lines, why in ((page.invisible, _INVISIBLE), (page.obscured, _OBSCURED)):
            for line in lines:
                self._leave_out("invisible_text", page, str(line))
                if not self.headers or line.y < top:
                    continue
                level = [one for one in self._row_lines if are_interleaved(one, line)]
                is_row = not level and self._usual.fits(self._layout.place(line), self._layout)
                if (is_row or (level and why is _OBSCURED)) and not any(map(self._is_skipped, (line, *level))):
                    shown = [phrase for one in page.lines if are_interleaved(one, line) for phrase in one.phrases]
                    for phrase in line.phrases:  # what is printed in its place is a correction
                        if not any(phrase.left < one.right and one.left < phrase.right for one in shown):
                            raise stray_text(page, phrase, f"cannot be seen, as it {why}")

    def _lay_out(self, page: Page, header: PrintedHeader, lines: Sequence[Line]) -> None:
        """Find the columns under a header, unless it stands just where the last one did."""
        self._is_in_another_table, self._unclosed = False, None
        if not self._totals.is_open:
            self._totals.start("table")
        places = [(heading.key, round(heading.left)) for heading in header.headings]
        if places == self._header_places:
            return
        check_width(len(places))
        layout, sample = ColumnLayout.under(header, page), first_rows(page, lines)
        layout.learn(sample, self._kinds, may_add=not self.headers or "" in self.headers.values())
        self.headers = self.headers or {column.key: column.header for column in layout.columns}
        if new := [column.header for column in layout.columns if column.key not in self.headers]:
            fact = f"The header on page {page.number} has a column that the first one lacks, {quoted(new[0])}."
            raise ask_sender(Reason.UNREADABLE, fact, "one table to a file", code="second_header", page=page.number)
        self._kinds |= {column.key: column.kind for column in layout.columns if column.has_values}
        self._layout, self._header_places = layout, places
        if not self._last_page:
            self._usual.learn(page, layout.place_all(sample), layout)
        for its_page, line in self._above if self._usual.is_telling else ():
            placed = layout.place(line)
            if self._usual.fits(placed, layout) and not layout.misaligned(placed) and not summary_of(page, placed, ()):
                raise stray_row(its_page, line, "above the header")
        self._above = []

    def _read_stretch(
        self, page: Page, lines: Sequence[Line], running: set[Line], is_under_header: bool, is_over_header: bool
    ) -> None:
        """Read the lines from a header, or the top of a page, to the next header or the foot."""
        for line in (rules := [line for line in lines if _RULE.fullmatch(line.text) or GOES_ON.fullmatch(line.text)]):
            self._leave_out("note", page, line)
        lines = with_summaries_joined(page, [line for line in lines if line not in rules])
        placed = self._place(page, lines, is_under_header)
        layout, usual = self._layout, self._usual

        def is_margin(one: PlacedLine) -> bool:
            if one.line in running or (not is_under_header and self.titles.has(one.line)):
                is_row = usual.fits(one, layout) and (is_under_header or usual.is_telling)
                return not is_row or bool(NAMED.search(one.line.text))
            return False

        margins = list(filter(is_margin, placed))
        placed = [one for one in placed if one not in margins]
        notes = self._take_footnotes(page, placed)
        if self._is_in_another_table and self._is_open and any(usual.fits(one, layout) for one in placed):
            self._is_in_another_table = False  # that was a box at the foot of the page before
        extent = Extent(page, placed, layout, usual, self._joiner)
        start, end = (
            (0, 0) if self._is_in_another_table else extent.find(is_under_header, is_over_header, self._is_open)
        )

        top = [one for one in margins if start == len(placed) or one.line.y < placed[start].line.y]
        self.titles.add_labelled(page, [] if is_under_header else [one.line for one in top])
        for one in top:
            self._read_other(page, one, "page_header_or_footer")
        self._read_outside(page, placed[:start], extent.summaries, is_title=True)
        for is_summary, run in groupby(placed[start:end], extent.summaries.__contains__):
            own = list(run)
            if not is_summary:
                self._read_rows(page, own, own[0] is placed[start] and not is_under_header, own[-1] is placed[end - 1])
            for one in own if is_summary else ():
                self._read_summary(extent.summaries[one])
        if is_over_header:
            self.titles.add_labelled(page, [one.line for one in placed[end:]])
        self._read_outside(page, placed[end:], extent.summaries, is_title=False, is_over_header=is_over_header)
        for one in notes:
            self._leave_out("note", page, one.line)
        for one in margins[len(top) :]:
            self._read_other(page, one, "page_header_or_footer")

    def _take_footnotes(self, page: Page, placed: list[PlacedLine]) -> list[PlacedLine]:
        if self._layout.is_typed or self._options.footers != "detect":
            return []
        start = self._footnotes.start_among(page, placed, self._layout, self._is_skipped)
        notes, placed[start:] = placed[start:], []
        return notes

    @property
    def _is_open(self) -> bool:
        """No total has closed the rows so far."""
        return self._totals.is_open or self._last is not None or not self._last_page

    def _place(self, page: Page, lines: Sequence[Line], is_under_header: bool) -> list[PlacedLine]:
        """Place lines, learning more of the columns from those that look like rows but do not fit."""
        layout, usual = self._layout, self._usual
        placed = layout.place_all(lines)
        if not is_under_header and not any(usual.fits(one, layout) for one in placed):
            # Facing pages have different margins.
            alike = list(filter(usual.has_signature, lines))
            moved = layout.moved(min((line.phrases[0].left for line in alike), default=0) - usual.left)
            if alike and all(usual.fits(one, moved) and not moved.misaligned(one) for one in map(moved.place, alike)):
                self._layout, self._header_places = moved, []
                return moved.place_all(lines)
        if misfits := [one for one in placed if one.strays]:
            if is_under_header:
                sample = first_rows(page, lines)
            else:  # with no header to go by, only a line that otherwise stands as the rows do
                sample = [one.line for one in misfits if usual.has_signature(one.line) and not layout.misaligned(one)]
            if any(one.line in sample for one in misfits):
                layout.learn(sample, self._kinds, may_add=False)
                return layout.place_all(lines)
        return placed

    def _read_rows(self, page: Page, lines: Sequence[PlacedLine], is_at_top: bool, is_at_end: bool) -> None:
        """Read lines of the table. Those at either end of it that make no row are outside it after all."""
        for one in lines if self._names_lines else ():
            is_heading = not one.is_anchor and bool(self._section_label.match(one.line.text))
            one.stands_alone = is_heading or self._is_skipped(one.line)
        rows = self._joiner.join(page, lines, self._layout)
        # A cell's text may go on past the totals that end each page.
        may_go_on = self._ready and not rows[0].is_anchored and (self._is_open or not is_at_top)
        last = self._last or (self._ready[-1] if may_go_on else None)
        if last and last.page is not page and self._joiner.goes_on(last, rows[0]):
            last.take(rows.pop(0))
        elif (brought := self._as_carry(rows[0], LineRole.BROUGHT)) and self._carries_over(brought):
            self._read_summary(brought)
            del rows[0]
        sure = [index for index, row in enumerate(rows) if row.is_anchored or self._joiner.is_short_row(row)]
        start = min(sure, default=len(rows)) if is_at_top else 0
        end = max(max(sure, default=-1) + 1 if is_at_end else len(rows), start)
        while end < len(rows) and self._is_a_thin_row(rows[end], rows[end - 1].lines[-1] if end else None):
            end += 1
        while start and self._is_a_thin_row(rows[start - 1], rows[start].lines[0] if start < end else None):
            start -= 1
        self._read_outside(page, [line for row in rows[:start] for line in row.lines], {}, is_title=True)
        self._row_lines += (one.line for one in lines)
        for row in rows[start:end]:
            self._finish_row()
            self._last, self._last_page, self._extras = row, page.number, []
        self._usual.learn(page, lines, self._layout)
        self._read_outside(page, [line for row in rows[end:] for line in row.lines], {}, is_title=False)

    def _is_a_thin_row(self, row: PrintedRow, beside: PlacedLine | None) -> bool:
        """Among words alone, no missing figure shows that a line at either end of the rows is not one of them."""
        is_heading = self._has_plain_sections and row.layout.first in row.cells
        is_row = not (row.layout.is_typed or is_heading) and self._joiner.is_lone_cell_a_row(row, beside)
        if is_row is None and self._options.footers == "detect":
            raise lone_cell(row.page, row.lines[0].line.phrases[0])
        return is_row is not False

    def _is_skipped(self, line: Line) -> bool:
        return bool(self._options.skip) and matches(line.phrases[0].text, self._options.skip)

    def _finish_row(self) -> None:
        row, self._last = self._last, None
        if not row:
            return
        first = row.lines[0]
        if first.stands_alone and self._is_skipped(first.line) and (first.strays or not first.is_anchor):
            self._leave_out("skip", row.page, first.line)
            return
        row.finish(self._declared_numbers, may_be_heading=self._has_plain_sections or first.stands_alone)
        if not row.is_anchored:
            self._totals.restart()
        elif total := self._as_total(row):
            self._read_summary(total)
            return
        else:
            if not self._totals.is_open and self._totals.has_totalled():
                self._unclosed = row
            self._totals.add_row(row.page, row.texts, row.layout.numbers)
        self._ready.append(row)

    def _as_total(self, row: PrintedRow) -> SummaryLine | None:
        """Know a total that stands as a row does, with no label or a doubtful one, by its adding up."""
        line, usual, numbers = row.lines[0], self._usual, row.layout.numbers
        if line.has_date or len(row.lines) > 1 or not line.has_figure or len(row.cells.keys() - numbers) > 1:
            return None
        is_filled = usual.is_filled(line, row.layout)
        if row.cells.keys() <= {*numbers} and not is_filled:
            summary = SummaryLine(row.page, line.line, LineRole.GROUP, "Total", list(row.texts.items()), is_alone=True)
            return summary if len(usual.keys - {*numbers}) > 1 or self._totals.explains(summary, 1) else None
        found = summary_of(row.page, line, numbers)
        return found if found and found.role is LineRole.GROUP and self._totals.explains(found, 1 + is_filled) else None

    def _as_carry(self, row: PrintedRow, role: LineRole) -> SummaryLine | None:
        """Read a row that has only a label and figures as if it carried a sum from one page to the next."""
        found = summary_of(row.page, row.lines[0], row.layout.numbers, may_be_any=True)
        is_bare = found and len(row.lines) == 1 and len(row.cells) == len(found.figures) + 1
        return found._replace(role=role) if found and is_bare else None

    def _carries_over(self, brought: SummaryLine, is_labelled: bool = False) -> bool:
        """Tell whether the page before ended with this sum. Under an unknown label, it must add up its rows too."""
        if self._last and self._last.page is not brought.page:
            carried = self._as_carry(self._last, LineRole.CARRIED)
            if carried and carried.figures == brought.figures and self._totals.explains(carried, 2):
                first = self._last.lines[0]
                is_like_a_row = self._ready and len(self._ready[-1].cells) <= len(self._last.cells)
                if is_like_a_row and not is_labelled and not first.stands_alone:
                    raise stray_text(carried.page, first.line.phrases[0], "could be a row, or a sum carried forward")
                self._last = None
                self._read_summary(carried)
        carried = self._totals.carried
        return bool(
            carried and not self._last and carried.page is not brought.page and carried.figures == brought.figures
        )

    def _read_summary(self, summary: SummaryLine) -> None:
        if summary.role in (LineRole.BROUGHT, LineRole.CARRY):
            self._carries_over(summary, is_labelled=True)
        # A row whose amount is still to come goes on past the lines that carry the balance over.
        if not (summary.role in BALANCES and self._last and self._last.lacks_figures and self._joiner.has_figures_last):
            self._finish_row()
        for one in (*self._extras, summary):
            self._totals.add(one)
        self._extras = []
        if summary.role in (LineRole.TOTAL, LineRole.GROUP, LineRole.CLOSING):
            self._unclosed = None
        self._leave_out("balances" if summary.role in BALANCES else "total", summary.page, summary.line)

    def _read_outside(
        self,
        page: Page,
        lines: Sequence[PlacedLine],
        summaries: Mapping[PlacedLine, SummaryLine],
        is_title: bool,
        is_over_header: bool = False,
    ) -> None:
        """Read what stands above or below a page's rows."""
        layout = self._layout
        if is_title:
            self.titles.add_labelled(page, [one.line for one in lines])
        for one in lines:
            line, summary = one.line, summaries.get(one)
            is_over_rows = one is lines[-1] and (is_title or is_over_header or self._is_open)
            is_at_left = len(line.phrases) == 1 and line.phrases[0].left < layout.columns[0].right
            if self._is_skipped(line):
                self._leave_out("skip", page, line)
            elif summary and (not self._is_in_another_table or self._closes(summary)):
                self._read_summary(summary)
            elif self._has_plain_sections and is_over_rows and is_at_left:
                self._add_heading(page, one)
            else:
                if not is_title and self._usual.keys and len(line.phrases) > 2 and is_another_header(one, layout):
                    self._is_in_another_table = True
                elif not summary and self._could_be_a_row(one, is_title):
                    self._finish_row()
                    if total := self._as_total(PrintedRow(page, layout, [one], one.cells)):
                        self._read_summary(total)
                        continue
                    raise stray_row(page, line, "apart from the table")
                if not (is_title or self._is_in_another_table) and (
                    extra := summary_of(page, one, layout.numbers, True)
                ):
                    self._extras = [*self._extras[-8:], extra._replace(role=None)]
                self._read_other(page, one, "title" if is_title else "below_the_table")

    def _closes(self, summary: SummaryLine) -> bool:
        """Tell whether a total under another table is that of the rows all the same."""
        self._finish_row()
        return self._totals.is_open and summary.role is LineRole.TOTAL and self._totals.explains(summary)

    def _could_be_a_row(self, placed: PlacedLine, is_title: bool) -> bool:
        layout, usual, width = self._layout, self._usual, len(placed.cells)
        if self._is_in_another_table:
            return (
                self._is_open and usual.is_telling and usual.fits(placed, layout) and usual.has_signature(placed.line)
            )
        if usual.fits(placed, layout):
            return usual.is_telling or not is_title
        if not self._is_open or ":\t" in placed.line.text:
            return False
        has_a_value = placed.has_figure or (not layout.is_typed and len(placed.line.phrases) > 1)
        is_in_line = not (placed.strays or layout.misaligned(placed) or has_words_for_a_figure(placed, layout))
        if has_a_value and (width > 1 + is_title if is_in_line else width > 2 and not self._last_page):
            return True
        is_marked = len(placed.line.phrases) > 3 or {PhraseKind.DATE, PhraseKind.NUMBER} <= {*signature(placed.line)}
        return usual.has_signature(placed.line) and (is_marked or not is_title)

    def _read_other(self, page: Page, placed: PlacedLine, reason: str) -> None:
        if self._section_label.search(placed.line.text):
            self._add_heading(page, placed)
        else:
            self._leave_out(reason, page, placed.line)

    def _add_heading(self, page: Page, placed: PlacedLine) -> None:
        """Give a section's heading as a row, from its label on."""
        phrases = placed.line.phrases
        start = next((nth for nth, one in enumerate(phrases) if self._section_label.match(one.text)), 0)
        if start:
            self._leave_out("title", page, " | ".join(one.text for one in phrases[:start]))
        whole = Phrase.of(phrases[start:])
        whole.text = "  ".join(one.text for one in phrases[start:])
        self._finish_row()
        self._totals.restart()
        self._ready.append(PrintedRow(page, self._layout, [placed], {self._layout.first: [whole]}))
        self._outside.append(placed.line)

    def _leave_out(self, reason: str, page: Page, line: Line | str) -> None:
        if isinstance(line, Line):
            self._outside.append(line)
            self.says_nil |= self._is_nil(line)
        is_quoted = len(self.left_out) < _MOST_QUOTED or reason == "total"
        self.left_out.append((reason, f"page {page.number}: {str(line)[:200]}" if is_quoted else ""))
