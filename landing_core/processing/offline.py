"""Route and read files by the settings alone: with no manifest, store, network or history."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from landing_core.base.content import Content
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, RowProblem, problem_of
from landing_core.dock import Dock
from landing_core.landing.by_hand import assignment, delivery_of
from landing_core.landing.preparing import new_files
from landing_core.landing.unpack import unpack
from landing_core.manifest.files import File
from landing_core.processing.reading import Reader
from landing_core.processing.sizes import outside_limits
from landing_core.routing.envelope import BY_HAND
from landing_core.settings import Settings
from landing_core.tables.account import Account
from landing_core.tables.table import Table

_ABOUT_THE_SLOT = ("no_date", "business_date", "name_date_order", "part")  # problems' codes


@dataclass(frozen=True)
class FileCheck:
    """What would become of a file if it were its feed's first."""

    filename: str
    feed: str | None
    business_date: date | None
    part: str
    problem: FileProblem | None = None  # why it would be held or rejected
    row_count: int | None = None
    account: Account = field(default_factory=Account)  # what was left out, and why
    bad_rows: Sequence[RowProblem] = ()


def check_files(
    dock: Dock, files: Iterable[tuple[str, Content]], feed: str | None, day: date | None, needs_slot: bool = True
) -> Iterator[tuple[FileCheck, Table | None]]:
    """Yield each file's verdict, with rows that last until the next is asked for.

    Without `needs_slot`, a file is read even though its date or part is not known.
    """
    settings, now, decided = dock.settings, dock.now(), assignment(dock.settings, feed, day)
    for path, content in files:
        with TemporaryDirectory(prefix="feeddock-") as scratch:
            for item in unpack(settings, BY_HAND, delivery_of(path, content, now), now, Path(scratch)).items:
                for row, inside in new_files(settings, (), item, now, decided=decided):
                    yield _check(settings, File(id=0, arrival_id=0, **row), inside, Path(scratch), needs_slot)


def _check(
    settings: Settings, file: File, content: Content, scratch: Path, needs_slot: bool
) -> tuple[FileCheck, Table | None]:
    problem = problem_of(file.problem)
    found = FileCheck(file.filename, file.feed, file.business_date, file.part, problem)
    if file.feed is None:
        return replace(found, problem=problem or FileProblem(Reason.NO_FEED, "No feed names its sender or name.")), None
    if problem and (needs_slot or problem.code not in _ABOUT_THE_SLOT):
        return found, None
    feed = settings.feeds[file.feed]
    read = Reader(_Unstored(content), feed, needs_slot=needs_slot).read(file, scratch)
    found = replace(found, business_date=read.business_date, part=read.part or file.part, problem=read.stop)
    if (table := read.table) is None:
        return replace(found, bad_rows=read.stop.rows if read.stop else ()), None
    if complaint := outside_limits(feed, table.row_count):
        found = replace(found, problem=FileProblem(Reason.ROW_COUNT, complaint, params={"rows": table.row_count}))
    return replace(found, row_count=table.row_count, account=Account.of(table.account), bad_rows=table.problems), table


@dataclass(frozen=True)
class _Unstored:
    """Stands in for the store, for one file."""

    content: Content

    def get(self, key: str, scratch: Path) -> Content:
        return self.content
