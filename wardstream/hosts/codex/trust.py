"""Whether Codex trusts a hook. It passes over any other in silence, and only the user may grant trust."""

import hashlib
import json
import re
from pathlib import Path

from wardstream.hosts.hook.settings import Entry
from wardstream.topics.encoding import Json


def is_trusted(entry: Entry, path: Path, states: Json) -> bool:
    """`states` is `hooks.state` in the user's config.toml."""
    event = re.sub(r"(?<!^)(?=[A-Z])", "_", entry.event).lower()
    keys = (":".join(map(str, (spelled, event, *entry.position))) for spelled in (path, path.resolve()))
    found = (states[key] for key in keys if isinstance(states.get(key), dict))
    digest = _hash_of(event, entry)
    return any(one.get("trusted_hash") == digest and one.get("enabled") is not False for one in found)


def _hash_of(event: str, entry: Entry) -> str:
    """As Codex takes it: of the handler alone in its group, with its defaults filled in."""
    identity = entry.group | {
        "event_name": event,
        "hooks": [{"async": False, "timeout": 600} | entry.handler],
    }
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
