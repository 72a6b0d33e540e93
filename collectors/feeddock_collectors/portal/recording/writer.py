"""Write the portal script for a demonstration."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from feeddock_collectors.portal.child.paging import MORE, NEXT
from feeddock_collectors.portal.recording.demonstration import Demonstration, dates_in_pieces, dates_used, days_in
from feeddock_collectors.portal.recording.recorder import RecordedStep
from feeddock_collectors.portal.recording.templates import Template, has_date

_USUAL_WAIT = 10  # seconds; a download that took longer to begin is given more than `step_timeout`
_TODAY = "business_date = date.today()  # for the month or year to list"
_NOT_PUBLISHED = "    return  # not published yet"
_TURNS_A_PAGE = re.compile(rf"\W*(?:{NEXT}|{MORE}|(?:page )?\d{{1,2}}|[›>→❯▶»])\W*", re.IGNORECASE)
_TOKEN = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])[\w.~+/=%-]{20,}")


@dataclass(frozen=True)
class Unpublished:
    """How the portal showed a date that is not published."""

    day: date | None
    steps: Sequence[RecordedStep]
    text: str | None  # None where the date is simply not in a list


@dataclass
class ScriptWriter:
    url: str
    shown: Demonstration
    day: date | None  # None for a portal that is not asked by date
    survives_reload: bool
    unpublished: Unpublished | None = None
    code: str | None = None  # the Python that gives the one-time code
    by_hand: bool = False  # a person will sign in
    waited: float = 0  # seconds from the last click to the download
    has_dialogs: bool = False
    ignores_dates: bool = False  # its list's rows have dates, but are to be fetched as documents
    _template: Template = field(init=False)
    _secrets: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        # A user's name may be a word of the address, such as "admin", so only what is truly secret is sought in text.
        self._secrets = {name: value for name, value in self.shown.secrets.items() if value in self.shown.passwords}
        self._template = self._template_for(self.day, self.shown.download)

    @property
    def is_dated(self) -> bool:
        return not self.ignores_dates and self._gives_a_date()

    @property
    def lists_documents(self) -> bool:
        return not self.is_dated and bool(self._links())

    @property
    def may_list_documents(self) -> bool:
        """Only the row that was clicked gives a date, and each row has an id too."""
        *before, last = self.shown.download
        given = dates_used(before) or dates_in_pieces(before) or days_in([unquote(last.url or "")])
        return bool(last.listing and last.listing.has_ids) and self.is_dated and not given

    def script(self) -> str:
        if self.lists_documents:
            self.shown.download = _from_the_first_page(self.shown.download)
        start = self._start()
        passing, steps = self.shown.download[:start], self.shown.download[start:]
        address = self._opening(steps)
        functions = []
        if self.shown.sign_in and not self.by_hand:
            # Plain links only lead to the page that `download` opens by itself.
            needed = [step for step in passing if not (address and (step.kind == "goto" or "link" in step.flags))]
            functions.append(_function("sign_in(portal: Portal) -> None", self._sign_in(needed)))
        if self.shown.marker:
            role, name = map(Template(None).text, self.shown.marker)
            pages = (step.url for step in (*steps, *passing) if self.shown.marker in step.view.landmarks)
            known = next((url for url in pages if url and not days_in([url])), None)
            at = f", at={self._address(known, Template(None, secrets=self._secrets))}" if known and address else ""
            check = f"return portal.shows(portal.page.get_by_role({role}, name={name}){at})"
            functions.append(_function("signed_in(portal: Portal) -> bool", [check]))
        opening = [*self._first_lines(), *(self._open(address) if address else [])]
        if self.lists_documents:
            body = [*opening, *self._documents(steps)]
            today = [_TODAY] if any(map(has_date, body)) else []
            functions.append(_function("documents(portal: Portal) -> None", [*today, *body]))
        else:
            body = [*opening, *self._download(steps)]
            functions.append(_function("download(portal: Portal, business_date: date) -> None", body))
        return _module(functions)

    def _first_lines(self) -> list[str]:
        return ["page = portal.page", *(["portal.answer_dialogs()"] if self.has_dialogs else [])]

    # Sign-in

    def _sign_in(self, passing: Sequence[RecordedStep]) -> list[str]:
        template, lines = Template(None, secrets=self._secrets), []
        for at, step in enumerate(self.shown.sign_in):
            value = self.code if step is self.shown.code else None
            if at in self.shown.secret_names:
                value = f'portal.secret("{self.shown.secret_names[at]}")'
            lines.append(self._line(step, template, value))
        lines += [self._line(step, template) for step in passing]
        front = self._address(self.url)
        return [*self._first_lines(), f"page.goto({front})", *_in_windows([*self.shown.sign_in, *passing], lines)]

    # Download

    def _gives_a_date(self) -> bool:
        steps = self.shown.download[self._start() :]
        return any(map(has_date, [*map(self._line, steps), self._address(self._opening(steps) or "")]))

    def _start(self) -> int:
        """Find the first step that each date must repeat: the first on the page where the date is given."""
        steps = self.shown.download
        at = next((at for at, step in enumerate(steps) if has_date(self._line(step))), len(steps) - 1)

        def can_start(at: int) -> bool:
            if steps[at].kind == "goto":
                return True
            is_addressable = self.survives_reload and steps[at].url and not _has_token(steps[at].url or "")
            return bool(is_addressable) and not steps[at].window and steps[at - 1].url != steps[at].url

        while at and not can_start(at):
            at -= 1
        return at

    def _opening(self, steps: Sequence[RecordedStep]) -> str | None:
        """Give the address to open before these steps, if one can be."""
        return steps[0].url if self.survives_reload and steps[0].kind != "goto" else None

    def _open(self, address: str) -> list[str]:
        line = f"page.goto({self._address(address)})"
        if self.unpublished and has_date(line):  # a month's page may come with its first file
            return [f"answer = {line}", "if answer and answer.status == 404:", _NOT_PUBLISHED]
        return [line]

    def _download(self, steps: Sequence[RecordedStep]) -> list[str]:
        *before, last = steps
        lines = [self._line(step) for step in before]
        guard_at, guard, unless = self._guard(steps)
        for at, (step, line) in enumerate(zip(before, lines, strict=True)):
            if line.startswith("portal.choose(") and steps[at + 1].window <= step.window:
                lines[at] = f"if not {line}:\n{_NOT_PUBLISHED}"
            elif self.unpublished and "link" in step.flags and has_date(line) and not (guard and at == guard_at):
                absent = self._absent(step, self._selector(step))
                lines[at] = "\n".join(["portal.wait_until_quiet()", *absent, line])
        options = unless + (f", seconds={round(self.waited * 4)}" if self.waited > _USUAL_WAIT else "")
        if last.kind == "goto":
            lines.append(f"portal.save_url({self._address(last.value)})")
        else:
            trigger = self._selector(last) if last.kind == "click" else f"lambda: {self._line(last)}"
            lines.append(f"portal.save({trigger}{options})")
        if guard:  # it names its step's element
            lines[guard_at] = lines[guard_at].replace(self._selector(steps[guard_at]), "wanted", 1)
            guard.insert(0, f"wanted = {self._selector(steps[guard_at])}")
        for at in {guard_at, len(before)}:
            waits = ["portal.wait_until_quiet()"] if before and steps[at].kind != "goto" else []
            ready = self._ready(steps) if at == len(before) and not (guard and at == guard_at) else None
            lines[at] = "\n".join(
                [*waits, *(guard if at == guard_at else ()), *([f"{ready}.wait_for()"] if ready else ()), lines[at]]
            )
        return _in_windows(steps, lines)

    def _guard(self, steps: Sequence[RecordedStep]) -> tuple[int, list[str], str]:
        """Write the test for "not published": the step that it goes before, its lines, and an option for `save`."""
        last = len(steps) - 1
        if self.unpublished is None or steps[last].kind == "goto":
            return last, [], ""
        theirs = self._template_for(self.unpublished.day, self.unpublished.steps)
        repeated = {self._line(step, theirs) for step in self.unpublished.steps}
        done = [at for at, step in enumerate(steps) if self._line(step) in repeated]
        at = done[-1] + 1 if done else last
        at = last if at < last and steps[at].kind == "goto" else at
        if self.unpublished.text is None:
            listed = [at for at, step in enumerate(steps) if has_date(self._selector(step))]
            return (listed[-1], self._absent(steps[listed[-1]]), "") if listed else (last, [], "")
        nothing = (
            f"{self._frame(steps[min(at, last)])}.get_by_text({_text_pattern(self.unpublished.text, theirs)}).visible"
        )
        if at > last:
            return last, [], f", unless={nothing}"
        ready = (at == last and self._ready(steps)) or "wanted"
        lines = [f"nothing = {nothing}", f"nothing.or_({ready}).first.wait_for()  # a slow page is not an empty one"]
        return at, [*lines, "if nothing.count():", _NOT_PUBLISHED], ""

    def _absent(self, step: RecordedStep, wanted: str = "wanted") -> list[str]:
        return [*self._anchor(step), f"if not {wanted}.count():", _NOT_PUBLISHED]

    def _anchor(self, step: RecordedStep) -> list[str]:
        """Wait for the list's heading, so that another page is not taken for an empty list."""
        headings = (name for role, name in step.view.landmarks if role == "heading" and name)
        names = [name for name in headings if not (re.search(r"\d", name) or has_date(self._template.text(name)))]
        return [
            f'page.get_by_role("heading", name={self._template.text(name)}).first.wait_for()' for name in names[-1:]
        ]

    def _ready(self, steps: Sequence[RecordedStep]) -> str | None:
        """Find text that shows the date has been taken up, on a page that changes in place."""
        given = [step for step in steps[:-1] if has_date(self._line(step))]
        if not given or given[-1].document != steps[-1].document:
            return None
        new = (text for text in steps[-1].view.texts if text not in steps[0].view.texts and self.day in days_in([text]))
        patterns = (_text_pattern(text, self._template) for text in sorted(new, key=len))
        return next(
            (f"{self._frame(steps[-1])}.get_by_text({one}).visible.first" for one in patterns if has_date(one)), None
        )

    # Documents

    def _links(self) -> str | None:
        """Write what finds every document's link: their place in the list, or the form of their names, or either."""
        last = self.shown.download[-1]
        name, listing = next(iter(last.names), ""), last.listing
        pattern = f"^{_any_numbers(name)}$"
        is_numbered = re.search(r"\d", name) and "link" in last.flags and ("link", name) in last.view.landmarks
        by_name = f'page.get_by_role("link", name=re.compile({_raw(pattern)}))' if is_numbered else None
        if not (listing and listing.has_ids):
            return by_name
        by_place = f"{self._frame(last)}.locator({Template(None).text(listing.selector)})"
        # A credit note may join a list of invoices, and another list may have more invoices.
        return f"{by_place}.or_({by_name})" if by_name and listing.is_numbered and not listing.date_column else by_place

    def _documents(self, steps: Sequence[RecordedStep]) -> list[str]:
        listing = steps[-1].listing
        id_column = listing.id_column if listing and not listing.is_numbered else None
        options = "id=number" if id_column is None else f"id=rows[at][{id_column}]"
        each = "at, number in enumerate(links.all_inner_texts())" if id_column is None else "at in range(len(rows))"
        if dates := listing and listing.has_ids and listing.date_column:
            options += f', date=datetime.strptime(rows[at][{dates[0]}], "{dates[1]}")'
        loop = [
            *self._anchor(steps[-1]),
            "portal.wait_until_quiet()",
            f"links = {self._links()}",
            "for _ in portal.pages(links):",
            *(["    rows = portal.cells(links)"] if "rows" in options else []),
            f"    for {each}:",
            f"        portal.save(links.nth(at), {options})",
        ]
        return _in_windows(steps, [*(self._line(step) for step in steps[:-1]), "\n".join(loop)])

    # Single steps

    def _template_for(self, day: date | None, steps: Sequence[RecordedStep]) -> Template:
        used = dates_used(steps)
        typed = days_in(step.value for step in steps if day not in days_in([step.value]))
        others = [other for other in typed if day and abs((other - day).days) <= 366]
        return Template(day, others, self._secrets, in_pieces=day not in used or day in dates_in_pieces(steps))

    def _line(self, step: RecordedStep, template: Template | None = None, value: str | None = None) -> str:
        template = template or self._template
        if step.kind == "goto":
            return f"page.goto({self._address(step.value, template)})"
        is_piece = "date_part" in step.flags
        selector, text = self._selector(step, template), value or template.text(step.value, is_piece=is_piece)
        if step.kind == "select" and has_date(text):
            return f"portal.choose({selector}, {text})"
        if step.kind in ("fill", "pick"):
            if has_date(text):
                return f"portal.enter({selector}, {text})"
            return f"{selector}.{'press_sequentially' if 'split' in step.flags else 'fill'}({text})"
        call = {"select": f"select_option(label={text})", "press": f"press({text})"}.get(step.kind, f"{step.kind}()")
        return f"{selector}.{call}"

    def _selector(self, step: RecordedStep, template: Template | None = None) -> str:
        """Take the best selector that holds no date but the one that was asked for."""
        choices = [(template or self._template).selector(one) for one in (*step.selectors, step.fallback) if one]
        return next((one for one in choices if not days_in([one])), choices[0] if choices else "")

    def _frame(self, step: RecordedStep) -> str:
        """Write the way to the frame that a step is in."""
        return "".join(self._selector(step).rpartition(".content_frame")[:2]) or "page"

    def _address(self, address: str, template: Template | None = None) -> str:
        base = self.url.rstrip("/")
        if _has_token(address) and address != self.url:
            address = re.split("[?;#]", address)[0]
        if address in (base, f"{base}/"):
            return 'f"{portal.url}/"' if address != base and urlsplit(base).path else "portal.url"
        if address.startswith(f"{base}/"):
            return (template or self._template).text(address.removeprefix(base), "{portal.url}")
        site = urljoin(self.url, "/")
        if address.startswith(site):
            return f"urljoin(portal.url, {(template or self._template).text(address.removeprefix(site[:-1]))})"
        return (template or self._template).text(address)


