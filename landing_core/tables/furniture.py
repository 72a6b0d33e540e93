"""Tell the data rows from what a report puts around them: gaps, repeated headers, totals, notes and trailers.

Polars picks out the few rows that might not be data, and each of those is then judged by itself.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import polars as pl

from landing_core.outcomes import Reason, Stop
from landing_core.tables.grid import Batch, Grid, Row
from landing_core.tables.header import Header, Matcher
from landing_core.tables.totals import Number, Tally, Totals, as_number
from landing_core.tables.trailer import read_trailer
from landing_core.tables.values.base import TOTAL_WORD, ColumnReader, Parsed, is_total_label, trimmed

# "Total for Leeds" is a label, and "Total Ltd" may be a customer.
_IS_TOTAL = re.compile(
    rf"\W{{0,4}}(?:(?:report|overall|page|net) )?(?:{TOTAL_WORD})"
    r"(?:\W*$|\s*[:(]| (?:for|of|all|amount|value|due|net|gross|sum|général|general|generale)\b)",
    re.IGNORECASE,
)
_ROWS = r"(?:row|record|line|result|item|entrie)s?"
_COUNT = (
    rf"(?i)^\W*(?:(?:total |number of |no\.? of ){_ROWS}|(?:total )?{_ROWS}[ _]?count|(?:rows|records|count)|"
    rf"trailer|trl|footer|eof)\W*(?:\d|$)|^\W*(?:total\W+)?\d[\d,]* (?:row|record)(?:s|\(s\))?(?: \w+)?\W*$"
)
_NOTE = (
    r"(?i)^\W*(?:(?:report |file )?(?:generated|printed|exported|created|produced|prepared|extracted|run)"
    r"(?:\s*:| (?:by|on|at|from|with|date|\d))|page \d|end of \w+|end\W*$|(?:source|notes?|disclaimer)\s*:|"
    r"(?:strictly |private and )?confidential\W*$|confidential\b.* |copyright\b|©|all (?:amounts|prices|figures) )"
    r"|^[-=_*+~ ]{3,}$"
)
_NOTHING = r"(?i)^\W*(?:no (?:data|rows|records|results|transactions)\b|nil return|nothing to report)"


class Kind(Enum):
    DATA = auto()
    FURNITURE = auto()
    DOUBTFUL = auto()  # neither can be shown, so it is a bad row


@dataclass(frozen=True)
class Suspect:
    """A row that might not be data."""

    row: int
    filled: Sequence[str]
    cells: Row
    label: str | None  # a cell that reads like the label of a total
    words: int  # how many declared columns that are not numbers are filled, the label aside
    is_thin: bool  # lacks something of those that most rows have
    is_odd: bool  # a lone cell unlike the others of its column
    is_at_end: bool  # nothing but suspects follows
    figures: Mapping[str, Number]


class Sieve:
    def __init__(self, grid: Grid, header: Header, readers: Sequence[ColumnReader]) -> None:
        self._header, self._readers = header, readers
        self._reading = readers[0].context.reading
        self._above = grid.top[: header.index + 1]
        self._numbers = [reader for reader in readers if reader.column.is_number]
        self._wordy = [reader for reader in readers if not reader.column.is_number]
        self.totals = Totals({reader.name: reader.dtype for reader in self._numbers})

    def is_needed(self, batch: Batch) -> bool:
        """Whether a batch whose cells are all plain could still hold furniture."""
        nulls = batch.cells.null_count().row(0)
        full = [reader for reader in self._readers if not nulls[reader.place]]
        return (
            len(full) < min(3, len(self._readers))
            or all(reader.column.kind == "text" for reader in self._readers)  # a header would pass for a row
            or (bool(self._wordy) and all(reader.column.is_number for reader in full))
            or len(self._readers) < 3
            or (batch.is_last and self._reading.trailer is not None)
        )

    def count(self, values: Mapping[str, pl.Series], rows: int) -> None:
        """Add rows that are known to be data."""
        sums = {reader.name: as_number(values[reader.name]).sum() for reader in self._numbers}
        self.totals.so_far = self.totals.so_far.plus(rows, sums)  # type: ignore[arg-type]

    def sift(self, batch: Batch, parsed: Mapping[str, Parsed]) -> tuple[pl.Series, list[int]]:
        """Which rows are data; and the indexes of those among them that are doubtful."""
        cells = batch.cells.with_columns(
            *(trimmed(pl.nth(place)) for place in set(range(batch.cells.width)) - {r.place for r in self._readers}),
            *(parsed[reader.name].cells for reader in self._readers),
        )
        traits = self._traits(cells, batch)
        is_data = traits["is_filled"] & ~traits["is_suspect"]
        suspects = (traits["is_filled"] & traits["is_suspect"]).arg_true().to_list()
        if batch.is_last and self._reading.trailer:
            last = read_trailer(
                batch, traits["is_filled"], self._reading.trailer, self._readers, self._above, self.totals
            )
            is_data.scatter(last, False)
            suspects = [index for index in suspects if index != last]
        numbers = {reader.name: as_number(parsed[reader.name].values) for reader in self._numbers}
        sums = {name: (values.fill_null(0) * is_data).cum_sum() for name, values in numbers.items()}
        counts = is_data.cast(pl.Int64).cum_sum()
        end = max(is_data.arg_true().tail(1), default=-1) if batch.is_last else len(is_data)

        base, data, doubtful = self.totals.so_far, [], []
        for index, row, trait in zip(suspects, cells[suspects].rows(), traits[suspects].rows(), strict=True):
            figures = {name: figure for name, values in numbers.items() if (figure := values[index]) is not None}
            filled = [cell for cell in row if cell]
            suspect = Suspect(batch.first_row + index, filled, row, *trait[2:], index > end, figures)  # type: ignore[call-arg]
            kind = self._judge(suspect, base.plus(counts[index], {name: sum_[index] for name, sum_ in sums.items()}))
            if kind is not Kind.FURNITURE:
                data.append(index)
                doubtful += [index] * (kind is Kind.DOUBTFUL)
                base = base.plus(1, {name: figures.get(name) for name in numbers})
        if len(is_data):
            self.totals.so_far = base.plus(counts[-1], {name: sum_[-1] for name, sum_ in sums.items()})
        return is_data.scatter(data, True) if data else is_data, doubtful

    def _traits(self, cells: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        wordy = [pl.nth(reader.place) for reader in self._wordy]
        nulls = cells.null_count().row(0)
        usual = [pl.nth(reader.place) for reader in self._wordy if nulls[reader.place] * 3 <= cells.height * 2]
        first = pl.coalesce(pl.all())
        filled = pl.sum_horizontal(pl.all().is_not_null())
        texts = [pl.nth(reader.place) for reader in self._wordy if reader.column.kind == "text"]
        label = pl.coalesce(pl.when(is_total_label(cell)).then(cell) for cell in (first, *texts))
        words = pl.sum_horizontal(pl.lit(0), *(cell.is_not_null() & cell.ne_missing(label) for cell in wordy))
        is_thin = pl.any_horizontal(pl.lit(False), *(cell.is_null() for cell in usual))
        is_wide = len(self._header.cells) >= 3
        is_sparse = (filled * 2 <= len(self._header.cells) + 1) & is_wide
        if batch.widths is not None:
            is_sparse |= pl.lit(batch.widths) < len(self._header.cells)
        # Prose in a column of codes, dates or numbers; or a whole sentence in a column of names.
        spaces = [pl.nth(place).str.count_matches(" ", literal=True) for place in range(min(cells.width, 3))]
        is_lone = (filled == 1) & is_sparse
        is_odd = is_lone & pl.any_horizontal(count > count.filter(filled > 1).max() * 2 for count in spaces)
        if not cells.select(is_lone.any()).item():
            is_odd = pl.lit(False)
        repeated = [cell.strip() for row in self._above for cell in row if cell]
        is_suspect = pl.any_horizontal(
            label.is_not_null() & ((label == first) | is_thin),
            is_thin & (words == 0),
            first.is_in([*repeated, *self._header.cells]),
            (is_sparse | (filled == 1)) & first.str.contains(f"{_COUNT}|{_NOTE}|{_NOTHING}"),
            first.str.contains("^-{3,}$"),
            is_odd,
        )
        return cells.select(
            is_filled=filled > 0,
            is_suspect=is_suspect.fill_null(False),
            label=label,
            words=words,
            is_thin=is_thin,
            is_odd=is_odd.fill_null(False),
        )

    def _judge(self, suspect: Suspect, above: Tally) -> Kind:
        filled, text = suspect.filled, " ".join(suspect.filled)[:500]
        if self._is_repeated(suspect) or all(re.fullmatch(r"[-=_*+~ ]{3,}", cell) for cell in filled):
            return Kind.FURNITURE
        is_sparse = len(filled) == 1 or len(filled) * 2 <= len(self._header.cells) + 1
        if is_sparse and suspect.is_at_end and re.match(_COUNT, text):
            if figures := [int(found.replace(",", "")) for found in re.findall(r"\d[\d,]{0,20}", text)]:
                self.totals.claim_count(suspect.row, figures)
            return Kind.FURNITURE
        if (kind := self._judge_as_total(suspect, above)) is not None:
            return kind
        if (
            is_sparse
            and re.match(_NOTE, filled[0][:500])
            and (suspect.is_at_end or len(filled) == 1 or not suspect.figures)
        ):
            return Kind.FURNITURE
        if len(filled) == 1 and not above.rows and re.match(_NOTHING, text):
            return Kind.FURNITURE
        if suspect.is_odd:
            return Kind.FURNITURE if suspect.is_at_end else Kind.DOUBTFUL
        return Kind.DATA

    def _is_repeated(self, suspect: Suspect) -> bool:
        """A title or header again, as at the top of each page."""
        places = Matcher(self._reading).places(cell or "" for cell in suspect.cells) if self._above else {}
        if len(places) == len(self._readers) > 1 and places != self._header.places:
            raise Stop(
                Reason.UNREADABLE,
                f"Row {suspect.row} is a second header, with the columns in another order. "
                "Ask the sender for one table to a file.",
            )
        return len(places) == len(self._readers) or any(
            suspect.filled == [cell.strip() for cell in row if cell and cell.strip()] for row in self._above
        )

    def _judge_as_total(self, suspect: Suspect, above: Tally) -> Kind | None:
        """By its label, by what it lacks, and by whether it adds up. None if it is no totals row."""
        label, figures = suspect.label, suspect.figures
        spans = [span for span in self.totals.spans(above) if span.rows and any(figures.values())]
        adds_up = any(not span.unexplained(figures) for span in spans)
        partly = any(span.rows > 1 and any(figures[name] for name in span.summed(figures)) for span in spans)
        is_bare = suspect.is_thin and not suspect.words
        if label is None:
            is_total = is_bare and partly and (adds_up or suspect.is_at_end)
        elif _IS_TOTAL.match(label):
            is_total = not suspect.words or partly or (suspect.is_thin and (adds_up or label == suspect.filled[0]))
        else:
            is_total = adds_up and (is_bare or (partly and (suspect.is_thin or not suspect.words or len(figures) > 1)))
            if not is_total and is_bare and figures:
                return Kind.DOUBTFUL
        if not is_total:
            return None
        self.totals.claim(suspect.row, above, figures)
        return Kind.FURNITURE
