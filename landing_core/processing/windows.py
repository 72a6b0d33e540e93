"""Files that replace a range of dates: whose rows they replace, and what is odd in one."""

from collections.abc import Callable, Iterable
from datetime import date
from itertools import islice, pairwise

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.slots import base_part
from landing_core.manifest.files import File
from landing_core.routing.placement import short_part
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import split_time
from landing_core.tables.table import Table

_LONG_GAP = 14  # days without a row
_FILES_TRIED = 3


def window_part(feed: Feed, file: File) -> str:
    """Give the account, depot or other part whose rows a file replaces. Its time or document id only orders it."""
    part = split_time(base_part(file.part))[0] if feed.is_timed else base_part(file.part)
    if file.document_id:
        part = f":{part}:".replace(f":{short_part(file.document_id)}:", ":").strip(":")
    return part


def check_for_stray_date(
    feed: Feed, table: Table, earlier: Iterable[File], table_of: Callable[[File], Table | None]
) -> None:
    """Hold a file whose window is mostly one gap, in which earlier files have rows. A mistyped year would wipe them."""
    assert feed.window_column
    column = pl.col(feed.window_column).cast(pl.Date)
    days: list[date] = table.lazy().select(column.unique().sort()).collect().to_series().to_list()
    start, end = max(pairwise(days), key=lambda pair: pair[1] - pair[0], default=(days[0], days[0]))
    if (end - start).days <= max(_LONG_GAP, (days[-1] - days[0]).days / 2):
        return
    spans = ((one, one.spans.get(feed.window_column)) for one in earlier)
    across = (one for one, span in spans if span and span[0] < str(end) and str(start) < span[1])
    for other in islice(across, _FILES_TRIED):
        theirs = table_of(other)
        if theirs and theirs.lazy().filter(column.is_between(start, end, closed="none")).head(1).collect().height:
            raise FileProblem(
                Reason.ROW_COUNT,
                f"It has no row between {start} and {end}, so it would remove every row that is loaded for that time.",
                code="stray_date",
                params={"file": other.id, "column": feed.window_column, "first": str(start), "last": str(end)},
                partner="Please check those two dates.",
                clerk="Approve it only if those rows should go.",
            )
