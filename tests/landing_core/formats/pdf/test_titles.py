import pytest

from landing_core.base.problems import FileProblem
from tests.landing_core.formats.pdf.drawing import HEADER, HIRE, pdf, text_at
from tests.landing_core.tables.reading import rows, stop


def value(label, *title):
    content = pdf([*(((50, 200, 300, 400), line) for line in title), 20, HEADER, HIRE])
    return rows(content, {"date": "date", "it": {"type": "text", "from": f"title:{label}"}})[0][1]


@pytest.mark.parametrize(
    "title",
    [
        ["Invoice no. 1001"],
        ["Invoice no: 1001 Due date: 14 Oct 2026"],
        ["Invoice no . . . . . . 1001"],
        ["Invoice no...........: 1001"],
    ],
)
def test_a_value_is_parted_from_its_label_and_from_the_next(title):
    assert value("Invoice no", *title) == "1001"


def test_a_value_in_words_is_found_beneath_a_row_of_labels():
    assert value("Salesperson", "Salesperson|Ship via|Terms", "Sam|Road|On receipt") == "Sam"


def test_a_value_is_found_beside_its_label_in_a_column_of_labels():
    assert value("Customer", "Customer:||Acme", "Order no||77") == "Acme"


@pytest.mark.parametrize(
    "title",
    [["Order no:|Terms: 30 days"], ["Order no:", "Customer: Acme"], ["Order no|Ship via|Terms", "|Road|30 days"]],
)
def test_a_label_that_was_left_blank_takes_no_other_for_its_value(title):
    assert value("Order no", *title) is None


@pytest.mark.parametrize(
    ("label", "title", "expected"),
    [
        ("Customer", "Customer: Acme Ltd Invoice date: 14 May 2026", "Acme Ltd"),
        ("Customer", "Customer: Acme Freight Invoice Date: 14 May 2026", "Acme Freight"),
        ("Customer", "Customer: Acme Ltd Haulier: Brook", "Acme Ltd"),
        ("Customer", "Customer: Acme Freight Vehicle no: 12", "Acme Freight"),
        ("Customer", "Customer: Acme Freight Account no 4471", "Acme Freight"),
        ("Customer", "Customer: Acme Freight - Haulier: Brook", "Acme Freight"),
        ("Account", "Customer: Acme Freight Account: 4471 Currency: GBP", "4471"),
        ("Account", "Account: 44 Haulier: Brook", "44"),
        ("Account", "Account 4471 Sort code 12-34-56", "4471"),
        ("Account", "Account: 4471 · Leeds depot", "4471"),
        ("Period", "Period: 1 to 14 May Due date: 14 June", "1 to 14 May"),
        ("Invoice no", "Invoice no: 1001 Date of issue: 14 May 2026", "1001"),
        ("Invoice no", "Invoice no: 1001 Date 14 May 2026", "1001"),
        ("Invoice no", "Invoice no. 1001 dated 14.05.2026", "1001"),
        ("Invoice no", "Invoice no: 1001 Please quote when paying", "1001"),
        ("Invoice no", "Invoice no:|1001 Date: 14 May", "1001"),
        ("Order no", "Order no: Terms: 30 days", None),
    ],
)
def test_a_value_ends_where_the_next_label_or_text_starts(label, title, expected):
    assert value(label, title) == expected


@pytest.mark.parametrize(
    "title",
    [
        "Customer: Studio No 5",
        "Customer: 3M United Kingdom plc",
        "Customer: Acme Sales Company",
        "Customer: Acme Ltd - Leeds branch",
        "Customer: Up To Date Ltd",
        "Address: Unit 4 Station Road, Leeds LS1 4AB",
        "Period: 1 May 2026 - 31 May 2026",
        "Period: 1 May 2026 to 31 May 2026",
        "Printed: 14 May 2026 10:30",
        "VAT no: GB 123 4567 89",
        "Order no: 4471 Rev B",
        "Order no: 4471 / 2026",
        "Reference: PO: 1234",
        "Reference: Purchase order 1234",
        "Reference: Repairs to your order 1234",
        "Subject: Re: your invoice",
        "Project: Leeds depot: new roof",
        "Terms: 30 days from invoice date",
        "Terms: Net 30 End Of Month",
        "Site: https://portal.example/a",
    ],
)
def test_a_value_of_several_words_stays_whole(title):
    label, _, whole = title.partition(": ")
    assert value(label, title) == whole


