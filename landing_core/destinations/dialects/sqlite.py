"""SQLite, which has neither dates, decimals nor schemas."""

import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from landing_core.destinations.dialects.base import LOCK_SECONDS, TIMESTAMP, Database
from landing_core.destinations.names import TableName, fitted
from landing_core.manifest.database import make_durable

_REAL_DIGITS = 15  # a decimal of so many digits comes back unchanged from a double
_INTEGER_DIGITS = 18
_VALUES_PER_STATEMENT = 990
_STATEMENTS_PER_SLICE = 100


class SQLite(Database):
    errors = (sqlite3.Error,)
    types: ClassVar[Mapping[pl.DataType, str]] = {
        pl.String(): "text",
        pl.Int64(): "integer",
        pl.Float64(): "real",
        pl.Boolean(): "boolean",
        pl.Date(): "date",
        TIMESTAMP: "timestamp",
    }

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path

    def _connect(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = sqlite3.connect(
            self._path, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False
        )
        make_durable(self._connection)

    def _disconnect(self) -> None:
        self._connection.close()

    def _begin(self, writing: bool) -> None:
        self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")

    def lock(self, name: str) -> None:
        """A writer has the whole file already."""

    def query(self, sql: str) -> Sequence[Sequence[Any]]:
        return self._connection.execute(sql).fetchall()

    def insert(self, table: TableName, rows: pl.DataFrame) -> None:
        # Binding is most of the cost, and a NULL costs most of all, so an empty column is left out.
        rows = rows[[column.name for column in rows if column.null_count() < rows.height]]
        start = f"INSERT INTO {self.quoted(table)} ({self.listed(rows.columns)}) VALUES "
        marks = f"({','.join('?' * rows.width)})"
        height = max(1, _VALUES_PER_STATEMENT // rows.width)
        step = height * rows.width
        for piece in rows.iter_slices(height * _STATEMENTS_PER_SLICE):
            values: list[Any] = [None] * (piece.height * piece.width)
            for index, column in enumerate(piece):
                values[index :: piece.width] = _stored(column)
            for first in range(0, len(values), step):
                bound = values[first : first + step]
                self._connection.execute(start + ",".join([marks] * (len(bound) // piece.width)), bound)

    def columns(self, table: TableName) -> dict[str, str]:
        rows = self.query(f"SELECT name, lower(type) FROM pragma_table_info({self.literal(table.name)})")
        return {row[0]: row[1] for row in rows}

    def indexes(self, table: TableName) -> list[str]:
        return [name for (name,) in self.query(f"SELECT name FROM pragma_index_list({self.literal(table.name)})")]

    def version(self) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def table(self, written: str) -> TableName:
        return TableName("", fitted(written.removeprefix("main.").replace(".", "_")))

    def _decimal(self, digits: int, places: int) -> str:
        """A type's name only picks an affinity. "blob" picks none, so that a long number can stay text."""
        if places == 0 and digits <= _INTEGER_DIGITS:
            return f"decimal_integer({digits},0)"
        return f"decimal_{'real' if digits <= _REAL_DIGITS else 'blob'}({digits},{places})"


def _stored(column: pl.Series) -> list[Any]:
    match column.dtype:
        case pl.Date():
            return column.cast(pl.String).to_list()
        case pl.Datetime():
            return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.f+00:00").to_list()
        case pl.Boolean():
            return column.cast(pl.Int64).to_list()
        case pl.Decimal(precision=digits, scale=places):
            return _numbers(column.cast(pl.String), digits, places)
    return column.to_list()


def _numbers(written: pl.Series, digits: int, places: int) -> list[Any]:
    """A number wherever one holds every digit, so that SQL sums and sorts it; else the digits as text."""
    numbers = written.cast(pl.Float64 if places else pl.Int64, strict=False)
    values = numbers.to_list()
    if digits > _REAL_DIGITS:
        significant = written.str.replace(".", "", literal=True).str.strip_chars("-0").str.len_bytes()
        unfit = significant > _REAL_DIGITS if places else numbers.is_null()
        for index, text in zip(unfit.arg_true(), written.filter(unfit), strict=True):
            values[index] = text
    return values
