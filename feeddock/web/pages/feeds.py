"""One feed: its dates, its files, and what a person may do about them."""

from collections import defaultdict
from datetime import date, timedelta
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response, UploadFile

from feeddock.web import charts, lookups
from feeddock.web.pages.sources import look_now, sights
from feeddock.web.transfers import spreadsheet, take_in
from feeddock.web.visit import Page, PageNumber, Visit, Visiting
from feeddock.web.words import plain
from landing_core.catalogue import LISTED
from landing_core.expectations import waivers
from landing_core.expectations.board import board
from landing_core.expectations.dates import calendar
from landing_core.expectations.states import SEVERITY
from landing_core.review.effects import effect_on
from landing_core.settings.feed import Feed
from landing_core.wording import counted

router = APIRouter(prefix="/feeds/{name}")

_WEEKS = 6  # in the calendar: at first, four behind this one and one ahead
_TURN = timedelta(weeks=4)
_CHARTED = 45  # dates
_LOOK_BACK = timedelta(days=400)  # far enough for a year of a monthly feed


def _feed(visit: Visiting, name: str) -> Feed:
    return visit.feed(name)


Named = Annotated[Feed, Depends(_feed)]
Day = Annotated[date, Form()]
MaybeDay = Annotated[date | None, Form()]
Text = Annotated[str, Form(max_length=1000)]


@router.get("")
def show(
    visit: Visiting,
    feed: Named,
    start: Annotated[date | None, Query(ge=date(1900, 1, 1), le=date(9000, 1, 1))] = None,
    day: Annotated[date | None, Query(alias="date")] = None,
    page: PageNumber = 1,
) -> Response:
    dock, name = visit.dock, feed.name
    today = dock.now().astimezone(feed.zone).date()
    first = start or today - _TURN
    first -= timedelta(days=first.weekday())
    weeks = [[first + timedelta(weeks=week, days=number) for number in range(7)] for week in range(_WEEKS)]
    days = defaultdict(list)
    for entry in sorted(calendar(dock, name, weeks[0][0], weeks[-1][-1]), key=lambda entry: SEVERITY[entry.state]):
        days[entry.business_date].append(entry)
    past = [one for one in calendar(dock, name, today - _LOOK_BACK, today) if one.arrived_at or one.due_at < dock.now()]
    rows = lookups.rows_by_date(dock, name, today - _LOOK_BACK, today)
    return visit.page(
        "feed.html",
        feed=feed,
        row=next(row for row in board(dock, search=name).rows if row.feed == name),
        sights=sights(dock, feed.source),
        today=today,
        earlier=first - _TURN,
        later=first + _TURN,
        weeks=weeks,
        days=days,
        loaded=lookups.rows_by_date(dock, name, weeks[0][0], weeks[-1][-1]),
        arrivals=charts.arrivals(past[-_CHARTED:], feed.zone),
        row_counts=charts.row_counts([(one, count) for one, count in rows.items() if count is not None][-_CHARTED:]),
        day=day,
        files=Page.of(partial(lookups.files_of_feed, dock, name, day), page),
    )


@router.get("/files.csv")
def export(visit: Visiting, feed: Named) -> Response:
    files = lookups.files_of_feed(visit.dock, feed.name, None, 0, None)
    return spreadsheet(f"{feed.name}_files.csv", LISTED, ([getattr(file, name) for name in LISTED] for file in files))


def _back(visit: Visit, feed: Feed, notice: str) -> Response:
    return visit.done(f"/feeds/{feed.name}", notice)


@router.post("/run")
def run(visit: Visiting, feed: Named) -> Response:
    return _back(visit, feed, look_now(visit.dock, feed.source))


@router.post("/upload")
def upload(visit: Visiting, feed: Named, files: list[UploadFile], business_date: MaybeDay = None) -> Response:
    first, *others = take_in(visit.dock, files, visit.actor, feed.name, business_date)
    if others:
        return _back(
            visit, feed, f"Added {counted(1 + len(others), 'file')}. The run history says what became of each."
        )
    file = visit.file(first)
    return visit.done(f"/files/{first}", f"Added {file.filename}. {plain(effect_on(file, None).sentence)}")


@router.post("/pause")
def pause(visit: Visiting, feed: Named, reason: Text = "") -> Response:
    return _back(visit, feed, waivers.pause(visit.dock, feed.name, reason=reason, actor=visit.actor))


@router.post("/resume")
def resume(visit: Visiting, feed: Named) -> Response:
    return _back(visit, feed, waivers.resume(visit.dock, feed.name, actor=visit.actor))


@router.post("/waive")
def waive(visit: Visiting, feed: Named, first: Day, reason: Text, last: MaybeDay = None, part: Text = "") -> Response:
    said = waivers.waive(visit.dock, feed.name, first, last, part=part or None, reason=reason, actor=visit.actor)
    return _back(visit, feed, said)


@router.post("/unwaive")
def unwaive(visit: Visiting, feed: Named, first: Day) -> Response:
    return _back(visit, feed, waivers.unwaive(visit.dock, feed.name, first, actor=visit.actor))


@router.post("/sign-off")
def sign_off(visit: Visiting, feed: Named, through: MaybeDay = None) -> Response:
    return _back(visit, feed, waivers.sign_off(visit.dock, feed.name, through, actor=visit.actor))
