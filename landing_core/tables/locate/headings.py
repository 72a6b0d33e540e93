"""Find the values that a report writes once for many rows: in its title, or in the heading of a section."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import polars as pl

from landing_core.formats.grid import Grid
from landing_core.settings.reading import ReadOptions
from landing_core.tables.locate import labels
from landing_core.tables.locate.header import Header
from landing_core.tables.values.base import PADDING

_CONTINUED = r"(?i)[\s,-]*\((?:continued|cont'?d?\.?)\)$|\s+- continued$"
_NO_HEADING = "|".join(
    (
        labels.IS_TOTAL,
        labels.ROW_COUNT,
        labels.RULE,
        labels.CUT_SHORT,
        labels.NIL_RETURN,
        labels.NOTE,
    )
)


def labels_of(options: ReadOptions, kind: str) -> tuple[str, ...]:
    """List the labels that columns take their values from, such as the "Account" of "title:Account"."""
    columns = options.columns.values()
    return tuple(dict.fromkeys(column.source_label for column in columns if column.source_kind == kind))


def _spelt(label: str) -> str:
    return r"[ \xa0_]+".join(map(pl.escape_regex, label.split()))


@lru_cache(maxsize=256)
def value_patterns(label: str, known: tuple[str, ...]) -> tuple[str, str, str]:
    """Match a label's value in a line whose cells are joined by tabs: after a colon, beside it, or after a space."""
    others = "|".join(_spelt(other) for other in known if other)
    start = rf"(?i)(?:^|\t|  |[,;|] |\d ){_spelt(label)}\.? *"
    # It ends with its cell, or where the next label starts.
    value = rf"([^\t]*?)(?:(?:  |[,;|] )[^:\t]+:(?:\s|$)| (?:{others}) *:|\t|$)"
    return rf"{start}[:=#][ \t]?\s*{value}", rf"{start}\t{value}", rf"(?i)^{_spelt(label)} +([^\t:]+)$"


def title_lines(grid: Grid, header: Header, options: ReadOptions) -> list[tuple[int, str]]:
    """Give the number and text of each line above the table, with tabs between its cells."""
    rows = (row[-1:] if options.is_fixed_width else row for row in grid.top[: header.index + (not header.is_written)])
    lines = ("\t".join(filter(None, ((cell or "").strip(PADDING) for cell in row))) for row in rows)
    return [*((0, note) for note in grid.notes), *((row, line) for row, line in enumerate(lines, 1) if line)]


def title_values(label: str, known: tuple[str, ...], lines: Sequence[tuple[int, str]]) -> dict[str | None, int]:
    """Find what the title gives for a label, with the row of each. More than one value is a doubt."""
    names = {name.casefold() for name in known}
    for (_, line), (row, below) in pairwise(lines):
        cells, values = [cell.rstrip(":").casefold() for cell in line.split("\t")], below.split("\t")
        if label.casefold() in cells and len(cells) == len(values) and any(map(names.issuperset, pairwise(cells))):
            return {values[cells.index(label.casefold())]: row}  # labels side by side have their values beneath
    for way, pattern in enumerate(value_patterns(label, known)):
        found = {match[1].strip(): row for row, line in lines if (match := re.search(pattern, line[:2000]))}
        if way == 2:  # "Account 4471" gives one, and "Account statement" does not
            numbered = {value: row for value, row in found.items() if re.search(r"\d", value.split()[0])}
            found = numbered or {value: row for value, row in found.items() if not value[0].islower()}
        if found:
            return {None if not value or value.endswith(":") else value: row for value, row in found.items()}
    return {}


def labelled_headings(cells: pl.DataFrame, known: tuple[str, ...], numbers: tuple[int, ...]) -> pl.DataFrame:
    """Give each label's value in each line, or null. `numbers` are the places of the number columns."""
    outline, values = _heading_expressions(known, numbers)
    return cells.select(outline).select(values)


@lru_cache(maxsize=256)
def _heading_expressions(known: tuple[str, ...], numbers: tuple[int, ...]) -> tuple[list[pl.Expr], list[pl.Expr]]:
    joined = pl.concat_str(pl.all(), separator="\t", ignore_nulls=True).str.replace_all(r" *\t[\t ]*", "\t")
    figures = pl.sum_horizontal(0, *(pl.nth(place).str.contains("^[^:]*[0-9][^:]*$") for place in numbers))
    line = pl.col("line")
    count = line.str.count_matches("\t", literal=True) + 1
    # A heading may carry its group's totals, but a line with figures and other words too is data.
    is_data = (pl.col("figures") > 0) & (count - pl.col("figures") > 1 + line.str.contains(r"^[^\t]*:\t"))
    values = []
    for place, label in enumerate(known):
        after_colon, beside, after_space = map(line.str.extract, value_patterns(label, known))
        value = pl.coalesce(after_colon, pl.when(count <= 2 * len(known)).then(beside), after_space)
        values.append(pl.when(~is_data).then(value.str.replace(_CONTINUED, "")).alias(str(place)))
    return [joined.str.strip_chars(PADDING).alias("line"), figures.alias("figures")], values


def plain_headings(texts: pl.Series) -> pl.Series:
    """Give each lone text as a heading, or null if it is something else that reports write."""
    text = pl.first()
    is_heading = ~text.str.contains(_NO_HEADING)
    return (
        texts.to_frame()
        .select(pl.when(is_heading).then(text.str.replace(_CONTINUED, "").str.strip_suffix(":")))
        .to_series()
    )
