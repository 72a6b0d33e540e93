"""What the pages call things. A clerk meets no code and no setting."""

import re
from typing import NamedTuple

from landing_core.base.outcomes import Reason


class Badge(NamedTuple):
    label: str
    tone: str
    icon: str  # so that colour never stands alone


BADGES = {
    # Of dates and feeds
    "missing": Badge("Missing", "bad", "cross"),
    "rejected": Badge("Rejected", "bad", "alert"),
    "late": Badge("Late", "warn", "clock"),
    "unknown": Badge("Could not look", "warn", "question"),
    "in_review": Badge("In review", "note", "eye"),
    "expected": Badge("Expected", "quiet", "circle"),
    "met_late": Badge("Arrived late", "good", "clock"),
    "met": Badge("On time", "good", "check"),
    "waived": Badge("Waived", "quiet", "dash"),
    "nil": Badge("Nil return", "good", "check"),
    "paused": Badge("Paused", "quiet", "pause"),
    "idle": Badge("No recent dates", "quiet", "circle"),
    "fine": Badge("Fine", "good", "check"),
    # Of files
    "landed": Badge("Waiting to load", "quiet", "clock"),
    "parsed": Badge("Waiting to load", "quiet", "clock"),
    "loaded": Badge("Loaded", "good", "check"),
    "duplicate": Badge("Duplicate", "quiet", "copy"),
    "superseded": Badge("Replaced", "quiet", "swap"),
    "held": Badge("Held", "note", "eye"),
    "ignored": Badge("Not a feed", "quiet", "dash"),
    "dismissed": Badge("Dismissed", "quiet", "dash"),
    # Of sources
    "ok": Badge("Working", "good", "check"),
    "new": Badge("Not tried yet", "quiet", "circle"),
    "waiting": Badge("Waiting", "warn", "clock"),
    "overdue": Badge("Overdue", "warn", "clock"),
    "failing": Badge("Failing", "bad", "cross"),
    # Of messages
    "draft": Badge("Draft", "note", "pen"),
    "queued": Badge("Queued", "warn", "clock"),
    "sent": Badge("Sent", "good", "check"),
    "bounced": Badge("Bounced", "bad", "alert"),
    "discarded": Badge("Discarded", "quiet", "dash"),
    "withdrawn": Badge("No longer needed", "quiet", "dash"),
    "noted": Badge("Noted here only", "quiet", "circle"),
}

# What approving means, for each reason that can be approved, and for the codes where it means something else.
APPROVALS: dict[str, tuple[str, str]] = {
    Reason.UNVERIFIED_SENDER: ("Trust it and load", "Only once you know who sent it: ring them on a number you have."),
    Reason.CONFLICT: ("Replace the current file", "Its rows take the place of those that are loaded."),
    Reason.REVERT: ("Go back to these rows", "The later version is withdrawn."),
    Reason.STALE_COPY: ("Load it anyway", "The rows really are the same on both days."),
    Reason.WRONG_DATE: ("Load it anyway", "It is the right file for the date that was asked for."),
    Reason.CLOSED: ("Allow the change", "Figures that were signed off will change."),
    Reason.ROW_COUNT: ("Load it anyway", "The number of rows is right."),
    Reason.REFUSED: ("Try it again", "Once the table has been changed to take its rows."),
    Reason.EMPTY: ("Accept as a nil return", "There was nothing to report."),
    Reason.DRIFT: ("Load it anyway", "The new columns are kept aside."),
    "overlap": ("Load it anyway", "Only if each file is a whole picture of its day, such as a list of open invoices."),
    "other_window": ("Load it anyway", "The other file's rows for the same days are removed."),
    "stray_date": ("Load it anyway", "Its dates are right, and the loaded rows of those days are removed."),
    "lost_zeros": ("Load it anyway", "Its ids then count as new ones, beside those with zeros."),
    "copies": ("Load it anyway", "Each row is then in the table as often as it is in the file."),
    "mirror": ("Load it anyway", "The same rows are then in the table twice."),
    "before_parts": ("Load it anyway", "Its rows are added to those of the date's earlier file."),
}

NAMES = {
    "imap": "Mailbox",
    "graph": "Mailbox",
    "files": "Drop folder",
    "portal": "Portal",
    "http": "Download",
    "_by_hand": "Added by hand",
    "chaser": "Chaser",
    "rejection": "Rejection notice",
    "question": "Question",
    "scorecard": "Scorecard",
    "alert": "Team mail",
    "channel": "Team chat",
    "webhook": "Webhook",
}


def days(phrase: str) -> str:
    """Say "mon-fri" as "Mon to Fri"."""
    said = re.sub(r"\b(mon|tue|wed|thu|fri|sat|sun)", lambda day: day[0].title(), phrase.lower())
    said = re.sub(" ?, ?", ", ", said.replace("-", " to "))
    return said[:1].upper() + said[1:]
