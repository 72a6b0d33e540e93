"""JSON, XML, HTML and Parquet."""

import io
import json
from datetime import UTC, datetime

import polars as pl
import pytest

from landing_core.base.outcomes import Reason
from landing_core.formats import frames
from tests.landing_core.tables.reading import BODY, COLUMNS, HEADER, ROWS, read, rows, stop

RECORDS = [{name: cell for name, cell in zip(COLUMNS, row, strict=True) if cell} for row in ROWS]
ELEMENTS = "".join(f"<d>{''.join(f'<{k}>{v}</{k}>' for k, v in record.items())}</d>" for record in RECORDS)
TABLE = "".join(f"<tr><td>{line.replace(',', '</td><td>')}</td></tr>" for line in (HEADER + BODY).splitlines())


def attributes(record):
    return " ".join(f'{name}="{cell}"' for name, cell in record.items())


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=1).encode("utf-16"),
        "\ufeff" + json.dumps({"links": [{"rel": "self"}], "errors": [], "data": {"items": RECORDS}}),
        json.dumps({"days": [{"rows": RECORDS[:1]}, {"rows": RECORDS[1:]}]}),
        json.dumps([{"id": 1, "fields": record} for record in RECORDS]),
        json.dumps(dict(zip(COLUMNS, zip(*ROWS, strict=True), strict=True))),
        json.dumps([list(COLUMNS), *ROWS]),
        json.dumps({"columns": list(COLUMNS), "data": ROWS}),
        "\r\n\r\n".join(map(json.dumps, RECORDS)),
        "".join(map(json.dumps, RECORDS)),
        "\ufeff" + "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        f"<all>{ELEMENTS}</all>",
        f"<?xml version='1.0' encoding='UTF-16'?><a><head><n>3</n></head><b>{ELEMENTS}</b></a>".encode("utf-16"),
        f"<all>{''.join(f'<d {attributes(record)}/>' for record in RECORDS)}</all>",
        f"<x:all xmlns:x='urn:x'>{ELEMENTS.replace('<', '<x:').replace('<x:/', '</x:')}</x:all>",
        f"<all>{ELEMENTS}</all>".replace("<amount>", "<amount currency='GBP'>").replace("Leeds", "<![CDATA[Leeds]]>"),
        f"<table>{TABLE}</table>",
        f"<table border>{TABLE}</table>",
        f"Despatches<br><table>{TABLE}</table>",
        f"<table><tbody>{TABLE}</table>".replace("<tr>", "<form><tr>").replace("</tr>", "</tr></form>"),
        f"<table>{TABLE}</table>".replace("<tr>", "<tr><form>"),
        f"<table>{TABLE}</table>".replace("<tr><td>CN-2", "<td>CN-2"),
        f"<table>{TABLE}</table>".replace("<td>", "<td><div>").replace("</td>", ""),
        f"<html><body><p>Despatches</p></body></html><table>{TABLE}</table>",
        'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html\n'
        f"Content-Transfer-Encoding: quoted-printable\n\n<table>{TABLE.replace('Leeds', 'L=65eds')}</table>\n--b--\n",
        f"<html><table><tr><td>Menu</td><td><table><tr><td colspan=5>Title</td></tr>{TABLE}</table></td></tr></table>",
        f"<!DOCTYPE html><table>{TABLE}<tfoot><tr><th colspan='2'>Total<td>22<td>1,720.75<td></table>",
        f"<table>{TABLE}</table>".replace("<td></td>", "<td>&nbsp;</td>").replace("Leeds", "\n <b>Le</b>eds "),
        '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet><Table>'
        + TABLE.replace("tr>", "Row>").replace("<td>", "<Cell><Data>").replace("</td>", "</Data></Cell>")
        + "</Table></Worksheet></Workbook>",
    ],
)
def test_the_same_rows_come_from_any_document(content):
    assert rows(content) == ROWS


def test_excel_2003_xml_is_read_as_other_workbooks_are():
    def sheet(name, cells, more=""):
        header = "<Row><Cell><Data>a</Data></Cell><Cell><Data>b</Data></Cell></Row>"
        return f'<Worksheet s:Name="{name}"><Table>{header}<Row>{cells}</Row></Table>{more}</Worksheet>'

    def book(*sheets):
        space = "urn:schemas-microsoft-com:office:spreadsheet"
        styles = '<Styles><Style s:ID="z"><NumberFormat s:Format="00000"/></Style></Styles>'
        return f'<Workbook xmlns="{space}" xmlns:s="{space}">{styles}{"".join(sheets)}</Workbook>'

    columns = {"a": "text", "b": "integer"}
    code = '<Cell s:StyleID="z" s:MergeDown="1"><Data s:Type="Number">123</Data></Cell>'
    data = sheet("Data", f'{code}</Row><Row><Cell s:Index="2"><Data>2</Data></Cell>')
    hidden = sheet("Old", code, "<WorksheetOptions><Visible>SheetHidden</Visible></WorksheetOptions>")
    assert rows(book(hidden, data), columns) == [["00123", None], ["00123", 2]]
    assert "#UNCALCULATED!" in stop(book(sheet("Data", f'{code}<Cell s:Formula="=1+1"/>')), columns).message


