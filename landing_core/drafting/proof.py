"""Read a sample back by a draft, and check that no row, column or digit of it is lost.

The check knows nothing of how the draft was made, so it holds as well for one that a person has edited.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

import polars as pl

from landing_core.base.content import Content
from landing_core.base.problems import FileProblem
from landing_core.base.wording import counted, quoted
from landing_core.drafting.cells import Body, CellKind, Cells, cleaned, filled, kind_of
from landing_core.drafting.layout import LAST_ROWS, MOST_ROWS
from landing_core.formats import open_grids
from landing_core.formats.isolated import isolated
from landing_core.settings.columns import Column, span_of
from landing_core.settings.reading import ReadOptions
from landing_core.tables.account import Account, Omission
from landing_core.tables.advice import bad_rows_problem
from landing_core.tables.bad_rows import NOT_DATA, BadRows
from landing_core.tables.compute import TypedRows
from landing_core.tables.locate import labels
from landing_core.tables.locate.group_totals import needed_by
from landing_core.tables.locate.sheets import Sheet, locate
from landing_core.tables.read import SheetReader, read_sheets
from landing_core.tables.table import Hints, Table
from landing_core.tables.values.base import Parsed, trimmed

_MOST_LOSSES = 20  # of each kind, in each column
_MOST_CHECKED = 5000  # of the rows that are left out
_USUAL_ROWS = 100
_UNCHECKED = (None, Omission.TITLE, Omission.NOTE, Omission.HEADING, Omission.SKIP)  # no sum or setting vouches for it
_SUMMARY = re.compile(rf"(?i)total|balance|saldo|solde|summe|forward|{labels.PROFIT}")


@dataclass(frozen=True)
class Loss:
    """Something in the sample that would not reach the table, though the file would load."""

    kind: Literal["row", "column", "cell", "digit", "table"]
    row: int
    cell: str  # the cell, or the row's cells
    column: str | None = None  # the declared one
    place: int | None = None  # of a cell that no column takes, from 1
    sheet: str | None = None

    @property
    def message(self) -> str:
        where = f"Sheet {quoted(self.sheet)}, row {self.row}" if self.sheet else f"Row {self.row}"
        if self.kind == "row":
            return f"{where} looks like data, but would be left out: {quoted(self.cell)}."
        if self.kind == "table":
            return f"{where} starts another table, whose rows do not belong under this header: {quoted(self.cell)}."
        if self.kind == "cell":
            return f"{where} would be left out as a total, but only it has the {self.column} {quoted(self.cell)}."
        if self.kind == "column":
            return f"{where}: no column takes {quoted(self.cell)}{f', in cell {self.place}' if self.place else ''}."
        return f"{where}, {self.column}: {quoted(self.cell)} would not be stored whole."


@dataclass(frozen=True)
class Proof:
    """What came of reading the sample back."""

    row_count: int = 0  # that would load
    left_out: Sequence[tuple[str, Sequence[str]]] = ()  # as `Account.omissions` gives them
    losses: Sequence[Loss] = ()
    stop: FileProblem | None = None  # why the sample would be held or rejected

    @property
    def holds(self) -> bool:
        return not self.losses and self.stop is None

    @property
    def sentences(self) -> list[str]:
        if self.holds:
            return [f"Read back: {counted(self.row_count, 'row')}, with every column and digit."]
        said = [f"NOT WHOLE. {loss.message}" for loss in self.losses[:5]]
        return said + (
            [f"The sample itself would be {self.stop.reason.status}. {self.stop.message}"] if self.stop else []
        )


@dataclass
class _WholeAccount(Account):
    """Also keeps why each row was left out, by its sheet and number."""

    reasons: dict[tuple[str | None, int | None], str] = field(default_factory=dict)

    def leave_out(
        self, reason: str, count: int, rows: Iterable[tuple[int | None, str]] = (), sheet: str | None = None
    ) -> None:
        rows = list(islice(rows, max(_MOST_CHECKED - len(self.reasons), 0)))
        self.reasons |= {(sheet, number): reason for number, _ in rows}
        super().leave_out(reason, count, rows, sheet)

    def stored(self) -> dict[str, object]:
        return {}


@isolated
def prove(content: Content, options: ReadOptions, hints: Hints, scratch: Path) -> Proof:
    """Check a feed's settings against a sample."""
    return ReadBack(content, options, hints, scratch).proof


