"""Read a sample back by its layout, and change the layout for whatever went wrong, until nothing does or helps."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from glob import escape
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl

from landing_core.base.content import Content
from landing_core.base.globs import matches
from landing_core.base.problems import FileProblem, RowProblem
from landing_core.base.wording import quoted
from landing_core.drafting.cells import CellKind, Cells, cleaned, filled, kind_of
from landing_core.drafting.columns import DraftColumn, TypeInferrer, conventions, is_usual_header
from landing_core.drafting.layout import Layout, is_summary
from landing_core.drafting.proof import ReadBack
from landing_core.drafting.shapes import glob_of, leave_out_balances
from landing_core.settings.reading import ReadOptions
from landing_core.tables.account import Omission
from landing_core.tables.bad_rows import ADDS_UP_OTHERS, HEADS_A_GROUP
from landing_core.tables.locate import labels
from landing_core.tables.locate.marked_totals import are_of_a_series
from landing_core.tables.table import Hints, Table

_GUESSES = {"date_order": "dmy", "decimal_mark": ".", "negative_side": "CR"}
_MOST_TRIES = 8
_MOST_SKIPS = 25
_MOST_FAULTS = 2000
_MOST_ASIDE = 4  # lines in spare columns; more of them may be rows of another kind
_SUMMARY = re.compile(r"(?i)\b(?:total[ei]?|balance|saldo\w*|solde|summe|(?:opening|closing|final) amount)\b|合[计計]$")
_FOOTNOTE = re.compile(r"\(?\d\d?[.)]?")
_MISPLACED_HEADER = ("missing_column", "rows_above_header", "repeated_column", "delimiter", "no_header")


class Corrector:
    def __init__(self, layout: Layout, chosen: Mapping[str, Any], hints: Hints) -> None:
        self._layout, self._chosen, self._hints = layout, chosen, hints
        near = hints.business_date or datetime.now(UTC).date()
        self._types = TypeInferrer(layout.sample.grid, near, chosen, layout.columns)
        self.assumed: dict[str, str] = {}  # so as to read past what only a person can settle
        self.question: FileProblem | None = None  # the first such thing
        self._lacked_by_totals: DraftColumn | None = None  # it stays required, or `where` would drop real rows
        for column in layout.columns:
            if not column.type:
                self._types.infer(column)
        self._require_the_identifier()

    @property
    def settings(self) -> dict[str, Any]:
        """The feed's settings for reading, but for its columns."""
        layout = self._layout
        shown = dict(conventions(layout.columns))
        if layout.sample.has_numbers and shown.get("decimal_mark") == ".":
            del shown["decimal_mark"]
        settings = layout.settings | shown | dict(self._chosen)
        if "sheet" in self._chosen:
            settings.pop("sheets", None)
        elif "sheets" in self._chosen:
            settings.pop("sheet", None)
        return settings

    def settle(self, content: Content, scratch: Path) -> ReadBack:
        """Give the reading back of the draft as it is in the end."""
        for tries in range(1, _MOST_TRIES + 1):
            options = self._options()
            read = ReadBack(content, options, self._hints, scratch)
            if tries < _MOST_TRIES:
                self._correct(read)
            if self._options() == options:
                break
        is_open = not self.assumed and not any("date_order" in column.shows for column in self._layout.columns)
        if read.table and read.table.date_order and is_open:  # by a row further down than the layout was taken from
            self._layout.settings["date_order"] = read.table.date_order
        return read

    def _options(self) -> ReadOptions:
        columns = {column.name: column.declared for column in self._layout.columns}
        return ReadOptions.model_validate(self.assumed | self.settings | {"columns": columns})

    def _require_the_identifier(self) -> None:
        """Require a first column that names each row, so that a row without one is not taken for data."""
        layout = self._layout
        column = next((one for one in layout.columns if one.place is not None), None)
        if column and column.type["type"] == "text" and column.header and not column.settings.keys() - {"aliases"}:
            are_codes = all(kind_of(cell) in (CellKind.CODE, CellKind.NUMBER) for cell in column.cells)
            if are_codes and len(column.cells) == len(layout.data) > 1:
                column.settings = {"required": True} | column.settings

    def _correct(self, read: ReadBack) -> None:
        layout, stop = self._layout, read.proof.stop
        named = {column.name: column for column in layout.columns}
        unread: dict[DraftColumn, set[str]] = defaultdict(set)  # the cells that each column's type did not allow for
        bad = [filled(cleaned(one.cells)) for one in stop.rows[:_MOST_FAULTS]] if stop else []
        strays = [row for row in layout.strays if tuple(filled(row)) in read.loaded_rows or filled(row) in bad]
        if self._keep_out(strays):
            return
        for loss in read.proof.losses:
            if loss.kind == "cell":
                self._fill_from_totals(named[loss.column or ""])
            elif loss.column:
                unread[named[loss.column]].add(loss.cell)
            elif loss.place and not layout.second_table:
                column = next((one for one in layout.columns if one.settings.get("at") == loss.place), None)
                at = {"at": loss.place}
                unread[column or layout.add_column(f"column {loss.place}", at, at=len(layout.columns))].add(loss.cell)
        if stop and (heads := [cleaned(one.cells) for one in stop.rows if one.message.endswith(HEADS_A_GROUP)]):
            self._leave_out_totals(heads)
        if stop and stop.code == "bad_rows":
            for problem in stop.rows[:_MOST_FAULTS]:
                if 0 < layout.second_table <= problem.row or problem.message.endswith((HEADS_A_GROUP, ADDS_UP_OTHERS)):
                    continue
                if filled(cleaned(problem.cells)) in map(filled, strays) or self._skip(problem):
                    continue
                if (column := named.get(problem.column or "")) is None:
                    self._allow_short_row(cleaned(problem.cells))
                elif self._is_a_heading(problem):
                    continue  # making its columns text would load it
                elif problem.value is None and column is self._lacked_by_totals:
                    continue
                elif problem.value is not None:
                    unread[column].add(problem.value)
                elif not column.settings.pop("required", None) and "from" in column.settings:
                    column.settings["optional"] = True
        elif stop and stop.code.startswith("mixed_") and "value" in stop.params:
            unread[named[stop.params["column"]]].add(stop.params["value"])
        elif stop:
            self._answer(stop)
        elif not read.account.left_out.keys() & {Omission.TOTAL, Omission.SKIP} and layout.below[1:]:
            self._skip_a_last_total(read.table)
        for column, cells in unread.items():
            was, shown = column.type, column.shows
            column.cells |= cells
            self._types.infer(column)
            if (column.type, column.shows) == (was, shown):
                column.type, column.shows = {"type": "text"}, {}

    def _is_a_heading(self, problem: RowProblem) -> bool:
        row = cleaned(problem.cells)
        return (
            self._layout.body.compare(row)[1] > 1
            and not any(re.search(r"\d", cell) for cell in row)
            and len({*filled(row)}) == len(filled(row))
        )

    def _skip_a_last_total(self, table: Table | None) -> None:
        """Skip a total that would load: it has words where the rows do, or adds up though none is sought."""
        firsts = [filled(row)[0] for row in self._layout.below]
        is_total = re.search(labels.IS_GRAND_TOTAL, firsts[-1]) and firsts.count(firsts[-1]) == 1
        if (
            is_total
            and not any(map(are_of_a_series, *self._layout.below[-2:]))  # a supplier of that name has its own id
            and not self._layout.sample.grid.has_names
            and ("footers" not in self._chosen or _ends_in_a_sum(table))
        ):
            self._skip_line(firsts[-1])

    def _skip(self, problem: RowProblem) -> bool:
        """Skip a bad row that is a note, or a balance or total that cannot be checked."""
        layout, row = self._layout, cleaned(problem.cells)
        cells, body = filled(row), layout.body
        if not cells or "record_type" in layout.settings or layout.sample.grid.has_names:
            return False
        if all(re.search(labels.RULE, cell) for cell in cells):
            return self._skip_line(cells[0][:3], is_start=True)
        if layout.is_fixed_width and problem.row <= layout.header_row:  # by its words, since a title may grow or shrink
            return self._skip_line(" ".join(cells))
        for one in layout.columns if problem.column is None and "where" not in layout.settings else ():
            text = "" if one.place is None else "".join(row[one.place : one.place + 1])
            if text != cells[0] and re.search(labels.IS_BALANCE, text[:200]):  # too thin to be a ledger's first entry
                leave_out_balances(layout, one, [text])
                layout.notes.append(f"The line {quoted(text, 40)} is no entry, and is left out.")
                return True
        caption = re.match(labels.CAPTION, cells[0] + " ")
        label = caption[1].strip() if caption else None
        if column := next((one for one in layout.columns if one.label == label), None):
            column.settings["from"] = f"section:{label}"  # what seemed a title changes further down
            return True
        words = cells[1:] if _FOOTNOTE.fullmatch(cells[0]) and re.search(labels.PROSE, cells[-1]) else cells
        has_values = any(kind_of(cell).is_value for cell in words)
        is_doubted = problem.column is None
        is_total = re.search(labels.IS_TOTAL, cells[0]) or (is_doubted and re.search(labels.ENDS_IN_TOTAL, cells[0]))
        is_total = is_total or (is_doubted and re.fullmatch(labels.PROFIT, cells[0], re.IGNORECASE))
        is_balance = _SUMMARY.search(cells[0][:60]) and not body.fits(row)
        is_title = cells in map(filled, layout.above) and not body.fits(row)
        are_units = is_doubted and not has_values and layout.header_row and problem.row == layout.header_row + 1
        is_note = (caption and len(cells) <= 2) or (not has_values and len(cells) <= 1 + is_doubted < len(body.places))
        # Among the rows, a few words may be a thin row or the end of a long cell, unless a value should stand there.
        is_code = not caption and (kind_of(cells[0]) is CellKind.CODE or re.fullmatch("[A-Z]{1,3}", cells[0]))
        is_header = not caption and len(cells) > 1 and all(map(is_usual_header, cells))
        is_note = is_note and not (is_code or is_header)
        is_misplaced = len(cells) == 1 and body.typed.get(row.index(cells[0]), CellKind.WORDS).is_value
        # Straight under the rows, a name may be one more of them.
        is_worded = caption or len(cells) > 1 or not row[0] or re.search(f"{labels.NOTE}|{labels.PROSE}", cells[0])
        is_outside = cells in self._around_the_rows and (is_worded or not self._follows_a_row(row))
        if not (is_total or is_balance or is_title or are_units or (is_note and (is_misplaced or is_outside))):
            return False
        return self._skip_line(" ".join(cells) if layout.is_fixed_width else cells[0])

    @cached_property
    def _around_the_rows(self) -> list[list[str]]:
        """The lines before the first row of data and after the last, but for any that start with a code as those do."""
        below, body = self._layout.below, self._layout.body
        places = [index for index, row in enumerate(below) if body.fits(row)] or [0]
        lines = [*self._layout.above, *below[: places[0]], *below[places[-1] + 1 :]]
        return [filled(row) for row in lines if not (body.compare(row)[0] and kind_of(row[0]) is CellKind.CODE)]

    def _skip_line(self, text: str, is_start: bool = False) -> bool:
        layout, glob = self._layout, glob_of(text)
        if not re.search(r"\w{3}|^\w", glob):  # it has no words to know it by, so its marks and numbers must do
            glob = escape(text)
        elif layout.is_fixed_width:  # its words were cut apart at the columns, and joined again
            glob, is_start = re.sub(r"[ *]+", "*", glob).rstrip("*"), True
        glob += "*" * is_start
        if glob in (skipped := layout.settings.get("skip", ())):
            return True
        if len(skipped) >= _MOST_SKIPS or any(matches(filled(row)[0], [glob]) for row in layout.data):
            return False
        layout.skip(glob)
        if _SUMMARY.search(text):
            layout.notes.append(f"The line {quoted(text, 40)} could not be checked against the rows, so it is skipped.")
        return True

    def _keep_out(self, strays: Sequence[Cells]) -> bool:
        """Leave out notes and what stands in spare columns, and let other strays stop a file. True if that is new."""
        layout, before = self._layout, self._options()
        usual = [one for one in layout.columns if one.place in layout.body.places]
        for row in strays:
            cells = filled(row)
            if not any(_has(row, one) for one in usual) and len(strays) <= _MOST_ASIDE and len(usual) > 1:
                if "where" not in layout.settings:
                    layout.keep_rows_with(usual)
                    layout.notes.append(f"A line such as {quoted(' '.join(cells), 40)} is no row, and is left out.")
                continue
            # The last row's text may go on in the next line, which is no note.
            is_aside = _is_seldom_filled(layout, row.index(cells[0]))
            is_note = cells in self._around_the_rows and (row[0] or is_aside or not self._follows_a_row(row))
            if is_note and self._skip_line(" ".join(cells) if layout.is_fixed_width else cells[0]):
                continue
            if column := self._lacked_by([row]):
                column.settings["required"] = True
        return self._options() != before

    def _follows_a_row(self, row: Cells) -> bool:
        rows = self._layout.sample.rows
        return any(filled(one) == filled(row) and self._layout.body.fits(above) for above, one in pairwise(rows))

    def _leave_out_totals(self, heads: Sequence[Cells]) -> None:
        """Draft a `where` against the totals that stand above their rows, if a column is empty in those alone."""
        layout = self._layout
        if "where" not in layout.settings and (column := self._lacked_by(heads)):
            layout.keep_rows_with([column])
            column.settings["required"], self._lacked_by_totals = True, column
            layout.notes.append(
                f"A row with no {column.name} is left out if it adds up those beneath it. Any other stops its file."
            )

    def _fill_from_totals(self, column: DraftColumn) -> None:
        """Give the rows what only their total says, if each total says it or it names one level of groups."""
        layout, lacked = self._layout, self._lacked_by_totals
        if not lacked or "fill" in column.settings or column.type["type"].startswith(("decimal", "integer", "float")):
            return
        totals = [row for row in layout.below if not _has(row, lacked) and not is_summary(row) and filled(row)[1:]]
        having = [row for row in layout.below if _has(row, column) and not is_summary(row)]
        is_a_level = all(row.index(filled(row)[0]) == column.place for row in having)
        is_a_level &= all(kind_of(cell) is CellKind.NUMBER for row in having for cell in filled(row)[1:])
        if not any(_has(row, lacked) for row in having) and (is_a_level or len(having) == len(totals)):
            column.settings["fill"] = "down"
            layout.notes.append(f"{column.name} is written only in each group's total, so it is filled down.")

    def _lacked_by(self, rows: Sequence[Cells]) -> DraftColumn | None:
        """Find a column that is empty in those rows, and in no other row of data."""
        others = [row for row in self._layout.data if filled(row) not in map(filled, rows)]
        full = (one for one in self._layout.columns if all(_has(row, one) for row in others))
        return next((one for one in full if others and not any(_has(row, one) for row in rows)), None)

    def _allow_short_row(self, row: Cells) -> None:
        """Let in a row that stops before columns which are seldom filled."""
        layout = self._layout
        lacking = [one for one in layout.columns if (one.place or 0) >= len(row)]
        if layout.body.fits(row) and all(_is_seldom_filled(layout, one.place or 0) for one in lacking):
            for column in lacking:
                column.settings["optional"] = True

    def _answer(self, stop: FileProblem) -> None:
        """Give the setting that a stopped sample asks for, or else assume one."""
        layout, setting = self._layout, stop.params.get("setting")
        grid = layout.sample.grid
        if setting == "decimal_mark" and grid.delimiter == ",":
            layout.settings[setting] = "."  # those who write decimal commas seldom part their cells with commas
        elif setting in _GUESSES:
            self.assumed.setdefault(setting, _GUESSES[setting])
            self.question = self.question or stop
        elif stop.code in ("sheet", "sheet_continues") and not layout.settings.keys() & {"sheet", "sheets"}:
            layout.settings["sheet"] = grid.name
        elif stop.code in ("no_title", "several_titles"):
            layout.columns = [one for one in layout.columns if one.name != stop.params["column"]]
        elif stop.code in _MISPLACED_HEADER and layout.header_row:
            layout.settings["header_row"] = layout.header_row
            layout.settings |= {"delimiter": grid.delimiter} if grid.delimiter else {}


def _ends_in_a_sum(table: Table | None) -> bool:
    figures = pl.selectors.numeric() - pl.selectors.starts_with("_")
    columns = table.lazy().select(figures).collect() if table and table.row_count > 2 else ()
    return any(one[-1] and math.isclose(one[-1], one.head(-1).sum()) for one in columns)


def _has(row: Cells, column: DraftColumn) -> bool:
    return column.place is not None and any(row[column.place : column.place + 1])


def _is_seldom_filled(layout: Layout, place: int) -> bool:
    return sum(any(row[place : place + 1]) for row in layout.data) * 2 < len(layout.data)