def test_one_record_is_read_as_many_are():
    assert rows(json.dumps(RECORDS[0])) == rows(json.dumps({"data": RECORDS[:1]})) == ROWS[:1]
    assert rows(f"<all>{ELEMENTS.partition('</d>')[0]}</d></all>") == ROWS[:1]


def test_json_numbers_lose_no_digit_and_have_one_reading():
    content = '[{"id": 12345678901234567890123, "a": 1234567890123456.789, "b": 1.234, "c": true}]'
    columns = {"id": "text", "a": "decimal(20,3)", "b": "float", "c": "boolean"}
    assert rows(content, columns, decimal_mark=",") == rows(content, columns)
    assert rows(content, columns) == [["12345678901234567890123", "1234567890123456.789", 1.234, True]]


def test_a_record_is_never_taken_for_a_note():
    records = [{"a": "x", "b": 1, "c": 1}, {"a": "Rows: 5"}, {"a": "Generated by hand and so on"}]
    assert len(rows(json.dumps(records), {"a": "text", "b": "integer", "c": "integer"})) == 3


def test_a_list_is_exploded_or_else_rescued_whole():
    orders = [{"id": "A", "lines": [{"sku": "x", "n": 1.50}, {"sku": "y"}]}, {"id": "B", "lines": []}]
    xml = "<all><o id='A'><lines><l><sku>x</sku></l><l><sku>y</sku></l></lines></o><o id='B'/></all>"
    columns, exploded = {"id": "text", "sku": "text"}, [["A", "x"], ["A", "y"], ["B", None]]
    assert rows(json.dumps(orders), columns, explode="lines") == rows(xml, columns, explode="lines/l") == exploded
    assert stop(json.dumps(orders), columns).reason is Reason.MISSING_COLUMN
    rescued = read(json.dumps(orders), {"id": "text"}).lazy().collect()["_rescued"][0]
    assert json.loads(json.loads(rescued)["lines"]) == orders[0]["lines"]


def test_two_lists_that_both_fit_need_a_path():
    content = json.dumps({"date": "2026-09-14", "data": {"new": RECORDS, "old": RECORDS[:1]}})
    assert 'records = "data/new"' in stop(content).message
    assert rows(content, records="data.new") == ROWS
    assert read(content, records="data/old").preamble == ["date: 2026-09-14"]
    assert "nothing at" in stop(content, records="rows").message


def test_records_beside_the_best_ones_are_not_lost_for_lack_of_an_empty_field():
    content = json.dumps({"data": {"CN-2": RECORDS[1], "CN-3": RECORDS[2], "on": "Monday"}})
    assert '"data/*" for all of them' in stop(content).message
    assert rows(content, records="data/*") == ROWS[1:]
    summary = [{"depot": "Ayr", "pallets": 3, "amount": 86.25, "despatched": "2026-09-15"}]
    assert rows(json.dumps({"rows": RECORDS, "by_depot": summary})) == ROWS


def test_a_nested_record_with_the_same_fields_does_not_displace_its_owner():
    orders = [{"id": "A", "n": 1, "refund": {"id": "R", "n": 9}}, {"id": "B", "n": 2}]
    assert rows(json.dumps(orders), {"id": "text", "n": "integer"}) == [["A", 1], ["B", 2]]
    assert 'records = "$"' in stop(json.dumps(orders[:1]), {"id": "text", "n": "integer"}).message
    assert rows(json.dumps(orders[:1]), {"id": "text", "n": "integer"}, records="$") == [["A", 1]]


def test_xml_is_read_in_the_encoding_that_it_declares():
    content = '<?xml version="1.0" encoding="ISO-8859-2"?><all><d><n>Łódź</n></d></all>'
    assert rows(content.encode("iso8859-2"), {"n": "text"}) == rows(content, {"n": "text"}) == [["Łódź"]]


