"""Type a batch's cells: turn each column's text into values of its declared type."""

from collections.abc import Sequence

from landing_core.formats.stacking import work_out
from landing_core.settings.columns import Column
from landing_core.tables.selection import Selection
from landing_core.tables.values.base import ColumnReader, Context, Parsed
from landing_core.tables.values.dates import DateReader
from landing_core.tables.values.mapped import MappedReader
from landing_core.tables.values.numbers import NumberReader
from landing_core.tables.values.words import BooleanReader, TextReader


def reader_for(name: str, column: Column, place: int, context: Context) -> ColumnReader:
    if column.map is not None:
        unmapped = column.model_copy(update={"map": None})
        return MappedReader(column, place, context, reader_for(name, unmapped, 0, context.for_own_values()))
    if column.is_number or column.is_dated:
        return (NumberReader if column.is_number else DateReader)(name, column, place, context)
    return (BooleanReader if column.kind == "boolean" else TextReader)(name, column, place, context)


def parse_all(readers: Sequence[ColumnReader], rows: Selection) -> tuple[list[Parsed], bool]:
    """Convert every column whose cells are plain in one call to Polars, and read the others one by one.

    Also says whether the rows are free of odd text and bad cells, either of which may show a row that is not data.
    """
    plain = [reader.plain() for reader in readers]
    converted, are_plain = work_out(rows.cells, [values for values, _ in plain], [test for _, test in plain])
    written, parsed, is_uneventful = rows.cells.get_columns(), [], True
    for reader, values, is_plain in zip(readers, converted, are_plain, strict=True):
        cells, markers = written[reader.place], reader.context.options.empty_markers
        if (
            (is_plain or cells.is_empty())
            and values.dtype == reader.dtype
            and values.null_count() == cells.null_count()
            and not (markers and cells.is_in(markers).any())
        ):
            parsed.append(Parsed(values if isinstance(reader, TextReader) else cells, values))
            reader.saw_plain(rows)
        else:
            parsed.append(reader.read(rows))
            is_uneventful &= reader.column.kind != "text" and parsed[-1].complaints is None
    return parsed, is_uneventful
