"""Keep running sums of the data rows, and hold totals rows, row counts and trailers against them."""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import counted, quoted
from landing_core.settings.columns import Span
from landing_core.tables.locate.rows import RowPicker
from landing_core.tables.selection import Selection
from landing_core.tables.values.base import ColumnReader

Number = int | float  # a decimal is a whole number of its smallest unit
Figures = Mapping[str, Number]  # what a row has in the number columns, by their places

_LEVELS = 500  # how many other totals rows a subtotal may reach over
_LONGEST_GROUP = 1000
_MOST_SKIPPED = 10_000
_FEW_ROWS = 4
_LONG_ODDS, _SHORT_ODDS = 50, 4  # to one, against a sum by chance: of a few rows, and of more that are mostly zero


def as_number(values: pl.Series) -> pl.Series:
    return values if values.dtype.is_float() else values.to_physical().cast(pl.Int128)


@dataclass(frozen=True)
class Tally:
    """Some data rows: how many, and each number column's sum."""

    rows: int
    sums: Figures
    cents: Figures  # for each column, the most that rounding may have changed of two rows together

    def plus(self, rows: int, sums: Mapping[str, Number | None]) -> "Tally":
        added = {name: total + (sums.get(name) or 0) for name, total in self.sums.items()}
        return Tally(self.rows + rows, added, self.cents)

    def minus(self, other: "Tally") -> "Tally":
        return self.plus(-other.rows, {name: -total for name, total in other.sums.items()})

    def summed(self, stated: Figures) -> list[str]:
        """List the columns whose stated figure is their sum, within the rounding of their rows."""
        allowance = rounding(self.rows)

        def is_sum(name: str, figure: Number) -> bool:
            total, cent = self.sums[name], self.cents[name]
            is_rounded = bool(cent) and all(_same(round(one / cent) * cent, one) for one in (figure, total))
            return _same(figure, total) or (is_rounded and round(abs(figure - total) / cent) <= allowance)

        return [name for name, figure in stated.items() if is_sum(name, figure)]

    def averaged(self, stated: Figures) -> list[str]:
        """List the columns whose stated figure is their mean."""
        steps = {name: 0.5 * max(self.cents[name], not isinstance(figure, float)) for name, figure in stated.items()}
        return [
            name for name in stated if self.rows > 1 and abs(stated[name] - self.sums[name] / self.rows) <= steps[name]
        ]

    def unexplained(self, stated: Figures) -> list[str]:
        """List the wrong figures. Beside one true sum, a row may show a mean for prices and a count for ids."""
        if len(summed := self.summed(stated)) in (0, len(stated)):
            return [] if summed else list(stated)
        fine = {*summed, *self.averaged(stated)}
        return [name for name in stated if name not in fine and not stated[name] == self.rows > 1]

    def wrong(self, stated: Figures) -> list[str]:
        """List the wrong figures of a row that is known for a total. Its mean may be weighted, as a price's is."""
        leeway = min(self.rows - 1, 2) / 4 if self.summed(stated) else 0
        offs = ((name, abs(stated[name] * self.rows - self.sums[name])) for name in self.unexplained(stated))
        return [name for name, off in offs if off >= leeway * abs(self.sums[name])]

    def shows_any(self, amounts: Iterable[str]) -> bool:
        """Tell whether one of those has the digits of a sum, however it is punctuated."""
        return not {digits(total) for total in self.sums.values() if total}.isdisjoint(map(digits, amounts))

    def is_outweighed_by(self, stated: Figures) -> bool:
        """Tell whether each figure is at least the sum of several rows, as a total is once some rows are lost."""
        return self.rows > 2 and bool(stated) and all(figure >= self.sums[name] > 0 for name, figure in stated.items())


def digits(number: Number | str) -> str:
    """Give the digits that count."""
    return "".join(filter(str.isdecimal, f"{number:.2f}" if isinstance(number, float) else str(number))).strip("0")


def rounding(rows: int) -> int:
    """Give the cents by which a total may differ from the sum of so many rows."""
    # Roundings mostly cancel out, so the allowance for many rows is too small to hide one of them.
    return min(rows // 2, 3 * math.isqrt(max(rows, 0)))


def _same(a: Number, b: Number) -> bool:
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) if isinstance(a, float) else a == b


