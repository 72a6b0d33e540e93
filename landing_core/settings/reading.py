"""How a feed's files are read and checked."""

import codecs
import pkgutil
import re
from collections.abc import Iterator
from datetime import timedelta
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from landing_core.base.globs import matches
from landing_core.base.wording import did_you_mean, listed
from landing_core.settings.base import Duration, ExistingFile, Model, OneOrMore
from landing_core.settings.columns import Column, DateFormat, Filled, Place, Span, span_of
from landing_core.settings.sql import Formula, compile_sql

RESERVED = ("_file_id", "_business_date", "_part", "_row", "_rescued")
MOST_COLUMNS = 1000
_GREETING = re.compile(r"(?i)\A\s*(?:hi|hello|dear|good \w+|morning|hallo|guten \w+|bonjour|hola)\b[^\n,]{0,40}[,\n]")
_SIGN_OFF = re.compile(
    r"(?im)^[ \t]*(?:--|(?:(?:kind|best|warm|many) )?(?:regards|thanks|wishes)|thank you|cheers|best"
    r"|(?:yours )?sincerely|mit freundlichen grü\w+|cordialement|saludos)[ \t\r,.!]*$"
)
_FORMATS_ELSEWHERE = {**dict.fromkeys(("tsv", "txt", "text", "delimited"), "csv"), "excel": "xlsx"}


def _encoding(name: str) -> str:
    try:
        b"    ".decode(name, "ignore")
    except LookupError:
        raise ValueError(f'"{name}" is not an encoding; write one such as "utf-8" or "windows-1252"') from None
    return codecs.lookup(name).name


def format_names() -> list[str]:
    """List the modules of `formats.readers`. Importing them would load Polars in every command."""
    return [module.name for module in pkgutil.iter_modules([Path(__file__).parents[1] / "formats" / "readers"])]


def _format(text: str) -> str:
    name, names = text.strip().lower(), format_names()
    if name not in names:
        hint = did_you_mean(_FORMATS_ELSEWHERE.get(name, name), names)
        raise ValueError(f'"{text}" is not a format; use {listed(names, "or")}.{hint}')
    return name


def _reader(path: Path) -> Path:
    """Check its code without running it."""
    try:
        code = compile(path.read_bytes(), path, "exec")
    except (SyntaxError, OSError) as error:
        raise ValueError(f"{path} cannot be run: {error}") from None
    if "read" not in code.co_names:
        raise ValueError(f"{path} must define read(file)")
    return path


def _delimiter(text: str) -> str:
    mark = "\t" if text.lower() in ("tab", "\\t") else text
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n':
        raise ValueError('the delimiter is one character, such as ";", "|" or "tab"')
    return mark


class Trailer(Model):
    label: Filled
    """The first cell of the last row, such as `"TRL"`, or the start of a fixed-width line. A file without that row was
    cut short."""
    count: Place | None = None
    """Which cell of that row, from 1, or which characters, give the number of rows."""
    count_includes: Literal["rows", "trailer", "all"] = "rows"
    """Whether that number counts the data rows alone, the trailer too, or the lines above them as well."""
    totals: dict[str, Place] = Field(default_factory=dict)
    """Which cell of that row, or which characters, give each column's sum: `{ amount = 3 }`."""

    @model_validator(mode="after")
    def _leaves_room_for_the_label(self) -> Self:
        if any(place and span_of(place).first < 2 for place in (self.count, *self.totals.values())):
            raise ValueError("count and totals stand after the label, at 2 or later")
        return self


class Unpivot(Model):
    names: str
    """The declared column that takes each undeclared header."""
    values: str
    """The declared column that takes the cell under that header."""


