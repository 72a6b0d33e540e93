"""Tell a column that was renamed from one that was dropped and another that was added."""

from landing_core.formats.columns import spellings
from landing_core.manifest.files import File
from landing_core.settings.feed import Feed
from landing_core.tables.table import Table


def lost_columns(feed: Feed, file: File) -> list[str]:
    """List the columns that a file was loaded with, which the feed now has neither by name nor by alias."""
    known = {spellings(one)[-1] for name, column in feed.columns.items() for one in (name, *column.aliases)}
    return [name for name in file.columns if spellings(name)[-1] not in known]


def renaming(feed: Feed, file: File, table: Table) -> tuple[list[str], list[str]] | None:
    """Give a file's lost columns and the new ones that it leaves empty, if it has both: one may be the other."""
    empty = [name for name in feed.stored_columns if name not in file.columns and not _fills(table, name)]
    if not (table.row_count and empty and (lost := lost_columns(feed, file))):
        return None
    # A new column may have found a lost one's values by its place, or by the alias that both had.
    former = {spellings(name)[-1] for name in file.columns}
    found = (column for name, column in feed.stored_columns.items() if name not in (*file.columns, *empty))
    heirs = [one for one in found if one.at or (one.aliases and not former & {spellings(a)[-1] for a in one.aliases})]
    return (lost, empty) if len(lost) > len(heirs) else None


def note_columns(feed: Feed, file: File, table: Table) -> None:
    """Once a column is dropped or renamed, record those that a file now fills. A doubtful renaming stays in doubt."""
    if not feed.columns.keys() >= {*file.columns} and not renaming(feed, file, table):
        file.columns = [name for name in feed.columns if name in file.columns or _fills(table, name)]


def _fills(table: Table, name: str) -> bool:
    return name in table.schema and any(piece[name].count() for piece in table.batches())
