"""Account for every row of a file: each is loaded, bad, or left out for a reason."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple, Self

from landing_core.base.wording import counted, listed, quoted, storable

SHOWN_FOR_A_REASON = 20
_MOST_SHOWN = 100
_LONGEST_TEXT = 200


class Omission(StrEnum):
    """Why a row or a sheet is left out. A format may give reasons of its own."""

    BLANK = "blank"
    HEADER = "header"
    TITLE = "title"
    TOTAL = "total"
    TRAILER = "trailer"
    NOTE = "note"
    HEADING = "heading"
    RECORD = "record"
    NIL = "nil"
    SKIP = "skip"
    WHERE = "where"
    WHERE_UNKNOWN = "where_unknown"
    STRUCK = "struck"  # which may go on, after a colon, with a person's reason

    HIDDEN = "hidden"
    NO_HEADER = "no_header"
    NOT_CHOSEN = "not_chosen"


_LABELS: dict[str, str] = {
    Omission.BLANK: "Blank",
    Omission.HEADER: "The header",
    Omission.TITLE: "Above the header",
    Omission.TOTAL: "A total",
    Omission.TRAILER: "A trailer or a count of the rows",
    Omission.NOTE: "A note",
    Omission.HEADING: "A section's heading",
    Omission.RECORD: "A header record",
    Omission.NIL: "Says that there are no rows",
    Omission.SKIP: "Fits the feed's skip",
    Omission.WHERE: "Does not meet the feed's where",
    Omission.WHERE_UNKNOWN: "Has an empty cell that the feed's where tests",
    Omission.STRUCK: "Struck out in review",
    Omission.HIDDEN: "Hidden",
    Omission.NO_HEADER: "Does not have the feed's columns",
    Omission.NOT_CHOSEN: "Not the sheet that the feed reads",
}


def label_of(reason: str) -> str:
    kind, _, why = reason.partition(":")
    if kind == Omission.STRUCK and why:
        return f"{_LABELS[kind]} ({why})"
    return _LABELS.get(reason) or reason.replace("_", " ").capitalize()


class OmittedRow(NamedTuple):
    reason: str
    row: int | None  # within its sheet; None for a line that its format kept from the rows
    text: str
    sheet: str | None = None


class OmittedSheet(NamedTuple):
    reason: str
    name: str
    rows: int | None  # None if it was not opened


class ChangedCells(NamedTuple):
    column: str
    old: str
    new: str
    cells: int
    row: int | None = None  # None where every cell with that value was changed
    sheet: str | None = None


@dataclass
class Account:
    """How a file was read. The counts are whole, and the lists are bounded."""

    rows: int = 0  # of the sheets that were read, blank ones included. Under `unpivot`, each cell counts as a row.
    loaded: int = 0
    bad: int = 0
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by reason
    examples: list[OmittedRow] = field(default_factory=list)
    sheet_count: int = 0  # of the sheets and tables that were left out whole
    sheets: list[OmittedSheet] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # the headers whose cells were left out, with the reasons
    aliases: list[str] = field(
        default_factory=list
    )  # the headers, case-folded, that stood for a column of another name
    changed: int = 0  # cells that were read as something else than is written
    changes: list[ChangedCells] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # see `Grid.facts`
    assumed_date_order: str | None = None  # where it may rest on earlier files, since the file's own dates fit both

    def leave_out(
        self, reason: str, count: int, rows: Iterable[tuple[int | None, str]] = (), sheet: str | None = None
    ) -> None:
        """Count rows, and keep the number and text of the first few."""
        if not count:
            return
        before = self.left_out.get(reason, 0)
        self.left_out[str(reason)] = before + count
        for row, text in islice(rows, max(min(SHOWN_FOR_A_REASON - before, _MOST_SHOWN - len(self.examples)), 0)):
            self.examples.append(OmittedRow(str(reason), row, _kept(text), sheet and _kept(sheet)))

    def leave_out_sheet(self, reason: str, name: str, rows: int | None) -> None:
        self.sheet_count += 1
        if len(self.sheets) < _MOST_SHOWN:
            self.sheets.append(OmittedSheet(str(reason), _kept(name), rows))

    def leave_out_column(self, reason: str, header: str) -> None:
        if len(self.columns) < _MOST_SHOWN:
            self.columns[_kept(header)] = reason

    def change(
        self, column: str, old: str, new: str, *, count: int = 1, row: int | None = None, sheet: str | None = None
    ) -> None:
        """Count cells that were edited, and keep the first few changes. Those of one value add up."""
        self.changed += count
        one = ChangedCells(_kept(column), _kept(old), _kept(new), count, row, sheet and _kept(sheet))
        for nth, other in enumerate(self.changes if row is None else ()):
            if other._replace(cells=count) == one:
                self.changes[nth] = other._replace(cells=other.cells + count)
                return
        if count and len(self.changes) < _MOST_SHOWN * (1 if row else 2):
            self.changes.append(one)

    def stored(self) -> dict[str, Any]:
        """Give it as JSON, without what is empty."""
        lists = {name: list(map(list, getattr(self, name))) for name in ("examples", "sheets", "changes")}
        return {name: value for name, value in (vars(self) | lists).items() if value}

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        """Read back what `stored` gave."""
        account = cls(**{name: value for name, value in stored.items() if name in cls.__dataclass_fields__})
        account.examples = [OmittedRow(*row) for row in account.examples]
        account.sheets = [OmittedSheet(*sheet) for sheet in account.sheets]
        account.changes = [ChangedCells(*change) for change in account.changes]
        return account

    @property
    def summary(self) -> str:
        """Such as "7 rows: 3 good, 1 bad and 3 left out". Empty for a file that was never read."""
        counts = {"good": self.loaded, "bad": self.bad, "left out": sum(self.left_out.values())}
        parts = [f"{count:,} {what}" for what, count in counts.items() if count]
        return f"{counted(self.rows, 'row')}: {listed(parts)}" if parts else ""

    def omissions(self) -> list[tuple[str, list[str]]]:
        """Give a line for each reason, for each sheet and for the edits, with the rows to show beneath it."""
        lines = []
        for reason, count in self.left_out.items():
            shown = [_described(row) for row in self.examples if row.reason == reason]
            more = [f"and {count - len(shown):,} more"] if 0 < len(shown) < count else []
            lines.append((f"{label_of(reason)}: {counted(count, 'row')}", shown + more))
        for reason, name, rows in self.sheets:
            size = "" if rows is None else f", with {counted(rows, 'row')}"
            lines.append((f"{label_of(reason)}: the sheet {quoted(name)}{size}", []))
        if self.sheet_count > len(self.sheets):
            lines.append((f"And {counted(self.sheet_count - len(self.sheets), 'more sheet')}", []))
        for reason in dict.fromkeys(self.columns.values()):
            headers = [quoted(header) for header, its in self.columns.items() if its == reason]
            lines.append((f"{reason}: the column{'s' * (len(headers) > 1)} {listed(headers)}", []))
        if self.changed:
            unlisted = self.changed - sum(change.cells for change in self.changes)
            shown = [*map(_change_described, self.changes), *[f"and {unlisted:,} more"] * bool(unlisted)]
            lines.append((f"Changed: {counted(self.changed, 'cell')}", shown))
        return lines

    @property
    def encoding(self) -> str:
        """Say how its text was decoded, and which words depend on that. Empty for UTF-8."""
        if not (name := self.facts.get("encoding")):
            return ""
        words = listed(map(quoted, self.facts.get("encoding_words", ())))
        guessed = " (guessed)" if self.facts.get("encoding_guessed") else ""
        return f"{name}{guessed}" + (f", which gives {words}" if words else "")


def _kept(text: str) -> str:
    return storable(text, _LONGEST_TEXT)


def _described(omitted: OmittedRow) -> str:
    where = [*([quoted(omitted.sheet)] if omitted.sheet else []), *([f"row {omitted.row}"] if omitted.row else [])]
    return f"{', '.join(where)}: {omitted.text}" if where else omitted.text


def _change_described(change: ChangedCells) -> str:
    old, new = (quoted(text) if text else "empty" for text in (change.old, change.new))
    if change.row is None:
        return f"{change.column}: {old} to {new}, in {counted(change.cells, 'cell')}"
    return _described(OmittedRow("", change.row, f"{change.column}: {old} to {new}", change.sheet))
