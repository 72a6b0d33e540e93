"""Unwrap and route deliveries. It touches neither the manifest nor the store, so another process can do it."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from landing_core.base.content import Content, size_of
from landing_core.base.delivery import Delivery
from landing_core.base.isolation import Allowance, call_in_child, has_second_core
from landing_core.base.slots import Slot
from landing_core.decisions import UNDECIDED, Decisions
from landing_core.landing.unpack import IncomingFile, unpack
from landing_core.routing.placement import place
from landing_core.settings import Settings
from landing_core.store import store_key

if TYPE_CHECKING:
    from landing_core.manifest.rules import Rule

log = logging.getLogger(__name__)

MANY_MAILS = 500  # small ones in one poll, past which a second process repays its start
_SMALL = 32 << 10  # bytes in the average mail. Larger ones cost more to pass over than to parse.
_ALLOWANCE = Allowance(seconds=120, memory=2 << 30)

Row = dict[str, Any]


class NewFile(NamedTuple):
    row: Row
    content: Content


class Prepared(NamedTuple):
    """The rows of one delivery."""

    arrival: Row
    files: Sequence[NewFile]

    def contents(self, delivery: Delivery) -> dict[str, Content]:
        """Give all its bytes, by store key."""
        return {self.arrival["store_key"]: delivery.content} | {row["store_key"]: one for row, one in self.files}


@dataclass(frozen=True)
class Preparer:
    settings: Settings
    rules: Sequence["Rule"]
    source: str
    now: datetime
    scratch: Path
    decided: Decisions = UNDECIDED

    def one(self, delivery: Delivery, answers: Sequence[Slot] = ()) -> Prepared:
        unpacked = unpack(self.settings, self.source, delivery, self.now, self.scratch)
        routed = (
            new_files(self.settings, self.rules, item, self.now, answers, self.decided) for item in unpacked.items
        )
        files = [file for rows in routed for file in rows]
        return Prepared(unpacked.arrival, files)

    def all(self, deliveries: Sequence[Delivery]) -> list[Prepared]:
        return [self.one(delivery) for delivery in deliveries]


def new_files(
    settings: Settings,
    rules: Sequence["Rule"],
    item: IncomingFile,
    now: datetime,
    answers: Sequence[Slot] = (),
    decided: Decisions = UNDECIDED,
) -> list[NewFile]:
    """Route a file, and make its row: one for each feed, where several take a part of it."""
    envelope = replace(item.envelope, answers=answers) if answers else item.envelope
    first = place(settings, envelope, rules, decided)
    others = (place(settings, replace(envelope, share=name), rules, decided) for name in first.shared_with)
    row = {
        "source": envelope.source,
        "filename": envelope.filename,
        "path": envelope.path,
        "sender": envelope.sender,
        "forwarded_by": envelope.forwarded_by,
        "from_name": envelope.from_name,
        "subject": envelope.subject,
        "verified": envelope.verified,
        "date_is_stated": envelope.stated_date is not None,
        "source_account": envelope.account,
        "document_id": envelope.document,
        "doubt": envelope.doubt.stored() if envelope.doubt else {},
        "sealed": envelope.sealed.stored() if envelope.sealed else {},
        "signed_by": envelope.signed_by,
        "sha256": item.sha256,
        "size": size_of(item.content),
        "store_key": store_key(envelope.source, now, item.sha256, envelope.filename),
        "received_at": now,
        "arrived_at": envelope.arrived_at,
    }
    return [NewFile(placement.columns() | row, item.content) for placement in (first, *others)]


class SecondCore:
    """Shares a backlog of small mails with a child process. Such mail is all Python, which threads cannot share."""

    def __init__(self) -> None:
        self._mails = 0
        self._is_ready = False
        self._turn, self._queue = threading.Lock(), threading.Semaphore(2)

    def prepare(self, preparer: Preparer, deliveries: Sequence[Delivery]) -> list[Prepared]:
        mails = [one for one in deliveries if one.filename is None]
        if mails and sum(size_of(one.content) for one in deliveries) < _SMALL * len(mails):
            before, self._mails = self._mails, self._mails + len(mails)
            if before < MANY_MAILS <= self._mails and has_second_core():
                threading.Thread(target=self._in_child, args=(preparer, []), daemon=True).start()
            if self._is_ready and self._queue.acquire(blocking=False):
                try:
                    if prepared := self._in_child(preparer, deliveries):
                        return prepared
                finally:
                    self._queue.release()
        return preparer.all(deliveries)

    def _in_child(self, preparer: Preparer, deliveries: Sequence[Delivery]) -> list[Prepared]:
        """Give nothing if the child fails in any way. The work is then done here, which shows any real fault."""
        with self._turn:
            try:
                prepared = call_in_child(partial(preparer.all, deliveries), _ALLOWANCE)
            except Exception as error:
                log.debug("Mail is no longer unwrapped in a second process: %r", error)
                self._is_ready = False
                return []
            self._is_ready = True
            return prepared
