"""Find the records in a JSON or XML document, once it is parsed into dicts and lists."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import counted, listed, quoted
from landing_core.formats.columns import Matcher
from landing_core.formats.grid import Grid
from landing_core.formats.input import InputFile
from landing_core.formats.limits import MOST_NESTING, too_deep
from landing_core.formats.paths import children, fixed_part, follow
from landing_core.formats.records import (
    Record,
    Steps,
    Stretch,
    as_json,
    exploded,
    fields_of,
    filled,
    headers_for,
    items,
    opened,
    records_grid,
    steps_of,
)
from landing_core.settings.reading import ReadOptions

_SAMPLE = 200
_MOST_PATHS = 1000
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}\b")
_COUNT = re.compile(r"(?i)(?:@odata\.|record_?|row_?|total_?)?count|total_?(?:records|rows|results|size|elements)")
_SAYS_THERE_IS_MORE = re.compile(  # a field and its value
    r"(?i)(?:has_?(?:more|next(?:_?page)?)|(?:is_?)?truncated)=true|total_?pages=(?:[2-9]|[1-9][0-9]+)"
    r"|next=(?:https?:)?/.+|(?:@odata\.)?next_?(?:link|(?:page|records)_?(?:token|url))=.+"
)


def document_grid(format: str, document: Any, file: InputFile) -> Grid:
    options = file.options
    path = steps_of(options.records) if options.records else _find_path(document, options)
    records = follow(document, path)
    if records is None:
        raise FileProblem(
            Reason.MISSING_COLUMN,
            f'The file has nothing at "{options.records}", where its records should be.',
            code="no_such_records",
            params={"records": options.records},
            partner="Please tell us where the records are now, or send it in the usual layout.",
            clerk="Ask the sender what has changed.",
            engineer="If they have moved for good, correct the feed's records path.",
        )
    notes = [f"{name}: {value}"[:200] for name, value in _scalars(document)] if path else []

    def check_count(count: int) -> None:
        if fixed_part(path) and options.footers == "detect":
            _check_is_whole(document, fixed_part(path), count)

    others = () if options.columns or options.records or path != fixed_part(path) else _outermost_lists(document)
    paths = ["/".join(one) for one in dict.fromkeys([path, *others])]
    steps = () if options.columns else range(1, len(path))
    above = (next(follow(document, path[:end]) or iter(()), None) for end in steps)
    parents = [[name for name, _ in _scalars(one, depth=1)] for one in above]
    grid = records_grid(format, _by_row(records), file, check_count)
    return replace(grid, notes=notes, record_paths=paths, parents=parents)


def _check_is_whole(document: Any, path: Steps, count: int) -> None:
    """Refuse one page of a longer answer, which says so beside its records."""
    [wrapper, *others] = list(islice(follow(document, path[:-1]) or (), 2)) or [None]
    for name, value in () if others else _about_the_list(wrapper):
        is_short = _COUNT.fullmatch(name) and re.fullmatch("[0-9]{1,18}", str(value)) and int(value) > count
        if is_short or _SAYS_THERE_IS_MORE.fullmatch(f"{name}={value}"):
            raise ask_sender(
                Reason.TRUNCATED,
                f"The file is incomplete: it has {counted(count, 'record')}, but its {quoted(name)} is "
                f"{as_json(value)[:80]}.",
                "all of them in one file",
                code="one_page",
                engineer='If that field means something else, set footers = "none".',
                field=name,
            )


def _about_the_list(wrapper: Any) -> Iterator[tuple[str, str | bool]]:
    yield from _scalars(wrapper, depth=1)
    for key in ("meta", "paging", "pagination", "links"):
        for part in children(wrapper, key):
            yield from _scalars(part)


def _by_row(records: Iterator[Any]) -> Iterator[Any]:
    """Turn a table that is written by column into rows: {"depot": ["Leeds", "Ayr"], "pallets": [12, 3]}."""
    first = list(islice(records, 2))
    if len(first) == 1 and isinstance(first[0], dict) and all(isinstance(one, list) for one in first[0].values()):
        lengths = {sum(1 for _ in opened(column)) for column in first[0].values()}
        if len(lengths) == 1 and any(lengths):
            return (dict(zip(first[0], row, strict=True)) for row in zip(*map(opened, first[0].values()), strict=True))
    return chain(first, records)


def _find_path(document: Any, options: ReadOptions) -> Steps:
    """Find the records that have most of the feed's columns; without columns, the largest list of them."""
    if not options.columns:
        lists = _outermost_lists(document)
        if (keyed := _keyed_path(document)) and all(one[: len(keyed) - 1] == keyed[:-1] for one in lists):
            return keyed
        return lists[0] if lists else _only_empty_list(document) or _lone_record(document)
    matcher = Matcher(options)
    matched, own, counts, lacking = {}, {}, {}, {}
    for path, sample, count in islice(_candidates([document], ()), _MOST_PATHS):
        names = [name for name, _ in fields_of(list(islice(exploded(sample, options.explode), 10 * _SAMPLE)), set())]
        lacking[path] = options.headed_columns.keys() - matcher.places(headers_for(names, options))
        matched[path] = len(options.headed_columns) - len(lacking[path])
        own[path], counts[path] = len(matcher.places(names)), count
    most = max(matched.values())
    if not most:
        longest = max(counts, key=lambda path: (counts[path], len(path)))
        return longest if counts[longest] > 1 else _only_empty_list(document) or longest
    tied = {path for path, count in matched.items() if count == most}
    for outer, inner in [(path[:length], path) for path in tied for length in range(len(path))]:
        if matched.get(outer) == most and own[outer] < own[inner]:  # a wrapper has the columns of what it wraps
            tied.discard(outer)
        elif matched.get(outer) == most and counts[outer] > 1:  # an order's refund has an id and an amount too
            tied.discard(inner)
    if most == len(options.headed_columns):
        # Empty fields are often left out, so a list beside the best one may lack a few and still be data.
        needed = {
            name for place, (name, column) in enumerate(options.headed_columns.items()) if column.required or not place
        }
        owners = {path[:-1] for path in tied if path}
        near = {path for path in matched if matched[path] >= 0.75 * most and not lacking[path] & needed}
        if len(rivals := tied | {path for path in near if path and path[:-1] in owners}) > 1:
            raise _which_of(sorted(rivals))
    return max(sorted(tied), key=counts.__getitem__)


