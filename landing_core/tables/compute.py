"""Work out the columns that have no cell of their own: from titles and headings, by `fill`, `unpivot` and `sql`.

Each goes row by row, so a file still streams, and a fault still marks its cell.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import first_line, listed, quoted
from landing_core.settings.columns import FACTS, Column
from landing_core.settings.sql import Formula
from landing_core.tables.bad_rows import HEADS_A_GROUP, NOT_THE_SUM, problem
from landing_core.tables.locate import labels
from landing_core.tables.locate.header import Header, tidy
from landing_core.tables.locate.headings import labels_of, title_values
from landing_core.tables.locate.periods import among_periods, headings_of, longer_periods
from landing_core.tables.locate.rows import RowPicker
from landing_core.tables.selection import Selection, taken
from landing_core.tables.values import reader_for
from landing_core.tables.values.base import CELL, ColumnReader, Context, Parsed, evaluate, nulls, trimmed
from landing_core.tables.values.numbers import rounded

_MOST_FAILURES = 200  # in a batch, of an expression that raises
_MOST_NESTED = 7  # totals in a year of months: four quarters, two halves, and its own


@dataclass
class TypedRows:
    """A batch's rows of data, with the columns that are known so far."""

    rows: Selection
    columns: dict[str, Parsed]
    faults: pl.Series | None = None  # for each row, what is wrong with it as a whole

    def take(self, which: pl.Series) -> "TypedRows":
        """Pick by a mask, or by indexes."""
        columns = {name: parsed.take(which) for name, parsed in self.columns.items()}
        return TypedRows(self.rows.take(which), columns, None if self.faults is None else taken(self.faults, which))

    def add_faults(self, faults: pl.Series | None) -> None:
        if faults is not None:
            self.faults = faults if self.faults is None else self.faults.fill_null(faults)


class Carried:
    """Hands each row the nearest value above it, from batch to batch."""

    def __init__(self, first: Parsed) -> None:
        self._last = first

    def spread(self, values: Parsed, nth: pl.Series) -> Parsed:
        """`nth` gives, for each row, how many of this batch's values stand at or above it."""
        known = Parsed.joined([self._last, values])
        self._last = known.take(pl.Series([len(known.values) - 1]))
        return known.take(nth)

    def repeated(self, count: int) -> Parsed:
        complaints = self._last.complaints
        cells, values = (some.new_from_index(0, count) for some in (self._last.cells, self._last.values))
        return Parsed(cells, values, None if complaints is None else complaints.new_from_index(0, count))


