"""The finished settings of a new feed: try them on the sample, and save those very ones."""

import threading
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from feeddock.reloading import ReloadingDock
from feeddock.startup import read_settings
from feeddock.web.file_preview import MOST_COLUMNS
from feeddock.web.new_feed.answers import COLUMNS, LAYOUT, LOADING, REVIEW, SOURCE, FeedForm
from feeddock.web.new_feed.checks import first_fault
from feeddock.web.new_feed.drafts import draft_of
from feeddock.web.new_feed.sample import Sample, sample_of
from landing_core.base.errors import UsageError
from landing_core.base.outcomes import Reason, Status
from landing_core.base.problems import FileProblem
from landing_core.base.staleness import require_version, version_of
from landing_core.base.wording import listed
from landing_core.calendar import dates_due_after, slot_windows
from landing_core.drafting.proof import Proof, prove
from landing_core.drafting.sample import hints_for
from landing_core.manifest.audit import record
from landing_core.manifest.files import File
from landing_core.processing.reading import Reader
from landing_core.review.actions import Assign
from landing_core.review.restarting import PATIENCE
from landing_core.routing.matching import trial
from landing_core.routing.placement import Placement, place
from landing_core.settings.feed import Feed

_ROWS_SHOWN = 5
_STEP_FOR = {"no_feed": SOURCE, "bad_rows": COLUMNS, "no_date": LOADING, "business_date": LOADING, "part": LOADING}
_saving = threading.Lock()


@dataclass(frozen=True)
class Verdict:
    """What would become of the sample."""

    stop: FileProblem | None = None
    proof: Proof = field(default_factory=Proof)
    business_date: date | None = None
    rows: pl.DataFrame | None = None  # the first few
    bad_row_count: int = 0  # that would be skipped

    @property
    def passes(self) -> bool:
        return self.rows is not None and self.proof.holds and not self.stop and not self.bad_row_count

    @property
    def step(self) -> int:
        """The step that is likeliest to put it right."""
        if self.stop and not self.proof.losses:
            return _STEP_FOR.get(self.stop.code, LAYOUT)
        return COLUMNS if all(loss.kind == "digit" for loss in self.proof.losses) else LAYOUT


class Proposal:
    """Made from answers in which `first_fault` finds nothing."""

    def __init__(self, sample: Sample, answers: FeedForm) -> None:
        file, timezone = sample.file, sample.dock.settings.timezone
        self._sample, self._profile, self.draft = sample, sample.draft(answers).profile, draft_of(sample, answers)
        self.is_waiting = not file.feed and file.source == answers.source and file.status != Status.DISMISSED
        self.adds_sample = bool(answers.load_sample) and file.status == Status.DISMISSED
        self._envelope = sample.envelope.but(source=answers.source)
        if not (self.is_waiting or self.adds_sample):  # it only shows what files will look like
            self._envelope.doubt = None
        if self.draft.expect and (since := self._first_date(self.draft.feed(timezone))):
            self.draft.expect["since"] = since
        self.feed = self.draft.feed(timezone)

    @property
    def version(self) -> str:
        return version_of(self.draft.toml(), self.is_waiting, self.adds_sample)

    def _placement(self, feed: Feed) -> Placement:
        return place(self._sample.dock.settings.model_copy(update={"feeds": {feed.name: feed}}), self._envelope)

    def _first_date(self, feed: Feed) -> date | None:
        """Start with a date that nothing is late for yet, after the sample's own unless the feed gets the sample."""
        now = self._sample.dock.now()
        today = now.astimezone(feed.zone).date()
        own = self._placement(feed).business_date or today
        had = None if self.is_waiting or self.adds_sample else own
        days = (day for day in dates_due_after(feed, now) if day >= min(own, today) and day != had)
        return next((day for day in days if all(one.due_at >= now for _, one in slot_windows(feed, day))), None)

    def verdict(self) -> Verdict:
        """Route and read the sample as loading would, and compare the rows with its cells."""
        dock, file, feed, envelope = self._sample.dock, self._sample.file, self.feed, self._envelope
        placement, tried = self._placement(feed), trial(feed, envelope)
        stop = placement.problem
        if tried.misses:
            stop = FileProblem(Reason.NO_FEED, f"The feed would not take it: {tried.explanation(envelope)}.")
        with dock.scratch() as scratch:
            content, hints = dock.store.get(file.store_key, scratch), hints_for(envelope, feed.timezone)
            hints = replace(hints, business_date=placement.business_date)
            proof = prove(content, feed, hints, scratch) if feed.columns else Proof()
            if self._profile and self._profile.second_table:  # which only drafting sees
                proof = replace(proof, losses=[self._profile.second_table, *proof.losses])
            if stop := stop or proof.stop:
                return Verdict(stop, proof)
            as_placed = File.model_validate(file, update=placement.columns() | {"columns": []})
            read = Reader(dock.store, feed).read(as_placed, scratch)
            if read.table is None:
                return Verdict(read.stop, proof, read.business_date)
            shown = pl.selectors.by_name(list(feed.stored_columns)[:MOST_COLUMNS])
            rows = read.table.lazy().head(_ROWS_SHOWN).select(shown).collect()
        return Verdict(None, proof, read.business_date, rows, read.table.bad_row_count)


def save(live: ReloadingDock, file: File, answers: FeedForm, actor: str, shown: str | None) -> None:
    """Write feeds/NAME.toml, take it up, and load the files that were waiting for it."""
    with _saving:
        live.refresh()
        settings, sample = live.dock.settings, sample_of(live.dock, file)
        if fault := first_fault(sample, answers, REVIEW):
            raise UsageError(fault.sentence)
        proposal = Proposal(sample, answers)
        require_version(shown, proposal.version)
        if losses := proposal.verdict().proof.losses:
            raise UsageError(f"The feed would lose part of the sample. {losses[0].message}")
        draft = replace(proposal.draft, notes=[f"Made on the pages by {actor}, {live.dock.now():%Y-%m-%d}."])
        if live.is_behind or draft.path(settings.folder).exists():
            raise UsageError("The feed cannot be saved under that name just now. Ask whoever looks after feeddock.")
        read_settings(settings.path, {draft.path(settings.folder): draft.toml()})
        try:
            draft.save(settings.folder)
        except OSError:
            raise UsageError("feeddock may not write to its folder of feeds. Ask whoever looks after it.") from None
        live.refresh()
    said = f"Created the feed {draft.name}"
    if draft.newcomer:
        said += f", and the counterparty {answers.newcomer}, who is written to at {listed(draft.newcomer['contacts'])}"
    with live.dock.manifest.write() as session:
        record(session, live.dock.now(), actor, "feed_created", f"{said}.", draft.name)
    if proposal.adds_sample:
        live.dock.decide(file.id, Assign(draft.name), actor=actor)
    live.dock.process(draft.name, wait=PATIENCE)
