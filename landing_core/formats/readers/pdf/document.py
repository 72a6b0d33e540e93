"""Open a PDF with PDFium, within the limits, and read its pages."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count

import pypdfium2
from pypdfium2 import raw as pdfium

from landing_core.base.content import Content, reader, size_of
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.formats.limits import DOCUMENT_BYTES, check_size, too_large
from landing_core.formats.problems import cut_off, damaged
from landing_core.formats.readers.pdf.drawings import Drawing
from landing_core.formats.readers.pdf.pages import Box, Page, upright_box
from landing_core.formats.readers.pdf.visibility import SMALLEST, Unseen, Visibility
from landing_core.formats.readers.pdf.words import WordReader, lines_of, mark_bold, turn_of

MOST_PAGES = 5000
MOST_CHARACTERS = 200_000  # on a page

_PAGES_AT_A_TIME = 250  # PDFium keeps what it has parsed until the document is closed


@contextmanager
def opened(content: Content, password: str | None) -> Iterator[pypdfium2.PdfDocument]:
    check_size(size := size_of(content), DOCUMENT_BYTES, "a PDF")
    with reader(content) as stream:
        stream.seek(max(size - 65536, 0))
        ending = stream.read()
    if ending.rfind(b"%%EOF") <= ending.rfind(b" obj"):  # PDFium would show the pages that are left
        raise cut_off("The PDF")
    try:
        with closing(_document(content, password)) as document:
            if len(document) > MOST_PAGES:
                raise too_large(f"The PDF has {len(document):,} pages, and the limit is {MOST_PAGES:,}", "pages")
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code not in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise damaged("The PDF", str(error).rstrip(".")) from None
        raise FileProblem(
            Reason.LOCKED,
            f"The PDF is locked with a password{', and ours does not open it' if password else ''}.",
            code="password",
            partner="Please tell us the password by another route, or send it without one.",
            clerk="Get its password to whoever looks after the feed.",
            engineer=f"{'Correct' if password else 'Set'} the feed's `password`, and replay the file.",
        ) from None


def _document(content: Content, password: str | None) -> pypdfium2.PdfDocument:
    """Try it without the password first: one that only forbids editing is refused with a wrong password."""
    try:
        return pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError:
        if not password:
            raise
        return pypdfium2.PdfDocument(content, password)


def read_pages(content: Content, password: str | None, labels: re.Pattern[str] | None = None) -> Iterator[Page]:
    """`labels` matches the lines that have a title's values."""
    for start in count(0, _PAGES_AT_A_TIME):
        with opened(content, password) as document:
            for index in range(start, min(start + _PAGES_AT_A_TIME, len(document))):
                yield read_page(document, index + 1, labels)
            if start + _PAGES_AT_A_TIME >= len(document):
                return


def read_page(document: pypdfium2.PdfDocument, number: int, labels: re.Pattern[str] | None = None) -> Page:
    with closing(_with_annotations(document, number - 1)) as source:
        text = source.get_textpage()
        if (characters := text.count_chars()) > MOST_CHARACTERS:
            raise too_large(f"Page {number} has {characters:,} characters, and the limit is {MOST_CHARACTERS:,}")
        sample = range(0, characters, characters // 23 + 1)
        turns = Counter(turn_of(text.raw, at) for at in sample if not pdfium.FPDFText_IsGenerated(text.raw, at))
        turn = next((turn for turn, _ in turns.most_common() if turn is not None), source.get_rotation() // 90)
        if source.get_rotation() != 90 * turn:  # PDFium finds spaces and lines as the page is shown
            source.set_rotation(90 * turn)
            text = source.get_textpage()
        page = Page(number, upright_box(source.get_bbox(), turn), turn)
        drawing, least_size = Drawing(page, source), _read_lines(page, text, labels)
        if page.pictures:
            objects = filter(None, (pdfium.FPDFText_GetTextObject(text.raw, at) for at in sample))
            modes = list(map(pdfium.FPDFTextObj_GetTextRenderMode, objects))
            page.has_hidden_text = modes.count(pdfium.FPDF_TEXTRENDERMODE_INVISIBLE) * 2 > len(modes)
        if page.lines and not page.has_hidden_text:
            visibility = Visibility(source, page, drawing)
            if visibility.find_unseen(has_outliers=least_size < 2 * SMALLEST or _overflows(page)):
                _set_unseen_aside(page, visibility)
                _read_lines(page, visibility.seen_text(), labels)
    return page


def _read_lines(page: Page, text: pypdfium2.PdfTextPage, labels: re.Pattern[str] | None) -> float:
    """Give a page its text, and say how small the smallest is."""
    words = WordReader(text.raw, page.turn)
    page.lines = lines_of(words.phrases())
    mark_bold(text.raw, page.lines)
    if labels:
        words.mark_styles(page.lines, labels)
    page.sideways = [word for word, its_turn in words.turned if its_turn is not None]
    page.watermarks = [word.text for word, its_turn in words.turned if its_turn is None]
    return words.least_size


def _overflows(page: Page) -> bool:
    left, right = min(line.phrases[0].left for line in page.lines), max(line.phrases[-1].right for line in page.lines)
    return not page.box.holds(Box(left, page.lines[0].y, right, page.lines[-1].y))


def _set_unseen_aside(page: Page, visibility: Visibility) -> None:
    for kind, lines in ((Unseen.INVISIBLE, page.invisible), (Unseen.OBSCURED, page.obscured)):
        with closing(visibility.unseen_text(kind)) as text:
            lines += lines_of(WordReader(text.raw, page.turn).phrases())


def _with_annotations(document: pypdfium2.PdfDocument, index: int) -> pypdfium2.PdfPage:
    """Load a page with its form fields and stamps as part of its text."""
    page = document[index]
    if pdfium.FPDFPage_GetAnnotCount(page.raw) and (
        pdfium.FPDFPage_Flatten(page.raw, pdfium.FLAT_NORMALDISPLAY) == pdfium.FLATTEN_SUCCESS
    ):
        page.close()
        return document[index]
    return page
