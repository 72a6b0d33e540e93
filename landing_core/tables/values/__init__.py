"""Turn a column's text into values of its declared type."""

from landing_core.settings.reading import Column
from landing_core.tables.values.base import ColumnReader
from landing_core.tables.values.dates import DateReader
from landing_core.tables.values.numbers import NumberReader
from landing_core.tables.values.words import BooleanReader, TextReader


def reader_for(column: Column) -> type[ColumnReader]:
    if column.is_number:
        return NumberReader
    if column.is_dated:
        return DateReader
    return BooleanReader if column.kind == "boolean" else TextReader
