"""Where a sample's table is, and which settings read it."""

import json
import random

import pytest

from landing_core.base.problems import FileProblem
from landing_core.drafting.sample import drafts_from_file
from tests.landing_core.drafting.samples import drafted, loaded, proved, types
from tests.landing_core.formats.test_workbooks import xlsx
from tests.landing_core.tables.reading import stop
from tests.test_recipes import workbook

TABLE = "Date,Depot,Amount\n2026-09-14,Leeds,12.50\n2026-09-15,Ayr,-3.00\n"
ROWS = [["2026-09-14", "Leeds", "12.50"], ["2026-09-15", "Ayr", "-3.00"]]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("2026-09-14,Whitby,312.40\n2026-09-15,Ripon,1450.00\n", 2),
        ("2026-09-14,Whitby,312.40\n", 1),
        ("14.09.2026;Whitby;312,40;1,5\n15.09.2026;Ripon;14,00;2,5\n", 2),
        ("1,5;2,5\n3,5;4,5\n", 2),
        ("CN-1,Leeds\nCN-2,Ayr\nCN-3,Hull\n", 3),
        ("Leeds,North,Open\nHull,North,Open\nAyr,North,Shut\n", 3),
        ("Pending,Whitby,312.40\n2026-09-15,Ripon,1.00\n2026-09-16,Ayr,2.00\n2026-09-17,Ayr,3.00\n", 4),
        ("Sample Bank\nAccount: 004471\n\n2026-09-14,Whitby,312.40\n2026-09-15,Ripon,14.00\n", 2),
        ("2026-09-14,Total Fuels,,312.40\n2026-09-15,Ripon,14.00,\n", 2),
        ("Smith,Ann,Leeds\nJones,Tom,Ayr\n", 2),
        ("H|7731|EUR\nCN-1|Whitby|4|312.40\nCN-2|Ripon|9|14.00\n", 2),
        ("004471\n004472\n004473\n", 3),
        ("Whitby,12,2026,2027\nRipon,13,2024,2029\n", 2),
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(content, count):
    draft, rows = proved(content)
    assert (draft.profile.header_row, len(rows)) == (0, count)


def test_an_empty_column_of_a_file_without_a_header_may_be_filled_next_time():
    draft, _ = proved("2026-09-14,Rent,,312.40\n2026-09-15,Fuel,,14.00\n")
    assert loaded(draft, "2026-09-16,Refund,9.99,\n") == [["2026-09-16", "Refund", "9.99", None]]


@pytest.mark.parametrize(
    "above",
    [
        "Despatches\n\n",
        "Prepared for,The transport desk,by night\n\n",
        "From,2026-09-01,2026-09-14\n",
        "Opening balance,,100.00\n",
        "Period,Rows,Sum\nSeptember,2,9.50\n\n",
        "Run; at night; daily; all depots\n",
        "Generated: 14/09/2026,Page: 1,User: sample\n",
    ],
)
def test_lines_of_facts_do_not_win_as_the_header(above):
    draft, rows = proved(above + TABLE)
    assert (list(draft.columns), rows) == (["date", "depot", "amount"], ROWS)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("Ref,Name,Address\nAA,Acme,1 High St\nAB,Bolt,2 Low St\n", ["ref", "name", "address"]),
        ("Depot,Note,Qty\nLeeds,shut,tbc\nAyr,,3\nHull,,4\n", ["depot", "note", "qty"]),
        ("Customer,0-30,31-60\nAcme,1.50,2.50\nBolt,3.00,4.00\n", ["customer", "0_30", "31_60"]),
        ("Ref,Change,,Balance,\nR1,EUR,-2.40,EUR,7.60\n", ["ref", "change", "change_2", "balance", "balance_2"]),
        ("Ref Qty Amount\nR1 2 1.50\nR22 13 12.50\n", ["ref", "qty", "amount"]),
        ("Ref,Date,Date\nR1,2026-09-14,2026-09-15\n", ["ref", "date", "date_2"]),
        ("Ref,Net (€),Net (£),#\nR1,1.50,2.50,1\n", ["ref", "net", "net_2", "column_4"]),
        (",Qty\nLeeds,1\nAyr,2\n", ["column_1", "qty"]),
        ("Ref,Qty\nR1,1,x\nR2,2,y\n", ["ref", "qty", "qty_2"]),
        (",In,,Out,\nDepot,Qty,Net,Qty,Net\nAyr,1,1.50,2,2.50\n", ["depot", "in_qty", "in_net", "out_qty", "out_net"]),
        ("Day,Travel,,Other\n,Air,Rail,\n2026-09-14,1.50,2.50,3.50\n", ["day", "air", "rail", "other"]),
        ("Booked,Ref,Amount\n2026-09-14\t,7\t,1.50\t\n2026-09-15\t,8\t,2.50\t\n", ["booked", "ref", "amount"]),
        (f"Ref,{'é' * 300}\nR1,1\n", ["ref", "é" * 28]),
    ],
)
def test_every_column_gets_a_name(content, names):
    draft, rows = proved(content)
    assert list(draft.columns) == names
    assert None not in rows[0]


