"""Find the records in a JSON or XML document, once it is parsed into dicts and lists."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.wording import listed, quoted
from landing_core.formats.columns import Matcher
from landing_core.formats.grid import Grid
from landing_core.formats.input import InputFile
from landing_core.formats.limits import MOST_NESTING, too_deep
from landing_core.formats.maps import are_ids, list_steps, map_field, map_steps, step_names
from landing_core.formats.metadata import (
    check_has_no_error_row,
    check_is_no_error,
    check_is_whole,
    is_bare_error,
    scalars,
)
from landing_core.formats.paths import Walk, follow
from landing_core.formats.records import (
    SAMPLE,
    Record,
    Steps,
    Stretch,
    exploded,
    fields_of,
    filled,
    fixed_part,
    headers_for,
    items,
    opened,
    records_grid,
    sample_of,
    steps_of,
)
from landing_core.settings.reading import ReadOptions

_MOST_PATHS = 1000
_ERROR = re.compile("(?i)error|fault")


def document_grid(format: str, document: Any, file: InputFile) -> Grid:
    options = file.options
    is_xml = format == "XML"
    tables = [] if options.columns or options.records else _tables(document, is_xml)
    path = steps_of(options.records) if options.records else _find_path(document, options, tables)
    walk = Walk(options)
    records = walk.records(document, path)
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
    notes = [f"{name}: {value}"[:200] for name, value in scalars(document)] if path else []
    fixed, records, found = fixed_part(path), _by_row(records), None
    if not (options.columns or is_xml) and options.explode is None:
        first = list(islice(records, SAMPLE))
        records = chain(first, records)
        found = "/".join(map_field(sample_of(first))) or None
        file = replace(file, options=options.model_copy(update={"explode": found}))

    def check_count(count: int) -> None:
        if fixed and options.footers == "detect":
            check_is_whole(_only(document, fixed[:-1]), count)
            _check_beside(document, fixed if is_xml else ())

    paths = ["/".join(one) for one in dict.fromkeys([path, *tables])]
    steps = () if options.columns else range(1, len(fixed) + (fixed != path))
    above = (next(follow(document, path[:end]) or iter(()), None) for end in steps)
    parents = [[name for name, _ in scalars(one, depth=1)] for one in above]
    grid = _grid(format, records, file, walk, check_count)
    return replace(grid, notes=notes, record_paths=paths, explode=found, parents=parents)


def lines_grid(lines: Callable[[], Iterator[Any]], file: InputFile, has_name: Callable[[str], bool]) -> Grid:
    """Read documents that follow one another as an array of them is read. `has_name` searches the file's text."""
    options, document = file.options, [Stretch(0, lines)]
    path = steps_of(options.records or "")
    if options.columns and path and path == fixed_part(path):
        # A partner may send a feed's records wrapped in one file, and a line each in the next.
        lacking = _lacking(_names(sample_of(document), options), options)
        if all(options.columns[name].optional for name in lacking):
            inner = follow(document, path) if path[0] == "*" or has_name(path[0]) else None
            path = path if inner and len(_lacking(_names(sample_of(inner), options), options)) <= len(lacking) else ()
    is_keyed = not options.columns and (list_steps(document) or map_field(sample_of(document)))
    if path or is_keyed:
        return document_grid("JSON Lines", document, file)
    return _grid("JSON Lines", lines(), file, Walk(options))


def _grid(
    format: str,
    records: Iterable[Any],
    file: InputFile,
    walk: Walk,
    check_count: Callable[[int], None] = lambda _: None,
) -> Grid:
    grid = records_grid(format, _with_lists(records, file.options, walk), file, check_count)
    check_has_no_error_row(grid, file.options)
    return replace(grid, left_out=walk.left_out)


def _check_beside(document: Any, path: Steps) -> None:
    """Refuse an error element among XML's records or pages. Having another name, it is not in their list."""
    for end in range(1, len(path)):
        fields = (_only(document, path[:end]) or {}).items()
        errors = {key: one for key, one in fields if _ERROR.fullmatch(key) and key != path[end]}
        check_is_no_error({key: one for key, one in errors.items() if is_bare_error(one)})


def _only(document: Any, path: Steps) -> Record | None:
    """Give the object at a path, if there is just one."""
    found = list(islice(filled(follow(document, path) or ()), 2))
    return found[0] if len(found) == 1 and isinstance(found[0], dict) else None


def _with_lists(records: Iterable[Any], options: ReadOptions, walk: Walk) -> Iterable[Any]:
    """Prepare records for an `explode` that has braces."""
    path = steps_of(options.explode or "")
    return records if fixed_part(path) in (path, ()) else (walk.with_lists(one, path) for one in filled(records))


def _names(sample: Sequence[Record], options: ReadOptions) -> list[str]:
    rows = exploded(_with_lists(sample, options, Walk(options)), options.explode)
    return [name for name, _ in fields_of(list(islice(rows, 10 * SAMPLE)), set())]


def _lacking(names: Sequence[str], options: ReadOptions) -> set[str]:
    return options.headed_columns.keys() - Matcher(options).places(headers_for(names, options))


