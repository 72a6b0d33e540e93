"""Hold a file's good rows, on disk once they are many, and find the keys that repeat among them."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from uuid import uuid4
from zlib import adler32

import polars as pl

from landing_core.base.wording import listed
from landing_core.formats.stacking import work_out
from landing_core.tables.bad_rows import BadRows
from landing_core.tables.selection import Selection
from landing_core.tables.table import load_piece
from landing_core.tables.values.clocks import comes_twice

CELLS_IN_MEMORY = 11_000_000

_ADLER_MODULUS = 65521


class Spool:
    def __init__(self, scratch: Path, has_keys: bool, is_huge: bool) -> None:
        self.pieces: list[pl.DataFrame | Path] = []
        self.row_count = 0
        self._scratch, self.has_keys = scratch, has_keys
        self._room = 0 if is_huge else CELLS_IN_MEMORY
        self._sums: Counter[tuple[str, str]] = Counter()
        self._row_numbers: list[pl.Series] = []  # as a person counts; kept only to report repeated keys
        self._schemas: list[list[str]] = []

    def add(self, rows: pl.DataFrame, source: Selection, offset: int) -> None:
        """`source` says where they stood in their sheet, and `offset` how many rows the sheets before it had."""
        if rows.is_empty():
            return
        if self.has_keys:
            self._row_numbers.append((source.numbers + offset).cast(pl.UInt32))
        self.row_count += rows.height
        self._sums.update(_sums(rows))
        self._room -= rows.height * rows.width
        self._schemas.append(rows.columns)
        self.pieces.append(rows if self._room >= 0 else self._spill(rows))

    def _spill(self, rows: pl.DataFrame) -> Path:
        path = self._scratch / f"{uuid4().hex}.arrow"
        rows.write_ipc(path)
        return path

    def _put(self, place: int, rows: pl.DataFrame) -> None:
        self.pieces[place] = rows if isinstance(self.pieces[place], pl.DataFrame) else self._spill(rows)

    def conform(self, names: Sequence[str]) -> None:
        """Give every piece just those columns. One that it lacks came with another sheet, and is empty text."""
        self._sums = Counter({key: total for key, total in self._sums.items() if key[0] in names})
        for place, own in enumerate(self._schemas):
            if own != names:
                rows = load_piece(self.pieces[place])
                empty = pl.Series(dtype=pl.String).clear(rows.height)
                self._put(place, pl.DataFrame([rows[name] if name in own else empty.alias(name) for name in names]))

    def fingerprint(self) -> str:
        """Digest the columns' sums, which no order of rows or columns changes. An empty column counts for nothing."""
        sums = {key: total % (_ADLER_MODULUS if key[1] == "bytes" else 1 << 64) for key, total in self._sums.items()}
        facts = sorted((key, total) for key, total in sums.items() if total)
        return hashlib.sha256(repr((self.row_count, facts)).encode()).hexdigest()

    def drop_repeats(self, key: Sequence[str], bad: BadRows, stored: Collection[str], zone: str) -> None:
        """Keep only the first row with each key. Hashes find the candidates in little memory, and values decide."""
        if not self.pieces:
            return
        identity = pl.struct(pl.selectors.by_name(key))
        hashed = pl.when(pl.all_horizontal(pl.selectors.by_name(key).is_not_null())).then(identity.hash())
        hashes = pl.concat(load_piece(piece).select(hashed).to_series() for piece in self.pieces).drop_nulls().sort()
        shared = hashes.filter(hashes == hashes.shift()).unique()
        if shared.is_empty():
            return
        candidates = pl.concat(
            load_piece(piece)
            .select("_row", key=identity, hash=hashed, line=numbers, piece=place)
            .filter(pl.col("hash").is_in(shared.implode()))
            for place, (piece, numbers) in enumerate(zip(self.pieces, self._row_numbers, strict=True))
        )
        repeats = candidates.with_columns(first=pl.col("line").first().over("key")).filter(
            ~pl.col("key").is_first_distinct()
        )
        bad.count += repeats.height
        self.row_count -= repeats.height
        for own in repeats.partition_by("piece"):
            place = own["piece"][0]
            rows = load_piece(self.pieces[place])
            is_repeat = rows["_row"].is_in(own["_row"].implode())
            dropped = rows.filter(is_repeat)
            shown = dropped.head(bad.room).drop("_row", "_rescued").cast(pl.String).iter_rows(named=True)
            times = (dropped[name].head(bad.room) for name in key if dropped[name].dtype == pl.Datetime)
            twice = [comes_twice(one.dt.convert_time_zone(zone).dt.replace_time_zone(None), zone) for one in times]
            for index, (line, first, cells) in enumerate(zip(own["line"], own["first"], shown, strict=False)):
                complaint = f"is a duplicate of {bad.where(first)}, but must be unique"
                if any(marks[index] for marks in twice):
                    complaint += f" (the clocks in {zone} repeat that hour, and an offset would tell the two apart)"
                kept = [cell for name, cell in cells.items() if name in stored]
                bad.add(line, listed(key), ", ".join(cells[name] for name in key), complaint, kept)
            self._sums.subtract(_sums(dropped))
            self._row_numbers[place] = self._row_numbers[place].filter(~is_repeat)
            self._put(place, rows.filter(~is_repeat))


def _sums(rows: pl.DataFrame) -> dict[tuple[str, str], int]:
    """Sum each column: its values, or its texts' lengths; and for one column of text, its bytes too."""
    columns = [column for column in rows.get_columns() if column.name != "_row" and column.null_count() < len(column)]
    keys, expressions = _summing(tuple((column.name, column.dtype) for column in columns))
    figures = work_out(rows, figures=expressions)[1] if expressions else ()
    # The low half of an Adler-32 is one more than the sum of the bytes.
    return {
        key: (adler32(figure) & 0xFFFF) - 1 if isinstance(figure, bytes) else figure or 0
        for key, figure in zip(keys, figures, strict=True)
    }


@lru_cache(maxsize=256)
def _summing(schema: tuple[tuple[str, pl.DataType], ...]) -> tuple[list[tuple[str, str]], list[pl.Expr]]:
    sums = {}
    for name, dtype in schema:
        column = pl.selectors.by_name(name).as_expr()
        if dtype == pl.String:
            sums[name, "length"] = column.str.len_bytes().cast(pl.Int64).sum()
        else:
            whole = column * 1e6 if dtype == pl.Float64 else column.to_physical()
            sums[name, "sum"] = whole.cast(pl.Int128, strict=False).sum()
    if first := next((name for name, dtype in schema if dtype == pl.String), None):
        sums[first, "bytes"] = pl.selectors.by_name(first).as_expr().str.join().cast(pl.Binary)
    return list(sums), [expression.alias(str(place)) for place, expression in enumerate(sums.values())]
