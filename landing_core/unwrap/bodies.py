"""What a mail says rather than carries: its text, its links, and a table in its body."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from landing_core.unwrap.forwards import quotes
from landing_core.unwrap.found import Found
from landing_core.unwrap.letter import Letter
from landing_core.unwrap.limits import Unpacking
from landing_core.unwrap.subjects import announced

BODY_TABLE = "body.csv"

_URL = re.compile(r"""https?://[^\s<>"\[\]]++""", re.IGNORECASE)
_SAFE_LINKS = ("*.safelinks.protection.outlook.com", "*.safelinks.protection.office365.us")
_PLAIN_URL = re.compile(r"(https?)://([a-z0-9.-]+|\[[0-9a-f:]+\])(?::(\d{1,5}))?(?:[/?#]|\Z)", re.ASCII | re.IGNORECASE)
_MOST_WRAPPINGS = 5


def _letter(raw: bytes) -> Letter:
    return Letter("mail", raw, Unpacking((), Path(), len(raw)))  # a letter alone writes nothing to scratch


def body_text(raw: bytes) -> str:
    letter = _letter(raw)
    return (letter.plain.strip() or "\n".join(letter.page.lines)).replace("\0", "")


def body_links(raw: bytes) -> list[str]:
    """Each web link once, in order, with Safe Links unwrapped."""
    letter = _letter(raw)
    # Beside HTML, the plain text may have its links broken across lines.
    linked = [link for link in letter.page.links if _URL.match(link)]
    text = "" if linked else "\n".join([letter.plain, *letter.page.lines])
    return list(dict.fromkeys(map(_unwrapped, linked or map(_without_punctuation, _URL.findall(text)))))


def _without_punctuation(url: str) -> str:
    return url.rstrip(".,;:!?'" if "(" in url else ".,;:!?')")


def _unwrapped(url: str) -> str:
    for _ in range(_MOST_WRAPPINGS):
        if host_is_listed(url, _SAFE_LINKS):
            url = parse_qs(urlsplit(url).query).get("url", [url])[0]
    return url


def host_is_listed(url: str, hosts: Sequence[str]) -> bool:
    """Entries are `host`, `host:port` or `*.domain`. One without a port allows only the scheme's own.

    Only a plainly written URL can match, so that no two parsers could disagree about its host.
    """
    if not (found := _PLAIN_URL.match(url)):
        return False
    host, usual_port = found[2].lower(), 443 if found[1].lower() == "https" else 80
    port = int(found[3] or usual_port)
    spellings = [f"{host}:{port}", *([host] if port == usual_port else [])]
    return any(
        spelling.endswith(entry[1:]) if entry.startswith("*.") else spelling == entry
        for entry in map(str.lower, hosts)
        for spelling in spellings
    )


def body_table(raw: bytes, columns: Collection[str] = ()) -> Found | None:
    """A table in the body, as CSV: the one that names most of `columns`, or else the largest.

    Tables with the same first row are one table. What a reply quotes is left out, since it is an earlier day's.
    """
    letter = _letter(raw)
    wanted = {_squeezed(column) for column in columns}
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    for header, *rows in list(_html_tables(letter)) or _text_tables(letter):
        tables.setdefault(tuple(header), [header]).extend(rows)

    def named(table: list[list[str]]) -> int:
        return max(len(wanted.intersection(map(_squeezed, row))) for row in table[:10])

    # A header alone is a nil return, but only its names can tell it from a signature laid out in cells.
    candidates = [table for table in tables.values() if len(table) > 1 or named(table) > 1]
    if not candidates:
        return None
    text = io.StringIO()
    csv.writer(text).writerows(max(candidates, key=lambda table: (named(table), sum(map(len, table)))))
    return Found(BODY_TABLE, text.getvalue().encode("utf-8", "replace"))


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _own_lines(letter: Letter, lines: Sequence[str]) -> int:
    """How many lines come before the history that the mail, or the mail that it forwards, only quotes."""
    is_forward = announced(letter.subject) == "forward"
    for quote in quotes(lines):
        if not (is_forward or quote.has_banner):
            return quote.line
        is_forward = announced(quote.fields.get("subject", "")) == "forward"
    return len(lines)


def _html_tables(letter: Letter) -> Iterator[list[list[str]]]:
    own = _own_lines(letter, letter.page.lines)
    for grid in letter.page.grids:
        rows = [row for row in grid.rows if any(row)]
        if grid.line < own and not grid.holds_table and any(sum(map(bool, row)) > 1 for row in rows):
            yield rows


def _text_tables(letter: Letter) -> Iterator[list[list[str]]]:
    """Paragraphs in which delimited lines were pasted. All that follows the header is kept, for the checks to judge."""
    lines = letter.plain.splitlines()
    for is_written, group in groupby(lines[: _own_lines(letter, lines)], key=lambda line: bool(line.strip())):
        paragraph = [line for line in group if line.strip("|+-=: \t") and len(line) < csv.field_size_limit()]
        if is_written and len(paragraph) > 1:
            delimiter = max("\t|;,", key=paragraph[-1].count)
            cells = [next(csv.reader([line.strip(" |")], delimiter=delimiter)) for line in paragraph]
            widths = [len(row) for row in cells]
            usual = max(set(widths), key=lambda width: (widths.count(width), width))
            if (
                usual > 1
                and widths.count(usual) > 1
                and not all(line.rstrip().endswith((".", ",")) for line in paragraph)
            ):
                yield [[cell.strip() for cell in row] for row in cells[widths.index(usual) :]]
