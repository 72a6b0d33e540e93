"""Count a file's bad rows, and keep the first of them with their faults."""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import polars as pl

from landing_core.base.problems import RowProblem
from landing_core.base.wording import quoted
from landing_core.formats.grid import Row
from landing_core.formats.limits import KEPT_PROBLEMS
from landing_core.tables.selection import Selection

_LONGEST_KEPT_CELL = 1000
_WITHHELD = "…"
NOT_THE_SUM = "does not add up"  # said of a cross-tab's row
NOT_DATA = "is not data"
HEADS_A_GROUP = "looks like the total of the rows beneath it"
ADDS_UP_OTHERS = "looks like a total of the rows beside it"
ITS_TEXT = "\ufdd1"  # in a complaint, it stands for the row's cells; it is set aside never to be a character


def problem(row: int, column: str | None, value: str | None, complaint: str, cells: Row, where: str = "") -> RowProblem:
    subject = f", {column}: {'the cell' if value is None else quoted(value)}" if column else ""
    if column is None:
        complaint = complaint.replace(
            ITS_TEXT, quoted(" | ".join(filter(None, (one and one.strip() for one in cells))))
        )
    message = f"{where or f'Row {row}'}{subject} {complaint}".replace("\0", "␀")
    return RowProblem(row, column, _storable(value), message, [_storable(cell) for cell in cells])


def _storable(cell: str | None) -> str | None:
    return cell and cell[:_LONGEST_KEPT_CELL].replace("\0", "␀")


def without(cells: Row, places: Collection[int]) -> Row:
    """Blank out the cells that the feed stores nowhere."""
    return [cell and _WITHHELD if place in places else cell for place, cell in enumerate(cells)] if places else cells


@dataclass
class BadRows:
    """Counts a file's bad rows, and keeps the first of their faults.

    Where several sheets are read, their rows are numbered through, and a message names the sheet and its own row.
    """

    kept: list[RowProblem] = field(default_factory=list)
    count: int = 0
    columns: set[str | None] = field(default_factory=set)  # that had a bad cell; None for a fault of a whole row
    doubtful: set[int] = field(default_factory=set)  # the first rows that are bad for not looking like data
    _sheets: list[tuple[int, str]] = field(default_factory=list)  # the rows before each, and its name

    @property
    def room(self) -> int:
        return max(KEPT_PROBLEMS - len(self.kept), 0)

    @property
    def offset(self) -> int:
        """The number of rows before the sheet that is being read."""
        return self._sheets[-1][0] if self._sheets else 0

    def start_sheet(self, name: str, offset: int) -> None:
        self._sheets.append((offset, name))

    def where(self, row: int) -> str:
        """Name a row: 'row 14', or 'sheet "Leeds", row 3'."""
        if not self._sheets:
            return f"row {row}"
        offset, name = self._sheets[max(bisect_left(self._sheets, row, key=lambda sheet: sheet[0]) - 1, 0)]
        return f"sheet {quoted(name)}, row {row - offset}"

    def add(self, row: int, column: str | None, value: str | None, complaint: str, cells: Row) -> None:
        where = self.where(row)
        self.kept.append(problem(row, column, value, complaint, cells, where[0].upper() + where[1:]))

    def note(
        self,
        rows: Selection,
        complaints: Mapping[str | None, pl.Series],
        cells: Mapping[str, pl.Series],
        unstored: Collection[int],
    ) -> pl.Series:
        """Record the complaints about those rows, and say which rows are bad."""
        is_bad = pl.repeat(False, len(rows), eager=True)
        for column, said in complaints.items():
            if said.null_count() < len(said):
                is_bad |= said.is_not_null()
                self.columns.add(column)
        self.count += int(is_bad.sum())
        seen = set()
        for index in is_bad.arg_true().head(self.room):
            row, written = self.offset + rows.number(index), without(rows.as_written(index), unstored)
            for column, said in complaints.items():  # a whole row's come first, and then its cells mean nothing
                if not (complaint := said[index]) or not self.room:
                    continue
                if (row, column, complaint) not in seen:  # an unpivoted row comes once for each of its cells
                    seen.add((row, column, complaint))
                    value = cells[column][index] if column else None
                    self.add(row, column, None if value is None else str(value), complaint, written)
                if column is None:
                    break
        return is_bad
