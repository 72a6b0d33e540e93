"""What a sample's cells and rows look like, before any column has a type."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from landing_core.base.currencies import CURRENCY
from landing_core.formats.grid import Row
from landing_core.tables.locate.periods import DATE_OR_TIME
from landing_core.tables.values.base import EMPTY_MARKERS, PADDING

Cells = Sequence[str]  # of one row, without their padding

_NUMBER = re.compile(
    rf"'?[-+−–(]? ?(?:{CURRENCY} ?)?[-+−(]? ?[.,]?\d[\d.,'’ \xa0\u202f]*(?:[eE][-+]?\d+)?-?\)?"
    rf" ?(?:{CURRENCY}|%|CR|DR|kg)?\)?"
)
_CODE = re.compile(r"\S*[\d@]\S*")
_NOTHING = re.compile("|".join([*map(re.escape, EMPTY_MARKERS), "[-–—]*"]), re.IGNORECASE)  # a rule is no value either
_ALIKE = str.maketrans("012345678", "9" * 9)  # a cell's kind does not turn on which digits it has
_MOST = 0.7


class CellKind(Enum):
    EMPTY = "empty"
    NUMBER = "number"
    DATE = "date"
    CODE = "code"
    WORDS = "words"

    @property
    def is_value(self) -> bool:
        return self in (CellKind.NUMBER, CellKind.DATE)


@lru_cache(maxsize=1 << 15)
def kind_of(cell: str) -> CellKind:
    return CellKind.WORDS if len(cell) > 80 else _kind_of_shape(cell.translate(_ALIKE))


@lru_cache(maxsize=1 << 15)
def _kind_of_shape(cell: str) -> CellKind:
    kinds = {CellKind.EMPTY: _NOTHING, CellKind.DATE: DATE_OR_TIME, CellKind.NUMBER: _NUMBER, CellKind.CODE: _CODE}
    return next((kind for kind, pattern in kinds.items() if pattern.fullmatch(cell)), CellKind.WORDS)


def cleaned(row: Row) -> list[str]:
    cells = [cell.strip(PADDING) if cell else "" for cell in row]
    return [cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell for cell in cells]


def filled(row: Cells) -> list[str]:
    return [cell for cell in row if cell]


def kinds_of(row: Cells) -> list[CellKind]:
    """Give each cell's kind. Numbers that count along the row, as 2024, 2025 do, are headings."""
    kinds = list(map(kind_of, row))
    counting = [(place, int(cell)) for place, cell in enumerate(row) if len(cell) <= 4 and cell.isdecimal()]
    for step in (1, -1) if len(counting) > 1 else ():
        starts = [(place - nth, number - step * nth) for nth, (place, number) in enumerate(counting)]
        lengths = Counter(starts)
        for (place, number), start in zip(counting, starts, strict=True):
            if lengths[start] >= (2 if 1900 < number < 2100 else 7):
                kinds[place] = CellKind.WORDS
    return kinds


class Body:
    """What a table's rows of data usually look like."""

    def __init__(self, rows: Sequence[Cells]) -> None:
        self.rows = rows
        counts: dict[int, Counter[CellKind]] = defaultdict(Counter)
        self._values: dict[int, Counter[str]] = defaultdict(Counter)
        for row in rows:
            for place, (cell, kind) in enumerate(zip(row, kinds_of(row), strict=True)):
                if kind is not CellKind.EMPTY:
                    counts[place][kind] += 1
                    self._values[place][cell] += 1
        self.places = set(counts)  # that are ever filled
        self.typed = {  # the columns that do not hold words
            place: kind
            for place, own in counts.items()
            for kind, count in own.most_common(1)
            if kind is not CellKind.WORDS and count >= _MOST * own.total()
        }
        self.usual_fill = sorted(len(filled(row)) for row in rows)[len(rows) // 4] if rows else 0

    @classmethod
    def among(cls, rows: Sequence[Cells]) -> "Body":
        """Find the largest group of rows whose values start in one place. Titles and notes are narrower, or fewer."""
        groups: dict[object, list[Cells]] = defaultdict(list)
        for row in rows:
            start = next(((place, kind) for place, kind in enumerate(kinds_of(row)) if kind.is_value), None)
            groups[start].append(row)
        weights = {start: sum(len(filled(row)) ** 2 for row in group) for start, group in groups.items()}
        wordy, weight = groups.pop(None, []), weights.pop(None, 0)
        best = max(reversed(weights), key=weights.__getitem__, default=None)
        if best is not None and (len(wordy) < 4 or weights[best] * 4 > weight or len(filled(groups[best][0])) > 4):
            return cls(groups[best])
        widest = max((len(filled(row)) for row in wordy), default=0)
        return cls([row for row in wordy if len(filled(row)) * 2 > widest][1:])

    def compare(self, row: Cells) -> tuple[int, int]:
        """Count the cells that are the kind of value that their column has, and those that are not."""
        agree = differ = 0
        for place, kind in enumerate(kinds_of(row)):
            if (usual := self.typed.get(place)) and kind is not CellKind.EMPTY:
                is_alike = kind is usual or (usual is CellKind.CODE and kind is CellKind.NUMBER)
                agree, differ = agree + is_alike, differ + (not is_alike)
        return agree, differ

    def is_familiar(self, row: Cells) -> bool:
        """Say whether a good part of a row's cells stand in other rows too."""
        copies = self.rows.count(row)
        known = sum(self._values[place][cell] > copies for place, cell in enumerate(row) if cell)
        return known * 3 >= max(len(filled(row)), 1)

    def fits(self, row: Cells) -> bool:
        """Say whether a row could be one of the table's."""
        agree, differ = self.compare(row)
        return len(filled(row)) * 2 > self.usual_fill and (agree >= max(differ, 1) or not self.typed)
