"""A long JSON or XML file, which is read in blocks, gives what it would if it were parsed whole."""

import json
import random

import pytest

from landing_core.base.problems import FileProblem
from landing_core.formats import open_grids, records
from landing_core.formats.readers.json import parsing as json_parsing
from landing_core.formats.readers.json.templates import flatten_alike
from landing_core.formats.readers.xml import parsing as xml_parsing
from landing_core.settings.reading import ReadOptions
from tests.landing_core.tables.reading import rows, stop

COLUMNS = {"id": "text", "n": "text"}
VALUES = [
    *("1.10", "-0", "1e2", "12345678901234567890.123", "true", "null", '""', '"null"', '"7"', '"é"'),
    *(r'"a\"},{\"id\":"', '"},{"', '"]["', r'"\\"', r'"\u00e9\ud83d\ude00\n\u0000"', '{"x": 1}', "[1, {}]", "NaN"),
]


def outcome(content, scratch, **settings):
    """Each row's fields, and which of them are numbers; or the problem."""
    try:
        [grid] = open_grids(content.encode(), ReadOptions(columns=COLUMNS, **settings), scratch)
    except FileProblem as problem:
        return problem.fact
    found = []
    for batch in grid.batches():
        assert batch.first_row == len(found) + 1
        marks = [batch.stored_as_number(place) for place in range(batch.cells.width)]
        for index, row in enumerate(batch.cells.iter_rows()):
            cells = zip(grid.top[0], row, marks, strict=False)
            found.append({name: (cell, mark[index]) for name, cell, mark in cells if cell is not None})
    assert batch.is_last
    return sorted(grid.top[0]), found


@pytest.fixture
def agreed(tmp_path):
    def both_ways(content, **settings):
        whole = outcome(content, tmp_path, **settings)
        with pytest.MonkeyPatch.context() as patch:
            for module, name, size in [
                (json_parsing, "BLOCK", 600),
                (json_parsing, "HEAD", 90),
                (xml_parsing, "BLOCK", 150),
            ]:
                patch.setattr(module, name, size)
            patch.setattr(records, "_KEPT_IN_MEMORY", 500)
            assert outcome(content, tmp_path, **settings) == whole
        return whole

    return both_ways


def drawn(draw, count):
    """Records with a few kinds of value, some of them without a field."""
    values, gap = draw.sample(VALUES, 3), draw.choice(["", " "])
    fields = (
        [f'"id":{gap}"{n}"', *(f'"{k}":{gap}{draw.choice(values)}' for k in "nm" if draw.random() < 0.9)]
        for n in range(count)
    )
    return [f"{{{f',{gap}'.join(each)}}}" for each in fields]


@pytest.mark.parametrize("seed", range(25))
def test_any_json_records_are_read_alike_both_ways(agreed, seed):
    draw = random.Random(seed)
    some = drawn(draw, 60)
    joined = draw.choice([",", ", ", ",\n  "]).join(some)
    around = draw.choice(["[%s]", '\ufeff{"a": "[", "data": {"rows": [%s]}, "count": 60}', '[{"d": [%s]}, {"d": []}]'])
    found = agreed(around % joined)
    assert found == agreed("\n".join(some))
    assert found == agreed(draw.choice(["", " ", "\r\n"]).join(f"{{\n{record[1:]}" for record in some) + "\n")
    assert isinstance(found, str) or len(found[1]) == 60


def test_records_that_are_written_alike_take_the_quick_way():
    wide = {f"f{n}": n for n in range(40)}
    block = ",".join(json.dumps(wide | {"s": {"t": f"é{n}"}} | ({"odd": None} if n % 2 else {})) for n in range(4))
    frame = flatten_alike(block.encode(), json_parsing._DECODER).frame
    assert frame.select("f0", "f39", "s.t").rows() == [("0", "39", f"é{n}") for n in range(4)]


