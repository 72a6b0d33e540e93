"""What a file changed, or would change, in the rows of its date."""

from collections.abc import Sequence

import polars as pl
from sqlmodel import Session, select

from landing_core.base.errors import UsageError
from landing_core.base.outcomes import Status
from landing_core.base.slots import base_part
from landing_core.dock import Dock
from landing_core.manifest.files import File
from landing_core.processing.evaluation import Evaluator
from landing_core.queries.files import file_by_id
from landing_core.settings.feed import Feed
from landing_core.tables.compare import RowDiff, diff


def differences(
    dock: Dock, file_id: int, against: int | None = None, limit: int | None = 200, offset: int = 0
) -> tuple[list[File], RowDiff]:
    """Compare a file with another: by default, with those that it replaced or would replace."""
    with dock.manifest.read() as session:
        new = file_by_id(session, file_id)
        old = [file_by_id(session, against)] if against else _rivals(session, new)
    if not old or new.feed is None:
        raise UsageError(f"File {file_id} has no earlier version to be compared with.")
    feed = dock.settings.feed(new.feed)
    reader = Evaluator(dock, feed).reader

    def rows_of(file: File) -> pl.DataFrame:
        if file.pruned_at:
            raise UsageError(f"File {file.id} has been pruned.")
        with dock.scratch() as scratch:
            read = reader.read(file, scratch)
            if read.table is None:
                raise UsageError(f"File {file.id} has no rows to compare. {read.stop or ''}".strip())
            return read.table.lazy().collect()

    return old, compared(feed, list(map(rows_of, old)), [rows_of(new)], limit, offset)


def compared(
    feed: Feed, old: Sequence[pl.DataFrame], new: Sequence[pl.DataFrame], limit: int | None, offset: int = 0
) -> RowDiff:
    """Compare rows, pairing them by the feed's key or, with none, by columns that do tell these rows apart."""
    columns = feed.stored_columns
    first = [name for name, column in columns.items() if column.kind in ("text", "integer")][:1]
    required = [name for name, column in columns.items() if column.required and column.kind in ("text", "integer")]
    words = [name for name, column in columns.items() if column.kind == "text" or column.is_dated]
    singly = dict.fromkeys([*(name for name, column in columns.items() if column.unique), *(required or first)[:1]])
    return diff(old, new, feed.key, limit, offset, [*([name] for name in singly), required, words])


def _rivals(session: Session, file: File) -> list[File]:
    same_date = session.exec(select(File).filter_by(feed=file.feed or "", business_date=file.business_date))
    others = [one for one in same_date if one.id != file.id and base_part(one.part) == base_part(file.part)]
    if file.status in (Status.LOADED, Status.SUPERSEDED) and file.version:
        replaced = [one for one in others if one.gave_way_to == file.id and one.status == Status.SUPERSEDED]
        # Where a version between them has been withdrawn, its own predecessor has passed to this one too.
        latest = {one.part: one for one in sorted(replaced, key=lambda one: one.version or 0) if one.version}
        return list(latest.values())
    current = [one for one in others if one.status == Status.LOADED]
    named = file.problem.get("params", {}).get("replaces", ())
    return [one for one in current if one.id in named] or current
