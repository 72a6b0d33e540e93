"""For sources that are asked for one date at a time: which dates to ask for, and which answers are news."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from typing import Annotated

from pydantic import BeforeValidator, Field

from collectors.downloads import discard
from landing_core.content import checksum
from landing_core.delivery import Batch, Delivery, Poll

Days = Annotated[int, BeforeValidator(lambda value: str(value).removesuffix("d")), Field(ge=0, le=366)]  # 3 or "3d"


def dates_to_fetch(poll: Poll, recheck: int) -> list[date]:
    """What is still expected, and the recent days that were asked for before, so never a holiday."""
    recent = (date.fromordinal(poll.today.toordinal() - back) for back in range(recheck + 1))
    again = [day for day in recent if _key(day) in poll.cursor] if recheck and not poll.backfill else []
    return sorted({*poll.dates(), *again})


def news(poll: Poll, day: date | None, deliveries: Iterable[Delivery], *, by_name: bool = True) -> Batch:
    """The files that differ from the last of their name for that date. Call it once a date, even with none.

    Each is stamped with its revision, so that a file which changes and then changes back lands all three times.
    Without `by_name` a date has one file, whatever it is called this time.
    """
    key = _key(day)
    latest: dict[str, tuple[int, str]] = json.loads(poll.cursor.get(key, "{}"))
    changed = []
    for delivery in deliveries:
        name, digest = (delivery.filename or "") if by_name else "", checksum(delivery.content)
        revision, known = latest.get(name, (0, ""))
        if digest != known:
            latest[name] = (revision + 1, digest)
            changed.append(replace(delivery, business_date=day, stamp=f"{key} #{revision + 1}"))
        else:
            discard(delivery.content)
    return Batch(changed, {key: json.dumps(latest)} if changed or key not in poll.cursor else {})


def _key(day: date | None) -> str:
    return f"date:{day or 'none'}"
