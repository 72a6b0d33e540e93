"""Know what a JSON or XML document says about its records: their count, a next page, an error."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import polars as pl

from landing_core.base.outcomes import Reason
from landing_core.base.problems import FileProblem, ask_sender
from landing_core.base.wording import counted, quoted
from landing_core.formats.columns import Matcher
from landing_core.formats.grid import Grid
from landing_core.formats.records import Record, as_json
from landing_core.settings.reading import ReadOptions

_COUNT = r"(?:@odata\.|record_?|row_?|total_?)?count|total_?(?:records|rows|results|size|elements)"
_SAYS_THERE_IS_MORE = re.compile(  # a field and its value
    r"(?i)(?:has_?(?:more|next(?:_?page)?)|(?:is_?)?truncated)=true|total_?pages=(?:[2-9]|[1-9][0-9]+)"
    r"|next=(?:https?:)?/.+|(?:@odata\.)?next_?(?:link|(?:page|records)_?(?:token|url))=.+"
)
_GROUP = r"_*(?:meta(?:[_ ]?data)?|paging|pagination|links)"
_ERROR = r"(?:errors?|fault|exception)(?:[_ ]?(?:message|msg|code|description))?"
_METADATA = re.compile(
    rf"(?i)[_$@]*(?:{_COUNT}|{_GROUP}|{_ERROR}|has_?(?:more|next\w*)|(?:is_?)?truncated|total_?pages|odata\.\w+"
    r"|(?:next|prev(?:ious)?)(?:_?(?:link|cursor|page|records|token|url))*|page|status|success|schema|comment|summary"
    r"|header|info|description|version|timestamp|(?:last_?)?(?:updated|generated)(?:_?(?:at|on))?)"
)
_FIELD_OF_AN_ERROR = re.compile(rf"(?i)(?:{_ERROR}|message|detail)(?:\.|$)")
_FAILED = re.compile(r"(?i)(?:success|ok)=false|status=error|status(?:_?code)?=[45][0-9][0-9]")
_NO_ERROR = re.compile(r"(?i)0+|200|none|null|false|no|n|ok|success\w*|no[ _]?errors?\.?")
_OF_AN_ERROR = re.compile(r"(?i)(?:error_?|fault|status_?)?(?:message|detail|code|status|type|title|string|reason|)")
_TOTAL = re.compile(r"(?i)(?:grand[ _]?)?totals?")
_OF_AN_ID = re.compile("[0-9]|^-")  # Firebase starts its ids with a dash

WORD, NAME, ID = range(3)


def key_style(key: str) -> int:
    """Rank how much a key looks like data: `count` least, then `Leeds`, then `A17`."""
    return ID if _OF_AN_ID.search(key) else NAME if key[:1].isalpha() and not key[0].islower() else WORD


def is_total(key: str) -> bool:
    return bool(_TOTAL.fullmatch(key))


@lru_cache(maxsize=4096)
def _is_named_as_metadata(key: str) -> bool:
    return bool(_METADATA.fullmatch(key))


def metadata_among(entries: Record, may_be_all: bool = True) -> Record:
    """Pick out what stands among named records and is about them. An odd name or an odd form alone is not enough."""
    named = set(filter(_is_named_as_metadata, entries))
    holders = {key: one for key, one in entries.items() if isinstance(one, dict | list) and key not in named}
    if len(named) == len(entries):
        return entries if may_be_all else {}
    if not (named or holders):
        return {}
    styles = {key: key_style(key) for key in entries}
    usual = min((styles[key] for key in holders or entries.keys() - named if not is_total(key)), default=WORD)
    odd = [key for key in entries if key in named or styles[key] < max(usual, NAME)]
    records = [one for key, one in holders.items() if styles[key] and isinstance(one, dict)] if odd else []
    common = set(records[0]).intersection(*records) if records else set()
    fields = set().union(*records)

    def is_metadata(key: str, value: Any) -> bool:
        is_plain = bool(holders) and not isinstance(value, dict | list)
        has_fields = bool(common and value) and isinstance(value, dict)
        is_stranger = has_fields and fields.isdisjoint(value)
        if key in named:
            is_alike = has_fields and common <= value.keys()
            return is_plain or is_stranger or (not is_alike and (styles[key] < usual or key[0] in "_$@"))
        if is_plain:
            return styles[key] < usual and (usual == ID or len(odd) <= len(holders))
        return is_stranger and len(odd) < len(records)

    return {key: entries[key] for key in odd if is_metadata(key, entries[key])}


def check_is_whole(about: Any, count: int) -> None:
    """Refuse one page of a longer answer, which says so beside its `count` records."""
    groups = (
        [one for key, one in about.items() if re.fullmatch(f"(?:.*:)?{_GROUP}", key)] if isinstance(about, dict) else []
    )
    for name, value in [*scalars(about, depth=1), *(field for group in groups for field in scalars(group))]:
        is_count = re.fullmatch(f"(?i){_COUNT}", name) and re.fullmatch("[0-9]{1,18}", str(value))
        if (is_count and int(value) > count) or _SAYS_THERE_IS_MORE.fullmatch(f"{name}={value}"):
            raise ask_sender(
                Reason.TRUNCATED,
                f"The file is incomplete: it has {counted(count, 'record')}, but its {quoted(name)} is "
                f"{as_json(value)[:80]}.",
                "all of them in one file",
                code="one_page",
                engineer='If that field means something else, set footers = "none".',
                field=name,
            )


def check_is_no_error(fields: Record) -> None:
    """Refuse what reports an error where records should be."""
    for name, value in fields.items():
        is_error = re.fullmatch(f"(?i){_ERROR}", name) or (name in ("message", "detail") and is_bare_error(fields))
        if (is_error and _has_a_complaint(value)) or (
            isinstance(value, str | bool) and _FAILED.fullmatch(f"{name}={value}")
        ):
            raise _reports_an_error(fields)


def check_has_no_error_row(grid: Grid, options: ReadOptions) -> None:
    """Refuse an error that stands among the records. It would load as a row with nothing in its columns."""
    names = [name or "" for name in grid.top[0]]
    errors = {place for place, name in enumerate(names) if _FIELD_OF_AN_ERROR.match(name)}
    if not errors or options.footers != "detect":
        return
    read = set().union(*Matcher(options).places(names).values())
    own = {
        place for place in read if f"{{{names[place]}}}" not in (options.records or "")
    }  # a step's name is never empty
    for batch in grid.batches() if own and errors - read else ():
        is_error = pl.any_horizontal(pl.nth(sorted(errors - read)).is_not_null())
        for row in batch.cells.filter(is_error, pl.all_horizontal(pl.nth(sorted(own)).is_null())).head(1).rows():
            raise _reports_an_error({name: cell for name, cell in zip(names, row, strict=True) if cell})


def _reports_an_error(fields: Record) -> FileProblem:
    return ask_sender(
        Reason.TRUNCATED,
        f"The file is incomplete: where records should be, it reports an error: {as_json(fields)[:160]}.",
        "all of the records",
        code="says_incomplete",
        engineer='If that is no error, set footers = "none".',
    )


def _has_a_complaint(error: Any) -> bool:
    """Many answers have the field even when all is well: "error": {"code": 0}."""
    said = list(scalars({"": error}))
    is_well = any(
        _NO_ERROR.fullmatch(str(text)) for name, text in said if name == "count" or _OF_AN_ERROR.fullmatch(name)
    )
    return bool(error) if isinstance(error, list) else any(text for _, text in said) and not is_well


def is_bare_error(value: Any) -> bool:
    """Say whether it has only what an error has, and so is no record of something that failed."""
    return isinstance(value, str) or (isinstance(value, dict) and all(map(_OF_AN_ERROR.fullmatch, value)))


def scalars(node: Any, depth: int = 3) -> Iterator[tuple[str, str | bool]]:
    for key, value in node.items() if isinstance(node, dict) and depth else ():
        yield from [(key, value)] if isinstance(value, str | bool) else scalars(value, depth - 1)
