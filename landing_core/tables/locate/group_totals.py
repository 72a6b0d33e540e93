"""Find the totals of groups that no single row gives away: only the figures of the whole table can tell."""

import math
import re
from collections.abc import Mapping, Sequence
from copy import copy

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import ask_sender
from landing_core.tables.locate import labels
from landing_core.tables.locate.marked_totals import (
    END_ROWS,
    LABEL,
    LEVELS,
    LONG_ODDS,
    Found,
    MarkedTotals,
    Rows,
    Style,
    added_up,
    are_entries,
    in_units,
    may_head,
    weight_of,
)
from landing_core.tables.values.base import EMPTY_MARKERS

_SHORT = 400  # rows, which are listed sooner than sliced
_TRIED = 10_000  # rows, among which the totals must show themselves
_MAY_BE_A_NAME = f"{labels.IS_ALL}|{labels.IS_RESULT}"
# What may set a total apart, in a column of words: it has nothing there or a count, or no id where the rows have one.
_SIGNS = (
    re.compile(f"(?i:^(?:{'|'.join(map(pl.escape_regex, EMPTY_MARKERS))})?$)|{labels.GROUP_COUNT}"),
    re.compile("^[^0-9]*$| "),
)


class GroupTotals:
    """Finds them in one sheet, batch by batch."""

    def __init__(self) -> None:
        self._marked, self._labelled = MarkedTotals(), MarkedTotals()
        self._styles: list[Style] = []
        self._may_be_alike = False
        self._alike: tuple[str, int] | None = None  # the column that is added up, and the depth
        self._seen = self._seen_with_all = 0  # rows
        self._open: list[int] = []  # the figures of a group that the last batch ended in

    def are_likely(self, rows: Rows) -> bool:
        """Rule out most sheets at a glance, by the rows at either end of a batch."""
        if self._marked.known or self._alike or self._seen >= _TRIED:
            return bool(self._marked.known or self._alike)
        if not self._seen and len(rows.cells) == 1:
            self._may_be_alike = any(may_head(one, at) for one in rows.ends[True] for at in range(LEVELS))
        self._seen += len(rows.cells[0])
        self._styles = []
        for column, cells in reversed([*enumerate(rows.cells)]):
            some = cells.to_list() if len(cells) < _SHORT else [*cells[:END_ROWS], *cells[-END_ROWS:]]
            texts = [text or "" for text in (*some[:END_ROWS], *some[: -END_ROWS - 1 : -1])]
            half = len(texts) // 2
            seen = [[False] * len(texts), [True] * len(texts)]
            for sign in _SIGNS:
                is_new = (marks := [*map(bool, map(sign.search, texts))]) not in seen
                seen.append(marks)
                if is_new and rows.may_add_up(marks[:half], are_above=True):
                    self._styles.append(Style([column], sign.pattern, are_above=True))
                if not rows.is_last or (is_new and rows.may_add_up(marks[half:], are_above=False)):
                    self._styles.append(Style([column], sign.pattern, are_above=False))
        return self._may_be_alike or bool(self._styles)

    def unlabelled(self, rows: Rows) -> Found:
        """Find totals among rows of which none is plainly labelled as one."""
        if len(rows.cells[0]) > _TRIED and not (self._marked.known or self._alike):
            trial, numbers = copy(self), {name: values.head(_TRIED) for name, values in rows.numbers.items()}
            trial._marked = MarkedTotals()
            if not trial.unlabelled(Rows([one.head(_TRIED) for one in rows.cells], numbers, rows.cents, False)).indexes:
                return Found()
        if self._may_be_alike and not self._marked.known and (heads := self._like_their_rows(rows)):
            return Found(heads=heads)
        return Found() if self._alike else self._marked.among(rows, self._styles)

    def labelled(self, rows: Rows, texts: Sequence[int], starts_with_one: bool) -> Found:
        """Find `Total` above its rows, and `All` or `Result` on either side, in those of the columns of words."""
        if self._labelled.known or self._seen_with_all >= _TRIED:
            return self._labelled.among(rows, [])
        has_all = any(rows.cells[column].str.contains(_MAY_BE_A_NAME).any() for column in texts)
        self._seen_with_all += has_all * len(rows.cells[0])
        sides = [True, False] if has_all else [True] if starts_with_one and texts else []
        return self._labelled.among(rows, [Style(texts, LABEL, side) for side in sides])

    def _like_their_rows(self, rows: Rows) -> list[int]:
        """Find totals such as `Acme,30.35` over `Pens,10.10` and `Ink,20.25`, if all the rows fall into such groups."""
        words = rows.cells[0].to_list()  # "(blank)" names a group
        for name in [self._alike[0]] if self._alike else rows.figures:
            figures = rows.figures[name][0]
            places = [index for index, figure in enumerate(figures) if figure and words[index]]
            own, carried = [*self._open, *(figures[index] for index in places)], len(self._open)
            for depth in [self._alike[1]] if self._alike else range(LEVELS, 0, -1):
                groups: dict[int, list[int]] = {}
                start = 0
                while start < len(own) and (end := _end_of_group(own, start, depth, groups)):
                    start = end
                is_whole = len(own) - start <= (len(groups) > 1) or not rows.is_last  # a trailer may follow
                sums = [(own[head], [own[at] for at in parts]) for head, parts in groups.items()]
                is_telling = start and is_whole and weight_of(sums) >= math.log(LONG_ODDS)
                if self._alike or (is_telling and not are_entries(groups, [[words[index]] for index in places])):
                    self._alike, self._open = (name, depth), own[start:]
                    heads = {*groups, *(range(start, start + depth) if not rows.is_last else ())}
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
        tries = (added_up(are_marked, *in_units(every[name], cents[name]), are_above=True) for name in stated)
        misses = min(({index for index, parts in one if not parts} for one in tries), key=len)
        if gone := [index for index in misses if index < earlier]:
            row = every["row"][max(gone)]
            fact = f"Row {row} has no {self.column}, which is required, and is not the total of the rows beneath it."
            raise ask_sender(Reason.BAD_VALUES, fact, "a corrected file", code="wrong_total", row=row)
        return [index for index in marks if earlier + index not in misses]


def _end_of_group(figures: Sequence[int], start: int, depth: int, groups: dict[int, list[int]]) -> int:
    """Find where the rows under a total end, and note it and the totals within it. 0 if it is no total."""
    parts, total, at = [], 0, start + 1
    while 0 < at < len(figures):
        parts.append(at)
        total += figures[at]
        at = _end_of_group(figures, at, depth - 1, groups) if depth > 1 else at + 1
        if at and total == figures[start]:
            groups[start] = parts
            return at
    return 0
