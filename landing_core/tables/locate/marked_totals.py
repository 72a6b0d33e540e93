"""Weigh the evidence that the rows which share a sign, such as an empty cell, are the totals of the others."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate, islice, starmap, takewhile
from typing import NamedTuple

import polars as pl

from landing_core.formats.grid import Row
from landing_core.tables.locate import labels
from landing_core.tables.locate.totals import digits, rounding
from landing_core.tables.values.base import EMPTY_MARKERS

LEVELS = 3  # of groups within groups
END_ROWS = 8  # among which the first total must be, or the last
_WINDOW = 200  # rows at an end, which those totals are held against at a glance
_MOST = 0.75
_MOST_MISSES = 20  # after so many rows that add up nothing, only short groups are tried
_SHORT_GROUP = 100
_LONGEST_LABEL = 500
_LEAST = 0.01  # evidence, which every row being in a group is
# To one, against sums by chance: to doubt rows that a cell sets apart; to leave them out, or to doubt rows that nothing
# sets apart; and where most of the table is in no group.
_ODDS, LONG_ODDS, _LONGEST_ODDS = 100, 1000, 10_000
_PLACEHOLDERS = {"", *EMPTY_MARKERS}
_ID = re.compile(r"([A-Z]+\W?|[0-9]{3})[0-9]+")  # its series, then its number. A shorter number may count the lines.
_TOTAL = f"{labels.IS_TOTAL}|{labels.ENDS_IN_TOTAL}"
LABEL = f"{_TOTAL}|{labels.STARTS_WITH_TOTAL}|{labels.IS_RESULT}|{labels.IS_ALL}"

Groups = Mapping[int, Sequence[int]]  # for the index of each total, those of the rows or totals that it adds up


class Style(NamedTuple):
    """How a table may write its totals."""

    columns: Sequence[int]  # of the words
    sign: str  # a pattern that fits their cell in one of those
    are_above: bool


@dataclass
class Found:
    """Some rows' indexes."""

    totals: dict[int, list[str]] = field(default_factory=dict)  # each with the figures that are yet to be checked
    heads: list[int] = field(default_factory=list)  # these look like totals above their rows
    sums: list[int] = field(default_factory=list)  # and these like any other totals

    @property
    def indexes(self) -> list[int]:
        return [*self.totals, *self.heads, *self.sums]

    def plus(self, other: "Found", indexes: pl.Series) -> "Found":
        """Add those that were found among the rows of those indexes."""
        totals, heads, sums = (indexes.gather([*some]).to_list() for some in (other.totals, other.heads, other.sums))
        unchecked = dict(zip(totals, other.totals.values(), strict=True))
        return Found(self.totals | unchecked, sorted(self.heads + heads), self.sums + sums)