def test_a_title_block_gives_whose_rows_they_are_but_not_what_changes_with_each_export():
    title = "Sample Bank statement\nAccount: {}\nCurrency,EUR\nPrinted: 14/09/2026 10:00\nBalance: 12.50\n\n"
    draft, rows = proved(title.format("004471") + TABLE)
    assert rows[0] == ["004471", "EUR", *ROWS[0]]
    assert loaded(draft, "Another line\n" + title.format("X9") + TABLE)[1] == ["X9", "EUR", *ROWS[1]]


@pytest.mark.parametrize("heading", ["Customer: {}", "Customer:,{}", "{}"])
@pytest.mark.parametrize("is_first_above", [False, True])
def test_a_grouped_report_gets_its_headings_and_is_filled_down(heading, is_first_above):
    top = ["Depot,Invoice,Amount", heading.format("Acme Ltd")][:: -1 if is_first_above else 1]
    lines = [
        *top,
        "Leeds,I1,5.10",
        ",I2,1.02",
        "Subtotal,,6.12",
        "",
        heading.format("Bolt plc"),
        "Ayr,I3,8.00",
        ",I4,1.00",
    ]
    _, rows = proved("\n".join([*lines, "Subtotal,,9.00", ""]))
    assert [row[:3] for row in rows] == [
        ["Acme Ltd", "Leeds", "I1"],
        ["Acme Ltd", "Leeds", "I2"],
        ["Bolt plc", "Ayr", "I3"],
        ["Bolt plc", "Ayr", "I4"],
    ]


@pytest.mark.parametrize(
    "content",
    [
        "Cheque,Payee,Amount\n101,Acme,1.00\n,Bolt,2.00\n,Cole,3.00\n102,Dart,4.00\n",
        "Depot,Payee,Amount\nAyr,Acme,1.00\nAyr,Bolt,2.50\n,Cole,3.00\n,Dart,4.00\n",
        "Depot,Payee,Amount\nAyr,Acme,1.00\nHull,Bolt,2.00\n,Cole,3.00\nYork,Dart,4.00\n",
        "Debit,Payee,Credit\n1.00,Acme,\n,Bolt,2.00\n,Cole,3.00\n4.00,Dart,\n",
        "Payee,Depot,Amount\nAcme,Ayr,1.00\nAcme,,2.00\nCole,,3.00\nDart,Hull,4.00\n",
    ],
)
def test_a_column_that_is_merely_often_empty_is_not_filled_down(content):
    assert "fill =" not in proved(content)[0].toml()


@pytest.mark.parametrize(
    ("headers", "later", "first"),
    [
        ("14/09/2026,15/09/2026,16/09/2026", "01/10/2026,02/10/2026,03/10/2026", "2026-10-01"),
        ("Jul-26,Aug-26,Sep-26", "Aug-26,Sep-26,Oct-26", "Aug-26"),
        ("W36,W37,W38", "W37,W38,W39", "W37"),
        ("2024,2025,2026", "2025,2026,2027", "2025"),
    ],
)
def test_a_cross_tab_takes_the_next_files_headers(headers, later, first):
    body = ",Total\nP1,10,11,12,33\nP2,20,,22,42\n"
    draft, rows = proved(f"Product,{headers}{body}")
    assert (len(rows), loaded(draft, f"Product,{later}{body}")[0]) == (6, ["P1", first, "10.00"])


@pytest.mark.parametrize(
    "lines",
    [
        "Opening balance,,100.00\n{}Closing balance as at 15 Sep,,109.50\n",
        ",Balance brought forward,100.00\n{},Balance carried forward,109.50\n",
        "2026-09-14,Opening balance,100.00\n{}2026-09-15,Closing balance,109.50\n",
        "{}\nAll payments are made by transfer\n",
        "{}Total,,9.50\n",
    ],
)
def test_balances_notes_and_totals_are_left_out_and_listed(lines):
    header, body = TABLE.split("\n", 1)
    draft, rows = proved(f"{header}\n{lines.format(body)}")
    assert rows == ROWS
    assert any(examples for _, examples in draft.profile.proof.left_out)


def test_a_thin_line_among_the_rows_is_never_skipped():
    lines = ["Day,Town,Amount,Id", "2026-09-14,Ayr,1.50,5925d76b-", ",,,b017-a61a", "2026-09-15,Hull,2.50,77aa"]
    draft = drafted("\n".join([*lines, "2026-09-16,York,3.50,78aa", ""]))
    assert "skip" not in draft.settings
    assert draft.profile.proof.stop or draft.profile.row_count == 4


