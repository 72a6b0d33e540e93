"""Weigh whether a later file corrects an earlier one, by their whole rows, their declared keys and their names.

A column that merely looks like a key is no evidence: hourly files name the same consignments, and two accounts'
statements share their line numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import polars as pl

from landing_core.manifest.files import File
from landing_core.routing.names import Name
from landing_core.settings.feed import Feed
from landing_core.tables.table import Table
from landing_core.unwrap.subjects import prefix_kind, subject_variants

HALF = 0.5
MOST = 0.8
TELLING = 3  # rows; two files may well have fewer in common by chance
_LONG_WINDOW = 6  # rows; of fewer, the one that leaves may well be the oldest by chance
_IDS = 3  # the first columns, among which the rows' id is sought


class Likeness(IntEnum):
    """How a later file's name stands to an earlier one's."""

    OTHER = 0  # by a word: north and south
    NUMBERED = 1  # by a number; or it is the same, but from another sender, subject or folder
    TIMED = 2  # by the time of day alone
    SAME = 3
    REVISED = 4  # the same, with "v2" or "corrected"


@dataclass(frozen=True)
class Version:
    """A file, with its rows if it has any that can be read."""

    file: File
    table: Table | None
    name: Name
    was_added_by_hand: Callable[[File], bool]  # then its folder and sender say nothing
    _hashes: dict[tuple[str, ...], pl.Series] = field(default_factory=dict)

    def hashes(self, columns: Sequence[str]) -> pl.Series:
        if (key := tuple(columns)) not in self._hashes:
            self._hashes[key] = row_hashes(self.table, key)
        return self._hashes[key]

    @cached_property
    def filled_columns(self) -> set[str]:
        pieces = self.table.batches() if self.table else ()
        return {column.name for piece in pieces for column in piece if column.null_count() < piece.height}

    @property
    def row_count(self) -> int:
        return self.table.row_count if self.table else 0

    @cached_property
    def origin(self) -> Name:
        """Read the subject that it came under, or the folders that it lay in."""
        file = self.file
        text = [*subject_variants(file.subject)][-1] if file.subject else "/".join(file.path)
        return Name.of(text, file.arrived_at.date())


@dataclass(frozen=True)
class Comparison:
    """Two files of one feed. Each fact is worked out only when it is asked for."""

    feed: Feed
    earlier: Version
    later: Version

    @cached_property
    def is_correction(self) -> bool:
        """Say whether the evidence is good enough for the later file to take the earlier one's place unasked."""
        earlier, later, likeness = self.earlier, self.later, self.likeness
        if not self.feed.columns:
            return likeness >= Likeness.SAME and not self.is_outdated
        if earlier.table and not earlier.row_count:
            return True  # no row leaves
        if not (earlier.table and later.row_count) or self.is_outdated or self._has_slid:
            return False
        if self._whole_share == 1 or (self._whole_share >= HALF and likeness >= Likeness.NUMBERED):
            return likeness >= Likeness.SAME or (self.repeated >= TELLING and not self.are_siblings)
        if likeness == Likeness.REVISED and later.row_count >= earlier.row_count:
            return self.is_related
        is_same_report = likeness >= Likeness.SAME and (bool(self.feed.key) or self.names_its_date)
        return is_same_report and self._matched_share >= MOST

    @cached_property
    def is_resent_whole(self) -> bool:
        """Say whether a correction is that beyond doubt, for a feed whose files usually add to one another."""
        is_plain = self.likeness >= Likeness.SAME and bool(self.feed.key) and self._whole_share >= HALF
        return (is_plain or self.likeness == Likeness.REVISED) and self.is_correction

    @property
    def may_be_repriced(self) -> bool:
        """Say whether the later file has the earlier one's rows but for figures, and its name but for a number."""
        return self.likeness == Likeness.NUMBERED and not self.are_siblings and self._matched_share >= MOST

    @property
    def changes_rows(self) -> bool:
        """Say whether either file, on top of the other, may change a row of it."""
        if self.feed.key:
            return self.repeated_keys > self.repeated
        return bool(self._tables and self._count_alike(self.feed.replacing_columns))

    @cached_property
    def may_withdraw_rows(self) -> bool:
        """Say whether a file that would go on top reads like the earlier one again, less rows that would then stay."""
        is_again = self._whole_share >= HALF and self.repeated >= TELLING and not self._has_slid
        is_reissued = self.likeness == Likeness.REVISED and (self._whole_share >= HALF or self._matched_share >= MOST)
        if self.likeness == Likeness.TIMED or not (is_again or is_reissued):
            return False
        if name := self.feed.window_column:
            ends = pl.col(name).min().alias("first"), pl.col(name).max().alias("last")
            (first, last), (new_first, new_last) = (one.lazy().select(ends).collect().row(0) for one in self._tables)
            has_moved_on = new_last > last and not is_reissued
            return bool(new_last < last or (new_first > first and not has_moved_on))
        columns = self.feed.replacing_columns
        return self._count_alike(columns) < self.earlier.hashes(columns).n_unique()

    @cached_property
    def likeness(self) -> Likeness:
        earlier, later = self.earlier, self.later
        if earlier.name.words != later.name.words:
            return Likeness.OTHER
        if (earlier.name.numbers, earlier.name.dates) != (later.name.numbers, later.name.dates):
            is_timed = earlier.name.series == later.name.series and not self.are_siblings
            return Likeness.TIMED if is_timed else Likeness.NUMBERED
        pair = earlier, later
        origins = {(one.file.source, one.file.sender, one.origin.words, one.origin.numbers) for one in pair}
        if len(origins) > 1 and self._origins_count:
            return Likeness.NUMBERED
        is_revised = later.name.revision > earlier.name.revision or later.origin.revision > earlier.origin.revision
        return Likeness.REVISED if is_revised else Likeness.SAME

    @cached_property
    def are_siblings(self) -> bool:
        """Say whether they are named, filed or sent as two accounts' files would be, which may share any rows."""
        earlier, later = self.earlier, self.later
        is_from_another = earlier.file.sender != later.file.sender or earlier.origin.is_sibling_of(later.origin)
        return earlier.name.is_sibling_of(later.name) or (is_from_another and self._origins_count)

    @cached_property
    def _origins_count(self) -> bool:
        is_reply = prefix_kind(self.later.file.subject or "") == "reply"
        return not is_reply and not any(one.was_added_by_hand(one.file) for one in (self.earlier, self.later))

    @property
    def is_outdated(self) -> bool:
        """Say whether the later file's own name calls it the older: "v2" after "v3"."""
        earlier, later = self.earlier.name, self.later.name
        return (earlier.words, earlier.numbers) == (later.words, later.numbers) and later.revision < earlier.revision

    @property
    def names_its_date(self) -> bool:
        """Say whether the later file's name is that of one date's report. Every file may be called "latest.csv"."""
        later = self.later
        is_stated = later.file.date_is_stated or "business_date" in later.file.decisions
        return bool(is_stated or later.name.dates or later.origin.dates) or self.feed.load == "snapshot"

    @cached_property
    def repeated(self) -> int:
        """Count the earlier file's rows that the later one has too, whole."""
        return int(self._is_repeated.sum()) if self._tables else 0

    @cached_property
    def repeated_keys(self) -> int:
        return self._count_alike(self.feed.key) if self.feed.key and self._tables else 0

    @cached_property
    def overlaps(self) -> bool:
        """Say whether more whole rows are in both than chance would explain."""
        if not self.repeated:
            return False
        smaller = min(self.earlier.row_count, self.later.row_count)
        by_chance = sum(len(hashes) - hashes.n_unique() for hashes in self._hashes)
        return self.repeated >= min(smaller, max(2, smaller * HALF)) or (
            bool(self.dated_columns) and self.repeated > by_chance
        )

    @property
    def restates_dated_rows(self) -> bool:
        """Say whether the files have the same events in them: whole, or with other figures since."""
        if not self.dated_columns or self.overlaps:
            return bool(self.dated_columns)
        words = [name for name in self._columns if not self._tables[0].schema[name].is_numeric()]
        if not self.feed.key:
            return self._share_many(words)
        # Line numbers all come again, and a few late rows then share their dates by chance.
        return self._count_alike([*{*self.feed.key, self.dated_columns[0]}]) > HALF * self.repeated_keys

    @property
    def repeats_rows(self) -> bool:
        """Say whether the files share a declared key, or more whole rows than chance would explain, dated or not."""
        is_plain = self.overlaps and self.repeated >= TELLING
        return is_plain or bool(self.repeated_keys) or (bool(self.repeated) and self._share_many(self._columns))

    @cached_property
    def moves_on(self) -> bool:
        """Say whether undated rows move as a window's do, in the order of the files or of their ids."""
        if self.repeated < TELLING:
            return False
        before, after = self._hashes
        if _moves_on(before, after):
            return True
        schema = self._tables[0].schema
        for name in [name for name in self._columns if schema[name] == pl.String or schema[name].is_integer()][:_IDS]:
            if all(one.hashes([name]).is_unique().all() for one in (self.earlier, self.later)):
                text = pl.col(name).cast(pl.String)
                order = pl.arg_sort_by(text.str.len_bytes(), text)  # T99 is before T100
                first, second = (table.lazy().select(order).collect().to_series() for table in self._tables)
                return _moves_on(before[first], after[second])
        return False

    @cached_property
    def is_related(self) -> bool:
        """Say whether the files have rows in common, even with other figures."""
        if not self._tables:
            return False
        enough = HALF * min(self.earlier.row_count, self.later.row_count)
        if self.overlaps or self.repeated_keys or self._matched_share * self.earlier.row_count >= enough:
            return True
        # What is called a correction may change anything, but keeps some column that tells its rows apart.
        unique = (name for name in self._columns if self.earlier.hashes([name]).is_unique().all())
        return self.likeness == Likeness.REVISED and any(self._count_alike([name]) >= enough for name in unique)

    @cached_property
    def dated_columns(self) -> list[str]:
        return [name for name in self._columns if self._tables[0].schema[name].is_temporal()]

    @cached_property
    def _tables(self) -> tuple[Table, ...]:
        tables = tuple(one.table for one in (self.earlier, self.later) if one.table and one.row_count)
        return tables if len(tables) == 2 else ()

    @cached_property
    def _columns(self) -> list[str]:
        """List the columns that both files fill. A correction may well come under another name or subject."""
        filled, outside = self.earlier.filled_columns & self.later.filled_columns, ("filename", "subject", "sender")
        return [name for name, one in self.feed.columns.items() if name in filled and one.source not in outside]

    @cached_property
    def _hashes(self) -> list[pl.Series]:
        return [one.hashes(self._columns) for one in (self.earlier, self.later)]

    @cached_property
    def _is_repeated(self) -> pl.Series:
        return self._hashes[0].is_in(self._hashes[1].implode())

    @property
    def _whole_share(self) -> float:
        return self.repeated / (self.earlier.row_count or 1)

    @cached_property
    def _matched_share(self) -> float:
        """Give the share of the earlier rows that the later file has by their key or, with none, but for figures."""
        if not self._tables:
            return 0
        if self.feed.key:
            return self.repeated_keys / self.earlier.row_count
        schema = self._tables[0].schema
        figures = [name for name in self._columns if schema[name].is_numeric()]
        amounts = [name for name in figures if not schema[name].is_integer()]
        # A rejected file may have been read as text, and be wrong in any one column.
        changing = figures if self.earlier.file.version else self._columns
        rests = ([name for name in self._columns if name not in some] for some in (amounts, *zip(changing)))
        telling = (rest for rest in rests if len(rest) >= 2 and any(schema[name] == pl.String for name in rest))
        return max(map(self._count_alike, telling), default=0) / self.earlier.row_count

    @cached_property
    def _has_slid(self) -> bool:
        """Say whether the rows that would go are all older than the later file's, as in a window that has moved on."""
        if not self.repeated or self._whole_share == 1:
            return False
        for name in self.dated_columns:
            before, after = (pl.concat(piece[name] for piece in table.batches()) for table in self._tables)
            if (before.filter(~self._is_repeated) < after.min()).all(ignore_nulls=False):
                return True
        return False

    def _share_many(self, columns: Sequence[str]) -> bool:
        """Say whether those columns tell each file's rows apart, and a good part of their values are in both."""
        pair = self.earlier, self.later
        enough = max(TELLING, (1 - MOST) * min(one.row_count for one in pair))
        return self._count_alike(columns) >= enough and all(one.hashes(columns).is_unique().all() for one in pair)

    def _count_alike(self, columns: Sequence[str]) -> int:
        """Count the different values of those columns that both files have."""
        before, after = self.earlier.hashes(columns), self.later.hashes(columns)
        return int(before.unique().is_in(after.implode()).sum())


