"""The place that a file fills: its feed, its date and its part."""

from datetime import date
from typing import NamedTuple


class Slot(NamedTuple):
    feed: str
    business_date: date
    part: str = ""


def base_part(part: str) -> str:
    """A file that stands beside the others of its date has a part of its own: "north#17", "#17"."""
    return part.partition("#")[0]


def joined_part(*pieces: str) -> str:
    """Name a part within a part, such as a document of an account: "north:INV-17"."""
    return ":".join(dict.fromkeys(filter(None, pieces))).replace("#", "_")


def is_within(part: str, expected: str) -> bool:
    """Say whether a file of `part` counts for the `expected` one. Every part counts where none is named."""
    return not expected or f"{base_part(part)}:".startswith(f"{expected}:")
