"""One version of a Delta table, and the commit that makes the next.

A Delta commit covers one table. So the receipts, and the history of `upsert` and `replace`, are Parquet files under the
table's `_feeddock/`, which are written first and never changed. The commit that changes the rows names the file of
receipts in its transaction identifier, and until then those files mean nothing.
"""

import os
import secrets
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake
from deltalake.exceptions import CommitFailedError, TableNotFoundError

from landing_core.base.errors import Unavailable
from landing_core.destinations.base import (
    Load,
    NeedsRebuild,
    Receipt,
    Summary,
)
from landing_core.destinations.changes import (
    Lineage,
    in_table,
    lineage,
    miscounts,
    plan_loads,
    promised,
    refuse_empty_keys,
    refuse_stranger,
)
from landing_core.destinations.delta.history import History, slot_counts
from landing_core.destinations.schema import (
    FEED_COLUMN,
    LINEAGE_COLUMNS,
    RECEIPT_COLUMNS,
    Schema,
    check_load_mode,
    check_owners,
    check_widening,
    column_namer,
    declared_columns,
    file_name,
    load_mode,
    loaded_columns,
    not_ours,
    with_lineage,
)
from landing_core.settings.feed import Feed
from landing_core.store.flushing import flush_folder

if TYPE_CHECKING:
    from landing_core.destinations.delta import DeltaLake

_APPLICATION = "feeddock"
_LEDGER: Schema = {"feed": pl.String(), **RECEIPT_COLUMNS, "load_mode": pl.String(), "history": pl.String()}
_RANDOM_BITS = 32  # of a transaction's number, below the Delta version that it made


