"""Pick out, in Polars, the few rows of a batch that might not be data, and describe each against the others."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from operator import and_, or_

import polars as pl

from landing_core.formats.grid import Row
from landing_core.tables.locate import labels
from landing_core.tables.locate.totals import Figures, Tally
from landing_core.tables.selection import Selection, is_true
from landing_core.tables.values.base import ColumnReader, Parsed, trimmed

_HEAD = 8
_FOOT = 40  # the last rows, where a total may bear any label
_LONGEST_LABEL = 500
_GROUP = 200  # how far above a subtotal its group's name is sought
_ENDING = re.compile(f"{labels.TRAILER_TAG}|{labels.ROW_COUNT}|{labels.INVOICE_FOOT}")


@dataclass
class Suspect:
    """A row that may not be data. Its "words" are the cells of the columns that are not numbers."""

    screened: "Screened"
    index: int
    number: int
    cells: Row
    figures: Figures
    is_last: bool  # of the sheet's filled rows
    is_at_end: bool  # no plain data follows
    is_set_apart: bool  # the row above is not known for data either
    is_ragged: bool  # it has fewer cells than the header
    label: str | None  # a cell that reads like the label of a total
    word_count: int  # the label aside
    is_thin: bool  # it lacks a word that the other rows tend to have
    is_in_group: bool  # it has a label, and its other words begin as those above do: "North, Total"
    is_sparse: bool  # about half of its cells are empty, or more
    is_stunted: bool  # it is sparse among mostly full rows, lacks a word that they all have, and has no reference
    is_untyped: bool  # it has no number, date or boolean, as other rows do
    has_reference: bool  # it starts with an id or a date, as the whole rows do
    lacks_reference: bool  # they do, and it does not
    is_note: bool  # it starts as a footer does, and no fuller row starts so
    is_odd: bool  # it starts with a sentence, and no typed row does
    is_caption: bool  # it starts as "Customer:" does, and no typed row does
    starts_as_a_title: bool
    filled: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.filled = [cell[:_LONGEST_LABEL] for cell in self.cells if cell]
        self.label = self.label and self.label[:_LONGEST_LABEL]

    @property
    def gaps(self) -> tuple[bool, ...]:
        return tuple(not cell for cell in self.cells)

    @property
    def is_bare(self) -> bool:
        return self.is_thin and not self.word_count

    @property
    def is_stranger(self) -> bool:
        """It has words where the others have their references, and lacks something else too."""
        return self.lacks_reference and (self.is_thin or self.is_untyped) and not (self.is_bare and not self.label)

    @property
    def has_own_id(self) -> bool:
        """Its reference is no date, and no group's key from the row above."""
        place = self.screened.id_place
        return self.has_reference and place is not None and self.cells[place] != self.before()[place]

    def before(self) -> Row:
        return self.screened.cells.row(self.index - 1) if self.index else [None] * len(self.cells)

    def is_familiar(self, place: int) -> bool:
        """Tell whether a row that is surely data has the same in that column."""
        return self.cells[place] is not None and self.cells[place] in self.screened.known(place)

    def is_above(self, text: str) -> bool:
        """Tell whether a cell just above is that text."""
        start = max(self.index - _GROUP, 0)
        columns = (self.screened.cells.to_series(place) for place in range(min(len(self.cells), 20)))
        return any((column.slice(start, self.index - start) == text).any() for column in columns)


class Screened:
    """One batch, screened."""

    def __init__(
        self, rows: Selection, cells: pl.DataFrame, traits: dict[str, pl.Series], id_place: int | None
    ) -> None:
        self.cells, self.id_place, self._rows, self._traits = cells, id_place, rows, traits
        self.is_blank, self.is_suspect = traits.pop("is_blank"), traits.pop("is_suspect")
        self.has_reference = traits["has_reference"]
        self._end, self._last = len(rows), -1
        if rows.batch.is_last:
            self._last = max((~self.is_blank).arg_true().tail(1), default=-1)
            self._end = max((~self.is_blank & ~self.is_suspect).arg_true().tail(1), default=-1)
            if self._end == self._last >= 0:  # it may be a trailer or a total, however full it is
                self._end, self.is_suspect = self._end - 1, self.is_suspect.scatter(self._last, True)
        self._known: dict[int, set[str]] = {}

    @property
    def has_label(self) -> pl.Series:
        """Mark the rows that are labelled as totals. "Total Fuels Ltd" is a name."""
        return is_true(~self._traits["label"].str.contains(labels.IS_COMPANY))

    @property
    def starts_with_a_label(self) -> bool:
        """Tell whether one of the first rows may be labelled as a total, and is not the last."""
        return self._traits["label"].head(-1).head(_HEAD).count() > 0

    def suspects(self, numbers: Mapping[str, pl.Series]) -> Iterator[Suspect]:
        indexes = self.is_suspect.arg_true()
        figures = {name: values[indexes].to_list() for name, values in numbers.items()}
        traits = pl.DataFrame(self._traits)[indexes].iter_rows(named=True)
        lines = zip(indexes, self._rows.numbers[indexes], self.cells[indexes].rows(), traits, strict=True)
        for nth, (index, number, cells, its) in enumerate(lines):
            own = {name: values[nth] for name, values in figures.items() if values[nth] is not None}
            yield Suspect(self, index, number, cells, own, index == self._last, index > self._end, **its)

    def known(self, place: int) -> set[str]:
        if place not in self._known:
            self._known[place] = set(self.cells.to_series(place).filter(~self.is_suspect).drop_nulls().head(10_000))
        return self._known[place]


