"""The things that a person can do to a file, each as the decisions that it comes to."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import ClassVar, Literal

from sqlmodel import Session, select

from landing_core.base.content import Content
from landing_core.base.errors import UsageError
from landing_core.base.outcomes import IN_REVIEW, Reason, Status
from landing_core.base.problems import problem_of
from landing_core.base.slots import base_part
from landing_core.base.wording import did_you_mean, listed, quoted
from landing_core.decisions import UNDECIDED, Decisions, decisions_of
from landing_core.dock import Dock
from landing_core.manifest.files import File
from landing_core.manifest.rules import Rule
from landing_core.routing.business_dates import checked_day, would_freeze
from landing_core.settings import Settings

APPROVABLE = (
    Reason.UNVERIFIED_SENDER,
    Reason.CONFLICT,
    Reason.REVERT,
    Reason.STALE_COPY,
    Reason.WRONG_DATE,
    Reason.CLOSED,
    Reason.ROW_COUNT,
    Reason.REFUSED,
    Reason.EMPTY,
    Reason.DRIFT,
)
_REMOVES_ROWS = ("other_window", "stray_date")  # the codes of a held file under `replace`
_NAMED = 3  # files in a sentence
_ANSWERS = {
    "add": "When a date's later file of {feed} {case}, add it.",
    "replace": "When a date's later file of {feed} {case}, let it replace the earlier one.",
    "allow": "When a file of {feed} {case}, load it.",
}
_WHAT_IT_NEEDS = {
    Reason.NO_FEED: "assign it a feed",
    Reason.SEVERAL_FEEDS: "assign it a feed",
    Reason.NO_DATE: "assign it a date",
    Reason.UNFETCHED: "it must be saved from the mailbox and uploaded by hand",
    Reason.LOCKED: "its feed needs the password",
    Reason.MISSING_COLUMN: "map the column that was renamed, or get a corrected copy",
    Reason.BAD_VALUES: "fix its cells, load it without the bad rows, or get a corrected copy",
}


class DoesNotFit(UsageError):
    """An action cannot be applied to one of the chosen files. `why` goes on from the file's number or name."""

    def __init__(self, file: File, why: str) -> None:
        super().__init__(f"File {file.id} {why}")
        self.filename, self.why = file.filename, why


class Action(ABC):
    """Its methods are in the order in which `review.deciding` calls them."""

    verb: ClassVar[str]  # in the audit log

    def prepared(self, dock: Dock, files: Sequence[File], scratch: Path) -> "Action":
        """Do what is too slow for a transaction, and give the action to apply. Nothing may be written."""
        return self

    @property
    def contents(self) -> Mapping[str, Content]:
        """The bytes, by store key, of the files that it adds."""
        return {}

    def files(self, session: Session, chosen: list[File], actor: str) -> list[File]:
        """Give the files to decide, adding to the manifest any that it brings."""
        return chosen

    def leaves(self, earlier: Decisions, file: File) -> Decisions:
        """Give those of a file's earlier decisions that still stand."""
        return earlier

    @abstractmethod
    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        """Raise `DoesNotFit` if it does not. `same_slot` are its date's loaded, superseded and chosen files."""

    def standing_answer(self, file: File) -> tuple[Decisions, str] | None:
        """Give what this settles for the feed's later files though nobody asks for a rule, and that as a sentence."""
        return None

    def check(self, before: File, after: File, decided: Mapping[int, File], replaced: Sequence[File]) -> None:  # noqa: B027
        """Refuse what a rehearsal shows for one of the `decided` files. `replaced` would lose their rows to it."""

    @abstractmethod
    def __str__(self) -> str: ...


class Rereading(Action):
    """Reads a file in another way. A loaded one keeps its place, or the action is refused."""

    @abstractmethod
    def reading(self, settings: Settings, file: File) -> Decisions: ...

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        decided = self.reading(settings, file)
        if file.status != Status.LOADED:
            return decided
        earlier = frozenset(one.id for one in same_slot if one.gave_way_to == file.id)
        return decided.then(Decisions(in_place_of=earlier, replaces=earlier))

    def check(self, before: File, after: File, decided: Mapping[int, File], replaced: Sequence[File]) -> None:
        if before.status == Status.LOADED and after.status in IN_REVIEW:
            raise DoesNotFit(before, f"is loaded, and would lose its rows. {after.problem['fact']}")


