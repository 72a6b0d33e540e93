"""What an editor may say about a new feed. There is no field for a path, a URL, a host, a secret, code or SQL."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import BaseModel, ConfigDict, Field

from feeddock.web.forms import SteppedForm
from landing_core.drafting.draft import free_name
from landing_core.settings import Settings
from landing_core.settings.loading import NAME
from landing_core.settings.reading import MOST_COLUMNS
from landing_core.settings.source import MailSource

SOURCE, LAYOUT, COLUMNS, LOADING, REVIEW = range(1, 6)

ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}

Line = Annotated[str, Field(max_length=200)]
Paragraph = Annotated[str, Field(max_length=2000)]
Lines = Annotated[list[Line], Field(max_length=MOST_COLUMNS)]

_MOST_CONTACTS = 5
_OURS = re.compile(r"(feeddock|sqlite|pg)_.*|.*__history", re.IGNORECASE)
_HOLIDAY = re.compile(r"[A-Za-z]{2,6}(-[A-Za-z0-9]{1,4})?|\d{4}-\d\d-\d\d")


class SourceAnswers(BaseModel):
    name: Line = ""
    source: Line = ""
    filename: Line = ""
    senders: Paragraph = ""
    subject: Line = ""
    counterparty: Line = ""
    newcomer: Line = ""  # the name of a new counterparty
    contacts: Paragraph = ""


class LayoutAnswers(BaseModel):
    """What is left empty is worked out from the sample."""

    portion: Line = ""  # a key of `Sample.portions`
    header_row: Annotated[str, Field(pattern=r"^[0-9]{0,3}$")] = ""
    delimiter: Literal["", ",", ";", "tab", "|"] = ""
    encoding: Literal["", *ENCODINGS] = ""  # type: ignore[valid-type]
    date_order: Literal["", "dmy", "mdy", "ymd"] = ""
    decimal_mark: Literal["", ".", ","] = ""
    negative_side: Literal["", "CR", "DR"] = ""
    footers: Literal["", "none"] = ""


class ColumnAnswers(BaseModel):
    """Columns go by their drafted names, here and in later steps, so the answers outlast a change of layout."""

    drafted: Lines = []
    drafted_types: Lines = []
    names: Lines = []
    kinds: Lines = []  # an empty one leaves its column out
    places: Lines = []  # of a decimal
    required: Lines = []  # these three hold the columns that are ticked
    key: Lines = []
    filled: Lines = []
    empty: Literal["", "allow"] = ""
    bad_rows: Literal["", "skip"] = ""


class LoadingAnswers(BaseModel):
    load: Literal["by_date", "append", "snapshot", "upsert", "replace"] = "by_date"
    replace_by: Line = ""
    business_date: Annotated[Line, Field(pattern=r"^(|filename|subject|header|arrived|column:.+)$")] = ""
    # How many files a date has: one, one for each value of a column, one after another, or one for each time of day.
    per_date: Annotated[Line, Field(pattern=r"^(|column:.+|again|timed|[0-9]{1,4}[mh])$")] = ""
    rows: Literal["", "any"] = ""
    table: Line = ""
    area: Line = ""
    load_sample: Literal["", "yes"] = ""
    on: Line = ""
    holidays: Paragraph = ""
    opens: Line = "00:00"
    closes: Line = "09:00"
    lag: Line = "0"
    late_until: Line = "2h"
    timezone: Line = ""


_STEPS: dict[int, type[BaseModel]] = {
    SOURCE: SourceAnswers,
    LAYOUT: LayoutAnswers,
    COLUMNS: ColumnAnswers,
    LOADING: LoadingAnswers,
}


class FeedForm(SourceAnswers, LayoutAnswers, ColumnAnswers, LoadingAnswers, SteppedForm):
    """The whole form, which every step sends."""

    model_config = ConfigDict(str_strip_whitespace=True)

    sample: int  # a file's id
    step: Annotated[int, Field(ge=SOURCE, le=REVIEW)] = SOURCE

    def up_to(self, step: int) -> Self:
        """Give the form without the answers of later steps."""
        later = (model() for number, model in _STEPS.items() if number > step)
        return self.model_copy(update={name: value for answers in later for name, value in answers})

    def carried(self, step: int) -> Iterator[tuple[str, Any]]:
        """Yield the names and values of the fields that a step does not ask for, to send on unseen."""
        asked = {"step", *_STEPS.get(step, SteppedForm).model_fields}
        for name, value in self.model_dump(exclude=asked, exclude_defaults=True).items():
            yield from ((name, one) for one in (value if isinstance(value, list) else [value]))

    @property
    def party(self) -> str:
        """The counterparty's name in the settings."""
        if self.newcomer:
            return free_name(self.newcomer if self.newcomer.isascii() else self.name, ())
        return self.counterparty

    def refusals(self, step: int, settings: Settings) -> Iterator[str]:
        """Yield what is wrong with a step's typing. The settings' checks look names up, so these come first."""
        if step == SOURCE:
            yield from self._of_source(settings)
            yield from self._of_newcomer(settings) if self.newcomer or self.contacts else ()
        elif step == LOADING:
            yield from self._of_loading(settings)

    def _of_source(self, settings: Settings) -> Iterator[str]:
        senders = items(self.senders)
        yield from _of_typing(self.filename, self.subject, self.senders)
        if not NAME.fullmatch(self.name):
            yield "A feed's name is up to 50 letters, digits, - and _."
        if self.name.lower() in map(str.lower, settings.feeds):
            yield "There is already a feed of that name."
        if self.source not in settings.sources or self.counterparty not in ("", *settings.counterparties):
            yield "Choose the source and the counterparty from their lists."
        if "*" in senders or (isinstance(settings.sources.get(self.source), MailSource) and not senders):
            yield "Say who sends it: an address, or *@partner.example for anybody there."
        if not self.filename or re.search(r"[/\\]", self.filename):
            yield "Say what its files are called: a name, and not a path or a web address."
        # Beside a date, each wildcard multiplies the time that a long name takes to match.
        if "{" in self.filename and (self.filename.count("*") > 2 or "{part}" in self.filename):
            yield "With {date} in it, a name may have two * at most, and no {part}."

    def _of_newcomer(self, settings: Settings) -> Iterator[str]:
        known = [name.lower() for key, party in settings.counterparties.items() for name in (key, party.name or key)]
        yield from _of_typing(self.newcomer, self.contacts)
        if self.counterparty:
            yield "Choose a counterparty from the list or name a new one, but not both."
        if not (self.newcomer and 0 < len(items(self.contacts)) <= _MOST_CONTACTS):
            yield f"A new counterparty needs a name, and from 1 to {_MOST_CONTACTS} addresses to write to."
        if self.newcomer.lower() in known or self.party in known:
            yield "There is already a counterparty of that name. Choose it from the list."

    def _of_loading(self, settings: Settings) -> Iterator[str]:
        table = self.table or self.name
        yield from _of_typing(self.on, self.opens, self.closes, self.lag, self.late_until)
        if not NAME.fullmatch(table) or _OURS.fullmatch(table):
            yield "Choose another name for the table: up to 50 letters, digits and _."
        if self.area not in ("", *areas(settings)):
            yield "Choose where the table goes from the list."
        if self.timezone not in ("", *zones()):
            yield "Choose a time zone from the list."
        if not all(map(_HOLIDAY.fullmatch, items(self.holidays))):
            yield "Holidays go by a country such as DE, a region such as GB-ENG, or dates such as 2026-12-24."
        if not self.on and (self.holidays or self.lag != "0" or self.per_date[:1].isdigit()):
            yield "Say on which days it is expected, such as Mon to Fri."


def areas(settings: Settings) -> list[str]:
    """List the schemas of the default destination that the engineer already loads feeds into."""
    tables = (feed.table_name for feed in settings.feeds.values() if not feed.destination)
    return sorted({table.rpartition(".")[0] for table in tables} - {""})


@cache
def zones() -> list[str]:
    return sorted(available_timezones())


def items(text: str) -> list[str]:
    """Split a typed list, such as one of addresses."""
    return re.findall(r"[^\s,;]+", text)


def _of_typing(*texts: str) -> Iterator[str]:
    if any("${" in text or "://" in text or not text.isprintable() for text in texts):
        yield 'Nothing here may hold "${", a web address, or a character that cannot be shown.'