def _by_row(records: Iterator[Any]) -> Iterator[Any]:
    """Turn a table that is written by column into rows: {"depot": ["Leeds", "Ayr"], "pallets": [12, 3]}."""
    first = list(islice(records, 2))
    if len(first) == 1 and isinstance(first[0], dict) and all(isinstance(one, list) for one in first[0].values()):
        lengths = {sum(1 for _ in opened(column)) for column in first[0].values()}
        if len(lengths) == 1 and any(lengths):
            return (dict(zip(first[0], row, strict=True)) for row in zip(*map(opened, first[0].values()), strict=True))
    return chain(first, records)


def _find_path(document: Any, options: ReadOptions, tables: Sequence[Steps]) -> Steps:
    """Find the records that have most of the feed's columns; without columns, the first of its `tables`."""
    if not options.columns:
        return tables[0] if tables else _only_empty_list(document) or _lone_record(document)
    matcher = Matcher(options)
    matched, own, counts, lacking = {}, {}, {}, {}
    for path, sample, count in islice(_candidates([document], ()), _MOST_PATHS):
        names = _names(sample, options)
        lacking[path] = _lacking(names, options)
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
    elif _differ_by_ids(tied):
        raise _which_of(sorted(tied), [name for name in options.columns if name in lacking[min(tied)]])
    return max(sorted(tied), key=counts.__getitem__)


def _tables(document: Any, is_xml: bool) -> list[Steps]:
    """Find the lists and maps of records that lie in no other, the largest first. A record's groups are its fields."""

    def weighed(node: Any, path: Steps, beside: int) -> Iterator[tuple[Steps, int]]:
        _, sample, count = next(_candidates([node], path), (path, [], 0))
        if not sample:
            return
        name = "".join(path[-1:])
        may_be_map = not is_xml or (isinstance(node, dict) and are_ids(node))  # an element's name is seldom data
        if may_be_map and (steps := map_steps(node, name, beside) if isinstance(node, dict) else list_steps(node)):
            yield (*path, *steps), _size(node)
            return
        fields = sample[0].items() if count == 1 else ()
        own = sum(isinstance(value, str) for _, value in fields)
        inner = [
            one
            for key, value in fields
            if isinstance(value, dict | list)
            for one in weighed(value, (*path, key), beside + own)
        ]
        # XML cannot show a list of one, except by its names: an Order in Orders.
        # Or else by having fields of its own, and little in its lists.
        is_record = (
            len(path) > 1 and len(inner) < 2 and (_is_plural_of(*path[-2:]) or any(2 <= own >= n for _, n in inner))
        )
        if isinstance(node, list) or is_record:
            yield path, max([count * sum(1 for _ in fields_of(sample, set())), *(weight for _, weight in inner)])
        else:
            yield from inner

    weights = dict(islice(weighed(document, (), 0), _MOST_PATHS))
    return sorted(weights, key=lambda path: -weights[path])


def _size(node: Any) -> int:
    """Count the plain values in it, roughly."""
    if isinstance(node, dict | list):
        return sum(map(_size, node.values() if isinstance(node, dict) else node))
    return node.count if isinstance(node, Stretch) else 1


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


def _differ_by_ids(paths: Collection[Steps]) -> bool:
    return any(len(set(names)) > 1 and are_ids(set(names)) for names in zip(*paths, strict=False))


def _with_braces(paths: Sequence[Steps], columns: Sequence[str] = ()) -> str | None:
    """Give one path for several, with braces where they differ. The `columns` that they lack may be their names."""
    if len(paths) < 2 or len(set(map(len, paths))) > 1:
        return None
    steps = [set(names) for names in zip(*paths, strict=True)]
    keys = [names for names in steps if len(names) > 1]
    braces = iter([f"{{{name}}}" for name in columns] if len(columns) == len(keys) else step_names(keys))
    return "/".join(next(braces) if len(names) > 1 else min(names) for names in steps)


def _which_of(rivals: Sequence[Steps], lacking: Sequence[str] = ()) -> FileProblem:
    paths = ["/".join(path) or "$" for path in rivals[:10]]
    are_siblings = all(path and path[:-1] == rivals[0][:-1] for path in rivals)
    every = "/".join([*rivals[0][:-1], "*"]) if are_siblings else None
    named, advice = _with_braces(rivals, lacking), f"Set records = {quoted(paths[0])}, or whichever is right"
    if named and _differ_by_ids(rivals):
        advice = f"Set records = {quoted(named)} to load each with its name"
    elif named:
        advice += f"; {quoted(named)} to load each with its name"
    return FileProblem(
        Reason.AMBIGUOUS,
        f"It is ambiguous which records to load: {listed(map(quoted, paths))} all have the feed's columns.",
        code="records",
        params={"paths": paths, "all": every},
        engineer=advice + (f"; or {quoted(every)} for all of them." if every else "."),
    )


def _candidates(values: Sequence[Any], path: Steps) -> Iterator[tuple[Steps, list[Record], int]]:
    """Give each path that has records, with the first of them and roughly how many there are."""
    if len(path) > MOST_NESTING:
        raise too_deep()
    nodes = list(items(values))
    sample = sample_of(nodes)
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
            if _ERROR.match(key) and value:
                return None
            if value == [] and not re.match("(?i)error|warning|meta|link", key):
                found.append((*path, key))
    return found[0] if len(found) == 1 else None
