"""The reference that each of our messages bears, by which an answer to it is known."""

import re
import secrets
from collections.abc import Sequence

# Consonants alone: a reference must never spell a word, or look like a date to whatever reads the subject.
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_REFERENCE = re.compile(rf"\bFD-[{_LETTERS}]{{10}}\b", re.IGNORECASE)
_MOST_REFERENCES = 100


def new_reference() -> str:
    return "FD-" + "".join(secrets.choice(_LETTERS) for _ in range(10))


def references_in(refers_to: Sequence[str], subject: str | None) -> list[str]:
    return _REFERENCE.findall(" ".join([subject or "", *refers_to]))[:_MOST_REFERENCES]
