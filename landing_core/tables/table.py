"""What reading a file needs to know, and what it gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from landing_core.base.edits import Edit
from landing_core.base.problems import RowProblem
from landing_core.formats import Origin

ON_THE_DAY = 3  # days from the business date, within which a row counts as of that date
_FEW = 5000  # rows


@dataclass(frozen=True)
class Hints(Origin):
    """What is known of a file from outside it, and from its feed's earlier files."""

    business_date: date | None = None
    earlier_date_order: str | None = None  # as the feed's earlier loads showed it
    were_on_the_day: bool = False  # all the rows of those loads
    part: str | None = None
    optional_columns: frozenset[str] = frozenset()  # may be absent, as from a file older than they are
    edits: Sequence[Edit] = ()  # made in review


def load_piece(piece: pl.DataFrame | Path) -> pl.DataFrame:
    return piece if isinstance(piece, pl.DataFrame) else pl.read_ipc(piece)


@dataclass(frozen=True)
class _Packed:
    """Unpickles as its frame. Polars' own pickle, and Arrow's newer layout of text, each take three times as long."""

    frame: pl.DataFrame

    def __reduce__(self) -> tuple[Any, ...]:
        return pl.read_ipc, (self.frame.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue(),)


@dataclass(frozen=True)
class Table:
    """A file's good rows, in file order: the declared columns, any evolved ones, `_row` and `_rescued`."""

    pieces: Sequence[pl.DataFrame | Path]  # a large file spills to Arrow files in the scratch folder
    schema: Mapping[str, pl.DataType]
    row_count: int
    # Equal for equal rows in any order, seldom otherwise, and the same under every version of Polars.
    fingerprint: str
    bad_row_count: int = 0
    problems: Sequence[RowProblem] = ()  # of the rows that were skipped
    preamble: Sequence[str] = ()  # the lines above the header
    date_order: str | None = None  # where the file's own values proved one
    account: Mapping[str, Any] = field(default_factory=dict)  # see `File.account`

    def __getstate__(self) -> dict[str, Any]:
        large = (_Packed(one) if isinstance(one, pl.DataFrame) and one.height > _FEW else one for one in self.pieces)
        return self.__dict__ | {"pieces": list(large)}

    def batches(self) -> Iterator[pl.DataFrame]:
        return map(load_piece, self.pieces)

    def lazy(self) -> pl.LazyFrame:
        frames = [piece.lazy() if isinstance(piece, pl.DataFrame) else pl.scan_ipc(piece) for piece in self.pieces]
        return pl.concat(frames) if frames else pl.LazyFrame(schema=dict(self.schema))
