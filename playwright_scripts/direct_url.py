"""A file whose address follows from the date. No page need be opened, so this is the quickest style."""

from datetime import date

from regulator import sign_in, signed_in  # noqa: F401

from feeddock.portal import Portal


def download(portal: Portal, business_date: date) -> None:
    # It goes with the session's cookies. A 404 means "not published yet".
    portal.save_url(f"{portal.url}/export?day={business_date}")
