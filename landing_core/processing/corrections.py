"""Decide which files a new one corrects: by itself on good evidence, and otherwise by asking once for the feed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.wording import counted, listed, quoted
from landing_core.decisions import Decisions
from landing_core.manifest.files import File
from landing_core.processing.evidence import HALF, MOST, Comparison, Likeness, Version, came_before
from landing_core.processing.history import History, Versions
from landing_core.processing.reading import Rereader
from landing_core.settings.columns import Column
from landing_core.settings.feed import Feed
from landing_core.tables.table import Table

_FEW = 8  # current files; past so many, only the likeliest are compared
_WITHOUT_ROWS = (Reason.UNREADABLE, Reason.EMPTY, Reason.TRUNCATED, Reason.TOO_LARGE)
_NAMED = {
    Likeness.OTHER: "another name",
    Likeness.NUMBERED: "another number or origin",
    Likeness.TIMED: "another time",
    Likeness.SAME: "the same name",
    Likeness.REVISED: "a name that calls it a correction",
}


@dataclass(frozen=True)
class Corrections:
    feed: Feed
    history: History
    stored: Rereader

    def replaced_by(self, file: File, table: Table | None, decisions: Decisions, versions: Versions) -> list[File]:
        """List the current files that this one replaces: none, if it is to stand beside them. Or hold it."""
        new = self.history.version(file, table)
        candidates = self._compared(new, self._candidates(new, versions))
        rivals = self._rivals(file, candidates, decisions)
        compared = rivals or candidates
        corrected = [other for other, one in rivals if self._corrects(one, decisions)]
        touched = self._touched(compared, corrected)
        closest = max(reversed(compared), key=lambda pair: (pair[0] in corrected, pair[0] in touched, pair[1].likeness))
        repeats = [(other, one) for other, one in compared if one.repeated_keys and not self.feed.merges]
        question = _Question(file, *closest)

        if (named := decisions.in_place_of) is not None and all(other.id in named for other, _ in repeats):
            still_current = [other for other in versions.current.values() if other.id in named]
            if still_current or not named:
                return still_current
        if not question.order_doubt and self.feed.restate == "always" and self.feed.load != "append":
            return touched or list(versions.current.values())
        if not question.order_doubt and corrected and len(touched) == 1:
            return corrected
        is_overlay = self.feed.merges and question.order_doubt and closest[1].is_related
        if self.feed.merges and not touched:
            touched = [other for other, one in rivals if one.may_withdraw_rows]
            question = next((_Question(file, *pair) for pair in reversed(rivals) if pair[0] in touched), question)
        if self.feed.accumulates and not (touched or is_overlay):
            return []

        is_chosen = versions.current.keys() <= decisions.replaces
        if not is_chosen and not repeats and (decisions.stands_beside or not rivals):
            question.note_answer(decisions)
            return []
        if touched and len(candidates) < len(versions.current):
            everything = self._compared(new, versions.current.values())
            touched = self._touched(self._rivals(file, everything, decisions) or everything, corrected)
        nearest = max(Likeness.TIMED, min(closest[1].likeness, Likeness.SAME))
        namesakes = [other for other, one in compared if one.likeness >= nearest]
        related = [other for other, one in compared if one.is_related]
        apart = {other.id for other, _ in candidates} - {other.id for other, _ in compared}
        targets = touched or namesakes or related or [one for one in versions.current.values() if one.id not in apart]
        if is_chosen or Reason.CONFLICT in decisions.approved or question.answer(decisions) == "replace":
            question.note_answer(decisions)
            return targets
        raise question.problem(targets, touched, repeats)

    def mends(self, rejected: File, file: File, table: Table | None) -> bool:
        """Say whether a file that loads is the corrected copy of a rejected one, going by the rows that it had."""
        if rejected.pruned_at or not came_before(rejected, file):
            return False
        if rejected.reason == Reason.TRUNCATED and self.stored.starts_with(file, rejected):
            return True
        params = rejected.problem.get("params", {})
        absent = params.get("missing", ())
        as_it_is = rejected.but_with(columns=[name for name in self.feed.columns if name not in absent])
        for feed in _lenient(self.feed) if self.feed.columns and rejected.size else ():
            if (theirs := self.stored.table_as(as_it_is, feed)) and theirs.row_count:
                ours = table if feed.columns is self.feed.columns else self.stored.table_as(file, feed)
                comparison = self.history.compare(rejected, file, theirs, ours)
                is_whole = comparison.later.row_count >= MOST * (theirs.row_count + theirs.bad_row_count)
                return is_whole and comparison.is_correction
        names = self.history.compare(rejected, file)
        is_same = names.likeness == Likeness.SAME and names.names_its_date and not self.feed.accumulates
        gave_no_rows = rejected.reason in _WITHOUT_ROWS and "row" not in params
        return names.likeness == Likeness.REVISED or (is_same and gave_no_rows)

    def _candidates(self, new: Version, versions: Versions) -> Iterable[File]:
        if len(versions.current) <= _FEW:
            return versions.current.values()
        files = versions.nearest(new.name, self.history.name_of)
        if new.table and self.feed.key and not self.feed.merges:
            files += versions.holding_keys(new.table, self.feed.key, self.stored.table)
        return sorted({file.id: file for file in files}.values(), key=lambda file: file.id)

    def _compared(self, new: Version, files: Iterable[File]) -> list[tuple[File, Comparison]]:
        def compared(other: File) -> Comparison:
            theirs = self.history.version(other, self.stored.table(other) if new.table else None)
            return Comparison(self.feed, *((new, theirs) if came_before(new.file, other) else (theirs, new)))

        return [(other, compared(other)) for other in files]

    def _rivals(
        self, file: File, compared: Sequence[tuple[File, Comparison]], decisions: Decisions
    ) -> list[tuple[File, Comparison]]:
        """Leave out the files beside which a kept answer lets this one stand: other accounts', or other hours'."""
        return [
            (other, one)
            for other, one in compared
            if _Question(file, other, one).answer(decisions) != "add"
            or (one.repeated_keys and not self.feed.merges)
            or self._corrects(one, decisions)
        ]

    def _corrects(self, one: Comparison, decisions: Decisions) -> bool:
        is_kept_apart = any(decisions.answers.get(_kind(one.likeness, sharing)) for sharing in (True, False))
        if one.likeness < Likeness.SAME and is_kept_apart:  # such names have proved to be those of other files
            return False
        if self.feed.merges:  # going on top leaves the same table, if every key comes again
            restates_all = one.likeness >= Likeness.SAME and 0 < one.repeated_keys == one.earlier.row_count
            return restates_all or one.is_resent_whole
        if self.feed.load == "append":
            return one.is_resent_whole or (bool(one.repeated_keys) and one.is_correction)
        return one.is_correction

    def _touched(self, compared: Sequence[tuple[File, Comparison]], corrected: Sequence[File]) -> list[File]:
        """List the files beside which the new one could not stand without a row being there twice."""

        def clashes(other: File, one: Comparison) -> bool:
            if (
                one.repeated_keys
                or one.likeness == Likeness.REVISED
                or (one.likeness == Likeness.SAME and one.is_related)
                or one.may_be_repriced
            ):
                return True
            # Rows that it shared with the corrected file, too, were let in before.
            return one.overlaps and not any(
                earlier.overlaps
                for _, earlier in self._compared(self.history.version(other, self.stored.table(other)), corrected)
            )

        return [
            other for other, one in compared if other in corrected or (not self.feed.merges and clashes(other, one))
        ]


@dataclass(frozen=True)
class _Question:
    """Replace, or add? An answer to add holds for files that differ alike; one to replace, for those names."""

    file: File
    other: File
    comparison: Comparison

    @property
    def order_doubt(self) -> str | None:
        """Say why it is not known which of the two is the newer, if it is not."""
        one, named = self.comparison, _named([self.other])
        if one.is_outdated:
            return f"By their names, {_named([one.earlier.file])} is the newer version, but it came first."
        if one.later.file.forwarded_by:
            return f"It differs from {named}, and either may be the newer, since one was forwarded."
        if self.other.arrival_id == self.file.arrival_id:
            return f"It came together with {named}, which is for the same date."
        return None

    def cases(self) -> dict[str, tuple[str, str]]:
        """For each answer that may be kept: the key under which it is, and the files that it is for, in words."""
        one = self.comparison
        if (one.is_outdated and not one.later.row_count) or (
            one.is_related and (one.is_outdated or one.later.file.forwarded_by)
        ):
            return {}
        rows = "some of the same rows" if one.is_related else "other rows"
        kind = _kind(one.likeness, one.is_related)
        cases = {"add": (kind, f"has {_NAMED[one.likeness]} and {rows}")}
        if not self.order_doubt and one.later.row_count:
            is_small = one.later.row_count < HALF * one.earlier.row_count
            words = " > ".join(" ".join(version.name.words) for version in (one.earlier, one.later))
            like = f"is named like {quoted(one.later.file.filename)} after {quoted(one.earlier.file.filename)}"
            cases["replace"] = f"{kind} {'small' if is_small else 'full'}: {words}", f"{like}, and has {rows}"
        return cases

    def answer(self, decisions: Decisions) -> str | None:
        return decisions.answers.get(self._key(decisions)) if decisions.answers else None

    def note_answer(self, decisions: Decisions) -> None:
        """Record on the file the kept answer that decided it, unless a person did."""
        is_persons = decisions.stands_beside or decisions.replaces or Reason.CONFLICT in decisions.approved
        if not is_persons and (key := self._key(decisions)):
            self.file.decisions = self.file.decisions | {"answered": key}

    def _key(self, decisions: Decisions) -> str:
        return next((key for key, _ in reversed(self.cases().values()) if key in decisions.answers), "")

    def problem(
        self, targets: Sequence[File], touched: Sequence[File], repeats: Sequence[tuple[File, Comparison]]
    ) -> FileProblem:
        it = "that" if [one.id for one in targets] == [self.other.id] else _named(targets)
        problem = FileProblem(
            Reason.CONFLICT,
            self.order_doubt or self._doubt(touched),
            params={"replaces": [one.id for one in targets], "cases": self.cases(), "can_add": not repeats},
            partner="Please tell us whether it replaces the earlier file, or adds to it.",
            clerk=f"Should it replace {it}, or be added to it?",
        )
        if repeats:
            count = sum(one.repeated_keys for _, one in repeats)
            problem.code = "repeats_keys"
            problem.fact += f" It repeats {counted(count, 'key')} of {_named(other for other, _ in repeats)}."
            problem.clerk = f"It can replace {_named(targets)}, but cannot be added, since a key would be there twice."
            problem.engineer = (
                'If such files carry only changes, set load = "upsert". If each is another account or site, '
                "put {part} in filename."
            )
        return problem

    def _doubt(self, touched: Sequence[File]) -> str:
        one, named = self.comparison, _named([self.other])
        if len(touched) > 1:
            return f"It covers {_named(touched)} at once."
        if not one.is_related:
            return f"It has little in common with {named}, so it may be another part of the same date."
        rows = counted(one.earlier.row_count, "row")
        same = f"repeats {one.repeated:,} of the {rows}" if one.repeated else f"repeats none of the {rows}"
        return f"It has {_NAMED[one.likeness]} and {same} of {named}, so it may or may not correct that."


def _kind(likeness: Likeness, is_sharing: bool) -> str:
    """Give the key under which an answer to add is kept."""
    return f"{likeness.name.lower()} {'sharing' if is_sharing else 'apart'}"


def _lenient(feed: Feed) -> list[Feed]:
    """Give settings by which a rejected file may still be read: without its bad rows, or else all as text."""
    drift = "drop" if feed.drift == "drop" else "rescue"
    forgiving = feed.model_copy(update={"bad_rows": "skip", "drift": drift, "trailer": None, "last_line": "trust"})
    placing = {"aliases", "at", "source", "fill", "optional", "keep"}
    texts = {
        name: Column(type="text").model_copy(update={key: getattr(column, key) for key in placing})
        for name, column in feed.columns.items()
        if column.sql is None
    }
    key = feed.key if texts.keys() >= {*feed.key} else ()
    return [forgiving, forgiving.model_copy(update={"columns": texts, "key": key, "where": None})]


def _named(files: Iterable[File]) -> str:
    names = [f"file {file.id}" for file in files]
    return listed(names if len(names) <= _FEW else [*names[:3], f"{len(names) - 3:,} more"])
