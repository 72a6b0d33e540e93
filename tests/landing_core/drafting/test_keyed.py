"""Drafts for JSON whose keys are data."""

import json

import pytest

from landing_core.drafting.sample import drafts_from_file
from tests.landing_core.drafting.samples import loaded, proved

DAYS = ["2026-09-07", "2026-09-08", "2026-09-09"]
TOWNS = ["Leeds", "Crewe", "Ayr"]
IDS = ["-NxA1b2C3d4E5f6G7h8I", "-NxAbcZk_dEefgGhaaaa", "-NxB7qq-3d4E5f6G7h0z"]
SALE = {"customer": "Ann", "amount": 1.5}
ADDRESS = {"street": "1 High St", "town": "Ayr"}


def under(keys, value):
    return dict.fromkeys(keys, value)


def order(number):
    return {"customer": "Ann", "lines": under([f"SKU-{number}{line}" for line in range(3)], {"qty": 2})}


@pytest.mark.parametrize(
    ("document", "records", "explode", "count"),
    [
        (under(TOWNS, [SALE, SALE]), "{key}", None, 6),
        (under(TOWNS[:2], [SALE, SALE]), "{key}", None, 4),
        (under(TOWNS, [SALE]) | {"Hull": [SALE | {"note": "x"}], "Ely": []}, "{key}", None, 4),
        (under(["leeds", "crewe", "ayr"], [SALE]), "{key}", None, 3),
        (under(TOWNS, [SALE]) | {"header": {"by": "us"}, "updated": "noon"}, "{key}", None, 3),
        ({"orders": [None, SALE, SALE]}, "orders/{key}", None, 2),
        (under(TOWNS, SALE) | {"Meta Data": {"by": "us"}}, "{key}", None, 3),
        (under(TOWNS, under(["5", "10", "25"], 1.5)), "{key}/{key_2}", None, 9),
        (under([a + b for a in "abcdefghij" for b in "klmnopqrtu"], ["x"]), "{key}", None, 100),
        (under(TOWNS, SALE), "{key}", None, 3),
        (under("abcdefgh", SALE), "{key}", None, 8),
        ({"stock": {"A100": 5, "A200": 7, "A300": 8}}, "stock/{key}", None, 3),
        ({"orders": under(IDS, SALE) | {"count": 3}}, "orders/{key}", None, 3),
        ({"orders": under(IDS, under(IDS, SALE))}, "orders/{key}/{key_2}", None, 9),
        ({"stores": under(TOWNS, under(DAYS, SALE))}, "stores/{key}/{date}", None, 9),
        ({"stores": {"Ayr": under(DAYS, SALE)}}, "stores/{key}/{date}", None, 3),
        ({"a": {"b": under(["T2M", "RH"], under(["20260907", "20260908"], 1.5))}}, "a/b/{key}/{date}", None, 4),
        ({"sales": under(DAYS, {"amount": 1.25}) | {"total": {"amount": 3.75}}}, "sales/{date}", None, 3),
        ({"days": under(DAYS, {"date": "2026-08-01"})}, "days/{key}", None, 3),
        ({"orders": {f"SO-{n}": order(n) for n in range(3)}}, "orders/{key}", "lines/{key_2}", 9),
        ([order(n) for n in range(400)], None, "lines/{key}", 1200),
    ],
)
def test_keys_that_are_data_make_rows(document, records, explode, count):
    draft, rows = proved(json.dumps(document))
    assert (draft.settings.get("records"), draft.settings.get("explode"), len(rows)) == (records, explode, count)


def test_a_later_files_new_keys_load_with_their_records_fields():
    draft, _ = proved("\n".join(json.dumps(order(n)) for n in range(3)))
    assert list(draft.columns) == ["customer", "key", "qty"]
    assert loaded(draft, json.dumps([order(7)]))[0] == ["Ann", "SKU-70", 2]


@pytest.mark.parametrize(
    "record",
    [
        under(["billing", "shipping"], ADDRESS),
        {"id": "A1", "addresses": under(["billing", "shipping", "pickup"], ADDRESS)},
        under(["BillTo", "ShipTo", "SoldTo"], {"Town": "Ayr"}),
        {"id": "A1", "hashes": under(["sha256", "sha512"], {"hex": "x"})},
        {"id": "A1", "address": under(["line1", "line2", "line3"], "x")},
        {"id": "A1", "name": "Pen", "kind": "x", "sold": "y", "icons": under(["16x16", "24x24", "48x48"], "x")},
    ],
)
@pytest.mark.parametrize("count", [0, 3])
def test_an_ordinary_records_objects_are_its_fields(record, count):
    draft, rows = proved(json.dumps([record] * count or record))
    assert len(rows) == (count or 1)
    assert not draft.settings.keys() & {"records", "explode"}


@pytest.mark.parametrize(
    ("document", "feeds"),
    [
        (
            {"users": under(["u100", "u101", "u102"], {"name": "Ann"}), "orders": under(IDS, SALE)},
            {"db": "orders/{key}", "db_users": "users/{key}"},
        ),
        ({"orders": [SALE] * 4, "users": under(IDS, {"name": "Ann"})}, {"db": "orders", "db_users": "users/{key}"}),
        ({"Orders": [SALE, SALE], "Summary": [SALE]}, {"db": "Orders", "db_summary": "Summary"}),
        ({"invoices": [SALE, SALE], "credits": [SALE]}, {"db": "invoices", "db_credits": "credits"}),
    ],
)
def test_two_tables_get_a_feed_each(document, feeds, tmp_path):
    (sample := tmp_path / "db_2026-09-14.json").write_text(json.dumps(document))
    assert {one.name: one.settings["records"] for one in drafts_from_file(sample, tmp_path, "drop", {})} == feeds