def test_a_total_that_has_words_in_it_is_not_loaded():
    content = "Opened,Qty,Price,Value,Term\n14/09/2026 13:22,1,$33.89,$33.89,Short\nTotal,1,--,$33.89,--\n"
    draft, rows = proved(content)
    assert (len(rows), types(draft)[0]) == (1, "timestamp")


def test_a_wrong_total_is_not_drafted_away():
    proof = drafted(TABLE + "Total,,99.50\n").profile.proof
    assert proof.stop.code == "wrong_total"


def test_a_second_table_is_not_loaded_under_the_first_ones_header():
    draft = drafted(TABLE + "\nFee,Reason,Charged,Rate\n1.50,Late,2026-09-14,2\n")
    assert not draft.profile.proof.holds
    assert "Another table starts in row 5" in draft.toml()


def test_delimited_records_get_their_header_record_and_a_checked_trailer():
    content = "HDR|20260914\nDTL|Acme Ltd|120.00\nMSG|Thank you\nDTL|Bolt plc|8.25\nTRL|2|128.25\n"
    draft, rows = proved(content)
    assert rows == [["2026-09-14", "Acme Ltd", "120.00"], ["2026-09-14", "Bolt plc", "8.25"]]
    assert draft.settings["trailer"] == {"label": "TRL", "count": 2, "totals": {"column_3": 3}}


def test_rows_that_start_with_a_short_code_are_no_records():
    draft, rows = proved("H,Leeds,1.50\nD,Ayr,2.50\nD,Hull,3.50\nH,York,4.50\n")
    assert ("record_type" in draft.settings, len(rows)) == (False, 4)


def test_fixed_width_records_keep_every_character():
    content = "H4471 20260914\nDCN0001    0012000120450\nDCN0002    0003000008625\n"
    content += "H9902 20260914\nDCN0003    0007000000099\nT000003\n"
    draft, rows = proved(content)
    assert rows[2] == ["9902", "2026-09-14", "CN0003", "0007000000099"]
    assert draft.settings["trailer"] == {"label": "T", "count": "2-7"}


PRINTED = """\
Sample Haulage                    14/09/2026

Consignment  Customer          Date              Amount
-----------  ----------------  ----------  ------------
CN-1         Acme Ltd          14/09/2026      1,204.50
CN-2         Bolt plc          15/09/2026         86.25
"""


def test_a_printed_report_is_cut_at_its_gaps_with_room_for_longer_values():
    draft, rows = proved(PRINTED)
    assert list(draft.columns) == ["consignment", "customer", "date", "amount"]
    assert rows[0] == ["CN-1", "Acme Ltd", "2026-09-14", "1204.50"]
    longer = PRINTED + "CN-300000    Cole and Dart Co  16/09/2026  1,000,086.25\n"
    assert loaded(draft, longer)[2] == ["CN-300000", "Cole and Dart Co", "2026-09-16", "1000086.25"]


def test_a_printed_report_may_have_sections_and_a_shorter_title_next_time():
    header, rule, first, second = PRINTED.splitlines(keepends=True)[2:]
    body = f"{header}{rule}Depot: Leeds\n{first}Depot: Ayr\n{second}"
    draft, rows = proved("Sample Haulage\n\n" + body)
    assert [row[:2] for row in rows] == [["Leeds", "CN-1"], ["Ayr", "CN-2"]]
    assert loaded(draft, body) == rows


def test_places_in_a_sheet_count_its_empty_columns():
    draft, rows = proved(xlsx([[None, "Ref", "Change", None], [None, "R1", "EUR", 1.5], [None, "R2", "EUR", 2.25]]))
    assert (draft.columns["change_2"]["at"], rows[0]) == (4, ["R1", "EUR", "1.50"])


def test_json_arrays_without_names_are_refused():
    assert drafted('[["R1",1],["R2",2],["R3",3]]').is_lossy


def test_fixed_width_text_needs_no_header():
    _, rows = proved("CN0001 Acme Ltd      20260914   1204.50\nCN0002 Bolt plc      20260915     86.25\n")
    assert rows[1] == ["CN0002", "Bolt plc", "2026-09-15", "86.25"]


def test_a_sheet_for_each_depot_is_loaded_and_so_is_a_new_one():
    sheets = {"Cover": "Stock by depot", "Leeds": "SKU,Qty\nS1,5", "Crewe": "Qty,SKU\n7,007"}
    draft, rows = proved(workbook(sheets))
    assert rows == [["Leeds", "S1", 5], ["Crewe", "007", 7]]
    assert len(loaded(draft, workbook(sheets | {"Ayr": "SKU,Qty\nS2,1"}))) == 3


