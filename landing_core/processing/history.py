"""A feed's earlier files, fetched a batch at a time and kept true as files are ruled on."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import islice

from sqlmodel import col, func, or_, select

from landing_core.base.outcomes import PENDING, Reason, Status
from landing_core.base.slots import base_part
from landing_core.decisions import decisions_of
from landing_core.manifest.database import Manifest, in_chunks
from landing_core.manifest.files import Event, File
from landing_core.processing.evidence import Comparison, Version, row_hashes
from landing_core.processing.reading import Read
from landing_core.routing.envelope import BY_HAND
from landing_core.routing.names import Name
from landing_core.settings.feed import Feed
from landing_core.tables.compare import same_rows
from landing_core.tables.table import Table

RECENT = 56  # files that make up the usual range of row counts
OVERLAPS = "overlap"  # the code of a file that is held for repeating another date's rows
_TWINS_TRIED = 3
_NEAREST = 3


@dataclass
class Versions:
    """The files that one date and part has had, indexed, so that the thousandth costs no more than the first."""

    files: list[File] = field(default_factory=list)  # all that have been loaded or superseded
    current: dict[int, File] = field(default_factory=dict)
    rejected: dict[int, File] = field(default_factory=dict)
    of_other_days: dict[int, File] = field(default_factory=dict)  # downloads that are held as `wrong_date`
    by_content: dict[str | None, list[File]] = field(default_factory=lambda: defaultdict(list))
    by_name: dict[object, list[File]] = field(default_factory=lambda: defaultdict(list))
    latest: dict[str, int] = field(default_factory=dict)  # each part's highest version
    _unindexed: list[File] = field(default_factory=list)  # current files, for `by_name`
    _unkeyed: list[File] = field(default_factory=list)  # and for `_key_owners`
    _key_owners: dict[int, int] = field(default_factory=dict)

    def add(self, file: File, columns: Sequence[str]) -> None:
        self.files.append(file)
        # A fingerprint that was taken of other columns proves nothing, so such files are listed under None.
        for content in (file.sha256, file.fingerprint if file.columns == columns else None):
            self.by_content[content].append(file)
        self.latest[file.part] = max(self.latest.get(file.part, 0), file.version or 0)
        if file.status == Status.LOADED:
            self.current[file.id] = file
            self._unindexed.append(file)
            self._unkeyed.append(file)

    def nearest(self, name: Name, name_of: Callable[[File], Name]) -> list[File]:
        """List the current files that one of that name is likeliest to correct: its namesakes, and the latest."""
        while self._unindexed:
            file = self._unindexed.pop(0)
            theirs = name_of(file)
            self.by_name[theirs.words, theirs.numbers].append(file)
        namesakes = (file for file in reversed(self.by_name[name.words, name.numbers]) if file.id in self.current)
        return [*islice(namesakes, _NEAREST), *islice(reversed(self.current.values()), _NEAREST)]

    def holding_keys(self, table: Table, key: Sequence[str], table_of: Callable[[File], Table | None]) -> list[File]:
        """List the current files that have any of that table's keys."""
        while self._unkeyed:
            file = self._unkeyed[-1]
            if file.id in self.current and (theirs := table_of(file)):
                self._key_owners.update(dict.fromkeys(row_hashes(theirs, key).to_list(), file.id))
            self._unkeyed.pop()
        owners = set(map(self._key_owners.get, row_hashes(table, key).to_list()))
        return [self.current[owner] for owner in owners if owner in self.current]


def _spans(days: Collection[date]) -> list[tuple[date, date]]:
    """Join dates that lie near each other. The files between a late one and today's are of no use to either."""
    spans: list[tuple[date, date]] = []
    for day in sorted(days):
        is_near = spans and (day - spans[-1][1]).days <= RECENT
        spans.append((spans.pop()[0] if is_near else day, day))
    return spans


