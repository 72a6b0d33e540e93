import pytest

from tests.landing_core.tables.reading import rows, stop

COLUMNS = {"name": {"type": "text", "at": "1-4"}, "amount": {"type": "decimal(12,2)", "at": "9-16"}}
PLAIN = "Gas        50.00\n"


@pytest.mark.parametrize(
    "line",
    ["Acme  1234567.00", "Acme   -12345.00", "Acme   -   45.00", "Acme       45.00-", "Acme       45.00 CR"],
)
def test_a_number_that_overflows_its_place_is_a_bad_row(line):
    problem = stop(f"{PLAIN}{line}\n{PLAIN}", COLUMNS)
    assert [bad.row for bad in problem.rows] == [2]
    assert "amount just outside its place, which is characters 9 to 16" in stop(f"{PLAIN}{line}\n", COLUMNS).fact


def test_a_sign_outside_its_place_is_noticed_when_every_row_has_one():
    assert stop("Acme       45.00-\n", COLUMNS).code == "bad_rows"


@pytest.mark.parametrize(
    "lines",
    [
        ["Gas 000100050.00123", "Acme000200045.00456"],
        ["Gas     00050.00   ", "Acme000200045.00456"],
        ["Gas 001-00050.00-01", "Acme002-00045.00-02"],
        ["Gas        50.00 GB", "Acme       45.00 CR"],
    ],
)
def test_an_undeclared_field_beside_a_number_is_no_part_of_it(lines):
    assert rows("\n".join(lines) + "\n", COLUMNS) == [["Gas", "50.00"], ["Acme", "45.00"]]


def test_a_sign_that_another_column_reads_is_left_to_it():
    columns = COLUMNS | {"sign": {"type": "text", "at": 17}}
    assert rows(f"{PLAIN}Acme       45.00-\n", columns) == [["Gas", "50.00", None], ["Acme", "45.00", "-"]]


@pytest.mark.parametrize("length", [len, lambda text: len(text.encode())], ids=["characters", "bytes"])
def test_places_count_characters_or_bytes_as_the_writer_did(length):
    def line(kind, name, rest):
        return f"{kind}{name}{' ' * (12 - length(name))}{rest}\n"

    names = ["Müller", "Acme", "東京 €", "Bolt"]
    content = line("H", "Köln", "Süd") + "".join(line("D", name, "0012345678") for name in names)
    columns = {
        "depot": {"type": "text", "from": "record:H", "at": "2-13"},
        "name": {"type": "text", "at": "2-13"},
        "cents": {"type": "integer", "at": "14-19"},
    }
    assert rows(content, columns, record_type="D") == [["Köln", name, 1234] for name in names]


def test_records_with_no_line_ends_are_not_taken_for_one():
    assert stop(PLAIN.rstrip("\n") * 3, COLUMNS).code == "no_line_ends"
    for one in (PLAIN.rstrip("\n"), PLAIN.rstrip("\n").ljust(80), PLAIN.replace("\n", " and a long undeclared note\n")):
        assert rows(one, COLUMNS) == [["Gas", "50.00"]]


def test_lines_that_are_skipped_may_follow_the_trailer():
    settings = {"record_type": "G", "skip": "9999*", "trailer": {"label": "9", "count": "2-4"}}
    filler = "9999999999999999\n" * 2
    assert rows(f"{PLAIN}9001\n{filler}", COLUMNS, **settings) == [["Gas", "50.00"]]
    for wrong in (f"{PLAIN}9002\n{filler}", f"{PLAIN}{filler}", f"{PLAIN}9001\n{PLAIN}"):
        assert stop(wrong, COLUMNS, **settings)


@pytest.mark.parametrize("more", [2, 3])
def test_a_place_that_ends_at_a_decimal_point_loses_no_pence(more):
    assert "amount just outside its place" in stop(f"Gas {' ' * more}       50.25\n" * 3, COLUMNS).fact


@pytest.mark.parametrize("more", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("moved", [[1], [0, 1, 2]], ids=["one line", "all"])
@pytest.mark.parametrize("has_unit", [False, True])
def test_an_amount_that_has_moved_loses_no_digit(more, moved, has_unit):
    columns = COLUMNS | ({"unit": {"type": "text", "at": "17-30"}} if has_unit else {})
    ends = [("150.25", "GBP"), ("345.17", "euros"), ("207.05", "US dollars")]
    lines = (f"Gas {' ' * more * (nth in moved)}{amount:>12}{unit}\n" for nth, (amount, unit) in enumerate(ends))
    assert [bad.row - 1 for bad in stop("".join(lines), columns).rows] == moved


COUNTS = {
    "name": {"type": "text", "at": "1-4"},
    "count": {"type": "integer", "at": "5-10"},
    "note": {"type": "text", "at": "14-30"},
}


@pytest.mark.parametrize(
    ("lines", "bad"),
    [
        (["Gas    120   a", "Acme    345   bb", "Oil     17   ccc"], [2]),
        (["Gas     120   a", "Acme    345   bb", "Oil      17   ccc"], [1, 2, 3]),
        (["Gas     120", "Acme      7", "Oil      17"], [1, 2, 3]),
    ],
    ids=["one line", "a text is as late", "one digit"],
)
def test_nor_does_a_whole_number(lines, bad):
    problem = stop("\n".join([*lines, ""]), COUNTS)
    assert [one.row for one in problem.rows] == bad
    assert "count just outside its place" in problem.fact


@pytest.mark.parametrize("ends", [("1  a", "7  b"), (" 5 a", "12 b"), ("20260914", "20260915"), (" 9.50", "12.50")])
@pytest.mark.parametrize("kind", ["integer", "decimal(12,2)"])
def test_an_undeclared_number_may_touch_a_whole_one(ends, kind):
    columns = {"name": COUNTS["name"], "count": {"type": kind, "at": "5-10"}}
    got = rows(f"Gas    120{ends[0]}\nAcme   345{ends[1]}\n", columns)
    assert [float(row[1]) for row in got] == [120, 345]


@pytest.mark.parametrize("more", [1, 2])
def test_a_whole_number_that_has_moved_across_a_gap_of_one_space_loses_no_digit(more):
    columns = COUNTS | {"note": {"type": "text", "at": "12-30"}}
    problem = stop(f"Gas    120 Leeds\nAcme{' ' * more}   345 Ayr\nOil     17 Kingston\n", columns)
    assert [one.row for one in problem.rows] == [2]
