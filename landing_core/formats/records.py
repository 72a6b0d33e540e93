"""Records, as JSON, XML and an engineer's reader give them: flatten them into the rows of a grid."""

import json
import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, groupby, islice, takewhile
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import quoted
from landing_core.formats.columns import Matcher
from landing_core.formats.grid import Grid, Row, RowBatch
from landing_core.formats.input import InputFile
from landing_core.formats.limits import MIB, MOST_NESTING, TOP_ROWS, check_extent, check_width, too_deep
from landing_core.formats.problems import malformed
from landing_core.settings.reading import ReadOptions

Record = dict[str, Any]
Steps = tuple[str, ...]
OWN_TEXT = ""  # the key for the text of an XML element that has attributes too
IS_NUMBER = "\0"  # ends the name of a column that says which cells of another were numbers
NAMING = re.compile(r"\{(.+)\}")  # a step that takes every field, and keeps its name
SAMPLE = 200  # records, by which a document's layout is judged

_RECORDS_A_BLOCK = 30_000
_CELLS_A_BATCH = 1_000_000
_KEPT_IN_MEMORY = 96 * MIB
_HUGE = 128 * MIB  # a file so large that none of its rows is worth keeping in memory
_STAND_FOR_NO_OBJECT = ["", "[]", "false"]
_ENCODER = json.JSONEncoder(ensure_ascii=False)


class Number(str):
    """A JSON number, kept as it was written so that no digit is lost."""

    __slots__ = ()


class Attributes(dict[str, Any]):
    """An XML element that has nothing but attributes: an empty value, not an object in place of one."""


@dataclass(frozen=True)
class Flat:
    """Some records, with a column for each field."""

    frame: pl.DataFrame
    objects: set[str]  # the fields that held an object

    @property
    def names(self) -> list[str]:
        return [name for name in self.frame.columns if not name.endswith(IS_NUMBER)]


@dataclass(frozen=True)
class Stretch:
    """Stands in a long list for many of its items, which stay on disk until they are needed."""

    count: int  # roughly
    items: Callable[[], Iterable[Any]]
    flat: Callable[[], Flat | None] | None = None  # a quicker way to flatten them, where they allow it


def opened(values: Iterable[Any]) -> Iterator[Any]:
    """Give a list's items, with those of its stretches."""
    for value in values:
        if type(value) is Stretch:
            yield from opened(value.items())
        else:
            yield value


def items(values: Iterable[Any]) -> Iterator[Any]:
    """Give each value that is no list, and the items of each that is. Nulls are dropped, and stretches stay shut."""
    return (item for value in values for item in (value if isinstance(value, list) else [value]) if item is not None)


def filled(values: Iterable[Any]) -> Iterator[Any]:
    return (item for item in opened(values) if item is not None)


def sample_of(values: Iterable[Any]) -> list[Record]:
    """Give the records among the first values."""
    return [node for node in islice(filled(values), SAMPLE) if isinstance(node, dict)]


def records_grid(
    format: str, records: Iterable[Any], file: InputFile, check_count: Callable[[int], None] = lambda _: None
) -> Grid:
    """Read every record, since any may bring a new field. `check_count` is told how many there were."""
    options, spool, count = file.options, _Spool(file), 0
    for block, flat in _with_shortcuts(_blocks(records), is_wanted=not options.explode):
        if flat:
            count += flat.frame.height
            spool.add(flat)
            continue
        for own in _in_lists(filled([block])) if isinstance(block, Stretch) else [block]:
            for record in own:
                count += 1
                if not isinstance(record, dict):
                    raise malformed(f"Item {count:,} of the list in the {format} is not a record with named fields.")
            for rows in _in_lists(exploded(own, options.explode)):
                spool.add(flatten(rows))
    check_count(count)
    names = _settled_names(spool, options)
    # A list without records names no fields, and so lacks none.
    top: list[Row] = [headers_for(names, options) if count else list(options.headed_columns)]
    for batch in spool.batches(names):
        top += batch.cells.head(TOP_ROWS + 1 - len(top)).rows()
        if len(top) > TOP_ROWS:
            break
    return Grid(format, top, lambda: spool.batches(names), has_names=True)


