"""Rows with too few or too many cells, and a file that stops in the middle of its last row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import ask_sender
from landing_core.base.wording import quoted
from landing_core.formats.grid import OPEN_QUOTE, Grid
from landing_core.settings.columns import Column, Span, span_of
from landing_core.settings.reading import ReadOptions
from landing_core.tables.bad_rows import problem, without
from landing_core.tables.locate.header import Header
from landing_core.tables.selection import Selection
from landing_core.tables.values.base import CELL, PADDING, ColumnReader, evaluate, trimmed

_CLOSERS = b'"\x1a'  # a closing quote and Ctrl-Z each show that the last cell is whole
_REMARK = re.compile("(?i)note|comment|remark|memo|instruction|reason|bemerk")
_MANY = 10
_TOO_FEW = "is incomplete: it has too few"
_OVERFLOWS = "has a sign or a digit of {} just outside its place, which is characters {} to {}"


class RowWidths:
    """Checks how many cells each row has. Empty ones at its end may be added, or left off if the file often does so."""

    def __init__(self, grid: Grid, header: Header, options: ReadOptions) -> None:
        self._width, self._is_written = len(header.cells), header.is_written
        declared = {header.place(name): name for name in header.places}
        named = {place for place, cell in enumerate(header.cells) if cell} | {*declared}
        self._full = max(named) + 1 if header.is_written else self._width
        spare = {place for place, name in declared.items() if options.columns[name].optional or _REMARK.search(name)}
        spare |= {place for place, cell in enumerate(header.cells) if _REMARK.search(cell)}
        # Any row may stop before a remark, and a file whose rows all do may stop before what the feed does not need.
        self._least = max((place + 1 for place in range(self._full) if place not in spare), default=1)
        self._needed = max((place + 1 for place in declared if place not in spare), default=1)
        usual = Counter(len(row) for row in grid.top[header.index + 1 : header.index + 30] if len(row) > 1)
        self._most = max(self._width, *(width for width, _ in usual.most_common(1)), 0)
        is_comma = grid.delimiter == "," and header.is_written and self._full < self._width
        self._numbers = [place for place, name in declared.items() if is_comma and options.columns[name].is_number]

    def complaints(self, rows: Selection) -> pl.Series | None:
        widths = rows.widths
        if widths is None or widths.is_empty():
            return None
        is_split = self._split_numbers(rows)
        if is_split is None and widths.min() == widths.max() == self._width:
            return None
        if (widths < self._least).any() and self._leaves_off_empty_cells(rows, widths):
            self._least = min(self._least, 2)
        width = pl.lit(widths)
        beyond = [trimmed(pl.col(name)).is_not_null() for name in rows.cells.columns[self._width :]]
        too_many = pl.any_horizontal(width > self._most, pl.lit(False) if is_split is None else is_split, *beyond)
        where = f"where {'the header has' if self._is_written else 'there should be'} {self._full}"
        count = pl.format(f"({{}}, {where})", width)
        complaints = rows.cells.select(
            pl.when(width == OPEN_QUOTE)
            .then(pl.lit("has a quotation mark that is never closed (an open quote)"))
            .when(width < self._least)
            .then(f"{_TOO_FEW} fields " + count)
            .when(too_many)
            .then("has too many fields " + count + "; a value may hold the delimiter without quotes around it")
        ).to_series()
        return None if complaints.null_count() == len(complaints) else complaints

    def _leaves_off_empty_cells(self, rows: Selection, widths: pl.Series) -> bool:
        """Tell a writer's habit from a row that has lost a cell, and whose others have slipped to the left."""
        if widths.max() < self._least and widths.min() >= self._needed:  # type: ignore[operator]
            return True
        short = widths.filter(widths.is_between(2, self._least - 1))
        alike = max(short.value_counts()["count"] if len(short) else (), default=0)
        writes_them = ((widths >= self._full) & rows.column(self._full - 1).is_null()).any()
        return bool(alike >= (_MANY if writes_them else 2) and len(short) * 20 >= len(widths))

    def _split_numbers(self, rows: Selection) -> pl.Expr | None:
        """Mark rows such as `1,12,50` under `id,amount,`, whose comma has pushed a cell under no header."""
        if not self._numbers or rows.column(self._full).null_count() == len(rows):
            return None
        halves = (
            pl.nth(place).str.contains(r"^\s*-?[0-9]+(?:\.[0-9]{3})*$")
            & pl.nth(place + 1).str.contains(r"^[0-9]{1,3}(?:\.[0-9]+)?\s*$")
            for place in self._numbers
        )
        return (pl.any_horizontal(halves) & trimmed(pl.nth(self._full)).is_not_null()).fill_null(False)


