"""Whatever waits together comes out as it would have, had each file been processed on arrival."""

import random
import shutil
from datetime import date, timedelta

import pytest

from tests.harness import HEADER, Site
from tests.in_process import InProcess

FIRST, DAYS = date(2026, 1, 1), 140
SETTINGS = [
    "",
    'load = "append"',
    'load = "upsert"\nkey = "consignment"',
    'load = "replace"\nreplace_by = "despatched"',
]


def lines(nth, count=20, spelt="%F", pallets=3, lag=0):
    day = FIRST + timedelta(nth - lag)
    return [f"K{nth}-{n},Leeds,{pallets},1{n}.50,{day:{spelt}}" for n in range(count)]


def land(desk, nth, rows, mark=""):
    content = "\n".join([HEADER, *rows, ""]).encode()
    desk.land("drop", content, f"despatch_{FIRST + timedelta(nth)}{mark}.csv")


def drawn(draw, nth):
    return draw.choice(
        [
            lines(nth),
            lines(nth, count=2),
            lines(nth, pallets=4),
            lines(nth, pallets="many"),
            lines(nth - 1),
            lines(nth - 1) + lines(nth),
            lines(nth) + lines(nth + 1),
            lines(nth, draw.choice([2, 20]), draw.choice(["%d/%m/%Y", "%m/%d/%Y"]), lag=draw.randrange(10, 40)),
            lines(nth, 20, draw.choice(["%d/%m/%Y", "%m/%d/%Y"]), lag=draw.randrange(10, 40)),
        ]
    )


@pytest.mark.parametrize("seed", range(len(SETTINGS)))
def test_a_backlog_on_a_long_history_loads_as_its_files_do_alone(tmp_path, seed):
    draw, settings = random.Random(seed), SETTINGS[seed % len(SETTINGS)]
    gaps = draw.sample(range(10, DAYS), 6)
    together = InProcess(Site(tmp_path / "together")).configure(extra=settings)
    for nth in sorted({*range(DAYS)} - {*gaps}):
        land(together, nth, lines(nth))
    together.process()
    together.site.close()
    alone = InProcess(Site(shutil.copytree(together.site.folder, tmp_path / "alone")))
    alone.site.now = together.site.now

    for nth in draw.choices([*gaps, 5, DAYS - 1, DAYS, DAYS + 1, DAYS + 2], k=16):
        rows, mark = drawn(draw, nth), draw.choice(["", "", "_corrected"])
        for desk in (together, alone):
            land(desk, nth, rows, mark)
        alone.process()
    together.process()

    outcomes = [[(file.status, file.reason, file.message) for file in desk.files()] for desk in (together, alone)]
    assert outcomes[0] == outcomes[1]
    assert together.rows("*") == alone.rows("*")
    for desk in (together, alone):
        desk.site.close()
