"""Fetch the files that a "your report is ready" mail points to."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from sqlmodel import col, insert, select

from landing_core.content import Content, head, whole
from landing_core.dock import Dock
from landing_core.errors import Unavailable
from landing_core.landing.land import active_rules, file_row
from landing_core.landing.senders import Senders
from landing_core.landing.unpack import Item, feeds_reading, item_of, passwords
from landing_core.manifest.files import Arrival, File
from landing_core.manifest.leases import Busy, HeldLease
from landing_core.outcomes import Reason, Stop
from landing_core.routing.label import Label
from landing_core.routing.matching import feeds_for
from landing_core.unwrap.bodies import body_links, host_is_listed
from landing_core.unwrap.files import open_file
from landing_core.unwrap.found import Found
from landing_core.unwrap.mail import open_mail

Fetch = Callable[[str, Sequence[str], Path], tuple[str, Content]]

MOST_LINKS = 20
PATIENCE = timedelta(days=3)  # after which a link that keeps failing goes to a person
_LONGEST_PAUSE = timedelta(hours=1)


def links_are_due(dock: Dock) -> bool:
    with dock.manifest.read() as session:
        return session.exec(select(Arrival.id).where(col(Arrival.links_due_at) <= dock.now())).first() is not None


def follow_links(dock: Dock, fetch: Fetch) -> list[str]:
    """Gives a sentence for each mail whose links must be tried again."""
    faults = []
    with suppress(Busy), dock.lease("links in mail") as lease:
        with dock.manifest.read() as session:
            due = session.exec(select(Arrival).where(col(Arrival.links_due_at) <= dock.now())).all()
        for arrival in due:
            try:
                with dock.scratch() as scratch:
                    _land(dock, lease, arrival, _fetched(dock, arrival, fetch, scratch))
            except Unavailable as error:
                faults.append(str(error))
                with lease.write() as session:
                    pause = min(dock.now() - arrival.received_at, _LONGEST_PAUSE)
                    session.get_one(Arrival, arrival.id).links_due_at = dock.now() + pause
    return faults


def _fetched(dock: Dock, arrival: Arrival, fetch: Fetch, scratch: Path) -> list[Item]:
    # A link is often a credential, so it is read from the raw mail each time and never put in the manifest.
    settings, raw = dock.settings, whole(dock.store.get(arrival.store_key, scratch))
    mail = open_mail(raw, (), scratch)
    envelope = Label(arrival.source, "", arrival.arrived_at, by_mail=True, subject=arrival.subject)
    label = Senders.of(settings, arrival.source, mail).named_on(envelope, mail)
    hosts = [host for feed in feeds_reading(settings, label) for host in feed.links if label.verified]
    items: list[Item] = []
    misses: list[Item] = []
    for url in [url for url in dict.fromkeys(body_links(raw)) if host_is_listed(url, hosts)][:MOST_LINKS]:
        parts = urlsplit(url)
        linked = replace(label, path=[f"(a link to {parts.hostname})"])
        try:
            name, content = fetch(url, hosts, scratch)
        except (Stop, Unavailable) as error:
            if isinstance(error, Unavailable) and dock.now() - arrival.received_at < PATIENCE:
                raise
            stop = error if isinstance(error, Stop) else Stop(Reason.UNREADABLE, str(error))
            misses.append(item_of(linked, Found(parts.path.rpartition("/")[2] or "link", b"", stop=stop)))
            continue
        for found in open_file(name, content, passwords(settings, arrival.source), scratch):
            item = item_of(linked, found)
            is_page = b"<html" in head(found.content, 1000).lower() or found.incidental
            (misses if is_page and not feeds_for(settings, item.label) else items).append(item)
    return items or misses  # beside the report, a link to the partner's help page is of no interest


def _land(dock: Dock, lease: HeldLease, arrival: Arrival, items: Sequence[Item]) -> None:
    with dock.manifest.read() as session:
        rules = active_rules(session)
        known = set(session.exec(select(File.sha256).where(File.arrival_id == arrival.id)))
    items = list({item.sha256: item for item in items if item.sha256 not in known}.values())
    rows = [file_row(dock.settings, item, dock.now(), rules) for item in items]
    dock.store.put({row["store_key"]: item.content for row, item in zip(rows, items, strict=True)})
    with lease.write() as session:
        if rows:
            session.connection().execute(insert(File).values(arrival_id=arrival.id), rows)
        session.get_one(Arrival, arrival.id).links_due_at = None
