"""The limit: pull every mail's bytes down one TLS connection into one file, parsing nothing."""

import os
import socket
import ssl
import sys
from pathlib import Path

port, ca_file, user, password, folder = sys.argv[1:]
plain = socket.create_connection(("127.0.0.1", int(port)))
link = ssl.create_default_context(cafile=ca_file).wrap_socket(plain, server_hostname="localhost")
link.recv(4096)
link.sendall(f"a LOGIN {user} {password}\r\nb EXAMINE INBOX\r\nc UID FETCH 1:* (BODY.PEEK[])\r\nd LOGOUT\r\n".encode())
buffer = memoryview(bytearray(1 << 16))
with Path(folder, "all").open("wb", buffering=1 << 20) as sink:
    while size := link.recv_into(buffer):
        sink.write(buffer[:size])
    sink.flush()
    os.fsync(sink.fileno())
