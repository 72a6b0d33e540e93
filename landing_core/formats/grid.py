"""What every format is turned into: rows of text cells, before anything is known of headers or types."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Any

import polars as pl

from landing_core.base.batching import batched
from landing_core.base.globs import matches
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import listed, quoted
from landing_core.formats.limits import MIB, TOP_ROWS, check_extent, too_large
from landing_core.formats.stacking import unstacked
from landing_core.settings.reading import ReadOptions

Row = Sequence[str | None]
Merge = tuple[int, int, int]  # a cell that spans rows: its first row, its last row and its place

OPEN_QUOTE = -1  # in place of the width of a row whose cells cannot be told apart
_TALL_MERGE = 100  # rows
_TEXT_BYTES = pl.all().str.len_bytes().cast(pl.Int64).sum()


@dataclass(frozen=True)
class RowBatch:
    """Consecutive rows, blank ones included. Columns are named by place, from "0"; an empty cell is null."""

    cells: pl.DataFrame
    first_row: int = 1
    is_last: bool = True
    widths: pl.Series | None = None  # how many cells each row had, in a format whose rows can be ragged
    last_byte: bytes = b"\n"  # of a text file's rows
    # Which cells of a column the format holds as numbers. Their "." is a decimal point in any country.
    stored_as_number: Callable[[int], pl.Series] | None = None
    lines: pl.Series | None = None  # the fixed-width lines, once they are taken from among the cells

    @property
    def is_unterminated(self) -> bool:
        return self.last_byte not in b"\r\n"

    def below(self, row: int, width: int) -> "RowBatch":
        """Give the rows under that one, at least that wide."""
        skip = min(max(row + 1 - self.first_row, 0), self.cells.height)
        cells, stored = self.cells.slice(skip), self.stored_as_number
        if cells.width < width:
            cells = cells.with_columns(pl.lit(None, pl.String).alias(str(place)) for place in range(cells.width, width))
        return replace(
            self,
            cells=cells,
            first_row=self.first_row + skip,
            widths=None if self.widths is None else self.widths.slice(skip),
            stored_as_number=None if stored is None else lambda place: stored(place).slice(skip),
        )

    def as_written(self, index: int) -> Row:
        row = self.cells.row(index)
        return row if self.widths is None else row[: max(self.widths[index], 1)]


@dataclass(frozen=True)
class Grid:
    """A text file, one sheet, one table of a page, or one list of records."""

    format: str  # as a person would call it
    top: Sequence[Row]  # its first rows, among which the header is sought
    batches: Callable[[], Iterator[RowBatch]]  # all of its rows, afresh on each call
    name: str | None = None  # a sheet's
    sheet_names: Sequence[str] = ()  # all of the file's, where some may not have been opened
    record_paths: Sequence[str] = ()  # for a draft: where its records are, and then the document's other lists
    explode: str | None = None  # for a draft: the map within its records whose entries were made rows
    parents: Sequence[Sequence[str]] = ()  # for a draft: the names of the plain fields at each step above its records
    is_hidden: bool = False
    has_names: bool = False  # its fields have names of their own: `top` starts with them, as row 0
    notes: Sequence[str] = ()  # text that stands outside the rows
    merges: Sequence[Merge] = ()
    delimiter: str | None = None
    counts_days_from_1904: bool = False
    is_nil_return: bool = False  # the file itself says that it has no rows, as a statement without entries does
    is_all_data: bool = False  # no row is a total or a note, whatever it says
    facts: Mapping[str, Any] = field(default_factory=dict)  # JSON, for the file's account: how it was read
    left_out: Sequence[tuple[str, str]] = ()  # the reason and text of each line that the format kept from the rows

    @property
    def first_row(self) -> int:
        return 0 if self.has_names else 1

    def batches_within(self, most_bytes: int) -> Iterator[RowBatch]:
        """Give the batches, or refuse them. Rows that share a long text take little room until they are loaded."""
        total, tall = 0, [merge for merge in self.merges if merge[1] - merge[0] > _TALL_MERGE]
        for batch in self.batches():
            total += sum(batch.cells.select(_TEXT_BYTES).row(0)) if batch.cells.width else 0
            for first, last, place in tall:
                if 0 <= (top := first - batch.first_row) < batch.cells.height and 0 <= place < batch.cells.width:
                    total += len(batch.cells.item(top, place) or "") * min(last - first, batch.cells.height - top)
            if total > most_bytes:
                raise too_large(
                    f"The file's cells hold more than {most_bytes // MIB:,} MiB of text, far above its size"
                )
            yield batch


def frame_of(rows: Sequence[Row]) -> pl.DataFrame:
    """Turn rows of any lengths into a frame, as a batch holds them."""
    lengths = list(map(len, rows))
    check_extent(len(rows), width := max(lengths, default=0), sum(lengths))
    return batched(_frames, width, rows)


def _frames(_width: int, files: Sequence[Sequence[Row]]) -> list[pl.DataFrame]:
    heights = list(map(len, files))
    columns = list(zip_longest(*chain.from_iterable(files))) or [(None,) * sum(heights)]
    stack = pl.DataFrame(
        [
            pl.Series(str(place), [cell or None for cell in column] if "" in column else column, pl.String)
            for place, column in enumerate(columns)
        ]
    )
    return unstacked(stack, heights)


def grid_of(
    format: str,
    batch: RowBatch,
    names: Row | None = None,
    *,
    name: str | None = None,
    notes: Sequence[str] = (),
    merges: Sequence[Merge] = (),
    top_rows: int = 0,
) -> Grid:
    """Make a grid that is in memory, whole."""
    top: list[Row] = [*([] if names is None else [names]), *batch.cells.head(TOP_ROWS + top_rows).rows()]
    return Grid(format, top, lambda: iter([batch]), name, has_names=names is not None, notes=notes, merges=merges)


def wanted_sheets(names: Sequence[str], options: ReadOptions) -> list[int]:
    """Give the places of the sheets that may hold the table."""
    sheet = options.sheet
    if not names:
        raise ask_sender(Reason.EMPTY, "The workbook is empty: it has no sheets.", code="no_sheets")
    if isinstance(sheet, str):
        places = [place for place, name in enumerate(names) if name == sheet or matches(name.strip(), [sheet])]
    else:
        places = [place for place in range(len(names)) if sheet in (None, place + 1)]
    if not places:
        raise FileProblem(
            Reason.MISSING_COLUMN,
            f'The file has no sheet "{sheet}", only {listed(map(quoted, names[:10]))}.',
            code="no_such_sheet",
            params={"sheet": sheet, "sheets": list(names[:100])},
            partner="Please tell us which sheet has the rows now, or send it with the usual one.",
            clerk="Choose the sheet to read, or ask the sender what has changed.",
            engineer="If it was renamed for good, correct the feed's sheet.",
        )
    return places
