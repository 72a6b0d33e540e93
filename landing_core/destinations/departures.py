"""Find the rows that a feed has left in a table which it once shared."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress

from landing_core.base.errors import FeeddockError
from landing_core.destinations import open_destination
from landing_core.destinations.base import ForeignTable, NeedsRebuild
from landing_core.destinations.reconcile import own_summary
from landing_core.manifest.database import Manifest
from landing_core.settings import Settings
from landing_core.settings.feed import Feed

_BARE: dict[str, object] = {
    "columns": {},
    "load": "by_date",
    "replace_by": (),
    "renamed_from": None,
    "shares_table_with": (),
}


def left_behind(settings: Settings, manifest: Manifest, feeds: Sequence[Feed]) -> list[tuple[str, Feed]]:
    """List the URL of each other feed's table in which one of these has receipts, and that feed as if it were there.

    It has no columns, so rebuilding it deletes its rows and changes nothing else.
    """
    own_urls, hosts = {settings.destination_url(feed) for feed in feeds}, defaultdict[str, dict[str, Feed]](dict)
    for host in settings.feeds.values():
        url = settings.destination_url(host)
        if feeds and host.columns and (host.table or url in own_urls):
            hosts[url][host.table_name.lower()] = host
    found = []
    for url, tables in hosts.items():
        ignored = () if url in own_urls else (FeeddockError, OSError)  # another's destination must not hold them up
        with suppress(*ignored), closing(open_destination(url, settings.folder)) as destination:
            for host in tables.values():
                outsiders = {feed.name for feed in feeds} - {host.name, *host.shares_table_with}
                for name in sorted(outsiders and outsiders & destination.other_feeds(host)):
                    former = host.model_copy(update={**_BARE, "name": name, "table": host.table_name})
                    with suppress(ForeignTable):  # another installation's feed of the same name
                        own_summary(manifest, former, destination)
                        found.append((url, former))
    return found


def still_there(former: Feed) -> NeedsRebuild:
    return NeedsRebuild.because(
        f'The table "{former.table}" still has rows of {former.name}, which has left it.', former
    )
