"""Settle, once for each column, which of two ways it is written in: 1.234 and 03/04/2026 can each be read in both."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem
from landing_core.base.wording import quoted, storable
from landing_core.tables.selection import Selection
from landing_core.tables.values.base import ColumnReader

_DOUBTS_KEPT = 400
_CHOICES = {"date_order": ["dmy", "mdy", "ymd"], "decimal_mark": [".", ","], "negative_side": ["CR", "DR"]}


@dataclass
class Evidence:
    votes: Counter[str] = field(default_factory=Counter)  # for each way, the cells that can be read only so
    doubts: list[str] = field(default_factory=list)  # cells whose value depends on the way

    @property
    def verdict(self) -> str | None:
        return next((way for way, count in self.votes.most_common(1) if count), None)

    def add(self, other: "Evidence") -> None:
        self.votes += other.votes
        self.doubts = list(dict.fromkeys(self.doubts + other.doubts))[:_DOUBTS_KEPT]


class TwoWayReader(ColumnReader):
    setting: str  # the one that pins the way
    usual_way: str
    way: str | None = None
    proved: str | None = None  # the way, if the column's own cells showed it
    assumed: str | None = None  # the way, if it may rest on what earlier files showed
    # Filled in once all of a file's readers exist.
    peers: Sequence["TwoWayReader"] = ()
    _surveyed: Evidence | None = None

    @abstractmethod
    def weigh(self, cells: pl.Series, rows: Selection) -> Evidence: ...

    @abstractmethod
    def from_outside(self, doubts: Sequence[str]) -> str | None:
        """The way, if something other than the cells shows it."""

    @abstractmethod
    def question(self, cell: str) -> tuple[str, str]:
        """Say what a cell's two readings are, and which settings choose them."""

    def way_for(self, cells: pl.Series, rows: Selection) -> str:
        self.way = self.way or getattr(self.context.options, self.setting)
        if self.way is None:
            evidence = self.weigh(cells, rows)
            self.way = self.proved = evidence.verdict
            if self.way is None and evidence.doubts:
                self.way = self._settle() or self._give_up(cells, evidence.doubts[0], rows)
        return self.way or self.usual_way

    def settle_first(self) -> None:
        """Take the way from `whole_file`, before any batch is read, so that no edited cell has a say in it."""
        if getattr(self.context.options, self.setting):
            return
        self._survey([self])
        if self._surveyed and (self._surveyed.verdict or self._surveyed.doubts):
            self.way = self._settle()
            for rows in self.whole_file() if self.way is None else ():  # to find the cell that is in doubt
                self.way_for(self.clean(rows.column(self.place)), rows)

    def check_consistent(self, cells: pl.Series, is_other_way: pl.Series, rows: Selection) -> None:
        """Skipping the rows written the other way would leave the doubtful ones among them read wrongly."""
        options = self.context.options
        if options.bad_rows == "skip" and not getattr(options, self.setting) and is_other_way.any():
            index = is_other_way.arg_true()[0]
            raise self.ambiguous(
                f"mixed_{self.setting}",
                rows.number(index),
                cells[index],
                "is not written the way the other rows are, so the mixed column is ambiguous.",
                self.setting,
                wanted="a file that keeps to one way",
                engineer=f"Or set {self.setting}.",
            )

    def doubts_of_peers(self) -> list[list[str]]:
        """Give the doubtful cells of each other column of its kind that does not show its own way."""
        found = (peer._surveyed for peer in self.peers if peer.setting == self.setting and peer is not self)
        return [evidence.doubts for evidence in found if evidence and not evidence.verdict]

    def _settle(self) -> str | None:
        self._survey([self])
        own = self._surveyed or Evidence()
        if own.verdict:
            self.proved = own.verdict
            return own.verdict
        peers = [peer for peer in self.peers if peer.setting == self.setting]
        self._survey(peers)
        shown = {peer._surveyed.verdict for peer in peers if peer._surveyed} - {None}
        return shown.pop() if len(shown) == 1 else self.from_outside(own.doubts)

    def _survey(self, readers: Sequence["TwoWayReader"]) -> None:
        """Read through the file, once for them all, until each of those columns has shown its way."""
        for whole_file in dict.fromkeys(reader.whole_file for reader in readers):
            waiting = {one: Evidence() for one in readers if one._surveyed is None and one.whole_file == whole_file}
            for rows in whole_file() if waiting else ():
                for reader, evidence in waiting.items():
                    evidence.add(reader.weigh(reader.clean(rows.column(reader.place)), rows))
                    reader._surveyed = evidence
                waiting = {reader: evidence for reader, evidence in waiting.items() if not evidence.verdict}
                if not waiting:
                    break

    def _give_up(self, cells: pl.Series, doubt: str, rows: Selection) -> str:
        index = cells.str.contains(doubt, literal=True).arg_true()[0]
        readings, settings = self.question(doubt)
        complaint = f"is ambiguous, and nothing else in the file settles it. {readings}"
        raise self.ambiguous(self.setting, rows.number(index), cells[index], complaint, self.setting, engineer=settings)

    def ambiguous(
        self,
        code: str,
        row: int,
        cell: str,
        complaint: str,
        setting: str | None,
        *,
        wanted: str = "",
        engineer: str = "",
    ) -> FileProblem:
        """Hold the file over one cell. `setting` would settle it, and `wanted` is what the sender could send."""
        params = {"row": row, "column": self.name, "value": storable(cell, 200)}
        return FileProblem(
            Reason.AMBIGUOUS,
            f"Row {row}, {self.name}: {quoted(cell)} {complaint}",
            code=code,
            params=params | ({"setting": setting, "choices": _CHOICES[setting]} if setting else {}),
            partner=f"Please send {wanted}." if wanted else "Please tell us which is meant.",
            clerk=f"Ask the sender for {wanted}." if wanted else "Say how it is written.",
            engineer=engineer,
        )
