"""Globs over addresses, subjects and filenames."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

LONGEST_NAME = 1000  # characters; a longer name matches no pattern that has several wildcards

_TOKEN = re.compile(r"\{[^{}]*\}|\[[^\]]+\]|\*+|.", re.DOTALL)
_DIRECTIVES = {
    "%Y": r"\d{4}",
    "%j": r"\d{3}",
    **dict.fromkeys(("%y", "%H", "%M", "%S"), r"\d\d"),
    **dict.fromkeys(("%m", "%d"), r"\d\d?"),
    **dict.fromkeys(("%b", "%B", "%a", "%A"), "[a-z]{3,9}"),
}
_MONTH_NAME = r"(?:jan|feb|m[aä]r|a[pv]r|ma[yi]|ju[nil]|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}"
_DATE_LIKE = rf"(?<!\d)(?:\d{{1,8}}(?:st|nd|rd|th)?|{_MONTH_NAME})(?:[-_./ ]?(?:\d{{1,6}}|{_MONTH_NAME})){{0,2}}(?!\d)"


def matches(text: str, globs: Iterable[str]) -> bool:
    text = _plain(text)
    return any(fnmatchcase(text, _plain(glob)) for glob in globs)


def _plain(text: str) -> str:
    # macOS writes "é" as two code points.
    return unicodedata.normalize("NFC", text).lower()


@dataclass(frozen=True)
class NameMatch:
    date_text: str | None = None
    date_format: str | None = None
    part: str = ""


@dataclass(frozen=True)
class FilenamePattern:
    regex: re.Pattern[str]
    outline: str  # a plain glob that every match also matches
    date_format: str | None
    is_specific: bool  # says more than "*" or "*.csv"

    @staticmethod
    @cache
    def of(glob: str, parts: tuple[str, ...] = ()) -> "FilenamePattern":
        tokens = _TOKEN.findall(unicodedata.normalize("NFC", glob))
        formats = [token[6:-1] for token in tokens if token.startswith("{date:")]
        try:
            regex = re.compile("".join(_regex(token, parts) for token in tokens), re.IGNORECASE | re.DOTALL)
        except re.error:
            raise ValueError(f'"{glob}" is not a pattern; it may hold {{date}} and {{part}} once each') from None
        outline = re.sub(r"\{[^{}]*\}", "*", glob)
        stem = outline.rsplit(".", 1)[0]
        return FilenamePattern(regex, outline, next(iter(formats), None), any(map(str.isalnum, stem)))

    def match(self, name: str) -> NameMatch | None:
        # fnmatch never backtracks, so it turns away the names on which the regex would.
        if not matches(name, [self.outline]):
            return None
        if not self.regex.groups:
            return NameMatch()
        found = self.regex.fullmatch(unicodedata.normalize("NFC", name)[:LONGEST_NAME])
        if found is None:
            return None
        groups = found.groupdict()
        return NameMatch(groups.get("date"), self.date_format, groups.get("part", "").lower())


def _regex(token: str, parts: tuple[str, ...]) -> str:
    if token.startswith("*"):
        return ".*?"
    if token == "?":
        return "."
    if token == "{part}":
        return f"(?P<part>{'|'.join(map(re.escape, sorted(parts, key=len, reverse=True))) or '.+?'})"
    if token == "{date}":
        return f"(?P<date>{_DATE_LIKE})"
    if token.startswith("{date:"):
        return f"(?P<date>{''.join(map(_directive, re.findall('%?.', token[6:-1])))})"
    if len(token) > 1 and token.startswith("["):
        return "[" + re.sub("^!", "^", token[1:-1].replace("\\", "\\\\").replace("[", "\\[")) + "]"
    if len(token) > 1:
        raise ValueError(f"{token} means nothing in a filename; use {{date}}, {{date:%d%m%y}} or {{part}}")
    return re.escape(token)


def _directive(piece: str) -> str:
    if len(piece) > 1 and piece not in _DIRECTIVES:
        raise ValueError(f"{piece} is not a date directive; use {', '.join(_DIRECTIVES)}")
    return _DIRECTIVES.get(piece, re.escape(piece))
