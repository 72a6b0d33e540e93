"""Give the text above a PDF's table as lines in which `from = "title:..."` can find its values."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from landing_core.formats.readers.pdf.page_numbers import NAMED
from landing_core.formats.readers.pdf.pages import Line, Page, Phrase
from landing_core.formats.readers.pdf.problems import run_on
from landing_core.formats.readers.pdf.run_ons import RunOnError, parted
from landing_core.formats.readers.pdf.shapes import CONTINUED, DIGIT

_MOST = 500
_CAPTION = re.compile(r"[^0-9:]+:(?: |$)")
_LEADERS = re.compile(r" ?\.(?: ?\.)++[ :]*+")
_LIKE_A_LABEL = re.compile(
    r"(?i)(?:[^0-9]*\b(?:no|nr|number|date|ref|reference|terms|by|via|to|id|code|name|rep|currency|page|mode|method)"
    r"|[^0-9]*(?:nummer|nr|datum|#)|account|customer|client|invoice|order|salesperson|contact|due)\.?"
)


def label_pattern(labels: Sequence[str]) -> re.Pattern[str]:
    """Match a line that has one of the labels at the start of a phrase."""
    spelt = "|".join(r"[ _]+".join(map(re.escape, label.split())) for label in labels)
    return re.compile(rf"(?i)(?:^|\t|[,;|] )(?:{spelt})(?!\w)" if spelt else "(?!)")


class Titles:
    def __init__(self, labels: Sequence[str], is_skipped: Callable[[Line], bool]) -> None:
        self.lines: dict[str, None] = {}
        self._names, self._label = {label.casefold() for label in labels}, label_pattern(labels)
        self._is_skipped = is_skipped
        self._printed: set[str] = set()

    def add(self, page: Page, lines: Sequence[Line]) -> None:
        self._printed.update(_on_any_page(line.text) for line in lines[: max(_MOST - len(self._printed), 0)])
        self._keep(self._texts([self._parted(page, line) for line in lines]))

    def add_labelled(self, page: Page, lines: Sequence[Line]) -> None:
        """Take what a later page says of the labels. It may start another document, whose values differ."""
        if self._names:
            self._keep(filter(self._label.search, self._texts([self._parted(page, line) for line in lines])))

    def has(self, line: Line) -> bool:
        return (text := _on_any_page(line.text)) in self.lines or text in self._printed

    def _parted(self, page: Page, line: Line) -> Line:
        """Start a new phrase wherever a value runs on into the next label or text."""
        done: list[Phrase] = []
        waiting = line.phrases[::-1]
        while waiting:
            phrase = waiting.pop()
            label = self._label.match(phrase.text)
            found = _CAPTION.match(re.split(" [|·•] ", phrase.text)[0]) or label
            value = phrase.text[found.end() :].lstrip(".: ") if found else phrase.text
            start = phrase.text.count(" ") - value.count(" ") + (not value)
            is_wanted = bool(label) if found else bool(done) and done[-1].text.rstrip(":. ").casefold() in self._names
            is_whole = is_wanted and self._is_skipped(line)  # as far as the line's next "|" and label, if it has one
            if is_whole and " | " not in phrase.text:
                done.append(phrase)
                continue
            try:
                first, *rest = parted(
                    phrase, "" if is_whole else line.text, start, self._label, is_wanted and not is_whole
                )
            except RunOnError as doubt:
                raise run_on(page, phrase, str(doubt)) from None
            done.append(first)
            waiting += rest
        return Line(done, line.y, line.size, "\t".join(one.text for one in done))

    def _keep(self, texts: Iterable[str]) -> None:
        self.lines |= dict.fromkeys(islice(map(_on_any_page, texts), max(_MOST - len(self.lines), 0)))

    def _texts(self, lines: Sequence[Line]) -> Iterator[str]:
        """Give each line's text. A label whose value is beneath it, or has no colon, is given as "Label: value"."""
        for index, line in enumerate(lines):
            texts = [phrase.text for phrase in line.phrases]
            for nth, phrase in enumerate(line.phrases):
                name, found = phrase.text.rstrip(":. "), self._label.match(phrase.text)
                if name.casefold() in self._names and (value := _value_beneath(lines, index, nth, self._names)):
                    yield f"{name}: {value.text}"
                    texts[nth] = ""
                elif name.casefold() in self._names and _is_beside_a_label(line, nth, self._names):
                    yield f"{name}:"  # it was left blank
                    texts[nth] = ""
                elif found and (leaders := _LEADERS.match(phrase.text, found.end())):
                    texts[nth] = f"{found[0]}: {phrase.text[leaders.end() :]}".rstrip()
                elif any(phrase.size > 1.5 * other.size for other in line.phrases[nth + 1 : nth + 2]) and not found:
                    yield phrase.text  # a heading is no label for what happens to stand level with it
                    texts[nth] = ""
                elif found and re.match(r"\.? \S*[0-9]", rest := phrase.text[found.end() :]):
                    is_plain = len(texts) == 1 and rest[0] != "."
                    texts[nth] = texts[nth] if is_plain else f"{found[0]}:{rest.lstrip('.')}"
            if text := "\t".join(filter(None, texts)):
                yield text


