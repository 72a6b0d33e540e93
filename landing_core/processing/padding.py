"""Notice ids that have lost their leading zeros, as they do when a spreadsheet saves them."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.wording import quoted
from landing_core.manifest.files import File
from landing_core.processing.evidence import TELLING
from landing_core.settings.feed import Feed
from landing_core.tables.table import Table


def check_keys_keep_their_zeros(
    feed: Feed, table: Table, other: File, table_of: Callable[[File], Table | None]
) -> None:
    """Hold a file with shorter ids than the last, `other`, in which they were padded to one width."""
    for name in (name for name in feed.key if table.schema.get(name) == pl.String):
        if not (ours := _digit_ids(table, name)) or ours.is_padded:
            continue
        theirs = (rows := table_of(other)) and _digit_ids(rows, name)
        if not (theirs and theirs.is_padded and theirs.rows >= TELLING):
            continue
        if len(ours.shortest) < len(theirs.shortest) == theirs.width:
            raise FileProblem(
                Reason.STALE_COPY,
                f"Its {name} has {quoted(ours.shortest)}, where file {other.id} had {quoted(theirs.shortest)}. "
                "Its leading zeros seem lost, so its rows would not match those that are loaded.",
                code="lost_zeros",
                params={"file": other.id, "column": name},
                partner="Please send it as it was exported, without saving it in a spreadsheet.",
                clerk="Ask for it again with its zeros.",
            )


class _DigitIds(NamedTuple):
    shortest: str
    width: int  # of the longest
    is_padded: bool
    rows: int


def _digit_ids(table: Table, name: str) -> _DigitIds | None:
    """Describe the values of a text column that are all digits, if it has any."""
    ids = pl.col(name)
    lengths = ids.str.len_bytes()
    facts = ids.get(lengths.arg_min()), lengths.max().alias(" width"), ids.str.contains("^0.").any().alias(" padded")
    digits = table.lazy().select(ids).filter(ids.str.contains("^[0-9]+$")).collect()
    return _DigitIds(*digits.select(*facts, pl.len().alias(" rows")).row(0)) if digits.height else None
