"""Open one delivery, and label what is in it. Nothing is written yet."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Any

from landing_core.base.content import Content, checksum, size_of, whole
from landing_core.base.delivery import Delivery
from landing_core.base.outcomes import ArrivalKind, Reason
from landing_core.base.problems import FileProblem
from landing_core.base.references import references_in
from landing_core.base.wording import storable
from landing_core.landing.body_files import feeds_reading, files_in_body
from landing_core.landing.replies import reply_facts
from landing_core.landing.senders import Senders
from landing_core.routing.envelope import Envelope
from landing_core.routing.matching import is_asked_for, listening_to
from landing_core.settings import Settings
from landing_core.settings.pgp_keys import key_bytes
from landing_core.store import store_key
from landing_core.unwrap.files import open_file
from landing_core.unwrap.limits import UnwrapOptions
from landing_core.unwrap.mail import open_mail
from landing_core.unwrap.results import Mail, UnwrappedFile


@dataclass(frozen=True)
class IncomingFile:
    """One file."""

    envelope: Envelope
    content: Content
    sha256: str


@dataclass(frozen=True)
class Unpacked:
    arrival: dict[str, Any]  # the columns of an Arrival
    content: Content
    items: Sequence[IncomingFile]


def unpack(settings: Settings, source: str, delivery: Delivery, now: datetime, scratch: Path) -> Unpacked:
    sha256, options = checksum(delivery.content), unwrap_options(settings, source)
    outer = Envelope(source, "", delivery.arrived_at or now, stated_date=delivery.business_date, received_at=now)
    if delivery.fault:
        stop = FileProblem(Reason.UNFETCHED, delivery.fault)
        unfetched = UnwrappedFile(delivery.filename or "", delivery.content, stop=stop)
        described, items = _file(settings, outer, [unfetched], delivery, sha256)
    elif delivery.filename is None:
        mail = open_mail(whole(delivery.content), scratch, options)
        described, items = _mail(settings, outer, mail, delivery.content, sha256)
    else:
        found = open_file(delivery.filename, delivery.content, scratch, options)
        described, items = _file(settings, outer, found, delivery, sha256)
    name = delivery.filename or f"{described['subject'][:60].strip() or 'mail'}.eml"
    arrival = {
        "source": source,
        "locator": storable(delivery.locator),
        "filename": _text(delivery.filename),
        "folder": storable(delivery.folder),
        "junk": delivery.junk,
        "arrived_at": outer.arrived_at,
        "received_at": now,
        "modified_at": delivery.modified_at,
        "business_date": delivery.business_date,
        "sha256": sha256,
        "size": size_of(delivery.content),
        "store_key": store_key(source, now, sha256, storable(name)),
    }
    return Unpacked(arrival | described, delivery.content, items)


def unwrap_options(settings: Settings, source: str) -> UnwrapOptions:
    feeds = listening_to(settings, source)
    zones = {feed.timezone for feed in feeds}
    keys = dict.fromkeys(key for feed in feeds for key in (feed.pgp_key, feed.pgp_signer) if key)
    return UnwrapOptions(
        passwords=[feed.password.get_secret_value() for feed in feeds if feed.password],
        timezone=zones.pop() if len(zones) == 1 else settings.timezone,
        pgp_keys=[key_bytes(key) for key in keys],
        pgp_passphrases=[feed.pgp_passphrase.get_secret_value() for feed in feeds if feed.pgp_passphrase],
    )


def incoming_file(outer: Envelope, found: UnwrappedFile, sha256: str | None = None) -> IncomingFile:
    envelope = outer.but(
        filename=storable(found.name),
        path=[*outer.path, *map(storable, found.path)],
        sealed=found.stop,
        signed_by=found.signed_by,
    )
    return IncomingFile(envelope, found.content, sha256 or checksum(found.content))


def _file(
    settings: Settings, outer: Envelope, found: Sequence[UnwrappedFile], delivery: Delivery, sha256: str
) -> tuple[dict[str, Any], list[IncomingFile]]:
    sender, subject = _text(delivery.sender), _text(delivery.subject)
    folders = [storable(name) for name in delivery.folder.split("/") if name]
    account, document = storable(delivery.account), storable(delivery.document)
    outer = outer.but(sender=sender, subject=subject, path=folders, account=account, document=document)
    items = [(one, incoming_file(outer, one, sha256 if one.content is delivery.content else None)) for one in found]
    described: dict[str, Any] = {
        "kind": ArrivalKind.FILE,
        "identity": _digest(outer.source, delivery.locator, delivery.stamp, sha256),
        "sender": sender,
        "subject": subject,
        "message_id": None,
        "refers_to": [],
        "automated": False,
        "verified": True,
        "evidence": None,
        "links_due_at": None,
        "reply": {},
    }
    return described, [
        item for one, item in items if not (one.incidental and one.path) or is_asked_for(settings, item.envelope)
    ]


def _mail(
    settings: Settings, outer: Envelope, mail: Mail, raw: Content, sha256: str
) -> tuple[dict[str, Any], list[IncomingFile]]:
    senders = Senders.of(settings, outer.source, mail)
    outer = outer.but(by_mail=True, subject=storable(mail.subject))
    body = senders.named_on(outer, mail)
    readers = feeds_reading(settings, body) if mail.kind == "mail" else []
    items = []
    for found in mail.files:
        sent = senders.named_on(outer, found)
        is_decoration = found.incidental or (found.content == b"" and not found.stop)
        if not is_decoration or is_asked_for(settings, sent.but(filename=found.name)):
            items.append(incoming_file(sent, found))
    if mail.kind == "mail" and (not items or any(feed.body_table for feed in readers)):
        items += [incoming_file(body, found) for found in files_in_body(settings, body, raw, has_files=bool(items))]
    described = {
        "kind": ArrivalKind(mail.kind),
        "identity": _identity(mail, items) if mail.message_id else _digest(sha256),
        "sender": _text(mail.sender),
        "subject": outer.subject,
        "message_id": _text(mail.message_id),
        "refers_to": [storable(one) for one in mail.refers_to[-50:]],
        "automated": mail.automated,
        "verified": senders.check.verified,
        "evidence": storable(senders.check.evidence),
        "links_due_at": outer.arrived_at if any(feed.links for feed in readers) else None,
        "reply": reply_facts(senders, body, whole(raw)) if references_in(mail.refers_to, mail.subject) else {},
    }
    return described, items


def _identity(mail: Mail, items: Sequence[IncomingFile]) -> str:
    """Identify a mail wherever we meet it again, though Graph rebuilds the MIME around the files.

    Some systems give every mail one Message-ID, so the subject and the names count too, and with no file, the Date.
    """
    known = {id(item.content): item.sha256 for item in items}
    files = [
        (one.name, known.get(id(one.content)) or checksum(one.content)) for one in mail.files if not one.incidental
    ]
    return _digest(mail.message_id, mail.sender, " ".join(mail.subject.split()), sorted(files) or _sent_at(mail))


def _sent_at(mail: Mail) -> int | None:
    written = parsedate_tz(mail.headers["date"])
    with suppress(ValueError, OverflowError):
        return written and mktime_tz(written)
    return None


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _text(text: str | None) -> str | None:
    return None if text is None else storable(text)
