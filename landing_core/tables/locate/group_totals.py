"""Find the totals that stand above their rows with no label, as a pivot table's do. Only their figures can tell."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice, pairwise, starmap, takewhile

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import ask_sender
from landing_core.formats.grid import Row
from landing_core.formats.limits import TOP_ROWS
from landing_core.tables.locate import labels
from landing_core.tables.values.base import EMPTY_MARKERS

_LEVELS = 3  # of groups within groups
_FIRST_ROWS = 8  # among which the first such total must be
_FIRST_GROUPS = 20  # half of which must add up
_TRIED = 10_000  # rows, among which the totals must show themselves
_MOST = 0.75
_MOST_MISSES = 20  # after so many rows that add up nothing, no more are tried
# To one, against sums by chance: where the totals lack a cell that their rows have, and where nothing sets them apart.
_ODDS, _LONG_ODDS = 100, 1000
_PLACEHOLDERS = {"", *EMPTY_MARKERS}
_ID = re.compile(r"([A-Z]+\W?|[0-9]{3})[0-9]+")  # its series, then its number. A shorter number may count the lines.
_NOT_OF_A_NUMBER = re.compile(r"[^-\d.]")

Group = tuple[int, Sequence[int]]  # the index of a total, and the figures that it adds up


def _rough_number(cell: str) -> float:
    """Read a number by its digits, before its column has a type. Raises ValueError."""
    if re.search(r",\d\d?\D*$", cell):
        cell = cell.replace(".", "").replace(",", ".")
    sign = -1 if "(" in cell or "-" in cell else 1
    return sign * float(_NOT_OF_A_NUMBER.sub("", cell).strip("-"))


class GroupTotals:
    """Finds them in one sheet, batch by batch."""

    def __init__(self, top: Sequence[Row], words: Sequence[int], numbers: Sequence[int]) -> None:
        """`top` has the first rows under the header. They rule out most sheets at a glance."""
        self._words = words
        starts = [
            index
            for index, row in enumerate(top[:_FIRST_ROWS])
            if (len(words) == 1 and index < _LEVELS)
            or any(at >= len(row) or (row[at] or "").lower() in _PLACEHOLDERS for at in words)
        ]
        self.are_likely = bool(words) and any(_may_head(top, index, at) for index in starts for at in numbers)
        self._found: tuple[str, int] | None = None  # the column that is added up; and the one lacked, or the depth
        self._seen = 0  # rows
        self._open: list[int] = []  # the figures of a group that the last batch ended in

    def among(
        self, cells: Sequence[pl.Series], numbers: Mapping[str, pl.Series], cents: Mapping[str, float], is_last: bool
    ) -> list[int]:
        """Give the indexes of the totals among some rows. `cells` are their columns of words."""
        if not self._found and len(cells[0]) > _TRIED:
            first = {name: values.head(_TRIED) for name, values in numbers.items()}
            if not self.among([one.head(_TRIED) for one in cells], first, cents, is_last=False):
                return []
            self._open, self._seen = [], 0
        self._seen += len(cells[0])
        written = [one.to_list() for one in cells]
        texts = [[None if not text or text.lower() in _PLACEHOLDERS else text for text in one] for one in written]
        gaps = [[index for index, text in enumerate(one) if text is None] if None in one else [] for one in texts]
        words = list(zip(*texts, strict=True))
        for name in [self._found[0]] if self._found else numbers:
            figures, cent = _whole(numbers[name], cents[name])
            may_be_alike = len(self._words) == 1 and not (self._found and self._found[1] >= 0)
            if may_be_alike and (heads := self._like_their_rows(name, written[0], figures, is_last)):
                return heads
            if heads := self._lacking_a_cell(name, words, gaps, figures, cent, is_last):
                return heads
        self.are_likely = self._found is not None or self._seen < _TRIED
        return []

    def _lacking_a_cell(
        self,
        name: str,
        words: Sequence[Row],
        all_gaps: Sequence[Sequence[int]],
        figures: Sequence[int],
        cent: int,
        is_last: bool,
    ) -> list[int]:
        """Find totals such as `Acme,,30.35` over `Acme,I1,10.10` and `Acme,I2,20.25`."""
        for place, gaps in enumerate(all_gaps):
            is_wanted = self._found == (name, place) if self._found else _may_add_up(gaps, figures, cent)
            if not is_wanted or not (marks := [index for index in gaps if figures[index]]):
                continue
            runs = {mark: figures[mark + 1 : end] for mark, end in pairwise([*marks, len(figures)])}
            unfinished = [] if is_last else [runs.popitem()[0]]
            filled = [(mark, run) for mark, run in runs.items() if any(run)]
            groups = [(mark, own) for mark, run in filled if (own := _added_up(figures[mark], run, cent))]
            stand_below = figures[marks[0]] == sum(figures[: marks[0]])
            if self._found or (
                not stand_below and len(groups) >= _MOST * len(filled) and _are_totals(groups, words, figures, _ODDS)
            ):
                self._found = name, place
                outer = [mark for mark, run in runs.items() if not run and mark + 1 < len(figures)]
                return sorted([*outer, *(mark for mark, _ in groups), *unfinished])
        return []

    def _like_their_rows(self, name: str, words: Row, figures: Sequence[int], is_last: bool) -> list[int]:
        """Find totals such as `Acme,30.35` over `Pens,10.10` and `Ink,20.25`, if all the rows fall into such groups."""
        places = [index for index, figure in enumerate(figures) if figure and words[index]]  # "(blank)" names a group
        own, carried = [*self._open, *(figures[index] for index in places)], len(self._open)
        for depth in [-self._found[1]] if self._found else range(_LEVELS, 0, -1):
            groups: list[Group] = []
            start = 0
            while start < len(own) and (end := _end_of_group(own, start, depth, groups)):
                start = end
            is_whole = len(own) - start <= (len(groups) > 1) or not is_last  # a trailer may follow
            names = [[words[index]] for index in places]
            if self._found or (start and is_whole and _are_totals(groups, names, own, _LONG_ODDS)):
                self._found, self._open = (name, -depth), own[start:]
                heads = {at for at, _ in groups} | ({*range(start, start + depth)} if not is_last else set())
                return [places[at - carried] for at in sorted(heads) if carried <= at < len(own)]
        return []


def needed_by(where: str | None) -> list[str]:
    """List the columns without which a row cannot meet a `where`."""
    return re.findall(r'(?i)"?(\w+)"? is not null', where) if where and " or " not in where.lower() else []


class ExpectedTotals:
    """Finds them where the feed says that every other row has a certain cell. Then one sum is proof enough."""

    def __init__(self, column: str) -> None:
        self.column = column
        self._batches: list[pl.DataFrame] = []  # from the first that has such a row

    def among(
        self,
        rows: pl.Series,
        words: Mapping[str, pl.Series],
        numbers: Mapping[str, pl.Series],
        cents: Mapping[str, float],
        is_last: bool,
    ) -> list[int]:
        """Give the indexes of the totals among the rows of those numbers. The last batch checks the earlier ones."""
        cells = words[self.column]
        if not (self._batches or cells.null_count()):
            return []
        is_blank = pl.all_horizontal(pl.col(*numbers).is_null())
        may_be = cells.is_null() & (~is_blank | (is_blank & cells.is_not_null()).shift(-1, fill_value=False))
        is_named = pl.any_horizontal(one.is_not_null() for one in words.values())
        # Where totals name their groups, only one over everything may have no name.
        may_be &= is_named | ~(may_be & is_named).any() | ((pl.int_range(pl.len()) == 0) & (not self._batches))
        self._batches.append(batch := pl.DataFrame(numbers).with_columns(row=rows, may_be=may_be))
        marks = batch["may_be"].arg_true().to_list()
        if not is_last:
            return marks
        every = pl.concat(self._batches)
        are_marked, earlier = every["may_be"].to_list(), len(every) - len(batch)
        stated = [name for name in numbers if (every[name].filter(every["may_be"]) != 0).any()] or numbers
        misses = min((_not_sums(are_marked, *_whole(every[name], cents[name])) for name in stated), key=len)
        if gone := [index for index in misses if index < earlier]:
            row = every["row"][max(gone)]
            fact = f"Row {row} has no {self.column}, which is required, and is not the total of the rows beneath it."
            raise ask_sender(Reason.BAD_VALUES, fact, "a corrected file", code="wrong_total", row=row)
        return [index for index in marks if earlier + index not in misses]


def _whole(values: pl.Series, cent: float) -> tuple[list[int], int]:
    """Give a column's figures, and its cent, as whole numbers."""
    if values.dtype.is_float():
        return [round(one * 100) if one else 0 for one in values.to_list()], 1
    return [one or 0 for one in values.to_list()], int(cent)


