"""Turn bytes into text: by their label where they have one, and otherwise by chardetng's guess."""

import codecs
import re
from functools import cache, lru_cache
from importlib.resources import files

WESTERN_EUROPE = "uk"
_BELOW_THE_LETTERS = bytes(range(0xC0))
_ENOUGH_LETTERS = 12  # with accents, to go by them alone where the country is unknown
_SOLD_WORLDWIDE = {"ai", "cc", "co", "eu", "fm", "io", "ly", "me", "tv", "ws"}  # domains that name no country
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}  # Python's codecs of those names lack letters
_WORD = rb"[A-Za-z\x8a\x8c-\x8f\x9a\x9c-\x9f\xa1\xa3\xa5\xaa\xaf\xb3\xb9\xba\xbc\xbe-\xff]+"
_MOST_WORDS = 500
# What no Western language writes, though its neighbours' letters read so in cp1252: £ódŸ, Plzeò, Dvoøák, Petriæ.
_MISSPELT = "|".join(
    (
        r"\ufffd|^[£¯¥¼][^\W\d]{3}|[^\W\d][³¹¿¯£¥¾¼][^\W\d]|[aeiouyó][³¿¾¼]$|\w{3}£$",  # signs among letters
        r"[^\Wn][ºª]\w|^[ºª]\w\w|\w\w[aeiu][ºª]$",
        r"œ(?![uildns]|$)|^œ[ln]|[aeiouy]œ|ÿn|[dóu]ÿ|[eiy]æ$|æ[ei]",  # letters beside the wrong ones
        r"ì\w|ù\w\w|[aeuy]ò|ò[aou]|ñ(?![aeiouáéíóú])|ê(?:[bgkwz]|d[rz])|ã[^oesi]|[aeiounr]þ(?:[aeiuã]|$)",
        r"è(?:[aeouyáéíóúý]|k|i$|in|ni)|[aeoyáíúš]è|iè$|^è[^grtv]\w|[yz][õû]|õ$|û$",
        r"[áéíóúý].*[ìùø]|[ìø].*[áíóúýš]|è.*[áíýèš]|[šžý].*è|[wkz].*ê",  # accents of two languages
        r"[áéíóú].*õ(?!e)|õ(?!e).*[záéíóú]|[áíóúöüýš].*û|û.*[áíóúöüš]",
    )
)
# The accented letters of each language, by the encodings that chardetng is slow to tell from cp1252.
_ALPHABETS = {
    "cp1250": ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "čćđšž", "ăâîşţ", "äöüß"),
    "cp1254": ("âçğıîöşüûi̇",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž", "äöõüšž"),
}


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
    guess = codec_for(name) or name
    return _by_spelling(data, guess) if country == WESTERN_EUROPE and guess.startswith("cp125") else guess


def _by_spelling(data: bytes, guess: str) -> str:
    """Where the words are misspelt as Western ones, prefer an encoding in which they keep to one alphabet."""
    words = [word for word in dict.fromkeys(re.findall(_WORD, data)) if not word.isascii()][:_MOST_WORDS]
    western = {word: word.decode("cp1252", "replace").lower() for word in words}
    misspelt = sum(bool(re.search(_MISSPELT, text[:40])) for text in western.values())
    at_stake = sum(text != word.decode("cp1250", "replace").lower() for word, text in western.items())
    are_latin = sum(bool(re.search("[a-z]", text)) for text in western.values()) * 2 > len(words)
    if misspelt * 5 <= at_stake or not are_latin:
        return guess
    best, most = guess, 0.0
    for encoding in sorted(_ALPHABETS, key=lambda one: one != guess):
        read = [word.decode(encoding, "replace").lower() for word in words]
        accents = [{letter for letter in word if not letter.isascii()} for word in read if len(word) > 1]
        fits = [[own <= set(alphabet) for alphabet in _ALPHABETS[encoding]] for own in accents]
        score = sum(map(any, fits)) + max(map(sum, zip(*fits, strict=True)), default=0) / 100  # at best one language
        if score > max(most, 0.9 * len(words)):
            best, most = encoding, score
    return best


def decode(data: bytes, label: str = "", country: str = WESTERN_EUROPE) -> str:
    """Decode a short text, such as a header or a name. A byte that means nothing becomes U+FFFD."""
    return data.decode((label and codec_for(label)) or guess_encoding(data, country), "replace")
