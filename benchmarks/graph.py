"""Drain a backlog from the Graph stand-in, which takes 50 ms a request, beside a script that fetches one by one."""

import functools
import sys
from datetime import UTC, datetime, timedelta

from benchmarks.drain import collect, peer
from benchmarks.racing import OURS, arguments, race
from benchmarks.workloads import backlog
from tests.servers.graph import CLIENT_ID, MAILBOX, SECRET, TENANT, graph_stand_in


def main() -> bool:
    parser = arguments(__doc__)
    parser.add_argument("--mails", type=int, default=1000)
    parser.add_argument("--delay", type=float, default=50, help="of each request, in ms")
    args = parser.parse_args()
    mails, now = list(backlog(args.mails, args.seed)), datetime.now(UTC)
    with graph_stand_in(args.delay / 1000) as graph:
        for days_ago, mail in enumerate(reversed(mails)):
            graph.deliver([mail.raw], arrived_at=now - timedelta(days=days_ago))
        runners = {
            OURS: functools.partial(collect, graph.settings(), [mail.sha256 for mail in mails]),
            "one by one": functools.partial(
                peer, "drain_graph", graph.url, graph.ca_file, TENANT, CLIENT_ID, SECRET, MAILBOX
            ),
        }
        won = race(f"{args.mails:,} mails, {args.delay:g} ms a request", runners, args.rounds, {"one by one": 3})
        print(f"At most {graph.busiest} requests were open at once.")
    return won


if __name__ == "__main__":
    sys.exit(not main())
