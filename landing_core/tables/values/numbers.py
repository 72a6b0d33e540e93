"""Numbers as people write them: 1.204,50 €, (12.50), 12.50-, 3.0 for 3. Nothing is rounded but float noise."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

import polars as pl

from landing_core.base.currencies import CURRENCY, SHORT_NAMES
from landing_core.base.wording import counted
from landing_core.settings.columns import Column
from landing_core.tables.selection import Selection
from landing_core.tables.values.base import CELL, Context, Parsed, amended, complain, evaluate, plain_when
from landing_core.tables.values.conventions import Evidence, TwoWayReader

_OTHER = {".": ",", ",": "."}
_SAME_CURRENCY = (["£", "GBP"], ["€", "EUR"], ["$", "US$", "USD"])
# Marks of direction, and the digits and separators of other scripts.
_RESPELT = {
    **dict.fromkeys("\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069", ""),
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966, 0xFF10) for digit in range(10)},
    **dict(zip("٫٬．，－", ".,.,-", strict=True)),
}
_TO_RESPELL = f"[{''.join(_RESPELT)}]"
_EXPONENT = r"[eE][+-]?[0-9]{1,3}"
_LEDGER_SIDE = r"(?i:CR|DR)"
_PERCENTAGE = r"[0-9]\s*%"
_FRACTION = r"^[-−+(]?(?:1(?:[.,][0-9]*)?|0?[.,]0*[1-9][0-9]*)[-)]?$"  # under 2, and not 0
# R is not among the currencies, since outside a column of amounts R1 is a reference.
_RAND = r"^([-−(]?)R(\s?-?(?:[1-9][0-9.,\s]*|0(?:[.,][0-9]+)?)[-)]?)$"


@cache
def grammar(mark: str) -> str:
    """A whole cell that is a number, with that decimal mark."""
    gap = rf"[{_OTHER[mark]}\s'’]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+|[1-9][0-9]?(?:{gap}[0-9]{{2}})+{gap}[0-9]{{3}}"
    number = rf"(?:(?:{whole})(?:[{mark}](?:[0-9]*|[-–]{{1,2}}))?|[{mark}][0-9]+)"
    amount = rf"(?:{CURRENCY}\s*{number}|{number}(?:\s*{CURRENCY})?)"
    forms = (
        rf"'?(?:[-−–+]\s?)?{amount}",  # an export may put a ' before a minus, lest it be taken for a formula
        rf"{amount}\s?(?:[-−+]|{_LEDGER_SIDE})",
        rf"\(\s*{amount}\s*\)",
        rf"{CURRENCY}\s*(?:[-−+]\s?{number}|\({number}\))",
        rf"(?:{number}-|\({number}\))\s*{CURRENCY}",
        rf"{CURRENCY}\s*-|-\s*{CURRENCY}",  # zero, in Excel's accounting format
        rf"[-+]?[0-9]+(?:[{mark}][0-9]+)?{_EXPONENT}",
    )
    return f"^(?:{'|'.join(forms)})$"


class NumberReader(TwoWayReader):
    setting = "decimal_mark"
    usual_way = "."

    def __init__(self, name: str, column: Column, place: int, context: Context) -> None:
        super().__init__(name, column, place, context)
        self._currency: str | None = None
        self._has_percent: bool | None = None  # anywhere in the column
        self._places = self.column.size[1] if column.kind == "decimal" else 0 if column.kind == "integer" else 20

    def plain(self) -> tuple[pl.Expr, pl.Expr]:
        mark = self.way or self.context.options.decimal_mark
        return _plain(self.place, self.dtype, mark, self.column.unit, self.column.round)

    def clean(self, cells: pl.Series) -> pl.Series:
        cells = super().clean(cells)
        if cells.str.contains(_TO_RESPELL).any():
            cells = cells.str.replace_many(_RESPELT).str.strip_chars()
        if self.column.kind != "integer" and cells.str.contains(_RAND).any():
            cells = cells.str.replace(_RAND, "${1}ZAR$2")
        return cells

    def _without_unit(self, cells: pl.Series) -> pl.Series:
        if unit := self.column.unit:
            cells = cells.str.replace(rf"(?i)([0-9.,)-])\s*{pl.escape_regex(unit)}(\)?)$", "${1}${2}")
        return cells

    def saw_plain(self, rows: Selection) -> None:
        if self.way is None and not rows.batch.is_last and (self.column.kind != "integer" or self.column.round):
            cells = rows.column(self.place)
            if len(marked := cells.filter(cells.str.contains("[0-9][.,]"))):  # all with one mark, and none in doubt
                self.way = self.context.options.decimal_mark or ("," if re.search("[0-9],", marked[0]) else ".")
                self.proved = self.way

    def parse(self, cells: pl.Series, rows: Selection) -> Parsed:
        parsed = self._parse(self._without_unit(cells), rows)
        if self.column.unit == "%" and (is_bare := cells.str.contains(_FRACTION)).any() and self._shows_percent(cells):
            parsed = parsed.refusing(is_bare, "has no % where others have, so it may be a fraction or a percentage")
        if (is_padded := self._against_pinned_mark(parsed.cells, rows)) is not None:
            why = "has three digits after its mark, beside numbers with none, so it may be in thousands"
            parsed = parsed.refusing(is_padded, why)
        return parsed

    def _shows_percent(self, cells: pl.Series) -> bool:
        if self._has_percent is None:
            columns = (rows.column(self.place) for rows in self.whole_file())
            self._has_percent = any(one.str.contains(_PERCENTAGE).any() for one in columns)
        return self._has_percent or cells.str.contains(_PERCENTAGE).any()

    def _against_pinned_mark(self, cells: pl.Series, rows: Selection) -> pl.Series | None:
        """Mark 1,200 beside 750: whoever pads 1,2 to more places than the column has would write 750,000."""
        options = self.context.options
        if not options.decimal_mark or self._places >= 3 or self.name not in options.columns:
            return None
        is_padded = cells.str.contains(f"[0-9][{options.decimal_mark}][0-9]{{2}}0(?:$|[^0-9])")
        if not is_padded.any() or not cells.str.contains("^[^0-9]*[1-9][0-9]{0,2}[^0-9]*$").any():
            return None
        evidence = self.weigh(cells, rows)
        return is_padded if evidence.doubts and not evidence.votes[options.decimal_mark] else None

    def _parse(self, cells: pl.Series, rows: Selection) -> Parsed:
        mark = self.way_for(cells, rows)
        digits = _digits(cells, mark)
        if mark == "," and rows.stored_as_number:
            digits = _digits(cells, ".").zip_with(rows.stored_as_number(self.place), digits)
        digits = self._signed_by_side(cells, digits, rows)
        is_foreign = self._in_other_currency(cells, digits)
        own = amended(digits, is_foreign, lambda: digits.clear(len(digits)))
        values = evaluate(own, rounded(CELL, self.dtype)) if self.column.round else _exactly(own, self.dtype)

        def why() -> pl.Expr:
            is_other_way = digits.is_null() & cells.str.contains(grammar(_OTHER[mark]))
            self.check_consistent(cells, is_other_way, rows)
            marks = {".": "a decimal point", ",": "a decimal comma"}
            return (
                pl.when(pl.lit(is_other_way))
                .then(pl.lit(f"has {marks[_OTHER[mark]]}, but the column is read with {marks[mark]}"))
                .when(pl.lit(digits).is_null())
                .then(pl.lit("is not a whole number" if self.column.kind == "integer" else "is not a number"))
                .when(pl.lit(is_foreign))
                .then(pl.lit(f"is in another currency than the column's first amounts ({self._currency})"))
                .otherwise(pl.lit(evaluate(digits, self._why_inexact())))
            )

        return complain(cells, values, why)

    def weigh(self, cells: pl.Series, rows: Selection) -> Evidence:
        cells = self._without_unit(cells)
        evidence = _weigh(cells)
        # Finding out which cells are stored as numbers means reading a workbook again, so do it only if it matters.
        if rows.stored_as_number and ((not evidence.verdict and evidence.doubts) or cells.str.contains(",").any()):
            return _weigh(cells.filter(~rows.stored_as_number(self.place)))
        return evidence

    def from_outside(self, doubts: Sequence[str]) -> str | None:
        # Those who write decimal commas seldom part their cells with commas, and the type must speak against it too.
        if self.context.grid.delimiter != "," or not all("," in doubt for doubt in doubts):
            return None
        too_fine = (
            self._places < 3 and not self.column.round and any(re.search(",[0-9]{2}[1-9]", one) for one in doubts)
        )
        return "." if self.column.kind == "integer" or too_fine else None

    def question(self, cell: str) -> tuple[str, str]:
        mark = "." if "." in cell else ","
        return (
            f'Its "{mark}" may be a decimal mark or a thousands separator.',
            f'Set decimal_mark = "{mark}" for the first, or decimal_mark = "{_OTHER[mark]}" if it means '
            f"{re.sub('[^0-9]', '', cell)}.",
        )

    def _signed_by_side(self, cells: pl.Series, digits: pl.Series, rows: Selection) -> pl.Series:
        """A credit is a plus on a bank statement and a minus in a ledger, so the feed must say."""
        has_side = cells.str.contains(f"{_LEDGER_SIDE}$") & digits.is_not_null()
        if not has_side.any():
            return digits
        if (side := self.context.options.negative_side) is None:
            index = has_side.arg_true()[0]
            raise self.ambiguous(
                "negative_side",
                rows.number(index),
                cells[index],
                "has an ambiguous sign: either credits or debits may be the negative ones.",
                "negative_side",
                engineer='Set negative_side = "CR" if credits are negative, or "DR" if debits are.',
            )
        return ("-" + digits).zip_with(has_side & cells.str.contains(f"(?i){side}$"), digits)

    def _in_other_currency(self, cells: pl.Series, digits: pl.Series) -> pl.Series:
        is_money = cells.str.contains(CURRENCY) & digits.is_not_null()
        if not is_money.any():
            return is_money
        self._currency = self._currency or cells.filter(is_money).head(1).str.extract(CURRENCY, 0).item()
        signs = next((signs for signs in _SAME_CURRENCY if self._currency in signs), [self._currency])
        return is_money & ~cells.str.contains(f"(?:^|[^A-Z])(?:{'|'.join(map(pl.escape_regex, signs))})")

    def _why_inexact(self) -> pl.Expr:
        size = CELL.cast(pl.Float64, strict=False).abs()
        digits, places = self.column.size if self.column.kind == "decimal" else (18, 0)
        inexact = f"has more than {counted(places, 'decimal place')}, and is not rounded without being asked"
        return (
            pl.when(CELL.str.contains("[eE]") & size.is_between(1e11, 1e40))
            .then(pl.lit("is a long number that a spreadsheet has cut short"))
            .when((size >= 10.0 ** (digits - places)) | self.column.round)
            .then(pl.lit(f"is too large for {self.column.type}"))
            .otherwise(pl.lit(inexact if places else "is not a whole number"))
        )


def _weigh(cells: pl.Series) -> Evidence:
    marked = cells.filter(cells.str.contains(r"(?:^|\P{L})[.,]"))
    point, comma = (marked.str.contains(grammar(mark)) for mark in ".,")
    votes = Counter({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})
    return Evidence(votes, marked.filter(point & comma).head(100).to_list())


@lru_cache(maxsize=2048)
def _plain(
    place: int, dtype: pl.DataType, mark: str | None, unit: str | None, is_rounded: bool
) -> tuple[pl.Expr, pl.Expr]:
    digits, places = 18, 20 if dtype == pl.Float64 else 0
    if isinstance(dtype, pl.Decimal):
        digits, places = (dtype.precision or 38) - dtype.scale, dtype.scale
    places = 20 if is_rounded else places
    whole = f"-?[0-9]{{1,{digits}}}" if digits else "-?0"
    # Until the mark is known either will do, throughout; but exactly three places may be thousands.
    fraction = f"[0-9]{{1,{places if mark else min(places, 2)}}}" + (f"|[0-9]{{4,{places}}}" if places > 3 else "")
    numbers = [f"{whole}(?:[{each}](?:{fraction}))?" for each in mark or ".,"] if places else [whole]

    def convert(cells: pl.Expr) -> pl.Expr:
        if unit:
            cells = cells.str.strip_suffix(unit).str.strip_suffix(" ")
        if places and mark != ".":
            cells = cells.str.replace(",", ".", literal=True)
        return rounded(cells, dtype) if is_rounded else cells.cast(dtype, strict=False)

    ending = f"(?: ?{pl.escape_regex(unit)})?" if unit else ""
    values, is_plain = plain_when(place, [number + ending for number in numbers], convert)
    return values, is_plain & ~pl.col(str(place)).str.contains(_FRACTION).any() if unit == "%" else is_plain


def rounded(numbers: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Round half away from zero, once float noise is gone: 2.3449999999999998 stands for 2.345."""
    digits, places = (dtype.precision or 38, dtype.scale) if isinstance(dtype, pl.Decimal) else (19, 0)
    finer = pl.Decimal(38, min(places + max(min(38 - digits, 10), 1), 38))
    return numbers.cast(finer, strict=False).round(places, mode="half_away_from_zero").cast(dtype, strict=False)


