"""`Portal`, the object that a portal script is handed."""

import datetime
import re
import time
from collections.abc import Callable, Iterator
from typing import Protocol
from urllib.parse import urljoin, urlsplit

from playwright.sync_api import Download, Error, Locator, Page
from playwright.sync_api import TimeoutError as TimedOut

from feeddock_collectors.portal.child.documents import DocumentList
from feeddock_collectors.portal.child.downloads import FileSaver
from feeddock_collectors.portal.child.network import NetworkMonitor, unreachable
from feeddock_collectors.portal.child.pages import ALERTS_AS_TEXT, ROW_CELLS, is_busy, password_boxes, visible_lines
from feeddock_collectors.portal.child.paging import next_control, rows_shown, says_more
from feeddock_collectors.portal.child.second_factor import SecondFactor
from feeddock_collectors.portal.child.spellings import any_spelling, shape
from feeddock_collectors.portal.messages import FailureCause, PortalError, PortalJob
from landing_core.base.errors import Unavailable
from landing_core.base.wording import did_you_mean, first_line, listed, quoted

_QUIET = 0.3  # seconds of silence after which a page has answered
_QUIET_ON_A_SOCKET = 1  # where nothing marks the end of an answer
_LONGEST_CHATTER = 5  # seconds to wait for a page that never falls silent
_SLOW_TURN = 3  # seconds in which a list may still change, though the page is quiet
_LABELS = "box => [...box.options].map(option => option.label)"
_FOLLOW = 'href => Object.assign(document.createElement("a"), {href, download: ""}).click()'


class ScriptHost(Protocol):
    """What a `Portal` needs of whoever runs the script."""

    job: PortalJob
    network: NetworkMonitor
    downloads: FileSaver
    codes: SecondFactor
    documents: DocumentList | None  # while `documents` runs
    page_is_stale: bool  # the session may have ended without the page's knowing

    def reveal(self, secret: str, name: str | None = None) -> str: ...


