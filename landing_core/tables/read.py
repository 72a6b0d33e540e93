"""Read a file's bytes as a feed's rows."""

import hashlib
from pathlib import Path

import polars as pl

from landing_core.content import Content, whole
from landing_core.outcomes import Reason, Stop
from landing_core.settings.reading import Reading
from landing_core.tables.table import Hints, Table
from landing_core.wording import first_line

_TYPES = {"text": pl.String(), "integer": pl.Int64(), "float": pl.Float64(), "boolean": pl.Boolean(), "date": pl.Date()}


def read_table(content: Content, reading: Reading, hints: Hints, scratch: Path) -> Table:
    schema = {
        name: pl.Decimal(*column.size)
        if column.kind == "decimal"
        else _TYPES.get(column.kind, pl.Datetime("us", "UTC"))
        for name, column in reading.columns.items()
    }
    try:
        rows = pl.read_csv(whole(content), infer_schema=False, schema_overrides=schema).select(*schema)
    except pl.exceptions.NoDataError:
        raise Stop(Reason.EMPTY, "The file is empty.") from None
    except pl.exceptions.ColumnNotFoundError as error:
        raise Stop(Reason.MISSING_COLUMN, first_line(error)) from None
    except pl.exceptions.PolarsError as error:
        raise Stop(Reason.BAD_VALUES, first_line(error)) from None
    if rows.is_empty() and reading.empty == "reject":
        raise Stop(Reason.EMPTY, "The file has a header but no rows.")
    fingerprint = hashlib.sha256(rows.sort(*schema).write_csv().encode()).hexdigest()
    rows = rows.with_columns(_row=pl.int_range(1, pl.len() + 1, dtype=pl.Int64), _rescued=pl.lit(None, pl.String))
    return Table([rows], rows.schema, rows.height, fingerprint)