def _digits(cells: pl.Series, mark: str) -> pl.Series:
    """Each number as a program would write it, or null."""
    digits = cells.str.replace_all(f"{SHORT_NAMES}|[^0-9{mark}]", "")
    digits = amended(digits, cells.str.contains(f"(?:^|[^{mark}–-])[-−–(]"), lambda: "-" + digits)  # not for "5,-"
    digits = amended(digits, digits == "-", lambda: digits.str.replace("-", "0", literal=True))
    digits = amended(digits, cells.str.contains(f"[0-9]{_EXPONENT}$"), lambda: cells)
    digits = amended(digits, ~cells.str.contains(grammar(mark)), lambda: digits.clear(len(digits)))
    return digits if mark == "." else digits.str.replace(",", ".", literal=True)


def _exactly(digits: pl.Series, dtype: pl.DataType) -> pl.Series:
    """The value of each such number, or null if the type cannot hold it."""
    if dtype == pl.Float64:
        return evaluate(digits.cast(dtype, strict=False), pl.when(CELL.is_finite()).then(CELL))
    decimal = dtype if isinstance(dtype, pl.Decimal) else pl.Decimal(38, 0)
    values = digits.cast(decimal, strict=False).cast(dtype, strict=False)
    fits = digits.str.contains(rf"^-?[0-9]*(?:\.[0-9]{{0,{decimal.scale}}}0*)?$")
    if fits.all():
        return values
    return evaluate(values, pl.when(fits | evaluate(digits, _is_float_noise(decimal.scale))).then(CELL))


@cache
def _is_float_noise(places: int) -> pl.Expr:
    """114.99999999999999 is what a float makes of 115; 114.999 is not."""
    near = CELL.cast(pl.Float64, strict=False)
    size = near.abs()
    is_close = (near - near.round(places)).abs() <= pl.max_horizontal(size * 1e-15, min(1e-9, 0.1 ** (places + 5)))
    is_long = CELL.str.contains(r"\.[0-9]{9}") & (size < 10.0 ** (14 - places))
    return is_close & (is_long | (CELL.str.contains("[eE]") & (size < 1e11)))
