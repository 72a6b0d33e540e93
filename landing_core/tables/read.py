"""Read a file's bytes as a feed's rows, stage by stage: grids, locate, type, compute, check."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from landing_core.base.content import Content, size_of
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.wording import quoted
from landing_core.formats import open_grids
from landing_core.formats.grid import RowBatch
from landing_core.formats.isolated import isolated
from landing_core.formats.limits import MIB
from landing_core.settings.reading import ReadOptions
from landing_core.settings.sql import dtype_of
from landing_core.tables.account import Account, Omission
from landing_core.tables.advice import bad_rows_problem
from landing_core.tables.bad_rows import BadRows, without
from landing_core.tables.check import check
from landing_core.tables.compute import CrossTab, Formulas, Inheritance, TypedRows, key_of
from landing_core.tables.drift import Undeclared
from landing_core.tables.edits import Editor, check_sheets
from landing_core.tables.locate.footers import Doubt, RowClassifier
from landing_core.tables.locate.rows import Picked, RowPicker
from landing_core.tables.locate.sheets import Sheet, in_sheet, locate
from landing_core.tables.locate.truncation import LineLengths, RowWidths, check_ending
from landing_core.tables.selection import Selection, is_true, taken
from landing_core.tables.spool import Spool
from landing_core.tables.table import Hints, Table
from landing_core.tables.values import parse_all, reader_for
from landing_core.tables.values.base import Context, Parsed, nulls
from landing_core.tables.values.conventions import TwoWayReader

_HUGE = 128 * MIB  # so much that none of its rows is worth keeping in memory
_DOUBTS = [doubt.value for doubt in Doubt]
_NOT_SHOWN = (Omission.BLANK, Omission.HEADER)
_OWN_LAYOUT = (Omission.HEADING, Omission.RECORD, Omission.TRAILER, Omission.NIL)

Watcher = Callable[["SheetReader", TypedRows], None]  # is shown each batch's good rows, beside their cells


@isolated
def read_table(content: Content, options: ReadOptions, hints: Hints, scratch: Path) -> Table:
    """Give the rows, or raise FileProblem. A large table's rows lie in `scratch`, and last as long as it does."""
    account = Account()
    if options.empty == "zero-bytes" and not size_of(content):
        return read_sheets([], options, hints, scratch, account)
    sheets = locate(open_grids(content, options, scratch, hints), options, hints, account)
    return read_sheets(sheets, options, hints, scratch, account, is_huge=size_of(content) > _HUGE)


def read_sheets(
    sheets: Sequence[Sheet],
    options: ReadOptions,
    hints: Hints,
    scratch: Path,
    account: Account,
    is_huge: bool = False,
    watch: Watcher | None = None,
) -> Table:
    check_sheets(hints.edits, sheets)
    keys = dict.fromkeys([options.key, *((name,) for name, column in options.columns.items() if column.unique)])
    unique = [key for key in keys if key]
    output = _Output(Spool(scratch, bool(unique), is_huge), account, len(sheets) > 1, watch)
    readers = []
    for sheet in sheets:
        with output.naming(sheet):
            readers.append(SheetReader(sheet, Context(options, hints, sheet.grid), output))
    two_way = [one for reader in readers for one in reader.two_way]
    for one in two_way:
        one.peers = two_way
    for reader in readers:
        with output.naming(reader.sheet):
            reader.read()

    spool, bad = output.spool, output.bad
    for key in unique:
        spool.drop_repeats(key, bad, options.stored_columns, hints.timezone)
    if bad.count and (options.bad_rows == "reject" or not spool.row_count):
        raise bad_rows_problem(bad, spool.row_count + output.unspooled + bad.count, options)
    for reader in readers:
        with output.naming(reader.sheet):
            reader.verify_totals()
    is_nil = any(sheet.is_nil or sheet.grid.is_nil_return for sheet in sheets)
    was_filtered = not account.left_out.keys().isdisjoint((Omission.WHERE, Omission.WHERE_UNKNOWN))
    if not spool.row_count and options.empty == "reject" and not is_nil and not was_filtered:
        raise _no_rows(account)

    evolved = readers[0].evolved if len(readers) == 1 else sorted({name for one in readers for name in one.evolved})
    schema = {name: dtype_of(column.type) for name, column in options.stored_columns.items()}
    schema |= dict.fromkeys(evolved, pl.String()) | {"_row": pl.Int64(), "_rescued": pl.String()}
    spool.conform(list(schema))
    account.loaded, account.bad = spool.row_count, bad.count
    proved = {one.proved for one in two_way if one.setting == "date_order"} - {None}
    account.assumed_date_order = next((one.assumed for one in two_way if one.assumed), None)
    two_way.clear()  # they refer to each other, which would keep the file's cells in memory until a collection
    return Table(
        spool.pieces,
        schema,
        spool.row_count,
        spool.fingerprint(),
        bad.count,
        sorted(bad.kept, key=lambda problem: problem.row),
        readers[0].preamble if readers else (),
        proved.pop() if len(proved) == 1 else None,
        account.stored(),
    )


