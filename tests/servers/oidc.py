"""A stand-in for Entra's OpenID Connect endpoints, over real TLS. It signs whoever comes in as `claims` say."""

import base64
import contextlib
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.servers import serving_context

CLIENT, SECRET = "sample-client", "sample-client-secret"


class Provider:
    def __init__(self, ca_file):
        from joserfc.jwk import RSAKey

        self.ca_file, self.issuer = ca_file, None
        self.key = self.signing_key = RSAKey.generate_key(2048, {"kid": "sample"})
        self.claims = {"preferred_username": "Clerk@acme.example", "roles": ["editor"]}
        self._codes = {}

    def settings(self, extra=""):
        return (
            f'[web.oidc]\nissuer = "{self.issuer}"\nclient_id = "{CLIENT}"\nclient_secret = "{SECRET}"\n'
            f"ca_file = '{self.ca_file}'\n{extra}\n"
        )

    def metadata(self):
        endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
        found = {name: f"{self.issuer}/{path}" for name, path in endpoints.items()}
        return found | {"issuer": self.issuer, "id_token_signing_alg_values_supported": ["RS256"]}

    def authorize(self, query):
        code = secrets.token_hex(8)
        self._codes[code] = query
        return f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"

    def token(self, form, authorization):
        from joserfc import jwt

        asked = self._codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        given = (authorization, challenge.decode(), form["redirect_uri"])
        basic = f"Basic {base64.b64encode(f'{CLIENT}:{SECRET}'.encode()).decode()}"
        if given != (basic, asked.get("code_challenge"), asked.get("redirect_uri")):
            return 400, {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": CLIENT, "sub": "1", "iat": now, "exp": now + 600, "nonce": asked["nonce"]}
        signed = jwt.encode({"alg": "RS256", "kid": "sample"}, claims | self.claims, self.signing_key)
        return 200, {"token_type": "Bearer", "access_token": "unused", "id_token": signed}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server.provider, urlsplit(self.path)
        if url.path.endswith("/authorize"):
            self._answer(302, {}, provider.authorize(dict(parse_qsl(url.query))))
        elif url.path.endswith("/keys"):
            self._answer(200, {"keys": [provider.key.as_dict(private=False)]})
        else:
            self._answer(200, provider.metadata())

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._answer(*self.server.provider.token(form, self.headers["Authorization"]))

    def _answer(self, status, document, location=None):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def oidc_server(folder):
    provider = Provider(folder / "oidc-ca.pem")
    context = serving_context("127.0.0.1", provider.ca_file)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.provider, provider.issuer = provider, f"https://127.0.0.1:{server.server_port}/sample-tenant/v2.0"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield provider
        finally:
            server.shutdown()


@pytest.fixture
def oidc(tmp_path):
    with oidc_server(tmp_path) as provider:
        yield provider
