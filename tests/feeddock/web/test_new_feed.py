"""The new-feed wizard: what it refuses, what it says of the sample, and what it saves."""

import io
import zipfile
from datetime import date

import pytest

from feeddock.web.new_feed.answers import FeedForm
from landing_core.settings.feed import Feed
from tests.feeddock.web.served_site import MONDAY
from tests.feeddock.web.wizard import Wizard
from tests.harness import feed, mail

SAMPLE = b"Ref,Note\n1,a\n"
STOCK = b"Sku,Qty\nA1,5\nB2,7\n"
TWO_TABLES = b"Ref,Day,Qty\nA,2026-09-14,1\nB,2026-09-14,2\n\nName,Town,Total\nC,2026-09-14,7\nD,2026-09-14,9\n"
NAME, TODAYS = "stock_2026-09-14.csv", "stock_2026-09-21.csv"
PASSES = "passes every check"


@pytest.fixture
def wizard(office):
    return Wizard(office)


@pytest.fixture
def create(office):
    editor = office.program("editor")
    answers = {
        "sample": office.receive(14, SAMPLE, "stock_2026-09-14.csv", sender="a@store.example"),
        "name": "stock",
        "source": "inbox",
        "senders": "*@store.example",
        "filename": "stock_*.csv",
        "drafted": ["ref", "note"],
        "drafted_types": ["text", "text"],
        "places": ["2", "2"],
        "names": ["ref", "note"],
        "kinds": ["integer", "text"],
        "on": "daily",
    }
    return lambda **changes: editor.post("/new-feed/create", data=answers | changes)


REFUSED = [
    {"name": "../feeddock"},
    {"name": "Despatches"},
    {"filename": "${HOME}"},
    {"filename": "/etc/*"},
    {"filename": "https://files.example/a"},
    {"filename": "*a*a*a*a*{date}x"},
    {"filename": "{other}"},
    {"subject": "${HOME}"},
    {"subject": 'a"\ndestination = "sqlite:///x.db'},
    {"senders": "${HOME}@store.example"},
    {"senders": "*"},
    {"senders": ""},
    {"senders": "*@haulier.example", "filename": "*"},
    {"source": "${HOME}"},
    {"counterparty": "nobody"},
    {"subject": "https://files.example/a"},
    {"newcomer": "Sample Store"},
    {"contacts": "ops@store.example"},
    {"newcomer": "${HOME}", "contacts": "ops@store.example"},
    {"newcomer": "Sample Store", "contacts": "${HOME}@store.example"},
    {"newcomer": "Sample Store", "contacts": "*@store.example"},
    {"newcomer": 'a"\nchase = "auto', "contacts": "ops@store.example"},
    {"newcomer": "Sample Store", "contacts": " ".join(f"{name}@store.example" for name in "abcdef")},
    {"newcomer": "Sample Store", "contacts": "ops@store.example", "counterparty": "haulier"},
    {"newcomer": "Haulier!", "contacts": "ops@store.example"},
    {"newcomer": "sample haulage", "contacts": "ops@store.example"},
    {"area": "payroll"},
    {"names": ["a b", "note"]},
    {"names": ["Note", "note"]},
    {"names": ["_row", "note"]},
    {"kinds": ["${HOME}", "text"]},
    {"kinds": ["", ""]},
    {"kinds": ["decimal", "text"], "places": ["31", "2"]},
    {"kinds": ["decimal", "text"], "places": ["2) --", "2"]},
    {"load": "replace", "replace_by": "nothing"},
    {"business_date": "column:note"},
    {"per_date": "column:note", "kinds": ["text", ""]},
    {"per_date": "1h"},
    {"on": "", "holidays": "DE"},
    {"table": "despatches"},
    {"table": "feeddock_loads"},
    {"table": "despatches__history"},
    {"table": "main.payroll"},
    {"table": "payroll"},
    {"load": "upsert"},
    {"timezone": "../../etc/passwd"},
    {"holidays": "__loader__"},
    {"holidays": "utils"},
    {"holidays": "ZZ"},
    {"on": "whenever"},
    {"late_until": "9" * 30 + "y"},
]


