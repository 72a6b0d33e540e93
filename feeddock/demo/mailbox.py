"""A real IMAP server in this process, on a loopback port."""

import asyncio
import imaplib
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import DictBackend
from pymap.imap import IMAPServer
from pysasl.hashing import BuiltinHash

ADDRESS, PASSWORD = "feeds@acme.example", "sample-mailbox-password"


class _Options(Namespace):
    """pymap's command line, with every option that is not named left unset."""

    def __getattr__(self, name: str) -> None:
        return None


@dataclass(frozen=True)
class DemoMailbox:
    port: int
    client: imaplib.IMAP4

    def deliver(self, raw: bytes, at: datetime) -> None:
        self.client.append("INBOX", "", imaplib.Time2Internaldate(at), raw)


@contextmanager
def demo_mailbox() -> Iterator[DemoMailbox]:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(_listen(), loop).result()
    port = server.sockets[0].getsockname()[1]
    try:
        with imaplib.IMAP4("127.0.0.1", port) as client:
            client.login(ADDRESS, PASSWORD)
            yield DemoMailbox(port, client)
    finally:
        loop.call_soon_threadsafe(server.close)


async def _listen() -> asyncio.Server:
    options = _Options(demo_user=ADDRESS, demo_password=PASSWORD, tls=False)
    backend, config = await DictBackend.init(options, hash_context=BuiltinHash(hash_name="sha256", rounds=1))
    imap = IMAPServer(backend.login, config)
    return await asyncio.start_server(lambda read, write: imap(read, write, SocketInfoLocal(write)), "127.0.0.1", 0)
