"""Read a stored file as its feed says to."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import polars as pl

from landing_core.base.content import Content, checksum, head
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.slots import base_part
from landing_core.base.wording import listed, quoted
from landing_core.calendar import DAY
from landing_core.decisions import decisions_of
from landing_core.manifest.files import File
from landing_core.processing.date_orders import ASSUMED, DateOrders, Habit
from landing_core.processing.together import ReadAhead, ReadRequest
from landing_core.routing.business_dates import believable, doubtful_date, no_date, settle
from landing_core.routing.envelope import NIL_MAIL
from landing_core.routing.placement import short_part, which_part
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import split_time
from landing_core.settings.written_dates import dates_in
from landing_core.store import Readable
from landing_core.tables.read import read_table
from landing_core.tables.table import Hints, Table

_AS_PLAIN_TEXT = {name: Feed.model_fields[name].default for name in ("format", "reader", "encoding", "sheet", "sheets")}


@dataclass(frozen=True)
class Read:
    file: File
    business_date: date | None
    table: Table | None = None  # None for a feed without columns, and for a file that failed its checks
    stop: FileProblem | None = None
    part: str | None = None  # where its rows say which
    habit: Habit | None = None  # as it was known when the file was read


def note_rows(file: File, table: Table) -> None:
    """Record on a file what reading it found."""
    file.row_count, file.bad_row_count, file.fingerprint = table.row_count, table.bad_row_count, table.fingerprint
    file.account, file.date_order = dict(table.account), table.date_order or file.decisions.get("date_order")
    ends: dict[str, list[str]] = defaultdict(list)
    for piece in table.batches():
        for name in (name for name, dtype in table.schema.items() if dtype.is_temporal()):
            ends[name] += (str(end)[:10] for end in (piece[name].min(), piece[name].max()) if end)
    file.spans = {name: [min(days), max(days)] for name, days in ends.items() if days}


@dataclass
class Reader:
    store: Readable
    feed: Feed
    date_orders: DateOrders = field(default_factory=DateOrders)
    needs_slot: bool = True  # so a file must show its date and part, if nothing else does

    def request(self, file: File, scratch: Path) -> ReadRequest:
        """Fetch a file, with all that reading it needs."""
        return ReadRequest(self.store.get(file.store_key, scratch), *self.settings_for(file))

    def read(self, file: File, scratch: Path, ahead: ReadAhead | None = None) -> Read:
        (feed, hints), day, part = self.settings_for(file), file.business_date, None
        content = ahead.request.content if ahead else self.store.get(file.store_key, scratch)
        table = ahead.table if ahead else None
        used = ahead.request.hints if ahead and table else hints
        habit = Habit(used.earlier_date_order, used.were_on_the_day)
        try:
            table = table or _table(feed, hints, file, content, scratch)
            if table and day is None and self.needs_slot:
                day = _date_inside(feed, file, table)
            if table and self.needs_slot and feed.part_column and "part" not in file.decisions:
                part = _part_inside(feed, file, table)
        except FileProblem as stop:
            return Read(file, day, stop=stop.bare(), habit=habit)
        return Read(file, day, table, part=part, habit=habit)

    def is_outdated(self, read: Read) -> bool:
        """Say whether the files before this one have since taught us something that its reading may depend on."""
        may_depend = read.stop or (read.table and ASSUMED in read.table.account)
        return bool(may_depend) and read.habit != self.date_orders.of(read.file)

    def settings_for(self, file: File) -> tuple[Feed, Hints]:
        """Give the feed's settings as they hold for a file, and what else is known of it."""
        decided = decisions_of(file.decisions)
        feed = decided.applied_to(self.feed)
        feed = with_sheet_for(feed, file.business_date or file.arrived_at.astimezone(feed.zone).date())
        if NIL_MAIL in file.path:  # plain text, whatever the feed's files are
            feed = feed.model_copy(update=_AS_PLAIN_TEXT)
        sender, subject = decided.original_mail or (file.sender, file.subject)
        return feed, Hints(
            file.business_date,
            *self.date_orders.of(file),
            timezone=feed.timezone,
            filename=decided.copy_of or file.filename,
            sender=sender,
            subject=subject,
            password=feed.password.get_secret_value() if feed.password else None,
            part=base_part(file.part) or None,
            optional_columns=frozenset(feed.columns).difference(file.columns or feed.columns),
            edits=decided.edits,
        )


