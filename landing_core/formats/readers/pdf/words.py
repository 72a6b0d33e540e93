"""Gather a page's characters into words, phrases and lines."""

import ctypes
import re
import struct
from collections.abc import Container, Sequence
from itertools import islice, pairwise
from math import hypot, inf
from operator import attrgetter
from statistics import median
from typing import Any

from pypdfium2 import raw as pdfium

from landing_core.base.currencies import CURRENCY
from landing_core.formats.readers.pdf.pages import UNKNOWN, Line, Phrase, unchecked, upright_box

_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")  # those two stand for a hyphen that ends a line
_ODD = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_ODD_IN_PAGE = re.compile(r"[\x00-\x08\x0e-\x1b\ud800-\udfff\ufffe\uffff]")
_SIGN = re.compile(rf"[-(]|[-(]?{CURRENCY}-?")  # which an accounting format puts at the far left of a cell
_LEADING_SIGN = re.compile(r"-€?|-?[$£]")
_AMOUNT = re.compile(rf"[-(]?{CURRENCY}? ?[-(]?[0-9][0-9.,'’ ]*[.,][0-9]{{2}}[-)]?(?: ?{CURRENCY})?")
_FIGURE = re.compile(r"[-(]?[0-9][0-9.,'’]*\)?|-")
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi")  # in a font's name
_FLOATS = struct.Struct("4f")
_LINE_HEIGHT = 1.12  # of a font's size
_SPACE, _WIDE_SPACE = 0.36, 0.85  # of a line's height: the widest gap in a phrase, without and with a space character
_NO_SPACE, _SPACED_CAPITALS, _SAME_LINE = 0.08, 0.5, 0.3


# These are called for every word, and given only PDFium's own handles, references and small ints.
_get_origin, _get_box = unchecked(pdfium.FPDFText_GetCharOrigin), unchecked(pdfium.FPDFText_GetLooseCharBox)
_get_matrix, _get_font_size = unchecked(pdfium.FPDFText_GetMatrix), unchecked(pdfium.FPDFText_GetFontSize)
_is_generated = unchecked(pdfium.FPDFText_IsGenerated)


def turn_of(text: Any, index: int) -> int | None:
    """Give the quarters by which a character is turned, or None if it slants."""
    _get_matrix(text, index, ctypes.byref(matrix := pdfium.FS_MATRIX()))
    sign = -1 if _get_font_size(text, index) < 0 else 1
    across, up = sign * matrix.a, sign * matrix.b
    if not up and across > 0:
        return 0
    if min(abs(across), abs(up)) > 0.05 * max(abs(across), abs(up)):
        return None
    return (0 if across > 0 else 2) if abs(across) >= abs(up) else (1 if up > 0 else 3)


def _characters(text: Any) -> str:
    """Give one character for each of PDFium's."""
    length = max(pdfium.FPDFText_CountChars(text), 0)
    buffer = (ctypes.c_ushort * (2 * length + 1))()
    written = pdfium.FPDFText_GetText(text, 0, length, buffer) - 1
    whole = bytes(buffer)[: 2 * max(written, 0)].decode("utf-16-le", "replace")
    if len(whole) == length:
        return whole
    return "".join(chr(min(pdfium.FPDFText_GetUnicode(text, index), 0x10FFFF)) for index in range(length))


