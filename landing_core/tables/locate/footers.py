"""Tell the data rows from what a report puts among them unannounced: repeated headers, totals, notes and trailers.

A row is left out only on evidence that it cannot be data. One that may be either is a bad row, which a person sees.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import ask_sender
from landing_core.base.wording import quoted
from landing_core.formats.columns import Matcher
from landing_core.formats.grid import Grid, Row
from landing_core.tables.account import Omission
from landing_core.tables.bad_rows import ADDS_UP_OTHERS, HEADS_A_GROUP, ITS_TEXT, NOT_DATA
from landing_core.tables.locate import labels
from landing_core.tables.locate.group_totals import ExpectedTotals, GroupTotals, needed_by
from landing_core.tables.locate.header import Header
from landing_core.tables.locate.marked_totals import Found, Rows, are_of_a_series
from landing_core.tables.locate.screen import Screen, Screened, Suspect
from landing_core.tables.locate.totals import Figures, Tally, Totals, as_number, digits
from landing_core.tables.selection import Selection
from landing_core.tables.values.base import ColumnReader, Parsed, nulls


class Doubt(Enum):
    """What is said of a row that is neither surely data nor surely not."""

    ODD = f"{NOT_DATA}: {ITS_TEXT} looks like a heading, a note or a wrong total"
    BELOW = f"{NOT_DATA}: {ITS_TEXT} stands below the table, like a breakdown of its total or a second table"
    SUM = f"{NOT_DATA}: {ITS_TEXT} {ADDS_UP_OTHERS}"
    HEAD = f"{NOT_DATA}: {ITS_TEXT} {HEADS_A_GROUP}"


Verdict = Omission | Doubt | None  # None: it is data
Columns = dict[ColumnReader, Parsed]


@dataclass
class Sifted:
    is_data: pl.Series | None = None  # None: all of the rows are. A doubtful row counts as data.
    doubts: pl.Series | None = None  # for each row, what is doubtful about it
    left_out: dict[Omission, Sequence[int] | pl.Series] = field(default_factory=dict)  # indexes


class RowClassifier:
    """Sorts a sheet's rows, batch by batch, and keeps the sums of those that are data."""

    def __init__(self, grid: Grid, header: Header, readers: Sequence[ColumnReader]) -> None:
        self._header, self._readers = header, readers
        self._options = options = readers[0].context.options
        above = [row[:-1] if options.is_fixed_width else row for row in grid.top[: header.index + 1]]
        self._titles = set(map(_without_page_number, above))
        self._screen = Screen(readers, len(header.cells), [*above, header.cells])
        # In a list of one column, any row at all may be data.
        self._may_have_totals = options.footers == "detect" and len(header.cells) > 1
        self._may_have_notes = self._may_have_totals and not grid.has_names
        self._is_all_data = grid.is_all_data or bool(options.record_type)
        self.totals = Totals(self._screen.numbers)
        self._words = [one for one in readers if not one.column.is_number]
        self._may_have_groups = self._may_have_totals and bool(self._words and self._screen.numbers)
        self._group_totals = GroupTotals()
        # A `where` against the rows that lack a required cell can mean only totals.
        tested = needed_by(options.where) if self._may_have_groups else []
        marking = (one for one in self._words if one.name in tested and one.column.required and not one.column.fill)
        self._expected = next((ExpectedTotals(one.name) for one in marking), None)
        self._headings: list[str] = []
        self._has_numbers_for_ids = any(one.place == 0 and one.column.kind == "integer" for one in readers)
        self._has_bare_rows = False  # of data that have figures and nothing else
        self._gaps_of_data: set[tuple[bool, ...]] = set()  # which cells are empty, in suspects that were data
        self._has_opened = False  # an opening balance was taken for data, in an earlier batch
        self._other_table: int | None = None  # the number of the row at which one starts

    def sift(self, rows: Selection, parsed: Sequence[Parsed], is_even: bool, headings: Sequence[Selection]) -> Sifted:
        """Rows that are `is_even` have no odd text, bad cell or odd width. A total may repeat one of the `headings`."""
        columns = dict(zip(self._readers, parsed, strict=True))
        if not len(rows):
            self._totals_of_groups(rows, columns, False)  # those of earlier batches are checked with the last
        if self._is_all_data or not len(rows):
            return self._all_data(rows, columns)
        is_plain = is_even and not self._other_table and not self._screen.is_needed(rows, columns, self.totals.so_far)
        are_likely = self._may_have_groups and self._group_totals.are_likely(self._rows(rows, columns))
        found = self._totals_of_groups(rows, columns, are_likely) if is_plain else Found()
        if is_plain and not found.indexes:
            return self._all_data(rows, columns)
        self._headings = [*self._headings[-8:], *(text for one in headings for text in one.column(0))]
        screened = self._screen.run(rows, columns)
        numbers = self._numbers(columns)
        found = found if is_plain else self._totals_of_groups(rows, columns, are_likely, screened)
        heads, sums_of_rows = found.heads, {*found.sums}
        if found.indexes:
            screened.is_suspect.scatter(found.indexes, True)
        is_data = ~screened.is_blank & ~screened.is_suspect  # so that a grand total is checked against the rows alone
        if heads:
            screened.is_suspect.scatter(heads, False)
        self.totals.start_batch(numbers)
        indexes = screened.is_suspect.arg_true().extend_constant(len(rows) - 1, 1)
        counts = is_data.cast(pl.Int64).cum_sum()[indexes].to_list()
        sums = {name: (v.fill_null(0) * is_data).cum_sum()[indexes].to_list() for name, v in numbers.items()}
        base = self.totals.so_far  # the earlier batches, and this one's suspects that turn out to be data

        verdicts: dict[Verdict, list[int]] = defaultdict(list, {Doubt.HEAD: heads} if heads else {})
        last_odd, balances = None, []
        for nth, row in enumerate(screened.suspects(numbers)):
            row.is_set_apart |= last_odd == row.index - 1
            above = base.plus(counts[nth], {name: running[nth] for name, running in sums.items()})
            unchecked = found.totals.get(row.index)
            verdict = None if unchecked == [] else self._judge(row, above)
            if unchecked is not None and not isinstance(verdict, Omission):
                stated = {name: row.figures[name] for name in unchecked}
                self.totals.claim(row.number, row.index, above, stated, adds_up=False, is_grand=False)
                verdict = Omission.TOTAL
            elif row.index in sums_of_rows and not isinstance(verdict, Omission):
                verdict = Doubt.SUM
            if self._may_have_totals and row.figures and re.search(labels.IS_BALANCE, row.label or ""):
                balances.append((row, verdict))
            verdicts[verdict].append(row.index)
            last_odd = row.index if verdict else None
            self._has_bare_rows |= verdict is None and row.is_bare
            if verdict is None and not row.label and any(row.figures.values()):
                self._gaps_of_data.add(row.gaps)
            base = base if isinstance(verdict, Omission) or verdict is Doubt.SUM else base.plus(1, row.figures)
        self.totals.so_far = base.plus(counts[-1], {name: running[-1] for name, running in sums.items()})

        if doubted := {*self._doubtful_balances(balances)}:
            verdicts = {why: [one for one in some if one not in doubted] for why, some in verdicts.items()}
            verdicts[Doubt.ODD] = sorted({*verdicts.get(Doubt.ODD, ()), *doubted})
        doubts, left_out = nulls(len(rows)), {why: some for why, some in verdicts.items() if isinstance(why, Omission)}
        if self._other_table:
            doubts.scatter((rows.numbers > self._other_table).arg_true(), Doubt.BELOW.value)
        elif rows.batch.is_last and (total := self.totals.above_a_breakdown()):
            doubts.scatter(((rows.numbers > total) & ~screened.has_reference).arg_true(), Doubt.BELOW.value)
        for why in verdicts.keys() - left_out.keys():
            is_data.scatter(verdicts[why], True)
            if why:
                doubts.scatter(verdicts[why], why.value)
        has_doubts = doubts.null_count() < len(rows)
        return Sifted(
            is_data, doubts if has_doubts else None, {Omission.BLANK: screened.is_blank.arg_true(), **left_out}
        )

    def _numbers(self, columns: Columns) -> dict[str, pl.Series]:
        return {str(reader.place): as_number(columns[reader].values) for reader in self._screen.numbers}

    def _rows(self, rows: Selection, columns: Columns) -> Rows:
        numbers = {str(reader.place): columns[reader].values for reader in self._screen.numbers}
        return Rows([columns[one].cells for one in self._words], numbers, self.totals.so_far.cents, rows.batch.is_last)

    def _totals_of_groups(
        self, rows: Selection, columns: Columns, are_likely: bool, screened: Screened | None = None
    ) -> Found:
        found, expected, indexes = Found(), self._expected, None
        if screened and self._may_have_groups:
            texts = [nth for nth, one in enumerate(self._words) if one.column.kind == "text"]
            found = self._group_totals.labelled(self._rows(rows, columns), texts, screened.starts_with_a_label)
        if not (expected or are_likely):
            return found
        if screened:
            is_other = ~screened.is_blank & ~(screened.is_suspect & screened.has_label)
            indexes = (is_other.scatter(found.indexes, False) if found.indexes else is_other).arg_true()
            rows, columns = rows.take(indexes), {reader: parsed.take(indexes) for reader, parsed in columns.items()}
        some, words, more = self._rows(rows, columns), {one.name: columns[one].cells for one in self._words}, Found()
        if expected:
            more.heads = expected.among(rows.numbers, words, self._numbers(columns), some.cents, some.is_last)
        if are_likely and len(rows) and not (expected and words[expected.column].null_count()):
            more = self._group_totals.unlabelled(some)
        return more if indexes is None else found.plus(more, indexes)

    def _doubtful_balances(self, lines: Sequence[tuple[Suspect, Verdict]]) -> list[int]:
        """A ledger's one opening balance is its first entry. With a closing one beside it, neither is."""
        closing = [row.index for row, _ in lines if re.search(labels.CLOSES, row.label or "")]
        as_data = [row.index for row, verdict in lines if verdict is None]
        had_opened, opens = self._has_opened, bool({*as_data} - {*closing})
        self._has_opened |= opens and not closing
        if had_opened:  # that row has gone by, so the closing one must stop the file
            return sorted({*closing, *as_data}) if closing else []
        return as_data if opens and closing else []

    def _all_data(self, rows: Selection, columns: Columns) -> Sifted:
        numbers = self._numbers(columns) if not rows.batch.is_last or self.totals.has_claims else {}
        self.totals.start_batch(numbers)
        self.totals.so_far = self.totals.so_far.plus(len(rows), {name: some.sum() for name, some in numbers.items()})  # type: ignore[misc]
        return Sifted()

    def _judge(self, row: Suspect, above: Tally) -> Verdict:
        verdict: Verdict = self._as_repetition(row)
        if self._may_have_notes and row.is_at_end:
            verdict = verdict or self._as_trailer(row, above)
        if self._may_have_totals and not self._other_table:
            verdict = verdict or self._as_total(row, above)
        if self._may_have_notes and not row.figures:
            verdict = verdict or self._as_remark(row, above)
        is_unlike = row.is_stunted or (row.is_stranger and row.is_thin)
        is_below = self._may_have_notes and row.is_at_end and row.is_set_apart and is_unlike and above.rows
        return verdict or (Doubt.BELOW if is_below else None)

    def _as_repetition(self, row: Suspect) -> Omission | None:
        """Know a title or the header again, as at the top of each page."""
        if not row.starts_as_a_title:
            return None
        header, wanted = self._header, {name for name in self._header.places if not self._options.columns[name].at}
        places = Matcher(self._options).places(cell or "" for cell in row.cells)
        is_header = len(row.filled) > 1 and bool(wanted) and places.keys() >= wanted
        if _without_page_number(row.cells) in self._titles:
            return Omission.HEADER if is_header or len(header.cells) == 1 else Omission.TITLE
        if is_header and (self._options.unpivot or any(header.place(name) not in places[name] for name in wanted)):
            fact = f"Row {row.number} is a second header, with other columns or another order."
            raise ask_sender(Reason.UNREADABLE, fact, "one table to a file", code="second_header", row=row.number)
        return Omission.HEADER if is_header and (len(wanted) > 1 or row.is_untyped) else None

    def _as_trailer(self, row: Suspect, above: Tally) -> Verdict:
        """Know a closing line that counts the rows: `(40 rows)`, or an undeclared record such as `T,40,18250.75`."""
        text, tag = " ".join(row.filled), row.filled[0]
        shown = re.search(labels.SHOWN_OF, text)
        is_cut = re.search(labels.CUT_SHORT, text) or (shown and shown[1] != shown[2].rstrip(","))
        if is_cut and not row.figures and (row.is_odd or row.is_stranger or text == tag):
            fact = f"The file is incomplete: row {row.number} says {quoted(text)}."
            raise ask_sender(Reason.TRUNCATED, fact, "all of its rows", code="says_incomplete", row=row.number)
        if (row.is_sparse or row.filled[1:] == [str(above.rows)]) and re.search(labels.ROW_COUNT, text):
            if figures := [int(found.replace(",", "")) for found in re.findall("[0-9][0-9,]{0,20}", text)]:
                self.totals.claim_count(row.number, figures)
            return Omission.TRAILER
        if not row.is_last:
            return None
        is_next_id = tag.isdecimal() and (row.before()[0] or "").lstrip("0") == str(int(tag) - 1)
        is_tagged = bool(re.search(labels.TRAILER_TAG, tag)) and not row.is_familiar(0) and not is_next_id
        cells = row.filled[is_tagged or row.is_stranger :]
        count = next((cell for cell in cells if above.rows and cell.lstrip("0") == str(above.rows)), None)
        has_sum = above.rows > 1 and above.shows_any(c for c in cells if c != count and len(digits(c)) > 2 - is_tagged)
        is_padded = count and count[0] == "0" and (row.is_thin or row.is_untyped)
        if count and is_tagged and (has_sum or row.lacks_reference or row.is_ragged or is_padded):
            return Omission.TRAILER
        if cells == [count] and row.is_stranger and not row.figures:
            return Omission.TRAILER
        if is_tagged:
            return Doubt.ODD if count or has_sum or row.lacks_reference else None
        return Doubt.ODD if count == tag and (has_sum or text == tag) else None

    def _as_total(self, row: Suspect, above: Tally) -> Verdict:
        """Leave out a row that adds up, if its label, or what it lacks, shows that this is no chance."""
        label, figures, is_plain = row.label or "", row.figures, not row.word_count
        if not label and (row.has_reference or not any(figures.values()) or not (row.is_thin or row.is_at_end)):
            return None
        adds_up, summed = self._compare(figures, above)
        if not label and summed == ["0"] and self._has_numbers_for_ids:  # 3 is the third id, not the sum of two
            adds_up, summed = False, []
        has_odd_gap = row.is_thin and (row.is_bare or row.gaps not in self._gaps_of_data)
        if not label and summed and row.is_last and re.search(labels.IS_ALL, row.filled[0]):
            label = row.filled[0]
        elif not (label or has_odd_gap or row.lacks_reference) and self.totals.may_be_chance(summed, row.index, above):
            return None
        leads, is_short = label == row.filled[0], row.is_thin or is_plain or row.is_in_group
        is_telling = (adds_up and len(figures) > 1) or any(len(digits(figures[name])) > 3 for name in summed)
        is_unlike = row.lacks_reference and (row.is_thin or (leads and is_plain))
        # Rows under a group's name have no words either, and an id may be a number.
        is_unlike |= row.is_bare and (
            bool(label) or (not self._has_bare_rows and ("0" in summed or "0" not in figures))
        )
        if re.search(labels.IS_TOTAL, label):
            is_total = bool(is_plain or summed or (is_short and adds_up) or (row.is_thin and leads))
        elif re.search(labels.IS_AVERAGE, label):
            is_total = is_plain and any(span.averaged(figures) for span in self.totals.spans(above))
            return (
                Omission.TOTAL
                if is_total
                else Doubt.ODD
                if leads and is_plain and (row.is_at_end or is_unlike)
                else None
            )
        elif re.search(labels.IS_BREAKDOWN, label):
            return Doubt.BELOW if figures and leads and is_short else None
        elif re.search(labels.INVOICE_FOOT, label) and not is_unlike:
            return Doubt.ODD if figures and is_short and (summed or self.totals.is_just_above(above)) else None
        elif not (adds_up and is_unlike) and is_short and not row.has_own_id and self._names_a_group(label, row):
            is_total, is_unlike = adds_up, True
        elif re.search(labels.IS_COMPANY, label) and not (
            is_unlike and (adds_up or (is_plain and row.lacks_reference))
        ):
            return Doubt.ODD if summed and is_telling and is_short else None
        elif label:
            is_named = is_telling or (summed and re.search(labels.ENDS_IN_TOTAL, label))
            is_total = adds_up and (is_unlike or bool(is_named and (is_short or len(figures) > 1)))
        else:
            is_last_sum = row.is_bare and row.is_at_end and (bool(summed) or (adds_up and row.lacks_reference))
            is_total = is_unlike and ((adds_up and is_telling) or is_last_sum)
        has_one_sum = is_total and not label and row.word_count and len(summed) == 1 < len(figures)
        if has_one_sum and self.totals.may_be_chance(summed, row.index, above):
            return Doubt.SUM
        if is_total and leads and any(are_of_a_series(a or "", b or "") for a, b in self._texts_and_above(row)):
            return Doubt.SUM if summed else None  # a supplier may be named Total, and a total may have a line's code
        if is_total and (is_telling or not row.has_own_id) and (figures or not self._misstates_a_sum(row, above)):
            is_grand = bool(re.search(labels.IS_GRAND_TOTAL, label))
            # A group of one row often has no subtotal, so the next one may add up only the last of the rows above it.
            is_right = adds_up or (
                bool(label and (self._headings or not is_grand)) and self.totals.ends_in(figures, row.index)
            )
            self.totals.claim(row.number, row.index, above, figures, is_right, is_grand and adds_up)
            return Omission.TOTAL
        if label:
            is_balance = re.search(labels.IS_BALANCE, label) and (leads or row.is_thin)
            is_out_of_place = is_balance or (leads and row.is_stranger and label[0] != "*")
            is_doubtful = is_total or (
                figures
                and is_short
                and ((summed and (adds_up or is_telling)) or (leads and is_plain and is_unlike) or is_out_of_place)
            )
        else:
            is_stunted = row.is_stunted and (has_odd_gap or row.lacks_reference)
            is_too_large = is_stunted and (len(figures) > 1 or above.rows > 3) and above.is_outweighed_by(figures)
            is_sum = summed and (is_telling or row.is_thin or row.lacks_reference)
            is_odd = (is_sum or is_too_large) if row.is_at_end else summed and adds_up and is_telling
            is_doubtful = bool(is_odd) and (row.word_count <= 1 or row.is_stranger)
        return Doubt.ODD if is_doubtful else None

    def _texts_and_above(self, row: Suspect) -> list[tuple[str | None, str | None]]:
        """Pair each text that no row of data has with the one above it."""
        places = (one.place for one in self._words if one.column.kind == "text" and row.word_count)
        return [(row.cells[place], row.before()[place]) for place in places if not row.is_familiar(place)]

    def _compare(self, figures: Figures, above: Tally) -> tuple[bool, list[str]]:
        """Tell whether figures add up some rows above, and which of them are the sums of several."""
        summed: list[str] = []
        for span in self.totals.spans(above) if any(figures.values()) else ():
            own = [name for name in span.summed(figures) if figures[name] and span.rows > 1]
            if not span.unexplained(figures):
                return True, own
            summed = summed or own
        return False, summed

    def _names_a_group(self, label: str, row: Suspect) -> bool:
        """Tell whether "Total Acme Ltd" stands under the rows, or the heading, of Acme Ltd."""
        if not (found := re.search(labels.TOTAL_OF, label)):
            return False
        group = found["after"] or found["before"]
        return group in self._headings or row.is_above(group)

    def _misstates_a_sum(self, row: Suspect, above: Tally) -> bool:
        """As in "Total: £1,720.75", where the amount is not under its column."""
        texts = (row.cells[reader.place] or "" for reader in self._readers if reader.column.kind == "text")
        amounts = [amount for text in texts for amount in re.findall(labels.AMOUNT, text[:500])]
        spans = list(self.totals.spans(above))
        return bool(amounts and spans and above.sums) and not any(span.shows_any(amounts) for span in spans)

    def _as_remark(self, row: Suspect, above: Tally) -> Verdict:
        """Judge a row that has no figures."""
        filled, is_alone = row.filled, len(row.filled) == 1
        is_second = row.number == self._header.index + 2
        if all(re.search(labels.RULE, cell) for cell in filled) or (row.is_note and (row.is_at_end or is_alone)):
            return Omission.NOTE
        if is_alone and not above.rows and re.search(labels.NIL_RETURN, filled[0]):
            return Omission.NIL
        if is_second and row.is_bare and re.fullmatch(labels.UNITS, " ".join(filled)):
            return Omission.HEADER
        if row.has_reference or not (row.is_untyped or row.is_caption):
            return None
        if not self._other_table and self._starts_another_table(row):
            self._other_table = row.number
            return Doubt.BELOW
        is_prose = bool(re.search(labels.PROSE, " ".join(filled[:2])))
        is_one_text = all(cell[0].islower() for cell in filled[1:])  # a sentence's own commas may have split it
        is_caption = row.is_caption and (is_alone or filled[0].endswith(":") or all(":" in cell for cell in filled))
        is_heading = (
            is_alone and len(self._header.cells) > 2 and (row.is_stranger or (row.is_stunted and bool(above.sums)))
        )
        is_sentence = is_one_text and (row.is_odd or (is_prose and (row.is_stranger or row.is_set_apart)))
        if row.is_at_end and (
            (row.is_set_apart and (is_caption or (is_sentence and row.is_odd) or (is_heading and row.is_stranger)))
            or (row.is_stranger and is_sentence and not filled[0][0].islower())  # not the second line of a cell
        ):
            return Omission.NOTE
        is_stranger = row.is_stranger and not any(map(row.is_familiar, range(1, len(row.cells))))
        is_balance = re.search(labels.IS_BALANCE, filled[0])
        return Doubt.ODD if is_caption or is_sentence or is_heading or is_stranger or is_balance else None

    def _starts_another_table(self, row: Suspect) -> bool:
        """Tell whether a row is the header of another table: different words, even where values should be."""
        words = sum(bool(row.cells[reader.place]) for reader in self._screen.typed)
        return (
            not row.is_last
            and ((words > 0 and (row.is_set_apart or row.is_ragged)) or (words > 1 and row.is_stranger))
            and len({*row.filled}) == len(row.filled) > 1
            and not re.search("[0-9]", "".join(row.filled))
            and not any(map(row.is_familiar, range(len(row.cells))))
        )


def _without_page_number(row: Row) -> tuple[str, ...]:
    return tuple(re.sub(labels.PAGE_NUMBER, "#", cell) for cell in (cell.strip() for cell in row if cell) if cell)
