"""An example collector, for an API that lists its records a page at a time.

    GET url?updated_since=2026-09-14T09:00:00+00:00&page=TOKEN
    {"items": [{"id": "A1", "updated_at": "2026-09-14T09:30:00Z", ...}], "next": "TOKEN" or null}

Asking only for what is newer than the newest record so far loses data in two ways. A slow transaction may commit
a record with an earlier time, so each look reaches back by `overlap`. A deletion, or an edit that leaves the time
alone, never shows at all, so every `reconcile` a look reads everything. Only what has changed is delivered.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import httpx
from pydantic import AwareDatetime, BaseModel, ConfigDict, SecretStr, ValidationError

from feeddock.collector import Batch, Collector, Delivery, Duration, Poll, Schedule, Source, Unavailable

RECORD = "record:"  # the cursor holds each record as last delivered


class PagedApiSource(Source):
    url: str
    """Where the records are listed."""
    token: SecretStr
    """Sent as `Authorization: Bearer`."""
    overlap: Duration = timedelta(minutes=10)
    """How far each look reaches back before the newest record so far."""
    reconcile: Duration = timedelta(days=1)
    """How often to read every record."""
    schedule: Schedule = "5m"

    def collector(self) -> Collector:
        return PagedApiCollector(self)


class Record(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str
    updated_at: AwareDatetime


class Page(BaseModel):
    items: list[Record]
    next: str | None


class PagedApiCollector(Collector):
    def __init__(self, source: PagedApiSource) -> None:
        self.source = source
        self.client = httpx.Client(headers={"Authorization": f"Bearer {source.token.get_secret_value().strip()}"})

    def collect(self, poll: Poll) -> Iterator[Batch]:
        newest, reconciled = _moment(poll, "newest"), _moment(poll, "reconciled")
        is_fresh = reconciled is not None and poll.now < reconciled + self.source.reconcile
        since = newest - self.source.overlap if newest and is_fresh else None
        known = {key: text for key, text in poll.cursor.items() if key.startswith(RECORD)}
        unseen = set(known)

        for number, page in enumerate(self._pages(since), 1):
            texts = {RECORD + item.id: json.dumps(item.model_dump(mode="json"), sort_keys=True) for item in page.items}
            changed = {key: text for key, text in texts.items() if known.get(key) != text}
            yield Batch(self._file(poll, f"{number:06}", changed, deleted=False), changed)
            known |= changed
            unseen -= texts.keys()
            newest = max(filter(None, [newest, *(item.updated_at for item in page.items)]), default=None)

        # Only now, with every page read: pages come in no order of time, and a look may break off.
        marks: dict[str, str | None] = {"newest": min(newest, poll.now).isoformat()} if newest else {}
        gone = {key: known[key] for key in sorted(unseen)} if since is None else {}
        if since is None:
            marks["reconciled"] = poll.now.isoformat()
        yield Batch(self._file(poll, "deleted", gone, deleted=True), marks | dict.fromkeys(gone))

    def check(self) -> Sequence[str]:
        return [f"The first page of {self.source.url} has {len(next(self._pages(None)).items)} records."]

    def close(self) -> None:
        self.client.close()

    def _pages(self, since: datetime | None) -> Iterator[Page]:
        params = {"updated_since": since.isoformat()} if since else {}
        followed: set[str] = set()
        while True:
            try:
                response = self.client.get(self.source.url, params=params).raise_for_status()
                page = Page.model_validate_json(response.content)
            except httpx.HTTPError as error:
                raise Unavailable(f"Could not read {self.source.url}: {str(error).partition(' for url')[0]}") from error
            except ValidationError as error:
                raise Unavailable(f"{self.source.url} did not answer with a page of records.") from error
            yield page
            if page.next is None:
                return
            if page.next in followed:
                raise Unavailable(f"The pages of {self.source.url} go round in a circle.")
            followed.add(page.next)
            params["page"] = page.next

    def _file(self, poll: Poll, part: str, records: Mapping[str, str], deleted: bool) -> list[Delivery]:
        rows: list[dict[str, Any]] = [json.loads(text) | {"deleted": deleted} for text in records.values()]
        name = f"{poll.source}_{poll.now:%H%M%S%f}-{part}.json"
        locator = f"{self.source.url}#{poll.today}/{name}"
        delivery = Delivery(json.dumps(rows).encode(), locator, name, sender=self.source.url, business_date=poll.today)
        return [delivery] if rows else []


def _moment(poll: Poll, key: str) -> datetime | None:
    return datetime.fromisoformat(poll.cursor[key]) if key in poll.cursor else None