@dataclass(frozen=True)
class Approve(Action):
    """Let a held file through. A conflicting one replaces the current file, unless `add` is set."""

    add: bool = False
    once: bool = False  # do not keep the answer for the feed
    verb = "approved"

    def files(self, session: Session, chosen: list[File], actor: str) -> list[File]:
        for file in chosen:
            if not self.add and (others := unasked_about(session, file)):
                raise DoesNotFit(
                    file,
                    "was held beside a file that has since been withdrawn. It would now replace "
                    f"{listed(quoted(one.filename) for one in others[:_NAMED])}, which nobody was asked about. "
                    "Add it, or have it checked again by a replay.",
                )
        return chosen

    def leaves(self, earlier: Decisions, file: File) -> Decisions:
        is_choice = file.reason == Reason.CONFLICT or file.status == Status.SUPERSEDED
        return earlier.unplaced() if is_choice else earlier

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        rivals = (one for one in same_slot if one.id != file.id and one.status != Status.SUPERSEDED)
        current = frozenset(one.id for one in rivals)
        choice = Decisions(stands_beside=True) if self.add else Decisions(replaces=current)
        if file.status == Status.SUPERSEDED:
            return choice
        if file.reason not in APPROVABLE:
            needs = _WHAT_IT_NEEDS.get(file.reason) if file.reason else f"it is {file.status}"
            raise DoesNotFit(file, f"cannot simply be approved: {needs or _said_of(file)}".rstrip(".") + ".")
        if self.add and file.problem.get("code") in _REMOVES_ROWS:
            raise DoesNotFit(file, f"cannot be added, since this feed's files replace their days' rows. {file.message}")
        if file.reason != Reason.CONFLICT:
            return Decisions(approved=frozenset([file.reason])).then(
                choice if file.reason == Reason.REVERT else UNDECIDED
            )
        if self.add and not file.problem.get("params", {}).get("can_add", True):
            raise DoesNotFit(file, f"cannot be added. {_said_of(file)}")
        return choice

    def standing_answer(self, file: File) -> tuple[Decisions, str] | None:
        answer = "allow" if file.reason != Reason.CONFLICT else "add" if self.add else "replace"
        if self.once or answer not in (cases := file.problem.get("params", {}).get("cases", {})):
            return None
        key, case = cases[answer]
        return Decisions(answers={key: answer}), _ANSWERS[answer].format(feed=file.feed, case=case)

    def check(self, before: File, after: File, decided: Mapping[int, File], replaced: Sequence[File]) -> None:
        if self.add:
            return _check_is_added(before, after, replaced)
        is_choice = before.reason in (Reason.CONFLICT, Reason.REVERT) or before.status == Status.SUPERSEDED
        if is_choice and after.status == Status.SUPERSEDED and (other := decided.get(after.gave_way_to or 0)):
            raise DoesNotFit(
                before,
                f"would at once be replaced by {quoted(other.filename)}, which is for the same date. "
                "Add them, to keep the rows of both, or approve only the one that is right.",
            )
        return None

    def __str__(self) -> str:
        return "Approved, to be added to its date's rows" if self.add else "Approved"


@dataclass(frozen=True)
class Assign(Action):
    feed: str | None = None
    business_date: date | None = None
    part: str | None = None
    verb = "assigned"

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        if not (self.feed or self.business_date or self.part):
            raise UsageError("Give a feed, a date or a part to assign.")
        feed = settings.feed(self.feed) if self.feed else settings.feeds.get(file.feed or "")
        if (day := self.business_date) and would_freeze(feed, checked_day(day), file.received_at):
            raise DoesNotFit(
                file,
                f"cannot be for {day}, so long after it came. The table shows the newest date's rows, so no other "
                "file would change them until then.",
            )
        return Decisions(feed=self.feed, business_date=self.business_date, part=self.part and self.part.lower())

    def __str__(self) -> str:
        return f"Assigned {self.what}"

    @property
    def what(self) -> str:
        named = {"the feed": self.feed, "the date": self.business_date, "the part": self.part}
        return listed(f"{what} {value}" for what, value in named.items() if value)


@dataclass(frozen=True)
class MapColumn(Rereading):
    header: str  # as the file has it
    column: str
    verb = "mapped"

    def leaves(self, earlier: Decisions, file: File) -> Decisions:
        others = {column: headers for column, headers in earlier.headers.items() if column != self.column}
        return earlier.model_copy(update={"headers": others})

    def reading(self, settings: Settings, file: File) -> Decisions:
        columns = settings.feed(file.feed).columns if file.feed else {}
        if self.column not in columns:
            raise DoesNotFit(
                file, f'belongs to no feed with a column "{self.column}".{did_you_mean(self.column, columns)}'
            )
        return Decisions(headers={self.column: (self.header,)})

    def __str__(self) -> str:
        return f"Read {quoted(self.header)} as {self.column}"


@dataclass(frozen=True)
class SkipBadRows(Action):
    verb = "skipped_bad_rows"

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        if file.reason != Reason.BAD_VALUES:
            raise DoesNotFit(file, "was not stopped for bad rows.")
        return Decisions(skip_bad_rows=True)

    def __str__(self) -> str:
        return "Load without the bad rows"


