"""A draft's types, and what it pins, must suit the next file too."""

import pytest

from tests.landing_core.drafting.samples import drafted, loaded, proved, types


def file_of(header, cells):
    return f"Town;{header}\n" + "".join(f"{town};{cell}\n" for town, cell in zip("ABCDEFG", cells, strict=False))


@pytest.mark.parametrize(
    ("header", "cells", "later", "value"),
    [
        ("Account No", ["34567800", "34567801"], "00345678", "00345678"),
        ("CustomerId", ["7", "12"], "A13", "A13"),
        ("Kundennummer", ["71", "1200"], "0013", "0013"),
        ("Supply category", ["10", "5"], "05", "05"),
        ("Period", ["01.2026", "10.2026"], "02.2020", "02.2020"),
        ("Store", ["12", "113"], "007", "007"),
        ("Xyz", ["34567801", "12345678"], "00345678", "00345678"),
        ("Xyz", ["2609140001770003400988170"], "1", "1"),
        ("Xyz", ["+441234567890"], "+4", "+4"),
        ("Sort code", ["12-11-10", "10-11-12"], "40-47-84", "40-47-84"),
        ("Rate", ["1", "2"], "1,08", "1.08000000"),
        ("Price", ["1.50", "2.00"], "0.0125", "0.0125"),
        ("Amount", ["100", "25000"], "1204000.50", "1204000.50"),
        ("Account balance", ["10001", "25001"], "-1.50", "-1.50"),
        ("Weight", ["12 kg", "3 kg"], "0.125 kg", None),
        ("Xyz", ["1", "25"], "2.5", "2.50"),
        ("Pallets", ["1", "25"], "1200", 1200),
        ("Pallets", ["1", "NA", "25", "None", "\\N", "(blank)"], "1200", 1200),
        ("Number of items", ["1", "25"], "3", 3),
        ("Direction", ["N", "N"], "S", "S"),
        ("Paid", ["yes", "no"], "no", False),
        ("Due", ["15.03.2027"], "05.03.2027", "2027-03-05"),
        ("Due", ["03/15/2027"], "05/03/2027", "2027-05-03"),
        ("Due", ["26-09-14", "26-09-15"], "26-10-01", "2026-10-01"),
        ("Xyz", ["20260914", "20260915"], "20261001", "2026-10-01"),
        ("Seen", ["2026-09-14 00:00", "2026-09-14 10:30"], "2026-09-15 11:00", "2026-09-15 11:00:00+00:00"),
        ("Net", ["1.204,50"], "1.204", "1204.00"),
        ("Net", ["1,204.50"], "1,204", "1204.00"),
    ],
)
def test_the_next_file_loads_too(header, cells, later, value):
    draft, _ = proved(file_of(header, cells))
    if value is None:  # the sample does not show which its mark is, and nothing is guessed
        assert "decimal_mark" not in draft.settings
    else:
        assert loaded(draft, file_of(header, [later])) == [["A", value]]


def test_a_profile_drafts_columns_that_read_the_sample():
    draft, rows = proved(
        "Export\n\nOrder No.;Zip;Qty;Net (€);Rate;Paid;Due;Seen;Note\n"
        "1001;01234;3;1.204,50;0,123456789;yes;14.09.2026;14.09.2026 10:00;\n"
        "1002;55555;4;430;0,5;no;03.04.2026;14.09.2026 11:00;\n"
        "1003;55555;;1,5;0,5;no;03.04.2026;14.09.2026 11:00;\n"
        "Summe;;7;1636;;;;;\n"
    )
    assert draft.columns == {
        "order_no": {"type": "text", "required": True},
        "zip": "text",
        "qty": "integer",
        "net": "decimal(12,2)",
        "rate": "decimal(22,12)",
        "paid": "boolean",
        "due": "date",
        "seen": "timestamp",
        "note": "text",
    }
    assert (draft.profile.header_row, draft.profile.row_count, len(rows)) == (3, 3, 3)
    quantity = draft.profile.columns[2]
    assert (quantity.empty_count, quantity.distinct_count, quantity.least, quantity.greatest) == (1, 2, "3", "4")


def test_what_the_sample_cannot_settle_is_asked_and_not_pinned():
    draft = drafted(file_of("Due", ["03/04/2026", "05/06/2026"]))
    assert (draft.profile.assumed, types(draft)[1], draft.settings) == ({"date_order": "dmy"}, "date", {})
    assert draft.profile.proof.stop.params["setting"] == "date_order"


def test_columns_that_disagree_pin_nothing():
    draft, rows = proved("Ours;Theirs\n14/09/2026;09/15/2026\n")
    assert (draft.settings, rows) == ({}, [["2026-09-14", "2026-09-15"]])


def test_a_ragged_row_does_not_spoil_a_profile():
    draft = drafted("Ref,Depot,Pallets\nCN-1,Leeds,1\nCN-2,Ayr,2\nCN-3,Hull,3\nCN-4,Ayr, North,1\n")
    assert types(draft) == ["text", "text", "integer"]
    assert "Row 5" in draft.profile.proof.stop.fact


@pytest.mark.parametrize(
    ("late", "kind"), [("007", "text"), ("1.125", "decimal(16,6)"), ("tbc", "text"), ("9" * 11, "decimal(16,2)")]
)
def test_a_cell_far_down_the_sample_widens_its_column(late, kind):
    lines = [f"Depot {number},{number % 90}.50" for number in range(6000)]
    lines[4000] = f"Depot 4000,{late}"
    draft, rows = proved("\n".join(["Depot,Amount", *lines, ""]))
    assert (types(draft)[1], len(rows)) == (kind, 6000)


def test_a_draft_says_why_a_column_of_dates_is_text():
    draft, _ = proved(file_of("Due", ["2026-09-14", "2026-09-15", "2026-09-16", "pending"]))
    assert 'due is text, since "pending" is no date.' in draft.notes


@pytest.mark.parametrize("origin", [{"timezone": "Europe/Prague"}, {"sender": "desk@sample.cz"}])
def test_a_guessed_encoding_has_the_partners_country_and_is_pinned(origin):
    draft, _ = proved("Town;Qty\nDěčín;1\n".encode("cp1250"), **origin)
    assert loaded(draft, "Town;Qty\nPřerov;1\n".encode("cp1250")) == [["Přerov", 1]]


def test_enough_letters_show_an_encoding_without_a_country():
    content = "Částka;Zpráva pro příjemce\n1;Příští měsíc přijede řidič do Děčína\n"
    assert proved(content.encode("cp1250"))[1][0][1] == "Příští měsíc přijede řidič do Děčína"


def test_only_a_rate_that_may_need_them_gets_eight_places():
    draft = drafted("Ref,Hourly rate,VAT %,Exchange rate,Rate,Interest rate\nA1,12.50,20,17.25,1.10,0.0425\n")
    assert types(draft)[1:] == ["decimal(14,4)"] * 2 + ["decimal(18,8)"] * 3
