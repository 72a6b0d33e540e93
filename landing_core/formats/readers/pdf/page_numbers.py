"""Check a PDF's printed page numbers, so that a page that is missing, or there twice, is noticed."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from landing_core.base.problems import FileProblem
from landing_core.formats.readers.pdf.pages import Line, Page
from landing_core.formats.readers.pdf.problems import missing_page

_OF = r"(?:\s*(?:of|von|van|de|di|sur|av|af|z|/)\s*([0-9]{1,4}))"
NAMED = re.compile(
    r"(?i)(?:^|\t|[0-9|·•,.:;)–—-] |[(\[])"
    r"(?:page|seite|blatt|p[aá]gina|pag|sida|side|sivu|strona|strana"
    r"|(?:sheet|folio|blad|hoja)(?= [0-9]+ (?:of|van|de) ))\.?(?: no\.?)?:?\s*"
    rf"([0-9]{{1,4}}){_OF}?(?=$|\t|[)\]]| [|·•(–—-])"
)
# A line that only says that the table goes on, or has. Those in the group say that another page follows.
GOES_ON = re.compile(
    r"\W{0,3}(?:((?i:cont(?:inue[ds]|'?d|\.) (?:overleaf|over|on (?:the )?(?:next|following) page)"
    r"|fortsetzung (?:folgt|auf (?:der )?(?:nächste[nr] |folge)seite)|suite (?:à la )?page suivante))"
    r"|C(?i:ontinued|ont'?d)(?i: (?:from previous page|(?:on|from) page [0-9]+))?|(?i:\(continued\)))\W{0,5}"
)
_BARE = re.compile(rf"(?:^|\t)[-–] ?([1-9][0-9]{{0,3}}) ?[-–](?:$|\t)|(?:^|\t)([1-9][0-9]{{0,3}}){_OF}?$")


class _Number(NamedTuple):
    page: int  # in the file
    printed: int
    of: int | None


class PageNumbers:
    def __init__(self) -> None:
        self._named: list[_Number] = []  # "Page 2 of 5"
        self._bare: list[_Number] = []  # "2/5" or "2", which may be any other number
        self._filled: list[int] = []  # the pages that are not blank
        self._continued = 0  # the last page that says that another follows
        self._seen: dict[int, int] = {}  # the pages that have rows, by the hash of their text
        self._twice: FileProblem | None = None

    def note(self, page: Page, outside: Iterable[Line]) -> None:
        """`outside` are the lines that are no part of the table."""
        lines = list(outside)
        self._filled += [page.number] if page.lines or page.pictures else []
        if any((found := GOES_ON.fullmatch(line.text)) and found[1] for line in lines):
            self._continued = page.number
        texts = [*(line.text for line in lines), " ".join(phrase.text for phrase in page.sideways)]
        named = [found for text in texts for found in NAMED.finditer(text[:1000])]
        if found := max(named[::-1], key=lambda one: bool(one[2]), default=None):
            self._named.append(_Number(page.number, int(found[1]), int(found[2]) if found[2] else None))
        edges = (line for line in (*page.lines[:-3:-1], *page.lines[:1]) if line in lines)
        if found := next(filter(None, (_BARE.search(line.text[-200:]) for line in edges)), None):
            number = _Number(page.number, int(found[1] or found[2]), int(found[3]) if found[3] else None)
            self._bare += [number] if number.printed <= (number.of or number.printed) else []

    def note_rows(self, page: Page) -> None:
        """Notice a page that is there twice, with nothing to call it a copy. One row may fill page after page."""
        texts = tuple(line.text for line in page.lines)
        first = self._seen.setdefault(hash(texts), page.number)
        if first != page.number and len(set(texts)) > max(len(texts) // 2, 2) and not self._twice:
            self._twice = _missing(f"page {page.number} is the same as page {first}", page.number)

    @property
    def starts_at_one(self) -> bool:
        return any(number.page == number.printed == 1 for number in (self._named or self._bare)[:1])

    def problem(self) -> FileProblem | None:
        numbers = self._named or self._believable()
        rank = {page: nth for nth, page in enumerate(self._filled, 1)}
        for before, number in pairwise(numbers):
            most = before.printed + rank[number.page] - rank[before.page]
            if number.printed == 1:  # another document starts
                if before.of and most <= before.of:
                    return _missing(f"page {most} of {before.of} is missing", before.page)
            elif number.printed > most:
                return _missing(
                    f"page {most} is missing, as page {number.printed} follows page {most - 1}", number.page
                )
            elif number.printed <= before.printed:
                return _missing(f"page {number.printed} follows page {before.printed}", number.page)
        for first in numbers[:1]:
            # Some banks number their sheets on from one statement to the next.
            if first.printed > rank[first.page] and (first.of or (self._named and first.printed <= first.page + 2)):
                return _missing(f"it starts at page {first.printed - rank[first.page] + 1}", 1)
        for last in numbers[-1:]:
            if last.of and (end := last.printed + len(rank) - rank[last.page]) < last.of:
                return _missing(f"it ends at page {end} of {last.of}", last.page)
        if [self._continued] == self._filled[-1:]:
            return _missing("its last page says that it is continued", self._continued)
        return self._twice

    def _believable(self) -> list[_Number]:
        """Give the bare numbers, if they count the pages."""
        numbers = self._bare
        is_rising = all(0 < other.printed - one.printed < 4 and one.of == other.of for one, other in pairwise(numbers))
        is_rising |= len({one.of for one in numbers}) == 1 and bool(numbers[0].of)
        if len(numbers) == 1:
            return numbers if len(self._filled) == 1 and 0 < (numbers[0].of or 0) < 10 else []
        return numbers if is_rising and len(numbers) >= len(self._filled) - 1 else []


def _missing(what: str, page: int) -> FileProblem:
    fact = f"The PDF's pages are incomplete or out of order: {what}."
    return missing_page(fact, page)
