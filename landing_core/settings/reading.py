"""How a feed's files are read and checked."""

from typing import Literal

from pydantic import Field

from landing_core.settings.base import Model, OneOrMore


class Column(Model):
    type: str
    """`text`, `integer`, `decimal(12,2)`, `float`, `boolean`, `date` or `timestamp`."""
    required: bool = False
    """No cell may be empty."""
    aliases: OneOrMore[str] = ()
    """Other headers that mean this column."""


class Reading(Model):
    columns: dict[str, Column] = Field(default_factory=dict)
    """Each column's type, or a table of its settings. A feed with none keeps its files and loads no rows."""
    key: OneOrMore[str] = ()
    """The columns that identify a row. No two rows of a file may share them."""
    empty: Literal["reject", "allow"] = "reject"
    """`"allow"` takes a header alone as a nil return."""
    bad_rows: Literal["reject", "skip"] = "reject"
    """`"skip"` loads the other rows, and keeps and counts the bad ones."""
    drift: Literal["rescue", "evolve", "reject"] = "rescue"
    """An undeclared column goes into `_rescued`, becomes a text column of the table, or stops the file."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """How to read 03/04/2026, where a file cannot settle it."""