LONG = ",\n".join(f'{{"id": "{n}", "n": {n}}}' for n in range(100))
END_TO_END = LONG.replace("{", "{\n").replace(",\n", "")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"[{LONG}]".replace('"n": 70', '"n": 070'), "line 71, character 20"),
        (f"[{LONG}]".replace('"n": 70}', '"n": 70}}'), "line 71"),
        (f"[{LONG}]".replace('"n": 70', '"id": 70'), "more than once"),
        (f"[{LONG}]".replace('"70"', '"\\ud800"'), "half of a character"),
        (f"[{LONG}]".replace('{"id": "70", "n": 70}', "70"), "Item 71 of the list in the JSON is not a record"),
        (f"[{LONG},]", "line 100"),
        (f"[{LONG}"[:-8], "cut off (truncated) at line 100"),
        (f'{{"rows": [{LONG}], "total_count": 101}}', "it has 100 records"),
        (LONG.replace(",\n", "\n").replace('"n": 70', '"n" 70'), "line 71"),
        (END_TO_END.replace('"n": 70', '"n" 70'), "line 72"),
        (END_TO_END.replace('"n": 70}', '"n": 70'), "line 72"),
        (END_TO_END.replace('"n": 70}', '"n": 70},'), "line 72"),
        (END_TO_END[:-8], "cut off (truncated) at line 101"),
        (f"{END_TO_END} []", "Item 101"),
        (json.dumps([["id", "n"], *[["a", 1]] * 200, ["b"]]), "Row 201 has 1 fields"),
    ],
    ids=range(15),
)
def test_a_fault_far_into_a_file_is_found_and_placed(agreed, content, words):
    assert words in agreed(content)


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (json.dumps({"columns": ["id", "n"], "data": [[str(n), n] for n in range(100)]}), {}),
        (json.dumps({"id": [f"row {n}" for n in range(100)], "n": [None, 1000000] * 50}), {}),
        (f'{{"pdf": "{"é" * 3000}", "lines": [{LONG}]}}', {}),
        (END_TO_END.replace('"70"', f'"{"é" * 3000}"'), {}),
        (f'{{"no": 1, "lines": [{LONG}]}}', {"records": "$", "explode": "lines"}),
        (json.dumps([{"day": day, "rows": json.loads(f"[{LONG}]")[:size]} for day, size in enumerate([2, 90, 8])]), {}),
        ("<a>" + "".join(f"<r id='{n}'><n>{n}<b>x</b>y</n></r>\n" for n in range(100)) + "</a>", {}),
        ("<a><h>1</h>" + f"<day>{'<r><id>x</id><n>1</n><l>1</l><l>2</l></r>' * 25}</day>" * 4 + "</a>", {}),
        (f"<a id='7'>{'<l><n>1</n></l>' * 100}</a>", {"records": "a", "explode": "l"}),
    ],
    ids=range(9),
)
def test_any_layout_is_read_alike_both_ways(agreed, content, settings):
    assert len(agreed(content, **settings)[1]) == 100


@pytest.mark.parametrize("declared", ["amount", "amount_value"])
@pytest.mark.parametrize(
    "content",
    [
        '[{"amount": 5}, {"amount": {"value": 7}}]',
        "<a><r><amount>5</amount></r><r><amount><value>7</value></amount></r></a>",
    ],
)
def test_a_field_that_is_sometimes_an_object_is_never_read_as_empty(content, declared):
    assert stop(content, {declared: "integer"}).code == "sometimes_an_object"
    assert rows(content, {"amount": "integer", "amount_value": "integer"}) == [[5, None], [None, 7]]


def test_what_stands_for_no_object_is_no_other_form():
    assert rows('[{"id": 1, "a": []}, {"id": 2, "a": {"b": 7}}]', {"id": "integer", "a_b": "integer"}) == [
        [1, None],
        [2, 7],
    ]
    content = "<a><r><id>1</id><n unit='kg'/></r><r><id>2</id><n unit='kg'>7</n></r></a>"
    assert rows(content, {"id": "integer", "n": "integer"}) == [[1, None], [2, 7]]
