"""A throwaway PostgreSQL, with its default durability."""

import contextlib
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.servers import free_port, program

PASSWORD = "sample-password"


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}"  # without a database
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._call("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        rules = ["host all postgres 127.0.0.1/32 trust", "host all all 127.0.0.1/32 scram-sha-256"]
        Path(folder, "data/pg_hba.conf").write_text("\n".join(rules))  # a role that a test makes needs its password

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -k {self.folder}"
        self._call("pg_ctl", "-o", options, "-l", f"{self.folder}/log", "-w", "start")

    def stop(self):
        """As in a crash: connections are cut, and the next start recovers from the log."""
        if Path(self.folder, "data/postmaster.pid").exists():
            self._call("pg_ctl", "-m", "immediate", "-w", "stop")

    def restart(self):
        self.stop()
        self.start()

    def execute(self, *statements):
        import psycopg

        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as admin:
            for statement in statements:
                admin.execute(statement)

    @contextlib.contextmanager
    def database(self):
        """The URL of a fresh database."""
        name = f"test_{secrets.token_hex(6)}"
        self.execute(f"create database {name}")
        try:
            yield f"{self.url}/{name}"
        finally:
            self.execute(f"drop database {name} with (force)")

    def _call(self, name, *args):
        newest_first = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        command = [program(name, *newest_first), "-D", f"{self.folder}/data", *args]
        done = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@contextlib.contextmanager
def postgres():
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres_server():
    with postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    with postgres_server.database() as url:
        yield url
