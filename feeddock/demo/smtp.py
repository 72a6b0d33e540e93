"""An SMTP server on a loopback port, which keeps what it is sent in a maildir and passes nothing on."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Mailbox


@contextmanager
def demo_smtp(maildir: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Mailbox(maildir), hostname="127.0.0.1", port=port, server_hostname="smtp.acme.example")
    server.start()
    try:
        yield port
    finally:
        server.stop()
