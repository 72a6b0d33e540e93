"""Read small text files together, which shares out the cost of each call to Polars.

The rest of their cost is Python, which threads cannot share. So most of a backlog is read in the child process, while
this one rules on the last batch and loads it. A child imports this module to get ready for any reading.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from landing_core.base.batching import in_groups, in_step
from landing_core.base.content import Content, size_of
from landing_core.base.isolation import Allowance, call_in_child
from landing_core.base.problems import FileProblem
from landing_core.formats import format_for, registry
from landing_core.formats.input import InputFile
from landing_core.formats.limits import READ_MEMORY, READ_SECONDS
from landing_core.settings.reading import ReadOptions
from landing_core.tables.read import read_table
from landing_core.tables.table import Hints, Table

log = logging.getLogger(__name__)

_BYTES_IN_STEP = 384 << 10  # the cells of more would no longer fit in the processor's cache

registry()  # it imports every format


class ReadRequest(NamedTuple):
    content: Content
    options: ReadOptions
    hints: Hints


class ReadAhead(NamedTuple):
    request: ReadRequest
    table: Table | None  # None if it is to be read alone, which shows any problem or fault that it has


def read_together(requests: Mapping[int, ReadRequest], scratch: Path, in_child: bool) -> dict[int, ReadAhead]:
    """Read files, which are given by their ids."""
    tables: Mapping[int, Table | None] = {}
    read = partial(_read_each, requests, scratch)
    try:
        if len(requests) > 1:
            tables = call_in_child(read, Allowance(READ_SECONDS, READ_MEMORY)) if in_child else read()
    except Exception as error:
        log.debug("A batch could not be read together: %r", error)
    return {file_id: ReadAhead(request, tables.get(file_id)) for file_id, request in requests.items()}


def _read_each(requests: Mapping[int, ReadRequest], scratch: Path) -> dict[int, Table | None]:
    groups = in_groups(requests.values(), lambda request: size_of(request.content), _BYTES_IN_STEP)
    tables = (table for group in groups for table in in_step([partial(_read, *one, scratch) for one in group]))
    return dict(zip(requests, tables, strict=True))


def _read(content: Content, options: ReadOptions, hints: Hints, scratch: Path) -> Table | None:
    with suppress(FileProblem):
        if not format_for(InputFile(content, options, scratch, hints)).needs_isolation:  # or it has limits of its own
            return read_table(content, options, hints, scratch)
    return None
