"""A recorded list of documents is read to its last page, in real Chromium."""

import json

import pytest

from feeddock.demo.portal import attachment
from feeddock.demo.portal import page as answer
from feeddock_collectors.portal.messages import FetchResult
from feeddock_collectors.portal.recording.writer import ScriptWriter
from tests.collectors.portal.test_recording import OUT, ScriptedPerson, demonstrated, record, sign_in
from tests.harness import despatches

PAGES = [["INV-1", "INV-2"], ["INV-3", "INV-4"], ["INV-5"]]
ALL = [number for page in PAGES for number in page]


def rows(numbers):
    return "".join(f"<tr><td>{one}<td><a href=/invoice?number={one} download>Get</a>" for one in numbers)


def table(numbers):
    return f"{OUT}<table><thead><tr><th>Invoice<th></thead><tbody id=list>{rows(numbers)}</table>"


def link(number, text, more=""):
    return f"<a href=/shelf?page={number} {more}>{text}</a> "


def shelve(portal, pager, pages=PAGES):
    def shelf(request):
        number = int(request.fields.get("page", 1))
        return answer(table(pages[number - 1] if number <= len(pages) else []) + pager(number))

    portal.on("/shelf", shelf)
    portal.on("/invoice", lambda request: attachment(("a.csv", despatches(request.fields["number"]))))


def first_link(page):
    page.get_by_role("link", name="Get").first.click()


def run(bench, portal, act=first_link):
    script = ScriptWriter(portal.url, demonstrated(bench, portal, act), None, survives_reload=True).script()
    told = bench.run(f"del download\n{script}").told(FetchResult)
    return [one.document for one in told if one.files], [str(one.failure) for one in told if one.failure]


def numbers(at):
    return "".join(f"<span>{n}</span> " if n == at else link(n, n) for n in (1, 2, 3))


def in_place(control, change, pages=PAGES):
    """A list that a script changes, at one address."""
    return lambda _: (
        f"{control}<script>const pages = {json.dumps(list(map(rows, pages)))}; let at = 0;"
        f"const turn = () => at < 2 && setTimeout(() => {{ {change} }}, 600)</script>"
    )


PAGERS = {
    "next": lambda at: link(at + 1, "Next »") * (at < 3),
    "an icon": lambda at: link(at + 1, "⇨", "aria-label='Next page'") * (at < 3),
    "next, off at the end": lambda at: f"<p class={'disabled' if at == 3 else 'on'}>{link(at + 1, 'Next')}",
    "next, to an empty page": lambda at: link(at + 1, "Next"),
    "next, round to the first": lambda at: link(at % 3 + 1, "Next"),
    "arrows": lambda at: link(3, "»") + link(min(at + 1, 3), "›") + f"Page {at} of 3",
    "numbers": lambda at: f"<p>{numbers(at)}{link(3, '»')}",
    "numbers in a list": lambda at: (
        "<ul>" + "".join(f"<li class={'active' * (n == at) or 'x'}>{link(n, n)}" for n in (1, 2, 3))
    ),
    "in place": in_place("<button onclick=turn()>Next</button>", "list.innerHTML = pages[++at]"),
    "load more": in_place("<button onclick=turn()>Load more</button>", "list.innerHTML += pages[++at]"),
    "scrolling": lambda at: (
        in_place("", "")(at)
        + "<style>td { height: 900px; vertical-align: top }</style><script>onscroll = () => at < 2 && "
        "list.lastChild.getBoundingClientRect().top < 50 && list.insertAdjacentHTML('beforeend', pages[++at])</script>"
    ),
}


@pytest.mark.parametrize("pager", PAGERS)
def test_every_page_is_fetched(bench, portal, pager):
    shelve(portal, PAGERS[pager])
    assert run(bench, portal) == (ALL, [])


def test_a_list_may_gain_its_second_page_after_the_recording(site, portal):
    def download(page):
        sign_in(page, portal)
        page.wait_for_url("**/reports")
        page.goto(f"{portal.url}/shelf")
        first_link(page)
        shelve(portal, PAGERS["next"])

    shelve(portal, lambda _: "")
    record(site, portal.url, person := ScriptedPerson(download))
    assert [line.partition(":")[0] for line in person.heard if "saved" in line] == ALL


@pytest.mark.parametrize(("pager", "name"), [("next", "Next »"), ("numbers", "2"), ("in place", "Next")])
def test_a_recording_on_the_second_page_starts_from_the_first(bench, portal, pager, name):
    def act(page):
        page.get_by_text(name, exact=True).click()
        page.locator("[href$=INV-3]").click()

    shelve(portal, PAGERS[pager])
    assert run(bench, portal, act) == (ALL, [])


def test_a_document_that_moves_on_to_the_next_page_is_no_clash(bench, portal):
    pages = [["INV-1", "INV-2"], ["INV-2", "INV-3"], ["INV-4", "INV-5"]]
    shelve(portal, in_place("<button onclick=turn()>Next</button>", "list.innerHTML = pages[++at]", pages))
    assert run(bench, portal) == (ALL, [])


@pytest.mark.parametrize("words", ["Page 1 of 3", "Showing 1 to 2 of 5"])
def test_a_list_that_goes_on_and_cannot_be_turned_fails_the_poll(bench, portal, words):
    shelve(portal, lambda at: f"<p>{words} {link(at + 1, 'Onward')}")
    saved, [failure] = run(bench, portal)
    assert (saved, "its next page could not be opened" in failure) == (PAGES[0], True)


def test_a_page_that_fails_is_not_the_end_of_the_list(bench, portal):
    shelve(portal, lambda _: "<a href=/broken>Next</a>")
    portal.on("/broken", lambda _: answer("Sorry", status=500))
    saved, [failure] = run(bench, portal)
    assert (saved, "500" in failure) == (PAGES[0], True)


@pytest.mark.parametrize(
    "beside",
    [
        "<p>Page 1 of 1",
        "<p>1–2 of 2 <button disabled>Next</button>",
        f"<p>{link(2, 'Next steps')}{link(2, 'More')}{link(2, 'Next month')}",
        f"<div><table><tr><td>News<tr><td>More news</table>Page 1 of 9 {link(2, 'Next')}</div>",
        f"<div hidden>Page 1 of 9 {link(2, 'Next')}</div>",
    ],
)
def test_a_list_of_one_page_is_left_as_it_is(bench, portal, beside):
    shelve(portal, lambda _: beside)
    assert run(bench, portal) == (PAGES[0], [])