def test_what_an_editor_may_not_say_is_refused_and_nothing_is_written(office, create):
    office.receive(15)
    office.site.query("CREATE TABLE payroll (salary)")
    for changes in REFUSED:
        assert create(**changes).status_code == 400, changes
        assert not list(office.site.folder.glob("feeds/*")), changes


def test_settings_that_the_form_does_not_offer_cannot_be_sent(office, create):
    others = Feed.model_fields.keys() - FeedForm.model_fields.keys()
    assert {"reader", "where", "columns", "destination", "deliver_to", "pgp_key", "extends"} <= others
    assert create(**dict.fromkeys([*others, "sql", "map", "portion"], "smuggled.py")).status_code == 303
    assert "smuggled" not in (office.site.folder / "feeds/stock.toml").read_text()


@pytest.mark.parametrize("field", ["encoding", "delimiter", "header_row", "business_date", "per_date"])
def test_a_choice_must_be_one_that_is_offered(create, field):
    assert create(**{field: "readers/own.py"}).status_code == 422


def test_a_senders_text_stays_text(wizard, monkeypatch):
    monkeypatch.setenv("SAMPLE_SECRET", "hush")
    headers = ["${SAMPLE_SECRET} a", "$${SAMPLE_SECRET} b", "${file:feeddock.toml}", 'x"]} reader = "\\ \x1b y']
    quoted = ",".join('"{}"'.format(header.replace('"', '""')) for header in headers)
    wizard.upload("${SAMPLE_SECRET}_2026-09-14.csv", f"{quoted}\n1,2,3,4\n".encode())
    wizard.through(columns={"names": list("abcd")})
    assert PASSES in wizard.text
    made = wizard.create()
    assert [column.aliases[0] for column in made.columns.values()] == headers
    assert "hush" not in repr(made)


def test_an_existing_file_is_never_written_over(office, create):
    path = office.site.write("feeds/stock.toml", b"# the engineer's\n")
    assert create().status_code == 400
    assert path.read_bytes() == b"# the engineer's\n"


def test_a_sample_that_cannot_be_read_says_so(wizard):
    assert "cut off" in wizard.upload("stock_2026-09-14.pdf", b"%PDF-1.7\n\0\1\2").go(3).text
    assert "kept and not read" in wizard.go(5).text
    assert PASSES not in wizard.text


@pytest.mark.parametrize(
    ("content", "said"), [(TWO_TABLES, "Row 5 starts another table"), (b"Sku,Qty\n", "no rows")], ids=["loss", "stop"]
)
def test_the_layout_says_why_the_sample_would_not_load_whole(wizard, content, said):
    assert said in wizard.upload(NAME, content).go(2).text.partition("would not load whole")[2]


def test_a_new_counterparty_is_logged_and_gets_drafts_only(office, create):
    assert (
        create(newcomer='Sample "Store"', contacts="a@store.example; b@store.example", chase="auto").status_code == 303
    )
    party = office.dock.settings.counterparties[office.dock.settings.feeds["stock"].counterparty]
    assert (party.name, party.contacts, party.chase) == (
        'Sample "Store"',
        ("a@store.example", "b@store.example"),
        "draft",
    )
    assert "a@store.example and b@store.example" in office.person("viewer").get("/activity").text


def test_a_table_can_go_in_a_schema_that_other_feeds_use(office, create):
    office.configure(feed('table = "raw.other"', name="other", filename="other_*"))
    assert create(area="raw").status_code == 303
    assert office.dock.settings.feeds["stock"].table_name == "raw.stock"
    assert [file["status"] for file in office.site.json("files", "--feed", "stock")] == ["loaded"]


# What it says of the sample


def test_both_columns_of_a_repeated_heading_are_stored(office, wizard):
    wizard.upload(NAME, b"Ref,Amount,Amount\nA1,1.50,2.50\n").through(loading={"load_sample": "yes"})
    assert PASSES in wizard.text
    assert office.site.query(f"SELECT {', '.join(wizard.create().columns)} FROM stock") == [("A1", 1.5, 2.5)]