def _all_rows(picker: RowPicker, editor: Editor) -> Iterator[Selection]:
    return (picker.pick(editor.edited(batch, blank=True)).rows for batch in picker.batches())


def _no_rows(account: Account) -> FileProblem:
    said = next((row.text for row in account.examples if row.reason == Omission.NIL), None)
    or_nil = f", or nil = [{quoted(' '.join(said.split()[:3]) + '*')}]" if said else ""
    return FileProblem(
        Reason.EMPTY,
        "The file is empty: it has a header but no rows.",
        code="no_rows",
        partner="Please send it again with its rows, or tell us that there were none.",
        engineer=f'If that is a nil return, set empty = "allow"{or_nil}.',
    )


@dataclass
class _Output:
    """Where the rows of all of a file's sheets go."""

    spool: Spool
    account: Account
    is_of_several: bool
    watch: Watcher | None
    bad: BadRows = field(default_factory=BadRows)
    numbered: int = 0  # the last `_row`
    lines: int = 0  # of the sheets that have been read
    unspooled: int = 0  # good rows that were not kept, since the file will be rejected anyway

    @contextmanager
    def naming(self, sheet: Sheet) -> Iterator[None]:
        """Say which of several sheets a problem is in."""
        try:
            yield
        except FileProblem as problem:
            raise (in_sheet(problem, sheet.name) if self.is_of_several else problem) from None


