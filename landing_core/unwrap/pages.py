"""An HTML body, reduced to its text, links and tables."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

from landing_core.unwrap.limits import MOST_CELLS

if TYPE_CHECKING:
    from lxml.etree import ParserTarget

_UNSEEN = frozenset(("script", "style", "title"))
_BLOCKS = re.compile("address|blockquote|br|d[dt]|div|h[1-6r]|li|p|pre|table|tr")
_WIDEST_SPAN = 100


@dataclass
class Grid:
    line: int  # of the page's text, on which it starts
    rows: list[list[str]] = field(default_factory=list)
    holds_table: bool = False  # and so is only there for the layout


@dataclass
class Page:
    lines: list[str] = field(default_factory=list)
    links: list[tuple[str, str]] = field(default_factory=list)  # where each leads, and what it says
    grids: list[Grid] = field(default_factory=list)
    cells: int = 0  # past MOST_CELLS, tables are no longer laid out


def read_page(documents: Iterable[str]) -> Page:
    page = Page()
    for document in filter(str.strip, documents):
        from lxml import etree

        reader = cast("ParserTarget[None]", _Reader(page))  # lxml calls only the methods that a target has
        parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
        etree.fromstring(document.encode("utf-8", "replace"), parser)
    return page


class _Table:
    """Lays cells out as a browser would. A cell that spans rows is repeated in each."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self.grid = Grid(len(page.lines))
        page.grids.append(self.grid)
        self.cell: list[str] = []
        self._span = (1, 1)
        self._hanging: dict[int, tuple[str, int]] = {}  # by column: the text, and the last row that it reaches

    def start_row(self) -> None:
        self.grid.rows.append([])
        self._fill()

    def start_cell(self, attributes: Mapping[str, str]) -> None:
        if not self.grid.rows:
            self.start_row()
        self.cell = []
        self._span = (min(_span(attributes.get("colspan", "")), _WIDEST_SPAN), _span(attributes.get("rowspan", "")))

    def end_cell(self) -> None:
        row, (across, down) = self.grid.rows[-1], self._span
        text = " ".join("".join(self.cell).split())
        if down > 1:
            self._hanging[len(row)] = (text, len(self.grid.rows) + down - 1)
        row += [text] + [""] * (across - 1)
        self._page.cells += across
        self._fill()

    def _fill(self) -> None:
        row = self.grid.rows[-1]
        while (above := self._hanging.get(len(row))) and above[1] >= len(self.grid.rows):
            row.append(above[0])
            self._page.cells += 1


def _span(text: str) -> int:
    return max(int(text), 1) if text.isdecimal() and len(text) < 6 else 1


class _Reader:
    """A target for lxml's parser, which then builds no tree."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._line: list[str] = []
        self._link: list[str] = []  # the open link's address, then its text
        self._tables: list[_Table] = []
        self._unseen = 0
        self._preformatted = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._unseen += tag in _UNSEEN
        self._preformatted += tag == "pre"
        self._break(tag)
        if tag == "a":
            self._link = [attributes.get("href", "").strip()]
        elif self._page.cells > MOST_CELLS:
            self._tables.clear()
        elif tag == "table":
            if self._tables:
                self._tables[-1].grid.holds_table = True
            self._tables.append(_Table(self._page))
        elif self._tables and tag == "tr":
            self._tables[-1].start_row()
        elif self._tables and tag in ("td", "th"):
            self._tables[-1].start_cell(attributes)

    def end(self, tag: str) -> None:
        self._unseen -= tag in _UNSEEN
        self._preformatted -= tag == "pre"
        self._break(tag)
        if self._link and tag == "a":
            target, label = self._link[0], "".join(self._link[1:])
            self._page.links.append((target, label))
            if target.lower().startswith("mailto:") and "@" not in label:  # a quoted sender may show only a name
                self._line.append(f" <{target.partition('?')[0]}>")
            self._link = []
        elif self._tables and tag == "table":
            self._tables.pop()
        elif self._tables and self._tables[-1].grid.rows and tag in ("td", "th"):
            self._tables[-1].end_cell()
            self._line.append(" ")

    def data(self, text: str) -> None:
        if self._unseen:
            return
        if self._link:
            self._link.append(text)
        if self._tables:
            self._tables[-1].cell.append(text)
        first, *others = text.split("\n") if self._preformatted else [text]
        self._line.append(first)
        for line in others:
            self.close()
            self._line.append(line)

    def close(self) -> None:
        if line := " ".join("".join(self._line).split()):
            self._page.lines.append(line)
        self._line.clear()

    def _break(self, tag: str) -> None:
        if _BLOCKS.fullmatch(tag):
            self.close()
            if self._tables:
                self._tables[-1].cell.append(" ")