def divided(label, *title, skip=(), **others):
    content = pdf([*(text_at(50, 815 - 12 * nth, line) for nth, line in enumerate(title)), 20, HEADER, HIRE])
    return rows(content, {"date": "date", "it": {"type": "text", "from": f"title:{label}"}, **others}, skip=skip)[0][1]


@pytest.mark.parametrize(
    ("label", "title", "expected"),
    [
        ("Customer", ["Customer: Smith | Jones"], "Smith | Jones"),
        ("Customer", ["Customer: Smith · Jones • Partners"], "Smith · Jones • Partners"),
        ("Customer", ["Customer", "Smith | Jones"], "Smith | Jones"),
        ("Customer", ["Customer: Studio 54 | North"], "Studio 54 | North"),
        ("Customer", ["Customer: Acme | Closing Date: 14 May 2026"], "Acme"),
        ("Customer", ["Brook Ltd · Customer: Smith | Jones · Date: 14 May 2026"], "Smith | Jones"),
        ("Reference", ["Reference: PO-1 | North wing"], "PO-1 | North wing"),
        ("Reference", ["Reference: 4471 | North wing"], "4471 | North wing"),
        ("Order no", ["Order no: 4471 | 02"], "4471 | 02"),
        ("Customer", ["Customer: Acme | Main haulier: Brook"], "Acme"),
        ("Customer", ["Customer: Acme | haulier: Brook"], "Acme"),
        ("Customer", ["Customer: Acme | Page 1 of 1"], "Acme"),
        ("Customer", ["Brook Ltd | Statement | Customer: Acme | Account no 4471"], "Acme"),
        ("Invoice no", ["Brook Ltd | Invoice no 1001 | 14 May 2026"], "1001"),
        ("Invoice no", ["Invoice no: A-1001 | Leeds depot | Terms: 30 days"], "A-1001"),
        ("Issued", ["Issued: 14 May 2026 | Leeds"], "14 May 2026"),
    ],
)
def test_a_divider_ends_a_value_only_before_a_label_or_after_a_whole_number_or_date(label, title, expected):
    assert divided(label, *title) == expected


@pytest.mark.parametrize("title", ["Customer: Smith | Jones | Terms: 30 days", "Terms: none | Customer: Smith | Jones"])
def test_a_divider_that_also_parts_the_labels_holds_the_file_until_the_feed_says(title):
    with pytest.raises(FileProblem, match="not clear where the value"):
        divided("Customer", title)
    assert divided("Customer", title, other={"type": "text", "from": "title:Jones", "optional": True}) == "Smith"
    assert divided("Customer", title, skip=title[:5] + "*") == "Smith | Jones"


def test_a_value_whose_end_is_in_doubt_holds_the_file_until_the_feed_says():
    content = pdf(["Site: North Wing Haulier: Brook", 20, HEADER, HIRE])
    site, haulier = ({name: {"type": "text", "from": f"title:{name}"}} for name in ("site", "haulier"))
    assert "not clear where the value" in stop(content, {"date": "date"} | site).fact
    assert rows(content, {"date": "date"} | site | haulier)[0][1:] == ["North Wing", "Brook"]
    assert rows(content, {"date": "date"} | site, skip="Site:*")[0][1] == "North Wing Haulier: Brook"
    assert rows(content, {"date": "date", "debit": "text"}) == [["2026-09-14", "1,200.50"]]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("<b>Site:</b> North Wing <b>Main Haulier:</b> Brook", "North Wing"),
        ("Site: <b>North Wing</b> Please quote this", "North Wing"),
        ("Site: North Wing <small>Please quote this</small>", "North Wing"),
        ("<b>Site:</b> North Wing Refit: stage two", "North Wing Refit: stage two"),
    ],
)
def test_a_value_ends_where_its_style_does(page, title, expected):
    page.set_content(f"<p>{title}<table cellpadding=9><tr><td>Date<td>Details<tr><td>14 Sep 2026<td>Fuel</table>")
    columns = {"date": "date", "details": "text", "site": {"type": "text", "from": "title:Site"}}
    assert rows(page.pdf(), columns)[0][2] == expected
