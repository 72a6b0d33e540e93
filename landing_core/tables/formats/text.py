"""Bytes to UTF-8."""

import codecs
import io
import re
import shutil
from pathlib import Path
from uuid import uuid4

from landing_core.content import Content, head, reader
from landing_core.outcomes import Reason, Stop

_BLOCK = 1 << 16
# Where chardet only guesses, what Excel writes in the West is given these odds over the other encodings.
_USUAL, _ODDS, _MORE_THAN_A_GUESS = "Windows-1252", 10, 0.05
_BETWEEN_WORDS = re.compile(rb"[\x00-/;]+")
_OLD_MAC = re.compile(rb"[^\r\n]*\r+[^\r\n]")


def as_utf8(content: Content, encoding: str | None, scratch: Path) -> Content:
    """The content itself where it already is; otherwise a copy, with line feeds if its lines ended in returns."""
    sample = _sample_unless_utf8(content)
    newline = None if _OLD_MAC.match(head(content, 4096)) else ""
    if sample is None and encoding in (None, "utf-8") and newline == "":
        return content
    encoding = encoding or ("utf-8" if sample is None else _detect(sample))
    try:
        with io.TextIOWrapper(reader(content), encoding, newline=newline) as source:
            if isinstance(content, bytes):
                return source.read().encode()
            copy = scratch / f"{uuid4().hex}.txt"
            with copy.open("w", encoding="utf-8", newline="") as target:
                shutil.copyfileobj(source, target)
            return copy
    except UnicodeError:
        raise Stop(
            Reason.UNREADABLE,
            f"The file is damaged or cut off, or its text is not all in one encoding ({encoding}). "
            "Ask the sender to save it as UTF-8, or give the feed the right encoding.",
        ) from None


def _sample_unless_utf8(content: Content) -> bytes | None:
    """The first stretch that is not UTF-8, which may lie far into the file."""
    with reader(content) as stream:
        block = stream.read(_BLOCK)
        if b"\0" in block[:8]:  # UTF-16 of plain letters would pass for UTF-8
            return block
        decoder = codecs.getincrementaldecoder("utf-8")()
        while block:
            following = stream.read(_BLOCK)
            try:
                decoder.decode(block, final=not following)
            except UnicodeDecodeError:
                return block + following
            block = following
    return None


def _detect(sample: bytes) -> str:
    import chardet

    # chardet knows prose. Among a table's codes and figures it takes "Besançon" for Chinese, so it is shown only the
    # words in question. UTF-16, and markup that may declare its encoding, it must see whole.
    if b"\0" not in sample and not sample.startswith(b"<"):
        sample = b" ".join(word for word in dict.fromkeys(_BETWEEN_WORDS.split(sample)) if not word.isascii())
    in_use = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    ranked = chardet.detect_all(sample, ignore_threshold=True, encoding_era=in_use, prefer_superset=True)
    best, confidence = ranked[0]["encoding"], ranked[0]["confidence"]
    if best is None:
        raise Stop(Reason.UNREADABLE, "The file is neither text nor a workbook. Ask the sender for CSV or Excel.")
    is_rival = any(each["encoding"] == _USUAL and each["confidence"] * _ODDS >= confidence for each in ranked)
    return _USUAL if is_rival and confidence < _MORE_THAN_A_GUESS else best