def _from_the_first_page(steps: Sequence[RecordedStep]) -> list[RecordedStep]:
    """Drop the clicks by which the person paged to a document, or the script would miss the pages before it."""
    *before, last = steps
    form = _any_numbers(next(iter(last.names), ""))
    while before and before[-1].kind == "click" and any(map(_TURNS_A_PAGE.fullmatch, before[-1].names)):
        if not any(_any_numbers(name) == form for _, name in before[-1].view.landmarks):
            break  # the list was not on that page
        last = replace(last, url=before.pop().url)
    return [*before, last]


def _has_token(address: str) -> bool:
    parts = urlsplit(address)
    return ";" in parts.path or any(
        _TOKEN.fullmatch(value) for _, value in parse_qsl(f"{parts.query}&{parts.fragment}")
    )


def _text_pattern(text: str, template: Template) -> str:
    """Write what to look for in a page. Its date is a parameter, and other numbers but 0 may be any."""
    literal = template.to_find(text)
    if has_date(literal) or not re.search(r"\d", text):
        return literal
    return f"re.compile({_raw(_any_numbers(text, but_zero=True))})"


def _any_numbers(text: str, but_zero: bool = False) -> str:
    def piece(found: re.Match[str]) -> str:
        if found[0].isdecimal():
            return r"(?<![\d,.])0" if but_zero and found[0] == "0" else r"\d+"
        return r"\s+" if found[0].isspace() else f"\\{found[0]}"

    return re.sub(r"""\d+|\s+|[\\^$.|?*+()\[\]{}/"]""", piece, text)


