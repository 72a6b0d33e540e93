"""A stopped file's problem is data, and the engineer's advice names the setting that suits its shape."""

import re

import pytest

from landing_core.tables.advice import near_miss
from tests.landing_core.formats.test_workbooks import xlsx
from tests.landing_core.tables.reading import BODY, COLUMNS, HEADER, column, stop

MONEY = "decimal(12,2)"
TEXT = HEADER + BODY
AGED = {"invoice": "text", "due": "date", "amount": MONEY}
NAMED = {"customer": "text"} | AGED
TOP, TWO = "Invoice,Due,Amount\n", "I1,2026-09-20,10.50\nI2,2026-09-21,20.00\n"
PLAN = {"product": "text", "quantity": "integer", "day": "date"}
STOCK = [["SKU", "Qty"], ["S1", 5]]


@pytest.mark.parametrize(
    ("content", "columns", "setting"),
    [
        ("Product,14/09/2026,15/09/2026\nP1,1,2\n", PLAN, 'unpivot = { names = "day", values = "quantity" }'),
        ("Product,Jan,Feb,March\nP1,1,2,3\n", PLAN, "unpivot"),
        ("Product,21/09/2026,22/09/2026\nP1,1,2\n", {"product": "text", "14/09/2026": "integer"}, "unpivot"),
        (f"{TOP}Customer: Acme,,\n{TWO}", AGED, 'from = "section:Customer"'),
        (f"{TOP}Customer: Acme,,\n{TWO}", NAMED, 'from = "section:Customer"'),
        (f"{TOP}Acme,,\n{TWO}", AGED, 'from = "section"'),
        (f"{TOP}Acme,,\n{TWO}", NAMED, 'from = "section"'),
        (f"Customer: Acme\n{TOP}{TWO}", NAMED, 'from = "title:Customer"'),
        (f"{TOP}Opening balance,,5.00\n{TWO}", AGED, 'skip = ["*balance*"]'),
        (f"{TOP}{TWO}TRL,4,30.50\n", AGED, 'trailer = { label = "TRL" }'),
        (
            f"Customer,{TOP}Acme,{TWO[:20]},{TWO[20:]}",
            NAMED | {"customer": {"type": "text", "required": True}},
            'fill = "down"',
        ),
        ("Invoice,Due,\n" + TWO, AGED, "at = 3"),
        (TWO, AGED, "header_row = 0"),
        ("H,4471\nD,I1,2026-09-20,10.50\nD,I2,2026-09-20,1.00\nT,2\n", AGED, 'record_type = "D"'),
        ("I1  2026092001050\nI2  2026092102000\n", AGED, 'at = "1-10"'),
        ("No data found for today\n", AGED, 'nil = ["No data found*"]'),
        (TOP + "No data found for today\n", AGED, 'nil = ["No data found*"]'),
        (TOP + TWO, NAMED, "optional = true"),
        (xlsx(STOCK, STOCK), {"sku": "text"}, 'sheets = "*"'),
        (xlsx(STOCK, STOCK), {"depot": "text", "sku": "text", "qty": "integer"}, 'from = "sheet"'),
        (*column(MONEY, "12.5 kg"), 'unit = "kg"'),
        (*column(MONEY, "12.50 S"), "sign or a scale"),
        (*column(MONEY, "12K"), "sign or a scale"),
        (*column(MONEY, "0.125"), "round = true"),
    ],
)
def test_the_engineer_is_told_the_right_setting(content, columns, setting):
    problem = stop(content, columns)
    assert setting in problem.engineer
    assert "alias" not in problem.message
    assert " = " not in problem.for_partner + problem.for_clerk


@pytest.mark.parametrize(
    ("content", "columns", "code", "params"),
    [
        (*column("date", "10/12/2026"), "date_order", {"setting": "date_order", "row": 2, "column": "value"}),
        (*column("date", "26-09-14"), "year_first", {"setting": "date_order"}),
        (*column(MONEY, "1.234"), "decimal_mark", {"choices": [".", ","], "value": "1.234"}),
        (*column(MONEY, "1.50 CR"), "negative_side", {"choices": ["CR", "DR"]}),
        (xlsx(STOCK, STOCK), {"sku": "text"}, "sheet", {"choices": ["Sheet 1", "Sheet 2"]}),
        (TEXT.replace("despatched", "Dispatched"), COLUMNS, "missing_column", {"near": {"despatched": "Dispatched"}}),
        (TEXT.replace(",3,", ",x,"), COLUMNS, "bad_rows", {"bad": 1, "rows": 3, "columns": ["pallets"]}),
        (TEXT + "Total,,23,,\n", COLUMNS, "wrong_total", {"column": "pallets", "stated": "23", "found": "22"}),
        (TEXT + "CN-4,Ay", COLUMNS, "cut_off", {"row": 5}),
        (HEADER, COLUMNS, "no_rows", {}),
    ],
)
def test_a_problem_has_a_code_and_a_fact_without_advice(content, columns, code, params):
    problem = stop(content, columns)
    assert (problem.code, {name: problem.params[name] for name in params}) == (code, params)
    assert problem.partner.startswith("Please")
    assert not re.search(r"(?i) = |\b(ask|set|please|aliases)\b", problem.fact)


@pytest.mark.parametrize(
    ("name", "header", "is_near"),
    [
        ("despatched", "Dispatched", True),
        ("depot", "Depot Name", True),
        ("consignment_no", "Consignment", True),
        ("amount", "Account", False),
        ("date", "Updated", False),
        ("rate", "Date", False),
        ("14/09/2026", "21/09/2026", False),
        ("address1", "Address 2", False),
    ],
)
def test_only_a_close_header_is_suggested(name, header, is_near):
    assert (near_miss(name, [header]) == header) is is_near


@pytest.mark.parametrize("periods", ["14th Sep 2026,15th Sep 2026", "Sep 14 2026,Sep 15 2026"])
def test_a_cross_tab_is_known_by_any_period_that_a_draft_knows(periods):
    columns = {"depot": "text", "day": "text", "quantity": "integer"}
    assert stop(f"depot,{periods}\nLeeds,1,2\n", columns).code == "cross_tab"