def _blocks(records: Iterable[Any]) -> Iterator[list[Any] | Stretch]:
    for is_stretch, group in groupby(records, lambda record: type(record) is Stretch):
        yield from (iter if is_stretch else _in_lists)(group)


def _in_lists(records: Iterator[Any]) -> Iterator[list[Any]]:
    return iter(lambda: list(islice(records, _RECORDS_A_BLOCK)), [])


def _with_shortcuts(
    blocks: Iterable[list[Any] | Stretch], is_wanted: bool
) -> Iterator[tuple[list[Any] | Stretch, Flat | None]]:
    """Try each stretch's quick way, a few at once: it runs outside the interpreter."""
    cores = min(os.cpu_count() or 1, 4)
    ahead: deque[tuple[Stretch, Future[Flat | None]]] = deque()
    with ThreadPoolExecutor(cores) as threads:
        for block in chain(blocks, [None]):
            is_tried = False
            if is_wanted and isinstance(block, Stretch) and block.flat:
                is_tried = True
                ahead.append((block, threads.submit(block.flat)))
            while len(ahead) > (cores if is_tried else 0):
                stretch, flat = ahead.popleft()
                yield stretch, flat.result()
            if block and not is_tried:
                yield block, None


class _Spool:
    """Holds flattened records, on disk once they are many."""

    def __init__(self, file: InputFile) -> None:
        self.names: dict[str, None] = {}
        self.objects: set[str] = set()
        self._frames: list[pl.DataFrame | Path] = []
        self._scratch, self._room = file.scratch, 0.0 if file.size > _HUGE else _KEPT_IN_MEMORY
        self._height = 0

    def add(self, flat: Flat) -> None:
        self.names |= dict.fromkeys(flat.names)
        self.objects |= flat.objects
        check_width(len(self.names))
        self._height += flat.frame.height
        self._room -= flat.frame.estimated_size()
        if self._room >= 0:
            self._frames.append(flat.frame)
        else:
            self._frames.append(path := self._scratch / f"{uuid4().hex}.arrow")
            flat.frame.write_ipc(path)

    def frames(self) -> Iterator[pl.DataFrame]:
        return (one if isinstance(one, pl.DataFrame) else pl.read_ipc(one.read_bytes()) for one in self._frames)

    def batches(self, names: Sequence[str]) -> Iterator[RowBatch]:
        if not (names and self._height):
            yield RowBatch(pl.DataFrame())
            return
        row = 1
        for frame in self.frames():
            for rows in frame.iter_slices(_CELLS_A_BATCH // len(names)):
                yield _batch(rows, names, row, row + rows.height > self._height)
                row += rows.height


def _batch(rows: pl.DataFrame, names: Sequence[str], first_row: int, is_last: bool) -> RowBatch:
    def column(name: str, dtype: pl.DataType) -> pl.Series:
        found = rows.get_column(name, default=None)
        return pl.Series(dtype=dtype).clear(rows.height) if found is None else found

    def stored_as_number(place: int) -> pl.Series:
        return column(names[place] + IS_NUMBER, pl.Boolean()).fill_null(False)

    cells = pl.DataFrame([column(name, pl.String()).alias(str(place)) for place, name in enumerate(names)])
    return RowBatch(cells, first_row, is_last, stored_as_number=stored_as_number)


def _settled_names(spool: _Spool, options: ReadOptions) -> list[str]:
    """Name the fields. One that is an object only at times stops the file, unless the feed reads both forms or none."""
    doubtful = [name for name in spool.names if name in spool.objects]
    plain: dict[str, str] = {}
    for frame in spool.frames() if doubtful else ():
        for cells in (frame[name] for name in doubtful if name in frame and name not in plain):
            if len(values := cells.filter(~cells.is_in(_STAND_FOR_NO_OBJECT))):
                plain[cells.name] = values[0]
    names = [name for name in spool.names if name in plain or name not in doubtful]
    places = Matcher(options).places(headers_for(names, options)) if plain else {}
    read = {names[place] for found in places.values() for place in found}
    for name, value in plain.items():
        if (name in read) != any(other.startswith(f"{name}.") for other in read):
            raise ask_sender(
                Reason.BAD_VALUES,
                f"The field {quoted(name)} is an object in some records, and a plain value such as {quoted(value)} "
                "in others.",
                "it in one form",
                code="sometimes_an_object",
                engineer="Or declare a column for each form, as in amount and amount_value.",
                field=name,
            )
    return names


def flatten(records: Sequence[Record]) -> Flat:
    objects: set[str] = set()
    fields = list(fields_of(records, objects))
    for name, count in Counter(name for name, _ in fields).most_common(1):
        if count > 1:
            raise repeated_field(name)
    return Flat(pl.DataFrame([column for field in fields for column in _columns(*field)]), objects)


def repeated_field(name: str) -> FileProblem:
    fact = f"A record has the field {quoted(name)} more than once."
    return ask_sender(Reason.UNREADABLE, fact, "it without the duplicate", code="repeated_field", field=name)


def steps_of(path: str) -> Steps:
    return tuple(step for step in re.split("/" if "/" in path else r"\.", re.sub(r"^\$|\[\*?]", "", path)) if step)


def fixed_part(path: Sequence[str]) -> Steps:
    """Give the steps before any such as `{day}`."""
    return tuple(takewhile(lambda step: not NAMING.fullmatch(step), path))


def exploded(records: Iterable[Record], path: str | None) -> Iterator[Record]:
    steps = fixed_part(steps_of(path or ""))
    return _one_for_each_item(records, steps) if steps else iter(records)


def _one_for_each_item(records: Iterable[Record], path: Sequence[str]) -> Iterator[Record]:
    """Repeat each record for each item at that path. One without items still makes one row."""
    step, *rest = path
    for record in records:
        key = next((key for key in record if step in (key, key.rpartition(":")[2])), None)
        if key is None:
            yield record
            continue
        own = filled(items([record[key]]))
        if rest:
            own = _one_for_each_item((item for item in own if isinstance(item, dict)), rest)
        yield from ({**record, key: item} for item in chain([next(own, None)], own))


def fields_of(
    records: Sequence[Record], objects: set[str], prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, list[Any]]]:
    """Give each field's name and values. A nested record's fields get dotted names, and its own goes in `objects`."""
    if depth > MOST_NESTING:
        raise too_deep()
    keys = dict.fromkeys(chain.from_iterable(records))
    check_extent(len(records), len(keys), sum(map(len, records)))
    for key in keys:
        name = f"{prefix}.{key}" if prefix and key else prefix or key or "text"
        values = [record.get(key) for record in records]
        if {dict, Attributes}.isdisjoint(map(type, values)):
            yield name, values
            continue
        if any(type(value) is dict and value and OWN_TEXT not in value for value in values):
            objects.add(name)
        nested = [value if isinstance(value, dict) else {} if value is None else {OWN_TEXT: value} for value in values]
        yield from fields_of(nested, objects, name, depth + 1)


