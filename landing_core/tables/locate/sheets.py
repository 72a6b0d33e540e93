"""Choose the sheets that hold the table, and notice rows of it that lie elsewhere.

Nothing proves that rows in another sheet, or above the header, belong to the table. So a person is asked.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from landing_core.base.globs import matches
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import listed, quoted
from landing_core.formats.grid import Grid, Row
from landing_core.formats.limits import MOST_CELLS, TOP_ROWS, check_extent
from landing_core.formats.readers.fixed import FIXED_WIDTH
from landing_core.settings.reading import ReadOptions
from landing_core.tables.account import Account, Omission
from landing_core.tables.advice import missing_columns_problem
from landing_core.tables.locate import labels
from landing_core.tables.locate.header import (
    CellShape,
    Header,
    as_params,
    check_header,
    empty_file,
    find_header,
    missing_columns,
    tidy,
)
from landing_core.tables.table import Hints

_SAMPLE = 50
_MOST = 0.75
_WIDE = 4
_NOT_DATA = re.compile(f"{labels.MAY_BE_TOTAL}|{labels.ROW_COUNT}|{labels.NOTE}")
# "Credit notes" and "Total Fuels" are sheets of data.
_ASIDE = re.compile(r"(?i)summary|pivot|lookup|parameter|criteria|legend|read ?me|^\W*note|totals?(?:\W*$| by )")
SUMS_UP = rf"(?i:summary|pivot|(?:^|\W)totals?(?:\W*$| by ))|{labels.IS_TOTAL}|{labels.IS_ALL}"
_ANY_TEXT = {CellShape.EMPTY, CellShape.CODE, CellShape.WORDS}


@dataclass(frozen=True)
class Sheet:
    """A grid, and where its header is."""

    grid: Grid
    header: Header
    is_nil: bool = False  # it says only that there are no rows
    height: int | None = None  # counted for one that is not read

    @property
    def name(self) -> str:
        return self.grid.name or ""

    @property
    def below(self) -> Sequence[Row]:
        """The first rows under its header."""
        return self.grid.top[self.header.index + 1 :]

    def unloaded(self) -> "Sheet":
        """Keep its first rows, and let go of all the others."""
        height = sum(batch.cells.height for batch in self.grid.batches())
        return replace(self, grid=replace(self.grid, batches=lambda: iter(())), height=height)


def locate(grids: Iterable[Grid], options: ReadOptions, hints: Hints, account: Account) -> list[Sheet]:
    """Give the sheets to read, and record the others."""
    several = options.sheets if options.sheet is None else ()
    sheets = [*(_matching(grids, options, hints) if several else _best(grids, options))]
    chosen, others = [one for one in sheets if one.height is None], [one for one in sheets if one.height is not None]
    if not several:
        with_rows = [sheet for sheet in chosen if any(map(any, sheet.below))]
        only = (with_rows or chosen)[0]
        others += [sheet.unloaded() for sheet in chosen if sheet is not only]
        if nil := _as_nil(only, others, options):
            return [nil]
        _check(only, options, hints, is_one_of_several=False)
        if len(with_rows) > 1:
            raise _which_sheet([sheet.name for sheet in with_rows])
        chosen = [only]
    else:
        _check_all_there(sheets, options)
        for sheet in chosen:
            _check(sheet, options, hints, is_one_of_several=sheet.grid.name is not None)
        if not chosen:
            best = max(others, key=lambda sheet: (_is_wanted(sheet, options), len(sheet.header.places)))
            if not _is_wanted(best, options):
                raise _no_such_sheet(listed(options.sheets, "or"), sheets)
            _check(best, options, hints, is_one_of_several=False)
        chosen = [_as_nil(sheet, (), options) or sheet for sheet in chosen]
        _check_none_sums_up(chosen, options)
    candidates = [one for one in others if not one.grid.is_hidden and (not several or _is_wanted(one, options))]
    _check_none_goes_on(chosen[0], candidates, [sheet.name for sheet in sheets], options)
    for other in others:
        is_unwanted = (several and not _is_wanted(other, options)) or not missing_columns(other.header, options, ())
        why = Omission.NOT_CHOSEN if is_unwanted else Omission.NO_HEADER
        account.leave_out_sheet(Omission.HIDDEN if other.grid.is_hidden else why, other.name, other.height)
    opened = {sheet.name for sheet in sheets}
    for name in chosen[0].grid.sheet_names:
        if name not in opened:
            account.leave_out_sheet(Omission.NOT_CHOSEN, name, None)
    return chosen


def first_sheet(grids: Iterable[Grid], options: ReadOptions) -> Sheet:
    """Give the first of the sheets that suit the feed best, without checking it."""
    sheets = _best(grids, options)
    if options.sheets and options.sheet is None:
        sheets.sort(key=lambda sheet: not _is_wanted(sheet, options))
    return next(sheet for sheet in sheets if sheet.height is None)


def _best(grids: Iterable[Grid], options: ReadOptions) -> list[Sheet]:
    """Give every sheet, in order. All but the best are unloaded, since each holds all of its cells."""
    sheets: list[Sheet] = []
    best = None
    for grid in grids:
        sheet = Sheet(grid, header := find_header(grid, options))
        fullness = any(map(any, sheet.below)) if header.places else sum(sum(map(bool, row)) for row in sheet.below)
        rank = (len(header.places), not grid.is_hidden, fullness if header.is_written else _is_wide(sheet))
        if best is None or rank > best:
            sheets, best = [one.unloaded() if one.height is None else one for one in sheets], rank
        sheets.append(sheet if rank == best else sheet.unloaded())
    return sheets


def _is_wide(sheet: Sheet) -> bool:
    """With no header to go by, a sheet of notes is known by being narrow."""
    return any(sum(map(bool, row)) * 2 > len(sheet.header.places) for row in sheet.below)


def _matching(grids: Iterable[Grid], options: ReadOptions, hints: Hints) -> Iterator[Sheet]:
    """Give every sheet, in order. Those that `sheets` does not match, or that lack the header, are unloaded."""
    cells = 0
    for grid in grids:
        sheet = Sheet(grid, header := find_header(grid, options))
        has_header = not missing_columns(header, options, hints.optional_columns) and any(map(any, grid.top))
        if grid.name is None:
            yield sheet
        elif _is_named(sheet, options) or (
            _is_wanted(sheet, options) and has_header and (header.is_written or _is_wide(sheet))
        ):
            cells += sum(batch.cells.height * batch.cells.width for batch in grid.batches())
            check_extent(min(cells, MOST_CELLS + 1), 1, cells)
            yield sheet
        else:
            yield sheet.unloaded()


def _is_named(sheet: Sheet, options: ReadOptions) -> bool:
    return sheet.name.strip().casefold() in map(str.casefold, options.sheets)


def _is_wanted(sheet: Sheet, options: ReadOptions) -> bool:
    return not sheet.grid.is_hidden and is_among(sheet.name, options.sheets)


def is_among(name: str, sheets: Sequence[str]) -> bool:
    """Say whether a sheet's name fits one of those globs, and none of those that start with "!"."""
    wanted = [glob for glob in sheets if glob[0] != "!"] or ["*"]
    return matches(name.strip(), wanted) and not matches(name.strip(), [glob[1:] for glob in sheets if glob[0] == "!"])