class SheetReader:
    """Takes one sheet through the stages, batch by batch."""

    def __init__(self, sheet: Sheet, context: Context, output: _Output) -> None:
        self.sheet, self._context, self._output = sheet, context, output
        self._name = sheet.name if output.is_of_several else None  # as the account has it
        grid, header, options = sheet.grid, sheet.header, context.options
        self._picker = RowPicker(grid, header, options, sheet.is_nil)
        self._editor = Editor(sheet, options, context.hints.edits)
        self.two_way: list[TwoWayReader] = []
        self.evolved: list[str] = []
        self._unstored: set[int] = set()
        if sheet.is_nil:
            return
        self._readers = [
            reader_for(name, column, header.place(name), context)
            for name, column in options.columns.items()
            if name in header.places
        ]
        all_rows = partial(_all_rows, self._picker, self._editor)
        for reader in self._readers:
            reader.whole_file = all_rows
        self._cross_tab = CrossTab(header, context, all_rows) if options.unpivot else None
        self._readers += self._cross_tab.readers if self._cross_tab else ()
        self._absent = [name for name in options.cell_columns if name not in header.places]
        self._widths = LineLengths(options) if options.is_fixed_width else RowWidths(grid, header, options)
        self._classifier = RowClassifier(grid, header, self._readers)
        self._inheritance, self._formulas = Inheritance(self._picker, context), Formulas(context)
        used = {reader.place for reader in self._readers} | ({0} if options.record_type else set())
        self._undeclared = Undeclared(header, options, used)
        self.evolved = list(self._undeclared.evolved)
        self._unstored = {*self._undeclared.dropped.values(), *(r.place for r in self._readers if not r.column.keep)}
        others = [*self._inheritance.readers.values(), *([self._cross_tab.name_reader] if self._cross_tab else [])]
        self.two_way = [reader for reader in (*self._readers, *others) if isinstance(reader, TwoWayReader)]

    @property
    def preamble(self) -> list[str]:
        joiner = ", " if self.sheet.grid.delimiter == "," else " "  # a title's own commas were taken for delimiters
        return [line.replace("\t", joiner) if row else line for row, line in self._picker.titles]

    def read(self) -> None:
        """Split the next batch while this one is read. A file of one batch starts no thread."""
        output = self._output
        if output.is_of_several:
            output.bad.start_sheet(self.sheet.name, output.lines)
        self._account_for_the_top()
        for reader in self.two_way:
            if reader.place in self._editor.places and reader in self._readers:
                reader.settle_first()
        batches = self._picker.batches()
        batch = next(batches, None)
        if batch and not batch.is_last:
            with ThreadPoolExecutor(1) as other_core:
                while batch and not batch.is_last:
                    following = other_core.submit(next, batches, None)
                    self._read(batch)
                    batch = following.result()
        if batch:
            self._read(batch)

    def verify_totals(self) -> None:
        if not self.sheet.is_nil:
            self._classifier.totals.verify(self._output.bad.columns)

    def _read(self, batch: RowBatch) -> None:
        self._output.account.rows += batch.cells.height
        self._output.lines += batch.cells.height
        self._editor.record(batch, self._output.account, self._unstored, self._name)
        picked = self._picker.pick(self._editor.edited(batch))
        for reason, lines in picked.aside.items():
            self._leave_out(reason, lines)
        if not self.sheet.is_nil:
            self._store(*self._check(self._compute(self._type(picked), picked)))

    def _type(self, picked: Picked) -> TypedRows:
        """Read the cells as values, and keep the rows that are data. It takes the values to tell a total by."""
        rows, totals = picked.rows, self._classifier.totals
        parsed, is_uneventful = parse_all(self._readers, rows)
        is_even = self._context.options.is_fixed_width or rows.widths is None or rows.widths.min() == rows.widths.max()
        before = totals.so_far
        sifted = self._classifier.sift(rows, parsed, is_uneventful and is_even, list(picked.headings.values()))
        for reason, indexes in sifted.left_out.items():
            self._leave_out(reason, rows.take(pl.Series(indexes, dtype=pl.UInt32)))
        typed = TypedRows(rows, dict(zip(map(key_of, self._readers), parsed, strict=True)), sifted.doubts)
        if sifted.is_data is not None and not sifted.is_data.all():
            typed = typed.take(sifted.is_data)
        if typed.faults is not None:
            first = typed.rows.numbers.filter(typed.faults.is_not_null()).head(self._output.bad.room)
            self._output.bad.doubtful.update(first + self._output.bad.offset)
        ragged = self._widths.complaints(typed.rows)
        if rows.batch.is_unterminated and rows.batch.cells.height:
            check_ending(Selection(rows.batch), typed.rows, ragged, self._readers, self._unstored)
        typed.add_faults(ragged)
        for reader in self._readers if self._editor.places else ():
            if (cells := self._editor.filled(typed.rows, reader.place, self._output.account)) is not None:
                typed.columns[key_of(reader)] = reader.parse(reader.clean(cells), typed.rows)
        if strays := picked.strays:
            if (is_struck := self._strike(strays)) is not None:
                strays = strays.take(~is_struck)
            complaint = pl.Series(["is a record of a type that is not expected"]).new_from_index(0, len(strays))
            self._output.bad.note(strays, {None: complaint}, {}, self._unstored)
        if skipped := picked.aside.get(Omission.SKIP):
            totals.note_skipped(skipped)
        if trailers := picked.aside.get(Omission.TRAILER):
            values = {str(reader.place): typed.columns[key_of(reader)].values for reader in self._readers}
            totals.claim_trailers(trailers, self._picker, before, typed.rows, values)
        return typed

    def _compute(self, typed: TypedRows, picked: Picked) -> TypedRows:
        self._inheritance.add_to(typed, picked.headings, self._readers)
        for name in self._absent:
            dtype = dtype_of(self._context.options.columns[name].type)
            typed.columns[name] = Parsed(nulls(len(typed.rows)), nulls(len(typed.rows), dtype))
        if self._cross_tab:
            self._output.account.rows += len(typed.rows) * (self._cross_tab.width - 1)
            typed = self._cross_tab.unpivot(typed)
        self._formulas.add_to(typed)
        return typed

    def _check(self, typed: TypedRows) -> tuple[TypedRows, pl.Series | None, pl.Series | None]:
        """Give the rows with two masks: those that meet `where`, and those of them that are good. None is all."""
        meets = self._formulas.condition(typed)
        complaints: dict[str | None, pl.Series] = {} if typed.faults is None else {None: typed.faults}
        for name in self._context.options.columns:
            if name not in self._absent and (found := check(name, typed.columns[name], self._context)) is not None:
                complaints[name] = found
        is_wanted = None
        if meets is not None:
            # A row is not left out on the word of a bad cell.
            is_wanted = is_true(meets)
            for tested in complaints.keys() & self._formulas.tested:
                is_wanted |= complaints[tested].is_not_null()
            if typed.faults is not None:  # but `where` may well name a row that only looks as if it were not data
                is_wanted |= is_true(~typed.faults.is_in(_DOUBTS) | (typed.faults.is_not_null() & meets.is_null()))
                is_wanted &= ~is_true((typed.faults == Doubt.HEAD.value) & ~meets)  # a total may lack a required cell
            self._leave_out(Omission.WHERE, typed.rows.take(~is_wanted & ~meets))
            if meets.null_count():
                self._leave_out(Omission.WHERE_UNKNOWN, typed.rows.take(~is_wanted & meets.is_null()))
        if (is_struck := self._strike(typed.rows, is_wanted)) is not None:
            # The partner's totals include such a row, so a cell of it that cannot be read leaves them unknown.
            self._output.bad.columns |= {name for name, said in complaints.items() if said.filter(is_struck).count()}
            is_wanted = ~is_struck if is_wanted is None else is_wanted & ~is_struck
        if is_wanted is not None:
            complaints = {name: said.zip_with(is_wanted, nulls(len(said))) for name, said in complaints.items()}
        if not complaints:
            return typed, is_wanted, is_wanted
        cells = {name: parsed.cells for name, parsed in typed.columns.items()}
        is_good = ~self._output.bad.note(typed.rows, complaints, cells, self._unstored)
        return typed, is_wanted, is_good if is_wanted is None else is_good & is_wanted

    def _strike(self, rows: Selection, among: pl.Series | None = None) -> pl.Series | None:
        """Leave out the rows that a person has struck out, and mark them. None if there are none."""
        struck = self._editor.struck
        if not struck or not (is_struck := rows.numbers.is_in(list(struck)) & (True if among is None else among)).any():
            return None
        by_reason = defaultdict(list)
        for index in is_struck.arg_true():
            by_reason[struck[rows.number(index)]].append(index)
        for why, indexes in by_reason.items():
            self._leave_out(f"{Omission.STRUCK}:{why}".rstrip(":"), rows.take(pl.Series(indexes, dtype=pl.UInt32)))
        return is_struck

    def _store(self, typed: TypedRows, is_wanted: pl.Series | None, is_good: pl.Series | None) -> None:
        output, options, rows = self._output, self._context.options, typed.rows
        if output.watch:
            output.watch(self, typed if is_good is None else typed.take(is_good))
        if is_wanted is None:
            numbers = pl.int_range(output.numbered + 1, output.numbered + len(rows) + 1, eager=True)
        else:
            numbers = is_wanted.cast(pl.Int64).cum_sum() + output.numbered
        output.numbered = numbers[-1] if len(rows) else output.numbered
        # One that is not kept is still needed until its repeats have been sought.
        kept = (name for name, column in options.columns.items() if column.keep or column.unique)
        columns = [*(typed.columns[name].values.alias(name) for name in kept), numbers.alias("_row")]
        if is_good is not None and not is_good.all():
            columns, rows = [taken(column, is_good) for column in columns], rows.take(is_good)
        columns[-1:-1] = self._undeclared.columns(rows)
        rescued = self._undeclared.rescued(rows)
        if output.bad.count and options.bad_rows == "reject" and not output.spool.has_keys:
            output.unspooled += len(rows)
        else:
            columns.append((nulls(len(rows)) if rescued is None else rescued).alias("_rescued"))
            output.spool.add(pl.DataFrame(columns), rows, output.bad.offset)

    def _account_for_the_top(self) -> None:
        """Record what stands above the rows, and what the format itself left out."""
        grid, header, account = self.sheet.grid, self.sheet.header, self._output.account
        sheet = self._name
        height = 0 if grid.has_names else min(header.index + 1, len(grid.top))
        titles = [(row, line.replace("\t", " | ")) for row, line in self._picker.titles if row]
        headers = int(header.is_written and header.index < height)
        account.rows += height + len(grid.left_out)
        self._output.lines += height
        account.leave_out(Omission.TITLE, len(titles), titles, sheet)
        account.leave_out(Omission.HEADER, headers)
        account.leave_out(Omission.BLANK, height - len(titles) - headers)
        for reason, text in grid.left_out:
            account.leave_out(reason, 1, [(None, text)], sheet)
        account.facts |= grid.facts
        if not self.sheet.is_nil:
            columns = self._context.options.columns
            written = {
                header.cells[header.place(name)].casefold(): name for name in header.places if columns[name].aliases
            }
            account.aliases = sorted(
                {*account.aliases, *(cell for cell, name in written.items() if cell != name.casefold())}
            )
            for name in self._undeclared.dropped:
                account.leave_out_column("Not declared", name)
            for name in self._cross_tab.totals.values() if self._cross_tab else ():
                account.leave_out_column("A total", name)

    def _leave_out(self, reason: str, lines: Selection) -> None:
        def text(index: int) -> str:
            cells = lines.batch.cells.row(lines.number(index) - lines.batch.first_row)
            if self._context.options.is_fixed_width and len(cells) > len(self.sheet.header.cells):
                cells = cells[-1:] if reason in _OWN_LAYOUT or not self._unstored else cells[:-1]
            shown = cells if reason in _OWN_LAYOUT else without(cells, self._unstored)
            return " | ".join(filter(None, (cell and cell[:200].strip() for cell in shown)))

        shown = ((lines.number(index), text(index)) for index in range(len(lines) * (reason not in _NOT_SHOWN)))
        self._output.account.leave_out(reason, len(lines), shown, self._name)
