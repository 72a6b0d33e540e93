"""Hold a file that reads well but is hard to believe: another date's rows, an odd size, or a date that is one out."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from heapq import nlargest
from itertools import islice, takewhile

import polars as pl

from landing_core.base.errors import Unavailable
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.slots import is_within
from landing_core.base.wording import counted
from landing_core.calendar import DAY
from landing_core.decisions import Decisions, decisions_of
from landing_core.manifest.files import File
from landing_core.processing.asked_dates import PRECEDENTS, OtherDay, other_day, was_asked_by_date
from landing_core.processing.evidence import HALF, TELLING, Comparison, Likeness, are_versions
from landing_core.processing.history import OVERLAPS, RECENT, History
from landing_core.processing.padding import check_keys_keep_their_zeros
from landing_core.processing.reading import Rereader, note_rows
from landing_core.processing.sizes import check_is_one_copy, check_size
from landing_core.processing.windows import check_rows_are_resent
from landing_core.routing.business_dates import came_in_the_window_before, doubtful_date
from landing_core.settings.feed import Feed
from landing_core.tables.table import Table

_OVERLAP = "overlap"  # the key of a person's answer that a feed's dates may share rows
_MIRROR = "mirror"  # and that its sources may
_UNCHANGED = "unchanged"  # and that its undated rows may stay the same
_RETURNS = "returns"  # and that its rows may go back to what an older file said
_LATELY = 10  # files among which a second unchanged one shows a habit
_SATURDAY = 5


@dataclass(frozen=True)
class Plausibility:
    feed: Feed
    history: History
    stored: Rereader
    kind: str = "files"  # what the file's source delivers

    def check(
        self, file: File, table: Table | None, decisions: Decisions, is_first: bool, replaced: Collection[File]
    ) -> None:
        if is_first and not (file.date_is_stated or decisions.business_date):
            self._check_date(decisions.applied_to(self.feed), file)
        if is_first and self.feed.source_parts and not file.document_id and Reason.STALE_COPY not in decisions.approved:
            self._check_part_is_new(file, decisions)
        if table is None or not table.row_count:
            return
        is_dated = self.feed.load in ("by_date", "append") and self.kind != "changes"
        if is_dated and Reason.STALE_COPY not in decisions.approved:
            self._check_rows_are_its_own(file, table, decisions.answers)
        may_undo = self.feed.merges and self.kind == "files" and _RETURNS not in decisions.answers
        if may_undo and Reason.STALE_COPY not in decisions.approved and (file.spans or table.row_count >= TELLING):
            self._check_undoes_nothing(file, table)
        if self.feed.key and self.kind == "files" and Reason.STALE_COPY not in decisions.approved:
            for last in islice(self.history.before(file.slot.business_date + DAY, file.part), 1):
                check_keys_keep_their_zeros(self.feed, table, last, self._rows_of)
        if Reason.ROW_COUNT not in decisions.approved:
            self._check_row_count(file, table, decisions.answers, replaced)

    def other_day(self, file: File, decisions: Decisions) -> OtherDay | None:
        """Find the day that a download is for, if that is not the one asked for and nobody has accepted it."""
        if not was_asked_by_date(self.feed, file) or decisions.business_date or Reason.WRONG_DATE in decisions.approved:
            return None

        def earlier() -> list[File]:
            files = islice(self.history.before(date.max, file.part), PRECEDENTS)
            return [self._with_spans(one) for one in files if was_asked_by_date(self.feed, one)]

        def was_given_for(day: date) -> bool:
            return file.row_count != 0 and self.history.was_given_for(file, day)  # nil returns are all alike

        found = other_day(self.feed, file, earlier, was_given_for)
        return None if found and found.question in decisions.answers else found

    def _check_row_count(self, file: File, table: Table, answers: Collection[str], replaced: Collection[File]) -> None:
        check_is_one_copy(self.feed, table, bool(file.spans), answers)
        if self.feed.window_column:
            self._check_window_is_its_own(file, table)
            gone = {file.id, *(one.id for one in replaced)}
            others = [one for one in self._around(file) if one.id not in gone]
            check_rows_are_resent(self.feed, file, table, others, self._rows_of, answers)
        # Of a source's changes, there may be one or all.
        earlier = () if self.kind == "changes" else self.history.before(file.slot.business_date, file.part)
        check_size(self.feed, file, table.row_count, earlier)

    def _around(self, file: File) -> list[File]:
        """List the current files of the next date, of its own, and of recent ones, newest first."""
        day = file.slot.business_date
        later = [one for one in self.history.neighbours(file) if one.slot.business_date > day]
        return [*later, *islice(self.history.before(day + DAY, file.part), RECENT)]

    def _with_spans(self, file: File) -> File:
        """Read a file again if it was loaded before spans were recorded."""
        with suppress(Unavailable):
            if not file.spans and file.row_count and (table := self.stored.table(file)):
                note_rows(file := file.but_with(), table)
        return file

    def _check_part_is_new(self, file: File, decisions: Decisions) -> None:
        """Hold an account's or a source's file whose rows may be in the table already, under another part."""
        for other in self.history.other_parts(file.slot.business_date, file.part):
            if not any(is_within(other.part, part) for part in self.feed.source_parts):
                raise FileProblem(
                    Reason.STALE_COPY,
                    f"Its date was loaded from file {other.id} before the feed had these parts.",
                    code="before_parts",
                    params={"file": other.id},
                    clerk="Approve it to add its rows to that file's, or dismiss it if they are the same account's.",
                )
            has_its_rows = file.row_count != 0 and (file.fingerprint or file.sha256) == (
                other.fingerprint or other.sha256
            )
            if has_its_rows and other.source != file.source and _MIRROR not in decisions.answers:
                raise FileProblem(
                    Reason.STALE_COPY,
                    f"Its rows are those of file {other.id}, from {other.source}, and would be in the table twice.",
                    code="mirror",
                    params={"file": other.id, "cases": {"allow": (_MIRROR, "has the rows of another source's")}},
                    engineer="If the feed's sources offer the same file, set mirrors = true for it.",
                )

    def _check_window_is_its_own(self, file: File, table: Table) -> None:
        """Hold a window that would wipe what seems to be another account's or batch's, for the same date."""
        current = self.history.versions(file.slot.business_date, file.part).current.values()
        for other in list(current)[-_LATELY:]:
            if self.feed.window_column not in other.spans or not _may_share_rows(file, other):
                continue
            names = self.history.compare(other, file)
            is_named_apart = names.are_siblings or names.likeness < Likeness.TIMED
            if is_named_apart and not self._compared(other, file, table).is_related:
                raise FileProblem(
                    Reason.ROW_COUNT,
                    f"It has little in common with file {other.id}, and would remove its rows for the days of both.",
                    code="other_window",
                    params={"file": other.id},
                    clerk="Approve it only if those rows should go.",
                    engineer='If each is another account or site, put {part} in filename, or set part = "column:NAME".',
                )

    def _check_date(self, feed: Feed, file: File) -> None:
        day = file.slot.business_date
        if not self.history.versions(day - DAY, file.part).current and came_in_the_window_before(
            feed, day, file.arrived_at
        ):
            raise doubtful_date(
                f"It names {day}, but came while the file for {day - DAY} was awaited.",
                "If the partner always stamps the next day, set date_offset = -1 for the feed.",
                [day - DAY, day],
            )

    def _check_rows_are_its_own(self, file: File, table: Table, answers: Collection[str]) -> None:
        may_overlap = _OVERLAP in answers
        for twin in self.history.twins(table.fingerprint, file.slot.business_date):
            if self.history.have_same_rows(file, twin, self.stored.table):
                is_unchanged = self.kind == "versions" and self.feed.load == "by_date" and are_versions(twin, file)
                case = self._habit(file, answers) if may_overlap or not file.spans else None
                if is_unchanged or (case and (case[0] in answers or self._is_unchanged_stock(file, twin, table))):
                    return
                raise FileProblem(
                    Reason.STALE_COPY,
                    f"Its rows are those of {twin.business_date} (file {twin.id}), so it may be an old copy.",
                    params={"file": twin.id} | ({"cases": {"allow": case}} if case else {}),
                    partner="Please check that it is the right day's file.",
                )
        # A table of dates may hold each date's stock. One that is appended to has no such use for a row again.
        is_log = self.feed.load == "append"
        if may_overlap or not (file.spans or is_log or self._may_be_window(file, table)):
            return
        for other in (*self.history.neighbours(file), *self._reached_back_to(file, table)):
            if _may_share_rows(file, other):
                one = self._compared(other, file, table)
                is_window = not file.spans and self._is_window(one, table)
                if is_window or one.restates_dated_rows or (is_log and one.repeats_rows):
                    raise _overlap(other, one)

    def _check_undoes_nothing(self, file: File, table: Table) -> None:
        """Hold an old file under a new date, where it would go on top of rows that have changed since."""
        day = file.slot.business_date
        twin = next((one for one in self.history.twins(table.fingerprint, day) if one.slot.business_date < day), None)
        if not (twin and self.history.have_same_rows(file, twin, self._rows_of)):
            return
        since = takewhile(
            lambda one: one.slot.business_date > twin.slot.business_date, self.history.before(day, file.part)
        )
        for other in islice(since, _LATELY):
            if self._compared(other, file, table).changes_rows:
                raise FileProblem(
                    Reason.STALE_COPY,
                    f"Its rows are those of {twin.business_date} (file {twin.id}), so it may be an old copy. "
                    f"It would undo what file {other.id} has changed since.",
                    params={"file": twin.id, "cases": {"allow": (_RETURNS, "has the rows of an older file again")}},
                    partner="Please check that it is the right day's file.",
                )

    def _is_window(self, one: Comparison, table: Table) -> bool:
        """Tell a window from open invoices, whose oldest may be all that is paid one day, but not on three running."""
        other, file = one.earlier.file, one.later.file
        if not (one if other.slot < file.slot else Comparison(self.feed, one.later, one.earlier)).moves_on:
            return False
        older = list(islice(self.history.before(file.slot.business_date, file.part), 1, TELLING))
        since = self._compared(older[-1], file, table) if older else None
        return not since or since.repeated < TELLING or since.moves_on

    def _may_be_window(self, file: File, table: Table) -> bool:
        """Say whether undated rows are worth reading another file for: the feed is new, or has grown or overlapped."""
        earlier = islice(self.history.before(file.slot.business_date, file.part), _LATELY)
        counts = [one.row_count for one in earlier]
        usual = sorted(filter(None, counts))
        if len(usual) < _LATELY // 2 or len(counts) < _LATELY or self.history.has_overlaps:
            return True
        return table.row_count >= (1 + HALF) * min(usual[len(usual) // 2], counts[0] or usual[-1])

    def _reached_back_to(self, file: File, table: Table) -> list[File]:
        """Find older files whose last day this one may send again, as after an outage. Most files reach none."""
        earlier = self.history.before(file.slot.business_date, file.part)
        previous, name = next(earlier, None), next(iter(file.spans), "")
        if previous is None or name not in previous.spans or file.spans[name][0] >= previous.spans[name][0]:
            return []
        by_day = table.lazy().group_by(pl.col(name).dt.to_string("%F")).len().collect()
        counts, shares = dict(by_day.rows()), []
        for other in islice(earlier, RECENT):
            if name in other.spans and other.row_count and other.spans[name][1] < previous.spans[name][1]:
                first, last = other.spans[name]
                days = (date.fromisoformat(last) - date.fromisoformat(first)).days + 1
                shares.append((counts.get(last, 0) * min(days, 7) / other.row_count, other))
        return [other for share, other in nlargest(2, shares, key=lambda pair: pair[0]) if share]

    def _habit(self, file: File, answers: Collection[str]) -> tuple[str, str] | None:
        """Give the case for which approving an unchanged file holds. The first on a weekday may be a mere holiday's."""
        day = file.slot.business_date
        if day.weekday() >= _SATURDAY and _UNCHANGED not in answers:
            return f"{_UNCHANGED} at weekends", "is for a weekend, and has the rows of another date"
        weekdays = (one for one in self.history.before(day, file.part) if one.slot.business_date.weekday() < _SATURDAY)
        approvals = (decisions_of(one.decisions).approved for one in islice(weekdays, _LATELY))
        if _UNCHANGED in answers or any(Reason.STALE_COPY in approved for approved in approvals):
            return _UNCHANGED, "has the rows of another date"
        return None

    def _is_unchanged_stock(self, file: File, twin: File, theirs: Table) -> bool:
        """Say whether it is a weekend's file, of a feed whose rows usually stay from one day to the next."""
        earlier = list(islice(self.history.before(file.slot.business_date, file.part), 2))
        if file.slot.business_date.weekday() < _SATURDAY or len(earlier) < 2 or earlier[0].id != twin.id:
            return False
        return self._compared(earlier[1], twin, theirs).overlaps

    def _compared(self, other: File, file: File, table: Table) -> Comparison:
        return self.history.compare(other, file, self._rows_of(other), table)

    def _rows_of(self, other: File) -> Table | None:
        with suppress(Unavailable):  # `verify` reports bytes that have gone; they must not hold up other dates
            return self.stored.table(other)
        return None


