"""Files that replace a range of dates: whose rows they replace, and what is odd in one."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from itertools import islice

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.slots import base_part
from landing_core.base.wording import counted
from landing_core.manifest.files import File
from landing_core.processing.evidence import HALF, TELLING
from landing_core.routing.placement import short_part
from landing_core.settings.feed import Feed
from landing_core.settings.filenames import split_time
from landing_core.tables.table import Table

Span = tuple[str, str]  # its first and last day

_THINS_OUT = "thins out"  # the key of a person's answer that a day may lose most of its rows
_FILES_READ = 8


def window_part(feed: Feed, file: File) -> str:
    """Give the account, depot or other part whose rows a file replaces. Its time or document id only orders it."""
    part = split_time(base_part(file.part))[0] if feed.is_timed else base_part(file.part)
    if file.document_id:
        part = f":{part}:".replace(f":{short_part(file.document_id)}:", ":").strip(":")
    return part


def check_rows_are_resent(
    feed: Feed,
    file: File,
    table: Table,
    others: Iterable[File],
    table_of: Callable[[File], Table | None],
    answers: Collection[str],
) -> None:
    """Hold a file that lacks half of the loaded rows at one end of its window, as after one back-dated row.

    `others` are the files that stay, newest first.
    """
    name = feed.window_column or ""
    ends = table.lazy().select(first=pl.col(name).min(), last=pl.col(name).max()).collect().row(0)
    loaded: Counter[str] = Counter()
    shown = list(islice(_shown(file, name, others), _FILES_READ))
    for other, hidden in shown:
        if theirs := table_of(other):
            counts = _rows_by_day(theirs.lazy().filter(pl.col(name).is_between(*ends)), name)
            loaded.update({day: count for day, count in counts.items() if not _lies_in(day, hidden)})
    if not loaded:
        return
    lost, (previous, _) = loaded - _rows_by_day(table.lazy(), name), shown[0]
    for days in (sorted(loaded), sorted(loaded, reverse=True)):
        reaches_back = days[0] < previous.spans[name][0]
        had = lacks = 0
        for day in days:
            had, lacks = had + loaded[day], lacks + lost[day]
            if lacks >= had * HALF and (reaches_back or (lacks >= TELLING and _THINS_OUT not in answers)):
                raise _not_resent(previous, name, ends, lost, reaches_back)


def _shown(file: File, name: str, others: Iterable[File]) -> Iterator[tuple[File, list[Span]]]:
    """Find the older files whose rows the table shows in this one's window, each with the days that newer ones hide."""
    first, last = file.spans[name]
    hidden: list[Span] = []
    for other in others:
        if span := other.spans.get(name):
            start, end = max(span[0], first), min(span[1], last)
            if start <= end and not any(one <= start and end <= two for one, two in hidden):
                if other.slot.business_date <= file.slot.business_date:
                    yield other, hidden
                hidden = _joined(hidden, (start, end))


def _joined(spans: list[Span], new: Span) -> list[Span]:
    met = [span for span in spans if span[0] <= new[1] and new[0] <= span[1]]
    firsts, lasts = zip(new, *met, strict=True)
    return [*(span for span in spans if span not in met), (min(firsts), max(lasts))]


def _lies_in(day: str, spans: Iterable[Span]) -> bool:
    return any(first <= day <= last for first, last in spans)


def _rows_by_day(rows: pl.LazyFrame, name: str) -> Counter[str]:
    counts = rows.group_by(pl.col(name).dt.date().alias("day")).len().collect()
    return Counter({str(day): count for day, count in counts.iter_rows()})


def _not_resent(other: File, name: str, ends: Sequence[date], lost: Counter[str], reaches_back: bool) -> FileProblem:
    first, last = (str(end)[:10] for end in ends)
    days = min(lost) if len(lost) == 1 else f"{min(lost)} to {max(lost)}"
    cases = (
        {} if reaches_back else {"cases": {"allow": (_THINS_OUT, "has far fewer rows for days that it sends again")}}
    )
    return FileProblem(
        Reason.ROW_COUNT,
        f"Its dates run from {first} to {last}, so it replaces those days. "
        f"That would remove at least {counted(lost.total(), 'row')} of {days}, which it does not send again.",
        code="stray_date",
        params={"file": other.id, "column": name, "first": first, "last": last} | cases,
        partner="Please check its first and last dates, and that it has every row of those days.",
        clerk="Approve it only if those rows should go.",
        engineer='If files carry late or changed rows without the rest of their days, set load = "upsert" with a key.',
    )
