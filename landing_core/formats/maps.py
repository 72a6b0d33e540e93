"""Tell a map, whose keys are data such as dates or ids, from a record, whose keys name its fields."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count, islice
from typing import Any

from landing_core.formats.columns import spellings
from landing_core.formats.limits import MOST_NESTING, too_deep
from landing_core.formats.metadata import ID, WORD, is_total, key_style, metadata_among
from landing_core.formats.records import SAMPLE, Record, Steps, filled, items, sample_of

_DATE = re.compile(
    r"[0-9]{4}-[0-9]{2}\b|(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9]|[0-9]{1,2}([/.-])[0-9]{1,2}\1[0-9]{2}"
)
_LONG_ID = re.compile(r"-\S{19}|(?:[^a-z0-9]{0,4}|[a-z])[0-9]{3}|(?:[^0-9]*+[0-9]++){3}")  # as no field's name is
_MANY_OBJECTS, _MANY_VALUES = 8, 100  # more than a record has fields that are all alike


def map_steps(node: Record, name: str = "", beside: int = 0) -> Steps:
    """Give the brace steps that lead to the records in a lone object; none if it is a record itself.

    It stands under `name`, in records that have `beside` plain fields. A few values beside more of those are theirs.
    """
    return _named_steps([node], _levels([node], name, beside), ())


def map_field(records: Sequence[Record], taken: Collection[str] = (), depth: int = 3) -> Steps:
    """Give the path to the first map within some records, with its brace steps."""
    fields = dict.fromkeys(chain.from_iterable(records))
    for field in fields if depth else ():
        nodes = [one[field] for one in records if isinstance(one.get(field), dict)]
        levels = _levels(nodes, beside=len(fields) - 1, owners=len(records))
        if steps := _named_steps(nodes, levels, [*taken, *fields]) or map_field(nodes, [*taken, *fields], depth - 1):
            return (field, *steps)
    return ()


def list_steps(values: list[Any]) -> Steps:
    """Give the brace steps for a list whose items are parts of one map, or whose places are ids."""
    records = sample_of(values)
    keys = set().union(*records)
    if values[:1] == [None]:
        return step_names([[""]], keys)
    is_split = are_ids(keys) and 2 * len(keys) > sum(map(len, records))
    return _named_steps(records, _levels(records), ()) if is_split else ()


def step_names(keys: Sequence[Collection[str]], taken: Collection[str] = ()) -> Steps:
    """Name a brace step for each set of keys, unlike any field."""
    used, steps = {spellings(name)[2] for name in taken}, []
    for some in keys:
        names = chain(["date"] * all(map(_DATE.match, some)), ["key"], (f"key_{number}" for number in count(2)))
        name = next(name for name in names if spellings(name)[2] not in used)
        used.add(spellings(name)[2])
        steps.append(f"{{{name}}}")
    return tuple(steps)


def _named_steps(nodes: Sequence[Any], levels: Sequence[Collection[str]], taken: Collection[str]) -> Steps:
    for _ in levels:
        nodes = _records_in([value for _, value in _entries(nodes)])
    return step_names(levels, [*taken, *chain.from_iterable(nodes)]) if levels else ()


def _entries(nodes: Sequence[Record]) -> list[tuple[str, Any]]:
    """Sample the entries, without the metadata, totals and nulls among them."""

    def own(node: Record) -> Iterator[tuple[str, Any]]:
        first = dict(islice(node.items(), SAMPLE))
        about = metadata_among(first)
        return ((key, value) for key, value in first.items() if key not in about and not is_total(key))

    return [(key, value) for node in nodes[:SAMPLE] for key, value in own(node) if value is not None]


def _records_in(values: Sequence[Any]) -> list[Record]:
    return [one for value in values for one in islice(filled(items([value])), 20) if isinstance(one, dict)]


def are_ids(keys: Collection[str]) -> bool:
    """Dates count too. A random id may happen to have no digit."""
    return sum(key_style(key) == ID for key in keys) > 0.9 * len(keys)


def _levels(
    nodes: Sequence[Record], name: str = "", beside: int = 0, owners: int = 1, depth: int = 0
) -> list[Collection[str]]:
    """Give the keys of objects that stand at one place if they are maps, and those of any maps straight below.

    `owners` counts the records that they are a field of. What several of those all have is a field too.
    """
    if depth > MOST_NESTING:
        raise too_deep()
    entries = _entries(nodes)
    keys, values = {key for key, _ in entries}, [value for _, value in entries]
    is_alone = len(nodes) == owners == 1
    do_vary = len(nodes) > 1 and 2 * len(keys) > len(entries) and len(keys) > max(map(len, nodes))
    are_dates, are_long = (all(map(pattern.match, keys)) for pattern in (_DATE, _LONG_ID))
    are_many = is_alone and len(keys) >= _MANY_VALUES
    if not _records_in(values):  # plain values are what a record has, so their keys must be plainly data
        if len(set(map(type, values))) != 1 or (is_alone and len(keys) <= beside):
            return []
        are_numbers = 2 * sum(map(str.isdigit, keys)) > len(keys)
        are_data = are_ids(keys) and len(keys) > 2 and (do_vary or (owners == 1 and (are_long or are_numbers)))
        return [keys] if are_dates or are_many or are_data else []
    if not all(isinstance(value, dict | list) for value in values):
        return []
    objects = [value for value in values if value != []]
    below = _levels(objects, depth=depth + 1) if all(isinstance(value, dict) for value in objects) else []
    are_long = are_long and (len(keys) > 1 or len(min(keys)) > 15 or (is_alone and not beside))
    is_map = are_dates or are_many or are_long or (are_ids(keys) and len(keys) > 2 and (is_alone or do_vary))
    if not is_map and (owners == 1 or do_vary):
        is_map = _are_names(keys, objects, len(below), name, beside if is_alone else 0)
    return [keys, *below] if is_map else []


def _are_names(keys: Collection[str], values: Sequence[Any], depth: int, name: str, beside: int) -> bool:
    """Say whether words are the names of things of one kind. `depth` counts the maps between them and the records."""
    groups = [_records_in([value]) for value in values]
    for _ in range(depth):
        if len(keys) < _MANY_OBJECTS and not all(_levels(group) for group in groups if any(group)):
            return False
        groups = [_records_in([value for _, value in _entries(group)]) for group in groups]
    shapes = [frozenset(chain.from_iterable(group)) for group, value in zip(groups, values, strict=True) if value]
    fields = Counter(chain.from_iterable(shapes))
    if sum(times for times in fields.values() if 2 * times > len(shapes)) < 0.7 * fields.total():
        return False
    # Tables are named in the plural, and so is what holds things of one kind.
    are_tables = 2 * sum(key.lower().endswith(("s", "summary")) for key in keys) > len(keys)
    are_unlike_fields = min(map(key_style, keys)) > min(map(key_style, fields), default=WORD)
    if not depth and isinstance(values[0], dict):
        return bool(fields) and len(keys) > beside and len(keys) >= (3 if are_unlike_fields else _MANY_OBJECTS)
    if are_unlike_fields and not are_tables:
        return len(keys) > 1 or (name.islower() and name.endswith("s"))
    if depth and not fields:  # series of plain values
        return len(keys) > 1
    return len(keys) >= (3 if len(set(shapes)) == 1 < len(shapes) and not are_tables else _MANY_OBJECTS)
