"""The dates that a portal is asked for."""

from datetime import date

from landing_core.dock import Dock
from landing_core.expectations.states import SETTLED
from landing_core.expectations.survey import Survey


def wanted_dates(dock: Dock, source: str) -> list[date]:
    """What the source's feeds still expect and is already open, oldest first; today where one has no `expect`."""
    now = dock.now()
    feeds = {feed.name: feed for feed in dock.settings.feeds_of(source)}
    if not feeds:
        return [now.astimezone(dock.settings.zone).date()]
    days = {now.astimezone(feed.zone).date() for feed in feeds.values() if feed.expect is None}
    if any(feed.expect for feed in feeds.values()):
        with dock.manifest.read() as session:
            standings = Survey(session, dock.settings, now).open.values()
        days.update(one.due.business_date for one in standings if one.due.feed in feeds and one.state not in SETTLED)
    return sorted(days)
