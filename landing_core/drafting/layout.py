"""Find the table in a sample's grid: its header or the lack of one, its columns, and its rows of data."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile, takewhile, zip_longest
from typing import Any

from landing_core.drafting.cells import Body, CellKind, Cells, cleaned, filled, kind_of
from landing_core.drafting.columns import DraftColumn, columns_under, free_column_name, is_usual_header
from landing_core.formats.grid import Grid, RowBatch
from landing_core.formats.limits import TOP_ROWS
from landing_core.formats.readers.fixed import FIXED_WIDTH
from landing_core.tables.locate import labels
from landing_core.tables.locate.header import tidy
from landing_core.tables.locate.periods import is_period

MOST_ROWS, _MOST_CELLS = 2000, 60_000  # that are looked at here; reading the sample back sees them all
LAST_ROWS = 20
BY_PLACE = "A blank or repeated heading names no column, so these go by place"
_IS_CAPTION = re.compile(r"[^:]{1,40}[:：](?:\s.*)?")


@dataclass
class Sample:
    """A grid's first rows, and its last."""

    grid: Grid
    rows: list[list[str]]  # as wide as they were written; the names of its fields come first, if it has them
    height: int
    has_numbers: bool  # stored as such, whose decimal point says nothing of how text is written

    @classmethod
    def of(cls, grid: Grid, as_lines: bool = False) -> "Sample":
        """With `as_lines`, each row is one cell: the whole of a fixed-width line."""

        def row(batch: RowBatch, index: int) -> list[str]:
            return [batch.cells.item(index, -1) or ""] if as_lines else cleaned(batch.as_written(index))

        rows, height, has_numbers = [cleaned(row) for row in grid.top[: grid.has_names]], 0, False
        last: deque[list[str]] = deque(maxlen=LAST_ROWS)
        for batch in grid.batches():
            count, most = batch.cells.height, min(MOST_ROWS, _MOST_CELLS // max(batch.cells.width, 1))
            first = min(max(most, TOP_ROWS + 50) - height, count) if len(rows) >= height else 0
            rows += (row(batch, index) for index in range(first))
            last += (row(batch, index) for index in range(max(first, count - LAST_ROWS, 0), count))
            height, has_numbers = height + count, has_numbers or batch.stored_as_number is not None
        return cls(grid, [*rows, *last], height, has_numbers)


@dataclass(eq=False)
class Layout:
    """How a sample's table is laid out, as the settings that would read it."""

    sample: Sample
    body: Body
    header_row: int  # from 1; 0 if it has none
    above: list[Cells]
    below: list[Cells]  # without the blank rows
    columns: list[DraftColumn]
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # why it has those settings
    others: list[dict[str, Any]] = field(default_factory=list)  # the settings that choose each other table in the file
    through: dict[str, str] = field(default_factory=dict)  # the settings that read its records with their parent
    second_table: int = 0  # the row at which another table starts, in the same grid

    @property
    def is_fixed_width(self) -> bool:
        return self.sample.grid.format == FIXED_WIDTH

    @cached_property
    def data(self) -> list[Cells]:
        """The rows that are plainly data."""
        return [row for row in self.below if self.body.fits(row) and not is_summary(row)]

    @cached_property
    def strays(self) -> list[Cells]:
        """The thin lines that are no rows: those apart at the end, and those that lack a row's start and its values."""
        body, rows = self.body, self.sample.rows
        if self.sample.grid.has_names or not body.typed or self.second_table or "record_type" in self.settings:
            return []
        fill = body.usual_fill
        last = max((at for at, row in enumerate(rows) if body.fits(row) and len(filled(row)) >= fill), default=0)
        apart = list(dropwhile(any, rows[last:]))
        start = min((at for at in body.places if all(any(row[at : at + 1]) for row in body.rows)), default=None)

        def is_stray(row: Cells) -> bool:
            if body.compare(row)[0]:  # a footnote's number may stand where the ids do
                return row in apart and bool(re.search(labels.PROSE, filled(row)[-1][:200]))
            return row in apart or (start is not None and not any(row[: start + 1]) and not body.fits(row))

        return list(filter(is_stray, self.below))

    def add_column(
        self, wish: str, settings: dict[str, Any], cells: Sequence[str] = (), at: int | None = None
    ) -> DraftColumn:
        """Add a column that has no cell of its own, after any others of that kind."""
        column = DraftColumn(free_column_name(wish, self.columns), "", settings, set(cells))
        self.columns.insert(sum("from" in one.settings for one in self.columns) if at is None else at, column)
        return column

    def skip(self, glob: str) -> None:
        self.settings["skip"] = list(dict.fromkeys([*self.settings.get("skip", ()), glob]))

    def keep_rows_with(self, columns: Sequence[DraftColumn]) -> None:
        """Leave out the rows that fill none of those columns."""
        self.settings["where"] = " or ".join(f'"{one.name}" is not null' for one in columns)

    def gather_cells(self) -> None:
        data = self.data or [row for row in self.below if len(filled(row)) > 1]
        width = max((column.place or 0 for column in self.columns), default=0) + 1
        data = [row for row in data if not any(row[width:])]  # the cells of a longer row are out of their places
        for column in self.columns:
            if column.place is not None:
                column.cells |= {row[column.place] for row in data if column.place < len(row)} - {""}


def is_summary(row: Cells) -> bool:
    """Know a row that may be a total or a balance."""
    return bool(re.search(rf"{labels.MAY_BE_TOTAL}|(?i:^{labels.PROFIT}$)", next(filter(None, row), "")[:200]))


def layout_of(sample: Sample, chosen: Mapping[str, Any]) -> Layout:
    rows, grid = sample.rows, sample.grid
    number = 1 if grid.has_names or grid.format == "PDF" else chosen.get("header_row")
    body = Body([row for row in rows[1:] if any(row)]) if grid.has_names else Body.among(rows[number or 0 :])
    is_guessed = number is None
    if number is None:
        number = _header_row(rows, body)
    start = number or next((index for index, row in enumerate(rows) if body.fits(row)), 0)
    header = tidy(rows[number - 1]) if 0 < number <= len(rows) else []
    end = _end_of_table(rows[: TOP_ROWS * 5], start, header) if number and not grid.has_names else None
    below: list[Cells] = [row for row in rows[start:end] if any(row) and tidy(row) != header]
    body = Body.among(below) if end else body
    layout = Layout(sample, body, number * (not grid.has_names), list(rows[: start - bool(number)]), below, [])
    if end:
        layout.second_table = end + 1
        layout.notes.append(
            f"Another table starts in row {end + 1}. One feed cannot load both: ask for a file of each."
        )

    upper = _upper_headings(layout.above) if number else []
    places = _filled_places(layout, len(header)) | {place for place, cell in enumerate(header) if cell}
    headers = {place: header[place] if place < len(header) else "" for place in sorted(places)}
    layout.columns = columns_under(headers, _wishes(headers, upper) if number else {})
    if not number:
        layout.notes.append("It has no header, so its columns are taken by place. Give them better names.")
    elif placed := [one.name for one in layout.columns if "at" in one.settings]:
        layout.notes.append(f"{BY_PLACE}: {', '.join(placed)}.")
        if len(placed) == len(layout.columns):
            layout.settings["header_row"] = number
    if not body.typed and below and is_guessed:
        layout.notes.append("It has only words, so check whether its first row is a header. header_row settles that.")
    layout.gather_cells()
    return layout


def _end_of_table(rows: Sequence[Cells], start: int, header: Cells) -> int | None:
    """Find a second header, which names other columns and has values beneath it."""
    known = {cell.casefold() for cell in header if cell}
    for index, (above, row, below) in enumerate(
        zip(rows[start:], rows[start + 1 :], rows[start + 2 :], strict=False), start + 1
    ):
        names = {cell.casefold() for cell in tidy(row) if cell}
        if (
            len(names) < (2 if len(filled(above)) < 2 else 3)
            or len(names) < len(filled(row))
            or names <= known
            or any(kind_of(cell).is_value for cell in row)
        ):
            continue
        values = sum(bool(name) and kind_of(cell).is_value for name, cell in zip(row, below, strict=False))
        is_named = sum(map(is_usual_header, names)) * 2 > len(names) - (len(names) == 2)
        if values and is_named and (len(filled(above)) < 2 or len(row) != len(above) or values > 1):
            return index
    return None


def _filled_places(layout: Layout, width: int) -> set[int]:
    """Find the places that hold data. A delimiter inside a value makes an odd row too long, and no column."""
    data = layout.data or layout.below
    if layout.sample.grid.delimiter and data:
        width = max(width, sorted(map(len, data))[len(data) // 2])
    elif data:
        width = max(map(len, data))
    places = {place for row in data for place, cell in enumerate(row[:width]) if cell}
    if layout.header_row or layout.sample.grid.has_names or not places:
        return places
    # Without a header, an empty column may be the debits of a day that had only credits.
    return set(range(0 if layout.sample.grid.delimiter else min(places), max(places) + 1))


def _upper_headings(above: Sequence[Cells]) -> list[str]:
    """Give each place the nearest heading over it, from the rows of a header that has several."""
    rows = takewhile(lambda row: len(filled(row)) > 1 and not any(map(_IS_CAPTION.fullmatch, row)), above[:-5:-1])
    return [next(filter(None, tidy(cells)), "") for cells in zip_longest(*rows)]


def _wishes(headers: Mapping[int, str], upper: Cells) -> dict[int, str]:
    """Name each column after the heading above its own, or else the one on its left."""
    wishes, group, left = {}, "", ""
    for place, header in headers.items():
        own = upper[place] if place < len(upper) else ""
        group, left = own or group, header or own or left
        wishes[place] = f"{group} {header}" if header else own or (left and f"{left} 2")
    return wishes


def _header_row(rows: Sequence[Cells], body: Body) -> int:
    """Find the row that names most of the columns and stands above most of the data. 0 if there is none."""
    is_data = [body.fits(row) for row in rows]
    if not body.rows or not body.typed:
        widest = max((len(filled(row)) for row in rows), default=0)
        index = next((index for index, row in enumerate(rows) if len(filled(row)) * 2 > widest), 0)
        return index + 1 if not body.rows or _is_worded_as_a_header(rows[index], body) else 0
    is_plain = [fits and not body.compare(row)[1] for fits, row in zip(is_data, rows, strict=True)]
    best, best_score, total = -1, (0.0, 0), sum(is_plain)
    for index, row in enumerate(rows[:TOP_ROWS]):
        if not is_data[index] and _may_be_header(row, body, is_first=not any(is_data[:index])):
            # A header of two rows has some of its names in the upper one, and the lower names what that leaves blank.
            upper = rows[index - 1] if index and best == index - 1 else []
            pairs = [pair for place, pair in enumerate(zip_longest(row, upper, fillvalue="")) if place in body.places]
            is_stacked = bool(upper) and any(cell and not over for cell, over in pairs)
            names = {(cell, over * is_stacked) for cell, over in pairs} - {("", "")}
            share = max(len(names), 0.7 * len(filled(row))) / len(body.places)
            score = min(share, 1) * sum(is_plain[index:]) / max(total, 1), sum(map(is_usual_header, row))
            is_apart = best >= 0 and not all(map(any, rows[best:index])) and not any(is_plain[best:index])
            if share >= 0.5 and score[0] >= 0.25 and (score > best_score or (is_apart and score[0] >= best_score[0])):
                best, best_score = index, score
    return best + 1


def _is_worded_as_a_header(row: Cells, body: Body) -> bool:
    """Judge the first row of a table of words. Without a sign that it is a header it is data, so that none is lost."""

    def style(cell: str) -> tuple[bool, bool, bool]:
        return cell.islower(), cell.isupper(), "_" in cell

    unlike = sum(
        all(style(cell) != style(other[place]) for other in body.rows if any(other[place : place + 1]))
        for place, cell in enumerate(row)
        if cell
    )
    return any(map(is_usual_header, row)) or (unlike * 2 > len(filled(row)) and not body.is_familiar(row))


def _may_be_header(row: Cells, body: Body, is_first: bool) -> bool:
    cells = filled(row)
    captions = sum(bool(_IS_CAPTION.fullmatch(cell)) for cell in cells)
    is_facts = captions * 2 >= len(cells) and not all(cell.endswith(":") for cell in cells[:2])
    if (
        len(cells) < min(2, len(body.places) - (not any(row[:1])))
        or (is_facts and len(body.places) > 1)
        or body.is_familiar(row)
    ):
        return False
    values = sum(kind_of(cell) is CellKind.NUMBER and not is_period(cell) for cell in cells)
    if values and len(row) < min(map(len, body.rows)):  # a record such as H,7731,EUR
        return False
    agree, differ = body.compare(row)
    return (differ > agree and values * 2 < len(cells)) or (
        is_first and not agree and any(map(is_usual_header, cells)) and not values
    )
