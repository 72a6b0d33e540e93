"""A file that the page builds itself, and offers under a blob: address."""

from datetime import date

from regulator import sign_in, signed_in  # noqa: F401
from sample_site import is_published

from feeddock.portal import Portal


def download(portal: Portal, business_date: date) -> None:
    if is_published(portal, business_date):
        # Such an address cannot be fetched from outside the page, so click. A slow page can be given longer.
        portal.save(portal.page.get_by_role("button", name="Save a copy"), seconds=120)