class ReadOptions(Model):
    columns: dict[str, Column] = Field(default_factory=dict)
    """Each column's type, or a table of its settings. A feed with none keeps its files and loads no rows."""
    key: OneOrMore[str] = ()
    """The columns that identify a row. No two rows of a file may share them."""
    empty: Literal["reject", "allow", "zero-bytes"] = "reject"
    """`"allow"` takes a header alone as a nil return, and `"zero-bytes"` also a file with nothing in it."""
    bad_rows: Literal["reject", "skip"] = "reject"
    """`"skip"` loads the other rows, and keeps and counts the bad ones."""
    drift: Literal["rescue", "evolve", "reject", "drop"] = "rescue"
    """An undeclared column goes into `_rescued`, becomes a text column, stops the file, or is stored nowhere."""
    where: str | None = None
    """A condition that rows must meet, such as `"status <> 'VOID'"`. The others are left out."""
    skip: OneOrMore[Filled] = ()
    """Globs, in any letter case. A line whose first filled cell, or fixed-width text, fits one is left out."""
    record_type: Filled | None = None
    """The rows are the lines with this first cell, or this start. `from`, `skip` or `trailer` must name the others."""
    unpivot: Unpivot | None = None
    """Makes a row of each cell under an undeclared header: `{ names = "day", values = "quantity" }`."""
    nil: OneOrMore[Filled] = ()
    """Globs, in any letter case. A file or mail that says only this, a header aside, meets its date with no rows."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """How to read 03/04/2026, where a file cannot settle it."""
    date_format: DateFormat | None = None
    """The one way that its dates are written, such as `"%d%m%y"`."""
    decimal_mark: Literal[".", ","] | None = None
    """How to read 1.234, where a file cannot settle it."""
    negative_side: Literal["CR", "DR"] | None = None
    """Which is below zero, where amounts end in CR or DR."""
    empty_markers: OneOrMore[str] | None = None
    """What stands for an empty cell in every column. By default NULL, N/A, - and their like do, except in text."""
    format: Annotated[str, AfterValidator(_format)] | None = None
    """The one [format](formats.md) that its files are in, such as `"csv"`. By default, the content decides."""
    reader: Annotated[ExistingFile, AfterValidator(_reader)] | None = None
    """A Python file whose `read(file)` gives the rows of a [format of your own](formats.md#a-format-of-your-own)."""
    read_timeout: Annotated[Duration, Field(gt=timedelta())] | None = None
    """How long reading one file may take. By default a minute, and five seconds more for each MiB."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """The encoding of its text files. By default, the bytes decide."""
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    """What separates the cells of its text files. By default, the header decides."""
    sheet: str | Annotated[int, Field(ge=1)] | None = None
    """The sheet to read, by name, glob or place from 1; a page's tables count as sheets. By default, the header's."""
    sheets: OneOrMore[Filled] = ()
    """Names or globs, such as `"*"`. Each matching sheet with the header is loaded; `"!Summary"` leaves one out."""
    header_row: Annotated[int, Field(ge=0)] | None = None
    """The header's row, from 1. With `0` there is none, and the columns come in their declared order."""
    records: str | None = None
    """The path to the records of a JSON or XML file, such as `"data/orders"`. By default, the columns decide."""
    explode: str | None = None
    """A list inside each JSON or XML record. Each of its items makes a row, with the record's other fields. A step in
    braces makes a row of each field of an object."""
    namespaces: dict[str, str] = Field(default_factory=dict)
    """The XML namespaces that prefixes in `records` stand for. A name without a prefix matches in any."""
    footers: Literal["detect", "none"] = "detect"
    """`"none"` takes every row for data, even one that reads like a total or a note."""
    last_line: Literal["check", "trust"] = "check"
    """`"trust"` takes a last row without a line end as whole, even if its last cell is unusually short or empty."""
    trailer: Trailer | None = None
    """A last row that gives a control count or control totals."""

    @property
    def stored_columns(self) -> dict[str, Column]:
        """The columns that reach the destination."""
        return {name: column for name, column in self.columns.items() if column.keep}

    @property
    def cell_columns(self) -> dict[str, Column]:
        """The columns that have a cell of their own in each row."""
        turned = (self.unpivot.names, self.unpivot.values) if self.unpivot else ()
        columns = self.columns.items()
        return {name: one for name, one in columns if not (one.source or one.sql is not None or name in turned)}

    @property
    def headed_columns(self) -> dict[str, Column]:
        """The columns that are found by their headers."""
        return {name: column for name, column in self.cell_columns.items() if not column.at}

    @property
    def is_fixed_width(self) -> bool:
        return any(isinstance(column.at, Span) for column in self.columns.values())

    @property
    def has_header(self) -> bool:
        if self.header_row is not None:
            return self.header_row > 0
        return not self.columns or self.unpivot is not None or bool(self.headed_columns)

    def headers(self) -> Iterator[tuple[str, str]]:
        """Each header that means a column, with that column's name."""
        return ((header, name) for name, column in self.headed_columns.items() for header in (name, *column.aliases))

    def formulas(self) -> dict[str, Formula]:
        """Compile each column's `sql`, in an order in which they can be worked out."""
        formulas = {
            name: self._compiled(f"columns.{name}.sql", column.sql, column.type)
            for name, column in self.columns.items()
            if column.sql is not None
        }
        try:
            order = TopologicalSorter({name: formula.inputs for name, formula in formulas.items()}).static_order()
            return {name: formulas[name] for name in order if name in formulas}
        except CycleError as error:
            raise ValueError(
                f"columns.{error.args[1][0]}.sql depends on itself; read the file's own column under another name, "
                "with its header in aliases"
            ) from None

    def condition(self) -> Formula | None:
        """Compile `where`."""
        return None if self.where is None else self._compiled("where", self.where, "condition")

    def _compiled(self, key: str, text: str, result: str) -> Formula:
        try:
            return compile_sql(text, tuple((name, column.type) for name, column in self.columns.items()), result)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None

    def says_nil(self, text: str) -> bool:
        """Tell whether a mail's text says only what `nil` lists, apart from a greeting and a signature."""
        body = _SIGN_OFF.split(_GREETING.sub("", text[:20_000], count=1), maxsplit=1)[0]
        paragraphs = [" ".join(part.split()) for part in re.split(r"\n\s*\n", body) if part.strip()]
        return bool(paragraphs) and all(matches(paragraph, self.nil) for paragraph in paragraphs)

    @field_validator("columns")
    @classmethod
    def _can_be_told_apart(cls, columns: dict[str, Column]) -> dict[str, Column]:
        if len(columns) > MOST_COLUMNS:
            raise ValueError(f"a feed may have at most {MOST_COLUMNS:,} columns")
        owners: dict[str, str] = {}
        headers: dict[str, str] = {}
        for name, column in columns.items():
            if name.lower() in RESERVED or not name.strip() or not name.isprintable():
                raise ValueError(f'a column cannot be named "{name}"; give it another name, with this one in aliases')
            if (other := owners.setdefault(name.casefold(), name)) != name:
                raise ValueError(f'"{other}" and "{name}" differ only in letter case, which databases ignore')
            for alias in () if column.source or column.at or column.sql else (name, *column.aliases):
                if (other := headers.setdefault(alias.casefold(), name)) != name:
                    raise ValueError(f'the header "{alias}" would mean both "{other}" and "{name}"')
        return columns

    @model_validator(mode="after")
    def _names_declared_columns(self) -> Self:
        for name in self.key:
            if name not in self.columns:
                raise ValueError(
                    f'key names "{name}", which is not a declared column.{did_you_mean(name, self.columns)}'
                )
            if not self.columns[name].keep:
                raise ValueError(f'key names "{name}", which has keep = false')
        for name in self.trailer.totals if self.trailer else ():
            if name not in self.cell_columns or not self.columns[name].is_number or self.columns[name].map:
                raise ValueError(f'trailer.totals names "{name}", which is not a number column of the file\'s rows')
        for key, name in self.unpivot or ():
            if (column := self.columns.get(name)) is None:
                hint = did_you_mean(name, self.columns)
                raise ValueError(f'unpivot.{key} names "{name}", which is not a declared column.{hint}')
            if column.source or column.at or column.sql or column.fill:
                raise ValueError(f'unpivot.{key} names "{name}", which therefore takes no from, at, sql or fill')
        self.formulas()
        self.condition()
        return self

    @model_validator(mode="after")
    def _describes_one_layout(self) -> Self:
        if self.columns and not (self.cell_columns or self.unpivot):
            raise ValueError("columns needs one that is in the file's rows, without from or sql")
        if self.columns and not self.stored_columns:
            raise ValueError("columns all have keep = false, so nothing would be stored")
        if self.sheets and self.sheet is not None:
            raise ValueError("sheet names one sheet and sheets several; set only one of them")
        if self.unpivot and self.unpivot.names == self.unpivot.values:
            raise ValueError("unpivot.names and unpivot.values must be different columns")
        if self.unpivot and (self.header_row == 0 or self.is_fixed_width):
            raise ValueError("unpivot needs a file with a header")
        trailing = (self.trailer.count, *self.trailer.totals.values()) if self.trailer else ()
        if self.is_fixed_width:
            for name in self.headed_columns:
                raise ValueError(f'columns.{name} needs at, such as "11-18", since the file is fixed-width')
        elif self.format == "fixed" or any(isinstance(place, Span) for place in trailing):
            raise ValueError('a fixed-width file needs each column\'s characters, such as at = "11-18"')
        else:
            places: dict[object, str] = {}
            for name, column in self.cell_columns.items():
                if column.at and span_of(column.at).last > MOST_COLUMNS:
                    raise ValueError(f"columns.{name}.at is past the {MOST_COLUMNS:,} cells that a row may have")
                if column.at and (other := places.setdefault(column.at, name)) != name:
                    raise ValueError(f'columns.{name}.at is the cell of "{other}"; copy it with sql = "{other}"')
        types = {column.source_label for column in self.columns.values() if column.source_kind == "record"}
        if self.record_type in types | ({self.trailer.label} if self.trailer else set()):
            raise ValueError(f'record_type "{self.record_type}" is the type of the rows, not of a header or trailer')
        return self