def _table(feed: Feed, hints: Hints, file: File, content: Content, scratch: Path) -> Table | None:
    if feed.columns:
        return read_table(content, feed, hints, scratch)
    if not file.size and feed.empty == "reject":
        raise FileProblem(
            Reason.EMPTY,
            "The file is empty (0 bytes).",
            clerk="Ask for it to be sent again.",
            partner="Please send it again.",
        )
    return None


@dataclass(frozen=True)
class Rereader:
    """Reads the files that a batch is compared with, each at most once."""

    reader: Reader
    scratch: Path
    tables: dict[int, Table | None]

    def table(self, file: File) -> Table | None:
        """Give a file's rows, or None if it is pruned or does not read under today's settings."""
        if file.id not in self.tables:
            self.tables[file.id] = None if file.pruned_at else self.reader.read(file, self.scratch).table
        return self.tables[file.id]

    def table_as(self, file: File, feed: Feed) -> Table | None:
        """Read a file by other settings than its feed's. One without a date is not asked for one."""
        dated = file.but_with(business_date=file.business_date or file.arrived_at.date())
        return replace(self.reader, feed=feed).read(dated, self.scratch).table

    def starts_with(self, file: File, other: File) -> bool:
        """Say whether the other's bytes are this file's, cut short."""
        if not 0 < other.size < file.size:
            return False
        return checksum(head(self.reader.store.get(file.store_key, self.scratch), other.size)) == other.sha256


def with_sheet_for(feed: Feed, day: date) -> Feed:
    """Spell out a `sheet` such as "{date:%b}", for a workbook that gains one in each period."""
    if not isinstance(feed.sheet, str) or "{date:" not in feed.sheet:
        return feed
    return feed.model_copy(update={"sheet": re.sub(r"\{date:([^{}]+)\}", lambda at: day.strftime(at[1]), feed.sheet)})


def _date_inside(feed: Feed, file: File, table: Table) -> date:
    if feed.date_column is None:
        order = feed.date_order or table.date_order
        written = [one for line in table.preamble for one in dates_in(line, file.arrived_at.date(), order)]
        if day := settle(feed, iter([("The text above its header", written)])):
            return believable(feed, day, file.received_at)
        raise no_date("There is no date above its header.")
    column = pl.col(feed.date_column)
    if table.schema[feed.date_column] != pl.Date:
        column = column.dt.convert_time_zone(feed.timezone).dt.date()
    days: list[date] = table.lazy().select(column.drop_nulls().unique().sort().head(4)).collect().to_series().to_list()
    if len(days) == 1:
        return believable(feed, days[0], file.received_at) + feed.date_offset * DAY
    if not days:
        raise no_date(f"There is no date in its {feed.date_column} column.")
    found = listed(days) if len(days) < 4 else f"{', '.join(map(str, days[:3]))} and more"
    raise doubtful_date(f"Its {feed.date_column} column has several dates: {found}.", choices=days[:3])


def _part_inside(feed: Feed, file: File, table: Table) -> str:
    """Add the one value of the feed's part column to the part that routing gave, ahead of any time of day."""
    column, routed = feed.part_column or "", base_part(file.part)
    distinct = pl.col(column).cast(pl.String).str.to_lowercase().drop_nulls().unique().sort().head(4)
    values: list[str] = table.lazy().select(distinct).collect().to_series().to_list()
    if not values and not table.row_count and not (feed.expect and feed.expect.parts):
        return routed  # a nil return
    if len(values) != 1:
        found = f"several values, such as {listed(map(quoted, values[:3]))}" if values else "no value"
        raise which_part(feed, f"Its {column} column has {found}, where a file should have just one.")
    named, time = split_time(routed) if feed.is_timed else (routed, "")
    value = short_part(values[0].replace(":", "_"))
    return ":".join(filter(None, (named, "" if value in named.split(":") else value, time)))
