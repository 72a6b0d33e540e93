"""A portal with no export: keep the table on its page, as CSV."""

from datetime import date

from regulator import sign_in, signed_in  # noqa: F401
from sample_site import is_published

from feeddock.portal import Portal


def download(portal: Portal, business_date: date) -> None:
    if is_published(portal, business_date):
        portal.page.get_by_role("link", name="Show as a table").click()
        portal.save_table(portal.page.get_by_role("table"), name=f"positions_{business_date}.csv")