@dataclass
class Rows:
    """Some rows of a batch."""

    cells: Sequence[pl.Series]  # their columns of words
    numbers: Mapping[str, pl.Series]
    cents: Mapping[str, float]
    is_last: bool

    @cached_property
    def figures(self) -> dict[str, tuple[list[int], int]]:
        """The columns of numbers. The largest come first, since they are the least likely to add up by chance."""
        whole = ((name, in_units(values, self.cents[name])) for name, values in self.numbers.items())
        return dict(sorted(whole, key=lambda one: -sum(map(abs, one[1][0]))))

    @cached_property
    def words(self) -> list[Row]:
        columns = ([text if text and text.lower() not in _PLACEHOLDERS else None for text in one] for one in self.cells)
        return list(zip(*columns, strict=True))

    @cached_property
    def ends(self) -> dict[bool, list[list[int]]]:
        """Each column's figures from the top down, under True, and from the foot up."""
        is_long, numbers = len(self.cells[0]) > 2 * _WINDOW, self.numbers.values()
        columns = [in_units(pl.concat([one[:_WINDOW], one[-_WINDOW:]]) if is_long else one, 0)[0] for one in numbers]
        return {True: [one[:_WINDOW] for one in columns], False: [one[: -_WINDOW - 1 : -1] for one in columns]}

    def may_add_up(self, marks: Sequence[bool], are_above: bool) -> bool:
        """Tell whether many of the marked rows at one end, a grand total aside, are about the sums of the next ones."""
        if marks[0] and not are_above and any(re.search(labels.IS_GRAND_TOTAL, one[-1] or "") for one in self.cells):
            marks = [False, *marks[1:]]
        for figures in self.ends[are_above] if any(marks) else ():
            starts = [at for at, is_marked in enumerate(marks) if is_marked and figures[at]]
            stated = [at for at in starts if at + 1 not in starts]  # an outer total stands beside an inner one
            if 0 < len(stated) <= 2 * sum(may_head(figures, at, marks) for at in stated):
                return True
        return False

    def marks(self, style: Style) -> pl.Series:
        """Give each row's cell that has the sign, or null."""
        return pl.DataFrame({str(at): self.cells[at] for at in style.columns}).select(_marks(style.sign)).to_series()

    def unexplained(self, total: int, parts: Sequence[int]) -> list[str]:
        """List the columns in which a total has no sum of its parts, nor their count, nor a figure like theirs."""
        columns = ((name, one[total], [one[at] for at in parts], cent) for name, (one, cent) in self.figures.items())
        return [
            name
            for name, stated, own, cent in columns
            if stated not in (0, len(own)) and not min(own) <= stated <= max(own) and not _is_sum(stated, own, cent)
        ]

    def weights(self, marked: Groups) -> list[float | None]:
        """Weigh the sums in each column that has figures for them. None where they do not add up."""
        weights = []
        for figures, cent in self.figures.values():
            sums = [(figures[at], [figures[one] for one in own]) for at, own in marked.items() if own and figures[at]]
            usual = {figure for at, figure in enumerate(figures) if at not in marked}  # a price may well come again
            weight = round(weight_of([one for one in sums if one[0] not in usual]), 6)
            weights += [weight if all(_is_sum(*one, cent) for one in sums) else None] if sums else []
        return weights

    def weight_of_pairs(self, marked: Groups) -> float:
        """Weigh the totals of one row each. They say something only if they repeat figures that no other row has."""
        lines = list(zip(*(figures for figures, _ in self.figures.values()), strict=True))
        seen = Counter(line for at, line in enumerate(lines) if at not in marked)
        pairs = ((lines[at], lines[parts[0]]) for at, parts in marked.items() if len(parts) == 1)
        own = {line for stated, line in pairs if all(one in (0, its) for one, its in zip(stated, line, strict=True))}
        lengths = (sum(map(len, {*map(digits, line)})) for line in own if seen[line] == 1)
        return sum(math.log(min(10 ** (length - 1), _ODDS)) for length in lengths)