class Portal:
    page: Page
    """The browser's tab: an ordinary Playwright page."""
    url: str
    """The source's `url`, without a closing slash."""
    account: str
    """The one of the source's `accounts` that is being fetched. Empty without them."""
    business_date: datetime.date | None = None
    """The date being fetched, while `download` runs."""

    def __init__(self, host: ScriptHost, page: Page) -> None:
        self.page, self.url, self.account = page, host.job.url.rstrip("/"), host.job.account
        self._host, self._patience = host, host.job.step_timeout
        self._dismissed: set[tuple[Page, str]] = set()
        self._answers_dialogs = False

    # Signing in

    def secret(self, name: str) -> str:
        """Give one of the source's `secrets`, or of the account's."""
        secrets = self._host.job.secrets
        if name not in secrets:
            raise Unavailable(f'The source has no secret "{name}".{did_you_mean(name, secrets)}')
        return self._host.reveal(secrets[name], name)

    def totp(self, secret: str = "totp") -> str:
        """Give an authenticator's code. If the present one has been used, this waits for the next."""
        return self._host.reveal(self._host.codes.totp(self.secret(secret)))

    def mailed_code(self, sender: str, *, pattern: str | None = None, seconds: float = 180) -> str:
        """Give the code that a verified `sender` (an address or a glob) has mailed since this sign-in began.

        Where the mail has no single plain number, give a regular expression whose first group is the code.
        """
        return self._host.reveal(self._host.codes.mailed(sender, pattern, seconds))

    def shows(self, marker: Locator, *, at: str = "") -> bool:
        """Say whether the portal shows `marker`, for `signed_in`.

        A reload ends some sessions, so it opens `at` (by default `url`) only if the present page does not settle it.
        """
        if self.page.url.startswith("http") and not self._host.page_is_stale and self._appears(marker, silence=1):
            return True
        self.page.goto(urljoin(f"{self.url}/", at) if at else self._host.job.url)
        return not self._host.network.turned_away and self._appears(marker, silence=_LONGEST_CHATTER)

    # Finding the way

    def dismiss(self, button: Locator | str) -> None:
        """Click a banner's button whenever it shows. Give a locator, the button's name, or a CSS selector."""
        if isinstance(button, Locator):
            target = button
        elif button.startswith(("#", ".", "[")):
            target = self.page.locator(button)
        else:
            name = re.compile(rf"^\s*{re.escape(button).replace('/', '[/]')}\s*$", re.IGNORECASE)
            target = self.page.get_by_role("button", name=name).or_(self.page.get_by_role("link", name=name))
        if (key := (target.page, repr(target).rpartition("selector=")[2])) not in self._dismissed:
            self._dismissed.add(key)
            target.page.add_locator_handler(target.visible.first, lambda found: found.click())

    def answer_dialogs(self) -> None:
        """From now on, say OK when the portal asks for confirmation, and show its alerts as text on the page."""
        if not self._answers_dialogs:
            self._answers_dialogs = True
            self.page.context.on("dialog", lambda dialog: dialog.accept())
            self.page.context.add_init_script(ALERTS_AS_TEXT)
            self.page.evaluate(f"() => {{ {ALERTS_AS_TEXT} }}")

    def cells(self, links: Locator) -> list[list[str]]:
        """Give the text of the cells in each link's row, for the ids and dates of a list of documents."""
        return list(links.evaluate_all(f"links => links.map({ROW_CELLS})"))

    def pages(self, links: Locator) -> Iterator[int]:
        """Show each page of a list in turn, and give its number. `links` finds a link in each row, on every page.

        It uses the list's "Next", page numbers or "Load more", or else scrolls to the end.
        """
        seen: set[tuple[str, ...]] = set()
        while (rows := rows_shown(links)) not in seen and (rows or not seen):
            seen.add(rows)
            yield len(seen)
            if not rows:
                return
            more = says_more(links)
            if self._turn_page(links, rows, is_expected=bool(more)) or not more:
                continue
            fault = f"The list says {quoted(more)}, but its next page could not be opened, so the rest is not fetched."
            if self._host.documents is None:
                raise Unavailable(fault)
            self._host.documents.shortfall = f"{fault} Turn its pages in the script, in place of portal.pages."

    def _turn_page(self, links: Locator, rows: tuple[str, ...], is_expected: bool) -> bool:
        if control := next_control(links):
            control.click()
        else:
            links.last.evaluate("link => link.scrollIntoView()")
        # On the last page, "Next" may do nothing and yet not be disabled.
        give_up = time.monotonic() + (self._patience if control and is_expected else _SLOW_TURN if control else 0)
        self.wait_until_quiet()
        while rows_shown(links) in (rows, ()) and time.monotonic() < give_up:
            self.wait_until_quiet()
        self._host.network.raise_outage()
        if self._host.documents:
            self._host.documents.leave_page()
        return rows_shown(links) not in (rows, ())

    def enter(self, box: Locator, text: str) -> None:
        """Put text in a box that is usually filled from a calendar, and leave the box."""
        is_hidden = box.evaluate("box => { box.readOnly = false; return !!box.closest('[aria-hidden=true]') }")
        box.fill(text)
        # Some calendars read the box only after a key, and close on a Tab. One that hides its box takes it on closing.
        for key in ("Tab", "Escape") if is_hidden else ("End", "Tab"):
            box.page.keyboard.press(key)

    def choose(self, box: Locator, label: str) -> bool:
        """Choose a date, or a part of one, in a `<select>`. Gives False if it offers only other dates."""
        wanted = self.any_spelling(label, exact=True)
        if not any(map(wanted.search, labels := box.evaluate(_LABELS))):
            self.wait_until_quiet()  # the page may yet fill it
            labels = box.evaluate(_LABELS)
        if (index := next((at for at, one in enumerate(labels) if wanted.search(one)), None)) is not None:
            box.select_option(index=index)
        elif shape(label) not in map(shape, labels):  # a list that has changed is no sign that the date is missing
            offered = listed(map(quoted, labels[:3])) or "nothing"
            message = f"The list has no choice that is written like {quoted(label)}. It begins with {offered}."
            raise PortalError(message, FailureCause.NOT_FOUND)
        return index is not None

    def any_spelling(self, text: str, *, exact: bool = False) -> re.Pattern[str]:
        """Give a pattern for text with a date, for a locator: with or without leading zeros, "Jun" or "June"."""
        return any_spelling(text, exact)

    def wait_until_quiet(self) -> None:
        """Wait for a page that changes in place to finish, so that the last date's button is not the one clicked."""
        began = time.monotonic()
        while not self._has_answered(began):
            if time.monotonic() - began > self._patience:
                return
            self.page.wait_for_timeout(50)

    def reload_until(self, ready: Locator, *, seconds: float = 300, every: float = 5) -> None:
        """Reload the page until `ready` shows, for a report that takes time to prepare."""
        give_up = time.monotonic() + seconds
        while True:
            try:
                return ready.wait_for(timeout=every * 1000)
            except TimedOut:
                if time.monotonic() > give_up:
                    raise Unavailable(f"The report was not ready within {seconds:g} seconds.") from None
                ready.page.reload()

    # Saving. In `documents`, each takes the document's `id` and perhaps its `date`, and skips an id that has landed.

    def save(
        self,
        trigger: Locator | Download | Callable[[], object],
        name: str | None = None,
        *,
        seconds: float = 0,
        unless: Locator | None = None,
        id: str | int | None = None,
        date: datetime.date | str | None = None,
    ) -> bool:
        """Click a link or button, or call a function, and keep the file that comes of it, in any window.

        `seconds` is how long the download may take to begin; by default, the source's `step_timeout`.
        If `unless` shows in place of the link or the download, nothing is saved. Gives whether something was.
        """

        def save() -> bool:
            if isinstance(trigger, Download):
                self._host.downloads.keep(trigger, name)
                return True
            if unless and isinstance(trigger, Locator) and self._shows_in_place_of(unless, trigger):
                return False
            action = (lambda: _click(trigger)) if isinstance(trigger, Locator) else trigger
            return self._host.downloads.after(action, name, seconds or self._patience, self._answer_by(unless))

        if not (is_saved := self._saving(save, trigger, id, date)) and isinstance(trigger, Download):
            self._host.downloads.unsaved.remove(trigger)
        return is_saved

    def save_url(
        self,
        url: str,
        name: str | None = None,
        *,
        seconds: float = 0,
        id: str | int | None = None,
        date: datetime.date | str | None = None,
    ) -> bool:
        """Fetch an address as the page would, with its cookies and Referer. A 404 or 204 saves nothing.

        `seconds` is how long the whole file may take; by default, the source's `step_timeout`.
        """
        base = self.page.url if self.page.url.startswith("http") else f"{self.url}/"
        address = urljoin(base, url)
        if not address.startswith("http"):  # blob: and data: addresses live in the page
            return self.save(lambda: self.page.evaluate(_FOLLOW, address), name, seconds=seconds, id=id, date=date)

        def save() -> bool:
            downloads, timeout = self._host.downloads, (seconds or self._patience) * 1000
            was_turned_away, downloads.was_turned_away = downloads.was_turned_away, True  # until a file comes
            try:
                answer = self.page.request.get(address, headers=_referer(base, address), timeout=timeout)
            except Error as error:
                raise unreachable(first_line(error).removeprefix("APIRequestContext.get: ")) from error
            if answer.status in (204, 404):
                return False
            downloads.keep_answer(answer, name)
            downloads.was_turned_away = was_turned_away or downloads.doubtful
            return True

        return self._saving(save, address.partition("?")[0], id, date)

    def save_table(
        self,
        table: Locator,
        name: str | None = None,
        *,
        id: str | int | None = None,
        date: datetime.date | str | None = None,
    ) -> None:
        """Keep an HTML table as CSV, by default named `table_2026-09-14.csv`, or after its `id`."""

        def save() -> bool:
            self._host.downloads.keep_table(table, name or f"table_{self.business_date or id}.csv")
            return True

        self._saving(save, None, id, date)

    def _saving(self, save: Callable[[], bool], link: object, document: object, day: object) -> bool:
        if (documents := self._host.documents) is None:
            if self.business_date is None:
                raise Unavailable("Files can be saved only in download or documents.")
            if document is not None or day is not None:
                raise Unavailable("id= and date= are for a script with documents(portal), in place of download.")
            return save()
        if not documents.begin(document, day, link):
            return False
        is_saved = save()
        documents.finish()
        return is_saved

    def _shows_in_place_of(self, notice: Locator, trigger: Locator) -> bool:
        """Wait for one or the other. On an error or sign-in page, the click is left to fail in the usual way."""
        network, began = self._host.network, time.monotonic()
        while not (trigger.visible.count() or network.outage or network.hurried):
            if self._has_answered(began) and notice.visible.count():
                return not trigger.visible.count()
            if time.monotonic() - began > self._patience:
                break
            self.page.wait_for_timeout(50)
        return False

    def _answer_by(self, notice: Locator | None) -> Callable[[float], bool]:
        """Make the test for whether a notice is the answer to a click at some moment."""
        if notice is None:
            return lambda _: False
        if notice.visible.count():  # it may be the last date's, until the page has had its say
            return lambda began: self._has_answered(began) and notice.visible.count() > 0
        return lambda began: not self._host.network.has_calls_since(began) and notice.visible.count() > 0

    def _appears(self, marker: Locator, silence: float) -> bool:
        """Wait for `marker` until the page has been silent for so many seconds, or sooner if it wants a password."""
        began = time.monotonic()
        while not marker.visible.count():
            enough = _QUIET if password_boxes(self.page) else silence
            if self._host.network.outage or self._is_quiet(began, enough) or time.monotonic() - began > self._patience:
                return False
            self.page.wait_for_timeout(50)
        return True

    def _has_answered(self, began: float) -> bool:
        return self._is_quiet(began, _QUIET_ON_A_SOCKET if self._host.network.has_sockets else _QUIET)

    def _is_quiet(self, began: float, silence: float) -> bool:
        network, now = self._host.network, time.monotonic()
        if network.has_calls_since(began - 1):
            return False
        is_talking = network.socket_asked_at > began - 1 or now - max(network.last_heard, began) < silence
        if is_talking and now - began < max(_LONGEST_CHATTER, silence):
            return False
        return not is_busy(self.page, visible_lines(self.page))


def _referer(page: str, address: str) -> dict[str, str]:
    """Give the Referer that a browser would: the whole address within a site, only the site's outside it."""
    here, there = urlsplit(page), urlsplit(address)
    if here[:2] == there[:2]:
        return {"Referer": here._replace(fragment="").geturl()}
    return {} if (here.scheme, there.scheme) == ("https", "http") else {"Referer": f"{here.scheme}://{here.netloc}/"}


def _click(target: Locator) -> None:
    # A real link needs no mouse: this is quicker, and no cookie banner can be in its way.
    href = target.get_attribute("href")
    if href and not href.startswith(("#", "javascript:")):
        target.dispatch_event("click")
    else:
        target.click()
