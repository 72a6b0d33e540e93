"""The file that a new feed starts from: what is drafted from it, and that in a clerk's words."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from feeddock.web.file_preview import MOST_COLUMNS, ShownRow, ShownRows
from feeddock.web.new_feed.answers import FeedForm, LayoutAnswers
from landing_core.base.errors import UsageError
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, problem_of
from landing_core.base.staleness import version_of
from landing_core.base.wording import listed, quoted
from landing_core.dock import Dock
from landing_core.drafting.draft import FeedDraft
from landing_core.drafting.patterns import timed_glob
from landing_core.drafting.profile import Profile
from landing_core.drafting.sample import date_of, draft_from_sample, hints_for
from landing_core.formats.statements import FIELDS
from landing_core.landing.rerouting import envelope_of
from landing_core.manifest.files import File
from landing_core.routing.envelope import Envelope
from landing_core.settings import Settings
from landing_core.settings.source import MailSource
from landing_core.tables.preview import preview

_ROWS_SHOWN = 8
_PORTIONS = {"sheet": "The sheet", "sheets": "The sheets", "records": "The list", "record_type": "The lines of type"}


@dataclass(frozen=True)
class Sample:
    """Drafts are made here on the server, so no layout or SQL in one ever passes through a form."""

    dock: Dock
    file_id: int
    file: File = field(compare=False)
    envelope: Envelope = field(compare=False)

    def draft(self, answers: LayoutAnswers | None = None) -> FeedDraft:
        """Draft a feed around those answers. The draft is shared: do not change it."""
        chosen = {name: getattr(answers, name, "") for name in LayoutAnswers.model_fields}
        return _drafted(self, **{name: value for name, value in chosen.items() if value})

    @property
    def portions(self) -> dict[str, dict[str, Any]]:
        """The settings that choose each table in the file."""
        if (profile := self.draft().profile) is None:
            return {}
        choices = [*profile.others]
        if len(profile.sheet_names) > 1:
            choices += [*({"sheet": name} for name in profile.sheet_names), {"sheets": "*"}]
        return {version_of(choice): choice for choice in choices}

    @property
    def timed_name(self) -> str | None:
        """A pattern for its name with the time of day marked, if it has one."""
        return timed_glob(self.file.filename, self.file.arrived_at.date())

    def first_answers(self, from_history: FeedDraft | None = None) -> FeedForm:
        """Fill in the form from the sample alone, or from what many such files have shown."""
        draft = from_history or self.draft()
        found, expect = draft.settings, {name: str(value) for name, value in draft.expect.items()}
        if window := expect.pop("window", None):
            expect["opens"], expect["closes"] = window.split("-")
        timed = expect.pop("every", "timed") if "{time}" in draft.filename else ""
        given: dict[str, Any] = {
            name: found[name] for name in found.keys() & {"business_date", "load", "replace_by", "rows"}
        }
        if found.get("date_order") != self.draft().settings.get("date_order"):
            given["date_order"] = found.get("date_order", "")
        given |= expect
        return FeedForm.model_construct(
            sample=self.file.id,
            name=draft.name,
            source=_likely_source(self.dock.settings, self.envelope),
            filename="".join(letter if letter.isprintable() else "?" for letter in draft.filename[:200]),
            senders=", ".join(draft.senders[:20]),
            portion=next((key for key, choice in self.portions.items() if choice.items() <= found.items()), "")
            if from_history
            else "",
            per_date=found.get("part") or timed or ("again" if "restate" in found else ""),
            **given,
        )

    def question(self, answers: FeedForm) -> FileProblem | None:
        """Find what the sample leaves open, in its rows or its name, so that a person must settle it."""
        draft = self.draft(answers)
        if draft.profile and (setting := next(iter(draft.profile.assumed), None)):
            stop = draft.profile.proof.stop
            fact = (
                stop.fact if stop and stop.params.get("setting") == setting else "The sample can be read in two ways."
            )
            return FileProblem(Reason.AMBIGUOUS, fact, params={"setting": setting})
        order = {"date_order": answers.date_order or draft.settings.get("date_order")}
        try:
            date_of(FeedDraft(draft.name, answers.source, answers.filename, settings=order).feed(), self.envelope)
        except FileProblem as problem:
            if problem.code == "name_date_order":
                return replace(problem, params={"setting": "date_order"})
        return None

    def rows(self, answers: FeedForm) -> ShownRows:
        """Give its first rows as they are written, with the header that the draft takes."""
        with self.dock.scratch() as scratch:
            content = self.dock.store.get(self.file.store_key, scratch)
            hints = hints_for(self.envelope, self.dock.settings.timezone)
            shown = preview(content, self.draft(answers).feed(), scratch, _ROWS_SHOWN, hints)
        lines = [ShownRow(number, cells, False, set()) for number, cells in enumerate(shown.rows, shown.first_row)]
        width = len(shown.rows[0]) if shown.rows else 0
        return ShownRows(replace(shown, columns={}), lines, list(range(min(width, MOST_COLUMNS))))


def sample_of(dock: Dock, file: File) -> Sample:
    if sealed := problem_of(file.sealed):
        raise UsageError(f"That file cannot be the sample. {sealed.fact}")
    if file.pruned_at:
        raise UsageError("That file was deleted at the end of its retention period, so it cannot be the sample.")
    with dock.manifest.read() as session:
        return Sample(dock, file.id, file, envelope_of(session, dock.settings, file))


@lru_cache(maxsize=32)  # every step needs the draft, which takes a while for a large file
def _drafted(sample: Sample, portion: str = "", **chosen: Any) -> FeedDraft:
    chosen |= sample.portions.get(portion, {}) if portion else {}
    chosen |= {"header_row": int(chosen["header_row"])} if "header_row" in chosen else {}
    dock, settings = sample.dock, sample.dock.settings
    with dock.scratch() as scratch:
        content = dock.store.get(sample.file.store_key, scratch)
        return draft_from_sample(sample.envelope, content, scratch, settings.feeds, settings.timezone, chosen)


def _likely_source(settings: Settings, envelope: Envelope) -> str:
    if envelope.source in settings.sources:
        return envelope.source
    alike = (name for name, one in settings.sources.items() if isinstance(one, MailSource) == envelope.by_mail)
    return next(alike, "")


def portion_label(choice: dict[str, Any]) -> str:
    [(setting, value)] = choice.items()
    if value == "*":
        return "Every sheet that has the same headings"
    return f"{_PORTIONS[setting]} {listed(map(quoted, value if isinstance(value, list) else [value]))}"


def shapes_of(profile: Profile) -> Iterator[tuple[str, str]]:
    """Name each thing that the sample has beyond one plain table, and say what becomes of it."""
    settings, columns = profile.settings, profile.columns

    def taken_from(place: str) -> list[str]:
        return [one.name for one in columns if one.settings.get("from", "").startswith(place)]

    if profile.format == "PDF":
        yield "A PDF", "The rows of its table are read from every page."
    if tuple(one.header for one in columns) == FIELDS:
        yield "A bank statement", "Each entry makes a row. Money that goes out is below zero."
    if names := taken_from("title") + taken_from("record"):
        yield "Details above the table", f"Each row gets {listed(names)} from there."
    if names := taken_from("section"):
        yield "Headings over groups of rows", f"Each row gets the heading above it, as {listed(names)}."
    if names := [one.name for one in columns if "fill" in one.settings]:
        yield "Written once for each group", f"Where {listed(names, 'or')} is empty, it is the same as above."
    if turned := settings.get("unpivot"):
        yield "Dates across the top", f"Each cell under one makes a row, with its {turned['names']} and value."
    if "sheets" in settings:
        yield "The same table on several sheets", "They are loaded together, and each row says which it came from."
    if "explode" in settings:
        yield "A list inside each record", "Each of its items makes a row."
    if settings.keys() & {"skip", "where"}:
        yield "Lines that are not entries", "Balances and notes are left out. The last step lists them."
    if settings.get("footers") == "none":
        yield "No check for totals", "No total is checked, and one in a later file may load as a row."
    if "trailer" in settings:
        yield "A last line that checks the rest", "A file that lacks it, or does not agree with it, is stopped."
    if placed := [one for one in columns if "at" in one.settings and "from" not in one.settings]:
        if profile.header_row and not isinstance(placed[0].settings["at"], str):
            yield "Blank or repeated headings", f"These go by their place: {listed(one.name for one in placed)}."
        elif not profile.header_row:
            yield "No headings", "The columns go by their places. Name them in the next step."
    if profile.others:
        yield "More than one table", "A feed takes one. For each of the others, make a feed from this same file."
