"""Read a cross-tab's headings: those over groups of columns, and those for longer periods, as Q1 is beside Jan."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from landing_core.base.months import MONTHS

_NAMES = "|".join(MONTHS)
_MONTH = rf"(?:{_NAMES})\.?"
DATE_OR_TIME = re.compile(
    r"(?:[A-Za-z]{3,9},? )?(?:\d{1,4}(?:[-/.:年]|\. )\d\d?(?:[-/.:月]|\. )\d{1,4}[.日]?"
    rf"|\d\d?(?:st|nd|rd|th)?[-/. ]*(?i:{_NAMES})[-/., ]*\d{{2,4}}|(?i:{_NAMES})\.? \d\d?,? \d{{4}})(?:[ T,_-].*)?"
    r"|\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?"
)
_YEAR = r"(?:fy|cy)? ?(?:19|20)\d\d(?:[-/](?:20)?\d\d)?|(?:fy|cy) ?\d\d(?:[-/]\d\d)?"


def _in_a_year(period: str) -> str:
    return rf"(?:(?:{_YEAR})[-/ ]*)?(?:{period})(?:[-/ ']*(?:{_YEAR}|\d\d))?"


# Shortest first. A bare number under 1900 may be anything, so it has no length.
_LENGTHS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:[ T].*)?|\d\d?[-. ]*{_MONTH}[- ]\d{{2,4}}"
        r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?(?: [\d/.-]+)?",
        _in_a_year(r"(?:w|wk|week|kw)[ -]?\d\d?"),
        _in_a_year(_MONTH) + r"|(?:19|20)\d\d[-/](?:0\d|1[0-2])|\d\d?[-/.](?:19|20)\d\d",
        _in_a_year(r"(?:q|qtr|quarter) ?[1-4]|[1-4]q"),
        _in_a_year("h[12]|[12]h"),
        rf"{_YEAR}|fy",
    )
]
# Periods whose length is in doubt: 09/26 is a day or a month, and P1 a month or four weeks.
_OF_NO_LENGTH = re.compile(
    _in_a_year(r"[pq][ -]?\d\d?") + rf"|\d\d?/\d\d?|\d\d\.\d\d\.|\d\d?[-. ]*{_MONTH}(?:[-/ ']*(?:19|20)?\d\d)?",
    re.IGNORECASE,
)
_MEASURED = re.compile(r"(\S{1,20}(?: [\d'/.-]{1,10})?) ([^\W\d].*)")
_MONTHLY = 3  # of those, from 1


class Heading(NamedTuple):
    """Of one column. "Sep Plan" is the measure "Plan" of the group "Sep"; a plain "Sep" has no measure."""

    group: str
    measure: str = ""

    @property
    def name(self) -> str:
        return " ".join(filter(None, self))


def _length(header: str) -> int:
    return next((nth for nth, one in enumerate(_LENGTHS, 1) if one.fullmatch(header[:40])), 0)


def is_period(header: str) -> bool:
    """Know a header that is itself a value: a time, a day, a week, a month, a quarter or a year."""
    return bool(_length(header) or _OF_NO_LENGTH.fullmatch(header[:40]) or DATE_OR_TIME.fullmatch(header[:80]))


def longer_periods(headers: Collection[str]) -> set[str]:
    """Pick the headers that name a longer period than the shortest. A single day may be the latest figure."""
    lengths = {header: length for header in headers if (length := _length(header))}
    ordered = sorted(lengths.values())
    shortest = min(ordered[ordered.count(1) == 1 :], default=1)
    # Earlier years often stand before this year's months, and add up none of them.
    years = [re.findall(r"\d\d\b", header) for header, length in lengths.items() if length == shortest >= _MONTHLY]
    apart = {
        one for one in lengths if one.isdecimal() and years and all(some and one[2:] not in some for some in years)
    }
    return {header for header, length in lengths.items() if length > shortest} - apart


def among_periods(headers: Collection[str]) -> list[str]:
    """Pick the few headers that name no period where the rest do, as Variance does beside months."""
    odd = [header for header in headers if not (_length(header) or re.search(r"\d", header))]
    return odd if sum(map(bool, map(_length, headers))) > 2 * len(odd) else []


def headings_of(headers: Mapping[int, str], upper: Sequence[str]) -> dict[int, Heading]:
    """Where headers repeat, the row above may tell them apart. Or each may name its own period first."""
    stacked, group = {}, ""
    for place, text in sorted(headers.items()):
        group = "".join(upper[place : place + 1]) or group
        stacked[place] = Heading(group, text) if group else Heading(text)
    if len({*headers.values()}) < len(headers) == len({*stacked.values()}):
        return stacked
    split = {place: Heading(*found.groups()) for place, text in headers.items() if (found := _MEASURED.match(text))}
    shared = Counter(one.measure for one in split.values() if 0 < _length(one.group) < len(_LENGTHS))
    return {
        place: split[place] if place in split and shared[split[place].measure] > 1 else Heading(text)
        for place, text in headers.items()
    }
