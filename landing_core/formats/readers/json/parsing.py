"""Parse JSON a block at a time. The items of a long list stay on disk, as stretches, until they are read."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO
from uuid import uuid4

import polars as pl

from landing_core.base.content import Content, head, reader, size_of
from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.formats.documents import document_grid, lines_grid
from landing_core.formats.grid import Grid
from landing_core.formats.input import InputFile
from landing_core.formats.limits import DOCUMENT_BYTES, MIB, MOST_NESTING, too_deep, too_large
from landing_core.formats.problems import cut_off, malformed
from landing_core.formats.readers.json.templates import flatten_alike
from landing_core.formats.records import Number, Stretch, opened, repeated_field

BLOCK = 4 * MIB
HEAD = 64 << 10  # of a long list, parsed at once: its records are recognised by these

_LONGEST_LINE = 16 * MIB
_NOT_ASCII = bytes(range(128, 256))
_NOT_PUNCTUATION = bytes(range(256)).translate(None, b'"[]{}')
_BETWEEN_RECORDS = re.compile(rb"\},\s*\{")
_NO_COMMA = re.compile(rb"\}\s*\{")
_TAIL = 16 << 10  # of a block, in which the end of a record is sought
_STRING = r'"(?:[^"\\]|\\(?s:.))*"'


def _balanced(depth: int, but: str = "") -> str:
    """Give a pattern for text in which every bracket that opens closes again, as far as that depth."""
    nested = rf"|[\[{{]{_balanced(depth - 1)}[\]}}]" if depth else ""
    return rf'(?:[^"\[\]{{}}{but}]|{_STRING}{nested})*'


_MEMBERS, _ITEM = _balanced(32), _balanced(32, but=",")
_ITEMS = f"{_MEMBERS},"
_RECORD = rf"\s*\{{{_MEMBERS}\}}\s*"


def json_grid(file: InputFile) -> Grid:
    text = _JsonText(file.text)
    try:
        if text.has_a_record_a_line():
            return lines_grid(text.lines, file, text.has_name)
        if text.has_records_end_to_end():
            return lines_grid(text.end_to_end, file, text.has_name)
        return document_grid("JSON", _with_names(text.document()), file)
    except RecursionError:
        raise too_deep() from None
    except UnicodeEncodeError:
        raise malformed("The JSON is damaged: a \\u escape gives half of a character.") from None


def _record(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(fields)
    if len(record) < len(fields):
        [(name, _)] = Counter(name for name, _ in fields).most_common(1)
        raise repeated_field(name)
    return record


_decoder = partial(json.JSONDecoder, parse_float=Number, parse_int=Number, parse_constant=str)
_DECODER = _decoder(object_pairs_hook=_record)


class _JsonText:
    def __init__(self, content: Content) -> None:
        self._content, self._size = content, size_of(content)
        self._start = 3 if head(content, 3) == codecs.BOM_UTF8 else 0

    def has_a_record_a_line(self) -> bool:
        with reader(self._content) as stream:
            stream.seek(self._start)
            lines = filter(None, (line.strip() for line in iter(lambda: stream.readline(_LONGEST_LINE), b"")))
            first = next(lines, b"")
            return first.startswith(b"{") and first.endswith(b"}") and next(lines, b"").startswith(b"{")

    def lines(self) -> Iterator[Any]:
        def records(block: bytes, at: int) -> Iterator[Any]:
            for line in block.split(b"\n"):
                if text := line.removeprefix(codecs.BOM_UTF8).rstrip():
                    yield self._parse(text, at.__add__)
                at += len(line) + 1

        with reader(self._content) as stream:
            stream.seek(at := self._start)
            while block := stream.read(BLOCK) + stream.readline(DOCUMENT_BYTES):
                if len(block) == BLOCK + DOCUMENT_BYTES:
                    raise too_large(f"The file has a line of more than {DOCUMENT_BYTES // MIB} MiB")
                if len(block) < HEAD:
                    yield from records(block, at)
                else:
                    yield Stretch(0, partial(records, block, at), partial(flatten_alike, block, _DECODER))
                at += len(block)

    def has_records_end_to_end(self) -> bool:
        """Say whether records follow one another with no list around them, as jq and Firehose write them."""
        start = self._read(self._start, MIB)
        return bool(_NO_COMMA.search(start) and _length(rf"{_RECORD}\{{", start))

    def end_to_end(self) -> Iterator[Any]:
        at = self._start
        while (block := self._read(at, at + BLOCK)).strip():
            if not (records := _whole_records(block)):  # the next is long, or broken
                block = self._read(at, at + DOCUMENT_BYTES)
                if not (records := _whole_records(block)) and len(block) == DOCUMENT_BYTES:
                    raise too_large(f"The JSON has a record that does not end within {DOCUMENT_BYTES // MIB} MiB")
            for record in records or [block]:
                yield self._parse(record, at.__add__)
                at += len(record)

    def has_name(self, name: str) -> bool:
        """Say whether any field may have that name, without parsing."""
        forms = {json.dumps(name, ensure_ascii=is_escaped).encode() for is_escaped in (False, True)}
        blocks = (self._read(at, at + BLOCK + max(map(len, forms))) for at in range(0, self._size, BLOCK))
        return any(form in block for block in blocks for form in forms)

    def document(self) -> Any:
        if self._size <= BLOCK:
            return self._parse(self._read(self._start, self._size), self._start.__add__)
        # What is left once the stretches are cut out is still JSON, with a marker in place of each.
        marker, outline = uuid4().hex, bytearray()
        stretches: list[Stretch] = []
        shifts = [(0, self._start)]  # from each place in the outline on, how much further into the file it lies
        with reader(self._content) as stream:
            for at, text, is_stretch in _pieces(stream, self._start):
                if is_stretch:
                    outline += f'{{"{marker}":{len(stretches)}}},'.encode()
                    stretches.append(self._stretch(at, text))
                    shifts.append((len(outline), at + len(text) - len(outline)))
                else:
                    outline += text
                if len(outline) > DOCUMENT_BYTES:
                    raise too_large(f"The JSON has more than {DOCUMENT_BYTES // MIB} MiB outside its long lists")

        def record(fields: list[tuple[str, Any]]) -> Any:
            return stretches[int(fields[0][1])] if fields and fields[0][0] == marker else _record(fields)

        def in_file(at: int) -> int:
            return at + max(entry for entry in shifts if entry[0] <= at)[1]

        return self._parse(outline, in_file, _decoder(object_pairs_hook=record))

    def _stretch(self, at: int, text: bytes) -> Stretch:
        read = partial(self._read, at, at + len(text) - 1)  # without its last comma
        count = 1 + text.count(b"{", 0, HEAD) * len(text) // min(len(text), HEAD)
        return Stretch(
            count, lambda: self._parse(b"[%b]" % read(), (at - 1).__add__), lambda: flatten_alike(read(), _DECODER)
        )

    def _read(self, start: int, end: int) -> bytes:
        with reader(self._content) as stream:
            stream.seek(start)
            return stream.read(end - start)

    def _parse(
        self, data: bytes | bytearray, in_file: Callable[[int], int], decoder: json.JSONDecoder = _DECODER
    ) -> Any:
        text = data.decode()
        try:
            return decoder.decode(text)
        except json.JSONDecodeError as error:
            is_cut = error.pos > 0 and (not text.rstrip().endswith(("}", "]")) or error.pos >= len(text.rstrip()))
            raise self._invalid(in_file(len(text[: error.pos].encode())), error.msg, is_cut) from None

    def _invalid(self, at: int, complaint: str, is_cut: bool) -> FileProblem:
        line, column = 1, 1
        for start in range(self._start, at, BLOCK):
            block = self._read(start, min(start + BLOCK, at))
            _, ends_a_line, rest = block.rpartition(b"\n")
            line, column = line + block.count(b"\n"), (1 if ends_a_line else column) + len(rest.decode(errors="ignore"))
        if is_cut:
            return cut_off("The JSON", f" at line {line}")
        fact = f"The file is not valid JSON at line {line}, character {column}: {complaint.lower()}."
        return malformed(fact, line=line)


def _pieces(stream: BinaryIO, at: int) -> Iterator[tuple[int, bytes, bool]]:
    """Cut a document into pieces. Give each one's place and text, and whether it is whole items of a long list."""
    brackets = bytearray()  # those that are open, having not closed within a block
    last, size = b"", BLOCK
    while stream.seek(at) >= 0 and (block := stream.read(size)):
        is_in_list = brackets.endswith(b"[")
        if is_in_list and last in (b"[", b",") and (length := _whole_items(block[: HEAD if last == b"[" else None])):
            yield at, block[:length], last == b","
            at, last = at + length, b","
            continue
        length = _length(_ITEM if is_in_list else _MEMBERS, block)
        last = block[length : length + 1]
        if last in (b"[", b"{"):
            brackets += last
            if len(brackets) > MOST_NESTING:
                raise too_deep()
        elif last in (b"]", b"}") and brackets:
            brackets.pop()
        elif last != b",":  # the block has ended, perhaps inside a string; or the document is broken
            last = b""
            if not length and len(block) == size <= DOCUMENT_BYTES:
                size *= 2
                continue
            length = length or len(block)
        yield at, block[: length + len(last)], False
        at, size = at + length + len(last), BLOCK


