"""moto's S3 server. It stands in for Amazon's, and checks no signature."""

import contextlib
import secrets
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property

import pytest

from tests.servers import free_port, wait_for


@dataclass
class S3Server:
    endpoint: str

    @property
    def env(self):
        """The standard variables, set so that nothing but this server is ever asked."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": "sample-key",
            "AWS_SECRET_ACCESS_KEY": "sample-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @cached_property
    def client(self):
        import botocore.session

        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.env.items():
                patch.setenv(name, value)
            return botocore.session.get_session().create_client("s3", endpoint_url=self.endpoint)

    def new_bucket(self):
        name = f"sample-{secrets.token_hex(6)}"
        self.client.create_bucket(Bucket=name)
        return name


@contextlib.contextmanager
def running_s3():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(port, 180)
            yield S3Server(f"http://127.0.0.1:{port}")
        finally:
            process.kill()


@pytest.fixture(scope="session")
def s3_server():
    with running_s3() as server:
        yield server


@pytest.fixture
def s3_bucket(s3_server, monkeypatch):
    """The name of an empty bucket. This process and its children are pointed at the server."""
    for name, value in s3_server.env.items():
        monkeypatch.setenv(name, value)
    return s3_server.new_bucket()
