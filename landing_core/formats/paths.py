"""Follow a `records` path through a JSON or XML document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import Any

from landing_core.formats.records import OWN_TEXT, Record, Steps, filled, items, repeated_field

_NAMING = re.compile(r"\{(.+)\}")  # a step that takes every field, and keeps its name
_VALUE = "value"


def children(node: Any, step: str) -> list[Any]:
    """Take one step of a path. One without a prefix matches in any namespace, and a star whatever can hold records."""
    fields = node.items() if isinstance(node, dict) else ()
    if step == "*":
        return [value for _, value in fields if isinstance(value, dict | list)]
    return [value for key, value in fields if step in (key, key.rpartition(":")[2])]


def fixed_part(path: Sequence[str]) -> Steps:
    """Give the steps before any such as `{day}`."""
    return tuple(takewhile(lambda step: not _NAMING.fullmatch(step), path))


def follow(document: Any, path: Sequence[str]) -> Iterator[Any] | None:
    """Give what lies at a path, or None if it leads nowhere."""

    def below(owners: Iterable[Any], step: str) -> Iterator[Any]:
        return (child for owner in filled(owners) for child in children(owner, step))

    nodes, fixed = items([document]), fixed_part(path)
    # The path of an XML file may start at its root element, or just inside it.
    if fixed and isinstance(document, dict) and len(document) == 1 and not children(document, fixed[0]):
        nodes = items(document.values())
    for step in fixed:
        if (owner := next(nodes, None)) is None:
            break
        found = below(chain([owner], nodes), step)
        if not (first := list(islice(found, 1))):
            return iter(()) if isinstance(owner, dict) and owner.get(OWN_TEXT) == [] else None
        nodes = items(chain(first, found))
    rest = path[len(fixed) :]
    return (record for node in nodes for record in _named(node, rest, {})) if rest else nodes


def _named(value: Any, path: Sequence[str], names: Record) -> Iterator[Record]:
    """Give the records at a path, with the names on the way to each. A plain value makes one too, so none is lost."""
    for node in [None] if value is None else filled(items([value])):
        if path and isinstance(node, dict):
            if naming := _NAMING.fullmatch(path[0]):
                steps = [(child, names | {naming[1]: key}) for key, child in node.items()]
            else:
                steps = [(child, names) for child in children(node, path[0])] or [(None, names)]
            for child, its_names in steps:
                yield from _named(child, path[1:], its_names)
            continue
        fields = node if isinstance(node, dict) else {} if node is None and path else {_VALUE: node}
        if clash := next((name for name in names if fields.get(name, names[name]) != names[name]), None):
            raise repeated_field(clash)
        yield names | fields
