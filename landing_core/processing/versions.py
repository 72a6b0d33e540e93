"""Rule on each file in the light of what its date already has. Nothing is written here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cached_property

from landing_core.base.outcomes import Reason, Status
from landing_core.base.problems import FileProblem, RowProblem
from landing_core.base.slots import base_part
from landing_core.base.wording import counted, listed
from landing_core.calendar import DAY
from landing_core.decisions import Decisions, decisions_of
from landing_core.lifecycle import Transitions
from landing_core.manifest.files import File
from landing_core.processing.corrections import Corrections
from landing_core.processing.evidence import TELLING, Likeness, are_versions, came_before
from landing_core.processing.history import History, Versions
from landing_core.processing.plausibility import Plausibility
from landing_core.processing.reading import Read, Rereader, note_rows
from landing_core.settings.feed import Feed
from landing_core.tables.compare import same_rows
from landing_core.tables.table import Table

_TRIED = 10  # of a date's files, the latest


@dataclass
class Ruling:
    """What is to become of one file. It, and any that it replaces, have been changed to match, in memory."""

    file: File
    status: Status = Status.LANDED  # as ruled: a later file of the same batch may supersede it
    transitions: Transitions = field(default_factory=Transitions)
    table: Table | None = None
    replaced: Sequence[File] = ()
    note: str | None = None  # on a restatement, what it replaced
    problems: Sequence[RowProblem] = ()


@dataclass(frozen=True)
class VersionPolicy:
    feed: Feed
    history: History
    signed_off_through: date | None
    stored: Rereader
    delivers: Mapping[str, str]  # what each source says that its deliveries are

    def rule(self, read: Read) -> Ruling:
        file = read.file
        file.business_date, file.part = read.business_date, base_part(file.part)
        if read.table:
            note_rows(file, read.table)
        ruling, versions = Ruling(file), self.history.versions(read.business_date, file.part)
        try:
            self._rule(ruling, read, decisions_of(file.decisions), versions)
        except FileProblem as problem:
            ruling.problems = problem.rows
            ruling.transitions.stop(file, problem)
        if (kind := self._kind(file)) == "versions" and file.status in (Status.LOADED, Status.DUPLICATE):
            self._close_earlier_versions(ruling, versions)
        if kind != "changes" and file.status == Status.LOADED:  # no file of changes does for another
            self._close_rejected(ruling)
        elif kind != "changes" and file.status == Status.REJECTED and file.business_date:
            self._close_if_corrected(ruling, versions)
        self._close_other_days(ruling, versions)
        ruling.status = file.status
        self.history.add(file)
        return ruling

    @cached_property
    def _corrections(self) -> Corrections:
        return Corrections(self.feed, self.history, self.stored)

    def _rule(self, ruling: Ruling, read: Read, decisions: Decisions, versions: Versions) -> None:
        file, current = read.file, versions.current
        is_chosen = bool(current) and current.keys() <= decisions.replaces
        known = self._known_to_replace(file, current.values())
        if known is None:
            same = self._duplicated(read, decisions, versions, is_chosen)
        else:
            alike = {one.id for one in self._alike(read, versions)} if known else set()
            same = next((one for one in known if one.id in alike), None)
        if same:
            return ruling.transitions.duplicate(file, same)
        plausibility = Plausibility(self.feed, self.history, self.stored, self._kind(file))
        if other := plausibility.other_day(file, decisions):
            # Until a date is published, some portals give the latest that is. Nobody need look at that.
            if theirs := self._alike(read, self.history.versions(other.day, file.part)):
                return ruling.transitions.duplicate(file, theirs[0])
            raise other.problem()
        if read.stop:
            raise read.stop.bare()
        if Reason.CLOSED not in decisions.approved:
            self._check_open(file, bool(current))
        is_revert = self.feed.merges and Reason.REVERT in decisions.approved
        replaced = known or []
        if known is None and current and not is_revert:
            replaced = self._corrections.replaced_by(file, read.table, decisions, versions)
        if not is_chosen and (newer := [one for one in replaced if came_before(file, one)]):
            return ruling.transitions.supersede(file, newer[0], f"It arrived before file {newer[0].id}, which stands.")
        plausibility.check(file, read.table, decisions, not current, replaced)
        return self._load(ruling, read.table, replaced, versions)

    def _kind(self, file: File) -> str:
        return "files" if "copy_of" in file.decisions else self.delivers.get(file.source, "files")

    def _known_to_replace(self, file: File, current: Iterable[File]) -> list[File] | None:
        """List what the file's source says that it replaces. None, where that must be judged from the files."""
        if (kind := self._kind(file)) == "versions":
            return [one for one in current if are_versions(one, file)] or None
        return [] if kind == "changes" else None

    def _duplicated(self, read: Read, decisions: Decisions, versions: Versions, is_chosen: bool) -> File | None:
        """Find the file that this one merely repeats. Hold it, if repeating that one would undo a later one."""
        file, current = read.file, versions.current
        twin = None if decisions.is_assigned else self.history.assigned_twin(file)
        if twin and self.history.name_of(file).dates:  # a name without a date may rightly come again on another
            return twin
        alike = [one for one in self._alike(read, versions) if not self._may_be_chance(one, read, decisions)]
        if same := max((one for one in alike if one.id in current), key=lambda one: one.turn, default=None):
            if not (self.feed.merges and self._is_overlaid(same, read, current.values())):
                return same
        else:
            same = next((one for one in alike if one.version or not read.stop), None)
            if same is None or is_chosen:
                return None
        if file.forwarded_by or any(came_before(file, one) for one in current.values()):
            return same
        if Reason.REVERT not in decisions.approved:
            raise FileProblem(
                Reason.REVERT,
                f"It is the same as file {same.id}, an earlier version of this date.",
                params={"file": same.id},
                partner="Please tell us which version is right.",
            )
        return None

    def _may_be_chance(self, same: File, read: Read, decisions: Decisions) -> bool:
        """Say whether a file with the same rows may yet be another hour's or account's, and no resend."""
        if self.feed.merges or self.feed.key or not (read.table and read.table.row_count):
            return False
        names = self.history.compare(same, read.file)
        if names.likeness >= Likeness.SAME:
            return False
        has_parts = "add" in decisions.answers.values()
        if read.table.row_count < TELLING:
            return has_parts or names.are_siblings or self.feed.accumulates
        return has_parts and names.are_siblings

    def _alike(self, read: Read, versions: Versions) -> list[File]:
        return [*versions.by_content.get(read.file.sha256, ()), *self._with_its_rows(read, versions)]

    def _with_its_rows(self, read: Read, versions: Versions) -> Iterable[File]:
        if (table := read.table) is None:
            return
        for other in versions.files[-_TRIED:]:
            if "edits" in other.decisions and (sent := self._as_it_came(other)) and same_rows(sent, table):
                yield other
        # A fingerprint changes with the settings, as when a column is widened.
        older = (one for one in versions.files[-_TRIED:] if one.settings_digest != read.file.settings_digest)
        for other in (*versions.by_content.get(table.fingerprint, ()), *versions.by_content.get(None, ()), *older):
            is_as_long = (other.row_count, other.bad_row_count) == (table.row_count, table.bad_row_count)
            if (
                is_as_long
                and other.sha256 != read.file.sha256
                and self.history.have_same_rows(read.file, other, self.stored.table)
            ):
                yield other

    def _as_it_came(self, edited: File) -> Table | None:
        return self.stored.table_as(edited.but_with(decisions=edited.decisions | {"edits": []}), self.feed)

    def _is_overlaid(self, same: File, read: Read, current: Iterable[File]) -> bool:
        """Say whether a later file of changes has changed rows of that one since."""
        later = (one for one in current if came_before(same, one))
        comparisons = (self.history.compare(read.file, one, read.table, self.stored.table(one)) for one in later)
        return any(not self.feed.key or one.changes_rows for one in comparisons)

    def _check_open(self, file: File, has_current: bool) -> None:
        day, after = file.slot.business_date, self.feed.closed_after
        if self.signed_off_through and day <= self.signed_off_through:
            raise FileProblem(Reason.CLOSED, f"It would change {day}, which has been signed off.", code="signed_off")
        if has_current and after is not None:
            closed_at = datetime.combine(day + DAY, time(), self.feed.zone) + after
            if file.arrived_at >= closed_at:
                raise FileProblem(Reason.CLOSED, f"It would change {day}, which closed on {closed_at:%Y-%m-%d}.")

    def _load(self, ruling: Ruling, table: Table | None, replaced: list[File], versions: Versions) -> None:
        file, part = ruling.file, ruling.file.part
        if replaced:
            part = replaced[0].part
        elif versions.current or self.feed.load == "append":
            part = f"{part}#{file.id}"
        version = versions.latest.get(part, 0) + 1
        sentence = f"Loaded {counted(table.row_count, 'row')}" if table else "Kept"
        if replaced:
            sentence += f" as version {version}, in place of {listed(map(_with_rows, replaced))}"
        if file.bad_row_count:
            sentence += f", leaving out {counted(file.bad_row_count, 'bad row')}"
        file.columns = file.columns or list(self.feed.columns)
        ruling.table, ruling.replaced, ruling.problems = table, replaced, table.problems if table else ()
        ruling.note = f"{sentence}." if replaced else None
        ruling.transitions.load(file, part, version, f"{sentence}.", replaced)
        for one in replaced:
            del versions.current[one.id]

    def _close_rejected(self, ruling: Ruling) -> None:
        """Take out of review each rejected file that this one corrects. It comes back if this one is withdrawn."""
        file = ruling.file
        # A file that was rejected may not have got as far as its date, or as a part that is in its rows.
        parts = (file.part, "") if self.feed.part_column else (file.part,)
        places = dict.fromkeys((day, part) for part in parts for day in (file.business_date, None))
        for waiting in (self.history.versions(*place).rejected for place in places):
            for rejected in list(waiting.values())[-_TRIED:]:
                if self._corrections.mends(rejected, file, ruling.table):
                    del waiting[rejected.id]
                    rejected.business_date, rejected.part = file.business_date, base_part(file.part)
                    ruling.transitions.supersede(rejected, file, _corrected_by(rejected, file))

    def _close_earlier_versions(self, ruling: Ruling, versions: Versions) -> None:
        """Take out of review the rejected versions of a file that has since been saved sound."""
        file = ruling.file
        for rejected in list(versions.rejected.values()):
            if are_versions(rejected, file) and came_before(rejected, file):
                del versions.rejected[rejected.id]
                ruling.transitions.supersede(rejected, file, _corrected_by(rejected, file))

    def _close_other_days(self, ruling: Ruling, versions: Versions) -> None:
        """Take another day's download out of review, once the one that was asked for has come after it."""
        file, pairs = ruling.file, []
        if file.status == Status.LOADED:
            pairs = [(wrong, file) for wrong in versions.of_other_days.values()]
        elif file.reason == Reason.WRONG_DATE:
            pairs = [(file, right) for right in versions.current.values()]
        for wrong, right in pairs:
            is_same_report = self.history.name_of(wrong).words == self.history.name_of(right).words
            if wrong.status == Status.HELD and is_same_report and came_before(wrong, right):
                versions.of_other_days.pop(wrong.id, None)
                sentence = f"File {right.id} is the right one. This had been held: {wrong.problem['fact']}"
                ruling.transitions.supersede(wrong, right, sentence)

    def _close_if_corrected(self, ruling: Ruling, versions: Versions) -> None:
        """Close a rejected file whose correction was collected first."""
        rejected = ruling.file
        for file in (one for one in list(versions.current.values())[-_TRIED:] if came_before(rejected, one)):
            if self._corrections.mends(rejected, file, self.stored.table(file)):
                return ruling.transitions.supersede(rejected, file, _corrected_by(rejected, file))
        return None


def _corrected_by(rejected: File, file: File) -> str:
    return f"Corrected by file {file.id}. It had been rejected: {rejected.problem['fact']}"


def _with_rows(file: File) -> str:
    return f"file {file.id}" if file.row_count is None else f"the {counted(file.row_count, 'row')} of file {file.id}"
