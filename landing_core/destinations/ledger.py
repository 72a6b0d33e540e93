"""The table `feeddock_loads`: one receipt for each slot, written in the transaction that writes its rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from landing_core.destinations.base import Receipt
from landing_core.destinations.dialects.base import TIMESTAMP, Database, Schema
from landing_core.manifest.database import in_chunks
from landing_core.settings.feed import Feed

_RECEIPT: Schema = {  # in the order of Receipt's fields
    "business_date": pl.Date(),
    "part": pl.String(),
    "load_sequence": pl.Int64(),
    "version": pl.Int64(),
    "file_id": pl.Int64(),
    "row_count": pl.Int64(),
    "loaded_at": TIMESTAMP,
    "note": pl.String(),
}
_SCHEMA: Schema = {"feed": pl.String(), **_RECEIPT, "table_name": pl.String(), "load_mode": pl.String()}


@dataclass(frozen=True)
class Holding:
    """How many rows a feed has loaded into a table, and in what manner."""

    table: str
    mode: str
    row_count: int


def load_mode(feed: Feed) -> str:
    return f"upsert by {', '.join(sorted(feed.key))}" if feed.load == "upsert" else feed.load


class Ledger:
    """One feed's receipts. It lives no longer than a transaction."""

    def __init__(self, database: Database, feed: Feed) -> None:
        self._database = database
        self._feed = feed
        self._table = database.table("feeddock_loads")
        self._from = f"FROM {database.quoted(self._table)}"
        self._is_ours = f"feed = {database.literal(feed.name)}"
        self._exists = bool(database.columns(self._table))

    def create(self) -> None:
        if not self._exists:
            self._database.lock("feeddock")  # another feed's first load may be making it too
            if not self._database.columns(self._table):
                self._database.create_table(self._table, _SCHEMA, ("feed", "business_date", "part"), unique=True)
            self._exists = True

    def receipts(self, dates: Collection[date] | None = None) -> list[Receipt]:
        if not self._exists or (dates is not None and not dates):
            return []
        where = self._is_ours
        if dates is not None:
            where += f" AND business_date IN ({', '.join(map(self._database.literal, dates))})"
        receipts = [Receipt(*row) for row in self._database.select(self._table, _RECEIPT, f"WHERE {where}")]
        return sorted(receipts, key=lambda receipt: (receipt.business_date, receipt.part))

    def last_sequence(self) -> int:
        sql = f"SELECT coalesce(max(load_sequence), 0) {self._from} WHERE {self._is_ours}"
        return int(self._database.query(sql)[0][0]) if self._exists else 0

    def holdings(self) -> list[Holding]:
        total = "CAST(sum(row_count) AS CHAR(20))"  # the one cast that all the databases spell alike
        where = f"WHERE {self._is_ours} AND row_count > 0"
        sql = f"SELECT table_name, load_mode, {total} {self._from} {where} GROUP BY table_name, load_mode"
        rows = self._database.query(sql) if self._exists else ()
        return [Holding(table, mode, int(count)) for table, mode, count in rows]

    def other_owner(self, table: str) -> str | None:
        where = f"lower(table_name) = lower({self._database.literal(table)}) AND NOT {self._is_ours}"
        rows = self._database.query(f"SELECT feed {self._from} WHERE {where} LIMIT 1") if self._exists else ()
        return rows[0][0] if rows else None

    def write(self, receipts: Sequence[Receipt], table: str | None) -> None:
        literal = self._database.literal
        for some in in_chunks(receipts):
            dates = ", ".join(literal(receipt.business_date) for receipt in some)
            slots = " OR ".join(
                f"(business_date = {literal(r.business_date)} AND part = {literal(r.part)})" for r in some
            )
            self._database.delete(self._table, f"{self._is_ours} AND business_date IN ({dates}) AND ({slots})")
        rows = [(self._feed.name, *vars(receipt).values(), table, load_mode(self._feed)) for receipt in receipts]
        self._database.insert(self._table, pl.DataFrame(rows, dict(_SCHEMA), orient="row"))

    def clear(self) -> None:
        if self._exists:
            self._database.delete(self._table, self._is_ours)
