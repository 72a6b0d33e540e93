"""Turn bytes into text: by their label where they have one, and otherwise by chardetng's guess."""

import codecs
from functools import cache, lru_cache
from importlib.resources import files

WESTERN_EUROPE = "uk"
_BELOW_THE_LETTERS = bytes(range(0xC0))
_ENOUGH_LETTERS = 12  # with accents, to go by them alone where the country is unknown
_SOLD_WORLDWIDE = {"ai", "cc", "co", "eu", "fm", "io", "ly", "me", "tv", "ws"}  # domains that name no country
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}  # Python's codecs of those names lack letters


def country_of(sender: str | None, timezone: str = "") -> str:
    """Give the partner's country as a domain's ending: from the sender's address, else from the time zone."""
    ending = (sender or "").rpartition("@")[2].rpartition(".")[2].lower()
    if len(ending) == 2 and ending.isascii() and ending.isalpha() and ending not in _SOLD_WORLDWIDE:
        return ending
    return _countries().get(timezone, WESTERN_EUROPE)


@cache
def _countries() -> dict[str, str]:
    lines = files("tzdata").joinpath("zoneinfo", "zone.tab").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {zone: country.lower() for country, _, zone, *_ in rows}


@lru_cache(maxsize=64)
def codec_for(label: str) -> str | None:
    """Give Python's name for what a charset label means to a browser: "iso-8859-1" is "cp1252". None if unknown."""
    import webencodings

    encoding = webencodings.lookup(label) if label.isascii() else None
    if encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    return _SUPERSETS.get(encoding.name) or codecs.lookup(encoding.codec_info.name).name


def guess_encoding(data: bytes, country: str = WESTERN_EUROPE) -> str:
    """Guess the encoding of unlabelled text. A few words say little, so the country often decides."""
    from chardetng_py import detect

    letters = data.translate(None, _BELOW_THE_LETTERS)
    needs_no_country = country == WESTERN_EUROPE and len(letters) >= _ENOUGH_LETTERS and len(set(letters)) > 3
    name: str = detect(data, allow_utf8=True, tld=None if needs_no_country else country.encode())
    return codec_for(name) or name


def decode(data: bytes, label: str = "", country: str = WESTERN_EUROPE) -> str:
    """Decode a short text, such as a header or a name. A byte that means nothing becomes U+FFFD."""
    return data.decode((label and codec_for(label)) or guess_encoding(data, country), "replace")
