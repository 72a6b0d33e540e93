"""One feed: its dates, its files, and what a person may do about them."""

from datetime import date
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response, UploadFile

from feeddock.web import charts
from feeddock.web.context import Ctx, PageNumber, Paginated, RequestContext
from feeddock.web.pages.sources import start_polls
from feeddock.web.transfers import add_uploads, spreadsheet
from landing_core.base.errors import UsageError
from landing_core.base.slots import Slot
from landing_core.base.wording import counted
from landing_core.expectations import waivers
from landing_core.queries import browsing
from landing_core.queries.feed_dates import TURN, feed_dates
from landing_core.queries.files import LISTED
from landing_core.review.effects import effect_on
from landing_core.settings.feed import Feed

router = APIRouter(prefix="/feeds/{name}")

_EARLIEST, _LATEST = date(1900, 1, 1), date(9000, 1, 1)


def _feed(ctx: Ctx, name: str) -> Feed:
    return ctx.feed(name)


Named = Annotated[Feed, Depends(_feed)]
Day = Annotated[date, Form()]
MaybeDay = Annotated[date | None, Form()]
Flag = Annotated[bool, Form()]
Text = Annotated[str, Form(max_length=1000)]


@router.get("")
def show(
    ctx: Ctx,
    feed: Named,
    start: Annotated[date | None, Query(ge=_EARLIEST, le=_LATEST)] = None,
    day: Annotated[date | None, Query(alias="date", ge=_EARLIEST, le=_LATEST)] = None,
    page: PageNumber = 1,
) -> Response:
    dates = feed_dates(ctx.dock, feed, start, day)
    files = Paginated.of(partial(browsing.files_of_feed, ctx.dock, feed.name, day), page)
    turns = {"earlier": dates.weeks[0][0] - TURN, "later": dates.weeks[0][0] + TURN}
    drawn = {"arrivals": charts.arrivals(dates.recent, feed), "row_counts": charts.row_counts(dates.recent_counts)}
    signed = waivers.sign_off_version(dates.row.signed_off_through)
    return ctx.page(
        "feed.html", feed=feed, day=day, files=files, sign_off_version=signed, **vars(dates), **turns, **drawn
    )


@router.get("/files.csv")
def export(ctx: Ctx, feed: Named) -> Response:
    files = browsing.files_of_feed(ctx.dock, feed.name, None, 0, None)
    return spreadsheet(f"{feed.name}_files.csv", LISTED, ([getattr(file, name) for name in LISTED] for file in files))


def _back(ctx: RequestContext, feed: Feed, notice: str) -> Response:
    return ctx.done(f"/feeds/{feed.name}", notice)


@router.post("/run")
def run(ctx: Ctx, feed: Named) -> Response:
    return _back(ctx, feed, start_polls(ctx.dock, feed.source))


@router.post("/upload")
def upload(ctx: Ctx, feed: Named, files: list[UploadFile], business_date: MaybeDay = None) -> Response:
    first, *others = add_uploads(ctx.dock, files, ctx.actor, feed.name, business_date)
    if others:
        return _back(ctx, feed, f"Added {counted(1 + len(others), 'file')}. The run history says what became of each.")
    file = ctx.file(first.id)
    return ctx.done(f"/files/{file.id}", f"Added {file.filename}. {effect_on(file, None).for_clerk}")


@router.post("/pause")
def pause(ctx: Ctx, feed: Named, reason: Text = "") -> Response:
    return _back(ctx, feed, waivers.pause(ctx.dock, feed.name, reason=reason, actor=ctx.actor))


@router.post("/resume")
def resume(ctx: Ctx, feed: Named) -> Response:
    return _back(ctx, feed, waivers.resume(ctx.dock, feed.name, actor=ctx.actor, version=ctx.version))


@router.post("/waive")
def waive(
    ctx: Ctx, feed: Named, first: Day, reason: Text, last: MaybeDay = None, part: Text = "", nil: Flag = False
) -> Response:
    said = waivers.waive(
        ctx.dock,
        feed.name,
        first,
        last,
        part=part or None,
        reason=reason,
        actor=ctx.actor,
        nil=nil,
        version=ctx.version,
    )
    return _back(ctx, feed, said)


def _slots(feed: Named, slots: Annotated[list[str] | None, Form()] = None) -> list[Slot]:
    """Read the slots that a form names, each as its date, a space and its part."""
    if not slots:
        raise UsageError("Tick at least one first.")
    try:
        return [Slot(feed.name, date.fromisoformat(one[:10]), one[11:]) for one in slots]
    except ValueError:
        raise UsageError("That is not a date.") from None


Slots = Annotated[list[Slot], Depends(_slots)]


@router.post("/settle")
def settle(ctx: Ctx, feed: Named, slots: Slots, nil: Flag) -> Response:
    said = waivers.settle(ctx.dock, slots, nil=nil, actor=ctx.actor, version=ctx.version)
    return ctx.done(f"/feeds/{feed.name}?date={slots[0].business_date}", said)


@router.post("/unwaive")
def unwaive(ctx: Ctx, feed: Named, slots: Slots) -> Response:
    said = waivers.take_back(ctx.dock, slots, actor=ctx.actor, version=ctx.version)
    return ctx.done(f"/feeds/{feed.name}?date={slots[0].business_date}", said)


@router.post("/sign-off")
def sign_off(ctx: Ctx, feed: Named, through: MaybeDay = None) -> Response:
    return _back(ctx, feed, waivers.sign_off(ctx.dock, feed.name, through, actor=ctx.actor, version=ctx.version))