class Inheritance:
    """Gives a sheet's rows the values of `from` and `fill`."""

    def __init__(self, picker: RowPicker, context: Context) -> None:
        self._picker, self._context = picker, context
        self.readers = {
            name: reader_for(name, column, 0, context)
            for name, column in context.options.columns.items()
            if column.source
        }
        self._once = {name: self._written_once(name, reader.column) for name, reader in self.readers.items()}
        for name, reader in self.readers.items():
            reader.whole_file = partial(self._all_of, name)
        self._carried: dict[str, Carried] = {}

    def _written_once(self, name: str, column: Column) -> Selection | None:
        """Find a value that stands above the table, or outside the file."""
        kind, label = column.source_kind, column.source_label
        if kind in FACTS:
            return Selection.of([self._context.grid.name if kind == "sheet" else getattr(self._context.hints, kind)], 0)
        if kind != "title":
            heading = self._picker.heading_above(label) if kind == "section" else None
            return heading and Selection.of([heading[1]], heading[0])
        found = title_values(label, labels_of(self._context.options, kind), self._picker.titles)
        if len(found) > 1:
            raise ask_sender(
                Reason.AMBIGUOUS,
                f"{quoted(label)} is ambiguous: it has several values above the table, "
                f"{listed(quoted(value or '') for value in list(found)[:5])}.",
                "a file for each",
                code="several_titles",
                engineer=f"Give the column {name} a longer label in from.",
                column=name,
            )
        if not found and not column.optional and name not in self._context.hints.optional_columns:
            raise ask_sender(
                Reason.MISSING_COLUMN,
                f"Nothing above the table is labelled {quoted(label)}.",
                "it with its title",
                code="no_title",
                engineer=f"Correct the label in the from of {name}, or set optional = true.",
                column=name,
            )
        value, row = next(iter(found.items()), (None, 0))
        return Selection.of([value], row)

    def _all_of(self, name: str) -> Iterator[Selection]:
        if once := self._once[name]:
            yield once
        if self.readers[name].column.source_kind in ("section", "record"):
            yield from (self._picker.pick(batch).headings[name] for batch in self._picker.batches())

    def _first(self, name: str) -> Parsed:
        reader, once = self.readers[name], self._once[name]
        if once is None:
            what = "heading" if reader.column.source_kind == "section" else f"{reader.column.source_label} record"
            lack = None if reader.column.optional else pl.Series([f"is empty, since no {what} stands above the row"])
            return Parsed(nulls(1), nulls(1, reader.dtype), lack)
        parsed = reader.read(once)
        if parsed.complaints is not None and reader.column.source_kind != "section":
            row = once.number(0)
            where = f"Row {row}" if row else f"The {reader.column.source_kind}"
            fault = problem(row, name, parsed.cells[0], parsed.complaints[0], [], where)
            raise ask_sender(Reason.BAD_VALUES, f"{fault.message}.", "a corrected file", code="bad_title", column=name)
        return parsed

    def add_to(self, typed: TypedRows, headings: Mapping[str, Selection], written: Sequence[ColumnReader]) -> None:
        rows = typed.rows
        for name, reader in self.readers.items():
            if name not in self._carried:
                self._carried[name] = Carried(self._first(name))
            if lines := headings.get(name):
                nth = lines.indexes.search_sorted(rows.indexes)
                typed.columns[name] = self._carried[name].spread(reader.read(lines), nth)
            else:
                typed.columns[name] = self._carried[name].repeated(len(rows))
        for reader in written:
            if reader.column.fill:
                typed.columns[reader.name] = self._filled(reader, typed)

    def _filled(self, reader: ColumnReader, typed: TypedRows) -> Parsed:
        parsed, raw = typed.columns[reader.name], typed.rows.column(reader.place)
        # "N/A" is empty, but it is no "as above".
        has_own = (raw if raw.null_count() == parsed.cells.null_count() else evaluate(raw, trimmed(CELL))).is_not_null()
        if typed.faults is not None:  # the cells of a faulty row mean nothing, but a total names its group
            is_faulty = ~CELL.str.ends_with(HEADS_A_GROUP)
            said = evaluate(typed.faults, pl.when(is_faulty).then(pl.lit("comes from a bad row above")))
            parsed = replace(
                parsed, complaints=said if parsed.complaints is None else said.fill_null(parsed.complaints)
            )
        carried = self._carried.setdefault(reader.name, Carried(Parsed(nulls(1), nulls(1, reader.dtype))))
        return carried.spread(parsed.take(has_own), has_own.cum_sum())