class Screen:
    def __init__(self, readers: Sequence[ColumnReader], width: int, titles: Sequence[Row]) -> None:
        self._readers, self._width = readers, width
        self._starts = tuple(cell.strip().lower() for row in titles for cell in row if cell)
        self.typed = [reader for reader in readers if reader.column.kind != "text" and not reader.column.map]
        self.numbers = [reader for reader in self.typed if reader.column.is_number]
        self._words = [reader for reader in readers if reader not in self.numbers]

    def is_needed(self, rows: Selection, columns: Mapping[ColumnReader, Parsed], above: Tally) -> bool:
        """Tell whether a batch could hold more than data, though its cells all parsed and none reads like a label."""
        gaps = {reader: parsed.values.null_count() for reader, parsed in columns.items()}
        words = [reader for reader in self._words if not reader.column.fill]
        lacking = [reader for reader in words if gaps[reader] and columns[reader].values[-1] is None]  # in the last row
        is_cross_tab = self._readers[0].context.options.unpivot is not None  # its header may be all numbers
        if (
            sum(not count for count in gaps.values()) < min(len(gaps), 3)
            or all(gaps[reader] for reader in self.typed)  # a header or a note would pass for a row
            or all(gaps[reader] for reader in words)
            or len(words) - len(lacking) < min(len(words), 2)
            or any(gaps[reader] == 1 for reader in lacking)
            or (is_cross_tab and rows.column(words[0].place).str.to_lowercase().is_in(self._starts).any())
        ):
            return True
        # A subtotal with an unknown label lacks the same words as some rows may, and their id too.
        if sum(bool(gaps[reader]) for reader in words) > 1:
            ids = rows.column(words[0].place).str.contains("[0-9]").sum()
            if len(rows) <= 2 * ids < 2 * len(rows):
                return True
        if not rows.batch.is_last:
            return False
        first = next(filter(None, rows.cells.row(-1)), "")
        if _ENDING.search(first[:_LONGEST_LABEL]) or first.lstrip("0") == str(above.rows + len(rows) - 1):
            return True
        # With one word to a row, only its sum gives away a total whose label is not known.
        figures = ((str(one.place), columns[one].values.to_physical()) for one in self.numbers if len(words) < 2)
        return any(
            math.isclose(above.sums[name] + float(some.sum()), 2 * (some[-1] or 0), rel_tol=1e-4)
            for name, some in figures
        )

    def run(self, rows: Selection, columns: Mapping[ColumnReader, Parsed]) -> Screened:
        undeclared = set(range(rows.cells.width)) - {reader.place for reader in self._readers}
        cleaned = (parsed.cells.alias(str(reader.place)) for reader, parsed in columns.items())
        cells = rows.cells.with_columns(*(trimmed(pl.nth(place)) for place in undeclared), *cleaned)
        often = {place for place, gaps in enumerate(cells.null_count().row(0)) if gaps * 3 <= cells.height * 2}
        often -= {reader.place for reader in self._readers if reader.column.fill}
        wordy = {reader.place for reader in self._words}
        if not wordy & often:  # in a table of numbers, the first names the row
            wordy.add(0)
        usual, texts = frozenset(wordy & often), tuple(one.place for one in self._words if one not in self.typed)
        outline = cells.with_columns(_outline(texts)).select(_signs(frozenset(wordy), usual, self._starts)).to_dict()
        gaps = [cells.to_series(place).is_null() for place in usual]
        group = cells.to_series(min(usual, default=0))
        outline["repeats_above"] = (group == group.shift()).fill_null(False)
        traits = _traits(outline, gaps, [columns[reader].values for reader in self.typed], self._width)
        traits["is_ragged"] = traits["is_blank"] & False if rows.widths is None else rows.widths < self._width
        return Screened(rows, cells, traits, min(usual) if usual and min(usual) in texts else None)


# For a small file, building expressions takes longer than running them, so each is kept.


