"""Read files a batch ahead and rule on them, for real or as a rehearsal."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from sqlmodel import Session, col, select

from landing_core.base.batching import in_groups
from landing_core.base.errors import Unavailable
from landing_core.base.isolation import after_death
from landing_core.base.outcomes import SETTLED
from landing_core.base.prefetch import prefetch
from landing_core.dock import Dock
from landing_core.manifest.files import FeedState, File
from landing_core.processing.date_orders import DateOrders
from landing_core.processing.history import History
from landing_core.processing.reading import Read, Reader, Rereader
from landing_core.processing.reading_process import is_backlog
from landing_core.processing.together import ReadAhead, ReadRequest, read_together
from landing_core.processing.versions import Ruling, VersionPolicy
from landing_core.settings.feed import Feed

T = TypeVar("T")

_BATCH_FILES = 100
_BATCH_BYTES = 16 << 20
_SMALL = 256 << 10  # bytes. In a larger file the work is mostly Polars', which uses every core anyway.
_OWN_SHARE = 10  # one in so many of a backlog is read in this process, which has that much time to spare
_PROOFS = 200  # files


@dataclass(frozen=True)
class ReadBatch:
    reads: Sequence[Read]
    scratch: Path  # with the tables' spilled pieces, until the next batch is asked for


class _Fetched(NamedTuple):
    files: Sequence[File]
    scratch: Path
    cleanup: ExitStack
    requests: Mapping[int, ReadRequest]  # for those that are to be read together, by id
    ahead: Mapping[int, ReadAhead] = {}  # those that the child process has read


def _proofs(session: Session, feed: Feed) -> Iterable[File]:
    """Fetch the latest files that proved an order of days and months. A backfill must not hide the last dates'."""
    query = select(File).filter_by(feed=feed.name).where(col(File.date_order).is_not(None))
    query = query.where(col(File.status).in_(SETTLED))
    files = [*session.exec(query.order_by(col(File.arrived_at).desc()).limit(_PROOFS))]
    if len(files) == _PROOFS:
        files += session.exec(query.order_by(col(File.business_date).desc()).limit(_PROOFS))
    return {file.id: file for file in files}.values()


class Evaluator:
    def __init__(self, dock: Dock, feed: Feed, supposed: Collection[File] = ()) -> None:
        with dock.manifest.read() as session:
            state = session.get(FeedState, feed.name)
            date_orders = DateOrders(_proofs(session, feed))
        self._dock, self._feed = dock, feed
        self._signed_off_through = state.signed_off_through if state else None
        self._delivers = {name: source.delivers for name, source in dock.settings.sources.items()}
        self._history = History(dock.manifest, feed, supposed)
        self.reader = Reader(dock.store, feed, date_orders)
        self.faults: list[str] = []  # of files that must wait, without holding up the others

    def rulings(self, files: Sequence[File], meanwhile: Callable[[], object] | None = None) -> Iterator[list[Ruling]]:
        """`files` are in order of arrival."""
        for batch in self.read(files, meanwhile):
            self._history.prepare_for(batch.reads)
            stored = Rereader(self.reader, batch.scratch, {read.file.id: read.table for read in batch.reads})
            policy = VersionPolicy(self._feed, self._history, self._signed_off_through, stored, self._delivers)
            rulings = (self._unless_waiting(read.file, self._rule, read, policy) for read in batch.reads)
            yield [ruling for ruling in rulings if ruling]

    def _rule(self, read: Read, policy: VersionPolicy) -> Ruling:
        """Rule on a file as if those before it had been saved before it was read."""
        file, is_new = read.file, read.file.version is None
        if self.reader.is_outdated(read):
            read = self.reader.read(file, policy.stored.scratch)
            policy.stored.tables[file.id] = read.table
            self._history.prepare_for([read])
        file.part = read.part or file.part
        ruling = policy.rule(read)
        if is_new and ruling.status in SETTLED:  # an old file that is read again must not teach an old habit
            self.reader.date_orders.learn(file)
        return ruling

    def read(self, files: Sequence[File], meanwhile: Callable[[], object] | None = None) -> Iterator[ReadBatch]:
        """Batches pass through three threads, so that the child always has work. `meanwhile` runs beside them."""
        is_together = bool(self._feed.columns) and len(files) > 1 and not after_death.get()

        def fetch(batch: Sequence[File]) -> _Fetched:
            own = ExitStack()
            scratch, requests = every.enter_context(own).enter_context(self._dock.scratch()), {}
            for file in batch if is_together else ():
                if file.size < _SMALL:
                    with suppress(Unavailable):  # which reading it will report
                        requests[file.id] = self.reader.request(file, scratch)
            return _Fetched(batch, scratch, own, requests)

        def share(fetched: _Fetched) -> _Fetched:
            theirs = (
                [*fetched.requests.items()][len(fetched.requests) // _OWN_SHARE :] if is_backlog(len(files)) else []
            )
            return fetched._replace(ahead=read_together(dict(theirs), fetched.scratch, in_child=True))

        def finish(fetched: _Fetched) -> tuple[ExitStack, ReadBatch]:
            batch, scratch, cleanup, requests, ahead = fetched
            ours = {file_id: request for file_id, request in requests.items() if file_id not in ahead}
            ahead = {**ahead, **read_together(ours, scratch, in_child=False)}
            reads = (self._unless_waiting(one, self.reader.read, one, scratch, ahead.get(one.id)) for one in batch)
            return cleanup, ReadBatch([read for read in reads if read], scratch)

        with (
            ExitStack() as every,
            prefetch(fetch, in_groups(files, lambda file: file.size, _BATCH_BYTES, _BATCH_FILES)) as fetched,
            prefetch(share, fetched, depth=2) as shared,
            prefetch(finish, shared) as batches,
        ):
            if meanwhile:
                meanwhile()
            for own, batch in batches:
                with own:
                    yield batch

    def _unless_waiting(self, file: File, step: Callable[..., T], *args: object) -> T | None:
        try:
            return step(*args)
        except Unavailable as error:
            self.faults.append(f"File {file.id} waits: {error}")
            return None
