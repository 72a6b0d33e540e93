"""Draft how a sample is to be read: find its layout, type its columns, and correct both by reading it back."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from landing_core.base.content import Content
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.wording import listed, quoted
from landing_core.drafting.cells import CellKind, filled, kind_of
from landing_core.drafting.columns import DraftColumn, shorten_names
from landing_core.drafting.corrections import Corrector
from landing_core.drafting.foreign import check_is_readable, no_table
from landing_core.drafting.layout import Layout, Sample, layout_of
from landing_core.drafting.lines import delimited_records, fixed_width, is_split_by_spaces, is_split_evenly
from landing_core.drafting.proof import Loss, Proof, ReadBack
from landing_core.drafting.shapes import recognise_shapes
from landing_core.drafting.sheets import choose_sheets
from landing_core.formats import open_grids
from landing_core.formats.isolated import isolated
from landing_core.formats.records import fixed_part
from landing_core.formats.statements import FIELDS
from landing_core.settings.columns import Column
from landing_core.settings.reading import MOST_COLUMNS, ReadOptions
from landing_core.tables.locate.header import empty_file
from landing_core.tables.table import Hints, Table

Settings = dict[str, Any]  # of a feed, as its TOML has them

# What a person may settle for a draft. The first few decide which grids there are.
_OF_GRIDS = ("format", "encoding", "delimiter", "sheet", "records", "explode", "reader", "footers")
CHOICES = (*_OF_GRIDS, "sheets", "header_row", "record_type", "date_order", "decimal_mark", "negative_side")

_BANK_TYPES = {"booked": "date", "value_date": "date", "amount": "decimal(18,3)"}
_WHOLE_LINES = {"line": Column.model_validate({"type": "text", "at": "1-2"})}
_FIRST_CELL = {"first": Column(type="text", at=1)}


@dataclass(frozen=True)
class ColumnProfile:
    name: str  # fit for a database
    header: str  # as the file has it; empty if it has none
    type: str
    settings: Settings  # its others, such as `aliases`, `at` or `from`
    empty_count: int = 0
    distinct_count: int = 0
    least: str | None = None
    greatest: str | None = None
    examples: Sequence[str] = ()  # the commonest values
    is_unique: bool = False  # full, and no value repeats


@dataclass(frozen=True)
class Profile:
    format: str
    sheet: str | None
    sheet_names: Sequence[str]
    header_row: int  # 0 if it has none, or if its fields have names of their own
    columns: list[ColumnProfile]
    settings: Settings  # the feed's others, with those that were chosen
    assumed: dict[str, str]  # what the sample needs and cannot settle, with the value that was used to describe it
    notes: list[str]  # for a person: why it has those settings
    proof: Proof
    preamble: Sequence[str]
    others: list[Settings]  # the choices that would draft each other table in the file
    second_table: Loss | None = None  # below the first, in the same grid; no other types or settings would load it

    @property
    def row_count(self) -> int:
        return self.proof.row_count

    def published(self) -> dict[str, Any]:
        """Give it as `suggest --json` prints it."""
        proof = asdict(replace(self.proof, stop=None)) | {"holds": self.proof.holds}
        proof["stop"] = self.proof.stop and self.proof.stop.as_json()
        warnings = [*self.notes, *(() if self.proof.holds else self.proof.sentences)]
        return asdict(replace(self, proof=Proof())) | {
            "row_count": self.row_count,
            "proof": proof,
            "warnings": warnings,
        }

    def draft(self) -> dict[str, str | Settings]:
        """Give a feed's `columns`, as its settings would have them."""
        return {one.name: {"type": one.type} | one.settings if one.settings else one.type for one in self.columns}


def profile(
    content: Content, scratch: Path, hints: Hints | None = None, chosen: Mapping[str, Any] | None = None
) -> Profile:
    """Raises FileProblem for a file that holds no table. `chosen` has any of `CHOICES` that are settled already."""
    given = {name: value for name, value in (chosen or {}).items() if name in CHOICES}
    return _profile(content, _grid_options(given), given, hints or Hints(), scratch)


