"""What a `records` path does with all that is no record: metadata, errors, lists and nulls."""

import json

import pytest

from landing_core.base.outcomes import Reason
from tests.landing_core.tables.reading import read, rows, stop

ORDERS = {"A1": {"customer": "Ann", "total": 1}, "A2": {"customer": "Bob", "total": 5}}
ORDER = {"id": "text", "customer": "text"}
RATE = {"day": "date", "currency": "text", "value": "float"}
RATES = "rates/{day}/{currency}"
PAGES = [{"rates": {"2026-09-09": {"USD": 1.17}}}, {"rates": {"2026-09-10": {"USD": 1.18}}}]
WRITERS = [json.dumps, lambda all: "\n".join(map(json.dumps, all)), lambda all: "".join(map(json.dumps, all))]


@pytest.mark.parametrize(
    "about",
    [{"count": 2}, {"_meta": {"total": 2}}, {"has_more": False}, {"next": None}, {"as_of": "noon"}, {"by": {"a": 1}}],
)
def test_metadata_among_named_records_is_listed_and_not_loaded(about):
    content = json.dumps({"orders": ORDERS | about})
    assert rows(content, ORDER, records="orders/{id}") == [["A1", "Ann"], ["A2", "Bob"]]
    assert read(content, ORDER, records="orders/{id}").account["left_out"] == {"metadata": 1}


@pytest.mark.parametrize("about", [{"count": 3}, {"has_more": True}, {"_meta": {"total_pages": 2}}, {"error": "busy"}])
@pytest.mark.parametrize("records", [ORDERS, {"A1": 1, "A2": 5}])
def test_metadata_among_named_records_may_say_that_some_are_missing(records, about):
    assert stop(json.dumps(records | about), {"id": "text"}, records="{id}").reason is Reason.TRUNCATED


@pytest.mark.parametrize("value", [7, {"n": 7}])
def test_a_record_may_be_named_as_metadata_is(value):
    content = json.dumps(dict.fromkeys(["count", "links", "error", "apple"], value))
    assert len(rows(content, {"word": "text"}, records="{word}")) == 4


@pytest.mark.parametrize(
    ("day", "words"),
    [
        ({"GBP": {"bid": 0.86}}, '"2026-09-10/GBP" is an object'),
        ([1.18, 0.87], '"2026-09-10" is a list'),
        ([{"rate": 1.18}, {"rate": 0.87}], '"2026-09-10" is a list'),
        ({"usd": 1.18, "chf": 0.94, "GBP": {"bid": 0.86}}, '"2026-09-10/GBP" is an object'),
        (1.18, '"2026-09-10" is a plain value'),
        ({"USD": [1.18, 0]}, '"[1.18,0]" is not a number'),
    ],
)
def test_another_form_under_a_name_stops_the_file(day, words):
    content = json.dumps({"rates": {"2026-09-09": {"USD": 1.17}, "2026-09-10": day}})
    assert words in stop(content, RATE, records=RATES).message


def test_plain_values_and_objects_load_together_with_a_column_for_each():
    content, columns = '{"USD": 7, "GBP": {"bid": 8}}', {"code": "text", "value": "integer", "bid": "integer"}
    assert rows(content, columns, records="{code}") == [["USD", 7, None], ["GBP", None, 8]]


def test_a_list_of_values_under_a_name_may_be_exploded():
    content, columns = '{"Ayr": ["A1", "A2"]}', {"depot": "text", "value": "text"}
    assert rows(content, columns, records="{depot}", explode="value") == [["Ayr", "A1"], ["Ayr", "A2"]]


@pytest.mark.parametrize(
    "orders",
    [[None, {"customer": "Ann"}, None, {"customer": "Bob"}], [{"1": {"customer": "Ann"}}, {"3": {"customer": "Bob"}}]],
)
def test_a_list_may_give_the_names(orders):
    expected = [["1", "Ann"], ["3", "Bob"]]
    assert rows(json.dumps({"orders": orders}), ORDER, records="orders/{id}") == expected
    assert rows(json.dumps(orders), ORDER, records="{id}") == expected