@lru_cache(maxsize=256)
def _outline(texts: tuple[int, ...]) -> list[pl.Expr]:
    first = pl.coalesce(pl.all())
    labelled = (pl.when(cell.str.contains(labels.MAY_BE_TOTAL)).then(cell) for cell in (first, *map(pl.nth, texts)))
    in_foot = pl.when((pl.int_range(pl.len()) + _FOOT >= pl.len()) & first.str.contains(labels.INVOICE_FOOT)).then(
        first
    )
    filled = pl.sum_horizontal(pl.all().is_not_null())
    return [first.alias("first"), pl.coalesce(*labelled, in_foot).alias("label"), filled.alias("filled")]


@lru_cache(maxsize=256)
def _signs(wordy: frozenset[int], usual: frozenset[int], starts: tuple[str, ...]) -> list[pl.Expr]:
    """Say what each row shows by itself."""
    first, label, reference = pl.col("first"), pl.col("label"), pl.nth(min(usual, default=0))
    signs = {
        "leads": label == first,
        "is_balance": label.str.contains(labels.IS_BALANCE),
        "has_digits": reference.str.contains("[0-9]"),
        "has_space": reference.str.contains("[ :]"),
        "starts_with_id": first.str.contains("^[^ ]*[0-9][^ ]*$"),
        "is_note": first.str.contains(labels.NOTE),
        "is_prose": first.str.contains(labels.PROSE),
        "is_caption": first.str.contains(labels.CAPTION),
        "is_remark": first.str.contains(f"{labels.ROW_COUNT}|{labels.NIL_RETURN}|{labels.RULE}|{labels.CUT_SHORT}"),
        "starts_as_a_title": first.str.to_lowercase().is_in(starts),
    }
    words = pl.sum_horizontal(0, *(pl.nth(p).is_not_null() & pl.nth(p).ne_missing(label) for p in wordy))
    flags = (sign.fill_null(False).alias(name) for name, sign in signs.items())
    return [label, pl.col("filled"), words.alias("word_count"), *flags]


def _traits(
    signs: Mapping[str, pl.Series], gaps: Sequence[pl.Series], values: Sequence[pl.Series], width: int
) -> dict[str, pl.Series]:
    """Compare each row with the others. `gaps` mark where the usual words are missing; `values` are typed columns."""
    filled, words, has_label = signs["filled"], signs["word_count"], signs["label"].is_not_null()
    is_filled, is_full = filled > 0, filled > (width + 1) // 2
    none, from_end = is_filled & False, pl.int_range(len(filled) - 1, -1, -1, eager=True)

    def only_here(trait: pl.Series, others: pl.Series) -> pl.Series:
        return none if (trait & others).any() else trait

    is_thin = reduce(or_, gaps, none)
    if any(some.null_count() < len(some) for some in values):
        is_untyped = reduce(and_, (some.is_null() for some in values), is_filled)
    else:
        is_untyped = filled == 1 if values else is_filled & is_thin & ~is_full
    is_whole, is_short = is_filled & ~is_thin & ~is_untyped & ~has_label, is_thin | is_untyped
    is_like = signs["has_digits"] & ~only_here(signs["has_space"], is_whole) & ~(signs["has_space"] & signs["leads"])
    # The last row may be the stranger, and have no gap to show it by.
    witnesses = is_whole & ((from_end > 0) | is_like)
    have_references = witnesses.sum() > 2 * (witnesses & signs["has_space"]).any() and not (witnesses & ~is_like).any()
    lacks_a_fixture = reduce(or_, (only_here(gap, is_full) for gap in gaps), none)
    traits = {
        "is_blank": ~is_filled,
        "is_set_apart": (~is_filled).shift(fill_value=False),
        "is_thin": is_thin,
        "is_in_group": has_label & signs["repeats_above"] & ~signs["leads"],
        "is_sparse": ~is_full,
        "is_stunted": lacks_a_fixture & ~signs["starts_with_id"] & (is_full.sum() * 2 >= is_filled.sum()),
        "is_untyped": is_untyped,
        "has_reference": is_like & have_references,
        "lacks_reference": ~is_like & have_references,
        "is_note": only_here(signs["is_note"], is_full & ~is_untyped),
        "is_odd": only_here(signs["is_prose"], ~is_untyped & (filled > 1)) & is_untyped,
        "is_caption": only_here(signs["is_caption"], is_whole) & is_short,
        **{name: signs[name] for name in ("label", "word_count", "starts_as_a_title")},
    }
    is_slight = (is_thin & (words == 1)) | traits["is_stunted"] | is_untyped
    suspicions = (
        signs["leads"] | signs["is_balance"] | traits["is_in_group"] | (is_thin & (has_label | (words == 0))),
        is_slight & ~traits["has_reference"] & (from_end < _FOOT),
        ((is_untyped | (words == 1)) & traits["is_stunted"]) | (is_short & traits["lacks_reference"]),
        signs["is_remark"] | signs["starts_as_a_title"] | traits["is_note"] | traits["is_odd"] | traits["is_caption"],
    )
    return traits | {"is_suspect": reduce(or_, suspicions) & is_filled}
