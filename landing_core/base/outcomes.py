"""What arrives, and what can become of a file."""

from enum import StrEnum


class ArrivalKind(StrEnum):
    FILE = "file"
    MAIL = "mail"
    BOUNCE = "bounce"
    AUTO_REPLY = "auto_reply"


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
    WRONG_DATE = "wrong_date"
    CLOSED = "closed"
    ROW_COUNT = "row_count"
    UNFETCHED = "unfetched"
    REFUSED = "refused"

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
