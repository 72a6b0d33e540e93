"""Find the instant of a local time: by the zone that it names, or by its place in a series when the clocks go back."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from typing import Literal

import polars as pl

_HOUR = timedelta(hours=1)
_BOTH: tuple[Literal["earliest", "latest"], ...] = ("earliest", "latest")
# Names with one meaning. BST, CST, IST and PST have several, so only a feed's own zone can explain them.
_ZONE_OF = {
    **dict.fromkeys(("WET", "WEST"), "Europe/Lisbon"),
    **dict.fromkeys(("CET", "CEST"), "Europe/Paris"),
    **dict.fromkeys(("EET", "EEST"), "Europe/Athens"),
    **dict.fromkeys(("EST", "EDT"), "America/New_York"),
    "JST": "Asia/Tokyo",
}


def by_zone_name(local: pl.Expr, names: pl.Series, own_zone: str) -> pl.Expr:
    """Give the instants. Null where the zone does not have that name then: "CET" in July may well mean CEST."""
    zones = [own_zone, *{_ZONE_OF[name] for name in names.unique() if name in _ZONE_OF}]
    readings = (
        local.dt.replace_time_zone(zone, ambiguous=which, non_existent="null") for zone in zones for which in _BOTH
    )
    return pl.coalesce(
        pl.when(one.dt.to_string("%Z") == pl.lit(names)).then(one.dt.convert_time_zone("UTC")) for one in readings
    )


def comes_twice(local: pl.Series, zone: str) -> pl.Series:
    """Mark the times that the clocks show twice."""
    once = local.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    if once.null_count() == local.null_count():
        return pl.repeat(False, len(local), eager=True)
    return once.is_null() & local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").is_not_null()


def second_time_round(local: pl.Series, zone: str) -> list[int]:
    """Give the places of the times that came after the clocks went back, as far as their order shows it."""
    is_twice = comes_twice(local, zone)
    steps = local.diff().cast(pl.Int64).sign()
    outside = steps.filter(~(is_twice & is_twice.shift()))
    forward, back = int((outside > 0).sum()), int((outside < 0).sum())
    # Each meter's rows may start again, so a few steps go against the order.
    if forward == back or min(forward, back) * 4 > steps.abs().sum():
        return []
    if back > forward:
        return [len(local) - 1 - place for place in _after_the_turn(local.reverse(), is_twice.reverse())]
    return list(_after_the_turn(local, is_twice))


def _after_the_turn(local: pl.Series, is_twice: pl.Series) -> Iterator[int]:
    """Search each unbroken run of such times, in a series that has the oldest first."""
    for _, run in groupby(enumerate(is_twice.arg_true()), lambda pair: pair[1] - pair[0]):
        places = [place for _, place in run]
        start, end = places[0], places[-1] + 1
        room = len(places)
        before, after = local[max(start - room, 0) : start].to_list(), local[end : end + room].to_list()
        if turn := _turn(before, local[start:end].to_list(), after):
            yield from places[turn:]


def _turn(before: Sequence[datetime], run: Sequence[datetime], after: Sequence[datetime]) -> int | None:
    """Give the place in a run at which the clocks went back."""
    if len(set(run)) == 1:  # an hourly series has twice as many rows for that hour as for its neighbours
        counts = {before.count(run[0] - _HOUR), after.count(run[0] + _HOUR)} - {0}
        return len(run) // 2 if counts == {len(run) / 2} else None
    if not ((before and before[-1] < run[0]) or (after and after[0] > run[-1])):
        return None
    falls = {place: first - second for place, (first, second) in enumerate(pairwise(run), 1) if second < first}
    # A log's rows may be a little out of order too.
    turns = [place for place, fall in falls.items() if fall >= _HOUR / 2] or list(falls)
    return turns[0] if len(turns) == 1 else None
