"""JSON and JSON Lines."""

import re
from collections.abc import Iterator

from landing_core.formats.grid import Grid
from landing_core.formats.input import Format, InputFile, Precedence

# A comment or a fence above it is no JSON, but it is the JSON parser that can say so.
_START = re.compile(rb'\s*(?:(?://|/\*|#|```).*+\s*+){0,5}(?:\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|null\s*,|$))')


def _grids(file: InputFile) -> Iterator[Grid]:
    from landing_core.formats.readers.json.parsing import json_grid

    yield json_grid(file)


FORMAT = Format(Precedence.TEXT, lambda file: bool(_START.match(file.text_start)), _grids)