def _check_none_sums_up(chosen: Sequence[Sheet], options: ReadOptions) -> None:
    """A sheet that sums up the others has their header too, and would double every figure."""
    for sheet in chosen if len(chosen) > 1 else ():
        name = sheet.name.strip()
        if re.search(SUMS_UP, name) and not _is_named(sheet, options) and any(map(any, sheet.below)):
            without, along = (json.dumps([*options.sheets, one], ensure_ascii=False) for one in (f"!{name}", name))
            raise FileProblem(
                Reason.AMBIGUOUS,
                f"The sheet {quoted(name)} may repeat or sum up the others, so it is ambiguous which rows to load.",
                code="summary_sheet",
                params={"other": as_params([name])[0]},
                clerk="Ask your engineer to look at it.",
                engineer=f"To leave it out, set sheets = {without}; to load it too, {along}.",
            )


def _check_all_there(sheets: Sequence[Sheet], options: ReadOptions) -> None:
    names = {sheet.name.strip().casefold() for sheet in sheets}
    for name in options.sheets if sheets[0].grid.name is not None else ():
        if not re.search(r"^!|[*?[]", name) and name.casefold() not in names:
            raise _no_such_sheet(name, sheets)


def _no_such_sheet(wanted: str, sheets: Sequence[Sheet]) -> FileProblem:
    return ask_sender(
        Reason.MISSING_COLUMN,
        f"The file has no sheet {quoted(wanted)}, only {listed(quoted(sheet.name) for sheet in sheets[:10])}.",
        "it with all of its sheets",
        code="missing_sheet",
        engineer="If it was renamed or has gone for good, correct the feed's sheets.",
    )