class CrossTab:
    """Makes a row of each cell under an undeclared header."""

    def __init__(self, header: Header, context: Context, whole_file: Callable[[], Iterator[Selection]]) -> None:
        assert context.options.unpivot is not None
        self._name, self._value = context.options.unpivot.names, context.options.unpivot.values
        names, values = (context.options.columns[name] for name in (self._name, self._value))
        self._headings = headings = headings_of(
            {place: header.cells[place] for place in header.others() if header.cells[place]},
            tidy(context.grid.top[header.index - 1]) if header.index > 0 else [],
        )
        has_totals = values.is_number and context.options.footers == "detect"
        longer = longer_periods([one.group for one in headings.values()])
        self.totals = {
            place: one.name
            for place, one in headings.items()
            if has_totals and (one.group in longer or any(map(_is_total, one)))
        }
        self._headers = {
            place: one.name
            for place, one in headings.items()
            if place not in self.totals and not re.search(labels.IS_AVERAGE, one.group)
        }
        takes_any_name = names.kind == "text" and not (names.allowed or names.pattern or names.map)
        self._check_headers(header, may_have_strays=takes_any_name and has_totals)
        self.readers = [reader_for(self._value, values, place, context) for place in (*self._headers, *self.totals)]
        for reader in self.readers:
            reader.whole_file = whole_file
        self._row = context.grid.first_row + header.index
        self._written = Selection(
            Selection.of([""], self._row).batch, pl.Series([0] * len(self._headers), dtype=pl.UInt32)
        )
        self._written = self._written.showing(pl.Series(list(self._headers.values())))
        self.name_reader = reader_for(self._name, names, 0, context)
        self.name_reader.whole_file = lambda: iter([self._written])
        self._names: Parsed | None = None

    def _check_headers(self, header: Header, may_have_strays: bool) -> None:
        """Stop the file unless there are columns to unpivot, each with a name of its own and of one kind."""
        if not self._headers:
            fact = f"The header has no columns for {self._name} beside {listed(map(quoted, header.places))}."
            raise ask_sender(Reason.MISSING_COLUMN, fact, "it with every column", code="nothing_to_unpivot")
        for text in (text for text, count in Counter(self._headers.values()).items() if count > 1):
            raise ask_sender(
                Reason.UNREADABLE,
                f"Several columns are headed {quoted(text)}, so it is not clear which {self._name} each is for.",
                "it with a heading of its own for each column",
                code="repeated_column",
                engineer="Declare each column with at, in place of unpivot.",
            )
        groups = dict.fromkeys(self._headings[place].group for place in self._headers)
        for text in among_periods(groups) if may_have_strays else ():
            raise FileProblem(
                Reason.AMBIGUOUS,
                f"The column {quoted(text)} stands among periods, but does not name one.",
                code="not_a_period",
                params={"header": text},
                clerk="Ask your engineer to look at it.",
                engineer=f'Declare it as a column. If it is one more {self._name}, give {self._name} pattern = ".*".',
            )

    @property
    def width(self) -> int:
        return len(self._headers)

    def unpivot(self, typed: TypedRows) -> TypedRows:
        """`typed` has a column for each of the readers, named by `key_of`."""
        columns = {reader.place: typed.columns.pop(key_of(reader)) for reader in self.readers}
        for place in self.totals:
            typed.add_faults(self._wrong_totals(place, columns))
        height, width = len(typed.rows), self.width
        position = pl.int_range(height * width, dtype=pl.UInt32, eager=True)
        row, column = position // width, position % width
        long = typed.take(row)
        long.columns[self._name] = self._read_names().take(column)
        values = [
            parsed
            if parsed.complaints is None
            else replace(parsed, complaints=parsed.complaints + f" (under {quoted(text)})")
            for place, text in self._headers.items()
            for parsed in [columns[place]]
        ]
        long.columns[self._value] = Parsed.joined(values).take(column * height + row)
        return long

    def _read_names(self) -> Parsed:
        self._names = names = self._names or self.name_reader.read(self._written)
        if names.complaints is not None:
            index = names.complaints.is_not_null().arg_true()[0]
            raise ask_sender(
                Reason.BAD_VALUES,
                f"Row {self._row}, {self._name}: the header {quoted(names.cells[index])} {names.complaints[index]}.",
                "it with the agreed headings",
                code="bad_unpivot_header",
                engineer="If that column is not one to unpivot, declare it, with keep = false if it is not wanted.",
            )
        return names

    def _wrong_totals(self, place: int, columns: Mapping[int, Parsed]) -> pl.Series | None:
        """A total adds up all of the columns, or those up to another total: a year reaches over its quarters."""
        first, last = -1, max(columns) + 1
        lefts = [first, *[other for other in self.totals if other < place][-_MOST_NESTED:]]
        rights = [*(other for other in self.totals if other > place), last][:_MOST_NESTED]
        frame = pl.DataFrame([parsed.values.cast(pl.Float64).alias(str(at)) for at, parsed in columns.items()])
        cent = 0 if columns[place].values.dtype.is_integer() else 0.005
        stated, is_right = pl.col(str(place)), []
        alike = [at for at in self._headers if self._headings[at].measure == self._headings[place].measure]
        for start, end in ((first, last), *((left, place) for left in lefts), *((place, right) for right in rights)):
            if own := [str(at) for at in alike or self._headers if start < at < end]:
                is_right.append(
                    (pl.sum_horizontal(own) - stated).abs() <= cent * len(own) + 1e-6 + stated.abs() * 1e-14
                )
        # A cell that is bad already needs no second complaint.
        is_read = [pl.lit(parsed.complaints).is_null() for parsed in columns.values() if parsed.complaints is not None]
        said = pl.format(
            f"{NOT_THE_SUM}: {{}} is not the sum of its cells",
            f"its {quoted(self.totals[place])}, " + pl.lit(columns[place].cells) + ",",
        )
        faults = frame.select(pl.when(pl.all_horizontal(~pl.any_horizontal(is_right), *is_read)).then(said)).to_series()
        return None if faults.null_count() == len(faults) else faults