class ReadBack:
    """Reads a sample as loading would, and compares each row that loads with its cells."""

    def __init__(self, content: Content, options: ReadOptions, hints: Hints, scratch: Path) -> None:
        self._options, self.account = options, _WholeAccount()
        self._loaded: dict[int, list[pl.Series]] = defaultdict(list)  # the rows' numbers, by the id of their sheet
        self.loaded_rows: set[tuple[str, ...]] = set()  # the filled cells of the first rows, and of each batch's last
        self._usual: dict[int, list[Cells]] = {}
        self._values: dict[str, list[pl.Series]] = defaultdict(list)  # each column's cells, if totals may hide some
        self._marks = [
            name for name in needed_by(options.where) if name in options.columns and options.columns[name].required
        ]
        self._losses: dict[tuple[str, object], list[Loss]] = defaultdict(list)
        self.sheets: Sequence[Sheet] = ()
        self.table: Table | None = None
        stop = None
        lenient = options.model_copy(update={"bad_rows": "skip"})
        try:
            self.sheets = locate(open_grids(content, lenient, scratch, hints), lenient, hints, self.account)
            self.table = table = read_sheets(self.sheets, lenient, hints, scratch, self.account, watch=self._compare)
            if table.bad_row_count and options.bad_rows == "reject":
                bad = BadRows([*table.problems], table.bad_row_count, {one.column for one in table.problems})
                bad.doubtful = {one.row for one in table.problems if NOT_DATA in one.message}
                stop = bad_rows_problem(bad, table.row_count + table.bad_row_count, options)
            for sheet in self.sheets:
                self._check_the_rest(sheet, table)
        except FileProblem as problem:
            stop = problem
        losses = [loss for nth in range(_MOST_LOSSES) for some in self._losses.values() for loss in some[nth : nth + 1]]
        self.proof = Proof(self.table.row_count if self.table else 0, self.account.omissions(), losses, stop)

    def _name(self, sheet: Sheet) -> str | None:
        return sheet.name if len(self.sheets) > 1 else None

    def _compare(self, reader: SheetReader, typed: TypedRows) -> None:
        sheet, rows, options = reader.sheet, typed.rows, self._options
        self._loaded[id(sheet)].append(rows.numbers)
        if len(rows) and id(sheet) not in self._usual:
            self._usual[id(sheet)] = list(map(cleaned, rows.cells.head(_USUAL_ROWS).rows()))
        ends = [*rows.cells.head(max(MOST_ROWS - len(self.loaded_rows), 0)).rows(), *rows.cells.tail(LAST_ROWS).rows()]
        self.loaded_rows |= {tuple(filled(cleaned(row))) for row in ends}
        for name, column in options.stored_columns.items():
            parsed = typed.columns[name]
            if self._marks and name in sheet.header.places:
                self._values[name].append(parsed.cells.drop_nulls().unique())
            if (is_cut := _loses_digits(column, parsed)) is not None:
                for index in is_cut.arg_true().head(_MOST_LOSSES):
                    loss = Loss("digit", rows.number(index), parsed.cells[index], name, sheet=self._name(sheet))
                    self._losses["digit", name].append(loss)
        read = {places[0] for places in sheet.header.places.values()} | ({0} if options.record_type else set())
        read |= {place for place, cell in enumerate(sheet.header.cells) if cell and options.unpivot}
        for place in sorted({*range(rows.batch.cells.width)} - read):
            cells = rows.column(place).to_frame().select(trimmed(pl.first())).to_series()
            for index in cells.is_not_null().arg_true().head(_MOST_LOSSES):
                loss = Loss("column", rows.number(index), cells[index], place=place + 1, sheet=self._name(sheet))
                self._losses["column", place].append(loss)

    def _check_the_rest(self, sheet: Sheet, table: Table) -> None:
        """Go through the sheet again, for the rows that did not load and the characters that no column covers."""
        loaded = pl.concat([pl.Series(dtype=pl.Int64), *(one.cast(pl.Int64) for one in self._loaded[id(sheet)])])
        body, name, is_fixed = Body(self._usual.get(id(sheet), [])), self._name(sheet), self._options.is_fixed_width
        header_row = sheet.grid.first_row + sheet.header.index
        names = cleaned(sheet.grid.top[0]) if sheet.grid.has_names else []
        if any(kind_of(name).is_value for name in names) and _is_data(names, body, is_title=False):
            self._losses["row", None].append(Loss("row", 1, " | ".join(names)))  # the first of a JSON file's arrays
        entries: list[Loss] = []  # of some other table, above the header
        for batch in sheet.grid.batches() if body.rows else ():
            numbers = pl.int_range(batch.first_row, batch.first_row + batch.cells.height, eager=True)
            is_loaded = numbers.is_in(loaded.implode())
            if is_fixed:
                for index, text in islice(self._uncovered(batch.cells.to_series(-1), is_loaded), _MOST_LOSSES):
                    self._losses["column", None].append(Loss("column", numbers[index], text))
            is_left = ~is_loaded & batch.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            for index in is_left.arg_true().head(_MOST_CHECKED) if not self._options.record_type else ():
                number, cells = numbers[index], cleaned(batch.cells.row(index)[: -1 if is_fixed else None])
                reason = self.account.reasons.get((name, number))
                is_bad = reason is None and number != header_row and table.bad_row_count
                is_title = sheet.header.is_written and number < header_row
                loss = Loss("row", number, " | ".join(filled(cells)), sheet=name)
                if reason in _UNCHECKED and not is_bad and _is_data(cells, body, is_title):
                    self._losses["row", None].append(loss)
                elif is_title and len(filled(cells)) > 2 and _is_entry(cells):
                    entries.append(loss)
                elif reason == Omission.WHERE and self._marks:
                    self._check_a_total(sheet, number, cells)
        self._losses["row", None] += entries if len(entries) > 1 else []

    @cached_property
    def _loaded_cells(self) -> dict[str, set[str]]:
        return {name: {*pl.concat(some)} for name, some in self._values.items()}

    def _check_a_total(self, sheet: Sheet, number: int, cells: Cells) -> None:
        """A total may go unloaded if its rows have its words, and have figures wherever it does."""
        own = {name: "".join(cells[sheet.header.place(name) :][:1]) for name in self._values}
        for name, cell in own.items() if not all(map(own.get, self._marks)) else ():
            if self._options.columns[name].is_number:
                is_kept = bool(self._loaded_cells[name])
            else:
                is_kept = any(cell in some for some in self._loaded_cells.values())
            if kind_of(cell) is not CellKind.EMPTY and not is_kept:
                self._losses["cell", name].append(Loss("cell", number, cell, name, sheet=self._name(sheet)))

    def _uncovered(self, lines: pl.Series, is_loaded: pl.Series) -> Iterator[tuple[int, str]]:
        options, end, gaps = self._options, len(self._options.record_type or ""), []
        for first, last in sorted(span_of(column.at) for column in options.cell_columns.values() if column.at):
            gaps.append(pl.first().str.slice(end, max(first - 1 - end, 0)))
            end = max(end, last)
        rest = lines.to_frame().select(trimmed(pl.concat_str(*gaps, pl.first().str.slice(end)))).to_series()
        return ((index, rest[index]) for index in (rest.is_not_null() & is_loaded).arg_true())