def _raw(pattern: str) -> str:
    return f'r"{pattern}"'


def _in_windows(steps: Sequence[RecordedStep], lines: Sequence[str]) -> list[str]:
    """Add the lines that follow the person into a window that has opened, and back."""
    written: list[str] = []
    for at, line in enumerate(lines):
        if at and steps[at].window > steps[at - 1].window:
            *waits, opener = written.pop().splitlines()
            written += [*waits, "with page.context.expect_page() as opened:", f"    {opener}", "page = opened.value"]
        elif at and steps[at].window < steps[at - 1].window:
            written.append("page = portal.page")
        written.append(line)
    return written


def _function(signature: str, body: Sequence[str]) -> str:
    return "\n    ".join([f"def {signature}:", *(line for lines in body for line in lines.split("\n"))])


def _module(functions: Sequence[str]) -> str:
    body = "\n\n\n".join(functions)
    uses = {"date": r": date\)|date\.today", "datetime": r"datetime\.strptime\(", "timedelta": r"timedelta\("}
    from_datetime = [name for name, use in uses.items() if re.search(use, body)]
    imports = [
        "import re\n" if "re.compile(" in body else "",
        f"from datetime import {', '.join(from_datetime)}\n" if from_datetime else "",
        "from urllib.parse import urljoin\n" if "urljoin(" in body else "",
    ]
    head = [
        '"""Written by `feeddock portal record`, and yours to edit."""\n',
        "".join(imports),
        "from feeddock.portal import Portal\n",
    ]
    return "\n".join(filter(None, head)) + f"\n\n{body}\n"
