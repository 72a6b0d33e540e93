"""Follow a `records` path through a JSON or XML document."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import quoted
from landing_core.formats.columns import Matcher
from landing_core.formats.metadata import check_is_no_error, check_is_whole, metadata_among
from landing_core.formats.problems import malformed
from landing_core.formats.records import (
    NAMING,
    OWN_TEXT,
    Record,
    as_json,
    filled,
    fixed_part,
    items,
    opened,
    repeated_field,
)
from landing_core.settings.reading import ReadOptions

VALUE = "value"  # the field for what stands under a name and is no object

_MOST_QUOTED = 100


def children(node: Any, step: str) -> list[Any]:
    """Take one step of a path. One without a prefix matches in any namespace, and a star whatever can hold records."""
    fields = node.items() if isinstance(node, dict) else ()
    if step == "*":
        return [value for _, value in fields if isinstance(value, dict | list)]
    return [value for key, value in fields if step in (key, key.rpartition(":")[2])]


def follow(
    document: Any, path: Sequence[str], step_into: Callable[[Any, str], list[Any]] = children
) -> Iterator[Any] | None:
    """Give what lies at a path without braces, or None if it leads nowhere."""
    found = _values_at(document, path, step_into)
    return None if found is None else items(found)


def _values_at(document: Any, path: Sequence[str], step_into: Callable[[Any, str], list[Any]]) -> Iterable[Any] | None:
    def below(owners: Iterable[Any], step: str) -> Iterator[Any]:
        return (child for owner in filled(owners) for child in step_into(owner, step))

    values: Iterable[Any] = [document]
    # The path of an XML file may start at its root element, or just inside it.
    if path and isinstance(document, dict) and len(document) == 1 and not children(document, path[0]):
        values = document.values()
    for step in path:
        if (owner := next(nodes := items(values), None)) is None:
            return ()
        found = below(chain([owner], nodes), step)
        if not (first := list(islice(found, 1))):
            return () if isinstance(owner, dict) and owner.get(OWN_TEXT) == [] else None
        values = chain(first, found)
    return values


class Walk:
    """Gives the records at a path. What it passes on the way is listed in `left_out`, or stops the file."""

    def __init__(self, options: ReadOptions) -> None:
        self.left_out: list[tuple[str, str]] = []
        self._options, self._is_checked = options, options.footers == "detect"
        self._forms: dict[tuple[bool, str], Record] = {}  # the names of the first object and the first plain value

    def records(self, document: Any, path: Sequence[str]) -> Iterator[Any] | None:
        """None if the path leads nowhere."""
        fixed = fixed_part(path)
        if fixed == tuple(path):
            return follow(document, path, self._step_into)
        if (found := _values_at(document, fixed, self._step_into)) is None:
            return None
        rest, is_page = path[len(fixed) :], isinstance(document, list)
        if is_page and not fixed and document[:1] != [None]:
            found = filled(document)
        return (one for value in found if value is not None for one in self._named(value, rest, {}, is_page))

    def with_lists(self, node: Any, path: Sequence[str]) -> Any:
        """Make a list of the named items at an `explode` path."""
        if NAMING.fullmatch(path[0]):
            return None if node is None else list(self._named(node, path, {}, is_page=False))
        if isinstance(node, list):
            return [self.with_lists(item, path) for item in filled(node)]
        if isinstance(node, dict) and path[0] in node:
            return node | {path[0]: self.with_lists(node[path[0]], path[1:])}
        return node

    def _children(self, owner: Any, step: str) -> list[Any]:
        """Give what lies under a step. Where there is nothing, the owner may be an error."""
        found = children(owner, step)
        if self._is_checked and not any(found) and isinstance(owner, dict):
            check_is_no_error(owner)
        return found

    def _step_into(self, owner: Any, step: str) -> list[Any]:
        found = self._children(owner, step)
        if owner and not found and not (isinstance(owner, dict) and owner.get(OWN_TEXT) == []):
            self._leave_out("without_records", owner)
        return found

    def _leave_out(self, reason: str, value: Any) -> None:
        self.left_out.append((reason, as_json(value)[:200] if len(self.left_out) < _MOST_QUOTED else ""))

    def _named(self, value: Any, path: Sequence[str], names: Record, is_page: bool) -> Iterator[Record]:
        """Give the records at a path, with the names on the way to each."""
        if not path:
            yield from self._with_names(value, names)
        elif value is None:
            yield dict(names)
        elif not isinstance(value, dict | list):
            raise _not_named(names, f"a plain value, {as_json(value)[:40]},", path[0])
        elif naming := NAMING.fullmatch(path[0]):
            entries = value if isinstance(value, dict) else _entries_of(value, names, path[0])
            yield from self._each_of(entries, naming[1], path[1:], names, is_page)
        else:
            for owner in filled(items([value])):
                found = self._children(owner, path[0])
                for child in found or [None]:
                    yield from self._named(child, path[1:], names, is_page) if found else [dict(names)]

    def _each_of(
        self, entries: Record, name: str, path: Sequence[str], names: Record, is_page: bool
    ) -> Iterator[Record]:
        about, count = metadata_among(entries, may_be_all=not names), 0
        has_objects = dict in map(type, entries.values())
        for key, child in entries.items():
            if key in about:
                self._leave_out("metadata", {key: child})
            elif has_objects and (child is None or child is False or child == ""):  # each stands for no object
                yield names | {name: key}
            else:
                for record in self._named(child, path, names | {name: key}, is_page):
                    count += 1
                    yield record
        if about and self._is_checked:
            check_is_no_error(about)
            check_is_whole(None if is_page else about, max(count, len(entries) - len(about)))

    def _with_names(self, value: Any, names: Record) -> Iterator[Record]:
        """An object makes a record, and so does each in a list of them. Anything else is one record's value."""
        is_list = isinstance(value, list) and isinstance(next(filled(value), {}), dict)
        for node in filled(value) if is_list else [value]:
            fields = node if isinstance(node, dict) else {VALUE: node}
            if clash := next((name for name in names if fields.get(name, names[name]) != names[name]), None):
                raise repeated_field(clash)
            if node not in (None, {}) and (form := (VALUE in fields, next(reversed(names)))) not in self._forms:
                self._forms[form] = names
                self._check_is_one_form(form[1])
            yield names | fields

    def _check_is_one_form(self, step: str) -> None:
        """Refuse plain values among objects, unless the feed has a column for each."""
        plain, nested = self._forms.get((True, step)), self._forms.get((False, step))
        if plain and nested:
            read = Matcher(self._options).places([*plain, VALUE])
            has_both = [len(plain)] in read.values() and len(read) < len(self._options.headed_columns)
            if self._options.columns and not has_both:
                raise ask_sender(
                    Reason.BAD_VALUES,
                    f"{_place(nested)} is an object, but {_place(plain)} is a plain value.",
                    "them in one form",
                    code="sometimes_an_object",
                    engineer=f"Or declare a column for each form: {VALUE}, and the object's fields.",
                    field=step,
                )


def _entries_of(values: list[Any], names: Record, step: str) -> Record:
    """Take names from a list: its places if it starts with a null, as Firebase writes ids from 1; else its items'."""
    if values[:1] == [None] and isinstance(next(filled(values), {}), dict):
        return {str(place): item for place, item in enumerate(opened(values)) if item is not None}
    entries: Record = {}
    for item in filled(values):
        if not isinstance(item, dict) or not entries.keys().isdisjoint(item):
            raise _not_named(names, "a list", step)
        entries |= item
    return entries


def _not_named(names: Record, form: str, step: str) -> FileProblem:
    fact = f"{_place(names)} is {form} and not an object" if names else f"The file has {form} in place of an object"
    return malformed(f"{fact} with the names for {step}.")


def _place(names: Record) -> str:
    return quoted("/".join(names.values()))
