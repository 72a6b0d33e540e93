"""Find the text that a page has but does not show.

Colours and places clear nearly all text at little cost. The rest is judged by drawing the page with and without it.
"""

import ctypes
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import compress, product
from math import ceil, floor, hypot
from typing import TYPE_CHECKING, Any

import pypdfium2
from pypdfium2 import raw as pdfium

from landing_core.formats.readers.pdf.drawings import Drawing, matrix_of, path_points
from landing_core.formats.readers.pdf.pages import Box, Page, unchecked

if TYPE_CHECKING:
    from PIL.Image import Image

SMALLEST = 1.0  # points: the size of a font that cannot be read
_PLAIN, _FAINTEST = 48, 12  # of 255: a contrast that is surely seen, and the least that can be
_SCALE, _MOST_PIXELS = 2, 3000  # to a point, and along a side
_BLACK, _WHITE = bytes((0, 0, 0, 255)), bytes((255, 255, 255, 255))
_UNPAINTED = (pdfium.FPDF_TEXTRENDERMODE_INVISIBLE, pdfium.FPDF_TEXTRENDERMODE_CLIP)
# These are called for every text, and given only PDFium's own handles and references.
_get_colour, _get_mode = unchecked(pdfium.FPDFPageObj_GetFillColor), unchecked(pdfium.FPDFTextObj_GetTextRenderMode)
_get_clip, _count_paths = unchecked(pdfium.FPDFPageObj_GetClipPath), unchecked(pdfium.FPDFClipPath_CountPaths)
_count_marks = unchecked(pdfium.FPDFPageObj_CountMarks)


class Unseen(Enum):
    INVISIBLE = auto()  # by its own colour, size or layer
    OBSCURED = auto()  # covered, clipped or off the page