def _moves_on(before: pl.Series, after: pl.Series) -> bool:
    """Say whether rows have come only at one end, and left only at the other. Those between keep their places."""
    old, new = (one.to_frame("hash").with_row_index().filter(one.is_unique()) for one in (before, after))
    both = old.join(new, on="hash")
    shifts = (both["index"].cast(pl.Int64) - both["index_right"]).unique()
    if both.height < TELLING or len(shifts) > 1:
        return False
    shift = shifts[0]
    stayed = before.slice(max(shift, 0)), after.slice(max(-shift, 0))
    kept = min(map(len, stayed))
    left, came = len(before) - kept, len(after) - kept
    changed = int((stayed[0].head(kept) != stayed[1].head(kept)).sum())
    if not left:  # a month to date, whose first days each add far more than a list of customers would
        return not changed and came >= max(TELLING, kept * HALF)
    if changed:
        return min(left, came) >= TELLING and changed <= kept * HALF
    return came > 0 and (left > 1 or kept >= _LONG_WINDOW)


def row_hashes(table: Table | None, columns: Sequence[str]) -> pl.Series:
    """Hash those cells of each row. Never stored, since hashes vary with the version of Polars."""
    if not (table and table.row_count and columns):
        return pl.Series(dtype=pl.UInt64)
    return pl.concat(pl.DataFrame([piece[name] for name in columns]).hash_rows() for piece in table.batches())


def came_before(file: File, other: File) -> bool:
    """Order two files by arrival. Where our clock was set back between them, the order of landing is the truth."""
    if file.arrival_id != other.arrival_id and not (file.sender and other.sender):  # mail has its server's clock
        first, second = sorted((file, other), key=lambda one: one.arrival_id)
        if second.received_at < first.received_at:
            return file is first
    return file.turn < other.turn


def are_versions(earlier: File, file: File) -> bool:
    """Say whether two files lay at one place in their source. A corrected copy stands for its original."""
    if "copy_of" in earlier.decisions:
        return bool(earlier.decisions["copy_of"] == file.filename)
    return (earlier.source, earlier.path, earlier.filename) == (file.source, file.path, file.filename)
