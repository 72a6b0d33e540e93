"""Hold a file with too few rows, or too many."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date
from itertools import islice

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.wording import counted
from landing_core.manifest.files import File
from landing_core.processing.evidence import TELLING, row_hashes
from landing_core.processing.history import RECENT
from landing_core.settings.feed import Feed
from landing_core.tables.account import Omission
from landing_core.tables.table import Table

_ENOUGH = 5  # files before there is such a thing as usual
_FACTOR = 3  # how far outside the range a count may lie
_SLACK = 10  # rows; among small counts, a large ratio means nothing
_COPIES = "copies"  # the key of a person's answer that a file may have all of its rows again


def check_size(feed: Feed, file: File, count: int, earlier: Iterable[File]) -> None:
    """`earlier` are the files that show what is usual, newest first."""
    if complaint := _odd_size(feed, file, count, earlier) if feed.rows == "usual" else outside_limits(feed, count):
        partner, clerk = "Please tell us whether it is complete.", "Approve it if that is right."
        raise FileProblem(Reason.ROW_COUNT, complaint, params={"rows": count}, partner=partner, clerk=clerk)


def _odd_size(feed: Feed, file: File, count: int, earlier: Iterable[File]) -> str | None:
    day = file.slot.business_date
    recent = list(islice((one for one in earlier if one.row_count), RECENT))
    complaint = _unusual(count, day, [(one.slot.business_date, one.row_count or 0) for one in recent])
    if complaint and feed.merges and file.spans:  # a month to date starts small each month
        days = _days_covered(feed, file)
        scaled = [(one.slot.business_date, (one.row_count or 0) * days // _days_covered(feed, one)) for one in recent]
        return _unusual(count, day, scaled) and complaint
    return complaint


def _days_covered(feed: Feed, file: File) -> int:
    """Count the days from its first row to its own date, so that a file that was cut short covers no fewer."""
    day, name = file.slot.business_date, feed.window_column or next(iter(file.spans), "")
    first, last = map(date.fromisoformat, file.spans[name]) if name in file.spans else (day, day)
    return (max(last, day) - first).days + 1


def outside_limits(feed: Feed, count: int) -> str | None:
    """Complain of a number of rows that `rows = [min, max]` does not allow."""
    if isinstance(feed.rows, str) or feed.rows[0] <= count <= feed.rows[1]:
        return None
    return f"It has {counted(count, 'row')}, and this feed's files must have {feed.rows[0]:,} to {feed.rows[1]:,}."


def check_is_one_copy(feed: Feed, table: Table, is_dated: bool, answers: Collection[str]) -> None:
    """Hold a file that has its header and all of its rows again: it was exported twice, or its sheet was copied."""
    headers = table.account.get("left_out", {}).get(Omission.HEADER, 0)
    if headers < 2 or _COPIES in answers:
        return
    # Two depots may have the same stock, but hardly the same events.
    by_sheet = {name for name, column in feed.columns.items() if is_dated and column.source == "sheet"}
    hashes = row_hashes(table, [name for name in table.schema if name not in {"_row", *by_sheet}])
    for copies in (headers, 2):
        size, rest = divmod(len(hashes), copies)
        if not rest and hashes[size:].equals(hashes[:-size]) and hashes.n_unique() >= TELLING:
            times = "twice" if copies == 2 else f"{copies} times"
            raise FileProblem(
                Reason.ROW_COUNT,
                f"It has the same {counted(size, 'row')} {times}, each time under the header.",
                code="copies",
                params={"rows": table.row_count, "cases": {"allow": (_COPIES, "has all of its rows again")}},
                partner="Please send it with each row once.",
                clerk="Ask for it again with each row once, or approve it if they are meant to repeat.",
                engineer="If one sheet is a copy of another, leave it out of sheets." if feed.sheets else "",
            )


def _unusual(count: int, day: date, recent: Sequence[tuple[date, int]]) -> str | None:
    """Say how a count is unlike the recent ones, which are newest first."""
    if len(recent) < _ENOUGH:
        return None
    counts = [rows for _, rows in recent]
    same_weekday = [rows for other, rows in recent if other.weekday() == day.weekday()]
    is_frequent = (recent[0][0] - recent[-1][0]).days < 7 * (len(recent) - 1)
    if is_frequent and not same_weekday:  # the first Sunday may be nothing like the days before
        return None
    least, most = min(same_weekday if is_frequent and len(same_weekday) >= 3 else counts), max(counts)
    if min(least / _FACTOR, least - _SLACK) <= count <= max(most * _FACTOR, most + _SLACK):
        return None
    usual = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    return f"It has {counted(count, 'row')}, where files like it have lately had {usual}."
