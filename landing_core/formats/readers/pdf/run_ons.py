"""Find where a title's value ends, when the next label or text follows it by no more than a space."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from landing_core.formats.readers.pdf.pages import Phrase
from landing_core.formats.readers.pdf.shapes import DECIMALS, DIGIT, PhraseKind

_SUBJECTS = (
    "account|a/c|customer|client|supplier|vendor|invoice|order|statement|delivery|despatch|payment|purchase|sales|due"
    "|issue|document|tax|vat|reg|sort|po|ship|bill|our|your|job|contract|company|branch|post|start|end|credit"
    "|collection|shipping|shipment|expiry|transaction|booking|print|report|value|effective"
)
_NUMBERS = r"no|nr|number|id|#|\w+(?:nummer|nr)"
_NOUNS = rf"{_NUMBERS}|date|ref|reference|code|name|type|terms|period|point|rep|via|to|by|from|method|limit"
_WHOLE_LABELS = (
    r"date|dated|\w*datum|terms|period|currency|salesperson|contact|attn|tel|phone|fax|e-?mail|iban|bic|page"
    r"|\w+(?:nummer|nr)"
)
# Each of these is matched with the text from one word on.
_KNOWN = re.compile(
    rf"(?=[^a-z])(?i:(?:(?:{_SUBJECTS})\.? )+(?:{_NOUNS}|{_SUBJECTS})|{_WHOLE_LABELS}|{_SUBJECTS}|ref|reference)"
    r"(?: of \w+)?\.?(?: ?:(?: |$)|(?= \S*[0-9]))"
)
_CAPTION = re.compile(r"(?=[^a-z])(?:[^\W\d][^\s0-9:]* ){0,3}[^\W\d][^\s0-9:]* ?:(?: |$)")
_SENTENCE_CASE = re.compile(rf"[A-Z]\w+ (?:{_NOUNS})\.? ?:(?: |$)")
_PROSE = re.compile(r"(?:dated|of|from|vom|du|van) |\(?[^\W\d][a-z]+,? \(?[^\W\d][a-z]+")
_NAMES_A_NUMBER = re.compile(rf"(?i)(?:^|\b|(?=#))(?:{_NUMBERS})[.: ]*$")
_NAMES_A_SUBJECT = re.compile(rf"(?i)\b(?:{_SUBJECTS})[.: ]*$")
_COMPANY = re.compile(r"(?i)(?:ltd|limited|plc|llp|llc|inc|corp|gmbh|ag|[bn]\.?v|s\.?a|sarl|pty)\.?,?")
_DIVIDERS, _DASHES = {*"|·•"}, {*"/–—-"}
_NEXT_FIELD = re.compile(r"([|·•]) [^\W\d][^:|·•\t]*:(?:\s|$)")


class RunOnError(Exception):
    """A value is followed by what may be another label, whose start is not known."""


def parted(phrase: Phrase, line: str, start: int, labels: re.Pattern[str], is_wanted: bool) -> Iterator[Phrase]:
    """Part a line's phrase after the value that starts at that word. Raise a doubt only about a value that `is_wanted`.

    `labels` matches those that the feed declares.
    """
    words = phrase.words()
    texts = [word.text for word in words]
    end = _end_of_value(texts, line, start, phrase.styles, labels, is_wanted)
    if end is None:
        yield phrase
        return
    rest = end + (texts[end] in _DIVIDERS | _DASHES)
    yield Phrase.of(words[:end])
    if words[rest:]:
        yield replace(Phrase.of(words[rest:]), styles=phrase.styles[rest:])


def _end_of_value(
    words: Sequence[str], line: str, start: int, styles: Sequence[object], labels: re.Pattern[str], is_wanted: bool
) -> int | None:
    is_a_number = bool(_NAMES_A_NUMBER.search(" ".join(words[:start])))
    is_set_off = bool(start and styles[start:] and styles[start - 1] != styles[start])  # as by a bold label
    doubt = None
    for at in range(start, min(len(words), start + 40)):
        after = at + (words[at] in _DIVIDERS | _DASHES)
        rest = " ".join(words[after : after + 6])
        known, caption = _KNOWN.match(rest), _CAPTION.match(rest)
        if at == start:
            if start and known and ":" in known[0] and len(known[0]) > len("VAT: "):
                return at  # the label was left blank, unless that is a prefix such as "PO:"
            continue
        follows_a_code = bool(DIGIT.search(words[at - 1]))
        is_whole = follows_a_code or after > at or bool(_COMPANY.fullmatch(words[at - 1]))
        if words[at] in _DIVIDERS:
            if not rest or known or labels.match(rest) or _divides(words, start, at):
                return at
            if words[at] in _NEXT_FIELD.findall(line):  # it parts the line's fields, and so may part two here
                if is_wanted:
                    raise RunOnError(" ".join(words[at : at + 2]))
                return at
        elif styles and styles[at] != styles[start] and " " in rest:
            return at
        if (declared := labels.match(rest)) and rest[declared.end() :].lstrip(". ").startswith(":"):
            return at
        if caption and is_set_off:
            continue  # another label would be set off too
        if known and (is_whole or " " in known[0].strip() or ":" in known[0]):
            return at
        if caption and (is_whole or _SENTENCE_CASE.match(rest)) and not _starts_later(words, after, caption[0]):
            return at
        if is_a_number and follows_a_code and _PROSE.match(rest):
            return at
        doubt = doubt or (caption and caption[0].strip())
    if doubt and is_wanted:
        raise RunOnError(doubt)
    return None


def _divides(words: Sequence[str], start: int, at: int) -> bool:
    """Tell whether a divider stands before a label, or between a whole number or date and something else."""
    label, value = " ".join(words[:start]), " ".join(words[start:at])
    rest = re.split(" [|·•] ", " ".join(words[at + 1 : at + 7]))[0]
    if _NEXT_FIELD.match(f"{words[at]} {rest}"):
        return True
    kind = PhraseKind.of(value)
    is_an_id = (_NAMES_A_NUMBER.search(label) and DIGIT.search(words[at - 1])) or (
        _NAMES_A_SUBJECT.search(label) and re.fullmatch(r"\S*[0-9]{3}\S*", value)
    )
    is_whole = kind is PhraseKind.DATE or (kind is PhraseKind.NUMBER and DECIMALS.search(value))
    return bool(is_an_id or is_whole) and (PhraseKind.of(rest) is not kind or not DIGIT.search(rest))


def _starts_later(words: Sequence[str], at: int, caption: str) -> bool:
    """Tell whether a caption's first word is the end of the value, as in "14 May Due date:" or "120.00 GBP Tel:"."""
    later = (" ".join(words[nth : nth + 6]) for nth in range(at + 1, at + len(caption.split())))
    return any(_KNOWN.match(rest) or _SENTENCE_CASE.match(rest) for rest in later)