class LineLengths:
    """Checks that a fixed-width line has its numbers and dates whole, in their places. It may lack last spaces."""

    def __init__(self, options: ReadOptions) -> None:
        spans = [(span_of(column.at), column) for column in options.cell_columns.values() if column.at]
        self._values = [span for span, column in spans if column.is_number or column.is_dated]
        self._end = max(span.last for span, _ in spans)
        taken = [Span(0, len(options.record_type or "")), *(span for span, _ in spans)]
        self._overflows: list[pl.Expr] = []
        self._shifts: list[pl.Expr] = []  # costly, so they are tried only where a digit or a mark follows a number
        ends = set()
        for name, column in options.cell_columns.items():
            if column.at and column.is_number and not column.map:
                span = span_of(column.at)
                said = pl.lit(_OVERFLOWS.format(name, *span))
                self._overflows += (pl.when(one).then(said) for one in _overflows(span, taken))
                for one in _shifts(span, column, spans):
                    self._shifts.append(pl.when(one).then(said))
                    ends.add(span.last)
        touched = (CELL.str.slice(end, 1).is_in([*"0123456789.,"]) for end in sorted(ends))
        self._overflows += [pl.when(pl.any_horizontal(touched)).then(pl.lit(""))] if ends else []

    def complaints(self, rows: Selection) -> pl.Series | None:
        lines, of_length = rows.batch.lines, self._wrong_lengths(rows)
        if lines is None or not self._overflows:
            return of_length
        lines = lines[rows.indexes]
        complaints = evaluate(lines, pl.coalesce(pl.lit(of_length, pl.String), *self._overflows))
        if self._shifts and complaints.null_count() < len(complaints):
            complaints = evaluate(lines, pl.coalesce(pl.lit(complaints.replace("", None)), *self._shifts))
        return None if complaints.null_count() == len(complaints) else complaints

    def _wrong_lengths(self, rows: Selection) -> pl.Series | None:
        lengths = rows.widths
        if lengths is None or lengths.is_empty():
            return None
        shortest, longest = int(lengths.min()), int(lengths.max())  # type: ignore[arg-type]
        if shortest == longest:
            return None
        usual, length = int(lengths.mode().max()), pl.lit(lengths)  # type: ignore[arg-type]
        is_even = (lengths == usual).sum() >= max(2, min(len(lengths) - 1, 0.95 * len(lengths)))
        # Where a value fills its last place in most lines, one that stops within it has lost some of its digits.
        is_cut = [
            length.is_between(span.first, span.last - 1)
            for span in self._values
            if (lengths >= span.last).sum() > lengths.is_between(span.first, span.last - 1).sum()
            and (span.last < longest or is_even or not lengths.is_between(span.first, span.last - 1).sum() > 1)
        ]
        reach = max((span.last for span in self._values if span.last <= usual), default=0)
        count = pl.format(f"characters ({{}}, where most lines have {usual})", length)
        complaints = pl.select(
            pl.when(pl.any_horizontal((length < reach) & is_even, *is_cut))
            .then(f"{_TOO_FEW} " + count)
            .when((length > max(usual, self._end)) & is_even)
            .then("has too many " + count + "; its values may have been pushed out of their places")
        ).to_series()
        return None if complaints.null_count() == len(complaints) else complaints


def _overflows(span: Span, taken: Sequence[Span]) -> Iterator[pl.Expr]:
    """Mark the lines whose number has its sign, or more digits, in a place beside it that no column reads.

    Such a place may belong to a field that the feed does not declare, so the other lines must show it to be a gap.
    """
    for edge, step in ((span.first, -1), (span.last, 1)):
        if not any(one.first <= edge + step <= one.last for one in taken):
            own, beside = (CELL.str.slice(place - 1, 1) for place in (edge, edge + step))
            is_filled, is_sign = ~own.is_in(["", " "]), beside.is_in(["-", "(" if step < 0 else ")"])
            is_gap = beside.is_in(["", " ", "+"])
            is_free = CELL.str.slice(max(edge + 2 * step - 1, 0), 1).is_in(["", " "])
            yield is_sign & (is_sign | is_gap).all() & (is_gap.any() | (is_free & is_filled))
            yield is_filled & beside.is_in([*"0123456789.,-"]) & ((is_gap & ~is_filled).mean() >= 0.5)
    if not any(one.first <= span.last + 2 and span.last < one.last for one in taken):
        after = CELL.str.slice(span.last, 4)
        is_side = after.str.contains(r"^ ?(?:CR|DR)(?: |$)")
        yield is_side & (is_side | (after.str.head(2).str.strip_chars() == "")).all()


