"""What the readers of every type share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import polars as pl

from landing_core.formats.grid import Grid
from landing_core.settings.columns import Column
from landing_core.settings.reading import ReadOptions
from landing_core.settings.sql import dtype_of
from landing_core.tables.selection import Selection, taken
from landing_core.tables.table import Hints

# Spaces of every kind, marks of direction, and what old systems pad with: NUL, and Ctrl-Z at the end of a file.
PADDING = " \t\r\n\v\f\0\x1a\xa0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\u202a\u202c\u202d\ufeff"
_PAD = "[" + "".join(rf"\x{{{ord(mark):x}}}" for mark in PADDING) + "]"
PADDED = f"^{_PAD}|{_PAD}$"
SPREADSHEET_ERROR = (
    r"(?:#(?:N/A|REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!|UNCALCULATED!|#{4,}|Error|ERROR!"
    r"|NV|N/[BD]|¡?(?:BEZUG|WERT|ZAHL|VALEUR|NOMBRE|VALORE?|RIF|WAARDE|VERW|REF|DIV/0)!|¿?(?:NOM|NOME|NOMBRE|NAAM)\?)"
    r"|Err:5[0-9]{2})"
)

# What stands for an empty cell, in any letter case.
EMPTY_MARKERS = ("null", "(null)", "(blank)", "n/a", "n.a.", "na", "nan", "nat", "none", "\\n", "-", "--", "–", "—")


@dataclass(frozen=True)
class Context:
    """What a column's reader may know of the rest."""

    options: ReadOptions
    hints: Hints
    grid: Grid

    def for_own_values(self) -> "Context":
        """Read values that come from the settings, whatever the partner's conventions are."""
        return replace(self, options=_OWN_CONVENTIONS)


_OWN_CONVENTIONS = ReadOptions.model_construct(decimal_mark=".", date_order="ymd", negative_side="CR", empty_markers=())


@dataclass(frozen=True)
class Parsed:
    """A column's cells, and the values read from them."""

    cells: pl.Series  # without padding; null where empty
    values: pl.Series
    complaints: pl.Series | None = None  # for each bad cell, the end of a sentence that starts with its text

    def take(self, which: pl.Series) -> "Parsed":
        """Pick by a mask, or by indexes."""
        values = taken(self.values, which)
        complaints = None if self.complaints is None else taken(self.complaints, which)
        return Parsed(values if self.cells is self.values else taken(self.cells, which), values, complaints)

    def refusing(self, which: pl.Series, why: str) -> "Parsed":
        """Make some cells bad. One that is bad already keeps its complaint."""
        said = evaluate(which, pl.when(CELL).then(pl.lit(why)))
        values = evaluate(self.values, pl.when(pl.lit(said).is_null()).then(CELL))
        return Parsed(self.cells, values, said if self.complaints is None else self.complaints.fill_null(said))

    @classmethod
    def joined(cls, parts: Sequence["Parsed"]) -> "Parsed":
        complaints = None
        if any(part.complaints is not None for part in parts):
            complaints = pl.concat(nulls(len(p.values)) if p.complaints is None else p.complaints for p in parts)
        return cls(pl.concat(part.cells for part in parts), pl.concat(part.values for part in parts), complaints)


def nulls(count: int, dtype: pl.DataType | None = None) -> pl.Series:
    return _null(dtype or pl.String()).new_from_index(0, count)


@lru_cache(maxsize=256)
def _null(dtype: pl.DataType) -> pl.Series:
    return pl.Series([None], dtype=dtype)


class ColumnReader(ABC):
    """Reads one column, batch by batch. Where every cell is plain, one cast does it; otherwise `parse` does."""

    usual_markers: tuple[str, ...] = EMPTY_MARKERS  # unless the feed has its own

    def __init__(self, name: str, column: Column, place: int, context: Context) -> None:
        self.name, self.column, self.place, self.context = name, column, place, context
        self.dtype = dtype_of(column.type)
        self.whole_file: Callable[[], Iterator[Selection]] = lambda: iter(())  # all of the rows that it will be given

    @abstractmethod
    def plain(self) -> tuple[pl.Expr, pl.Expr]:
        """Give the values if the cells are all plain, and whether they are. Both are named after the place."""

    @abstractmethod
    def parse(self, cells: pl.Series, rows: Selection) -> Parsed:
        """Values for cleaned cells, and a complaint for each that has none."""

    def saw_plain(self, rows: Selection) -> None:  # noqa: B027
        """Learn what a plain batch proves, for the batches to come."""

    def read(self, rows: Selection) -> Parsed:
        return self.parse(self.clean(rows.column(self.place)), rows)

    def clean(self, cells: pl.Series) -> pl.Series:
        markers = self.context.options.empty_markers
        is_dirty, cleaned = _cleaning(self.usual_markers if markers is None else markers, any_case=markers is None)
        return evaluate(cells, cleaned) if evaluate(cells, is_dirty).item() else cells


CELL = pl.col("cell")


def evaluate(cells: pl.Series, expression: pl.Expr) -> pl.Series:
    """Work out an expression of CELL."""
    return cells.alias("cell").to_frame().select(expression).to_series().alias(cells.name)


def amended(cells: pl.Series, where: pl.Series, instead: Callable[[], pl.Series]) -> pl.Series:
    """Some cells replaced. The replacements are worked out only if one is needed, which is rare."""
    return instead().zip_with(where.fill_null(False), cells).alias(cells.name) if where.any() else cells


def trimmed(cells: pl.Expr) -> pl.Expr:
    stripped = cells.str.strip_chars(PADDING)
    return pl.when(stripped != "").then(stripped)


@lru_cache(maxsize=256)
def _cleaning(markers: tuple[str, ...], any_case: bool) -> tuple[pl.Expr, pl.Expr]:
    """Whether any cell needs cleaning, which is quick to learn; and the cleaned cells."""
    empty = f"^(?{'i' if any_case else ''}:{'|'.join(map(pl.escape_regex, markers))})?$"
    # ="00123" is how an export stops Excel from dropping the zeros.
    cell = CELL.str.strip_chars(PADDING).str.replace(r'^="([^"]*)"$', "$1")
    return CELL.str.contains(f"{PADDED}|^=|{empty}").any(), pl.when(~cell.str.contains(empty)).then(cell)


def plain_when(place: int, patterns: Sequence[str], convert: Callable[[pl.Expr], pl.Expr]) -> tuple[pl.Expr, pl.Expr]:
    """For cells that are plain if they all match one and the same pattern."""
    cells = pl.col(str(place))
    is_plain = pl.any_horizontal(cells.str.contains(f"^(?:{pattern})$").all() for pattern in patterns)
    return convert(cells), is_plain.alias(f"{place} is plain")


def complain(cells: pl.Series, values: pl.Series, why: Callable[[], pl.Expr]) -> Parsed:
    """Each cell that gave no value gets a complaint; `why` may speak of CELL."""
    if values.null_count() == cells.null_count():
        return Parsed(cells, values)
    is_bad = pl.lit(values).is_null() & CELL.is_not_null()
    error = pl.when(CELL.str.contains(f"^{SPREADSHEET_ERROR}$")).then(pl.lit("is a spreadsheet error, not a value"))
    return Parsed(cells, values, evaluate(cells, pl.when(is_bad).then(error.otherwise(why()))))