def _whole_items(block: bytes) -> int:
    """Measure the items that a block of a list starts with. Where no quote is escaped, its punctuation alone tells."""
    gap = max((found.start() + 2 for found in _BETWEEN_RECORDS.finditer(block, max(len(block) - _TAIL, 0))), default=0)
    if gap and not (b"\\" in block and b'\\"' in block):
        marks = block[:gap].translate(None, _NOT_PUNCTUATION)
        if _length(_MEMBERS, marks) == len(marks):
            return gap
    return _length(_ITEMS, block)


def _whole_records(block: bytes) -> list[bytes]:
    text = pl.Series([block[: _length(f"(?:{_RECORD})*", block)]]).cast(pl.String)
    return [record.encode() for record in text.str.extract_all(_RECORD).item()]


def _length(pattern: str, block: bytes) -> int:
    """Measure the longest start of a block that matches. Polars' engine does this ten times as fast as Python's."""
    text = pl.Series([block.rstrip(_NOT_ASCII)]).cast(pl.String)  # it may end inside a character
    return text.str.extract(rf"\A{pattern}", 0).str.len_bytes().item() or 0


def _with_names(document: Any) -> Any:
    """Make records of rows that are arrays, named by the first of them or by a list of names beside them."""
    if isinstance(document, dict):
        names = next((document[key] for key in ("columns", "headers", "fields") if key in document), None)
        tables = {key: [names, *rows] for key, rows in document.items() if _is_table(rows)} if names else {}
        return document | {key: _with_names(table) for key, table in tables.items() if _is_table(table)}
    if not _is_table(document) or not all(isinstance(name, str) for name in document[0]):
        return document
    names, *rows = document

    def records() -> Iterator[Any]:
        for number, row in enumerate(opened(rows), 1):
            if len(cells := row if isinstance(row, list) else [row]) != len(names):
                fact = f"Row {number} has {len(cells)} fields where the header has {len(names)}."
                raise ask_sender(Reason.BAD_VALUES, fact, "a corrected file", code="ragged_array", row=number)
            yield _record(list(zip(names, cells, strict=True)))

    return [Stretch(len(rows), records)] if Stretch in map(type, rows) else list(records())


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, list | Stretch) for row in value)