def test_a_prefix_picks_one_namespace():
    content = "<r xmlns:a='urn:a' xmlns:b='urn:b'><a:d><n>1</n></a:d><b:d><n>2</n></b:d></r>"
    assert rows(content, {"n": "integer"}, records="new:d", namespaces={"new": "urn:b"}) == [[2]]


@pytest.mark.parametrize(
    "content", ["[]", '{"count": 0, "errors": [], "rows": []}', "<all/>", "<all date='2026-09-14'/>", "<all>\n</all>"]
)
def test_no_records_is_a_nil_return(content):
    assert stop(content).reason is Reason.EMPTY
    assert rows(content, empty="allow") == []


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (json.dumps(RECORDS)[:-20], Reason.TRUNCATED),
        (json.dumps(RECORDS)[:-1], Reason.TRUNCATED),
        ("\n".join(map(json.dumps, RECORDS))[:-5], Reason.TRUNCATED),
        (json.dumps(RECORDS).replace("}]", "},]"), Reason.UNREADABLE),
        (json.dumps(RECORDS).replace('"depot"', '"amount"'), Reason.UNREADABLE),
        (json.dumps([*RECORDS, 5]), Reason.UNREADABLE),
        (json.dumps(RECORDS).replace("Leeds", "\\ud800"), Reason.UNREADABLE),
        ('{"error": "expired", "rows": []}', Reason.MISSING_COLUMN),
        ("{}", Reason.EMPTY),
        ("<error code='401'/>", Reason.MISSING_COLUMN),
        ("[" * 100_000, Reason.TOO_LARGE),
        ('{"a":' * 100 + "1" + "}" * 100, Reason.TOO_LARGE),
        (f"<all>{ELEMENTS}", Reason.TRUNCATED),
        (f"<all>{ELEMENTS[:-9]}", Reason.TRUNCATED),
        (f"<all>{ELEMENTS}</all>".replace("Leeds", "A & B"), Reason.UNREADABLE),
        (f"<!DOCTYPE all [<!ENTITY e 'x'>]><all>{ELEMENTS.replace('Leeds', '&e;')}</all>", Reason.UNREADABLE),
        ("<x>" * 1000 + "</x>" * 1000, Reason.TOO_LARGE),
        (f"<table>{TABLE}", Reason.TRUNCATED),
        ("<html><table><tr><td>User</td><td><input type=password></td></tr></table>", Reason.UNREADABLE),
        ("<html><h1>502 Bad Gateway</h1></html>", Reason.UNREADABLE),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_broken_document_is_stopped_even_where_nil_returns_are_allowed(content, reason):
    assert stop(content, empty="allow").reason is reason


def test_html_cells_that_span_rows_and_lines():
    content = "<table><tr><th>a<th>b<tr><td rowspan=2>x<br>y<td>1<tr><td>2</table>"
    assert rows(content, {"a": "text", "b": "integer"}) == [["x\ny", 1], ["x\ny", 2]]


def test_parquet_is_read_in_batches_and_meets_the_same_checks(monkeypatch):
    monkeypatch.setattr(frames, "_CELLS_A_BATCH", 8)
    moment = datetime(2026, 9, 14, 10, tzinfo=UTC)
    frame = pl.DataFrame({"a": [1.234, 0.1 + 0.2, None], "at": [moment] * 3, "n": [1, 2, 3], "l": [[1], [], None]})
    frame.with_columns(pl.col("at").dt.convert_time_zone("Asia/Kolkata")).write_parquet(target := io.BytesIO())
    columns = {"a": "decimal(6,3)", "at": "timestamp", "n": "text", "l": "text"}
    assert rows(target.getvalue(), columns) == [
        [a, str(moment), n, text] for a, n, text in [("1.234", "1", "[1]"), ("0.300", "2", "[]"), (None, "3", None)]
    ]
    assert "decimal places" in stop(target.getvalue(), {"a": "decimal(6,2)"}).message
    assert stop(target.getvalue()[:-20]).reason is Reason.TRUNCATED
    assert stop(target.getvalue()[:20] + target.getvalue()[-20:]).reason is Reason.UNREADABLE


@pytest.mark.parametrize(
    "said",
    [
        '"count": 2',
        '"totalCount": 90',
        '"has_more": true',
        '"meta": {"total_count": 2}',
        '"@odata.nextLink": "https://api.example/2"',
        '"links": {"next": "/rows?page=2"}',
        '"nextPageToken": "x"',
        '"total_pages": 2',
        '"truncated": true',
    ],
)
def test_one_page_of_a_longer_answer_is_incomplete(said):
    assert stop(f'{{{said}, "data": [{{"a": "x"}}]}}', {"a": "text"}).reason is Reason.TRUNCATED


