"""Gather what is drawn on a page: its texts, fills, rules and pictures."""

import ctypes
from collections.abc import Iterable, Sequence
from itertools import count, repeat
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw as pdfium

from landing_core.formats.limits import too_large
from landing_core.formats.readers.pdf.pages import Box, Page, Picture, RuledLine, unchecked, upright_box

MOST_SHAPES = 200_000  # on a page
_THIN = 3.0  # a shape this thin is a rule
# These are called for every shape, and given only PDFium's own handles, references and small ints.
_get_shape, _get_kind = unchecked(pdfium.FPDFPage_GetObject), unchecked(pdfium.FPDFPageObj_GetType)
_get_bounds, _TEXT = unchecked(pdfium.FPDFPageObj_GetBounds), pdfium.FPDF_PAGEOBJ_TEXT


class Fill(NamedTuple):
    """A shape that may lie under a text, or over it."""

    shape: Any
    box: Box
    texts_before: int  # how many are drawn before it
    is_plain: bool  # a rectangle of one colour


class Drawing:
    """A page's texts and fills, in the order in which they are drawn. Its rules and pictures go to the page."""

    def __init__(self, page: Page, source: pypdfium2.PdfPage) -> None:
        self.texts: list[Any] = []
        self.fills: list[Fill] = []
        self.forms: list[tuple[range, list[Any]]] = []  # the texts and matrices of each, the innermost first
        self._page, self._seen = page, count()
        self._boxes: dict[int, Box] = {}
        self._edges = (ctypes.c_float * 4)()
        self._to_edges = [ctypes.byref(self._edges, 4 * nth) for nth in range(4)]
        self._add(source.raw, pdfium.FPDFPage_CountObjects, _get_shape, [])
        page.rules.sort()
        self._outer = {at: outer for span, outer in reversed(self.forms) for at in span}

    def box_of(self, text: int) -> Box:
        if text not in self._boxes:
            self._boxes[text] = self.placed(text, self._bounds(self.texts[text]))
        return self._boxes[text]

    def placed(self, text: int, box: Sequence[float]) -> Box:
        """Convert a box that is measured as that text's is."""
        return self._placed(box, self._outer.get(text, ()))

    def _placed(self, box: Sequence[float], matrices: Sequence[Any]) -> Box:
        for matrix in matrices:
            box = matrix.on_rect(*box)
        return upright_box(box, self._page.turn)

    def _bounds(self, shape: Any) -> Sequence[float]:
        _get_bounds(shape, *self._to_edges)
        return self._edges[:]

    def _add(self, owner: Any, length: Any, get: Any, outer: list[Any]) -> None:
        """Gather the shapes of the page, or of a form on it. `outer` has the matrices of the forms around it."""
        page, texts = self._page, self.texts
        shapes = list(map(get, repeat(owner), range(length(owner))))
        for shape, kind in zip(shapes, map(_get_kind, shapes), strict=True):
            if kind == _TEXT:
                texts.append(shape)
                continue
            if next(self._seen) > MOST_SHAPES:
                raise too_large(f"Page {page.number} has more than {MOST_SHAPES:,} shapes")
            if kind == pdfium.FPDF_PAGEOBJ_FORM:
                forms, start = [matrix_of(shape), *outer], len(texts)
                self._add(shape, pdfium.FPDFFormObj_CountObjects, pdfium.FPDFFormObj_GetObject, forms)
                self.forms.append((range(start, len(texts)), forms))
                continue
            box = self._placed(self._bounds(shape), outer)
            if kind != pdfium.FPDF_PAGEOBJ_PATH:
                self.fills.append(Fill(shape, box, len(texts), is_plain=False))
                if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
                    page.pictures.append(Picture(box, (box, pdfium.FPDFImageObj_GetImageDataRaw(shape, None, 0))))
            elif not _add_rule(page, box):
                self._add_path(shape, box, [matrix_of(shape), *outer])

    def _add_path(self, shape: Any, box: Box, matrices: list[Any]) -> None:
        pdfium.FPDFPath_GetDrawMode(shape, filled := ctypes.c_int(), stroked := ctypes.c_int())
        page, outlines = self._page, _outlines(self._page, shape)
        if filled.value or (len(outlines) == 1 and len(outlines[0]) == 2):  # or a thick line
            is_rectangle = len(outlines) == 1 and [len(set(own)) for own in zip(*outlines[0], strict=True)] == [2, 2]
            self.fills.append(Fill(shape, box, len(self.texts), bool(filled.value) and is_rectangle))
        for parts in outlines:
            xs, ys = [x for x, _ in parts], [y for _, y in parts]
            if stroked.value or not _add_rule(page, self._placed((min(xs), min(ys), max(xs), max(ys)), matrices)):
                for (x, y), (x2, y2) in zip(parts, parts[1:] + parts[:1], strict=True):
                    side = self._placed((min(x, x2), min(y, y2), max(x, x2), max(y, y2)), matrices)
                    if stroked.value or side.right - side.left < _THIN:  # a word processor shades line by line
                        _add_rule(page, side)


def matrix_of(shape: Any) -> pypdfium2.PdfMatrix:
    pdfium.FPDFPageObj_GetMatrix(shape, matrix := pdfium.FS_MATRIX())
    return pypdfium2.PdfMatrix.from_raw(matrix)


def path_points(segments: Iterable[Any]) -> list[tuple[float, float]]:
    x, y = ctypes.c_float(), ctypes.c_float()
    return [(x.value, y.value) for segment in segments if pdfium.FPDFPathSegment_GetPoint(segment, x, y)]


def _outlines(page: Page, path: Any) -> list[list[tuple[float, float]]]:
    """Give the corners of each part of a path. One with many curves is a drawing or a letter, and has none."""
    parts: list[list[tuple[float, float]]] = []
    x, y, curves = ctypes.c_float(), ctypes.c_float(), 0
    for index in range(pdfium.FPDFPath_CountSegments(path)):
        kind = pdfium.FPDFPathSegment_GetType(segment := pdfium.FPDFPath_GetPathSegment(path, index))
        if (curves := curves + (kind == pdfium.FPDF_SEGMENT_BEZIERTO)) > 24:
            break
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not parts:
            parts.append([])
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        parts[-1].append((x.value, y.value))
    page.curves += curves
    return parts if curves <= 24 else []


def _add_rule(page: Page, box: Box) -> bool:
    """Record a shape if it is a rule, and say whether it is thin."""
    left, top, right, bottom = box
    if bottom - top < _THIN < right - left:
        page.rules.append(RuledLine((top + bottom) / 2, left, right))
    elif right - left < _THIN < bottom - top:
        page.upright_rules.append(RuledLine((left + right) / 2, top, bottom))
    return right - left < _THIN or bottom - top < _THIN