def test_a_sheet_that_sums_up_the_others_is_not_counted_twice():
    _, rows = proved(workbook({"Summary": "SKU,Qty\nS1,12", "Leeds": "SKU,Qty\nS1,5", "Crewe": "SKU,Qty\nS1,7"}))
    assert rows == [["Leeds", "S1", 5], ["Crewe", "S1", 7]]


BOOK = {"Orders": "Order,Customer,Placed\nA1,Acme,2026-09-14", "Lines": "Order,Item,Qty\nA1,Bolts,5\nA1,Nuts,3"}
LISTS = {"orders": [{"id": "A1", "total": "8.00"}, {"id": "A2", "total": "1.00"}], "refunds": [{"of": "A1"}]}


@pytest.mark.parametrize(
    ("content", "counts"),
    [(workbook(BOOK), {"book": 2, "book_orders": 1}), (json.dumps(LISTS).encode(), {"book": 2, "book_refunds": 1})],
)
def test_each_other_table_of_a_file_gets_a_feed_of_its_own(content, counts, tmp_path):
    (sample := tmp_path / "book_2026-09-14.dat").write_bytes(content)
    drafts = drafts_from_file(sample, tmp_path, "drop", {})
    assert {draft.name: len(loaded(draft, content)) for draft in drafts} == counts
    assert len({draft.feed().portion for draft in drafts} - {None}) == 2


def test_what_is_chosen_stands_and_the_rest_is_worked_out_around_it():
    assert list(drafted(workbook(BOOK), sheet="Orders").columns) == ["order", "customer", "placed"]
    assert proved("Leeds,North\nAyr,West\n", header_row=0)[1] == [["Leeds", "North"], ["Ayr", "West"]]
    assert proved("Ref,Due\nR1,03/04/2026\n", date_order="mdy")[1] == [["R1", "2026-03-04"]]


ENTRY = "<Entry><Ref>R{0}</Ref><Amt>1{0}.50</Amt>{1}</Entry>"


@pytest.mark.parametrize("inner", ["<Kind><Group><Cd>FRT</Cd></Group></Kind>", "<Code><Cd>A</Cd></Code>" * 3])
@pytest.mark.parametrize(("root", "count"), [("Statement", 3), ("Entries", 1)])
def test_the_outermost_records_are_the_rows(inner, root, count):
    draft, rows = proved(f"<{root}>{''.join(ENTRY.format(number, inner) for number in range(count))}</{root}>")
    assert (len(rows), rows[0][:2], draft.settings["records"]) == (count, ["R0", "10.50"], f"{root}/Entry")


def test_a_list_that_holds_the_figures_makes_the_rows():
    orders = [{"id": "A1", "lines": [{"sku": "S1", "qty": 2}, {"sku": "S2", "qty": 3}]}, {"id": "A2", "lines": []}]
    draft, rows = proved(json.dumps({"account": "004471", "request_id": "x1", "orders": orders}))
    assert list(draft.columns) == ["account", "id", "sku", "qty"]
    assert rows == [["004471", "A1", "S1", 2], ["004471", "A1", "S2", 3], ["004471", "A2", None, None]]


STATEMENT = (
    ":20:SAMPLE\n:25:0123456789\n:28C:1/1\n:60F:C260913EUR100,00\n:61:260914D20,NTRFREF1\n:62F:C260914EUR{},00\n-\n"
)


def test_a_bank_statement_has_all_of_its_fields_even_if_it_does_not_add_up():
    draft, rows = proved(STATEMENT.format(80))
    assert rows[0][:5] == ["0123456789", "2026-09-14", "2026-09-14", "-20.00", "EUR"]
    wrong = drafted(STATEMENT.format(81))
    assert (wrong.columns, wrong.profile.proof.stop.code) == (draft.columns, "wrong_balance")
    assert "footers" not in wrong.settings


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("!Type:Bank\nD14/09/2026\nT-1,000.00\n^\n", "QIF"),
        ("UNA:+.? 'UNB+UNOC:3+SAMPLE+260914:1000+1'", "EDIFACT"),
        ("ISA*00*          *00*~GS*IN*SAMPLE~", "X12"),
        (b"SQLite format 3\0" + bytes(200), "SQLite"),
        ("CN0001 ACME LTD      20260914   1204".encode("cp500") * 3, "EBCDIC"),
        (b"\x89PNG\r\n", "picture"),
        (
            "Dear all, here is a note about what we sent.\nIt has no table in it at all, only some words.\n",
            "plain text",
        ),
    ],
)
def test_a_format_that_cannot_be_read_is_named(content, name):
    draft = drafted(content)
    assert draft.columns == {}
    assert name in draft.unread.fact


