"""One file's story, from the mail that brought it to the rows that it loaded."""

from fastapi import APIRouter, HTTPException, Response

from feeddock.web import file_preview
from feeddock.web.context import Ctx, PageNumber, Paginated
from feeddock.web.remedies import remedies_for
from feeddock.web.transfers import download, spreadsheet
from landing_core.base.outcomes import IN_REVIEW, ArrivalKind, Status
from landing_core.base.problems import problem_of
from landing_core.expectations.conversations import Conversation, conversations_of
from landing_core.manifest.outbox import Stage
from landing_core.queries import browsing
from landing_core.queries.files import file_details
from landing_core.queries.visibility import may_see
from landing_core.review.actions import unasked_about
from landing_core.review.differences import differences
from landing_core.review.rules import rules_that_decided
from landing_core.tables.account import Account

router = APIRouter(prefix="/files/{file_id}")

_MOST_BAD_ROWS = 50
_OPENED_UNASKED = 3 << 20  # bytes; a larger file may take seconds


@router.get("")
def show(ctx: Ctx, file_id: int, full: bool = False, page: int = 0) -> Response:
    dock = ctx.dock
    story = file_details(dock, ctx.file(file_id).id, _MOST_BAD_ROWS)
    file, arrival = story.file, story.arrival
    is_opened = not file.pruned_at and (full or file.size <= _OPENED_UNASKED)
    is_mail = arrival.kind is not ArrivalKind.FILE
    # A mail's text may hold a password, a one-time code or somebody's private business.
    shows_text = is_mail and ctx.is_editor and not arrival.pruned_at
    with dock.manifest.read() as session:
        is_outdated = bool(unasked_about(session, file))
    has_rival = any(one.version for one in story.same_date) and file.status is not Status.REJECTED and not is_outdated
    drafts = browsing.messages(dock, ctx.role, [Stage.DRAFT], 0, 200) if file.status in IN_REVIEW else []
    sheet = file_preview.sheet_of(dock, file, story.bad_rows) if is_opened else None
    params = file.problem.get("params", {})
    can_map = sheet.preview.missing and sheet.preview.unused if sheet else params.get("missing") and params["headers"]
    is_chased = file.status in IN_REVIEW and file.feed in dock.settings.feeds
    talks = conversations_of(dock, file.feed or "", file.business_date) if is_chased else []
    return ctx.page(
        "file.html",
        offered=remedies_for(dock.settings, file, bool(can_map), is_outdated),
        is_outdated=is_outdated,
        rivals=[one for one in story.same_date if one.id in params.get("replaces", ()) and one.status is Status.LOADED],
        conversations=[talk for talk in talks if _is_about(talk, file.id)],
        story=story,
        file=file,
        account=Account.of(file.account),
        arrival=arrival,
        feed=dock.settings.feeds.get(file.feed or ""),
        is_waiting=file.status in IN_REVIEW,
        is_mail=is_mail,
        draft=next((one for one in drafts if file.id in (case.file_id for case in one.cases)), None),
        same_date=[one for one in story.same_date if may_see(ctx.role, one.feed)][-50:],
        entries=browsing.audit_entries(dock, story.events),
        text=file_preview.mail_text(dock, arrival)
        if shows_text and (full or arrival.size <= _OPENED_UNASKED)
        else None,
        sheet=sheet,
        pdf_page=page,
        problem=problem_of(file.problem),
        rules=[one for one in rules_that_decided(dock, file) if may_see(ctx.role, one[0].feed)],
        has_rival=has_rival,
        most_changes=file_preview.CHANGES,
        changes=file_preview.changes(dock, file) if is_opened and has_rival else None,
        loaded=file_preview.loaded_rows(dock, file) if file.status is Status.LOADED and file.row_count else None,
    )


def _is_about(talk: Conversation, file_id: int) -> bool:
    """Say whether a mail about the file has gone. A draft is named in another place."""
    return any(case.file_id == file_id for mail in talk.mails if mail.stage != Stage.DRAFT for case in mail.cases)


@router.get("/changes")
def changes(ctx: Ctx, file_id: int, page: PageNumber = 1) -> Response:
    file, most = ctx.file(file_id), file_preview.CHANGES
    others, diff = differences(ctx.dock, file.id, limit=most, offset=(page - 1) * most)
    return ctx.page(
        "changes.html", file=file, others=others, diff=diff, page=Paginated((), page, diff.longest > page * most)
    )


@router.get("/changes.csv")
def all_changes(ctx: Ctx, file_id: int) -> Response:
    """Download the rows that differ. A changed row comes twice: as it was, and as it is."""
    _, diff = differences(ctx.dock, ctx.file(file_id).id, limit=None)
    columns = diff.shown_columns()
    rows = (
        (label, *map(cells.get, columns))
        for line in diff.lines()
        for label, cells in ([("was", line.cells | line.were), ("now", line.cells)] if line.were else [line[:2]])
    )
    return spreadsheet(f"changes_{file_id}.csv", ("change", *columns), rows)


@router.get("/download")
def content(ctx: Ctx, file_id: int) -> Response:
    return download(ctx.dock, ctx.file(file_id))


@router.get("/page.png")
def page_picture(ctx: Ctx, file_id: int, page: int = 0, row: int = 0) -> Response:
    """Show a page of a PDF: that one, or the one with that bad row, or else the first with a fault."""
    story = file_details(ctx.dock, ctx.file(file_id).id, _MOST_BAD_ROWS)
    bad_rows = [bad for bad in story.bad_rows if bad.row >= row]
    if not (picture := file_preview.page_picture(ctx.dock, story.file, bad_rows, page)):
        raise HTTPException(404, "That file has no pages to show.")
    return Response(picture, media_type="image/png")


@router.get("/original")
def original(ctx: Ctx, file_id: int) -> Response:
    """Download the raw mail or the archive, with whatever else it held."""
    ctx.editors_only()
    return download(ctx.dock, file_details(ctx.dock, ctx.file(file_id).id, 0).arrival)


@router.get("/bad-rows.csv")
def bad_rows(ctx: Ctx, file_id: int) -> Response:
    if not (rows := file_details(ctx.dock, ctx.file(file_id).id).bad_rows):
        raise HTTPException(404, "That file has no bad rows.")
    headings = ("row", "column", "value", "what is wrong", "the row as written")
    lines = ((bad.row, bad.column, bad.value, bad.message, *bad.cells) for bad in rows)
    return spreadsheet(f"bad_rows_{file_id}.csv", headings, lines)