def _shifts(span: Span, column: Column, spans: Sequence[tuple[Span, Column]]) -> Iterator[pl.Expr]:
    """Mark the lines whose number goes on past its place, as when a field before it was widened.

    The next field may just as well start with a digit, so something else must show that the line has moved.
    """
    beside = next((one for place, one in spans if place.first <= span.last + 1 <= place.last), None)
    if span.first == span.last or (beside and beside.kind != "text"):  # another value would not be read
        return
    own, after = CELL.str.slice(span.first - 1, span.last - span.first + 1), CELL.str.slice(span.last, 6)
    if not beside:
        yield CELL.str.slice(span.last - 2, 4).str.contains(r"[0-9]\.[0-9]")
    if (scale := column.size[1] if column.kind == "decimal" else 2 * (column.kind == "float")) > 1:
        for kept, lost in {(0, 2), (1, 1), (scale - 1, 1)}:  # it lacks its last places
            yield own.str.contains(rf"[0-9][.,][0-9]{{{kept}}}$") & after.str.contains(rf"^[0-9]{{{lost}}}(?:\D|$)")
        lacks_mark = own.str.contains("^ +-?[0-9,]*$") & after.str.contains("^[0-9]{0,3}[.,][0-9]{2}")
        yield lacks_mark & (lacks_mark.all() | (own.str.contains("[.,]").mean() >= 0.5))
    # Whole digits: the other lines have a gap there; or all go on, and one has none left or a text starts as late.
    starts = [at.first - 1 for at, one in spans if one.kind == "text"]
    for by in (1, 2):
        goes_on = own.str.contains("^ +-?[0-9]*$") & after.str.contains(rf"^[0-9]{{{by}}}(?: |$)")
        are_late = (CELL.str.slice(start, by + 1).str.contains(rf"^ {{{by}}}\S").all() for start in starts)
        is_shown = pl.any_horizontal(~own.str.contains("[0-9]").all(), *are_late)
        has_gap = after.str.contains(rf"^(?: *$| {{{by + 1}}}| +[^0-9 ])")
        yield goes_on & ((goes_on.all() & is_shown) | ((has_gap.mean() >= 0.5) & pl.lit(not beside)))


def check_ending(
    everything: Selection,
    rows: Selection,
    ragged: pl.Series | None,
    readers: Sequence[ColumnReader],
    unstored: set[int],
) -> None:
    """Stop a file that lacks its last line end, if its last row looks cut as well. `rows` are those of data."""
    widths, last = everything.widths, len(everything) - 1
    assert widths is not None
    ends_in_data = len(rows) and rows.number(len(rows) - 1) == everything.number(last)
    if not ends_in_data and OPEN_QUOTE not in widths.tail(_MANY):  # the rest of a cut cell can pass for a note
        return
    options, width = readers[0].context.options, widths[-1]
    row, unless = everything.as_written(last), ""
    reader = next((reader for reader in readers if reader.place == width - 1 and not options.is_fixed_width), None)
    own = rows.widths
    is_shortest = own is not None and len(own) > 1 and width < own.head(-1).min()
    if width == OPEN_QUOTE or not ends_in_data:
        sign = "stops inside an open quote"
    elif (ragged is not None and _TOO_FEW in (ragged[-1] or "")) or (
        is_shortest and not options.is_fixed_width and any(one.place >= width and not _is_spare(one) for one in readers)
    ):
        sign = f"is incomplete, with too few {'characters' if options.is_fixed_width else 'fields'} ({width})"
    elif reader and everything.batch.last_byte not in _CLOSERS and _looks_cut(rows, reader):
        unless = 'If it is whole, set last_line = "trust".'
        sign = (
            f"stops at {quoted(row[-1])}, where the other rows' {reader.name} goes on"
            if row[-1]
            else f"stops before its {reader.name}, which every other row has"
        )
    else:
        return
    cut = problem(everything.number(last), None, None, sign, without(row, unstored))
    fact = f"The file seems to have been cut off (truncated). {cut.message}."
    stop = ask_sender(Reason.TRUNCATED, fact, code="cut_off", engineer=unless, row=cut.row)
    stop.rows = [cut]
    raise stop


def _is_spare(reader: ColumnReader) -> bool:
    return reader.column.optional or bool(_REMARK.search(reader.name))


def _looks_cut(rows: Selection, reader: ColumnReader) -> bool:
    """Tell whether the last cell is the start of what every cell above it has in full."""
    if reader.context.options.last_line == "trust":
        return False
    tail = [[(cell or "").strip(PADDING) for cell in row] for row in rows.cells.tail(200).rows()]
    above, last = list(filter(any, tail[:-1])), tail[-1]
    column, cells, cell = reader.column, [row[reader.place] for row in above], last[reader.place]
    if not cell:
        # A remark is often left out, and a row with other gaps that the rest lack is simply a thin one.
        is_thin = any(not last[place] and all(row[place] for row in above) for place in range(reader.place))
        enough = 0 if column.required else _MANY if is_thin or _REMARK.search(reader.name) else 2
        return len(cells) >= enough and all(cells)

    def shape(text: str) -> str:
        text = re.sub(r"\d", "9", text)
        return re.sub(r"^.*?9(?=[.,]9+$|[.,]?$)", "9", text) if column.is_number else re.sub(r"[^\W\d]", "a", text)

    shapes, start = [shape(other) for other in cells if other], shape(cell)
    if column.kind == "text" and not re.search("9", "".join(shapes[:1])):
        # "Ayr" is no start of "Leeds", but "Lee" is.
        return len(cells) >= _MANY and cell not in cells and sum(other.startswith(cell) for other in cells) > 1
    enough = _MANY if column.kind == "text" else 1 if column.is_dated else 3
    return len(shapes) >= enough and all(other != start and other.startswith(start) for other in shapes)