def _not_sums(are_marked: Sequence[bool], figures: Sequence[int], cent: int) -> set[int]:
    """Find the marked rows that add up neither the plain rows straight beneath them, nor the groups there."""
    misses: set[int] = set()
    beneath: list[tuple[int, bool]] = []  # each figure that no total has taken yet, and whether it is one; nearest last
    for index, figure in reversed(list(enumerate(figures))):
        count = 0
        if are_marked[index] and beneath and len(misses) < _MOST_MISSES:
            parts = takewhile(lambda part: part[1] <= beneath[-1][1], reversed(beneath))
            sums = enumerate(accumulate(part for part, _ in parts), 1)
            count = next((nth for nth, total in sums if abs(figure - total) <= cent * _rounding(nth)), 0)
            del beneath[len(beneath) - count :]
        if are_marked[index] and not count:
            misses.add(index)
        beneath.append((figure, count > 0))
    return misses


def _rounding(rows: int) -> int:
    """Give the cents by which a total may differ from the sum of so many rows."""
    return min(rows // 2, 3 * math.isqrt(rows))


def _may_head(top: Sequence[Row], index: int, place: int) -> bool:
    """Tell whether a row's figure is about the sum of the next ones, or more than that of all that can be seen."""

    def figures() -> Iterator[float]:
        for row in islice(top, index, None):
            try:
                yield _rough_number(row[place] or "")
            except (ValueError, IndexError):
                yield 0

    below = figures()
    if not (stated := next(below)):
        return False
    total = 0.0
    for total in accumulate(below):
        if math.isclose(total, stated, rel_tol=1e-3):
            return True
        if abs(total) > 3 * abs(stated):
            return False
    return len(top) > TOP_ROWS // 2 and 0 < total / stated < 1


def _may_add_up(gaps: Sequence[int], figures: Sequence[int], cent: int) -> bool:
    """Rule out, by its first gaps, a column that is merely often empty."""
    runs = ((figures[at], figures[at + 1 : end]) for at, end in pairwise(at for at in gaps if figures[at]))
    first = list(islice(((stated, run) for stated, run in runs if any(run)), _FIRST_GROUPS))
    return len(first) < _FIRST_GROUPS or 2 * sum(bool(_added_up(*one, cent)) for one in first) >= _FIRST_GROUPS


def _added_up(stated: int, run: Sequence[int], cent: int) -> Sequence[int]:
    """Give the rows that a figure is the sum of: all, within their rounding, or else the first of them."""
    if abs(stated - sum(run)) <= cent * _rounding(len(run)):
        return run
    return next((run[:count] for count, total in enumerate(accumulate(run), 1) if total == stated), ())


def _end_of_group(figures: Sequence[int], start: int, depth: int, groups: list[Group]) -> int:
    """Find where the rows under a total end, and note it and the totals within it. 0 if it is no total."""
    parts, total, at = [], 0, start + 1
    while 0 < at < len(figures):
        parts.append(figures[at])
        total += figures[at]
        at = _end_of_group(figures, at, depth - 1, groups) if depth > 1 else at + 1
        if at and total == figures[start]:
            groups.append((start, parts))
            return at
    return 0


def _are_totals(groups: Sequence[Group], words: Sequence[Row], figures: Sequence[int], odds: int) -> bool:
    """Rule out sums by chance, and entries that balance, as a debit does its credits."""
    several = [(head, parts) for head, parts in groups if sum(map(bool, parts)) > 1 and figures[head] not in parts]
    if not several:
        return odds == _ODDS and _are_all_pairs(groups, words, figures)
    unit = math.gcd(*(figure for _, parts in several for figure in parts))
    chances = (
        sum(map(abs, parts)) / len(parts) / max(unit, 2 * abs(figures[head] - sum(parts))) for head, parts in several
    )
    if sum(math.log(chance) for chance in chances) + (odds == _ODDS) * len(several) < math.log(odds):
        return False
    heads = [head for head, _ in groups]
    ids = [(words[head][0] or "", words[head + 1][0] or "") for head in heads]
    if all(starmap(_are_of_a_series, ids)) and not all(own.endswith("0") for own, _ in ids):  # as parent accounts do
        return False
    differing = [
        {(place, own) for place, (own, its) in enumerate(zip(*words[head : head + 2], strict=True)) if own and its}
        - set(enumerate(words[head + 1]))
        for head in heads
    ]
    if len(heads) > 1:  # each may bear its group's name, but a word that they all have is their type
        return max(map(len, differing)) < 2 and not set.intersection(*differing)
    filled = list(filter(None, words[heads[0]]))
    entry = words[heads[0] : heads[0] + len(several[0][1]) + 1]
    if any(_is_one_entry([(row[place] or "")[:80] for row in entry]) for place, _ in differing[0]):
        return False
    if len(filled) == len(words[0]):
        return len(several[0][1]) > (_FIRST_ROWS if re.search("[0-9]", filled[0]) else 2)  # it may be an id
    return not differing[0] or len(filled) == 1


def _is_one_entry(names: Sequence[str]) -> bool:
    """Tell a lone journal entry or payslip from a lone group by its rows' names, since their figures are alike."""
    if all(name.isdecimal() and len(name) == len(names[0]) > 2 for name in names):  # a parent starts as its children do
        return not any(name.startswith(names[0][:-1].rstrip("0")) for name in names[1:])
    balancing = {bool(re.search(labels.IS_BALANCING, name)) for name in names}
    return len(balancing) > 1 and not re.search(labels.LISTS_ACCOUNTS, "\n".join(names))


def _are_all_pairs(groups: Sequence[Group], words: Sequence[Row], figures: Sequence[int]) -> bool:
    """Know a table whose every group has one row: each figure comes twice, under no other name."""
    stated = {figures[head] for head, _ in groups}
    cells = (pair for head, _ in groups for pair in zip(*words[head : head + 2], strict=True))
    return (
        2 * len(stated) == len(figures) > 2
        and max(map(abs, stated)) > _ODDS * math.gcd(*stated)
        and not any(own and its and own != its for own, its in cells)
    )


def _are_of_a_series(own: str, other: str) -> bool:
    """Tell whether two rows each have an id of their own, as a receipt and its allocations do: T1001, T1002."""
    first, second = _ID.fullmatch(own), _ID.fullmatch(other)
    return bool(first and second and own != other and first[1] == second[1])
