"""Know a sign-in page when one is shown or saved."""

import re
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import Error, Page

from collectors.portal.redaction import Redactor
from landing_core.content import head

_PAGE_START = re.compile(rb"<(?:!doctype html|html|head|body|form|title|meta|script|div|h1|p|input)[\s>]")
_PASSWORD_BOX = re.compile(rb"<input\s[^<>]{0,1000}?type\s*=\s*[\"']?password")


def html_in(path: Path) -> bytes | None:
    """The start of the file in lower case, if it is a web page."""
    start = head(path, 1 << 20).lower().removeprefix(b"\xef\xbb\xbf").lstrip()
    is_html = _PAGE_START.match(start) or (start.startswith((b"<!--", b"<?xml")) and b"<html" in start[:2000])
    return start if is_html else None


def is_sign_in_page(markup: bytes) -> bool:
    return bool(_PASSWORD_BOX.search(markup))


def asks_for_password(page: Page) -> bool:
    with suppress(Error):  # the page is on its way elsewhere
        return any(frame.locator("input[type=password]:visible").count() for frame in page.frames if frame.url)
    return False


def still_holds(page: Page, typed: Redactor) -> bool:
    """Whether a box on the page still shows something that the script typed."""
    with suppress(Error):
        values = page.locator("input:visible").evaluate_all("boxes => boxes.map(box => box.value)")
        return bool(typed.values.intersection(values))
    return False