@pytest.mark.parametrize(
    ("content", "columns", "said"),
    [
        (b"Account,Qty\n007,1\n008,2\n", {"kinds": {"account": "integer"}}, '"007" would not be stored whole'),
        (b"Ref,At\nA,2026-09-14 08:30\n", {"kinds": {"at": "date"}}, "would not be stored whole"),
        (TWO_TABLES, {}, "Row 5 starts another table"),
        (TWO_TABLES, {"kinds": ["text"] * 3}, "Row 5 starts another table"),
    ],
)
def test_settings_that_would_lose_part_of_the_sample_cannot_be_saved(wizard, content, columns, said):
    wizard.upload(NAME, content).through(columns=columns | {"bad_rows": "skip"})
    assert "would lose part of the sample" in wizard.text
    assert said in wizard.text
    assert wizard.page.xpath("//button[. = 'Create the feed']/@disabled")
    assert wizard.create() is None


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ({"source": {"filename": "other_*"}}, "The feed would not take it"),
        ({"columns": {"kinds": {"sku": "integer"}}}, "would be stopped"),
        ({"columns": {"places": {"rate": "2"}}}, "would be stopped"),
        ({"columns": {"places": {"rate": "2"}, "bad_rows": "skip"}}, "would load without 1 bad row"),
        ({"columns": {"key": "depot"}}, "would be stopped"),
        ({"loading": {"business_date": "header"}}, "no date above its header"),
        ({"loading": {"per_date": "column:sku"}}, "several values"),
    ],
)
def test_it_passes_every_check_only_by_the_settings_as_they_were_edited(wizard, answers, said):
    wizard.upload(NAME, b"Sku,Depot,Rate\nA1,Ayr,1.125\nB2,Ayr,2.50\n").through(**answers)
    assert said in wizard.text
    assert PASSES not in wizard.text


def test_a_page_that_no_longer_shows_what_would_be_saved_is_shown_again(office, wizard):
    wizard.upload(NAME, STOCK).through(loading={"on": "daily", "closes": "10:00"})
    assert "The first is for Mon 21 Sep" in wizard.text
    office.site.now = MONDAY.replace(hour=12)
    assert wizard.create() is None
    assert "Something has changed" in wizard.text
    assert "The first is for Tue 22 Sep" in wizard.text
    assert wizard.create().expect.since == date(2026, 9, 22)


# The answers


def test_what_the_sample_leaves_open_is_asked_and_the_next_step_goes_by_the_answer(wizard):
    wizard.upload(NAME, b"Ref;Day\nA1;03/04/2026\nA2;05/04/2026\n").through()
    assert wizard.step == 2
    assert "Answer the question" in wizard.text
    assert "2026-03-04 to 2026-05-04" in wizard.go(3, date_order="mdy").text
    assert "2026-04-03 to 2026-04-05" in wizard.go(2).go(3, date_order="dmy").text


def test_a_row_that_reads_like_a_total_can_be_said_to_be_data(wizard):
    assert "read like totals" not in wizard.upload(NAME, STOCK).go(2).text
    wizard.upload(NAME, b"Grade,Price\nGOOD,412.10\nPOOR,4.71\nSCRAP,1.20\nAVG,24.88\n").go(2)
    assert "would not load whole" in wizard.text
    wizard.go(2, footers=wizard.choice("Are data: load them"))
    assert "No total is checked" in wizard.text
    assert PASSES in wizard.go(3).go(4).go(5).text
    assert wizard.create().footers == "none"


def test_a_date_in_its_name_with_two_readings_is_asked_about(wizard):
    assert "could be 4 March 2026 or 3 April 2026" in wizard.upload("stock_03-04-2026.csv", STOCK).through().text
    assert "It counts for Fri 3 Apr" in wizard.go(5, date_order="dmy").text


