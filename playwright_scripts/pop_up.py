"""A button that opens a window, which starts the download a moment later."""

from datetime import date

from regulator import sign_in, signed_in  # noqa: F401
from sample_site import is_published

from feeddock.portal import Portal


def download(portal: Portal, business_date: date) -> None:
    if is_published(portal, business_date):
        # save listens to every window, and the pop-up is closed afterwards.
        portal.save(portal.page.get_by_role("button", name="Open in a new window"))
