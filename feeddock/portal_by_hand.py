"""Work on a portal by hand: try its script, sign in, or lift the stop on sign-ins. None of it lands a file."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from feeddock_collectors.portal.lockout import lockout_keys
from feeddock_collectors.portal.messages import FetchResult, OutputLine, PortalTask, SavedFile, StepStarted
from feeddock_collectors.portal.run import PortalRun
from feeddock_collectors.portal.settings import PortalSource
from landing_core.base.content import checksum
from landing_core.base.delivery import Batch, Poll, PollFailed
from landing_core.base.errors import UsageError
from landing_core.base.problems import FileProblem
from landing_core.base.wording import counted
from landing_core.dock import Dock
from landing_core.landing.collecting import poll_for
from landing_core.landing.land import Stored, commit, source_lease
from landing_core.landing.poll_requests import request_poll
from landing_core.manifest.audit import record
from landing_core.manifest.files import File
from landing_core.manifest.leases import HeldLease
from landing_core.processing.asked_dates import other_day
from landing_core.processing.reading import note_rows
from landing_core.routing.envelope import Envelope
from landing_core.routing.matching import feeds_for
from landing_core.settings.feed import Feed
from landing_core.tables.read import read_table
from landing_core.tables.table import Hints

Say = Callable[[str], None]


def try_script(
    dock: Dock,
    name: str,
    dates: Sequence[date],
    headed: bool,
    keep: Path | None,
    say: Say,
    account: str | None = None,
) -> set[date | None]:
    """Run a script and say what it saves. Gives the dates for which it saved a file that is not in doubt.

    A person is asking, so it signs in even after a refusal.
    """
    seen: dict[str, date] = {}  # by checksum
    sound = set()
    with at_portal(dock, name) as portal:
        for result in portal.run("fetch", account, list(dict.fromkeys(dates)) or [portal.poll.today], headed, say):
            what = result.document or result.day or "The list"
            for file in result.files:
                say(f"{what}: saved {file.name}, {counted(file.path.stat().st_size, 'byte')}")
                if result.day and not result.document and (doubt := portal.doubt(file, result.day, seen)):
                    say(f"{what}: WARNING: this may be another day's file. {doubt}")
                else:
                    sound.add(result.day)
                if keep:
                    folder = keep / re.sub(r"[^\w-]", "_", str(what))[:100]
                    folder.mkdir(parents=True, exist_ok=True)
                    shutil.move(file.path, folder / file.name)
            if result.failure:
                say(f"{what}: failed. {result.failure.message}")
            elif not result.files:
                say(f"{what}: nothing saved, which means not published yet")
    say("Nothing was landed.")
    return sound


def log_in(dock: Dock, name: str, actor: str, say: Say, account: str | None = None) -> None:
    with at_portal(dock, name) as portal:
        list(portal.run("login", account, [], True, say))
        portal.audit(actor, "portal_login", f"Signed in to {name} by hand.")
    request_poll(dock, name)


def unlock(dock: Dock, name: str, actor: str) -> bool:
    """Forget every account's failed sign-ins. Gives whether there were any."""
    with at_portal(dock, name) as portal:
        if not (keys := lockout_keys(portal.poll.cursor)):
            return False
        portal.keep(Batch([], dict.fromkeys(keys)))
        portal.audit(actor, "portal_unlock", f"Allowed sign-ins to {name} again.")
    request_poll(dock, name)
    return True


@dataclass(frozen=True)
class HeldPortal:
    """A portal source whose lease we hold."""

    dock: Dock
    source: PortalSource
    poll: Poll
    lease: HeldLease

    def run(
        self, task: PortalTask, account: str | None, dates: Sequence[date], headed: bool, say: Say
    ) -> Iterator[FetchResult]:
        if chosen := self.source.account(account):
            say(f"Account {chosen}")
        try:
            with closing(PortalRun(self.source, self.poll, chosen).events(task, dates, headed=headed)) as events:
                for event in events:
                    match event:
                        case Batch():
                            self.keep(event)
                        case StepStarted(name):
                            say(f"… {name}")
                        case OutputLine(text):
                            say(text)
                        case FetchResult():
                            yield event
        except PollFailed as failure:
            self._show(failure, say)
            raise

    def doubt(self, saved: SavedFile, day: date, seen: dict[str, date]) -> str | None:
        """Say why a file may not be that date's, as its feed would judge it with no earlier files to go by."""
        settings, name, now = self.dock.settings, self.poll.source, self.poll.now
        feeds = feeds_for(settings, Envelope(name, saved.name, now))
        feed = feeds[0] if feeds else Feed.model_validate({"name": name, "source": name, "timezone": settings.timezone})
        file = File(
            source=name,
            filename=saved.name,
            sha256=checksum(saved.path),
            store_key="",
            size=0,
            received_at=now,
            arrived_at=now,
            feed=feed.name,
            business_date=day,
        )
        if feed.columns:
            with suppress(FileProblem):  # `feeddock check` is for that
                note_rows(file, read_table(saved.path, feed, Hints(day, timezone=feed.timezone), self.poll.scratch))
        twin = seen.setdefault(file.sha256, day)
        if feed.business_date is None and (other := other_day(feed, file, list, lambda _: False)):
            return other.fact
        return f"It is the same as that of {twin}." if twin != day and file.row_count != 0 else None

    def keep(self, batch: Batch) -> None:
        commit(self.dock, self.poll.source, Stored(batch.cursor), self.lease)

    def audit(self, actor: str, action: str, message: str) -> None:
        with self.lease.write() as session:
            record(session, self.dock.now(), actor, action, message, source=self.poll.source)

    def _show(self, failure: PollFailed, say: Say) -> None:
        if "code" in failure.details:
            say(f"Line {failure.details['line']}: {failure.details['code']}")
        for name, content in failure.exhibits.items():
            path = self.poll.private / name
            path.write_bytes(content)
            say(f"Kept {path}")


@contextmanager
def at_portal(dock: Dock, name: str) -> Iterator[HeldPortal]:
    source = dock.settings.source(name)
    if not isinstance(source, PortalSource):
        raise UsageError(f'The source {name} is of the kind "{source.kind}", not a portal.')
    # The lease keeps a scheduled run from signing in at the same time.
    with dock.lease(source_lease(name), wait=5) as lease, dock.scratch() as scratch:
        yield HeldPortal(dock, source, poll_for(dock, name, scratch), lease)
