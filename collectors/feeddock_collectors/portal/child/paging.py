"""Find the way to the next page of a list."""

import re
from contextlib import suppress

from playwright.sync_api import ElementHandle, Error, Locator

# These are run in the page as well.
NEXT = (
    r"(go to )?(next|older)( page| results| entries| \d+)?|weiter|nächste( seite)?|(page )?suivante?|siguiente"
    r"|successiva|volgende( pagina)?|(chevron|keyboard_arrow)_right|navigate_next"
)
MORE = r"(load|show|view|see) (\d+ )?more( \w+)?|mehr (laden|anzeigen)|(voir|afficher) plus"

_POSITION = re.compile(
    r"(?i)\b(?:page|seite|p[aá]gina) (\d+) ?(?:of|von|sur|de|di|van|/) ?(\d+)"
    r"|\b\d[\d,]* ?(?:[-–]|to) ?(\d[\d,]*) of (\d[\d,]*)"
)
# What stands outside the list's rows, and is no nearer to another table.
_IS_OURS = """
    const rows = links.map(link => link.closest("tr, li, [role=row]") ?? link), page = links[0].ownerDocument;
    const distance = (one, other) => one.contains(other) ? 0 : 1 + distance(one.parentElement ?? page, other);
    const others = [...page.querySelectorAll("table, [role=grid]")]
        .filter(table => !table.contains(links[0]) && table.querySelectorAll("tr, [role=row]").length > 1);
    const isOurs = one => one.checkVisibility({visibilityProperty: true}) && !rows.some(row => row.contains(one))
        && !others.some(table => distance(one, table) < distance(one, links[0]));
    const squeezed = text => (text ?? "").replace(/\\s+/g, " ").trim();
"""
_TEXTS = f"""links => {{
    if (!links.length) return [];
    {_IS_OURS}
    const isShort = one => one.textContent.length < 200 && /\\d/.test(one.textContent);
    return [...page.querySelectorAll("body *")].filter(one => isShort(one) && !one.contains(links[0]) && isOurs(one))
        .map(one => squeezed(one.innerText));
}}"""
_CONTROLS = f"""(first, [links, next, more]) => {{
    {_IS_OURS}
    const isOff = one => one.closest(":disabled, [aria-disabled=true], .disabled, [class*=-disabled]");
    const all = [...page.querySelectorAll("a, button, input[type=submit], input[type=button], input[type=image], "
        + "[role=button], [role=link], [onclick]")].filter(isOurs);
    const names = one => [one.innerText, one.value, one.ariaLabel, one.title, one.alt, one.querySelector("img")?.alt]
        .filter(name => typeof name === "string").map(squeezed);
    const named = pattern => one => names(one).some(name => RegExp(`^(${{pattern}})$`, "i").test(name));
    const inWords = pattern => named(`[^a-z0-9]*(${{pattern}})[^a-z0-9]*`);
    // A numbered pager marks the present page, or does not link it.
    const followsThePresent = one => {{
        const number = +squeezed(one.innerText), item = one.parentElement.children.length > 1 ? one : one.parentElement;
        let before = item.previousSibling;
        while (before && !/\\w/.test(before.textContent)) before = before.previousSibling;
        if (!(number > 1) || before?.textContent.replace(/\\D/g, "") !== String(number - 1)) return false;
        const has = selector => before.matches?.(selector) || before.querySelector?.(selector);
        return has("[aria-current]:not([aria-current=false]), [class*=active], [class*=current], [class*=selected], "
            + ":disabled") || !has("a[href], button, [onclick]");
    }};
    // The surest first: a double arrow may lead to the last page.
    const tests = [one => one.relList?.contains("next") || inWords(next)(one), named("[›>→❯▶]"), followsThePresent,
        inWords(more), named("»|>>")];
    const found = tests.map(test => all.filter(test)).find(some => some.length) ?? [];
    return found.filter(one => !isOff(one)).sort((one, other) => distance(one, first) - distance(other, first));
}}"""
_ROWS = "links => links.map(link => (link.closest('tr, li, [role=row]') ?? link).innerText)"


def rows_shown(links: Locator) -> tuple[str, ...]:
    with suppress(Error):  # the page is on its way elsewhere
        return tuple(links.evaluate_all(_ROWS))
    return ()


def next_control(links: Locator) -> ElementHandle | None:
    """Find the link or button that leads on, unless it is disabled."""
    handles = links.element_handles()
    found = handles[0].evaluate_handle(_CONTROLS, [handles, NEXT, MORE]) if handles else None
    return found.get_property("0").as_element() if found else None


def says_more(links: Locator) -> str | None:
    """Find words such as "Page 1 of 3", by which a list says that it goes on."""
    for text in sorted(links.evaluate_all(_TEXTS), key=len):
        if found := _POSITION.search(text):
            reached, total = (int(number.replace(",", "")) for number in found.groups() if number)
            return found[0] if reached < total else None
    return None