def test_a_wrapper_whose_count_is_true_or_of_something_else_is_read():
    said = '"count": 1, "has_more": false, "total": 90, "parcels": {"count": 9}, "next": "Monday", "totalPages": 1'
    assert rows(f'{{{said}, "data": [{{"a": "x"}}]}}', {"a": "text"}) == [["x"]]
    assert rows('{"count": 9, "data": [{"a": "x"}]}', {"a": "text"}, footers="none") == [["x"]]


def test_a_header_and_its_rows_may_be_two_html_tables():
    page = "<table><tr><th>a<th>b</table><table><tr><td>x<td>1<tr><td>y<td>2</table>"
    assert rows(page, {"a": "text", "b": "integer"}) == [["x", 1], ["y", 2]]
    banner = "<table><tr><td>Report<td>May</table><table><tr><td>a<td>b<tr><td>y<td>2</table>"
    assert rows(banner, {"a": "text", "b": "integer"}) == [["y", 2]]


def test_a_footnote_mark_or_a_comment_is_no_part_of_an_html_value():
    page = "<table><tr><th>a<th>b<tr><td><comment>check</comment>m<sup>2</sup><td>12<sup>1</sup></table>"
    assert rows(page, {"a": "text", "b": "text"}) == [["m²", "12¹"]]
    assert "not a whole number" in stop(page, {"a": "text", "b": "integer"}).message


def test_a_table_without_a_header_and_a_footer_written_first_are_read():
    assert rows("<table><tr><td>x<td>1</table>", {"a": "text", "b": "integer"}, header_row=0) == [["x", 1]]
    page = "<table><thead><tr><th>a<th>b<tfoot><tr><td>Total<td>3<tbody><tr><td>x<td>1<tr><td>y<td>2</table>"
    assert rows(page, {"a": "text", "b": "integer"}) == [["x", 1], ["y", 2]]


def test_a_small_file_whose_rows_share_a_long_text_is_refused():
    frame = pl.DataFrame({"id": range(10_000)}).with_columns(note=pl.lit("x" * 30_000))
    frame.write_parquet(parquet := io.BytesIO())
    page = f"<table><tr><th>id<th>note<tr><td>0<td rowspan=10001>{'x' * 30_000}{'<tr><td>1' * 10_000}</table>"
    for content in (parquet.getvalue(), page):
        assert stop(content, {"id": "text", "note": "text"}).reason is Reason.TOO_LARGE


RATES = {"base": "EUR", "rates": {"2026-09-14": {"USD": 1.17, "GBP": 0.86}, "2026-09-15": {"USD": 1.18, "GBP": None}}}
STOCK = {"depot": "text", "sku": "text"}


@pytest.mark.parametrize(
    ("document", "path", "columns", "expected"),
    [
        (RATES, "rates/{day}", {"day": "date", "USD": "float"}, [["2026-09-14", 1.17], ["2026-09-15", 1.18]]),
        (
            RATES,
            "rates/{day}/{currency}",
            {"currency": "text", "value": "float"},
            [["USD", 1.17], ["GBP", 0.86], ["USD", 1.18], ["GBP", None]],
        ),
        ({"Ayr": {"sku": "A1"}}, "{depot}", STOCK, [["Ayr", "A1"]]),
        ({"Ayr": {"depot": "Ayr", "sku": "A1"}}, "{depot}", STOCK, [["Ayr", "A1"]]),
        ({"Ayr": [{"sku": "A1"}, {"sku": "A2"}], "Cork": []}, "{depot}", STOCK, [["Ayr", "A1"], ["Ayr", "A2"]]),
        ({"Ayr": {"bins": [{"sku": "A1"}]}}, "{depot}/bins", STOCK, [["Ayr", "A1"]]),
    ],
)
def test_records_under_their_names_keep_them(document, path, columns, expected):
    assert rows(json.dumps(document), columns, records=path) == expected


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"count": 2, "rates": {"2026-09-14": {"USD": 1.17}}}, "it has 1 record"),
        ({"rates": {"2026-09-14": {"USD": 1.17}, "error": "over quota"}}, "over quota"),
        ({"rates": {"2026-09-14": {"USD": 1.17, "day": "2026-09-13"}}}, '"day" more than once'),
        ({"prices": {}, "base": "EUR"}, "nothing at"),
        ({"rates": {}}, "no rows"),
    ],
)
def test_a_fault_among_named_records_stops_the_file(document, words):
    assert words in stop(json.dumps(document), {"day": "date", "USD": "float"}, records="rates/{day}").message
