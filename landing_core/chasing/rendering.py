"""Put facts into words, through templates that users can replace."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlmodel import Session, col, select

from landing_core.base.errors import UsageError
from landing_core.base.outcomes import Status
from landing_core.base.problems import problem_of
from landing_core.base.references import new_reference
from landing_core.base.slots import base_part
from landing_core.base.wording import first_line, inert
from landing_core.expectations.plan import PlannedSlot, part_label
from landing_core.manifest.files import BadRow, File
from landing_core.manifest.outbox import Case, Message
from landing_core.settings import Settings
from landing_core.settings.feed import Feed
from landing_core.settings.source import MailSource

if TYPE_CHECKING:
    from jinja2 import Environment

log = logging.getLogger(__name__)

BUILT_IN = Path(__file__).with_name("templates")
LONGEST_SUBJECT = 200

_MOST_PROBLEMS = 20


@dataclass(frozen=True)
class RenderedMail:
    subject: str
    body: str


@cache
def _environment(*folders: Path) -> "Environment":
    from jinja2 import FileSystemLoader, StrictUndefined
    from jinja2.sandbox import SandboxedEnvironment

    # No value can start a line of its own, and so none can end the subject or pass for our own words.
    return SandboxedEnvironment(
        loader=FileSystemLoader(folders), undefined=StrictUndefined, trim_blocks=True, finalize=inert
    )


def render(settings: Settings, template: str, **values: Any) -> RenderedMail:
    """Render a template, whose first line is the subject. Ours stands in for a broken one of the user's."""
    text = None
    if settings.templates:
        try:
            text = _environment(settings.templates, BUILT_IN).get_template(f"{template}.txt").render(values)
        except Exception as error:  # a template can raise anything
            log.warning("The template %s.txt failed, so the built-in one was used: %s", template, first_line(error))
    text = text or _environment(BUILT_IN).get_template(f"{template}.txt").render(values)
    subject, _, body = text.strip().partition("\n")
    return RenderedMail(subject.strip()[:LONGEST_SUBJECT], body.strip() + "\n")


def check_templates(folder: Path) -> list[str]:
    """Give the names of the templates that the folder replaces."""
    from jinja2 import TemplateSyntaxError

    names = [path.name for path in sorted(BUILT_IN.iterdir()) if (folder / path.name).is_file()]
    if not names:
        raise UsageError(f"{folder} holds none of the templates; copy the ones to change from {BUILT_IN}.")
    for name in names:
        try:
            _environment(folder, BUILT_IN).get_template(name)
        except (TemplateSyntaxError, UnicodeError) as error:
            raise UsageError(f"{folder / name}: {first_line(error)}") from None
    return names


def write(settings: Settings, message: Message, template: str, cases: Sequence[Case], **values: Any) -> None:
    """Fill in a mail to a partner. Its reference outlives any rewriting."""
    party = settings.counterparties[message.counterparty or ""]
    message.reference = message.reference or new_reference()
    by_mail = any(mailbox_of(settings, case.feed) for case in cases)
    values |= {"name": party.name or message.counterparty, "reference": message.reference, "by_mail": by_mail}
    written = render(settings, template, **values)
    message.subject, message.body = with_reference(written.subject, message.reference), written.body
    message.about = [case.stored for case in cases]


def with_reference(subject: str, reference: str | None) -> str:
    return subject if not reference or reference in subject else f"{subject} [{reference}]"


def mailbox_of(settings: Settings, feed: str) -> str | None:
    sources = [settings.sources[name] for name in settings.feeds[feed].source] if feed in settings.feeds else []
    return next((one.address for one in sources if isinstance(one, MailSource) and "@" in one.address), None)


def label(feed: str, day: date | None, part: str = "") -> str:
    return feed + (f" ({part})" if part else "") + (f" for {day}" if day else "")


def local_time(at: datetime, where: Feed | Settings) -> str:
    return f"{at.astimezone(where.zone):%a %Y-%m-%d %H:%M %Z}"


def slot_label(feed: Feed, dues: Sequence[PlannedSlot]) -> str:
    """Name one slot, or several of one date."""
    return label(feed.name, dues[0].business_date, ", ".join(part_label(feed, due.part) for due in dues))


def slot_values(settings: Settings, dues: Sequence[PlannedSlot]) -> dict[str, object]:
    feed, last = settings.feeds[dues[0].feed], dues[-1]
    return last.slot._asdict() | {"label": slot_label(feed, dues), "due": local_time(last.due_at, feed)}


def file_values(session: Session, settings: Settings, file: File) -> dict[str, object]:
    feed = settings.feeds.get(file.feed or "")
    bad_rows = select(BadRow).where(BadRow.file_id == file.id).order_by(col(BadRow.row), col(BadRow.id))
    problems = session.exec(bad_rows.limit(_MOST_PROBLEMS + 1)).all()
    return {
        "filename": file.filename[:150],
        "feed": file.feed,
        "business_date": file.business_date,
        "label": label(file.feed or "", file.business_date, part_label(feed, base_part(file.part))),
        "arrived": local_time(file.arrived_at, feed or settings),
        "is_rejected": file.status is Status.REJECTED,
        "message": problem.for_partner if (problem := problem_of(file.problem)) else "",
        "problems": [
            {"row": one.row, "message": one.message, "cells": [cell or "" for cell in one.cells]}
            for one in problems[:_MOST_PROBLEMS]
        ],
        "more_problems": len(problems) > _MOST_PROBLEMS,
    }


def from_line(settings: Settings) -> str:
    outgoing = settings.outgoing
    mailbox = settings.sources.get(outgoing.source or "") if outgoing else None
    return (outgoing and outgoing.sender) or (mailbox.address if isinstance(mailbox, MailSource) else "")
