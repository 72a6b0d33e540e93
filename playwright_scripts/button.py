"""A button whose JavaScript starts the download."""

from datetime import date

from regulator import sign_in, signed_in  # noqa: F401
from sample_site import is_published

from feeddock.portal import Portal


def download(portal: Portal, business_date: date) -> None:
    if is_published(portal, business_date):
        # Hand save the button, unclicked: it must be listening before the click.
        portal.save(portal.page.get_by_role("button", name="Download"))