def _is_data(cells: Cells, body: Body, is_title: bool) -> bool:
    """Know a row that is as full as the loaded ones, and has their kinds of value. Two facts may by chance."""
    agree, differ = body.compare(cells)
    texts = filled(cells)
    if (
        not texts
        or _SUMMARY.search(texts[0])
        or re.match(labels.CAPTION, texts[0])
        or len(texts) < 0.75 * body.usual_fill
    ):
        return False
    return not differ and (agree > 1 and len(texts) > 2 if is_title else agree > 0)


def _is_entry(cells: Cells) -> bool:
    texts = filled(cells)
    return (
        {CellKind.DATE, CellKind.NUMBER} <= set(map(kind_of, texts))
        and not _SUMMARY.search(texts[0])
        and ":" not in texts[0][-1]
    )


def _loses_digits(column: Column, parsed: Parsed) -> pl.Series | None:
    """Mark the cells that have a digit which their value lacks, unless the feed asks for that."""
    if column.round or column.map or column.sql or not (column.is_number or column.is_dated):
        return None
    cell, value = pl.col("cell"), pl.col("value")
    if column.kind == "date":
        is_cut = cell.str.extract(r"(?:[ T_-]|^[0-9]{8})([0-9]{1,2}(?::|\.[0-9]{2}\.|[0-9]{4})[0-9:.]*)").str.contains(
            "[1-9]"
        )
        is_cut &= ~cell.str.contains(r"(?i) 12:00(?::00)? ?am")
    elif column.kind == "timestamp":
        is_cut = cell.str.contains(r":[0-9]{2}[.,][0-9]{6}0*[1-9]")
    else:
        written, stored = (
            text.str.replace(r"[eE][-+]?[0-9]+$", "").str.replace_all("[^0-9]", "").str.strip_chars("0")
            for text in (cell, value.cast(pl.String))
        )
        is_noise = cell.str.contains(r"\.[0-9]*(?:0{6}|9{6})[0-9]{0,3}(?:[eE]-[0-9]+)?$") & (
            written.str.len_bytes() > 15
        )
        is_cut = ((written != stored) & ~is_noise) | cell.str.contains("^'?0[0-9]+$")
    frame = pl.DataFrame({"cell": parsed.cells, "value": parsed.values})
    return frame.select((is_cut & value.is_not_null()).fill_null(False)).to_series()
