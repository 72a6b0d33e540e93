"""The public Python API, which the command line, the pages and the runner call too.

Each method imports what it needs. So a DAG file that opens a dock is parsed quickly, and `collect` can sign in to a
mailbox while the manifest's libraries are still loading.
"""

from __future__ import annotations

import getpass
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from feeddock.startup import SOURCES_AT_ONCE, head_start, read_settings
from landing_core.base.content import IN_MEMORY, Content
from landing_core.base.delivery import Collector
from landing_core.base.errors import FeeddockError, Unavailable, UsageError
from landing_core.base.outcomes import Status
from landing_core.base.wording import listed
from landing_core.dock import Dock, real_time
from landing_core.settings import Settings
from landing_core.settings.base import duration

if TYPE_CHECKING:
    import polars as pl

    from landing_core.chasing.check import CheckResult, Poller
    from landing_core.expectations.board import BoardRow
    from landing_core.expectations.dates import CalendarEntry, Readiness
    from landing_core.manifest.sources import PollRun
    from landing_core.processing.offline import FileCheck
    from landing_core.processing.process import Processed
    from landing_core.queries.files import FileDetails, FileFilter, FileRecord
    from landing_core.review.actions import Action
    from landing_core.review.deciding import Decided

Day = date | str  # "2026-09-14" will do, as will a datetime
Given = str | os.PathLike[str] | tuple[str, Content]  # a file, a mail or a folder; or a name with its bytes
Progress = Callable[[int], None]  # is told how many more arrivals or files are done
OnFaults = Callable[[Sequence[str]], None]

_LONGEST_BACKFILL = 3660  # days
_FORTNIGHT = timedelta(days=14)
_LOCK_WAIT = 30  # seconds
_ASK_EVERY = 2.0  # seconds


def _raise(faults: Sequence[str]) -> None:
    raise Unavailable("\n".join(faults))


def open(path: str | os.PathLike[str] | None = None, *, on_faults: OnFaults = _raise) -> Feeddock:
    """Open the installation that a settings file describes: by default $FEEDDOCK_CONFIG, else ./feeddock.toml.

    Nothing is connected to or written, and no secret is needed, until a method needs it.

    When a source or a destination is down, a step does all that it can for the others and then calls `on_faults` with
    a sentence for each fault. By default, that raises `Unavailable`.
    """
    chosen = Path(path or os.environ.get("FEEDDOCK_CONFIG") or "feeddock.toml").expanduser()
    return Feeddock(read_settings(chosen, offline=True), on_faults=on_faults)


@dataclass(frozen=True)
class RunResult:
    """What each step of `Feeddock.run` did."""

    polls: dict[str, PollRun | None]
    processed: Processed
    checked: CheckResult