@pytest.mark.parametrize("seed", range(40))
def test_an_invented_export_loads_whole(seed):
    rng = random.Random(seed)
    delimiter, mark = rng.choice([(",", "."), (";", ","), ("\t", "."), ("|", ",")])
    makers = {
        "Booked": lambda: (day := f"2026-09-{rng.randint(13, 28)}", day),
        "Account": lambda: (code := f"{rng.randrange(10**6):08}", code),
        "Waybill": lambda: (code := str(rng.randrange(10**23, 10**24)), code),
        "Amount": lambda: ((amount := f"{rng.uniform(-999, 999):.2f}").replace(".", mark), amount),
        "Town": lambda: (town := rng.choice(["Leeds", "Ayr", "Den Haag", "Köln"]), town),
    }
    names = rng.sample([*rng.sample(sorted(makers.keys() - {"Amount"}), 3), "Amount"], 4)
    table = [[makers[name]() for name in names] for _ in range(rng.randint(2, 12))]
    header = [rng.choice([name, name, name, "", "Same"]) if nth > 1 else name for nth, name in enumerate(names)]
    pad, end = rng.choice(["", "", " ", "\t"]).replace(delimiter, ""), rng.choice(["", delimiter])
    lines = [delimiter.join(f"{cell}{pad}" for cell, _ in row) + end for row in table]
    top = rng.choice([[], ["Sample export", ""], [f"Rows{delimiter}{len(table)}", ""]])
    content = "\n".join([*top, *[delimiter.join(header)] * (seed % 3 > 0), *lines, ""])
    assert proved(content)[1] == [[value for _, value in row] for row in table]


def test_a_summary_sheet_is_left_out_by_name_so_that_a_new_sheet_loads():
    sheets = {"Leeds": "SKU,Qty\nS1,5", "Total Fuels": "SKU,Qty\nS1,7", "All depots": "SKU,Qty\nS1,12"}
    draft, rows = proved(workbook(sheets))
    assert (draft.settings["sheets"], len(rows)) == (["*", "!All depots"], 2)
    assert len(loaded(draft, workbook(sheets | {"Ayr": "SKU,Qty\nS2,1"}))) == 3


def test_a_cross_tabs_quarter_totals_are_no_columns():
    draft, _ = proved("Item,Jan-26,Feb-26,Mar-26,Q1 total\nRent,1,2,3,6\nFuel,5,1,7,13\n")
    assert len(loaded(draft, "Item,Apr-26,May-26,Jun-26,Q2 total\nRent,1,2,4,7\n")) == 3


def test_a_row_that_has_only_a_code_is_not_skipped():
    body = "".join(f"M{number},Research,Chapter {number}\n" for number in range(9))
    draft = drafted(f"Code,Name,Chapter\n{body}M,Aviation,\n300368560m,,\n300389460HIS,,\n")
    assert "skip" not in draft.settings


def test_facts_under_their_labels_are_not_taken_for_the_table():
    text = "Account,Currency,Opening balance\n00441,EUR,1200.50\n\nRef,Amt\nA1,1.50\nA2,4.00\n"
    assert drafted(text).profile.proof.stop  # too few rows to tell which is the table
    assert [row[-2] for row in proved(text + "A3,2.00\nA4,9.00\n")[1]] == ["A1", "A2", "A3", "A4"]


def test_a_cross_tabs_totals_are_never_drafted_as_periods():
    content = "Ref,Jan,Feb,Mar,Q1,Apr,H1\nA,1,2,3,6,4,10\nB,4,5,9,18,1,19\n"
    assert [row[1] for row in proved(content)[1]] == ["Jan", "Feb", "Mar", "Apr"] * 2
    wrong = drafted("Ref,Jan,Feb,Mar,Total\nA,1,2,3,7\nB,4,5,9,18\nC,1,1,3,5\n")
    assert "does not add up" in wrong.profile.proof.stop.fact


@pytest.mark.parametrize(
    "top",
    [
        ",{},,{},\nSKU,Units,Value,Units,Value",
        "SKU,{},,{},\n,Units,Value,Units,Value",
        "SKU,{0} Units,{0} Value,{1} Units,{1} Value",
    ],
)
def test_months_over_a_cross_tabs_header_are_not_drafted_into_its_columns_names(top):
    content = top + "\nA,1,10,2,20\nB,3,30,4,40\n"
    draft, _ = proved(content.format("Jan", "Feb"))
    assert loaded(draft, content.format("Feb", "Mar"))[2] == ["A", "Mar Units", "2.00"]


def test_a_second_table_of_two_columns_is_not_loaded_under_the_first():
    draft = drafted("Ref,Amount\nP1,10.00\nP2,12.00\n\nKind,Fee\nCard,0.33\nBank,0.11\n")
    assert (draft.profile.second_table.row, draft.profile.proof.holds) == (5, False)


