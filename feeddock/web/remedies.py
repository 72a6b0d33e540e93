"""What each problem is called on the pages, and what can be done about it, the likeliest to work first."""

from collections.abc import Sequence
from typing import NamedTuple

from landing_core.base.globs import matches
from landing_core.base.outcomes import IN_REVIEW, Reason, Status
from landing_core.manifest.files import File
from landing_core.settings import Settings
from landing_core.settings.feed import Feed

_FIXED_BY_HAND = 100  # bad rows; past so many, the sender had better do it

_IN_A_CELL = ("wrong_total", "mixed_date_order", "mixed_decimal_mark", "part", "stray_date", "repeats_keys")


class Diagnosis(NamedTuple):
    heading: str
    remedies: str  # names of the forms in remedies.html, with spaces between


_OUR_READER = Diagnosis("We failed to read it", "engineer")
_TWO_WAYS = Diagnosis("It can be read in two ways", "read_as ask")
_LAYOUT = Diagnosis("It is not laid out as its feed expects", "engineer ask")
_NO_SUM = Diagnosis("It does not add up", "ask")
_INCOMPLETE = Diagnosis("Part of it is missing", "ask")
_BAD_LINK = Diagnosis("Its link could not be followed", "ask copy")
_OUR_KEY = Diagnosis("It is locked", "engineer ask")

BY_REASON = {
    Reason.NO_FEED: Diagnosis("No feed takes it", "assign new_feed"),
    Reason.SEVERAL_FEEDS: Diagnosis("It fits more than one feed", "assign"),
    Reason.NO_DATE: Diagnosis("It has no date", "assign"),
    Reason.UNVERIFIED_SENDER: Diagnosis("Its sender is in doubt", "approve"),
    Reason.LOCKED: _OUR_KEY,
    Reason.UNFETCHED: Diagnosis("It could not be fetched", "copy"),
    Reason.AMBIGUOUS: Diagnosis("It needs a closer look", "ask engineer"),
    Reason.CONFLICT: Diagnosis("Its date already has a file", "approve add"),
    Reason.REVERT: Diagnosis("It repeats an older version", "approve"),
    Reason.STALE_COPY: Diagnosis("It repeats another day's rows", "approve"),
    Reason.WRONG_DATE: Diagnosis("It may be another day's file", "dismiss approve assign"),
    Reason.CLOSED: Diagnosis("It changes a closed period", "approve"),
    Reason.ROW_COUNT: Diagnosis("Its size is unusual", "approve"),
    Reason.REFUSED: Diagnosis("Our database refused a row", "engineer edit"),
    Reason.UNREADABLE: Diagnosis("It cannot be read", "ask"),
    Reason.TRUNCATED: Diagnosis("It was cut short", "ask"),
    Reason.EMPTY: Diagnosis("It is empty", "ask"),
    Reason.MISSING_COLUMN: Diagnosis("A column is missing", "map ask"),
    Reason.BAD_VALUES: Diagnosis("Some values are wrong", "ask"),
    Reason.DRIFT: Diagnosis("It has new columns", "approve"),
    Reason.TOO_LARGE: Diagnosis("It is too large", "ask"),
}

