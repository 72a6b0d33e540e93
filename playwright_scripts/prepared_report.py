"""A report that must be ordered, and collected once it is ready."""

from datetime import date

from regulator import sign_in, signed_in  # noqa: F401
from sample_site import is_published

from feeddock.portal import Portal


def download(portal: Portal, business_date: date) -> None:
    if is_published(portal, business_date):
        portal.page.get_by_role("button", name="Prepare").click()
        link = portal.page.get_by_role("link", name="Collect")
        portal.reload_until(link, seconds=600, every=1)  # the source's time_limit still holds
        portal.save(link)