def test_the_turnover_beside_a_closing_balance_is_no_entry():
    header, body = TABLE.split("\n", 1)
    ending = "2026-09-15,Turnover,9.50\n2026-09-15,Closing balance,109.50\n"
    assert proved(f"{header}\n2026-09-14,Opening balance,100.00\n{body}{ending}")[1] == ROWS


@pytest.mark.parametrize(
    ("sample", "later"),
    [
        ("2026-09-14,a,1.50\n2026-09-14,b,2.50\n", "2026-09-14,a,0.10,1.50\n2026-09-14,b,0.20,2.50\n"),
        ("Ref,Amount,Amount\nA1,1.50,9.00\nA2,2.50,7.00\n", "Ref,Fee,Amount,Amount\nA1,0.10,1.50,9.00\n"),
        ("Ref,Change,,Note\nA1,EUR,9.00,x\nA2,EUR,7.00,y\n", "Ref,Change,Fee,,Note\nA1,EUR,0.10,9.00,x\n"),
    ],
)
def test_a_new_column_never_moves_values_under_another_name(sample, later):
    draft, _ = proved(sample)
    with pytest.raises(FileProblem) as raised:
        loaded(draft, later)
    assert raised.value.reason == "drift"
    assert "each at" in raised.value.engineer


PIVOT = "Customer,Invoice,Amount\nAcme,,30.35\n,I1,10.10\n,I2,20.25\nBolt,,12.40\n,I3,5.15\n,I4,7.25\n"


@pytest.mark.parametrize("ending", ["", "Grand Total,,42.75\n"])
def test_a_groups_total_above_its_rows_is_left_out(ending):
    got = proved(PIVOT + ending)[1]
    assert [row[:2] for row in got] == [["Acme", "I1"], ["Acme", "I2"], ["Bolt", "I3"], ["Bolt", "I4"]]


@pytest.mark.parametrize(("invoice", "row"), [("I1", 3), ("I2", 4), ("I3", 6), ("I4", 7)])
def test_a_later_row_that_lacks_what_the_totals_lack_stops_its_file(invoice, row):
    with pytest.raises(FileProblem) as raised:
        loaded(proved(PIVOT)[0], PIVOT.replace(invoice, ""))
    assert [(one.row, one.column) for one in raised.value.rows] == [(row, "invoice")]
    assert "is the total of the rows beneath it" in raised.value.engineer


def test_such_totals_are_pointed_out_where_no_column_tells_them_apart():
    lines = "Account,Amount\nAcme,30.35\nPens,10.10\nInk,20.25\nBolt,12.40\nNuts,5.15\nOil,7.25\n"
    assert '"Bolt | 12.40" looks like the total of the rows beneath it' in drafted(lines).profile.proof.stop.message
    assert len(proved("Side,Amount\nDr,1.50\nCr,1.50\nDr,4.25\nCr,4.25\n")[1]) == 4


def test_a_profit_is_not_loaded_as_one_more_expense():
    income = "Account,Amount\nIncome,\nSales,100.10\nFees,20.25\nTotal Income,120.35\n"
    content = income + "Expenses,\nRent,30.15\nWages,40.05\nTotal Expenses,70.20\nNet Profit,50.15\n"
    assert [row[1] for row in proved(content)[1]] == ["Sales", "Fees", "Rent", "Wages"]


def test_a_lone_opening_balance_that_lacks_a_reference_is_left_out():
    entries = "".join(f"2026-09-{14 + n},R{n},Rent,{n}.50\n" for n in range(1, 5))
    assert len(proved("Day,Ref,Text,Amount\n2026-09-14,,Opening balance,100.00\n" + entries)[1]) == 4


ENTRIES = "2026-09-14,Rent,-100.10,,\n2026-09-14,Fees,20.25,,\n2026-09-13,Wages,-33.45,,\n2026-09-13,Sales,87.15,,\n"


@pytest.mark.parametrize(
    "content",
    [
        "Date,Text,Amount,,\n" + ENTRIES + ",,,Balance,1204.50\n",
        "Date,Text,Amount,Label,Value\n,,,Kontostand,1204.50\n" + ENTRIES,
        "Date,Text,Amount,Note,Balance\n" + ENTRIES + ",,,,1204.50\n",
    ],
)
def test_a_balance_in_spare_columns_is_no_row(content):
    draft, rows = proved(content)
    assert [row[1] for row in rows] == ["Rent", "Fees", "Wages", "Sales"]
    assert loaded(draft, content.replace("1204.50", "77.10") + "Total,,-26.15,,\n") == rows


