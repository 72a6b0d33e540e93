"""A PgBouncer in front of the throwaway PostgreSQL, and a relay that can go silent as a network does."""

import contextlib
import os
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.servers import free_port, program, wait_for
from tests.servers.postgres import PASSWORD


@contextlib.contextmanager
def pgbouncer(server, mode):
    """Yield its port."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="pgbouncer-") as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"postgres" "{PASSWORD}"\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
            f"pool_mode = {mode}\nserver_round_robin = 1\nmin_pool_size = 3\n"
        )
        user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([program("pgbouncer"), "-q", f"{folder}/ini"], user=user) as process:
            try:
                wait_for(port)
                yield port
            finally:
                process.kill()


class Relay:
    """Passes bytes to a port and back. Once a client has sent `last_words`, nothing more passes, on any connection.

    With `spares_others`, only that client's connection is lost.
    """

    def __init__(self, port):
        self.last_words, self.is_silent = None, threading.Event()
        self.spares_others = False
        self._target, self._sockets = port, [socket.create_server(("127.0.0.1", 0))]
        self.port = self._sockets[0].getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for one in self._sockets:
            with contextlib.suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
            one.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, server = self._sockets[0].accept()[0], socket.create_connection(("127.0.0.1", self._target))
                self._sockets += client, server
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not self.is_silent.is_set():
                if self.last_words and self.last_words in data:
                    return None if self.spares_others else self.is_silent.set()
                sink.sendall(data)
            if not self.is_silent.is_set():
                sink.shutdown(socket.SHUT_WR)
        return None
