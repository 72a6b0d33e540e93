"""A PDF that a browser would show rather than save."""

from datetime import date

from regulator import sign_in, signed_in  # noqa: F401
from sample_site import is_published

from feeddock.portal import Portal


def download(portal: Portal, business_date: date) -> None:
    if is_published(portal, business_date):
        link = portal.page.get_by_role("link", name="View statement")
        # Every day's file is called statement.pdf, so give it a better name.
        # If the PDF sits in an <iframe> or <embed>, use portal.save_url(frame.get_attribute("src")).
        portal.save(link, name=f"statement_{business_date}.pdf")