class Visibility:
    """Judges a page's texts, which it knows by their indexes in the drawing."""

    def __init__(self, source: pypdfium2.PdfPage, page: Page, drawing: Drawing) -> None:
        self._source, self._page, self._drawing, self._texts = source, page, drawing, drawing.texts
        self._colours = _colours_of(self._texts)
        self._modes = list(map(_get_mode, self._texts))
        self._found: dict[int, Unseen] = {}

    def find_unseen(self, has_outliers: bool) -> bool:
        """Say whether any text is unseen. `has_outliers` says that some may be tiny, or off the page."""
        found, everything, box_of = self._found, range(len(self._texts)), self._drawing.box_of
        layered = set(filter(self._is_in_a_layer, compress(everything, map(_count_marks, self._texts))))
        suspects = layered | self._badly_painted() | self._clipped()
        if has_outliers:
            suspects.update(at for at in everything if not self._page.box.holds(box_of(at)))
            found |= dict.fromkeys(filter(self._is_tiny, everything), Unseen.INVISIBLE)
        # A form may be hidden as a whole, as its first text then shows.
        forms = {span[0]: span for span, _ in self._drawing.forms if span}
        self._judge(suspects | forms.keys())
        self._judge({at for first in found.keys() & forms for at in forms[first]} - suspects)
        found |= dict.fromkeys(layered & found.keys(), Unseen.INVISIBLE)
        # A writer may draw a cell letter by letter, and the letters that overflow it are still its value.
        for step in (1, -1):
            for at in sorted(found)[::step]:
                if found[at] is Unseen.OBSCURED and at - step not in found and self._adjoins(at, at - step):
                    del found[at]
        return bool(found)

    def unseen_text(self, kind: Unseen) -> pypdfium2.PdfTextPage:
        self._show_only({at for at in self._found if self._found[at] is kind})
        return self._source.get_textpage()

    def seen_text(self) -> pypdfium2.PdfTextPage:
        """Ask for this last. It moves the rest away, or PDFium would drop a seen text as an unseen one's double."""
        self._show_only(set(range(len(self._texts))) - self._found.keys())
        for at in self._found:
            pdfium.FPDFPageObj_Transform(self._texts[at], 1, 0, 0, 1, 1e5, 1e5)
        return self._source.get_textpage()

    def _show(self, indexes: Iterable[int], is_shown: bool) -> None:
        for at in indexes:
            pdfium.FPDFPageObj_SetIsActive(self._texts[at], is_shown)

    def _show_only(self, indexes: Collection[int]) -> None:
        self._show(range(len(self._texts)), False)
        self._show(indexes, True)

    def _badly_painted(self) -> set[int]:
        """Suspect a text that has no plain contrast with what is under it, or has something over it."""
        colours, box_of, everything = self._colours, self._drawing.box_of, range(len(self._texts))
        pale = {colour for colour in set(colours) if _contrast(colour, _WHITE) < _PLAIN}
        faint = set(compress(everything, map(pale.__contains__, colours))) if pale else set()
        suspects = set(compress(everything, self._modes))  # those that are not simply filled
        suspects -= {at for at in suspects if self._modes[at] == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE}
        if fills := self._drawing.fills:
            middles = sorted(((box.top + box.bottom) / 2, at) for at, box in enumerate(map(box_of, everything)))
            for fill, ground in zip(fills, _colours_of([fill.shape for fill in fills]), strict=True):
                level = middles[bisect_left(middles, (fill.box.top,)) : bisect_right(middles, (fill.box.bottom,))]
                for _, at in level:
                    box = box_of(at)
                    if not fill.box.left < (box.left + box.right) / 2 < fill.box.right:
                        continue
                    if at < fill.texts_before:
                        suspects.add(at)
                    elif fill.is_plain and _contrast(colours[at], ground) < _PLAIN:
                        faint.add(at)
                    elif fill.is_plain and ground[3] == 255 and fill.box.holds(box):
                        faint.discard(at)
        return suspects | faint

    def _clipped(self) -> set[int]:
        """Suspect a text that reaches past a clipping path. PDFium has dropped most of those that clip nothing."""
        clips = list(map(_get_clip, self._texts))
        counts, suspects = list(map(_count_paths, clips)), set()
        for at in (at for at, count in enumerate(counts) if count > 0) if max(counts, default=0) > 0 else ():
            for nth in range(counts[at]):
                length = pdfium.FPDFClipPath_CountPathSegments(clips[at], nth)
                points = path_points(pdfium.FPDFClipPath_GetPathSegment(clips[at], nth, one) for one in range(length))
                xs, ys = zip(*points or [(0, 0)], strict=True)
                if not self._drawing.placed(at, (min(xs), min(ys), max(xs), max(ys))).holds(self._drawing.box_of(at)):
                    suspects.add(at)
        return suspects

    def _is_in_a_layer(self, at: int) -> bool:
        name, length, text = (ctypes.c_ushort * 3)(), ctypes.c_ulong(), self._texts[at]
        for nth in range(_count_marks(text)):
            pdfium.FPDFPageObjMark_GetName(pdfium.FPDFPageObj_GetMark(text, nth), name, 6, length)
            if bytes(name) == "OC\0".encode("utf-16-le"):
                return True
        return False

    def _is_tiny(self, at: int) -> bool:
        """Go by its box too, since a font that is drawn as pictures misstates its size."""
        box, matrix = self._drawing.box_of(at), matrix_of(self._texts[at])
        pdfium.FPDFTextObj_GetFontSize(self._texts[at], size := ctypes.c_float())
        em = self._drawing.placed(at, (0, 0, 0, abs(size.value) * hypot(matrix.c, matrix.d)))
        return 0 < box.bottom - box.top <= SMALLEST and hypot(em.right - em.left, em.bottom - em.top) <= SMALLEST

    def _adjoins(self, at: int, other: int) -> bool:
        if not 0 <= other < len(self._texts) or self._colours[at] != self._colours[other]:
            return False
        first, second = (self._texts[one] for one in sorted((at, other)))
        one, next_one = map(self._drawing.box_of, sorted((at, other)))
        reach = max(one.bottom - one.top, next_one.bottom - next_one.top, 4)
        is_level = abs(matrix_of(first).f - matrix_of(second).f) < 0.5
        return is_level and -0.3 * reach < next_one.left - one.right < 0.7 * reach

    def _judge(self, suspects: set[int]) -> None:
        boxes = {at: self._drawing.box_of(at) for at in sorted(suspects - self._found.keys())}
        for batch in _apart({at: self._page.box.shared(box) for at, box in boxes.items() if box.area}):  # not spaces
            unseen = dict(self._judge_together(batch))
            self._show(unseen, False)  # so that, of a text that is printed twice, one stays
            self._found |= unseen

    def _judge_together(self, boxes: dict[int, Box]) -> Iterator[tuple[int, Unseen]]:
        """Compare the pixels that each text changes with those that it would in some other colour."""
        yield from ((at, Unseen.OBSCURED) for at, box in boxes.items() if not box.area)
        if not (boxes := {at: box for at, box in boxes.items() if box.area}):
            return
        view = _View(self._source, self._page.box, boxes.values())
        shown = view.draw()
        self._show(boxes, False)
        bare = view.draw()
        self._show(boxes, True)
        self._paint(dict.fromkeys(boxes, _BLACK))
        black = view.draw()
        self._paint(dict.fromkeys(boxes, _WHITE))
        white = view.draw()
        self._paint({at: self._colours[at] for at in boxes})
        unpainted = []
        for at, box in boxes.items():
            seen, exposed = view.changed(shown, bare, box), view.changed(black, white, box)
            if seen > max(exposed / 3, 0.01):
                continue
            if self._modes[at] in _UNPAINTED or not self._colours[at][3]:
                unpainted.append(at)
            else:
                yield at, Unseen.INVISIBLE if exposed > 0.01 else Unseen.OBSCURED
        if unpainted:  # the page may show such a text in another way, as outlines or in a picture
            self._show_only(())
            ground = view.draw()
            self._show_only(set(range(len(self._texts))) - self._found.keys())
            yield from ((at, Unseen.INVISIBLE) for at in unpainted if not view.has_strokes(ground, boxes[at]))

    def _paint(self, colours: dict[int, bytes]) -> None:
        for at, colour in colours.items():
            pdfium.FPDFPageObj_SetFillColor(self._texts[at], *colour)