def _which_sheet(names: Sequence[str]) -> FileProblem:
    return FileProblem(
        Reason.AMBIGUOUS,
        f"It is ambiguous which sheet to load: {listed(map(quoted, names[:10]))} all have the feed's columns.",
        code="sheet",
        params={"setting": "sheet", "choices": as_params(names)},
        partner="Please tell us which of them to use.",
        clerk="Choose the sheet.",
        engineer=f'Set sheet = {quoted(names[0])}, or whichever is right; or sheets = "*" to load them all.',
    )


def _as_nil(sheet: Sheet, others: Sequence[Sheet], options: ReadOptions) -> Sheet | None:
    """Know a sheet that says only what `nil` lists. With no header in it, no other sheet may say anything else."""
    if not options.nil or len(sheet.grid.top) >= TOP_ROWS:
        return None
    if not (sheet.header.is_written and sheet.header.places and not missing_columns(sheet.header, options, ())):
        sheet = replace(sheet, header=Header(-1, [], {}, is_written=False))
    rows = [*sheet.below, *(row for other in others if not sheet.header.places for row in other.grid.top)]
    joiner = ", " if sheet.grid.delimiter == "," else " "  # a sentence's own commas were taken for delimiters
    lines = [joiner.join(filter(None, tidy(row[-1:] if options.is_fixed_width else row))) for row in rows]
    said = list(filter(None, lines))
    return replace(sheet, is_nil=True) if said and all(matches(line, options.nil) for line in said) else None


def _check(sheet: Sheet, options: ReadOptions, hints: Hints, is_one_of_several: bool) -> None:
    grid, header = sheet.grid, sheet.header
    try:
        if options.is_fixed_width and grid.format != FIXED_WIDTH:
            fact = f"The file is {grid.format}, where fixed-width text is expected."
            raise ask_sender(Reason.UNREADABLE, fact, "it as fixed-width text", code="wrong_format")
        if not any(header.cells) and not options.header_row:
            raise empty_file()
        if missing := missing_columns(header, options, hints.optional_columns):
            raise missing_columns_problem(missing, grid, header, options)
        check_header(header, options)
        _check_none_above(sheet, options)
    except FileProblem as problem:
        raise (in_sheet(problem, sheet.name) if is_one_of_several else problem) from None


def in_sheet(problem: FileProblem, name: str) -> FileProblem:
    return replace(problem, fact=f"In the sheet {quoted(name)}: {problem.fact}", rows=())


def _check_none_goes_on(sheet: Sheet, others: Sequence[Sheet], names: Sequence[str], options: ReadOptions) -> None:
    others = [other for other in others if _ASIDE.search(sheet.name) or not _ASIDE.search(other.name)]
    if not others or not any(sheet.header.cells):
        return
    layout = _Layout(sheet, options)
    for other in others:
        is_later = names.index(other.name) > names.index(sheet.name)
        if other.header.is_written and _has_nearly_the_header(other, sheet, layout):
            lacking = listed(quoted(name) for name in list(sheet.header.places.keys() - other.header.places.keys())[:5])
            why, fix = f"lacks the heading {lacking}", "If it is, add its heading to that column's aliases and set "
        elif is_later and layout.goes_on_in(_data_like(other.grid.top)):
            why, fix = "lacks its header", ""
        else:
            continue
        alone = "leave it out of sheets" if options.sheets else f"set sheet = {quoted(sheet.name)}"
        raise FileProblem(
            Reason.AMBIGUOUS,
            f"The table in {quoted(sheet.name)} seems to continue in the sheet {quoted(other.name)}, which {why}, "
            "so it is ambiguous which rows to load.",
            code="sheet_continues",
            params={"other": as_params([other.name])[0]}
            | ({} if options.sheets else {"setting": "sheet", "choices": as_params([sheet.name])}),
            partner="Please send all of the rows under the same headings.",
            clerk="Ask the sender for all of them in one sheet.",
            engineer=f"If {quoted(other.name)} is no part of the table, {alone}." + (fix and f' {fix}sheets = "*".'),
        )


