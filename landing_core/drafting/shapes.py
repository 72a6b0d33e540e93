"""Recognise what a report does beyond one flat table, and draft the settings that read it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from glob import escape
from itertools import pairwise

from landing_core.base.wording import listed, quoted
from landing_core.drafting.cells import CellKind, Cells, filled, kind_of
from landing_core.drafting.columns import DraftColumn
from landing_core.drafting.layout import BY_PLACE, Layout, is_summary
from landing_core.tables.locate import labels
from landing_core.tables.locate.header import tidy
from landing_core.tables.locate.headings import title_values
from landing_core.tables.locate.periods import headings_of, is_period, longer_periods

_MOST_TITLE_COLUMNS = 8
_LABEL = re.compile(r"[^\W\d_][^\t:\d]{0,29}")
_IDENTIFIES = re.compile(
    r"(?i)invoice|account|acct|iban|customer|client|supplier|currency|depot|branch|store|site|company"
)
# A value that differs in every export would make each file's rows unlike those of any other.
_CHANGES = re.compile(
    r"(?i)\b(?:report|run|batch|job|file|page|rows?|records?|count|total|user|by|notes?|source|sort\w*|filter\w*)\b"
    r"|generat|creat|print|export|balance|saldo|solde|period|date|time|statement"
)
_OF_THE_EXPORT = re.compile(  # a field of an XML element that is about the file, and not about the rows in it
    r"(?i)version|schema|lang|encoding|status|success|generat|creat|print|export|stamp|message|request|count$|total|page"
)
_SERIAL = re.compile(r"(?i)id$|no$|seq|ref|num")
_DOCUMENT = re.compile(r"(?i)\w*(?:invoice|order|note|advice|shipment|delivery)/")  # a root whose number is its rows'
_TURNOVER = re.compile(r"(?i)(?:(?:debit|credit) )?turnover|total (?:debits|credits)")  # beside the closing balance
_OFTEN_EMPTY = re.compile(r"(?i)che(?:ck|que)|note|comment|remark|memo|flag|ref|status|error|mark")
_NO_HEADING = re.compile("|".join((labels.MAY_BE_TOTAL, labels.ROW_COUNT, labels.NOTE, labels.NIL_RETURN, labels.RULE)))


def recognise_shapes(layout: Layout) -> None:
    if layout.sample.grid.has_names:
        _nested_list(layout)
        _parents(layout)
    else:
        _balance_lines(layout)
        _sections(layout)
        _cross_tab(layout)
        _fill_down(layout)
    _title_block(layout)


def glob_of(text: str) -> str:
    """Make a glob for a line of a report, which leaves its dates and numbers open."""
    start = re.sub(r"\s*\d(?:[\d\W]*\d)?\s*|[\r\n]+", "\0", text)
    cut = start if len(start) <= 40 else start[:40].rpartition(" ")[0] or start[:40]
    return re.sub("\0+", "*", escape(cut) + "\0" * (cut != start))


def _title_block(layout: Layout) -> None:
    """Make a column of each labelled value above the table that says whose rows these are."""
    grid = layout.sample.grid
    texts = [*grid.notes, *("\t".join(filled(row)) for row in layout.above)]
    lines = [(number, text) for number, text in enumerate(texts) if text]
    taken = {one.label for one in layout.columns}
    found = tuple(dict.fromkeys(label for _, line in lines for label in _labels_in(line) if label not in taken))
    drafted: list[str] = []
    for label in found:
        values = list(title_values(label, found, lines))
        value = values[0] if len(values) == 1 else None
        if grid.has_names and any(one.cells == {value} for one in layout.columns):
            continue
        is_of_root = grid.format == "XML" and any(label in names for names in grid.parents[:1])
        is_serial = _SERIAL.search(label) and not _DOCUMENT.match("".join(grid.record_paths[:1]))
        is_of_rows = is_of_root and not (_OF_THE_EXPORT.search(label) or is_serial)
        is_outside = (grid.has_names or bool(grid.notes)) and not is_of_rows  # a wrapper or a page has much else
        if (
            not value
            or not re.search(r"\w", value)
            or len(value) > 60
            or _CHANGES.search(label)
            or (is_outside and not _IDENTIFIES.search(label))
        ):
            continue
        is_figure = re.search(r"\d[-/.:]\d\d?[-/.:]\d|\d[.,]\d\d\b|\b(?:19|20)\d\d\b", value) and " " in value
        is_figure = is_figure or (kind_of(value).is_value and not value.replace(" ", "").isdecimal())
        if (not is_figure or re.fullmatch(r"\d\d-\d\d-\d\d", value)) and len(drafted) < _MOST_TITLE_COLUMNS:
            column = layout.add_column(label, {"from": f"title:{label}"}, [value])
            column.type, column.is_code = {"type": "text"}, True
            drafted.append(column.name)
    if drafted:
        layout.notes.append(f"From above the table: {listed(drafted)}. Remove any that changes with each export.")
    taken = {one.label for one in layout.columns}
    if grid.format == "XML" and (rest := [name for names in grid.parents[:1] for name in names if name not in taken]):
        layout.notes.append(f'Not loaded from the root: {listed(rest[:8])}. from = "title:{rest[0]}" would take one.')


def _labels_in(line: str) -> Iterator[str]:
    cells = line[:2000].split("\t")
    found = [cell[: match.start()] for cell in cells if (match := re.search(r":(?:\s|$)", cell))]
    if not found and len(cells) == 2 and (_IDENTIFIES.search(cells[0]) or kind_of(cells[1]) is not CellKind.WORDS):
        found = cells[:1]
    elif not found and (numbered := re.fullmatch(r"(\D+) [\d-]{4,}", line)) and _IDENTIFIES.search(line):
        found = [numbered[1]]
    return (label.strip() for label in found if _LABEL.fullmatch(label.strip()) and label.count(" ") < 4)


def _balance_lines(layout: Layout) -> None:
    """Leave out opening and closing balances, which are no entries."""
    lines = [(row, cell) for row in layout.below for cell in row if cell and re.search(labels.IS_BALANCE, cell[:200])]
    within: dict[int, set[str]] = defaultdict(set)
    for row, label in lines:
        if label == filled(row)[0] and _is_among_its_like(layout, row):
            continue  # it may be an entry, so it stops the sample
        if label == filled(row)[0]:
            named = re.match(r"(?i)\w+ balance", label)
            layout.skip(f"{named[0]}*" if named else glob_of(label))
        else:
            within[row.index(label)].add(label)
    # A ledger's one opening balance is its first entry. With a closing one beside it, neither is.
    for column in layout.columns:
        if len(texts := within.get(column.place or 0, ())) > 1 and "where" not in layout.settings:
            leave_out_balances(layout, column, texts)
    if layout.settings.keys() & {"skip", "where"}:
        layout.notes.append("Its balance lines are no entries, and are left out.")


def _is_among_its_like(layout: Layout, row: Cells) -> bool:
    """Tell whether a line stands between two rows of data, and has all that they have."""
    body, at = layout.body, layout.below.index(row)
    beside = layout.below[max(at - 1, 0) : at + 2 : 2]
    is_alike = not body.compare(row)[1] and len(filled(row)) >= body.usual_fill
    return is_alike and at > 0 and sum(one in layout.data for one in beside) == 2


def leave_out_balances(layout: Layout, column: DraftColumn, texts: Collection[str]) -> None:
    """Draft a `where` against the lines that have those labels in that column."""
    place = column.place or 0
    turnovers = (cell for row in layout.below for cell in row[place : place + 1] if _TURNOVER.fullmatch(cell))
    starts = sorted({re.split(r"[\d'%_]", text)[0].strip() for text in (*texts, *turnovers)})
    layout.settings["where"] = " and ".join(f"coalesce(\"{column.name}\", '') not ilike '{one}%'" for one in starts)


def _sections(layout: Layout) -> None:
    """Make a column of the headings that stand over groups of rows."""
    rows, body = layout.below, layout.body
    if body.usual_fill < 2 or not rows:
        return
    headings: dict[str, list[str]] = defaultdict(list)  # by their label, if they have one
    is_data = [body.fits(row) and not is_summary(row) for row in rows]
    last = max((index for index, fits in enumerate(is_data) if fits), default=0)
    for index, row in enumerate(rows[:last]):
        first, *others = filled(row)
        if row.index(first) > min(body.places) or _NO_HEADING.search(first[:200]):
            continue
        if (caption := re.match(labels.CAPTION, first)) and (not is_data[index] or first.endswith(":")):
            headings[caption[1].strip()].append(first[caption.end() :] or "".join(others[:1]))
        elif not others and len(first) <= 80 and is_data[index + 1] and not body.compare(row)[0]:
            headings[""].append(first)
    titles = [filled(row) for row in layout.above]
    for label, texts in headings.items():
        # The first heading may stand above the header.
        is_above = (
            any(f"{label}:" in cell for row in titles for cell in row)
            if label
            else titles[-1:] and len(titles[-1]) == 1
        )
        if any(texts) and (is_above or not is_data[0]):
            column = layout.add_column(label or "section", {"from": f"section:{label}".rstrip(":")}, filled(texts))
            column.type = {} if all(kind_of(text) is CellKind.DATE for text in texts) else {"type": "text"}
            column.is_code = True
            layout.notes.append(
                f"{column.name} is the heading of each group of rows, such as {quoted(max(texts), 40)}."
            )


def _cross_tab(layout: Layout) -> None:
    """Turn days, weeks or months across the top into rows, since the next file will have other ones."""
    own = {one.place or 0: one for one in layout.columns if one.header}
    found = headings_of(
        {place: one.header for place, one in own.items()}, tidy(layout.above[-1]) if layout.above else []
    )
    headings = {one: found[place] for place, one in own.items() if found[place].measure or "at" not in one.settings}
    periods = {one: heading.group for one, heading in headings.items()}
    across = [one for one, text in periods.items() if is_period(text)]
    kinds = Counter(kind_of(cell) for one in across for cell in one.cells)
    has_digits = all(re.search(r"\d\d", periods[one]) for one in across)
    is_of_numbers = kinds[CellKind.NUMBER] * 2 > kinds.total() - kinds[CellKind.EMPTY]
    if len(across) < (2 if has_digits else 3) or not (is_of_numbers or len(across) > 4):
        return
    longer = longer_periods(periods.values())
    totals = [
        one
        for one, heading in headings.items()
        if one.place and is_of_numbers and (heading.group in longer or any(map(_totals_periods, heading)))
    ]
    if not (across := [one for one in across if one not in totals]):
        return
    if not any(one.header and "at" not in one.settings for one in layout.columns if one not in across + totals):
        layout.settings["header_row"] = layout.header_row
    layout.columns = [one for one in layout.columns if one not in across + totals]
    headers, end = [headings[one].name for one in across], len(layout.columns)
    has_measures = any(headings[one].measure for one in across)
    are_days = not has_measures and all(kind_of(header) is CellKind.DATE and header[2:3] != ":" for header in headers)
    names = layout.add_column("day" if are_days else "period", {}, headers, end)
    values = layout.add_column("value", {}, [cell for one in across for cell in one.cells], end + 1)
    if not are_days:
        names.type, names.is_code = {"type": "text"}, True
    layout.settings["unpivot"] = {"names": names.name, "values": values.name}
    if any("at" in one.settings for one in across):  # those columns no longer go by place
        layout.notes = [note for note in layout.notes if not note.startswith(BY_PLACE)]
    layout.notes.append(f"It is a cross-tab: each cell under {headers[0]} to {headers[-1]} makes a row.")


def _totals_periods(header: str) -> bool:
    """Know "Total", and "Q1 total", which the next file may call "Q2 total"."""
    of = re.search(labels.TOTAL_OF, header)
    return bool(re.search(labels.IS_TOTAL, header) or (of and is_period(of["after"] or of["before"])))


def _fill_down(layout: Layout) -> None:
    """Fill the first columns, where they are written only in the first row of each group."""
    own = [one for one in layout.columns if one.place is not None]
    rows: list[Cells] = [row for row in layout.below if len(filled(row)) > 1 and not is_summary(row)]
    rows = [row for row in rows if not re.match(labels.CAPTION, filled(row)[0])]
    if not rows or not layout.body.compare(rows[0])[0]:
        return
    has_sections = any(one.settings.get("from", "").startswith("section") for one in layout.columns)
    is_report = has_sections or sum(map(is_summary, layout.below)) > 1
    for nth, column in enumerate(own[:3]):
        cells = [row[column.place or 0] if len(row) > (column.place or 0) else "" for row in rows]
        if all(cells):
            if nth or len(set(cells)) == len(cells):
                return
            continue
        repeats = not (has_sections or nth) and any(cell and cell == after for cell, after in pairwise(cells))
        is_grouped = cells[0] and (
            cells.count("") >= max(0.4 * len(cells), 2) or (is_report and len(filled(cells)) > 1)
        )
        is_figure = any(kind_of(cell) is CellKind.NUMBER and not cell.isdecimal() for cell in cells)
        if not is_grouped or repeats or is_figure or _OFTEN_EMPTY.search(column.name) or len(own) - nth < 2:
            return
        if nth and "fill" not in own[nth - 1].settings:
            return
        column.settings["fill"] = "down"
        layout.notes.append(f"{column.name} is written once for each group, so it is filled down. Check that it is so.")


def _nested_list(layout: Layout) -> None:
    """Make a row of each item of a record's one list, where the figures are in the items."""
    lists = [one for one in layout.columns if any(cell.startswith('[{"') for cell in one.cells)]
    amount = r"-?\d+[.,]\d+"
    has_own = any(re.fullmatch(amount, cell) for one in layout.columns for cell in one.cells)
    # In XML a list of one is no list, and would have columns of its own.
    is_split = any(one.header.startswith(f"{own.header}.") for own in lists for one in layout.columns)
    if len(lists) == 1 and (is_split or (not has_own and any(map(_has_figures, lists[0].cells)))):
        layout.settings["explode"] = lists[0].header.replace(".", "/")
    elif lists:
        names = listed(one.name for one in lists)
        layout.notes.append(f"Lists are kept as JSON text, in {names}. Set explode to make rows of one.")


def _parents(layout: Layout) -> None:
    """Read XML's records through a parent that has fields of its own. The next file may have several such parents."""
    grid = layout.sample.grid
    if grid.format != "XML" or not grid.record_paths:
        return
    steps = grid.record_paths[0].split("/")
    for depth, names in enumerate(grid.parents[1:], 2):
        parent = "/".join(steps[:depth])
        has_other_lists = any(path.startswith(f"{parent}/") for path in grid.record_paths[1:])
        if not has_other_lists and not all(map(_OF_THE_EXPORT.search, names)):
            inner = [*steps[depth:], *filter(None, [layout.settings.get("explode")])]
            layout.through = {"records": parent, "explode": "/".join(inner)}
            return


def _has_figures(text: str) -> bool:
    try:
        items = json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        return False
    values = ((name, value) for item in items if isinstance(item, dict) for name, value in item.items())
    return any(
        isinstance(value, str) and (re.fullmatch(r"-?\d+[.,]\d+", value) or re.match("(?i)q(?:ty|uantity)", name))
        for name, value in values
    )
