"""Put landed files through today's settings."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta

from sqlmodel import Session, and_, col, or_, select, update

from landing_core.base.content import Content
from landing_core.base.delivery import Delivery
from landing_core.base.errors import Unavailable
from landing_core.base.outcomes import PENDING, SETTLED, ArrivalKind, Reason, Status
from landing_core.base.slots import base_part
from landing_core.decisions import Decisions, decisions_of
from landing_core.dock import Dock
from landing_core.landing.intake import Intake, answers_of
from landing_core.landing.links import is_missed_link, unlocked_downloads
from landing_core.landing.preparing import Row
from landing_core.landing.unpack import IncomingFile, Unpacked, unpack
from landing_core.lifecycle import Transitions
from landing_core.manifest.database import in_chunks, insert_missing
from landing_core.manifest.files import Arrival, File, SettingsVersion
from landing_core.manifest.rules import Rule, active_rules
from landing_core.routing.envelope import Envelope
from landing_core.routing.matching import can_share, fitting_feeds
from landing_core.routing.placement import Placement, place
from landing_core.settings import Settings
from landing_core.unwrap.problems import is_installed

# What a change of settings may fix by itself. A rejected file waits for `replay`.
_FIXABLE = (
    Reason.NO_FEED,
    Reason.SEVERAL_FEEDS,
    Reason.NO_DATE,
    Reason.AMBIGUOUS,
    Reason.UNVERIFIED_SENDER,
    Reason.LOCKED,
)
_OUT_OF_USE = timedelta(days=1)
_FILES_AT_ONCE = 200
_FROM_THE_WRAPPER = ("filename", "path", "sender", "forwarded_by", "verified", "doubt", "sealed", "sha256", "size")


def route_again(dock: Dock) -> None:
    """Give the files that no feed could take another chance, once for each change of the settings."""
    if not _are_current(dock):
        return
    _note_new_tools(dock)
    digest = dock.settings.digest
    stale = or_(col(File.settings_digest) < digest, col(File.settings_digest) > digest)  # `!=` would use no index
    is_orphan = and_(col(File.status).in_(PENDING), col(File.feed).not_in(dock.settings.feeds))
    unmatched = or_(File.status == Status.IGNORED, col(File.reason).in_(_FIXABLE), is_orphan)
    query = select(File).where(col(File.status).in_([Status.HELD, Status.IGNORED, *PENDING]), stale, unmatched)
    query = query.where(col(File.pruned_at).is_(None))
    while True:
        with dock.manifest.read() as session:
            files = session.exec(query.limit(_FILES_AT_ONCE)).all()
            to_reopen = {file.arrival_id for file in files if _needs_reopening(session, dock.settings, file)}
        if not files:
            return
        for arrival_id in to_reopen:
            with suppress(Unavailable):  # `verify` reports bytes that have gone; they must not stop the rest
                reopen(dock, arrival_id)
        with dock.manifest.write() as session:
            rules, transitions = active_rules(session), Transitions()
            for file in session.exec(query.where(col(File.id).in_([file.id for file in files])).with_for_update()):
                transitions.place(file, placement_of(session, dock.settings, file, rules))
            transitions.save(session, dock.now())


def _needs_reopening(session: Session, settings: Settings, file: File) -> bool:
    if file.sealed or not file.verified or file.reason == Reason.UNVERIFIED_SENDER:
        return True
    if sum(feed.portion is not None for feed in settings.feeds.values()) < 2:
        return False
    return can_share(fitting_feeds(settings, envelope_of(session, settings, file)))


def _are_current(dock: Dock) -> bool:
    """Say whether our settings are the ones to route by. If every process did, they would undo each other's work.

    Settings take over when they are first seen, when their files are newer, or when the current ones fall out of use.
    """
    settings, now = dock.settings, dock.now()
    ours_or_current = (col(SettingsVersion.digest) == settings.digest) | col(SettingsVersion.in_use_at).is_not(None)
    with dock.manifest.read() as session:
        versions = session.exec(select(SettingsVersion).where(ours_or_current)).all()
    ours = next((one for one in versions if one.digest == settings.digest), None)
    rivals = [one for one in versions if one is not ours and one.in_use_at and now - one.in_use_at < _OUT_OF_USE]
    if ours and any(one.changed_at >= settings.changed_at for one in rivals):
        return False
    is_noted = ours and ours.in_use_at and now - ours.in_use_at < _OUT_OF_USE / 24
    if rivals or not (ours and is_noted and ours.changed_at >= settings.changed_at):
        with dock.manifest.write() as session:
            insert_missing(session, SettingsVersion, [{"digest": settings.digest, "changed_at": settings.changed_at}])
            session.exec(
                update(SettingsVersion).where(col(SettingsVersion.in_use_at).is_not(None)).values(in_use_at=None)
            )
            ours = session.get_one(SettingsVersion, settings.digest)
            ours.changed_at, ours.in_use_at = max(ours.changed_at, settings.changed_at), now
    return True


def _note_new_tools(dock: Dock) -> None:
    """Count it as a change of the settings when the tool that a locked file waits for has been installed."""
    with dock.manifest.read() as session:
        locked = session.exec(
            select(File.id, File.sealed).where(File.status == Status.HELD, File.reason == Reason.LOCKED)
        )
        tools = {file_id: tool for file_id, sealed in locked if (tool := sealed.get("params", {}).get("tool"))}
    installed = set(filter(is_installed, set(tools.values())))
    for ids in in_chunks([file_id for file_id, tool in tools.items() if tool in installed]):
        with dock.manifest.write() as session:
            session.exec(update(File).where(col(File.id).in_(ids)).values(settings_digest=""))


def placement_of(
    session: Session, settings: Settings, file: File, rules: Sequence[Rule], decided: Decisions | None = None
) -> Placement:
    """A rule has no say over a file that was settled before it was made."""
    rules = () if file.status in SETTLED else rules
    placement = place(settings, envelope_of(session, settings, file), rules, decided or decisions_of(file.decisions))
    if file.feed and file.business_date and _has_moved(settings, file, placement):
        return replace(placement, decisions=placement.decisions.for_another_slot())
    return placement


def _has_moved(settings: Settings, file: File, placement: Placement) -> bool:
    feed = settings.feeds.get(placement.feed or "")
    is_in_its_rows = feed and feed.part_column and not placement.decisions.part
    part = base_part(file.part) if is_in_its_rows else placement.part
    now = (placement.feed, placement.business_date or file.business_date, part)
    return now != (file.feed, file.business_date, base_part(file.part))


def envelope_of(session: Session, settings: Settings, file: File) -> Envelope:
    arrival = session.get_one(Arrival, file.arrival_id)
    return Envelope.of(file, arrival, answers_of(session, settings, vars(arrival)))


@dataclass
class Reopened:
    """What today's settings find in an arrival's stored bytes."""

    arrival: Arrival
    files: list[File] = field(default_factory=list)  # those it had, with what has changed
    new: list[File] = field(default_factory=list)
    contents: dict[str, Content] = field(default_factory=dict)


def reopen(dock: Dock, arrival_id: int, keep: bool = True) -> Reopened:
    """Unwrap an arrival again: a password may open more of it, or its sender be judged otherwise."""
    with dock.manifest.read() as session:
        arrival = session.get_one(Arrival, arrival_id)
        files = list(session.exec(select(File).where(File.arrival_id == arrival_id).order_by(col(File.id))))
        intake, answers = Intake(dock, active_rules(session)), answers_of(session, dock.settings, vars(arrival))
    reopened = Reopened(arrival, files, contents=intake.contents)
    if arrival.pruned_at or any(file.sealed.get("reason") == Reason.UNFETCHED for file in files):
        return reopened
    with dock.scratch() as scratch:
        content = dock.store.get(arrival.store_key, scratch)
        unpacked = unpack(dock.settings, arrival.source, _as_delivered(arrival, content), arrival.received_at, scratch)
        _restamp(arrival, unpacked, needs_links=not files or any(map(is_missed_link, files)))
        items = [*unpacked.items, *unlocked_downloads(dock, arrival, files, scratch)]
        inherited = decisions_of(next((one.decisions for one in files if one.sealed), {}))
        for item, own in _paired(items, [file for file in files if not is_missed_link(file)]):
            new = intake.place(item, arrival.received_at, answers, _dating_of(own[0]) if own else inherited)
            if not own or own[0].sha256 != item.sha256:
                intake.take(new)
            for file in own:
                _refresh(file, item, new[0].row)
            reopened.new += [File(arrival_id=arrival_id, **row) for row in _lacking([one.row for one in new], own)]
        if keep:
            intake.store()
            with dock.manifest.write() as session:
                session.get_one(Arrival, arrival_id, with_for_update=True)
                session.expunge_all()
                if len(session.exec(select(File.id).where(File.arrival_id == arrival_id)).all()) == len(files):
                    session.add_all([arrival, *files, *reopened.new])  # else another process got there first
    return reopened


def _refresh(file: File, item: IncomingFile, row: Row) -> None:
    if file.version is None:
        names = (*_FROM_THE_WRAPPER, *(["store_key"] if file.sha256 != item.sha256 else []))
        file.sqlmodel_update({name: row[name] for name in names})
    if file.sha256 == item.sha256:  # a signature that was once proved stays so when its key expires
        file.signed_by = sorted({*file.signed_by, *item.envelope.signed_by})


def _dating_of(file: File) -> Decisions:
    """Keep what was decided of a file that holds for each feed that shares it."""
    decided = decisions_of(file.decisions)
    return Decisions(business_date=decided.business_date, part=decided.part)


def _lacking(rows: Sequence[Row], own: Sequence[File]) -> Sequence[Row]:
    """Choose the rows that a file does not have yet: all, or those of feeds that have since come to share it."""
    if not own:
        return rows
    shares, first = [row["share"] for row in rows if row["share"]], own[0]
    if not shares or (not first.share and first.decisions.keys() & {"feed", "dismissed"}):  # a person has spoken
        return []
    first.share = first.share or (first.feed if first.feed and first.feed in shares else shares[0])
    covered = {name for file in own for name in (file.share, file.feed)}
    return [row for row in rows if row["share"] not in covered]


def _as_delivered(arrival: Arrival, content: Content) -> Delivery:
    delivery = Delivery(content, arrival.locator, arrival.filename, arrival.folder, arrival.junk, arrival.arrived_at)
    return replace(delivery, sender=arrival.sender, subject=arrival.subject, business_date=arrival.business_date)


def _restamp(arrival: Arrival, unpacked: Unpacked, needs_links: bool) -> None:
    if arrival.kind != ArrivalKind.FILE:
        names = ["identity", "verified", "evidence", *(["links_due_at"] if needs_links else [])]
        arrival.sqlmodel_update({name: unpacked.arrival[name] for name in names})


def _paired(items: Sequence[IncomingFile], files: Sequence[File]) -> list[tuple[IncomingFile, list[File]]]:
    """Give each item the rows that it already has: its own, else those that stood for its sealed wrapper."""
    by_content: dict[tuple[str, str], list[list[File]]] = defaultdict(list)
    for file in files:  # an item has several rows only where feeds share it
        groups = by_content[file.sha256, file.filename]
        joinable = (rows for rows in groups if all(one.share not in ("", file.share) for one in rows))
        if file.share and (rows := next(joinable, None)):
            rows.append(file)
        else:
            groups.append([file])
    own = [groups.pop(0) if (groups := by_content[item.sha256, item.envelope.filename]) else [] for item in items]
    spare = sorted(
        (rows for left in by_content.values() for rows in left if rows[0].sealed), key=lambda rows: rows[0].id
    )
    return [(item, rows or (spare.pop(0) if spare else [])) for item, rows in zip(items, own, strict=True)]