def _has_nearly_the_header(other: Sheet, sheet: Sheet, layout: "_Layout") -> bool:
    """Know a sheet that lacks one of the headings, or half of them above rows of the same look."""
    shared, wanted, rows = len(other.header.places), len(sheet.header.places), _data_like(other.below)
    if not rows or shared >= wanted or shared * 2 < wanted:
        return False
    is_alike = len(other.header.cells) == len(sheet.header.cells) and sum(map(layout.fits, rows)) * 2 > len(rows)
    return is_alike or (shared == wanted - 1 and shared > 2)


def _check_none_above(sheet: Sheet, options: ReadOptions) -> None:
    """A title can look like a short row, so it takes one of some width that fits in every cell."""
    header = sheet.header
    is_sought = header.is_written and options.header_row is None
    above = [tidy(row) for row in sheet.grid.top[: header.index]] if is_sought else []
    if not above or _filled(above[-1]) < _WIDE:
        return
    layout = _Layout(sheet, options)
    if layout.has_figures and all(layout.fits(row, share=1) for row in above if _filled(row) >= _WIDE):
        raise FileProblem(
            Reason.AMBIGUOUS,
            f"Row {header.index} looks like data, but stands above the header, so it is ambiguous which rows to load.",
            code="rows_above_header",
            params={"header_row": header.index + 1},
            partner="Please send it with the header first.",
            clerk="Ask the sender to put the header first.",
            engineer=f"If the rows above it are no data, set header_row = {header.index + 1}.",
        )


def _data_like(rows: Sequence[Row]) -> list[list[str]]:
    firsts = ((row, next(filter(None, row), "")) for row in map(tidy, rows[:_SAMPLE]))
    return [row for row, first in firsts if first and not _NOT_DATA.search(first[:200])]


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


class _Layout:
    """What the cells under a header look like."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        header, rows = sheet.header, _data_like(sheet.below)
        self._names = {cell.casefold() for cell in header.cells if cell}
        self._indent = next(place for place, cell in enumerate(header.cells) if cell)
        self._values = [{row[place] for row in rows if place < len(row)} for place in range(len(header.cells))]
        self._shapes = [set(map(CellShape.of, values)) for values in self._values]
        for name in () if rows else header.places:  # with no rows to go by, the types say
            column = options.columns[name]
            typed = {CellShape.NUMBER} if column.is_number else {CellShape.DATE} if column.is_dated else _ANY_TEXT
            self._shapes[header.place(name)] = typed
        self.has_figures = any(shapes - {CellShape.EMPTY} and CellShape.WORDS not in shapes for shapes in self._shapes)

    def goes_on_in(self, rows: Sequence[Sequence[str]]) -> bool:
        # A sheet's empty columns at the left are not read, so its rows may stand further left than they did.
        indents = {0, self._indent, self._indent + 1}
        return any(self._continues([[*[""] * indent, *row] for row in rows]) for indent in indents)

    def _continues(self, rows: Sequence[Sequence[str]]) -> bool:
        fitting = [row for row in rows if self.fits(row)]
        if not fitting:
            return False
        start, full = rows.index(fitting[0]), _MOST * _filled(fitting[0])
        if any(_filled(row) >= full and self._is_another_header(row) for row in rows[: start + 1]):
            return False
        if len(fitting) * 2 < sum(_filled(row) >= full for row in rows):
            return False
        # Any words look like any others, so a table of nothing else must share some.
        return self.has_figures or any(
            cell and cell in values for row in fitting for cell, values in zip(row, self._values, strict=False)
        )

    def fits(self, row: Sequence[str], share: float = _MOST) -> bool:
        pairs = zip_longest(map(CellShape.of, row), self._shapes)
        both = ((shape or CellShape.EMPTY, usual or {CellShape.EMPTY}) for shape, usual in pairs)
        agreeing = [shape in usual for shape, usual in both if shape is not CellShape.EMPTY or shape not in usual]
        return sum(agreeing) >= share * len(agreeing)

    def _is_another_header(self, row: Sequence[str]) -> bool:
        names = [cell.casefold() for cell in row if cell]
        is_all_words = all(CellShape.of(cell) is CellShape.WORDS for cell in row if cell)
        return (is_all_words and self.has_figures) or not self._names.isdisjoint(names)