class TableVersion:
    """One version of a feed's Delta table, with its receipts. It makes at most one load's commits."""

    def __init__(self, lake: "DeltaLake", feed: Feed, scratch: Path) -> None:
        self._lake, self._feed, self._scratch = lake, feed, scratch
        self._name = file_name(feed.table_name.replace(".", "_").lower())
        self._uri, self._options = f"{lake.place}/{self._name}", lake.storage_options()
        self._open()

    def _open(self) -> None:
        self._delta = self._latest()
        self._version = self._delta.version() if self._delta else -1
        self._number = self._delta.transaction_version(_APPLICATION) if self._delta else None
        self._schema: dict[str, pl.DataType] = dict(self._scan().collect_schema()) if self._delta else {}
        for name in ("_ledger", "receipts"):
            vars(self).pop(name, None)

    def _latest(self) -> DeltaTable | None:
        if self._lake.folder and not Path(self._uri).exists():
            return None
        try:
            return DeltaTable(self._uri, storage_options=self._options)
        except TableNotFoundError:
            return None

    def is_stale(self) -> bool:
        latest = self._latest()
        return (latest.version() if latest else -1) != self._version

    # Receipts

    @cached_property
    def _ledger(self) -> pl.DataFrame:
        if self._number is None:
            return pl.DataFrame(schema=dict(_LEDGER))
        return pl.read_parquet(self._lake.store.get(self._key(f"receipts-{self._number}"), self._scratch))

    @cached_property
    def receipts(self) -> list[Receipt]:
        own = self._ledger.filter(feed=self._feed.name).sort("business_date", "part")
        return [Receipt(*row) for row in own.select(list(RECEIPT_COLUMNS)).iter_rows()]

    def summary(self) -> Summary:
        restored = self._restored()
        return replace(Summary.of(self.receipts), fault=str(restored) if restored else None)

    def other_feeds(self) -> set[str]:
        return {*self._ledger["feed"]} - {self._feed.name}

    def _restored(self) -> NeedsRebuild | None:
        """Notice a RESTORE, which takes back the rows and not the transaction identifiers."""
        since = 0 if self._number is None else self._version - (self._number >> _RANDOM_BITS)
        if self._delta and since and any(commit.get("operation") == "RESTORE" for commit in self._delta.history(since)):
            return NeedsRebuild.because(f'The table "{self._name}" was restored to an earlier version.', self._feed)
        return None

    def _check_owners(self, leaving: Collection[str] = ()) -> None:
        if self._delta and self._number is None:
            raise not_ours(self._feed, f'The table "{self._name}"')
        check_owners(self._feed, self._name, self.other_feeds() - {*leaving}, self._schema)

    def _check_holdings(self) -> None:
        for mode in self._ledger.filter(pl.col("row_count") > 0, feed=self._feed.name)["load_mode"].unique():
            check_load_mode(self._feed, self._name, mode)
        if restored := self._restored():
            raise restored

    # Changes

    def load(self, loads: Sequence[Load]) -> None:
        feed, ours = self._feed, {load.receipt.manifest for load in loads} - {None}
        refuse_stranger(feed, self._ledger["manifest"], ours)
        self._check_owners()
        change = plan_loads(feed, self.receipts, loads)
        if not change.accepted:
            return
        self._check_holdings()
        schema = self._fitted(loaded_columns(change.accepted), self._scan())
        if any(self._schema.get(name, dtype) != dtype for name, dtype in schema.items()) or self._is_joined(schema):
            self._commit(self._conformed(self._scan(), schema), self._ledger, everything=True)
        self._schema = schema
        added = {load.receipt: self._rows_of(load) for load in change.added}
        drafts = self._draft_history(added) if feed.replacing_columns else {}
        kept = self._ledger.join(self._frame(change.overwritten, {}), on=["feed", "business_date", "part"], how="anti")
        ledger = pl.concat([kept, self._frame([load.receipt for load in change.accepted], drafts)])
        if manifest := next(iter(ours), None):
            ledger = ledger.with_columns(pl.col("manifest").fill_null(manifest))
        if feed.window_column:
            slots, rows = self._history(added).rewritten_by_window(change)
        elif feed.replacing_columns:
            slots, rows = self._history(added).rewritten_by_key(change, self.rows())
        else:
            slots, rows = {*map(lineage, change.withdrawn)}, self._stacked(added.values())
        if slots:  # Delta lets a write add only such rows as it would also replace
            slots |= set(map(lineage, added))
        self._commit(rows, ledger, slots, drafts=drafts.values())

    def clear(self, feeds: Collection[str], dry_run: bool, take_over: bool) -> None:
        if take_over:
            feeds = {*feeds, *self._ledger["feed"]} - ({*self._feed.shares_table_with} - {*feeds})
        self._check_owners(leaving=feeds)
        if self._delta:
            ledger = self._ledger.filter(~pl.col("feed").is_in(list(feeds)))
            is_staying = ~pl.col("_feed").is_in(list(feeds)) if "_feed" in self._schema else pl.lit(True)
            rows = self._scan().filter(is_staying) if ledger.height else pl.LazyFrame(schema=self._schema)
            schema = self._fitted(declared_columns(self._feed), rows)
            if not dry_run:
                self._commit(self._conformed(rows, schema), ledger, everything=True)

    def rehearse(self) -> None:
        self._check_owners()
        self._check_holdings()
        self._fitted(declared_columns(self._feed), self._scan())

    def rename(self, former_name: str) -> None:
        ledger = self._ledger.with_columns(pl.col("feed").replace(former_name, self._feed.name))
        if "_feed" in self._schema:
            rows = self._scan().with_columns(pl.col("_feed").replace(former_name, self._feed.name))
            self._commit(rows, ledger, everything=True)
        else:
            self._commit(self._stacked([]), ledger)

    def _fitted(self, columns: Schema, rows: pl.LazyFrame) -> dict[str, pl.DataType]:
        """Give the schema that has those columns too. Ours come first, since Delta skips files by the first 32."""
        shared = FEED_COLUMN if self._feed.shares_table_with else {}
        wanted = {**LINEAGE_COLUMNS, **shared, **with_lineage(columns, column_namer(self._schema))}
        for name, dtype in wanted.items():
            if self._schema.get(name, dtype) != dtype:
                values = pl.selectors.by_name(name)
                extremes = rows.select(least=values.min(), most=values.max()).collect().row(0)
                if extremes[0] is not None:
                    largest = partial(max, (Decimal(value).copy_abs() for value in extremes))
                    check_widening(self._feed, name, self._schema[name], dtype, largest)
        return self._schema | wanted

    def _is_joined(self, schema: Schema) -> bool:
        return bool(self._delta) and "_feed" in schema and "_feed" not in self._schema

    def _conformed(self, rows: pl.LazyFrame, schema: Schema) -> pl.LazyFrame:
        """Give rows those columns and types. Rows without `_feed` are of the table's one feed so far."""
        held = rows.collect_schema()
        absent = {"_feed": next(iter(self._ledger["feed"]), self._feed.name)}
        return rows.with_columns(
            (pl.selectors.by_name(name) if name in held else pl.lit(absent.get(name))).cast(dtype).alias(name)
            for name, dtype in schema.items()
            if held.get(name) != dtype
        ).select(pl.selectors.by_name(*schema))

    def _commit(
        self,
        rows: pl.LazyFrame,
        ledger: pl.DataFrame,
        slots: Collection[Lineage] = (),
        *,
        everything: bool = False,
        drafts: Iterable[str] = (),
    ) -> None:
        """Put the rows in place of those slots', or of everything, and the ledger in place of the last."""
        store, began = self._lake.store, time.time()
        number = (self._version + 1) << _RANDOM_BITS | secrets.randbits(_RANDOM_BITS)
        own, ledger_key = [*drafts], self._key(f"receipts-{number}")
        ledger.write_parquet(self._scratch / "receipts")
        store.put({ledger_key: self._scratch / "receipts", **{key: self._draft_path(key) for key in own}})
        obsolete = {*self._ledger["history"].drop_nulls()} - {*ledger["history"]}
        obsolete |= {self._key(f"receipts-{self._number}")} if self._number is not None else set()
        how: dict[str, Any] = {"mode": "append" if self._delta else "error", "schema_mode": "merge"}
        if everything:
            how = {"mode": "overwrite", "schema_mode": "overwrite"}
        elif slots and self._delta:
            how |= {"mode": "overwrite", "predicate": self._predicate(slots)}
        properties = CommitProperties(max_commit_retries=0, app_transactions=[Transaction(_APPLICATION, number)])
        try:
            stream = rows.collect_batches()
            write_deltalake(
                self._delta or self._uri, stream, storage_options=self._options, commit_properties=properties, **how
            )
        except BaseException as error:  # after any other fault, the commit may have been made none the less
            obsolete = {ledger_key, *own} if isinstance(error, CommitFailedError) or is_refusal(error) else set()
            raise
        else:
            if self._lake.folder:
                _flush_since(Path(self._uri), began)
        finally:
            with suppress(Unavailable):
                for key in obsolete:
                    store.delete(key)
        if everything:
            self._open()

    def _predicate(self, slots: Collection[Lineage]) -> str:
        ids, names = [file_id for _, file_id in slots], ", ".join(f"'{day} {file_id}'" for day, file_id in slots)
        name = "concat(CAST(_business_date AS VARCHAR), ' ', CAST(_file_id AS VARCHAR))"
        feed = f" AND _feed = '{self._feed.name}'" if "_feed" in self._schema else ""
        return f"_file_id >= {min(ids)} AND _file_id <= {max(ids)} AND {name} IN ({names}){feed}"

    # Rows

    def rows(self) -> pl.LazyFrame:
        """Scan the feed's own rows."""
        rows = self._conformed(self._scan(), {**LINEAGE_COLUMNS, **self._schema})
        return rows.filter(_feed=self._feed.name) if "_feed" in self._schema else rows

    def _scan(self) -> pl.LazyFrame:
        if self._delta is None:
            return pl.LazyFrame(schema=dict(LINEAGE_COLUMNS))
        return pl.scan_delta(self._delta, storage_options=self._options, credential_provider=None)

    def _rows_of(self, load: Load) -> pl.LazyFrame:
        assert load.table is not None
        name_for, (day, file_id) = column_namer(self._schema), lineage(load.receipt)
        rows = load.table.lazy().rename({name: name_for(name) for name in load.table.schema})
        return rows.with_columns(_business_date=day, _file_id=pl.lit(file_id, pl.Int64))

    def _stacked(self, frames: Iterable[pl.LazyFrame]) -> pl.LazyFrame:
        rows = pl.concat([pl.LazyFrame(schema=self._schema), *frames], how="diagonal")
        return rows.with_columns(_feed=pl.lit(self._feed.name)) if "_feed" in self._schema else rows

    def _frame(self, receipts: Iterable[Receipt], history: Mapping[Receipt, str]) -> pl.DataFrame:
        feed = self._feed
        rows = [(feed.name, *vars(one).values(), load_mode(feed), history.get(one)) for one in receipts]
        return pl.DataFrame(rows, dict(_LEDGER), orient="row")

    def _key(self, name: str) -> str:
        return f"{self._name}/_feeddock/{name}.parquet"

    def _draft_path(self, key: str) -> Path:
        return self._scratch / key.rpartition("/")[2]

    def disagreements(self) -> list[str]:
        self._check_owners(leaving=self._ledger["feed"].to_list())
        receipts = in_table(self._feed, self.receipts)
        expected = (
            slot_counts(self._history({}).shown(receipts)) if self._feed.replacing_columns else promised(receipts)
        )
        found = slot_counts(self.rows())
        return miscounts(expected, found, f'The table "{self._name}"')

    # `upsert` and `replace`

    @cached_property
    def _keys(self) -> list[str]:
        return list(map(column_namer(self._schema), self._feed.replacing_columns))

    def _draft_history(self, added: Mapping[Receipt, pl.LazyFrame]) -> dict[Receipt, str]:
        keys = {receipt: self._key(f"file-{receipt.file_id}-{secrets.token_hex(6)}") for receipt in added}
        for receipt, rows in added.items():
            refuse_empty_keys(self._stacked([rows]).select(self._keys).collect(), self._keys)
            rows.sink_parquet(self._draft_path(keys[receipt]))
        return keys

    def _history(self, added: Mapping[Receipt, pl.LazyFrame]) -> History:
        return History(self._feed, self._keys, self.receipts, added, self._kept, self._stacked)

    def _kept(self, receipt: Receipt) -> pl.LazyFrame:
        slot = {"feed": self._feed.name, "business_date": receipt.business_date, "part": receipt.part}
        if not receipt.row_count or (key := self._ledger.filter(**slot)["history"].item()) is None:
            return pl.LazyFrame(schema=self._schema)
        rows = pl.scan_parquet(self._lake.store.get(key, self._scratch), glob=False)
        return rows.cast({name: self._schema[name] for name in rows.collect_schema()})


def is_refusal(error: BaseException) -> bool:
    """Recognise the failure of a constraint that the table's owners have added."""
    return "Invalid data found" in str(error)


def _flush_since(table: Path, moment: float) -> None:
    """Make a commit survive a power cut, which the library leaves to chance."""
    for folder in (table, table / "_delta_log"):
        for entry in os.scandir(folder):
            with suppress(FileNotFoundError):
                if entry.is_file() and entry.stat().st_mtime > moment - 2:
                    with Path(entry).open("rb+") as file:
                        os.fsync(file.fileno())
        flush_folder(folder)
