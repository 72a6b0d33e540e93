from datetime import UTC, datetime, time, timedelta

import pytest

from feeddock.demo.portal import attachment, page
from feeddock_collectors.portal.messages import FetchResult
from landing_core.base.slots import base_part
from tests.collectors.portal.faulty_portal import DAY, DAYS, UNPUBLISHED
from tests.harness import despatches

D = str(DAY)


def listing(save="portal.save(link, id=link.inner_text())"):
    return f"""
    del download
    def documents(portal):
        portal.page.goto(f"{{portal.url}}/invoices")
        for link in portal.page.get_by_role("listitem").get_by_role("link").all():
            {save}
    """


def publish(portal, *numbers):
    portal.invoices |= {f"INV-{n}": (f"despatch_{n}.csv", despatches(f"C{n}", day=UNPUBLISHED)) for n in numbers}


def asked(portal):
    return [one.fields["number"] for one in portal.requests if one.path == "/invoice"]


def saved(bench):
    return [one.document for one in bench.told(FetchResult) if one.files]


@pytest.mark.parametrize("load", ["by_date", "append"])
def test_each_document_lands_once_and_a_later_one_of_a_met_day_is_fetched(regulator, portal, site, load):
    expect = f'load = "{load}"\nexpect = {{ on = "daily", window = "01:00-12:00", since = {DAY} }}'
    regulator.configure(listing(), feed_settings=expect)
    site.now = datetime.combine(DAY, time(9), UTC)
    for new, hours in (([1, 2], 1), ([3], 24), ([4], 0)):
        publish(portal, *new)
        assert regulator.collect(None).ok
        site.dock.process()
        assert site.dock.ready("despatches", DAY)
        site.now += timedelta(hours=hours)
    assert asked(portal) == ["INV-1", "INV-2", "INV-3", "INV-4"]
    outcomes = [(day, base_part(part), status) for day, part, status in regulator.outcomes()]
    assert outcomes == [*((D, f"INV-{n}", "loaded") for n in (1, 2, 3)), (str(DAYS[1]), "INV-4", "loaded")]
    assert site.query("select count(*) from despatches") == [(4,)]


def test_a_documents_date_is_the_scripts_else_its_names_else_the_day_it_was_first_seen(regulator, portal, site):
    names = ["despatch_2026-09-01.csv", "despatch_2026-09-02.csv", "despatch_2026-01.csv", "despatch_20451201.csv"]
    portal.invoices = {f"INV #{n}": (name, despatches(f"C{n}")) for n, name in enumerate(names)}
    save = "portal.save(link, id=link.inner_text(), date='2026-08-31' if '0' in link.inner_text() else None)"
    site.now = datetime.combine(DAY, time(9), UTC)
    regulator.configure(listing(save), accounts=["north"]).collect(None)
    days = ["2026-08-31", "2026-09-02", D, D]
    assert regulator.outcomes() == [(day, f"north:INV _{n}", "loaded") for n, day in enumerate(days)]
    assert site.dock.ready("despatches", DAY)


def test_a_poll_of_a_thousand_known_documents_downloads_none(bench, portal):
    publish(portal, *range(1001))
    each = "portal.save(portal.page.get_by_text(number, exact=True), id=number)"
    changes = listing(each).replace("for link", "for number").replace(".all()", ".all_inner_texts()")
    bench.run(changes, landed_documents={f"INV-{n}" for n in range(1000)})
    assert (asked(portal), saved(bench), bench.failure) == (["INV-1000"], ["INV-1000"], None)


def test_a_broken_document_holds_up_no_other_and_goes_last_next_time(regulator, portal):
    publish(portal, 1, 2)
    portal.on("/invoice", lambda request: page("Sorry", 500) if request.fields["number"] == "INV-1" else None)
    poll = regulator.configure(listing()).collect(None)
    assert poll.error.startswith("Could not download INV-1 (")
    portal.recover()
    portal.requests.clear()
    publish(portal, 3)
    assert regulator.collect(None).ok
    assert (asked(portal), len(regulator.landed())) == (["INV-3", "INV-1"], 3)


@pytest.mark.parametrize("save", ["save(link,", "save_url(link.get_attribute('href'),"])
def test_a_session_that_ends_within_the_list_is_renewed(bench, portal, save):
    publish(portal, 1, 2, 3)
    portal.on("/invoice", lambda request: portal.end_sessions() if asked(portal) == ["INV-1", "INV-2"] else None)
    bench.run(listing(f"portal.{save} id=link.inner_text())"))
    assert (saved(bench), bench.failure, portal.attempts) == (["INV-1", "INV-2", "INV-3"], None, 2)


def test_a_document_that_is_a_web_page_lands_once_the_session_is_proven(bench, portal):
    publish(portal, 1)
    portal.on("/invoice", attachment(("a.xls", b"<html><table><tr><td>1</table></html>")))
    assert saved(bench.run(listing())) == ["INV-1"]


def test_one_document_listed_twice_is_fetched_once_but_two_with_one_id_are_a_fault(bench, portal):
    publish(portal, 1, 2)
    link = '<li><a href="/invoice?number=INV-{}">Download</a>'
    portal.on("/invoices", page("Sign out" + link.format(1) * 2))
    assert (saved(bench.run(listing())), bench.failure) == (["Download"], None)
    portal.on("/invoices", page("Sign out" + link.format(1) + link.format(2)))
    assert 'Two documents have the id "Download"' in bench.run(listing()).failure.message


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        (listing("portal.save(link)"), "give each file an id="),
        (listing("portal.save(link, id=1, date='14/09/2026')"), "date= needs a date"),
        ("def download(portal, day): portal.save_url('invoice', id=1)", "for a script with documents"),
    ],
)
def test_a_slip_in_the_script_is_named(bench, portal, changes, complaint):
    publish(portal, 1)
    assert complaint in bench.run(changes).failure.message