class MarkedTotals:
    """Finds totals that one cell sets apart, as `Acme,,30.35` is beside `Acme,I1,10.10` and `Acme,I2,20.25`.

    The rows that have such a sign are judged together. They are totals if most of them add up the rows on one side, at
    odds that rule out chance; and they are left out only if the odds are long and no word or figure goes with them.
    """

    def __init__(self) -> None:
        self.known: tuple[Style, str] | None = None  # with the column that is added up
        self._are_sure = False

    def among(self, rows: Rows, styles: Sequence[Style]) -> Found:
        """Try those styles, unless an earlier batch has shown one."""
        for style in [self.known[0]] if self.known else styles:
            marks = rows.marks(style)
            if marks.null_count() == len(marks):
                continue
            for name in [self.known[1]] if self.known else rows.figures:
                are_marked = (marks.is_not_null() & rows.numbers[name].is_not_null()).to_list()
                tried = added_up(are_marked, *rows.figures[name], style.are_above)
                every = dict(tried if self.known else _while_promising(tried))
                # A row that has the sign by accident is added up with rows that lack it.
                plain = (one for one in every.values() if not any(map(every.get, one)) and {*one} - every.keys())
                accidents = {at for parts in plain for at in parts if at in every}
                marked = {at: every[at] for at in sorted(every.keys() - accidents)}
                if marked and (self.known or self._are_totals(rows, style, marks, name, marked, len(accidents))):
                    self.known = style, name
                    return self._sorted(rows, style, marks, name, marked)
        return Found()

    def _are_totals(self, rows: Rows, style: Style, marks: pl.Series, name: str, marked: Groups, others: int) -> bool:
        """Weigh the marked rows, and so many `others` that are data. Also notes whether they may be left out."""
        figures, first, last = rows.figures[name][0], min(marked), max(marked)
        groups = {total: parts for total, parts in marked.items() if parts and figures[total]}
        # The one at the far end may be a grand total, or have its rows in the next batch.
        far, beyond = (last, figures[last + 1 :]) if style.are_above else (first, figures[:first])
        excused = far if not any(beyond) or (style.are_above and not rows.is_last) else None
        misses = sum(bool(figures[at]) and not parts and at != excused for at, parts in marked.items())
        names = dict(zip(groups or marked, marks.gather([*(groups or marked)]), strict=True))
        written = {one[:_LONGEST_LABEL] for one in names.values()}
        do_count = any(names[total].lstrip("(").startswith(f"{len(parts)} ") for total, parts in groups.items())
        are_labelled = all(
            re.search(LABEL, one) or (do_count and re.search(labels.GROUP_COUNT, one)) for one in written
        )
        if len(groups) <= misses:  # but one total may head more rows than a batch has
            return are_labelled and excused == last == 0 and figures[0] > abs(sum(beyond)) > 0
        if style.are_above and first and figures[first] == sum(figures[:first]):  # the groups are alike
            return False
        if max(len(groups) / 2, 2 * others) > len(figures) - len(marked) - others:  # the sign is no exception
            return False
        grouped = {*marked, *(at for parts in marked.values() for at in parts)}
        end = len(figures) if rows.is_last or len(figures) > 4 * last else last  # a group may go on in the next batch
        are_in = [at in grouped for at in range(end) if figures[at]]
        words = [*rows.words]
        for total, mark in names.items():
            words[total] = [None if word == mark else word for word in words[total]]
        near = 1 if style.are_above else -1
        is_renamed = any(_differences(words[total], words[total + near]) for total in groups)
        if not are_labelled and (are_entries(groups, words) if style.are_above else is_renamed):
            return False

        weights = rows.weights(marked)
        weight = sum(filter(None, {*weights}))  # an amount that follows from a count is no more evidence than it
        several = sum(len(parts) > 1 for parts in groups.values())
        weight += several - 2 * (misses + others)
        do_agree = 2 * weights.count(None) < len(weights)  # most of the columns
        is_whole, is_covered = all(are_in) and do_agree, sum(are_in) >= _MOST * len(are_in)
        if is_whole and not (misses or others or is_renamed):
            weight += rows.weight_of_pairs(marked) + _LEAST
        are_empty = all(one.lower() in _PLACEHOLDERS for one in written)
        odds = 1 if are_labelled and do_agree and not is_renamed else _ODDS if are_labelled or are_empty else LONG_ODDS
        if weight < max(math.log(odds if is_covered else _LONGEST_ODDS), _LEAST):
            return False
        is_proved = weight >= math.log(LONG_ODDS) or all(re.search(_TOTAL, one) for one in written)
        # One with an empty cell, above its rows, has settings that make sure of it in every file.
        is_plain = are_labelled or (are_empty and (all(written) or not style.are_above))
        self._are_sure = is_plain and is_proved and (is_whole or (is_covered and several > 1))
        self._are_sure &= not any(
            rows.unexplained(total, parts) or _has_own_word(words[total], names[total], [words[at] for at in parts])
            for total, parts in groups.items()
        )
        return True

    def _sorted(self, rows: Rows, style: Style, marks: pl.Series, name: str, marked: Groups) -> Found:
        stated = [at for at, parts in marked.items() if parts or rows.figures[name][0][at]]
        if self._are_sure:
            return Found(totals={at: rows.unexplained(at, marked[at]) if marked[at] else [name] for at in stated})
        if not style.are_above:
            return Found(sums=[at for at in stated if marked[at]])
        heads = [at for at in stated if marked[at] or at + 1 in marked or (at == stated[-1] and not rows.is_last)]
        return Found(sums=heads) if heads and re.search(labels.IS_ALL, marks[heads[0]]) else Found(heads=heads)


@cache
def _marks(sign: str) -> pl.Expr:
    cells = pl.all().fill_null("")
    return pl.coalesce(pl.when(cells.str.contains(sign)).then(cells))


def in_units(values: pl.Series, cent: float) -> tuple[list[int], int]:
    """Give a column's figures, and its cent, as whole numbers."""
    if values.dtype.is_float():
        return [round(one * 100) if one else 0 for one in values.to_list()], 1
    units = values.to_physical() if values.dtype.is_decimal() else values
    return [one or 0 for one in units.to_list()], int(cent)


def added_up(
    are_marked: Sequence[bool], figures: Sequence[int], cent: int, are_above: bool
) -> Iterator[tuple[int, list[int]]]:
    """Give each marked row with what it adds up: the plain rows straight beside it, the groups there, or nothing."""
    beside: list[int] = []  # what no total has taken yet; nearest last
    totals: set[int] = set()
    misses = 0
    for index in range(len(figures))[:: -1 if are_above else 1]:
        if are_marked[index]:
            parts = islice(reversed(beside), None if misses < _MOST_MISSES else _SHORT_GROUP)
            plain = parts if totals & {*beside[-1:]} else takewhile(lambda at: at not in totals, parts)
            stated, sums = figures[index], enumerate(accumulate(map(figures.__getitem__, plain)), 1)
            near = ((nth, off) for nth, total in sums if (off := abs(stated - total)) <= cent * nth)
            start = len(beside) - next((nth for nth, off in near if off <= cent * rounding(nth)), 0)
            yield index, (taken := beside[start:])
            del beside[start:]
            misses += not taken
            totals.update([index] if taken else ())
        beside.append(index)


