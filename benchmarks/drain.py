"""Drain a backlog from Dovecot over TLS, beside an imap-tools script and the bare wire; then watch memory grow."""

import asyncio
import contextlib
import functools
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import psutil

from benchmarks.racing import OURS, arguments, race, run_peer, timed
from benchmarks.workloads import COLUMNS, Mail, backlog, small_mails
from tests.harness import Site, feed
from tests.servers import free_port, wait_for
from tests.servers.dovecot import PASSWORD, USER, Mailbox, dovecot

FEED = feed('rows = "any"', source="inbox", columns=COLUMNS)
TARGETS = {"imap-tools": 2.5}
MOST_GROWTH = 1.25  # of peak memory, when the mailbox grows tenfold


def collect(settings: str, checksums: Iterable[str | None]) -> float:
    """Time `feeddock collect` on a fresh folder, and insist that it landed exactly those files."""
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder)).configure(settings, FEED)
        seconds = timed(site.run, "collect")
        landed = sorted(row["sha256"] for row in site.json("files"))
    if landed != sorted(filter(None, checksums)):
        raise SystemExit(f"the {len(landed):,} files that landed are not the mailbox's")
    return seconds


def peer(script: str, *args: object) -> float:
    with tempfile.TemporaryDirectory() as out:
        return timed(run_peer, script, *args, out)


def peak_memory(settings: str) -> float:
    """Of `feeddock collect`, in MiB, sampled every few milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        process, peak = Site(Path(folder)).configure(settings, FEED).start("collect", stdout=subprocess.DEVNULL), 0
        while process.poll() is None:
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"collect exited {process.returncode}")
    return peak / (1 << 20)


def fill(mailbox: Mailbox, mails: Iterable[Mail]) -> list[str | None]:
    checksums = []
    for mail in mails:
        mailbox.deliver([mail.raw])
        checksums.append(mail.sha256)
    peer("drain_wire", mailbox.port, mailbox.ca_file, USER, PASSWORD)  # the server builds its index on the first read
    return checksums


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(maxsize=64)

    async def receive() -> None:
        with contextlib.suppress(OSError):
            while chunk := await source.read(1 << 18):
                await in_flight.put((time.monotonic() + delay, chunk))
        await in_flight.put((0, b""))

    receiver = asyncio.create_task(receive())
    with contextlib.suppress(OSError):
        while (item := await in_flight.get())[1]:
            await asyncio.sleep(item[0] - time.monotonic())
            sink.write(item[1])
            await sink.drain()
    receiver.cancel()
    sink.close()


def _relay(port: int, target: int, delay: float) -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target, limit=1 << 20)
        await asyncio.gather(_pump(reader, far_writer, delay), _pump(far_reader, writer, delay))

    async def serve() -> None:
        await (await asyncio.start_server(connect, "127.0.0.1", port)).serve_forever()

    asyncio.run(serve())


@contextlib.contextmanager
def delayed(target: int, round_trip_ms: float) -> Iterator[int]:
    """A loopback port that reaches `target` with that much added to each round trip."""
    if not round_trip_ms:
        yield target
        return
    relay = multiprocessing.Process(target=_relay, args=(port := free_port(), target, round_trip_ms / 2000))
    relay.start()
    try:
        wait_for(port)
        yield port
    finally:
        relay.terminate()
        relay.join()


def speed(mails: Iterable[Mail], delays: Iterable[float], rounds: int, targets: Mapping[str, float]) -> bool:
    results = []
    with dovecot() as mailbox:
        checksums = fill(mailbox, mails)
        for delay in delays:
            with delayed(mailbox.port, delay) as port:
                server = (port, mailbox.ca_file, USER, PASSWORD)
                runners = {
                    OURS: functools.partial(collect, mailbox.settings(port=port), checksums),
                    "imap-tools": functools.partial(peer, "drain_script", *server),
                    "wire": functools.partial(peer, "drain_wire", *server),
                }
                results.append(race(f"{len(checksums):,} mails, {delay:g} ms of delay", runners, rounds, targets))
    return all(results)


def memory(mails: int, seed: int) -> bool:
    peaks = []
    for count in (mails // 2, mails * 5):
        with dovecot() as mailbox:
            fill(mailbox, backlog(count, seed))
            peaks.append(peak_memory(mailbox.settings()))
        print(f"Peak memory with {count:,} mails: {peaks[-1]:.0f} MiB")
    return peaks[1] <= peaks[0] * MOST_GROWTH


def main() -> bool:
    parser = arguments(__doc__)
    parser.add_argument("--mails", type=int, default=2000, help="memory is compared at half and five times this")
    parser.add_argument("--delay", type=float, nargs="+", default=[0, 20], help="round trips to the mailbox, in ms")
    parser.add_argument("--only", choices=["speed", "memory", "small"])
    args = parser.parse_args()
    if args.only == "small":
        met = []
        for more_headers in (0, 60):
            print(f"With {more_headers} more headers")
            mails = small_mails(args.mails * 5, args.seed, more_headers)
            met.append(speed(mails, args.delay, args.rounds, {"imap-tools": 1}))
        return all(met)
    fast = args.only == "memory" or speed(backlog(args.mails, args.seed), args.delay, args.rounds, TARGETS)
    flat = args.only == "speed" or memory(args.mails, args.seed)
    return fast and flat


if __name__ == "__main__":
    sys.exit(not main())
