"""Keep track of a portal's list of documents: which have landed, which to leave for later, and which is under way."""

from collections.abc import Callable, Set
from datetime import date, datetime

from playwright.sync_api import Locator

from feeddock_collectors.portal.child.downloads import FileSaver
from feeddock_collectors.portal.messages import FetchResult
from landing_core.base.errors import Unavailable
from landing_core.base.wording import quoted, storable

LONGEST_ID = 500  # characters


class DocumentList:
    def __init__(
        self,
        saver: FileSaver,
        landed: Set[str],
        on_start: Callable[[str], None],
        on_saved: Callable[[FetchResult], None],
    ) -> None:
        self._saver, self._on_start, self.on_saved = saver, on_start, on_saved
        self._landed = set(landed)
        self._met: dict[str, tuple[object, str]] = {}  # in this pass: each id's link, and the address of its page
        self._day: date | None = None
        self.skipped: set[str] = set()  # not to be tried in this pass
        self.current = ""  # the id that is being saved
        self.doubtful: list[FetchResult] = []  # saved, but such as an ended session might give
        self.clash: str | None = None  # an id that was given to two documents
        self.shortfall: str | None = None  # why the list was not read to its end

    @property
    def listed(self) -> Set[str]:
        return self._met.keys()

    def start_afresh(self) -> None:
        self._met, self.current, self.doubtful, self.clash = {}, "", [], None
        self.shortfall = None

    def leave_page(self) -> None:
        """Note that the links that were met may now be other rows', though the address is the same."""
        self._met = {name: (link, "") for name, (link, _) in self._met.items()}

    def begin(self, given: object, day: object, link: object) -> bool:
        """Start on a document, unless it need not be fetched."""
        name = " ".join(storable(str(given), LONGEST_ID + 1).split()) if isinstance(given, str | int) else ""
        if not 0 < len(name) <= LONGEST_ID:
            raise Unavailable(
                f"In documents, give each file an id= of up to {LONGEST_ID} characters, such as its number."
            )
        self._day = _as_date(day)
        if name in self._met:
            self._note_clash(name, link)
            return False
        self._met[name] = link, link.page.url if isinstance(link, Locator) else ""
        if name in self._landed or name in self.skipped:
            return False
        self.current = name
        self._saver.files, self._saver.doubtful = [], False
        self._on_start(name)
        return True

    def finish(self) -> None:
        """Hand the document over at once, so that a long list survives the time limit."""
        result = FetchResult(self._day, self._saver.files, document=self.current)
        self._saver.files, self.current = [], ""
        if result.files and self._saver.doubtful:
            self.doubtful.append(result)
        elif result.files:
            self.hand_over(result)
        self._on_start("")

    def hand_over(self, result: FetchResult) -> None:
        self._landed.add(result.document)
        self.on_saved(result)

    def _note_clash(self, name: str, link: object) -> None:
        """Tell one document that is listed twice from two with one id, of which the second would never be fetched."""
        first, address = self._met[name]
        if isinstance(first, Locator) and isinstance(link, Locator):
            # On a later page of the list, the first link can no longer be asked.
            is_same = link.page.url != address or first.count() != 1 or _target(first) == _target(link)
        else:
            is_same = not isinstance(link, str) or first == link
        if not is_same:
            self.clash = f"Two documents have the id {quoted(name)}, so only the first is fetched. Give each its own."


def _target(link: Locator) -> object:
    return link.evaluate("link => link.href || (link.closest('tr, li') ?? link).outerHTML")


def _as_date(day: object) -> date | None:
    if isinstance(day, datetime):
        return day.date()
    try:
        return day if day is None or isinstance(day, date) else date.fromisoformat(str(day).strip())
    except ValueError:
        raise Unavailable(f"date= needs a date, or text such as 2026-09-14, not {quoted(str(day))}.") from None
