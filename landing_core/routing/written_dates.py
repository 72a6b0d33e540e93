"""Find the dates that are written in a filename, a subject or a title."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

_MONTH_NAMES = (
    "jan january januar janvier janv enero gennaio januari",
    "feb february februar février fevrier févr febrero febbraio februari",
    "mar march märz maerz mär mars marzo maart",
    "apr april avril avr abril aprile",
    "may mai mayo maggio mei",
    "jun june juni juin junio giugno",
    "jul july juli juillet juil julio luglio",
    "aug august août aout agosto augustus",
    "sep sept september septembre septiembre settembre",
    "oct october okt oktober octobre octubre ottobre",
    "nov november novembre noviembre",
    "dec december dez dezember déc décembre decembre diciembre dicembre",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_NAME = rf"(?<![^\W\d_])(?:{'|'.join(sorted(_MONTHS, key=len, reverse=True))})(?![^\W\d_])"
_YEAR = r"(?:19|20)\d\d"
_GAP = r"(?:[-_./, ]{1,3}(?:(?:of|de) )?)?"
_DAY = r"\d\d?(?:st|nd|rd|th|er)?"
_CLOCK = r"(?:[01]\d|2[0-3])[0-5]\d(?:[0-5]\d(?:\d{3})?)?"
_NOT_A_CLOCK = r"(?!:\d\d)"

# Fullest first: each form takes its text out, so that "2026-09-14" is not also the month "2026-09".
_FORMS = [
    (re.compile(rf"(?<!\d){pattern}(?!\d)"), orders)
    for pattern, orders in (
        (rf"({_YEAR})[-_./](\d\d?)[-_./](\d\d?)(?:[t_ -]\d\d[-_.:h]\d\d(?:[-_.:]\d\d)?)?", ["ymd"]),
        (rf"({_YEAR}) (\d\d) (\d\d)", ["ymd"]),
        (rf"({_YEAR})年(\d\d?)月(\d\d?)", ["ymd"]),
        (rf"(\d\d?)[-_./](\d\d?)[-_./]({_YEAR})(?:[t_ -]\d\d[-_.:h]\d\d(?:[-_.:]\d\d)?)?", ["dmy", "mdy"]),
        (rf"(\d\d) (\d\d) ({_YEAR})", ["dmy", "mdy"]),
        (rf"(20\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:[t_ -]?{_CLOCK})?", ["ymd"]),
        (rf"(\d\d)(\d\d)(20\d\d)(?:[t_ -]{_CLOCK})?", ["dmy", "mdy"]),
        (rf"({_DAY}){_GAP}({_NAME}){_GAP}({_YEAR})", ["dmy"]),
        (rf"({_NAME}){_GAP}({_DAY})[-_./, ]{{1,3}}({_YEAR})", ["mdy"]),
        (rf"({_YEAR}){_GAP}({_NAME}){_GAP}({_DAY})", ["ymd"]),
        (rf"({_DAY}){_GAP}({_NAME}){_GAP}(\d\d){_NOT_A_CLOCK}", ["dmy"]),
        (r"(\d\d)[-_./](\d\d)[-_./](\d\d)", ["dmy", "mdy", "ymd"]),
        (r"(\d\d?)/(\d\d?)/(\d\d)", ["dmy", "mdy"]),
        (rf"({_YEAR})[-_./](\d\d)(?![-_./]\d)", ["ym"]),
        (rf"(?<!\d[-_./])(\d\d)[-./]({_YEAR})", ["my"]),
        (rf"({_NAME}){_GAP}({_YEAR})", ["my"]),
        (rf"({_YEAR}){_GAP}({_NAME})", ["ym"]),
    )
]
# Six digits are more often a number than a date, unless a pattern says {date}.
_BARE_FORMS = [
    (re.compile(r"^(20\d\d)(0[1-9]|1[0-2])$"), ["ym"]),
    (re.compile(r"^(\d\d)(\d\d)(\d\d)$"), ["dmy", "mdy", "ymd"]),
]
_SHORT_YEARS = range(-7, 2)  # around the arrival: a two-digit year further off is something else


@dataclass(frozen=True)
class Written:
    text: str
    readings: frozenset[date]  # several, for 03-04-2026
    is_month: bool = False  # it names no day, and reads as the first


def dates_in(text: str, near: date, order: str | None = None, is_all_date: bool = False) -> list[Written]:
    found: list[Written] = []
    text = text.lower()
    for form, orders in _FORMS + _BARE_FORMS if is_all_date else _FORMS:
        if not any(map(str.isdigit, text)):
            break
        for match in list(form.finditer(text)):
            readings = {one: day for one in orders if (day := _reading(match.groups(), one, near))}
            if readings:
                chosen = [readings[order]] if order in readings else readings.values()
                found.append(Written(match[0], frozenset(chosen), "d" not in orders[0]))
                text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    return found


def date_by_format(text: str, directives: str) -> list[Written]:
    with suppress(ValueError):
        day = datetime.strptime(text, directives).date()  # noqa: DTZ007
        return [Written(text, frozenset([day]), "%d" not in directives and "%j" not in directives)]
    return []


def _reading(pieces: Iterable[str], order: str, near: date) -> date | None:
    value = {
        letter: _MONTHS.get(piece) or int(piece.rstrip("stndrhe")) for letter, piece in zip(order, pieces, strict=True)
    }
    year = value["y"]
    if year < 100 and (year := year + 2000) - near.year not in _SHORT_YEARS:
        return None
    try:
        return date(year, value["m"], value.get("d", 1))
    except ValueError:
        return None
