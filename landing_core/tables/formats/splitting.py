"""Split a block of delimited text into cells, and count each row's.

Polars is fast, but it pads a short row and drops a stray quote without a word. So it is trusted only with a block
whose punctuation shows neither. The rest, and small files, go to the standard library.
"""

import csv
import io
import re
from dataclasses import dataclass
from functools import cache

import polars as pl

from landing_core.tables.grid import OPEN_QUOTE
from landing_core.tables.limits import CELL_BYTES, check_extent

csv.field_size_limit(max(csv.field_size_limit(), CELL_BYTES))


@dataclass(frozen=True)
class Split:
    rows: list[list[str]]
    widths: list[int]
    used: int  # bytes; fewer than the block's if it ends inside a quoted cell


def split_quickly(block: bytes, delimiter: str) -> tuple[pl.DataFrame, pl.Series] | None:
    """The cells and each row's width, or None for a block that needs care."""
    if not block.endswith(b"\n"):
        return None
    marks = block.translate(None, _all_but(delimiter))
    has_quotes = b'"' in marks
    if has_quotes:
        pieces = marks.replace(b'""', b"").split(b'"')
        if len(pieces) % 2 == 0:
            return None
        marks = b"".join(pieces[::2])
    widths = _widths(marks)
    width = int(widths.max())  # type: ignore[arg-type]
    check_extent(len(widths), width, len(marks))
    # The count above took every quote for an opening or closing one. Even rows are the proof that they were.
    if has_quotes and not widths.is_in([1, width]).all():
        return None
    names = [str(place) for place in range(width)]
    # With a header of ours, Polars takes no first row for the width, and no first bytes for a sign of compression.
    text = f"{delimiter.join(names)}\n".encode() + block
    plain = rf'[^"\r\n\x{ord(delimiter):02x}'
    if pl.Series([text]).cast(pl.String).str.contains(rf'{plain}=]"{plain}]').item():
        return None
    if b"\r" in marks and pl.Series([text]).cast(pl.String).str.contains(r"\r[^\n]").item():
        return None
    try:
        cells = pl.read_csv(text, separator=delimiter, schema=dict.fromkeys(names, pl.String), null_values="")
    except pl.exceptions.PolarsError:
        return None
    return (cells.rechunk(), widths) if cells.height == len(widths) else None


@cache
def _all_but(delimiter: str) -> bytes:
    return bytes(range(256)).translate(None, f'"\r\n{delimiter}'.encode())


def _widths(marks: bytes) -> pl.Series:
    """From a block's delimiters and line ends alone."""
    marks = marks.replace(b"\r", b"")
    width, rows = marks.index(b"\n") + 1, marks.count(b"\n")
    if len(marks) == width * rows and marks == marks[:width] * rows:
        return pl.repeat(width, rows, dtype=pl.Int32, eager=True)
    return pl.Series(marks.split(b"\n")[:-1]).bin.size().cast(pl.Int32) + 1


def split_carefully(block: bytes, delimiter: str, is_last: bool) -> Split:
    lines = io.StringIO(block.decode(), newline="").readlines()
    rows: list[list[str]] = []
    open_quotes = []
    done = 0  # lines
    while done < len(lines):
        start = done
        source = map(lines.__getitem__, range(start, len(lines)))
        parser = csv.reader(source, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
        try:
            for row in parser:
                rows.append(row)
                done = start + parser.line_num
        except csv.Error as error:
            if done and not is_last and "end of data" in str(error):
                break
            line = lines[done].rstrip("\r\n")
            if (cells := _mend(line, delimiter)) is None:
                open_quotes.append(len(rows))
            rows.append(cells or [line])
            done += 1
    widths = list(map(len, rows))
    for index in open_quotes:
        widths[index] = OPEN_QUOTE
    return Split(rows, widths, len(block) - len("".join(lines[done:]).encode()))


def _mend(line: str, delimiter: str) -> list[str] | None:
    """The cells of a line whose inner quotes were not doubled, as in "5" pipe". None if a quote is left open."""
    cells: list[str] = []
    at = 0
    while at <= len(line):
        if not (found := _cell(delimiter).match(line, at)):
            return None
        if found.lastgroup == "bare":
            cells.append(found["bare"])
        else:
            cells.append(re.sub(r'["\\]"', '"', found[found.lastgroup or 0]))
        at = found.end() + 1
    return cells


@cache
def _cell(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    return re.compile(
        rf' *+(?:"(?P<proper>(?:[^"]|"")*+)" *+|"(?P<inner>[^{mark}]*)" *+'
        rf'|(?P<bare>(?:"[^"{mark}]*+"|(?!"))[^{mark}]*+)|"(?P<wide>(?:[^"]|"(?! *+{mark})|(?<=\\)")*?)(?<!{mark})" *+)'
        rf"(?={mark}|$)"
    )
