"""A PDF's page, as lines of phrases with the rules and pictures around them.

Places are in points, with the page turned so that its text runs from left to right. `y` grows downwards.
"""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

UNKNOWN = "\ufffd"  # a character whose font does not say what it is


def unchecked(function: Any) -> Any:
    """Bind a function of PDFium's again, without the checks of its arguments, which take longer than it does."""
    bound: Any = ctypes.PYFUNCTYPE(function.restype)(ctypes.cast(function, ctypes.c_void_p).value or 0)
    bound.argtypes = None
    return bound


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def turned(self, turn: int) -> "Box":
        """Turn it by quarters, anticlockwise."""
        left, top, right, bottom = self
        for _ in range(turn % 4):
            left, top, right, bottom = top, -right, bottom, -left
        return Box(left, top, right, bottom)

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def holds(self, other: "Box") -> bool:
        """Tell whether another lies within it, give or take a point."""
        left, top, right, bottom = other
        return self.left - 1 < left and right < self.right + 1 and self.top - 1 < top and bottom < self.bottom + 1

    def shared(self, other: "Box") -> "Box":
        """Give the part that another overlaps, which may have no area."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        return Box(left, top, max(min(self.right, other.right), left), max(min(self.bottom, other.bottom), top))


@dataclass(slots=True, eq=False)
class Phrase:
    """Words that follow each other with no more than a space between them."""

    text: str
    left: float
    right: float
    y: float  # its baseline
    size: float  # the height of a line of it
    order: int  # in which the page draws it
    gaps: tuple[tuple[float, float], ...] = ()  # where each space starts and ends
    start: int = 0  # the index of its first character on the page
    is_bold: bool = False  # sought only where it may show a heading
    styles: tuple[tuple[bool, int], ...] = ()  # whether each word is bold, and its size; sought only in a title

    def words(self) -> list["Phrase"]:
        lefts, rights = [self.left, *(end for _, end in self.gaps)], [*(start for start, _ in self.gaps), self.right]
        words = zip(self.text.split(" "), lefts, rights, strict=False)
        return [Phrase(text, left, right, self.y, self.size, self.order) for text, left, right in words]

    @classmethod
    def of(cls, words: Sequence["Phrase"]) -> "Phrase":
        first, gaps = words[0], tuple((one.right, other.left) for one, other in pairwise(words))
        return cls(" ".join(w.text for w in words), first.left, words[-1].right, first.y, first.size, first.order, gaps)


def box_around(phrases: Sequence[Phrase]) -> Box:
    top, bottom = min(one.y - 0.8 * one.size for one in phrases), max(one.y + 0.2 * one.size for one in phrases)
    return Box(min(one.left for one in phrases), top, max(one.right for one in phrases), bottom)


@dataclass(slots=True, eq=False)
class Line:
    phrases: list[Phrase]  # from the left
    y: float
    size: float
    text: str  # with tabs between its phrases

    def __str__(self) -> str:
        return self.text.replace("\t", " | ")


def are_interleaved(one: Line, other: Line) -> bool:
    """Tell whether two lines overlap in height, as those of cells that are centred on one row do."""
    return abs(one.y - other.y) < 0.75 * min(one.size, other.size) + 0.5


class RuledLine(NamedTuple):
    at: float  # its y, or the x of an upright one
    start: float
    end: float


class Picture(NamedTuple):
    box: Box
    identity: object  # equal for a picture that is drawn again, as a letterhead is


@dataclass
class Page:
    number: int
    box: Box
    turn: int = 0  # the quarters by which its text is turned, anticlockwise
    lines: list[Line] = field(default_factory=list)
    sideways: list[Phrase] = field(default_factory=list)  # at right angles to the rest, or upside down
    watermarks: list[str] = field(default_factory=list)  # slanting
    invisible: list[Line] = field(default_factory=list)  # by their own colour, size or layer
    obscured: list[Line] = field(default_factory=list)  # covered, clipped or off the page
    rules: list[RuledLine] = field(default_factory=list)  # from the top
    upright_rules: list[RuledLine] = field(default_factory=list)  # with the sides of shaded cells
    pictures: list[Picture] = field(default_factory=list)
    curves: int = 0
    has_hidden_text: bool = False  # as the recognised text that lies over a scan is


def upright_box(box: Sequence[float], turn: int) -> Box:
    """Convert the PDF's own left, bottom, right and top."""
    upright = Box(box[0], -box[3], box[2], -box[1])
    return upright.turned(-turn) if turn else upright
