"""CSV and its kin: choose the delimiter, then stream the rows in blocks."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import polars as pl

from landing_core.base.content import reader, size_of
from landing_core.formats.columns import Matcher
from landing_core.formats.grid import OPEN_QUOTE, Grid, RowBatch, frame_of
from landing_core.formats.input import Format, InputFile, Precedence
from landing_core.formats.limits import CELL_BYTES, MIB, TOP_ROWS, check_width, too_large
from landing_core.formats.readers.csv.splitting import Split, split_carefully, split_quickly
from landing_core.settings.reading import ReadOptions

BLOCK = 4 * MIB
EDGE = 32 << 10  # titles and footers lie in the first and last of these; a file this small is split once, whole

_DELIMITERS = ",;\t|^~\x1f\x01"
_SEP_LINE = re.compile(rb'"?sep=([^\w\r\n"])"?[,;]*\r?\n', re.IGNORECASE)
# Another delimiter, but not the comma of a number or a sentence; or a quote at one end.
_UNSPLIT = re.compile(r'[\t|^\x1f\x01]|;(?! )|(?<!\d),(?! )|,(?![\d ])|^,|,\d*\.\d+,|^"|^[^"]*"$')
_WEIGHED = 20  # rows
_MOST_ROWS = 200_000  # in a block, going by the one before: short rows take far more room in memory than on disk
_LONGEST_LINE = 16 * MIB


def _grids(file: InputFile) -> Iterator[Grid]:
    text, options = file.text, file.options
    size = size_of(text)
    with reader(text) as stream:
        start = 3 if stream.read(3) == b"\xef\xbb\xbf" else 0
        stream.seek(start)
        hint = _SEP_LINE.match(stream.read(200))
        start += hint.end() if hint else 0  # as in Excel, that line is no row
        stream.seek(start)
        block = _read_block(stream, size if size < 2 * EDGE else EDGE, options.header_row or 0)
    is_whole = start + len(block) == size
    given = options.delimiter or (hint[1].decode("latin-1") if hint else None)
    delimiter, first = _choose_delimiter(block, is_whole, given, options)
    check_width(max(first.widths, default=0))

    def batches() -> Iterator[RowBatch]:
        offset, row = start, 1
        with reader(text) as stream:
            cells, widths, used = frame_of(first.rows), pl.Series(first.widths, dtype=pl.Int32), first.used
            while True:
                offset += used
                stream.seek(max(offset - 1, 0))
                yield RowBatch(cells, row, offset >= size, widths, stream.read(1))
                if offset >= size:
                    return
                row += cells.height
                step = min(BLOCK, used * _MOST_ROWS // max(cells.height, 1))
                cells, widths, used = _next_rows(stream, size - offset, step, delimiter)

    yield Grid("delimited text", first.rows[: TOP_ROWS + (options.header_row or 0)], batches, delimiter=delimiter)


def _next_rows(stream: BinaryIO, left: int, size: int, delimiter: str) -> tuple[pl.DataFrame, pl.Series, int]:
    block = _read_block(stream, left if left < 2 * EDGE else min(size, left - EDGE))
    if quick := split_quickly(block, delimiter):
        return *quick, len(block)
    split = split_carefully(block, delimiter, is_last=len(block) == left)
    return frame_of(split.rows), pl.Series(split.widths, dtype=pl.Int32), split.used


def _read_block(stream: BinaryIO, size: int, more_lines: int = 0) -> bytes:
    """Read about that many bytes, up to a line end that is outside quotes if there is one near."""
    lines = iter(lambda: stream.readline(_LONGEST_LINE), b"")
    parts = [stream.read(size), *islice(lines, 1 + more_lines)]
    if any(len(line) == _LONGEST_LINE for line in parts[1:]):
        raise too_large(f"The file has a line of more than {_LONGEST_LINE // MIB} MiB")
    quotes, extra = sum(part.count(b'"') for part in parts), 0
    while quotes % 2 and extra < CELL_BYTES and (line := next(lines, b"")):
        parts.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
    return b"".join(parts)


def _choose_delimiter(block: bytes, is_whole: bool, given: str | None, options: ReadOptions) -> tuple[str, Split]:
    """Choose the one under which a header names the feed's columns; else which gives even rows of clean cells."""
    start = block[:1024]
    present = sorted((mark for mark in _DELIMITERS if mark.encode() in block), key=lambda m: -start.count(m.encode()))
    ranked, matcher = [], Matcher(options)
    absent = [mark for mark in _DELIMITERS if mark not in present]  # right for a file of one column
    for delimiter in given or [*present, *absent[:1]]:
        split = split_carefully(block, delimiter, is_whole)
        row = options.header_row
        header, named = matcher.best_row(split.rows[row - 1 : row] if row else split.rows[:TOP_ROWS])
        if named >= max(matcher.needed, 2):
            return delimiter, split
        counts = Counter(split.widths)
        width = len(header) or max((width for width in counts if width > 1), key=counts.__getitem__, default=1)
        if row == 0 and counts[len(options.cell_columns)]:
            width, named = len(options.cell_columns), 1
        evenness: float = counts[width] if width > 1 or named else 0
        if len(present) > 1 and not given:
            evenness *= _share_clean([cells for cells in split.rows[:TOP_ROWS] if len(cells) == width][-_WEIGHED:])
        ranked.append(((named, OPEN_QUOTE not in split.widths[:2], evenness, width), delimiter, split))
    _, delimiter, split = max(ranked, key=lambda entry: entry[0])
    return delimiter, split


def _share_clean(rows: list[list[str]]) -> float:
    """Give the share of cells that show no sign of having been split at the wrong mark."""
    cells = [text for row in rows for cell in row[:100] if (text := cell[:200].strip())]
    return 1 - sum(bool(_UNSPLIT.search(cell)) for cell in cells) / (len(cells) + 1)


FORMAT = Format(Precedence.FALLBACK, lambda _: True, _grids, needs_isolation=False)