def _outermost_lists(document: Any) -> list[Steps]:
    """Find the lists of records that lie in no other, the largest first. Groups within a record are its fields."""

    def weighed(node: Any, path: Steps) -> Iterator[tuple[Steps, int]]:
        _, sample, count = next(_candidates([node], path), (path, [], 0))
        if not sample:
            return
        fields = sample[0].items() if count == 1 else ()
        inner = [one for key, value in fields if isinstance(value, dict | list) for one in weighed(value, (*path, key))]
        # XML cannot show a list of one, except by its names: an Order in Orders.
        # Or else by having fields of its own, and little in its lists.
        own = sum(isinstance(value, str) for _, value in fields)
        is_record = (
            len(path) > 1 and len(inner) < 2 and (_is_plural_of(*path[-2:]) or any(2 <= own >= n for _, n in inner))
        )
        if isinstance(node, list) or is_record:
            yield path, max([count * sum(1 for _ in fields_of(sample, set())), *(weight for _, weight in inner)])
        else:
            yield from inner

    weights = dict(islice(weighed(document, ()), _MOST_PATHS))
    return sorted(weights, key=lambda path: -weights[path])


def _keyed_path(node: Any, depth: int = 3, beside: int = 0) -> Steps | None:
    """Find records that stand under their dates or ids. A few plain values `beside` more fields are one record's."""
    if not (isinstance(node, dict) and node):
        return None
    if all(map(_DATE.match, node)):
        return ("{date}",) if len(node) > beside or not isinstance(next(iter(node.values())), str) else None
    if len(node) > 2 and all(re.search("[0-9]", key) and isinstance(one, dict) for key, one in node.items()):
        return ("{key}",)
    below = ((key, _keyed_path(value, depth - 1, len(node) - 1)) for key, value in node.items() if depth)
    found = [(key, *path) for key, path in below if path]
    return found[0] if len(found) == 1 else None


def _is_plural_of(outer: str, inner: str) -> bool:
    stem = re.escape(inner.removesuffix("y"))
    return bool(re.fullmatch(rf"(?i){stem}y?(?:s|es|ies|[_-]?(?:list|set))|(?:array|list)_?of_?{stem}y?s?", outer))


def _lone_record(document: Any) -> Steps:
    """Pass through the wrappers around a document's only record."""
    path: Steps = ()
    while (
        isinstance(document, dict) and len(document) == 1 and isinstance(inner := next(iter(document.values())), dict)
    ):
        path, document = (*path, *document), inner
    return path


def _which_of(rivals: Sequence[Steps]) -> FileProblem:
    paths = ["/".join(path) or "$" for path in rivals[:10]]
    are_siblings = all(path and path[:-1] == rivals[0][:-1] for path in rivals)
    every = "/".join([*rivals[0][:-1], "*"]) if are_siblings else None
    return FileProblem(
        Reason.AMBIGUOUS,
        f"It is ambiguous which records to load: {listed(map(quoted, paths))} all have the feed's columns.",
        code="records",
        params={"paths": paths, "all": every},
        engineer=f"Set records = {quoted(paths[0])}, or whichever is right"
        + (f"; or {quoted(every)} for all of them." if every else "."),
    )


def _candidates(values: Sequence[Any], path: Steps) -> Iterator[tuple[Steps, list[Record], int]]:
    """Give each path that has records, with the first of them and roughly how many there are."""
    if len(path) > MOST_NESTING:
        raise too_deep()
    nodes = list(items(values))
    sample = [node for node in islice(filled(nodes), _SAMPLE) if isinstance(node, dict)]
    if sample or not path:
        yield path, sample, sum(node.count if isinstance(node, Stretch) else isinstance(node, dict) for node in nodes)
    below = defaultdict(list)
    for record in sample:
        for key, value in record.items():
            if isinstance(value, dict | list):
                below[key].append(value)
    for key, inner in below.items():
        yield from _candidates(inner, (*path, key))


def _only_empty_list(document: Any) -> Steps | None:
    """Find where the records of a nil return would have been. An answer that reports an error is no nil return."""
    found = []
    for path, records, _ in _candidates([document], ()):
        for key, value in chain.from_iterable(record.items() for record in records):
            if re.match("(?i)error|fault", key) and value:
                return None
            if value == [] and not re.match("(?i)error|warning|meta|link", key):
                found.append((*path, key))
    return found[0] if len(found) == 1 else None


def _scalars(node: Any, depth: int = 3) -> Iterator[tuple[str, str | bool]]:
    for key, value in node.items() if isinstance(node, dict) and depth else ():
        yield from [(key, value)] if isinstance(value, str | bool) else _scalars(value, depth - 1)
