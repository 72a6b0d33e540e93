"""An upsert feed's table has each key's newest row. A history table beside it has every slot's rows.

So the outcome depends on what the slots hold, never on the order of loading, and withdrawing a row brings back
the one that it displaced.
"""

from collections.abc import Iterable, Sequence

from landing_core.destinations.base import Load, Receipt
from landing_core.destinations.ledger import Holding
from landing_core.destinations.slots import Change, batches
from landing_core.destinations.target import LINEAGE_COLUMNS, SLOT_COLUMNS, Target, promised
from landing_core.errors import Unavailable

_NEWEST_FIRST = "_business_date DESC, _file_id DESC, _row DESC"


class UpsertTarget(Target):
    def prepare(self, loads: Iterable[Load], holdings: Sequence[Holding]) -> None:
        columns, history = self.own_columns(self.table), self.own_columns(self.history)
        self._check_holdings(holdings, exists=bool(columns))
        if holdings and not history:
            raise self.needs_rebuild(f'The table "{self.database.label(self.history)}" has been dropped.')
        wanted = {**self.schema(), **self._wanted(loads, columns)}
        keys = [self.names[name] for name in self.feed.key]
        for table, present in ((self.table, columns), (self.history, history)):
            self._shape(table, present, wanted, keys)
            self.database.ensure_index(table, "slot", SLOT_COLUMNS)
            self.database.ensure_index(table, "key", {name: wanted[name] for name in keys})
        self._keys = keys
        self._columns = self.database.listed({**wanted, **LINEAGE_COLUMNS})

    def apply(self, change: Change) -> None:
        self.database.prefer_indexes()
        history, keys = self.database.quoted(self.history), self.database.listed(self._keys)
        for slots in self.conditions(change.withdrawn):
            self.database.delete(self.table, slots)
            self._fill_gaps(f"NOT {slots} AND ({keys}) IN (SELECT {keys} FROM {history} WHERE {slots})")
            self.database.delete(self.history, slots)
        for batch in batches(change.added, self.names):
            if any(batch[name].has_nulls() for name in self._keys):
                raise Unavailable(
                    f'Feed "{self.feed.name}" has a row with an empty key; make its key columns required.'
                )
            self.database.insert(self.history, batch)
        added = [load.receipt for load in change.added]
        for slots in self.conditions(added, "fresh."):
            self._delete_displaced(slots)
        # A later piece may hold a newer row for a key, which must not find an older one in its place.
        added.sort(key=lambda receipt: (receipt.business_date, receipt.file_id), reverse=True)
        for slots in self.conditions(added):
            self._fill_gaps(slots)

    def disagreements(self, receipts: Sequence[Receipt]) -> list[str]:
        if found := self._miscounts(self.history, promised(receipts)):
            return found
        if not receipts or not (columns := self.own_columns(self.history)):
            return self._miscounts(self.table, {})
        self._wanted((), columns)
        self._keys = [self.names[name] for name in self.feed.key]
        ranked = self._ranked("_business_date, _file_id", "1 = 1")
        return self._miscounts(self.table, self._counts(f"{ranked} WHERE _feeddock_rank = 1"))

    def _delete_displaced(self, slots: str) -> None:
        database = self.database
        displaced = (
            f"SELECT {database.listed(self._keys, 'fresh.')} FROM {database.quoted(self.history)} AS fresh "
            f"JOIN {database.quoted(self.table)} AS held ON {self._same_key('fresh')} WHERE {slots} "
            "AND (fresh._business_date, fresh._file_id) > (held._business_date, held._file_id)"
        )
        # MySQL lets a DELETE read its own table only through a derived one, which DISTINCT keeps it from merging.
        distinct = displaced.replace("SELECT", "SELECT DISTINCT", 1)
        database.delete(self.table, f"({database.listed(self._keys)}) IN (SELECT * FROM ({distinct}) AS displaced)")

    def _fill_gaps(self, candidates: str) -> None:
        """Give each key that the table lacks its newest row among those candidates in the history."""
        table = self.database.quoted(self.table)
        is_lacking = f"NOT EXISTS (SELECT 1 FROM {table} AS held WHERE {self._same_key('past')})"
        ranked = self._ranked(self._columns, f"{candidates} AND {is_lacking}")
        self.database.execute(
            f"INSERT INTO {table} ({self._columns}) SELECT {self._columns} FROM {ranked} WHERE _feeddock_rank = 1"
        )

    def _ranked(self, columns: str, where: str) -> str:
        rank = f"row_number() OVER (PARTITION BY {self.database.listed(self._keys)} ORDER BY {_NEWEST_FIRST})"
        history = self.database.quoted(self.history)
        return f"(SELECT {columns}, {rank} AS _feeddock_rank FROM {history} AS past WHERE {where}) AS ranked"

    def _same_key(self, other: str) -> str:
        return " AND ".join(f"held.{key} = {other}.{key}" for key in map(self.database.quoted, self._keys))
