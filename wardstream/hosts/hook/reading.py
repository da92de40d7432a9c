"""Reading a host's payload, however deeply a model or a tool has nested its part."""

from __future__ import annotations

from wardstream.hosts.hook import light
from wardstream.hosts.hook.host import CALL, PROMPT, RESULT, Event, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wardstream.topics.encoding import Json

# Past what the service takes, so that a pruned call is still refused as too deep.
LEVELS_KEPT = 100


class Payload:
    """With a `repeated_key`, the tool might get another value than was judged."""

    def __init__(self, host: Host, data: bytes) -> None:
        self._host = host
        self.repeated_key: str | None = None
        self.is_too_deep = False
        text = data.decode("utf-8-sig", "replace")
        try:
            fields = light.loads(text, object_pairs_hook=self._as_object)
        except RecursionError:
            fields, self.is_too_deep = light.loads(_pruned(text), object_pairs_hook=self._as_object), True
        if not isinstance(fields, dict):
            raise ValueError("the event is not a JSON object")
        self.event = host.event(fields)

    def _as_object(self, pairs: list[tuple[str, object]]) -> Json:
        value = dict(pairs)
        if len(value) == len(pairs):
            return value
        if self.repeated_key is None:
            kept = [*value, None]
            self.repeated_key = next(key for (key, _), one in zip(pairs, kept, strict=False) if key != one)
        # Of two names, the one whose answer is the stricter.
        for strictest in (CALL, RESULT, PROMPT):
            for name, kind in self._host.kinds.items():
                if kind == strictest and (self._host.name_key, name) in pairs:
                    return value | {self._host.name_key: name}
        return value


def outline_of(host: Host, data: bytes) -> Event:
    """Of a payload that cannot be read, so that the answer takes the right form and the session can be marked."""
    import re

    keys = "|".join(map(re.escape, (host.name_key, *host.outline_keys))).encode()
    found = re.findall(rb'"(%b)"\s*:\s*"([\w.-]+)"' % keys, data)
    return host.event({name.decode(): value.decode() for name, value in reversed(found)})


def _pruned(text: str) -> str:
    import re

    kept, depth, start = [], 0, 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|([\[{])|([\]}])', text):
        if token[1]:
            depth += 1
            if depth == LEVELS_KEPT:
                kept.append(text[start : token.start()] + "null")
        elif token[2]:
            if depth == LEVELS_KEPT:
                start = token.end()
            depth -= 1
    return "".join(kept) + text[start:]