@pytest.mark.parametrize("write", WRITERS)
def test_explode_takes_named_items_with_their_records_fields(write):
    orders = [{"id": "A", "lines": {"x": {"qty": 1}, "y": {"qty": 2}}}, {"id": "B", "lines": {}}]
    found = rows(write(orders), {"id": "text", "sku": "text", "qty": "integer"}, explode="lines/{sku}")
    assert found == [["A", "x", 1], ["A", "y", 2], ["B", None, None]]


@pytest.mark.parametrize("write", WRITERS)
def test_a_path_means_the_same_however_documents_follow_one_another(write):
    assert rows(write(PAGES), RATE, records=RATES) == [["2026-09-09", "USD", 1.17], ["2026-09-10", "USD", 1.18]]
    orders = [*[{"id": "A"}] * 300, {"id": "B", "refunds": [{"id": "R"}]}]
    assert rows(write(orders), {"id": "text"}, records="refunds") == [["R"]]


@pytest.mark.parametrize("more", [{}, {"data": {"id": "x"}}])
def test_lines_that_are_the_records_themselves_need_no_path(more):
    content = "\n".join(json.dumps({"id": id, "customer": "Ann"} | more) for id in "AB")
    assert rows(content, ORDER, records="data") == [["A", "Ann"], ["B", "Ann"]]


@pytest.mark.parametrize(
    "page",
    [
        {"error": "rate limited"},
        {"error": {"text": "rate limited", "retry": False}},
        {"rows": None, "errors": [{"message": "rate limited"}]},
        {"page": 2, "status": "error", "why": "rate limited"},
        {"message": "rate limited", "code": 88},
    ],
)
@pytest.mark.parametrize("path", ["rows", None])
def test_an_error_in_place_of_a_page_stops_the_file(page, path):
    content = json.dumps([{"rows": [{"id": "A"}, {"id": "B"}]}, page])
    assert "rate limited" in stop(content, {"id": "text"}, records=path).message
    assert rows(content, {"id": "text"}, records=path, footers="none") == [["A"], ["B"]]


@pytest.mark.parametrize("write", WRITERS)
def test_an_error_among_pages_of_named_records_stops_the_file(write):
    assert "rate limited" in stop(write([*PAGES, {"error": "rate limited"}]), RATE, records=RATES).message


@pytest.mark.parametrize("page", ["<page><error>busy</error></page>", "<error code='429'>busy</error>"])
def test_an_error_among_xml_pages_stops_the_file(page):
    content = f"<all><page><r id='A'/><r id='B'/></page>{page}</all>"
    assert "busy" in stop(content, {"id": "text"}).message
    assert rows(content.replace("busy", "OK"), {"id": "text"}) == [["A"], ["B"]]


@pytest.mark.parametrize("write", WRITERS)
def test_an_error_among_records_stops_the_file(write):
    records = [{"id": "A", "error": "late"}, {"id": "B"}]
    assert rows(write(records), {"id": "text"}) == [["A"], ["B"]]
    assert "busy" in stop(write([*records, {"error": {"text": "busy"}}]), {"id": "text"}).message


def test_an_error_under_a_name_stops_the_file():
    assert "busy" in stop(json.dumps(ORDERS | {"A3": {"error": "busy"}}), ORDER, records="{id}").message


def test_a_page_without_records_is_listed():
    pages = [{"day": 1, "rows": [{"id": "A"}]}, {"day": 2, "error": None}, {"rows": [], "error": {"code": 0}}]
    assert read(json.dumps(pages), {"id": "text"}).account["left_out"] == {"without_records": 1}


@pytest.mark.parametrize("columns", [{"day": "date"}, {"day": {"type": "date", "optional": True}}, {}])
def test_without_a_path_the_advice_has_braces(columns):
    content = json.dumps({"rates": {"2026-09-09": {"USD": 1.17}, "2026-09-10": {"USD": 1.18}}})
    step = "{day}" if columns else "{date}"
    assert f'Set records = "rates/{step}"' in stop(content, columns | {"USD": "float"}).message