def _on_any_page(title: str) -> str:
    """Drop a title's page number, and its "continued"."""
    unnumbered = NAMED.sub(lambda found: found[0][: found[0][0].isdigit()], CONTINUED.sub("", title[:2000]))
    return unnumbered.rstrip(" \t–—-|,")


def _value_beneath(lines: Sequence[Line], index: int, nth: int, names: set[str]) -> Phrase | None:
    phrases = lines[index].phrases
    label, beside = phrases[nth], phrases[nth + 1 : nth + 2]
    value = _beneath(lines, index, label)
    if not value or _CAPTION.match(value.text) or value.text.endswith(":") or value.text.casefold() in names:
        return None
    if not beside or ":" in beside[0].text.partition(" ")[0] or _is_beside_a_label(lines[index], nth, names):
        return value
    if _LIKE_A_LABEL.fullmatch(value.text):
        return None
    if DIGIT.search(beside[0].text):
        is_far = beside[0].left - label.right > 15 * label.size  # in another block of the title
        return value if is_far and not _beside(lines, value, beside[0]) else None
    if label.text.endswith(":"):
        return value if beside[0].left - label.right > 12 * label.size and ":" not in value.text else None
    # A row of labels has figures under some of them, where a column of labels has them beside.
    under = [_beneath(lines, index, one) for one in phrases]
    is_row = not DIGIT.search(lines[index].text) and len(phrases) > 2 and all(under)
    return (
        value if DIGIT.search(value.text) or (is_row and any(one and DIGIT.search(one.text) for one in under)) else None
    )


def _is_beside_a_label(line: Line, nth: int, names: set[str]) -> bool:
    """Tell whether the next phrase is another label, and so cannot be this one's value."""
    texts = [phrase.text for phrase in line.phrases]
    if nth + 1 == len(texts):
        return False
    if re.match("[^0-9]+:(?!/)", texts[nth + 1]) or texts[nth + 1].rstrip(":. ").casefold() in names:
        return True
    # Where labels and values take turns, only half are labels.
    labels = sum(text.casefold() in names or bool(_LIKE_A_LABEL.fullmatch(text)) for text in texts)
    return labels * 2 > max(len(texts) + 1, 3) and not re.search("[0-9:]", line.text)


def _beneath(lines: Sequence[Line], index: int, label: Phrase) -> Phrase | None:
    near = (line for line in lines[index + 1 : index + 4] if line.y - label.y < 2.5 * max(label.size, line.size))
    return next(
        (one for line in near for one in line.phrases if one.left < label.right and label.left < one.right), None
    )


def _beside(lines: Sequence[Line], label: Phrase, like: Phrase) -> bool:
    """Tell whether a phrase has a neighbour that stands under another, as in a list of labels and values."""
    line = next(line for line in lines if label in line.phrases)
    return any(
        one is not label and min(abs(one.left - like.left), abs(one.right - like.right)) < 2 for one in line.phrases
    )
