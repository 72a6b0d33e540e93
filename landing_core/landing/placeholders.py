"""Dismiss the file that stood in review for a mail or link that could not be fetched, once the real thing has come."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlmodel import Session, select

from landing_core.base.outcomes import ArrivalKind, Reason, Status
from landing_core.lifecycle import Cause, Transitions
from landing_core.manifest.files import Arrival, File


def withdraw(session: Session, files: Iterable[File], now: datetime, why: str) -> None:
    transitions = Transitions()
    for file in files:
        transitions.dismiss(file, file.decisions | {"dismissed": why}, Cause("dismissed", why))
    transitions.save(session, now)


def withdraw_unread(session: Session, source: str, locators: Collection[str], now: datetime) -> None:
    """Dismiss the placeholders of the mails at `locators`, which have now been read whole."""
    held = select(File, Arrival.locator).join(Arrival).where(File.status == Status.HELD, File.source == source)
    unread = session.exec(held.where(File.reason == Reason.UNFETCHED, Arrival.kind == ArrivalKind.FILE))
    withdraw(session, [file for file, at in unread if at in locators], now, "The mail has since been read whole.")
