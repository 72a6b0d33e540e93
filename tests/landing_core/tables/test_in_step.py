"""A file that is read in step with others gives just what it gives alone."""

import random
from dataclasses import replace
from functools import partial

import polars as pl
import pytest

from landing_core.base.batching import in_step
from landing_core.base.problems import FileProblem
from tests.landing_core.tables.reading import BODY, COLUMNS, HEADER, listed, read
from tests.landing_core.tables.test_cases import CASES, FOLDER, settings_of

TYPES = {
    "text": ["a", "Zoë", " b ", "", "Total", "#N/A", '"x;y"', "4.00712E+11"],
    "integer": ["1", "-20", "", "1.000", "many", "999999999999999999"],
    "decimal(12,2)": ["1.50", "1,50", "1.234", "(3.00)", "", "7"],
    "float": ["0.1", "1e300", "2,25", "NaN", ""],
    "date": ["2026-09-14", "2026-02-30", "14/09/2026", "09/10/2026", ""],
    "timestamp": ["2026-09-14T10:00:00Z", "2026-09-14 10:00", ""],
    "boolean": ["true", "false", "Y", ""],
}


def outcome(content, **settings):
    try:
        table = read(content, **settings)
    except FileProblem as problem:
        return problem.message, problem.rows
    return listed(table), replace(table, pieces=())


def assert_alike(reads):
    alone = [one() for one in reads]
    assert in_step(reads) == alone
    return alone


def test_the_awkward_cases():
    assert_alike(
        [partial(outcome, (FOLDER / name).read_bytes(), **settings_of(name)) for name in CASES if ".csv" in name]
    )


@pytest.mark.parametrize("seed", range(20))
def test_files_of_one_feed_that_each_have_their_own_habits(seed):
    draw = random.Random(seed)
    columns = {"id": "text", "place": "text"} | {f"c{n}": kind for n, kind in enumerate(draw.sample(list(TYPES), 4))}
    settings = draw.choice([{}, {"bad_rows": "skip"}, {"key": "id", "bad_rows": "skip"}, {"where": "place <> 'Ayr'"}])

    def file():
        cells = [TYPES[kind][:1] + draw.sample(TYPES[kind], draw.choice([0, 0, 1])) for kind in columns.values()]
        rows = [
            [f"K{draw.randrange(40)}", draw.choice(["Ayr", "Leeds"]), *map(draw.choice, cells[2:])]
            for _ in range(draw.randrange(8))
        ]
        above, below = draw.choice([[], [], ["Report"]]), draw.choice([[], [], [""], [f"{len(rows)} rows"]])
        return "\n".join([*above, ";".join(columns), *map(";".join, rows), *below]) + "\n"

    found = assert_alike([partial(outcome, file(), columns=columns, **settings) for _ in range(25)])
    assert sum(isinstance(rows, list) for rows, _ in found) > 5


def test_plain_files_share_their_calls_to_polars(monkeypatch):
    real, heights = pl.DataFrame.select, []
    monkeypatch.setattr(pl.DataFrame, "select", lambda *args: heights.append(args[0].height) or real(*args))
    in_step([partial(read, HEADER + BODY.replace(",,", ",Hull,"), COLUMNS)] * 10)
    assert heights == [30, 30]
