"""What can become of a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    LANDED = "landed"
    PARSED = "parsed"
    LOADED = "loaded"
    DUPLICATE = "duplicate"
    SUPERSEDED = "superseded"
    HELD = "held"
    REJECTED = "rejected"
    IGNORED = "ignored"
    DISMISSED = "dismissed"


class Reason(StrEnum):
    NO_FEED = "no_feed"
    SEVERAL_FEEDS = "several_feeds"
    NO_DATE = "no_date"
    UNVERIFIED_SENDER = "unverified_sender"
    LOCKED = "locked"
    AMBIGUOUS = "ambiguous"
    CONFLICT = "conflict"
    REVERT = "revert"
    STALE_COPY = "stale_copy"
    CLOSED = "closed"
    ROW_COUNT = "row_count"
    UNFETCHED = "unfetched"

    UNREADABLE = "unreadable"
    TRUNCATED = "truncated"
    EMPTY = "empty"
    MISSING_COLUMN = "missing_column"
    BAD_VALUES = "bad_values"
    DRIFT = "drift"
    TOO_LARGE = "too_large"

    @property
    def status(self) -> Status:
        return Status.REJECTED if self in _FAULTS_OF_THE_FILE else Status.HELD


_FAULTS_OF_THE_FILE = {
    Reason.UNREADABLE,
    Reason.TRUNCATED,
    Reason.EMPTY,
    Reason.MISSING_COLUMN,
    Reason.BAD_VALUES,
    Reason.DRIFT,
    Reason.TOO_LARGE,
}
PENDING = (Status.LANDED, Status.PARSED)
SETTLED = (Status.LOADED, Status.SUPERSEDED, Status.DUPLICATE)
IN_REVIEW = (Status.HELD, Status.REJECTED)


@dataclass(frozen=True)
class Problem:
    """One thing wrong with one row."""

    row: int  # as a person counts on opening the file
    column: str | None
    value: str | None
    message: str  # whole: 'Row 14, pallets: "2.5" is not a whole number'
    cells: Sequence[str | None] = ()  # the row as it was written


class Stop(Exception):
    """The file cannot go on. `message` tells an operations clerk why, and what would mend it."""

    def __init__(self, reason: Reason, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.problems = problems

    def bare(self) -> "Stop":
        """A copy to keep. The traceback of one that was raised would keep a whole batch's bytes in memory."""
        return Stop(self.reason, self.message, self.problems)
