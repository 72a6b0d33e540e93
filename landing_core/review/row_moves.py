"""Which rows of which files would come into a feed's table, and which would go."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Literal

import polars as pl
from sqlmodel import col, select

from landing_core.base.errors import Unavailable
from landing_core.base.outcomes import Status
from landing_core.base.slots import base_part
from landing_core.base.wording import counted, quoted
from landing_core.dock import Dock
from landing_core.manifest.database import in_chunks
from landing_core.manifest.files import File
from landing_core.processing.evaluation import Evaluator
from landing_core.processing.windows import window_part
from landing_core.review.differences import compared
from landing_core.settings.feed import Feed
from landing_core.tables.compare import RowDiff

Way = Literal["come", "go"]

ROWS_SHOWN = 10  # of each kind
MOST_SEARCHED = 200  # of a feed's other files, for the rows that a file hides

_WAYS: Sequence[Way] = ("go", "come")
_SEARCHED_BYTES = 64 << 20
_SHOWN_BYTES = 16 << 20  # of files, past which their rows are counted and not listed
_FILES_OF_A_DATE = 1000


@dataclass(frozen=True)
class RowMove:
    """Rows of one file that enter a table, or leave it."""

    way: Way
    count: int
    file_id: int | None  # None for a corrected copy that has not landed
    filename: str
    feed: str
    business_date: date
    fingerprint: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        verb = f"{self.way}{('s' if self.way == 'come' else 'es') * (self.count == 1)}"
        file = quoted(self.filename) + (f" (file {self.file_id})" if self.file_id else "")
        place = f"{'into' if self.way == 'come' else 'from'} {self.feed}, for {self.business_date}"
        return f"{counted(self.count, 'row')} of {file} {verb} {place}."


@dataclass(frozen=True)
class TableChange:
    """What would become of one feed's table."""

    feed: str
    moves: Sequence[RowMove]
    diff: RowDiff | None = None  # the first of the rows themselves
    caveat: str = ""


def table_changes(dock: Dock, after: Mapping[int, File], with_rows: bool = False) -> list[TableChange]:
    """Compare files as a rehearsal has left them with the manifest."""
    with dock.manifest.read() as session:
        chunks = (session.exec(select(File).where(col(File.id).in_(chunk))) for chunk in in_chunks(list(after)))
        before = [file for chunk in chunks for file in chunk]
    old, new = (
        {_state(file): file for file in some if file.status == Status.LOADED} for some in (before, after.values())
    )
    going, coming = (
        [file for state, file in own.items() if state not in other] for own, other in ((old, new), (new, old))
    )
    changes = []
    for name in sorted({file.slot.feed for file in (*going, *coming)} & dock.settings.feeds.keys()):
        if (feed := dock.settings.feeds[name]).columns:
            with dock.scratch() as scratch:
                own = ([file for file in files if file.feed == name] for files in (going, coming))
                changes.append(_Table(dock, feed, scratch).change(*own, with_rows=with_rows))
    return changes


def _state(file: File) -> tuple[object, ...]:
    return file.id, file.feed, file.business_date, base_part(file.part), file.fingerprint, file.row_count


@dataclass(eq=False)
class _Rows:
    """Some of a file's rows."""

    file: File
    frame: pl.DataFrame | None = None  # None: all, and they have not been read
    window: tuple[Any, Any] | None = None  # of all of them, under `replace_by` a date

    @property
    def count(self) -> int:
        return self.file.row_count or 0 if self.frame is None else self.frame.height