def _may_share_rows(file: File, other: File) -> bool:
    """Rule out, without reading it again, a file whose dates all lie before or after this one's."""
    both = file.spans.keys() & other.spans.keys()
    return all(
        file.spans[name][0] <= other.spans[name][1] and other.spans[name][0] <= file.spans[name][1] for name in both
    )


def _overlap(other: File, one: Comparison) -> FileProblem:
    column, of = next(iter(one.dated_columns), None), f"of {other.business_date} (file {other.id})"
    if one.repeated:
        repeats = f"{counted(one.repeated, 'row')} {of}{', dates and all' if column else ''}"
        repeats += "" if column else ", as a rolling window does"
    else:
        repeats = f"rows {of}, with other values"
    load = f'"replace" and replace_by = "{column}"' if column else '"upsert" with a key'
    return FileProblem(
        Reason.STALE_COPY,
        f"It repeats {repeats}. They would then be in the table twice.",
        code=OVERLAPS,
        params={"file": other.id, "column": column, "cases": {"allow": (_OVERLAP, "repeats rows of another date")}},
        clerk="Approve it only if each file is a whole picture of its day, such as a list of open invoices.",
        engineer=f"For a rolling window or a month to date, set load = {load}, "
        "and run `feeddock replay --rebuild` for the feed.",
    )
