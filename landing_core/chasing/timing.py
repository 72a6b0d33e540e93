"""When mail may go, and when to try again."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from landing_core.settings import Settings, phrases
from landing_core.settings.contacts import Counterparty

LONG_AGO = datetime.min.replace(tzinfo=UTC)

_PROMPT_TRIES = 3
_LONGEST_PAUSE = 60  # minutes


def open_since(settings: Settings, party: Counterparty, now: datetime) -> datetime | None:
    """When the working hours that we are in began, or None outside them."""
    if party.hours is None:
        return LONG_AGO
    weekdays, opens, closes = phrases.hours(party.hours)
    zone = ZoneInfo(party.timezone or settings.timezone)
    today = datetime.combine(now.astimezone(zone).date(), time(), zone)
    for midnight in (today, today - timedelta(days=1)):  # a night shift began yesterday
        if midnight.weekday() in weekdays and midnight + opens <= now < midnight + closes:
            return (midnight + opens).astimezone(UTC)
    return None


def may_try_again(failures: int, tried_at: datetime | None, now: datetime) -> bool:
    """At each check to begin with, and then ever more seldom, so that a wrong password locks no account."""
    if tried_at is None or failures <= _PROMPT_TRIES:
        return True
    return now >= tried_at + timedelta(minutes=min(_LONGEST_PAUSE, 2 ** min(failures - _PROMPT_TRIES, 10)))