class _Table:
    def __init__(self, dock: Dock, feed: Feed, scratch: Path) -> None:
        self._dock, self._feed, self._scratch = dock, feed, scratch
        self._reader = Evaluator(dock, feed).reader
        self._caveat = ""

    def change(self, going: list[File], coming: list[File], *, with_rows: bool) -> TableChange:
        """`going` are files that stop being loaded, and `coming` those that start."""
        feed = self._feed
        newest = max((file.slot.business_date for file in coming), default=date.min)
        tomorrow = self._dock.now().astimezone(feed.zone).date() + timedelta(days=1)
        if (feed.load == "snapshot" or feed.merges) and newest > tomorrow:
            self._caveat = f"{newest} has not come yet. No file of an earlier date will replace these rows."
        if feed.load == "snapshot":
            going, coming = self._of_the_newest_date(going, coming)
        sides = [[_Rows(file) for file in files] for files in (going, coming)]
        everything = [*sides[0], *sides[1]]
        wants_rows = with_rows and sum(rows.file.size for rows in everything) <= _SHOWN_BYTES
        is_read = (wants_rows or feed.merges) and all(map(self._read, everything))
        if is_read and feed.merges:
            sides = self._not_hidden(*sides)
        elif feed.merges:
            self._caveat = "A file cannot be read, so the rows that it hides, or that hide it, are not counted."
        moves = [
            RowMove(way, rows.count, rows.file.id, rows.file.filename, *rows.file.slot[:2], rows.file.fingerprint)
            for way, side in zip(_WAYS, sides, strict=True)
            for rows in sorted(side, key=lambda rows: _age(rows.file))
            if rows.count
        ]
        frames = [[rows.frame for rows in side if rows.frame is not None] for side in sides]
        diff = compared(feed, frames[0], frames[1], ROWS_SHOWN) if is_read and wants_rows and moves else None
        return TableChange(feed.name, moves, diff, self._caveat)

    def _read(self, rows: _Rows) -> bool:
        with suppress(Unavailable):
            if not rows.file.pruned_at and (table := self._reader.read(rows.file, self._scratch).table):
                rows.frame = table.lazy().collect()
                if (column := self._feed.window_column) and rows.frame.height:
                    rows.window = rows.frame[column].min(), rows.frame[column].max()
        return rows.frame is not None

    def _others(self, touched: Collection[File], most: int) -> list[File]:
        """List the feed's newest loaded files but those."""
        loaded = select(File).filter_by(feed=self._feed.name, status=Status.LOADED)
        loaded = loaded.order_by(col(File.business_date).desc(), col(File.arrived_at).desc(), col(File.id).desc())
        ids = {file.id for file in touched}
        with self._dock.manifest.read() as session:
            return [file for file in session.exec(loaded.limit(len(ids) + most)) if file.id not in ids]

    def _of_the_newest_date(self, going: list[File], coming: list[File]) -> tuple[list[File], list[File]]:
        """A snapshot's table has the newest date's files, so an older one changes nothing, and a newer one all."""
        others = self._others([*going, *coming], _FILES_OF_A_DATE)
        days = [max((file.slot.business_date for file in (*others, *own)), default=None) for own in (going, coming)]
        changing = others if days[0] != days[1] else []
        before, after = (
            [file for file in (*changing, *own) if file.business_date == day]
            for own, day in zip((going, coming), days, strict=True)
        )
        if hidden := [file for file in coming if file.business_date != days[1]]:
            self._caveat = f"The table shows only {days[1]}, so the rows of {hidden[0].business_date} are not in it."
        return before, after

    def _not_hidden(self, going: list[_Rows], coming: list[_Rows]) -> list[list[_Rows]]:
        """Under `upsert` and `replace`, a file hides older files' rows, and newer files hide its own."""
        others = list(self._overlapping([*going, *coming]))
        before, after = self._shown([*others, *going]), self._shown([*others, *coming])

        def only(here: dict[_Rows, pl.DataFrame], there: dict[_Rows, pl.DataFrame]) -> list[_Rows]:
            return [
                _Rows(rows.file, frame.join(there[rows], on="_row", how="anti") if rows in there else frame)
                for rows, frame in here.items()
            ]

        return [only(before, after), only(after, before)]

    def _overlapping(self, touched: Sequence[_Rows]) -> Iterator[_Rows]:
        """Give the other files' rows that those would hide, or be hidden by, from the newest file back."""
        on, size, searched = list(self._feed.replacing_columns), 0, 0
        sought = pl.concat(rows.frame.select(on) for rows in touched if rows.frame is not None).unique()
        for file in self._others([rows.file for rows in touched], _FILES_OF_A_DATE * 10):
            if self._feed.window_column and not any(self._may_overlap(file, rows) for rows in touched):
                continue
            if sought.is_empty():
                return
            size, searched = size + file.size, searched + 1
            if (
                (size > _SEARCHED_BYTES and searched > 2)
                or searched > MOST_SEARCHED
                or not self._read(rows := _Rows(file))
            ):
                self._caveat = (
                    f"Files of {file.business_date} and before were not searched. Rows of theirs with the same "
                    f"{', '.join(on)} may be hidden or brought back too."
                )
                return
            assert rows.frame is not None
            if not self._feed.window_column:  # once a value is found, no older file's rows with it can show
                rows.frame = rows.frame.join(sought, on=on, how="semi")
                sought = sought.join(rows.frame, on=on, how="anti")
            yield rows

    def _share_a_window(self, file: File, other: File) -> bool:
        return window_part(self._feed, file) == window_part(self._feed, other)

    def _may_overlap(self, file: File, rows: _Rows) -> bool:
        if not (rows.window and file.row_count) or not self._share_a_window(file, rows.file):
            return False
        first, last = file.spans.get(self._feed.window_column or "", ("", "~"))
        return first <= str(rows.window[1])[:10] and str(rows.window[0])[:10] <= last

    def _shown(self, files: Sequence[_Rows]) -> dict[_Rows, pl.DataFrame]:
        on, shown = list(self._feed.replacing_columns), dict[_Rows, pl.DataFrame]()
        taken: pl.DataFrame | None = None
        for rows in sorted(files, key=lambda rows: _age(rows.file), reverse=True):
            frame = rows.frame
            assert frame is not None
            if self._feed.window_column:
                for newer in shown:
                    if newer.window and self._share_a_window(newer.file, rows.file):
                        frame = frame.filter(~frame[on[0]].is_between(*newer.window))
            else:
                frame = frame if taken is None else frame.join(taken, on=on, how="anti")
                taken = frame.select(on) if taken is None else pl.concat([taken, frame.select(on)])
            shown[rows] = frame
        return shown


def _age(file: File) -> tuple[object, ...]:
    return file.business_date, *file.turn