class WordReader:
    """Measures each word by its two ends, and letter by letter only where those do not look like one word's."""

    def __init__(self, text: Any, turn: int) -> None:
        self._text, self._turn, self._characters = text, turn, _characters(text)
        self._x, self._y, self._rect = ctypes.c_double(), ctypes.c_double(), pdfium.FS_RECTF()
        self._to_x, self._to_y, self._to_rect = map(ctypes.byref, (self._x, self._y, self._rect))
        self._sizes: dict[int, float] = {}  # by the height of a character's box
        self.turned: list[tuple[Phrase, int | None]] = []  # the words that run another way

    @property
    def least_size(self) -> float:
        return min(self._sizes.values(), default=inf)

    def phrases(self) -> list[Phrase]:
        """Join the words that have a space between them. Some writers, such as TeX, leave only a gap."""
        words, spaces = self._words()
        gaps = {index: (words[index].left - words[index - 1].right) / words[index].size for index in spaces}
        written = [gaps[index] for index, is_written in spaces.items() if is_written]
        writes_spaces = len(written) > 1 and len(written) * 6 > len(spaces)
        widest_space = max(1.7 * median(written), _SPACE) if len(written) > 5 else _WIDE_SPACE
        filled = self._filled_cells(words)

        def is_space(index: int, word: Phrase) -> bool:
            gap, before = gaps[index], words[index - 1].text
            if index + 1 in filled or (
                not before[-1].isalpha() and self._starts_a_cell(phrases[-1], words, index, spaces)
            ):
                return False
            if spaces[index]:  # in a font of one width, it is as wide as a letter
                return gap < widest_space or abs(gap - (word.right - word.left) / len(word.text) / word.size) < 0.01
            # A spreadsheet's cells can stand as close as words do, where a figure at the right meets text at the left.
            is_in_thousands = len(before) < 4 and len(word.text) > 2 and word.text[:3].isdigit()
            if writes_spaces and before[-1].isdigit() and not is_in_thousands:
                return False
            return gap < (_SPACED_CAPITALS if (before + word.text).isupper() else _SPACE)

        phrases: list[Phrase] = []
        for index, word in enumerate(words):
            if index in filled or (index in spaces and is_space(index, word)):
                last = phrases[-1]
                last.text += " " + word.text
                last.gaps += ((last.right, word.left),)
                last.right = word.right
            else:
                word.order = len(phrases)
                phrases.append(word)
        for one in (*phrases, *(one for one, _ in self.turned)) if _ODD_IN_PAGE.search(self._characters) else ():
            text = one.text.replace("\x02", "-").replace("\ufffe", "-")
            one.text = _ODD.sub(UNKNOWN, text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        return phrases

    def mark_styles(self, lines: Sequence[Line], labels: re.Pattern[str]) -> None:
        """Note the style of each word in the lines that have a label, since a value ends where that changes."""
        for phrase in (one for line in lines if labels.search(line.text) for one in line.phrases):
            found = list(islice(_WORD.finditer(self._characters, phrase.start), len(phrase.gaps) + 1))
            if " ".join(word[0] for word in found) == phrase.text:
                phrase.styles = tuple(self._style(word.start()) for word in found)

    def _style(self, index: int) -> tuple[bool, int]:
        *_, top, bottom = self._measure(index, index + 1)
        return _is_bold(self._text, index), round(self._size(index, bottom - top))

    def _filled_cells(self, words: Sequence[Phrase]) -> set[int]:
        """Find each figure that is drawn as one text with only its sign, as in a spreadsheet's "-£      12.50"."""
        signs = set(filter(_SIGN.fullmatch, {word.text for word in words if len(word.text) < 6}))
        return {
            index
            for index in (range(1, len(words)) if signs else ())
            if words[index - 1].text in signs
            and _FIGURE.fullmatch(words[index].text)
            and words[index].y == words[index - 1].y
            and [self._is_drawn_on(words, at) for at in (index - 1, index, index + 1)] == [False, True, False]
        }

    def _starts_a_cell(self, last: Phrase, words: Sequence[Phrase], index: int, spaces: Container[int]) -> bool:
        """Tell the next cell from more of a figure's own, which a spreadsheet may pad with a space."""
        text = words[index].text
        is_sign = _LEADING_SIGN.fullmatch(text) and index + 1 not in spaces and _FIGURE.fullmatch(words[index - 1].text)
        is_long = len(text) > 3 or text[0].isdigit() or index + 1 in spaces  # so no unit, and no CR
        is_words = is_long and _AMOUNT.fullmatch(last.text) and not _SIGN.fullmatch(text)
        return bool(is_sign or is_words) and not self._is_drawn_on(words, index)

    def _is_drawn_on(self, words: Sequence[Phrase], index: int) -> bool:
        """Tell whether a word is drawn by the same instruction as the word before it."""
        if not 0 < index < len(words):
            return False
        one, other = (pdfium.FPDFText_GetTextObject(self._text, word.start) for word in words[index - 1 : index + 1])
        return bytes(one) == bytes(other)  # the pointers' addresses

    def _words(self) -> tuple[list[Phrase], dict[int, bool]]:
        """Give the words, and, for each that closely follows the last, whether a space is written between them."""
        text, characters, measure, sizes = self._text, self._characters, self._measure, self._sizes
        words: list[Phrase] = []
        spaces: dict[int, bool] = {}
        last, last_end = Phrase("", 0, 0, 0, 0, 0), 0
        for found in _WORD.finditer(characters):
            start, end = found.span()
            left, base, right, top, bottom = measure(start, end)
            height, length = bottom - top, end - start
            size = sizes.get(int(10.0 * height)) or self._size(start, height)
            is_plain = top + 0.5 * height < base < bottom + 0.2 and 0.0 < right - left < length * size
            is_plain = is_plain and (length > 2 or turn_of(text, start) == self._turn)
            for word in (
                (Phrase(found[0], left, right, base, size, 0, (), start),) if is_plain else self._by_letter(start, end)
            ):
                gap, size = word.left - last.right, last.size
                if -0.2 * size < gap < _WIDE_SPACE * size and abs(word.y - last.y) < 0.1 * size:
                    is_spaced = start > last_end and characters[last_end] not in "\r\n"
                    is_written = is_spaced and not _is_generated(text, last_end)
                    if gap < _NO_SPACE * size and not is_written:  # PDFium may take a page's letters for lines
                        last.text, last.right = last.text + word.text, word.right
                        continue
                    spaces[len(words)] = is_written
                words.append(last := word)
            last_end = end
        return words, spaces

    def _measure(self, start: int, end: int) -> tuple[float, float, float, float, float]:
        """Give the left and the baseline of the first character, and the right, top and bottom of the last."""
        _get_origin(self._text, start, self._to_x, self._to_y)
        _get_box(self._text, end - 1, self._to_rect)
        left, top, right, bottom = _FLOATS.unpack(self._rect)
        if not self._turn:
            return self._x.value, -self._y.value, right, -top, -bottom
        origin = upright_box((self._x.value, self._y.value) * 2, self._turn)
        box = upright_box((left, bottom, right, top), self._turn)
        return origin.left, origin.top, box.right, box.top, box.bottom

    def _size(self, index: int, height: float) -> float:
        """Give the height of a line. Fonts misstate their own, and those drawn as pictures misstate their size."""
        pdfium.FPDFText_GetMatrix(self._text, index, matrix := pdfium.FS_MATRIX())
        size = _LINE_HEIGHT * abs(pdfium.FPDFText_GetFontSize(self._text, index)) * hypot(matrix.c, matrix.d)
        return self._sizes.setdefault(int(10 * height), size if 3 < size < 4 * height else max(height, 1))

    def _by_letter(self, start: int, end: int) -> list[Phrase]:
        words: list[tuple[Phrase, int | None]] = []
        for index in range(start, end):
            left, base, right, top, bottom = self._measure(index, index + 1)
            letter = Phrase(self._characters[index], left, right, base, self._size(index, bottom - top), 0, (), index)
            turn = turn_of(self._text, index)
            if words and words[-1][1] == turn and (turn != self._turn or _touches(words[-1][0], letter)):
                word = words[-1][0]
                is_raised = turn == self._turn and word.y - base > 0.15 * word.size  # a footnote's mark is no digit
                word.text += "^" * (is_raised and (word.text[-1] + letter.text).isdigit()) + letter.text
                word.right = max(word.right, right)
            else:
                words.append((letter, turn))
        self.turned += (one for one in words if one[1] != self._turn)
        return [word for word, turn in words if turn == self._turn]


def _touches(word: Phrase, letter: Phrase) -> bool:
    size = max(word.size, letter.size)
    return -0.7 * size < letter.left - word.right < 0.3 * size and abs(letter.y - word.y) < 0.6 * size


def lines_of(phrases: list[Phrase]) -> list[Line]:
    lines: list[Line] = []
    line = Line([], float("-inf"), 0, "")
    for phrase in sorted(phrases, key=attrgetter("y")):
        if phrase.y - line.y > _SAME_LINE * min(line.size, phrase.size):
            lines.append(line := Line([], phrase.y, phrase.size, ""))
        line.phrases.append(phrase)
    for line in lines:
        line.phrases.sort(key=attrgetter("left"))
        line.text = "\t".join([phrase.text for phrase in line.phrases])
    return lines


def _is_bold(text: Any, index: int) -> bool:
    name = ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetFontInfo(text, index, name, len(name), None)
    return bool(_BOLD.search(name.value))


def mark_bold(text: Any, lines: Sequence[Line]) -> None:
    """Mark the lines of one bold phrase, which may be headings, and what is bold in the line above each."""

    def mark(phrase: Phrase) -> bool:
        phrase.is_bold = _is_bold(text, phrase.start)
        return phrase.is_bold

    for above, line in pairwise(lines):
        if len(line.phrases) == 1 and mark(line.phrases[0]):
            for phrase in above.phrases:
                mark(phrase)
