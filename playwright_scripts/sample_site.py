"""What the examples for one site share. It is not a script itself."""

from datetime import date

from feeddock.portal import Portal


def is_published(portal: Portal, business_date: date) -> bool:
    """Open the day's page, and wait until it says one thing or the other."""
    page = portal.page
    page.goto(f"{portal.url}/reports?day={business_date}")
    heading = page.get_by_role("heading", name=str(business_date))
    heading.or_(page.get_by_text("No report")).wait_for()
    return heading.is_visible()
