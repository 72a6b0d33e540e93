"""Real servers on free loopback ports. Each module gives a context manager, for benchmarks too, and fixtures."""

import contextlib
import os
import shutil
import socket
import ssl
import time


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(port, seconds=60):
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.05)
    raise TimeoutError(f"nothing listens on port {port}")


def certify(host, ca_file):
    """Make an authority, write it to `ca_file`, and give the path of the key and certificate that it issues."""
    import trustme

    authority, issued = trustme.CA(), ca_file.with_suffix(".server.pem")
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(issued)
    return issued


def serving_context(host, ca_file):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certify(host, ca_file))
    return context


def program(name, *folders):
    """A missing server fails the run; it is never skipped."""
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    found = shutil.which(name, path=path)
    assert found, f"{name} is not installed; `make test` installs it"
    return found
