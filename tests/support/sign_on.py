"""A mock OpenID Connect provider, and a TLS proxy that takes its gateways in turn. Both are on loopback."""

import http.client
import itertools
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import attrgetter
from urllib.parse import parse_qs, urlsplit

import flask
import httpx
import oidc_provider_mock
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwk, jwt
from oidc_provider_mock import User, _app
from werkzeug.serving import make_server


class _OpenIDCode(_app.OpenIDCode):
    """The mock's last release for Python 3.11 gives these in a way that Authlib's server side has dropped."""

    def get_client_claims(self, client):
        return {"iss": flask.request.host_url.rstrip("/")}

    def resolve_client_private_key(self, client):
        return _own_key()


def _own_key():
    return jwk.RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True))


_app.OpenIDCode = _OpenIDCode
for _name in ("redirect_uri", "data"):  # Likewise.
    setattr(FlaskOAuth2Request, _name, property(attrgetter(f"payload.{_name}")))

GROUPS = [
    {"group": "security", "role": "admin"},
    {"group": "air-desk", "role": "approver", "agent": "airline-*"},
]
PEOPLE = [
    User(sub="u-ann", claims={"email": "ann@example.com", "groups": ["staff", "air-desk"]}),
    User(sub="u-bob", claims={"email": "bob@example.com", "groups": ["air-desk", "security"]}),
    User(sub="u-eve", claims={"email": "eve@example.com", "groups": ["staff", "Security"]}),
]


@contextmanager
def _serving(server):
    (thread := threading.Thread(target=server.serve_forever, args=(0.02,))).start()
    try:
        yield
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


class MockProvider:
    """The package's, which also checks PKCE. `claims` and `key` alter the ID tokens that it gives."""

    def __init__(self):
        self.claims, self.key, self._challenges = {}, None, {}
        app = oidc_provider_mock.app(require_nonce=True, user_claims=PEOPLE)
        app.wsgi_app = app.wsgi_app.app  # Without the debugger.
        app.before_request(self._check_verifier)
        app.after_request(self._note_challenge)
        app.after_request(self._alter_id_token)
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        # Another site than the console's, as a real one is.
        self.issuer = f"http://localhost:{self._server.server_port}"

    def running(self):
        return _serving(self._server)

    def section(self, console_url, **more):
        return {
            "issuer": self.issuer,
            "client_id": "ward",
            "console_url": console_url,
            "groups": GROUPS,
            **more,
        }

    def visit(self, address, sub):
        """The `state` and `code` that a browser would come back with."""
        with httpx.Client(trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)) as browser:
            return _query_of(browser.post(address, data={"sub": sub}).headers["location"])

    def _note_challenge(self, response):
        if code := _query_of(response.location or "").get("code"):
            assert flask.request.args["code_challenge_method"] == "S256"
            self._challenges[code] = flask.request.args["code_challenge"]
        return response

    def _check_verifier(self):
        form = flask.request.form
        if "code" in form and self._challenges.get(form["code"]) != create_s256_code_challenge(
            form["code_verifier"]
        ):
            return {"error": "invalid_grant"}, 400
        return None

    def _alter_id_token(self, response):
        if (self.claims or self.key) and "id_token" in (answer := response.get_json(silent=True) or {}):
            own = _own_key()
            token = jwt.decode(answer["id_token"], own)
            claims = {
                name: value for name, value in (token.claims | self.claims).items() if value is not None
            }
            response.data = flask.json.dumps(
                answer | {"id_token": jwt.encode(token.header, claims, self.key or own)}
            )
        return response


def _query_of(url):
    return {name: value for name, (value,) in parse_qs(urlsplit(url).query).items()}


@contextmanager
def tls_proxy(authority, gateways):
    """Its URL. It gives each gateway its own `Host`, and adds no header."""
    turns = itertools.count()

    class Forwarding(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            gateway = http.client.HTTPConnection(urlsplit(gateways[next(turns) % len(gateways)].url).netloc)
            gateway.request(self.command, self.path, body or None, headers)
            answer = gateway.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() not in ("transfer-encoding", "connection", "content-length"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content := answer.read())))
            self.end_headers()
            self.wfile.write(content)
            gateway.close()

        do_GET = do_POST = do_DELETE = forward

    class Proxy(ThreadingHTTPServer):
        request_queue_size, block_on_close = 64, False

        def handle_error(self, *_):
            """The browser may leave in the middle of an answer."""

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = Proxy(("127.0.0.1", 0), Forwarding)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    with _serving(server):
        yield f"https://127.0.0.1:{server.server_port}"
