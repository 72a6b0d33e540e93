"""Loading into a database: receipts decide what changes, and rows and receipts change together."""

import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date
from typing import ClassVar

import polars as pl

from landing_core.base.errors import Unavailable
from landing_core.destinations.base import ALL_MODES, Destination, Load, Receipt, RowsRefused, Summary
from landing_core.destinations.changes import in_table, plan_loads, refuse_stranger
from landing_core.destinations.contract import PASSED, prove, scratch_feed
from landing_core.destinations.schema import check_owners, declared_columns, loaded_columns
from landing_core.destinations.sql.database import Database
from landing_core.destinations.sql.history import KeyedTarget, WindowTarget
from landing_core.destinations.sql.ledger import Ledger
from landing_core.destinations.sql.target import Alteration, Target
from landing_core.settings.feed import Feed

_ROUNDS = 5  # the ledger, the tables, then the rows, with some to spare for what another process does meanwhile


class SqlDestination(Destination):
    modes: ClassVar[Collection[str]] = ALL_MODES

    def __init__(self, database: Database) -> None:
        self.database = database

    def load(self, feed: Feed, loads: Sequence[Load]) -> None:
        """Commit any DDL first, since MySQL would anyway, and elsewhere it would keep readers out of a long load."""
        for _ in range(_ROUNDS):
            if self._load_or_prepare(feed, loads):
                return
        raise Unavailable(f'The table "{feed.table_name}" does not keep the columns and types that it is given.')

    def _load_or_prepare(self, feed: Feed, loads: Sequence[Load]) -> bool:
        with self._transaction(writing=True):
            target = self._locked(feed)
            ledger = target.ledger
            if ledger.is_current:
                ours = {load.receipt.manifest for load in loads} - {None}
                refuse_stranger(feed, (one.manifest for one in (*target.holdings, *target.others)), ours)
                self._check_owners(target)
                dates = None if feed.load == "snapshot" else {load.receipt.business_date for load in loads}
                change = plan_loads(feed, ledger.receipts(feed, dates), loads)
                has_table = any(one.row_count for one in target.holdings) or any(one.table for one in change.accepted)
                if change.accepted and has_table:
                    target.check_holdings()
                    if steps := target.alterations(loaded_columns(change.accepted)):
                        self._alter(target, steps)
                        return False
                    target.apply(change)
                if change.accepted:
                    ledger.write(feed, change, target.label if has_table else None)
                if (manifest := next(iter(ours), None)) and any(not one.manifest for one in target.holdings):
                    ledger.update(feed.name, manifest=manifest)
                return True
        self._prepare_ledger()
        return False

    def _prepare_ledger(self) -> None:
        with self._transaction(writing=True):
            self.database.lock(self.database.prefix)  # another feed's first load may be making it too
            Ledger(self.database).bring_up_to_date()

    def receipts(self, feed: Feed, dates: Collection[date] | None = None) -> list[Receipt]:
        with self._transaction(writing=False):
            return Ledger(self.database).receipts(feed, dates)

    def summary(self, feed: Feed) -> Summary:
        with self._transaction(writing=False):
            target = self._target(feed)
            held, dropped = target.holdings, target.dropped()
        last, files = max((one.last_sequence for one in held), default=0), sum(one.files for one in held)
        return Summary(last, files, frozenset(one.manifest for one in held), str(dropped) if dropped else None)

    def rebuild(self, *feeds: Feed, dry_run: bool = False, take_over: bool = False) -> None:
        with self._transaction(writing=True, keep=not dry_run):
            names = {feed.name for feed in feeds}
            for target in [self._locked(feed) for feed in sorted(feeds, key=lambda feed: feed.table_name.lower())]:
                if take_over:
                    names |= {one.feed for one in target.others} - {*target.feed.shares_table_with}
                self._check_owners(target, leaving=names)
                target.clear(names)
            Ledger(self.database).clear(names)
            self._fit(feeds, dry_run)

    def rehearse(self, feed: Feed) -> None:
        with self._transaction(writing=True, keep=False):
            target = self._locked(feed)
            self._check_owners(target)
            target.check_holdings()
            self._fit([feed], dry_run=True)

    def _fit(self, feeds: Sequence[Feed], dry_run: bool) -> None:
        """Give the tables the declared columns. Where DDL cannot be rolled back, a dry run only plans it."""
        for target in map(self._target, feeds):
            if dry_run or target.columns(target.table):
                steps = target.alterations(declared_columns(target.feed))
                if steps and not dry_run:
                    self.database.prepare_for_ddl()
                if self.database.has_transactional_ddl or not dry_run:
                    self._alter(target, steps)

    def rename(self, feed: Feed, former_name: str) -> None:
        with self._transaction(writing=True):
            target = self._locked(feed)
            target.rename(former_name)
            target.ledger.update(former_name, feed=feed.name)

    def other_feeds(self, feed: Feed) -> set[str]:
        with self._transaction(writing=False):
            return {holding.feed for holding in self._target(feed).others}

    def disagreements(self, feed: Feed) -> list[str]:
        with self._transaction(writing=False):
            target = self._target(feed)
            return target.disagreements(in_table(feed, target.ledger.receipts(feed)))

    def sample(self, feed: Feed, file_id: int, business_date: date, limit: int) -> pl.DataFrame:
        with self._transaction(writing=False):
            return self._target(feed).sample(file_id, business_date, limit)

    def check(self) -> str:
        with self._transaction(writing=False):
            version = self.database.version()
        with self._scratch_tables() as feed:
            prove(self, feed, self.database.place)
        return f"{version} at {self.database.place}: tables {PASSED}"

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def _scratch_tables(self) -> Iterator[Feed]:
        """Give a feed whose tables and receipts are apart from the real ones, and drop them afterwards."""
        database, prefix = self.database, self.database.prefix
        database.prefix = f"feeddock_{secrets.token_hex(4)}"
        feed = scratch_feed(self, database.prefix)
        try:
            yield feed
        finally:
            with suppress(Unavailable):
                self._drop_scratch(feed)
            database.prefix = prefix

    def _drop_scratch(self, feed: Feed) -> None:
        database = self.database
        with self._transaction(writing=True):
            for table in (database.table(feed.name + end) for end in ("", "__history", "_loads", "_locks")):
                if database.columns(table):
                    database.drop_table(table)

    def _transaction(self, *, writing: bool, keep: bool = True) -> AbstractContextManager[None]:
        return self.database.transaction(writing=writing, lock_wait=self.lock_wait, keep=keep)

    def _target(self, feed: Feed) -> Target:
        kind: Callable[[Database, Feed], Target] = Target
        if feed.replacing_columns:
            kind = WindowTarget if feed.window_column else KeyedTarget
        return kind(self.database, feed)

    def _locked(self, feed: Feed) -> Target:
        """Give the feed's table, which nobody else will change until the transaction ends."""
        self.check_mode(feed)
        target = self._target(feed)
        self.database.lock(f"table {target.label.lower()}")
        return target

    def _check_owners(self, target: Target, leaving: Collection[str] = ()) -> None:
        others = {holding.feed for holding in target.others} - {*leaving}
        check_owners(target.feed, target.label, others, target.columns(target.table))

    def _alter(self, target: Target, steps: Sequence[Alteration]) -> None:
        try:
            target.alter(steps)
        except self.database.errors as error:
            fault = self.database.fault(error)  # about the rows that are there, and not those of a file
            raise Unavailable(*fault.args) if isinstance(fault, RowsRefused) else fault from None