def _columns(name: str, values: list[Any]) -> Iterator[pl.Series]:
    kinds = set(map(type, values))
    if Number in kinds:
        yield pl.Series(name + IS_NUMBER, [type(value) is Number for value in values], pl.Boolean)
    if kinds & {list, bool}:
        values = [as_json(value) if isinstance(value, list | bool) else value for value in values]
    yield pl.Series(name, values, pl.String)


def as_json(value: Any, depth: int = 0) -> str:
    if depth > MOST_NESTING:
        raise too_deep()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list):
        return f"[{','.join(as_json(item, depth + 1) for item in opened(value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{as_json(key)}:{as_json(item, depth + 1)}' for key, item in value.items())}}}"
    return value if isinstance(value, Number) else _ENCODER.encode(value)


def headers_for(names: Sequence[str], options: ReadOptions) -> list[str]:
    """Give each field its header. The field "address.postcode" feeds a column "postcode", if no other field does."""
    matcher = Matcher(options)
    headers, found = list(names), matcher.places(names)
    taken = set(chain.from_iterable(found.values()))
    leaves = ["" if place in taken else re.split("[.:]", name)[-1] for place, name in enumerate(names)]
    for column, places in matcher.places(leaves).items():
        if column not in found and len(places) == 1:
            headers[places[0]] = leaves[places[0]]
    return headers