def _cent(reader: ColumnReader) -> Number:
    if isinstance(reader.dtype, pl.Decimal) and reader.dtype.scale:
        return int(10 ** max(reader.dtype.scale - 2, 0))
    return 0.01 if reader.dtype.is_float() else int(reader.column.round)


@dataclass(frozen=True)
class _Claim:
    row: int
    above: Tally
    figures: Figures
    counts: Sequence[int] = ()  # one of these is the number of rows
    besides: Sequence[int] = (0,)  # the other lines that such a number may include


class Totals:
    """What a sheet's rows add up to, and what its other lines claim."""

    def __init__(self, readers: Sequence[ColumnReader]) -> None:
        self._readers = {str(reader.place): reader for reader in readers}
        cents = {name: _cent(reader) for name, reader in self._readers.items()}
        self.so_far = self._nothing = Tally(0, dict.fromkeys(self._readers, 0), cents)
        self._totals = [_Claim(0, self.so_far, {})]  # the start, then each totals row
        self._doubted: list[int] = []  # those of them that did not add up the rows just above
        self._has_grand_total = False  # as its first
        self._recent: dict[str, pl.Series] = {}  # the figures of the latest rows
        self._start = self._open = 0  # where among them the batch starts, and the rows since the last total
        self._counts: list[_Claim] = []
        self._trailers: list[_Claim] = []
        self._skipped: list[dict[str, pl.Series]] = []
        self._skipped_rows: list[int] = []

    @property
    def has_claims(self) -> bool:
        return bool(self._doubted or self._counts)

    def above_a_breakdown(self) -> int | None:
        """Give the row of a grand total if the rows under it repeat it, or have no total of their own."""
        if not self._has_grand_total or len(self._totals) > 3:
            return None
        total = self._totals[1]
        rest = self.so_far.minus(total.above)
        repeats_it = rest.summed({name: figure for name, figure in total.above.sums.items() if figure})
        return total.row if rest.rows and (len(self._totals) == 2 or repeats_it) else None

    def is_just_above(self, above: Tally) -> bool:
        """Tell whether no row of data has come since a totals row."""
        return 0 < self._totals[-1].above.rows == above.rows

    def spans(self, above: Tally) -> Iterator[Tally]:
        """Give what a totals row there might add up: the rows since another such row, or everything above."""
        spans = (above.minus(claim.above) for claim in (*self._totals[:-9:-1], self._totals[0]))
        return (span for span in spans if span.rows)

    def start_batch(self, numbers: Mapping[str, pl.Series]) -> None:
        """Keep the last rows since a total, and after them these."""
        earlier = {name: some.slice(self._open).tail(_LONGEST_GROUP) for name, some in self._recent.items()}
        self._recent = {name: pl.concat([earlier[name], some]) if earlier else some for name, some in numbers.items()}
        self._start, self._open = max(map(len, earlier.values()), default=0), 0

    def ends_in(self, stated: Figures, index: int) -> bool:
        """Tell whether figures add up some of the rows between the last total and that row of the batch."""
        start = max(self._open, self._start + index - _LONGEST_GROUP)
        runs = {
            name: self._recent[name][start : self._start + index].fill_null(0).reverse().cum_sum() for name in stated
        }
        return any(all(map(_same, sums, stated.values())) for sums in zip(*runs.values(), strict=True))

    def may_be_chance(self, summed: Sequence[str], index: int, above: Tally) -> bool:
        """Tell whether those columns' sums are so plain that a few rows may give them: 12.50, 25 and 37.50."""
        if not summed:
            return False
        multiples = set()  # an amount that follows from a count is no more evidence than the count
        for name in summed:
            cent, figures = self.so_far.cents[name], self._recent[name][: self._start + index + 1].drop_nulls()
            whole = [round(one / cent) if isinstance(one, float) else one for one in figures.tail(above.rows + 1)]
            multiples.add(abs(whole[-1]) // (math.gcd(*whole) or 1))
        return math.prod(multiples) < (_LONG_ODDS if above.rows <= _FEW_ROWS else _SHORT_ODDS)

    def claim(self, row: int, index: int, above: Tally, stated: Figures, adds_up: bool, is_grand: bool) -> None:
        """Note a totals row, which has that number in its sheet and that index in its batch."""
        self._has_grand_total |= is_grand and len(self._totals) == 1
        self._open = self._start + index + 1
        if stated and not adds_up:
            self._doubted.append(len(self._totals))
        self._totals.append(_Claim(row, above, stated))

    def claim_count(self, row: int, figures: Sequence[int]) -> None:
        """Note that one of the figures in that row is the number of rows."""
        self._counts.append(_Claim(row, self._nothing, {}, figures))

    def claim_trailers(
        self, lines: Selection, picker: RowPicker, before: Tally, rows: Selection, values: Mapping[str, pl.Series]
    ) -> None:
        """Read a batch's declared trailers. `rows` and `values` are its data, and `before` the earlier batches'."""
        trailer = picker.options.trailer
        assert trailer is not None
        counts = rows.indexes.search_sorted(lines.indexes) if len(rows) else pl.Series([0] * len(lines))
        stated, sums = {}, {}
        for name, reader in self._readers.items():
            if place := trailer.totals.get(reader.name):
                cells = lines.showing(picker.field(lines, place))
                stated[name] = as_number(reader.parse(reader.clean(cells.column(0)), cells).values)
                _check_all_read(stated[name], cells, place, f"the total of {reader.name}")
                running = as_number(values[name]).fill_null(0)
                sums[name] = pl.concat([running.clear(1).fill_null(0), running]).cum_sum()[counts]
        stated_counts = None
        if trailer.count:
            cells = lines.showing(picker.field(lines, trailer.count))
            stated_counts = cells.column(0).str.replace_all(r"[,\s]", "").cast(pl.UInt64, strict=False)
            _check_all_read(stated_counts, cells, trailer.count, "the number of rows")
        for nth, row in enumerate(lines.numbers):
            above = before.plus(counts[nth], {name: running[nth] for name, running in sums.items()})
            last = self._trailers[-1] if self._trailers else self._totals[0]
            # "all" may mean every line of the file, or of its group, or only those that are filled.
            filled = len(picker.titles) + picker.has_header + 1
            lines_besides = (row - above.rows, row - last.row - above.rows + last.above.rows, filled)
            besides = {"rows": (0,), "trailer": (1,), "all": lines_besides}[trailer.count_includes]
            figures = {name: column[nth] for name, column in stated.items()}
            self._trailers.append(
                _Claim(row, above, figures, [] if stated_counts is None else [stated_counts[nth]], besides)
            )

    def note_skipped(self, rows: Selection) -> None:
        """Remember the lines that the feed skips, which the partner's totals may well include."""
        if len(self._skipped_rows) < _MOST_SKIPPED:
            self._skipped_rows += rows.numbers.head(_MOST_SKIPPED).to_list()
            self._skipped.append({name: rows.column(int(name)).head(_MOST_SKIPPED) for name in self._readers})

    def verify(self, spoilt: Collection[str | None]) -> None:
        """Check every claim, once all rows are in. A column with a cell that could not be read has no sum."""
        sound = {name for name, reader in self._readers.items() if None not in spoilt and reader.name not in spoilt}
        problem = next(self._faults(sound, lambda _: self._nothing), None)
        if problem and (not self._skipped or any(self._faults(sound, self._skipped_above()))):
            raise problem

    def _skipped_above(self) -> Callable[[float], Tally]:
        columns = {}
        for name, reader in self._readers.items():
            cells = Selection.of(pl.concat(frame[name] for frame in self._skipped))
            with suppress(FileProblem):  # a skipped line may hold anything
                columns[name] = as_number(reader.parse(reader.clean(cells.column(0)), cells).values).to_list()
        figures = ({name: values[at] for name, values in columns.items()} for at in range(len(self._skipped_rows)))
        tallies = list(accumulate(figures, lambda tally, row: tally.plus(1, row), initial=self._nothing))
        return lambda row: tallies[bisect_left(self._skipped_rows, row)]

    def _faults(self, sound: Collection[str], skipped: Callable[[float], Tally]) -> Iterator[FileProblem]:
        def at(row: float, above: Tally) -> Tally:
            return above.plus((more := skipped(row)).rows, more.sums)

        whole = at(math.inf, self.so_far)
        for claim in self._counts:
            yield from self._miscounted(claim, [whole])
        for before, claim in zip([self._totals[0], *self._trailers], self._trailers, strict=False):
            # It closes its own group of records, or the whole file.
            above = at(claim.row, claim.above)
            spans = [above.minus(at(before.row, before.above)), above]
            yield from self._miscounted(claim, spans[::-1] if claim is self._trailers[-1] else spans)
            for name, figure in claim.figures.items():
                column, exact = self._readers[name].column, (_same(figure, span.sums[name]) for span in spans)
                is_right = any(span.summed({name: figure}) for span in spans) if column.round else any(exact)
                if name in sound and not is_right:
                    yield self._mismatch(claim.row, name, figure, spans[0])
        marks = [at(claim.row, claim.above) for claim in self._totals] if self._doubted else []
        for place in self._doubted:
            claim = self._totals[place]
            stated = {name: figure for name, figure in claim.figures.items() if name in sound}
            if all(span.wrong(stated) for span in _spans_around(marks, place, whole)):
                spans = list(_spans_around(marks, place, whole))
                span = min(spans, key=lambda span: (len(span.wrong(stated)), not span.rows))
                name = span.wrong(stated)[0]
                yield self._mismatch(claim.row, name, stated[name], span)

    def _miscounted(self, claim: _Claim, spans: Sequence[Tally]) -> Iterator[FileProblem]:
        found = [span.rows + besides for span in spans for besides in claim.besides]
        if claim.counts and set(found).isdisjoint(claim.counts):
            stated = min(claim.counts, key=lambda figure: abs(figure - found[0]))
            yield ask_sender(
                Reason.TRUNCATED if stated > found[0] else Reason.BAD_VALUES,
                f"The trailer in row {claim.row} gives a control count of {stated:,}, but the file has "
                f"{counted(found[0], 'row')}, so it may be incomplete.",
                code="wrong_count",
                engineer=""
                if self._trailers
                else "If it counts other lines too, declare the trailer with count_includes.",
                row=claim.row,
                stated=stated,
                found=found[0],
            )

    def _mismatch(self, row: int, name: str, stated: Number, span: Tally) -> FileProblem:
        reader = self._readers[name]
        places = reader.dtype.scale if isinstance(reader.dtype, pl.Decimal) else 0
        said, found = (f"{Decimal(str(figure)).scaleb(-places):,f}" for figure in (stated, span.sums[name]))
        return ask_sender(
            Reason.BAD_VALUES,
            f"Row {row}, {reader.name}: the total is {said}, but the sum of the {counted(span.rows, 'row')} is "
            f"{found}. Rows may be missing or changed.",
            "a file that adds up",
            code="wrong_total",
            engineer="" if self._trailers else 'If that row is data, set footers = "none".',
            row=row,
            column=reader.name,
            stated=said,
            found=found,
        )


def _check_all_read(values: pl.Series, cells: Selection, place: int | Span, what: str) -> None:
    for index in values.is_null().arg_true().head(1):
        row, text = cells.number(index), (cells.column(0)[index] or "").strip()
        where = f"characters {place.first}-{place.last}" if isinstance(place, Span) else f"cell {place}"
        fact = f"Row {row}, the trailer: {where} should be {what}, but is {quoted(text)}."
        raise ask_sender(Reason.BAD_VALUES, fact, "a corrected file", code="bad_trailer", row=row)


def _spans_around(marks: Sequence[Tally], place: int, whole: Tally) -> Iterator[Tally]:
    """Give what a totals row might add up, nearest first. It may also head its rows."""
    at = marks[place]
    yield from (at, whole.minus(at))
    for step in range(1, _LEVELS):
        if step <= place:
            yield at.minus(marks[place - step])
        if place + step < len(marks):
            yield marks[place + step].minus(at)