def test_a_change_of_layout_keeps_the_edits_and_drafts_the_rest_again(wizard):
    wizard.upload(NAME, b"Ref;Note;Cost\nA1;x;1.234,50\nA2;y;2,25\n").go(2).go(3, decimal_mark=".")
    assert wizard.fields["kinds"] == ["text", "text", "text"]
    wizard.go(2, names={"cost": "price"}, kinds={"note": ""}).go(3, decimal_mark=",")
    assert (wizard.fields["names"], wizard.fields["kinds"]) == (["ref", "note", "price"], ["text", "", "decimal"])


@pytest.mark.parametrize(("places", "declared"), [("3", "decimal(13,3)"), ("30", "decimal(38,30)")])
def test_a_decimal_may_have_any_places(wizard, places, declared):
    wizard.upload(NAME, b"Sku,Amount\nA1,1.50\n").through(columns={"places": {"amount": places}})
    assert wizard.create().columns["amount"].type == declared


def test_a_rate_is_shown_without_its_spare_places(wizard):
    wizard.upload(NAME, b"Sku,Rate\nA1,1.125\nB2,100.00\n").go(2).go(3)
    assert "1.125 · 100.00 All different, 1.125 to 100.00 " in wizard.text


def test_it_can_be_told_that_there_is_no_header(office, wizard):
    wizard.upload(NAME, b"Name,Town\nAcme,Leeds\n").go(2)
    wizard.go(3, header_row=wizard.choice("There are none")).go(4, names=["firm", "place"]).go(5, load_sample="yes")
    wizard.create()
    assert office.site.query("SELECT firm, place FROM stock ORDER BY _row") == [("Name", "Town"), ("Acme", "Leeds")]
    assert 'drift = "reject"' in "".join(path.read_text() for path in office.site.folder.rglob("stock.toml"))


def test_a_column_that_is_left_out_is_stored_nowhere_and_stops_no_file(office, wizard):
    wizard.upload(NAME, b"Ref,NI,Paid\nA1,QQ123456C,1.50\n")
    wizard.through(columns={"kinds": {"ni": "", "paid": ""}, "required": "ni"}, loading={"load_sample": "yes"}).create()
    later = {
        15: b"Ref,NI number,Paid\nA2,QQ123457C,n/a\n",
        16: b"Ref\nA3\n",
        17: b"Ref,NI,Paid\nA4,,1\nA5,QQ123458C,1\n",
        18: b"Ref,NI,Paid\nA6,QQ123459C,1\nA7,QQ123460C,1,stray\n",
    }
    office.dock.add(*((f"stock_2026-09-{day}.csv", content) for day, content in later.items()))
    assert office.site.query("SELECT ref FROM stock ORDER BY 1") == [(f"A{number}",) for number in range(1, 6)]
    databases = list(office.site.folder.glob("data/*.db*"))
    assert len(databases) > 1
    assert not any(b"QQ1234" in path.read_bytes() for path in databases)


# Other feeds


@pytest.mark.parametrize(
    ("theirs", "ours", "clashes"),
    [
        ("return_*", "r*", True),
        ("*", "stock_*.csv", True),
        ("*.csv", "stock_*.csv", True),
        ("stock_*", "stock_north_*.csv", True),
        ("stock_north_*", "stock_*.csv", True),
        ("stock_north_{date:%d%m%y}.csv", "stock_*", True),
        ("*_2026-09-14.csv", "stock_*.csv", True),
        ("stock_*.xlsx", "stock_*.csv", False),
        ("stock_north_*", "stock_2*.csv", False),
        ("*orders*", "stock_*.csv", False),
    ],
)
def test_it_may_not_overlap_a_feed_even_one_that_has_had_no_file(office, wizard, theirs, ours, clashes):
    office.configure(feed(name="other", filename=theirs))
    wizard.upload(NAME, STOCK).go(2, filename=ours)
    assert ("neither would load it" in wizard.text, wizard.step) == (clashes, 2 - clashes)