def _grid_options(chosen: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions.model_validate(
        {name: chosen[name] for name in _OF_GRIDS if chosen.get(name, "fixed") != "fixed"}
    )


@isolated
def _profile(content: Content, options: ReadOptions, chosen: Settings, hints: Hints, scratch: Path) -> Profile:
    check_is_readable(content, options)
    try:
        layout = _find_layout(content, chosen, hints, scratch)
    except FileProblem as problem:
        if problem.reason not in (Reason.BAD_VALUES, Reason.TRUNCATED):
            raise
        # A statement that does not add up still shows its columns. Reading it back will say what is wrong.
        layout = _find_layout(content, chosen | {"footers": "none"}, hints, scratch)
    through = {} if "records" in chosen else layout.through
    if explode := "explode" not in chosen and (through.get("explode") or layout.settings.get("explode")):
        others = layout.others
        layout = _find_layout(content, chosen | through | {"explode": explode}, hints, scratch)
        layout.settings["explode"], layout.others = explode, others
        shorten_names(layout.columns, ".".join(fixed_part(explode.split("/"))) + ".")
        if through:  # a parent with no items would make a row of its own
            layout.keep_rows_with([one for one in layout.columns if one.header.split(".")[0] == explode.split("/")[0]])
        layout.notes.append(f"Each item of {explode} makes a row, with the other fields of its record.")
    if not layout.columns:
        raise empty_file()
    if len(layout.columns) > MOST_COLUMNS:
        raise no_table(f"It has more than the {MOST_COLUMNS:,} columns that a feed may have.")
    corrector = Corrector(layout, chosen, hints)
    read = corrector.settle(content, scratch)
    _check_is_a_table(layout, read.proof.stop)
    _guard_places(layout)
    return _described(layout, corrector, read)


def _samples(content: Content, options: ReadOptions, hints: Hints, scratch: Path) -> list[Sample]:
    samples = map(Sample.of, open_grids(content, options, scratch, hints))
    return [replace(one, grid=replace(one.grid, batches=lambda: iter(()))) for one in samples]  # let go of other rows


def _find_table(content: Content, chosen: Settings, hints: Hints, scratch: Path) -> Layout:
    options = _grid_options(chosen)
    samples = _samples(content, options, hints, scratch)
    if samples[0].grid.delimiter and "delimiter" not in chosen and not is_split_evenly(samples[0]):
        grid = next(open_grids(content, ReadOptions(columns=_WHOLE_LINES, encoding=options.encoding), scratch, hints))
        lines = [line for (line,) in Sample.of(grid, as_lines=True).rows]
        if is_split_by_spaces(lines) and chosen.get("format") != "fixed":
            layout = _find_table(content, chosen | {"delimiter": " "}, hints, scratch)
            layout.settings["delimiter"] = " "
            return layout
        if found := fixed_width(replace(samples[0], grid=grid), lines, chosen):
            return found
    if samples[0].grid.delimiter and "header_row" not in chosen and (found := delimited_records(samples[0], chosen)):
        return found
    layout = choose_sheets([layout_of(one, chosen) for one in samples], chosen)
    if samples[0].grid.format == "a workbook" and any("at" in column.settings for column in layout.columns):
        # A sheet's empty columns at the left are read only for a feed that counts places.
        samples = _samples(content, options.model_copy(update={"columns": _FIRST_CELL}), hints, scratch)
        layout = choose_sheets([layout_of(one, chosen) for one in samples], chosen)
    return layout


def _find_layout(content: Content, chosen: Settings, hints: Hints, scratch: Path) -> Layout:
    layout = _find_table(content, chosen, hints, scratch)
    if "record_type" not in layout.settings:
        recognise_shapes(layout)
    grid = layout.sample.grid
    if grid.record_paths and grid.record_paths[0]:
        layout.settings["records"] = grid.record_paths[0]
        layout.others += ({"records": path} for path in grid.record_paths[1:])
    if grid.explode:
        layout.settings["explode"] = grid.explode
    if grid.facts.get("encoding_guessed"):
        layout.settings["encoding"] = grid.facts["encoding"]
        words = listed(map(quoted, grid.facts.get("encoding_words", ())[:4]))
        layout.notes.append(f"Its encoding is a guess. Check that these are spelt rightly: {words}.")
    if grid.delimiter and not layout.header_row and len(layout.columns) > 1:
        layout.settings["delimiter"] = "tab" if grid.delimiter == "\t" else grid.delimiter
    if grid.delimiter and len(layout.columns) == 1 and min(map(len, layout.columns[0].cells), default=0) > 20:
        layout.notes.append(
            'Each line is one value. If it is fixed-width text, give each column its place: at = "1-10".'
        )
    if grid.is_all_data and tuple(one.header for one in layout.columns) == FIELDS:
        _as_statement(layout)
    return layout


def _guard_places(layout: Layout) -> None:
    """A column that is added on the left of one that goes by place would put other values under its name."""
    places = (one.settings.get("at", 0) for one in layout.columns if "from" not in one.settings)
    if not layout.is_fixed_width and "unpivot" not in layout.settings and any(place > 1 for place in places):
        layout.settings["drift"] = "reject"
        layout.notes.append("A new column could move those that go by place, so it stops the file.")


def _as_statement(layout: Layout) -> None:
    """A bank format's fields have known types, whether or not this statement fills them."""
    for column in layout.columns:
        column.type, column.is_code = {"type": _BANK_TYPES.get(column.name, "text")}, True
    if all(re.search(r"^-?\d+(?:\.\d\d?0*)?$", cell) for cell in layout.columns[FIELDS.index("amount")].cells):
        layout.columns[FIELDS.index("amount")].type = {"type": "decimal(18,2)"}


def _described(layout: Layout, corrector: Corrector, read: ReadBack) -> Profile:
    grid, proof = layout.sample.grid, replace(read.proof, stop=read.proof.stop or corrector.question)
    row = layout.second_table
    second_table = Loss("table", row, " | ".join(filled(layout.sample.rows[row - 1]))) if row else None
    if second_table and not read.proof.stop:
        proof = replace(proof, losses=[second_table, *proof.losses])
    return Profile(
        grid.format,
        grid.name,
        grid.sheet_names,
        layout.header_row,
        [_describe(column, read.table) for column in layout.columns],
        corrector.settings,
        corrector.assumed,
        [*layout.notes, *filter(None, map(_why_text, layout.columns))],
        proof,
        read.table.preamble if read.table else (),
        layout.others,
        second_table,
    )


def _check_is_a_table(layout: Layout, stop: FileProblem | None) -> None:
    if stop and stop.code == "bad_rows" and not layout.header_row and stop.params["bad"] * 2 > stop.params["rows"]:
        raise no_table("Its lines are too unlike each other to be the rows of a table.")
    lines = [" ".join(filled(row)) for row in layout.sample.rows if any(row)]
    is_uneven = len(layout.columns) == 1 or len({len(row) for row in layout.below}) > 1
    prose = sum(len(line.split()) > 5 and (is_uneven or line[-1] in ".?!") for line in lines)
    if layout.sample.grid.delimiter and not layout.body.typed and prose * 2 > len(lines):
        raise no_table("It is plain text, with no columns.")


def _why_text(column: DraftColumn) -> str | None:
    """Say what keeps a column that is mostly of numbers or dates from having that type."""
    if column.type["type"] != "text" or column.is_code:
        return None
    kinds = Counter(map(kind_of, column.cells))
    for kind in (CellKind.DATE, CellKind.NUMBER):
        if kinds[kind] and kinds[kind] >= 0.75 * (kinds.total() - kinds[CellKind.EMPTY]):
            odd = min((cell for cell in column.cells if kind_of(cell) not in (kind, CellKind.EMPTY)), default=None)
            why = (
                f"{quoted(odd, 40)} is no {kind.value}"
                if odd
                else f"its cells cannot all be read as one kind of {kind.value}"
            )
            return f"{column.name} is text, since {why}."
    return None


def _describe(column: DraftColumn, table: Table | None) -> ColumnProfile:
    settings = {name: value for name, value in column.type.items() if name != "type"} | column.settings
    plain = ColumnProfile(column.name, column.header, column.type["type"], settings)
    if table is None:
        return replace(plain, examples=sorted(column.cells)[:5])
    values = table.lazy().select(pl.selectors.by_name(column.name).alias("value")).collect().to_series()
    counts = values.drop_nulls().value_counts()
    least, greatest = (None if end is None else str(end) for end in (values.min(), values.max()))
    commonest = counts.top_k(5, by=["count", "value"], reverse=[False, True]).sort(
        "count", "value", descending=[True, False]
    )
    return replace(
        plain,
        empty_count=values.null_count(),
        distinct_count=counts.height,
        least=least,
        greatest=greatest,
        examples=[str(value) for value in commonest["value"]],
        is_unique=counts.height == len(values) > 1,
    )
