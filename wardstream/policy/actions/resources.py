"""A host's tool that reads an MCP server's resource. The server may fetch a web address, which can carry data out."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from wardstream.policy.actions.arguments import Leaf
from wardstream.policy.actions.profiles import ToolProfile

OPENS_A_RESOURCE = ToolProfile(action_type="web_browse", destinations=["uri"], reads=["uri"])
_READS_A_RESOURCE = ToolProfile(action_type="read", reads=["uri"])

_TOOL = re.compile("read_?mcp_?resource", re.IGNORECASE)
# Also inside another address, or as a host under a scheme of the server's own.
_ON_THE_WEB = re.compile(
    r"\b(?:https?:|(?:s?ftps?|wss?|smb|ssh|scp)://|www\.)|//[\w-]++(?:\.[\w-]++)++(?::\d++)?[/?]",
    re.IGNORECASE,
)


def for_its_address(
    profile: ToolProfile | None, tool: str | None, leaves: Sequence[Leaf]
) -> ToolProfile | None:
    """An address such as `notes://7` goes no further than its server, so it needs no origin."""
    if not (_TOOL.search(tool or "") and profile == _READS_A_RESOURCE):
        return profile
    # Clients drop tabs and line ends from a URL.
    addresses = (re.sub(r"[\t\r\n]", "", unquote(leaf.text)) for leaf in leaves if leaf.keys[0] == "uri")
    return OPENS_A_RESOURCE if any(map(_ON_THE_WEB.search, addresses)) else profile