# Where a code has another cause than its reason suggests, or other remedies.
BY_CODE = {
    **dict.fromkeys(("reader_failed", "reader_crashed", "reader_timed_out", "reader_out_of_memory"), _OUR_READER),
    **dict.fromkeys(("date_order", "year_first", "name_date_order", "decimal_mark", "negative_side"), _TWO_WAYS),
    **dict.fromkeys(
        ("mixed_date_order", "mixed_decimal_mark"), Diagnosis("It mixes two ways of writing", "ask read_as")
    ),
    **dict.fromkeys(("cross_tab", "title", "section", "unnamed_column", "sheet_name", "record_types"), _LAYOUT),
    **dict.fromkeys(("fixed_width", "no_such_records"), _LAYOUT),
    **dict.fromkeys(("stray_text", "stray_row"), Diagnosis("Some of its text does not fit its table", "ask engineer")),
    **dict.fromkeys(("wrong_total", "wrong_balance", "wrong_count"), _NO_SUM),
    **dict.fromkeys(("missing_page", "missing_statement", "one_page", "partial_mail", "says_incomplete"), _INCOMPLETE),
    **dict.fromkeys(("link_invalid", "link_refused", "link_unencrypted", "link_to_folder"), _BAD_LINK),
    **dict.fromkeys(("sign_in_page", "web_page"), Diagnosis("It is a web page, and not the file", "ask copy")),
    "bad_rows": Diagnosis("Some values are wrong", "edit skip ask"),
    "bad_values": Diagnosis("Some values are wrong", "edit skip ask"),  # as feeddock 0.1 recorded it
    "first_page": Diagnosis("Its first page may be missing", "ask engineer"),
    "bad_title": Diagnosis("A value above its table is wrong", "ask"),
    "bad_trailer": Diagnosis("Its last line is wrong", "ask"),
    "bad_unpivot_header": Diagnosis("A heading is wrong", "ask"),
    "before_parts": Diagnosis("Its rows may be loaded already", "approve"),
    "business_date": Diagnosis("Its date is in doubt", "assign"),
    "copies": Diagnosis("It has all of its rows more than once", "ask copy approve"),
    "deletion": Diagnosis("It cancels earlier entries", "ask"),
    "delimiter": Diagnosis("Its columns are run together", "ask engineer"),
    "edits": Diagnosis("Its edits no longer fit", "discard_edits"),
    "empty": Diagnosis("It is empty", "approve ask"),
    "encoding": Diagnosis("Its text cannot be decoded", "ask engineer"),
    "encrypted_mail": Diagnosis("Its mail is encrypted", "ask"),
    "era": Diagnosis("Its years may be those of another calendar", "ask engineer"),
    "link_host": Diagnosis("Its link leads to a host that we do not know", "copy"),
    "locked_ods": Diagnosis("It is locked", "ask"),
    "lost_zeros": Diagnosis("Its ids have lost their leading zeros", "ask copy approve"),
    "mirror": Diagnosis("Another source gave the same rows", "dismiss approve"),
    "missing_sheet": Diagnosis("A sheet is missing", "ask"),
    "nil": Diagnosis("It says that there are no rows", "engineer"),
    "no_rows": Diagnosis("It has no rows", "approve ask"),
    "no_such_sheet": Diagnosis("A sheet is missing", "sheet ask"),
    "no_title": Diagnosis("Its title is missing", "ask"),
    "not_a_period": Diagnosis("It has a new column among its periods", "engineer"),
    "nothing_to_unpivot": Diagnosis("Its columns of figures are missing", "ask"),
    "not_installed": Diagnosis("We lack the program that opens it", "engineer"),
    "not_signed": Diagnosis("It is not signed", "approve"),
    "other_window": Diagnosis("It would remove the rows of a different file", "ask engineer approve"),
    "overlap": Diagnosis("It repeats some of another day's rows", "approve"),
    "part": Diagnosis("It is not clear which part it is", "assign"),
    "records": Diagnosis("It has several lists of records", "engineer"),
    "rows_above_header": Diagnosis("It has rows above its header", "ask engineer"),
    "scan": Diagnosis("It is a scan, with no text to read", "ask"),
    "several_titles": Diagnosis("Its title gives several values", "ask"),
    "share_ended": Diagnosis("Its feed no longer takes it", "dismiss"),
    "sheet": Diagnosis("Several sheets could hold its rows", "sheet ask"),
    "sheet_continues": Diagnosis("Its table goes on in another sheet", "ask sheet"),
    "sql": Diagnosis("A formula of ours fails on it", "engineer"),
    "stray_date": Diagnosis("It would remove loaded rows that it does not send again", "ask copy approve"),
    "summary_sheet": Diagnosis("One sheet may sum up the others", "engineer ask"),
    "swapped_dates": Diagnosis("A spreadsheet has swapped its days and months", "ask"),
}