def test_nor_one_whose_past_files_it_would_take(office, wizard):
    office.configure(feed(name="other", source="inbox", filename="*_north.csv"))
    office.receive(14, name="stock_2026-09-14_north.csv")
    wizard.upload(NAME, STOCK).go(2, source="inbox", senders="ops@haulier.example")
    assert '"stock_2026-09-14_north.csv" would fit the feed other too' in wizard.text


def test_a_sender_keeps_feeds_apart_and_a_colleagues_new_feed_is_noticed(office, wizard):
    colleague = Wizard(office)
    for one, name in ((wizard, "ours"), (colleague, "theirs")):
        one.upload("despatch_2026-09-14.csv", STOCK).through(
            {"name": name, "source": "inbox", "senders": "a@b.example"}
        )
    assert colleague.create()
    assert wizard.create() is None
    assert "would fit the feed theirs too" in wizard.text


# The sample


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(("name", "wrap", "source"), [("both.zip", zipped, "drop"), ("both.eml", mail, "inbox")])
def test_each_file_of_a_zip_or_a_mail_can_be_the_sample(office, wizard, name, wrap, source):
    content = wrap({"rates_2026-09-14.csv": b"Code,Rate\nA,1.50\n", NAME: STOCK})
    for nth, columns in ((1, ["sku", "qty"]), (0, ["code", "rate"])):
        assert "Which is the sample?" in wizard.upload(name, content).text
        wizard.open(wizard.page.xpath("//a[starts-with(., 'Use this')]/@href")[nth])
        assert "Choose another as the sample" in wizard.text
        made = wizard.through(loading={"load_sample": "yes"}).create()
        assert (list(made.columns), made.source) == (columns, (source,))
        assert [file.status for file in office.dock.files(feed=made.name)] == ["loaded"]


def test_a_sample_that_was_not_loaded_still_loads_when_it_really_comes(office, wizard):
    wizard.upload(NAME, STOCK).through({"source": "inbox", "senders": "ops@haulier.example"}).create()
    assert office.dock.files(feed="stock") == []
    assert office.file(office.receive(14, STOCK, NAME)).status == "loaded"


# When it is due


@pytest.mark.parametrize(
    ("name", "answers", "since"),
    [
        (TODAYS, {"closes": "06:00"}, 22),
        (TODAYS, {"closes": "06:00", "load_sample": "yes"}, 22),
        (TODAYS, {"closes": "10:00"}, 22),
        (TODAYS, {"closes": "10:00", "load_sample": "yes"}, 21),
        (TODAYS, {"closes": "10:00", "lag": "1 working day"}, 22),
        ("stock.csv", {"closes": "10:00"}, 22),
        (NAME, {"closes": "06:00"}, 22),
        ("stock_20260921_0800.csv", {"closes": "18:00", "per_date": "1h", "load_sample": "yes"}, 22),
    ],
)
def test_a_new_feed_does_not_open_as_missing(office, wizard, name, answers, since):
    made = wizard.upload(name, STOCK).through(loading={"on": "Mon to Fri"} | answers).create()
    assert made.expect.since == date(2026, 9, since)
    for hour in (8, 22):
        office.site.now = MONDAY.replace(hour=hour)
        office.check()
        assert next(row.state for row in office.dock.board() if row.feed == "stock") not in ("late", "missing")
    office.site.now = MONDAY.replace(day=24)
    office.check()
    assert next(row.state for row in office.dock.board() if row.feed == "stock") == "missing"


def test_the_last_step_gives_the_lag_and_the_holidays(wizard):
    times = {"on": "Mon to Fri", "holidays": "gb-eng, 2026-09-22", "lag": "1 working day"}
    wizard.upload(TODAYS, STOCK).through(loading=times)
    assert "Mon to Fri, except on the holidays of GB-ENG and 2026-09-22" in wizard.text
    assert "to 09:00 the next working day" in wizard.text
    assert "The first is for Wed 23 Sep, and is due by 09:00 on Thu 24 Sep" in wizard.text
    expect = wizard.create().expect
    assert (expect.holidays, expect.lag) == (("GB-ENG", date(2026, 9, 22)), "1 working day")
