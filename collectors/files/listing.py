"""Everything that lies in a drop at one moment."""

from dataclasses import dataclass, field
from functools import cached_property

from collectors.files.drop import Drop, Entry, readable, why
from collectors.files.names import Names
from landing_core.errors import Unavailable
from landing_core.wording import quoted

DEEPEST = 32  # folders within folders


@dataclass
class Listing:
    files: dict[str, Entry] = field(default_factory=dict)  # by readable path
    unlisted: dict[str, str] = field(default_factory=dict)  # a folder, and why it could not be read

    @cached_property
    def in_lower_case(self) -> dict[str, Entry]:
        return {entry.path.lower(): entry for entry in self.files.values()}

    @property
    def faults(self) -> list[str]:
        return [f"{quoted(folder)} ({reason})" for folder, reason in self.unlisted.items()]


def list_drop(drop: Drop, names: Names, place: str) -> Listing:
    listing, waiting = Listing(), [""]
    while waiting:
        folder = waiting.pop()
        try:
            if folder.count("/") > DEEPEST:
                raise OSError(f"more than {DEEPEST} folders deep")
            files, folders = drop.scan(folder)
        except OSError as error:
            if not folder:
                missing = isinstance(error, FileNotFoundError)
                reason = "there is no such folder. Create it, or correct `url`" if missing else why(error)
                raise Unavailable(f"Could not read {place}: {reason}.") from error
            if not isinstance(error, FileNotFoundError):
                listing.unlisted[readable(folder)] = why(error)
        else:
            listing.files.update({readable(entry.path): entry for entry in files})
            waiting += [inner for inner in folders if not names.is_skipped(inner)]
    return listing
