"""Find the dates that are written in a filename, a subject or a title."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from typing import Literal

from landing_core.base.months import MONTHS

_NAME = rf"(?<![^\W\d_])(?:{'|'.join(sorted(MONTHS, key=len, reverse=True))})(?![^\W\d_])"
_YEAR = r"(?:19|20)\d\d"
_GAP = r"(?:[-_./, ]{1,3}(?:(?:of|de) )?)?"
_DAY = r"(?:\d\d|(?<![a-z])\d|\d(?=[a-z]))(?:st|nd|rd|th|er)?"  # but not the 3 of "Q3_Sep_2026"
_WEEK = r"(?:w|wk|kw|cw|week|woche|semaine)[-_. ]?(\d\d?)"
_NOT_FISCAL = "(?<!fy)(?<!fy[-_ ])"
_HOUR, _MINUTE = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_CLOCK = rf"(?:(?:t|[_ -]{{1,3}}|,? (?:at|um) ){_HOUR}[-_.:h]?{_MINUTE}(?:[-_.:]?{_MINUTE})?(?![-_./]\d))?"

# Fullest first: each form takes its text out, so that "2026-09-14" is not also the month "2026-09".
# An order has a letter for each group, and "_" for one that it passes over.
_FORMS = [
    (rf"({_DAY}){_GAP}({_NAME}){_GAP}({_YEAR}){_CLOCK}", ["dmy"]),
    (rf"({_NAME}){_GAP}({_DAY})[-_./, ]{{1,3}}({_YEAR}){_CLOCK}", ["mdy"]),
    (rf"({_YEAR}){_GAP}({_NAME}){_GAP}({_DAY}){_CLOCK}", ["ymd"]),
    # A date and its time, or two numbers and a date?
    (rf"(\d\d?)([-_./])(\d\d?)\2({_YEAR})\2(\d\d)\2(\d\d)(?:\2\d\d)?", ["d_my__", "m_dy__", "___ymd"]),
    (rf"({_YEAR})([-_./ ])(\d\d?)(?:\2|/)(\d\d?){_CLOCK}", ["y_md"]),
    (rf"({_YEAR})年(\d\d?)月(\d\d?)", ["ymd"]),
    (rf"(\d\d?)([-_./ ])(\d\d?)\2({_YEAR}){_CLOCK}", ["d_my", "m_dy"]),
    (rf"(20\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:{_HOUR}{_MINUTE}(?:{_MINUTE}(?:\d{{3}})?)?|{_CLOCK})", ["ymd"]),
    (rf"(\d\d)(\d\d)(20\d\d){_CLOCK}", ["dmy", "mdy"]),
    (rf"({_DAY})([-_./ ]?)({_NAME})\2(\d\d)(?![.:]\d\d)", ["d_my"]),
    (r"(\d\d)([-_./])(\d\d)\2(\d\d)", ["d_my", "m_dy", "y_md"]),
    (r"(\d\d?)/(\d\d?)/(\d\d)", ["dmy", "mdy"]),
    (rf"({_YEAR})-w(\d\d)-([1-7])", ["ywu"]),
    (rf"({_YEAR})[-_./](\d\d)(?![-_./]\d)", ["ym"]),
    (rf"(?<!\d[-_./])(\d\d)[-./]({_YEAR})", ["my"]),
    (rf"({_NAME}){_GAP}({_YEAR})", ["my"]),
    (rf"({_YEAR}){_GAP}({_NAME})", ["ym"]),
    # A financial year's weeks and quarters are not the calendar's.
    (rf"{_NOT_FISCAL}({_YEAR}){_GAP}{_WEEK}", ["yw"]),
    (rf"(?<![^\W\d_]){_WEEK}[-_./, ]{{1,3}}({_YEAR})", ["wy"]),
    (rf"{_NOT_FISCAL}({_YEAR}){_GAP}q([1-4])", ["yq"]),
    (rf"(?<![^\W\d_])q([1-4]){_GAP}({_YEAR})", ["qy"]),
    (rf"(?<![^\W_])([1-4])q{_GAP}({_YEAR})", ["qy"]),
    (r"(?<![^\W_])q([1-4])[-' ](\d\d)(?![^\W_])", ["qy"]),
]
_WITHOUT_NAMES = [form for form in _FORMS if _NAME not in form[0]]  # the others are slow to compile and to try
# Six digits are more often a number than a date, unless a pattern says {date}.
_SIX_DIGITS = [(r"(20\d\d)(0[1-9]|1[0-2])", ["ym"]), (r"(\d\d)(\d\d)(\d\d)", ["dmy", "mdy", "ymd"])]
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W\d_]+")
_SHORT_YEARS = range(-7, 2)  # around the arrival: a two-digit year further off is something else


Period = Literal["week", "month", "quarter"]
_PERIODS: dict[str, Period] = {"w": "week", "m": "month", "q": "quarter"}


@dataclass(frozen=True)
class Written:
    text: str
    readings: frozenset[date]  # several, for 03-04-2026
    period: Period | None = None  # where it names no day, and reads as the first
    start: int = 0  # in the text, once that is in lower case
    end_of_day: int = 0  # where any time of day begins

    @property
    def days(self) -> tuple[date, date]:
        """The first and the last day of its period."""
        first = min(self.readings)
        if self.period == "week":
            return first, first + timedelta(days=6)
        beyond = first + timedelta(days=92 if self.period == "quarter" else 31)
        return first, beyond - timedelta(days=beyond.day)

    def covers(self, day: date) -> bool:
        """Say whether it may stand for that day. A period stands for any day in it."""
        return self.days[0] <= day <= self.days[1] if self.period else day in self.readings


def dates_in(text: str, near: date, order: str | None = None, six_digits_too: bool = False) -> list[Written]:
    found: list[Written] = []
    text = text.lower()
    forms = _WITHOUT_NAMES if MONTHS.keys().isdisjoint(_WORD.findall(text)) else _FORMS
    for pattern, orders in forms + _SIX_DIGITS if six_digits_too else forms:
        if not _DIGIT.search(text):
            break
        for match in list(_compiled(pattern).finditer(text)):
            readings = {one.replace("_", ""): day for one in orders if (day := _reading(match.groups(), one, near))}
            if readings:
                chosen = [readings[order]] if order in readings else readings.values()
                end = match.end(len(orders[0].rstrip("_")))
                found.append(Written(match[0], frozenset(chosen), _period(orders[0]), match.start(), end))
                text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    return found


def date_by_format(text: str, directives: str) -> list[Written]:
    """Read a date as strptime does, and also an ISO week without its day, and %q, a quarter."""
    with suppress(ValueError):
        if "%V" in directives:
            iso = directives.replace("%Y", "%G")
            has_day = any(day in iso for day in ("%u", "%a", "%A"))
            moment = datetime.strptime(*((text, iso) if has_day else (f"{text} 1", f"{iso} %u")))  # noqa: DTZ007
            if str(moment.isocalendar().year) not in text:  # a 53rd week that the year lacks
                return []
            return [Written(text, frozenset([moment.date()]), None if has_day else "week")]
        day = datetime.strptime(text, directives.replace("%q", "%m")).date()  # noqa: DTZ007
        if "%q" in directives:
            return [Written(text, frozenset([day.replace(month=3 * day.month - 2)]), "quarter")]
        return [Written(text, frozenset([day]), None if "%d" in directives or "%j" in directives else "month")]
    return []


def _period(order: str) -> Period | None:
    return None if {"d", "u"} & {*order} else _PERIODS[order.replace("y", "")]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\d){pattern}(?!\d)")


def _reading(pieces: Iterable[str], order: str, near: date) -> date | None:
    named = [(letter, piece) for letter, piece in zip(order, pieces, strict=True) if letter != "_"]
    value = {letter: MONTHS.get(piece) or int(piece.rstrip("stndrhe")) for letter, piece in named}
    year = value["y"]
    if year < 100 and (year := year + 2000) - near.year not in _SHORT_YEARS:
        return None
    try:
        if "w" in value:
            return date.fromisocalendar(year, value["w"], value.get("u", 1))
        return date(year, 3 * value["q"] - 2 if "q" in value else value["m"], value.get("d", 1))
    except ValueError:
        return None
