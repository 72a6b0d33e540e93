"""Say why a file stopped, and name the setting that would read a file of its shape."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, RowProblem
from landing_core.base.wording import counted, listed, quoted, storable
from landing_core.formats.columns import spellings
from landing_core.formats.grid import Grid
from landing_core.settings.reading import ReadOptions
from landing_core.tables.bad_rows import HEADS_A_GROUP, NOT_THE_SUM, BadRows
from landing_core.tables.locate import labels
from landing_core.tables.locate.group_totals import needed_by
from landing_core.tables.locate.header import CellShape, Header, as_params, some, tidy
from landing_core.tables.locate.periods import is_period

_QUOTED_IN_A_MESSAGE = 3
_CLOSE = 0.8
_VALUES = (CellShape.NUMBER, CellShape.DATE)
# Debit and credit, thousands and millions, pence and cents: as a unit, these would be dropped.
_CHANGES_THE_NUMBER = re.compile("[SHDCM]|(?i:k|mn|mio|bn|tsd|db|cd|af|bij|p|ct)")


def near_miss(column: str, headers: Sequence[str]) -> str | None:
    """Find the header that a missing column was most likely renamed to. One date is never another."""
    wanted = spellings(column)[2]
    keys = {spellings(header[:200])[2]: header for header in headers if _digits(header) == _digits(column)}
    near = difflib.get_close_matches(wanted, keys, n=1, cutoff=_CLOSE)
    words = {key: {spellings(word)[2] for word in re.split(r"[\W_]+", header[:200])} for key, header in keys.items()}
    near += [
        key
        for key in keys
        if len(key) >= 3 and len(words[key]) <= 3 and (wanted in words[key] or wanted.startswith(key))
    ]
    return keys[near[0]] if near else None


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _text(value: str) -> str:
    """Write somebody else's text as a setting's value."""
    return json.dumps(storable(value, 60), ensure_ascii=False)


def missing_columns_problem(missing: Sequence[str], grid: Grid, header: Header, options: ReadOptions) -> FileProblem:
    others = header.unused()
    fact = f"The header lacks the {'column' if len(missing) == 1 else 'columns'} {some(missing)}."
    if not header.places:
        fact = f"No row of the file is a header with the columns {some(missing)}."
    problem = FileProblem(
        Reason.MISSING_COLUMN,
        fact,
        params={"missing": list(missing), "headers": as_params(others), "near": {}},
        partner="Please send it with every column, under the agreed headings.",
        clerk="Ask the sender for a file with every column.",
    )
    for cell in others:
        if sum(spellings(name)[2] in spellings(cell[:2000])[2] for name in missing) > 2:
            return replace(
                problem,
                fact=f"{fact} Their names stand together in one cell, {quoted(cell)}.",
                code="delimiter",
                partner="Please send it with each value in a cell of its own.",
                clerk="Ask the sender for a file with each value in a cell of its own.",
                engineer="Set the feed's delimiter if it is an unusual one"
                + (', or give each column its characters, as at = "1-10".' if " " in cell else "."),
            )
    near = {name: storable(found, 200) for name in missing[:20] if (found := near_miss(name, others))}
    instead = f" It has {some(others)} instead." if others else ""
    if shape := next(_shapes_that_lack([name for name in missing if name not in near], grid, header, options), None):
        code, advice = shape
        clerk = "Ask your engineer to look at it, or the sender if its layout has changed."
        return replace(problem, fact=fact + instead, code=code, clerk=clerk, engineer=advice)
    if not others:
        return replace(problem, engineer="If it is often left out, set optional = true." if header.places else "")
    guesses = listed(f'{quoted(found)} may be "{name}"' for name, found in list(near.items())[:5])
    return replace(
        problem,
        fact=fact + (f" {guesses}." if near else instead),
        params={**problem.params, "near": near},
        clerk="Map the column if it was renamed, or ask the sender.",
        engineer="A new name goes in that column's aliases.",
    )


def _shapes_that_lack(
    missing: Sequence[str], grid: Grid, header: Header, options: ReadOptions
) -> Iterator[tuple[str, str]]:
    """Give a code and advice for each shape of file that would explain why those columns have no header."""
    rows = [tidy(row) for row in grid.top]
    filled = [row for row in rows if any(row)]
    if not missing or not filled:
        return
    if not header.places:
        line = " ".join(filter(None, filled[-1]))
        firsts = Counter(row[0] for row in filled)
        if len(filled) == 1 and re.search(labels.NIL_RETURN, line):
            yield "nil", f"If that means that there are no rows, set nil = [{_text(' '.join(line.split()[:3]) + '*')}]."
        if (
            grid.delimiter
            and all(len(row) == 1 for row in filled)
            and len(options.cell_columns) > 1
            and len(filled) > 1
        ):
            yield "fixed_width", 'If it is fixed-width text, give each column its characters, as at = "1-10".'
        if 1 < len(firsts) <= 6 and max(map(len, firsts)) <= 3 and len(set(map(len, filled))) > 1:
            kind = _text(firsts.most_common(1)[0][0])
            yield (
                "record_types",
                f"If its lines are records of several types, set record_type = {kind}, and each column's at.",
            )
        if all(any(CellShape.of(cell) in _VALUES for cell in row) for row in filled[:5]):
            yield "no_header", "If it never has a header, set header_row = 0, or give each column its place with at."
        return
    periods = [cell for cell in header.unused() if CellShape.of(cell) in _VALUES or is_period(cell)]
    if len(periods) > 1 and not options.unpivot:
        names = ["day", "quantity"]
        if len(missing) == 2 and not any(map(is_period, missing)):
            names = sorted(missing, key=lambda name: options.columns[name].is_number)
        setting = f"unpivot = {{ names = {_text(names[0])}, values = {_text(names[1])} }}"
        yield "cross_tab", f"If it is a cross-tab, whose headers are values, set {setting}."
    titles = [cell for row in rows[: max(header.index, 0)] for cell in row] + list(grid.notes)
    below = [row for row in rows[header.index + 1 :] if any(row)]
    starts = [next(filter(None, row)) for row in below if sum(map(bool, row)) <= 2]
    for name in missing[:20]:
        for kind, cells in (("section", starts), ("title", titles)):
            captions = (cell.partition(":")[0].strip() for cell in cells if cell and (":" in cell or kind == "title"))
            if label := next((one for one in captions if one and near_miss(name, [one])), None):
                where = "in the headings of its sections" if kind == "section" else "above the table"
                yield kind, f"If {name} stands {where}, give that column from = {_text(f'{kind}:{label}')}."
    if len(missing) == 1 and not header.unused():
        if (
            len(header.cells) > 1
            and below
            and sum(map(bool, below[0])) == 1
            and not re.search(labels.NIL_RETURN, starts[0])
        ):
            yield "section", f'If {missing[0]} is the heading of each section, give that column from = "section".'
        for place in header.others():
            if any(row[place] for row in below if place < len(row)):
                yield "unnamed_column", f"If {missing[0]} is the column without a header, give it at = {place + 1}."
        if len(grid.sheet_names) > 1:
            yield (
                "sheet_name",
                f'If {missing[0]} is the name of the sheet, give it from = "sheet", and set sheets = "*".',
            )


def bad_rows_problem(bad: BadRows, of_rows: int, options: ReadOptions) -> FileProblem:
    kept = sorted(bad.kept, key=lambda problem: problem.row)
    said = " ".join(f"{problem.message}." for problem in kept[:_QUOTED_IN_A_MESSAGE])
    advice = dict.fromkeys(
        filter(None, (_setting_for(problem, problem.row in bad.doubtful, options) for problem in kept[:20]))
    )
    or_skip = ", skip the bad rows," if bad.count < of_rows else ""
    return FileProblem(
        Reason.BAD_VALUES,
        f"Checking found {counted(bad.count, 'bad row')} of {of_rows:,}. {said}".strip(),
        code="bad_rows",
        params={"bad": bad.count, "rows": of_rows, "columns": sorted(filter(None, bad.columns))},
        partner="Please send a corrected file.",
        clerk=f"Fix the cells{or_skip} or ask the sender for a corrected file.",
        engineer=" ".join(list(advice)[:2]),
        rows=kept,
    )


def _setting_for(problem: RowProblem, is_doubtful: bool, options: ReadOptions) -> str | None:
    """Name the setting under which a bad row would be ordinary, going by its cells."""
    filled = [cell.strip() for cell in problem.cells if cell and cell.strip()]
    first, column = next(iter(filled), ""), options.columns.get(problem.column or "")
    if problem.message.endswith(HEADS_A_GROUP):
        return (
            'To leave such totals out, set where = "NAME is not null" for a column that only they lack, and give it '
            'required = true; or else name them in skip. If they are data, set footers = "none".'
        )
    if balance := next((cell for cell in filled if re.search(labels.IS_BALANCE, cell)), None):
        if balance != first:
            return (
                "To leave such lines out, set where to a condition that they do not meet; "
                'if they are data, set footers = "none".'
            )
        glob = "*balance*" if "balance" in first.lower() else re.sub(r"[\d\[].*", "", first).strip() + "*"
        return f"To leave such lines out, set skip = [{_text(glob)}]."
    if options.record_type and problem.column is None and not first.startswith(options.record_type):
        return "Name each other type of record in skip, in trailer, or in a column's from."
    if (caption := re.search(labels.CAPTION, first)) and len(filled) <= 2:
        return (
            f"If such lines head the rows beneath them, declare a column with from = {_text(f'section:{caption[1]}')}."
        )
    if re.search(labels.TRAILER_TAG, first) and not options.trailer:
        return f"If that line is a trailer, set trailer = {{ label = {_text(first)} }}."
    if is_doubtful and (whole := next((cell for cell in filled if re.search(labels.IS_ALL, cell)), None)):
        leave_out = f"skip = [{_text(whole)}]" if whole == first else "where to a condition that they do not meet"
        return f'If such rows are totals, set {leave_out}; if they are data, set footers = "none".'
    if len(filled) == 1 and not re.search("[0-9]", first):
        is_wrapped = first[0].islower() or not any(problem.cells[:1])
        return "If it is the rest of a cell above, the partner must write each row on one line. " * is_wrapped + (
            'If such lines head the rows beneath them, declare a column with from = "section"; if they are notes, '
            f'set skip = [{_text(" ".join(first.split()[:2]) + "*")}]; if they are data, set footers = "none".'
        )
    if column is None and options.unpivot and NOT_THE_SUM in problem.message:
        return 'If that column is no total of the others, declare it; or set footers = "none" to unpivot it too.'
    if column is None:
        return 'If such a row is data, set footers = "none"; to leave it out, add it to skip.' if is_doubtful else None
    if problem.value is None and column.required and problem.column in needed_by(options.where):
        return f"A row with no {problem.column} is left out only if it is the total of the rows beneath it."
    if problem.value is None:
        is_grouped = not (column.source or column.sql or column.fill) and not any(problem.cells[:1])
        return f'If {problem.column} is written once for each group, give it fill = "down".' if is_grouped else None
    unit = re.fullmatch(r"[-+(]?[0-9][0-9.,' ]*?\s*([^\W\d_]{1,8}[23²³]?|%)", problem.value)
    if column.is_number and unit and not column.unit:
        if _CHANGES_THE_NUMBER.fullmatch(unit[1]):
            return (
                f"If {quoted(unit[1])} gives a sign or a scale, read that cell as text, with keep = false, "
                f"and work {problem.column} out with sql."
            )
        return f"If {problem.column} is always in that unit, give it unit = {_text(unit[1])}."
    if (
        column.kind == "decimal"
        and not column.round
        and re.search(rf"[.,][0-9]{{{column.size[1]},}}[1-9]0*$", problem.value)
    ):
        return f"To round {problem.column}, give it round = true; to keep its places, widen its type."
    return f"If that code is new, add it to the map of {problem.column}." if column.map else None
