"""Dates and timestamps: the day is read for each distinct text, and the time of day in Polars."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import lru_cache
from statistics import median
from typing import NamedTuple

import polars as pl

from landing_core.base.errors import UsageError
from landing_core.base.wording import first_line
from landing_core.settings.columns import Column
from landing_core.tables.selection import Selection
from landing_core.tables.table import ON_THE_DAY
from landing_core.tables.values.base import CELL, Context, Parsed, complain, evaluate, plain_when
from landing_core.tables.values.clocks import by_zone_name, second_time_round
from landing_core.tables.values.conventions import Evidence, TwoWayReader
from landing_core.tables.values.days import read_day

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_ISO_DAY = "[12][0-9]{3}-[0-9]{2}-[0-9]{2}"
_PLAIN_DAY = "(?:19|2[0-37-9])[0-9]{2}-[0-9]{2}-[0-9]{2}"  # neither Excel's day zero, nor of another calendar
_TIME = (
    r"(?:T|,?\s+|[_-])(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r"\s*(?P<half>[AaPp])??(?:\.?[Mm]\.?)??\s*(?:(?P<utc>Z|UTC|GMT)|(?P<zone>[A-Z]{2,3}T))?"  # the A of AEST is no a.m.
    r"\s*(?P<offset>[+-](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?)?$"
)
_SERIAL_WITH_TIME = r"^([0-9]{5})[.,]([0-9]+)$"
_DAY_WITH_ZONE = f"^({_ISO_DAY})(?:Z|[+-][0-9]{{2}}:[0-9]{{2}})$"  # as XML Schema allows
_SHORT = re.compile("[0-9]{2}[-/.][0-9]{2}[-/.][0-9]{2}")
# Day zero, as MySQL, SAP and Excel have it.
_NO_DATE = ("0000-00-00", "0000-00-00 00:00:00", "00.00.0000", "00/00/0000", "00000000", "00/01/1900", "1899-12-31")
# Other ways to write a time, each with its usual form.
_RESPELT = {
    r"([-/.][0-9]{2,4})[ -]([0-9]{1,2})\.([0-9]{2})\.([0-9]{2})": "$1 $2:$3:$4",  # Oracle, Db2
    r"^([0-9]{2}[A-Za-z]{3}[0-9]{2,4}):": "$1 ",  # SAS
    r"^((?:19|20)[0-9]{6})[T _]?([0-9]{2})([0-9]{2})([0-9]{2})(Z|[+-][0-9]{4})?$": "$1 $2:$3:$4$5",
    r"([0-9]),? at ([0-9])": "$1 $2",
    r"(UTC|GMT) ?([+-])([0-9](?::[0-9]{2})?)$": "$1${2}0$3",
}
_BIRTH = re.compile(r"(?i)birth|(?<![a-z])(?:born|dob)(?![a-z])|geburt|geboorte|naissance|nacimiento|nascita")
_IN_FULL = "it with years of four digits"
_MICROSECONDS_A_MINUTE = 60_000_000
# Our own times in other calendars. The Persian years are among the Hijri ones.
_HIJRI, _BUDDHIST = (1300, 1499), (2450, 2649)
_BUDDHIST_SHORT = 57  # years from 1969 to 2026, which Thailand writes as 69
# Such as 2499-12-31 and 0001-01-01.
_IS_OPEN_END = CELL.dt.to_string("%y-%m-%d").is_in(["00-01-01", "01-01-01", "99-01-01", "00-12-31", "99-12-31"])
_IN_ANOTHER_CALENDAR = (
    pl.when(_IS_OPEN_END)
    .then(None)
    .when(CELL.dt.year().is_between(*_BUDDHIST))
    .then(pl.lit("seems to have a year of the Buddhist era, which is 543 ahead"))
    .when(CELL.dt.year().is_between(*_HIJRI))
    .then(pl.lit("seems to have a year of the Hijri or Persian calendar"))
    .when(CELL.dt.year() < _HIJRI[0])
    .then(pl.lit("seems to have a mistyped year"))
)

_Gaps = Mapping[str, Sequence[int]]  # for each order, the days from the business date to a column's doubtful dates


class _Written(NamedTuple):
    local: pl.Series  # days, or times as the clock showed them
    offset: pl.Series | None = None  # minutes east of UTC
    zone: pl.Series | None = None  # a name such as BST


class DateReader(TwoWayReader):
    setting = "date_order"
    usual_way = "dmy"
    usual_markers = (*TwoWayReader.usual_markers, *_NO_DATE)

    def __init__(self, name: str, column: Column, place: int, context: Context) -> None:
        super().__init__(name, column, place, context)
        self._format = column.date_format or context.options.date_format
        self._seconds: tuple[object, list[int]] | None = None  # with the `whole_file` that they were found in
        self._short_years: set[int] = set()  # that were written with two digits

    def plain(self) -> tuple[pl.Expr, pl.Expr]:
        return _plain(self.place, self.column.kind, bool(self._format))

    def clean(self, cells: pl.Series) -> pl.Series:
        cells = super().clean(cells)
        if not self._format and cells.str.contains("|".join(_RESPELT)).any():
            for written, usual in _RESPELT.items():
                cells = cells.str.replace(written, usual)
        return cells

    def parse(self, cells: pl.Series, rows: Selection) -> Parsed:
        parsed = self._parse(cells, rows)
        years = parsed.values.dt.year()
        if not years.count() or (_HIJRI[1] < years.min() and years.max() < _BUDDHIST[0]):  # type: ignore[operator]
            return parsed
        said = evaluate(parsed.values, _IN_ANOTHER_CALENDAR)
        if not said.count():
            return parsed
        values = evaluate(parsed.values, pl.when(pl.lit(said).is_null()).then(CELL))
        return Parsed(cells, values, said if parsed.complaints is None else parsed.complaints.fill_null(said))

    def _parse(self, cells: pl.Series, rows: Selection) -> Parsed:
        if self._format:
            why = pl.lit(f"is not a date written as {self._format}")
            return complain(cells, self._formatted(cells, rows, self._format), lambda: why)
        order = self.way_for(cells, rows)
        texts = _day_texts(cells)
        self._check_year_comes_last(texts, order, rows)
        days = self._days(texts, order)
        self._check_short_years_are_ours(texts, days, rows)
        days = self._in_the_past(texts, days) if _BIRTH.search(self.name) else days
        self._check_century(texts, days, rows)
        self._check_serials(texts, days, rows)
        if rows.stored_as_number:
            self._check_none_swapped(texts, days, rows)
        times = _Written(days) if texts is cells else self._with_times(cells, days)
        values = self._moments(times, rows)

        def why_not() -> pl.Expr:
            other = "mdy" if order == "dmy" else "dmy"
            is_other_way = days.is_null() & self._days(texts, other).is_not_null()
            self.check_consistent(cells, is_other_way, rows)
            return (
                pl.when(pl.lit(is_other_way))
                .then(pl.lit(f"is written {_ORDERS[other]}, but the column's dates are read {_ORDERS[order]}"))
                .when(pl.lit(times.local).is_not_null() & pl.lit(times.zone).is_not_null())
                .then(
                    pl.lit("names a time zone that is unknown or may mean two things; an offset such as +01:00 is read")
                )
                .when(pl.lit(days).is_not_null())
                .then(pl.lit(f"is not a time that exists in {self.context.hints.timezone}"))
                .otherwise(pl.lit("is not a date"))
            )

        return complain(cells, values, why_not)

    def weigh(self, cells: pl.Series, rows: Selection) -> Evidence:
        evidence = Evidence()
        if self._format:
            return evidence
        for text, count in _day_texts(cells).drop_nulls().alias("text").value_counts().sort("text").iter_rows():
            day_first, month_first = read_day(text, "dmy"), read_day(text, "mdy")
            if day_first and month_first and day_first != month_first:
                evidence.doubts.append(text)
            elif day_first != month_first:
                evidence.votes["dmy" if day_first else "mdy"] += count
        return evidence

    def from_outside(self, doubts: Sequence[str]) -> str | None:
        """Ask the business date and the earlier files, for all the columns in doubt: a file has one order."""
        hints = self.context.hints
        columns = [
            {order: self._days_from_business_date(texts, order) for order in ("dmy", "mdy")}
            for texts in (doubts, *self.doubts_of_peers())
            if texts and hints.business_date
        ]
        orders = set(filter(None, map(_at_business_date, columns)))
        if earlier := None if orders and hints.were_on_the_day else hints.earlier_date_order:
            # Neither overrules the other: a date due in 30 days, read the wrong way, can be the business date itself.
            is_disputed = earlier not in orders and (orders or any(_is_astray(gaps, earlier) for gaps in columns))
            orders = set() if is_disputed else {earlier}
        elif not orders:
            orders = {order for gaps in columns for order, days in gaps.items() if _leads_up(days)}
        self.assumed = orders.pop() if len(orders) == 1 else None
        return self.assumed

    def question(self, cell: str) -> tuple[str, str]:
        first, second = (f"{day.day} {day:%B %Y}" for order in ("dmy", "mdy") if (day := read_day(cell, order)))
        readings = f"It may be {first} or {second}."
        if earlier := self.context.hints.earlier_date_order:
            readings += f" Earlier files were {_ORDERS[earlier]}, but the other order fits this file's date better."
        return readings, 'Set date_order = "dmy" if it is day first, or "mdy" if month first.'

    def _days_from_business_date(self, texts: Sequence[str], order: str) -> list[int]:
        anchor = self.context.hints.business_date
        return [(day - anchor).days for text in texts if anchor and (day := read_day(text, order))]

    def _check_year_comes_last(self, texts: pl.Series, order: str, rows: Selection) -> None:
        """26-09-14 is a good date in 2014 too, but not in a file of September 2026."""
        if self.context.options.date_order:
            return
        short = sorted(filter(_SHORT.fullmatch, texts.drop_nulls().unique()))
        as_read, year_first = (self._days_from_business_date(short, way) for way in (order, "ymd"))
        if as_read and len(year_first) == len(short) and median(map(abs, year_first)) < 180 < median(map(abs, as_read)):
            raise self.ambiguous(
                "year_first",
                rows.number((texts == short[0]).arg_true()[0]),
                short[0],
                "is ambiguous: it may start with the year.",
                self.setting,
                engineer=f'Set date_order = "ymd" if it does, or "{order}" if it is {_ORDERS[order]}.',
            )

    def _check_short_years_are_ours(self, texts: pl.Series, days: pl.Series, rows: Selection) -> None:
        """14/09/69 is a good date in 1969 too, but not if all the dates then lie 57 years before the file's own."""
        anchor, first, last = self.context.hints.business_date, days.min(), days.max()
        if not (anchor and isinstance(first, date) and isinstance(last, date)):
            return
        if all(abs((anchor - day).days - _BUDDHIST_SHORT * 365.25) < 100 for day in (first, last)):
            index = days.is_not_null().arg_true()[0]
            if str(days[index].year) not in texts[index]:
                complaint = "is ambiguous: its year may be of the Buddhist era."
                engineer = f"If it means {days[index].year}, give the column a date_format."
                number = rows.number(index)
                raise self.ambiguous("era", number, texts[index], complaint, None, wanted=_IN_FULL, engineer=engineer)

    def _in_the_past(self, texts: pl.Series, days: pl.Series) -> pl.Series:
        """Nobody was born in 2043, whatever 01/01/43 means elsewhere."""
        if not (anchor := self.context.hints.business_date):
            return days
        is_ahead = (CELL.dt.year() > anchor.year + 1) & ~pl.lit(texts).str.contains("[0-9]{4}")
        return evaluate(days, pl.when(is_ahead).then(CELL.dt.offset_by("-100y")).otherwise(CELL))

    def _check_century(self, texts: pl.Series, days: pl.Series, rows: Selection) -> None:
        """15/03/48 is in 2048, but hardly in a column that reaches back to 1950."""
        anchor, first, last = self.context.hints.business_date, days.min(), days.max()
        if not (anchor and isinstance(first, date) and isinstance(last, date)):
            return
        if first.year >= 2000 and last.year <= anchor.year + 1:
            return
        years = evaluate(texts, pl.when(~CELL.str.contains("[0-9]{4}")).then(pl.lit(days).dt.year()))
        self._short_years.update(years.drop_nulls().unique())
        least, most = min(self._short_years, default=0), max(self._short_years, default=0)
        if most > anchor.year + 1 and most - least > 50:
            index = (years == (most if most in years else least)).arg_true()[0]
            complaint = f"has an ambiguous century: the column's years would run from {least} to {most}."
            engineer = f"If it means {most}, give the column a date_format."
            number = rows.number(index)
            raise self.ambiguous("ambiguous", number, texts[index], complaint, None, wanted=_IN_FULL, engineer=engineer)

    def _check_serials(self, texts: pl.Series, days: pl.Series, rows: Selection) -> None:
        """40926 is a spreadsheet's 18 January 2012, but in a file of September 2026 it is 040926 without its zero."""
        anchor = self.context.hints.business_date
        if not anchor or not (is_serial := (texts.str.len_bytes() == 5) & days.is_not_null()).any():
            return

        def is_near(some: pl.Series) -> bool:
            return not some.null_count() and median(abs((day - anchor).days) for day in some) < 180

        serials = texts.filter(is_serial).unique()
        others = [serials.str.zfill(6).str.to_date(form, strict=False) for form in ("%d%m%y", "%m%d%y")]
        others.append(serials.str.to_date("%y%j", strict=False))
        if any(map(is_near, others)) and not is_near(days.filter(is_serial).unique()):
            index = is_serial.arg_true()[0]
            complaint = (
                f"is ambiguous. As a spreadsheet's day number it is in {days[index].year}, but it may be a date "
                "without separators that is near the file's own."
            )
            raise self.ambiguous("ambiguous", rows.number(index), texts[index], complaint, None, wanted=_IN_FULL)

    def _check_none_swapped(self, texts: pl.Series, days: pl.Series, rows: Selection) -> None:
        """A spreadsheet of the other country takes 10/09 for 9 October, and leaves 14/09 as text."""
        is_stored = texts.str.contains(f"^{_ISO_DAY}$")
        stored, left = (days.filter(which).drop_nulls().unique().to_list() for which in (is_stored, ~is_stored))
        if not stored or not left or any(day.day > 12 for day in stored) or any(day.day <= 12 for day in left):
            return
        middle = median(day.toordinal() for day in left)
        swapped = [date(day.year, day.day, day.month) for day in stored]
        as_stored, as_swapped = (sum(abs(day.toordinal() - middle) for day in some) for some in (stored, swapped))
        if as_swapped < as_stored:
            index = (is_stored & (days.dt.day() != days.dt.month())).arg_true()[0]
            complaint = (
                "is ambiguous. Only the dates up to the 12th are stored as dates, so a spreadsheet seems to have "
                "swapped their day and month."
            )
            raise self.ambiguous(
                "swapped_dates", rows.number(index), texts[index], complaint, None, wanted="the export as it first came"
            )

    def _days(self, texts: pl.Series, order: str) -> pl.Series:
        distinct = texts.drop_nulls().unique()
        from_1904 = self.context.grid.counts_days_from_1904
        days: list[date | None] = [read_day(text[:60], order, from_1904) for text in distinct.to_list()]
        if not days:
            return pl.Series(texts.name, dtype=pl.Date).extend_constant(None, len(texts))
        return texts.replace_strict(distinct, pl.Series(days, dtype=pl.Date), default=None, return_dtype=pl.Date)

    def _with_times(self, cells: pl.Series, days: pl.Series) -> _Written:
        parts = cells.str.extract_groups(_TIME).struct.unnest().with_columns(cell=cells, day=days)
        local = pl.col("day").cast(pl.Datetime("us")) + _since_midnight(self.column.kind == "timestamp")
        return _Written(*parts.select(local.alias("local"), _offset().alias("offset"), "zone"))

    def _moments(self, times: _Written, rows: Selection) -> pl.Series:
        """Give values of the column's type."""
        local, zone = times.local, self.context.hints.timezone
        if local.dtype == self.dtype:
            return local
        written = CELL.cast(pl.Datetime("us"))
        minutes = pl.lit(times.offset, pl.Int64)
        exact = (written - pl.duration(minutes=minutes)).dt.replace_time_zone("UTC")
        if self.column.kind == "date":
            # A system that keeps UTC sends London's summer midnight as 23:00Z on the day before.
            is_instant = (minutes == 0) & (written != written.dt.truncate("1d"))
            day = pl.when(is_instant).then(exact.dt.convert_time_zone(zone).dt.date()).otherwise(written.dt.date())
            return evaluate(local, day)
        # The few times that are skipped or repeated get a second look.
        zoned = written.dt.replace_time_zone(zone, ambiguous="null", non_existent="null").dt.convert_time_zone("UTC")
        values = evaluate(local, pl.coalesce(exact, zoned))
        if values.null_count() > local.null_count():
            is_second = pl.lit(_cell_ids(rows)).is_in(self._second_time_round())
            which = pl.when(is_second).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
            zoned = written.dt.replace_time_zone(zone, ambiguous=which, non_existent="null").dt.convert_time_zone("UTC")
            values = evaluate(local, pl.coalesce(exact, zoned))
        if times.zone is not None and times.zone.count():
            named = pl.when(pl.lit(times.zone).is_not_null()).then(by_zone_name(written, times.zone, zone))
            values = evaluate(local, pl.coalesce(exact, named.otherwise(pl.lit(values))))
        return values

    def _second_time_round(self) -> list[int]:
        """Find the cells, in the whole file, whose times came after the clocks went back."""
        if self._seconds is None or self._seconds[0] is not self.whole_file:
            parts = []
            for rows in self.whole_file():
                cells = self.clean(rows.column(self.place))
                times = self._with_times(cells, self._days(_day_texts(cells), self.way_for(cells, rows)))
                local = self._by_format(cells).fill_null(times.local) if self._format else times.local
                parts.append(pl.DataFrame({"id": _cell_ids(rows), "local": local}).drop_nulls())
            ids = []
            if parts:
                found = pl.concat(parts)
                ids = found["id"].gather(second_time_round(found["local"], self.context.hints.timezone)).to_list()
            self._seconds = self.whole_file, ids
        return self._seconds[1]

    def _by_format(self, cells: pl.Series) -> pl.Series:
        """Read by the column's format. A time with an offset comes in UTC."""
        pattern = self._format or ""
        try:
            read = cells.str.to_datetime(pattern.replace(".%f", "%.f"), time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise UsageError(f'The date_format "{pattern}" cannot be used: {first_line(error)}') from None
        return evaluate(read, pl.when(CELL.dt.year() >= 1000).then(CELL)).dt.replace_time_zone(None)

    def _formatted(self, cells: pl.Series, rows: Selection, pattern: str) -> pl.Series:
        offset = pl.zeros(len(cells), pl.Int64, eager=True) if "z" in pattern else None
        values = self._moments(_Written(self._by_format(cells), offset), rows)
        if rows.stored_as_number is None and (self.context.grid.delimiter or self.context.options.is_fixed_width):
            return values
        # A format that knows dates hands them over in ISO form, however they were shown.
        stored = evaluate(cells, pl.when(CELL.str.contains(f"^{_ISO_DAY}")).then(CELL))
        moments = self._moments(self._with_times(stored, self._days(_day_texts(stored), "ymd")), rows)
        return moments.fill_null(values) if rows.stored_as_number else values.fill_null(moments)


def _cell_ids(rows: Selection) -> pl.Series:
    """Number a column's cells through the file. A row of a cross-tab gives several."""
    return evaluate(rows.numbers, CELL.cast(pl.Int64) * (1 << 16) + pl.int_range(pl.len()).over(CELL))


def _at_business_date(gaps: _Gaps) -> str | None:
    """Give the one order that puts a column's dates at the business date."""
    distances = {order: median(map(abs, days)) for order, days in gaps.items()}
    if len(near := [order for order in gaps if distances[order] <= ON_THE_DAY]) == 1:
        return near[0]
    # One date among many may fall on the business date by chance.
    on_it = [order for order, days in gaps.items() if 0 in days]
    return on_it[0] if len(on_it) == 1 and distances[on_it[0]] == min(distances.values()) else None


def _leads_up(days: Sequence[int]) -> bool:
    return len(days) >= 3 and all(-31 <= day <= 0 for day in days)


def _is_astray(gaps: _Gaps, order: str) -> bool:
    """Say whether that order puts the dates far from the business date, while the other gathers them around it."""
    own, other = gaps["dmy" if order == "dmy" else "mdy"], gaps["mdy" if order == "dmy" else "dmy"]
    return max(map(abs, other)) <= (31 if len(other) > 1 else 7) and median(map(abs, own)) > 31


@lru_cache(maxsize=2048)
def _plain(place: int, kind: str, has_format: bool) -> tuple[pl.Expr, pl.Expr]:
    if has_format:
        return plain_when(place, [""], lambda cells: cells)
    if kind == "date":
        return plain_when(place, [_PLAIN_DAY], lambda cells: cells.str.to_date("%Y-%m-%d", strict=False))
    return plain_when(
        place,
        [f"{_PLAIN_DAY}T[0-9]{{2}}:[0-9]{{2}}:[0-5][0-9]Z"],
        lambda cells: cells.str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_unit="us", time_zone="UTC", strict=False),
    )


