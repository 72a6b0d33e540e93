"""What a call to `load` comes to, and what receipts promise. Nothing here touches a database."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import NamedTuple

import polars as pl

from landing_core.base.batching import in_groups
from landing_core.base.wording import counted
from landing_core.destinations.base import ForeignTable, Load, Receipt, RowsRefused
from landing_core.destinations.schema import SLOT_COLUMNS, TIMESTAMP, Schema
from landing_core.settings.feed import Feed

Lineage = tuple[date, int]  # a row's `_business_date` and `_file_id`
Interval = tuple[int, int]  # the first and last day, or microsecond, since the epoch

_BATCH_BYTES = 4 << 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Plan:
    accepted: Sequence[Load]  # their receipts are written
    overwritten: Sequence[Receipt]  # the receipts that those slots had
    withdrawn: Sequence[Receipt]  # their rows go
    added: Sequence[Load]  # their rows come

    def applied_to(self, receipts: Iterable[Receipt]) -> list[Receipt]:
        """Give the receipts as they will be afterwards."""
        return list({one.slot: one for one in (*receipts, *(load.receipt for load in self.accepted))}.values())


def plan_loads(feed: Feed, receipts: Iterable[Receipt], loads: Iterable[Load]) -> Plan:
    """Work out which loads count. `receipts` are at least those of the loads' dates; for a snapshot, all."""
    before = {receipt.slot: receipt for receipt in receipts}
    after, accepted = dict(before), {}
    for load in loads:
        slot = load.receipt.slot
        if slot not in after or load.receipt.sequence > after[slot].sequence:
            after[slot], accepted[slot] = load.receipt, load
    # Where feeddock 0.1 loaded some of a date's files, all of them keep its order, which is that of their ids.
    untimed = {receipt.business_date for receipt in after.values() if receipt.file_id and not receipt.arrived_at}
    for slot, load in accepted.items():
        receipt = replace(load.receipt, arrived_at=None) if slot[0] in untimed else load.receipt
        if feed.window_column and load.table and load.table.row_count:
            values = pl.col(feed.window_column).cast(TIMESTAMP)
            start, end = load.table.lazy().select(start=values.min(), end=values.max()).collect().row(0)
            receipt = replace(receipt, window_start=start, window_end=end)
        after[slot], accepted[slot] = receipt, Load(receipt, load.table)
    staying = set(in_table(feed, after.values()))
    return Plan(
        accepted=list(accepted.values()),
        overwritten=[before[slot] for slot in accepted if slot in before],
        withdrawn=[receipt for receipt in in_table(feed, before.values()) if receipt not in staying],
        added=[load for load in accepted.values() if load.receipt in staying and load.table is not None],
    )


def in_table(feed: Feed, receipts: Iterable[Receipt]) -> list[Receipt]:
    """Pick the receipts whose rows the table, or its history, should hold."""
    filled = [receipt for receipt in receipts if receipt.file_id is not None]
    if feed.load != "snapshot" or not filled:
        return filled
    newest = max(receipt.business_date for receipt in filled)
    return [receipt for receipt in filled if receipt.business_date == newest]


def newest_first(receipts: Iterable[Receipt]) -> list[Receipt]:
    return sorted(receipts, key=lambda one: (one.business_date, one.arrived_at or _EPOCH, one.file_id), reverse=True)


def lineage(receipt: Receipt) -> Lineage:
    assert receipt.file_id is not None, "an emptied slot has no rows"
    return receipt.business_date, receipt.file_id


# Windows: `replace_by` a date column


class DateRange(NamedTuple):
    """A file's rows from one date or time to another, inclusive."""

    receipt: Receipt
    first: date
    last: date


def spans_shown(feed: Feed, receipts: Iterable[Receipt], but_not: Iterable[Receipt] = ()) -> list[DateRange]:
    """List what the table shows with those receipts, less what it would also show with `but_not`."""
    is_timed = feed.columns[feed.replace_by[0]].type == "timestamp"
    step = timedelta(microseconds=1) if is_timed else timedelta(days=1)

    def value(steps: int) -> date:
        moment = _EPOCH + steps * step
        return moment if is_timed else moment.date()

    others = _uncovered(but_not, step)
    return [
        DateRange(receipt, value(first), value(last))
        for receipt, intervals in _uncovered(receipts, step).items()
        for interval in intervals
        for first, last in _subtract(interval, others.get(receipt, ()))
    ]


