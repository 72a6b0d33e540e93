"""Draft a feed from one file."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from landing_core.base.content import Content
from landing_core.base.errors import UsageError
from landing_core.base.problems import FileProblem
from landing_core.calendar import since_midnight
from landing_core.drafting.draft import FeedDraft, free_name
from landing_core.drafting.patterns import glob_for, spelt_out_globs, timed_glob
from landing_core.drafting.profile import profile
from landing_core.formats.records import fixed_part
from landing_core.routing.business_dates import believable, business_date
from landing_core.routing.envelope import Envelope
from landing_core.routing.matching import name_match
from landing_core.settings.expect import EARLIEST
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import NameMatch
from landing_core.settings.written_dates import dates_in
from landing_core.tables.table import Hints
from landing_core.unwrap.files import open_file
from landing_core.unwrap.mail import is_mail, open_mail

_MOST_OTHERS = 12
_HOUR, _MONTH = timedelta(hours=1), timedelta(days=35)


def drafts_from_file(
    path: Path,
    scratch: Path,
    source: str,
    feeds: Mapping[str, Feed],
    timezone: str = "UTC",
    name: str | None = None,
    chosen: Mapping[str, Any] | None = None,
) -> list[FeedDraft]:
    """Draft a feed for each kind of file in an archive or a mail, and each table in a file. The first gets `name`."""
    mail = open_mail(path.read_bytes(), scratch) if is_mail(path.name, path) else None
    drafts: list[FeedDraft] = []
    globs, now = set(), datetime.now(UTC)
    for found in mail.files if mail else open_file(path.name, path, scratch):
        if found.stop:
            raise UsageError(f"{found.name}: {found.stop.message}")
        glob = glob_for(found.name, now.date(), any_number=True)
        if glob in globs or (found.incidental and (mail or found.path)):
            continue
        globs.add(glob)
        envelope = Envelope(source, found.name, now, [*found.path])
        if mail:
            envelope = envelope.but(by_mail=True, sender=found.original_sender or mail.sender, subject=mail.subject)
        taken = [*feeds, *(one.name for one in drafts)]
        draft = draft_from_sample(envelope, found.content, scratch, taken, timezone, chosen)
        draft.name = name if name and not drafts else draft.name
        _keep_apart(draft, envelope, feeds)
        drafts += with_other_tables(draft, found.content, scratch, hints_for(envelope, timezone), taken, chosen)
    if not drafts:
        raise UsageError(f"{path} carries no file.")
    return drafts


def draft_from_sample(
    envelope: Envelope,
    content: Content,
    scratch: Path,
    taken: Collection[str] = (),
    timezone: str = "UTC",
    chosen: Mapping[str, Any] | None = None,
) -> FeedDraft:
    """Draft a feed for files like this one. One that holds no table gives no columns, and a note that says why."""
    glob = glob_for(envelope.filename, envelope.arrived_at.date(), any_number=True)
    draft = FeedDraft(free_name(glob.rsplit(".", 1)[0], taken), envelope.source, glob)
    draft.senders = [envelope.sender] if envelope.sender and "@" in envelope.sender else []
    describe_columns(draft, content, scratch, hints_for(envelope, timezone), chosen)
    _settle_date(draft, envelope, timezone)
    _settle_time(draft, envelope, timezone)
    return draft


def hints_for(envelope: Envelope, timezone: str, day: date | None = None) -> Hints:
    """Give the reader what loading would: the country for its encoding, and a day to read dates by."""
    if day is None:
        days = {day for one in dates_in(envelope.filename, envelope.arrived_at.date()) for day in one.readings}
        day = days.pop() if len(days) == 1 else None
    return Hints(day, filename=envelope.filename, sender=envelope.sender, subject=envelope.subject, timezone=timezone)


def describe_columns(
    draft: FeedDraft, content: Content, scratch: Path, hints: Hints, chosen: Mapping[str, Any] | None = None
) -> None:
    try:
        draft.profile = profile(content, scratch, hints, chosen)
    except FileProblem as stop:
        draft.unread = stop
        draft.notes.append(
            f"No columns were drafted, so its files would be kept and not read. {stop.fact} {stop.engineer}".strip()
        )
    else:
        draft.columns, draft.settings = draft.profile.draft(), draft.settings | draft.profile.settings
        draft.notes += [*draft.profile.notes, *draft.profile.proof.sentences]


def with_other_tables(
    draft: FeedDraft,
    content: Content,
    scratch: Path,
    hints: Hints,
    taken: Collection[str],
    chosen: Mapping[str, Any] | None = None,
) -> list[FeedDraft]:
    """Give a draft, and one like it for each other sheet, list or type of record that its sample has."""
    drafts, chosen = [draft], chosen or {}
    choices = draft.profile.others if draft.profile and not chosen.keys() & {"sheets", "record_type"} else []
    dating = {"business_date": "arrived"} if "business_date" in draft.settings else {}
    dating |= {"date_order": draft.settings["date_order"]} if "date_order" in draft.settings else {}
    for choice in choices:
        [(setting, value)] = choice.items()
        table = "".join(fixed_part(str(value).split("/"))[-1:])
        name = free_name(f"{draft.name[:25]} {table}", [*taken, *(one.name for one in drafts)])
        other = FeedDraft(name, draft.source, draft.filename, draft.senders, dating, file_ids=draft.file_ids)
        other.notes.append(f"Another table in the files of {draft.name}.")
        if len(drafts) <= _MOST_OTHERS:
            describe_columns(other, content, scratch, hints, {**chosen, **choice})
        if other.profile and not other.is_lossy:
            drafts.append(other)
        else:
            draft.undrafted.append(f"No feed was drafted for the table with {setting} = {json.dumps(value)}.")
    draft.notes += draft.undrafted
    return drafts


def date_of(feed: Feed, envelope: Envelope) -> date | None:
    """Give the date that a file would get from its name, folder or subject. Raises FileProblem if it would be held."""
    day = business_date(feed, envelope, name_match(feed, envelope) or NameMatch())
    return day and believable(feed, day, envelope.arrived_at)


def _settle_date(draft: FeedDraft, envelope: Envelope, timezone: str) -> None:
    """Make sure that the sample would get a date: from its name, from above its table, or else by its arrival."""
    near = envelope.arrived_at.date()
    spelt_out = _by_the_order_in_its_name(draft, envelope) or spelt_out_globs(envelope.filename, near)
    order = draft.settings.get("date_order")
    for glob in [*spelt_out, draft.filename]:
        feed = FeedDraft(draft.name, draft.source, glob, settings={"date_order": order}).feed(timezone)
        try:
            if not name_match(feed, envelope) or not date_of(feed, envelope):
                continue
        except FileProblem as problem:
            if problem.code != "name_date_order":
                continue
            draft.notes.append(f"{problem.fact} {problem.engineer}")
        draft.filename = glob
        draft.notes += [
            f"Check the order of its date: filename could also be {one}" for one in spelt_out if one != glob
        ]
        return
    written = [one for line in (draft.profile.preamble if draft.profile else ()) for one in dates_in(line, near, order)]
    days = {day for one in written for day in one.readings}
    if len(days) == 1 and not any(one.period for one in written) and EARLIEST < min(days) <= near + _MONTH:
        draft.settings["business_date"] = "header"
        draft.notes.append(f"Its name has no date, so the one above its table counts: {min(days)}.")
    else:
        draft.settings["business_date"] = "arrived"
        draft.notes.append("It names no one date, so each file counts for the day that it arrives. See business_date.")


def _by_the_order_in_its_name(draft: FeedDraft, envelope: Envelope) -> list[str]:
    """Pin the order that a name such as 14-09-2026 shows. Where the rows have or may have another, spell it out."""
    near = envelope.arrived_at.date()
    written = dates_in(envelope.filename, near)
    found = re.match(r"(\d\d?)(\D?)\d\d?\2(20\d\d)(?!\d)", written[0].text) if len(written) == 1 else None
    if (
        not found
        or len(days := written[0].readings) > 1
        or (day := min(days)).day == day.month
        or day.year != int(found[3])
    ):
        return []
    order = "dmy" if int(found[1]) == day.day else "mdy"
    is_asked = draft.profile and "date_order" in draft.profile.assumed
    if not is_asked and draft.settings.setdefault("date_order", order) == order:
        return []
    marked = glob_for(envelope.filename.lower().replace(found[0], "\0"), near, any_number=True)
    directives = found[2].join(f"%{letter}" for letter in order.replace("y", "Y"))
    return [re.sub(r"\0\*?", f"{{date:{directives}}}*", marked)]


def _settle_time(draft: FeedDraft, envelope: Envelope, timezone: str) -> None:
    """Tell one of a day's many files from a daily one with a time stamp: its rows are all of about that hour."""
    glob = timed_glob(envelope.filename, envelope.arrived_at.date())
    if not glob or "business_date" in draft.settings:
        return
    feed = replace(draft, filename=glob, senders=[], columns={}, settings={}).feed(timezone)
    if not (name := name_match(feed, envelope)) or not name.dates:
        return
    moments = [
        datetime.combine(day, datetime.min.time(), feed.zone) + since_midnight(name.time)
        for day in name.dates[0].readings
    ]
    spans = [
        (datetime.fromisoformat(one.least), datetime.fromisoformat(one.greatest))
        for one in (draft.profile.columns if draft.profile else ())
        if one.type == "timestamp" and one.least and one.greatest and one.least != one.greatest
    ]
    if "hourly" in envelope.filename.lower() or any(_is_about(span, moments) for span in spans):
        draft.filename = glob
        draft.notes.append('It holds about an hour, so each time of day adds its rows. Add expect = { every = "1h" }.')
    elif len(name.time) == 4:
        draft.notes.append(f'If several files come each day, each with its own rows, set filename = "{glob}".')


def _is_about(span: tuple[datetime, datetime], moments: Sequence[datetime]) -> bool:
    return any(at - 2 * _HOUR <= span[0] and span[1] <= at + _HOUR for at in moments)


def _keep_apart(draft: FeedDraft, envelope: Envelope, feeds: Mapping[str, Feed]) -> None:
    """Keep a name's numbers where they tell it from another feed's files, as an account's do."""
    near = envelope.arrived_at.date()
    for feed in (feed for feed in feeds.values() if draft.source in feed.source):
        if name_match(feed, envelope) and not feed.senders:
            draft.notes.append(f"The feed {feed.name} takes this file already. Two that do would hold it.")
        elif any(glob_for(glob, near, any_number=True) == draft.filename for glob in feed.filename):
            draft.filename = glob_for(envelope.filename, near)