def _day_texts(cells: pl.Series) -> pl.Series:
    """The cells without their times."""
    if not cells.str.contains(f":|Z$|{_SERIAL_WITH_TIME}").any():
        return cells
    return evaluate(cells, CELL.str.replace(_TIME, "").str.replace(f"{_SERIAL_WITH_TIME}|{_DAY_WITH_ZONE}", "$1$3"))


def _since_midnight(of_instant: bool) -> pl.Expr:
    """From the parts of _TIME. Null for an hour that no clock shows."""
    hour, half = pl.col("hour").cast(pl.Int64), pl.col("half").str.to_lowercase()
    minute = pl.col("minute").cast(pl.Int64)
    seconds = pl.col("second").str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
    hours = (
        pl.when(half.is_null() | (hour > 12) & (half == "p"))
        .then(pl.when((hour < 24) | (hour == 24) & (minute + seconds == 0)).then(hour))
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "p").cast(pl.Int64))
    )
    clock = (hours * 60 + minute) * _MICROSECONDS_A_MINUTE + (seconds * 1e6 + 1e-4).cast(pl.Int64)
    if not of_instant:
        clock = clock.clip(upper_bound=24 * 60 * _MICROSECONDS_A_MINUTE - 1)  # as a date, 24:00 is the day that it ends
    of_a_day = ("0." + CELL.str.extract(_SERIAL_WITH_TIME, 2)).cast(pl.Float64).fill_null(0)
    serial = (of_a_day * 86_400).round().cast(pl.Int64) * 1_000_000
    return pl.when(hour.is_null()).then(serial).otherwise(clock).cast(pl.Duration("us"))


def _offset() -> pl.Expr:
    text = pl.col("offset")
    minutes = text.str.slice(1, 2).cast(pl.Int64) * 60 + text.str.slice(3).str.tail(2).cast(
        pl.Int64, strict=False
    ).fill_null(0)
    signed = pl.when(text.str.starts_with("-")).then(-minutes).otherwise(minutes)
    return pl.coalesce(signed, pl.when(pl.col("utc").is_not_null()).then(0))
