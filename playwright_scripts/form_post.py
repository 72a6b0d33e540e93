"""A form that is answered with a file."""

from datetime import date

from regulator import sign_in, signed_in  # noqa: F401
from sample_site import is_published

from feeddock.portal import Portal


def download(portal: Portal, business_date: date) -> None:
    if is_published(portal, business_date):
        portal.page.get_by_label("Day").fill(business_date.isoformat())
        # Where no single click submits it, give save a function.
        portal.save(lambda: portal.page.get_by_label("Day").press("Enter"))
