"""Delta Lake, in a folder or on S3: one Delta table for each table."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
from deltalake.exceptions import CommitFailedError, DeltaError

from landing_core.base.errors import Unavailable, UsageError
from landing_core.base.wording import first_line
from landing_core.destinations.base import (
    ALL_MODES,
    Destination,
    Load,
    Receipt,
    RowsRefused,
    Summary,
    TableLocked,
)
from landing_core.destinations.contract import PASSED, prove, scratch_feed
from landing_core.destinations.delta.table import TableVersion, is_refusal
from landing_core.settings.address import is_local, path_of
from landing_core.settings.base import path_from
from landing_core.settings.feed import Feed
from landing_core.store import Store, open_store

T = TypeVar("T")


class DeltaLake(Destination):
    modes = ALL_MODES

    def __init__(self, url: str, folder: Path) -> None:
        if not is_local(url) and not url.lower().startswith("delta+s3://"):
            raise UsageError("A Delta Lake destination is delta:///folder or delta+s3://bucket/prefix.")
        self.folder = path_from(folder, path_of(url)).absolute() if is_local(url) else None
        self.place = str(self.folder or f"s3://{url.partition('://')[2].rstrip('/')}")
        self.store: Store = open_store(self.place, folder)

    def load(self, feed: Feed, loads: Sequence[Load]) -> None:
        self._with_table(feed, lambda table: table.load(loads))

    def receipts(self, feed: Feed, dates: Collection[date] | None = None) -> list[Receipt]:
        receipts = self._with_table(feed, lambda table: table.receipts)
        return [receipt for receipt in receipts if dates is None or receipt.business_date in dates]

    def summary(self, feed: Feed) -> Summary:
        return self._with_table(feed, TableVersion.summary)

    def rebuild(self, *feeds: Feed, dry_run: bool = False, take_over: bool = False) -> None:
        clear = partial(TableVersion.clear, feeds={feed.name for feed in feeds}, take_over=take_over)
        for is_dry in (True,) if dry_run else (True, False):  # each table is a commit of its own
            for feed in feeds:
                self._with_table(feed, partial(clear, dry_run=is_dry))

    def rehearse(self, feed: Feed) -> None:
        self._with_table(feed, TableVersion.rehearse)

    def rename(self, feed: Feed, former_name: str) -> None:
        self._with_table(feed, lambda table: table.rename(former_name))

    def other_feeds(self, feed: Feed) -> set[str]:
        return self._with_table(feed, TableVersion.other_feeds)

    def disagreements(self, feed: Feed) -> list[str]:
        return self._with_table(feed, TableVersion.disagreements)

    def sample(self, feed: Feed, file_id: int, business_date: date, limit: int) -> pl.DataFrame:
        def first_rows(table: TableVersion) -> pl.DataFrame:
            return (
                table.rows().filter(_business_date=business_date, _file_id=file_id).sort("_row").head(limit).collect()
            )

        return self._with_table(feed, first_rows)

    def check(self) -> str:
        feed = scratch_feed(self, f"feeddock_{secrets.token_hex(4)}")
        try:
            prove(self, feed, self.place)
        finally:
            with suppress(Unavailable, OSError):
                self._remove(feed.name)
        return f"Delta Lake at {self.place}: tables {PASSED}"

    def storage_options(self) -> dict[str, str] | None:
        """Find the keys as the rest of feeddock does. They are fetched each time, since a role's keys expire."""
        if self.folder:
            return None
        import botocore.session

        with self._s3() as client:
            if (found := botocore.session.get_session().get_credentials()) is None:
                raise Unavailable(f"There is no key for {self.place}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
            keys, endpoint = found.get_frozen_credentials(), client.meta.endpoint_url
        options = {
            "aws_access_key_id": keys.access_key,
            "aws_secret_access_key": keys.secret_key,
            "aws_session_token": keys.token,
            "aws_region": client.meta.region_name.replace("aws-global", "us-east-1"),
            "connect_timeout": "4s",
        }
        if not endpoint.endswith(".amazonaws.com"):
            options |= {"aws_endpoint_url": endpoint, "aws_allow_http": str(endpoint.startswith("http:")).lower()}
        return {name: value for name, value in options.items() if value}

    @contextmanager
    def _s3(self) -> Iterator[Any]:
        from landing_core.store.s3_client import s3_client, s3_faults

        with s3_faults(self.place):
            yield s3_client(self.place, attempts=3)

    def _remove(self, name: str) -> None:
        if self.folder:
            return shutil.rmtree(self.folder / name)
        bucket, _, prefix = f"{self.place}/{name}/".removeprefix("s3://").partition("/")
        with self._s3() as client:
            for item in client.list_objects_v2(Bucket=bucket, Prefix=prefix).get("Contents", ()):
                client.delete_object(Bucket=bucket, Key=item["Key"])
        return None

    def _with_table(self, feed: Feed, work: Callable[[TableVersion], T]) -> T:
        """Do the work on the table as it stands, and again if somebody else has committed meanwhile."""
        give_up = time.monotonic() + self.lock_wait
        while True:
            with self._faults(), self._scratch() as scratch:
                table = TableVersion(self, feed, scratch)
                try:
                    return work(table)
                except (CommitFailedError, DeltaError, Unavailable):
                    if not table.is_stale():
                        raise
            if time.monotonic() > give_up:
                raise TableLocked(f"The destination at {self.place} is locked: others keep changing the table")

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="feeddock-") as folder:
            yield Path(folder)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (DeltaError, OSError, pl.exceptions.PolarsError) as error:
            if is_refusal(error):
                raise RowsRefused(f"The destination at {self.place} refused a row: {first_line(error)}") from None
            raise Unavailable(f"The destination at {self.place} failed: {first_line(error)}") from None
