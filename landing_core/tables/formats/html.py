"""The tables of a web page, such as a portal's "Export to Excel"."""

import re
from collections.abc import Iterator

from lxml import etree

from landing_core.content import Content, size_of, whole
from landing_core.outcomes import Reason, Stop
from landing_core.settings.reading import Reading
from landing_core.tables.formats.sheets import wanted
from landing_core.tables.grid import Batch, Grid, Merge, frame_of, grid_of
from landing_core.tables.header import find_header
from landing_core.tables.limits import DOCUMENT_BYTES, TOP_ROWS, check_extent, check_size, check_width, too_deep
from landing_core.wording import quoted

_LINE_BREAK = "\ue000"  # stands for <br> while the page's own line ends are turned into spaces
_LINES = "tr | thead/tr | tbody/tr | tfoot/tr | form/tr"
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SPACES = re.compile(r"[ \t\r\n\f]+")


def html_grids(text: Content, reading: Reading) -> Iterator[Grid]:
    check_size(size_of(text), DOCUMENT_BYTES, "HTML")
    source = whole(text)
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, remove_comments=True)
    page = etree.fromstring(source, parser)
    if page is None:
        raise _not_the_export(etree.Element("html"))
    if any("depth" in entry.message for entry in parser.error_log):
        raise too_deep()
    etree.strip_elements(page, "script", "style", "comment", with_tail=False)
    for element in page.iter("br", "p", "div", "li"):
        element.tail = _LINE_BREAK + (element.tail or "")
    for element in page.iter("sup"):  # a footnote's mark is no digit of the number before it
        element.text = element.text and element.text.translate(_RAISED)
    tables = list(page.iter("table"))
    # The parser closes whatever is left open, so a page that was cut off would look whole.
    if tables and source.lower().rfind(b"</table") < source.lower().rfind(b"<td"):
        raise Stop(Reason.TRUNCATED, "The HTML table is cut off (truncated). Ask the sender for the file again.")
    names = [table.get("id") or f"table {place + 1}" for place, table in enumerate(tables)]
    notes = [note[:200] for element in page.iter("title", "h1", "h2", "h3", "caption") if (note := _text(element))]
    has_table = False
    for place in wanted(names, reading) if tables else ():
        rows, merges = _rows(_lines(tables[place : place + 2], reading))
        grid = grid_of("an HTML table", Batch(frame_of(rows)), name=names[place], notes=notes[:20], merges=merges)
        if find_header(grid.top, reading).places or (not reading.columns and not _asks_for_password(page)):
            has_table = True
            yield grid
    if not has_table:
        raise _not_the_export(page)


def _asks_for_password(page: etree._Element) -> bool:
    return any(field.get("type", "").lower() == "password" for field in page.iter("input"))


def _not_the_export(page: etree._Element) -> Stop:
    heading = next(filter(None, (_text(element) for tag in ("h1", "title") for element in page.iter(tag))), None)
    what = "a sign-in page (HTML)" if _asks_for_password(page) else "a web page (HTML) without the feed's table"
    return Stop(
        Reason.UNREADABLE,
        f"The file is {what}{f' that says {quoted(heading)}' if heading else ''}. "
        "Whoever downloads it should sign in again and save the export itself.",
    )


def _lines(tables: list[etree._Element], reading: Reading) -> list[etree._Element]:
    """The first table's. A grid that scrolls under a fixed header is two tables: the header alone, then the rows."""

    def has_header(lines: list[etree._Element]) -> bool:
        return bool(find_header(_rows(lines[:TOP_ROWS])[0], reading).places)

    own = list(tables[0].xpath(_LINES))
    more = tables[1].xpath(_LINES) if len(own) == 1 and tables[1:] else []
    is_split = more and len(own[0]) == len(more[0]) > 1 and has_header(own) and not has_header(more)
    return own + more if is_split else own


def _rows(lines: list[etree._Element]) -> tuple[list[list[str | None]], list[Merge]]:
    """A cell that spans several places has its text in the first, as in a workbook."""
    rows: list[list[str | None]] = []
    merges: list[Merge] = []
    covered_until: dict[int, int] = {}  # by place, the last row that a cell from above reaches
    written = spanned = 0
    for number, line in enumerate(lines, 1):
        row: list[str | None] = []
        for cell in line.iterchildren("td", "th"):
            while covered_until and covered_until.get(len(row), 0) >= number:
                row.append(None)
            across, down = (_span(cell, "colspan"), _span(cell, "rowspan")) if cell.keys() else (1, 1)
            if down > 1:
                merges.append((number, number + down - 1, len(row)))
                covered_until |= dict.fromkeys(range(len(row), len(row) + across), number + down - 1)
            row.append(_text(cell))
            if across > 1:
                row += [None] * (across - 1)
                check_width(len(row))
        rows.append(row)
        written, spanned = written + len(line), max(spanned, len(row))
        check_extent(number, spanned, written)
    return rows, merges


def _span(cell: etree._Element, attribute: str) -> int:
    text = cell.get(attribute, "").strip()
    return min(max(int(text[:6]), 1), 65534 if attribute == "rowspan" else 500) if text.isdecimal() else 1


def _text(element: etree._Element) -> str | None:
    if not len(element):
        text = element.text
        return text if text is None or (text.isprintable() and "  " not in text) else _SPACES.sub(" ", text).strip()
    if element.find(".//table") is not None:  # a frame around another table
        return None
    lines = _SPACES.sub(" ", "".join(element.itertext())).split(_LINE_BREAK)
    return "\n".join(filter(None, map(str.strip, lines)))
