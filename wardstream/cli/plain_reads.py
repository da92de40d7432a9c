"""Whether a call that got no verdict is a plain read, by the service's own rules, run in the hook."""

import re
from pathlib import Path

from wardstream.config import Config, parse_config
from wardstream.home import Home
from wardstream.hosts.hook.host import Event
from wardstream.hosts.hook.options import Options
from wardstream.policy.decide import decide
from wardstream.policy.outcome import RuntimeInputs
from wardstream.policy.state.tables import Tables
from wardstream.topics.encoding import Json
from wardstream.topics.events import new_event
from wardstream.topics.names import Topic
from wardstream.topics.requests import DEFAULT_AGENT
from wardstream.topics.verdicts import ActionAnswer

# The rules hold these only where the secret would leave the machine, which they cannot follow in an outage.
_PRINTS_SECRETS = re.compile(
    r"\bprintenv\b|(?:^|[;&|(`\n])\s{0,64}(?:\S{0,64}/)?(?:env|set|export|declare|typeset)"
    r"(?: -\w+)?\s{0,64}(?:$|[;&|)`>\n])"
    r"|\$\{?\w{0,64}(?:TOKEN|SECRET|PASSW|CREDENTIAL|_KEY)"
)


def is_plain_read(event: Event, options: Options) -> bool:
    given = event.arguments()
    # Whether a server or a skill is admitted, only the service knows.
    if event.component() is not None or _PRINTS_SECRETS.search(str(given.get("command", ""))):
        return False
    home = Home(Path(options.home).absolute())
    config = parse_config(home.config.read_bytes(), warn=False) if home.config.exists() else Config()
    footprint = config.footprint(home)
    if options.token_file:
        footprint = footprint._replace(paths=(*footprint.paths, options.token_file))
    call: Json = {
        "event_id": "outage",
        "agent_id": options.agent or DEFAULT_AGENT,
        "session_id": "",
        "channel_type": "owner_dm",
        "tool": event.tool,
        "arguments": given,
        "workspace": event.project or None,
        "cwd": event.cwd,
        "after": [],
    }
    asked = new_event(Topic.ACTIONS, "gate", call, sent_at=0, principal="hook")
    answer = decide(asked, Tables(), config, RuntimeInputs(0, 0, "", 0, "", footprint)).answer
    return isinstance(answer, ActionAnswer) and (answer.would_be, answer.risk_level) == ("allow", "low")