class Feeddock(Dock):
    """An open installation, from `feeddock.open`. It may be used while other processes work on the same one."""

    def __init__(
        self, settings: Settings, clock: Callable[[], datetime] = real_time, on_faults: OnFaults | None = None
    ) -> None:
        super().__init__(settings, clock)
        self._on_faults = on_faults

    def __repr__(self) -> str:
        return f"<Feeddock {self.settings.path}: {listed(self.settings.feeds) or 'no feeds'}>"

    # Offline: these need no secret, network or data folder, and keep nothing

    def read(
        self, file: Given, *, feed: str | None = None, business_date: Day | None = None, lineage: bool = False
    ) -> pl.DataFrame:
        """Give the rows that a file would load, typed and checked, or raise the `FileProblem` that would stop it.

        It need not have a date. With `lineage`, the frame also has `_row` and `_rescued`.
        """
        from landing_core.processing.offline import check_files

        checks = check_files(self, contents_of([file]), feed, _optional_day(business_date), needs_slot=False)
        found = [(check, table.lazy().collect() if table else None) for check, table in checks]
        if len(found) != 1:
            held = listed(f"{check.filename} for {check.feed or 'no feed'}" for check, _ in found) or "no file"
            raise UsageError(f"`read` gives one file's rows for one feed, and this holds {held}.")
        [(check, frame)] = found
        if check.problem:
            raise check.problem
        if frame is None:
            raise UsageError(f"The feed {check.feed} has no columns, so its files have no rows.")
        return frame if lineage else frame.drop("_row", "_rescued", strict=False)

    def check(self, *files: Given, feed: str | None = None, business_date: Day | None = None) -> list[FileCheck]:
        """Say what would become of files, mails or folders, each by itself: its feed, date, rows and problem."""
        from landing_core.processing.offline import check_files

        return [check for check, _ in check_files(self, contents_of(files), feed, _optional_day(business_date))]

    # The steps

    def run(self, *, progress: Progress | None = None) -> RunResult:
        """Collect, process and chase, once: what `feeddock run --once` does."""
        polls = self._collect(list(self.settings.sources), None, progress, meanwhile=self._get_ready_to_load)
        processed = self._process(None, progress)
        tidying = [fault for source, poll in polls.items() if poll and poll.ok for fault in self._tidy(source)]

        from landing_core.chasing.check import check

        checked = check(self, None, insist=True)
        self._report([*_failures(polls), *processed.faults, *tidying, *checked.faults])
        return RunResult(polls, processed, checked)

    def collect(
        self,
        *sources: str,
        first: Day | None = None,
        last: Day | None = None,
        force: bool = False,
        progress: Progress | None = None,
    ) -> dict[str, PollRun | None]:
        """Land what is new at the sources, by default all. One that another process is collecting gives None.

        `first` and `last` fetch those business dates from a portal or an http source. A password that was refused
        is left to rest, so that the account is not locked; `force` tries it now.
        """
        names, dates = list(dict.fromkeys(sources or self.settings.sources)), self._days(first, last)
        if force:
            from landing_core.landing.poll_requests import request_poll

            for name in names:
                request_poll(self, name)
        polls = self._collect(names, dates, progress)
        self._report(_failures(polls))
        return polls

    def process(
        self,
        *feeds: str,
        wait: float = 0,
        lock_wait: float = _LOCK_WAIT,
        links: bool = True,
        progress: Progress | None = None,
    ) -> Processed:
        """Check and load the files that have landed, by default those of every feed.

        A feed that another process is still loading after `wait` seconds is left to that process. One whose table is
        locked is tried again for `lock_wait` seconds. With `links`, the files that mails link to are fetched first.
        """
        processed = self._process(
            [self.settings.feed(name).name for name in feeds] or None, progress, wait, lock_wait, links
        )
        self._report(processed.faults)
        return processed

    def chase(self, *, poll: Poller | None = None) -> CheckResult:
        """Check once what is due: poll where a deadline has passed, tell the team, and chase partners.

        A runner passes its own `poll`, which is given the sources to poll and need not wait for the result.
        """
        from landing_core.chasing.check import check, poll_now

        checked = check(self, poll or poll_now, insist=poll is None)
        self._report(checked.faults)
        return checked

    def add(
        self,
        *files: Given,
        feed: str | None = None,
        business_date: Day | None = None,
        source: str | None = None,
        process: bool = True,
        actor: str | None = None,
        progress: Progress | None = None,
    ) -> list[FileRecord]:
        """Land files, mails or folders in the order given, process them, and give the new files as they then stand."""
        from landing_core.landing.by_hand import add
        from landing_core.queries.files import records_of

        added = add(self, contents_of(files), actor or whoami(), source, feed, _optional_day(business_date))
        if process:
            self.process(wait=60, progress=progress)
        return records_of(self, added)

    # Review

    def decide(
        self,
        files: int | FileRecord | Iterable[int | FileRecord],
        action: Action,
        *,
        always: bool = False,
        dry_run: bool = False,
        version: str | None = None,
        actor: str | None = None,
    ) -> Decided:
        """Apply an action, such as `feeddock.Approve()`, to all of these files or to none.

        With `always`, files like them are decided the same way from now on. A dry run changes nothing.
        Given a dry run's `version`, it raises `Stale` unless it would still do just what that showed.
        """
        from landing_core.review.deciding import decide, preview

        if isinstance(action, type):
            raise UsageError(f"Give an action, such as feeddock.{action.__name__}(), and not its class.")
        ids = _ids(files)
        if dry_run:
            return preview(self, ids, action, always)
        decided = decide(self, ids, action, actor or whoami(), always, version)
        self._report(decided.faults)
        return decided

    def undo(
        self,
        decision: int,
        *,
        files: int | FileRecord | Iterable[int | FileRecord] | None = None,
        dry_run: bool = False,
        version: str | None = None,
        actor: str | None = None,
    ) -> Decided:
        """Undo the decision with that `id`, and any rule that was made of it; or only for some of its `files`."""
        from landing_core.review.deciding import preview_undo, undo

        if not (only := _ids(() if files is None else files)) and files is not None:
            raise UsageError("Choose at least one file.")
        if dry_run:
            return preview_undo(self, decision, only)
        undone = undo(self, decision, actor or whoami(), only, version)
        self._report(undone.faults)
        return undone

    def replay(
        self,
        feed: str | None = None,
        *,
        files: Iterable[int | FileRecord] | None = None,
        status: str | Iterable[str] = (),
        business_date: Day | None = None,
        first: Day | None = None,
        last: Day | None = None,
        source: str | None = None,
        rebuild: bool = False,
        take_over: bool = False,
        dry_run: bool = False,
        actor: str | None = None,
        progress: Progress | None = None,
    ) -> Decided:
        """Run stored files through today's settings, by default all.

        `rebuild` empties their tables first, and with `take_over` even those that another manifest has loaded.
        """
        from landing_core.review.deciding import Decided
        from landing_core.review.replay import replay

        if files is not None and not (files := _ids(files)):  # an empty choice must not mean "all"
            return Decided(None, [])
        selection = _selection(_ids(files or ()), feed, source, status, business_date or first, business_date or last)
        replayed = replay(
            self, selection, actor or whoami(), dry_run=dry_run, rebuild=rebuild, take_over=take_over, progress=progress
        )
        self._report(replayed.faults)
        return replayed

    # Questions

    def files(
        self,
        feed: str | None = None,
        *,
        status: str | Iterable[str] = (),
        business_date: Day | None = None,
        first: Day | None = None,
        last: Day | None = None,
        source: str | None = None,
    ) -> list[FileRecord]:
        """List the files in the manifest, oldest first. `first` and `last` are business dates."""
        from landing_core.queries.files import list_files

        return list_files(self, _selection((), feed, source, status, business_date or first, business_date or last))

    def show(self, file: int | FileRecord) -> FileDetails:
        """Give everything that is known of one file: its arrival, routing, audit trail and bad rows."""
        from landing_core.queries.files import file_details

        return file_details(self, *_ids(file))

    def board(self) -> list[BoardRow]:
        """Give each feed's state, worst first."""
        from landing_core.expectations.board import board

        return board(self).rows

    def calendar(self, feed: str, first: Day | None = None, last: Day | None = None) -> list[CalendarEntry]:
        """List a feed's expected dates, past or future: by default a fortnight either side of today."""
        from landing_core.expectations.dates import calendar

        today, end = self.now().astimezone(self.settings.feed(feed).zone).date(), _optional_day(last)
        start = _optional_day(first) or max(min(today, end or today), date.min + _FORTNIGHT) - _FORTNIGHT
        return calendar(self, feed, start, end or min(max(today, start), date.max - _FORTNIGHT) + _FORTNIGHT)

    def ready(self, feed: str, business_date: Day, *, wait: float | timedelta | str = 0) -> bool:
        """Say whether a date is loaded, with all its parts. `wait` is how long to wait for that: seconds, or "2h"."""
        return self.readiness(feed, business_date, wait=wait).is_ready

    def readiness(self, feed: str, business_date: Day, *, wait: float | timedelta | str = 0) -> Readiness:
        """Answer as `ready` does, with a sentence that says why."""
        from landing_core.expectations.dates import readiness

        try:
            give_up = time.monotonic() + (wait if isinstance(wait, int | float) else duration(wait).total_seconds())
        except (ValueError, OverflowError) as error:
            raise UsageError(f"wait: {error}.") from None
        while not (found := readiness(self, feed, _day(business_date))).is_ready and time.monotonic() < give_up:
            time.sleep(max(0, min(give_up - time.monotonic(), _ASK_EVERY)))
        return found

    def _report(self, faults: Iterable[str]) -> None:
        if (distinct := list(dict.fromkeys(faults))) and self._on_faults:
            self._on_faults(distinct)

    def _collect(
        self,
        sources: Sequence[str],
        dates: Sequence[date] | None,
        progress: Progress | None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> dict[str, PollRun | None]:
        started = head_start(self.settings, sources)

        from landing_core.landing.collecting import collect
        from landing_core.manifest.leases import Busy

        def poll(source: str) -> PollRun | None:
            collector: Collector | None = started.get(source)
            with suppress(Busy), closing(collector) if collector else nullcontext():
                return collect(self, source, dates=dates, collector=collector, progress=progress)
            return None

        pool = ThreadPoolExecutor(SOURCES_AT_ONCE)
        polls = pool.map(poll, sources)
        meanwhile()
        pool.shutdown()  # Ctrl-C ends this wait, where `with` would begin another
        return dict(zip(sources, polls, strict=True))

    def _get_ready_to_load(self) -> None:
        """Import what loading needs, while the sources keep their threads waiting."""
        if any(feed.columns for feed in self.settings.feeds.values()):
            self.connect()
            import_module("landing_core.processing.loading")

    def _process(
        self,
        feeds: Sequence[str] | None,
        progress: Progress | None,
        wait: float = 0,
        lock_wait: float = _LOCK_WAIT,
        links: bool = True,
    ) -> Processed:
        from landing_core.processing.process import process

        faults = fetch_links(self) if links else []
        processed = process(self, feeds, progress, wait, lock_wait)
        processed.faults[:0] = faults
        return processed

    def _tidy(self, source: str) -> list[str]:
        """Sort a drop's files now that their outcomes are known, and give the fault if that fails."""
        from landing_core.landing.collecting import tidy
        from landing_core.manifest.leases import Busy

        try:
            with suppress(Busy):
                tidy(self, source)
        except FeeddockError as error:
            return [f"{source}: {error}"]
        return []

    def _days(self, first: Day | None, last: Day | None) -> list[date] | None:
        if first is None:
            if last:
                raise UsageError("A last date needs a first.")
            return None
        days = (_day(last or self.now().astimezone(self.settings.zone)) - _day(first)).days + 1
        if not 0 < days <= _LONGEST_BACKFILL:
            raise UsageError("The first date must be on or up to ten years before the last, which is today by default.")
        return [_day(first) + timedelta(number) for number in range(days)]


def fetch_links(dock: Dock) -> list[str]:
    """Fetch the files that mails link to, and give the faults."""
    from landing_core.landing.links import follow_links, links_are_due

    if not links_are_due(dock):
        return []
    from feeddock_collectors.links import fetch_link

    return follow_links(dock, fetch_link)


def contents_of(files: Iterable[Given]) -> Iterator[tuple[str, Content]]:
    """Yield each file's name and bytes, with the files of a folder in order of name."""
    chosen = list(map(_path_or_pair, files))
    for absent in (one for one in chosen if isinstance(one, Path) and not one.exists()):
        raise UsageError(f"There is no file {absent}.")
    for given in chosen:
        if isinstance(given, tuple):
            yield given
            continue
        inside = (path for path in sorted(given.rglob("*")) if path.is_file() and not path.name.startswith("."))
        for path in inside if given.is_dir() else [given]:
            # Its folders may date it. Of an absolute path, only the nearest is likely to be about the file.
            name = path.relative_to(given.parent.parent) if given.is_absolute() else path
            yield name.as_posix(), path if path.stat().st_size > IN_MEMORY else path.read_bytes()


def _path_or_pair(given: object) -> Path | tuple[str, Content]:
    match given:
        case str() | os.PathLike():
            return Path(given).expanduser()
        case (str(name), bytes() | Path() as content) if isinstance(given, tuple):
            return name, content
    raise UsageError("Give each file as an argument of its own: its path, or a tuple of its name and its bytes.")


def whoami() -> str:
    """Name this process's user, for the audit log."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "command line"


def _failures(polls: dict[str, PollRun | None]) -> list[str]:
    return [f"{source}: {poll.error}" for source, poll in polls.items() if poll and not poll.ok]


def _day(given: Day) -> date:
    try:
        day = date.fromisoformat(given) if isinstance(given, str) else given
        return date(day.year, day.month, day.day)  # a database would not take a datetime, or pendulum's date
    except (ValueError, AttributeError):
        raise UsageError(f'"{given}" is not a date such as 2026-09-14.') from None


def _optional_day(given: Day | None) -> date | None:
    return None if given is None else _day(given)


def _ids(files: int | FileRecord | Iterable[int | FileRecord]) -> list[int]:
    from landing_core.queries.files import FileRecord

    return [
        one.id if isinstance(one, FileRecord) else one
        for one in ([files] if isinstance(files, int | FileRecord) else files)
    ]


def _selection(
    ids: Sequence[int], feed: str | None, source: str | None, status: str | Iterable[str], *span: Day | None
) -> FileFilter:
    from landing_core.queries.files import FileFilter

    try:
        statuses = tuple(map(Status, [status] if isinstance(status, str) else status))
    except ValueError:
        raise UsageError(f"A status is {listed(Status, 'or')}.") from None
    return FileFilter(tuple(ids), feed, source, statuses, *map(_optional_day, span))
