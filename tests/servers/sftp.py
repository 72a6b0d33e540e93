"""OpenSSH, serving this machine's files to the current user, who signs in with a key."""

import contextlib
import getpass
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.servers import free_port, program, wait_for

KEY_TYPES = ("ed25519", "ecdsa")


@dataclass
class SftpServer:
    port: int
    keys: Path

    def host_key(self, kind="ed25519"):
        return (self.keys / f"{kind}.pub").read_text().strip()

    def settings(self, folder):
        return {
            "url": f"sftp://{getpass.getuser()}@127.0.0.1:{self.port}{folder}",
            "private_key": str(self.keys / "client"),
            "host_key": self.host_key(),
        }


def make_key(path, kind="ed25519", passphrase=""):
    subprocess.run([program("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-C", "sample", "-f", path], check=True)
    return path


@contextlib.contextmanager
def running_sftp():
    with tempfile.TemporaryDirectory() as name:
        keys, port = Path(name), free_port()
        make_key(keys / "client")
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # as root, sshd will not start without it
        options = [
            f"ListenAddress=127.0.0.1:{port}",
            *(f"HostKey={make_key(keys / kind, kind)}" for kind in KEY_TYPES),
            f"AuthorizedKeysFile={keys / 'client.pub'}",
            "PasswordAuthentication=no",
            "KbdInteractiveAuthentication=no",
            "StrictModes=no",
            "PidFile=none",
            "Subsystem=sftp internal-sftp",
            "ForceCommand=internal-sftp",
        ]
        command = [program("sshd"), "-D", "-e", "-f", os.devnull, *(f"-o{option}" for option in options)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(port)
                yield SftpServer(port, keys)
            finally:
                process.terminate()


@pytest.fixture(scope="session")
def sftp_server():
    with running_sftp() as server:
        yield server
