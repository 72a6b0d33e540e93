"""`after = "move"`: sort files that have been dealt with into completed/ and failed/."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import PurePosixPath

from collectors.files.drop import Drop, Entry, as_bytes, readable
from landing_core.delivery import Outcome
from landing_core.outcomes import Status

COMPLETED, FAILED = "completed", "failed"
_LONGEST_STEM = 50  # characters kept of a name too long to take a suffix


def folder_for(outcomes: Sequence[Outcome]) -> str | None:
    """None leaves a file where it is: it waits for a person, or it is not ours."""
    statuses = {outcome.status for outcome in outcomes}
    if Status.HELD in statuses or statuses <= {Status.IGNORED}:
        return None
    return FAILED if Status.REJECTED in statuses or statuses == {Status.DISMISSED} else COMPLETED


class Sorter:
    def __init__(self, drop: Drop, now: datetime) -> None:
        self._drop, self._now = drop, now
        self._made: set[str] = set()

    def move(self, entry: Entry, folder: str, reasons: Sequence[Outcome] = ()) -> bool:
        """False if the file is no longer the one that was listed."""
        target = self._free_name(f"{folder}/{entry.path}")
        if self._drop.find(entry.path) != entry:
            return False
        if reasons:  # first, so that a crash never leaves a failed file unexplained
            note = {"file": readable(entry.path), "moved_at": self._now.isoformat(), **_explained(reasons)}
            self._drop.write(_note_for(target), json.dumps(note, indent=2, ensure_ascii=False).encode())
        self._drop.move(entry, target)
        return True

    def _free_name(self, wanted: str) -> str:
        *folders, name = wanted.split("/")
        for folder in itertools.accumulate(folders, "{}/{}".format):
            if folder not in self._made:
                self._drop.make_folder(folder)
                self._made.add(folder)
        stem, suffix = PurePosixPath(name).stem, PurePosixPath(name).suffix
        if len(as_bytes(name)) > 200:
            stem, suffix = stem[:_LONGEST_STEM], suffix[:10]
        moment = f".{self._now:%Y%m%dT%H%M%SZ}"
        tags = itertools.chain(["", moment], (f"{moment}-{count}" for count in itertools.count(2)))
        candidates = ("/".join([*folders, stem + tag + suffix]) for tag in tags)
        return next(path for path in candidates if self._drop.find(path) is None)


def _note_for(path: str) -> str:
    return f"{path}.reason.json"


def _explained(outcomes: Sequence[Outcome]) -> dict[str, object]:
    """An archive has an outcome for each file in it; the first that failed speaks for the whole."""
    worst = min(outcomes, key=lambda outcome: outcome.status != Status.REJECTED)
    summary = {"status": worst.status, "reason": worst.reason, "message": worst.message}
    return {**summary, "files": [asdict(outcome) for outcome in outcomes]}
