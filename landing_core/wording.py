"""Small pieces of the sentences that people read."""

import difflib
from collections.abc import Iterable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], joiner: str = "and") -> str:
    *others, last = [str(item) for item in items] or [""]
    return f"{', '.join(others)} {joiner} {last}" if others else last


def quoted(text: str, most: int = 80) -> str:
    """Somebody else's text, cut to a length that fits a sentence."""
    return f'"{text if len(text) <= most else text[: most - 1] + "…"}"'


def did_you_mean(wrong: str, right: Iterable[str], cutoff: float = 0.4) -> str:
    nearest = difflib.get_close_matches(wrong.lower(), list(right), n=1, cutoff=cutoff)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


def first_line(error: BaseException) -> str:
    """A library's complaint, without its essay."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