class History:
    def __init__(self, manifest: Manifest, feed: Feed, supposed: Collection[File] = ()) -> None:
        """`supposed` are files as a rehearsal has them, which stand in for their rows in the manifest."""
        self._manifest, self._feed, self._columns = manifest, feed, list(feed.columns)
        self._known = {file.id for file in supposed}
        self._fetched: set[date] = set()
        self._days: list[date] = []
        self._by_day: dict[date | None, dict[str, Versions]] = defaultdict(lambda: defaultdict(Versions))
        self._by_fingerprint: dict[str | None, list[File]] = defaultdict(list)
        self._assigned: dict[object, File] = {}  # what a person gave a feed, date or part
        self._batch: dict[tuple[int, int], Version] = {}
        self._sums: dict[int, object] = {}  # of each file's hashes
        self.has_overlaps = False  # among the files that are held
        for file in supposed:
            if file.feed == feed.name:
                self.add(file)

    def prepare_for(self, reads: Sequence[Read]) -> None:
        """Fetch what ruling on that batch needs."""
        self._batch.clear()
        days = {read.business_date for read in reads if read.business_date}
        if not days:
            return
        has_history = or_(col(File.status).not_in(PENDING), col(File.version).is_not(None))
        day, ours = col(File.business_date), select(File.id).where(File.feed == self._feed.name, has_history)
        fingerprints = {read.table.fingerprint for read in reads if read.table and read.table.row_count}
        queries = [ours.where(col(File.fingerprint).in_(fingerprints))]
        if new := days - self._fetched:
            self._fetched |= new
            queries.append(ours.where(day.is_(None), File.status == Status.REJECTED))
        dated = select(func.min(day)).where(File.feed == self._feed.name, File.status == Status.LOADED)
        for first, last in _spans(new):
            queries += [
                ours.where(or_(day.between(first, last), day == dated.where(day > last).scalar_subquery())),
                ours.where(day < first).order_by(day.desc()).limit(2 * RECENT * max(len(self._feed.parts), 1)),
            ]
        same_bytes = select(File).where(col(File.sha256).in_({read.file.sha256 for read in reads}))
        with self._manifest.read() as session:
            unknown = sorted({one for query in queries for one in session.exec(query)} - self._known)
            by_id = (select(File).where(col(File.id).in_(chunk)).order_by(col(File.id)) for chunk in in_chunks(unknown))
            files = [file for query in by_id for file in session.exec(query)]
            for file in session.exec(same_bytes.where(col(File.version).is_not(None))):
                if file.id not in self._known:
                    self._note_assignment(file)
        for file in files:
            self.add(file)

    def add(self, file: File) -> None:
        if file.status == Status.REJECTED:
            self.versions(file.business_date, file.part).rejected[file.id] = file
        elif file.reason == Reason.WRONG_DATE:
            self.versions(file.business_date, file.part).of_other_days[file.id] = file
        elif file.version is not None or file.status == Status.SUPERSEDED:
            day = file.slot.business_date
            if self._days[bisect_left(self._days, day) :][:1] != [day]:
                insort(self._days, day)
            self.versions(day, file.part).add(file, self._columns)
            self._by_fingerprint[file.fingerprint].append(file)
            self._note_assignment(file)
        else:
            self.has_overlaps |= file.problem.get("code") == OVERLAPS
            return
        self._known.add(file.id)

    def versions(self, day: date | None, part: str) -> Versions:
        return self._by_day[day][base_part(part)]

    def assigned_twin(self, file: File) -> File | None:
        """Find the same file under the same name, where a person has put it."""
        twin = self._assigned.get((file.sha256, file.filename, file.source))
        return twin if twin and twin.arrival_id != file.arrival_id else None

    def twins(self, fingerprint: str, day: date) -> list[File]:
        """List the latest files of other dates that may hold the same rows."""
        others = [file for file in self._by_fingerprint.get(fingerprint, ()) if file.business_date != day]
        return sorted(others, key=lambda file: file.slot.business_date, reverse=True)[:_TWINS_TRIED]

    def was_given_for(self, file: File, day: date) -> bool:
        """Say whether a file's source gave the same bytes for another date too, whatever became of them."""
        same = select(File.id).filter_by(sha256=file.sha256, source=file.source, business_date=day)
        with self._manifest.read() as session:
            return session.exec(same).first() is not None

    def other_parts(self, day: date, part: str) -> list[File]:
        """List a date's current files that are not of that part."""
        others = (versions for other, versions in self._by_day[day].items() if other != base_part(part))
        return [file for versions in others for file in versions.current.values()]

    def before(self, day: date, part: str) -> Iterator[File]:
        """Give that part's current files of earlier dates, newest first."""
        for at in reversed(range(bisect_left(self._days, day))):
            yield from reversed(self.versions(self._days[at], part).current.values())

    def neighbours(self, file: File) -> list[File]:
        """List the current files next to this one in time: of the dates on either side, or the hour before."""
        day, part = file.slot.business_date, base_part(file.part)
        parts = [] if any("{time}" in glob for glob in self._feed.filename) else [part]  # none means all
        found: list[File] = []
        at = bisect_left(self._days, day), bisect_right(self._days, day)
        for places in (reversed(range(at[0] if parts else at[1])), range(at[1], len(self._days))):
            days = (self._current_on(self._days[place], parts, but=(day, part)) for place in places)
            found += next(filter(None, days), [])
        return found

    def version(self, file: File, table: Table | None) -> Version:
        if (key := (file.id, id(table))) not in self._batch:
            self._batch[key] = Version(file, table, self.name_of(file), self._was_added_by_hand)
        return self._batch[key]

    def compare(self, earlier: File, later: File, theirs: Table | None = None, ours: Table | None = None) -> Comparison:
        """Compare two files. Without their tables, only their names are weighed."""
        return Comparison(self._feed, self.version(earlier, theirs), self.version(later, ours))

    def have_same_rows(self, file: File, other: File, table_of: Callable[[File], Table | None]) -> bool:
        """Compare two files whose fingerprints agree. Many may, so each is hashed only once."""
        if file.sha256 == other.sha256:
            return True
        for one in (file, other):
            if one.id not in self._sums:
                version = self.version(one, table_of(one))
                filled = [name for name in self._columns if name in version.filled_columns]
                self._sums[one.id] = version.hashes(filled).sum()
        if self._sums[file.id] != self._sums[other.id]:
            return False
        ours, theirs = table_of(file), table_of(other)
        return bool(ours and theirs and same_rows(ours, theirs))

    def name_of(self, file: File) -> Name:
        """Read a file's name. A corrected copy that one of our people made bears that of its original."""
        return Name.of_file(file.decisions.get("copy_of", file.filename), file.arrived_at.date())

    def _current_on(self, day: date, parts: Sequence[str], but: tuple[date, str]) -> list[File]:
        chosen = (
            self.versions(day, part) for part in parts or sorted(self._by_day[day], reverse=True) if (day, part) != but
        )
        return list(islice((file for versions in chosen for file in reversed(versions.current.values())), _NEAREST))

    def _note_assignment(self, file: File) -> None:
        if file.status in (Status.LOADED, Status.SUPERSEDED) and decisions_of(file.decisions).is_assigned:
            self._assigned[file.sha256, file.filename, file.source] = file

    def _was_added_by_hand(self, file: File) -> bool:
        with self._manifest.read() as session:
            added = select(Event.id).filter_by(file_id=file.id, action="added")
            return file.source == BY_HAND or session.exec(added).first() is not None
