"""The table in a PDF that has text.

A PDF has only words at places. `visibility` sets aside those that cannot be seen, `words` gathers the rest into lines,
`header` finds the declared names among those, `columns` puts each phrase under its header, `extent` decides where the
table starts and stops, and `rows` joins wrapped lines. `table` takes each page through these. `totals`, `page_numbers`,
`first_page` and `margins` check that nothing is missing.
"""

import re
from collections.abc import Iterator

from landing_core.formats.grid import Grid
from landing_core.formats.input import Format, InputFile, Precedence

_START = re.compile(rb"[\s\xef\xbb\xbf]{0,1000}%PDF-")  # some servers put blank lines before it


def is_pdf(start: bytes) -> bool:
    return bool(_START.match(start))


def _grids(file: InputFile) -> Iterator[Grid]:
    from landing_core.formats.readers.pdf.table import pdf_grid

    yield pdf_grid(file)


FORMAT = Format(Precedence.BINARY, lambda file: is_pdf(file.start), _grids)