@dataclass(frozen=True)
class ReadAs(Rereading):
    """Settle 03/04/2026, 1.234, 12.50 CR, or which sheet holds the rows."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    negative_side: Literal["CR", "DR"] | None = None
    sheet: str | None = None
    verb = "settled"

    def reading(self, settings: Settings, file: File) -> Decisions:
        if not any(vars(self).values()):
            raise UsageError("Give a date order, a decimal mark, the negative side or a sheet.")
        return Decisions(**vars(self))

    def __str__(self) -> str:
        first = {"dmy": "day", "mdy": "month", "ymd": "year"}.get(self.date_order or "")
        ways = [
            self.sheet and f"the sheet {quoted(self.sheet)}",
            first and f"dates {first} first",
            self.decimal_mark and f'"{self.decimal_mark}" as the decimal mark',
            self.negative_side and f"{self.negative_side} as below zero",
        ]
        return f"Read {listed(filter(None, ways))}"


@dataclass(frozen=True)
class Dismiss(Action):
    """Set a file aside. If it is loaded, its rows are withdrawn and the version before it comes back."""

    why: str = ""
    verb = "dismissed"

    def leaves(self, earlier: Decisions, file: File) -> Decisions:
        return earlier.unplaced()  # if it is ever restored, its date may have other files

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        return Decisions(dismissed=str(self))

    def __str__(self) -> str:
        done = self.verb.replace("_", " ").capitalize()
        return f"{done}: {self.why.strip().rstrip('.')}" if self.why.strip() else done


@dataclass(frozen=True)
class RollBack(Dismiss):
    verb = "rolled_back"

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        if file.status != Status.LOADED:
            raise DoesNotFit(file, f"is {file.status}; only a loaded file can be rolled back.")
        return super().decisions(settings, file, same_slot)


@dataclass(frozen=True)
class Restore(Action):
    """Check a file again, as if it had not been dismissed and no rule had decided it."""

    _rules: Mapping[int, Decisions] = field(default_factory=dict, repr=False)
    verb = "restored"

    def prepared(self, dock: Dock, files: Sequence[File], scratch: Path) -> Action:
        with dock.manifest.read() as session:
            return replace(self, _rules={rule.id: decisions_of(rule.decisions) for rule in session.exec(select(Rule))})

    def leaves(self, earlier: Decisions, file: File) -> Decisions:
        for rule_id in earlier.rules - earlier.overruled:
            earlier = earlier.without(self._rules[rule_id])
        return earlier.beyond(earlier.rules)

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        earlier = decisions_of(file.decisions)
        if earlier.dismissed is None and earlier.rules <= earlier.overruled:
            raise DoesNotFit(file, "is not dismissed, and no rule has decided it.")
        return UNDECIDED

    def __str__(self) -> str:
        return "Restored, to be checked again"


@dataclass(frozen=True)
class Retry(Action):
    """Check a held or rejected file again, once whatever stopped it on our side has been seen to."""

    verb = "retried"

    def decisions(self, settings: Settings, file: File, same_slot: Sequence[File]) -> Decisions:
        if file.status not in IN_REVIEW:
            raise DoesNotFit(file, f"is {file.status}, so there is nothing to try again.")
        return UNDECIDED

    def __str__(self) -> str:
        return "Tried again"


def files_of_slot(session: Session, file: File, chosen: Sequence[File]) -> list[File]:
    """List the files of a file's date and part that are loaded, superseded or among those chosen."""
    ids, same_date = (
        {one.id for one in chosen},
        select(File).filter_by(feed=file.feed or "", business_date=file.business_date),
    )
    files = (one for one in session.exec(same_date) if base_part(one.part) == base_part(file.part))
    return [one for one in files if one.status in (Status.LOADED, Status.SUPERSEDED) or one.id in ids]


def unasked_about(session: Session, file: File) -> list[File]:
    """List the current files of a conflict's date, if none of them stands where the ones that it names stood.

    With north withdrawn, "should it replace north?" must not come to mean south.
    """
    ids = file.problem.get("params", {}).get("replaces", ()) if file.reason == Reason.CONFLICT else ()
    named = {one.slot for file_id in ids if (one := session.get(File, file_id)) and one.feed and one.business_date}
    current = [one for one in files_of_slot(session, file, ()) if one.status == Status.LOADED] if ids else []
    return [] if any(one.slot in named for one in current) else current


def _check_is_added(before: File, after: File, replaced: Sequence[File]) -> None:
    """Refuse to add a file that would not stand beside the others. A conflict may have met its own version since."""
    if before.reason == Reason.CONFLICT:
        return
    if replaced:
        names = listed(quoted(one.filename) for one in replaced[:_NAMED])
        raise DoesNotFit(before, f"cannot be added, since it counts as a version of {names}, and would replace that.")
    if after.status in (Status.SUPERSEDED, Status.DUPLICATE):
        raise DoesNotFit(before, f"cannot be added, since it counts as a version of file {after.gave_way_to}.")
    if not after.problem.get("params", {}).get("can_add", True):
        raise DoesNotFit(before, f"cannot be added. {_said_of(after)}")


def _said_of(file: File) -> str:
    return problem.for_clerk if (problem := problem_of(file.problem)) else ""