class _View:
    """The part of a page that has some boxes."""

    def __init__(self, source: pypdfium2.PdfPage, page: Box, boxes: Collection[Box]) -> None:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        around = Box(min(lefts), min(tops), max(rights), max(bottoms))
        self._source, self._page = source, page
        self._scale = min(_SCALE, _MOST_PIXELS / max(around.right - around.left, around.bottom - around.top))
        self._left = self._top = 0
        self._left, self._top, right, bottom = self._pixels(around)
        self._size = right - self._left, bottom - self._top

    def _pixels(self, box: Box) -> tuple[int, int, int, int]:
        left, right = ((x - self._page.left) * self._scale - self._left for x in box[::2])
        top, bottom = ((y - self._page.top) * self._scale - self._top for y in box[1::2])
        return floor(left), floor(top), floor(right) + 1, floor(bottom) + 1

    def draw(self) -> "Image":
        bitmap = pypdfium2.PdfBitmap.new_native(*self._size, pdfium.FPDFBitmap_BGRx, rev_byteorder=True)
        bitmap.fill_rect(tuple(_WHITE), 0, 0, *self._size)
        whole = (round(side * self._scale) for side in self._source.get_size())
        pdfium.FPDF_RenderPageBitmap(bitmap, self._source, -self._left, -self._top, *whole, 0, 0)
        picture: Image = bitmap.to_pil()
        return picture

    def changed(self, one: "Image", other: "Image", box: Box) -> float:
        """Give the share of a box in which two pictures differ to the eye."""
        from PIL.ImageChops import difference

        pixels = self._pixels(box)
        counts = difference(one.crop(pixels), other.crop(pixels)).histogram()
        return max(sum(counts[start + _FAINTEST : start + 256]) for start in (0, 256, 512)) / sum(counts[:256])

    def has_strokes(self, picture: "Image", box: Box) -> bool:
        """Tell whether a box changes often from left to right, as letters do and rules do not."""
        from PIL.ImageChops import offset

        return self.changed(picture, offset(picture, 1, 0), box) > 0.15


def _colours_of(shapes: Sequence[Any]) -> list[bytes]:
    """Give the red, green, blue and opacity of each."""
    parts = (ctypes.c_uint * 4)()
    red, green, blue, opacity = (ctypes.byref(parts, 4 * nth) for nth in range(4))
    read = memoryview(parts).tobytes
    found = [read() if _get_colour(shape, red, green, blue, opacity) else b"" for shape in shapes]
    short = {one: bytes(memoryview(one).cast("I").tolist()) or _BLACK for one in set(found)}
    return list(map(short.__getitem__, found))


def _contrast(colour: bytes, ground: bytes) -> int:
    return max(abs(colour[0] - ground[0]), abs(colour[1] - ground[1]), abs(colour[2] - ground[2])) * colour[3] // 255


def _apart(boxes: dict[int, Box]) -> list[dict[int, Box]]:
    """Sort boxes into batches within which none touches another."""
    batches: list[tuple[set[tuple[int, int]], dict[int, Box]]] = []
    for at, box in boxes.items():
        across, down = (range(floor((start - 0.5) / 4), ceil((end + 0.5) / 4)) for start, end in (box[::2], box[1::2]))
        squares = set(product(across[:1000], down[:1000]))
        if not (batch := next((one for one in batches if one[0].isdisjoint(squares)), None)):
            batches.append(batch := (set(), {}))
        batch[0].update(squares)
        batch[1][at] = box
    return [own for _, own in batches]