def _cause(file: File) -> Diagnosis:
    assert file.reason
    code = file.problem.get("code", "")
    if code == "no_header" and file.reason == Reason.MISSING_COLUMN:
        return Diagnosis("It has no header", "ask engineer")
    return BY_CODE.get(code) or BY_REASON[file.reason]


def heading_of(file: File) -> str:
    return _cause(file).heading if file.reason else ""


def remedies_for(settings: Settings, file: File, can_map: bool, is_outdated: bool = False) -> list[str]:
    """Name the forms to offer. If the file waits, the first is the one to open.

    A conflict `is_outdated` if the file that it was held beside has been withdrawn.
    """
    feed, params = settings.feeds.get(file.feed or ""), file.problem.get("params", {})
    is_waiting, has_bytes = file.status in IN_REVIEW, not file.pruned_at
    is_open = has_bytes and not file.sealed
    has_rows = bool(is_open and feed and feed.columns)
    can = {
        "approve": is_open and (file.problem.get("code") != "empty" or not has_rows or bool(file.size)),
        "add": is_open and params.get("can_add", True),
        "map": has_rows and can_map,
        "skip": has_rows and params.get("bad", 0) < params.get("rows", 1),
        "read_as": has_bytes,
        "sheet": has_rows and bool(params.get("choices") or params.get("sheets")),
        "edit": has_rows,
        "discard_edits": has_rows,
        "engineer": True,
        "recheck": True,
        "restore": has_bytes and file.status == Status.DISMISSED,
        "go_back": has_bytes and file.status == Status.SUPERSEDED and file.version is not None,
        "assign": has_bytes and file.sealed.get("reason") != Reason.UNFETCHED,
        "new_feed": is_open and not feed,
        "ask": file.status != Status.IGNORED and _has_somebody_to_ask(settings, file, feed),
        "copy": is_waiting or (bool(feed) and file.status == Status.LOADED),
        "withdraw": file.status == Status.LOADED,
        "dismiss": is_waiting or file.status == Status.IGNORED,
    }
    own = _cause(file).remedies.split() if is_waiting else ["assign"] * (file.status == Status.IGNORED)
    if file.status == Status.LOADED:
        own = ["edit"] * bool(file.row_count or file.decisions.get("edits"))
    elif is_outdated:
        own = ["recheck", "add"]
    elif params.get("bad", 0) > _FIXED_BY_HAND:
        own = ["ask", *own]
    elif "map" in own and len(params.get("missing", ())) > len(params.get("headers", ())):
        own = ["ask", "copy", *own]  # too few spare headings for mapping to make it whole
    elif file.reason == Reason.CONFLICT and params.get("cases", {}).get("add", ("",))[0] == "other apart":
        own = ["add", *own]  # another name and other rows, so replacing would lose rows that are most likely wanted
    # A corrected copy can take the place of any file, so it comes before what is there merely in case.
    fallback: Sequence[str] = ("ask", "copy", *["edit"] * _may_be_a_typo(file, feed)) if is_waiting else ()
    others = ("restore", "go_back", "assign", "new_feed", "copy", "ask", "withdraw", "dismiss")
    return [name for name in dict.fromkeys([*own, *fallback, *others]) if can[name]]


def _may_be_a_typo(file: File, feed: Feed | None) -> bool:
    """Say whether changing a cell could settle a file that has no bad row."""
    code = file.problem.get("code")
    if code == "business_date":
        return bool(feed and feed.is_dated_inside)
    return code in _IN_A_CELL or (code != "edits" and any("row" in edit for edit in file.decisions.get("edits", ())))


def _has_somebody_to_ask(settings: Settings, file: File, feed: Feed | None) -> bool:
    feeds = [feed] if feed else [one for one in settings.feeds.values() if matches(file.sender or "", one.senders)]
    names = {one.counterparty for one in feeds if one.counterparty}
    party = settings.counterparties.get(names.pop()) if len(names) == 1 else None
    return bool(party and party.contacts)
