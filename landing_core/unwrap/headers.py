"""Header fields, and the text, parameters and addresses in them.

The standard library's header objects cost more than all the rest of a mail, and lose names that
real mailers write: unquoted spaces, a character split between two continuations, GBK labelled gb2312.
"""

import binascii
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from urllib.parse import unquote_to_bytes

from landing_core.base.encodings import WESTERN_EUROPE, decode
from landing_core.unwrap.limits import MOST_HEADER
from landing_core.unwrap.problems import LimitExceeded

# A field runs on over folded lines, and over a parameter that its mailer forgot to indent.
_FIELD = re.compile(
    rb"^([!-+\--9;-~]++)[ \t]*+:(.*+(?:(?:\n[ \t]|(?:(?<=;)|(?<=;\r))\n(?=[\w*]++=)).*+)*+)\n?", re.MULTILINE
)
_BLANK_LINE = re.compile(rb"\n\r?\n")
_ENCODED_WORD = re.compile(r"=\?([\w.:-]*+)(?:\*[\w-]*+)?\?([bq])\?([^?]*+)\?=", re.IGNORECASE)
_PARAMETER = re.compile(r"""[;\s]([\w.-]++)(?:\*(\d{1,4}))?(\*?)\s*+=\s*+(?:"((?:\\.|[^"\\])*+)"|([^;]*+))""")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
QUOTED = r'"(?:\\.|[^"\\])*+(?:"|\\?\Z)'
WORD = re.compile(rf'(?:{QUOTED}|[^"\s])++')
_COMMENT_TOKEN = re.compile(rf'{QUOTED}|\\.?|[()]|[^"()\\]+', re.DOTALL)
_MAILBOX = re.compile(rf'(?:{QUOTED}|[^",;:])+')
_ANGLED = re.compile(rf"{QUOTED}|<([^<>]*+)>")
_SPACED_AT = re.compile(r"(?<!\s)\s*+@\s*+")
_MESSAGE_ID = re.compile(r"<[^<>\s]++>")
_ADDRESS = re.compile(r'(?:"[^"\\]*+"|[^\s"@<>()\[\]\\,;:]++)@[\w-]++(?:\.[\w-]++)*+')


class Headers:
    def __init__(self, fields: list[tuple[str, str]]) -> None:
        self.fields = fields  # in order: lower-case name, unfolded value
        self._topmost = dict(reversed(fields))

    def __getitem__(self, name: str) -> str:
        return self._topmost.get(name, "")

    def has_any(self, names: Iterable[str]) -> bool:
        return any(map(self._topmost.get, names))

    def all(self, *names: str) -> list[str]:
        return [value for name, value in self.fields if name in names]

    def addresses(self, *names: str) -> list[str]:
        return [address for value in self.all(*names) for address in addresses(value)]


def starts_with_field(data: bytes) -> bool:
    return _FIELD.match(data) is not None


def read_headers(raw: bytes, start: int, end: int, country: str = WESTERN_EUROPE) -> tuple[Headers, int]:
    """Read the fields at `start`, and find where the body begins. A stray line among them is passed over."""
    limit = min(end, start + MOST_HEADER)
    fields, body = [], start
    if _FIELD.match(raw, start, limit):
        blank = _BLANK_LINE.search(raw, start, limit)
        if blank is None and limit < end:
            raise LimitExceeded(f"has more than {MOST_HEADER >> 10} KiB of mail headers")
        for field in _FIELD.finditer(raw, start, blank.start() + 1 if blank else end):
            value = field[2].translate(None, b"\r\n\0").strip()
            fields.append(
                (field[1].decode().lower(), value.decode() if value.isascii() else decode(value, country=country))
            )
            body = field.end()
    body += raw.startswith(b"\r\n", body, end)
    body += raw.startswith(b"\n", body, end)
    return Headers(fields), body


def text_of(data: bytes, charset: str = "", country: str = WESTERN_EUROPE) -> str:
    """Decode a header, name or body. Mailers label anything as ASCII, so that counts as no label."""
    return decode(data, "" if "ascii" in charset.lower() else charset, country)


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text).strip()


def decode_words(value: str, country: str = WESTERN_EUROPE) -> str:
    """Undo RFC 2047 wherever it stands. Neighbouring words are joined as bytes: a character may straddle them."""
    if "=?" not in value:
        return one_line(value)
    runs = groupby(_words(value), key=lambda word: word[0])
    return one_line("".join(text_of(b"".join(data for _, data in run), charset, country) for charset, run in runs))


def _words(value: str) -> Iterator[tuple[str, bytes]]:
    position = 0
    for word in _ENCODED_WORD.finditer(value):
        data = word[3].encode()
        try:
            data = binascii.a2b_qp(data, header=True) if word[2] in "qQ" else binascii.a2b_base64(data + b"==")
        except binascii.Error:
            continue
        between = value[position : word.start()]
        if between.strip():
            yield "utf-8", between.encode()
        yield word[1].lower(), data
        position = word.end()
    yield "utf-8", value[position:].encode()


@lru_cache(maxsize=128)
def parameters(value: str, country: str = WESTERN_EUROPE) -> Mapping[str, str]:
    """Parse the parameters of a Content-Type or Content-Disposition. An RFC 2231 spelling beats a plain one."""
    if "=" not in value:
        return {}
    plain: dict[str, str] = {}
    sections: dict[str, dict[int, tuple[bool, str]]] = {}
    for name, number, star, quoted, bare in _PARAMETER.findall(value):
        # Only these two escapes are undone, since mailers leave the backslashes of a Windows path alone.
        text = quoted.replace("\\\\", "\\").replace('\\"', '"') or bare.strip().strip('"')
        if number or star:
            sections.setdefault(name.lower(), {})[int(number or 0)] = (bool(star), text)
        else:
            plain.setdefault(name.lower(), text)
    return plain | {name: _joined([found[key] for key in sorted(found)], country) for name, found in sections.items()}


def _joined(sections: list[tuple[bool, str]], country: str) -> str:
    is_encoded, text = sections[0]
    charset = "" if is_encoded else "utf-8"
    if is_encoded and text.count("'") >= 2:
        charset, _, text = text.split("'", 2)
        sections = [(True, text), *sections[1:]]
    return text_of(
        b"".join(unquote_to_bytes(text) if encoded else text.encode() for encoded, text in sections), charset, country
    )


def without_comments(value: str) -> str:
    """Drop (comments), which nest. Brackets inside quotes count for nothing, in a comment too."""
    if "(" not in value:
        return value
    kept, depth = [], 0
    for token in _COMMENT_TOKEN.findall(value):
        depth += token == "("
        if not depth:
            kept.append(token)
        elif token == ")":
            depth -= 1
            kept.append(" ")
    return "".join(kept)


@lru_cache(maxsize=128)
def addresses(value: str) -> tuple[str, ...]:
    """Find every address in a field, in lower case. A display name is never one, whatever it looks like."""
    found = []
    for mailbox in _MAILBOX.findall(without_comments(_ENCODED_WORD.sub(" ", value))):
        angled = [_SPACED_AT.sub("@", address.strip()) for address in _ANGLED.findall(mailbox) if address]
        found += [address.lower() for address in angled or WORD.findall(mailbox) if _ADDRESS.fullmatch(address)]
    return tuple(found)


def display_name(value: str) -> str:
    """Give the name that stands before an address. Anybody may write any name there."""
    return decode_words(value.rpartition("<")[0]).strip('" ')[:200]


def message_ids(value: str) -> list[str]:
    return _MESSAGE_ID.findall(value)