@pytest.mark.parametrize(
    "content",
    [
        "Ref,Day,Text,Amount\nA1,2026-09-14,Rent for the,9.10\n,,month of May,\nA2,2026-09-14,Fees,20.25\n"
        "A3,2026-09-14,Oil,3.45\n",
        "Day,Text,Amount\n2026-09-14,Rent,9.10\n2026-09-14,Fees,20.25\n2026-09-14,Oil,3.45\n,and filters,\n",
    ],
)
def test_a_wrapped_line_is_neither_loaded_nor_dropped(content):
    draft = drafted(content)
    assert not draft.settings.keys() & {"footers", "skip", "where"}
    assert "the rest of a cell above" in draft.profile.proof.stop.message


REGIONS = "Region,Units,Sales\nNorth,12,100.50\nSouth,7,20.25\nEast,3,33.50\nWest,9,8.75\n"


@pytest.mark.parametrize(
    "notes",
    ["Notes,,\n1,Figures are provisional,\n2,Excludes returns,\nContact,stats@acme.example,\n", "p,provisional,\n"],
)
def test_notes_under_a_table_are_no_rows_and_change_no_type(notes):
    draft, rows = proved(f"{REGIONS},,\n{notes}")
    assert (len(rows), types(draft)[1]) == (4, "integer")


def test_a_footnote_that_is_numbered_as_the_rows_are_does_not_load():
    lines = "No,Name,Amount\n1,Acme,9.10\n2,Bolt,20.25\n3,Cole,3.45\n4,Dart,6.15\n,,\n1,Figures are provisional,\n"
    assert [problem.row for problem in drafted(lines).profile.proof.stop.rows] == [7]


@pytest.mark.parametrize("thin", ["Hull,4,\n", ",,\nHull,4,\n", ",,\nHull,4,1.15\n", ",4,1.15\n"])
def test_a_thin_row_is_still_a_row(thin):
    assert len(proved(REGIONS + thin)[1]) == 5


def test_only_a_person_turns_off_the_check_for_totals():
    content = "Depot,Payee,Amount\nAyr,Acme,1.00\nAyr,Bolt,2.00\n,Cole,3.00\n,Dart,4.00\n"
    assert 'footers = "none"' in drafted(content).profile.proof.stop.message
    assert len(proved(content, footers="none")[1]) == 4


def test_an_xml_parents_fields_go_with_its_rows():
    def day(date, *rates):
        return f'<Day date="{date}">{"".join(f"<Rate><Ccy>{one}</Ccy><Per>1.10</Per></Rate>" for one in rates)}</Day>'

    root = '<Rates base="EUR" generated="2026-09-14T10:00:00" version="1" msgId="M1">{}</Rates>'
    draft, rows = proved(root.format(day("2026-09-14", "USD", "GBP", "CHF")))
    assert (list(draft.columns), rows[0][:3]) == (["base", "date", "ccy", "per"], ["EUR", "2026-09-14", "USD"])
    later = loaded(draft, root.format(day("2026-09-15", "USD") + day("2026-09-16") + day("2026-09-17", "USD", "GBP")))
    assert [row[1:3] for row in later] == [["2026-09-15", "USD"], ["2026-09-17", "USD"], ["2026-09-17", "GBP"]]


def test_an_xml_list_of_one_is_read_as_the_longer_ones_are():
    depots = '<Depot id="L"><Line sku="S1"/><Line sku="S2"/></Depot><Depot id="A"><Line sku="S1"/></Depot>'
    assert proved(f"<Report>{depots}</Report>")[1] == [["L", "S1"], ["L", "S2"], ["A", "S1"]]


def test_a_wrapper_that_only_describes_the_export_is_no_parent():
    lines = '<Line sku="S1"/><Line sku="S2"/><Line sku="S3"/>'
    draft, _ = proved(f'<Reply><Result status="ok" count="3">{lines}</Result></Reply>')
    assert (draft.settings["records"], list(draft.columns)) == ("Reply/Result/Line", ["sku"])


@pytest.mark.parametrize(
    "headers",
    ["FY24,FY25,FY26", "Quarter 1,Quarter 2,Quarter 3", "P1,P2,P3", "14 Sep,15 Sep,16 Sep", "Mai,Juni,Juli", "W37,W38"],
)
def test_a_draft_and_the_advice_know_the_same_periods(headers):
    count = headers.count(",") + 1
    content = f"Depot,{headers}\nLeeds{',12' * count}\nAyr{',7' * count}\n"
    assert len(proved(content)[1]) == 2 * count
    assert stop(content, {"depot": "text", "period": "text", "value": "integer"}).code == "cross_tab"