def key_of(reader: ColumnReader) -> str:
    """Name a reader's column among a batch's. Those to unpivot share a declared column."""
    unpivot = reader.context.options.unpivot
    return f"\0{reader.place}" if unpivot and reader.name == unpivot.values else reader.name


def _is_total(header: str) -> bool:
    patterns = labels.IS_TOTAL, labels.TOTAL_OF, labels.IS_ALL, labels.TO_DATE
    return any(re.search(one, header) for one in patterns) and not re.search(labels.IS_COMPANY, header)


class Formulas:
    """Works out `sql` and `where`."""

    def __init__(self, context: Context) -> None:
        options, own = context.options, context.for_own_values()
        # A date that is pieced together from cells is in the partner's order, which is settled as any column's is.
        own = replace(own, options=own.options.model_copy(update={"date_order": options.date_order}))
        self._formulas, self._condition = options.formulas(), options.condition()
        self._readers = {name: reader_for(name, options.columns[name], 0, own) for name in self._formulas}
        self.tested = set(self._condition.inputs if self._condition else ())  # the columns that `where` rests on
        for name in reversed(self._formulas):
            self.tested |= {*self._formulas[name].inputs} if name in self.tested else set()

    def add_to(self, typed: TypedRows) -> None:
        for name, formula in self._formulas.items():
            result, failures = _worked_out(formula, typed, name)
            parsed = _read_as(self._readers[name], result, typed.rows)
            if failures is not None:
                said = failures if parsed.complaints is None else failures.fill_null(parsed.complaints)
                parsed = replace(parsed, complaints=said)
            typed.columns[name] = parsed

    def condition(self, typed: TypedRows) -> pl.Series | None:
        """Tell for each row whether it meets `where`: null if that is unknown."""
        if self._condition is None:
            return None
        result, failures = _worked_out(self._condition, typed, "where")
        typed.add_faults(failures)
        return result


def _worked_out(formula: Formula, typed: TypedRows, name: str) -> tuple[pl.Series, pl.Series | None]:
    """Give an expression's results, and a complaint for each row on which it raises, as a division by zero does."""
    inputs = {column: typed.columns[column].values for column in formula.inputs}
    failures: dict[int, str] = {}

    def between(start: int, count: int) -> list[pl.Series]:
        try:
            return [formula.of({column: values.slice(start, count) for column, values in inputs.items()}, count)]
        except pl.exceptions.PolarsError as error:
            if count > 1:  # halve it, until the rows at fault stand alone
                return between(start, count // 2) + between(start + count // 2, count - count // 2)
            cause = re.sub(r" in column .*| Decimal$", "", first_line(error))[:100]
        failures[start] = f"cannot be worked out: {cause}"
        if len(failures) > _MOST_FAILURES:
            raise FileProblem(
                Reason.AMBIGUOUS,
                f"Row {typed.rows.number(min(failures))}, {name}: it {failures[min(failures)]}, and so for many rows.",
                code="sql",
                params={"column": name},
                clerk="Ask your engineer to look at it.",
                engineer="Guard the expression, as with nullif(x, 0) or try_cast(x as integer).",
            )
        return [formula.of({column: values.clear(1) for column, values in inputs.items()}, 1).clear(1)]

    result = pl.concat(between(0, len(typed.rows)))
    return result, nulls(len(result)).scatter(list(failures), list(failures.values())) if failures else None


def _read_as(reader: ColumnReader, result: pl.Series, rows: Selection) -> Parsed:
    """Read results as their column's type, as cells would be. Most need only a cast."""
    column = reader.column
    if column.map is None and result.dtype == reader.dtype and not result.dtype.is_float() and column.kind != "text":
        return Parsed(result, result)
    if column.map is None and column.is_number and (result.dtype.is_decimal() or result.dtype.is_integer()):
        values = (
            evaluate(result, rounded(CELL, reader.dtype)) if column.round else result.cast(reader.dtype, strict=False)
        )
        is_exact = column.round or column.kind == "float" or values.cast(result.dtype, strict=False).equals(result)
        if is_exact and values.null_count() == result.null_count():
            return Parsed(result, values)
    if result.dtype == pl.Datetime:
        result = result.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + "Z" * bool(result.dtype.time_zone))  # type: ignore[attr-defined]
    elif result.dtype == pl.Boolean and column.is_number:
        result = result.cast(pl.Int8)
    cells = rows.showing(result.cast(pl.String))
    reader.whole_file = lambda: iter([cells])
    return reader.read(cells)