def _while_promising(tried: Iterator[tuple[int, list[int]]]) -> list[tuple[int, list[int]]]:
    """Give up on a column that is merely often empty."""
    groups, lead = [], LEVELS + 2
    for group in tried:
        groups.append(group)
        if not (lead := lead + (1 if group[1] else -1)):
            return []
    return groups


def _is_sum(stated: int, parts: Sequence[int], cent: int) -> bool:
    return abs(stated - sum(parts)) <= cent * rounding(len(parts))


def weight_of(sums: Sequence[tuple[int, Sequence[int]]]) -> float:
    """Give the logarithm of the odds against some figures being the sums of their parts by chance."""
    several = [(stated, parts) for stated, parts in sums if sum(map(bool, parts)) > 1 and stated not in parts]
    unit = math.gcd(*(figure for _, parts in several for figure in parts))
    chances = (sum(map(abs, own)) / len(own) / max(unit, 2 * abs(stated - sum(own))) for stated, own in several)
    return sum(math.log(max(chance, 1)) for chance in chances)


def may_head(figures: Sequence[int], index: int, marks: Sequence[bool] = ()) -> bool:
    """Tell whether a figure is about the sum of the next ones, or more than that of all that can be seen."""
    if not any(figures[index : index + 1]):
        return False
    stated, rest = figures[index], figures[index + 1 :]
    sums, leeway = [*accumulate(rest)], abs(stated) // 1000 + 1
    ordered = sorted(sums)
    if abs(stated) > _ODDS and bisect_left(ordered, stated - leeway) < bisect_left(ordered, stated + leeway + 1):
        return True
    if stated in sums:  # a small one must add up a whole group
        end = index + sums.index(stated) + 2
        return marks[end] if end < len(marks) else not marks or end > index + END_ROWS // 2 or end == len(figures)
    return len(figures) == _WINDOW and abs(sums[-1]) < abs(stated)


def _differences(own: Row, other: Row) -> set[tuple[int, str]]:
    """Give the words of a row in whose places another has different ones."""
    return {(place, word) for place, word in enumerate(own) if word and other[place] and word != other[place]}


def _has_own_word(total: Row, mark: str, parts: Sequence[Row]) -> bool:
    """Tell whether a total says something that its rows do not, if only in its label: `Acme total`."""
    named = None if any(total) or re.search(labels.IS_TOTAL, mark) else re.search(labels.TOTAL_OF, mark)
    own = {named["after"] or named["before"]} if named else {*filter(None, total)}
    return bool(own.difference(*parts))


def are_entries(groups: Groups, words: Sequence[Row]) -> bool:
    """Know, by their names, rows that balance those beneath them, as a debit does its credits."""
    ids = [(words[head][0] or "", words[head + 1][0] or "") for head in groups]
    if all(starmap(are_of_a_series, ids)) and not all(own.endswith("0") for own, _ in ids):  # as parent accounts do
        return True
    differing = [_differences(words[head], words[head + 1]) for head in groups]
    if len(groups) > 1:  # each may bear its group's name, but a word that they all have is their type
        return max(map(len, differing)) > 1 or bool(set.intersection(*differing))
    [(head, parts)] = groups.items()
    filled, entry = list(filter(None, words[head])), words[head : head + len(parts) + 1]
    if any(_is_one_entry([(row[place] or "")[:80] for row in entry]) for place, _ in differing[0]):
        return True
    if len(filled) == len(words[0]):
        return len(parts) <= (END_ROWS if re.search("[0-9]", filled[0]) else 2)  # it may be an id
    return bool(differing[0]) and len(filled) > 1


def _is_one_entry(names: Sequence[str]) -> bool:
    """Tell a lone journal entry or payslip from a lone group by its rows' names, since their figures are alike."""
    if all(name.isdecimal() and len(name) == len(names[0]) > 2 for name in names):  # a parent starts as its children do
        return not any(name.startswith(names[0][:-1].rstrip("0")) for name in names[1:])
    balancing = {bool(re.search(labels.IS_BALANCING, name)) for name in names}
    return len(balancing) > 1 and not re.search(labels.LISTS_ACCOUNTS, "\n".join(names))


def are_of_a_series(own: str, other: str) -> bool:
    """Tell whether two rows each have an id of their own, as a receipt and its allocations do: T1001, T1002."""
    first, second = _ID.fullmatch(own), _ID.fullmatch(other)
    return bool(first and second and own != other and first[1] == second[1])
