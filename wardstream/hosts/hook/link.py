"""One JSON request to the gateway, over a bare socket."""

from __future__ import annotations

import os
import time

from wardstream.defaults import DEFAULT_HOST, DEFAULT_PORT
from wardstream.hosts.hook import light
from wardstream.hosts.hook.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

LONGEST_NAME = 512
LARGEST_BODY = 8 << 20
SLOW_BODY = 32 << 10
"""Above this, a request that times out may have been padded so that it would."""
# A model chooses its call, so a call that the service cannot judge must not count as an outage.
_CAUSED_BY_CONTENT = ("too_large", "invalid_request", "invalid_json", "internal_error")


class Outage(Exception):
    """The service gave no verdict."""


class Unjudgeable(Exception):
    """The service is there, but cannot judge this request."""


class Link:
    def __init__(self, options: Options) -> None:
        notes = options.notes
        # The host's environment is the project's to set, so it cannot move a command that names its service.
        url = "" if options.names_service else os.environ.get("WARDSTREAM_URL", "").strip()
        url = options.url or url or notes.read("../service.url") or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"
        self.url = url.rstrip("/")
        # A URL with no token file is a gateway elsewhere, for which the home has no token.
        takes_variable = not options.names_service or (options.url and not options.token_file)
        token = os.environ.get("WARDSTREAM_TOKEN", "").strip() if takes_variable else ""
        token_file = notes.path(options.token_file or "../agent.token")
        self.token = token or notes.read(token_file)
        self._token_source = "WARDSTREAM_TOKEN" if token else token_file
        self._agent = options.agent
        self.last_reply: Json = {}

    def ask(self, route: str, fields: Json, deadline: float) -> Json:
        """`deadline` is on the monotonic clock."""
        event_id = os.urandom(16).hex()
        try:
            body = light.dumps({"event_id": event_id, "agent_id": self._agent or None, **fields}).encode()
        except RecursionError:
            raise Unjudgeable("it is nested too deeply") from None
        if len(body) > LARGEST_BODY:
            raise Unjudgeable(f"it is over the limit of {LARGEST_BODY:,} bytes")
        self.last_reply = self._reply_to(f"POST {route}", body, ("event_id", event_id), deadline)
        return self.last_reply

    def lease(self, approval_id: str, gate_event_id: str, deadline: float) -> None:
        """Its reply says nothing of the policy, so the verdict stays the last one."""
        verdict = self.last_reply
        self.ask("lease", {"approval_id": approval_id, "gate_event_id": gate_event_id}, deadline)
        self.last_reply = verdict

    def status_of(self, approval_id: str, wait: float, deadline: float) -> str:
        """Of a prompt, once it has ended or `wait` seconds have passed."""
        request = f"GET approvals/{approval_id}?wait={wait:.3f}"
        return str(self._reply_to(request, b"", ("approval_id", approval_id), deadline).get("status"))

    def _reply_to(self, request: str, body: bytes, echoed: tuple[str, str], deadline: float) -> Json:
        try:
            head, _, answer = self._exchange(request, body, deadline).partition(b"\r\n\r\n")
            reply: Json = light.loads(answer)
            if head[9:12] != b"200":
                code, message = reply["error"]["code"], reply["error"]["message"]
                raise Unjudgeable(message) if code in _CAUSED_BY_CONTENT else Outage(f"{message} ({code})")
            if reply[echoed[0]] != echoed[1]:
                raise Outage("the answer is for another request")
        except OSError as error:
            if isinstance(error, TimeoutError) and len(body) > SLOW_BODY:
                raise Unjudgeable("it took too long") from None
            raise Outage(f"{self.url}: {error.strerror or 'no answer in time'}") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise Outage(f"{self.url} did not answer as wardstream does") from None
        return reply

    def _exchange(self, request: str, body: bytes, deadline: float) -> bytes:
        method, route = request.split(" ", 1)
        if not self.token:
            raise Outage(f"no token can be read from {self._token_source}: start `wardstream serve`")
        if not (self.token.isascii() and self.token.isprintable()):
            raise Outage(f"{self._token_source} must hold the token alone, as one line of UTF-8")
        scheme, _, rest = self.url.partition("://")
        authority, slash, prefix = rest.partition("/")
        host, _, port = (
            authority.rpartition(":") if authority.rfind(":") > authority.rfind("]") else (authority, "", "")
        )
        if scheme not in ("http", "https") or not host:
            raise Outage(f"the service's URL must look like http://HOST:PORT, not {self.url!r}")
        # HTTP/1.0, so that the answer comes in one piece and ends with the connection.
        head = (
            f"{method} {slash}{prefix}/v1/{route} HTTP/1.0\r\nHost: {authority}\r\n"
            f"Authorization: Bearer {self.token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        host = host.strip("[]")
        connection = light.connect(host, int(port or (443 if scheme == "https" else 80)), _left(deadline))
        if scheme == "https":
            import socket
            import ssl

            plain = socket.socket(fileno=connection.detach())
            plain.settimeout(_left(deadline))
            connection = ssl.create_default_context().wrap_socket(plain, server_hostname=host)
        try:
            connection.sendall(head.encode() + body)
            answer = b""
            while len(answer) <= LARGEST_BODY:
                connection.settimeout(_left(deadline))
                if not (part := connection.recv(1 << 16)):
                    return answer
                answer += part
            raise ValueError("the answer has no end")
        finally:
            connection.close()


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds
