"""What every destination promises. docs/destinations.md describes it for those who write their own."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import ClassVar, Self

import polars as pl

from landing_core.base.errors import Unavailable, UsageError
from landing_core.settings.feed import Feed
from landing_core.tables.table import Table

ALL_MODES = ("by_date", "append", "snapshot", "upsert", "replace")


@dataclass(frozen=True)
class Receipt:
    """Which file's rows a slot holds: a row of `feeddock_loads`."""

    business_date: date
    part: str
    sequence: int
    version: int | None
    file_id: int | None  # None once the slot has been emptied
    row_count: int
    loaded_at: datetime
    note: str | None = None  # on a restatement, what it replaced
    manifest: str | None = None  # the identity of the manifest that loaded it; None from feeddock 0.1
    arrived_at: datetime | None = None  # orders the files of one business date
    window_start: datetime | None = None  # its earliest and latest value, where `replace_by` is a date column
    window_end: datetime | None = None
    window_part: str | None = None  # it replaces the rows of files that have the same

    @property
    def slot(self) -> tuple[date, str]:
        return self.business_date, self.part


@dataclass(frozen=True)
class Load:
    """What a slot is to hold."""

    receipt: Receipt
    table: Table | None  # None empties the slot


@dataclass(frozen=True)
class Summary:
    """A feed's receipts in brief, to compare with the manifest before any load."""

    last_sequence: int = 0
    files: int = 0
    manifests: frozenset[str | None] = frozenset()
    fault: str | None = None  # why the receipts cannot be believed, as when their table has been dropped

    @classmethod
    def of(cls, receipts: Collection[Receipt]) -> Self:
        last = max((receipt.sequence for receipt in receipts), default=0)
        files = sum(receipt.file_id is not None for receipt in receipts)
        return cls(last, files, frozenset(receipt.manifest for receipt in receipts))


class NeedsRebuild(Unavailable):
    """The table no longer fits the feed's settings or its receipts."""

    @classmethod
    def because(cls, why: str, feed: Feed) -> Self:
        return cls(f"{why} Run `feeddock replay --feed {feed.name} --rebuild` to reload it from the stored files.")


class ForeignTable(Unavailable):
    """The feed's receipts are another manifest's."""

    @classmethod
    def of(cls, feed: Feed) -> Self:
        return cls(
            f"The table of {feed.name} was loaded from another manifest, so this one will not touch it. Give this "
            "installation another `destination`; or, if the other is no more, replace its rows with "
            f"`feeddock replay --feed {feed.name} --rebuild --take-over`."
        )


class RowsRefused(Unavailable):
    """The destination works, but will not take some row of this load. Nothing has changed."""


class TableLocked(Unavailable):
    """Somebody else has the table just now. Nothing has changed."""


class Destination(ABC):
    """Where a feed's rows go. Every fault is raised as `Unavailable`, and no message shows a password."""

    modes: ClassVar[Collection[str]] = ("by_date", "append", "snapshot")  # the values of `load` that it takes
    lock_wait: float = 120  # seconds, after which it raises `TableLocked`

    @abstractmethod
    def load(self, feed: Feed, loads: Sequence[Load]) -> None:
        """Replace each slot's rows and receipt, all in one transaction, creating or widening the table first.

        A load whose sequence is not above its slot's receipt changes nothing. A slot may come more than once.
        """

    @abstractmethod
    def receipts(self, feed: Feed, dates: Collection[date] | None = None) -> list[Receipt]:
        """List each slot's receipt, for those dates or for all."""

    @abstractmethod
    def rebuild(self, *feeds: Feed, dry_run: bool = False, take_over: bool = False) -> None:
        """Delete the feeds' rows and receipts, and fit their tables to today's settings.

        A dry run raises what the real one would. `take_over` also deletes what feeds that are no more have there.
        """

    def summary(self, feed: Feed) -> Summary:
        return Summary.of(self.receipts(feed))

    def last_sequence(self, feed: Feed) -> int:
        return self.summary(feed).last_sequence

    def rehearse(self, feed: Feed) -> None:
        """Raise what a load of the feed's declared columns would, and change nothing."""
        self.check_mode(feed)

    def rename(self, feed: Feed, former_name: str) -> None:
        """Give the feed the receipts and rows that it has under its former name."""
        raise UsageError(f'The destination of feed "{feed.name}" cannot rename a feed.')

    def other_feeds(self, feed: Feed) -> set[str]:
        """Name the other feeds that have receipts in this one's table."""
        return set()

    def disagreements(self, feed: Feed) -> list[str]:
        """Give a sentence for each slot whose rows are not those that its receipt promises."""
        return []

    def sample(self, feed: Feed, file_id: int, business_date: date, limit: int) -> pl.DataFrame:
        """Read the first rows that a file has in the table, to show a person."""
        return pl.DataFrame()

    def check(self) -> str:
        """Try the destination for `doctor`, leaving nothing behind, and say what was found."""
        return "It has no check of its own."

    def close(self) -> None:  # noqa: B027
        pass

    def check_mode(self, feed: Feed) -> None:
        if feed.load not in self.modes:
            raise UsageError(f'Feed "{feed.name}" has load = "{feed.load}", which needs a database or Delta Lake.')