def _uncovered(receipts: Iterable[Receipt], step: timedelta) -> dict[Receipt, list[Interval]]:
    """Find what is left of each file's window, once the newer files of its part have taken theirs."""
    taken: dict[str | None, list[Interval]] = defaultdict(list)
    left = {}
    for receipt in newest_first(receipt for receipt in receipts if receipt.window_start):
        assert receipt.window_start and receipt.window_end
        window = (receipt.window_start - _EPOCH) // step, (receipt.window_end - _EPOCH) // step
        covered = taken[receipt.window_part]
        left[receipt] = list(_subtract(window, covered))
        for interval in left[receipt]:
            insort(covered, interval)
    return left


def _subtract(interval: Interval, covered: Sequence[Interval]) -> Iterator[Interval]:
    """Yield the gaps that `covered`, which is in order and has no overlaps, leaves in an interval."""
    first, last = interval
    for start, end in islice(covered, bisect_left(covered, first, key=lambda one: one[1]), None):
        if start > last:
            break
        if start > first:
            yield first, start - 1
        first = end + 1
    if first <= last:
        yield first, last


# Rows


def row_batches(
    loads: Iterable[Load], name_for: Callable[[str], str] = str, stamps: Schema = SLOT_COLUMNS
) -> Iterator[pl.DataFrame]:
    """Yield the loads' rows with `_business_date` and `_file_id`, in frames of a few megabytes."""
    pieces = (
        (load.receipt, _renamed(piece, name_for))
        for load in loads
        for piece in (load.table.batches() if load.table else ())
        if piece.height
    )
    for gathered in in_groups(pieces, lambda one: int(one[1].estimated_size()), _BATCH_BYTES):
        yield _joined(gathered, stamps)


def _renamed(piece: pl.DataFrame, name_for: Callable[[str], str]) -> pl.DataFrame:
    changed = {name: new for name in piece.columns if (new := name_for(name)) != name}
    return piece.rename(changed) if changed else piece


def _joined(gathered: Collection[tuple[Receipt, pl.DataFrame]], stamps: Schema) -> pl.DataFrame:
    """Stack the pieces. A stamp is a column that repeats the receipt's field of its name."""
    pieces = [piece for _, piece in gathered]
    columns = []
    for name, dtype in stamps.items():
        values = pl.Series(name, [getattr(receipt, name[1:]) for receipt, _ in gathered], dtype)
        columns.append(pl.concat([values.new_from_index(at, piece.height) for at, piece in enumerate(pieces)]))
    return pl.concat(pieces, how="diagonal").hstack(columns).rechunk()


def refuse_empty_keys(rows: pl.DataFrame, keys: Iterable[str]) -> None:
    for name in keys:
        if name not in rows.columns or rows[name].has_nulls():
            raise RowsRefused(f'A row has an empty key: no "{name}", by which its rows are replaced.')


def refuse_stranger(feed: Feed, manifests: Iterable[str | None], ours: Iterable[str | None]) -> None:
    """Keep two installations, such as development and production, from loading one table."""
    if (own := {*ours} - {None}) and {*manifests} - own - {None}:
        raise ForeignTable.of(feed)


def promised(receipts: Iterable[Receipt]) -> dict[Lineage, int]:
    return {lineage(receipt): receipt.row_count for receipt in receipts}


def miscounts(expected: Mapping[Lineage, int], found: Mapping[Lineage, int], place: str) -> list[str]:
    unstamped = sum(count for key, count in found.items() if None in key)
    return [f"{place} has {counted(unstamped, 'row')} that no file loaded."] * bool(unstamped) + [
        f"{place} has {counted(found.get(key, 0), 'row')} of file {key[1]} for {key[0]}, "
        f"and should have {expected.get(key, 0):,}."
        for key in sorted(key for key in {*expected, *found} if None not in key)
        if expected.get(key, 0) != found.get(key, 0)
    ]