@pytest.mark.parametrize(
    "content",
    [
        REGIONS.replace("East", "Opening balance adjustment"),
        "Name,Phone,Town,Limit\nAcme,0113 496 0001,Ayr,5.00\nBolt,0113 496 0002,Ely,7.50\n"
        "Cole,0113 496 0003,Hull,9.10\nDart,0113 496 0004,York,1.15\nEyre and Sons Ltd,,,\n",
    ],
)
def test_a_line_that_may_be_one_of_the_rows_is_not_skipped(content):
    draft = drafted(content)
    assert "skip" not in draft.settings
    assert draft.profile.proof.stop.code == "bad_rows"
    assert len(proved(content, footers="none")[1]) == content.count("\n") - 1


@pytest.mark.parametrize(("last", "count"), [("Total,442.89", 4), ("TOTAL,17.05", 5)])
def test_with_the_check_turned_off_a_last_total_is_skipped_only_if_it_adds_up(last, count):
    content = f"Grade,Price\nGOOD,412.10\nPOOR,4.71\nSCRAP,1.20\nAVG,24.88\n{last}\n"
    assert len(proved(content, footers="none")[1]) == count


@pytest.mark.parametrize(
    ("root", "first", "untaken"), [("Invoice", "number", "Total"), ("Export", "sku", "Number and")]
)
def test_an_xml_documents_own_number_goes_with_its_rows(root, first, untaken):
    draft, _ = proved(f'<{root}><Number>10023</Number><Total>4.00</Total><Line sku="S1"/><Line sku="S2"/></{root}>')
    assert next(iter(draft.columns)) == first
    assert f"Not loaded from the root: {untaken}" in draft.toml()


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (
            {"base": "EUR", "rates": {"2026-09-14": {"USD": 1.17}, "2026-09-15": {"USD": 1.18}}},
            [["2026-09-14", "1.17"], ["2026-09-15", "1.18"]],
        ),
        (
            {"2026-09-14": [{"ref": "A1"}, {"ref": "A2"}], "2026-09-15": [{"ref": "A3"}]},
            [["2026-09-14", "A1"], ["2026-09-14", "A2"], ["2026-09-15", "A3"]],
        ),
        ({f"A{n}": {"name": "Pen"} for n in range(3)}, [["A0", "Pen"], ["A1", "Pen"], ["A2", "Pen"]]),
        ({"id": "X1", "customer": "Acme", "history": {"2026-09-14": "paid"}}, [["X1", "Acme", "paid"]]),
    ],
)
def test_records_under_dates_or_ids_are_rows(document, expected):
    assert proved(json.dumps(document))[1] == expected


def test_each_level_of_totals_gives_its_name_to_the_rows():
    north = "North,,,64.83\n,Leeds,,30.35\n,,I1,10.10\n,,I2,20.25\n,York,,34.48\n,,I3,12.39\n,,I4,22.09\n"
    _, got = proved(f"Region,Depot,Invoice,Amount\n{north}South,,,18.44\n,Bath,,18.44\n,,I5,7.13\n,,I6,11.31\n")
    assert [row[:2] for row in got[::2]] == [["North", "Leeds"], ["North", "York"], ["South", "Bath"]]


@pytest.mark.parametrize(("first", "second"), [("4.95", "6.50"), ("Fragile", "")])
def test_a_cell_that_only_a_total_has_is_a_loss(first, second):
    body = f"O1,,{first},30.35\nO1,Bolts,,10.10\nO1,Nuts,,20.25\nO2,,{second},44.18\nO2,Saw,,12.09\nO2,Axe,,32.09\n"
    loss = drafted(f"Order,Item,Shipping,Amount\n{body}").profile.proof.losses[0]
    assert loss.message == f'Row 2 would be left out as a total, but only it has the shipping "{first}".'


def test_a_group_may_add_up_to_nothing():
    body = "Acme,,-10.15\n,I1,10.10\n,C2,-20.25\nBolt,,0.00\n,I3,12.39\n,C4,-12.39\nCole,,34.48\n,I5,12.39\n,I6,22.09\n"
    assert len(proved(f"Customer,Invoice,Amount\n{body}")[1]) == 6


def test_totals_that_name_their_groups_above_them_need_no_skip():
    body = "Acme Total,,30.35\nAcme,I1,10.10\nAcme,I2,20.25\nBolt Total,,34.48\nBolt,I3,12.39\nBolt,I4,22.09\n"
    draft, _ = proved(f"Customer,Invoice,Amount\n{body}")
    assert len(loaded(draft, f"Customer,Invoice,Amount\n{body.replace('Bolt', 'Cole')}")) == 4


def test_a_supplier_named_total_is_never_skipped():
    content = "Supplier,Ref,Amount\nShell,A5,10.15\nBP,A6,20.20\nTotal,A7,{}\n"
    assert len(proved(content.format("12.75"))[1]) == 3
    assert drafted(content.format("30.35")).profile.proof.stop.rows[0].row == 4
